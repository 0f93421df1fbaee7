"""The curves of a job that has no samples, from what HTCondor reported of it now and then."""

from __future__ import annotations

from poolwatch.dag.stored.record import READING, Job
from poolwatch.dag.stored.samples import Sample, Start

# The record's key, and its unit in the column. HTCondor's memory and disk are peaks so far.
_COLUMNS = {
    "cpu_seconds": ("cpu_seconds", 1),
    "memory_bytes": ("rss_kib", 1024),
    "disk_bytes": ("disk_kib", 1024),
    "gpus_used": ("gpus_used", 1),
}


def as_starts(job: Job) -> list[Start]:
    starts: dict[float, list[Sample]] = {}
    figures: Sample = {"cpu_seconds": 0}
    readings = [
        {key: value for key, value in zip(READING, each) if value is not None} for each in job.get("readings", [])
    ]
    for reading in readings:
        before = figures
        figures = {column: reading[key] * unit for column, (key, unit) in _COLUMNS.items() if key in reading}
        seconds = reading["measured"] - reading["started"]
        # A figure that is only read again would make the job seem to rest, and then to race.
        if seconds > 0 and figures and (figures != before or reading is readings[-1]):
            first = {"seconds": 0, "cpu_seconds": before.get("cpu_seconds", 0)}
            starts.setdefault(reading["started"], [first]).append({"seconds": seconds, **figures})
    return [Start(started, job.get("host", ""), rows) for started, rows in starts.items()]
