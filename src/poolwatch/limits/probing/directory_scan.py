"""List the files in a directory that a user named: inside the volume, on its device, following no link."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

MOST_FILES = 200_000
DEEPEST = 64

_STATX_BTIME, _AT_SYMLINK_NOFOLLOW, _STATX_SIZE, _BTIME_OFFSET = 0x800, 0x100, 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None)


class NoCreditError(Exception):
    """The directory earns no credit, for this reason."""


class File(NamedTuple):
    size: int  # on disk, so a sparse file counts for what it takes
    modified: float
    born: float | None  # at the latest; None where the file system does not say


def files_of(volume: str, directory: str, owner: int, since: float, deadline: float) -> dict[int, File]:
    """The owner's regular files, by inode. Births are looked up only where they may be after `since`."""
    path = PurePosixPath(directory)
    if ".." in path.parts or not path.is_relative_to(volume):
        raise NoCreditError("its directory is not inside the volume")
    found: dict[int, File] = {}
    try:
        with ExitStack() as opened:
            folder = os.open(volume, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, folder)
            device = os.fstat(folder).st_dev
            for part in path.relative_to(volume).parts:
                folder = opened.enter_context(_entered(folder, part, device))
            for parent, name, status in _entries(folder, device, deadline):
                if stat.S_ISREG(status.st_mode) and status.st_uid == owner and status.st_dev == device:
                    born = status.st_ctime if status.st_ctime < since else _birth(parent, name)
                    found[status.st_ino] = File(512 * status.st_blocks, status.st_mtime, born)
                if len(found) > MOST_FILES:
                    raise NoCreditError(f"its directory has over {MOST_FILES:,} files")
    except (OSError, ValueError) as error:
        raise NoCreditError(f"its directory cannot be read: {getattr(error, 'strerror', error)}") from error
    return found


@contextmanager
def _entered(parent: int, name: str, device: int) -> Iterator[int]:
    # Looked at first, since opening another file system's mount point could hang.
    if os.stat(name, dir_fd=parent, follow_symlinks=False).st_dev != device:
        raise NoCreditError("its directory crosses to another file system")
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)


def _entries(folder: int, device: int, deadline: float, depth: int = 0) -> Iterator[tuple[int, str, os.stat_result]]:
    if depth > DEEPEST:
        raise NoCreditError(f"its directory is over {DEEPEST} levels deep")
    with os.scandir(folder) as entries:
        for entry in entries:
            if time.monotonic() > deadline:
                raise NoCreditError("its directory took too long to walk")
            with suppress(FileNotFoundError):  # the job removed it meanwhile
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    with _entered(folder, entry.name, device) as child:
                        yield from _entries(child, device, deadline, depth + 1)
                else:
                    yield folder, entry.name, status


def _birth(folder: int, name: str) -> float | None:
    """The one time that a user cannot set. Python's own stat does not have it."""
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if not _statx or _statx(folder, os.fsencode(name), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return None
    seconds: int = struct.unpack_from("q", answer, _BTIME_OFFSET)[0]
    return seconds if struct.unpack_from("I", answer)[0] & _STATX_BTIME else None
