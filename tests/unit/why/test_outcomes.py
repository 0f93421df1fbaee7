"""What became of jobs that have ended or never were, and whose fault a failure is."""

import random

import classad2
import pytest

from poolwatch.condor import clauses
from poolwatch.jobs import throttles
from poolwatch.jobs.job import job_with
from poolwatch.jobs.selection import Selection
from poolwatch.why import absent, failing, outcomes, runs, suspects, text
from poolwatch.why.absent import Others, Witness

NOW = 1_800_000_000
SUSPECTS = {"bad": "9 of 9 recent runs failed. The latest was job 3.1 on ap: Failed to execute '/home/bob/x'"}


def job(job_id="1.0", **given):
    usual = {"owner": "alice", "executable": "/bin/fit", "since": NOW - 60, "status": 4}
    return job_with(global_id=f"ap#{job_id}#5", id=job_id, **{**usual, **given})


def failed(job_id="1.0", **given):
    return job(job_id, **{"ended_badly": True, "exit_code": 1, **given})


def removed(reason):
    return {"status": 3, "remove_reason": reason}


@pytest.mark.parametrize(
    ("given", "kind", "said"),
    [
        ({"exit_code": 0, "wall": 90}, "succeeded", "exit code 0, after 90s"),
        ({}, "completed", "whether it succeeded is unknown"),
        ({"status": 2, "slot": "slot1@a", "checkpoints": 2}, "running", "on slot1@a for 60s, and has saved 2"),
        ({"status": 6, "transferring": "output"}, "running", "transferring its output"),
        ({"status": 7}, "suspended", "suspended for 60s"),
        (removed("via condor_rm (by user bob)"), "removed_by_user", "by the user bob"),
        (removed("The job attribute PeriodicRemove expression 'x' evaluated to TRUE"), "removed_by_policy", "its own"),
        (removed("The system macro SYSTEM_PERIODIC_REMOVE expression 'x'"), "removed_by_policy", "access point's"),
        (removed("DAG Abort: DAG is exiting and writing rescue file. (by user alice)"), "removed_by_dag", "DAGMan"),
        (removed("removed because <OtherJobRemoveRequirements = DAGManJobId =?= 4> fired"), "removed_by_dag", "DAG"),
        (removed("Too long in the queue"), "removed", "does not tell who or what"),
        ({**removed(None), "held_before_removal": "no disk"}, "removed", "held until then: no disk"),
    ],
)
def test_what_became_of_a_job(given, kind, said):
    (cause,) = outcomes.of([job(**given)], NOW)
    assert (cause.kind, said in cause.explanation, cause.evidence) == (kind, True, given.get("remove_reason"))


def test_jobs_that_different_people_removed_are_told_apart():
    jobs = [job(f"1.{n}", **removed(f"via condor_rm (by user {who})")) for n, who in enumerate(["u1", "u2", "u2"])]
    assert [(cause.jobs, cause.example) for cause in outcomes.of(jobs, NOW)] == [(2, "1.1"), (1, "1.0")]


def witness(cluster, submitted, ended, size=1, made=None):
    return Witness(cluster, 0, submitted, ended, size, made)


ONE_LARGE_CLUSTER = [witness(50, 100, 900 + n, size=9999) for n in range(500)]


@pytest.mark.parametrize(
    ("word", "known", "kind"),
    [
        ("99", Others([], [witness(1, 10, 20)]), "never_existed"),
        ("7", Others([], [witness(5, 10, 20), witness(6, 30, 40), witness(8, 50, 60)]), "never_existed"),
        ("3", Others([], [witness(5, 10, 20)], begins=20), "gone_from_history"),
        ("7", Others([witness(2, 1, 1)], [witness(9, 10, 20)]), "gone_from_history"),
        ("51", Others([], ONE_LARGE_CLUSTER), "not_found"),  # it may have ended first, and been rotated away
        ("5.3", Others([], [witness(5, 10, 20, size=3)]), "never_existed"),
        ("5.1", Others([], [witness(5, 10, 20, size=3)]), "gone_from_history"),
        ("5.2", Others([witness(5, 10, 20, size=3, made=2)], []), "not_made"),
        ("5.0", Others([witness(5, 10, 20)], []), "not_found"),
        ("3", Others([witness(5, 10, 20)], None), "not_found"),
        ("3", Others([], []), "not_found"),
    ],
)
def test_an_id_that_no_job_has(word, known, kind):
    cause = absent.explain(word, known, "ap")
    assert cause.kind == kind
    assert text.render(text.Survey([], {}, [cause]), is_full=False).startswith(f"UNKNOWN  {kind}: {word} on ap\n")


@pytest.mark.parametrize(
    ("ad", "is_covered"),
    [
        ("ClusterId = 7; ProcId = 0", True),
        ("ClusterId = 8; ProcId = 0; DAGManJobId = 7", True),
        ('ClusterId = 9; ProcId = 0; DAGManJobId = 8; JobBatchId = "7.0"', True),
        ("ClusterId = 9; ProcId = 0; DAGManJobId = 3", False),
        ("ClusterId = 3; ProcId = 1", True),
        ("ClusterId = 7; ProcId = 0; Unwanted = true", False),
    ],
)
def test_a_dags_id_covers_its_nodes(ad, is_covered):
    selection = runs.with_nodes(Selection(["7", "3.1"], ["Unwanted =!= true"]))
    assert classad2.ExprTree(" && ".join(selection.narrowing)).eval(classad2.ClassAd(f"[{ad}]")) is is_covered


