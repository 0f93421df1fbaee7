#!/usr/bin/python
"""Documentation for the action plugin of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: poolwatch_audit_report
short_description: Write one audit report for a whole pool
description:
  - Runs on the controller. Hosts that share a finding are grouped. Run it once for the play.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: The report is written all the same., support: full}
  diff_mode: {description: It changes nothing on hosts., support: none}
options:
  results:
    description: The variable in which each host of the play registered M(poolwatch.htcondor.condor_audit).
    type: str
    required: true
  differences:
    description: The variable in which each registered M(poolwatch.htcondor.poolwatch_differences), if it did.
    type: str
    version_added: 0.3.0
  path:
    description: The report goes to this path with C(.txt) added, and as JSON with C(.json).
    type: path
    required: true
"""

EXAMPLES = r"""
- name: One report for the pool
  poolwatch.htcondor.poolwatch_audit_report:
    results: audit
    path: /root/audit
  run_once: true
"""

RETURN = r"""
lines:
  description: The readable report.
  type: list
  elements: str
  returned: success
"""
