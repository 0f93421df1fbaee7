"""Give the free cores of each slot one reason, and its free GPUs one. Only jobs that want a GPU decide the second."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from poolwatch.condor import clauses, matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.matching import Test
from poolwatch.pool import demand
from poolwatch.pool.demand import Hindrance
from poolwatch.pool.reading import Waiting
from poolwatch.slots import machines
from poolwatch.slots.misfits import shortened
from poolwatch.slots.slot import Slot


class Reason(NamedTuple):
    name: str
    stranded_by: str | None = None


AWAITING_MATCH, HELD_BACK, FRAGMENTED = Reason("awaiting_match"), Reason("held_back"), Reason("fragmented")
BY_CPUS, BY_MEMORY, BY_DISK, BY_ANOTHER = (Reason("stranded", each) for each in ("cpus", "memory", "disk", None))
MISMATCH, NO_DEMAND, UNKNOWN = Reason("mismatch"), Reason("no_demand"), Reason("unknown_demand")
UNAVAILABLE = Reason("unavailable")

# The job that comes nearest to running on a slot decides.
NEAREST_FIRST = (
    *(AWAITING_MATCH, HELD_BACK, BY_CPUS, BY_MEMORY, BY_DISK, BY_ANOTHER, FRAGMENTED),
    *(MISMATCH, NO_DEMAND, UNKNOWN, UNAVAILABLE),
)
_ATTRIBUTES = {"cpus": "Cpus", "memory": "Memory", "disk": "Disk", "gpus": "GPUs"}


class Offers:
    """The slots that have something free. Each set has a bit for each, in the order of `slots`."""

    def __init__(self, slots: Sequence[Slot], ads: Mapping[str, AdText], gpus: dict[str, list[str]]) -> None:
        self.slots = sorted(slots, key=lambda slot: not slot.is_partitionable)
        self.places = {slot.name: place for place, slot in enumerate(self.slots)}
        parts, self.all = sum(slot.is_partitionable for slot in slots), (1 << len(slots)) - 1
        self._static = self.all >> parts << parts
        now = [machines.with_gpus_in_place(dict(ads[slot.name])) for slot in self.slots]
        self._matcher = matching.Slots([*now, *(machines.emptied(ad, gpus) for ad in now[:parts])])
        self.out_of_service = self._out_of_service(now)
        self.serving = self.all ^ matching.as_set(sorted(self.out_of_service))

    def as_they_are(self, passing: int) -> int:
        return passing & self.all

    def if_empty(self, passing: int) -> int:
        return passing >> len(self.slots) | passing & self._static

    def tests(self, job: AdText) -> list[Test]:
        return machines.tests_of(job, self._matcher)

    def clause_if_empty(self, test: Test, place: int) -> str:
        return test.clause_of(place + len(self.slots) * self.slots[place].is_partitionable)

    def short_of(self, resource: str, job: AdText) -> int:
        """Now. A slot that has none left turns away even a job that asks for none."""
        name = _ATTRIBUTES[resource]
        passing = self._matcher.passing(f"TARGET.{name} > 0", job)
        if f"request{resource}" in job:
            passing &= self._matcher.passing(f"TARGET.{name} >= Request{name}", job)
        return self.all & ~passing

    def _out_of_service(self, ads: Sequence[AdText]) -> dict[int, tuple[str, str]]:
        """By place, the kind of reason and HTCondor's words for it."""
        refusing: dict[int, str] = {}
        for test in self.tests({}):
            if not test.reads_the_job and (failing := self.all & ~self.if_empty(test.passing)):
                clause = self.clause_if_empty(test, next(matching.members(failing)))
                refusing.update(dict.fromkeys(matching.members(failing), shortened(clause)))
        found = (_state(slot, ad, refusing.get(place)) for place, (slot, ad) in enumerate(zip(self.slots, ads)))
        return {place: state for place, state in enumerate(found) if state}


