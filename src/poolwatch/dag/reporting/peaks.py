"""A job's peaks of memory, disk and GPUs: from its samples, and from HTCondor's figures where those fall short."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from poolwatch.dag.stored import samples
from poolwatch.dag.stored.record import Job
from poolwatch.dag.stored.samples import Start


class Peaks(NamedTuple):
    rss_bytes: float | None
    memory_bytes: float | None
    memory_source: str | None
    htcondor_memory_bytes: float | None
    disk_bytes: float | None
    gpus_used: float | None
    gpu_memory_bytes: float | None


def largest(first: float | None, *others: float | None) -> float | None:
    for figure in others:
        if figure is not None and (first is None or figure > first):
            first = figure
    return first


def of_job(job: Job, starts: Sequence[Start], samples_stop_early: bool) -> Peaks:
    counted = job["rss_kib"] * 1024 if "rss_kib" in job else None
    peak = samples.highest(starts)
    rss = peak.get("peak_rss_bytes")
    if samples_stop_early or not starts:  # only then, since HTCondor's figure includes the sampler
        rss = largest(rss, counted)
    memory = peak.get("peak_memory_bytes") if starts else counted
    sources = [start.memory_source for start in starts] or ["htcondor"]
    last = starts[-1].rows[-1] if starts else {}
    return Peaks(
        rss,
        memory,
        None if memory is None else "cgroup" if "cgroup" in sources else sources[-1],
        counted,
        largest(peak.get("peak_disk_bytes"), job["disk_kib"] * 1024 if "disk_kib" in job else None),
        job.get("gpus_used", last.get("gpus_used")),
        largest(last.get("peak_gpu_memory_bytes"), job["gpu_memory_mb"] * 2**20 if "gpu_memory_mb" in job else None),
    )
