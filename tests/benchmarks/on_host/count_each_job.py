"""The peer: what a site writes. It fetches the needed attributes of each job and counts in Python."""

import json
from collections import Counter

import htcondor2

GLIDEIN = ["MachineAttrGLIDEIN_ResourceName0", "MATCH_EXP_JOBGLIDEIN_ResourceName"]
NEEDED = ["User", "JobStatus", "RequestGPUs", "WantGlidein", "OConnorCOVID", *GLIDEIN]
WANTED = "RequestGPUs >= 1 || WantGlidein =?= true || OConnorCOVID =?= true"
STATES = {1: "IdleJobs", 2: "RunningJobs", 5: "HeldJobs"}

counts = Counter()
for location in htcondor2.Collector().locateAll(htcondor2.DaemonType.Schedd):
    for job in htcondor2.Schedd(location).query(WANTED, NEEDED):
        user, state = job["User"], STATES.get(job["JobStatus"])
        on_osg = state == "RunningJobs" and any(isinstance(job.get(name), str) for name in GLIDEIN)
        for ad_type, belongs in (
            ("GpuSubmitter", job.get("RequestGPUs", 0) >= 1),
            ("OsgSubmitter", job.get("WantGlidein") is True),
            ("CovidSubmitter", job.get("OConnorCOVID") is True),
        ):
            if belongs and state:
                counts[f"{ad_type} {user} {state}"] += 1
                counts[f"{ad_type} {user} RunningJobsOSG"] += on_osg
print(json.dumps(+counts))
