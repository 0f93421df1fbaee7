#!/usr/bin/python
"""Decide what a deploy will do on a host that has cron jobs, and refuse one that could not work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_preflight
short_description: Find out, before anything changes, whether poolwatch's cron jobs can work on this host
description:
  - Has this release of the program check the jobs' settings, from a temporary directory if it is not installed.
  - Tries each way of authenticating against the running pool, and returns the least privileged that works.
  - Refuses concurrency limits where several negotiators would each admit the whole of them.
  - Goes on after a fault, and fails with all of them, one to a line.
version_added: 0.2.0
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  jobs:
    description: The cron jobs of this run, as M(poolwatch.htcondor.poolwatch_cron_jobs) takes them.
    type: dict
    default: {}
  agent:
    description: Whether the run's tags choose the program and its identity, need them only for O(jobs), or skip them.
    type: str
    choices: [chosen, needed, skipped]
    default: needed
  python:
    description: As C(poolwatch_agent_python).
    type: str
  authentication:
    description: As C(poolwatch_agent_authentication).
    type: str
    choices: [auto, token, user, daemon]
    default: auto
  token:
    description: As C(poolwatch_agent_token).
    type: str
  only_probes:
    description: The host is no central manager, and has the program's credentials only for as long as it has a job.
    type: bool
    default: false
  probed_elsewhere:
    description: The limits whose host is not in this run. A change to the host or the unit of one is refused.
    type: list
    elements: str
    default: []
  has_manager:
    description: Whether a central manager is in this run, to admit a new token and to hear of a change to a limit.
    type: bool
    default: true
  needs_cron:
    description: Also require that cron runs, for a run that will not wait for a cycle.
    type: bool
    default: false
    version_added: 0.3.0
  archive:
    description: The packed program. The action plugin of the same name supplies it.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: The ads could be published from here
  poolwatch.htcondor.poolwatch_preflight:
    jobs:
      ads: {}
"""

RETURN = r"""
needs_release:
  description: Whether the run must install this release of the program.
  type: bool
  returned: success
settings:
  description: O(jobs), as the program will use them.
  type: dict
  returned: success
identity:
  description: The C(authentication) and its C(methods), or null where the run leaves them alone.
  type: dict
  returned: success
token_state:
  description: Whether the token is to be V(present) or V(absent), or null where the run leaves it alone.
  type: str
  returned: success
to_admit:
  description: The identity of that token, which the collector must admit, if there is one.
  type: list
  elements: str
  returned: success
admitted:
  description: The identities that poolwatch has had this host's collector admit.
  type: list
  elements: str
  returned: success
negotiator_drop_ins:
  description: With the job V(limits), the negotiator's drop-in if it has one, less the limits that have left.
  type: list
  elements: dict
  returned: success
has_new_limits:
  description: Whether there are other limits, which wait for M(poolwatch.htcondor.poolwatch_new_limits).
  type: bool
  returned: success
to_verify:
  description: The cron jobs that the run affects.
  type: list
  elements: str
  returned: success
"""

import json
from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.audit import hazards
from ..module_utils.condor import authentication, negotiator
from ..module_utils.condor.authentication import Identity
from ..module_utils.host import files, program
from ..module_utils.host.faults import Faults
from ..module_utils.host.processes import is_running
from ..module_utils.host.releases import Release
from ..module_utils.host.results import finish


def of_limits(params: dict[str, Any], checked: dict[str, Any], faults: Faults) -> dict[str, Any]:
    wanted = checked.get("limits", {}).get("negotiator", {})
    if "limits" in params["jobs"] and (params["probed_elsewhere"] or not params["has_manager"]):
        deployed = json.loads(files.read(program.config_path("limits")) or "{}")
        with faults.gathered():
            negotiator.refuse_half_a_change(
                deployed, params["jobs"]["limits"] or {}, params["probed_elsewhere"], params["has_manager"]
            )
    if wanted and (pool := authentication.collector()):
        faults += [f"{hazard.message}: {hazard.fix}" for hazard in hazards.several_negotiators(pool)]
    live = negotiator.live_limits(wanted)
    is_known = "limits" in checked or params["jobs"].get("limits", {}) is None
    drop_ins = [negotiator.drop_in_with(live)] if is_known and negotiator.drop_ins() else []
    return {"negotiator_drop_ins": drop_ins, "has_new_limits": live != wanted}


