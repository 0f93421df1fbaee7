"""The text of `poolwatch usage`: the whole, the groups, then the lines to change."""

from __future__ import annotations

import textwrap
from typing import Any

from poolwatch.jobs import period
from poolwatch.output import printable, table
from poolwatch.units import duration

MOST_ROWS, MOST_ADVICE = 30, 10

_RESOURCES = {
    "core_hours": ("CORE-HOURS", "cpu", "CPU time"),
    "memory_gb_hours": ("MEMORY GiB-HOURS", "memory", "memory"),
    "gpu_hours": ("GPU-HOURS", "gpus", "GPU use"),
    "disk_gb_hours": ("DISK GiB-HOURS", "disk", "disk use"),
}
_LOSSES = ("evictions", "holds", "failures")

Data = dict[str, Any]


def summary(data: Data) -> str:
    parts = [_whole(data), _groups(data), _advice(data)] if data["groups"] else [_whole(data)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def _jobs(count: int) -> str:
    return f"{count:,} job{'s' * (count != 1)}"


def _hours(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 or not value else f"{value:.2g}" if value >= 0.01 else "<0.01"


def _against(figures: Data, name: str) -> str:
    used, requested = figures[f"{name}_used"], figures[f"{name}_requested"]
    if not requested:
        return "?" if requested is None else "-"
    return f"{_hours(used)}/{_hours(requested)} {used / requested:4.0%}"


def _left_out(data: Data) -> list[str]:
    lines, held = list(period.shortfall(data)), data["jobs_held_for_memory"]
    lines += ["`poolwatch account` on an access point has the totals of earlier jobs."] * bool(lines)
    if data["damaged_records"]:
        lines.append(f"Damaged records that were skipped: {data['damaged_records']:,}.")
    if data["unfinished_jobs"]:
        lines.append(f"Left out, as still in the queue: {_jobs(data['unfinished_jobs'])}.")
    if held:
        named = " ".join(data["held_for_memory"]) + " ..." * (held > len(data["held_for_memory"]))
        lines.append(f"Held for going over their memory: {_jobs(held)} ({named}). `poolwatch why` has the fix.")
    return lines


def _whole(data: Data) -> list[str]:
    total, since = data["total"], f" since {period.minute(data['since'])}" if data["since"] else ""
    since += f" {'and ' * bool(since)}before {period.minute(data['until'])}" if data["until"] else ""
    if not data["groups"]:
        has_more = bool(since) and data["since"] == data["since_asked"]
        return [f"No such jobs have finished{since}." + " --since looks further back." * has_more, *_left_out(data)]
    lines = [f"{_jobs(total['jobs'])} finished{since}, of which {total['jobs_failed']:,} failed or were removed."]
    for name, (heading, resource, words) in _RESOURCES.items():
        used, requested, unknown = total[f"{name}_used"], total[f"{name}_requested"], total[f"jobs_{resource}_unknown"]
        said = [f"{_hours(used)} used of {_hours(requested)} requested ({used / requested:.0%})"] if requested else []
        said += [f"the {words} of {_jobs(unknown)} is unknown, and counts on neither side"] * bool(unknown)
        lines += [f"  {heading.lower().replace('gib', 'GiB').replace('gpu', 'GPU')}: {'; '.join(said)}"] * bool(said)
    if total["gpu_hours_of_unknown_use"]:
        lines.append(
            f"  GPU-hours requested by jobs whose use of them is unknown: {_hours(total['gpu_hours_of_unknown_use'])}"
        )
    lost = [f"{_hours(hours)} to {cause}" for cause in _LOSSES if (hours := total[f"core_hours_lost_to_{cause}"])]
    return [*lines, *[f"  core-hours lost: {', '.join(lost)}"] * bool(lost), *_left_out(data)]


def _groups(data: Data) -> list[str]:
    groups, total = data["groups"], data["total"]
    shown = [name for name in _RESOURCES if total[f"{name}_requested"] != 0]
    rows = [
        [
            group["name"] or "(unknown)",
            group["jobs"],
            f"{group['jobs_failed'] / group['jobs']:4.0%}" if group["jobs"] else "",
            duration(group["mean_run_seconds"]),
            *(_against(group, name) for name in shown),
            _hours(sum(group[f"core_hours_lost_to_{cause}"] for cause in _LOSSES)),
        ]
        for group in groups[:MOST_ROWS]
    ]
    for column in range(3, len(rows[0])):
        width = max(len(row[column]) for row in rows)
        for row in rows:
            row[column] = row[column].rjust(width)
    headings = [data["by"].upper(), "JOBS", "FAILED", "RUN", *(_RESOURCES[name][0] for name in shown), "LOST"]
    return [
        *table(headings, rows).split("\n"),
        *[f"... and {len(groups) - MOST_ROWS:,} more, which --csv and --json list"] * (len(groups) > MOST_ROWS),
        "Figures are used/requested, the largest waste first. RUN is a successful job's mean, and LOST is core-hours.",
    ]


def _advice(data: Data) -> list[str]:
    lines = []
    for each in data["advice"][:MOST_ADVICE]:
        owner = f" of {each['owner']}" if each["owner"] else ""
        lines += [f"{each['submit_file'] or each['executable']} ({_jobs(each['jobs'])}{owner}):"]
        if each["shares_its_file"]:
            asked = f"request_cpus = {each['cpus']:g}" + f" and request_gpus = {each['gpus']:g}"
            lines.append(f"  Only for those with {asked}. Its other jobs may need more.")
        for change in each["changes"]:
            lines += textwrap.wrap(change["reason"], 100, initial_indent="  ", subsequent_indent="  ")
            lines += [f"    {line}" for line in change["lines"]]
    if len(data["advice"]) > MOST_ADVICE:
        lines.append(f"... and advice for {len(data['advice']) - MOST_ADVICE:,} more kinds of job, which --json lists")
    for each in data["no_advice"]:
        lines += textwrap.wrap(f"No advice for {_jobs(each['jobs'])}: {each['reason']}.", 100, subsequent_indent="  ")
    return lines
