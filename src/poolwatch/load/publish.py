"""One cycle of `load publish`."""

from __future__ import annotations

import gc
from collections.abc import Iterator

from poolwatch import storage
from poolwatch.condor.collector import Ad
from poolwatch.installation import STATE_DIR
from poolwatch.jobs.waste_kinds import KINDS, STALLED_TYPE, WASTEFUL_TYPE
from poolwatch.load import waste
from poolwatch.load.settings import Settings
from poolwatch.load.survey import Asked, Survey
from poolwatch.publishing.cycle import Cycle, Report
from poolwatch.publishing.publisher import Publisher
from poolwatch.slots.busy import Slot

MEMORY = STATE_DIR / "load-memory.json"
DEADLINE = 50
TYPES = (STALLED_TYPE, WASTEFUL_TYPE)


def publish(cycle: Cycle, settings: Settings) -> Report:
    cycle.limit_to(DEADLINE)
    publisher = Publisher(cycle, settings.interval)
    survey = find(publisher.collector, settings)
    with cycle.despite_a_full_disk():
        storage.save_in_parts(MEMORY, survey.memory())
    if cycle.warnings:  # an older cycle's memory would hide that a job has worked since
        MEMORY.unlink(missing_ok=True)
    counts = publisher.sync(ads_of(survey), TYPES)
    summary = (
        f"found {counts[STALLED_TYPE]} of {survey.running} running jobs stalled, and {counts[WASTEFUL_TYPE]} wastes"
    )
    sources = 1 + survey.schedds_asked
    return publisher.finish(counts, TYPES, sources, survey.problems, summary, QuietBelow=settings.quiet_below)


def find(pool: str, settings: Settings) -> Survey:
    gc.set_threshold(100_000)  # a large pool makes many tuples, and no cycles
    survey = Survey(settings, storage.load_parts(MEMORY))
    survey.run(pool)
    return survey


def ads_of(survey: Survey) -> Iterator[Ad]:
    """One at a time, since there may be several for each slot of the pool. It uses the survey's slots up."""
    for global_id in list(survey.slots):
        slot, quiet = survey.slots.pop(global_id), survey.stall_of(global_id)
        if quiet and quiet.stalled:
            named = {"MyType": STALLED_TYPE, "Name": global_id, "StalledSince": quiet.since}
            yield {**named, **_of_job(slot, survey.asked.get(global_id))}
        for found in survey.wastes_of(global_id):
            if rule := survey.settings.waste.get(found.rule):
                yield {
                    "MyType": WASTEFUL_TYPE,
                    "Name": f"{global_id}/{rule.kind}",
                    **_of_job(slot, survey.asked.get(global_id)),
                    "Kind": rule.kind,
                    "Used": round(found.used, 3),
                    "Requested": found.granted,
                    "WastefulSince": found.since,
                    "StalledSince": found.since,  # for a query that was written for StalledJob
                    "WastedHours": waste.hours_wasted(found, rule, slot.sampled),
                    "WastedUnit": KINDS[rule.kind].unit,
                }


def _of_job(slot: Slot, job: Asked | None) -> Ad:
    schedd, _, rest = slot.global_job_id.partition("#")
    return {
        "GlobalJobId": slot.global_job_id,
        "JobId": rest.partition("#")[0],
        "ScheddName": schedd,
        "User": slot.user,
        "Owner": slot.user and slot.user.rpartition("@")[0],
        "Slot": slot.name,
        "Machine": slot.name.rpartition("@")[2],
        "StartdIpAddr": job and job.startd,
        "JobStart": slot.job_start,
        "CpusUsage": slot.cpus_used,
        "GPUs": slot.gpus or 0,
        "RequestCpus": job.cpus if job else slot.cpus,
        "RequestMemory": job.memory if job else slot.memory,
    }
