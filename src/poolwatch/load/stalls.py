"""Decide which jobs have stalled, from one sample of their slots after another."""

from __future__ import annotations

import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from typing import NamedTuple

from poolwatch.condor.job_codes import RUNNING
from poolwatch.jobs.job import Job
from poolwatch.load.job_load import total
from poolwatch.load.settings import Settings
from poolwatch.slots.busy import Slot

# A slot reports every five minutes. After a longer gap nobody knows what its job did meanwhile.
LONGEST_GAP = 900

# A schedd hears of a job's CPU time every 20 minutes at the least.
LONGEST_LAG = 1500
_SHORTEST_COUNT = 10  # in less, a job that works may not add a whole second


class Watch(NamedTuple):
    """A run of a job that has been quiet in every sample from `since` to `sampled`."""

    job_start: int | None
    since: int
    sampled: int
    gpu_seconds: float = 0
    cpu_seconds: float = 0
    cpu_counted_at: int = 0
    stalled: bool = False
    is_confirmed: bool = False  # by the job's own CPU time, which did not grow from one count to the next


_PACKED = struct.Struct("<qqqddq??")


def packed(watch: Watch) -> str:
    """A third of the memory."""
    job_start, since, sampled, gpu_seconds, cpu_seconds, counted_at, stalled, is_confirmed = watch
    times = int(job_start or 0), int(since), int(sampled)
    data = _PACKED.pack(*times, gpu_seconds, cpu_seconds, int(counted_at), stalled, is_confirmed)
    return b2a_base64(data, newline=False).decode()


def unpacked(text: str) -> Watch:
    watch = Watch._make(_PACKED.unpack(a2b_base64(text)))
    return watch if watch.job_start else watch._replace(job_start=None)


def as_one(slots: Sequence[Slot]) -> Slot:
    """A parallel job has several slots. Any other job has left all but its newest."""
    newest = max(slots, key=lambda slot: (slot.job_start or 0, slot.name))
    current = [slot for slot in slots if newest.sampled - slot.sampled < LONGEST_GAP]
    return newest._replace(cpus_used=total(slot.cpus_used for slot in current)) if len(slots) > 1 else newest


def after_slot(watch: Watch | None, slot: Slot, settings: Settings) -> Watch | None:
    """None where the job is not quiet, or may not be."""
    if not slot.has_processes:
        return None
    if slot.cpus_used is None or slot.cpus_used >= settings.quiet_below or (slot.gpus and slot.gpus_used is None):
        return None
    # HTCondor has only the GPUs' average since the start, so recent use is the growth of its integral.
    gpu_seconds = (0 if slot.gpus == 0 else slot.gpus_used or 0) * (slot.sampled - (slot.job_start or 0))
    if (
        watch is None
        or watch.job_start != slot.job_start
        or not 0 <= slot.sampled - watch.sampled <= max(LONGEST_GAP, 2 * settings.interval)
    ):
        return Watch(slot.job_start, slot.sampled, slot.sampled, gpu_seconds, cpu_counted_at=slot.job_start or 0)
    if gpu_seconds - watch.gpu_seconds > settings.quiet_below * (slot.sampled - watch.sampled):
        watch = watch._replace(since=slot.sampled)
    return Watch(watch.job_start, watch.since, slot.sampled, gpu_seconds, *watch[4:])  # _replace is slow


def after_job(watch: Watch, slot: Slot, job: Job | None, settings: Settings) -> Watch | None:
    """What the schedd knows besides: transfers, and the CPU time of children too brief for the slot to see."""
    if job is None or job.status != RUNNING or job.transferring:
        return None
    if job.cpu_seconds is None:
        return watch
    counted_at = (slot.job_start or 0) + job.cpu_counted_for if job.cpu_counted_for else slot.sampled
    between = counted_at - watch.cpu_counted_at
    if job.cpu_seconds <= watch.cpu_seconds:
        is_a_new_count = counted_at > watch.since and between >= (
            _SHORTEST_COUNT if job.cpu_counted_for else LONGEST_LAG
        )
        return watch._replace(is_confirmed=watch.is_confirmed or is_a_new_count)
    could_be_earlier = (slot.cpus or 1) * max(watch.since - watch.cpu_counted_at, 0)
    recent = job.cpu_seconds - watch.cpu_seconds - could_be_earlier
    # CPU time comes in whole seconds, so a single one proves nothing.
    worked = recent > max(settings.quiet_below * (counted_at - max(watch.since, watch.cpu_counted_at)), 1)
    since = max(watch.since, min(counted_at, slot.sampled)) if worked else watch.since
    is_confirmed = counted_at > since and job.cpu_seconds - watch.cpu_seconds < settings.quiet_below * between
    return watch._replace(
        since=since, cpu_seconds=job.cpu_seconds, cpu_counted_at=counted_at, is_confirmed=is_confirmed
    )


def judged(watch: Watch, slot: Slot, settings: Settings, schedd_failed: bool) -> Watch:
    """By the samples' own times, so that the ad of a dead slot never ages into a stall."""
    long_enough = watch.sampled - watch.since >= settings.stalled_after
    is_sure = watch.is_confirmed or not slot.may_miss_cpu
    stalled = long_enough and is_sure and (watch.stalled or not schedd_failed)
    return watch if stalled == watch.stalled else watch._replace(stalled=stalled)
