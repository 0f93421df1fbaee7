"""The publisher when things break, each broken for real."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import ansible, jobs
from lab.jobs import NEVER_STARTS, WANTS_GPU, custom_ads
from lab.meddling import cron_job_paused, daemon_pids, expire_schedd_ad, frozen, site_config
from lab.waiting import wait_for

ALICE, BOB = "alice@pool.test", "bob@pool.test"


@pytest.fixture(scope="module")
def pool(hosts):
    """Alice has jobs on ap1 and Bob on ap2. Only the tests run cycles on cm, and a schedd has 6 s to answer."""
    # With no other cron job, since one that met a broken collector would count in `health` until its next minute.
    only_ads = {"poolwatch_ads_source_timeout": 6, "poolwatch_jobs_stalled": False}
    ansible.deploy("--limit=cm", "--tags=ads,jobs", **only_ads).checked()
    jobs.submit(hosts.ap1.as_user("alice"), 2, **WANTS_GPU, **NEVER_STARTS)
    jobs.submit(hosts.ap2.as_user("bob"), 3, **WANTS_GPU, **NEVER_STARTS)
    with cron_job_paused(hosts.cm, "ads"):
        yield hosts


@pytest.fixture(autouse=True)
def good_cycle(pool):
    wait_for(lambda: pool.cm.succeeds("poolwatch ads publish") and idle(pool) == {ALICE: 2, BOB: 3}, "a good cycle")


def idle(pool):
    return {name: ad.get("IdleJobs") for name, ad in custom_ads(pool.cm, "GpuSubmitter").items()}


def health(pool):
    done = pool.cm.as_user("bob").attempt("poolwatch health --pool cm")
    return done.returncode, done.stdout


def assert_healthy(pool):
    status, report = health(pool)
    assert status == 0, report


def assert_only_bob_is_unknown(pool, reason=""):
    ads = custom_ads(pool.cm, "GpuSubmitter")
    assert (ads[ALICE]["IdleJobs"], ads[ALICE]["Accessible"], ads[BOB]["Accessible"]) == (2, True, False)
    assert not {"IdleJobs", "RunningJobs", "HeldJobs", "RunningJobsOSG"} & set(ads[BOB])
    assert ads[BOB]["UnknownReason"]
    assert reason in ads[BOB]["UnknownReason"]
    assert 0 < ads[BOB]["LastGoodTime"] <= ads[ALICE]["LastGoodTime"]
    status, report = health(pool)
    assert status == 1
    assert "schedd ap2.pool.test" in report.splitlines()[0]


def start_cycle(pool):
    """Its pid, once it has a worker waiting for a frozen schedd."""
    pid = pool.cm.run("poolwatch ads publish >/dev/null 2>&1 & echo $!")
    wait_for(lambda: pool.cm.succeeds(f"pgrep -P {pid} -x poolwatch"), "the cycle to ask")
    return pid


def test_a_good_cycle_prints_nothing_and_logs_one_line(pool):
    pid = pool.cm.run("poolwatch ads publish 2>&1 & echo $!; wait")
    assert pid.isdecimal()
    log = wait_for(lambda: pool.cm.run(f"journalctl -q -o cat -t poolwatch SYSLOG_PID={pid}"), "syslog")
    assert log.startswith("ads: published 2 ads from ")
    assert "\n" not in log
    assert_healthy(pool)


def test_a_hung_schedd_holds_up_no_other(pool):
    before = custom_ads(pool.cm, "GpuSubmitter")[ALICE]["PoolwatchCycle"]
    with frozen(pool.ap2, "schedd"), ThreadPoolExecutor() as background:
        cycle = background.submit(pool.cm.attempt, "poolwatch ads publish")
        wait_for(lambda: custom_ads(pool.cm, "GpuSubmitter")[ALICE]["PoolwatchCycle"] > before, "Alice's new ad")
        assert not cycle.done()
        assert idle(pool) == {ALICE: 2, BOB: 3}
        assert "ap2.pool.test: no answer in 6 s" in cycle.result().stderr
    assert_only_bob_is_unknown(pool, "no answer in 6 s")


def test_the_whole_cycle_has_a_deadline(pool):
    pool.cm.write("/tmp/patient.json", json.dumps({"source_timeout": 3600, "deadline": 10}))
    with frozen(pool.ap2, "schedd"):
        pool.cm.run("poolwatch ads publish --config /tmp/patient.json")
    assert_only_bob_is_unknown(pool, "no answer in 5 s")


def test_a_schedd_that_refuses_costs_only_its_own_ads_and_one_mail(pool):
    with site_config(pool.ap2, "SCHEDD.DENY_READ = */cm.pool.test"):
        first, second = (pool.cm.attempt("poolwatch ads publish") for _ in range(2))
    assert "cannot read schedd ap2.pool.test" in first.stderr
    assert (second.returncode, second.stderr) == (0, "")
    assert_only_bob_is_unknown(pool)


def test_a_schedd_that_died_and_left_the_collector_is_unknown(pool):
    pool.ap2.run("condor_off -fast -schedd")
    try:
        wait_for(lambda: "condor_schedd" not in daemon_pids(pool.ap2), "the schedd to end")
        expire_schedd_ad(pool.cm, "ap2.pool.test")
        for _ in range(2):
            pool.cm.run("poolwatch ads publish")
        assert_only_bob_is_unknown(pool)
    finally:
        pool.ap2.run("condor_on -schedd")


def test_a_cycle_does_not_start_while_another_runs(pool):
    with frozen(pool.ap2, "schedd"):
        stuck = start_cycle(pool)
        pool.cm.run(f"kill -STOP {stuck}")
    second = pool.cm.attempt("poolwatch ads publish")
    pool.cm.run(f"kill -KILL {stuck}")
    assert second.returncode == 1
    assert "another ads cycle is still running" in second.stderr


def test_a_killed_cycle_blocks_nothing_even_while_its_worker_hangs(pool):
    with frozen(pool.ap2, "schedd"):
        pid = start_cycle(pool)
        pool.cm.run(f"kill -KILL {pid}")
        assert pool.cm.succeeds("pgrep -u poolwatch")
        assert "ads.lock" not in pool.cm.run("lslocks")
    assert pool.cm.run("poolwatch ads publish 2>&1") == ""
    wait_for(lambda: not pool.cm.succeeds("pgrep -u poolwatch"), "the orphaned worker to end", timeout=15)


def test_the_first_cycle_after_a_collector_restart_restores_everything(pool):
    old = daemon_pids(pool.cm)["condor_collecto"]
    pool.cm.run("condor_restart -fast -collector")
    wait_for(lambda: daemon_pids(pool.cm).get("condor_collecto", old) != old, "a new collector")
    wait_for(lambda: pool.cm.succeeds("condor_status -pool cm -any"), "it to answer")
    assert idle(pool) == {}
    assert health(pool)[0] == 2
    assert pool.cm.run("poolwatch ads publish 2>&1") == ""
    assert idle(pool) == {ALICE: 2, BOB: 3}
    assert_healthy(pool)


def test_another_publishers_ads_are_left_alone(pool):
    pool.cm.run(
        "condor_advertise -pool cm UPDATE_AD_GENERIC -", 'MyType = "GpuSubmitter"\nName = "old"\nIdleJobs = 7\n'
    )
    pool.cm.run("poolwatch ads publish")
    assert idle(pool) == {ALICE: 2, BOB: 3, "old": 7}
    notice = 'MyType = "Query"\nTargetType = "GpuSubmitter"\nName = "old"\n'
    pool.cm.run("condor_advertise -pool cm INVALIDATE_ADS_GENERIC -", notice)
