"""How long recent jobs waited for their first start, counting those that still wait."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from poolwatch.condor.job_codes import GRID_UNIVERSE, HELD, IDLE, LOCAL_UNIVERSE, SCHEDULER_UNIVERSE
from poolwatch.condor.tools import number
from poolwatch.jobs.adviser import FEWEST_JOBS
from poolwatch.jobs.cause import plural
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query
from poolwatch.units import duration

RECENT, MOST_READ = 7 * 86400, 10_000

WANTS_A_SLOT = " && ".join(f"JobUniverse =!= {each}" for each in (SCHEDULER_UNIVERSE, GRID_UNIVERSE, LOCAL_UNIVERSE))
_FIELDS = [
    *map(number, ["RequestCpus", "RequestGPUs", "RequestMemory", "JobStatus", "EnteredCurrentStatus"]),
    *map(number, ["(JobMaterializeDate ?: QDate)", "JobStartDate"]),
    "(NumHolds ?: 0) > 0 || isString(LastHoldReason) || isString(ReleaseReason)",
    f'{WANTS_A_SLOT} && DeferralTime =?= undefined && Managed =!= "External"',
]


class Size(NamedTuple):
    cpus: int
    gpus: int
    memory: int  # the next power of two, in MiB, and at least 1,024

    @classmethod
    def of(cls, cpus: float | None, gpus: float | None, memory: float | None) -> Size:
        return cls(math.ceil(cpus or 1), math.ceil(gpus or 0), 2 ** math.ceil(math.log2(max(memory or 0, 1024))))

    def __str__(self) -> str:
        memory = f"{self.memory // 2048} to {self.memory // 1024} GB" if self.memory > 1024 else "up to 1 GB"
        gpus = f", {plural(self.gpus, 'GPU')}" if self.gpus else ""
        return f"{plural(self.cpus, 'core')}{gpus} and {memory}"


class Wait(NamedTuple):
    seen_from: float  # how long it had already waited when the period began
    seconds: float
    has_started: bool


Waits = Counter[tuple[Size, Wait]]


def of_schedd(schedd: Selection, now: float) -> Waits:
    """Of everyone's jobs, over the last week or as much of it as the newest MOST_READ records cover."""
    everyone, since = replace(schedd, words=(), constraints=(), all_users=True), now - RECENT
    listed = query.queue(everyone, options=["-group-by", "-stream-results"]).rows(["Id", "JobCount", *_FIELDS])
    rows = list({row[0]: row[1:] for row in listed}.values())  # a schedd may send a group twice
    with suppress(query.NoHistoryError):
        asked = query.history(everyone, until=history.ended_before(since), options=["-limit", str(MOST_READ)])
        ended = [[1, *row] for row in asked.rows(_FIELDS)]
        if len(ended) >= MOST_READ:
            since = max(since, sorted(row[5] or 0 for row in ended)[MOST_READ // 100])  # a few are out of order
        rows += ended
    found: Waits = Counter()
    for jobs, cpus, gpus, memory, *times in rows:
        if wait := _wait(times, since, now):
            found[Size.of(cpus, gpus, memory), wait] += jobs or 0
    return found


def _wait(times: Sequence[Any], since: float, now: float) -> Wait | None:
    """No ad says how long a job was held. One that was is left out, unless it has waited since its release."""
    status, changed, queued, started, was_held, counts = times
    if not (counts and queued and changed) or (status == HELD and not started):
        return None
    if was_held and (started or status != IDLE):
        return None
    began, ended = changed if was_held else queued, started or (now if status == IDLE else changed)
    return Wait(max(since - began, 0), max(ended - began, 0), bool(started)) if ended >= since else None


class Summary(NamedTuple):
    """A percentile is None where too few jobs are known, or too many still wait."""

    median: float | None = None
    p90: float | None = None
    jobs: int = 0
    still_waiting: int = 0  # or removed while they waited
    longest: float = 0


def summary(waits: Iterable[tuple[Wait, int]]) -> Summary:
    """By Kaplan and Meier's estimate, in which a job that still waits counts for as long as it has."""
    listed = list(waits)
    jobs, unstarted = sum(count for _, count in listed), sum(count for wait, count in listed if not wait.has_started)
    curve = list(_share_waiting(listed)) if jobs >= FEWEST_JOBS else []
    median, p90 = (next((round(at) for at, left in curve if left <= share + 1e-9), None) for share in (0.5, 0.1))
    return Summary(median, p90, jobs, unstarted, round(max((wait.seconds for wait, _ in listed), default=0)))


def _share_waiting(waits: Sequence[tuple[Wait, int]]) -> Iterator[tuple[float, float]]:
    entered, started, left = Counter[float](), Counter[float](), Counter[float]()
    for wait, count in waits:
        entered[min(wait.seen_from, wait.seconds)] += count
        started[wait.seconds] += count * wait.has_started
        left[wait.seconds] += count
    waiting, share = 0, 1.0
    for moment in sorted({*entered, *left}):
        waiting += entered[moment]
        share *= 1 - started[moment] / (waiting or 1)
        waiting -= left[moment]
        yield moment, share


def of_size(waits: Waits, size: Size) -> Summary:
    return summary((wait, count) for (own, wait), count in waits.items() if own == size)


def in_words(found: Summary, size: Size) -> str:
    if found.jobs < FEWEST_JOBS:
        return f"Too few recent jobs asked for {size} to say how long such jobs wait."
    opening, beyond = f"Of {found.jobs:,} recent jobs that asked for {size}", duration(found.longest)
    if found.median is None:
        return f"{opening}, over half still wait or were removed first, some after {beyond}."
    most = f"nine in ten within {duration(found.p90)}" if found.p90 is not None else f"some had not after {beyond}"
    return f"{opening}, half started within {duration(found.median)}, and {most}. That is no promise."
