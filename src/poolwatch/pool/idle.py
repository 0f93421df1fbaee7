"""Share out what is free among the reasons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from poolwatch.condor import matching
from poolwatch.pool import demand, reasons
from poolwatch.pool.reading import Reading
from poolwatch.pool.reasons import BY_CPUS, FRAGMENTED, NEAREST_FIRST, UNAVAILABLE, Offers, Prospect, Reason
from poolwatch.slots.capacity import Amount, Holding

_RANKS = {reason: rank for rank, reason in enumerate(NEAREST_FIRST)}


class Portion(NamedTuple):
    holding: Holding
    amount: Amount
    reason: Reason
    place: int | None = None  # among the offers, of the slot that gave the reason. None for what is broken.
    is_of_gpus: bool = False


class Idleness:
    def __init__(self, holdings: Sequence[Holding], reading: Reading) -> None:
        offering = (slot for each in holdings if any(each.free) for slot in (each.slot, *each.backfill))
        slots = {slot.name: slot for slot in offering if slot.name in reading.offers}
        self.offers = Offers(list(slots.values()), reading.offers, reading.gpus)
        hindrances = demand.Hindrances(reading)
        self.prospects = [reasons.prospect(each, self.offers, hindrances.of) for each in demand.of(reading)]
        is_all_known = not reading.silent_schedds
        of_cores = reasons.by_place(self.offers, [each.for_cores for each in self.prospects], is_all_known)
        of_gpus = reasons.by_place(
            self.offers, [each.for_gpus for each in self.prospects if each.wants_gpus], is_all_known
        )
        self.portions = [each for holding in holdings for each in self._portions(holding, of_cores, of_gpus)]

    def _portions(
        self, holding: Holding, of_cores: Mapping[int, Reason], of_gpus: Mapping[int, Reason]
    ) -> Iterator[Portion]:
        """Free memory goes with the cores. Where no core is left, it is they that strand it."""
        if any(holding.broken):
            yield Portion(holding, holding.broken, UNAVAILABLE)
        if not any(free := holding.free):
            return
        places = [each for each in map(self.offers.places.get, _names(holding)) if each is not None]
        for amount, found in ((free._replace(gpus=0), of_cores), (Amount(gpus=free.gpus), of_gpus)):
            if any(amount):
                place = min(places, key=lambda each: _RANKS[found[each]], default=None)
                # With no offer, it is a dynamic slot that is about to be given back.
                reason = UNAVAILABLE if place is None else found[place]
                is_stranded = reason == FRAGMENTED and found is of_cores and not free.cpus
                yield Portion(holding, amount, BY_CPUS if is_stranded else reason, place, found is of_gpus)

    def concerned(self, portions: Sequence[Portion]) -> list[tuple[Prospect, int]]:
        """The waiting jobs that gave these portions their one reason, each with those slots."""
        reason = portions[0].reason
        of_cores, of_gpus = (
            matching.as_set(
                sorted({each.place for each in portions if each.is_of_gpus is kind and each.place is not None})
            )
            for kind in (False, True)
        )
        if reason == reasons.MISMATCH:
            found = ((each, of_cores | of_gpus * each.wants_gpus) for each in self.prospects)
        else:
            for_cores = FRAGMENTED if reason == BY_CPUS else reason
            found = (
                (each, each.for_cores.get(for_cores, 0) & of_cores | each.for_gpus.get(reason, 0) & of_gpus)
                for each in self.prospects
            )
        return [(each, slots) for each, slots in found if slots]


def _names(holding: Holding) -> list[str]:
    return [slot.name for slot in (holding.slot, *holding.backfill)]
