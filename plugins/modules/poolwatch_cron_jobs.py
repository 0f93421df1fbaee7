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
  - The job V(metrics) also gets a link to its file, in the node exporter's directory.
  - A job whose settings are null is stopped, and its ads are withdrawn. One that is not named is left alone.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Writes nothing., support: full}
  diff_mode: {description: Shows the files before and after., support: full}
options:
  jobs:
    description: The settings of each job, such as V(ads). C(interval_minutes) among them sets the schedule.
    type: dict
    required: true
  mailto:
    description:
      - Who gets cron's mail when a job begins to fail. With an empty list, nobody.
      - By default, whoever gets it now, and for a new job root.
    type: list
    elements: str
    version_added: 0.2.0
  every_job:
    description: Give O(mailto) also to the jobs that O(jobs) does not name.
    type: bool
    default: false
    version_added: 0.2.0
  identity:
    description:
      - How all the jobs authenticate, as M(poolwatch.htcondor.poolwatch_preflight) returns it.
      - By default, as they do now. With the daemons' credentials, cron starts them as root.
    type: dict
    version_added: 0.2.0
  accepted:
    description: For check mode, the jobs whose settings the program took. One that it refused is left alone.
    type: list
    elements: str
    version_added: 0.3.0
  applies_limits:
    description: For check mode, where no program is installed to ask, whether C(poolwatch limits apply) is needed.
    type: bool
    default: false
    version_added: 0.3.0
  deploy:
    description: The name under which the old state is noted for C(rollback.yml). Without it, nothing is noted.
    type: str
    version_added: 0.2.0
  ignore_puppet:
    description: Write also where an enabled Puppet would purge the file.
    type: bool
    default: false
    version_added: 0.2.0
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
import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import authentication, daemons
from ..module_utils.condor.authentication import Identity
from ..module_utils.condor.syntax import InputError, mail_addresses
from ..module_utils.host import changes, cron_files, files, journal, program, textfile
from ..module_utils.host.changes import Change
from ..module_utils.host.processes import HostError, account_of, run
from ..module_utils.host.results import finish


def needed(module: AnsibleModule, contents: dict[Path, str | None]) -> list[Change]:
    return [change for path, content in contents.items() if (change := Change.to(module, path, content)).needed]


def changes_for(
    module: AnsibleModule, job: str, settings: dict[str, Any] | None, user: str, mailto: str | None
) -> list[Change]:
    if not program.is_job_name(job):
        raise InputError(f"{job!r} is not the name of a cron job, such as ads")
    checked = {}
    if settings is not None:
        try:
            checked = program.checked_settings([str(program.COMMAND)], job, settings)
        except (HostError, InputError):
            if not module.check_mode:  # in check mode the program that would judge them may not be installed yet
                raise
    applies_limits = job == "limits" and bool(checked.get("negotiator", module.params["applies_limits"]))
    return needed(module, cron_files.contents(job, settings, applies_limits, user, mailto))


def changes_to_others(module: AnsibleModule, jobs: list[str], user: str, mailto: str | None) -> list[Change]:
    """A job that is not named keeps its settings and its schedule."""
    contents: dict[Path, str | None] = {}
    for path in map(program.cron_path, [*jobs, *[program.APPLY_JOB] * ("limits" in jobs)]):
        if before := files.read(path):
            as_user = re.sub(rf"(?<= )\w+(?= {program.COMMAND} \w+ publish)", user, before)
            after = cron_files.with_mailto(as_user, mailto)
            contents.update({path: after} if after != before else {})
    return needed(module, contents)


def limit_probes() -> list[str]:
    address = daemons.address_of("collector")
    query = ["-subsystem", "PoolwatchHeartbeat", "-constraint", 'InventoryName > ""', "-af", "InventoryName"]
    return run(["condor_status", "-pool", address, *query]).stdout.split() if address else []


def retire(module: AnsibleModule, job: str, removals: list[Change]) -> None:
    for removal in removals:
        journal.note(module, removal.path)
    for warning in program.retire(job):
        module.warn(warning)


def converge(module: AnsibleModule) -> dict[str, Any]:
    params, accepted = module.params, module.params["accepted"]
    jobs = {job: each for job, each in params["jobs"].items() if accepted is None or each is None or job in accepted}
    identity = Identity(**params["identity"]) if params["identity"] else authentication.deployed() or Identity()
    user = identity.cron_user
    mailto = None if params["mailto"] is None else ",".join(mail_addresses(params["mailto"]))
    by_job = {job: changes_for(module, job, settings, user, mailto) for job, settings in jobs.items()}
    links = textfile.changes(module, jobs[textfile.JOB]) if textfile.JOB in jobs else []
    others = [job for job in program.deployed_jobs() if job not in jobs]
    any_job = any(settings is not None for settings in jobs.values())
    stored = program.config_text(asdict(identity)) if identity != Identity() and (any_job or others) else None
    shared = [
        *needed(module, {program.IDENTITY: stored}),
        *changes_to_others(module, others, user, mailto if params["every_job"] else None),
    ]
    lacks_state_directory = any_job and not files.is_owned_by(program.USER, program.STATE_DIR, 0o755)
    if not module.check_mode:
        if any_job:
            journal.ADMIN_DIR.mkdir(exist_ok=True)
        if lacks_state_directory:
            program.STATE_DIR.mkdir(parents=True, exist_ok=True)
            program.STATE_DIR.chmod(0o755)
            os.chown(program.STATE_DIR, *account_of(program.USER)[2:4])
        for link in links:
            link.apply()
        # The ads are withdrawn while the identity that published them is still in place.
        for job in (job for job in jobs if jobs[job] is None):
            retire(module, job, by_job[job])
        for change in (*shared, *(change for job in jobs if jobs[job] is not None for change in by_job[job])):
            change.apply()
    every_change = [*shared, *(change for of_job in by_job.values() for change in of_job)]
    return {
        "changed": bool(every_change or links) or lacks_state_directory,
        "diff": [*(change.diff for change in every_change), *(link.diff for link in links)],
        "deployed_at": time.time(),
        "limit_probes": limit_probes() if "limits" in jobs else [],
    }


def main() -> None:
    options = {
        "jobs": {"type": "dict", "required": True},
        "mailto": {"type": "list", "elements": "str"},
        "every_job": {"type": "bool", "default": False},
        "identity": {"type": "dict"},
        "accepted": {"type": "list", "elements": "str"},
        "applies_limits": {"type": "bool", "default": False},
        **changes.OPTIONS,
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
