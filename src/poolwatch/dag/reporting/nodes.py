"""One node, as the report shows it."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.failures import Failure
from poolwatch.dag.reporting.job_course import Stretch

_SUMMED = ("cpu_seconds", "run_seconds", "wait_seconds")
_PEAKS = ("cpus_used", "peak_rss_bytes", "peak_memory_bytes", "peak_disk_bytes", "gpus_used", "peak_gpu_memory_bytes")
_OF_THE_LAST = ("request_cpus", "request_memory_mb", "request_disk_mb", "request_gpus", "host")
_FIGURES = (*_SUMMED, *_PEAKS, *_OF_THE_LAST, "memory_source")
_BOUNDED = ("cpu_seconds", "peak_memory_bytes", "peak_disk_bytes")
_figures_of = attrgetter(*_FIGURES)


class Node(NamedTuple):
    """With the keys of the JSON. Time is summed over the attempts, and memory is their peak."""

    name: str
    sub_dag: str  # the nodes above it, as A/B; empty in the top DAG
    status: str  # DAGMan's verdict
    tries: int  # DAGMan's, and each further start of a job
    submit_file: str
    attempts: list[Attempt]
    timeline: Sequence[Stretch]
    failure: Failure | None
    sampled: bool
    reason: str | None
    lower_bounds: Sequence[str]
    cpu_seconds: float | None = None
    run_seconds: float | None = None
    wait_seconds: float | None = None
    cpus_used: float | None = None
    peak_rss_bytes: float | None = None
    peak_memory_bytes: float | None = None
    peak_disk_bytes: float | None = None
    gpus_used: float | None = None
    peak_gpu_memory_bytes: float | None = None
    request_cpus: float | None = None
    request_memory_mb: float | None = None
    request_disk_mb: float | None = None
    request_gpus: float | None = None
    host: str | None = None
    memory_source: str | None = None
    rescued_from: str | None = None  # the failure that its POST script made good
    blocked_by: Sequence[str] = ()  # some of the failed nodes that make it futile

    @property
    def label(self) -> str:
        return f"{self.sub_dag}/{self.name}" if self.sub_dag else self.name

    def remarks(self) -> list[str]:
        """What its status and its figures do not tell."""
        said = [f"not sampled: {self.reason}"] if self.attempts and not self.sampled else []
        if self.rescued_from:
            said.append(f"done because its POST script succeeded, though {self.rescued_from}")
        evictions = 0
        for each in self.attempts:
            evictions += each.evictions
            if each.notes or each.holds:
                told = (self.failure.reason if self.failure else self.rescued_from) or ""
                said += [note for note in each.notes if note not in each.holds]
                said += [f"was held: {reason}" for reason in each.holds if reason not in told]
        if evictions:
            said.append("was evicted " + ("once" if evictions == 1 else f"{evictions} times"))
        return list(dict.fromkeys(said)) if said else said


def figures(attempts: Sequence[Attempt]) -> Sequence[Any]:
    """A node's fields from `sampled` on."""
    if not attempts:
        return False, "it has had no job", ()
    last = attempts[-1]
    if len(attempts) == 1:
        return last.sampled, last.reason, last.lower_bounds and _bounds(attempts), *_figures_of(last)

    def known(figure: str) -> list[float]:
        return [value for each in attempts if (value := getattr(each, figure)) is not None]

    sampled = any(each.sampled for each in attempts)
    return (
        *(sampled, None if sampled else last.reason, _bounds(attempts)),
        *(round(sum(values), 2) if (values := known(figure)) else None for figure in _SUMMED),
        *(max(known(figure), default=None) for figure in _PEAKS),
        *(getattr(last, figure) for figure in _OF_THE_LAST),
        max(attempts, key=lambda each: each.peak_memory_bytes or -1).memory_source,
    )


def _bounds(attempts: Sequence[Attempt]) -> list[str]:
    return list(dict.fromkeys(key for each in attempts for key in each.lower_bounds if key in _BOUNDED))
