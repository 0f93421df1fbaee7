"""A report as one HTML page."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from poolwatch import pages
from poolwatch.dag.reporting import evidence
from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.job_course import HELD, LOST, RUNNING, SCRIPTS, TRANSFER, WAITING
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.reporting.report import Report
from poolwatch.dag.showing import formats
from poolwatch.dag.stored.samples import Sample

_KINDS = (WAITING, HELD, SCRIPTS, TRANSFER, RUNNING, LOST)

# Where there are too many jobs for all their curves: so many nodes of each kind that matters, with so many points.
_OF_EACH_KIND, _POINTS = 150, 60

_JOBS_OF_A_NODE, _MOST_LISTED = 20, 50


class _Texts(dict[Any, int]):
    """A text that many rows share is on the page once."""

    def __missing__(self, text: object) -> int:
        self[text] = len(self)
        return self[text]


class _Clock:
    """Seconds into the DAG, without the pauses between its runs."""

    def __init__(self, report: Report) -> None:
        times = (
            []
            if report.runs
            else [time for node in report.nodes for each in node.timeline for time in each[1:] if time]
        )
        self._runs = report.runs or [(min(times, default=0), max(times, default=0))]
        self._begins = [begin for begin, _ in self._runs]
        *self._before, self.length = [0.0, *accumulate(end - begin for begin, end in self._runs)]

    def __call__(self, time: float) -> int:
        run = max(bisect_right(self._begins, time) - 1, 0)
        begin, end = self._runs[run]
        return round(self._before[run] + min(max(time, begin), end) - begin)


def _short(value: float | None, unit: float = 1) -> float | None:
    """To the digits that the page shows."""
    scaled = None if value is None else value / unit
    return scaled and (round(scaled) if scaled >= 100 or scaled == round(scaled) else round(scaled, 2))


def _cause(node: Node) -> str:
    """Of its status, in a few words."""
    failure = node.failure
    if node.blocked_by:
        return f"blocked by {node.blocked_by[0]}" + " and others" * (len(node.blocked_by) > 1)
    if not failure:
        return "by its POST script" * bool(node.rescued_from)
    ending = (
        f" exit {failure.exit_code}"
        if failure.exit_code
        else f" signal {failure.exit_signal}" * bool(failure.exit_signal)
    )
    return failure.part + ending


def _row(node: Node, texts: _Texts, clock: _Clock) -> list[Any]:
    """In the order in which page.js takes it apart."""
    is_rough = node.memory_source not in ("cgroup", "proportional") and node.peak_rss_bytes is not None
    job_id, host = node.attempts[-1].job_id if node.attempts else None, node.host
    if node.failure and node.failure.job_id:
        job_id, host = node.failure.job_id, node.failure.host
    timeline, reached = [], 0
    for kind, begin, end in node.timeline:
        timeline += [_KINDS.index(kind), (since := clock(begin)) - reached, (reached := clock(end)) - since]
    return [
        *(node.label, job_id or "", texts[node.status], node.tries),
        texts[host or ""],
        *map(_short, (node.wait_seconds, node.run_seconds, node.cpus_used)),
        _short(node.peak_rss_bytes if is_rough else node.peak_memory_bytes, 1024),
        _short(node.peak_disk_bytes, 1024),
        _short(node.gpus_used),
        texts[node.request_cpus, node.request_memory_mb, node.request_disk_mb, node.request_gpus],
        texts[(*node.lower_bounds, *["rough"] * is_rough)],
        texts[tuple(node.remarks())],
        texts[_cause(node)],
        texts[tuple(node.blocked_by)],
        timeline,
    ]


def _point(sample: Sample) -> list[float | None]:
    """As the page takes it: seconds, CPU seconds, KiB of memory and of disk, and GPUs."""
    sizes = (sample.get("memory_bytes", sample.get("rss_bytes")), sample.get("disk_bytes"))
    point = [sample["seconds"], sample.get("cpu_seconds"), *(size and size // 1024 for size in sizes)]
    return [*point, sample["gpus_used"]] if "gpus_used" in sample else point


def _that_matter(report: Report) -> list[Node]:
    """The failed, the critical, the largest and the slowest."""
    spent = {step.node: sum(step.seconds.values()) for step in report.path.steps}
    examples = {group.nodes[0] for group in report.failures}
    kinds = [
        sorted((node for node in report.nodes if node.failure), key=lambda node: node.label not in examples),
        sorted((node for node in report.nodes if node.label in spent), key=lambda node: -spent[node.label]),
        heapq.nlargest(
            _OF_EACH_KIND, report.nodes, key=lambda node: node.peak_memory_bytes or node.peak_rss_bytes or 0
        ),
        heapq.nlargest(_OF_EACH_KIND, report.nodes, key=lambda node: node.run_seconds or 0),
    ]
    return list({node.label: node for kind in kinds for node in kind[:_OF_EACH_KIND]}.values())


def _telling(node: Node, most: int) -> Sequence[Attempt]:
    def interest(job: Attempt) -> tuple[bool, int, bool, float]:
        is_the_failure = bool(node.failure and node.failure.job_id == job.job_id)
        return is_the_failure, job.attempt, job.status != "done", job.run_seconds or 0

    return node.attempts if len(node.attempts) <= most else heapq.nlargest(most, node.attempts, key=interest)


def _job(job: Attempt) -> dict[str, Any]:
    keys = ("job_id", "attempt", "status", "exit_code", "exit_signal", "host", "sampled", "memory_source")
    more = ("read_bytes", "written_bytes", "peak_processes", "peak_gpu_memory_bytes", "lower_bounds", "tool_outputs")
    return {key: value for key in (*keys, *more) if (value := getattr(job, key)) not in (None, ())}


def _details(report: Report) -> dict[str, Any]:
    is_large = sum(len(node.attempts) for node in report.nodes) > evidence.MOST_CURVES
    nodes = _that_matter(report) if is_large else report.nodes
    shown = {node.label: _telling(node, 2 if is_large and len(nodes) > 50 else _JOBS_OF_A_NODE) for node in nodes}
    ids = [job.job_id for jobs in shown.values() for job in jobs]
    points = _POINTS if is_large else evidence.points_for(len(ids))
    curves = {
        job_id: [[start.started, list(map(_point, start.rows))] for start in starts]
        for job_id in ids
        if (starts := report.curves(job_id, points))
    }
    details = {
        node.label: [len(node.attempts), list(map(_job, shown[node.label])), node.failure and node.failure._asdict()]
        for node in nodes
    }
    return {"details": list(details.items()), "curves": curves}


def _data(report: Report) -> dict[str, Any]:
    texts, clock, outline = _Texts(), _Clock(report), formats.outline(report)
    cpu = [node.cpu_seconds for node in report.nodes if node.cpu_seconds is not None]
    rows = [_row(node, texts, clock) for node in report.nodes]
    for group in outline["failures"]:
        group.update({key: [len(group[key]), group[key][:5]] for key in ("nodes", "hosts", "blocked")})
    steps = outline.pop("critical_path_steps")
    longest = {id(step) for step in heapq.nlargest(_MOST_LISTED, steps, key=lambda step: sum(step["seconds"].values()))}
    return {
        **outline,
        **{key: [len(outline[key]), outline[key][:_MOST_LISTED]] for key in ("failures", "advice")},
        "steps": [step for step in steps if id(step) in longest],
        "made": report.made,
        "length": clock.length,
        "sampled": sum(node.sampled for node in report.nodes),
        "cpu_seconds": sum(cpu) if cpu else None,
        "kinds": _KINDS,
        "rows": rows,
        "texts": list(texts),
        **_details(report),
    }


def as_html(report: Report) -> str:
    return pages.assembled(Path(__file__).parent, report.dag, _data(report))
