"""The files in which a central manager keeps each limit's inputs and value, a line for each cycle.

A line is a checksum and a JSON array that begins with the format, so damage costs only the lines that it touches.
"""

from __future__ import annotations

import json
import os
import shutil
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from poolwatch import storage
from poolwatch.errors import DiskFullError, PoolwatchError
from poolwatch.installation import STATE_DIR

DIRECTORY = STATE_DIR / "limits-record"
FORMAT = 1
MOST_FOR_ONE, MOST_FOR_ALL = 3 * 2**20, 128 * 2**20
CYCLE = 60

_RETIRED_AFTER = 86400
_MOST_GAPS = 50  # which fit in one block
_USUAL_LINE = 100


class Entry(NamedTuple):
    """New fields go at the end, with a default."""

    time: int
    lifetime: int  # from the last good figure to the expiry that the negotiator has
    floor: int
    unit_bytes: int
    shadow: bool
    heard: int | None = None  # when the collector got the ad
    limit: int | None = None
    applied: int | None = None  # `heard` of the last figure that `apply` has in force, or 0; None in shadow mode
    issued: int | None = None
    in_use: int | None = None
    covered: int | None = None
    free: int | None = None
    credit: int | None = None
    reserve: int | None = None
    claimed: int | None = None
    waiting: int | None = None
    waiting_at_floor: int | None = None
    all_schedds: bool = True
    reason: str | None = None
    overridden: float | None = None  # the negotiator's value, while that is not poolwatch's
    set_at: str | None = None


class Record(NamedTuple):
    entries: list[Entry]
    gaps: list[tuple[int, int]]  # the first and last of cycles that ran, and whose lines are lost
    damaged: int


def _paths(name: str) -> tuple[Path, Path]:
    """The older half, and the newer."""
    return DIRECTORY / f"{name}-old.log", DIRECTORY / f"{name}-new.log"


def _gaps_path() -> Path:
    return DIRECTORY / "gaps.json"


def add(entries: Mapping[str, Entry], now: int) -> None:
    """The caller holds the job's lock. What cannot be written is noted as a gap, lest it be taken for a dead cron."""
    most = min(MOST_FOR_ONE, MOST_FOR_ALL // max(len(entries), 1))
    failure = None
    try:
        with storage.writing_in(DIRECTORY):
            if not _gaps_path().exists():
                DIRECTORY.mkdir(exist_ok=True)
                DIRECTORY.chmod(0o755)
                storage.save(_gaps_path(), {"gaps": []})
            _retire_all_but(entries, now)
    except PoolwatchError as error:
        failure = error
    for name, entry in entries.items():
        try:
            with storage.writing_in(DIRECTORY):
                _append(name, _line(entry), most // 2)
        except PoolwatchError as error:
            failure = error
    if failure:
        note_gap(now)
        raise failure


def note_gap(now: int) -> None:
    gaps = _gaps()
    first = gaps.pop()[0] if gaps and 0 <= now - gaps[-1][1] < 2 * CYCLE else now
    content = {"gaps": [*gaps, (first, now)][-_MOST_GAPS:]}
    with suppress(PoolwatchError):
        try:
            storage.save(_gaps_path(), content)
        except DiskFullError:
            storage.overwrite(_gaps_path(), content)


def remove() -> None:
    shutil.rmtree(DIRECTORY, ignore_errors=True)


def _line(entry: Entry) -> bytes:
    text = json.dumps([FORMAT, *entry], separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _append(name: str, line: bytes, most: int) -> None:
    old, new = _paths(name)
    if new.exists() and new.stat().st_size + len(line) >= most:
        new.replace(old)
    with new.open("a+b", buffering=0) as file:
        if not (size := file.seek(0, os.SEEK_END)):
            new.chmod(0o644)
        elif os.pread(file.fileno(), 1, size - 1) != b"\n":  # a crash in mid-write
            line = b"\n" + line
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(size)
            raise


def _retire_all_but(names: Collection[str], now: int) -> None:
    """A day later, so that a run with other settings by mistake loses nothing."""
    for name in {path.name.rpartition("-")[0] for path in DIRECTORY.glob("*.log")} - set(names):
        paths = [path for path in _paths(name) if path.exists()]
        if all(path.stat().st_mtime < now - _RETIRED_AFTER for path in paths):
            for path in paths:
                path.unlink()


def _gaps() -> list[tuple[int, int]]:
    try:
        return [(int(first), int(last)) for first, last in (storage.load(_gaps_path()) or {}).get("gaps", [])]
    except (TypeError, ValueError):
        return []


def read(name: str) -> Record:
    entries: list[Entry] = []
    gaps, damaged, lost = _gaps(), 0, 0
    for line in (line for path in _paths(name) for line in _lines(path)):
        if entry := _entry(line):
            entries.append(entry)
            lost = 0
            continue
        damaged += 1
        lost += max(len(line) // _USUAL_LINE, 1)  # damage may have taken the line ends too
        if entries:
            gaps.append((entries[-1].time + CYCLE, entries[-1].time + CYCLE * lost))
    return Record(entries, gaps, damaged)


def _lines(path: Path) -> list[bytes]:
    try:
        return [line for line in path.read_bytes().split(b"\n") if line]
    except FileNotFoundError:
        return []


def _entry(line: bytes) -> Entry | None:
    checksum, _, text = line.partition(b" ")
    if checksum != b"%08x" % zlib.crc32(text) or not text.startswith(b"[%d," % FORMAT):
        return None
    return Entry(*json.loads(text)[1 : 1 + len(Entry._fields)])
