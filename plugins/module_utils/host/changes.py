"""A change to one of our files: described for --diff, checked against Puppet, noted for rollback, and made."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

import os
from dataclasses import dataclass
from pathlib import Path

from ..host import files, journal
from ..puppet import agent as puppet_agent

# The options of every module that changes a host.
OPTIONS = {"deploy": {"type": "str"}, "ignore_puppet": {"type": "bool", "default": False}}


@dataclass(frozen=True)
class Change:
    """The file is to be root's and readable by all."""

    module: AnsibleModule
    path: Path
    before: str | None
    after: str | None
    wrong_access: bool

    @classmethod
    def to(cls, module: AnsibleModule, path: Path, content: str | None) -> Change:
        if content is not None and not module.params["ignore_puppet"]:
            puppet_agent.refuse_if_purged(path)
        before = files.read(path)
        access = (path.stat().st_mode & 0o7777, path.stat().st_uid) if before is not None else None
        return cls(module, path, before, content, access not in (None, (0o644, os.geteuid())))

    @property
    def needed(self) -> bool:
        return self.before != self.after or self.wrong_access

    @property
    def diff(self) -> dict[str, str]:
        return files.diff(self.path, self.before, self.after)

    def apply(self, daemon: str | None = None) -> None:
        if self.needed:
            journal.note(self.module, self.path, daemon)
            files.write(self.module, self.path, self.after)

    def undo(self) -> None:
        if self.needed:
            files.write(self.module, self.path, self.before)
