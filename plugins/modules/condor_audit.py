#!/usr/bin/python
"""Find faults in a host's HTCondor configuration."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_audit
short_description: Find faults in a host's HTCondor configuration
description:
  - Asks HTCondor about its own configuration, so no syntax can mislead it. It needs nothing deployed.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  needs_program:
    description: Also check that a Python here can run the poolwatch program.
    type: bool
    default: false
  python:
    description: The interpreter that is to run it. By default, any that can.
    type: str
  publishes:
    description: Also check that cron jobs on this host could publish ads.
    version_added: 0.2.0
    type: bool
    default: false
  authentication:
    description: How they may authenticate, as C(poolwatch_agent_authentication).
    version_added: 0.2.0
    type: str
    choices: [auto, token, user, daemon]
    default: auto
  token:
    description: The token that they are to use, as C(poolwatch_agent_token).
    version_added: 0.2.0
    type: str
  applies_limits:
    description: With O(publishes), also check that one negotiator would enforce concurrency limits.
    version_added: 0.2.0
    type: bool
    default: false
  runs_wrapped_jobs:
    description: Also check that this execute point would treat a monitored DAG's job as it treats a plain one.
    version_added: 0.2.0
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find what is wrong on this host
  poolwatch.htcondor.condor_audit:
  register: audit
"""

RETURN = r"""
findings:
  description:
    - Each has a C(kind), a C(message) and a C(fix), and its C(file) and C(line) or null.
    - The kinds are V(lost_system_defaults), V(list_assigned), V(hidden_by_prefix), V(live_backup),
      V(daemon_differs), V(puppet_purges), V(unsupported_htcondor), V(unsupported_python), V(unreadable),
      V(overridden_by_poolwatch), V(cannot_publish), V(several_negotiators), V(forced_container),
      V(policy_reads_command) and V(unmeasured_gpus).
  type: list
  elements: dict
  returned: success
checked:
  description: What was examined to the end.
  type: list
  elements: str
  returned: success
  version_added: 0.3.0
version:
  description: HTCondor's version, or null where it could not be read.
  type: str
  returned: success
  version_added: 0.3.0
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.audit import findings, gpus, hazards, running
from ..module_utils.audit.findings import Finding
from ..module_utils.condor import authentication, knobs, trial_config
from ..module_utils.condor.knobs import Knob
from ..module_utils.host import crontabs, files, program
from ..module_utils.host.processes import HostError
from ..module_utils.host.results import finish
from ..module_utils.puppet import agent as puppet_agent

PREFIXES = ("SCHEDD", "SUBMIT", "STARTD")
DEEPEST_IF = 3


def stages(sources: list[str]) -> Iterator[dict[str, Knob]]:
    """The shared lists as they stand after each file, and before each line that may set one."""
    for index, source in enumerate(sources):
        if Path(source).is_file():
            for beginning in findings.beginnings(files.read(Path(source)) or ""):
                yield from stage_within(sources[:index], source, beginning)
        with trial_config.root_file(sources[: index + 1], "", []) as root:
            yield knobs.in_files(findings.SHARED_LISTS, root=root)


def stage_within(earlier: list[str], source: str, beginning: str) -> list[dict[str, Knob]]:
    """Open `if` blocks are closed until HTCondor takes the text. If it never does, there is no stage."""
    for depth in range(DEEPEST_IF + 1):
        with suppress(HostError), trial_config.root_file(earlier, beginning + "\nendif" * depth, [], source) as root:
            candidate = str(Path(root).with_name(trial_config.CANDIDATE))
            found = knobs.in_files(findings.SHARED_LISTS, root=root).items()
            return [{name: replace(knob, source=knob.source.replace(candidate, source)) for name, knob in found}]
    return []


def of_files() -> Iterator[Finding]:
    sources = knobs.sources()
    yield from findings.lost_defaults(knobs.in_files([findings.SYSTEM_LIST, findings.SYSTEM_LENGTH], "schedd"))
    yield from findings.assigned_over(list(stages(sources)))
    defined = knobs.dump()
    for prefix in PREFIXES:
        if names := [name.partition(".")[2] for name in defined if name.startswith(f"{prefix}.")]:
            yield from findings.hidden(knobs.in_files(names), knobs.in_files(names, prefix))
    yield from findings.leftovers(sources[1:])
    yield from hazards.overridden(sources)


def of_puppet(needs_program: bool) -> Iterator[Finding]:
    directories = knobs.drop_in_directories()
    threats = {directory: puppet_agent.threat_to_drop_ins(directories) for directory in directories[-1:]}
    if needs_program:
        threats[crontabs.CRON_D] = puppet_agent.threat(program.cron_path("ads"))
    fix = "run from_puppet.yml with poolwatch_puppet_mode set to coexist or take_over"
    for directory, threat in threats.items():
        if threat:
            yield Finding("puppet_purges", f"{threat}, so poolwatch's files would not last", fix, str(directory))


def of_python(needs_program: bool, python: str | None) -> Iterator[Finding]:
    if sys.version_info < (3, 9):  # noqa: UP036 - an audit must run where a deploy cannot
        fix = "install Python 3.9 or later, and set ansible_python_interpreter"
        yield Finding("unsupported_python", f"Ansible uses Python {sys.version.split()[0]} here", fix, sys.executable)
    try:
        if needs_program:
            program.find_python(python)
    except HostError as error:
        message, _, fix = str(error).partition(": ")
        yield Finding("unsupported_python", message, fix)


def of_publishing(params: dict[str, Any]) -> Iterator[Finding]:
    pool = authentication.collector()
    if pool and params["applies_limits"]:
        yield from hazards.several_negotiators(pool)
    try:
        authentication.choose(params["authentication"], params["token"] or "", pool)
    except authentication.NoWayInError as error:
        yield Finding("cannot_publish", str(error), error.fix)


def audit(module: AnsibleModule) -> dict[str, Any]:
    params, version = module.params, None
    parts = {
        "Python": of_python(params["needs_program"], params["python"]),
        "HTCondor's configuration files": of_files(),
        "what Puppet purges": of_puppet(params["needs_program"]),
        "the running daemons against their files": running.behind_their_files(),
        "whether GPUs are measured": gpus.unmeasured(),
    }
    if params["runs_wrapped_jobs"]:
        parts["the slots' policy towards monitored DAGs"] = hazards.to_wrapped_jobs()
    if params["publishes"]:
        parts["a way to publish ads"] = of_publishing(params)
    with suppress(HostError):  # the parts say why
        version = knobs.value_of("CONDOR_VERSION")
    return {**findings.result_of(parts), "version": version}


def main() -> None:
    switches = ("needs_program", "publishes", "applies_limits", "runs_wrapped_jobs")
    options = {
        "python": {"type": "str"},
        "authentication": {"type": "str", "choices": ["auto", *authentication.KINDS], "default": "auto"},
        "token": {"type": "str", "no_log": True},
        **{switch: {"type": "bool", "default": False} for switch in switches},
    }
    finish(AnsibleModule(options, supports_check_mode=True), audit)


if __name__ == "__main__":
    main()
