"""A job's runs, each with its machine and how it ended, from an ad of a history, an epoch history or a queue."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from poolwatch.condor import job_codes, vacates
from poolwatch.condor.job_codes import COMPLETED, IDLE, REMOVED
from poolwatch.jobs import run_ids
from poolwatch.jobs.outcome import ended_badly
from poolwatch.jobs.picking import Ad, DamagedError, Picker, unquoted

# From FAILED on, the machine may be to blame. RESUMED succeeded after earlier runs, so its time says nothing.
# STOPPED is by the job's owner, a preemption, a rule of the site's or a fault of the access point, or not known.
SUCCEEDED, RESUMED, RUNNING, STOPPED, FAILED, HELD, RESTARTED = range(7)

_MACHINES = [f"MachineAttrMachine{index}" for index in range(10)]
_OWN = """
ClusterId ProcId GlobalJobId Owner Cmd PoolwatchCommand Args Arguments Requirements JobUniverse JobStatus LastJobStatus
RemoteHost LastRemoteHost ExitCode ExitBySignal ExitSignal JobSuccessExitCode NumShadowStarts NumJobStarts NumHolds
NumJobCompletions NumVacatesByReason HoldReason HoldReasonCode LastHoldReason LastHoldReasonCode VacateReason
VacateReasonCode JobStartDate JobLastStartDate JobCurrentStartDate CompletionDate EnteredCurrentStatus EpochWriteDate
EpochAdType RemoteWallClockTime LastRemoteWallClockTime LastVacateTime LastShadowException TotalJobReconnectAttempts
NumJobReconnects JobCurrentStartExecutingDate TransferInStarted TransferInFinished JobCurrentFinishTransferInputDate
"""
ATTRIBUTES = [*_OWN.split(), *_MACHINES]
_OF_AN_EVENT_LOG = [
    f"Poolwatch{name}{back}" for name in ("EndedBy", "VacateCode", "VacateReason") for back in range(10)
]
_PICKER = Picker([*ATTRIBUTES, *_OF_AN_EVENT_LOG])
_RECORDED = re.compile(r"\nMachineAttr(\w+)0 = (.*)").findall
_OF_A_SLOT = {"machine", "name", "cpus", "gpus", "memory", "disk", "slotweight", "slotid"}
_PINS = re.compile(r'\b(?:Machine|Name) *=\??= *"', re.IGNORECASE).findall

_ON_NO_ONE_MACHINE = {
    str(getattr(job_codes, f"{name}_UNIVERSE")) for name in ("SCHEDULER", "GRID", "PARALLEL", "LOCAL")
}
# HTCondor's hold codes for a job that could not be started, or whose files or container could not be had.
_HOLDS = {6, 7, 8, 9, 10, 11, 12, 13, 14, 18, 19, 23, 35, 36, 43, 44, 45, 49}
_BY_THE_JOBS_POLICY = 3
_AT_THE_ACCESS_POINT = "failure at access point"
# A broken machine loses a job within this many seconds, and a preemption hardly ever comes so soon.
_AT_ITS_START = 15
_LATEST = 2**32 - 1

Ending = tuple[int, str]  # an outcome, and why

_NO_FAULT: Ending = STOPPED, ""
_RETRIED: Ending = FAILED, "it exited, and was tried again"
_BROKE_OFF: Ending = RESTARTED, "it had to start again"


class Run(NamedTuple):
    """The last three are hashes. A kind is one owner's runs of one executable."""

    started: int
    id: int  # also a hash, so that runs that started in one second are in no order of their outcome
    seconds: int
    outcome: int
    owner: int
    kind: int
    cluster: int


class MachineRun(NamedTuple):
    machine: str
    run: Run
    story: str = ""  # of a failure, for the admin
    ad: str = ""  # the text, if its recorded attributes are this machine's


def _plain(text: str, most: int) -> str:
    """It goes into ads, which condor_status prints as they are."""
    text = text[:most].rstrip("\\")
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def recorded(text: str) -> dict[str, str]:
    """The slot attributes that describe the machine of the ad's last run."""
    found = dict(_RECORDED(text))
    return {
        name: _plain(unquoted(value) or value, 100)
        for name, value in found.items()
        if name.rstrip("0123456789").lower() not in _OF_A_SLOT
        and not (name[-1].isdigit() and name[:-1] in found)  # an index of 10 or 20
        and value not in ("undefined", "error", '""')
    }


