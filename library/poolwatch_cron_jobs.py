#!/usr/bin/python
"""Configure and schedule poolwatch's cron jobs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_cron_jobs
short_description: Configure and schedule poolwatch's cron jobs
description:
  - The installed program checks each job's settings. They are then written to C(/etc/poolwatch/JOB.json), and
    C(poolwatch JOB publish) is scheduled in C(/etc/cron.d/poolwatch-JOB) for the user C(poolwatch).
  - Where limits are to be applied, C(poolwatch limits apply) is scheduled for root.
  - A job whose settings are null is stopped, and its ads are withdrawn. One that is not named is left alone.
author: poolwatch maintainers
attributes:
  check_mode: {description: Writes nothing., support: full}
  diff_mode: {description: Shows the files before and after., support: full}
options:
  jobs:
    description: The settings of V(ads), V(load) and V(limits). C(interval_minutes) among them sets the schedule.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Ads are published every five minutes, and stalled jobs are not looked for
  poolwatch.htcondor.poolwatch_cron_jobs:
    jobs:
      ads: {interval_minutes: 5}
      load: null
"""

RETURN = r"""
deployed_at:
  description: The host's time when the jobs were in place. Only a cycle that starts later proves the deploy.
  type: float
  returned: success
limit_probes:
  description: The inventory names of the hosts that publish limits to this host's collector.
  type: list
  elements: str
  returned: success
"""

import os
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import daemons, files, journal, program
from ..module_utils.changes import Change
from ..module_utils.condor_text import InputError
from ..module_utils.files import HEADER
from ..module_utils.outcome import finish
from ..module_utils.processes import HostError, account_of, run


def crontab(minutes: int, user: str, arguments: str) -> str:
    schedule = {1: "*", 60: "0"}.get(minutes, f"*/{minutes}")
    return f"# {HEADER}\n{schedule} * * * * {user} {program.COMMAND} {arguments}\n"


def changes_for(job: str, settings: dict[str, Any] | None, check_mode: bool) -> list[Change]:
    if job not in program.JOBS:
        raise InputError(f"poolwatch has no cron job {job!r}: the jobs are {', '.join(program.JOBS)}")
    config = publishing = applying = None
    if settings is not None:
        try:
            checked = program.checked_settings([str(program.COMMAND)], job, settings)
        except (HostError, InputError):
            if not check_mode:  # in check mode the program that would judge them may not be installed yet
                raise
            checked = {}
        config = program.config_text(settings)
        publishing = crontab(int(settings.get("interval_minutes") or 1), program.USER, f"{job} publish")
        applying = crontab(1, "root", "limits apply --follow") if checked.get("negotiator") else None
    contents = {program.config_path(job): config, program.cron_path(job): publishing}
    if job == "limits":
        contents[program.cron_path(program.APPLY_JOB)] = applying
    return [change for path, content in contents.items() if (change := Change.to(path, content)).needed]


def limit_probes() -> list[str]:
    address = daemons.address_of("collector")
    query = ["-subsystem", "PoolwatchHeartbeat", "-constraint", 'InventoryName > ""', "-af", "InventoryName"]
    return run(["condor_status", "-pool", address, *query]).stdout.split() if address else []


def retire(module: AnsibleModule, job: str, removals: list[Change]) -> None:
    for removal in removals:
        journal.note(removal.path)
    for warning in program.retire(job):
        module.warn(warning)


def converge(module: AnsibleModule) -> dict[str, Any]:
    jobs = module.params["jobs"]
    changes = {job: changes_for(job, settings, module.check_mode) for job, settings in jobs.items()}
    any_job = any(settings is not None for settings in jobs.values())
    lacks_state_directory = any_job and not files.is_owned_by(program.USER, program.STATE_DIR, 0o755)
    if not module.check_mode:
        if any_job:
            journal.ADMIN_DIR.mkdir(exist_ok=True)
        if lacks_state_directory:
            program.STATE_DIR.mkdir(parents=True, exist_ok=True)
            program.STATE_DIR.chmod(0o755)
            os.chown(program.STATE_DIR, *account_of(program.USER)[2:4])
        for job, needed in changes.items():
            if jobs[job] is None:
                retire(module, job, needed)
            else:
                for change in needed:
                    change.apply()
    return {
        "changed": any(changes.values()) or lacks_state_directory,
        "diff": [change.diff for needed in changes.values() for change in needed],
        "deployed_at": time.time(),
        "limit_probes": limit_probes() if "limits" in jobs else [],
    }


def main() -> None:
    finish(AnsibleModule({"jobs": {"type": "dict", "required": True}}, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
