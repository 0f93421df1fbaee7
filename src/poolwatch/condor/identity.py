"""Whom the cron jobs authenticate as. The roles choose, and write it down only where it is not the usual token."""

from __future__ import annotations

import os
import signal
import subprocess
from functools import cache
from typing import NamedTuple

from poolwatch import ending, storage
from poolwatch.installation import CONFIG_DIR


class Identity(NamedTuple):
    authentication: str = "token"  # or else user, or daemon
    # For sending ads. HTCondor 25 would try FS first, which succeeds as a local user whom the collector then refuses.
    methods: str = "IDTOKENS"


@cache
def deployed() -> Identity:
    return Identity(**storage.load(CONFIG_DIR / "identity.json") or {})


def kept_root() -> bool:
    return os.getresuid()[2] == 0 != os.geteuid()


def regain_root() -> None:
    """For a child process that only talks to HTCondor, where only root can read the daemons' credentials."""
    if kept_root():
        os.setresuid(0, 0, 0)


def kill(child: subprocess.Popen[str]) -> None:
    """Also one that has become root."""
    if child.poll() is None:
        ending.send(signal.SIGKILL, [child.pid])
