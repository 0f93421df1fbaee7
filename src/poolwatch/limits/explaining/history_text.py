"""The text that `--since` adds to `poolwatch limits explain`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from poolwatch.output import printable, table
from poolwatch.units import duration, size

MOST_ROWS = 30

_STEPS = (60, 300, 900, 3600, 6 * 3600, 86400, 7 * 86400)
_CAUSES = {
    "probe_failed": "while the probe failed",
    "no_probe": "while no probe ran",
    "not_applied": "while `limits apply` did not run",
}


def summary(history: dict[str, Any]) -> str:
    if history["start"] is None:
        return f"  the record on {history['host']} has nothing for that time"
    whole = history["end"] - history["start"]
    begins = ", where it begins" * (history["start"] > history["since"])
    lines = [f"the record on {history['host']}, for the {duration(whole)} since {_when(history['start'])}{begins}:"]
    if history["lowest"] is not None:
        lowest, highest, mean = (_amount(history, history[key]) for key in ("lowest", "highest", "mean"))
        extent = f"{lowest} throughout" if lowest == highest else f"from {lowest} to {highest}, {mean} on average"
        lines += [f"  limit        {extent}", f"  at the floor {_at_floor(history, whole)}"]
    lines.append(f"  {_waiting(history)}")
    if 0 < history["shadow_seconds"] < whole:
        lines.append(f"  shadow mode  {duration(history['shadow_seconds'])}, in which jobs only would have waited")
    overridden = [period for period in history["periods"] if period["state"] == "overridden"]
    for last in overridden[-1:]:
        by = f"last by {last['reason']}" if last["reason"] else "last by having no setting"
        lines.append(f"  overridden   {duration(history['overridden_seconds'])}, {by}")
    failures = [period for period in history["periods"] if period["reason"] and period["state"] != "overridden"]
    lines += [f"  last failure {_when(period['start'])}: {period['reason']}" for period in failures[-1:]]
    if history["unrecorded_seconds"]:
        lost = duration(history["unrecorded_seconds"])
        lines.append(f"  not recorded {lost}, for which the record could not be written or is damaged")
    if history["damaged_lines"]:
        lines.append(f"  damaged lines that were skipped: {history['damaged_lines']}")
    return "\n".join(f"  {printable(line)}" for line in lines)


def _at_floor(history: dict[str, Any], whole: int) -> str:
    if not (seconds := history["floor_seconds"]):
        return "never"
    causes = [f"{duration(each)} {_CAUSES[cause]}" for cause, each in history["floor_seconds_by_cause"].items() if each]
    return f"{duration(seconds)} ({seconds / whole:.0%}): {', '.join(causes)}"


def _waiting(history: dict[str, Any]) -> str:
    shadow, whole = history["shadow_seconds"], history["end"] - history["start"]
    waited = "would have waited" if shadow == whole else "waited"
    if history["waiting_seconds"] is None:
        return "jobs         not counted: no cycle ran, or a schedd did not answer"
    told = f"none {waited} for it"
    if history["waiting_seconds"]:
        told = (
            f"{waited} for it during {duration(history['waiting_seconds'])}, up to {history['most_jobs_waiting']} at"
            f" once and {duration(history['job_seconds_waited'])} in all"
        )
    unknown = history["waiting_unknown_seconds"]
    return f"jobs         {told}" + f"; for {duration(unknown)} they could not all be counted" * bool(unknown)


def steps(history: dict[str, Any]) -> str:
    """A row for each step of time, with the inputs of its lowest limit."""
    periods = history["periods"]
    step = next((step for step in _STEPS if history["end"] - history["start"] <= step * MOST_ROWS), _STEPS[-1])
    inputs = [
        key for key in ("issued", "in_use", "covered", "free", "credit") if any(p[key] is not None for p in periods)
    ]
    first = history["start"] - (history["start"] + time.localtime(history["start"]).tm_gmtoff) % step
    rows = [_row(history, start, start + step, [*inputs, "claimed"]) for start in range(first, history["end"], step)]
    headings = ["FROM", "LOWEST", *map(str.upper, inputs), "CLAIMED", "HIGHEST", "AT_FLOOR", "MOST_WAITING"]
    return "\n".join(f"  {line}" for line in table(headings, rows).splitlines())


def _row(history: dict[str, Any], start: int, end: int, inputs: Sequence[str]) -> list[object]:
    within = [period for period in history["periods"] if period["start"] < end and period["end"] > start]
    known = sorted((period for period in within if period["limit"] is not None), key=lambda period: period["limit"])
    lowest, highest = (known[0], known[-1]) if known else ({}, {})
    figures = [lowest.get("limit"), *map(lowest.get, inputs), highest.get("limit")]
    at_floor = sum(min(each["end"], end) - max(each["start"], start) for each in within if each["state"] == "floor")
    waiting = max((period["waiting"] for period in within if period["waiting"] is not None), default=None)
    shown = [figure if figure is None or not _is_in_bytes(history) else _amount(history, figure) for figure in figures]
    return [_when(start), *shown, duration(at_floor) if at_floor else "-" if known else None, waiting]


def _is_in_bytes(history: dict[str, Any]) -> bool:
    return bool(history["unit_bytes"] != 1)


def _amount(history: dict[str, Any], amount: float) -> str:
    return size(amount * history["unit_bytes"]) if _is_in_bytes(history) else str(amount).removesuffix(".0")


def _when(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
