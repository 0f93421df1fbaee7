"""Whether a job's ad shows that it was ever stopped for going over its memory or its disk."""

from __future__ import annotations

from poolwatch.condor.job_codes import COMPLETED, HELD
from poolwatch.jobs import hold_kinds, memory
from poolwatch.jobs.adviser import HEADROOM
from poolwatch.jobs.hold_codes import BY_THE_SCHEDDS_RULE
from poolwatch.jobs.job import Job, job_with
from poolwatch.jobs.memory import Stop
from poolwatch.jobs.picking import Ad, numbers, unquoted

# An ad with none of these shows no stop.
SIGNS = ("HoldReasonCode", "LastHoldReasonCode", "RemoveReason", "NumVacatesByReason")
ATTRIBUTES = ("HoldReason", "HoldReasonSubCode", "LastHoldReason", "LastHoldReasonSubCode", "LastJobStatus")


def of_ad(ad: Ad, text: str, counted: float, request: float) -> tuple[Stop | None, bool]:
    """Also whether its last hold was for its disk."""
    last = "" if "HoldReasonCode" in ad else "Last"
    names = (f"{last}HoldReasonCode", f"{last}HoldReasonSubCode", "MemoryProvisioned", "DiskUsage", "DiskProvisioned")
    code, subcode, provisioned, disk_used, disk = (max(each, 0) for each in numbers(ad, names, text))
    job = job_with(
        memory_counted=counted,
        memory_requested=max(request, 0),
        memory_provisioned=provisioned,
        disk_used=disk_used / 1024,
        disk_provisioned=disk / 1024,
        hold_code=code,
        hold_subcode=subcode,
        hold_reason=unquoted(ad.get(f"{last}HoldReason")) or "",
    )
    kind = hold_kinds.kind_of(job)
    stop = _of_a_hold(ad, job) if kind == "over_memory" else _without_a_hold(ad, job, request)
    return stop, kind == "over_disk" and ad["JobStatus"] != str(COMPLETED)


def _without_a_hold(ad: Ad, job: Job, request: float) -> Stop | None:
    """A rule that removed the job is judged as one that had held it."""
    removed = job.but(hold_code=BY_THE_SCHEDDS_RULE, hold_reason=unquoted(ad.get("RemoveReason")) or "")
    if hold_kinds.kind_of(removed) == "over_memory":
        return Stop(memory.REMOVAL, hold_kinds.memory_limit_of(removed), is_final=True)
    was_retried = "JobOutOfResources" in ad.get("NumVacatesByReason", "") and request > 0
    return Stop(memory.SLOT, request / HEADROOM, is_final=False) if was_retried else None


def _of_a_hold(ad: Ad, held: Job) -> Stop:
    """After an earlier hold, the job may have been given more, so only its reason can tell the limit."""
    by = memory.SLOT if hold_kinds.is_by_its_slot(held) else memory.RULE
    is_each_start_held = ad.get("NumHolds") == ad.get("NumJobStarts", "1")
    is_last = is_each_start_held or str(HELD) in (ad["JobStatus"], ad.get("LastJobStatus"))
    if ad["JobStatus"] != str(COMPLETED) and is_last:
        return Stop(by, hold_kinds.memory_limit_of(held), is_final=True)
    return Stop(by, memory.limit_in(held.hold_reason) or 0, is_final=False)