def of_ad(text: str, now: float) -> list[MachineRun]:
    """DamagedError if the text is no one job's ad."""
    ad = _PICKER.pick(text)
    if ad.get("EpochAdType", '"EPOCH"') != '"EPOCH"' or ad.get("JobUniverse") in _ON_NO_ONE_MACHINE:
        return []
    if "JobStatus" not in ad and "EpochWriteDate" in ad:  # 23.9's record of a transfer
        return []
    if "ClusterId" not in ad or "JobStatus" not in ad:
        raise DamagedError
    try:
        return list(_runs(ad, text, now))
    except (ValueError, OverflowError) as error:
        raise DamagedError from error


def _whole(ad: Ad, name: str) -> int:
    """0 for what is absent, or no plain number."""
    value = ad.get(name)
    return min(int(float(value)), _LATEST) if value and value[0].isdigit() else 0


def _runs(ad: Ad, text: str, now: float) -> Iterator[MachineRun]:
    get, status = ad.get, _whole(ad, "JobStatus")
    slot = unquoted(get("RemoteHost") or get("LastRemoteHost")) or ""
    machine = (unquoted(get(_MACHINES[0])) or slot.rpartition("@")[2]).lower()  # a pilot's slot has two @
    if not machine:
        return
    count = _whole(ad, "NumShadowStarts") or _whole(ad, "NumJobStarts") or 1
    schedd = get("GlobalJobId", "").partition("#")[0].strip('"')
    job = f"{ad['ClusterId']}.{get('ProcId', '0')}" + f" on {schedd}" * bool(schedd)
    groups = _groups(ad, schedd)

    def on_machine(host: str, number: int, started: int, seconds: int, outcome: int, why: str, own: str) -> MachineRun:
        run = Run(min(started, _LATEST), run_ids.of(job, number), min(seconds, _LATEST), outcome, *groups)
        return MachineRun(host, run, _plain(f"job {job}: {why}", 300) if outcome >= FAILED else "", own)

    started, seconds, outcome, why = _last_run(ad, status, count, now)
    yield on_machine(machine, count, started, seconds, outcome, why, text)
    if count > 1 and "EpochWriteDate" not in ad:
        # Only the sum of their times is kept, and the starts of the first and the last. Too early does less harm.
        each = max(_whole(ad, "RemoteWallClockTime") - seconds * (outcome != RUNNING), 0) // (count - 1)
        first = _whole(ad, "JobStartDate") or max(started - each * (count - 1), 0)
        hosts = [host and host.lower() for host in _earlier_machines(ad, status)[: count - 1]]
        ending, faults = _earlier_faults(ad, status, count, outcome, each)
        seen: Counter[str] = Counter()
        for back, host in enumerate(hosts, 1):
            if host:
                began = (_whole(ad, "JobLastStartDate") if back == 1 else 0) or first
                seen[host] += 1
                if f"PoolwatchEndedBy{back}" in ad:
                    yield on_machine(host, count - back, began, each, *_logged_ending(ad, back), "")
                elif seen[host] > count - 1 - faults:  # it had more runs than ended with no fault
                    yield on_machine(host, count - back, began, each, *ending, "")
                else:  # with no time if it may be the one that failed, lest it count in the machine's favour
                    yield on_machine(host, count - back, began, 0 if faults else each, *_NO_FAULT, "")


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _groups(ad: Ad, schedd: str) -> tuple[int, int, int]:
    """A job that names its machine is the same only as others that do, with the same arguments."""
    owner = ad.get("Owner", "")
    kind = f"{owner} {ad.get('PoolwatchCommand') or ad.get('Cmd')}"
    wants = ad.get("Requirements", "")
    if ("achine =" in wants or "Name =" in wants or "name =" in wants) and len(_PINS(wants)) == 1:
        kind += f" pinned {ad.get('Arguments')} {ad.get('Args')}"
        return _hash(owner), _hash(kind), _hash(f"{kind} all")
    return _hash(owner), _hash(kind), _hash(f"{kind} {schedd} {ad['ClusterId']}")


