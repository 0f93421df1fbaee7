#!/usr/bin/python
"""Install the poolwatch program beside the running release, and switch to it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: poolwatch_release
short_description: Install the poolwatch program, with no pip and no internet
description:
  - The controller packs the program. If the host has exactly those files, nothing changes.
  - Otherwise they are unpacked under C(/opt/poolwatch/releases) and made to check themselves, and only then is the link
    C(/opt/poolwatch/current) switched. C(/usr/local/bin/poolwatch) follows that link, and so does the bash completion
    in C(/usr/local/share/bash-completion/completions).
  - The release before is kept, and so is any that a rollback needs. Others are removed.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Runs the self-check in a temporary directory., support: full}
  diff_mode: {description: Shows the release before and after., support: full}
options:
  python:
    description: The interpreter. By default, the first Python 3.9 or later that has HTCondor's bindings.
    type: str
  check_settings:
    description: For each cron job, settings that the new release must accept. A null is passed over.
    type: dict
    default: {}
  archive:
    description: The packed program. The action plugin of the same name supplies it.
    type: str
    required: true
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
- name: The program is installed
  poolwatch.htcondor.poolwatch_release:

- name: A constraint parses, and nothing is changed
  poolwatch.htcondor.poolwatch_release:
    check_settings:
      ads:
        submitter_types:
          BigSubmitter: {constraint: RequestCpus > 32}
  check_mode: true
"""

RETURN = r"""
release:
  description: The version and a hash of the program's files, as its heartbeats give it.
  type: str
  returned: success
python:
  description: The interpreter that runs it.
  type: str
  returned: success
was_installed:
  description: Whether the host already had this release.
  type: bool
  returned: success
settings:
  description: O(check_settings), as the program will use them.
  type: dict
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import changes, files, program, releases
from ..module_utils.host.faults import Faults
from ..module_utils.host.results import finish


def converge(module: AnsibleModule) -> dict[str, Any]:
    faults, settings = Faults(), module.params["check_settings"]
    release = releases.Release(module.params["archive"], module.params["python"], faults)
    diff = files.diff(program.HOME, files.read(program.STAMP), f"{release.name}\n")
    if release.is_installed or module.check_mode:
        checked = release.check(settings)
    else:
        checked = release.install(module, settings)
    faults.raise_any()
    found = {"was_installed": release.is_installed, "release": release.name, "python": release.python}
    return {"changed": not release.is_installed, "diff": diff, "settings": checked, **found}


def main() -> None:
    options = {
        "archive": {"type": "str", "required": True, "no_log": True},
        "python": {"type": "str"},
        "check_settings": {"type": "dict", "default": {}},
        **changes.OPTIONS,
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
