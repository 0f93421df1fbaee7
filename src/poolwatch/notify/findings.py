"""Gather what there is to tell: from the collector's ads, each schedd's held jobs, and its history."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import collector, startds
from poolwatch.condor.tools import number, text
from poolwatch.jobs import waste_kinds
from poolwatch.jobs.hold_codes import MEANT_HOLDS
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.mail_addresses import DOMAIN

Data = dict[str, Any]

# From a schedd, the advice of `poolwatch usage --json`, each with its `user`.
Adviser = Callable[[Selection], list[Data]]

# Advice with no figure for its saving, as on disk, counts as this share of a core for each hour of its jobs.
_UNFIGURED = 0.25

_OF_A_JOB = {
    "global_id": text("GlobalJobId"),
    "id": text("JobId"),
    "schedd": text("ScheddName"),
    "user": text("User"),
    "machine": text("Machine"),
}
_OF_A_MACHINE = {
    "name": text("Machine"),
    "since": number("SuspectSince"),
    "evidence": text("Evidence"),
    "state": 'isString(MachineState) ? MachineState : ""',
}


class Finding(NamedTuple):
    topic: str  # stalled, wasteful, held, troubles, advice, machines or alarms
    user: str | None
    identity: tuple[object, ...]  # the same for as long as it is the same news
    data: Any


def _ads(pool: str, ad_type: str, fields: dict[str, str]) -> Iterator[Data]:
    rows = collector.rows(pool, ad_type, list(fields.values()))
    return (dict(zip(fields, row)) for row in rows if None not in row)


def from_ads(pool: str) -> Iterator[Finding]:
    cpus = "(RequestCpus > 0 && RequestCpus < 1e6) =?= true ? RequestCpus : 1"
    for job in _ads(pool, waste_kinds.STALLED_TYPE, {**_OF_A_JOB, "since": number("StalledSince"), "cpus": cpus}):
        yield Finding("stalled", job["user"], (job["global_id"],), job)
    for job in filter(waste_kinds.is_whole, _ads(pool, waste_kinds.WASTEFUL_TYPE, {**_OF_A_JOB, **waste_kinds.FIELDS})):
        yield Finding("wasteful", job["user"], (job["global_id"], job["kind"]), job)
    yield from map(of_machine, _ads(pool, "SuspectMachine", _OF_A_MACHINE))


def of_machine(machine: Data) -> Finding:
    """Not with the ad's Command: any execute point can publish an ad, and an admin will paste this."""
    name, state = machine["name"], startds.named(machine["state"])
    command = startds.TAKE_OUT.format(name) if state.takes_jobs and DOMAIN.fullmatch(name) else None
    return Finding(
        "machines", None, (name, machine["since"]), {**machine, "meaning": state.meaning, "command": command}
    )


def of_held(jobs: Sequence[Job], held_before: float) -> Iterator[Finding]:
    """A job that is released and held again for the same cause is no news."""
    for job in jobs:
        if job.user and job.hold_code not in MEANT_HOLDS and (job.since or 0) <= held_before:
            yield Finding("held", job.user, (job.global_id, job.hold_code), job.but(asked=(job.schedd, None)))


def of_troubles(troubles: Sequence[Data]) -> Iterator[Finding]:
    """A cause is known by the cluster of its example, whose jobs may come and go."""
    for each in troubles:
        if each["user"]:
            cluster = each["example"].partition(".")[0]
            how = each["explanation"].partition(" after ")[0] if each["trouble"] == "all_fail" else each["kind"]
            yield Finding("troubles", each["user"], (each["schedd"], each["user"], cluster, how), each)


def saving(advice: Data) -> float:
    """By how many core-hours, or their worth in memory and GPUs, the jobs' requests were off."""
    hours = advice.get("hours", 0)
    figured = (
        abs(advice["core_hours_saved"] or 0) + abs(advice["memory_gb_hours_saved"] or 0) * waste_kinds.GIB_IN_CORES
    )
    if advice["gpus_used"] is not None:
        figured += (advice["gpus"] - advice["gpus_used"]) * hours * waste_kinds.GPU_IN_CORES
    figures = sum(advice[key] is not None for key in ("core_hours_saved", "memory_gb_hours_saved", "gpus_used"))
    return float(figured + _UNFIGURED * hours * (len(advice["changes"]) > figures))


def of_advice(schedd: str, advice: Sequence[Data], least_saving: float = 0) -> Iterator[Finding]:
    """The figures move a little from day to day, and that is no news."""
    for each in (each for each in advice if saving(each) >= least_saving):
        changed = [key for key in ("request_memory_mb", "request_cpus", "request_disk_mb") if each[key]]
        changed += ["gpus_used"] * (each["gpus_used"] is not None)
        identity = (each["user"], each["executable"], each["submit_file"], each["cpus"], each["gpus"], changed)
        yield Finding("advice", each["user"], identity, {**each, "schedd": schedd})
