"""A schedd's history: how far back it goes, where reading it stops, and its files where they are on this host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID_EXPRESSION
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query, schedds

# Jobs enter the history as they end, give or take this much.
DISORDER = 3600

# A read of fewer jobs than this was stopped by no limit of the site's, and was no long backlog.
FEW = 100

_REMEMBERED = 10
_ROTATED = re.compile(r"\.\d{8}T\d{6}")
_GLOBAL_ID = re.compile(r'\nGlobalJobId = "(.*)"')


def ended_before(moment: float) -> str:
    """Where reading back stops. A job that was left in the queue enters the history long after its end."""
    left = 'unparse(LeaveJobInQueue) != "false" && unparse(LeaveJobInQueue) != ""'
    return f"(EnteredCurrentStatus < {int(moment - DISORDER)} && !({left}))"


class Cursor:
    """The newest jobs that have been read, by id or global id: several, so that a damaged record loses no place.

    It is no time, since a new record may be of a job that ended long ago.
    """

    def __init__(self, newest: Iterable[str] = ()) -> None:
        self.newest = list(newest)

    def until(self, at_first: str) -> str:
        """Where reading back stops."""
        tests = (
            f"{'GlobalJobId' if '#' in each else JOB_ID_EXPRESSION} =?= {tools.quote(each)}" for each in self.newest
        )
        return " || ".join(tests) or at_first

    def following(self, ads: Iterable[str]) -> Iterator[str]:
        """It moves as the newest jobs come, so that a read that breaks off gives none of them again."""
        moved = 0
        for text in ads:
            if moved < _REMEMBERED and (found := _GLOBAL_ID.search(text)):
                self.newest[:] = [*self.newest[:moved], found[1], *self.newest[moved:]][:_REMEMBERED]
                moved += 1
            yield text


def _first(selection: Selection, expression: str, *options: str) -> object:
    whole = replace(selection, words=(), constraints=(), all_users=True, timeout=min(selection.timeout, 10))
    try:
        rows = list(query.history(whole, options=[*options, "-limit", "1"]).rows([expression]))
    except tools.ToolError:  # reading it then fails too, and says why
        return None
    return rows[0][0] if rows else None


def begins(selection: Selection) -> float | None:
    """When the oldest job that it still has ended. By default a schedd keeps only 60 MB."""
    ended = _first(selection, "EnteredCurrentStatus", "-forwards")
    return ended if isinstance(ended, (int, float)) else None


def newest_id(selection: Selection) -> str | None:
    """None where the schedd keeps no history, or has none yet."""
    job_id = _first(selection, JOB_ID_EXPRESSION)
    return job_id if isinstance(job_id, str) else None


def most_scanned(selection: Selection) -> int | None:
    """A schedd looks no further back than this many jobs for another host, and does not say when it stops there."""
    limit = schedds.setting("HISTORY_HELPER_MAX_HISTORY", selection) or ""
    return int(limit) - 1 if limit.isdecimal() else None


def only_its_last(limit: int, fix: str = "raise") -> str:
    return f"it gives other hosts only its last {limit:,} jobs: {fix} HISTORY_HELPER_MAX_HISTORY"


def rotated(path: Path) -> list[Path]:
    """The oldest first."""
    return sorted(each for each in path.parent.iterdir() if _ROTATED.fullmatch(each.name.removeprefix(path.name)))


def local_files(knob: str, since: float) -> list[Path] | None:
    """Those that may hold jobs since then, oldest first. None if they cannot be read here."""
    name = None if schedds.setting("SCHEDD_HOST") else schedds.setting(knob)
    if not name or "SCHEDD" not in (schedds.setting("DAEMON_LIST") or "").upper():
        return None
    path = Path(name)
    try:
        found = [each for each in (*rotated(path), path) if each.exists() and each.stat().st_mtime >= since]
        for each in found:
            each.open().close()
    except OSError:
        return None
    return found
