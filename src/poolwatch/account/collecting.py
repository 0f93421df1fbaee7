"""One cycle of `account collect`: add the jobs that have reached this host's history since the last."""

from __future__ import annotations

import os
import pwd
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from poolwatch.account import booking, store
from poolwatch.account.entries import Reader
from poolwatch.account.settings import Settings
from poolwatch.condor import tools
from poolwatch.errors import GapError, PoolwatchError
from poolwatch.installation import ACCOUNTS, USER
from poolwatch.jobs.sources import rotation, schedds
from poolwatch.jobs.sources.rotation import Opened, Place
from poolwatch.units import when

INTERVAL, _READS_FOR, _DAY = 60, 40, 86400
_GAP_FAILS_FOR = 7 * _DAY
_YIELDS_FOR = 900  # to a report of single jobs, which locks a large store for minutes


class History(NamedTuple):
    files: Sequence[Opened] = ()
    is_public: bool = True
    most_rotated: int = 2
    is_kept: bool = True


def open_history(stack: ExitStack) -> Callable[[], History]:
    """Root opens it, whatever its mode, before the cycle becomes the user poolwatch. An error waits for the cycle."""
    try:
        name, most = (_setting(each) for each in ("HISTORY", "MAX_HISTORY_ROTATIONS"))
        if not name:
            return lambda: History(is_kept=False)
        files = rotation.open_all(Path(name), stack)
        found = History(files, rotation.is_public(Path(name)), int(most) if most.isdecimal() else 2)
        _make_folder()
    except (OSError, tools.ToolError) as error:
        failure = PoolwatchError(f"cannot read the history: {error}")

        def fail() -> History:
            raise failure

        return fail
    return lambda: found


def _setting(name: str) -> str:
    """As the schedd reads it."""
    try:
        return tools.output(["condor_config_val", "-subsystem", "SCHEDD", name]).strip()
    except tools.ToolError as error:
        if "Not defined" in str(error):
            return ""
        raise


def _make_folder() -> None:
    """A removal leaves the store to root."""
    with suppress(KeyError):  # the cycle then says that the user is missing
        account = pwd.getpwnam(USER)
        if os.geteuid() == 0 and not (ACCOUNTS.parent.exists() and ACCOUNTS.parent.stat().st_uid == account.pw_uid):
            ACCOUNTS.parent.mkdir(exist_ok=True)
            ACCOUNTS.parent.chmod(0o755)
            for path in (*ACCOUNTS.parent.glob(f"{ACCOUNTS.name}*"), ACCOUNTS.parent):
                os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def collect(history: History, settings: Settings, path: Path, now: float) -> str:
    """Gives a summary. A backlog is left to the next cycles."""
    if not history.is_kept:
        return "the schedd keeps no history"
    mode, until = 0o644 if history.is_public else 0o600, time.monotonic() + _READS_FOR
    store.create(path, 0o600)
    with store.opened(path, to_write=True) as opened:
        path.chmod(mode)
        is_recent = 0 <= now - (store.note(opened, "collected") or 0) < _YIELDS_FOR
        try:
            added, is_whole = _catch_up(opened, history, until, now)
            if is_whole and not 0 <= now - (store.note(opened, "tidied") or 0) < _DAY:
                _tidy(opened, settings, until, now)
        except sqlite3.OperationalError as error:
            if not (is_recent and "locked" in str(error)):
                raise
            return "left the new jobs for the next cycle, since the store is in use"
    return f"added {added} jobs"


def _catch_up(opened: sqlite3.Connection, history: History, until: float, now: float) -> tuple[int, bool]:
    reader, added = Reader(), 0
    place, collected = Place(*store.note(opened, "place") or ()), store.note(opened, "collected")
    # With no place yet, only a full set of rotated files can have pushed one out.
    is_lost = not rotation.has(history.files, place) if place.file else len(history.files) > history.most_rotated
    is_lost &= bool(place.file or collected)
    for ads, reached in rotation.after(history.files, place):
        entries = reader.batch(ads).entries
        with store.transaction(opened):
            added += booking.enter(opened, entries)
            if is_lost:
                schedd = entries[0].labels.schedd if entries else schedds.setting("FULL_HOSTNAME")
                begins, ends = (
                    store.note(opened, "reached") or 0,
                    min((each.run.ended for each in entries), default=now),
                )
                begins = max(begins, collected or 0)
                opened.execute("INSERT INTO gaps VALUES (?, ?, ?, ?)", (schedd, min(begins, ends), int(ends), int(now)))
            store.set_note(opened, "place", reached)
            if entries:
                store.set_note(opened, "reached", entries[-1].run.ended)
        is_lost = False
        if time.monotonic() > until:
            return added, False
    if not is_lost:  # or the gap has yet to end
        with store.transaction(opened):
            store.set_note(opened, "collected", int(now))
    return added, True


def _tidy(opened: sqlite3.Connection, settings: Settings, until: float, now: float) -> None:
    is_done = False
    while not is_done and time.monotonic() < until:
        with store.transaction(opened):
            is_done = booking.forget(opened, now - settings.keep_days * _DAY)
    if is_done:
        store.check(opened)
        with store.transaction(opened):
            store.set_note(opened, "tidied", int(now))


def fail_on_a_gap(path: Path, now: float) -> None:
    if not path.exists():
        return
    with store.opened(path, to_write=True) as opened:
        recent = "SELECT begins, ends FROM gaps WHERE noticed > ? ORDER BY noticed DESC"
        if gap := opened.execute(recent, [now - _GAP_FAILS_FOR]).fetchone():
            raise GapError(
                f"the accounts may lack jobs that ended from {when(gap[0])} to {when(gap[1])}, since their history was"
                " rotated away unread: raise MAX_HISTORY_LOG, and give any copies of the history of that time"
                " to `poolwatch account import`"
            )