@pytest.mark.parametrize(
    ("later", "is_mended"),
    [
        ({}, True),
        ({"given": "corrected"}, True),
        ({"submit_file": "b.sub", "error_file": "b.err"}, True),
        ({"given": "other", "error_file": "other.err"}, False),
        ({"given": "other", "job_id": "2.1"}, False),
        ({"submitted": NOW - 900}, False),
        ({"job_id": "1.1", "submitted": NOW - 60}, False),
        ({"executable": "/bin/other"}, False),
        ({"owner": "bob"}, False),
        ({"node": "other"}, False),
        ({"exit_code": None}, False),
        ({"ended_badly": True}, False),
    ],
)
def test_a_failure_is_mended_only_by_the_same_job_run_again(later, is_mended):
    same = {"given": "data1", "submit_file": "a.sub", "error_file": "a.err"}
    successes = runs.Successes()
    list(successes.noting([job(**{"job_id": "2.0", "exit_code": 0, "submitted": NOW, **same, **later})]))
    assert successes.mend(failed(**same)) is is_mended


@pytest.mark.parametrize(
    ("checkpoints", "said"), [(9, None), (2, None), (1, "saved 1 checkpoint."), (None, "saved 0 checkpoints.")]
)
def test_a_job_that_checkpoints_is_not_told_to(checkpoints, said):
    evicted = job(status=1, starts=4, program_starts=4, checkpoint_exit_code=85, checkpoints=checkpoints)
    found = failing.causes([evicted], NOW)
    assert [(said in each.explanation, "between its" in each.fix) for each in found] == [(True, True)] * bool(said)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"exit_code": 85}, "`checkpoint_exit_code = 85`"),
        ({"error_file": "full"}, "/full to see"),
        ({"output_file": "full"}, "/empty, is empty. Read"),
        ({"output_file": "empty"}, "by hand"),
        ({}, "Add `output = job.out`"),
        ({"asked": ("far", None)}, "/empty to see"),
    ],
)
def test_nobody_is_sent_to_an_empty_file(tmp_path, given, said):
    (tmp_path / "empty").touch()
    (tmp_path / "full").write_text("no data")
    (cause,) = failing.causes([failed(**{"directory": str(tmp_path), "error_file": "empty", **given})], NOW)
    assert said in cause.fix


@pytest.mark.parametrize(
    ("slots", "ago", "kind"),
    [
        (["slot1_1@BAD", "slot1@glidein_7@bad"], 60, "suspect_machine"),
        (["slot1@bad", "slot1@good"], 60, "bad_exit_code"),
        (["slot1@bad"], 90000, "bad_exit_code"),
        ([None], 60, "bad_exit_code"),
    ],
)
def test_a_machine_is_blamed_if_like_jobs_failed_only_on_suspects(slots, ago, kind):
    jobs = [failed(f"1.{n}", last_slot=slot, since=NOW - ago) for n, slot in enumerate(slots)]
    (cause,) = failing.causes(jobs, NOW, lambda: SUSPECTS)
    assert (cause.kind, '`Machine != "bad"`' in cause.fix) == (kind, kind == "suspect_machine")
    assert "bob" not in cause.explanation


@pytest.mark.parametrize(
    ("code", "reason", "is_blamed"),
    [
        (6, "Error from slot1_1@bad: Failed to execute", True),
        (13, "Transfer input files failure at execution point slot1@bad while receiving", True),
        (13, "Transfer input files failure at access point ap while sending files to execution point s@bad.", False),
        (34, "Error from slot1_1@bad: memory usage exceeded", False),
        (6, "Error from slot1_1@good: Failed to execute", False),
    ],
)
def test_a_hold_on_a_suspect_machine(code, reason, is_blamed):
    groups = suspects.among_held([job(status=5, hold_code=code, hold_reason=reason)], lambda: SUSPECTS, NOW)
    assert [suspects.of_held(each, SUSPECTS).commands for each in groups] == [
        ["condor_release -name ap 1.0"]
    ] * is_blamed


def test_nobody_is_told_to_wait_for_a_throttle_that_held_jobs_fill():
    one = job("7")
    found = [
        throttles.of_factory(throttles.Factory(one, 9, 2, 2, 0, 0, held=2)),
        throttles.of_factory(throttles.Factory(one, 9, 2, 0, 2, 0, held=2)),
        throttles.of_dag(throttles.Dag(one, 9, 2, 2, 2, 0, held=2)),
        throttles.of_factory(throttles.Factory(one, 9, 2, 2, 0, 0, held=1)),
        throttles.of_dag(throttles.Dag(one, 9, 2, 5, 2, 0, held=5, running=1)),
    ]
    assert [cause.fix.startswith("Waiting will not do") for cause in found] == [True] * 3 + [False] * 2


def test_numbers_read_as_they_were_written():
    rng = random.Random(1)
    for _ in range(500):
        written = repr(round(rng.uniform(0, 10 ** rng.randrange(7)), rng.randrange(1, 5)))
        expression = f'A1 >= {written} && B == "9.000000000000000E+00"'
        assert clauses.readable(repr(classad2.ExprTree(expression))) == expression
