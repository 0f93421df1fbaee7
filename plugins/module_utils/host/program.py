"""Where the poolwatch program lives on a host, and how a module asks it things."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..condor.syntax import InputError
from ..host import files
from ..host.processes import HostError, complaint, run

USER = "poolwatch"
HOME = Path("/opt/poolwatch")
CURRENT = HOME / "current"
STAMP = CURRENT / "RELEASE"
RELEASES = HOME / "releases"
CONFIG_DIR = Path("/etc/poolwatch")
STATE_DIR = Path("/var/lib/poolwatch")
COMMAND = Path("/usr/local/bin/poolwatch")
# Where the package bash-completion looks, and the file that the link there leads to.
COMPLETION = Path("/usr/local/share/bash-completion/completions/poolwatch")
COMPLETION_SCRIPT = CURRENT / "poolwatch/cli/poolwatch.bash"
TOKEN = CONFIG_DIR / "tokens.d/poolwatch"
IDENTITY = CONFIG_DIR / "identity.json"
CRONIE = Path("/usr/sbin/crond")

# These publish no ads.
APPLY_JOB, ACCOUNT_JOB = "limits-apply", "account"

# The roles' drop-ins are 99_poolwatch-NAME.conf, and each is for one daemon.
DROP_INS = {
    "collector": "collector",
    "limits": "negotiator",
    "history": "schedd",
    "dag": "schedd",
    "submit": "schedd",
    "slot": "startd",
    "claims": "startd",
}


def config_path(job: str) -> Path:
    return CONFIG_DIR / f"{job}.json"


def cron_path(job: str) -> Path:
    return Path(f"/etc/cron.d/poolwatch-{job}")


def deployed_jobs() -> list[str]:
    """Also one that has lost one of its two files. An admin's own file with such a name is not among them."""
    scheduled = (path for path in cron_path("*").parent.glob("poolwatch-*") if files.HEADER in (files.read(path) or ""))
    configured = (path for path in CONFIG_DIR.glob("*.json") if '\n  "format": 1' in (files.read(path) or ""))
    names = {*(path.name.removeprefix("poolwatch-") for path in scheduled), *(path.stem for path in configured)}
    return sorted(filter(is_job_name, names))


def is_job_name(name: str) -> bool:
    return name.isidentifier() and name != ACCOUNT_JOB and config_path(name) != IDENTITY


def config_text(settings: Mapping[str, Any]) -> str:
    return json.dumps({"format": 1, **settings}, indent=2, sort_keys=True) + "\n"


def checked_settings(command: Sequence[str], job: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as the program will use them."""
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


def live_copies(path: Path) -> list[Path]:
    """An admin's copies of a cron file, such as NAME.bak. Debian's cron passes over them, and cronie runs them."""
    copies = sorted(path.parent.glob(f"{path.name}.*")) if CRONIE.exists() else []
    return [copy for copy in copies if not copy.name.endswith(("~", ".rpmsave", ".rpmorig", ".rpmnew"))]


def retire(job: str) -> list[str]:
    """Stop a cron job and withdraw its ads. Returns warnings: ads that cannot be withdrawn expire by themselves."""
    if not cron_path(job).exists() and not config_path(job).exists():
        return []
    warnings = []
    for name in (job, APPLY_JOB) if job == "limits" else (job,):
        cron_path(name).unlink(missing_ok=True)
        warnings += [f"cronie still runs {copy}: move it out of {copy.parent}" for copy in live_copies(cron_path(name))]
    try:
        done = run([str(COMMAND), job, "withdraw"], timeout=120)
        failure = complaint(done) if done.returncode or done.stderr else None
    except HostError as error:
        failure = str(error)
    config_path(job).unlink(missing_ok=True)
    return [*warnings, f"the {job} job's ads stay until they expire: {failure}"] if failure else warnings


def find_python(wanted: str | None) -> str:
    others = sorted(str(path) for path in Path("/usr/bin").glob("python3.*") if path.suffix[1:].isdigit())
    candidates = [wanted] if wanted else list(dict.fromkeys(["/usr/bin/python3", sys.executable, *others]))
    probe = "import sys, htcondor2, classad2; sys.exit(sys.version_info < (3, 9))"
    for python in filter(None, map(shutil.which, candidates)):
        if run([python, "-I", "-c", probe]).returncode == 0:
            return python
    raise HostError(
        f"none of {', '.join(candidates)} is a Python 3.9 or later that can import htcondor2 and classad2: install"
        " the bindings of HTCondor 23.9 or later (python3-condor on EL), or set poolwatch_agent_python"
    )
