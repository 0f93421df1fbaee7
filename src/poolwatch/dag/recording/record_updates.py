"""Decide what one poll adds to a DAG's record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from poolwatch.condor.job_codes import SCHEDULER_UNIVERSE
from poolwatch.dag.stored.record import Job, Run


def dagmen(run: Run) -> set[int]:
    """The clusters whose jobs belong to the run: its DAGMan, and any node that may be a DAGMan too."""
    subs = (job_id for job_id, job in run.jobs.items() if job.get("universe") == SCHEDULER_UNIVERSE)
    return {run.cluster, *(int(job_id.partition(".")[0]) for job_id in subs)}


def changes(run: Run, queued: Mapping[str, Job], finished: Mapping[str, Job]) -> list[dict[str, Any]]:
    """A line for each job of which something new is known. The history has the last word."""
    lines = []
    for job_id, seen in {**queued, **{job_id: {**job, "final": 1} for job_id, job in finished.items()}}.items():
        known = run.jobs.get(job_id, {})
        news = {key: value for key, value in seen.items() if known.get(key) != value}
        if news and not known.get("final"):
            lines.append({"run": run.cluster, "job": job_id, **news})
    return lines
