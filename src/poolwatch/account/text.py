"""The words and the table of a report, for a terminal, a mail and the page."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from poolwatch.account.summing import KEYS
from poolwatch.output import Figure, printable, table
from poolwatch.units import duration, when

Data = Mapping[str, Any]

NAMES = {"core_hours": "Core-hours", "gpu_hours": "GPU-hours", "memory_gb_hours": "GiB-hours"}
_STALE_AFTER = 3600


def _date(moment: float) -> str:
    return when(moment)[:10]


def hours(value: float | None) -> str:
    if value is None:
        return "?"
    return f"{value:,.0f}" if value >= 10 or not value else f"{value:.2g}" if value >= 0.01 else "<0.01"


def title(data: Data) -> str:
    """--until is not included, so the last day is the one before."""
    since = f" from {_date(data['since'])}" if data["since"] else ""
    until = f" {'to' if since else 'up to'} {_date(data['until'] - 1)}" if data["until"] else ""
    whose = f" by the group {data['group']}" if data["group"] else ""
    return f"Use of the pool{whose}{since}{until}"


def resources(total: Data) -> list[str]:
    return [name for name in NAMES if name != "gpu_hours" or total["gpu_hours_allocated"]]


def columns(total: Data) -> list[tuple[str, str]]:
    """Each key of a row that is shown, with its heading."""
    of_hours = [
        (f"{name}_{part}", NAMES[name] if part == "allocated" else part)
        for name in resources(total)
        for part in ("allocated", "used", "lost")
    ]
    return [("jobs", "Jobs"), *of_hours, ("mean_wait_seconds", "Wait"), *[("cost", "Cost")] * ("cost" in total)]


def cell(row: Data, key: str) -> str:
    value = row[key]
    if key == "mean_wait_seconds":
        return "-" if value is None else duration(value)
    if key in ("jobs", "cost"):
        return "?" if value is None else f"{value:,}" if key == "jobs" else f"{value:,.2f}"
    return hours(value)


def render(data: Data) -> str:
    by, shown = data["by"], columns(data["total"])
    lines = [printable(f"{title(data)}, in the time zone {data['timezone']}."), ""]
    if data["rows"]:
        rows = [*data["rows"], {**dict.fromkeys(by, " "), by[0]: "total", **data["total"]}]
        headings = [*map(str.upper, by), *(heading.upper().replace("GIB", "GiB") for _, heading in shown)]
        cells = [
            [*(row[name] or "(none)" for name in by), *(Figure(cell(row, key)) for key, _ in shown)] for row in rows
        ]
        lines += [table(headings, cells), ""]
    else:
        lines += ["No job that has ended ran in that time.", ""]
    return "\n".join([*lines, *map(printable, notes(data))])


def shortfalls(data: Data) -> Iterator[str]:
    """What the figures lack."""
    for name in data.get("without", ()):
        yield f"The jobs of {name} are missing: its store could not be had."
    for gap in data["gaps"]:
        span = f"from {when(gap['from'])} to {when(gap['to'])}"
        yield f"Jobs of {gap['schedd']} that ended {span} may be missing: their history was rotated away unread."
    for each in data["stores"]:
        name = ", ".join(each["schedds"][:3]) or "this access point"
        if data["since"] and (each["begins"] or 0) > data["since"]:
            yield f"The accounts of {name} begin on {_date(each['begins'])}."
        if each["collected"] and each["collected"] < min(data["until"] or time.time(), time.time() - _STALE_AFTER):
            yield f"The accounts of {name} were last added to at {when(each['collected'])}."
        if each["is_rough"]:
            yield f"Some jobs of {name} are no longer kept singly, so {_roughness(data['by'])}."


def _roughness(by: Sequence[str]) -> str:
    if set(by) - set(KEYS):
        return "their slots' attributes are unknown"
    return "they are counted by whole days of that host's time zone"


def notes(data: Data) -> Iterator[str]:
    yield from shortfalls(data)
    total = data["total"]
    for name in resources(total):
        if total[f"{name}_unmeasured"] > 0.01 * total[f"{name}_allocated"]:
            share = total[f"{name}_unmeasured"] / total[f"{name}_allocated"]
            yield f"Use was not measured for {share:.0%} of the {NAMES[name].replace('Core', 'core')}."
    if total.get("cost", 0) is None:
        yield "A cost is unknown where a model of GPU has no rate: give one for it, or one for every gpu."
    yield "Jobs that are still in the queue are not counted yet."
