"""Find the execute points whose GPUs nobody measures. HTCondor finds GPUs by default, but starts no monitor."""

from __future__ import annotations

from poolwatch.condor import tools

# The monitor starts with the startd, and first reports once the driver is up and 10 s have passed.
_TIME_TO_REPORT, _TIMEOUT = 300, 10

# From that report on, every slot with a GPU has the attribute, be it claimed, idle or partitionable.
_UNMEASURED = (
    "TotalSlotGPUs > 0 && DynamicSlot =!= true && DeviceGPUsAverageUsage =?= undefined"
    f" && MyCurrentTime - DaemonStartTime >= {_TIME_TO_REPORT}"
)


def unmeasured(collector: str) -> list[str]:
    command = ["condor_status", "-pool", collector, "-constraint", _UNMEASURED]
    return sorted({name for (name,) in tools.rows(command, [tools.text("Machine")], _TIMEOUT) if name})
