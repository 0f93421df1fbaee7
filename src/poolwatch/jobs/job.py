"""A job as its schedd describes it. Each field is defined here once, and a query asks for those that it needs."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from poolwatch.condor.job_codes import HELD, IDLE, JOB_ID_EXPRESSION, SENDING_OUTPUT
from poolwatch.condor.tools import number, text
from poolwatch.jobs import memory, outcome, sampled

EXPRESSIONS: dict[str, str] = {}

# A shadow also counts a start that fails before the job's program runs. A local job has no shadow.
STARTS = "(NumShadowStarts ?: NumJobStarts)"

UNMEANT_HOLDS = "(NumHolds - (NumHoldsByReason.UserRequest ?: 0) - (NumHoldsByReason.SubmittedOnHold ?: 0))"
_RELEASE = 'ReleaseReason ?: LastReleaseReason ?: ""'

# The rules that a job may have, each with the value at which it does nothing unusual.
RULES_AT_REST = {
    **dict.fromkeys(["PeriodicHold", "PeriodicRelease", "PeriodicRemove", "OnExitHold"], "false"),
    "OnExitRemove": "true",
    "TimerRemove": "(-1)",
}


class _Field:
    def __init__(self, expression: str, absent: object) -> None:
        self._expression, self._absent = expression, absent

    def __set_name__(self, owner: type, name: str) -> None:
        EXPRESSIONS[name] = self._expression
        setattr(owner, name, self._absent)


def _from(expression: str, absent: object = None) -> Any:  # noqa: ANN401
    return _Field(expression, absent)


def one_line(attribute: str) -> str:
    """As `text`, with a space for each control character or backslash: condor_q escapes neither."""
    return f'isString({attribute}) ? replaceAll("(?=[[:ascii:]])[^]-~ -[]", {attribute}, " ") : undefined'


def _whole(attribute: str) -> str:
    return f"isInteger({attribute}) ? {attribute} : undefined"


def had(resource: str) -> str:
    """A request that is an expression may have had another value at the job's start, which its slot then shows.

    By default it follows what the job has used, and is then no request at all.
    """
    request = f"Request{resource}"
    evaluated = f'regexp("{resource}Usage", unparse({request}), "i") ? undefined : {request}'
    return f"(unparse({request}) =?= string({request}) ? {request} : ({resource}Provisioned ?: ({evaluated})))"


def _request(resource: str) -> str:
    return f"((JobStatus == {IDLE} || JobStatus == {HELD} ? undefined : {had(resource)}) ?: Request{resource})"


class Job:
    """Sizes are in MiB. What is unknown, or was not asked for, is None."""

    __slots__ = ()

    asked: tuple[str | None, str | None] = (None, None)  # the schedd and the pool, where they were named
    global_id: str = _from(text("GlobalJobId"), "")
    id: str = _from(JOB_ID_EXPRESSION, "")
    owner: str | None = _from(text("Owner"))
    user: str | None = _from(text("User"))
    universe: int | None = _from("JobUniverse")
    status: int | None = _from("JobStatus")
    since: int | None = _from(_whole("EnteredCurrentStatus"))
    executable: str | None = _from(one_line("(PoolwatchCommand ?: Cmd)"))
    directory: str | None = _from(one_line("Iwd"))
    error_file: str | None = _from(one_line("Err"))
    output_file: str | None = _from(one_line("Out"))
    given: str | None = _from(one_line('strcat(Arguments ?: Args ?: "", " <", In ?: "", " ", TransferInput ?: "")'))
    submitted: int | None = _from(_whole("QDate"))
    submit_file: str | None = _from(one_line("JobSubmitFile"))
    batch_name: str | None = _from(one_line("JobBatchName"))
    node: str | None = _from(one_line("DAGNodeName"))
    proxy: str | None = _from(one_line("x509userproxy"))
    claim: str = _from(f'({text("ConcurrencyLimits")}) ?: ""', "")
    in_docker: bool | None = _from("WantDocker =?= true")
    is_dagman: bool | None = _from("isInteger(DAG_NodesTotal)")

    cpus_requested: float | None = _from(number(_request("Cpus")))
    gpus_requested: float | None = _from(number("RequestGPUs"))
    memory_requested: float | None = _from(number(_request("Memory")))
    disk_requested: float | None = _from(number(f"{_request('Disk')} / 1024.0"))
    memory_provisioned: float | None = _from(number("MemoryProvisioned"))
    disk_provisioned: float | None = _from(number("DiskProvisioned / 1024.0"))

    cpu_seconds: float | None = _from(number("RemoteUserCpu + RemoteSysCpu"))
    cpu_counted_for: int | None = _from(number("StatsLifetimeStarter"))  # how long it had run when that was read
    memory_counted: float | None = _from(number("MemoryUsage"))  # as the schedd's rules see it, rounded up
    memory_read: float | None = _from(number(memory.PEAK))
    image_size: float | None = _from(number(memory.IMAGE_SIZE))
    in_a_cgroup: bool | None = _from(f"({memory.IS_THE_PEAK}) =?= true")
    disk_used: float | None = _from(number("DiskUsage / 1024.0"))
    samples: str | None = _from(sampled.EXPRESSION)
    sampled_memory: str | None = _from(text("ChirpPoolwatchMemory"))  # what it holds now, as TIME:MIB

    started: int | None = _from(number("JobCurrentStartDate"))
    seconds_to_start: float | None = _from(number("JobCurrentStartExecutingDate - JobCurrentStartDate"))
    slot: str | None = _from(text("RemoteHost"))
    last_slot: str | None = _from(one_line("LastRemoteHost"))
    startd: str | None = _from(text("StartdIpAddr"))
    remote_pool: str | None = _from(text("RemotePool"))
    transferring: str | None = _from(
        f'(TransferringOutput =?= true || JobStatus == {SENDING_OUTPUT}) ? "output"'
        ' : TransferringInput =?= true ? "input" : undefined'
    )

    starts: int | None = _from(number(STARTS))
    program_starts: int | None = _from(number("NumJobStarts"))
    completions: int | None = _from(number("NumJobCompletions"))
    holds: int | None = _from(number("NumHolds"))
    wall: float | None = _from(number("RemoteWallClockTime"))  # of the runs that have ended
    vacate_reason: str | None = _from(one_line("VacateReason"))
    checkpoint_exit_code: int | None = _from(_whole("SuccessCheckpointExitCode"))
    checkpoints: int | None = _from(_whole("(CheckpointNumber + 1)"))
    may_have_run_out: bool | None = _from(  # of memory, in an earlier run
        "(NumHolds > 0 && NumJobStarts > 1) =?= true || (NumVacatesByReason.JobOutOfResources > 0) =?= true"
    )

    # Of its last run that came to an end.
    ended_badly: bool | None = _from(outcome.ENDED_BADLY)
    exit_code: int | None = _from(number("ExitCode"))
    signal: int | None = _from(number("(ExitBySignal ? ExitSignal : undefined)"))

    remove_reason: str | None = _from(one_line("RemoveReason"))
    held_before_removal: str | None = _from(
        one_line(f"(LastJobStatus =?= {HELD} ? (HoldReason ?: LastHoldReason) : undefined)")
    )

    hold_code: int | None = _from(_whole("HoldReasonCode"))
    hold_subcode: int | None = _from(_whole("HoldReasonSubCode"))
    hold_reason: str = _from(f'({one_line("HoldReason")}) ?: ""', "")  # 23.9 sets none if a rule's has a quote
    last_hold: str | None = _from(one_line("(HoldReason ?: LastHoldReason)"))
    unmeant_holds: int | None = _from(_whole(UNMEANT_HOLDS))
    released_by: str | None = _from(  # whose rule last released it
        f'regexp("^The job attribute", {_RELEASE}) ? "job"'
        f' : regexp("^The system macro", {_RELEASE}) ? "site" : undefined'
    )
    will_release: bool | None = _from(  # its own rule, once it has been held for long enough
        'eval(replaceAll("(MY[.])?EnteredCurrentStatus", unparse(PeriodicRelease), "0", "i")) =?= true'
    )
    allowed_seconds: int | None = _from(number("(HoldReasonCode =?= 47 ? AllowedExecuteDuration : AllowedJobDuration)"))
    rule_lacks: str | None = _from(  # the attributes, of a rule that held it by being undefined
        "HoldReasonCode =!= 5 ? undefined : "
        + "".join(f'regexp("^The job attribute {rule} ", HoldReason) ? unresolved({rule}) : ' for rule in RULES_AT_REST)
        + "undefined"
    )
    # The DAG wrapper's last way to say that the executable cannot start.
    wrapper_gave_up: bool | None = _from("isString(PoolwatchDag) && HoldReasonCode =?= 3 && ExitSignal =?= 61")

    exempt: str | None = None  # from each of the site's rules for waste, as 1 or 0: the query gives its expression

    @property
    def origin(self) -> str:
        """The name that its schedd had when it was submitted."""
        return self.global_id.partition("#")[0]

    @property
    def schedd(self) -> str:
        return self.asked[0] or self.origin

    @property
    def pool(self) -> str | None:
        return self.asked[1]

    @property
    def sampled(self) -> list[sampled.Sampled]:
        return sampled.starts(self.samples.split()) if self.samples else []

    @property
    def peak_memory(self) -> float | None:
        return sampled.peak_memory(self.sampled) or self.memory_read or self.memory_counted

    def but(self, **changes: object) -> Job:
        return job_with(**{**self._asdict(), **changes})  # type: ignore[attr-defined]


@cache
def maker(*fields: str) -> Callable[[Iterable[object]], Job]:
    """Of jobs from these fields' values. Such a job is a tuple of those alone, since a queue may have 100,000."""
    kind = type("Job", (namedtuple("Fields", fields), Job), {"__slots__": ()})
    return kind._make  # type: ignore[attr-defined,no-any-return]


def job_with(**values: object) -> Job:
    return maker(*values)(values.values())
