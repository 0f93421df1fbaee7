"""One job of a node, as the report shows it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from poolwatch.condor.job_codes import QUEUED
from poolwatch.dag.reporting import peaks, unsampled, usage
from poolwatch.dag.reporting.job_course import LOST, JobCourse
from poolwatch.dag.stored import samples
from poolwatch.dag.stored.record import Job
from poolwatch.dag.stored.samples import Start


class Attempt(NamedTuple):
    """With the keys of the JSON. Whatever is unknown is None."""

    job_id: str
    attempt: int
    status: str
    exit_code: int | None
    exit_signal: int | None
    host: str | None
    submitted: float | None
    ended: float | None
    spans: Sequence[tuple[float, float]]  # from each start to its end
    wait_seconds: float | None
    run_seconds: float | None
    sampled: bool
    reason: str | None  # why it is not sampled
    cpu_seconds: float | None
    cpus_used: float | None
    request_cpus: float | None
    peak_rss_bytes: float | None
    request_memory_mb: float | None
    read_bytes: float | None
    written_bytes: float | None
    peak_processes: float | None
    notes: Sequence[str]
    tool_outputs: Sequence[str]
    peak_memory_bytes: float | None
    memory_source: str | None  # cgroup, proportional or htcondor
    htcondor_memory_bytes: float | None
    peak_cpus_used: float | None
    peak_disk_bytes: float | None
    request_disk_mb: float | None
    gpus_used: float | None
    request_gpus: float | None
    peak_gpu_memory_bytes: float | None
    lower_bounds: Sequence[str]  # the keys whose figures may fall short of the truth
    starts: int
    evictions: int
    holds: Sequence[str]  # the reason of each
    lost_seconds: float  # in runs that were evicted, held, removed or started anew
    hold_code: int | None = None  # of its last hold, where the log of the last run has it
    hold_subcode: int | None = None


def attempt(number: int, job: Job, course: JobCourse, starts: Sequence[Start]) -> Attempt:
    used = usage.of_job(job, starts, course)
    peak = peaks.of_job(job, starts, used.samples_stop_early)
    notes = [note for start in starts for note in start.notes]
    if used.samples_stop_early:
        notes.append("the samples stop before the job's end")
    elif starts and not starts[-1].ended and course.code is not None and job.get("status") in QUEUED:
        notes.append("the recorder has not fetched its last samples")
    if course.restarts:
        notes.append("started again though no eviction was logged, so its earlier run counts as lost")
    if course.status == "held":
        notes.append(course.holds[-1])
    found = Attempt(
        job_id=course.id,
        attempt=number,
        status=course.status,
        exit_code=course.code if course.code is not None and course.code >= 0 else None,
        exit_signal=-course.code if course.code and course.code < 0 else None,
        host=starts[-1].host if starts else job.get("host", "").rpartition("@")[2] or None,
        submitted=course.submitted or None,
        ended=course.ended or None,
        spans=used.spans,
        wait_seconds=used.wait_seconds,
        run_seconds=used.run_seconds,
        sampled=bool(starts),
        reason=None if starts else unsampled.reason(job, course),
        cpu_seconds=used.cpu_seconds,
        cpus_used=used.cpus_used,
        request_cpus=job.get("request_cpus"),
        peak_rss_bytes=peak.rss_bytes,
        request_memory_mb=job.get("request_memory_mb") or None,
        read_bytes=used.read_bytes,
        written_bytes=used.written_bytes,
        peak_processes=samples.peak(starts, "processes"),
        notes=tuple(dict.fromkeys(notes)) if notes else (),
        tool_outputs=tuple([start.tool_output for start in starts if start.tool_output]),
        peak_memory_bytes=peak.memory_bytes,
        memory_source=peak.memory_source,
        htcondor_memory_bytes=peak.htcondor_memory_bytes,
        peak_cpus_used=used.peak_cpus_used,
        peak_disk_bytes=peak.disk_bytes,
        request_disk_mb=job["request_disk_kib"] / 1024 if job.get("request_disk_kib") else None,
        gpus_used=peak.gpus_used,
        request_gpus=job.get("request_gpus"),
        peak_gpu_memory_bytes=peak.gpu_memory_bytes,
        lower_bounds=(),
        starts=max(course.starts, len(starts)),
        evictions=course.evictions,
        holds=tuple(course.holds),
        lost_seconds=0 if course.code is not None and course.starts < 2 else round(course.seconds(LOST), 2),
        hold_code=job.get("hold_code"),
        hold_subcode=job.get("hold_subcode"),
    )
    if not used.lower_bounds:
        return found
    return found._replace(lower_bounds=tuple(key for key in used.lower_bounds if getattr(found, key) is not None))
