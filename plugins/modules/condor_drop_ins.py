#!/usr/bin/python
"""Manage several HTCondor configuration drop-ins in one call to the host."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_drop_ins
short_description: Manage several HTCondor configuration drop-ins in one call to the host
description:
  - Does what M(poolwatch.htcondor.condor_config) does, for each drop-in in turn, and stops at the first that fails.
    In check mode it tries them all.
version_added: 0.2.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Tries each change on a copy and writes nothing., support: full}
  diff_mode: {description: Shows the files before and after., support: full}
options:
  drop_ins:
    description: For each, the options that M(poolwatch.htcondor.condor_config) takes for one.
    type: list
    elements: dict
    default: []
  slot_attributes:
    description:
      - Values that the collector must then show on this host's slots, within a minute.
      - It is not asked in check mode, or where nothing changed: the running startd has then shown the values.
    type: dict
    default: {}
  deploy:
    description: The name under which the old state is noted for C(rollback.yml). Without it, nothing is noted.
    type: str
  ignore_puppet:
    description: Write also where an enabled Puppet would purge the file.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Slots say which rack they are in, and jobs remember it
  poolwatch.htcondor.condor_drop_ins:
    drop_ins:
      - {name: 60-rack.conf, daemon: startd, attributes: {Rack: 4}}
      - {name: 60-rack-history.conf, daemon: schedd, append: {SYSTEM_JOB_MACHINE_ATTRS: [Rack]}}
"""

RETURN = r"""
running:
  description: The daemons of O(drop_ins) that run on this host. The values were read back from them.
  type: list
  elements: str
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import drop_in, drop_in_spec
from ..module_utils.host import changes
from ..module_utils.host.faults import Faults
from ..module_utils.host.results import finish


def verify_slots(attributes: dict[str, Any]) -> dict[str, Any]:
    from ..module_utils.condor import collector  # most hosts have nothing to change, and compiling it takes time

    fault = collector.wait_for_slots(attributes, timeout=60)
    return {"failed": True, "reason": fault.reason, "msg": fault.message} if fault else {}


def converge(module: AnsibleModule) -> dict[str, Any]:
    done, faults = [], Faults()
    for each in module.params["drop_ins"]:
        with faults.gathered():
            done.append({**drop_in.converge(module, each), "daemon": each["daemon"]})
        if not module.check_mode:
            faults.raise_any()
    faults.raise_any()
    of_startd = [each for each in done if each["daemon"] == "startd"]
    asks = not module.check_mode and (not of_startd or any(each["changed"] and each["running"] for each in of_startd))
    return {
        **(verify_slots(module.params["slot_attributes"]) if asks and module.params["slot_attributes"] else {}),
        "changed": any(each["changed"] for each in done),
        "diff": [each["diff"] for each in done if each["changed"]],
        "running": sorted({each["daemon"] for each in done if each["running"]}),
    }


def main() -> None:
    options = {
        "drop_ins": {"type": "list", "elements": "dict", "default": [], "options": drop_in_spec.OPTIONS},
        "slot_attributes": {"type": "dict", "default": {}},
        **changes.OPTIONS,
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
