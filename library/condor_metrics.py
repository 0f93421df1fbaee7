#!/usr/bin/python
"""Install metric definitions for HTCondor's own exporters."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_metrics
short_description: Let condor_metricd and condor_gangliad export poolwatch's ads
description:
  - Writes C(50_poolwatch) in the metrics directory of each exporter in O(exporters), and removes it from the others.
  - An exporter that runs is reconfigured. None is started. One that this HTCondor lacks is passed over with a warning.
author: poolwatch maintainers
attributes:
  check_mode: {description: Writes nothing., support: full}
  diff_mode: {description: Shows the files before and after., support: full}
options:
  exporters:
    description: The exporters that get definitions, of V(metricd) and V(gangliad).
    type: list
    elements: str
    required: true
  types:
    description: The ad types to export.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Prometheus can see GPU users
  poolwatch.htcondor.condor_metrics:
    exporters: [metricd]
    types: [GpuSubmitter]
"""

RETURN = r"""
paths:
  description: The files of definitions.
  type: list
  elements: str
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import daemons, metrics
from ..module_utils.changes import Change
from ..module_utils.condor_text import EXPORTERS, attribute_names, exporter_names
from ..module_utils.outcome import finish


def converge(module: AnsibleModule) -> dict[str, Any]:
    types, exporters = attribute_names(module.params["types"]), exporter_names(module.params["exporters"])
    changes = {}
    for exporter in EXPORTERS:
        wanted = exporter in exporters
        if path := metrics.path_for(exporter):
            changes[exporter] = Change.to(path, metrics.definitions(exporter, types) if wanted else None)
        elif wanted:
            module.warn(f"this host's HTCondor has no condor_{exporter}, so it gets no metric definitions")
    needed = {exporter: change for exporter, change in changes.items() if change.needed}
    if not module.check_mode:
        for exporter, change in needed.items():
            change.apply(exporter)
            if address := daemons.address_of(exporter):
                daemons.reconfigure(address)
    return {
        "changed": bool(needed),
        "diff": [change.diff for change in needed.values()],
        "paths": [str(change.path) for change in changes.values() if change.after],
    }


def main() -> None:
    options = {
        "exporters": {"type": "list", "elements": "str", "required": True},
        "types": {"type": "list", "elements": "str", "required": True},
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
