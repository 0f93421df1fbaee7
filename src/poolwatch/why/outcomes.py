"""What became of named jobs that are neither held, idle nor failing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from poolwatch.condor.job_codes import COMPLETED, REMOVED, RUNNING, SENDING_OUTPUT, SUSPENDED
from poolwatch.jobs.cause import Cause, numbers_of, plural
from poolwatch.jobs.job import Job
from poolwatch.units import duration, when
from poolwatch.why.failing import name_of

_STATUS = {
    **dict.fromkeys((RUNNING, SENDING_OUTPUT, SUSPENDED), "running"),
    COMPLETED: "completed",
    REMOVED: "removed",
}

# The first that a RemoveReason matches: the kind, who removed the job, and what to do. DAGMan acts as its owner.
_REMOVERS = (
    (
        r"The job attribute (\w+) expression",
        "removed_by_policy",
        "by its own rule {}",
        "If that was not meant, change the rule in the submit file, and submit again.",
    ),
    (
        r"The system macro (\w+) expression",
        "removed_by_policy",
        "by the access point's rule {}",
        "Keep the job within that rule and submit again, or ask the pool's admin.",
    ),
    (
        r"DAG Removed|.*OtherJobRemoveRequirements = DAGManJobId",
        "removed_by_dag",
        "with its DAG",
        "",
    ),
    (
        r"DAG Abort|Removed by DAGMan|Node Error",
        "removed_by_dag",
        "by DAGMan",
        "Run `poolwatch dag report` on the DAG's file to see why.",
    ),
    (r".*\(by user ([^()]+)\)$", "removed_by_user", "by the user {}", ""),
)


def of(jobs: Iterable[Job], now: float) -> list[Cause]:
    """Running jobs first, and the largest groups."""
    groups: dict[tuple[object, ...], list[Job]] = {}
    for job in sorted(jobs, key=lambda job: numbers_of(job.id)):
        if job.status in _STATUS:
            reason = re.sub(r"\d+", "", job.remove_reason or "") if job.status == REMOVED else None
            groups.setdefault((*_kind(job), reason, job.schedd, job.owner, job.executable), []).append(job)
    found = [_worded(group, now) for group in groups.values()]
    return sorted(found, key=lambda cause: (cause.status != "running", -cause.jobs))


def _kind(job: Job) -> tuple[str, str, str]:
    """Also, for a job that was removed, by whom and what to do."""
    if job.status == COMPLETED:
        return "completed" if job.exit_code is None else "succeeded", "", ""
    if job.status != REMOVED:
        return "suspended" if job.status == SUSPENDED else "running", "", ""
    for pattern, kind, who, advice in _REMOVERS:
        if found := re.match(pattern, job.remove_reason or ""):
            return kind, who.format(*found.groups()), advice
    return "removed", "", ""


def _worded(jobs: Sequence[Job], now: float) -> Cause:
    job, (kind, who, advice) = jobs[0], _kind(jobs[0])
    subject = f"In the example, {name_of(job)}" if len(jobs) > 1 and job.executable else name_of(job)
    at, evidence = f" at {when(job.since)}" if job.since else "", None
    if job.status == REMOVED:
        ran = f"after it had run for {duration(job.wall)}" if job.wall else "before any run had ended"
        explanation = f"{subject} was removed{f' {who}' if who else ''}{at}, {ran if job.starts else 'before it ran'}."
        explanation += "" if who else " Its ad does not tell who or what removed it."
        explanation += f" It was held until then: {job.held_before_removal}" if job.held_before_removal else ""
        evidence = job.remove_reason
    elif kind == "succeeded":
        after = f", after {duration(job.wall)}" if job.wall else ""
        explanation = f"{subject} succeeded{at} with exit code {job.exit_code}{after}."
    elif kind == "completed":
        explanation = f"{subject} ended{at}. Its ad has no exit code, so whether it succeeded is unknown."
    else:
        explanation = f"{subject} {_running(job, now)}"
    status = _STATUS[job.status or 0]
    return Cause(kind, status, len(jobs), job.id, explanation, advice, [], job.schedd, job.owner, evidence)


def _running(job: Job, now: float) -> str:
    place, age = f" on {job.slot}" if job.slot else "", duration(max(now - job.since, 0) if job.since else None)
    if job.status == SUSPENDED:
        return f"has been suspended{place} for {age}, by its machine's policy or by condor_suspend."
    if job.transferring:
        return f"is transferring its {job.transferring}{place}."
    saved = f", and has saved {plural(job.checkpoints, 'checkpoint')}" if job.checkpoints else ""
    return f"has been running{place} for {age}{saved}." + " `poolwatch load` shows what it uses." * bool(job.slot)
