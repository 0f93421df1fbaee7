"""The text that a limit's name adds to `poolwatch limits explain`: who holds it, and who waits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from poolwatch.output import printable, table
from poolwatch.units import duration

MOST_ROWS = 20


def sections(limit: dict[str, Any]) -> list[str]:
    holders = [
        [
            *(each["user"], each["job"] or "no job yet", each["schedd"] or "-", each["machine"], each["claim"]),
            *(duration(each[key]) if each[key] is not None else "-" for key in ("running_seconds", "stalled_seconds")),
        ]
        for each in limit["holders"] or []
    ]
    outside = [
        [each["users"], each["host"] or "reserved, or not listed", each["seats"]] for each in limit["outside"] or []
    ]
    fits = {True: "yes", False: "no", None: None}
    waiters = [
        [each["user"], each["jobs"], each["example"], each["schedd"], each["claim"], fits[each["fits"]]]
        for each in limit["waiters"] or []
    ]
    found = [
        _section("held in the pool", "USER JOB SCHEDD MACHINE CLAIM RUNNING STALLED", holders, limit["holders"]),
        _section("held outside the pool, or with no claim", "USER HOST SEATS", outside, limit["outside"])
        * (limit["kind"] == "license"),
        _section("waiting", "USER JOBS SUCH_AS SCHEDD CLAIM FITS_NOW", waiters, limit["waiters"]),
        "\n".join(printable(f"  not seen: {problem}") for problem in limit["problems"]),
    ]
    return [each for each in found if each]


def _section(title: str, headings: str, rows: Sequence[Sequence[object]], data: object) -> str:
    if not rows:
        return f"  {title}: {'unknown' if data is None else 'none'}"
    more = [f"and {len(rows) - MOST_ROWS:,} more, which --json has"] * (len(rows) > MOST_ROWS)
    lines = [*table(headings.split(), rows[:MOST_ROWS]).splitlines(), *more]
    return "\n".join([f"  {title}:", *(f"    {line}" for line in lines)])
