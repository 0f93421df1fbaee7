"""The slots that a job ran on, from the MachineAttr attributes that its schedd recorded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any

from poolwatch.condor.job_codes import HELD, IDLE, REMOVED
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query
from poolwatch.load import jobs
from poolwatch.load.job_load import STATUSES
from poolwatch.output import table

_PREFIX = "MachineAttr"


@dataclass(frozen=True)
class Start:
    number: int
    attributes: dict[str, Any]  # None where the slot did not define it, or it was not recorded then


@dataclass(frozen=True)
class JobHistory:
    global_job_id: str
    job_id: str
    status: str
    total_starts: int
    starts_not_recorded: int
    starts: list[Start]


def fetch(selection: Selection, job_id: str) -> list[JobHistory]:
    ads = query.queue(replace(selection, words=[job_id]), options=["-limit", str(jobs.MOST_FINISHED)]).ads()
    if not ads or "." not in job_id:
        ads = jobs.in_history(selection, job_id).ads() + ads
    newest = {(ad["ClusterId"], ad["ProcId"]): ad for ad in ads}
    return [of_job(newest[key]) for key in sorted(newest)]


def of_job(ad: Mapping[str, Any]) -> JobHistory:
    columns = _recorded(ad)
    depth = max(map(len, columns.values()), default=0)
    rows = [
        {name: values[index] if index < len(values) else None for name, values in columns.items()}
        for index in range(depth)
    ]
    matches = ad.get("NumJobMatches", 0)
    if depth > 1 and (depth > matches > 0 or (_left_its_slot_unfinished(ad) and rows[0] == rows[1])):
        del rows[0]
    total = max(matches, len(rows))
    starts = [Start(total - index, row) for index, row in enumerate(rows)][::-1]
    job_id, status = f"{ad['ClusterId']}.{ad['ProcId']}", STATUSES.get(ad["JobStatus"], "unknown")
    return JobHistory(ad["GlobalJobId"], job_id, status, total, total - len(starts), starts)


def _left_its_slot_unfinished(ad: Mapping[str, Any]) -> bool:
    """The schedd then shifts the list to make room for the next start, and leaves index 0 as it was."""
    status = ad.get("LastJobStatus") if ad["JobStatus"] == REMOVED else ad["JobStatus"]
    return status in (IDLE, HELD) and "RemoteHost" not in ad


def _recorded(ad: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each attribute's values, newest first. A name may end in a digit, so X10 is X1's first unless X has nine."""
    values = {key.lower(): value for key, value in ad.items()}
    firsts = [key[:-1] for key in ad if key.lower().startswith(_PREFIX.lower()) and key.endswith("0")]
    columns: dict[str, list[Any]] = {}
    taken: set[str] = set()
    for stem in sorted(firsts, key=len):
        if f"{stem.lower()}0" not in taken:
            keys = list(takewhile(values.__contains__, (f"{stem.lower()}{index}" for index in count())))
            taken.update(keys)
            columns[stem[len(_PREFIX) :]] = [None if values[key] == "/Expr(error)/" else values[key] for key in keys]
    return {name: columns[name] for name in sorted(columns, key=lambda name: (name != "Machine", name.lower()))}


def as_text(history: JobHistory) -> str:
    total, lost = history.total_starts, history.starts_not_recorded
    lines = [f"Job {history.job_id} is {history.status}, after {total} start{'s' * (total != 1)} on a slot."]
    if history.starts:
        rows = [start.attributes for start in history.starts]
        names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        lines.append(
            table(["START", *names], [[each.number, *map(each.attributes.get, names)] for each in history.starts])
        )
    if lost:
        oldest = "The oldest start is" if lost == 1 else f"The {lost} oldest starts are"
        lines.append(f"{oldest} beyond the job's history length (job_machine_attrs_history_length).")
    return "\n".join(lines)
