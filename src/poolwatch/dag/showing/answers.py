"""The two answers of `poolwatch dag report`, as text: why the DAG failed, and where its time went."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING

from poolwatch.output import table
from poolwatch.units import duration

if TYPE_CHECKING:
    from poolwatch.dag.reporting.failures import Group
    from poolwatch.dag.reporting.report import Report

MOST_GROUPS = MOST_STEPS = 10

_WAITS = {"queue": "in the queue", "held": "on hold", "dagman": "for DAGMan, with its throttles"}


def count(nodes: int) -> str:
    return f"{nodes} node{'s' * (nodes != 1)}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


def why_it_failed(report: Report) -> list[str]:
    groups = report.failures
    if not groups:
        return []
    lines = [line for group in groups[:MOST_GROUPS] for line in _group(group)]
    more = [f"... and {len(groups) - MOST_GROUPS} other kinds of failure, which --json has"] * (
        len(groups) > MOST_GROUPS
    )
    return ["Failed or held:", *lines, *more]


def _group(group: Group) -> list[str]:
    example = group.example
    lines = [f"  {some(group.nodes)}: {group.explanation}"]
    if group.hosts:
        machines = f"machine{'s' * (len(group.hosts) > 1)}"
        label = machines if example.part == "job" else "the script ran on the access point, and the job before it on"
        lines.append(f"    {label}: {some(group.hosts)}")
    if group.blocked:
        lines.append(f"    blocks: {some(group.blocked)}")
    if example.error_tail:
        lines += [
            f"    the end of {example.error_file}:",
            *(f"    | {line.expandtabs()}" for line in example.error_tail),
        ]
    return lines


def _columns(seconds: dict[str, float], waits: dict[str, float]) -> dict[str, float]:
    """WAIT means what it does in the table of nodes, so the wait for DAGMan stands apart."""
    others = {kind: each for kind, each in seconds.items() if kind != "waiting"}
    return {"dagman": waits["dagman"], "wait": waits["queue"] + waits["held"], **others}


def where_the_time_went(report: Report) -> list[str]:
    steps, whole = report.path.steps, report.path.seconds
    if not steps:
        return []
    longest = {step.node for step in heapq.nlargest(MOST_STEPS, steps, key=lambda step: sum(step.seconds.values()))}
    total = _columns(whole, report.path.waiting)
    rows = [(step.node, _columns(step.seconds, step.waiting_seconds)) for step in steps if step.node in longest]
    rows += [("in all", total)] * (len(steps) > 1)
    cells = [[name, *(duration(seconds) if seconds else "-" for seconds in spent.values())] for name, spent in rows]
    shown = f", of which these {MOST_STEPS} took longest" * (len(steps) > MOST_STEPS)
    waits = [
        f"{duration(report.path.waiting[kind])} {words}" for kind, words in _WAITS.items() if report.path.waiting[kind]
    ]
    return [
        f"The {duration(report.elapsed_seconds)} went to a critical path of {count(len(steps))}{shown}:",
        *(f"  {line}" for line in table(["NODE", *map(str.upper, total)], cells).split("\n")),
        *[f"  Waiting was {', '.join(waits)}."] * bool(waits),
        *["  LOST is runs that were cut short, or that failed and were tried again."] * bool(whole["lost"]),
    ]
