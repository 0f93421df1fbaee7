"""A report as JSON or CSV."""

from __future__ import annotations

from typing import Any

from poolwatch import csv_text
from poolwatch.dag.reporting.attempts import Attempt
from poolwatch.dag.reporting.nodes import Node
from poolwatch.dag.reporting.report import Report

_CSV_COLUMNS = [name for name in Attempt._fields if name != "spans"]


def outline(report: Report) -> dict[str, Any]:
    """All of the JSON but its nodes."""
    return {
        "dag": report.dag,
        "status": report.status,
        "exit_code": report.exit_code,
        "error": report.error,
        "stopped_by": report.stopped_by,
        "last_heard": report.last_heard,
        "absence": report.absence,
        "problems": report.problems,
        "clusters": report.clusters,
        "runs": report.runs,
        "elapsed_seconds": report.elapsed_seconds,
        "critical_path": [step.node for step in report.path.steps],
        "critical_path_seconds": report.path.seconds,
        "critical_path_waiting_seconds": report.path.waiting,
        "critical_path_steps": [step._asdict() for step in report.path.steps],
        "failures": [{**group._asdict(), "example": group.example._asdict()} for group in report.failures],
        "advice": list(map(vars, report.advice)),
    }


def _node(node: Node) -> dict[str, Any]:
    attempts = [each._asdict() for each in node.attempts]
    return {**node._asdict(), "attempts": attempts, "failure": node.failure and node.failure._asdict()}


def as_data(report: Report) -> dict[str, Any]:
    return {**outline(report), "nodes": list(map(_node, report.nodes))}


def as_csv(report: Report) -> str:
    """A row for each job, and for each node that has had none."""
    lines = [csv_text.line(["name", "sub_dag", *_CSV_COLUMNS, "node_status"])]
    for node in report.nodes:
        for job in [each._asdict() for each in node.attempts] or [{"status": node.status, "sampled": False}]:
            lines.append(csv_text.line([node.name, node.sub_dag, *map(job.get, _CSV_COLUMNS), node.status]))
    return "".join(lines)
