"""Put back what a deploy changed, or take poolwatch off the host."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

import pwd
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..condor import daemons, knobs, metrics
from ..condor.syntax import EXPORTERS
from ..host import accounts, crontabs, files, journal, program, textfile
from ..host.processes import HostError, complaint, run
from ..puppet import coexistence


def give_back(module: AnsibleModule, taken: Sequence[Mapping[str, Any]]) -> None:
    """What was taken from Puppet."""
    for each in taken:
        if each["kind"] == "cron":
            crontabs.restore(module, crontabs.Entry(**each["entry"]))
        elif each["kind"] == "agent" and files.read(Path(each["lock"])) == each["content"]:  # not another's lock
            Path(each["lock"]).unlink()
        elif each["kind"] == "root_config":
            files.edit(module, Path(each["path"]), coexistence.unlinked(files.read(Path(each["path"])) or ""))


def _reconfigure(names: Iterable[str | None]) -> None:
    for daemon in sorted(filter(None, set(names))):
        if address := daemons.address_of(daemon):
            daemons.reconfigure(daemon, address)


def roll_back(module: AnsibleModule, noted: dict[str, Any]) -> list[str]:
    """Undo the last deploy. Returns warnings. Its entry goes last, so that a run that is cut short can be repeated."""
    deploy = noted["deploys"][-1]
    paths = {Path(path): entry for path, entry in deploy["paths"].items()}
    for entry in paths.values():
        target = entry["was"].get("link", "")
        if target.startswith(str(program.RELEASES)) and not Path(target).exists():
            raise HostError(f"the earlier release {target} is gone: deploy that version of poolwatch instead")
    ending = [job for job in program.deployed_jobs() if paths.get(program.cron_path(job), {}).get("was") == {}]
    warnings = [warning for job in ending for warning in program.retire(job)]
    for path, entry in reversed(paths.items()):
        journal.put_back(module, path, entry["was"])
    give_back(module, [each for each in noted["from_puppet"] if each["deploy"] == deploy["name"]])
    _reconfigure(entry["daemon"] for entry in paths.values())
    kept = [each for each in noted["from_puppet"] if each["deploy"] != deploy["name"]]
    journal.save(module, {**noted, "deploys": noted["deploys"][:-1], "from_puppet": kept})
    return warnings


def our_drop_ins() -> dict[Path, str]:
    """With the daemon that reads each."""
    directories = [*knobs.drop_in_directories(), coexistence.DIRECTORY]
    found = {
        directory / f"99_poolwatch-{name}.conf": daemon
        for directory in directories
        for name, daemon in program.DROP_INS.items()
    }
    found.update({path: exporter for exporter in EXPORTERS if (path := metrics.path_for(exporter))})
    return {path: daemon for path, daemon in found.items() if path.exists()}


def our_other_paths() -> list[Path]:
    crons = [program.cron_path(job) for job in (*program.deployed_jobs(), program.APPLY_JOB, program.ACCOUNT_JOB)]
    command = [program.COMMAND] if program.COMMAND.is_symlink() else []
    is_ours = journal.state_of(program.COMPLETION) == {"link": str(program.COMPLETION_SCRIPT)}
    command += [program.COMPLETION] * is_ours
    directories = [program.HOME, program.CONFIG_DIR, program.STATE_DIR, journal.ADMIN_DIR]
    return [*command, *textfile.deployed_links(), *(path for path in (*crons, *directories) if path.exists())]


def has_user() -> bool:
    return any(
        account.pw_name == program.USER and account.pw_dir == str(program.STATE_DIR) for account in pwd.getpwall()
    )


def _noted_daemons() -> list[str | None]:
    """For a removal that was cut short after the drop-ins had gone."""
    return [entry["daemon"] for deploy in journal.load()["deploys"] for entry in deploy["paths"].values()]


def remove(module: AnsibleModule) -> list[str]:
    """Returns warnings. The ads go first, while the collector still takes the token."""
    for link in textfile.deployed_links():  # while the settings still say where
        link.unlink()
    program.cron_path(program.ACCOUNT_JOB).unlink(missing_ok=True)
    warnings = [warning for job in program.deployed_jobs() for warning in program.retire(job)]
    drop_ins = our_drop_ins()
    for path in drop_ins:
        path.unlink()
    give_back(module, journal.load()["from_puppet"])
    _reconfigure([*drop_ins.values(), *_noted_daemons()])
    for path in our_other_paths():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    with suppress(OSError):  # they hold other programs' files
        program.COMPLETION.parent.rmdir()
        program.COMPLETION.parent.parent.rmdir()
    accounts.leave_to_root()
    if has_user() and (done := run(["userdel", program.USER])).returncode:
        warnings.append(f"the user {program.USER} stays: {complaint(done)}")
    return warnings