def of_identity(params: dict[str, Any], identity: Identity | None, is_retired: bool) -> dict[str, Any]:
    has_token = bool(identity and identity.authentication == "token")
    return {
        "identity": identity and asdict(identity),
        "token_state": "present" if has_token else "absent" if identity or is_retired else None,
        "to_admit": [authentication.token_identity(params["token"] or "")] if has_token else [],
        "admitted": authentication.admitted(),
    }


def way_in(module: AnsibleModule, faults: Faults) -> Identity | None:
    params, pool = module.params, authentication.collector()
    if not pool:
        module.warn("no collector answers, so it was not tried whether one will take poolwatch's ads")
    try:
        return authentication.choose(params["authentication"], params["token"] or "", pool, params["has_manager"])
    except authentication.NoWayInError as error:
        faults.append(f"{error}: {error.fix}")
        return None


def decide(module: AnsibleModule) -> dict[str, Any]:
    params, jobs, agent = module.params, module.params["jobs"], module.params["agent"]
    faults = Faults()
    release = Release(params["archive"], params["python"], faults)
    checked = release.check(jobs)
    for warning in checked.get("limits", {}).get("unchecked", []):
        module.warn(warning)
    scheduled = [job for job, settings in jobs.items() if settings is not None]
    left_alone = [job for job in program.deployed_jobs() if job not in jobs]
    before = authentication.deployed()
    if agent == "skipped" and scheduled and not (release.is_installed and before):
        faults.append("the tag agent is skipped, and this host lacks this release of the program: do not skip it")
    if params["needs_cron"] and scheduled and not any(map(is_running, ("cron", "crond"))):
        faults.append("cron is not running on this host: install it, or start its service")
    limits = {"negotiator_drop_ins": [], "has_new_limits": False}
    with faults.gathered():
        limits = of_limits(params, checked, faults)
    is_retired = agent != "skipped" and params["only_probes"] and not (scheduled or left_alone)
    identity, failure = None, {}
    of_token: dict[str, Any] = {"identity": None, "token_state": None}
    if (agent == "chosen" or (agent == "needed" and scheduled)) and not is_retired:
        with faults.gathered():
            identity = way_in(module, faults)
            failure = {} if identity else {"reason": "refused"}
    with faults.gathered():
        of_token = of_identity(params, identity, is_retired)
    refusal = {"failed": True, "msg": "\n".join(faults), **failure} if faults else {}
    if refusal and not module.check_mode:  # only --check goes on, and the settings would bury the message
        return refusal
    affects_every_job = identity and not (release.is_installed and jobs and identity == before)
    return {
        "changed": False,
        **refusal,
        "needs_release": bool(identity) and not release.is_installed and not faults,
        "settings": checked,
        "to_verify": [*scheduled, *(left_alone if affects_every_job else [])],
        **of_token,
        **limits,
    }


def main() -> None:
    options = {
        "jobs": {"type": "dict", "default": {}},
        "agent": {"type": "str", "choices": ["chosen", "needed", "skipped"], "default": "needed"},
        "python": {"type": "str"},
        "authentication": {"type": "str", "choices": ["auto", *authentication.KINDS], "default": "auto"},
        "token": {"type": "str", "no_log": True},
        "only_probes": {"type": "bool", "default": False},
        "probed_elsewhere": {"type": "list", "elements": "str", "default": []},
        "has_manager": {"type": "bool", "default": True},
        "needs_cron": {"type": "bool", "default": False},
        "archive": {"type": "str", "required": True, "no_log": True},
    }
    finish(AnsibleModule(options, supports_check_mode=True), decide)


if __name__ == "__main__":
    main()
