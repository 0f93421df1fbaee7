"""The totals of `poolwatch load -allusers`, and the table of `poolwatch load --wasteful`."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from poolwatch.jobs import waste_kinds
from poolwatch.load.table import WIDTH, job_names
from poolwatch.output import table
from poolwatch.units import duration, size

if TYPE_CHECKING:
    from poolwatch.load.job_load import JobLoad


def _against(used: float | None, requested: float | None, is_memory: bool = False) -> str:
    if not requested or used is None:
        return "-" if requested == 0 else "?"
    return f"{size(used * 2**20)}/{size(requested * 2**20)}" if is_memory else f"{used:,.1f}/{requested:,g}"


def totals(owners: Sequence[Mapping[str, Any]], whole: Mapping[str, Any]) -> str:
    rows = [
        [
            row["owner"] or "(unknown)",
            row["jobs"],
            row["running"],
            _against(row["cpus_used"], row["cpus_requested"]),
            _against(row["memory_used_mb"], row["memory_requested_mb"], is_memory=True),
            _against(row["gpus_used"], row["gpus_requested"]),
            row["stalled"],
            row["wasteful"],
        ]
        for row in (*owners, *[{**whole, "owner": "Total"}] * (len(owners) > 1))
    ]
    return table(["OWNER", "JOBS", "RUNNING", "CORES", "PEAK-MEM", "GPUS", "STALLED", "WASTEFUL"], rows)


def wastes(loads: Sequence[JobLoad], now: int) -> str:
    found = [(name, load, waste) for name, load in zip(job_names(loads), loads) for waste in load.waste_details]
    rows = [
        [
            name,
            load.owner,
            each["kind"],
            waste_kinds.use(each),
            duration(max(now - each["since"], 0)),
            waste_kinds.wasted(each),
        ]
        for name, load, each in found
    ]
    notes = [
        textwrap.fill(f"{name}: the job {kind.meaning}. {kind.fix}", WIDTH, subsequent_indent="  ")
        for name, kind in waste_kinds.KINDS.items()
        if any(waste["kind"] == name for _, _, waste in found)
    ]
    return "\n".join([table(["JOB", "OWNER", "KIND", "USES", "FOR", "WASTED"], rows), "", *notes])
