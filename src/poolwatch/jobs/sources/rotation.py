"""Follow the files of this host's history through their rotations, so that no record is missed unnoticed."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from poolwatch.jobs.sources import ad_texts, history

_HEAD, _BATCH = 2**16, 2**23


class Place(NamedTuple):
    """Where reading stopped. A file is known by its first record, since its name changes and its inode is reused."""

    file: str = ""
    offset: int = 0


class Opened(NamedTuple):
    file: BinaryIO
    mark: str


def _end_of_last_record(data: bytes) -> int:
    """The schedd may be in the middle of writing the next."""
    banner = data.rfind(b"\n***", 0, max(data.rfind(b"\n"), 0))
    return data.find(b"\n", banner + 1) + 1 if banner >= 0 else 0


def _mark(file: BinaryIO) -> str:
    head = file.read(_HEAD)
    first, banner, _ = head.partition(b"\n***")
    return hashlib.sha256(first).hexdigest()[:32] if banner or len(head) == _HEAD else ""


def open_all(path: Path, stack: ExitStack) -> list[Opened]:
    """Those that hold a record, oldest first. Once they are open, a rotation takes nothing away.

    The current one is opened first: if it is rotated meanwhile, it is met twice, and not missed.
    """
    files: dict[int, BinaryIO] = {}
    with suppress(FileNotFoundError):
        current = stack.enter_context(path.open("rb"))
        files[os.fstat(current.fileno()).st_ino] = current
    older: dict[int, BinaryIO] = {}
    for each in history.rotated(path):
        with suppress(FileNotFoundError):
            file = stack.enter_context(each.open("rb"))
            older[os.fstat(file.fileno()).st_ino] = file
    return [Opened(file, mark) for file in {**older, **files}.values() if (mark := _mark(file))]


def is_public(path: Path) -> bool:
    """Whether every user can read it. One that has yet to be written will be as the last was."""
    newest = next((each for each in (path, *reversed(history.rotated(path))) if each.exists()), None)
    folders = all(each.stat().st_mode & stat.S_IXOTH for each in path.resolve().parents)
    return folders and bool(not newest or newest.stat().st_mode & stat.S_IROTH)


def has(files: Sequence[Opened], place: Place) -> bool:
    return any(each.mark == place.file for each in files)


def after(files: Sequence[Opened], place: Place) -> Iterator[tuple[list[str], Place]]:
    """Batches of ads, each with the place at its end. From the oldest file, if the place is in none."""
    start = next((index for index, each in enumerate(files) if each.mark == place.file), 0)
    for file, mark in files[start:]:
        offset = place.offset if mark == place.file else 0
        offset = 0 if offset > os.fstat(file.fileno()).st_size else offset  # it was cut, and written anew
        while data := os.pread(file.fileno(), _BATCH, offset):
            if not (end := _end_of_last_record(data) or len(data) * (len(data) == _BATCH)):
                break
            offset += end
            yield list(ad_texts.of_history([data[:end].decode(errors="replace")])), Place(mark, offset)
