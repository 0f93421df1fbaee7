"""The publisher when things break, each broken for real."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import ansible, jobs
from lab.jobs import NEVER_STARTS, WANTS_GPU, custom_ads
from lab.meddling import cron_job_paused, daemon_pids, frozen, site_config
from lab.waiting import wait_for

ALICE, BOB = "alice@pool.test", "bob@pool.test"
AP2, EP2, DOWN = "ap2.pool.test", "ep2.pool.test", "it is down, and has left the collector"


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
    assert log.startswith("ads: published 4 ads from ")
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
    assert "is down" not in health(pool)[1]


def listed(pool, daemon):
    """By both collectors."""
    names = pool.cm.run(f"for each in cm cm2; do condor_status -pool $each -{daemon} -af Machine; done").split()
    return {name: names.count(name) for name in (AP2, EP2)}


def alarms(pool):
    findings = json.loads(pool.ap1.as_user("bob").attempt("poolwatch health --pool cm --json").stdout)["findings"]
    return [(each["subject"], each["message"]) for each in findings if each["level"] != "OK"]


def fix(message, start):
    return re.search(f"`({start}.*?)`", message)[1]


def test_a_schedd_and_an_execute_point_that_are_down_are_named_until_started_or_retired(pool):
    alice, others = pool.ap1.as_user("alice"), ("usage", "machines", "load", "pool")
    pool.cm2.run("poolwatch ads publish")  # a command may ask either collector
    pool.cm.run("echo {} > /tmp/usual.json; rm /var/lib/poolwatch/ads-members.json; poolwatch ads publish")
    refused = [pool.cm.attempt(f"poolwatch ads retire {name}").stderr for name in ("ap2", "ap2.pool.tst")]
    assert ("still lists ap2" in refused[0], f"did you mean {AP2}?" in refused[1]) == (True, True), refused
    try:
        pool.ap2.run("condor_off -fast -daemon schedd")
        pool.ep2.run("condor_off -fast -daemon startd")
        wait_for(lambda: not listed(pool, "schedd")[AP2] + listed(pool, "startd")[EP2], "the daemons to leave")
        asked = ("why -global", "load -global", "load --stalled", "usage -global", "machines", "load -name ap2")
        with ThreadPoolExecutor() as askers:  # before any cycle has missed it
            answers = list(askers.map(lambda words: alice.attempt(f"poolwatch {words}"), asked))
        assert [(done.returncode, done.stderr.endswith(f"{DOWN}\n")) for done in answers] == [(1, True)] * 6, answers
        assert all(f"schedd {AP2}: {DOWN}" in done.stderr for done in answers[:-1])
        assert_healthy(pool)  # it may be restarting

        pool.cm.run("poolwatch ads publish")
        assert_only_bob_is_unknown(pool, DOWN)
        assert f"OK - execute points: {EP2} left the collector a moment ago" in health(pool)[1]
        for job in others:
            cycle = pool.cm.json(f"poolwatch {job} publish --json --config /tmp/usual.json")
            assert cycle["problems"] == [f"schedd {AP2}: {DOWN}"]
        # So as not to wait until the execute point has had its time to restart.
        pool.cm.run(f"sed -i -E 's/(\"{EP2}\": )[0-9]+/\\1'$(($(date +%s) - 600))/ /var/lib/poolwatch/ads-members.json")
        pool.cm.run("poolwatch ads publish")
        (schedd, of_schedd), (points, of_points) = alarms(pool)
        assert (schedd, of_schedd[: len(DOWN)], points, of_points.split()[0]) == (
            f"schedd {AP2}",
            DOWN,
            "execute points",
            EP2,
        )
        assert f"schedd {AP2}: {DOWN}" in alice.attempt("poolwatch ads show -pool cm").stderr
        metrics = alice.run("poolwatch metrics -pool cm")
        assert f'_schedd_accessible{{schedd="{AP2}"}} 0\n' in metrics
        assert f'_absent_execute_point{{machine="{EP2}"}} 1\n' in metrics
        assert re.findall(r'poolwatch_jobs{schedd="(.*?)"', metrics) == ["ap1.pool.test"] * 3

        for message in (of_schedd, of_points):
            pool.cm.run(fix(message, "poolwatch ads retire"))
        assert (alarms(pool), idle(pool)) == ([], {ALICE: 2})
        assert alice.succeeds("poolwatch usage -global -pool cm")
        for message in (of_schedd, of_points):
            pool.cm.run(fix(message, "condor_on"))
        wait_for(lambda: listed(pool, "schedd")[AP2] and listed(pool, "startd")[EP2], "the daemons to start")
    finally:
        pool.ap2.run("condor_on -schedd")
        pool.ep2.run("condor_on -startd")
        pool.cm.run("; ".join(f"poolwatch {job} withdraw" for job in others))
        wait_for(lambda: listed(pool, "schedd")[AP2] == 2 <= listed(pool, "startd")[EP2], "the daemons to be back")
    pool.cm.run("poolwatch ads publish")
    beat = custom_ads(pool.cm, "PoolwatchHeartbeat")["ads@cm.pool.test"]
    assert (beat["Schedds"], beat["ExecutePoints"], alarms(pool)) == (["ap1.pool.test", AP2], 2, [])


@pytest.mark.long
def test_a_schedd_that_crashed_is_called_down_while_its_ad_lasts(pool):
    host, said = pool.ap2, f"schedd {AP2}: it is down, or cannot be reached"
    with frozen(host, "master"):  # which would start it again
        host.run(f"kill -KILL {daemon_pids(host)['condor_schedd']}")
        asked = ("ads publish --json", "why -global", "usage -global", "machines")
        with ThreadPoolExecutor() as askers:  # with the tools of both versions
            runs = [askers.submit(cm.attempt, f"poolwatch {words}") for cm in (pool.cm, pool.cm2) for words in asked]
        answers = [run.result() for run in runs]
        report = health(pool)
    wait_for(lambda: host.succeeds("condor_q"), "the schedd to be back")
    assert [done.stderr for done in answers if said not in done.stdout + done.stderr] == []
    assert (report[0], said in report[1], "SECMAN" in report[1]) == (1, True, False), report
    wait_for(lambda: pool.cm.succeeds("poolwatch ads publish") and not alarms(pool), "the alarm to end")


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
