"""A change to one of our files: described for --diff, checked against Puppet, noted for rollback, and made."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ..module_utils import files, journal, puppet


@dataclass(frozen=True)
class Change:
    """The file is to be root's and readable by all."""

    path: Path
    before: str | None
    after: str | None
    wrong_access: bool

    @classmethod
    def to(cls, path: Path, content: str | None) -> Change:
        if content is not None:
            puppet.refuse_if_purged(path)
        before = files.read(path)
        access = (path.stat().st_mode & 0o7777, path.stat().st_uid) if before is not None else None
        return cls(path, before, content, access not in (None, (0o644, os.geteuid())))

    @property
    def needed(self) -> bool:
        return self.before != self.after or self.wrong_access

    @property
    def diff(self) -> dict[str, str]:
        name = str(self.path)
        return {"before_header": name, "after_header": name, "before": self.before or "", "after": self.after or ""}

    def apply(self, daemon: str | None = None) -> None:
        if self.needed:
            journal.note(self.path, daemon)
            files.write(self.path, self.after)

    def undo(self) -> None:
        if self.needed:
            files.write(self.path, self.before)