def _earlier_machines(ad: Ad, status: int) -> list[str | None]:
    """The schedd shifts the list when a job goes back to wait, and then has its last machine twice. A log does not."""
    names = [unquoted(ad.get(name)) for name in _MACHINES]
    waited = _whole(ad, "LastJobStatus") if status == REMOVED else status
    is_shifted = waited in (IDLE, job_codes.HELD) and names[0] == names[1] and "PoolwatchEndedBy1" not in ad
    return names[2:] if is_shifted else names[1:]


def _last_run(ad: Ad, status: int, count: int, now: float) -> tuple[int, int, int, str]:
    started = _whole(ad, "JobCurrentStartDate")
    if "EpochWriteDate" in ad:  # its status and its sums of time are still those of a running job
        ended = _whole(ad, "EpochWriteDate")
        return started or ended, max(ended - (started or ended), 0), *_epochs_ending(ad, count)
    if status not in (IDLE, REMOVED, COMPLETED, job_codes.HELD):
        return started or int(now), max(int(now) - (started or int(now)), 0), RUNNING, ""
    seconds = _whole(ad, "LastRemoteWallClockTime" if "LastRemoteWallClockTime" in ad else "RemoteWallClockTime")
    started = started or max((_whole(ad, "CompletionDate") or _whole(ad, "EnteredCurrentStatus")) - seconds, 0)
    if status == COMPLETED:
        return started, seconds, *_exit(ad, count)
    return started, seconds, *_unfinished_ending(ad, status, count, started)


def _unfinished_ending(ad: Ad, status: int, count: int, started: int) -> Ending:
    """Of the last run of a job that waits, is held or was removed."""
    is_held = _ended_held(ad, status, count)
    if "PoolwatchEndedBy0" in ad and not (is_held and _whole(ad, "LastJobStatus") == job_codes.RUNNING):
        return _logged_ending(ad, 0)
    if is_held:
        return _hold(ad, "HoldReason" if "HoldReasonCode" in ad else "LastHoldReason")
    if status == IDLE and _whole(ad, "LastJobStatus") == job_codes.HELD:  # released, with the vacate of its hold
        return _hold(ad, "LastHoldReason")
    if IDLE not in (status, _whole(ad, "LastJobStatus")):
        return _NO_FAULT
    if "VacateReasonCode" in ad:
        return _epochs_ending(ad, count)
    return _unexplained_ending(ad, started)


def _ended_held(ad: Ad, status: int, count: int) -> bool:
    if status != REMOVED:
        return status == job_codes.HELD
    return _whole(ad, "LastJobStatus") == job_codes.HELD if "LastJobStatus" in ad else _whole(ad, "NumHolds") >= count


def _exit(ad: Ad, count: int) -> Ending:
    if ended_badly(ad):
        is_signal = ad.get("ExitBySignal") == "true"
        return FAILED, f"killed by signal {ad.get('ExitSignal', '?')}" if is_signal else f"exit code {ad['ExitCode']}"
    return SUCCEEDED if count == 1 else RESUMED, ""


def _hold(ad: Ad, reason: str) -> Ending:
    return _for_a_hold(ad, _whole(ad, f"{reason}Code"), unquoted(ad.get(reason)))


def _last_hold(ad: Ad) -> Ending:
    return _hold(ad, "LastHoldReason" if "LastHoldReasonCode" in ad else "HoldReason")


def _for_a_hold(ad: Ad, code: int, said: str | None) -> Ending:
    is_for_its_exit = code == _BY_THE_JOBS_POLICY and ended_badly(ad)
    if (code in _HOLDS or is_for_its_exit) and _AT_THE_ACCESS_POINT not in (said or ""):
        return HELD, said or f"hold code {code}"
    return _NO_FAULT


def _for_a_vacate(ad: Ad, code: int, said: str | None) -> Ending:
    if code < vacates.FIRST_CODE:
        return _for_a_hold(ad, code, said)
    return (RESTARTED, said or vacates.BREAKS[code]) if code in vacates.BREAKS else _NO_FAULT


