"""Decide what is stale or failing from what the collectors and this host say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from poolwatch.errors import GapError
from poolwatch.publishing.status import CycleStatus

# A job is stale once two cycles in a row are missing.
_MISSED_CYCLES, _SLACK = 2, 60
_MOST_NAMED = 5


class Level(IntEnum):
    """Nagios's exit codes."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    message: str


def is_stale(age: float, interval: float) -> bool:
    return age > _MISSED_CYCLES * interval + _SLACK


def overall(findings: Sequence[Finding]) -> Level:
    """A known failure outranks what could not be checked, and one collector of several is a warning."""
    levels = {finding.level for finding in findings}
    if Level.CRITICAL in levels:
        return Level.CRITICAL
    if levels <= {Level.UNKNOWN}:
        return Level.UNKNOWN
    return Level.OK if levels == {Level.OK} else Level.WARNING


def of_collector(
    name: str, heartbeats: Sequence[dict[str, Any]], ads: Sequence[dict[str, Any]], now: float
) -> list[Finding]:
    if not heartbeats:
        return [Finding(Level.CRITICAL, name, "has no heartbeat: run `poolwatch health` on that host to see why")]
    return [finding for beat in heartbeats for finding in _of_heartbeat(beat, ads, now)]


def _of_heartbeat(beat: dict[str, Any], ads: Sequence[dict[str, Any]], now: float) -> list[Finding]:
    name, age = beat["Name"], now - beat["LastHeardFrom"]
    if is_stale(age, beat["Interval"]):
        message = f"stale: the last good cycle was {age:.0f} s ago, and one is due every {beat['Interval']} s"
        return [Finding(Level.CRITICAL, name, message)]
    findings = [Finding(Level.WARNING, name, problem) for problem in [*beat.get("Warnings", []), *beat["Problems"]]]
    if unlisted := beat["SourcesFailed"] - len(beat["Problems"]):
        findings.append(Finding(Level.WARNING, name, f"and {unlisted} more sources could not be read"))
    own = [ad for ad in ads if ad.get("PoolwatchPublisher") == name]
    next_cycle_under_way = any(ad["PoolwatchCycle"] > beat["PoolwatchCycle"] for ad in own)
    held = Counter(ad["MyType"] for ad in own)
    for ad_type, published in sorted(beat["AdCounts"].items()):
        if held[ad_type] != published and not next_cycle_under_way:
            message = f"published {published} {ad_type} ads, but the collector holds {held[ad_type]}"
            findings.append(Finding(Level.WARNING, name, message))
    summary = f"{len(own)} ads from {beat['Sources']} sources, {max(age, 0):.0f} s ago"
    return findings or [Finding(Level.OK, name, summary)]


def notes(unmeasured_gpus: Sequence[str]) -> list[str]:
    """They have no level. Some GPUs cannot be measured, and a warning that never ends would hide the others."""
    if not unmeasured_gpus:
        return []
    count, more = len(unmeasured_gpus), len(unmeasured_gpus) - _MOST_NAMED
    names = ", ".join(unmeasured_gpus[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
    return [
        f"nobody measures the GPUs of {count:,} execute point{'s' * (count > 1)} ({names}): add the line"
        " `use feature : GPUsMonitor` there, and run condor_reconfig. If they have it, or `use feature : GPUs`,"
        " the monitor fails: run audit.yml"
    ]


def of_host(last_cycles: dict[str, CycleStatus | None], cron_running: bool | None, now: float) -> list[Finding]:
    """`last_cycles` has an entry for each job that is scheduled on this host."""
    findings = []
    if last_cycles and cron_running is False:
        findings.append(Finding(Level.CRITICAL, "this host", "cron is not running: start its service"))
    for job, cycle in last_cycles.items():
        is_late = bool(cycle and cycle.interval and is_stale(now - cycle.started, cycle.interval))
        if cycle and cycle.error_kind == GapError.kind and not is_late:
            findings.append(Finding(Level.WARNING, f"{job} on this host", cycle.error or ""))
        elif cycle and cycle.error and cycle.error_kind != GapError.kind:
            message = f"the last cycle, {now - cycle.started:.0f} s ago, failed: {cycle.error}"
            findings.append(Finding(Level.CRITICAL, f"{job} on this host", message))
        elif cycle and is_late:
            message = f"stale: it last ran {now - cycle.started:.0f} s ago"
            findings.append(Finding(Level.CRITICAL, f"{job} on this host", message))
    return findings
