#!/usr/bin/python
"""Manage one HTCondor configuration drop-in, from a trial to the read-back."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_config
short_description: Manage one HTCondor configuration drop-in, and prove that the daemon uses it
description:
  - HTCondor first reads the host's whole configuration with the new file in its place, and parses each expression.
    Nothing is written if that fails, or if another file would override the new one.
  - The file is then replaced atomically, O(daemon) is reconfigured, never restarted, and each value is read back
    from it. If that fails, the old file is put back.
  - A stopped daemon is left stopped. A running one that has not read an unchanged file is reconfigured.
  - A file that would say nothing is removed. One that an enabled Puppet would purge is refused.
  - Values are text, not macros. One with a newline, a trailing backslash or C($() is refused.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Tries the change on a copy and writes nothing., support: full}
  diff_mode: {description: Shows the file before and after., support: full}
options:
  name:
    description: The file's name in the last directory of C(LOCAL_CONFIG_DIR).
    type: str
    required: true
  daemon:
    description: The daemon that uses these settings. No other is reconfigured.
    type: str
    choices: [master, collector, negotiator, schedd, startd]
    required: true
  state:
    description: With V(absent), the file is removed and the other options are ignored.
    type: str
    choices: [present, absent]
    default: present
  settings:
    description: Settings whose values are plain text.
    type: dict
    default: {}
  expressions:
    description: Settings whose values must parse as ClassAd expressions.
    type: dict
    default: {}
  attributes:
    description:
      - Attributes for O(daemon) to advertise, each keeping its type. Their names are appended to its C(_ATTRS) list.
      - A name that is already a setting with another purpose is refused.
    type: dict
    default: {}
  append:
    description: For each list setting, items that it must contain. Those it lacks are appended.
    type: dict
    default: {}
  keep_defaults:
    description: Like O(append), with a warning that names the file and line that lost the items.
    type: dict
    default: {}
  falls_back_to:
    description: For a list in O(append), the list that HTCondor uses while it is unset. Its items stay in force.
    type: dict
    default: {}
  merge:
    description:
      - For each setting that is a quoted list of attribute names, names to merge with the site's own.
      - Where the site has a list, now or later, the setting becomes an expression that merges the two.
    type: dict
    default: {}
  at_least:
    description: For each whole-number setting, its least value. A larger value of the site's stays, also a later one.
    type: dict
    default: {}
  formulas:
    description: Like O(expressions), but HTCondor's macros in them are expanded. Not for text that users supply.
    type: dict
    default: {}
  transforms:
    description: The rules of job transforms, by name. The names are appended to C(JOB_TRANSFORM_NAMES).
    type: dict
    default: {}
  include:
    description: A file to read first if it exists. It may change at any time, so O(formulas) are then not read back.
    type: path
  fresh_claims_for:
    description: Concurrency limits whose claims a startd does not let a schedd reuse. Others keep C(CLAIM_WORKLIFE).
    type: list
    elements: str
    default: []
  effect:
    description: What the file changes for jobs. It becomes a comment at the top.
    type: str
    version_added: 0.3.0
  comments:
    description: For each setting, the comment above it.
    type: dict
    default: {}
    version_added: 0.3.0
  timeout:
    description: Seconds to wait for the daemon to show the new values.
    type: int
    default: 30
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
- name: Jobs remember the rack they ran in
  poolwatch.htcondor.condor_config:
    name: 60-rack-history.conf
    daemon: schedd
    append:
      SYSTEM_JOB_MACHINE_ATTRS: [Rack]
    at_least:
      SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH: 3

- name: Slots say which rack they are in
  poolwatch.htcondor.condor_config:
    name: 60-rack.conf
    daemon: startd
    attributes:
      Rack: 4
"""

RETURN = r"""
path:
  description: The file.
  type: str
  returned: success
running:
  description: Whether the daemon runs on this host. If so, the values were read back from it.
  type: bool
  returned: success
effective:
  description: The value of each setting once all files are read.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import drop_in, drop_in_spec
from ..module_utils.host import changes
from ..module_utils.host.results import finish


def main() -> None:
    module = AnsibleModule({**drop_in_spec.OPTIONS, **changes.OPTIONS}, supports_check_mode=True)
    finish(module, lambda module: drop_in.converge(module, module.params))


if __name__ == "__main__":
    main()
