"""A slot of any kind, as the collector or a saved ad describes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import clauses, matching, tools
from poolwatch.condor.autoformat import Kind, as_text
from poolwatch.condor.clauses import AdText

_CLAIMED = ("Claimed", "Matched", "Preempting")

# True of the slots that a job could be given without preempting another.
IS_ON_OFFER = (
    "DynamicSlot =!= true && (PartitionableSlot =?= true || Offline =?= true || "
    f"({' && '.join(f'State =!= {tools.quote(state)}' for state in _CLAIMED)}))"
)


class Slot(NamedTuple):
    """Memory is in MiB and disk in KiB. What is unknown is None."""

    name: str
    machine: str | None = None
    state: str | None = None
    activity: str | None = None
    is_partitionable: bool = False
    is_dynamic: bool = False
    is_backfill: bool = False
    is_offline: bool = False
    is_draining: bool = False
    drain_reason: str | None = None
    broken_reason: str | None = None
    cpus: float | None = None
    memory: float | None = None
    disk: float | None = None
    gpus: float | None = None
    total_cpus: float | None = None
    total_memory: float | None = None
    total_gpus: float | None = None
    broken_cpus: float | None = None
    broken_memory: float | None = None
    gpu_ids: str | None = None
    offline_gpus: str | None = None
    gpu_model: str | None = None
    cuda_model: str | None = None
    heard: float | None = None
    user: str | None = None
    global_job_id: str | None = None
    job_start: float | None = None
    retirement: float | None = None  # how much longer its job may run once it is drained
    cpus_used: float | None = None
    memory_used: float | None = None
    disk_used: float | None = None
    gpus_used: float | None = None
    in_a_cgroup: bool = False
    has_docker: bool = False
    asked: Sequence[Any] = ()  # the values of the caller's own expressions
    available_gpus: Collection[str] = ()  # the names of their attributes, in lower case

    @property
    def is_claimed(self) -> bool:
        return not self.is_partitionable and self.state in _CLAIMED

    @property
    def host(self) -> str:
        """It goes into advice, where a line end would start a command."""
        name = self.machine or self.name.rpartition("@")[2]
        return name if name.isprintable() else ascii(name)[1:-1]


def _is_true(found: object) -> bool:
    return found is True


def _figure(found: Any) -> float | None:  # noqa: ANN401
    """A startd gives -1 for what it could not measure."""
    return found if type(found) in (int, float) and 0 <= found < 1e18 else None


COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(["Name", "Machine", "State", "Activity"], as_text),
    **dict.fromkeys(["PartitionableSlot", "DynamicSlot", "BackfillSlot", "Offline", "Draining"], _is_true),
    **dict.fromkeys(["DrainReason", "SlotBrokenReason"], as_text),
    **dict.fromkeys(["Cpus", "Memory", "Disk", "GPUs", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs"], _figure),
    **dict.fromkeys(["BrokenSlotCpus", "BrokenSlotMemory"], _figure),
    **dict.fromkeys(["AssignedGPUs", "OfflineGPUs", "GPUs_DeviceName", "CUDADeviceName"], as_text),
    "LastHeardFrom": _figure,
    **dict.fromkeys(["RemoteOwner", "GlobalJobId"], as_text),
    **dict.fromkeys(["JobStart", "RetirementTimeRemaining"], _figure),
    **dict.fromkeys(["CpusUsage", "MemoryUsage", "DiskUsage", "GPUsAverageUsage"], _figure),
    **dict.fromkeys(["CgroupEnforced", "HasDocker"], _is_true),
}
_OF_AN_AD = [(name.lower(), kind, kind(None)) for name, kind in COLUMNS.items()]


def of_row(row: Sequence[Any]) -> Slot:
    """From the values of COLUMNS, and then of the caller's own expressions."""
    return Slot._make([*row[: len(COLUMNS)], tuple(row[len(COLUMNS) :]), ()])


def of_ad(ad: AdText, asked: Sequence[str] = ()) -> Slot:
    row = [kind(matching.value(ad, name)) if name in ad else absent for name, kind, absent in _OF_AN_AD]
    own = tuple([matching.value(ad, each) for each in asked])
    slot = Slot._make([*row, own, clauses.names(ad.get("availablegpus", ""))])
    if ad.get("absent") == "true":
        slot = slot._replace(is_offline=True)
    return slot._replace(is_partitionable=True) if ad.get("slottype") == '"Partitionable"' else slot
