"""Read what `why` needs of one schedd: in turn, so that a schedd that hangs costs one timeout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from poolwatch.condor import tools
from poolwatch.condor.job_codes import COMPLETED, JOB_ID
from poolwatch.jobs import holds, throttles
from poolwatch.jobs.cause import numbers_of
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.slots.pool import Pool
from poolwatch.why import idle_jobs, runs

# How far back the history is read by default, for jobs that are not named by their ids.
RECENT = 86400


@dataclass
class Queue:
    asked: Selection
    held: list[Job] = field(default_factory=list)
    idle: list[idle_jobs.Alike] = field(default_factory=list)
    ran: list[Job] = field(default_factory=list)
    dags: list[throttles.Dag] = field(default_factory=list)
    factories: list[throttles.Factory] = field(default_factory=list)
    mended: int = 0
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def jobs(self) -> Iterator[Job]:
        yield from (*self.held, *self.ran)
        yield from (job for group in self.idle for job in group.jobs)

    @property
    def ids(self) -> set[str]:
        """Of its jobs, and of their clusters."""
        own = {job.id for job in (*self.jobs, *(factory.job for factory in self.factories))}
        return own | {each.partition(".")[0] for each in own}

    @property
    def narrowing(self) -> list[str]:
        """The tests that its jobs pass, with those for a DAG's nodes only if there are any."""
        has_nodes = self.asked.has_ids and not all(self.asked.names(job.owner, job.user, job.id) for job in self.jobs)
        return (runs.with_nodes(self.asked) if has_nodes else self.asked).narrowing


def read(asked: Selection, pool: Pool, since: float | None, now: float) -> Queue:
    selection = runs.with_nodes(asked)
    queue = Queue(asked, holds.held(selection), ran=runs.in_queue(selection, asked.has_ids))
    queue.dags = throttles.dags(selection)
    if idle_jobs.any_idle(selection):
        queue.idle = idle_jobs.read(selection, pool.read_by_slots() or frozenset())
    queue.factories = throttles.factories(selection, asked.schedd or next((job.origin for job in queue.jobs), ""))
    successes = runs.Successes()
    try:
        for job in successes.noting(_ended(queue, since, now)):
            if asked.has_ids or runs.has_failed(job):
                queue.ran.append(job)
    except query.NoHistoryError:  # a schedd need not keep one
        pass
    except tools.ToolError as error:
        queue.problems[f"the history of {schedds.called(asked.schedd)}"] = str(error)
    ran, named = (
        {job.global_id: job for job in queue.ran}.values(),
        runs.ids_of(asked).spellings if asked.has_ids else (),
    )
    queue.ran = [job for job in ran if job.id in named or job.id.partition(".")[0] in named or not successes.mend(job)]
    queue.mended = len(ran) - len(queue.ran)
    return queue


def _ended(queue: Queue, since: float | None, now: float) -> Iterator[Job]:
    """The named jobs, then the nodes of the DAGs that `queue` has by then, then the named users' jobs."""
    asked = queue.asked
    if asked.has_ids:
        ids = runs.ids_of(asked)
        if (earliest := _earliest(ids, queue)) is not None:
            yield from runs.ended(ids, earliest)
        if dags := [job for job in queue.ran if job.is_dagman and ids.names(None, None, job.id)]:
            nodes = runs.where(asked, runs.nodes_test(numbers_of(dag.id)[0] for dag in dags))
            yield from runs.ended(nodes, min(dag.submitted or 0 for dag in dags))
    if not asked.is_by_id:
        users = replace(asked, words=[word for word in asked.words if not JOB_ID.fullmatch(word)])
        yield from runs.ended(users, since or now - RECENT, f"JobStatus == {COMPLETED}")


def _earliest(ids: Selection, queue: Queue) -> float | None:
    """No job of a cluster ended before it was submitted, which its global id tells. None if no job can have ended."""
    queued, submitted = set(), dict[str, int]()
    for job in queue.jobs:
        queued.add(job.id)
        if (moment := job.global_id.rpartition("#")[2]).isdecimal():
            cluster = job.id.partition(".")[0]
            submitted[cluster] = min(int(moment), submitted.get(cluster, int(moment)))
    for factory in queue.factories:  # which dates each job as it makes it
        submitted[factory.job.id] = factory.job.submitted or 0
    return min((submitted.get(word, 0) for word in ids.words if word not in queued), default=None)
