import base64
import json

import pytest

from plugins.module_utils.condor import ad_checks, tokens
from plugins.module_utils.condor.ad_checks import Wanted

BEAT = {
    "CycleStarted": 100,
    "LastHeardFrom": 101,
    "Release": "r2",
    "StartedByCron": True,
    "AdCounts": {"A": 2},
    "Sources": 2,
    "SourcesFailed": 0,
    "Problems": [],
}


def reason(fault):
    return fault and fault.reason


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, None),
        ({"StartedByCron": None}, None),
        ({"Release": "r1"}, "stale"),
        ({"CycleStarted": 99}, "cron_not_running"),
        ({"StartedByCron": False}, "cron_not_running"),
    ],
)
def test_only_a_new_heartbeat_from_cron_and_this_release_is_proof(change, expected):
    assert reason(ad_checks.of_heartbeat("ads", {**BEAT, **change}, "r2", since=100, now=110)) == expected


def test_the_heartbeats_counts_must_match_and_some_source_must_answer():
    assert ad_checks.of_counts(BEAT, {"A": 2}) is None
    assert reason(ad_checks.of_counts(BEAT, {"A": 1})) == "wrong_count"
    assert ad_checks.of_counts({**BEAT, "SourcesFailed": 1}, {"A": 2}) is None
    assert reason(ad_checks.of_counts({**BEAT, "SourcesFailed": 2}, {"A": 2})) == "sources_unreadable"


def test_a_failure_from_before_the_deploy_is_not_held_against_it():
    health = {"cron_running": True, "last_cycles": {"ads": {"started": 5, "error": "no", "error_kind": "refused"}}}
    assert ad_checks.of_host("ads", health, since=6) is None
    assert reason(ad_checks.of_host("ads", health, since=4)) == "refused"


@pytest.mark.parametrize(("actual", "expected"), [(1, None), ("1", "wrong_attributes"), (True, "wrong_attributes")])
def test_a_value_must_have_its_type(actual, expected):
    assert reason(ad_checks.of_ads([{"rack": actual}], Wanted("Machine", expect={"Rack": 1}), now=0)) == expected


@pytest.mark.parametrize(("subject", "identity"), [("a@b.c", "a@b.c"), ("*@*", None), ("a@b, *", None), (7, None)])
def test_a_token_cannot_widen_the_allow_list(subject, identity):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject}).encode()).decode().rstrip("=")
    assert tokens.identity_of(f"head.{claims}.signature\n") == identity
