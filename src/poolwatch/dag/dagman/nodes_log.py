"""Read FILE.nodes.log, the event log of the last run's jobs. It has their machines, and what HTCondor measured."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TextIO

from poolwatch.dag.dagman import events
from poolwatch.dag.dagman.events import Event
from poolwatch.jobs.sources import events as logged

_NAMES = {
    logged.SUBMIT: events.SUBMIT,
    logged.EXECUTE: events.EXECUTE,
    logged.TERMINATED: events.TERMINATED,
    logged.ABORTED: events.ABORTED,
    logged.SUSPENDED: events.SUSPENDED,
    logged.UNSUSPENDED: events.UNSUSPENDED,
    logged.HELD: events.HELD,
    logged.RELEASED: events.RELEASED,
    logged.POST_ENDED: events.POST_ENDED,
    logged.PRE_SKIP: events.SKIPPED,
    logged.FACTORY_OPENED: events.FACTORY_OPENED,
    logged.FACTORY_CLOSED: events.FACTORY_CLOSED,
    **dict.fromkeys((logged.EVICTED, logged.SHADOW_EXCEPTION, logged.RECONNECT_FAILED), events.EVICTED),
}
_WITH_FACTS = {logged.EXECUTE, logged.EVICTED, logged.TERMINATED, logged.ABORTED, logged.HELD}

_NODE = re.compile(r'^ +(?:DAG Node: (\S+)|\[.*\bDAGNodeName = "(.*?)"[; ])', re.MULTILINE)

# The record's keys for a row's use and request, and the unit of that use.
_KEYS = {
    "cpus": ("", "request_cpus", 1),
    "disk": ("disk_kib", "request_disk_kib", 1),
    "memory": ("rss_kib", "request_memory_mb", 1024),
    "gpus": ("gpus_used", "request_gpus", 1),
}


@dataclass
class Logged:
    """By job id."""

    jobs: dict[str, dict[str, Any]] = field(default_factory=dict)  # with the record's keys
    slot_seconds: dict[str, tuple[int, int]] = field(default_factory=dict)  # executing, and in the slot


def _events(log: TextIO, codes: Container[str]) -> Iterator[logged.Event]:
    return filter(None, logged.events_in(iter(partial(log.read, 2**20), ""), codes))


def jobs_in(log: TextIO, is_recorded: Callable[[str], bool]) -> Logged:
    """The recorder has better figures, so its jobs get only what it lacks."""
    found = Logged()
    running: dict[str, bool] = {}  # and if it began while an earlier run seemed to go on
    for code, cluster, process, _, _, text in _events(log, _WITH_FACTS):
        job_id = sys.intern(f"{cluster}.{process}")
        if code == logged.EXECUTE:
            running[job_id] = job_id in running
        elif running.pop(job_id, False) and code == logged.TERMINATED and (cpu := logged.cpu_seconds(text).get("Run")):
            found.jobs.setdefault(job_id, {})["last_cpu_seconds"] = cpu
        if code == logged.TERMINATED and (times := logged.slot_seconds(text)):
            found.slot_seconds[job_id] = times
        if code in (logged.ABORTED, logged.HELD) or not is_recorded(job_id):
            found.jobs.setdefault(job_id, {}).update(_facts(code, text))
    return found


def _facts(code: str, text: str) -> dict[str, Any]:
    if code == logged.ABORTED:
        return {"remove_reason": logged.reason(text)}
    if code == logged.HELD:
        return dict(zip(("hold_code", "hold_subcode"), logged.codes_of(text)))
    if code == logged.EXECUTE:
        host = logged.slot(text).rpartition("@")[2]
        return {"host": sys.intern(host)} if host else {}
    return _usage(text)


def _usage(text: str) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for name, (used, request, size) in logged.resources(text).items():
        if name not in _KEYS:
            facts["gpu_memory_mb"] = request if used is None else used
        elif size and request is not None:
            use, request_key, unit = _KEYS[name]
            facts[request_key] = request
            if use and used is not None and (used or use == "gpus_used"):
                facts[use] = used * unit
            if use in ("rss_kib", "disk_kib") and request <= 2 * (used or 1):
                facts[f"provisioned_{name}"] = size  # a default request follows the use
    # HTCondor puts zeros for what it did not measure.
    if "rss_kib" in facts and "Total" in (cpu := logged.cpu_seconds(text)):
        facts["cpu_seconds"] = cpu["Total"]
    return facts


def events_in(log: TextIO) -> dict[str, list[Event]]:
    """By node. For a DAGMan that was told to be quiet, or whose own log is gone."""
    found: dict[str, list[Event]] = {}
    nodes: dict[object, str] = {}
    for code, cluster, process, subprocess, when, text in _events(log, _NAMES):
        key = cluster or subprocess  # made-up jobs differ only in their third number
        if named := _NODE.search(text):
            nodes[key] = named[1] or named[2]
        detail = logged.reason(text) if (ending := logged.ending(text)) is None else ending
        if key in nodes and (
            event := events.event(when // 1, _NAMES[code], sys.intern(f"{cluster}.{process}"), detail)
        ):
            found.setdefault(nodes[key], []).append(event)
    return found


class OwnJob(NamedTuple):
    cluster: int
    last_event: str
    began: float
    last_heard: float
    exit_code: int | None
    exit_signal: int | None


def own_job(log: TextIO) -> OwnJob | None:
    """From FILE.dagman.log: the last of DAGMan's own jobs."""
    found = None
    for code, cluster, _, _, when, text in _events(log, _NAMES):
        began, ending = found.began if found and found.cluster == cluster else when, logged.ending(text)
        exit_code, signal = (None, -ending) if ending and ending < 0 else (ending, None)
        found = OwnJob(cluster, _NAMES[code], began, when, exit_code, signal)
    return found
