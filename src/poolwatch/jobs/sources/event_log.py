"""Make of a job event log the ads that a history and a queue would have had."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from poolwatch.condor.job_codes import COMPLETED, HELD, IDLE, PARALLEL_UNIVERSE, REMOVED, RUNNING
from poolwatch.jobs.memory import as_the_schedd_rounds
from poolwatch.jobs.sources import ad_texts, events
from poolwatch.jobs.sources.ad_texts import quoted
from poolwatch.jobs.sources.events import Event

# Each value is a number or ClassAd text, and None is left out.
Ad = dict[str, Any]

# For each row of an event's table: the ad's names for its request, its slot and its use, and that use's unit.
_RESOURCES = {
    "cpus": ("RequestCpus", "CpusProvisioned", "CpusUsage", 1),
    "memory": ("RequestMemory", "MemoryProvisioned", "ResidentSetSize", 1024),
    "disk": ("RequestDisk", "DiskProvisioned", "DiskUsage", 1),
    "gpus": ("RequestGPUs", "GPUsProvisioned", "GPUsAverageUsage", 1),
}
_ENDED_BY = {
    events.EXECUTE: "ExecuteEvent",
    events.FILE_TRANSFER: "ExecuteEvent",
    events.EVICTED: "JobEvictedEvent",
    events.TERMINATED: "JobTerminatedEvent",
    events.SHADOW_EXCEPTION: "ShadowExceptionEvent",
    events.ABORTED: "JobAbortedEvent",
    events.HELD: "JobHeldEvent",
    events.RELEASED: "JobReleaseEvent",
    events.RECONNECT_FAILED: "JobReconnectFailedEvent",
}

# What a job keeps of each of its last runs, with the last as number 0.
_OF_EACH_RUN = ("MachineAttrMachine", "PoolwatchEndedBy", "PoolwatchVacateCode", "PoolwatchVacateReason")
_RUNS_KEPT = 10
_OF_THE_LAST_RUN = (
    *("JobCurrentStartExecutingDate", "ActivationExecutionDuration", "RemoteUserCpu"),
    *("CommittedSuspensionTime", "LastSuspensionTime"),
)

# A running job that is held or removed is first logged as evicted, within so many seconds.
_AT_ONCE = 60

_VACATE_REASON = re.compile(r"Received By Job\n(?:\s+\(\d\) .*\n)*\s+(?:Reason: )?(?![\s(]|Partitionable)(.+)")
_SIZES = re.compile(r"updated: (\d{1,18})(?:\s+(\d{1,15}) +- +MemoryUsage)?")
_NODE = re.compile(r"Node (\d{1,9})")


def ads_in(chunks: Iterable[str], name: str, share: tuple[int, int] = (0, 1)) -> Iterator[str]:
    """A log names no owner or executable, so its own name stands for the executable."""
    jobs: dict[tuple[int, int], Ad] = {}
    requests: dict[tuple[str, object], object] = {}
    executable = quoted(f"the jobs of {name}")
    for event in events.events_in(chunks, _TAKERS, share):
        if event is None:
            yield ad_texts.DAMAGED
        elif event.cluster > 0 and event.process >= 0:
            key = event.cluster, event.process
            job = jobs.get(key) or jobs.setdefault(key, _new_job(event, executable))
            _TAKERS[event.code](job, event)
            if job["JobStatus"] in (COMPLETED, REMOVED):
                yield _as_text(jobs.pop(key), requests)
    yield from (_as_text(job, requests) for job in jobs.values() if "QDate" in job or job["NumShadowStarts"])


def _new_job(event: Event, executable: str) -> Ad:
    schedd = events.slot(event.text) if event.code == events.SUBMIT else ""
    return {
        "ClusterId": event.cluster,
        "ProcId": event.process,
        "GlobalJobId": f'"{schedd}#{event.cluster}.{event.process}#0"',
        "Cmd": executable,
        "MemoryUsage": "((ResidentSetSize + 1023) / 1024)",
        "JobStatus": IDLE,
        "EnteredCurrentStatus": int(event.time),
        "RemoteWallClockTime": 0,
        "CommittedTime": 0,
        "NumShadowStarts": 0,
        "NumJobStarts": 0,
        "NumHolds": 0,
    }


def _as_text(job: Ad, requests: dict[tuple[str, object], object]) -> str:
    """A job that shows no requests gets those of one that had a slot of its size, or else that size."""
    for request, provisioned, _, _ in _RESOURCES.values():
        if request in job:
            requests[request, job[provisioned]] = job[request]
        elif provisioned in job:
            job[request] = requests.get((request, job[provisioned]), job[provisioned])
    if resident := job.get("ResidentSetSize"):  # a site's rule sees it as the schedd has rounded it
        job["ResidentSetSize_RAW"], job["ResidentSetSize"] = resident, 1024 * as_the_schedd_rounds(resident / 1024)
    if job.pop("runs_timed", 0) < job["NumJobStarts"]:  # a sum that lacks a run would pass for the whole
        job["CumulativeRemoteUserCpu"] = job["RemoteUserCpu"] = None
    return "".join([f"\n{name} = {value}" for name, value in job.items() if value is not None])


def _enter(job: Ad, status: int, event: Event) -> None:
    now, before = int(event.time), job["JobStatus"]
    if before == RUNNING:
        job["LastRemoteWallClockTime"] = max(now - job["JobCurrentStartDate"], 0)
        job["RemoteWallClockTime"] += job["LastRemoteWallClockTime"]
        job["PoolwatchEndedBy0"] = f'"{_ENDED_BY[event.code]}"'
    elif status in (HELD, REMOVED) and before == IDLE and job.get("LastJobStatus") == RUNNING:
        before = RUNNING if now - job["EnteredCurrentStatus"] <= _AT_ONCE else IDLE
    job["LastJobStatus"], job["JobStatus"], job["EnteredCurrentStatus"] = before, status, now


def _begin_run(job: Ad, event: Event) -> None:
    _enter(job, RUNNING, event)
    if earlier := job["NumShadowStarts"]:
        for name, number in ((name, n) for name in _OF_EACH_RUN for n in reversed(range(min(earlier, _RUNS_KEPT - 1)))):
            job[f"{name}{number + 1}"] = job.pop(f"{name}{number}", None)
        job.update(dict.fromkeys(_OF_THE_LAST_RUN), JobLastStartDate=job["JobCurrentStartDate"])
    job["NumShadowStarts"] += 1
    job["JobCurrentStartDate"] = int(event.time)
    job.setdefault("JobStartDate", int(event.time))
    _take_slot(job, event)


def _take_slot(job: Ad, event: Event) -> None:
    job["LastRemoteHost"], job["MachineAttrMachine0"] = _slot_and_machine(events.slot(event.text))


@lru_cache(maxsize=4096)
def _slot_and_machine(slot: str) -> tuple[str | None, str | None]:
    return (quoted(slot), quoted(slot.rpartition("@")[2])) if slot else (None, None)


def _begin_failed_run(job: Ad, event: Event) -> None:
    """Before any other word of a run, only its error may name its slot. Two kinds of event may tell of one error."""
    if job["JobStatus"] != IDLE or not (slot := events.slot_at_fault(event.text)):
        return
    names, since = _slot_and_machine(slot), event.time - job["EnteredCurrentStatus"]
    is_told = job.get("LastJobStatus") == RUNNING and job["PoolwatchEndedBy0"] != f'"{_ENDED_BY[event.code]}"'
    if not (is_told and since <= (_AT_ONCE if names[1] == job["MachineAttrMachine0"] else 1)):
        _begin_run(job, event)
        job["LastRemoteHost"], job["MachineAttrMachine0"] = names


def _submitted(job: Ad, event: Event) -> None:
    job["QDate"] = int(event.time)


def _transferred(job: Ad, event: Event) -> None:
    """A run begins with its input, and its program has ended once its output is on the way."""
    if event.text.startswith("Started transferring input"):
        _begin_run(job, event)
    elif event.text.startswith("Finished transferring input"):  # or given up
        job["TransferInFinished"] = int(event.time)
    elif event.text.startswith(("Entered queue to transfer output", "Started transferring output")):
        began = job.get("JobCurrentStartExecutingDate")
        job["ActivationExecutionDuration"] = began and int(event.time) - began


def _executing(job: Ad, event: Event) -> None:
    if job["JobStatus"] == RUNNING and not job.get("JobCurrentStartExecutingDate"):
        _take_slot(job, event)
    else:
        _begin_run(job, event)
    job["NumJobStarts"] += 1
    job["JobCurrentStartExecutingDate"] = int(event.time)
    for name, size in events.slot_sizes(event.text).items():
        job[f"{name}Provisioned"] = size


def _node_executing(job: Ad, event: Event) -> None:
    if found := _NODE.search(event.text):
        job.update(JobUniverse=PARALLEL_UNIVERSE, MaxHosts=max(int(found[1]) + 1, job.get("MaxHosts", 0)))


def _measured(job: Ad, event: Event) -> None:
    if found := _SIZES.search(event.text):
        job["ImageSize_RAW"] = max(int(found[1]), job.get("ImageSize_RAW", 0))
        job["ResidentSetSize"] = max(1024 * int(found[2] or 0), job.get("ResidentSetSize", 0))


def _suspended(job: Ad, event: Event) -> None:
    since = job.pop("LastSuspensionTime", None)
    if event.code == events.SUSPENDED:
        job["LastSuspensionTime"] = int(event.time)
    elif since:
        job["CommittedSuspensionTime"] = (job.get("CommittedSuspensionTime") or 0) + int(event.time) - since


def _take_use(job: Ad, event: Event) -> None:
    """The total in a job's last event has the runs that left no figure too."""
    if "Run" in (cpu := events.cpu_seconds(event.text)):
        summed = job.get("CumulativeRemoteUserCpu", 0) + cpu["Run"]
        job["RemoteUserCpu"], job["CumulativeRemoteUserCpu"] = cpu["Run"], max(summed, cpu.get("Total", 0))
        job["runs_timed"] = job["NumJobStarts"] if "Total" in cpu else job.get("runs_timed", 0) + 1
    for name, (used, request, size) in events.resources(event.text).items():
        if name in _RESOURCES and size is not None:
            follows_use = name == "memory" and request in (0, 1, used)  # as a default request does
            of_request, of_slot, of_use, unit = _RESOURCES[name]
            job[of_request], job[of_slot] = size if follows_use else request, size
            if used is not None:
                job[of_use] = used * unit
    if (code := events.ending(event.text)) is not None:
        job["ExitBySignal"], job["NumJobCompletions"] = (
            "true" if code < 0 else "false",
            job.get("NumJobCompletions", 0) + 1,
        )
        job["ExitCode"], job["ExitSignal"] = (None, -code) if code < 0 else (code, None)


