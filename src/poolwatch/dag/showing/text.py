"""The terminal summary of `poolwatch dag report`: the whole, the answers, the nodes, then the lines to change."""

from __future__ import annotations

import heapq
from collections import Counter
from typing import TYPE_CHECKING

from poolwatch.dag.showing import answers as dag_answers
from poolwatch.dag.showing.answers import count, some
from poolwatch.output import printable, table
from poolwatch.units import duration, size

if TYPE_CHECKING:
    from poolwatch.dag.reporting.nodes import Node
    from poolwatch.dag.reporting.report import Report

MOST_ROWS = 30

_HEADINGS = ["NODE", "STATUS", "TRIES", "WAIT", "RUN", "CPU", "CORES", "MEMORY", "DISK"]
_GPU_HEADINGS = ["GPUS", "GPU-MEM"]

_SOURCES = {
    "cgroup": "from the job's cgroup",
    "proportional": "from its processes' shares and its files in memory",
}
_MEANINGS = {
    "futile": "never ran, since a node that it needs has failed",
    "unready": "has not run: the nodes that it needs are not done",
    "ready": "could run, but DAGMan has not submitted it",
    "unknown": "has left no trace of how it ended",
}


def summary(report: Report) -> str:
    nodes = report.nodes
    answers = [dag_answers.why_it_failed(report), dag_answers.where_the_time_went(report)]
    details = [] if report.error and not any(node.tries for node in nodes) else [_nodes(nodes), _key(nodes)]
    parts = [_heading(report), *answers, *details, _remarks(nodes), _advice(report)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def _heading(report: Report) -> list[str]:
    nodes, warnings = report.nodes, [f"Warning: {problem}." for problem in report.problems[:MOST_ROWS]]
    notices = [f"{each}." for each in (report.absence, report.stopped_by) if each]
    error = [f"{report.dag}: {report.status}. DAGMan could not run it: {report.error}"] * bool(report.error)
    if error and not any(node.tries for node in nodes):
        return [*error, *notices, *warnings]
    states = ", ".join(f"{number} {status}" for status, number in Counter(node.status for node in nodes).most_common())
    sampled = sum(node.sampled for node in nodes)
    counts = f"{count(len(nodes))} ({states or 'none'}), {sampled} sampled."
    lasted = f" after {duration(report.elapsed_seconds)}" if report.runs else ""
    lasted += f", in {len(report.runs)} runs" * (len(report.runs) > 1)
    return [*error, counts if error else f"{report.dag}: {report.status}{lasted}. {counts}", *notices, *warnings]


def _nodes(nodes: list[Node]) -> list[str]:
    hidden = max(len(nodes) - MOST_ROWS, 0)
    telling = heapq.nlargest(MOST_ROWS, nodes, key=_interest)
    with_gpus = any(node.request_gpus for node in nodes)
    rows = [[*_cells(node), *_gpu_cells(node) * with_gpus] for node in (telling if hidden else nodes)]
    lines = table([*_HEADINGS, *_GPU_HEADINGS * with_gpus], rows).split("\n") if rows else []
    if hidden:
        lines.append(f"... and {hidden} more, which --csv, --json and --html list")
    return lines


def _interest(node: Node) -> tuple[bool, bool, float]:
    return bool(node.failure), node.status != "done" and node.tries > 0, node.run_seconds or 0


def _cells(node: Node) -> list[object]:
    def mark(figure: str) -> str:
        return ">" * (figure in node.lower_bounds)

    def request(megabytes: float | None) -> str:
        return size(megabytes and megabytes * 2**20)

    if not node.attempts:
        return [node.label, node.status, node.tries, *[""] * 6]
    memory = mark("peak_memory_bytes") + size(node.peak_memory_bytes)
    return [
        node.label,
        node.status,
        node.tries,
        *map(duration, (node.wait_seconds, node.run_seconds)),
        mark("cpu_seconds") + duration(node.cpu_seconds),
        _against(node.cpus_used, node.request_cpus),
        f"{f'~{size(node.peak_rss_bytes)}' if _is_rough(node) else memory}/{request(node.request_memory_mb)}",
        f"{mark('peak_disk_bytes')}{size(node.peak_disk_bytes)}/{request(node.request_disk_mb)}",
    ]


def _gpu_cells(node: Node) -> list[object]:
    if not node.request_gpus:
        return ["", ""]
    return [_against(node.gpus_used, node.request_gpus), size(node.peak_gpu_memory_bytes)]


def _against(used: float | None, requested: float | None) -> str:
    return "/".join("?" if count is None else f"{round(count, 2):g}" for count in (used, requested))


def _is_rough(node: Node) -> bool:
    return node.memory_source not in _SOURCES and node.peak_rss_bytes is not None


def _key(nodes: list[Node]) -> list[str]:
    counts = Counter(node.memory_source for node in nodes)
    sources = [f"{text} ({count(counts[source])})" for source, text in _SOURCES.items() if counts[source]]
    statuses = {node.status for node in nodes}
    return [
        *(f"{status}: it {meaning}." for status, meaning in _MEANINGS.items() if status in statuses),
        *[f"MEMORY is the peak, {' or '.join(sources)}."] * bool(sources),
        *["> is a lower bound: some use could not be seen, so no smaller request is advised."]
        * any(node.lower_bounds for node in nodes),
        *["~ is rough, and gets no advice: it can miss a brief peak, and count shared pages again."]
        * any(map(_is_rough, nodes)),
    ]


def _remarks(nodes: list[Node]) -> list[str]:
    said: dict[str, list[str]] = {}
    for node in nodes:
        for remark in node.remarks():
            said.setdefault(remark, []).append(node.label)
    lines = [f"{some(names)}: {remark}" for remark, names in list(said.items())[:MOST_ROWS]]
    return lines + [f"... and {len(said) - MOST_ROWS} more remarks, which --json has"] * (len(said) > MOST_ROWS)


def _advice(report: Report) -> list[str]:
    return [
        line
        for each in report.advice[:MOST_ROWS]
        for line in (
            f"{each.submit_file} ({count(each.nodes)}): {each.reason}",
            *(f"    {line}" for line in each.line.splitlines()),
        )
    ]
