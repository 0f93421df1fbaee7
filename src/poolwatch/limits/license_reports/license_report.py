"""What a licence server's report says, in whichever format it came."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

COUNTED, UNCOUNTED, ERROR = "counted", "uncounted", "error"

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


@dataclass
class Feature:
    name: str
    state: str
    issued: int | None = None
    in_use: int | None = None  # with reservations. The server's figure rules where the lines do not add up to it.
    hosts: Counter[str] = field(default_factory=Counter)
    reserved: int = 0
    queued: int = 0
    error: str | None = None
    vendor: str | None = None
    warning: str | None = None
    # Seats whose host is one of several words. `hosts` has them under the first, which is the likeliest.
    unsure: Counter[tuple[str, ...]] = field(default_factory=Counter)
    users: dict[str, set[str]] = field(default_factory=dict, compare=False)  # by host

    def check_out(self, user: str, host: str, seats: int) -> None:
        self.hosts[host] += seats
        self.users.setdefault(host, set()).add(user)

    def hosts_given(self, is_known: Callable[[str], bool]) -> Counter[str]:
        hosts = self.hosts.copy()
        for words, seats in self.unsure.items():
            hosts[words[0]] -= seats
            hosts[next(filter(is_known, words), words[0])] += seats
        return +hosts


class Listing(NamedTuple):
    """A feature as one vendor daemon of one server has it."""

    feature: Feature
    server: frozenset[str] = frozenset()
    daemon: str | None = None  # where the report names it apart from the feature's vendor

    @property
    def vendors(self) -> set[str]:
        return {name.lower() for name in (self.feature.vendor, self.daemon) if name}

    @property
    def vendor(self) -> str | None:
        return self.feature.vendor or self.daemon

    def may_share_a_vendor(self, other: Listing) -> bool:
        return not (self.vendors and other.vendors) or bool(self.vendors & other.vendors)


@dataclass(frozen=True)
class Report:
    features: list[Feature]
    problem: str | None  # why there are no features, where that is a failure
    listings: Sequence[Listing] = ()
    outage: str | None = None  # a part of the server that is down, and may have a feature that is not listed

    @classmethod
    def of(cls, listings: Sequence[Listing], if_none: str | None, outage: str | None = None) -> Report:
        by_name: dict[str, list[Listing]] = {}
        for listing in listings:
            by_name.setdefault(listing.feature.name, []).append(listing)
        return cls([*map(_merged, by_name.values())], None if listings else outage or if_none, listings, outage)

    @classmethod
    def cut_short(cls, where: str) -> Report:
        """No feature of such a report can be trusted, since another server's seats may have been yet to come."""
        return cls([], f"the report is cut short {where}: get the whole of it")

    def find(self, name: str) -> Feature | None:
        alike = [feature for feature in self.features if feature.name.lower() == name.lower()]
        return min(alike, key=lambda feature: feature.name != name, default=None)

    def of_vendor(self, vendor: str) -> Report:
        """lmstat may not say whose an unused feature is. It is then taken where the vendor has none of that name."""
        own = [each for each in self.listings if vendor.lower() in each.vendors]
        taken = {(each.server, each.feature.name) for each in own}
        nameless = [
            each for each in self.listings if not each.vendors and (each.server, each.feature.name) not in taken
        ]
        return replace(Report.of([*own, *nameless], None), problem=self.problem, outage=self.outage)

    def vendors_of(self, name: str) -> list[str]:
        return sorted({each.vendor for each in self.listings if each.vendor and each.feature.name == name})


def lines_of(raw: bytes) -> list[str]:
    """With single spaces. The last is what follows the last line end, so it is empty unless that line is unfinished."""
    text = _COLOUR.sub("", raw.decode("utf-8-sig", "replace"))
    return [" ".join(line[:_LONGEST_LINE].split()) for line in re.split(r"\r*\n|\r", text)]


def summed(features: Sequence[Feature]) -> Feature:
    """Each has seats of its own. Where some are counted, only those are relied on."""
    counted = [feature for feature in features if feature.state == COUNTED]
    if len(counted) < 2:
        return min(features, key=_room)
    total = Feature(counted[0].name, COUNTED, vendor=counted[0].vendor)
    for figure in ("issued", "in_use", "reserved", "queued"):
        setattr(total, figure, sum(getattr(feature, figure) for feature in counted))
    for feature in counted:
        total.hosts.update(feature.hosts)
        total.unsure.update(feature.unsure)
        for host, users in feature.users.items():
            total.users.setdefault(host, set()).update(users)
    return total


def _room(feature: Feature) -> tuple[int, int]:
    return [COUNTED, UNCOUNTED, ERROR].index(feature.state), (feature.issued or 0) - (feature.in_use or 0)


def _merged(listings: list[Listing]) -> Feature:
    """One server's repeats count once, and servers add up. Of two vendors, the one with less room is taken."""
    by_server: dict[frozenset[str], list[Listing]] = {}
    for listing in listings:
        by_server.setdefault(listing.server, []).append(listing)
    chosen = [min(repeats, key=lambda each: _room(each.feature)) for repeats in by_server.values()]
    totals = [
        replace(summed([each.feature for each in chosen if one.may_share_a_vendor(each)]), vendor=one.vendor)
        for one in {one.vendor: one for one in chosen}.values()
    ]
    taken = min(totals, key=_room)
    rivals = [[replace(each.feature, vendor=each.vendor) for each in repeats] for repeats in by_server.values()]
    return replace(taken, warning=next(filter(None, (_doubt(each, taken) for each in [totals, *rivals])), None))


def _doubt(rivals: list[Feature], taken: Feature) -> str | None:
    by_totals = {(each.issued, each.in_use): each for each in rivals if each.state != ERROR}
    vendors = {each.vendor for each in by_totals.values()}
    if len(by_totals) < 2 or (len(vendors) == 1 and None not in vendors):
        return None
    listed = ", ".join(f"{each.vendor or 'one'} has {_seats(each)}" for each in by_totals.values())
    return f"several vendors serve {taken.name} ({listed}), and the one with the fewest free is taken"


def _seats(feature: Feature) -> str:
    return "no count" if feature.issued is None else f"{feature.issued} issued"
