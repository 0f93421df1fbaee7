"""The terminal summary of `poolwatch dag report`: the whole, the nodes, then the lines to change."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from poolwatch.cli.output import printable, table
from poolwatch.units import duration, size

if TYPE_CHECKING:
    from poolwatch.dag.report import Node, Report

MOST_ROWS = 30

_HEADINGS = ["NODE", "STATUS", "TRIES", "WAIT", "RUN", "CPU", "CORES", "MEMORY"]


def summary(report: Report) -> str:
    nodes = report.nodes
    states = ", ".join(f"{count} {status}" for status, count in Counter(node.status for node in nodes).most_common())
    sampled = sum(node.sampled for node in nodes)
    heading = (
        f"{report.dag}: {report.status}. {len(nodes)} nodes submitted ({states or 'none yet'}), {sampled} sampled."
    )
    parts = [[heading], _nodes(nodes), _remarks(nodes), _advice(report)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def _nodes(nodes: list[Node]) -> list[str]:
    hidden = max(len(nodes) - MOST_ROWS, 0)
    telling = sorted(nodes, key=lambda node: (node.status == "done", -(node.run_seconds or 0)))[:MOST_ROWS]
    rows = [
        [
            node.label,
            node.status,
            node.attempts[-1].attempt,
            *map(duration, (node.wait_seconds, node.run_seconds, node.cpu_seconds)),
            "/".join("?" if cores is None else f"{cores:g}" for cores in (node.cpus_used, node.request_cpus)),
            f"{size(node.peak_rss_bytes)}/{size(node.request_memory_mb and node.request_memory_mb * 2**20)}",
        ]
        for node in (telling if hidden else nodes)
    ]
    lines = table(_HEADINGS, rows).split("\n") if rows else []
    if hidden:
        lines.append(f"... and {hidden} more, which --csv, --json and --html list")
    return lines


def _remarks(nodes: list[Node]) -> list[str]:
    said: dict[str, dict[str, None]] = {}
    for node in nodes:
        notes = [note for attempt in node.attempts for note in attempt.notes]
        for remark in notes if node.sampled else [f"not sampled: {node.reason}", *notes]:
            said.setdefault(remark, {})[node.label] = None
    return [
        f"{', '.join(list(names)[:5])}{f' and {len(names) - 5} more' * (len(names) > 5)}: {remark}"
        for remark, names in list(said.items())[:MOST_ROWS]
    ]


def _advice(report: Report) -> list[str]:
    return [
        line
        for each in report.advice[:MOST_ROWS]
        for line in (
            f"{each.submit_file} ({each.nodes} node{'s' * (each.nodes != 1)}): {each.reason}",
            f"    {each.line}",
        )
    ]
