"""The pool's slots as they are now and as they would be when empty, and how a job fits them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from poolwatch.condor import clauses, matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.matching import Test

# It adds these to the ads while it matches. A clause that reads one cannot be judged here, and is taken as met.
_BY_THE_NEGOTIATOR = frozenset(
    whose + what
    for whose in ("submitter", "remote")
    for what in ("userprio", "userresourcesinuse", "group", "groupquota", "groupresourcesinuse", "negotiatinggroup")
)


class Fit(NamedTuple):
    """Sets of slots. Each is within the one before, except that `now` has slots as they are."""

    tests: list[Test]
    ever: int
    in_service: int
    now: int


def tests_of(job: AdText, slots: matching.Slots) -> list[Test]:
    return [test for test in slots.tests(job) if _BY_THE_NEGOTIATOR.isdisjoint(clauses.names(test.clause))]


def emptied(ad: AdText, gpus: dict[str, list[str]]) -> AdText:
    """A slot that drains or changes jobs puts false in the place of its Requirements."""
    changes = {}
    if ad.get("requirements") == "false":
        changes["requirements"] = " && ".join(
            ["true", *(each for each in ("start", "withinresourcelimits") if each in ad)]
        )
    if ad.get("partitionableslot") == "true":
        changes.update(
            {name[9:]: total for name, total in ad.items() if name.startswith("totalslot") and name[9:] in ad}
        )
        if own := gpus.get(ad.get("name", "")):
            changes["availablegpus"] = "{" + ",".join(own) + "}"
    return {**ad, **changes} if changes else ad


def with_gpus_in_place(ad: AdText) -> AdText:
    """Each GPU's attribute has a name of its own, which would make every slot unlike every other in every way."""
    if "availablegpus" in ad:
        listed = [ad.pop(name.lower(), name) for name in clauses.spelt_names(ad["availablegpus"])]
        ad["availablegpus"] = "{" + ",".join(listed) + "}"
    return ad


def _is_out_of_service(ad: AdText) -> bool:
    is_shutting_down = ad.get("partitionableslot") == "true" and ad.get("requirements") == "false"
    return is_shutting_down or "true" in (ad.get("draining"), ad.get("offline")) or ad.get("state") == '"Drained"'


class Machines:
    def __init__(self, slots: Sequence[AdText], gpus: dict[str, list[str]]) -> None:
        ads: list[AdText] = []
        whole, serving, free = [], [], []
        for ad in map(with_gpus_in_place, slots):
            whole.append(len(ads))
            ads.append(emptied(ad, gpus))
            if not _is_out_of_service(ad):
                serving.append(whole[-1])
                if ad.get("state") in ('"Unclaimed"', '"Backfill"'):
                    ads += [ad] * (ad is not ads[-1])
                    free.append(len(ads) - 1)
        self.slots = matching.Slots(ads)
        self.whole, self.serving, self._free = map(matching.as_set, (whole, serving, free))
        self.has_glideins = self.slots.defines("glidein_site")
        self._largest_first: dict[str, list[tuple[float, int]]] = {}
        self._most: dict[tuple[str, int], float] = {}

    def fit(self, job: AdText) -> Fit:
        """A slot's clause that reads nothing of the job, such as that its keyboard is idle, only says "not now"."""
        tests = tests_of(job, self.slots)
        ever = self.passing(test for test in tests if test.reads_the_job)
        matched = reduce(and_, (test.passing for test in tests), self.slots.all)
        return Fit(tests, ever, matched & self.serving, matched & self._free)

    def passing(self, tests: Iterable[Test]) -> int:
        return reduce(and_, (test.passing for test in tests), self.whole)

    def ads(self, slots: int) -> list[AdText]:
        return [self.slots.ads[index] for index in matching.members(slots)]

    def count(self, slots: int) -> int:
        return len({ad.get("machine") for ad in self.ads(slots)})

    def most(self, resource: str, slots: int) -> float:
        if resource not in self._largest_first:
            amounts = [(clauses.number(ad.get(resource)) or 0, index) for index, ad in enumerate(self.slots.ads)]
            self._largest_first[resource] = sorted(amounts, reverse=True)
        if (resource, slots) not in self._most:
            among = (amount for amount, index in self._largest_first[resource] if slots >> index & 1)
            self._most[resource, slots] = next(among, 0)
        return self._most[resource, slots]
