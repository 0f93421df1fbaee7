#!/usr/bin/python
"""Documentation for the action plugin of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: poolwatch_account_report
short_description: Write the whole pool's accounts from copies of the stores
description:
  - Runs C(poolwatch account) on the controller, over each C(*.sqlite) in a directory, and prints its table.
  - Writes C(report.html) and C(report.csv) there.
version_added: 0.3.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Is skipped., support: none}
  diff_mode: {description: Has no diff., support: none}
options:
  directory:
    description: Where the copies are.
    type: path
    required: true
  access_points:
    description: Their names in the inventory. The report names each that has no C(NAME.sqlite).
    type: list
    elements: str
    default: []
  options:
    description: More options for C(poolwatch account), as typed in a shell.
    type: str
    default: ""
  rates:
    description: As C(poolwatch_jobs_account_rates). A C(--rate) among the options replaces them.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: The first half of 2026 is reported
  poolwatch.htcondor.poolwatch_account_report:
    directory: /srv/accounts
    options: --since 2026-01 --until 2026-07 --by month,group
"""

RETURN = r"""
page:
  description: The path of the page.
  type: str
  returned: success
csv:
  description: The path of the CSV file.
  type: str
  returned: success
"""
