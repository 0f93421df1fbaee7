#!/usr/bin/python
"""Schedule the cron job of the accounts, or prove that it runs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_account
short_description: Schedule the cron job that keeps an access point's accounts, or prove that it runs
description:
  - Writes C(/etc/poolwatch/account.json), and has cron run C(poolwatch account collect) every minute.
  - The job opens the history as root, and does the rest as the system user C(poolwatch), which is made if need be.
  - A host that runs no schedd gets no job. The store itself is never touched.
version_added: 0.3.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Writes nothing, and does not wait., support: full}
  diff_mode: {description: Shows the files before and after., support: full}
options:
  settings:
    description: The variables C(poolwatch_jobs_account_*), without that prefix. Without them, the job is stopped.
    type: dict
  mailto:
    description: Who gets cron's mail when the job begins to fail. By default, whoever gets it now, or root.
    type: list
    elements: str
  verify:
    description: Change nothing, and wait for a good cycle that cron has started since the job's files last changed.
    type: bool
    default: false
  timeout:
    description: How many seconds to wait for that. With 0, for two cycles.
    type: int
    default: 0
  deploy:
    description: The name under which the old state is noted for C(rollback.yml). Without it, nothing is noted.
    type: str
  ignore_puppet:
    description: Write also where an enabled Puppet would purge the file.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Finished jobs are added to the accounts, and kept singly for 90 days
  poolwatch.htcondor.poolwatch_account:
    settings: {keep_days: 90}
"""

RETURN = r"""
adds_user:
  description: Whether the system user is new.
  type: bool
  returned: unless O(verify) is set
"""

import json
import os
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor.syntax import mail_addresses
from ..module_utils.host import accounts, changes, files, journal, prerequisites, program
from ..module_utils.host.changes import Change
from ..module_utils.host.faults import Faults
from ..module_utils.host.processes import HostError, account_of, complaint, is_running, run
from ..module_utils.host.results import finish

_TWO_CYCLES = 150
_NO_CRON = "cron is not running on this host: install it, or start its service"


def has_cron() -> bool:
    return any(map(is_running, ("cron", "crond")))


def add_user() -> None:
    options = ["--system", "--no-create-home", "--home-dir", str(program.STATE_DIR), "--shell", "/usr/sbin/nologin"]
    if (done := run(["useradd", *options, "--comment", "poolwatch cron jobs", program.USER])).returncode:
        raise HostError(f"cannot add the user {program.USER}: {complaint(done)}")


def refuse_what_is_missing(settings: dict[str, Any]) -> None:
    faults = Faults([] if program.cron_path("").parent.is_dir() else [_NO_CRON])
    if settings.get("mail") or settings.get("mail_groups"):
        faults += prerequisites.of_mail()
    faults.raise_any()


def converge(module: AnsibleModule) -> dict[str, Any]:
    mailto = None if module.params["mailto"] is None else ",".join(mail_addresses(module.params["mailto"]))
    contents = accounts.contents(module.params["settings"], mailto)
    needed = [change for path, text in contents.items() if (change := Change.to(module, path, text)).needed]
    is_on = any(contents.values())
    if is_on:
        refuse_what_is_missing(module.params["settings"])
    adds_user = is_on and run(["id", program.USER]).returncode != 0
    lacks_directory = adds_user or (is_on and not files.is_owned_by(program.USER, program.STATE_DIR, 0o755))
    if not module.check_mode:
        if adds_user:
            add_user()
        if lacks_directory:
            journal.ADMIN_DIR.mkdir(exist_ok=True)
            program.STATE_DIR.mkdir(parents=True, exist_ok=True)
            program.STATE_DIR.chmod(0o755)
            os.chown(program.STATE_DIR, *account_of(program.USER)[2:4])
        for change in needed:
            change.apply()
    return {"changed": bool(needed) or lacks_directory, "diff": [each.diff for each in needed], "adds_user": adds_user}


def last_cycle(since: float) -> dict[str, Any] | None:
    try:
        cycle = json.loads(files.read(accounts.STATUS) or "{}")
    except ValueError:  # it is being written in place, on a full disk
        return None
    return cycle if cycle.get("by_cron") is not False and cycle.get("started", 0) >= since else None


def verify(module: AnsibleModule) -> dict[str, Any]:
    paths = [path for path, text in accounts.contents(module.params["settings"], None).items() if text]
    if paths and not has_cron():
        raise HostError(_NO_CRON)
    if module.check_mode or not paths:
        return {"changed": False}
    if not all(path.exists() for path in paths):
        raise HostError("the cron job of the accounts is not scheduled: run site.yml")
    since = max(time.time() - _TWO_CYCLES, *(path.lstat().st_mtime for path in (*paths, program.CURRENT)))
    deadline = time.monotonic() + (module.params["timeout"] or _TWO_CYCLES)
    while not (cycle := last_cycle(since)):
        if time.monotonic() > deadline:
            raise HostError("cron has not run `poolwatch account collect`: read cron's log, and root's mail")
        time.sleep(0.5)
    if cycle["error_kind"] == "gap":
        module.warn(cycle["error"])
    elif cycle["error"]:
        raise HostError(f"`poolwatch account collect` failed: {cycle['error']}")
    return {"changed": False}


def main() -> None:
    options = {
        "settings": {"type": "dict"},
        "mailto": {"type": "list", "elements": "str"},
        "verify": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 0},
        **changes.OPTIONS,
    }
    module = AnsibleModule(options, supports_check_mode=True)
    finish(module, verify if module.params["verify"] else converge)


if __name__ == "__main__":
    main()
