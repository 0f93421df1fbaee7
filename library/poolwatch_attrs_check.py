#!/usr/bin/python
"""Documentation for the action plugin of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: poolwatch_attrs_check
short_description: Check the variables of the poolwatch_attrs role
description:
  - Runs on the controller and connects to no host, so that a bad variable stops a run before anything changes.
author: poolwatch maintainers
attributes:
  check_mode: {description: It only reads its arguments., support: full}
  diff_mode: {description: It changes nothing., support: none}
options:
  record:
    description: Names of slot attributes to record.
    type: raw
    required: true
  glidein:
    description: Names of slot attributes that mark a glidein.
    type: raw
    required: true
  history_length:
    description: How many starts are remembered.
    type: int
    required: true
  slot:
    description: Attributes that an execute point is to advertise.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: The variables are fit for HTCondor's configuration
  poolwatch.htcondor.poolwatch_attrs_check:
    record: [Machine, Rack]
    glidein: []
    history_length: 5
    slot: {Rack: 4}
"""

RETURN = r"""
msg:
  description: The variable at fault, and the fix.
  type: str
  returned: failure
"""
