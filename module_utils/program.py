"""Where the poolwatch program lives on a host, and how a module asks it things."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..module_utils.condor_text import InputError
from ..module_utils.processes import HostError, complaint, run

USER = "poolwatch"
HOME = Path("/opt/poolwatch")
CURRENT = HOME / "current"
STATE_DIR = Path("/var/lib/poolwatch")
COMMAND = Path("/usr/local/bin/poolwatch")


def config_path(job: str) -> Path:
    return Path(f"/etc/poolwatch/{job}.json")


def cron_path(job: str) -> Path:
    return Path(f"/etc/cron.d/poolwatch-{job}")


def config_text(settings: Mapping[str, Any]) -> str:
    return json.dumps({"format": 1, **settings}, indent=2, sort_keys=True) + "\n"


def checked_settings(command: Sequence[str], job: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as the program will use them. It alone judges them."""
    with tempfile.NamedTemporaryFile("w") as candidate:
        candidate.write(config_text(settings))
        candidate.flush()
        done = run([*command, job, "check", "--json", "--config", candidate.name])
    if done.returncode:
        raise InputError(complaint(done).removeprefix("poolwatch: "))
    checked: dict[str, Any] = json.loads(done.stdout)
    return checked


def ask(*arguments: str) -> str:
    """What the installed program prints for the user that cron runs it as."""
    done = run([str(COMMAND), *arguments], user=USER)
    if not done.stdout.strip():
        raise HostError(f"`poolwatch {' '.join(arguments)}` failed: {complaint(done)}")
    return done.stdout.strip()
