"""The cron job of an access point's accounts. It publishes nothing, and so needs no token."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..host import cron_files, program
from ..host.processes import run

DIRECTORY = Path("/var/lib/poolwatch-accounts")
STATUS = program.STATE_DIR / f"{program.ACCOUNT_JOB}-status.json"


def contents(settings: Mapping[str, Any] | None, mailto: str | None) -> dict[Path, str | None]:
    """None for a file that is to be absent."""
    config, schedule = program.config_path(program.ACCOUNT_JOB), program.cron_path(program.ACCOUNT_JOB)
    if settings is None or "SCHEDD" not in run(["condor_config_val", "DAEMON_LIST"]).stdout.upper():
        return {schedule: None, config: None}
    return {
        config: program.config_text(settings),
        schedule: cron_files.crontab(schedule, 1, "root", "account collect", mailto),
    }


def leave_to_root() -> None:
    """Or whoever next got the number of the user poolwatch could write to the store."""
    if DIRECTORY.is_dir():
        os.chown(DIRECTORY, 0, 0)
        for path in (each for each in DIRECTORY.iterdir() if each.lstat().st_nlink == 1):
            os.chown(path, 0, 0, follow_symlinks=False)
