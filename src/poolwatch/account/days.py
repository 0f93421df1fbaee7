"""Share a job's hours out among the days on which it ran, in this process's time zone."""

from __future__ import annotations

import os
import time
import zoneinfo
from collections.abc import Hashable, Iterator
from functools import lru_cache
from operator import add
from typing import Any

from poolwatch.account.entries import Run
from poolwatch.errors import PoolwatchError
from poolwatch.spelling import did_you_mean, nearest

RESOURCES = ("core_hours", "gpu_hours", "memory_gb_hours")
COUNTS = ("jobs", "jobs_failed", "jobs_waited", "wait_seconds")
SUMS = (*COUNTS, *(f"{name}_{part}" for name in RESOURCES for part in ("allocated", "used", "lost", "unmeasured")))

_NO_HOURS, _NO_COUNTS = (0.0,) * (len(SUMS) - len(COUNTS)), (0,) * len(COUNTS)

# Every zone in use is a whole number of these from UTC.
_QUARTER = 900


def use_zone(name: str) -> None:
    if name not in (known := zoneinfo.available_timezones() | {"UTC"}):
        if not (spelt := next((each for each in known if each.lower() == name.strip().lower()), None)):
            near = did_you_mean(nearest(name, known))
            raise PoolwatchError(f"--timezone takes a name such as Europe/Berlin or UTC, and {name!r} is none{near}")
        name = spelt
    os.environ["TZ"] = name
    time.tzset()
    _day_of.cache_clear()


@lru_cache(maxsize=2**16)
def _day_of(quarter: int) -> tuple[int, int]:
    """Clocks may be put forward at midnight, so a day's ends are searched for."""
    date = time.localtime(quarter * _QUARTER)[:3]

    def end(step: int) -> int:
        """The last quarter of that date, in one direction."""
        at = quarter
        for stride in (64, 32, 16, 8, 4, 2, 1):
            at += step * stride * (time.localtime((at + step * stride) * _QUARTER)[:3] == date)
        return at

    return end(-1) * _QUARTER, (end(1) + 1) * _QUARTER


def day_of(moment: float) -> tuple[int, int]:
    """When it begins, and when the next does."""
    return _day_of(int(moment // _QUARTER))


def _hours(run: Run) -> tuple[float, ...]:
    """In the order of SUMS."""
    _, _, _, wall, _, _, _, lost, cores, gpus, memory, cpu, gpus_used, peak = run
    hours, lost_hours, gib = wall / 3600, lost / 3600, memory / 1024
    return (
        cores * hours, (cpu or 0) / 3600, cores * lost_hours, cores * hours if cpu is None else 0,
        gpus * hours, (gpus_used or 0) * hours, gpus * lost_hours, gpus * hours if gpus_used is None else 0,
        gib * hours, (peak or 0) / 1024 * hours, gib * lost_hours, gib * hours if peak is None else 0,
    )  # fmt: skip


def _shares(run: Run) -> Iterator[tuple[tuple[int, int], float]]:
    """Of its time. A history has when its first and its last run began: those between are spread over that span."""
    earlier = run.wall - run.last_wall
    spans = [(run.last_start, run.last_start + run.last_wall, run.last_wall)]
    spans += [(run.first_start, run.last_start, earlier)] * (earlier > 0)
    for start, end, seconds in spans:
        at = start
        while at < end:
            day = day_of(at)
            yield day, seconds / run.wall * (min(day[1], end) - at) / (end - start)
            at = day[1]


class Totals(dict[tuple[Any, tuple[int, int]], list[tuple[float, ...]]]):
    """By any key and a day."""

    def add(self, key: Hashable, run: Run) -> None:
        """A job counts on the day that it ended."""
        day, counts = day_of(run.ended), (1, run.failed, run.wait is not None, run.wait or 0)
        if not run.wall or (day[0] <= run.first_start and run.last_start + run.last_wall <= day[1]):
            self.setdefault((key, day), []).append(counts + (_hours(run) if run.wall else _NO_HOURS))
            return
        self.setdefault((key, day), []).append(counts + _NO_HOURS)
        hours = _hours(run)
        for day, share in _shares(run):
            self.setdefault((key, day), []).append(_NO_COUNTS + tuple([share * each for each in hours]))

    def summed(self) -> Iterator[tuple[Any, tuple[int, int], list[float]]]:
        for (key, day), rows in self.items():
            yield key, day, list(map(sum, zip(*rows)))


def plus(one: list[float] | None, other: list[float]) -> list[float]:
    return list(map(add, one, other)) if one else other
