"""The ads of each group's quota, and of how long jobs of each size wait."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from poolwatch.condor.collector import Ad
from poolwatch.jobs import waits
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.slots.shares import Shares

GROUP, WAIT = "PoolwatchGroup", "PoolwatchWait"
OF_A_WAIT = ("Jobs", "StillWaitingJobs", "MedianSeconds", "P90Seconds", "LongestSeconds", "MeasuredAt")

# Each measurement reads up to waits.MOST_READ records of every history.
_MEASURED_EVERY = 900
_BY_CORES = {1: "1 core", 4: "2-4 cores", 8: "5-8 cores", 16: "9-16 cores"}
_LARGER, _GPUS = "over 16 cores", "GPU"


def of_groups(shares: Shares) -> Iterator[Ad]:
    for group in shares.groups.values() if shares.has_groups else ():
        yield {"MyType": GROUP, "Name": group.name, "Quota": group.quota, "Used": group.used, "Demand": group.demand}


def _class_of(size: waits.Size) -> str:
    return _GPUS if size.gpus else next((name for most, name in _BY_CORES.items() if size.cpus <= most), _LARGER)


def of_waits(published: Sequence[Ad], everyone: Selection, names: Sequence[str], now: float) -> list[Ad]:
    """Between measurements, the last ads again. `names` are the schedds that answer."""
    if published and all(0 <= now - (ad.get("MeasuredAt") or 0) < _MEASURED_EVERY for ad in published):
        return [{name: ad.get(name) for name in ("MyType", "Name", *OF_A_WAIT)} for ad in published]
    answers, _ = schedds.ask_each(everyone, lambda each: waits.of_schedd(each, now), names)
    by_class = {name: Counter[waits.Wait]() for name in (*_BY_CORES.values(), _LARGER, _GPUS)}
    for (size, wait), jobs in (pair for each in answers.values() for pair in each.items()):
        by_class[_class_of(size)][wait] += jobs
    summaries = {name: waits.summary(each.items()) for name, each in by_class.items()}
    return [
        {
            "MyType": WAIT,
            "Name": name,
            **dict(zip(OF_A_WAIT, (each.jobs, each.still_waiting, each.median, each.p90, each.longest, int(now)))),
        }
        for name, each in summaries.items()
    ]
