"""A job's time and CPU: from its samples, and from HTCondor's figures where those fall short."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from poolwatch.condor.job_codes import PARALLEL_UNIVERSE
from poolwatch.dag.reporting.job_course import HELD, LOST, RUNNING, WAITING, JobCourse
from poolwatch.dag.reporting.peaks import largest
from poolwatch.dag.stored import samples
from poolwatch.dag.stored.record import Job
from poolwatch.dag.stored.samples import Start

# Samples that end this many seconds before the job, and a tenth of its time, have lost more than its output transfer.
_GAP = 5

_MAY_FALL_SHORT = ("cpu_seconds", "read_bytes", "written_bytes", "peak_memory_bytes", "peak_disk_bytes")


class Usage(NamedTuple):
    spans: Sequence[tuple[float, float]]
    wait_seconds: float | None
    run_seconds: float | None
    cpu_seconds: float | None
    cpus_used: float | None
    peak_cpus_used: float | None
    read_bytes: float | None
    written_bytes: float | None
    samples_stop_early: bool
    lower_bounds: list[str]


def of_job(job: Job, starts: Sequence[Start], course: JobCourse) -> Usage:
    logged = [(begin, end) for kind, begin, end in course.stretches if kind in (RUNNING, LOST)]
    sampled = [(start.started, start.started + start.rows[-1]["seconds"]) for start in starts]
    unfinished = not starts or not starts[-1].ended
    spans = sampled if len(sampled) >= len(logged) else logged  # the samples have finer times, the log every start
    run_seconds = _length(spans)
    totals = samples.summed(starts)
    cpu = totals.get("cpu_seconds")
    # The share of a core is from the samples alone, which stay true for their span when a sampler is killed.
    share = _share(cpu, totals["seconds"]) if starts else _share(job.get("cpu_seconds"), run_seconds)
    if course.restarts and not starts:  # HTCondor has lost some or all of the CPU time of the earlier runs
        share = _share(job.get("last_cpu_seconds"), logged[-1][1] - logged[-1][0])
    if job.get("universe") == PARALLEL_UNIVERSE:  # its CPU time is that of all its nodes, and its request one node's
        share = share and job.get("nodes") and round(share / job["nodes"], 2)
    unseen = logged[-1][1] - sampled[-1][1] if starts and logged and unfinished and course.ended is not None else 0
    stop_early = unseen > _GAP + (run_seconds or 0) / 10
    is_open = course.status in ("running", "suspended") or (course.status == "unknown" and unfinished)
    if (
        logged and spans is sampled and (is_open or _fall_short(starts, run_seconds or 0, logged))
    ):  # the samples lag, or their last never came
        spans, run_seconds = logged, _length(logged)
    short = _lower_bounds(starts, stop_early)
    if starts and "cpu_seconds" in short and not stop_early:  # a cgroup misses no child
        share = largest(share, _share(job.get("cpu_seconds"), run_seconds))
    if unfinished or "cpu_seconds" in short:
        cpu = largest(cpu, job.get("cpu_seconds"))
    endless = course.stretches[-1][0] if course.status == "unknown" and unfinished else None
    return Usage(
        tuple(spans),
        round(course.seconds(WAITING, HELD), 2) if course.submitted and endless not in (WAITING, HELD) else None,
        None if endless == RUNNING else run_seconds and round(run_seconds, 2),
        cpu and round(cpu, 2),
        share,
        largest(share, *map(samples.busiest, starts)),
        totals.get("read_bytes"),
        totals.get("written_bytes"),
        stop_early,
        short,
    )


def _length(spans: Sequence[tuple[float, float]]) -> float | None:
    return sum([end - begin for begin, end in spans]) if spans else None


def _fall_short(starts: Sequence[Start], seconds: float, logged: Sequence[tuple[float, float]]) -> bool:
    return not all(start.ended for start in starts) and (_length(logged) or 0) > 1.1 * seconds + _GAP


def _lower_bounds(starts: Sequence[Start], stop_early: bool) -> list[str]:
    short: set[str] = set() if starts and not stop_early else {"peak_memory_bytes", "peak_disk_bytes"}
    for start in starts:
        short.update(start.lower_bounds[1])
        if not start.ended:
            short.update(
                ("read_bytes", "written_bytes"), () if start.is_prompt else ("peak_memory_bytes", "peak_disk_bytes")
            )
    if stop_early:
        short.add("cpu_seconds")
    return [name for name in _MAY_FALL_SHORT if name in short] if short else []


def _share(cpu: float | None, seconds: float | None) -> float | None:
    return round(cpu / seconds, 2) if cpu is not None and seconds and seconds >= 1 else None
