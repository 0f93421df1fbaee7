"""The schedds and CEs whose jobs are counted, and what is remembered of them between cycles.

A restarted collector knows no schedd for up to five minutes, and a dead schedd soon leaves it.
The memory lets the next cycle count the first and mark the second's ads unknown.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

# The origin of the pool's own schedds, and of the inventory's CEs. Any other origin is a CE collector.
POOL, INVENTORY = "pool", "inventory"

# How long a source that still answers is counted after its collector stopped listing it.
UNLISTED_GRACE = 900


@dataclass(frozen=True)
class Source:
    origin: str
    key: str
    name: str
    machine: str
    address: str = ""
    version: str = ""
    site: str | None = None
    cc_star: bool = False
    resource: str | None = None
    users: dict[str, list[str]] = field(default_factory=dict)  # by ad type, as of the last good reading
    last_good: int | None = None
    problem: str | None = None
    unlisted_since: int | None = None

    @property
    def id(self) -> tuple[str, str]:
        return self.origin, self.key

    @property
    def is_ce(self) -> bool:
        return self.origin != POOL


def located(source: Source, schedd_ad: Mapping[str, Any]) -> Source:
    """The source with what its schedd's ad says. The inventory's word on a CE's site comes later, and wins."""
    return replace(
        source,
        name=schedd_ad["Name"],
        machine=str(schedd_ad["Machine"]),
        address=schedd_ad["MyAddress"],
        version=schedd_ad["CondorVersion"],
        site=str(schedd_ad.get("OSG_ResourceGroup") or schedd_ad.get("OSG_Resource") or "") or None,
        cc_star=schedd_ad.get("IsCCStar") is True,
        unlisted_since=None,
    )


def to_ask(
    origin: str,
    listed: Sequence[Mapping[str, Any]],
    remembered: Iterable[Source],
    now: int,
    forget_after: int,
    expected: Collection[str] = (),
) -> list[Source]:
    """The sources that a collector lists now, those that it listed not long ago, and expected ones that answer."""
    known = {source.key: source for source in remembered if source.origin == origin}
    current = [located(known.pop(ad["Name"], Source(origin, ad["Name"], "", "")), ad) for ad in listed]
    for source in known.values():
        since = source.unlisted_since or now
        is_wanted = origin == POOL and source.name in expected and not source.problem
        if is_wanted or now - since < (forget_after if source.problem else UNLISTED_GRACE):
            current.append(replace(source, unlisted_since=since))
    return current


def with_published(sources: Iterable[Source], ads: Iterable[Mapping[str, Any]]) -> list[Source]:
    """Add what the collector still holds of ours, for when the memory was lost or a killed cycle left it behind."""
    by_id = {source.id: source for source in sources}
    for ad in ads:
        if "ScheddName" not in ad:
            continue
        name = ad["ScheddName"]
        source = by_id.get((POOL, name)) or Source(POOL, name, name, ad["Machine"])
        users = {**source.users, ad["MyType"]: sorted({*source.users.get(ad["MyType"], []), ad["User"]})}
        by_id[source.id] = replace(source, users=users, last_good=source.last_good or ad.get("LastGoodTime"))
    return list(by_id.values())
