"""Why a node has failed or is held, and which failures are alike."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from poolwatch.dag.dagman import events, text
from poolwatch.dag.reporting.job_course import HELD, JobCourse
from poolwatch.dag.reporting.tries import Try, Verdict
from poolwatch.dag.stored.record import Job

TAIL_LINES, _TAIL_BYTES, _WIDEST = 5, 4096, 300

CANNOT_START = "could not be started: it is missing or not executable"

# What differs between two nodes that failed for one cause.
_PARTICULAR = re.compile(r"slot\S*@\S+|\d+")


class Failure(NamedTuple):
    """With the keys of the JSON."""

    part: str  # PRE, submit, job or POST
    exit_code: int | None = None
    exit_signal: int | None = None
    reason: str | None = None  # of a hold, a removal or a refusal
    job_id: str | None = None
    host: str | None = None  # of that job. A script runs on the access point.
    error_file: str | None = None
    error_tail: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()


class Group(NamedTuple):
    status: str  # failed or held
    explanation: str
    nodes: list[str]
    hosts: list[str]  # the commonest first
    blocked: list[str]
    example: Failure  # of the first node


def of_try(last: Try, verdict: Verdict, job: Job) -> Failure:
    code, course = verdict.code, verdict.job
    reason = last.refusal or None
    if f"{verdict.part} {events.UNSTARTED}" in last.marks:
        reason = CANNOT_START
    elif verdict.part == "POST" and last.codes.get("PRE"):
        reason = f"before it, the PRE script {ending(last.codes['PRE'])}"
    elif course and verdict.part == "POST" and course.status != "done":
        reason = f"before it, the job {fate(course, job)}"
    elif course and verdict.status == "held":
        reason = course.holds[-1]
    elif course and course.status == "removed":
        reason = _why_removed(course, job) or None
    return Failure(
        verdict.part or "job",
        code if code and code > 0 else None,
        -code if code and code < 0 else None,
        reason,
        course.id if course else None,
        job.get("host", "").rpartition("@")[2] or None,
    )


def _why_removed(course: JobCourse, job: Job) -> str:
    was_held = course.holds and course.stretches[-1][0] == HELD
    return "; ".join(filter(None, [job.get("remove_reason"), f"it was held: {course.holds[-1]}" if was_held else None]))


def fate(course: JobCourse, job: Job) -> str:
    """Of a job that did not succeed."""
    if course.status != "removed":
        return ending(course.code) if course.code else "failed"
    return f"was removed: {why}" if (why := _why_removed(course, job)) else "was removed"


def rescue(last: Try, jobs: dict[str, Job]) -> str | None:
    """What a POST script that succeeded has made good."""
    if last.codes.get("PRE"):
        return f"the PRE script {ending(last.codes['PRE'])}"
    failed = last.of_jobs()
    return f"the job {fate(failed.job, jobs[failed.job.id])}" if failed.job and failed.status == "failed" else None


def with_error_file(failure: Failure, candidates: Iterable[Path | None], since: float) -> Failure:
    """A file that is older than the try was written by an earlier one."""
    path = next((each for each in candidates if each and text.is_file(each)), None)
    if not path:
        return failure
    try:
        with path.open("rb") as file:
            status = path.stat()
            file.seek(max(status.st_size - _TAIL_BYTES, 0))
            end = file.read(_TAIL_BYTES).decode(errors="replace") if status.st_mtime > since - 60 else ""
    except OSError:
        end = ""
    lines = [line.rstrip()[-_WIDEST:] for line in end.splitlines() if line.strip()]
    return failure._replace(error_file=str(path), error_tail=tuple(lines[-TAIL_LINES:]))


def ending(code: int) -> str:
    return f"exited with {code}" if code > 0 else f"was killed by signal {-code}"


def explanation(failure: Failure, status: str, is_sub_dag: bool) -> str:
    code = failure.exit_code or -(failure.exit_signal or 0)
    if failure.part == "submit":
        said = "it could not be submitted"
    elif failure.part != "job" and failure.reason == CANNOT_START:
        return f"the {failure.part} script {CANNOT_START}"
    elif failure.part != "job":
        said = f"the {failure.part} script {ending(code) if code else 'failed'}"
    elif status == "held":
        said = "the job is held"
    elif is_sub_dag and code:
        said = "the sub-DAG failed"
    else:
        said = f"the job {ending(code) if code else 'was removed' if failure.job_id else 'failed'}"
    return f"{said}: {failure.reason}" if failure.reason else said


def likeness(name: str, failure: Failure, status: str) -> tuple[object, ...]:
    words = f"{failure.reason}\n{''.join(failure.error_tail[-1:])}"
    general = _PARTICULAR.sub(
        "#", re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "#", words) if name in words else words
    )
    return status, failure.part, failure.exit_code, failure.exit_signal, general
