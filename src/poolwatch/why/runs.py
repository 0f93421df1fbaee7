"""Jobs that have run or ended, from the queue and from the history."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from poolwatch.condor.job_codes import COMPLETED, HELD, IDLE, JOB_ID, REMOVED
from poolwatch.jobs.cause import numbers_of
from poolwatch.jobs.job import STARTS, UNMEANT_HOLDS, Job
from poolwatch.jobs.outcome import ENDED_BADLY
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query

FEWEST_RESTARTS = 3

NAMES = ("batch_name", "submit_file", "node")
_FIELDS = (
    *("owner", "executable", "status", "ended_badly", "exit_code", "signal", "starts", "program_starts"),
    *("completions", "holds", "since", "wall", "memory_read", "samples", "memory_requested", "last_slot"),
    *("vacate_reason", "error_file", "output_file", "directory", "proxy", "is_dagman", "submitted", "given"),
    *("checkpoints", "checkpoint_exit_code", "slot", "transferring", "remove_reason", "held_before_removal", *NAMES),
    "user",
)
_OF_LOOPS = ("hold_code", "last_hold", "unmeant_holds", "released_by", "will_release")


def ids_of(selection: Selection) -> Selection:
    """Without the users that it names."""
    return replace(selection, words=sorted(filter(JOB_ID.fullmatch, selection.spellings)))


def nodes_test(dags: Iterable[int]) -> str:
    """Every job of a workflow, in its sub-DAGs too, has the id of the topmost DAGMan as its batch's."""
    return " || ".join(f'DAGManJobId =?= {each} || JobBatchId =?= "{each}.0"' for each in sorted(set(dags)))


def where(selection: Selection, test: str) -> Selection:
    """With that test in the place of its words."""
    return replace(selection, words=(), all_users=True, constraints=(test, *selection.constraints))


def with_nodes(selection: Selection) -> Selection:
    """As for condor_q, any id may be a DAG's."""
    ids = map(numbers_of, ids_of(selection).words)
    if not (nodes := nodes_test(cluster for cluster, process in ids if not process)):
        return selection
    return where(selection, f"{selection.tests(selection.words)[0]} || {nodes}")


def in_queue(selection: Selection, is_named: bool) -> list[Job]:
    """Those that may be failing. Of jobs that were named, each DAGMan too, and all that are neither idle nor held."""
    wanted = f"({UNMEANT_HOLDS} >= {FEWEST_RESTARTS}) =?= true"
    wanted += f" || JobStatus != {HELD} && {STARTS} >= {FEWEST_RESTARTS} || JobStatus == {COMPLETED}"
    if is_named:
        wanted += f" || JobStatus != {IDLE} && JobStatus != {HELD} || isInteger(DAG_NodesTotal)"
    else:
        wanted += f" && {ENDED_BADLY}"
    return list(query.queue(selection, wanted).jobs([*_FIELDS, *_OF_LOOPS]))


def ended(selection: Selection, since: float, *tests: str) -> Iterator[Job]:
    """With no time and no tests, HTCondor finds ids in the whole history without parsing the other jobs."""
    if not since:
        return query.history(selection, *tests).jobs(_FIELDS)
    recent = f"EnteredCurrentStatus >= {int(since)}"
    return query.history(selection, *tests, recent, until=history.ended_before(since)).jobs(_FIELDS)


def has_failed(job: Job) -> bool:
    return job.status == COMPLETED and bool(job.ended_badly)


def has_ended(job: Job) -> bool:
    return job.status in (COMPLETED, REMOVED)


class Successes:
    """Tells which failures have been mended: the same job was submitted again afterwards, and succeeded."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[int, int]] = {}

    def noting(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            if job.status == COMPLETED and job.exit_code is not None and not job.ended_badly:
                for key in _keys(job):
                    self._latest[key] = max(self._latest.get(key, (0, 0)), (job.submitted or 0, numbers_of(job.id)[0]))
            yield job

    def mend(self, job: Job) -> bool:
        """DAGMan may retry a node a moment before the schedd notes its end."""
        failed = (job.since or float("inf")) - 5 * bool(job.node), numbers_of(job.id)[0]
        return has_failed(job) and any(self._latest.get(key, (0, 0)) > failed for key in _keys(job))


def _keys(job: Job) -> Iterator[int]:
    """A job is the same if it is given the same, or if it has the same place in the same submit file.

    The other jobs of a sweep are neither. A hash stands for each, since a day's history may have a million.
    """
    whose = job.owner, job.directory, job.node
    yield hash((*whose, job.executable, job.given))
    if job.node or job.submit_file:
        yield hash((*whose, job.executable, job.submit_file, numbers_of(job.id)[1], job.error_file, job.output_file))
