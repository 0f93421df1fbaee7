"""Find GPUs that nobody measures. HTCondor finds GPUs by default, but starts no monitor."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from ..audit.findings import Finding
from ..condor import collector, daemons, knobs
from ..condor.syntax import words

# The monitor first reports once the driver is up and 10 s have passed.
_TIME_TO_REPORT = 300
_UNMEASURED = "TotalSlotGPUs > 0 && DynamicSlot =!= true && DeviceGPUsAverageUsage =?= undefined"


def without_readings(cron_jobs: str, seconds_configured: float) -> Iterator[Finding]:
    """For a startd that has such GPUs. `cron_jobs` is its STARTD_CRON_JOBLIST."""
    if "gpus_monitor" not in words(cron_jobs.lower()):
        message = "nobody measures the GPUs, so a job that leaves them idle goes unseen"
        # The whole of `use feature : GPUs` would also replace the site's own way of finding them.
        fix = "add the line `use feature : GPUsMonitor`, which is the part of `use feature : GPUs` that measures them,"
        yield Finding("unmeasured_gpus", message, f"{fix} and run condor_reconfig")
    elif seconds_configured >= _TIME_TO_REPORT:
        fix = (
            "run the program that `condor_config_val GPU_MONITOR` names, to see its error. HTCondor's own reads only"
            " NVIDIA's GPUs, without MIG, and by the ids that condor_gpu_discovery gives them"
        )
        yield Finding("unmeasured_gpus", "nobody measures the GPUs, since their monitor gives no readings", fix)


def unmeasured() -> Iterator[Finding]:
    """The startd is asked, so that 2,000 hosts do not each make the collector search its slots."""
    address = daemons.address_of("startd")
    if address and collector.query(address, "Machine", _UNMEASURED, ["MyType"]):
        live = knobs.in_daemon(["STARTD_CRON_JOBLIST", "STARTD_ADDRESS_FILE"], address)
        written = Path(live["STARTD_ADDRESS_FILE"].value)  # at each start and reconfig. 23.9's answer has no times
        yield from without_readings(live["STARTD_CRON_JOBLIST"].value, time.time() - written.stat().st_mtime)
