#!/usr/bin/python
"""Configure and schedule one of poolwatch's cron jobs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_cron_job
short_description: Configure and schedule one of poolwatch's cron jobs
description:
  - The installed program checks the settings. They are then written to C(/etc/poolwatch/NAME.json), and
    C(poolwatch NAME publish) is scheduled in C(/etc/cron.d/poolwatch-NAME) for the user C(poolwatch).
  - That user gets C(/var/lib/poolwatch), for the job's lock and state.
author: poolwatch maintainers
attributes:
  check_mode: {description: Writes nothing. Checks the settings only if the program is installed., support: full}
  diff_mode: {description: Shows both files before and after., support: full}
options:
  name:
    description: The job.
    type: str
    choices: [ads]
    required: true
  settings:
    description: The job's settings. C(interval_minutes) among them also sets the schedule.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Ads are published every five minutes
  poolwatch.htcondor.poolwatch_cron_job:
    name: ads
    settings:
      interval_minutes: 5
"""

RETURN = r"""
deployed_at:
  description: The host's time when the job was in place. Only a cycle that starts later proves the deploy.
  type: float
  returned: success
settings:
  description: The settings as the program uses them. Empty in check mode on a host without the program.
  type: dict
  returned: success
"""

import os
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import files, program
from ..module_utils.condor_text import InputError
from ..module_utils.files import HEADER, Change
from ..module_utils.outcome import finish
from ..module_utils.processes import HostError, account_of


def crontab(job: str, minutes: int) -> str:
    schedule = {1: "*", 60: "0"}.get(minutes, f"*/{minutes}")
    return f"# {HEADER}\n{schedule} * * * * {program.USER} {program.COMMAND} {job} publish\n"


def converge(module: AnsibleModule) -> dict[str, Any]:
    job, settings = module.params["name"], module.params["settings"]
    try:
        checked = program.checked_settings([str(program.COMMAND)], job, settings)
    except (HostError, InputError):
        if not module.check_mode:  # in check mode the program that would judge them is not installed yet
            raise
        checked = {}
    changes = [
        Change.to(program.config_path(job), program.config_text(settings)),
        Change.to(program.cron_path(job), crontab(job, int(settings.get("interval_minutes") or 1))),
    ]
    needed = [change for change in changes if change.needed]
    has_state_directory = files.is_owned_by(program.USER, program.STATE_DIR, 0o755)
    if not module.check_mode:
        if not has_state_directory:
            program.STATE_DIR.mkdir(parents=True, exist_ok=True)
            program.STATE_DIR.chmod(0o755)
            os.chown(program.STATE_DIR, *account_of(program.USER)[2:4])
        for change in needed:
            change.apply()
    return {
        "changed": bool(needed) or not has_state_directory,
        "diff": [change.diff for change in needed],
        "deployed_at": time.time(),
        "settings": checked,
    }


def main() -> None:
    options = {
        "name": {"type": "str", "required": True, "choices": ["ads"]},
        "settings": {"type": "dict", "default": {}},
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
