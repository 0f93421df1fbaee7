"""Held jobs by cause. The reasons are as the lab's daemons give them."""

import os
import random
import shlex
from pathlib import Path

import classad2
import pytest

from poolwatch.jobs import hold_codes, hold_reasons
from poolwatch.jobs.holds import causes
from poolwatch.jobs.job import EXPRESSIONS, job_with, one_line

NO_INPUT = "Transfer input files failure at access point ap1 while sending files to execution point slot1_1@ep1.pool.test. Details: reading from file {}: (errno 2) No such file or directory"
NO_OUTPUT = "Transfer output files failure at execution point slot1_1@ep1.pool.test while sending files to access point ap1. Details: 1 total failures: first failure: reading from file /var/lib/condor/execute/dir_71/scratch/out.dat: (errno 2) No such file or directory"
NO_ROOM = "Transfer output files failure at access point ap1 while receiving files from execution point slot1_1@ep1.pool.test. Details: writing to file /home/alice/gone/out.dat: (errno 2) No such file or directory"
BY_URL = "Transfer input files failure at execution point slot1_1@ep1.pool.test using protocol http. Details: refused ( URL file = http://127.0.0.1:9/x )|"
OVER = {"memory_requested": 100, "memory_provisioned": 128, "memory_counted": 250}


def job(job_id="1.0", **given):
    usual = {"owner": "alice", "since": 1000, "hold_subcode": 0, "executable": "/home/alice/run"}
    return job_with(global_id=f"ap1#{job_id}#1", id=job_id, **{**usual, **given})


@pytest.mark.parametrize(
    ("given", "kind", "said"),
    [
        ({"hold_code": 34, "hold_subcode": 102, **OVER}, "over_memory", "request_memory = 300M"),
        (
            {
                "hold_code": 34,
                "hold_reason": "Job has gone over cgroup memory limit",
                "memory_requested": 1000,
                "memory_counted": 7,
            },
            "over_memory",
            "request_memory = 2000M",
        ),
        (
            {"hold_code": 34, "hold_reason": "Job has exceeded request_disk (1.00 GB).", "disk_requested": 1024},
            "over_disk",
            "RequestDisk 2150400",
        ),
        (
            {"hold_code": 21, "hold_subcode": 104, "disk_requested": 10, "disk_used": 500},
            "over_disk",
            "request_disk = 600M",
        ),
        ({"hold_code": 26, "hold_reason": "Too much memory", **OVER}, "over_memory", "RequestMemory 300"),
        (
            {"hold_code": 26, "hold_reason": "Too much memory", **OVER, "memory_requested": 4000},
            "over_memory",
            "RequestMemory 4000",
        ),
        (
            {"hold_code": 26, "hold_reason": "Too little memory used", **OVER, "memory_counted": 5},
            "site_policy",
            "access point",
        ),
        ({"hold_code": 26, "hold_reason": "Ran for too long", **OVER}, "site_policy", "admin"),
        ({"hold_code": 3, "hold_subcode": 102, "hold_reason": "mine"}, "user_policy", "periodic_hold"),
        (
            {"hold_code": 13, "hold_subcode": 2, "hold_reason": NO_INPUT.format("/a b")},
            "missing_input",
            "access point: /a b.",
        ),
        (
            {"hold_code": 13, "hold_subcode": 2, "hold_reason": NO_INPUT.format("/home/alice/run")},
            "missing_executable",
            "access point",
        ),
        (
            {"hold_code": 13, "hold_subcode": 2, "hold_reason": NO_INPUT.format("/tmp/x509"), "proxy": "/tmp/x509"},
            "credentials",
            "/tmp/x509",
        ),
        (
            {"hold_code": 13, "hold_subcode": 13, "hold_reason": NO_INPUT.format("/a").replace("errno 2", "errno 13")},
            "input_failed",
            "Permission denied",
        ),
        ({"hold_code": 13, "hold_subcode": 2, "hold_reason": BY_URL}, "input_failed", "http://127.0.0.1:9/x"),
        ({"hold_code": 12, "hold_subcode": 2, "hold_reason": NO_OUTPUT}, "missing_output", "without writing out.dat."),
        (
            {"hold_code": 12, "hold_subcode": 2, "hold_reason": NO_ROOM},
            "missing_output",
            "directory for /home/alice/gone/out.dat",
        ),
        ({"hold_code": 6, "hold_subcode": 2}, "missing_executable", "/home/alice/run is missing on the execute point"),
        ({"hold_code": 6, "hold_subcode": 8}, "cannot_execute", "#!/bin/sh"),
        ({"hold_code": 3, "wrapper_gave_up": True}, "missing_executable", "/home/alice/run"),
        ({"hold_code": 47, "allowed_seconds": 60}, "over_time", "AllowedExecuteDuration 120"),
        ({"hold_code": 1, "hold_reason": "via condor_hold (by user condor)"}, "held_by_request", "Ask them"),
        (
            {"hold_code": 22, "hold_reason": "Failed to initialize user log to /gone/log"},
            "cannot_write",
            "point: /gone/log",
        ),
        ({"hold_code": 14}, "missing_directory", "initial directory"),
        ({"hold_code": 16}, "spooling", "Wait."),
        ({"hold_code": 20}, "missed_start_time", "deferral_window"),
        ({"hold_code": 23}, "site_fault", "admin"),
        ({"hold_code": 32}, "transfer_too_large", "max_transfer_input_mb"),
        ({"hold_code": 35}, "bad_container", "image"),
        ({"hold_code": None, "hold_subcode": None}, "other_hold", "condor_release -name ap1 1.0"),
    ],
)
def test_a_hold_is_told_by_its_codes(given, kind, said):
    (cause,) = causes([job(**given)])
    assert (cause.kind, cause.status, cause.jobs, cause.example) == (kind, "held", 1, "1.0")
    assert said in f"{cause.explanation} {cause.fix}"


