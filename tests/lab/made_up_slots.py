"""Ads of slots and jobs as `condor_status -long` and `condor_q -long` print them, for `poolwatch pool --file`."""

import itertools

HEARD = 1_800_000_000
WITHIN = (
    "(MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && MY.Memory > 0 && TARGET.RequestMemory <= MY.Memory"
    " && MY.Disk > 0 && TARGET.RequestDisk <= MY.Disk && (TARGET.RequestGPUs is undefined || MY.GPUs >= TARGET.RequestGPUs))"
)
_clusters = itertools.count(1)


def static(name, cpus=1, memory=2000, gpus=(), disk=10**6, **more):
    ids = {"AssignedGPUs": f'"{",".join(gpus)}"'} if gpus else {}
    return {
        "MyType": '"Machine"',
        "Name": f'"{name}"',
        "Machine": f'"{name.rpartition("@")[2]}"',
        **ids,
        "State": '"Unclaimed"',
        "Activity": '"Idle"',
        "LastHeardFrom": HEARD,
        "OpSys": '"LINUX"',
        "Cpus": cpus,
        "Memory": memory,
        "Disk": disk,
        "GPUs": len(gpus),
        "TotalSlotCpus": cpus,
        "TotalSlotMemory": memory,
        "TotalSlotDisk": disk,
        "TotalSlotGPUs": len(gpus),
        "Start": "true",
        "WithinResourceLimits": WITHIN,
        "Requirements": "START && (WithinResourceLimits)",
        **more,
    }


def claim(cpus=1, memory=1000, gpus=(), owner="bob", **more):
    busy = {"State": '"Claimed"', "Activity": '"Busy"', "RemoteOwner": f'"{owner}@site"', "JobStart": HEARD - 3600}
    return {"cpus": cpus, "memory": memory, "gpus": gpus, "disk": 1000, **busy, **more}


def machine(startd, *claims, cpus=8, memory=8000, gpus=(), slot="slot1", **more):
    """A partitionable slot, and a dynamic one for each claim."""
    children = [
        static(f"{slot}_{number}@{startd}", DynamicSlot="true", **{**more, **each})
        for number, each in enumerate(claims, 1)
    ]
    parent = static(f"{slot}@{startd}", cpus, memory, gpus, PartitionableSlot="true", **more)
    for name in ("Cpus", "Memory", "Disk", "GPUs"):
        parent[name] -= sum(child[name] for child in children)
    return [parent, *children]


def job(cpus=1, memory=1000, gpus=0, disk=1000, owner="alice", requires="true", **more):
    cluster = next(_clusters)
    fits = "(TARGET.Memory >= RequestMemory) && (TARGET.Cpus >= RequestCpus) && (TARGET.Disk >= RequestDisk)"
    return {
        "MyType": '"Job"',
        "GlobalJobId": f'"ap#{cluster}.0#5"',
        "ClusterId": cluster,
        "ProcId": 0,
        "JobStatus": 1,
        "JobUniverse": 5,
        "Owner": f'"{owner}"',
        "User": f'"{owner}@site"',
        "RequestCpus": cpus,
        "RequestMemory": memory,
        "RequestDisk": disk,
        **({"RequestGPUs": gpus} if gpus else {}),
        "Requirements": f"({requires}) && {fits}",
        **more,
    }


def text(ads):
    return "".join("".join(f"{name} = {value}\n" for name, value in sorted(ad.items())) + "\n" for ad in ads)
