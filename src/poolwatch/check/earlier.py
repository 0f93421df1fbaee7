"""What the user's earlier jobs of the same executable used."""

from __future__ import annotations

from contextlib import suppress
from statistics import median
from typing import Any

from poolwatch.condor import tools
from poolwatch.jobs import waits
from poolwatch.jobs.picking import DamagedError
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query
from poolwatch.jobs.use import Parser


def of(executable: str, own: Selection, now: float) -> dict[str, Any]:
    """Over the same stretch of the history as the waits. Sizes are in MiB."""
    parser, jobs = Parser(), []
    same, limit = f"(PoolwatchCommand ?: Cmd) =?= {tools.quote(executable)}", ["-scanlimit", str(waits.MOST_READ)]
    asked = query.history(own, same, until=history.ended_before(now - waits.RECENT), options=limit)
    with suppress(query.NoHistoryError):
        for text in asked.texts(parser.attributes):
            with suppress(DamagedError):
                jobs.append(parser.parse(text))
    jobs = [job for job in jobs if job.wall]
    cores = [job.last_cpu / job.computing / job.nodes for job in jobs if job.last_cpu is not None and job.computing > 0]
    return {
        "jobs": len(jobs),
        "failed": sum(not job.succeeded for job in jobs),
        "median_seconds": round(median(job.last_wall for job in jobs)) if jobs else None,
        "median_cpus": round(median(cores), 2) if cores else None,
        "peak_memory_mb": max((round(job.peak_memory) for job in jobs if job.peak_memory), default=None),
        "peak_disk_mb": max((round(job.peak_disk) for job in jobs if job.peak_disk), default=None),
    }
