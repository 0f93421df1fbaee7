"""The SQLite file of the accounts: its format, and how it is made and opened."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from poolwatch import ending
from poolwatch.account.days import SUMS
from poolwatch.account.entries import Run
from poolwatch.errors import DiskFullError, PoolwatchError

FORMAT, _APPLICATION = 1, 0x70776163

_PATIENCE = 30
_CHECKED_WHENEVER_READ = 2**25  # a larger store is checked once a day, by its cron job

_TOTALS = f"(day INTEGER, label INTEGER, {', '.join(f'{name} NUMERIC' for name in SUMS)}, PRIMARY KEY (day, label))"
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE schedds (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY, schedd TEXT, owner TEXT, "group" TEXT, project TEXT, gpu_model TEXT,
    UNIQUE (schedd, owner, "group", project, gpu_model));
CREATE TABLE slots (id INTEGER PRIMARY KEY, recorded TEXT UNIQUE);
CREATE TABLE calendar (day INTEGER, next_day INTEGER, PRIMARY KEY (day, next_day)) WITHOUT ROWID;
CREATE TABLE gaps (schedd TEXT, begins INTEGER, ends INTEGER, noticed INTEGER);
-- Every job that was ever counted.
CREATE TABLE seen (
    schedd INTEGER, submitted INTEGER, cluster INTEGER, process INTEGER,
    PRIMARY KEY (schedd, submitted, cluster, process)) WITHOUT ROWID;
-- The single jobs that are still kept.
CREATE TABLE jobs (label INTEGER, slot INTEGER, {", ".join(f"{name} NUMERIC" for name in Run._fields)});
-- The totals of all jobs, and again of those that are no longer kept.
CREATE TABLE days {_TOTALS} WITHOUT ROWID;
CREATE TABLE forgotten_days {_TOTALS} WITHOUT ROWID;
"""


def create(path: Path, mode: int = 0o666) -> None:
    """Unless something has that name. It appears whole, so an empty file is always a damaged one."""
    if os.path.lexists(path):
        return
    with _told(path), ending.scratch(path.with_name(f".{path.name}.{os.getpid()}")) as scratch:
        scratch.unlink(missing_ok=True)
        scratch.touch(mode)
        with closing(sqlite3.connect(scratch)) as new:
            new.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        with suppress(FileExistsError):
            os.link(scratch, path)


@contextmanager
def opened(path: Path, to_write: bool = False) -> Iterator[sqlite3.Connection]:
    """A reader opens it to write where it may, since only then can SQLite undo a write that was cut short."""
    with _told(path):
        if not os.access(path, os.R_OK | os.W_OK * to_write) or not path.is_file():
            raise _closed(path, to_write)
        address = f"{path.absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)) as store:
            application, version = (
                store.execute(f"PRAGMA {each}").fetchone()[0] for each in ("application_id", "user_version")
            )
            if application != _APPLICATION:
                raise sqlite3.DatabaseError("it is empty" if not path.stat().st_size else "it is another program's")
            if version != FORMAT:
                raise PoolwatchError(
                    f"{path} is of format {version}, and this release reads {FORMAT}: upgrade poolwatch"
                )
            if path.stat().st_size < _CHECKED_WHENEVER_READ and not to_write:
                check(store)
            yield store


def check(store: sqlite3.Connection) -> None:
    if (verdict := store.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))


def _closed(path: Path, to_write: bool) -> PoolwatchError:
    if not os.path.lexists(path) or path.is_dir():
        return PoolwatchError(
            f"there is no store {path}: run this on an access point that site.yml has deployed, give one with --store,"
            " or make one with `poolwatch account import`"
        )
    return PoolwatchError(f"you may not {'write' if to_write else 'read'} {path}: use sudo, or give --store")


@contextmanager
def _told(path: Path) -> Iterator[None]:
    """Python 3.9 has SQLite's words and not its codes."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        said = str(error)
        if "is full" in said or "I/O error" in said:
            raise DiskFullError(f"cannot write in {path.parent} ({said}): free some space there") from error
        if "locked" in said:
            raise PoolwatchError(f"{path} is locked by another program: try again once that has ended") from error
        if "readonly" in said or "unable to open" in said:
            fix = "its writer was cut short, or its folder is not yours: try again in a minute, or as its owner"
            raise PoolwatchError(f"cannot use {path} ({said}), so {fix}") from error
        raise PoolwatchError(
            f"{path} is damaged or is no store ({said}), and is left as it is: put a copy in its place, or move it"
            " away and import the histories that you still have"
        ) from error


@contextmanager
def transaction(store: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    store.execute(f"BEGIN {kind}")
    try:
        yield
        store.execute("COMMIT")
    finally:
        if store.in_transaction:
            store.execute("ROLLBACK")


def note(store: sqlite3.Connection, name: str) -> Any:  # noqa: ANN401
    found = store.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
    return json.loads(found[0]) if found else None


def set_note(store: sqlite3.Connection, name: str, value: object) -> None:
    store.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(value)])


def copy(path: Path, target: Path) -> None:
    """As it stood at one moment, even while its cron job writes."""
    if os.path.lexists(target):
        raise PoolwatchError(f"{target} exists, and is not overwritten: give the copy another name")
    with opened(path) as store, ending.scratch(target.with_name(f".{target.name}.{os.getpid()}")) as scratch:
        scratch.touch(path.stat().st_mode & 0o666, exist_ok=False)
        with closing(sqlite3.connect(scratch)) as other:
            store.backup(other)
        os.link(scratch, target)
