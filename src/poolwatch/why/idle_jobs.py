"""Idle jobs, each with the part of its ad that decides where it may run. Jobs that agree in that share one."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from poolwatch.condor import clauses
from poolwatch.condor.clauses import AdText
from poolwatch.jobs import job
from poolwatch.jobs.cause import numbers_of
from poolwatch.jobs.job import Job
from poolwatch.jobs.memory import limit_in
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query
from poolwatch.slots import keepers, unmatched

_OF_ONE_JOB = (
    "globaljobid",
    "clusterid",
    "procid",
    "lastrejmatchreason",
    "lastrejmatchtime",
    "servertime",
    "residentsetsize_raw",
    "lastholdreason",
    "enteredcurrentstatus",
)
_WANTED = (
    *(*unmatched.ATTRIBUTES, *keepers.ATTRIBUTES, "FlockTo", "WantGlidein", "RoutedToJobId"),
    *("GridResource", "GridJobStatus", "GridResourceUnavailableTime"),
)


_job = job.maker("global_id", "id", "owner", "asked")


@dataclass
class Alike:
    ad: AdText
    jobs: list[Job] = field(default_factory=list)
    # The negotiator tries one of several like jobs, so its answer to any counts for all.
    rejected_at: float = 0
    rejection: str | None = None
    idle_since: float = math.inf  # the earliest of them
    outgrew: float = 0  # in an earlier run, one of them needed more memory than this, in MiB


def any_idle(selection: Selection) -> bool:
    return bool(list(query.queue(selection, options=["-idle", "-limit", "1"]).rows(["ClusterId"])))


def read(selection: Selection, read_by_slots: frozenset[str]) -> list[Alike]:
    wanted = [*_WANTED, *_OF_ONE_JOB, *sorted(read_by_slots)]
    return grouped(query.queue(selection, options=["-idle"]).unevaluated(wanted), read_by_slots, selection)


def without(groups: list[Alike], global_ids: Collection[str]) -> list[Alike]:
    if not global_ids:
        return groups
    rest = (replace(group, jobs=[each for each in group.jobs if each.global_id not in global_ids]) for group in groups)
    return [group for group in rest if group.jobs]


def grouped(ads: Iterable[AdText], read_by_slots: frozenset[str], selection: Selection) -> list[Alike]:
    groups: dict[object, Alike] = {}
    also_read: dict[object, list[str]] = {}
    asked = selection.schedd, selection.pool
    for ad in ads:
        own = {name: ad.pop(name, "undefined") for name in _OF_ONE_JOB}
        shared = tuple(ad.items())
        if (names := also_read.get(shared)) is None:
            mentioned = read_by_slots.union(*map(clauses.names, ad.values()))
            names = also_read[shared] = [name for name in _OF_ONE_JOB if name in mentioned]
        ad.update((name, own[name]) for name in names)
        key = id(names), *(own[name] for name in names)
        group = groups.get(key) or groups.setdefault(key, Alike(ad))
        global_id = own["globaljobid"].strip('"')
        owner = group.jobs[0].owner if group.jobs else clauses.string(ad.get("owner"))
        group.jobs.append(_job((global_id, f"{own['clusterid']}.{own['procid']}", owner, asked)))
        if (resident := own["residentsetsize_raw"]).isdecimal():
            group.outgrew = max(group.outgrew, int(resident) / 1024, limit_in(own["lastholdreason"]) or 0)
        if (since := own["enteredcurrentstatus"]).isdecimal() and int(since) < group.idle_since:
            group.idle_since = int(since)
        if own["lastrejmatchtime"].isdecimal() and int(own["lastrejmatchtime"]) > group.rejected_at:
            group.rejected_at, group.rejection = int(own["lastrejmatchtime"]), clauses.string(own["lastrejmatchreason"])
    for group in groups.values():
        group.jobs.sort(key=lambda each: numbers_of(each.id))
    return list(groups.values())