def said_of(**given):
    (cause,) = causes([job(**given)])
    return f"{cause.kind}: {cause.explanation} {cause.fix}"


@pytest.mark.parametrize("code", range(1, 50))
def test_each_of_htcondors_codes_has_an_explanation(code):
    (cause,) = causes([job(hold_code=code)])
    assert cause.kind != "other_hold"
    assert cause.explanation.endswith(".")
    assert cause.advice.endswith(":") is bool(cause.commands)
    assert f"`{cause.kind}`" in (Path(__file__).parents[3] / "docs/holds.md").read_text()


@pytest.mark.parametrize("code", [None, -1, 0, 50, 1003])
def test_any_other_code_is_said_to_be_unknown(code):
    (cause,) = causes([job(hold_code=code, hold_reason="Its own words")])
    assert (cause.kind, cause.evidence, "unknown" in cause.explanation) == ("other_hold", "Its own words", True)


@pytest.mark.parametrize("code", hold_codes.CODES)
def test_a_subcode_is_an_errno_only_for_the_codes_that_give_one(code):
    assert (os.strerror(5) in said_of(hold_code=code, hold_subcode=5)) is (code in (6, 7, 8, 9, 10, 14))


UPLOAD = "Error from slot1@ep: STARTER at 10.0.0.1 failed to send file(s) to <10.0.0.2:9618>: FILETRANSFER:1:non-zero exit (1) from /usr/libexec/condor/curl_plugin. Error: The requested URL returned error: {} (https://store.test/{})|FILETRANSFER:1:Failed to execute box_plugin.py, ignoring"
SILENT = "Transfer input files failure at execution point slot1@ep while receiving files from access point ap1. Details: file transfer plugin /scratch/plugin exited with code 1, no valid classads in output file /scratch/.plugin.out"


@pytest.mark.parametrize(
    ("code", "subcode", "reason", "said"),
    [
        (
            12,
            1,
            UPLOAD.format(404, "a"),
            'upload an output to https://store.test/a. The error: "The requested URL returned error: 404". Check',
        ),
        (12, 2, UPLOAD.format("(errno 2) No such file or directory", "a"), "output_failed: A transfer plugin failed"),
        (13, 256, SILENT, 'download an input. The error: "file transfer plugin /scratch/plugin exited with code 1, no'),
        (13, 62, "FILETRANSFER:1:File transfer plugin /p timed out after 9 seconds.", '"File transfer plugin /p timed'),
        (13, 256, BY_URL, 'from http://127.0.0.1:9/x. The error: "refused".'),
        (13, 1, "Received illegal GoAhead", "input_failed: An input could not be transferred. The cause is unknown."),
        (13, 2, NO_INPUT.format("/home/alice/plugin"), "missing_input"),
        (12, 28, "SHADOW failed to write to file /a b: (errno 28) No space left on device", "/a b (No space left"),
        (6, 13, "File '/home/alice/run' is missing or not executable", "/home/alice/run is missing or not executable"),
        (6, 2, "VMGAHP_ERR_JOBCLASSAD_NO_VM_MEMORY_PARAM", "cannot_execute: The job's program could not be started."),
        (6, 2, "Failed to execute '/x/dir_7/pre': No such file or directory", "The executable pre is missing"),
        (6, 666670, "Job was OOM killed by cgroup memory limit before it could start.", "over_memory"),
        (14, 13, "Cannot access initial working directory /a: b: Permission denied", "/a: b (Permission denied)."),
        (36, -1, "Starter failed to upload checkpoint", "transfer_checkpoint_files"),
        (36, 10, "Job did not exit as promised when sent its checkpoint signal.", "catch that signal"),
    ],
)
def test_a_cause_is_named_only_where_the_reason_bears_it_out(code, subcode, reason, said):
    assert said in said_of(hold_code=code, hold_subcode=subcode, hold_reason=reason)


