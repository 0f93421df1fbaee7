"""The text of `poolwatch machines`: the whole, the worst machines, then each suspect and how to take it out."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from poolwatch.condor import startds
from poolwatch.jobs import period
from poolwatch.machines.ranking import Verdict
from poolwatch.machines.shared import Shared
from poolwatch.output import printable, table

_OTHERS_SHOWN, _WIDTH = 10, 100
_HEADINGS = ("MACHINE", "RUNS", "FAILED", "HELD", "RESTARTED", "LATELY", "ELSEWHERE", "TIME", "")
_LEGEND = (
    "FAILED includes HELD and RESTARTED. LATELY is the share of its latest runs that failed, and\n"
    "ELSEWHERE that of the same jobs on sound machines. TIME is its run time against theirs."
)


def summary(verdicts: Sequence[Verdict], common: Sequence[Shared], covered: Mapping[str, Any], shows_all: bool) -> str:
    if not verdicts:
        return "No run on an execute point was found. Try a longer --since."
    suspects = [each for each in verdicts if each.suspect]
    shown = verdicts if shows_all else verdicts[: len(suspects) + _OTHERS_SHOWN]
    lines = [
        f"{len(suspects) or 'None'} of {len(verdicts):,} machines {'are' if len(suspects) > 1 else 'is'} suspect."
        f" {sum(each.failed for each in verdicts):,} of {sum(each.jobs for each in verdicts):,} runs failed.",
        *map(printable, period.shortfall(covered)),
        *(printable(str(each)) for each in common),
        "",
        table(_HEADINGS, [_row(each) for each in shown]),
        *[f"--all lists {len(verdicts) - len(shown):,} more."] * (len(shown) < len(verdicts)),
        _LEGEND,
    ]
    return "\n".join([*lines, *(line for each in suspects for line in _details(each))])


def _row(each: Verdict) -> list[object]:
    rates = (
        None if rate is None else f"{rate:4.0%}" for rate in (each.recent_failure_rate, each.failure_rate_elsewhere)
    )
    pace = None if each.slowness is None else f"{each.slowness:.1f}x"
    state = f", {each.state}".replace("_", " ") if startds.named(each.state).meaning else ""
    return [
        each.name,
        each.jobs,
        each.failed,
        each.held,
        each.restarted,
        *rates,
        pace,
        "suspect" * each.suspect + state,
    ]


def _details(suspect: Verdict) -> Iterator[str]:
    yield f"\n{printable(suspect.name)}:"
    yield textwrap.fill(
        printable(suspect.evidence), _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    if meaning := startds.named(suspect.state).meaning:
        yield f"  {meaning}"
    if suspect.command:
        yield f"  To take it out once its running jobs have ended, as an administrator:\n    {suspect.command}"
    if suspect.undo_command:
        when = "after they have ended and it" if suspect.command else "once it has no job and"
        yield f"  To put it back, {when} is mended:\n    {suspect.undo_command}"
