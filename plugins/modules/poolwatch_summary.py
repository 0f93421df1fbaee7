#!/usr/bin/python
"""Documentation for the action plugin of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: poolwatch_summary
short_description: Print one summary of what poolwatch's roles did on all the hosts
description:
  - Runs on the controller, and reads what the roles have registered. Run it once for the play.
version_added: 0.3.0
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads variables., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  of:
    description: What a deploy in check mode would V(change), or what the V(verification) of C(verify.yml) found.
    type: str
    choices: [change, verification]
    required: true
"""

EXAMPLES = r"""
- name: For the change request
  poolwatch.htcondor.poolwatch_summary:
    of: change
  run_once: true
"""

RETURN = r"""
hosts_at_fault:
  description: The hosts on which a deploy would fail, or that have a finding.
  type: list
  elements: str
  returned: success
"""