def _epochs_ending(ad: Ad, count: int) -> Ending:
    if "VacateReasonCode" not in ad:
        return _hold(ad, "HoldReason") if "HoldReasonCode" in ad else _exit(ad, count)
    code = _whole(ad, "VacateReasonCode")
    if code == vacates.RECONNECT_FAILED and _awaited_its_input(ad):
        return _NO_FAULT
    return _for_a_vacate(ad, code, unquoted(ad.get("VacateReason")))


def _awaited_its_input(ad: Ad) -> bool:
    """The dates may be of an earlier run. TransferInFinished is also when a transfer was given up."""
    started, began = _whole(ad, "JobCurrentStartDate"), _whole(ad, "TransferInStarted")
    got_further = max(_whole(ad, "JobCurrentFinishTransferInputDate"), _whole(ad, "JobCurrentStartExecutingDate"))
    return got_further < started <= began and _whole(ad, "TransferInFinished") - began not in (0, 1)


def _logged_ending(ad: Ad, back: int) -> Ending:
    """An event log says how each run ended, though an eviction has no code on 24.0."""
    event, said = (unquoted(ad.get(f"Poolwatch{name}{back}")) or "" for name in ("EndedBy", "VacateReason"))
    if "OnExitRemove" in said:
        return _RETRIED
    if _AT_THE_ACCESS_POINT in said:
        return _NO_FAULT
    if code := _whole(ad, f"PoolwatchVacateCode{back}"):
        return _for_a_vacate(ad, code, said)
    if event == "JobReconnectFailedEvent":
        return RESTARTED, said or _BROKE_OFF[1]
    if event in ("JobHeldEvent", "ShadowExceptionEvent") or vacates.is_an_error(said):
        return _last_hold(ad) if _whole(ad, "NumHolds") else (RESTARTED, said or _BROKE_OFF[1])
    return _NO_FAULT


def _unexplained_ending(ad: Ad, started: int) -> Ending:
    """Of the last run of a job that waits again, and has no reason for a vacate."""
    if _whole(ad, "LastVacateTime") >= started:
        return _NO_FAULT
    if _whole(ad, "NumHolds"):
        return _last_hold(ad)
    return _RETRIED if _whole(ad, "NumJobCompletions") else _BROKE_OFF


def _earlier_faults(ad: Ad, status: int, count: int, last: int, seconds: int) -> tuple[Ending, int]:
    """How earlier runs failed, and how many are known to have. They have left only their marks in the job's counts."""
    by_reason = vacates.counts_in(ad.get("NumVacatesByReason", ""))
    holds = max(_whole(ad, "NumHolds") - _ended_held(ad, status, count), 0)
    exits = max(_whole(ad, "NumJobCompletions") - (last <= RESUMED or last == FAILED), 0)
    ending = _last_hold(ad) if holds else _RETRIED if exits else _BROKE_OFF
    if ending == _NO_FAULT:
        return ending, 0
    earlier = count - 1 - _whole(ad, "NumJobReconnects")  # a schedd that restarts gives each job a new shadow
    if not by_reason and "LastVacateTime" not in ad:
        return ending, max(earlier, holds + exits)
    has_begun = _whole(ad, "JobCurrentStartExecutingDate") >= _whole(ad, "JobCurrentStartDate") or status == COMPLETED
    never_began = max(earlier + has_begun - _whole(ad, "NumJobStarts"), 0) * ("NumJobStarts" in ad)
    is_brief = seconds <= _AT_ITS_START
    if by_reason:
        by_reason[vacates.BREAKS.get(_whole(ad, "VacateReasonCode"), "")] -= 1  # the last run's
        lost = by_reason[vacates.BREAKS[vacates.RECONNECT_FAILED]]
        breaks = sum(by_reason[name] for name in vacates.BREAKS.values())
        transfers = by_reason["TransferInputError"] + by_reason["TransferOutputError"]
        holds = max(holds, transfers - (last == HELD))  # not every failed transfer holds its job
    else:
        is_the_lasts = _whole(ad, "VacateReasonCode") == vacates.RECONNECT_FAILED
        lost = _whole(ad, "TotalJobReconnectAttempts") > 0 and not _whole(ad, "NumJobReconnects") and not is_the_lasts
        breaks = earlier if is_brief and (lost or never_began) else lost + ("LastShadowException" in ad)
    return ending, holds + exits + breaks - (0 if is_brief else max(min(lost, never_began), 0))
