"""Gather what `poolwatch load` shows."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from poolwatch.condor import tools
from poolwatch.condor.tools import number
from poolwatch.jobs.job import Job
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.load import flags, job_load, jobs, settings
from poolwatch.load.job_load import JobLoad
from poolwatch.publishing import heartbeat
from poolwatch.slots import busy


def look(
    selection: Selection, only_stalled: bool, only_wasteful: bool, direct_timeout: float | None
) -> tuple[list[JobLoad], dict[str, str]]:
    """The jobs, and what could not be read. A schedd or a collector that fails costs only its own part."""
    stalled = flags.stalled(selection) if only_stalled else {}
    wasteful = flags.wasteful(selection) if only_wasteful else {}
    is_flagged = only_stalled or only_wasteful
    flagged = list({job.global_id: job for job in (*stalled, *wasteful)}.values())
    chosen, problems = (flagged, {}) if is_flagged else jobs.selected(selection)
    if is_flagged and not selection.schedd:
        problems = schedds.roll(selection).problems
    running = [job for job in chosen if job_load.STATUSES.get(job.status or 0) in job_load.ON_A_SLOT]
    ids, on_slots = [job.global_id for job in running], []
    with ThreadPoolExecutor() as background:
        collected = background.submit(busy.from_collector, selection.pool, ids)
        if ids and not is_flagged:
            of_these = flags.of_jobs(selection.pool, ids)
            stalls, wastes = background.submit(flags.stalled, of_these), background.submit(flags.wasteful, of_these)
        direct = busy.direct(_ids_by_startd(running), direct_timeout) if direct_timeout else None
        try:
            on_slots = collected.result()
            if ids and not is_flagged:
                stalled, wasteful = stalls.result(), wastes.result()
        except tools.ToolError as error:
            problems["the collector"] = str(error)
    if is_flagged:  # their ads do not have this request
        gpus = {slot.global_job_id: slot.gpus for slot in on_slots}
        chosen = [job.but(gpus_requested=gpus.get(job.global_id) or None) for job in chosen]
    since = {job.global_id: stalled_at for job, stalled_at in stalled.items()}
    details = {job.global_id: each for job, each in wasteful.items()}
    loads = job_load.join(chosen, on_slots, direct, since, int(time.time()))
    return [_with_waste(load, details.get(load.global_job_id or "")) for load in loads], problems


def _with_waste(load: JobLoad, details: list[dict[str, Any]] | None) -> JobLoad:
    if not details or load.status not in job_load.ON_A_SLOT:
        return load
    return replace(load, waste=[waste["kind"] for waste in details], waste_details=details)


def quiet_below(pool: str | None) -> float:
    """The pool's threshold, in cores. Only its central managers have the settings, so their heartbeat carries it."""
    command = ["condor_status", *tools.option("-pool", pool), "-subsystem", heartbeat.TYPE]
    with suppress(tools.ToolError):
        if found := [value for (value,) in tools.rows(command, [number("QuietBelow")]) if value]:
            return float(min(found))
    return settings.parse({}).quiet_below


def _ids_by_startd(running: list[Job]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for job in running:
        if job.startd and job.startd.startswith("<"):
            ids.setdefault(job.startd, []).append(job.global_id)
    return ids
