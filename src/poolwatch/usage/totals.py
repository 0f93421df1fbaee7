"""Add up jobs' requests and use. A figure that is unknown for a job counts on neither side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from poolwatch.jobs.use import Use
from poolwatch.jobs.waste_kinds import GIB_IN_CORES, GPU_IN_CORES

HOUR = 3600

COUNTS = ("jobs", "jobs_failed", "jobs_run", "jobs_cpu_unknown", "jobs_memory_unknown", "jobs_disk_unknown")
RESOURCES = {"core_hours": "cpu", "memory_gb_hours": "memory", "disk_gb_hours": "disk", "gpu_hours": "gpus"}
LOSSES = ("evictions", "holds", "failures")

# Where each sum is in a list of totals. The cron job stores such lists, so a change here needs a new name for its file.
SUMS = (
    *COUNTS,
    "jobs_gpus_unknown",
    *(f"{name}_{side}" for name in RESOURCES for side in ("requested", "used")),
    *(f"core_hours_lost_to_{cause}" for cause in LOSSES),
    "gpu_hours_of_unknown_use",
    "run_hours",  # of the jobs that succeeded
    "jobs_timed",
    "waste",
)
EVICTIONS, HOLDS = (SUMS.index(f"core_hours_lost_to_{cause}") for cause in LOSSES[:2])

Totals = list[float]


def of_job(job: Use) -> tuple[float, ...]:
    """In the order of SUMS."""
    hours, succeeded = job.wall * job.nodes / HOUR, job.succeeded
    if not hours:
        return (1, not succeeded, *[job.is_untimed] * 4, *[0] * (len(SUMS) - 6))
    gib_hours, each, lost = hours / 1024, job.cpus * job.nodes / HOUR, job.evicted + job.held
    cores, cores_used = (0, 0) if job.cpu is None else (job.cpus * hours, job.cpu / HOUR)
    memory, peak = (job.memory * gib_hours, job.peak_memory * gib_hours) if job.memory and job.peak_memory else (0, 0)
    disk, scratch = (job.disk * gib_hours, job.peak_disk * gib_hours) if job.disk and job.peak_disk else (0, 0)
    gpus, gpus_used = (0, 0) if job.gpus_used is None else (job.gpus * hours, job.gpus_used * hours)
    kept = 1 - lost / job.wall if succeeded else 0
    idle_cores, idle_memory, idle_gpus = cores - kept * cores_used, memory - kept * peak, gpus - kept * gpus_used
    waste = (idle_cores > 0) * idle_cores + (idle_memory > 0) * idle_memory * GIB_IN_CORES
    return (
        1, not succeeded, 1, job.cpu is None, not memory, not disk, job.gpus > 0 and job.gpus_used is None,
        cores, cores_used, memory, peak, disk, scratch, gpus, gpus_used,
        job.evicted * each, job.held * each, 0 if succeeded else (job.wall - lost) * each,
        job.gpus * hours - gpus, succeeded * job.last_wall / HOUR, succeeded,
        waste + (idle_gpus > 0) * idle_gpus * GPU_IN_CORES,
    )  # fmt: skip


def summed(rows: Iterable[Sequence[float]]) -> Totals:
    return list(map(sum, zip([0.0] * len(SUMS), *rows)))


def figures(totals: Sequence[float]) -> dict[str, float | None]:
    """With the keys of the JSON. A resource that is unknown for every job that ran is None."""
    sums = dict(zip(SUMS, totals))
    found: dict[str, float | None] = {
        name: round(value) if name.startswith("jobs") else float(f"{round(value, 12) + 0:.9g}")
        for name, value in sums.items()
    }
    for name, resource in RESOURCES.items():
        if sums[f"jobs_{resource}_unknown"] and not sums[f"{name}_requested"]:
            found.update({f"{name}_requested": None, f"{name}_used": None})
    timed, hours = found.pop("jobs_timed"), found.pop("run_hours")
    return {**found, "mean_run_seconds": round(HOUR * (hours or 0) / timed, 1) if timed else None}
