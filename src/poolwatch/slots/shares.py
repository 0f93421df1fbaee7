"""Who has what share of the pool, as the negotiator told the collector at the end of its last cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from poolwatch.condor import clauses
from poolwatch.condor.clauses import AdText

ROOT = "<none>"
ATTRIBUTES = """
Name NegotiatorName LastUpdate IsAccountingGroup AccountingGroup Priority PriorityFactor Ceiling Floor
WeightedResourcesUsed EffectiveQuota SubtreeQuota SurplusPolicy Requested GroupSortKey
""".split()  # noqa: SIM905


class Submitter(NamedTuple):
    """A user, or a user within a group. Amounts are in the pool's SLOT_WEIGHT."""

    name: str
    priority: float | None = None  # the effective one: recent use times the factor. The lowest goes first.
    factor: float | None = None
    ceiling: float | None = None
    floor: float | None = None
    used: float = 0
    smallest_slot: float = 0  # of the pool

    @property
    def is_at_ceiling(self) -> bool:
        """The negotiator passes over someone who has less left than any slot weighs, whatever their jobs ask for."""
        return self.ceiling is not None and self.ceiling - int(self.used) < max(self.smallest_slot, 1)


class Group(NamedTuple):
    """Its figures include those of its subgroups. Those of ROOT are for the jobs of no group."""

    name: str
    parent: str | None
    quota: float
    used: float
    demand: float  # running and waiting
    accepts_surplus: bool
    regroups: bool  # its jobs also compete with those of no group
    own_quota: float = 0  # less its subgroups'
    sort_key: float = 0  # the lowest is served first

    @property
    def is_full(self) -> bool:
        """While any of its quota is left, the negotiator gives it one more job, of whatever size."""
        return not (self.accepts_surplus or self.regroups) and self.quota - self.used < 1


def _figure(ad: Mapping[str, Any], name: str) -> float | None:
    found = ad.get(name)
    return found if type(found) in (int, float) and 0 <= found < 1e300 else None  # type: ignore[operator]


def submitter_with(ad: Mapping[str, Any]) -> Submitter:
    priority, factor, ceiling, floor = (
        _figure(ad, name) for name in ("Priority", "PriorityFactor", "Ceiling", "Floor")
    )
    return Submitter(ad["Name"], priority, factor, ceiling, floor or None, _figure(ad, "WeightedResourcesUsed") or 0)


class Shares:
    def __init__(self, ads: Iterable[Mapping[str, Any]]) -> None:
        named = [ad for ad in ads if isinstance(ad.get("Name"), str)]
        self.negotiators = [name for name, _ in Counter(str(ad.get("NegotiatorName")) for ad in named).most_common()]
        named = [ad for ad in named if str(ad.get("NegotiatorName")) == self.negotiators[0]]
        # The collector keeps the ads of a group that was abolished, and of a user who has left.
        self.updated = max((_figure(ad, "LastUpdate") or 0 for ad in named if ad["Name"] == ROOT), default=0)
        current = [ad for ad in named if (_figure(ad, "LastUpdate") or 0) >= self.updated]
        self.submitters = {ad["Name"].lower(): submitter_with(ad) for ad in current if not ad.get("IsAccountingGroup")}
        own = {ad["Name"].lower(): ad for ad in current if ad.get("IsAccountingGroup")}
        used, demand = Counter[str](), Counter[str]()
        for name, ad in own.items():
            for each in [ROOT] if name == ROOT else list(_and_above(name))[:-1]:
                used[each] += _figure(ad, "WeightedResourcesUsed") or 0  # type: ignore[assignment]
                demand[each] += _figure(ad, "Requested") or 0  # type: ignore[assignment]
        self.groups = {
            name: Group(
                ad["Name"],
                None if name == ROOT else ad["Name"].rpartition(".")[0] or ROOT,
                _figure(ad, "EffectiveQuota" if name == ROOT else "SubtreeQuota") or 0,
                used[name],
                demand[name],
                name == ROOT or ad.get("SurplusPolicy") == "byquota",
                name != ROOT and ad.get("SurplusPolicy") == "regroup",
                _figure(ad, "EffectiveQuota") or 0,
                _figure(ad, "GroupSortKey") or 0,
            )
            for name, ad in sorted(own.items(), key=lambda pair: (pair[0] != ROOT, pair[0].split(".")))
        }

    @property
    def has_groups(self) -> bool:
        return len(self.groups) > 1

    def submitter(self, name: str) -> Submitter:
        return self.submitters.get(name.lower()) or Submitter(name)

    def groups_of(self, submitter: str) -> list[Group]:
        """Its own, and those above that. A group that does not exist counts as the nearest above it that does."""
        return [self.groups[each] for each in _and_above(group_named_in(submitter).lower()) if each in self.groups]

    def undefined_group(self, submitter: str) -> str | None:
        """Ask only of jobs that have an AccountingGroup: a user's own name, such as j.smith, may have a dot too."""
        named = group_named_in(submitter)
        return named if self.has_groups and named and named.lower() not in self.groups else None

    def full_group(self, submitter: str) -> Group | None:
        groups = self.groups_of(submitter)
        return None if not groups or groups[0].regroups else next((each for each in groups if each.is_full), None)


def _and_above(group: str) -> Iterator[str]:
    while group and group != ROOT:
        yield group
        group = group.rpartition(".")[0]
    yield ROOT


def group_named_in(submitter: str) -> str:
    return (submitter.rpartition("@")[0] or submitter).rpartition(".")[0]


def name_of(user: str | None, accounting_group: str | None) -> str:
    """Of a job's submitter."""
    _, at, domain = (user or "").rpartition("@")
    return accounting_group + at + domain * bool(at) if accounting_group else user or ""


def name_in(job: AdText) -> str:
    return name_of(clauses.string(job.get("user")), clauses.string(job.get("accountinggroup")))