def _state(slot: Slot, ad: AdText, refusal: str | None) -> tuple[str, str] | None:
    if slot.is_offline:
        return "offline", ""
    if slot.broken_reason:
        return "broken", slot.broken_reason
    if slot.is_draining or slot.state == "Drained":
        return "draining", slot.drain_reason or ""
    if slot.state == "Owner":
        return "owned", refusal or ""
    if ad.get("requirements") == "false":
        return "shutting down", ""
    return ("refusing", refusal) if refusal else None


class Prospect(NamedTuple):
    """Of some waiting jobs, on the slots that are in service."""

    waiting: Waiting
    wants_gpus: bool
    hindrance: Hindrance | None
    for_cores: dict[Reason, int]
    for_gpus: dict[Reason, int]


def prospect(waiting: Waiting, offers: Offers, hindrance_of: Callable[[Waiting], Hindrance | None]) -> Prospect:
    job, wants_gpus = waiting.ad, demand.wants_gpus(waiting)
    tests = offers.tests(job)
    passing = reduce(and_, (test.passing for test in tests), -1)
    now = offers.as_they_are(passing) & offers.serving
    later = offers.if_empty(passing) & offers.serving & ~now
    hindrance = hindrance_of(waiting) if now else None
    for_cores = {HELD_BACK if hindrance else AWAITING_MATCH: now}
    for_gpus = dict(for_cores) if wants_gpus else {}
    if later:
        cpus, memory, disk = (offers.short_of(resource, job) for resource in ("cpus", "memory", "disk"))
        gpus = offers.short_of("gpus", job) if wants_gpus else 0
        for test in tests if wants_gpus else ():
            gpus |= offers.as_they_are(~test.passing) if "availablegpus" in clauses.names(test.clause) else 0
        others = {BY_MEMORY: memory, BY_DISK: disk, BY_ANOTHER: -1}
        for_cores.update(_first_of(later, {FRAGMENTED: cpus | gpus, **others}))
        for_gpus.update(_first_of(later, {FRAGMENTED: gpus, BY_CPUS: cpus, **others}) if wants_gpus else ())
    return Prospect(waiting, wants_gpus, hindrance, for_cores, for_gpus)


def _first_of(slots: int, sets: Mapping[Reason, int]) -> Iterator[tuple[Reason, int]]:
    for reason, among in sets.items():
        if slots & among:
            yield reason, slots & among
        slots &= ~among


def by_place(offers: Offers, sets: Sequence[Mapping[Reason, int]], is_all_known: bool) -> dict[int, Reason]:
    """`sets` are those of each prospect that counts."""
    reached = dict.fromkeys(NEAREST_FIRST, 0)
    for each in sets:
        for reason, slots in each.items():
            reached[reason] |= slots
    reached[MISMATCH if sets else NO_DEMAND if is_all_known else UNKNOWN] = offers.serving
    reached[UNAVAILABLE] = offers.all
    return {place: reason for reason, slots in _first_of(offers.all, reached) for place in matching.members(slots)}


class Refusal(NamedTuple):
    clause: str
    is_the_slots: bool
    jobs: int
    example: Waiting
    place: int  # of a slot on which it turns the example away


def commonest_refusal(offers: Offers, asked: Sequence[tuple[Waiting, int]], if_empty: bool = True) -> Refusal | None:
    """The clause that turns away most pairs of a job and one of the slots that go with it."""
    pairs, jobs, examples = Counter[str](), Counter[str](), dict[str, tuple[Test, Waiting, int]]()
    for waiting, slots in asked:
        sizes: dict[int, int] = {}
        for test in offers.tests(waiting.ad):
            if failing := slots & ~(offers.if_empty if if_empty else offers.as_they_are)(test.passing):
                sizes[failing] = sizes.get(failing) or f"{failing:b}".count("1")
                pairs[test.clause] += waiting.jobs * sizes[failing]
                jobs[test.clause] += waiting.jobs
                examples.setdefault(test.clause, (test, waiting, (failing & -failing).bit_length() - 1))
    if not pairs:
        return None
    test, waiting, place = examples[pairs.most_common(1)[0][0]]
    clause = offers.clause_if_empty(test, place) if if_empty else test.clause_of(place)
    return Refusal(clause, test.is_the_slots, jobs[test.clause], waiting, place)
