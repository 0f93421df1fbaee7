"""Every metric, and the attribute that it comes from. All are gauges."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import add

from poolwatch.jobs.waste_kinds import STALLED_TYPE, WASTEFUL_TYPE

PREFIX = "htcondor_poolwatch_"  # condor_metricd puts htcondor_ before the names in its definitions
HOUR, MIB, GIB = 3600, 2**20, 2**30


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    value: str = ""  # an expression
    scale: int = 1  # to Prometheus's base units
    labels: Mapping[str, str] = field(default_factory=dict)  # the same for every ad
    kinds: Sequence[str] = ()  # only from ads with one of these as their label `kind`
    combine: Callable[[float, float], float] = add
    lasting: bool = False  # still true of an ad whose cron job has died


@dataclass(frozen=True)
class Table:
    labels: Mapping[str, str]  # the attribute of each
    metrics: Sequence[Metric]
    of_jobs: bool = False  # ads with equal labels are combined; elsewhere the newest counts
    by_kind: Metric | None = None  # its value is a record of counts


COLLECTOR_UP = Metric("collector_up", "1 if the collector answered, else 0")
EXPORTED = Metric("export_timestamp_seconds", "When these metrics were made")
PUBLISHED = Metric("cron_job_published_ads", "Ads that the last cycle published")
FAILING = Metric("cron_job_failing_source", "1 for each source that the last cycle could not read, up to 20")
SCHEDULED = Metric("cron_job_scheduled", "1 for each cron job of this central manager")
APPLIED = Metric("limit_applied", "The limit that the negotiator has, in the units that jobs claim")
EXPIRY = Metric("limit_expiry_timestamp_seconds", "When the applied limit falls to its floor; 0 if it has no figure")
SCHEDD_ACCESSIBLE = Metric("schedd_accessible", "For each schedd that the pool should have: 1 if it answered, else 0")
ABSENT = Metric("absent_execute_point", "1 for each deployed execute point that the collector no longer lists")

_STATES = [
    Metric("idle_jobs", "Idle jobs", "IdleJobs"),
    Metric("running_jobs", "Running jobs", "RunningJobs"),
    Metric("held_jobs", "Held jobs", "HeldJobs"),
]

SUBMITTERS = Table(
    {"type": "MyType", "user": "User", "schedd": "ScheddName"},
    [
        *(Metric(f"submitter_{state.name}", state.meaning, state.value) for state in _STATES),
        Metric("submitter_running_jobs_osg", "Jobs running on a glidein", "RunningJobsOSG"),
        Metric("submitter_suspended_jobs", "Suspended jobs", "SuspendedJobs"),
        Metric("submitter_unmaterialized_jobs", "Jobs that a factory has yet to make", "UnmaterializedJobs"),
        Metric("submitter_accessible", "1 if the schedd answered, else 0", "Accessible"),
    ],
)

_JOBS = Table(
    {"schedd": "ScheddName", "user": "User"},
    [
        Metric("jobs", "Jobs in the queue", value, labels={"status": status})
        for status, value in (
            *((status, f"{status.title()}Jobs") for status in ("idle", "running", "held")),
            ("suspended", "SuspendedJobs > 0 ? SuspendedJobs : undefined"),  # which most pools never have
        )
    ],
    by_kind=Metric("held_jobs", "Held jobs, by the kind that `poolwatch why` gives", "HoldKinds"),
)

_CES = Table(
    {"ce": "Name", "resource": "OsgResource"},
    [
        *(Metric(f"ce_{state.name}", state.meaning, state.value) for state in _STATES),
        *(Metric(f"ce_{state.name}_gpu", f"{state.meaning} that want a GPU", f"{state.value}GPU") for state in _STATES),
        Metric("ce_accessible", "1 if the CE answered, else 0", "Accessible"),
    ],
)

HEARTBEATS = Table(
    {"cron_job": "Job", "host": "Machine"},
    [
        Metric("cron_job_heartbeat_timestamp_seconds", "When the last good cycle ended", "LastHeardFrom", lasting=True),
        Metric("cron_job_interval_seconds", "Time between cycles", "Interval", lasting=True),
        Metric("cron_job_duration_seconds", "How long the last cycle took", "CycleSeconds"),
        Metric("cron_job_sources", "Sources that the last cycle asked", "Sources"),
        Metric("cron_job_failed_sources", "Sources that the last cycle could not read", "SourcesFailed"),
        Metric("cron_job_warnings", "Warnings of the last cycle", "size(Warnings)"),
    ],
)

_VOLUME, _LICENSE, _IN_UNITS = ["volume"], ["license"], "in the units that jobs claim"
_LIMITS = Table(
    {"limit": "Name", "kind": "Kind"},
    [
        Metric("limit_probed", f"The limit by the last probe, {_IN_UNITS}", "Limit"),
        Metric("limit_claimed", f"What running jobs claim, {_IN_UNITS}", "Claimed"),
        Metric("limit_overrun", f"What they claim beyond the limit, {_IN_UNITS}", "Overrun"),
        Metric("limit_reserve", f"What is kept from the pool, {_IN_UNITS}", "Reserve", lasting=True),
        Metric("limit_floor", f"The limit while no figure is good, {_IN_UNITS}", "Floor", lasting=True),
        Metric("limit_ceiling", f"The most that is applied, {_IN_UNITS}", "Ceiling", lasting=True),
        Metric("limit_shadow", "1 in shadow mode, else 0", "Shadow", lasting=True),
        Metric("limit_accessible", "1 if the last probe gave a figure, else 0", "Accessible"),
        Metric("limit_last_good_timestamp_seconds", "When a probe last gave a figure", "LastGoodTime", lasting=True),
        Metric("limit_unit_bytes", "What a claim of 1 on a volume means", "Unit", kinds=_VOLUME, lasting=True),
        Metric("limit_free_bytes", "Free space on the volume", "real(Free) * Unit", kinds=_VOLUME),
        Metric("limit_credit_bytes", "What running jobs have written there", "real(Credit) * Unit", kinds=_VOLUME),
        Metric("limit_issued_seats", "Seats of the licence", "Issued", kinds=_LICENSE),
        Metric("limit_in_use_seats", "Seats in use or reserved", "InUse", kinds=_LICENSE),
        Metric("limit_covered_seats", "Seats checked out and claimed on the same pool host", "Covered", kinds=_LICENSE),
    ],
)

_OF_USAGE = [
    ("jobs", "Jobs that finished", "Jobs", 1),
    ("failed_jobs", "Finished jobs that failed", "FailedJobs", 1),
    ("memory_unknown_jobs", "Finished jobs whose use of memory is unknown", "JobsMemoryUnknown", 1),
    ("lost_core_seconds", "Core time lost to evictions, holds and failures", "CoreHoursLost", HOUR),
    *(
        (f"{side}_{unit}_seconds", f"{what} that finished jobs {side}", f"{attribute}{side.title()}", scale)
        for unit, what, attribute, scale in (
            ("core", "Core time", "CoreHours", HOUR),
            ("gpu", "GPU time", "GpuHours", HOUR),
            ("memory_byte", "Memory over time", "MemoryGbHours", GIB * HOUR),
        )
        for side in ("requested", "used")
    ),
]
_BY_USER = {"user": "User", "schedd": "ScheddName"}
_USAGE = Table(
    _BY_USER,
    [
        *(
            Metric(f"usage_{name}", meaning, f"{attribute}Last{window.title()}", scale, {"window": window})
            for name, meaning, attribute, scale in _OF_USAGE
            for window in ("day", "week")
        ),
        Metric("usage_accessible", "1 if the schedd's history was read, else 0", "Accessible"),
        Metric("usage_complete_since_timestamp_seconds", "From when the figures are whole", "CompleteSince"),
    ],
)

_STALLED = Table(
    _BY_USER,
    [
        Metric("stalled_jobs", "Running jobs that have stalled", "1"),
        Metric("stalled_cores", "Cores that they asked for", "RequestCpus"),
        Metric("stalled_gpus", "GPUs that they hold", "GPUs"),
        Metric("stalled_memory_bytes", "Memory that they asked for", "RequestMemory", MIB),
        Metric("stalled_since_timestamp_seconds", "When the first of them stalled", "StalledSince", combine=min),
    ],
    of_jobs=True,
)

_GAP = "Requested > Used ? Requested - Used : Used - Requested"
_GPU, _CORES, _MEMORY = ["idle_gpu"], ["idle_cores", "excess_cores"], ["idle_memory"]
_WASTEFUL = Table(
    {**_BY_USER, "kind": "Kind"},
    [
        Metric("wasteful_jobs", "Running jobs with this kind of waste", "1", kinds=[*_GPU, *_CORES, *_MEMORY]),
        Metric("wasteful_gpus", "GPUs that they leave idle", _GAP, kinds=_GPU),
        Metric("wasteful_cores", "Cores that they leave idle, or use beyond their request", _GAP, kinds=_CORES),
        Metric("wasteful_memory_bytes", "Memory that they have not used", _GAP, MIB, kinds=_MEMORY),
        Metric("wasteful_gpu_seconds", "GPU time that they have wasted so far", "WastedHours", HOUR, kinds=_GPU),
        Metric("wasteful_core_seconds", "Core time that they have wasted so far", "WastedHours", HOUR, kinds=_CORES),
        Metric(
            "wasteful_memory_byte_seconds",
            "Memory over time that they have wasted so far",
            "WastedHours",
            GIB * HOUR,
            kinds=_MEMORY,
        ),
    ],
    of_jobs=True,
)

_SUSPECTS = Table(
    {"machine": "Machine"},
    [
        Metric("suspect_machine", "1 for each machine that is suspect", "1"),
        Metric("suspect_machine_since_timestamp_seconds", "When it became suspect", "SuspectSince"),
        Metric(
            "suspect_machine_jobs", "Its runs of jobs in the last day, or as much of it as the histories had", "Jobs"
        ),
        Metric("suspect_machine_failed_jobs", "Those that failed", "FailedJobs"),
        Metric("suspect_machine_held_jobs", "Those that were held", "HeldJobs"),
        Metric("suspect_machine_restarted_jobs", "Those that were started again", "RestartedJobs"),
        Metric("suspect_machine_slowness_ratio", "Its jobs' run time over that of like jobs elsewhere", "Slowness"),
    ],
)

_RESOURCES = (("cores", "Cores", "Cpus", 1), ("gpus", "GPUs", "GPUs", 1), ("memory_bytes", "Memory", "Memory", MIB))
_NOT_BUSY = {"unused": "Unused", "without_job": "WithoutJob", "unmeasured": "Unmeasured"}
_CAPACITY = Table(
    {},
    [
        *(
            Metric(f"pool_{name}", f"{what} of the pool", state.title() + attribute, scale, {"state": state})
            for name, what, attribute, scale in _RESOURCES
            for state in ("claimed", "free")
        ),
        *(
            Metric(
                f"pool_not_busy_{name}",
                f"Claimed {name} not known to be busy",
                prefix + attribute,
                labels={"kind": kind},
            )
            for name, _, attribute, _ in _RESOURCES[:2]
            for kind, prefix in _NOT_BUSY.items()
        ),
        Metric("pool_waiting_jobs", "Idle jobs that want a machine, on the schedds that answered", "WaitingJobs"),
        Metric("pool_waiting_gpu_jobs", "Those that want a GPU", "WaitingGpuJobs"),
    ],
)
_IDLE = Table(
    {"reason": "Reason", "stranded_by": "StrandedBy"},
    [
        Metric(f"pool_idle_{name}", f"{what} free for this reason", attribute, scale)
        for name, what, attribute, scale in _RESOURCES
    ],
)
_GPU_MODELS = Table(
    {"model": "Name"},
    [
        Metric("pool_model_gpus", "GPUs of this model", f"{state.title()}GPUs", labels={"state": state})
        for state in ("claimed", "free")
    ],
)

_GROUPS = Table(
    {"group": "Name"},
    [
        Metric("group_quota", "The group's quota, with its subgroups', in slot weight", "Quota"),
        Metric("group_used", "What its jobs hold, in slot weight", "Used"),
        Metric("group_demand", "What they hold and wait for, in slot weight", "Demand"),
    ],
)
_WAITS = Table(
    {"size": "Name"},
    [
        Metric("wait_jobs", "Recent jobs of this size whose wait is known or still lasts", "Jobs"),
        Metric("wait_median_seconds", "Within which half of them started", "MedianSeconds"),
        Metric("wait_p90_seconds", "Within which nine in ten started", "P90Seconds"),
    ],
)

# Besides the heartbeats, and the submitter types that they name.
TABLES = {
    "PoolwatchJobs": _JOBS,
    "OsgCeScheduler": _CES,
    "PoolwatchLimit": _LIMITS,
    "UserUsage": _USAGE,
    STALLED_TYPE: _STALLED,
    WASTEFUL_TYPE: _WASTEFUL,
    "SuspectMachine": _SUSPECTS,
    "PoolwatchCapacity": _CAPACITY,
    "PoolwatchIdle": _IDLE,
    "PoolwatchGpuModel": _GPU_MODELS,
    "PoolwatchGroup": _GROUPS,
    "PoolwatchWait": _WAITS,
}
