"""Judge a node as DAGMan does. A try is its PRE script, its jobs and its POST script, and the last to run decides."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from poolwatch.dag.dagman import events
from poolwatch.dag.dagman.events import Event
from poolwatch.dag.reporting.job_course import LOST, RUNNING, SCRIPTS, TRANSFER, WAITING, JobCourse, Stretch

_UNFINISHED = ("held", "running", "suspended", "idle")


class Verdict(NamedTuple):
    status: str
    part: str | None = None  # PRE, submit, job or POST, where it has failed or is held
    code: int | None = None  # negative for a signal
    job: JobCourse | None = None  # that tells most about it


class Try:
    __slots__ = ("_open", "_own", "codes", "jobs", "marks", "refusal", "retry")

    def __init__(self, retry: int) -> None:
        self.retry = retry  # within its run
        self.jobs: dict[str, JobCourse] = {}
        self.codes: dict[str, int] = {}  # of the scripts that have ended
        self.marks: set[str] = set()  # its other events
        self.refusal = ""  # why it could not be submitted
        self._own: list[Stretch] = []
        self._open: float | None = None  # since when a script runs

    def take(self, when: float, kind: str, detail: int | str | None) -> None:
        if kind in (events.PRE, events.POST):
            self._open = self._open or when  # a script that is deferred starts again
        elif kind in (events.PRE_ENDED, events.POST_ENDED):
            self.codes["PRE" if kind == events.PRE_ENDED else "POST"] = detail if isinstance(detail, int) else 0
            self._own.append((SCRIPTS, min(self._open or when, when), when))
            self._open = None
        elif kind == events.UNSTARTED:
            self.marks.add(f"{detail} {kind}")
        else:
            self.marks.add(kind)
            self._own += [(WAITING, when, when)] * (not self.jobs)  # its place on the timeline
            self.refusal = str(detail) if kind == events.UNSUBMITTED else self.refusal

    def stop(self, when: float, status: str | None) -> None:
        if self._open:
            self._own.append((SCRIPTS, self._open, max(when, self._open)))
        for job in self.jobs.values():
            job.stop(when, status)

    def verdict(self, has_post_script: bool) -> Verdict:
        of_jobs = self.of_jobs()
        if events.RETRIED in self.marks:
            return Verdict("ready")
        if self._open and "POST" not in self.codes:
            return Verdict("running")
        if "POST" in self.codes:
            return Verdict("failed", "POST", self.codes["POST"], of_jobs.job) if self.codes["POST"] else Verdict("done")
        if events.SKIPPED in self.marks:
            return Verdict("done")
        if self.codes.get("PRE"):
            return Verdict("failed", "PRE", self.codes["PRE"])
        if events.UNSUBMITTED in self.marks:
            return Verdict("failed", "submit")
        is_over = of_jobs.status in ("done", "failed")
        return Verdict("running") if is_over and has_post_script else of_jobs

    def of_jobs(self) -> Verdict:
        jobs = self.jobs.values()
        if unfinished := [job for job in jobs if job.ended is None]:
            job = min(unfinished, key=lambda each: _UNFINISHED.index(each.status))
            return Verdict(job.status, "job" if job.status == "held" else None, None, job)
        if failed := [job for job in jobs if job.status != "done"]:
            job = min(failed, key=lambda each: (each.code is None, each.ended))  # DAGMan then removes the others
            return Verdict("failed", "job", job.code, job)
        if events.FACTORY_OPENED in self.marks and events.FACTORY_CLOSED not in self.marks:
            return Verdict("idle")
        return Verdict("done" if jobs or events.NOOP in self.marks else "ready", None, None, next(iter(jobs), None))

    def stretches(self, is_in_vain: bool) -> list[Stretch]:
        """Of several jobs, the one that ended last kept the node waiting. A factory made it when another had ended."""
        parts: list[list[Stretch]] = []
        for job in sorted(self.jobs.values(), key=lambda each: -each.stretches[-1][2]):
            if not parts or job.submitted < job.stretches[-1][2] <= parts[-1][0][1]:
                parts.append(job.stretches)
        found = parts[0] if len(parts) == 1 else [stretch for part in reversed(parts) for stretch in part]
        if is_in_vain:
            found = [(LOST if kind in (RUNNING, TRANSFER) else kind, begin, end) for kind, begin, end in found]
        return sorted([*found, *self._own], key=lambda each: each[1:]) if self._own else found


def of_node(happened: Iterable[Event]) -> list[Try]:
    tries: list[Try] = []
    jobs: dict[str, JobCourse] = {}
    for when, kind, job_id, detail in happened:
        if job_id in jobs:
            jobs[job_id].take(when, kind, detail)
            continue
        if not tries or _begins_another(tries[-1], kind, job_id):
            tries.append(Try(len(tries)))
        if job_id:
            jobs[job_id] = tries[-1].jobs[job_id] = JobCourse(job_id, when)
            jobs[job_id].take(when, kind, detail)
        else:
            tries[-1].take(when, kind, detail)
    return tries


def _begins_another(last: Try, kind: str, job_id: str) -> bool:
    if job_id and last.jobs:
        return job_id.partition(".")[0] != next(iter(last.jobs)).partition(".")[0]
    if kind == events.PRE:
        return bool(last.jobs or last.codes or last.marks)
    is_a_beginning = job_id or kind in (events.NOOP, events.UNSUBMITTED, events.FACTORY_OPENED)
    return bool(is_a_beginning) and (events.RETRIED in last.marks or "POST" in last.codes or bool(last.jobs))
