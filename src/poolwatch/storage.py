"""Small JSON files that carry a format version and are replaced whole."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from poolwatch import ending
from poolwatch.errors import DiskFullError, PoolwatchError

FORMAT = 1


def save(path: Path, content: dict[str, Any]) -> None:
    replace(path, json.dumps({"format": FORMAT, **content}))


def save_in_parts(path: Path, parts: Iterable[dict[str, Any]]) -> None:
    """A line each, for what is too large to hold as text too."""
    replace(path, (json.dumps({"format": FORMAT, **part}) + "\n" for part in parts))


def replace(path: Path, text: str | Iterable[str], durable: bool = False) -> None:
    """The caller holds the job's lock, so one scratch name is enough and a killed writer leaves no litter."""
    with writing_in(path.parent), ending.scratch(path.with_suffix(".new")) as scratch:
        with scratch.open("w", encoding="utf-8") as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            if durable:
                os.fsync(file)
        scratch.chmod(0o644)
        scratch.replace(path)


def overwrite(path: Path, content: dict[str, Any]) -> None:
    """Within the block that the file already has, which needs no free space. A reader may see it half written."""
    with writing_in(path.parent), path.open("r+") as file:
        file.write(json.dumps({"format": FORMAT, **content}))
        file.truncate()


@contextmanager
def writing_in(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(f"cannot write in {directory} ({error.strerror}): free some space there") from error
        raise PoolwatchError(f"cannot write {error.filename or directory} ({error.strerror}): run site.yml") from error


def load(path: Path) -> dict[str, Any] | None:
    """None for a file that is absent, damaged or of another format: the next cycle rebuilds these."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) and content.pop("format", None) == FORMAT else None


def load_parts(path: Path) -> Iterator[dict[str, Any]]:
    """As far as the file is whole."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        for part in map(json.loads, file):
            if isinstance(part, dict) and part.pop("format", None) == FORMAT:
                yield part
