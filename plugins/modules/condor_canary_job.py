#!/usr/bin/python
"""Prove that an ordinary user's job records slot attributes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_canary_job
short_description: Prove that an ordinary user's job records slot attributes
description:
  - Checks what C(condor_submit -dry-run) would put in a job of O(user).
  - With O(run), also submits C(/bin/true), waits for it, and finds the attributes in its history.
    A job that is held or does not finish in time is removed.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Only the dry run. It does not fail and RV(passed) has the answer., support: full}
  diff_mode: {description: It changes nothing but the job history., support: none}
options:
  attributes:
    description: The slot attributes that must be recorded.
    type: list
    elements: str
    required: true
  history_length:
    description: How many starts must be remembered, at least.
    type: int
    default: 1
  user:
    description: The user who submits. HTCondor takes no jobs from root, and runs none for V(nobody).
    type: str
    default: nobody
  run:
    description: Run a real job. A busy pool may not start it soon.
    type: bool
    default: false
  submit:
    description: More submit commands, such as an accounting group that the site requires.
    type: dict
    default: {}
  timeout:
    description: Seconds to wait for the job.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: A real job remembers its machine
  poolwatch.htcondor.condor_canary_job:
    attributes: [Machine]
    user: monitor
    run: true
"""

RETURN = r"""
passed:
  description: Whether the attributes are recorded.
  type: bool
  returned: always
job:
  description: The job's id.
  type: str
  returned: when a job ran
recorded:
  description: Each attribute's value in the job's history, null where the slot does not define it.
  type: dict
  returned: when a job ran
"""

import json
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import syntax
from ..module_utils.condor.syntax import InputError, unique, words
from ..module_utils.host.processes import HostError, account_of, complaint, run
from ..module_utils.host.results import finish

HELD = 5


def as_user(user: str, *command: str, stdin: str = "") -> str:
    done = run(command, user=user, stdin=stdin)
    if done.returncode:
        raise HostError(f"{command[0]} failed for {user}: {complaint(done)}")
    return done.stdout


def one_ad(output: str) -> dict[str, Any]:
    """Names are in lower case. Empty where there is no ad."""
    ads = json.loads(output.strip() or "[]")
    return {name.lower(): value for name, value in ads[0].items()} if ads else {}


def description(extra: dict[str, Any], timeout: int) -> str:
    commands = {
        "executable": "/bin/true",
        "transfer_executable": "false",
        "should_transfer_files": "yes",
        "transfer_output_files": '""',
        "notification": "never",
        "batch_name": "poolwatch-canary",
        "request_memory": "32",
        "request_disk": "1024",
        "periodic_remove": f"time() - QDate > {timeout + 60}",  # should this module be killed
    }
    for name, value in extra.items():
        commands[syntax.knob_name(name.replace("+", "MY.", 1))] = syntax.text(str(value))
    return "".join(f"{name} = {value}\n" for name, value in commands.items()) + "queue\n"


def check_dry_run(user: str, submit: str, attributes: list[str], history_length: int) -> None:
    rehearsed = as_user(user, "condor_submit", "-dry-run", "-", "-", stdin=submit)
    assignments = "".join(f"{line}\n" for line in rehearsed.splitlines() if line.lower().startswith("jobmachineattrs"))
    evaluated = run(
        ["condor_status", "-ads:long", "-", "-af:n", "int(JobMachineAttrsHistoryLength ?: 1)", 'JobMachineAttrs ?: ""'],
        stdin=f'MyType = "Job"\n{assignments}',
    )
    length, *listed = words(evaluated.stdout)
    where = f"`condor_config_val -verbose SUBMIT_ATTRS JobMachineAttrs`, run as {user}, shows where that comes from"
    if missing := unique(attributes, besides=listed):
        raise HostError(f"a job of {user} would not record {', '.join(missing)}: {where}")
    if not length.isdecimal() or int(length) < history_length:
        raise HostError(f"a job of {user} would remember {length} starts, not {history_length}: {where}")


def run_to_history(user: str, submit: str, timeout: int) -> tuple[str, dict[str, Any]]:
    job = as_user(user, "condor_submit", "-terse", "-", stdin=submit).split()[0]
    deadline = time.monotonic() + timeout
    while queued := one_ad(as_user(user, "condor_q", job, "-json", "-attributes", "JobStatus,HoldReason")):
        if queued["jobstatus"] == HELD or time.monotonic() > deadline:
            as_user(user, "condor_rm", job)
            why = queued.get("holdreason") or f"it did not finish in {timeout} s, as may happen in a busy pool"
            raise HostError(f"the canary job {job} was removed: {why}")
        time.sleep(0.5)
    # Only now: a search for a job that is not there yet reads the whole history.
    record = one_ad(as_user(user, "condor_history", job, "-limit", "1", "-json"))
    if not record:
        raise HostError(f"the canary job {job} left the queue but is not in the history: is HISTORY set?")
    return job, record


def prove(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    user, attributes = params["user"], syntax.attribute_names(words(params["attributes"]))
    if account_of(user).pw_uid == 0:
        raise InputError("HTCondor takes no jobs from root: name an ordinary user")
    submit = description(params["submit"], params["timeout"])
    try:
        check_dry_run(user, submit, attributes, params["history_length"])
    except HostError as error:
        failure = {"failed": not module.check_mode, "reason": "not_recorded", "msg": str(error)}
        return {"changed": False, "passed": False, **failure}
    if not params["run"] or module.check_mode:
        return {"changed": False, "passed": True}
    job, record = run_to_history(user, submit, params["timeout"])
    if missing := [name for name in attributes if f"machineattr{name.lower()}0" not in record]:
        raise HostError(f"the history of job {job} lacks {', '.join(missing)}: does a job transform replace the list?")
    recorded = {name: record[f"machineattr{name.lower()}0"] for name in attributes}
    return {"changed": False, "passed": True, "job": job, "recorded": recorded}


def main() -> None:
    options = {
        "attributes": {"type": "list", "elements": "str", "required": True},
        "history_length": {"type": "int", "default": 1},
        "user": {"type": "str", "default": "nobody"},
        "run": {"type": "bool", "default": False},
        "submit": {"type": "dict", "default": {}},
        "timeout": {"type": "int", "default": 300},
    }
    finish(AnsibleModule(options, supports_check_mode=True), prove)


if __name__ == "__main__":
    main()
