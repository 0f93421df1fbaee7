"""The floor: a GroupBy query to each schedd, with nothing done about the answer."""

import os
from contextlib import suppress

import htcondor2

GLIDEIN = ["MachineAttrGLIDEIN_ResourceName0", "MATCH_EXP_JOBGLIDEIN_ResourceName"]
NEEDED = ["User", "JobStatus", "RequestGPUs", "WantGlidein", "OConnorCOVID", *GLIDEIN]
GROUP_BY = 2

# Side by side, as a cycle asks them. The bindings hold the GIL, so that takes processes.
for location in htcondor2.Collector().locateAll(htcondor2.DaemonType.Schedd):
    if not os.fork():
        print(len(htcondor2.Schedd(location).query("true", NEEDED, opts=GROUP_BY)), flush=True)
        os._exit(0)
with suppress(ChildProcessError):
    while True:
        assert os.wait()[1] == 0
