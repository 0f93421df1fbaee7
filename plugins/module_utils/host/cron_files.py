"""The files of poolwatch's cron jobs: their settings and their schedules."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..host import files, program
from ..host.files import HEADER


def with_mailto(text: str, mailto: str | None) -> str:
    """Cron's own default is the job's user, who cannot log in."""
    if mailto is None:
        return text
    header, _, rest = re.sub(r"(?m)^MAILTO=.*\n", "", text).partition("\n")
    return f'{header}\nMAILTO="{mailto}"\n{rest}'


def crontab(path: Path, minutes: int, user: str, arguments: str, mailto: str | None) -> str:
    schedule = {1: "*", 60: "0"}.get(minutes, f"*/{minutes}")
    now = re.search(r'^MAILTO="(.*)"$', files.read(path) or "", re.MULTILINE)
    text = f"# {HEADER}\n{schedule} * * * * {user} {program.COMMAND} {arguments}\n"
    return with_mailto(text, mailto if mailto is not None else now[1] if now else "root")


def contents(
    job: str, settings: Mapping[str, Any] | None, applies_limits: bool, user: str, mailto: str | None
) -> dict[Path, str | None]:
    """None for a file that is to be absent."""
    config, own, of_applying = program.config_path(job), program.cron_path(job), program.cron_path(program.APPLY_JOB)
    found: dict[Path, str | None] = dict.fromkeys([config, own, *[of_applying] * (job == "limits")])
    if settings is not None:
        found[config] = program.config_text(settings)
        found[own] = crontab(own, int(settings.get("interval_minutes") or 1), user, f"{job} publish", mailto)
        if applies_limits:
            found[of_applying] = crontab(of_applying, 1, "root", "limits apply --follow", mailto)
    return found
