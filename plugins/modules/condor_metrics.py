#!/usr/bin/python
"""Install metric definitions for HTCondor's own exporters."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_metrics
short_description: Let condor_metricd and condor_gangliad export poolwatch's ads
description:
  - Writes C(50_poolwatch) in the metrics directory of each exporter in O(exporters), and removes it from the others.
  - An exporter that runs is reconfigured. None is started. One that this HTCondor lacks is passed over with a warning.
version_added: 0.1.0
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

from ..module_utils.condor import daemons, metrics
from ..module_utils.condor.syntax import EXPORTERS, attribute_names, exporter_names
from ..module_utils.host import changes
from ..module_utils.host.changes import Change
from ..module_utils.host.results import finish


def converge(module: AnsibleModule) -> dict[str, Any]:
    types, exporters = attribute_names(module.params["types"]), exporter_names(module.params["exporters"])
    files = {}
    for exporter in EXPORTERS:
        wanted = exporter in exporters
        if path := metrics.path_for(exporter):
            files[exporter] = Change.to(module, path, metrics.definitions(exporter, types) if wanted else None)
        elif wanted:
            module.warn(f"this host's HTCondor has no condor_{exporter}, so it gets no metric definitions")
    needed = {exporter: change for exporter, change in files.items() if change.needed}
    running = {exporter: daemons.address_of(exporter) for exporter in needed}
    if not module.check_mode:
        for exporter, change in needed.items():
            change.apply(exporter)
            if address := running[exporter]:
                daemons.reconfigure(exporter, address)
    return {
        "changed": bool(needed),
        "diff": [{**change.diff, "reconfigures": running[name] and name} for name, change in needed.items()],
        "paths": [str(change.path) for change in files.values() if change.after],
    }


def main() -> None:
    options = {
        "exporters": {"type": "list", "elements": "str", "required": True},
        "types": {"type": "list", "elements": "str", "required": True},
        **changes.OPTIONS,
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
