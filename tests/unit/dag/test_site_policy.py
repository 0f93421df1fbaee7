import re
from pathlib import Path

import classad2
import pytest

from plugins.module_utils.audit import hazards
from plugins.module_utils.condor.knobs import Knob
from plugins.plugin_utils import ROOT
from poolwatch.dag.submitting import site_policy

WITH_TRANSFORM = {"JOB_TRANSFORM_NAMES": "Other, PoolwatchWrap"}


def requiring(rule):
    return {**WITH_TRANSFORM, "SUBMIT_REQUIREMENT_NAMES": "a", "SUBMIT_REQUIREMENT_A": rule}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"LIMIT_DIRECTORY_ACCESS": "/data, /home/"}, None),
        ({"LIMIT_DIRECTORY_ACCESS": "/home/*/dags"}, None),
        ({"LIMIT_DIRECTORY_ACCESS": "/home/al"}, "LIMIT_DIRECTORY_ACCESS"),
        ({"LIMIT_DIRECTORY_ACCESS": "/home", "SHADOW.LIMIT_DIRECTORY_ACCESS": "/data"}, "under /data"),
        (requiring('Owner != "Environment" && Cmd != "x"'), None),
        (requiring("size(TARGET.TransferInput) < 9"), "reads TransferInput"),
        (requiring("Cmd == MY.Allowed"), "reads Cmd"),
        ({"SYSTEM_PERIODIC_REMOVE": 'regexp("x", cmd)'}, "SYSTEM_PERIODIC_REMOVE reads cmd"),
        ({"SYSTEM_PERIODIC_HOLD_REASON": "Cmd"}, None),
        ({"JOB_TRANSFORM_NAMES": ""}, "no poolwatch transform"),
    ],
)
def test_where_no_job_may_be_wrapped(settings, reason):
    found = site_policy.obstacle({**WITH_TRANSFORM, **settings}, Path("/home/alice/dags"))
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("rule", "command", "wrapped"),
    [
        ('!regexp("miner", TARGET.Cmd)', "/bin/sleep", True),
        ('!regexp("miner", job.cmd)', "/home/miner", False),
        ('regexp("^/bin/", Cmd)', "/bin/sleep", False),
        ('Cmd != "TARGET.Cmd" && TransferExecutable', "/bin/sleep", True),
    ],
)
def test_a_job_is_wrapped_only_if_the_site_takes_it_both_ways(rule, command, wrapped):
    both = site_policy.requirement_on_command(requiring(rule), '"/home/wrapper"')
    assert classad2.ExprTree(both).eval(classad2.ClassAd({"Cmd": command, "TransferExecutable": True})) is wrapped


@pytest.mark.parametrize(
    ("value", "with_no_job", "forced"),
    [
        ("", False, False),
        ("false", False, False),
        ("!isUndefined(TARGET.SingularityImage)", False, False),
        ("True", True, True),
        ('TARGET.Owner =?= "bob"', False, True),
    ],
)
def test_which_containers_are_forced(value, with_no_job, forced):
    assert bool(list(hazards.forced_container(Knob(value), with_no_job))) is forced


def test_a_slots_policy_may_read_the_users_own_command():
    policy = {
        "START": Knob('Cmd == "x"'),
        "RANK": Knob('(PoolwatchCommand ?: Cmd) == "x"'),
        "PREEMPT": Knob('A == "Cmd"'),
    }
    assert [finding.message.split()[0] for finding in hazards.policy_on_command(policy)] == ["START"]


TESTS, NO_TEST = "PoolwatchTestsImages = true;", "PoolwatchTestsImages = false;"
FORCES_BOB = 'PoolwatchForcesContainer = TARGET.Owner == "bob";'


@pytest.mark.parametrize(
    ("slot", "job", "may_lack_shell"),
    [
        (TESTS + FORCES_BOB, 'PoolwatchContained = true; Owner = "bob"', False),
        (NO_TEST + FORCES_BOB, 'PoolwatchContained = false; Owner = "bob"', True),
        (NO_TEST + FORCES_BOB, 'PoolwatchContained = true; Owner = "alice"', True),
        (NO_TEST + FORCES_BOB, 'PoolwatchContained = false; Owner = "alice"', False),
        (NO_TEST + FORCES_BOB, "PoolwatchContained = false", False),
        (NO_TEST + FORCES_BOB, "PoolwatchContained = false; Owner = 1", False),
        ("", "PoolwatchContained = true", True),
        ("", "PoolwatchContained = false", False),
    ],
)
def test_each_match_says_true_or_false_since_anything_else_would_hold_the_job(slot, job, may_lack_shell):
    (question,) = re.findall(r"\$\$\(\[(.*)\]\)", (ROOT / "roles/poolwatch_jobs/files/wrap.rules").read_text())
    asking = classad2.ClassAd(f"[Requirements = ({question}) =?= {may_lack_shell}; {job}]")
    assert asking.symmetricMatch(classad2.ClassAd(f"[{slot} Requirements = true]"))
