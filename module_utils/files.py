"""Replace files whole, and describe the change for --diff."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

HEADER = "Managed by poolwatch: change the inventory and run site.yml, not this file."


def read(path: Path) -> str | None:
    return path.read_text("utf-8", "surrogateescape") if path.exists() else None


def is_owned_by(user: str, path: Path, mode: int) -> bool:
    try:
        return (path.owner(), path.stat().st_mode & 0o7777) == (user, mode)
    except (FileNotFoundError, KeyError):  # absent, or its owner is no user
        return False


def write(path: Path, content: str | None, mode: int = 0o644, owner: tuple[int, int] | None = None) -> None:
    """None removes the file. The scratch name starts with a dot, which HTCondor and cron both pass over."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".poolwatch-", suffix="~")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            if owner:
                os.fchown(descriptor, *owner)
            os.fsync(descriptor)
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)


@dataclass(frozen=True)
class Change:
    """A file that is to be ours and readable by all."""

    path: Path
    before: str | None
    after: str | None
    wrong_access: bool

    @classmethod
    def to(cls, path: Path, content: str | None) -> Change:
        before = read(path)
        access = (path.stat().st_mode & 0o7777, path.stat().st_uid) if before is not None else None
        return cls(path, before, content, access not in (None, (0o644, os.geteuid())))

    @property
    def needed(self) -> bool:
        return self.before != self.after or self.wrong_access

    @property
    def diff(self) -> dict[str, str]:
        name = str(self.path)
        return {"before_header": name, "after_header": name, "before": self.before or "", "after": self.after or ""}

    def apply(self) -> None:
        if self.needed:
            write(self.path, self.after)

    def undo(self) -> None:
        if self.needed:
            write(self.path, self.before)