def test_a_missing_token_is_not_blamed_on_the_proxy():
    given = {"hold_code": 4, "proxy": "/tmp/x509"}
    assert "tokens" in said_of(**given, hold_reason="Job credentials are not available")
    assert "/tmp/x509" in said_of(**given, hold_reason="Error from slot1@ep: Proxy about to expire")


def test_a_plugins_failures_are_one_cause_for_each_error_whatever_the_file():
    reasons = [UPLOAD.format(status, name) for status in (403, 404) for name in ("one", "two")]
    jobs = [job(f"1.{n}", hold_code=12, hold_subcode=1, hold_reason=reason) for n, reason in enumerate(reasons)]
    assert [cause.commands for cause in causes(jobs)] == [
        ["condor_release -name ap1 1.0 1.1"],
        ["condor_release -name ap1 1.2 1.3"],
    ]


@pytest.mark.parametrize(
    ("has", "said"),
    [
        ("Started = 2", "and the job has no Limit and no QDate."),
        ("QDate = 1; Started = 2; Limit = 2 * Hours", "and the job has no Hours."),
        ("QDate = 1; Started = 2; Limit = undefined", "so Started or QDate or Limit had no usable value then."),
    ],
)
def test_an_undefined_rule_is_broken_and_what_it_lacks_is_named(has, said):
    rule = "CurrentTime - MY.Started - QDate > Limit"
    reason = f"The job attribute PeriodicRemove expression '{rule}' evaluated to UNDEFINED"
    ad = classad2.ClassAd(f'[HoldReasonCode = 5; HoldReason = "{reason}"; PeriodicRemove = {rule}; {has}]')
    lacks = classad2.ExprTree(EXPRESSIONS["rule_lacks"]).eval(ad)
    (cause,) = causes([job(hold_code=5, hold_reason=reason, rule_lacks=lacks)])
    assert cause.explanation == f"The expression PeriodicRemove is broken: it evaluated to UNDEFINED, {said}"
    assert cause.commands == ["condor_qedit -name ap1 1.0 PeriodicRemove false", "condor_release -name ap1 1.0"]


@pytest.mark.parametrize("seed", range(8))
def test_any_jumble_of_reasons_is_explained_and_nothing_is_quoted_that_they_lack(seed):
    chance = random.Random(seed)
    words = " ".join([UPLOAD, SILENT, BY_URL, NO_INPUT, NO_ROOM, "The job attribute X expression '' evaluated"]).split()
    for _ in range(200):
        starts = [chance.randrange(len(words)) for _ in range(chance.randrange(5))]
        reason = " ".join(word for start in starts for word in words[start : start + chance.randrange(12)])
        held = job(hold_code=chance.choice([5, 6, 12, 13]), hold_subcode=chance.choice([1, 2, 256]), hold_reason=reason)
        assert causes([held])[0].explanation.endswith(".")
        assert hold_reasons.plugins_words(held) in reason
        assert (hold_reasons.file_of(held) or "") in reason


def test_no_request_is_advised_that_no_machine_has():
    assert "RequestMemory 280" in causes([job(hold_code=34, **OVER)], most_memory=280)[0].fix
    assert causes([job(hold_code=34, **OVER)], most_memory=200)[0].commands == []


def test_ten_thousand_jobs_with_a_file_each_are_one_cause_and_one_short_line():
    jobs = [
        job(f"7.{n}", hold_code=13, hold_subcode=2, hold_reason=NO_INPUT.format(f"/in{n}")) for n in range(0, 20_000, 2)
    ]
    (cause,) = causes([*jobs])
    assert cause.jobs == 10_000
    assert "/in0, /in2, /in4 and 9,997 more" in cause.explanation
    assert [len(line) < 200 for line in cause.commands] == [True]


def test_a_reason_cannot_break_its_row():
    ad = classad2.ClassAd({"HoldReason": 'a\tb\n\\n [é] ^~"'})
    assert classad2.ExprTree(one_line("HoldReason")).eval(ad) == 'a b  n [é] ^~"'