def _evicted(job: Ad, event: Event) -> None:
    _begin_failed_run(job, event)
    if job["JobStatus"] == RUNNING:
        said = _VACATE_REASON.search(event.text)
        job.update(PoolwatchVacateCode0=events.codes_of(event.text)[0], PoolwatchVacateReason0=said and quoted(said[1]))
        _enter(job, IDLE, event)
    _take_use(job, event)


def _broke_off(job: Ad, event: Event) -> None:
    awaited_input = (
        job["JobStatus"] == RUNNING
        and not job.get("JobCurrentStartExecutingDate")
        and job.get("TransferInFinished", -1) - job["JobCurrentStartDate"] not in (0, 1)
    )
    _begin_failed_run(job, event)
    if job["JobStatus"] == RUNNING:
        job["PoolwatchVacateReason0"] = quoted(events.reason(event.text))
        _enter(job, IDLE, event)
    if awaited_input and event.code == events.RECONNECT_FAILED:  # a starter that is vacated then leaves without a word
        job["PoolwatchEndedBy0"] = '"FileTransferEvent"'


def _terminated(job: Ad, event: Event) -> None:
    _enter(job, COMPLETED, event)
    job["CommittedTime"] = job.get("LastRemoteWallClockTime", 0)
    if not job["NumShadowStarts"]:  # the log begins after its start, so its time is unknown
        job["RemoteWallClockTime"], job["NumJobStarts"] = None, 1
    _take_use(job, event)


