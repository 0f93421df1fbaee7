"""The answer of `poolwatch pool`, with the keys of its JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import clauses, matching
from poolwatch.errors import PoolwatchError, unparsed_constraint
from poolwatch.pool import holders, wording
from poolwatch.pool.idle import Idleness, Portion
from poolwatch.pool.reading import Reading
from poolwatch.pool.reasons import NEAREST_FIRST, Reason
from poolwatch.slots import capacity
from poolwatch.slots.capacity import Amount, Holding, plain, total
from poolwatch.slots.slot import Slot

Data = dict[str, Any]

BY_MODEL = "gpu_model"


class Question(NamedTuple):
    by: str | None = None
    constraints: Sequence[str] = ()

    @property
    def expressions(self) -> list[str]:
        """For Slot.asked: whether it is selected, and its key."""
        if self.by and not re.fullmatch(r"[A-Za-z_]\w*", self.by, re.ASCII):
            raise PoolwatchError(
                f"--by {self.by!r} is no attribute's name: give machine, {BY_MODEL} or one such as Arch"
            )
        for each in self.constraints:
            if matching.respelt(each) == "error":
                raise unparsed_constraint(each, "GPUs > 0")
        tests = " && ".join(f"({' '.join(each.splitlines())})" for each in self.constraints)
        return [f"({tests or 'true'}) && true", (self.by or "Machine").lower()] if self.by or tests else []


def survey(reading: Reading, question: Question) -> Data:
    holdings = list(capacity.holdings(reading.slots, _models(reading.gpus)))
    if question.constraints:
        holdings = [each for each in holdings if each.slot.asked[0] is True]
    idleness = Idleness(holdings, reading)
    by_reason = _by_reason(idleness.portions)
    owners = {
        holder.owner
        for reason, portions in by_reason.items()
        if reason.stranded_by == "memory"
        for holder in holders.of(wording.claims_in(portions), "memory", {})[: wording.MOST_NAMED]
    }
    has_docker = any(claim.has_docker for holding in holdings for claim in holding.claims)
    running = reading.running(owners) if owners or has_docker else {}
    words = wording.Wording(reading, idleness, running)
    if reading.pool and reading.pool.problem:
        reading.problems["the collector"] = reading.pool.problem
    jobs = [(each.waiting.jobs, each.wants_gpus) for each in idleness.prospects if not each.waiting.throttle]
    idle = []
    for reason, portions in by_reason.items():
        explanation, fix = words.of(portions)
        idle.append({**_row(reason, portions), "explanation": explanation, "fix": fix or None})
    return {
        **_totals(total(each.claimed for each in holdings), idleness.portions),
        "machines": len({each.slot.host for each in holdings}),
        "idle": idle,
        "gpu_models": _by_model(holdings),
        "largest_free": _largest(idleness),
        **{name: part.as_data() for name, part in holders.not_busy(holdings, running).items()},
        "waiting": {"jobs": sum(count for count, _ in jobs), "gpu_jobs": sum(count for count, wants in jobs if wants)},
        "by": question.by,
        "groups": _groups(holdings, idleness.portions, question.by) if question.by else [],
        "absent_machines": list(reading.absent_machines),
        "damaged": reading.damaged,
        "problems": [": ".join(each) for each in reading.problems.items()],
    }


def _models(gpus: Mapping[str, list[str]]) -> dict[str, dict[str, str]]:
    return {
        clauses.string(name) or name: {
            clauses.string(gpu.get("id")) or "": clauses.string(gpu.get("devicename")) or ""
            for gpu in map(clauses.attributes, own)
        }
        for name, own in gpus.items()
    }


def _by_reason(portions: Iterable[Portion]) -> dict[Reason, list[Portion]]:
    found: dict[Reason, list[Portion]] = {reason: [] for reason in NEAREST_FIRST}
    for each in portions:
        found[each.reason].append(each)
    return {reason: own for reason, own in found.items() if own}


def _totals(claimed: Amount, portions: Iterable[Portion]) -> Data:
    free = total(each.amount for each in portions)
    return {"total": claimed.plus(free).as_data(), "claimed": claimed.as_data(), "free": free.as_data()}


def _row(reason: Reason, portions: Sequence[Portion]) -> Data:
    return {
        "reason": reason.name,
        **total(each.amount for each in portions).as_data(),
        "machines": len({each.holding.slot.host for each in portions}),
        "stranded_by": reason.stranded_by,
    }


def _by_model(holdings: Iterable[Holding]) -> list[Data]:
    parts: dict[str | None, list[capacity.Number]] = {}
    for gpu, part in (each for holding in holdings for each in holding.gpus):
        parts.setdefault(gpu.model, [0, 0])[part != "claimed"] += gpu.share
    return [
        {"name": model, "total": plain(claimed + free), "claimed": plain(claimed), "free": plain(free)}
        for model, (claimed, free) in sorted(parts.items(), key=lambda pair: (-sum(pair[1]), pair[0] or ""))
    ]


def _largest(idleness: Idleness) -> list[Data]:
    """In the units that a job asks in, so each share of a divided GPU is one."""
    offers, found = idleness.offers, {}
    slots = [slot for place, slot in enumerate(offers.slots) if place not in offers.out_of_service]
    sizes = [(Amount(slot.cpus, slot.memory, slot.gpus or 0), slot.host) for slot in slots if slot.cpus and slot.memory]
    for index, name in enumerate(Amount._fields):
        amount, host = max(sizes, key=lambda each: (each[0][index], each[0]), default=(Amount(), ""))
        if amount[index] and amount not in found:
            found[amount] = {"by": name, **amount.as_data(), "machine": host}
    return list(found.values())


def _groups(holdings: Sequence[Holding], portions: Sequence[Portion], by: str) -> list[Data]:
    """A claim goes by its own value, such as its RemoteOwner, or else by that of the slot that it is cut from."""

    def key(slot: Slot, holding: Holding) -> object:
        if by.lower() == BY_MODEL:
            return ", ".join(sorted({gpu.model or "?" for gpu, _ in holding.gpus})) or None
        return holding.slot.asked[1] if slot.asked[1] is None else slot.asked[1]

    claimed: dict[object, list[Amount]] = {}
    free: dict[object, list[Portion]] = {}
    for holding in holdings:
        left = holding.claimed
        for claim in holding.claims:
            part = Amount(claim.cpus or 0, claim.memory or 0, holding.gpus_of(claim)).at_most(left)
            claimed.setdefault(key(claim, holding), []).append(part)
            left = left.minus(part)
        claimed.setdefault(key(holding.slot, holding), []).append(left)
    for each in portions:
        free.setdefault(key(each.holding.slot, each.holding), []).append(each)
    return [
        {
            "key": name,
            **_totals(total(claimed[name]), free.get(name, ())),
            "idle": [_row(*each) for each in _by_reason(free.get(name, ())).items()],
        }
        for name in sorted(claimed, key=lambda name: (name is None, isinstance(name, str), name))
        if name in free or any(total(claimed[name]))
    ]
