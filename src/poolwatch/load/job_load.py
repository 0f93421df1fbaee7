"""Join jobs to their slots, and say why where there are no figures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from poolwatch.condor import job_codes
from poolwatch.jobs.job import Job
from poolwatch.slots.busy import Slot

STATUSES = {**job_codes.QUEUED, job_codes.REMOVED: "removed", job_codes.COMPLETED: "finished"}
ON_A_SLOT = ("running", "suspended")

# A starter first reports after 8 s, and the collector hears of it within five minutes.
STARTING_AT_MOST = 600

_WITHOUT_A_SLOT = {
    job_codes.SCHEDULER_UNIVERSE: "on the access point",
    job_codes.LOCAL_UNIVERSE: "on the access point",
    job_codes.GRID_UNIVERSE: "in another batch system",
}


@dataclass(frozen=True)
class JobLoad:
    """One job, with the keys of the JSON. Whatever is unknown is None."""

    global_job_id: str | None
    job_id: str
    schedd: str | None
    owner: str | None
    status: str
    note: str | None = None
    slot: str | None = None
    source: str | None = None  # collector, direct, or fallback where a direct query failed
    cpus_used: float | None = None
    cpus_average: float | None = None
    cpus_requested: float | None = None
    memory_used_mb: float | None = None  # the peak
    memory_requested_mb: float | None = None
    load_average: float | None = None
    run_seconds: int | None = None
    sample_age_seconds: int | None = None
    stalled_since: int | None = None
    memory_now_mb: float | None = None
    memory_now_age_seconds: int | None = None
    gpus_used: float | None = None  # the average since the job started
    gpus_requested: float | None = None
    gpu_memory_used_mb: float | None = None  # the peak
    waste: Sequence[str] = ()  # its kinds, the worst first
    waste_details: Sequence[Mapping[str, Any]] = ()


def by_job(slots: Iterable[Slot]) -> dict[str, list[Slot]]:
    grouped: dict[str, list[Slot]] = {}
    for slot in slots:
        grouped.setdefault(slot.global_job_id, []).append(slot)
    return grouped


def join(
    jobs: Sequence[Job], collected: Iterable[Slot], direct: Iterable[Slot] | None, stalled: Mapping[str, int], now: int
) -> list[JobLoad]:
    """`direct` is None where no execute point was asked."""
    from_collector, from_startds = by_job(collected), by_job(direct or [])
    loads = []
    for job in sorted(jobs, key=lambda job: (job.origin, *map(int, job.id.split(".")))):
        load = _without_figures(job, now)
        if load.status in ON_A_SLOT:
            asked = _own(job, from_startds.get(job.global_id, []))
            source = "direct" if asked else "collector" if direct is None else "fallback"
            if slots := asked or _own(job, from_collector.get(job.global_id, [])):
                load = replace(_with_figures(load, job, slots, now), source=source)
            load = replace(load, stalled_since=stalled.get(job.global_id))
        loads.append(load)
    return loads


def _own(job: Job, slots: list[Slot]) -> list[Slot]:
    """The ad of a slot that the job has left can linger in the collector."""
    return [slot for slot in slots if job.universe == job_codes.PARALLEL_UNIVERSE or slot.name == job.slot]


def _without_figures(job: Job, now: int) -> JobLoad:
    status = STATUSES.get(job.status or 0, "unknown")
    load = JobLoad(
        job.global_id or None,
        job.id,
        job.origin or None,
        job.owner,
        status,
        cpus_requested=job.cpus_requested,
        memory_requested_mb=job.memory_requested,
        gpus_requested=job.gpus_requested,
    )
    if status not in ON_A_SLOT:
        notes = {"held": job.hold_reason or None, "unknown": "not in the queue or its recent history"}
        return replace(load, note=notes.get(status))
    if job.universe in _WITHOUT_A_SLOT:
        note = f"{_WITHOUT_A_SLOT[job.universe]}, where no slot measures it"
    elif job.remote_pool:
        note = f"in the pool {job.remote_pool}, which this pool cannot see"
    else:
        note = "on a slot that this pool's collector does not show (yet)"
    run_seconds = max(now - job.started, 0) if job.started else None
    counted_for = job.cpu_counted_for or (job.in_docker and run_seconds)
    average = round(job.cpu_seconds / counted_for, 3) if job.cpu_seconds and counted_for else None
    load = replace(load, note=note, slot=job.slot, run_seconds=run_seconds, cpus_average=average)
    sampled = re.fullmatch(r"(\d{1,12}):(\d{1,12}(\.\d)?)", job.sampled_memory or "", re.ASCII)
    if not sampled or int(sampled[1]) < (job.started or now):  # or it is from an earlier start
        return load
    return replace(load, memory_now_mb=float(sampled[2]), memory_now_age_seconds=max(now - int(sampled[1]), 0))


def total(figures: Iterable[float | None]) -> float | None:
    known = list(figures)
    return None if None in known else round(sum(filter(None, known)), 3)


def _with_figures(load: JobLoad, job: Job, slots: list[Slot], now: int) -> JobLoad:
    load = replace(
        load,
        note=job.transferring and f"transferring {job.transferring}",
        status="suspended" if slots[0].activity == "Suspended" else load.status,
        load_average=total(slot.load_average for slot in slots),
        sample_age_seconds=max(now - min(slot.sampled for slot in slots), 0),
    )
    cpus_used = total(slot.cpus_used for slot in slots)
    if any(slot.memory_used is None for slot in slots):  # until the starter's first report, CpusUsage may be a mere 0
        if (load.run_seconds or 0) < STARTING_AT_MOST:
            return replace(load, note=load.note or "starting")
        load, cpus_used = replace(load, note=load.note or "no report"), cpus_used or None
    with_gpus = [slot for slot in slots if slot.gpus != 0 and job.gpus_requested]
    return replace(
        load,
        cpus_used=None if job.in_docker else cpus_used,  # the slot measures only Docker's client
        memory_used_mb=total(slot.peak_memory(job) for slot in slots),
        cpus_requested=load.cpus_requested and load.cpus_requested * len(slots),
        memory_requested_mb=load.memory_requested_mb and load.memory_requested_mb * len(slots),
        gpus_used=total(slot.gpus_used for slot in with_gpus) if with_gpus else None,
        gpus_requested=load.gpus_requested and load.gpus_requested * len(slots),
        gpu_memory_used_mb=total(slot.gpu_memory for slot in with_gpus) if with_gpus else None,
    )