def _held(job: Ad, event: Event) -> None:
    _begin_failed_run(job, event)
    _enter(job, HELD, event)
    code, subcode = events.codes_of(event.text)
    if job["LastJobStatus"] == RUNNING and events.slot_at_fault(event.text):  # a later hold may have another cause
        job.update(PoolwatchVacateCode0=code, PoolwatchVacateReason0=quoted(events.reason(event.text)))
    job.update(LastHoldReason=quoted(events.reason(event.text)), LastHoldReasonCode=code, LastHoldReasonSubCode=subcode)
    job["NumHolds"] += 1


def _aborted(job: Ad, event: Event) -> None:
    _enter(job, REMOVED, event)
    job["RemoveReason"] = quoted(events.reason(event.text))


_TAKERS: dict[str, Callable[[Ad, Event], None]] = {
    events.SUBMIT: _submitted,
    events.FILE_TRANSFER: _transferred,
    events.EXECUTE: _executing,
    events.NODE_EXECUTE: _node_executing,
    events.IMAGE_SIZE: _measured,
    events.SUSPENDED: _suspended,
    events.UNSUSPENDED: _suspended,
    events.EVICTED: _evicted,
    events.SHADOW_EXCEPTION: _broke_off,
    events.RECONNECT_FAILED: _broke_off,
    events.TERMINATED: _terminated,
    events.HELD: _held,
    events.RELEASED: lambda job, event: _enter(job, IDLE, event),
    events.ABORTED: _aborted,
}
