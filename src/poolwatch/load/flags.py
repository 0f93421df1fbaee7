"""The jobs that `load publish` has flagged. Their ads have all that is needed, so no schedd is asked."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID, RUNNING
from poolwatch.condor.tools import number, text
from poolwatch.hostnames import same_host
from poolwatch.jobs import waste_kinds
from poolwatch.jobs.job import Job, maker
from poolwatch.jobs.selection import Selection

_OF_THE_JOB = {
    "global_id": text("GlobalJobId"),
    "id": text("JobId"),
    "owner": text("Owner"),
    "user": text("User"),
    "status": str(RUNNING),
    "cpus_requested": number("RequestCpus"),
    "memory_requested": number("RequestMemory"),
    "started": number("JobStart"),
    "slot": text("Slot"),
    "startd": text("StartdIpAddr"),
}


def of_jobs(pool: str | None, global_ids: Collection[str]) -> Selection:
    return Selection(constraints=[tools.among("GlobalJobId", global_ids)], pool=pool)


def stalled(selection: Selection) -> dict[Job, int]:
    """Since when each job has been stalled."""
    return {job: since for job, (since,) in _read(selection, waste_kinds.STALLED_TYPE, [number("StalledSince")])}


def wasteful(selection: Selection) -> dict[Job, list[dict[str, Any]]]:
    """Each job's wastes, the worst first."""
    found: dict[Job, list[dict[str, Any]]] = {}
    for job, values in _read(selection, waste_kinds.WASTEFUL_TYPE, list(waste_kinds.FIELDS.values())):
        if waste_kinds.is_whole(waste := dict(zip(waste_kinds.FIELDS, values))):
            found.setdefault(job, []).append(waste)
    return {job: sorted(wastes, key=waste_kinds.weight, reverse=True) for job, wastes in found.items()}


def _read(selection: Selection, ad_type: str, fields: Sequence[str]) -> Iterator[tuple[Job, list[Any]]]:
    command = ["condor_status", *tools.option("-pool", selection.pool), "-subsystem", ad_type]
    command += [word for constraint in selection.constraints for word in ("-constraint", constraint)]
    for row in tools.rows(command, [*_OF_THE_JOB.values(), *fields]):
        job = maker(*_OF_THE_JOB)(row[: len(_OF_THE_JOB)])
        if (
            job.global_id
            and JOB_ID.fullmatch(job.id or "")
            and (not selection.words or selection.names(job.owner, job.user, job.id))
            and (not selection.schedd or same_host(job.origin, selection.schedd))
        ):
            yield job, row[len(_OF_THE_JOB) :]
