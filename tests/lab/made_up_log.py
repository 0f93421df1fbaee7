"""Job event logs that no schedd wrote."""

import time

from .made_up_history import ENDED

_AT = "<192.0.2.2:9618?alias=ep1.pool.test>"


def event(code, job, moment, text):
    return f"{code:03} (007.{job:03}.000) {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(moment))} {text}\n...\n"


def _spent(seconds):
    return f"Usr {int(seconds) // 86400} {time.strftime('%H:%M:%S', time.gmtime(seconds))}, Sys 0 00:00:00"


def usage(**seconds):
    """By scope: Run, and Total."""
    return "".join(
        f"\t\t{_spent(spent)}  -  {scope} Remote Usage\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {scope} Local Usage\n"
        for scope, spent in seconds.items()
    ) + "\n".join(f"\t0  -  {scope} Bytes {way} By Job" for scope in seconds for way in ("Sent", "Received"))


def job(number, cpus=1, cores=0.9, peak=900, image_mb=None, held_at=None, nodes=0, sending=0):
    """One run of an hour in a slot of 4,096 MB, of which the last `sending` seconds are for its output."""
    began = ENDED - 3600
    slot = f"\tSlotName: slot1_1@ep1.pool.test\n\tCpus = {cpus}\n\tMemory = 4096"
    sizes = f"{(image_mb or peak) * 1024}\n\t{peak}  -  MemoryUsage of job (MB)"
    events = [
        (0, began - 60, "Job submitted from host: <192.0.2.1:9618?alias=ap1.pool.test>"),
        *((14, began, f"Node {node} executing on host: {_AT}") for node in range(nodes)),
        (1, began, f"Job executing on host: {_AT}\n{slot}"),
        (6, began + 8, f"Image size of job updated: {sizes}"),
        *[(40, ENDED - sending, "Started transferring output files")] * bool(sending),
    ]
    if held_at:
        reason = f"Error from slot1_1@ep1.pool.test: Job has gone over cgroup memory limit of {held_at} megabytes."
        events.append((4, ENDED, f"Job was evicted.\n\t(0) CPU times\n{usage(Run=3600 * cores)}"))
        events.append((12, ENDED, f"Job was held.\n\t{reason}\n\tCode 34 Subcode 102"))
    else:
        table = (
            "\tPartitionable Resources :    Usage  Request Allocated\n"
            f"\t   Cpus                 : {cores:8} {cpus:8} {cpus:9}\n"
            f"\t   Memory (MB)          : {peak:8}     4096      4096"
        )
        ending = f"\t(1) Normal termination (return value 0)\n{usage(Run=3600 * cores, Total=3600 * cores)}\n{table}"
        events.append((5, ENDED, f"Job terminated.\n{ending}"))
    return "".join(event(code, number, moment, text) for code, moment, text in events)
