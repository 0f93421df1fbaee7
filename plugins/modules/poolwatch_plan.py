#!/usr/bin/python
"""Documentation for the action plugin of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: poolwatch_plan
short_description: Check poolwatch's variables, and plan a deploy for the pool or for one host
description:
  - Runs on the controller and connects to no host, so a bad or misspelt variable stops a run before anything changes.
  - With O(hosts), it checks each of them and works out what hosts must know of each other. Run it once for the play.
  - Otherwise it checks the current host, and returns what O(roles) are to do there, given the run's tags.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads variables., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  hosts:
    description: Every host of the pool. By default, only the current host is checked, with its play's variables.
    type: list
    elements: str
  managers:
    description: The central managers, whose variables define the limits.
    type: list
    elements: str
    default: []
  handover:
    description: With O(hosts), a host whose C(poolwatch_puppet_mode) is V(report) is not in the run.
    type: bool
    default: false
    version_added: 0.2.0
  roles:
    description: The roles to plan for, without C(poolwatch_).
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  play:
    description: The play of C(site.yml) that runs them. Without it, they are used alone, and do all of their parts.
    type: str
    choices: [cron_jobs, execute_point, access_point, central_manager]
    version_added: 0.2.0
  pool:
    description: With O(play), what this action returned for O(hosts).
    type: dict
    version_added: 0.2.0
  whole_host:
    description: With O(pool), return what all the plays leave on the host, as C(poolwatch_differences) takes it.
    type: bool
    default: false
    version_added: 0.3.0
  only:
    description: With O(play), do only this much of the work.
    type: str
    choices: [check, deploy, verify]
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: The variables are fit for HTCondor's configuration
  poolwatch.htcondor.poolwatch_plan:
"""

RETURN = r"""
deploy:
  description: A name for the deploy. It is the same for as long as poolwatch and every host's variables are.
  type: str
  returned: success
limits:
  description: The central managers' limit variables, without their prefix, for the hosts that probe or claim.
  type: dict
  returned: with O(hosts)
limits_are_known:
  description: False for an inventory with no central manager and no limit, which says nothing about the pool's limits.
  type: bool
  returned: with O(hosts)
applies_limits:
  description: Whether there are limits, and they are not in shadow mode.
  type: bool
  returned: with O(hosts)
claims_requirement:
  description: The settings of the submit requirement that checks claims on the limits. Empty where it is turned off.
  type: dict
  returned: with O(hosts)
wraps_jobs:
  description: Whether any access point has the transform for DAGs.
  type: bool
  returned: with O(hosts)
probe_hosts:
  description: The hosts that a limit names, by their inventory names.
  type: list
  elements: str
  returned: with O(hosts)
probed_elsewhere:
  description: The limits whose host is not in this run.
  type: list
  elements: str
  returned: success
has_every_probe:
  description: Whether all of RV(probe_hosts) are in this run.
  type: bool
  returned: with O(hosts)
has_manager:
  description: Whether a central manager is in this run.
  type: bool
  returned: with O(hosts)
drop_ins:
  description: The host's drop-ins. These and the other fields of a host's plan are private to the roles.
  type: list
  elements: dict
  returned: without O(hosts)
batches:
  description: The sizes of the rollout's batches.
  type: list
  elements: str
  returned: with O(hosts)
"""
