"""What the pool has, with each core and each GPU counted once, however many slots advertise it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, Union

from poolwatch.slots.slot import Slot

Number = Union[float, Fraction]


class Amount(NamedTuple):
    cpus: Number = 0
    memory_mb: Number = 0
    gpus: Number = 0  # whole devices, so a share of a divided GPU is a fraction

    def plus(self, other: Amount) -> Amount:
        return Amount(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def minus(self, other: Amount) -> Amount:
        return Amount(self[0] - other[0], self[1] - other[1], self[2] - other[2])

    def at_most(self, other: Amount) -> Amount:
        return Amount(*map(min, self, other))

    def as_data(self) -> dict[str, float]:
        return dict(zip(self._fields, map(plain, self)))


def plain(number: Number) -> float:
    return int(number) if number == int(number) else float(number)


def total(amounts: Iterable[Amount]) -> Amount:
    return Amount(*map(sum, zip(*amounts)))


class Gpu(NamedTuple):
    """What one job gets for `request_gpus = 1`."""

    id: str
    share: Number
    model: str | None


class Holding(NamedTuple):
    """A static or partitionable slot, as its parts. No two holdings have the same part."""

    slot: Slot
    claims: Sequence[Slot]  # its dynamic slots, or itself, and the backfill slots that are at work on its resources
    backfill: Sequence[Slot]  # the slots that offer its resources again
    claimed: Amount
    free: Amount
    broken: Amount  # neither claimed nor on offer
    gpus: Sequence[tuple[Gpu, str]]  # each with the name of the amount that it is in

    def gpus_of(self, claim: Slot) -> Number:
        """In whole devices."""
        return (claim.gpus or 0) * (self.gpus[0][0].share if self.gpus else 0)


def _ids(listed: str | None) -> list[str]:
    return (listed or "").replace(",", " ").split()


def _startd(slot: Slot) -> str:
    """Glideins on one host each have a name of their own, such as slot1@glidein_12@host."""
    return slot.name.partition("@")[2] or slot.name


def _parent(slot: Slot) -> str:
    own, _, startd = slot.name.partition("@")
    return f"{own.rpartition('_')[0]}@{startd}"


def holdings(slots: Iterable[Slot], models: Mapping[str, Mapping[str, str]]) -> Iterator[Holding]:
    """`models` are by the name of a partitionable slot and the id of a GPU."""
    by_startd: dict[str, list[Slot]] = {}
    for slot in slots:
        by_startd.setdefault(_startd(slot), []).append(slot)
    for own in by_startd.values():
        yield from _Startd(own, models).holdings()


class _Startd:
    def __init__(self, slots: list[Slot], models: Mapping[str, Mapping[str, str]]) -> None:
        self._models = models
        self._children: dict[str, list[Slot]] = {}
        whole = [slot for slot in slots if not slot.is_dynamic]
        parents = {slot.name for slot in whole if slot.is_partitionable}
        for slot in slots:
            if slot.is_dynamic and _parent(slot) in parents:
                self._children.setdefault(_parent(slot), []).append(slot)
            elif slot.is_dynamic and not slot.is_offline:  # its parent's ad was lost, or not saved
                whole.append(slot)
        self._primary = [slot for slot in whole if not slot.is_backfill] or whole
        self._backfill = [slot for slot in whole if slot.is_backfill] if len(self._primary) < len(whole) else []
        self._gpu_ids = {slot.name: self._all_gpus(slot) for slot in self._primary}
        self._copies = Counter(each for ids in self._gpu_ids.values() for each in ids)

    def _claims(self, slot: Slot) -> list[Slot]:
        return [] if slot.is_offline else self._children.get(slot.name, [slot] * slot.is_claimed)

    def _all_gpus(self, slot: Slot) -> list[str]:
        """A GPU that is divided is listed once for each share. A site may also give a number and no ids."""
        ids, count = _ids(slot.gpu_ids), int((slot.total_gpus if slot.is_partitionable else None) or slot.gpus or 0)
        if len(ids) < count:
            ids += [each for child in self._children.get(slot.name, ()) for each in _ids(child.gpu_ids)]
            ids = [*ids, *(f"{slot.name} {number}" for number in range(min(count, _MOST_GPUS)))][:count]
        return ids

    def holdings(self) -> Iterator[Holding]:
        behind = [claim for slot in self._backfill for claim in self._claims(slot)]
        left = Amount(sum(claim.cpus or 0 for claim in behind), sum(claim.memory or 0 for claim in behind))
        taken = Counter(each for claim in behind for each in _ids(claim.gpu_ids))
        for slot in self._primary:
            claimed, free, broken = _cores_and_memory(slot)
            filled = left.at_most(free)
            left, gpus = left.minus(filled), self._gpus(slot, taken)
            parts = {"claimed": claimed.plus(filled), "free": free.minus(filled), "broken": broken}
            for gpu, part in gpus:
                parts[part] = parts[part].plus(Amount(gpus=gpu.share))
            yield Holding(slot, [*self._claims(slot), *behind], self._backfill, gpus=gpus, **parts)
            behind = []

    def _gpus(self, slot: Slot, taken_behind: Counter[str]) -> list[tuple[Gpu, str]]:
        """The slot's own count says how many are free. Other ads, which may be older, only say which."""
        if not (ids := self._gpu_ids[slot.name]):
            return []
        held = Counter(each for claim in self._claims(slot) for each in _ids(claim.gpu_ids))
        offline, seen = set(_ids(slot.offline_gpus)), Counter[str]()
        ranked = []
        for each in ids:
            seen[each] += 1
            is_listed = re.sub(r"\W", "_", f"gpus_{each}".lower()) in slot.available_gpus
            ranked.append((seen[each] <= held[each], each in offline, not is_listed, each))
        free = len(ids) if slot.is_offline or slot.broken_reason else 0 if slot.is_claimed else slot.gpus or 0
        sound = len(ids) if slot.total_gpus is None or not slot.is_partitionable else slot.total_gpus
        gpus = []
        for place, (is_held, is_offline, _, each) in enumerate(sorted(ranked)):
            part = "free" if place < free else "broken" if place < free + len(ids) - sound else "claimed"
            if is_offline and not is_held:
                part = "broken"
            elif part == "free" and taken_behind[each] > 0:
                part, taken_behind[each] = "claimed", taken_behind[each] - 1
            share = Fraction(1, self._copies[each]) if self._copies[each] > 1 else 1
            gpus.append((Gpu(each, share, self._model(slot, each)), part))
        return gpus

    def _model(self, slot: Slot, gpu: str) -> str | None:
        holders = (claim.gpu_model for claim in self._claims(slot) if gpu in _ids(claim.gpu_ids))
        known = self._models.get(slot.name, {}).get(gpu)
        return known or next(filter(None, holders), None) or slot.gpu_model or slot.cuda_model


# Any execute point can forge an ad.
_MOST_GPUS = 1024


def _cores_and_memory(slot: Slot) -> tuple[Amount, Amount, Amount]:
    """Claimed, free and broken. A partitionable slot's own figures are what it has left."""
    left, broken = Amount(slot.cpus or 0, slot.memory or 0), Amount(slot.broken_cpus or 0, slot.broken_memory or 0)
    whole = Amount(*map(max, left, Amount(slot.total_cpus or 0, slot.total_memory or 0)))
    if slot.broken_reason or slot.is_offline:  # it advertises nothing, or what it had left long ago
        return Amount(), whole, broken
    if slot.is_partitionable:
        return whole.minus(left), left, broken
    return (left, Amount(), broken) if slot.is_claimed else (Amount(), left, broken)
