"""Gather what `poolwatch why` shows. A schedd, a history or a collector that fails costs only its own part."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID_EXPRESSION
from poolwatch.errors import PoolwatchError
from poolwatch.jobs import holds, throttles
from poolwatch.jobs.cause import Cause, numbers_of
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.slots.pool import Pool
from poolwatch.why import absent, failing, idle_jobs, loops, outcomes, queues, runs, slips, suspects
from poolwatch.why.queues import Queue
from poolwatch.why.text import Survey

if TYPE_CHECKING:
    from poolwatch.why.outlook import Adviser

_ORDER = ("held", "failing", "idle")


def survey(selection: Selection, since: float | None, advise: Adviser) -> Survey:
    pool, now = Pool(selection.pool, selection.timeout), time.time()
    answers, problems = schedds.ask_each(selection, lambda each: queues.read(each, pool, since, now))
    read = list(answers.values())
    problems.update(problem for queue in read for problem in queue.problems.items())
    is_whole, flocks_to = not problems, flocking(selection)

    ran = [job for queue in read for job in queue.ran if not runs.has_ended(job) or (job.since or now) >= (since or 0)]
    looping = {job.global_id: job for job in ran if loops.is_looping(job, now)}
    ran = [job for job in ran if job.global_id not in looping]
    restarting = {job.global_id for job in ran if failing.is_restarting(job, now)}
    found = Survey([], problems, mended=sum(queue.mended for queue in read))
    stuck: set[str] = set()
    if groups := idle_jobs.without([group for queue in read for group in queue.idle], looping):
        try:
            from poolwatch.why import outlook
            from poolwatch.why.idle import Judge

            within = max((queue.narrowing for queue in read), key=lambda tests: len("".join(tests)))  # the widest
            judge = Judge(groups, pool, flocks_to, now)
            found.causes, stuck = judge.causes(restarting, within)
            outlook.add(judge.examples, lambda: judge.machines, selection, advise, now)
        except PoolwatchError as error:  # there are no bindings
            problems["the idle jobs"] = str(error)
    found.causes += failing.causes((job for job in ran if job.global_id not in stuck), now, pool.suspects)
    found.causes += loops.causes(looping.values())
    for queue in read:
        found.causes += _held(queue, looping, pool, flocks_to, now)
        found.causes += filter(None, [*map(throttles.of_dag, queue.dags), *map(throttles.of_factory, queue.factories)])
    found.causes.sort(key=lambda cause: (_ORDER.index(cause.status), -cause.jobs))
    if selection.has_ids:
        sound = (job for job in ran if job.global_id not in restarting and not runs.has_failed(job))
        found.outcomes = outcomes.of(sound, now)

    examples = [*found.causes, *found.outcomes]
    problems.update(schedds.ask_each(selection, lambda each: _name(examples, answers[each.schedd or ""]), answers)[1])
    mistyped, failed = schedds.ask_each(selection, lambda each: slips.of_schedd(each, pool), answers)
    found.mistyped_claims = [sentence for each in mistyped.values() for sentence in each]
    problems.update(failed)
    if is_whole:
        found.outcomes += _absent(selection, read, problems)
        found.unknown_users = schedds.unknown_users(selection, {job.owner or "" for each in read for job in each.jobs})
    if pool.problem:
        problems["the collector"] = pool.problem
    return found


def flocking(selection: Selection) -> Callable[[str], str | None]:
    @cache
    def flocks_to(schedd: str) -> str | None:
        return schedds.setting("FLOCK_TO", replace(selection, schedd=schedd))

    return flocks_to


def _held(
    queue: Queue, looping: Collection[str], pool: Pool, flocks_to: Callable[[str], str | None], now: float
) -> list[Cause]:
    """The pool's largest machine bounds the request that is advised, unless the job can go to another pool."""
    blameless = suspects.among_held([job for job in queue.held if job.global_id not in looping], pool.suspects, now)
    beside = {job.id: job for group in blameless for job in group}
    beside.update((job.id, job) for job in queue.held if job.global_id in looping)
    held, within = [job for job in queue.held if job.id not in beside], queue.narrowing
    found = holds.causes(held, within, beside=list(beside.values()))
    too_large = next((cause for cause in found if cause.kind in ("over_memory", "over_disk")), None)
    if too_large and any(largest := pool.largest()) and not flocks_to(too_large.schedd):
        found = holds.causes(held, within, largest.memory, largest.disk, list(beside.values()))
    return [*found, *(suspects.of_held(group, pool.suspects()) for group in blameless)]


def _name(causes: Sequence[Cause], queue: Queue) -> None:
    """Give this schedd's examples their names. Asking for those of every held or idle job would slow each query."""
    own = [cause for cause in causes if queue.asked.schedd in (None, cause.schedd)]
    known = {job.id: job for job in (*queue.ran, *(factory.job for factory in queue.factories))}
    if wanted := {cause.example for cause in own} - known.keys():
        asked = query.queue(runs.with_nodes(queue.asked), tools.among(JOB_ID_EXPRESSION, wanted))
        known.update((job.id, job) for job in asked.jobs(runs.NAMES))
    for cause in own:
        if job := known.get(cause.example):
            cause.batch_name, cause.submit_file, cause.node = job.batch_name, job.submit_file, job.node


def _absent(selection: Selection, read: Sequence[Queue], problems: dict[str, str]) -> list[Cause]:
    named = set(runs.ids_of(selection).words)
    missing = sorted(named.difference(*(queue.ids for queue in read)), key=numbers_of) if named else []
    schedd = selection.schedd or ""
    if selection.constraints:
        return [absent.unexplained(word, schedd, "No job with that id passes the constraint.") for word in missing]
    if len(read) != 1:
        return [absent.unexplained(word, "", "It is in no schedd's queue or history.") for word in missing]
    if not missing:
        return []
    answers, failed = schedds.ask_each(selection, absent.others, [read[0].asked.schedd or ""])
    problems.update(failed)
    return [absent.explain(word, known, name) for name, known in answers.items() for word in missing]
