"""The causes of `why` that no waiting will mend, for the mail. It reads much less than `why` does."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from poolwatch.condor import tools
from poolwatch.condor.job_codes import COMPLETED, JOB_ID_EXPRESSION, RUNNING
from poolwatch.jobs.cause import Cause, numbers_of
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query
from poolwatch.slots.pool import Pool
from poolwatch.why import failing, idle_jobs, loops, runs, survey
from poolwatch.why.queues import RECENT

# So many failures with no success speak for a cluster whose first jobs are beyond what the history gives.
_FEWEST_FAILURES, _MANY_FAILURES = 3, 100

# A collector that has just started has yet to hear from some machines.
_COLLECTOR_FILLS_IN = 600


def of_schedd(schedd: Selection, lasted: float) -> dict[str, list[Any]]:
    """`troubles` are as in the JSON of `why`, with more keys. `looping` has the global ids of the jobs in a loop."""
    pool, now = Pool(schedd.pool, schedd.timeout), time.time()
    before, queued = now - lasted, runs.in_queue(schedd, is_named=False)
    looping = {job.global_id: job for job in queued if loops.is_looping(job, now)}
    old = [job for job in queued if (job.submitted or 0) <= before]
    retried = [job for job in old if job.global_id not in looping and failing.is_retried(job, now)]
    in_a_loop = [job for job in old if job.global_id in looping]
    failed = _of_failed_clusters(schedd, queued, before, now)
    found = {
        "never_starts": _never_starting(schedd, pool, set(looping), lasted, now),
        "all_fail": failing.causes(failed, now, pool.suspects),
        "loops": [*loops.causes(in_a_loop), *failing.causes(retried, now, pool.suspects)],
    }
    if pool.problem:
        raise tools.ToolError(pool.problem)
    examples = {job.id: job for job in (*queued, *failed)}
    if wanted := {cause.example for cause in found["never_starts"]}:
        asked = query.queue(schedd, tools.among(JOB_ID_EXPRESSION, wanted))
        examples.update((job.id, job) for job in asked.jobs(["user", *runs.NAMES]))
    troubles = [
        _described(trouble, cause, examples[cause.example])
        for trouble, causes in found.items()
        for cause in causes
        if cause.example in examples
    ]
    return {"troubles": troubles, "looping": list(looping)}


def _described(trouble: str, cause: Cause, job: Job) -> dict[str, Any]:
    names = {name: getattr(job, name) for name in ("user", *runs.NAMES)}
    return {**vars(cause), **names, "trouble": trouble, "fix": cause.advice}


def _never_starting(schedd: Selection, pool: Pool, looping: set[str], lasted: float, now: float) -> list[Cause]:
    waiting = replace(schedd, constraints=[f"EnteredCurrentStatus <= {int(now - lasted)}"])
    if not idle_jobs.any_idle(waiting) or now - pool.collector_started() < min(lasted, _COLLECTOR_FILLS_IN):
        return []
    from poolwatch.why.idle import Judge

    groups = idle_jobs.without(idle_jobs.read(waiting, pool.read_by_slots() or frozenset()), looping)
    return Judge(groups, pool, survey.flocking(schedd), now).final_causes(waiting.narrowing)


def _of_failed_clusters(schedd: Selection, queued: Sequence[Job], before: float, now: float) -> list[Job]:
    successes, sound = runs.Successes(), set()
    failures = {job.id: job for job in queued if runs.has_failed(job) and (job.since or now) >= now - RECENT}
    with suppress(query.NoHistoryError):
        for job in successes.noting(runs.ended(schedd, now - RECENT, f"JobStatus == {COMPLETED}")):
            if runs.has_failed(job):
                failures[job.id] = job
            else:
                sound.add(numbers_of(job.id)[0])
    clusters = {
        number: jobs
        for number, jobs in _by_cluster(failures.values()).items()
        if number not in sound and len(jobs) >= _FEWEST_FAILURES and min(job.since or now for job in jobs) <= before
    }
    if not clusters:
        return []
    asked = query.queue(schedd, tools.among("string(ClusterId)", list(map(str, clusters))))
    rest = _by_cluster(asked.jobs(["status", "since", "ended_badly"]))
    failed = (job for number, jobs in clusters.items() if all_fail(jobs, rest.get(number, []), now) for job in jobs)
    return [job for job in failed if not successes.mend(job)]


def _by_cluster(jobs: Iterable[Job]) -> dict[int, list[Job]]:
    clusters: dict[int, list[Job]] = {}
    for job in jobs:
        clusters.setdefault(numbers_of(job.id)[0], []).append(job)
    return clusters


def all_fail(failed: Sequence[Job], queued: Sequence[Job], now: float) -> bool:
    """Of a cluster with no success in the history. A failure shows at once, and a success only after hours."""
    longest = max(job.wall or 0 for job in failed)
    if any(job.status == RUNNING and now - (job.since or now) > 2 * longest + 60 for job in queued):
        return False
    if any(job.status == COMPLETED and not job.ended_badly for job in queued):
        return False
    seen = {numbers_of(job.id)[1] for job in (*failed, *queued)}
    return len(seen) > max(seen) or len(failed) >= _MANY_FAILURES
