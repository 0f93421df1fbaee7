"""Work out from a record what a limit was at each moment, by the rule of the negotiator's expression."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from poolwatch.limits.records.record import CYCLE, Entry, Record

PROBED, LAST_GOOD, FLOOR, OVERRIDDEN, UNRECORDED = "probed", "last_good", "floor", "overridden", "unrecorded"
PROBE_FAILED, NO_PROBE, NOT_APPLIED = "probe_failed", "no_probe", "not_applied"
INPUTS = ("issued", "in_use", "covered", "free", "credit", "reserve")

# What a cycle saw holds until the next, which may be slower by most of a minute.
_SEEN_FOR = 2 * CYCLE - 5


class Period(NamedTuple):
    start: int
    end: int
    state: str
    limit: float | None = None
    cause: str | None = None  # why there was no fresh figure
    reason: str | None = None
    inputs: tuple[int | None, ...] = (None,) * len(INPUTS)
    claimed: int | None = None
    waiting: int | None = None
    all_schedds: bool = False
    shadow: bool = False

    @property
    def seconds(self) -> int:
        return self.end - self.start


def periods(record: Record, since: int, now: int) -> list[Period]:
    """From `since`, or from the record's beginning if that is later."""
    entries = sorted((entry for entry in record.entries if entry.time <= now), key=lambda entry: entry.time)
    other_unit = [index for index, entry in enumerate(entries) if entry.unit_bytes != entries[-1].unit_bytes]
    entries = entries[max(other_unit, default=-1) + 1 :]
    starts = [_start(entry, before) for entry, before in zip(entries, [None, *entries])]
    found: list[Period] = []
    good = None
    for entry, after, start, end in zip(entries, [*entries[1:], None], starts, [*starts[1:], now]):
        was_applied = after is None or after.applied is None or entry.shadow or after.applied >= (entry.heard or 0)
        good = entry if entry.limit is not None and was_applied else good
        for period in _split(entry, good, record.gaps, max(start, since), end):
            if found and found[-1][2:] == period[2:]:
                found[-1] = found[-1]._replace(end=period.end)
            else:
                found.append(period)
    return found


def _start(entry: Entry, before: Entry | None) -> int:
    """Another host's ad may have come, and been applied, most of a minute before the cycle that saw it."""
    if before and entry.heard and before.time < entry.heard < entry.time:
        return max(entry.heard, entry.time - CYCLE)
    return entry.time


def _split(entry: Entry, good: Entry | None, gaps: Sequence[tuple[int, int]], start: int, end: int) -> Iterator[Period]:
    if start >= end:
        return
    # While a probe fails, `apply` may still renew the last good figure, up to its full lifetime.
    expiry = (good.heard or 0) + (entry if entry.limit is None else good).lifetime if good else 0
    seen_until = entry.time + _SEEN_FOR
    lost = [(first, last + entry.lifetime) for first, last in gaps if first < end and last > entry.time]
    edges = sorted({start, end, *(edge for edge in (expiry, seen_until, *sum(lost, ())) if start < edge < end)})
    for first, last in zip(edges, edges[1:]):
        is_seen = first < seen_until
        if not is_seen and any(begin <= first < until for begin, until in lost):
            yield Period(first, last, UNRECORDED, shadow=entry.shadow)
        else:
            yield _period(first, last, entry, good if first < expiry else None, is_seen)


def _period(start: int, end: int, entry: Entry, good: Entry | None, is_seen: bool) -> Period:
    period = Period(start, end, FLOOR, entry.floor, NO_PROBE, shadow=entry.shadow)
    if good:
        inputs = tuple(getattr(good, name) for name in INPUTS)
        period = period._replace(state=LAST_GOOD, limit=good.limit, inputs=inputs)
    if entry.set_at is not None:  # such a value has no expiry
        period = period._replace(state=OVERRIDDEN, limit=entry.overridden, cause=None, reason=entry.set_at)
    if not is_seen:
        return period
    waiting = entry.waiting if good else entry.waiting_at_floor
    period = period._replace(claimed=entry.claimed, waiting=waiting, all_schedds=entry.all_schedds)
    if period.state == OVERRIDDEN or entry.heard is None or entry.time - entry.heard > _SEEN_FOR:  # or no probe ran
        return period
    if entry.limit is None:
        return period._replace(cause=PROBE_FAILED, reason=entry.reason)
    if good is entry:
        return period._replace(state=PROBED, cause=None)
    if good and good.limit != entry.limit:  # the jobs were counted against a figure that was not in force
        period = period._replace(waiting=None)
    return period._replace(cause=NOT_APPLIED) if start < entry.heard + entry.lifetime else period


def summary(found: Sequence[Period]) -> dict[str, Any]:
    known = [period for period in found if period.limit is not None]
    counted = [period for period in found if period.waiting is not None]
    limits = [period.limit or 0 for period in known]
    at_floor = Counter(dict.fromkeys([PROBE_FAILED, NO_PROBE, NOT_APPLIED], 0))
    for period in found:
        at_floor.update({str(period.cause): period.seconds} if period.state == FLOOR else {})

    def seconds(among: Iterator[Period] | Sequence[Period]) -> int:
        return sum(period.seconds for period in among)

    return {
        "start": found[0].start if found else None,
        "end": found[-1].end if found else None,
        "lowest": min(limits, default=None),
        "highest": max(limits, default=None),
        "mean": round(sum(limit * each.seconds for limit, each in zip(limits, known)) / seconds(known), 1)
        if known
        else None,
        "floor_seconds": sum(at_floor.values()) if known else None,
        "floor_seconds_by_cause": dict(at_floor) if known else None,
        "overridden_seconds": seconds(each for each in found if each.state == OVERRIDDEN),
        "shadow_seconds": seconds(each for each in found if each.shadow),
        "unrecorded_seconds": seconds(found) - seconds(known),
        "waiting_seconds": seconds(each for each in counted if each.waiting) if counted else None,
        "job_seconds_waited": sum(each.seconds * (each.waiting or 0) for each in counted) if counted else None,
        "most_jobs_waiting": max((each.waiting or 0 for each in counted), default=None),
        "waiting_unknown_seconds": seconds(each for each in found if each.waiting is None or not each.all_schedds),
    }


def as_data(period: Period) -> dict[str, Any]:
    data = period._asdict()
    inputs = data.pop("inputs")
    return {**data, **dict(zip(INPUTS, inputs))}
