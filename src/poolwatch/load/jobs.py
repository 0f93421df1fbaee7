"""The jobs that `load` shows: those in the queue, and what became of any other that was named."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID
from poolwatch.jobs.job import Job, job_with
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds

HISTORY_TIMEOUT = 10
MOST_FINISHED = 1000

# What a verdict on a running job rests on.
OF_A_RUN = (
    *("status", "universe", "cpus_requested", "memory_requested", "gpus_requested", "startd", "transferring"),
    *("cpu_seconds", "cpu_counted_for", "in_docker", "image_size", "in_a_cgroup", "samples"),
)
_FIELDS = (*OF_A_RUN, "owner", "started", "slot", "remote_pool", "hold_reason", "sampled_memory")


def selected(selection: Selection) -> tuple[list[Job], dict[str, str]]:
    """Also why a schedd gave none, where several were asked."""
    answers, problems = schedds.ask_each(selection, lambda each: list(query.queue(each).jobs(_FIELDS)))
    if problems and (selection.schedd or not selection.all_schedds):
        raise tools.ToolError(*problems.values())
    found = [job for answer in answers.values() for job in answer]
    if selection.constraints or problems:  # then a job may be absent for another reason than that it has ended
        return found, problems
    ids = {each for job in found for each in (job.id, job.id.partition(".")[0])}
    absent = [word for word in sorted(selection.spellings - ids) if JOB_ID.fullmatch(word)]
    return found + [job for job_id in absent for job in _gone(selection, job_id)], {}


def in_history(selection: Selection, job_id: str) -> query.Query:
    """A search reads back from the newest job until it has its limit."""
    limit = 1 if "." in job_id else MOST_FINISHED
    return query.history(replace(selection, words=[job_id]), options=["-limit", str(limit)])


def _gone(selection: Selection, job_id: str) -> list[Job]:
    """Where the history has nothing of it, a job with no status."""
    with suppress(tools.ToolError):  # the history may be off, or too long to search
        if found := list(in_history(replace(selection, timeout=HISTORY_TIMEOUT), job_id).jobs(_FIELDS)):
            return found
    return [job_with(id=job_id)]
