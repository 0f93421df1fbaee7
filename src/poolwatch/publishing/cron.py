"""What /proc and /etc/cron.d say about cron on this host."""

from __future__ import annotations

import os
from pathlib import Path

from poolwatch.installation import CRON_DIR

_DAEMON_NAMES = ("cron", "crond")


def _name_and_parent(pid: int) -> tuple[str, int]:
    try:
        stat = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    except OSError:  # it has ended, or /proc hides other users' processes
        return "", 0
    name, _, rest = stat.partition("(")[2].rpartition(")")
    return name, int(rest.split()[1])


def started_this_process() -> bool | None:
    """None where /proc hides the answer."""
    pid = os.getppid()
    while pid:
        name, pid = _name_and_parent(pid)
        if name in _DAEMON_NAMES:
            return True
        if not name:
            return None
    return False


def is_running() -> bool | None:
    """None where /proc hides the answer."""
    if not _name_and_parent(1)[0]:
        return None
    return any(_name_and_parent(int(entry.name))[0] in _DAEMON_NAMES for entry in Path("/proc").glob("[0-9]*"))


def scheduled_jobs() -> list[str]:
    """A name with a dot is an editor's or an admin's copy, and no job of its own, though cronie runs it."""
    files = [path.name for path in CRON_DIR.glob("poolwatch-*")]
    return sorted(name.removeprefix("poolwatch-") for name in files if "." not in name and "~" not in name)
