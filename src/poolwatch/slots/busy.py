"""Slots that run jobs, from the collector or from their execute points."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from sys import intern
from typing import NamedTuple

from poolwatch.condor import tools
from poolwatch.condor.autoformat import Kind, as_number, as_text
from poolwatch.jobs import sampled
from poolwatch.jobs.job import Job

MOST_AT_ONCE = 64

_CLOCKS_DIFFER, _UPDATE_INTERVAL = 5, 300


class Slot(NamedTuple):
    global_job_id: str
    name: str
    activity: str | None = None
    cpus_used: float | None = None
    memory_used: float | None = None
    load_average: float | None = None
    sampled: int = 0
    job_start: int | None = None
    processes: int | None = None
    cpus: float | None = None
    memory: float | None = None
    gpus: float | None = None
    gpus_used: float | None = None  # the average since the job started
    user: str | None = None
    gpu_memory: float | None = None  # the peak, in MiB, as `memory_used` is
    may_miss_cpu: bool | None = None
    is_dynamic: bool | None = None  # and so of the size that its job asked for
    in_a_cgroup: bool | None = None

    def peak_memory(self, job: Job) -> float | None:
        """The sampler's figure, unless it is stale. Under a cgroup the job's ImageSize, and never the slot's."""
        if self.memory_used is None:
            return None
        measured = (
            max(self.memory_used, job.image_size or 0) if self.in_a_cgroup or job.in_a_cgroup else self.memory_used
        )
        starts = [start for start in job.sampled if start.started >= (self.job_start or 0) - _CLOCKS_DIFFER]
        is_fresh = starts and starts[-1].started + starts[-1].seconds >= self.sampled - _UPDATE_INTERVAL
        peak = sampled.peak_memory(starts) or 0
        return round(peak if peak and is_fresh else max(peak, measured), 1)

    @property
    def has_processes(self) -> bool:
        """Not while it starts or transfers files, nor while it is suspended."""
        return self.activity in ("Busy", "Retiring") and self.memory_used is not None and self.processes != 0


def _measured(found: object) -> float | None:
    """A startd gives -1 for what it could not measure."""
    figure = as_number(found)
    return None if figure is None or figure < 0 else figure


def _is_true(found: object) -> bool:
    return found is True


_COLUMNS: dict[str, Kind] = {
    "GlobalJobId": lambda found: as_text(found) and intern(found),
    **dict.fromkeys(["Name", "Activity"], as_text),
    **dict.fromkeys(["CpusUsage", "MemoryUsage", "LoadAvg"], _measured),
    **dict.fromkeys(["LastHeardFrom", "JobStart", "NumPids", "Cpus", "Memory", "GPUs"], as_number),
    "GPUsAverageUsage": _measured,
    "RemoteOwner": as_text,
    "GPUsMemoryUsage": _measured,
    # CpusUsage is that of the starter's family. Under CGROUP_ALL_DAEMONS, which no ad shows, a job with a cgroup
    # of its own is outside that family. So is a Docker job.
    "CgroupEnforced =?= true || HasDocker =?= true": _is_true,
    **dict.fromkeys(["DynamicSlot", "CgroupEnforced"], _is_true),
}


def _query(where: list[str], constraint: str, timeout: float = tools.TIMEOUT) -> Iterator[Slot]:
    command = ["condor_status", *where, "-constraint", f'({constraint}) && Activity =!= "Idle"']
    columns = ["MyCurrentTime" if name == "LastHeardFrom" and "-direct" in where else name for name in _COLUMNS]
    rows = tools.streamed_rows(command, columns, timeout, list(_COLUMNS.values()))
    return (Slot._make(row) for row in rows if row[0] and row[1] and row[6])


def all_busy(pool: str) -> Iterator[Slot]:
    return _query(["-pool", pool], "isString(GlobalJobId)")


def from_collector(pool: str | None, global_ids: Collection[str]) -> list[Slot]:
    return list(_query(tools.option("-pool", pool), tools.among("GlobalJobId", global_ids))) if global_ids else []


def direct(ids_by_startd: Mapping[str, Collection[str]], timeout: float) -> list[Slot]:
    """Each execute point is asked once. One that fails or is too slow adds nothing."""
    deadline = time.monotonic() + timeout

    def ask(startd: str) -> list[Slot]:
        left = deadline - time.monotonic()
        if left <= 0:
            return []
        try:
            return list(_query(["-direct", startd], tools.among("GlobalJobId", ids_by_startd[startd]), left))
        except tools.ToolError:
            return []

    with ThreadPoolExecutor(MOST_AT_ONCE) as askers:
        return [slot for answer in askers.map(ask, ids_by_startd) for slot in answer]
