"""Verification fails, and says why."""

import pytest

from lab import ansible, jobs
from lab.meddling import CONFIG_D, cron_job_paused, cron_stopped, file_replaced, reconfigure
from lab.waiting import wait_for

pytestmark = pytest.mark.long

TOKEN = "/etc/poolwatch/tokens.d/poolwatch"
ACCESS_POINTS = {"type": "Scheduler", "constraint": 'regexp("^ap", Name)'}


def verdict(host="cm", **arguments):
    result = ansible.module(host, "condor_ad_check", **{"timeout": 1, **arguments})
    assert result["failed"] is not result["passed"]
    return result.get("reason"), result.get("msg")


def verdict_after_a_cycle(manager):
    since = float(manager.run("date +%s.%N"))
    manager.attempt("poolwatch ads publish")
    return verdict(manager.host, heartbeat="ads", newer_than=since)


@pytest.fixture(scope="module")
def foreign_token(hosts):
    """Well formed, but signed with another pool's key."""
    key = hosts.ce1.run("umask 077; cp /etc/condor/passwords.d/POOL /root/key; echo /root/key")
    env = f"_CONDOR_TRUST_DOMAIN=pool.test _CONDOR_SEC_TOKEN_POOL_SIGNING_KEY_FILE={key}"
    return hosts.ce1.run(f"{env} condor_token_create -identity poolwatch@pool.test")


def test_site_yml_refuses_a_wrong_token(hosts, foreign_token):
    run = ansible.playbook("site.yml", "--limit=cm", poolwatch_agent_token=foreign_token)
    assert (run.says("reason: refused"), run.says("signed by this pool"), run.hosts_with("changed")) == (
        True,
        True,
        set(),
    )
    assert foreign_token not in run.output
    assert len(run.output.partition("reason: refused")[2].splitlines()) < 15, "the message is on the last screen"


def test_a_cycle_that_breaks_is_a_failure_of_the_program(hosts):
    hosts.cm2.run("mkdir /var/lib/poolwatch/ads-memory.new")  # where each cycle must write a file
    reason, message = verdict_after_a_cycle(hosts.cm2)
    hosts.cm2.run("rmdir /var/lib/poolwatch/ads-memory.new")
    assert (reason, "Is a directory" in message) == ("program_failed", True)


def test_a_token_that_the_collector_rejects_is_signed_again(hosts, foreign_token):
    hosts.cm.write(TOKEN, foreign_token)
    assert ansible.deploy("--limit=cm").checked().hosts_with("changed") == {"cm"}
    assert hosts.cm.run("poolwatch ads publish") == ""


def test_a_supplied_token_publishes_under_its_own_identity(hosts):
    token = hosts.cm.run("condor_token_create -identity monitoring@pool.test -authz DAEMON -authz READ")
    ansible.deploy("--limit=cm2", poolwatch_agent_token=token).checked()
    assert hosts.cm2.run(f"cat {TOKEN}") == token
    assert hosts.cm2.run("poolwatch ads publish") == ""


def test_an_identity_that_the_collector_does_not_allow_is_refused(hosts):
    try:
        with file_replaced(hosts.cm2, f"{CONFIG_D}/99_poolwatch-collector.conf", None):
            reconfigure(hosts.cm2)
            reason, message = verdict_after_a_cycle(hosts.cm2)
    finally:
        reconfigure(hosts.cm2)
    assert reason == "refused"
    assert "ALLOW_DAEMON_COLLECTOR" in message


@pytest.mark.parametrize("manager", ["cm", "cm2"])
def test_a_host_with_no_collector_finds_an_ad_that_only_one_has_at_the_first_look(hosts, manager):
    ad = f'MyType = "Lone"\nName = "{manager}"\n'
    hosts.cm.run(f"condor_advertise -pool {manager} UPDATE_AD_GENERIC -", ad)
    wait_for(lambda: jobs.custom_ads(getattr(hosts, manager), "Lone"), "the ad")
    assert verdict("ep1", type="Lone", constraint=f'Name == "{manager}"', timeout=0) == (None, None)


def test_a_stopped_cron_fails_even_after_a_good_cycle_by_hand(hosts):
    with cron_stopped(hosts.cm):
        assert verdict_after_a_cycle(hosts.cm) == (
            "cron_not_running",
            "cron is not running on this host: start its service",
        )


def test_a_cron_line_that_never_fires_is_not_covered_by_a_cycle_by_hand(hosts):
    with cron_job_paused(hosts.cm, "ads"):
        reason, message = verdict_after_a_cycle(hosts.cm)
    assert reason == "cron_not_running"
    assert "from a run by hand" in message


def test_damaged_settings_are_a_failure_of_the_program(hosts):
    with file_replaced(hosts.cm, "/etc/poolwatch/ads.json", "{"):
        reason, message = verdict_after_a_cycle(hosts.cm)
    assert reason == "program_failed"
    assert "cannot read /etc/poolwatch/ads.json" in message


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({**ACCESS_POINTS, "count": 2, "attributes": ["TotalIdleJobs"], "max_age": 600}, None),
        ({**ACCESS_POINTS, "count": 3}, "wrong_count"),
        ({"type": "Scheduler", "attributes": ["Basement"]}, "wrong_attributes"),
        ({"type": "Scheduler", "newer_than": 2**32}, "stale"),
        ({"type": "GpuSubmitter", "constraint": 'User == "nobody"'}, "missing"),
        ({"type": "Scheduler", "pool": "ep1"}, "collector_unreachable"),
    ],
)
def test_ads_are_checked_by_count_attributes_and_age(hosts, arguments, reason):
    assert verdict(**arguments)[0] == reason
