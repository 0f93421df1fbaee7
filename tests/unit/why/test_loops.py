"""Jobs in a loop of holds, and clusters whose jobs all fail."""

import classad2
import pytest

from poolwatch.jobs.job import EXPRESSIONS, job_with
from poolwatch.why import hopeless, loops

NOW = 1_800_000_000
OWN = "\"The job attribute PeriodicRelease expression 'true' evaluated to TRUE\""
LOOPING = {
    "JobStatus": 5,
    "NumHolds": 4,
    "HoldReasonCode": 13,
    "QDate": NOW - 1000,
    "EnteredCurrentStatus": NOW - 5,
    "LastReleaseReason": OWN,
    "PeriodicRelease": f"{NOW} - MY.EnteredCurrentStatus > 300",
}


def job(**changes):
    ad = classad2.ClassAd("[" + "; ".join(f"{name} = {value}" for name, value in {**LOOPING, **changes}.items()) + "]")
    values = {name: classad2.ExprTree(expression).eval(ad) for name, expression in EXPRESSIONS.items()}
    known = {name: value for name, value in values.items() if type(value) in (bool, int, float, str)}
    return job_with(**{**known, "id": "1.0", "global_id": "ap#1.0#1"})


@pytest.mark.parametrize(
    ("changes", "is_looping"),
    [
        ({}, True),
        ({"JobStatus": 1}, True),
        ({"JobStatus": 2}, True),
        ({"JobStatus": 4}, False),
        ({"NumHolds": 2}, False),
        ({"NumHoldsByReason": "[UserRequest = 2]"}, False),
        ({"HoldReasonCode": 1}, False),
        ({"ReleaseReason": '"via condor_release (by user al)"'}, False),
        ({"PeriodicRelease": "NumHolds < 4"}, False),
        ({"PeriodicRelease": "false", "ReleaseReason": '"The system macro SYSTEM_PERIODIC_RELEASE"'}, True),
        ({"JobStatus": 2, "EnteredCurrentStatus": NOW - 700}, False),
        ({"EnteredCurrentStatus": NOW - 3000, "QDate": NOW - 20000}, True),
    ],
)
def test_a_job_loops_while_a_rule_keeps_releasing_it(changes, is_looping):
    assert loops.is_looping(job(**changes), NOW) == is_looping


def test_a_loop_shows_the_last_hold_and_is_stopped_by_a_hold_that_no_rule_releases():
    (cause,) = loops.causes([job(JobStatus=1, LastHoldReason='"No such file"', Cmd='"/bin/fit"')])
    assert cause.explanation == "`fit` has been held 4 times, and its own periodic_release keeps releasing it."
    assert (cause.evidence, cause.commands) == ("No such file", ["condor_hold -name ap 1.0"])


@pytest.mark.parametrize(
    ("failed", "queued", "all_fail"),
    [
        (range(3), [], True),
        (range(3), [(3, 1, 900), (4, 2, 20)], True),
        (range(3), [(3, 2, 900)], False),
        (range(3), [(3, 4, 0)], False),
        (range(500, 503), [], False),
        (range(500, 700), [], True),
    ],
)
def test_a_cluster_all_fails_unless_a_job_may_have_got_further(failed, queued, all_fail):
    rest = [job_with(id=f"1.{number}", status=status, since=NOW - age) for number, status, age in queued]
    assert hopeless.all_fail([job_with(id=f"1.{number}", wall=10) for number in failed], rest, NOW) == all_fail
