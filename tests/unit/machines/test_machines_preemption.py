"""A preemption is no evidence against a machine, in each form that HTCondor 23.9 to 25 gives it, and a fault still is."""

import json
import time

import pytest

from lab.made_up_history import ENDED, as_history, as_long
from poolwatch.jobs import runs
from unit.machines.test_machines import answer, burst, job, sound  # noqa: F401 - a fixture

NOT_FOUND = '"Job not found at execution machine"'
COUNT, APART = 14, 900


@pytest.fixture
def suspects(answer):  # noqa: F811
    return lambda *texts: {each["name"] for each in answer(*texts)["machines"] if each["suspect"]}


def on_the_desktop(seconds, changes, **dates):
    """Jobs that come one at a time. `dates` are in seconds from each one's start."""
    return [
        job("desktop", start, seconds, **changes, **{name: ENDED + start + after for name, after in dates.items()})
        for start in range(1000, 1000 + COUNT * APART, APART)
    ]


def others():
    return [*sound(), *(job(f"ep{turn % 30}", 1000 + 100 * turn) for turn in range(COUNT * APART // 100))]


@pytest.mark.parametrize("source", ["epochs", "queue"])
@pytest.mark.parametrize(
    ("code", "reason", "dates", "is_suspect"),
    [
        pytest.param(1005, '""', {}, False, id="23.9 and 24.0"),
        pytest.param(1005, '"Unspecified job interruption"', {}, False, id="a 25 schedd and a 24.0 startd"),
        pytest.param(1006, '"Failed to activate claim"', {}, False, id="drained just before the start"),
        *((code, '"x"', {}, False) for code in (0, 21, 1004, 1009, 1010, 1011, *range(1013, 1020), 1022, 1030)),
        pytest.param(1008, NOT_FOUND, {"TransferInStarted": 0}, False, id="drained while its input came"),
        pytest.param(1008, NOT_FOUND, {"TransferInStarted": 0, "TransferInFinished": 40, "JobCurrentStartExecutingDate": -99}, False, id="the same on a second run"),
        pytest.param(1008, NOT_FOUND, {}, True, id="the starter dies at once"),
        pytest.param(1008, NOT_FOUND, {"TransferInStarted": 0, "TransferInFinished": 0}, True, id="it dies after the transfer"),
        pytest.param(1008, NOT_FOUND, {"TransferInStarted": 0, "JobCurrentStartExecutingDate": 9}, True, id="it dies in the job"),
        *((code, '"x"', {}, True) for code in (6, 13, 1002, 1003, 1007, 1012, 1021, 1024, 1031)),
    ],
)  # fmt: skip
def test_a_vacate_counts_by_its_code(suspects, source, code, reason, dates, is_suspect):
    vacated = {"VacateReasonCode": code, "VacateReason": reason, "ExitCode": None}
    if source == "epochs":
        text = as_history(on_the_desktop(40, {**vacated, "JobStatus": 2}, EpochWriteDate=40, **dates), "EPOCH")
    else:
        text = as_long(on_the_desktop(40, {**vacated, "JobStatus": 1}, LastVacateTime=40, **dates))
    assert suspects(text, others()) == ({"desktop"} if is_suspect else set())


def finished_elsewhere(machines, seconds, **changes):
    """In a history, after a run of so many seconds on each of the machines."""
    count = len(machines) + 1
    return [
        job(
            f"ep{turn}",
            start + seconds * len(machines),
            **{
                "NumShadowStarts": count,
                "NumJobStarts": count,
                "JobStartDate": ENDED + start,
                "LastVacateTime": ENDED + start + seconds,
                "LastRemoteWallClockTime": 600,
                "RemoteWallClockTime": 600 + seconds * len(machines),
                **{f"MachineAttrMachine{back}": f'"{name}"' for back, name in enumerate(machines, 1)},
                **changes,
            },
        )
        for turn, start in enumerate(range(1000, 1000 + COUNT * APART, APART))
    ]


LOST = {"TotalJobReconnectAttempts": 1}


@pytest.mark.parametrize(
    ("seconds", "changes", "is_suspect"),
    [
        pytest.param(400, {}, False, id="preempted"),
        pytest.param(5, {}, False, id="preempted at once"),
        pytest.param(400, {"NumShadowStarts": None}, False, id="with NumJobStarts alone"),
        pytest.param(400, {**LOST, "NumJobStarts": 1}, False, id="preempted while its input came"),
        pytest.param(400, {**LOST, "NumJobReconnects": 1}, False, id="preempted, and reconnected on the next run"),
        pytest.param(400, {"NumVacatesByReason": "[ JobShouldRequeue = 1 ]"}, False, id="by a 24.0 startd"),
        pytest.param(1, {"NumVacatesByReason": "[ FailedToActivateClaim = 1 ]", "NumJobStarts": 1}, False, id="refused"),
        pytest.param(400, {"NumVacatesByReason": "[ ReconnectFailed = 1 ]", "NumJobStarts": 1}, False, id="25, in its transfer"),
        pytest.param(400, LOST, True, id="the connection was lost"),
        pytest.param(2, {"NumJobStarts": 1}, True, id="it never began"),
        pytest.param(400, {"LastVacateTime": None}, True, id="it was never vacated"),
        pytest.param(400, {"NumVacatesByReason": "[ ReconnectFailed = 1 ]"}, True, id="25, lost"),
        pytest.param(2, {"NumVacatesByReason": "[ TransferInputError = 1; TransferInputErrorCedar = 1 ]"}, True, id="no input"),
        pytest.param(2, {"NumHolds": 1, "LastHoldReasonCode": 6}, True, id="held"),
    ],
)  # fmt: skip
def test_an_earlier_run_counts_only_if_the_jobs_counts_show_a_fault(suspects, seconds, changes, is_suspect):
    found = suspects([*others(), *finished_elsewhere(["desktop"], seconds, **changes)])
    assert found == ({"desktop"} if is_suspect else set())


@pytest.mark.parametrize(
    "one_fault",
    [
        {"NumVacatesByReason": "[ StartdDraining = 2; StarterError = 1 ]"},
        {"NumHolds": 1, "LastHoldReasonCode": 6},
        {"NumJobCompletions": 2},
        LOST,
    ],
)
def test_one_fault_among_preemptions_is_laid_only_on_a_machine_that_must_have_had_it(one_fault):
    def failed(machines):
        text = "\n" + as_long(finished_elsewhere(machines, 400, **one_fault)[:1])
        return [each.machine for each in runs.of_ad(text, ENDED) if each.run.outcome >= runs.FAILED]

    assert failed(["desktop", "bad", "desktop"]) == []
    assert failed(["bad", "bad", "bad"]) == ["bad"]


USAGE = "".join(f"\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run {side} Usage\n" for side in ("Remote", "Local"))
BYTES = "\t0  -  Run Bytes Sent By Job\n\t0  -  Run Bytes Received By Job\n"
ENDS_WELL = f"Job terminated.\n\t(1) Normal termination (return value 0)\n{USAGE}{USAGE.replace('Run', 'Total')}{BYTES}"
NO_PROGRAM, TOO_LARGE = "Error from slot1@desktop: Failed to execute", "Error from slot1@desktop: over memory limit"


def evicted(reason="", code=None):
    heading = "Job was evicted." + (f" Code {code} Subcode 0" if code else "")
    return 4, f"{heading}\n\t(0) CPU times\n{USAGE}{BYTES}" + f"\t{'Reason: ' * bool(code)}{reason}\n" * bool(reason)


def held(reason, code):
    return 12, f"Job was held.\n\t{reason}\n\tCode {code} Subcode 0\n"


def event_log(ending, runs_again, begins=True):
    def events(number, start, machine, seconds, *ending):
        executes = 1, f"Job executing on host: <192.0.2.1:9618?alias={machine}>\n\tSlotName: slot1@{machine}\n"
        first = executes if begins or machine != "desktop" else (0, "Job submitted from host: <192.0.2.9:9618>\n")
        for after, (kind, text) in [(0, first), *((seconds, each) for each in ending)]:
            when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(ENDED + start + after))
            yield start + after, f"{kind:03} (001.{number:03}.000) {when} {text}...\n"

    found = [each for n in range(120) for each in events(100 + n, 110 * n, f"ep{n % 6}", 600, (5, ENDS_WELL))]
    for n in range(COUNT):
        found += events(n, n * APART, "desktop", 40, *ending)
        found += events(n, n * APART + 100, "ep0", 600, (5, ENDS_WELL)) if runs_again else ()
    return "".join(text for _, text in sorted(found, key=lambda each: each[0]))


REQUEUED = (
    f"Job was evicted.\n\t(0) Job terminated and was requeued\n{USAGE}{BYTES}\t(1) Normal termination (return value 1)\n"
    "\tThe job attribute OnExitRemove expression 'ExitCode =?= 0' evaluated to FALSE\n"
)
RECONNECT_FAILED = (
    "Job reconnection failed\n    Job not found\n    Can not reconnect to slot1@desktop, rescheduling job\n"
)


@pytest.mark.parametrize("runs_again", [True, False])
@pytest.mark.parametrize(
    ("ending", "is_suspect"),
    [
        pytest.param([evicted()], False, id="23.9 and 24.0"),
        pytest.param([evicted("Unspecified job interruption", 1005)], False, id="a 24.0 startd"),
        pytest.param([evicted("Preempted for a Priority user", 1019)], False, id="25"),
        pytest.param([evicted("Startd was draining")], False, id="a reason and no code"),
        pytest.param([evicted(TOO_LARGE), held(TOO_LARGE, 34)], False, id="held for memory"),
        pytest.param([evicted(NO_PROGRAM), held(NO_PROGRAM, 6)], True, id="held on 24.0"),
        pytest.param([evicted(NO_PROGRAM, 6), held(NO_PROGRAM, 6)], True, id="held on 25"),
        pytest.param([evicted("Error from slot1@desktop: no container")], True, id="a starter's error on 24.0"),
        pytest.param([evicted("no container", 1007)], True, id="a starter's error on 25"),
        pytest.param([(24, RECONNECT_FAILED), evicted("Job not found")], True, id="lost"),
        pytest.param([(7, f"Shadow exception!\n\tno starter\n{BYTES}")], True, id="a shadow exception"),
        pytest.param([(4, REQUEUED)], True, id="retried"),
    ],
)
def test_a_logged_run_counts_by_the_event_that_ended_it(suspects, ending, runs_again, is_suspect):
    assert suspects(event_log(ending, runs_again)) == ({"desktop"} if is_suspect else set())


NO_INPUT = "Transfer input files failure at execution point slot1@desktop while receiving files. Details: disk full"
NOT_SENT = (
    "Error from slot1@desktop: Transfer input files failure at access point ap while sending files. Details: gone"
)


def exception(reason):
    return 7, f"Shadow exception!\n\t{reason}\n{BYTES}"


@pytest.mark.parametrize("runs_again", [True, False])
@pytest.mark.parametrize(
    ("ending", "runs", "failed"),
    [
        pytest.param([exception(NO_PROGRAM)], 1, 1, id="a shadow exception"),
        pytest.param([exception(NO_INPUT)], 1, 1, id="one for a transfer"),
        pytest.param([exception(NO_PROGRAM.replace("from", "from starter on"))], 1, 1, id="in the older words"),
        pytest.param([exception(NO_PROGRAM)] * 3, 3, 3, id="three in one second"),
        pytest.param([exception(NO_PROGRAM), held(NO_PROGRAM, 6)], 1, 1, id="and its hold"),
        pytest.param([held(NO_PROGRAM, 6)], 1, 1, id="a hold alone"),
        pytest.param([held(NO_INPUT, 13)], 1, 1, id="a hold for a transfer"),
        pytest.param([held(NO_INPUT, 13), (13, "Job was released.\n"), held("By its owner", 1)], 1, 1, id="held again"),
        pytest.param([evicted(NO_PROGRAM, 6), held(NO_PROGRAM, 6)], 1, 1, id="an eviction and its hold"),
        pytest.param([evicted(NO_PROGRAM)], 1, 1, id="an eviction"),
        pytest.param([(24, RECONNECT_FAILED), evicted("Job not found")], 1, 1, id="lost"),
        pytest.param([exception(NOT_SENT)], 1, 0, id="the access point's fault"),
        pytest.param([held(TOO_LARGE, 34)], 1, 0, id="the job's fault"),
        pytest.param([exception("Failed to connect to <192.0.2.9:9618?alias=desktop>")], 0, 0, id="only an address"),
    ],
)  # fmt: skip
def test_a_run_that_dies_before_its_execute_event_counts_once_where_its_error_says(
    answer, ending, runs_again, runs, failed  # noqa: F811
):  # fmt: skip
    machines = answer(event_log(ending, runs_again, begins=False))["machines"]
    found = [(each["jobs"], each["failed"], each["suspect"]) for each in machines if each["name"] == "desktop"]
    assert found == [(runs * COUNT, failed * COUNT, failed > 0)] * (runs > 0)


def test_a_log_in_json_names_the_slot_that_was_lost(answer):  # noqa: F811
    event = {"MyType": "JobReconnectFailedEvent", "EventTypeNumber": 24, "EventTime": "2026-09-21T12:00:00"}
    event.update(Cluster=1, Proc=0, Subproc=0, Reason="Job not found", StartdName="slot1@desktop")
    machines = answer(json.dumps(event, indent=4) + "\n")["machines"]
    assert [(each["name"], each["restarted"]) for each in machines] == [("desktop", 1)]


@pytest.mark.parametrize(("finished_after", "failed"), [(None, 0), (40, 0), (0, 1)])
def test_a_logged_run_that_is_lost_while_its_input_arrives_does_not_count(answer, finished_after, failed):  # noqa: F811
    begins = "Started transferring input files\n\tTransferring to host: <192.0.2.1:9618?alias=desktop>\n"
    events = [(40, 0, begins), (40, finished_after, "Finished transferring input files\n"), (24, 40, RECONNECT_FAILED)]
    log = "".join(
        f"{kind:03} (001.000.000) 2026-09-21 12:00:{after:02} {text}...\n"
        for kind, after, text in events
        if after is not None
    )
    assert [(each["jobs"], each["failed"]) for each in answer(log)["machines"]] == [(1, failed)]


def test_a_black_hole_is_found_beside_a_machine_that_preempts(suspects):
    assert suspects([*others(), *finished_elsewhere(["desktop"], 400), *burst()]) == {"bad"}