def touched(line, jobs):
    words = shlex.split(line)
    if "-constraint" not in words:
        return {each.id for each in jobs if each.id in words}
    test = classad2.ExprTree(words[words.index("-constraint") + 1])
    return {each.id for each in jobs if test.eval(ad_of(each)) is True}


def ad_of(held):
    cluster, process = map(int, held.id.split("."))
    names = {
        "Owner": held.owner,
        "HoldReasonCode": held.hold_code,
        "HoldReasonSubCode": held.hold_subcode,
        "HoldReason": held.hold_reason or None,
        "EnteredCurrentStatus": held.since,
        "MemoryProvisioned": held.memory_provisioned,
    }
    known = {name: value for name, value in names.items() if value is not None}
    return classad2.ClassAd({"ClusterId": cluster, "ProcId": process, "JobStatus": 5, **known})


@pytest.mark.parametrize("seed", range(12))
def test_each_job_is_released_by_the_lines_of_its_own_cause_alone(seed):
    chance = random.Random(seed)
    kinds = [
        {"hold_code": 13, "hold_subcode": 2, "hold_reason": NO_INPUT.format("/in")},
        {"hold_code": 13, "hold_subcode": 2, "hold_reason": NO_INPUT.format("/home/alice/run")},
        {"hold_code": 12, "hold_subcode": 2, "hold_reason": NO_OUTPUT},
        {"hold_code": 12, "hold_subcode": 2, "hold_reason": NO_ROOM},
        {"hold_code": 3, "hold_reason": 'it\'s "$(odd)" \\ 12'},
        {"hold_code": 3, "hold_reason": "Error from slot1@x: étrange"},
        {"hold_code": 3},
        {"hold_code": 34, **OVER},
        {"hold_code": 34, **OVER, "owner": "o'brien"},
        {"hold_code": 34, "memory_requested": 9000, "memory_provisioned": 9000},
    ]
    kinds = chance.sample(kinds, chance.randint(2, 9))
    shape = chance.choice([(1, 200), (200, 1), (3, 60), (20, 10)])
    which, members = 0, {}
    for cluster in range(1, shape[0] + 1):
        for process in range(shape[1]):
            which = chance.randrange(len(kinds)) if chance.random() < (0.05, 0.9)[seed % 2] else which
            members.setdefault(which, []).append(job(f"{cluster}.{process}", **kinds[which]))
    jobs = [each for group in members.values() for each in group]
    later = [job(f"{cluster}.777", **kind, since=1001) for cluster, kind in enumerate(kinds, 1)]
    released = [
        sorted(each for line in cause.commands if "release" in line for each in touched(line, jobs + later))
        for cause in causes(jobs)
    ]
    assert sorted(released) == sorted(sorted(each.id for each in group) for group in members.values())


def killed_at(limit, **given):
    reason = f"Error from slot1@ep: Job has gone over cgroup memory limit of {limit} megabytes."
    return job(hold_code=34, hold_subcode=102, hold_reason=reason, memory_provisioned=limit, **given)


@pytest.mark.parametrize(
    ("held", "most", "said"),
    [
        (killed_at(7680, memory_requested=2048, memory_counted=1000), None, "RequestMemory 16000"),
        (killed_at(10112, memory_requested=10000, memory_counted=12208), 12000, "RequestMemory 12000"),
        (killed_at(12000, memory_requested=12000, memory_counted=12208), 12000, "No machine in the pool has over"),
        (
            job(hold_code=21, hold_subcode=102, memory_provisioned=8000, memory_counted=12208, memory_read=10112),
            12000,
            "y 12000",
        ),
        (
            job(hold_code=21, hold_subcode=102, memory_requested=2048, memory_provisioned=7680, memory_counted=7700),
            None,
            "y 16000",
        ),
        (
            job(
                hold_code=26, hold_reason="memory", memory_requested=1000, memory_provisioned=64000, memory_counted=1221
            ),
            64000,
            "y 2000",
        ),
        (
            job(hold_code=26, hold_reason="memory", memory_requested=4000, memory_counted=7325, memory_read=4900),
            None,
            "y 8500",
        ),
        (
            job(hold_code=26, hold_reason="memory", memory_requested=8000, memory_counted=12208, memory_read=10112),
            12000,
            "rounds it",
        ),
    ],
)
def test_a_job_needs_more_than_what_stopped_it_and_a_rounded_figure_proves_nothing(held, most, said):
    assert said in causes([held], most_memory=most)[0].fix
