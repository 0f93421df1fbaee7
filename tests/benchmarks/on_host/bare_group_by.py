"""The floor: a GroupBy query to each schedd, with nothing done about the answer."""

import htcondor2

GLIDEIN = ["MachineAttrGLIDEIN_ResourceName0", "MATCH_EXP_JOBGLIDEIN_ResourceName"]
NEEDED = ["User", "JobStatus", "RequestGPUs", "WantGlidein", "OConnorCOVID", *GLIDEIN]
GROUP_BY = 2

for location in htcondor2.Collector().locateAll(htcondor2.DaemonType.Schedd):
    print(len(htcondor2.Schedd(location).query("true", NEEDED, opts=GROUP_BY)))
