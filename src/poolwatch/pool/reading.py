"""Read the slots and the waiting jobs of a running pool."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from poolwatch.condor import clauses, tools
from poolwatch.condor.clauses import AdText
from poolwatch.condor.job_codes import IDLE, RUNNING
from poolwatch.jobs import throttles
from poolwatch.jobs.cause import Cause
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds
from poolwatch.slots import keepers, slot, unmatched
from poolwatch.slots.pool import Pool
from poolwatch.slots.slot import IS_ON_OFFER, Slot

OF_A_JOB = [*unmatched.ATTRIBUTES, *keepers.ATTRIBUTES, "JobStatus", "LastRejMatchReason"]
OF_A_RUNNING_JOB = ["owner", "in_docker", "image_size", "in_a_cgroup", "samples"]


class Waiting(NamedTuple):
    """Idle jobs that agree in all that decides where they may run."""

    ad: AdText
    jobs: int
    schedd: str = ""
    throttle: Cause | None = None  # of the factory that has yet to make them


@dataclass
class Reading:
    slots: list[Slot]
    offers: dict[str, AdText]  # by name, the slots that a job could be given
    gpus: dict[str, list[str]]  # as Pool.gpus has them
    waiting: list[Waiting]
    # By global id, at least the running jobs of these owners and those in Docker.
    running: Callable[[Collection[str]], Mapping[str, Job]]
    pool: Pool | None = None  # None for files
    now: float = 0
    named_pool: str | None = None  # for the commands that are advised
    throttled_nodes: int = 0  # of DAGs. They have no ads yet, so nothing says where they would run.
    silent_schedds: Sequence[str] = ()
    absent_machines: Sequence[str] = ()
    answering_schedds: Sequence[str] = ()
    damaged: int = 0
    problems: dict[str, str] = field(default_factory=dict)


def of_pool(selection: Selection, asked: Sequence[str]) -> Reading:
    """`asked` are expressions for Slot.asked."""
    pool = Pool(selection.pool, selection.seconds_left, IS_ON_OFFER)
    with ThreadPoolExecutor() as background:
        claims = background.submit(_claims, selection, asked)
        roll = schedds.roll(selection)
        wanted = [*OF_A_JOB, *sorted(pool.read_by_slots() or ())]
        queues, problems = schedds.ask_each(selection, partial(_queue, wanted), sorted([*roll.present, *roll.absent]))
        waiting = [each for found, _ in queues.values() for each in found]
        texts = {text for each in waiting for text in each.ad.values()}.union(asked)
        read = frozenset().union(*map(clauses.names, texts), map(str.lower, slot.COLUMNS))
        ads = pool.slots([*read, "availablegpus", "dedicatedscheduler"]) or []
        gpus = (pool.gpus() if any(ad.get("totalslotgpus", "0") != "0" for ad in ads) else None) or {}
        if pool.problem:
            raise tools.ToolError(pool.problem)
        offered = [slot.of_ad(ad, asked) for ad in ads]
        slots = {each.name: each for each in (*claims.result(), *offered) if each.name}
    return Reading(
        list(slots.values()),
        {each.name: ad for each, ad in zip(offered, ads) if each.name},
        gpus,
        waiting,
        lambda owners: _running(selection, queues, owners, problems),
        pool,
        time.time(),
        selection.pool,
        throttled_nodes=sum(nodes for _, nodes in queues.values()),
        silent_schedds=sorted({*roll.present, *roll.absent} - queues.keys()),
        absent_machines=sorted(set(roll.absent_execute_points) - {each.host for each in slots.values()}),
        answering_schedds=list(queues),
        problems=problems,
    )


def _claims(selection: Selection, asked: Sequence[str]) -> list[Slot]:
    command = ["condor_status", *tools.option("-pool", selection.pool), "-constraint", f"!({IS_ON_OFFER})"]
    rows = tools.streamed_rows(command, [*slot.COLUMNS, *asked], selection.seconds_left, [*slot.COLUMNS.values()])
    return list(map(slot.of_row, rows))


def _queue(wanted: Sequence[str], schedd: Selection) -> tuple[list[Waiting], int]:
    """The schedd groups like jobs itself. Whenever its socket fills up, it sends the group in hand again."""
    name, found = schedd.schedd or "", {}
    for ad in query.queue(schedd, f"JobStatus == {IDLE}", options=["-group-by"]).unevaluated(wanted):
        key, jobs = ad.pop("id", ""), int(clauses.number(ad.pop("jobcount", "1")) or 0)
        ad.pop("jobids", None)
        found[key] = Waiting(ad, jobs, name)
    causes = filter(None, map(throttles.of_factory, throttles.factories(schedd, name)))
    if throttled := {cause.example: cause for cause in causes if cause.kind == "factory_throttle"}:
        for ad in query.queue(schedd, options=["-factory"]).unevaluated([*wanted, "ClusterId"]):
            if cause := throttled.get(ad.get("clusterid", "")):
                found[f"factory {cause.example}"] = Waiting(ad, cause.jobs, name, cause)
    nodes = sum(cause.jobs for cause in map(throttles.of_dag, throttles.dags(schedd)) if cause)
    return list(found.values()), nodes


def _running(
    selection: Selection, names: Iterable[str], owners: Collection[str], problems: dict[str, str]
) -> dict[str, Job]:
    whose = " || ".join(["WantDocker =?= true", *(f"Owner =?= {tools.quote(each)}" for each in owners)])

    def ask(schedd: Selection) -> list[Job]:
        return list(query.queue(schedd, f"JobStatus == {RUNNING}", whose).jobs(OF_A_RUNNING_JOB))

    answers, failed = schedds.ask_each(selection, ask, names)
    problems.update(failed)
    return {job.global_id: job for jobs in answers.values() for job in jobs}
