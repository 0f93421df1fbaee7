"""Concurrency limits on a real negotiator. Only the licence tools are stand-ins. The tests run in order."""

import json
import re
import time
from contextlib import contextmanager

import pytest

from lab import ansible, jobs, lmutil
from lab.jobs import IDLE, RUNNING, custom_ads
from lab.limits import becomes, cycles_pass, in_force
from lab.meddling import CONFIG_D, cron_stopped, disk_full, file_replaced, frozen, site_config
from lab.topology import VOLUMES
from lab.waiting import wait_for

VOLUME, ELSEWHERE = VOLUMES[:2]
SEATS_JSON, RECORD = "/shared/seats.json", "/var/lib/poolwatch/limits-record"
LIMITS = {
    "poolwatch_limits_volumes": [
        {"name": "careful", "path": VOLUME, "unit": "MiB", "floor": 7},
        {"name": "hopeful", "path": VOLUME, "unit": "MiB", "policy": "optimistic"},
        {"name": "exact", "path": VOLUME, "unit": "MiB", "policy": "measured"},
        {"name": "Far.Disk", "path": ELSEWHERE, "host": "EP2.pool.test", "reserve": "100M"},
        {"name": "spare", "path": "/mnt/spare", "floor": 3},
    ],
    "poolwatch_limits_licenses": [
        {"name": "arcinfo", "feature": "ARC/INFO", "command": lmutil.COMMAND, "reserve": 1, "floor": 1, "ceiling": 50},
        {"name": "render", "format": "rlm", "server": lmutil.RLM_SERVER},
        {"name": "mesh", "format": "lmx", "server": lmutil.LMX_SERVER},
        {"name": "dongle", "format": "json", "command": ["cat", SEATS_JSON]},
    ],
    "poolwatch_limits_probe_timeout": 3,
}
SECOND_NEGOTIATOR = """\
SECOND = $(NEGOTIATOR)
SECOND_ARGS = -local-name SECOND
SECOND.SPOOL = /tmp
SECOND.NEGOTIATOR_LOG = /tmp/second.log
SECOND.NEGOTIATOR_SLOT_CONSTRAINT = false
DAEMON_LIST = $(DAEMON_LIST) SECOND
DC_DAEMON_LIST = + SECOND"""


def cycle(pool, **settings):
    if settings:
        pool.cm.write("/tmp/limits.json", json.dumps({**pool.cm.json("cat /etc/poolwatch/limits.json"), **settings}))
    options = "--config /tmp/limits.json" * bool(settings)
    pool.cm.run(f"poolwatch limits publish {options} && poolwatch limits apply {options}")
    return custom_ads(pool.cm, "PoolwatchLimit")


def licences(pool, issued, *checkouts):
    pool.cm.run(
        f"rm -f {lmutil.REPORT}; cat > {lmutil.REPORT}", lmutil.report(lmutil.feature("ARC/INFO", issued, checkouts))
    )


def other_licences(pool, issued, *checkouts):
    in_use = sum(seats for _, seats in checkouts)
    uses = [lmutil.rlm_checkout("render", *checkout) for checkout in checkouts]
    pool.cm.write(lmutil.RLM_REPORT, lmutil.rlm_report([lmutil.rlm_pool("render", issued, in_use)], uses))
    pool.cm.write(lmutil.LMX_REPORT, lmutil.lmx_report(lmutil.lmx_feature("mesh", issued, checkouts)))
    feature = {"name": "dongle", "issued": issued, "in_use": in_use, "hosts": dict(checkouts)}
    pool.cm.write(SEATS_JSON, json.dumps({"features": [feature]}))


def history(manager, name):
    return manager.as_user("nobody").json(f"poolwatch limits explain {name} --since 1d --json")["limits"][0]["history"]


def alarms(host):
    """What `health` says of each limit."""
    found = json.loads(host.as_user("nobody").attempt("poolwatch health --json").stdout)["findings"]
    said = {each["subject"][6:]: each["message"] for each in found if each["subject"].startswith("limit ")}
    print(f"{host.host}: {said}")
    return said


def shown(shell, command):
    print(text := shell.run(command))
    return " ".join(text.split())


def follow(manager, message):
    manager.run(re.search("`(.+?)`", message)[1])


@pytest.fixture(scope="module")
def pool(hosts):
    """Only the tests run cycles on cm."""
    for manager in (hosts.cm, hosts.cm2):
        lmutil.install(manager)
        manager.run("mkdir -p /mnt/spare")
    licences(hosts, 10)
    other_licences(hosts, 10)
    with cron_stopped(hosts.cm), site_config(hosts.ep1, "CLAIM_WORKLIFE = 900"):
        hosts.cm.run(f"rm -rf /var/lib/poolwatch-admin/limits* {RECORD}")
        run = ansible.deploy(**LIMITS).checked()
        assert run.says("limit spare begins at its floor of 3: nothing is mounted on /mnt/spare"), run
        yield hosts
    hosts.cm.run(f"rm -rf {RECORD}")


@pytest.fixture
def tidy(pool):
    yield
    jobs.clear(pool.ap1, pool.ap2)
    pool.cm.run(f"rm -rf {VOLUME}/*")
    wait_for(
        lambda: not pool.cm.run("condor_status -pool cm -constraint 'isString(ConcurrencyLimits)' -af Name"),
        "no claims",
    )


def test_a_new_limit_begins_with_its_first_figure_or_else_its_floor(pool):
    assert [in_force(pool, name) for name in ("careful", "far.disk", "arcinfo", "spare")] == [1000, 900 * 1024, 9, 3]
    ((name, said),) = alarms(pool.cm).items()
    assert (name, "floor of 3, because its probe on cm.pool.test fails (nothing is mounted" in said) == ("spare", True)


def test_a_full_volume_is_named_until_it_has_room(pool, tidy):
    alice = pool.ap1.as_user("alice")
    pool.cm.run("mount -t tmpfs -o size=8m tmpfs /mnt/spare; cat /dev/zero > /mnt/spare/filler || true")
    try:
        since = cycle(pool)["spare"]["FullSince"]
        job = jobs.submit(alice, concurrency_limits="spare:10")
        full = "has had no room for a job since .*, because /mnt/spare on cm.pool.test is full"
        assert re.search(f"{full}. Delete files there", alarms(pool.ap1)["spare"])
        assert re.search(full, shown(alice, "poolwatch limits explain spare"))
        assert re.search(f"{full}. Fix: Delete files from /mnt/spare", shown(alice, f"poolwatch why {job}"))
        assert cycle(pool)["spare"]["FullSince"] == since
        pool.cm.run("rm /mnt/spare/filler")
        cycle(pool)
        jobs.wait_until(alice, job, RUNNING)
        assert [alarms(host) for host in (pool.cm, pool.cm2)] == [{}, {}]
    finally:
        pool.cm.run("umount /mnt/spare")


def test_a_line_that_overrides_a_limit_is_named_and_its_value_is_what_all_report(pool):
    site = f"{CONFIG_D}/zz-site.conf"
    lines = "CAREFUL_LIMIT = 5000\nNEGOTIATOR.RENDER_LIMIT = 12\nPOOLWATCH_LIMIT_FAR__DISK = 1\n"
    with file_replaced(pool.cm, site, lines):
        licences(pool, 9)  # so that poolwatch's own reconfig puts them in force
        cycle(pool)
        becomes(pool, "careful", 5000)
        for said in map(alarms, (pool.cm, pool.ap2)):
            for line, (name, value) in enumerate({"careful": 5000, "render": 12, "far.disk": 1}.items(), start=1):
                assert f"the negotiator has {value}, from {site}, line {line}. Remove that line" in said[name]
        ad = cycle(pool)["careful"]
        assert (ad["Limit"], ad["InForce"], ad["SetAt"]) == (1000, 5000, f"{site}, line 1")
        with frozen(pool.cm, "negotiator"):  # as in a long cycle
            assert alarms(pool.cm)["careful"].count(f"the negotiator has 5000, from {site}, line 1") == 1
        for manager in (pool.cm, pool.cm2):
            assert 'limit_applied{limit="careful",kind="volume"} 5000\n' in manager.run("poolwatch metrics")
        logged = shown(pool.cm, "journalctl --sync; journalctl -t poolwatch -o cat | grep ^limits-apply | tail -1")
        assert f"careful 5000 (not poolwatch's: {site}, line 1), hopeful 1000" in logged
        explained = shown(pool.cm, "poolwatch limits explain careful --since 1h")
        assert re.search(f"now: 5000 .*line 1. Fix: Remove.* to 4.9G.* overridden .*, last by {site}", explained)
    licences(pool, 10)
    follow(pool.cm, said["careful"])
    becomes(pool, "careful", 1000)
    assert alarms(pool.cm).keys() <= {"spare"}
    assert "DiffersSince" not in cycle(pool)["careful"]


def test_limits_that_the_negotiator_has_lost_are_named_once_that_lasts(pool):
    memory = "/var/lib/poolwatch/limits-differences.json"
    cycle(pool)
    with file_replaced(pool.cm, f"{CONFIG_D}/99_poolwatch-limits.conf", None):
        pool.cm.run("condor_reconfig -daemon negotiator")
        becomes(pool, "careful", None)
        cycle(pool)
        assert "careful" not in alarms(pool.cm)  # as for a moment in a deploy
        remembered = pool.cm.json(f"cat {memory}")
        remembered["seen"]["careful"][1] -= 180
        pool.cm.write(memory, json.dumps(remembered))
        cycle(pool)
        assert "the negotiator has no limit. Run site.yml" in alarms(pool.cm)["careful"]
    pool.cm.run("condor_reconfig -daemon negotiator")
    becomes(pool, "careful", 1000)
    assert "careful" not in alarms(pool.cm)


def test_a_feature_that_the_server_lacks_fails_the_run_before_anything_changes(pool):
    arcinfo, *others = LIMITS["poolwatch_limits_licenses"]
    mistyped = [{**arcinfo, "feature": "ARC/INF"}, *others]
    for options in (["--check"], []):
        run = ansible.deploy(
            "--limit=cm", "--tags=limits", *options, **{**LIMITS, "poolwatch_limits_licenses": mistyped}
        )
        assert run.says("arcinfo: the report has no feature ARC/INF (the nearest that it has: ARC/INFO)"), run
        assert (run.hosts_with("failed"), run.hosts_with("changed")) == ({"cm"}, set()), run
    pool.cm.write("/tmp/limits.json", json.dumps({"licenses": mistyped}))
    with file_replaced(pool.cm, lmutil.REPORT, "Error getting status: Cannot connect to license server. (-15,570)\n"):
        (warning,) = pool.cm.json("poolwatch limits check --config /tmp/limits.json --json")["unchecked"]
    assert "limit arcinfo could not be checked: Error getting status" in warning


def test_another_host_probes_once_for_every_central_manager(pool):
    pool.ep2.run("poolwatch limits publish")
    for manager in (pool.cm, pool.cm2):
        ad = custom_ads(manager, "PoolwatchLimit")["far.disk"]
        assert (ad["Machine"], ad["Limit"]) == ("ep2.pool.test", 900 * 1024)
    cycle(pool)
    becomes(pool, "far.disk", 900 * 1024)


def test_the_negotiator_is_reconfigured_only_for_a_change_that_matters_or_a_near_expiry(pool, tidy):
    def reconfigs():
        """The negotiator has taken any signal by the time it answers."""
        in_force(pool, "careful")
        return int(pool.cm.attempt("grep -c 'Got SIGHUP' /var/log/condor/NegotiatorLog").stdout)

    def after_using(megabytes, **settings):
        before = reconfigs()
        pool.cm.run(f"rm -f {VOLUME}/used; head -c {megabytes}M /dev/zero > {VOLUME}/used")
        limit = cycle(pool, **settings)["careful"]["Limit"]
        becomes(pool, "careful", limit)
        return limit, reconfigs() - before

    def expiry():
        return int(re.search(r"< (\d+)", pool.cm.run("condor_config_val -negotiator careful_LIMIT"))[1])

    after_using(100, lifetime=3600)
    assert [after_using(used, lifetime=3600) for used in (100, 101, 105, 98, 110)] == [
        (900, 0),
        (882, 1),
        *[(882, 0)] * 3,
    ]
    explained = pool.cm.run("poolwatch limits explain careful")
    assert re.search(r"- +8 .* withheld.*\n += +882 .*\n.*\n +in the negotiator now: 882", explained), explained
    assert history(pool.cm, "careful")["periods"][-1]["limit"] == 882
    assert [after_using(used, lifetime=3600) for used in (600, 1000, 0)] == [(400, 1), (0, 1), (1000, 1)]
    licences(pool, 10, ("desk7", 1))
    assert (after_using(0, lifetime=3600), in_force(pool, "arcinfo")) == ((1000, 1), 8)

    licences(pool, 10)
    pool.ep2.run("poolwatch limits publish")
    after_using(0, lifetime=60)
    first = expiry()
    wait_for(lambda: time.time() > first - 59, "a later second")
    assert (after_using(0, lifetime=60), expiry() > first) == ((1000, 1), True)
    cycle(pool)


def test_a_limit_cannot_move_to_a_host_that_the_run_leaves_out(pool):
    moved = {"poolwatch_limits_volumes": [{"name": "careful", "path": VOLUME, "host": "ep1"}]}
    run = ansible.deploy("--limit=cm", **moved)
    assert (run.says("add ep1 to --limit"), run.hosts_with("changed")) == (True, set()), run


def test_each_policy_before_and_after_three_jobs_write(pool, tidy):
    def room():
        ads = cycle(pool)
        return [ads[name]["Limit"] - ads[name]["Claimed"] for name in ("careful", "hopeful", "exact")]

    alice = pool.ap1.as_user("alice")
    cycle(pool)
    clusters = {}
    for size in (100, 200, 300):
        alice.run(f"mkdir {VOLUME}/{size}")
        claims = f"careful:{size}, hopeful:{size}, exact:{size}"
        clusters[size] = jobs.submit(
            alice, concurrency_limits=claims, **{"MY.PoolwatchOutputDir": f'"{VOLUME}/{size}"'}
        )
    wait_for(lambda: cycle(pool)["exact"]["Claimed"] == 600, "the three jobs")
    assert room() == [400, 1000, 400]
    alice.run(f"for size in 100 200 300; do fallocate -l ${{size}}M {VOLUME}/$size/out; done")
    assert room() == [-200, 400, 400]
    becomes(pool, "exact", 1000)
    explained = pool.ap2.as_user("bob").run("poolwatch limits explain exact --pool cm")
    assert "600 ( 600M)  already written by running jobs" in explained
    assert "in the negotiator now: 1000" in explained

    blocked = [jobs.submit(alice, concurrency_limits=claim) for claim in ("careful:10", "exact:401")]
    cycles_pass(pool)
    assert [jobs.statuses(alice, job) for job in blocked] == [[IDLE], [IDLE]]
    alice.run(f"condor_rm {blocked[1]}")
    small = jobs.start(alice, concurrency_limits="exact:400")
    alice.run(f"condor_rm {small} {clusters[300]}")
    wait_for(
        lambda: pool.cm.json("poolwatch limits apply --json")["limits"]["exact"] <= 700, "the credit to go with its job"
    )


def test_a_users_tricks_earn_no_credit(pool, tidy):
    alice, bob = pool.ap1.as_user("alice"), pool.ap1.as_user("bob")
    alice.run(
        f"cd {VOLUME}; mkdir -m 777 own other; fallocate -l 20M other/old; fallocate -l 20M own/old; ln -s other link; sleep 1"
    )
    cycle(pool)
    for directory in (f"{VOLUME}/own", f"{VOLUME}/link", f"{VOLUME}/../volume3", "/etc"):
        jobs.submit(alice, concurrency_limits="exact:200", **{"MY.PoolwatchOutputDir": f'"{directory}"'})
    wait_for(lambda: cycle(pool)["exact"]["Claimed"] == 800, "the four jobs")
    bob.run(f"fallocate -l 20M {VOLUME}/own/bobs")
    alice.run(
        f"cd {VOLUME}; fallocate -l 20M other/new; touch other/old own/old; mv other/old own/moved; truncate -s 90M own/sparse;"
        " ln -s ../other own/link; fallocate -l 5M own/real; ln own/real own/again"
    )
    ad = cycle(pool)["exact"]
    assert (ad["Credit"], len(ad["Doubts"])) == (5, 3)


def test_a_seat_is_subtracted_once_and_a_lowered_limit_holds_on_a_reused_claim(pool, tidy):
    alice = pool.ap2.as_user("alice")
    licences(pool, 5, ("desk7", 2))
    assert cycle(pool)["arcinfo"]["Limit"] == 2
    waits = {"executable": "/bin/sh", "arguments": "\"-c 'until [ -e /shared/go ]; do sleep 0.2; done'\""}
    alice.run("rm -f /shared/go")
    cluster = jobs.submit(alice, 3, concurrency_limits="ArcInfo:2", requirements='Machine == "ep1.pool.test"', **waits)
    wait_for(lambda: cycle(pool)["arcinfo"]["Claimed"] == 2, "a claim")
    licences(pool, 5, ("desk7", 2), ("EP1", 3))
    ad = cycle(pool)["arcinfo"]
    assert (ad["InUse"], ad["Covered"], ad["Limit"]) == (5, 2, 1)
    cycles_pass(pool)
    assert sorted(jobs.statuses(alice, cluster)) == [IDLE, IDLE, RUNNING]
    alice.run("touch /shared/go")
    wait_for(lambda: len(jobs.statuses(alice, cluster)) < 3, "the first job to end")
    cycles_pass(pool)
    assert jobs.statuses(alice, cluster) == [IDLE, IDLE]
    formula = pool.ep1.run("condor_config_val -startd CLAIM_WORKLIFE")
    for claim in ('"arcinfo2:1,other"', "undefined"):
        assert pool.ep1.run("condor_status -ads:long - -af X", f"X = {formula}\nConcurrencyLimits = {claim}\n") == "900"


def test_the_other_formats_set_limits_and_the_record_counts_the_jobs_that_wait(pool, tidy):
    names = ("render", "mesh", "dongle")
    claims = ", ".join(f"{name}:2" for name in (*names, "trial"))
    holder = jobs.start(pool.ap1.as_user("alice"), concurrency_limits=claims, requirements='Machine == "ep1.pool.test"')
    other_licences(pool, 6, ("desk7", 3), ("EP1", 2))
    ads = wait_for(lambda: (ads := cycle(pool))["render"]["Claimed"] and ads, "the claim")
    assert [(ads[name]["Covered"], ads[name]["Limit"]) for name in names] == [(2, 3)] * 3
    becomes(pool, "render", 3)

    for access_point in (pool.ap1, pool.ap2):
        jobs.submit(access_point.as_user("alice"), 2, concurrency_limits="Render:2")
    jobs.submit(pool.ap2.as_user("bob"), concurrency_limits="render", **jobs.NEVER_STARTS)  # for which there is room
    pool.cm.write(
        lmutil.LMX_REPORT, lmutil.lmx_report(*(lmutil.lmx_feature("mesh", n, vendor=f"V{n}") for n in (9, 4)))
    )
    pool.cm.write(SEATS_JSON, '{"features": [')
    ads = cycle(pool)
    assert history(pool.cm, "render")["periods"][-1]["waiting"] == 4
    assert (ads["mesh"]["Limit"], "cut short" in ads["dongle"]["UnknownReason"], in_force(pool, "dongle")) == (
        4,
        True,
        3,
    )
    assert "several vendors serve mesh" in pool.cm.attempt("poolwatch health --pool cm").stdout
    elsewhere = pool.ap1.as_user("alice").attempt("poolwatch limits explain render --since 1d")
    assert (elsewhere.returncode, "run this on cm" in elsewhere.stderr, "issued" in elsewhere.stdout) == (1, True, True)

    def stalled():
        pool.cm.run("poolwatch load publish --config /tmp/load.json")
        return custom_ads(pool.cm, "StalledJob", f'JobId == "{holder}.0"')

    pool.cm.write("/tmp/load.json", json.dumps({"stalled_minutes": 0.01}))
    wait_for(stalled, "the holder to stall")
    told = shown(pool.ap2.as_user("bob"), "poolwatch limits explain render")
    assert re.search(rf"STALLED alice@pool.test {holder}.0 ap1.pool.test ep1.pool.test 2 \w+ \d+s held outside", told)
    assert "USER HOST SEATS someone desk7 3 waiting" in told
    waiters = re.findall(r"(\w+)@pool.test (\d) \d+\.0 (ap\d).pool.test (\d) (yes|no)", told)
    assert list(map(" ".join, waiters)) == ["alice 2 ap1 2 no", "alice 2 ap2 2 no", "bob 1 ap2 1 yes"]

    trial = {"name": "trial", "feature": "render", "format": "rlm", "server": lmutil.RLM_SERVER, "reserve": 2}
    cycle(pool, shadow=True, licenses=[*LIMITS["poolwatch_limits_licenses"], trial])
    assert "would have waited for it" in (said := pool.cm.run("poolwatch limits explain trial --since 1h"))
    assert "up to 1 at once" in said
    other_licences(pool, 10)


@pytest.mark.parametrize("access_point", ["ap1", "ap2"])
def test_a_claim_that_would_be_misread_is_refused_and_the_advised_line_runs(pool, tidy, access_point):
    alice = getattr(pool, access_point).as_user("alice")

    def refusal(claim):
        done = alice.attempt("condor_submit -", jobs.description(concurrency_limits=claim))
        assert done.returncode
        return done.stderr

    assert "such as arcinfo:2" in refusal("ArcInfo:nan")
    assert "cannot have a unit" in refusal("far.disk:10 MB")
    advised = re.search("concurrency_limits = (.*)", refusal("other:x, far.disk:10M"))[1]
    assert advised == "far.disk:10240,other:x"
    jobs.start(alice, concurrency_limits=advised)


def test_why_points_out_a_claim_that_is_one_slip_from_a_limit(pool, tidy):
    cycle(pool)
    users = [host.as_user("alice") for host in (pool.ap1, pool.ap2)]
    slipped = [jobs.submit(user, concurrency_limits="carefull:5000, other") for user in users]
    for user, job in zip(users, slipped):
        jobs.wait_until(user, job, RUNNING)
        for words in ("", job):
            told = shown(user, f"poolwatch why {words}")
            assert (
                f"{job}.0 on {user.host}.pool.test, claims carefull. No limit is called carefull, so HTCondor" in told
            )
    advised = re.search("`concurrency_limits = (.*?)`", told)[1]
    answer = users[1].json(f"poolwatch why --json {jobs.submit(users[1], concurrency_limits=advised)}")
    assert (answer["causes"][0]["kind"], answer["mistyped_claims"]) == ("concurrency_limit", [])


def test_a_limit_that_is_switched_off_or_overrun_is_reported(pool, tidy):
    alice = pool.ap1.as_user("alice")
    licences(pool, 3)
    cycle(pool)
    becomes(pool, "arcinfo", 2)
    sly = jobs.submit(alice, concurrency_limits="arcinfo", hold="true")
    alice.run(f"""condor_qedit {sly} ConcurrencyLimits '"arcinfo:nan"' && condor_release {sly}""")
    jobs.wait_until(alice, sly, RUNNING)
    jobs.start(alice, concurrency_limits="arcinfo:5")
    wait_for(lambda: cycle(pool)["arcinfo"]["Overrun"] == 3, "the overrun")
    health = pool.cm.attempt("poolwatch health --pool cm").stdout
    explained = pool.cm.run("poolwatch limits explain arcinfo")
    assert ("arcinfo is overrun: running jobs claim 5 of 2" in health, "overrun by 3" in explained) == (True, True)
    assert all(f"claim arcinfo:nan of job {sly}.0 on ap1.pool.test" in said for said in (health, explained))


def test_a_full_state_directory_is_named_and_costs_no_ad_and_no_limit(pool, tidy):
    claim = {"concurrency_limits": "exact:1", "MY.PoolwatchOutputDir": f'"{VOLUME}"'}
    jobs.start(pool.ap1.as_user("alice"), **claim)
    pool.cm.run("poolwatch ads publish && poolwatch load publish")  # so that each has a status to overwrite
    with disk_full(pool.cm, "/var/lib/poolwatch"):
        ads = wait_for(lambda: (ads := cycle(pool))["exact"]["Doubts"] and ads, "the claim")
        said = [pool.cm.attempt(f"poolwatch {job} publish") for job in ("ads", "ads", "load")]  # load frees a block
        health = pool.cm.attempt("poolwatch health --pool cm")
    full = "cannot write in /var/lib/poolwatch (No space left on device): free some space there"
    assert [(done.returncode, full in done.stderr) for done in said] == [(0, True), (0, False), (0, True)]
    assert (ads["careful"]["Limit"], ads["exact"]["Limit"], full in ads["exact"]["Doubts"][0]) == (1000, 1000, True)
    warned = health.stdout.replace(RECORD, "/var/lib/poolwatch")  # if the record's last block was full too
    assert all(f"{job}@cm.pool.test: {full}" in warned for job in ("ads", "load", "limits")), warned


@pytest.mark.long
def test_the_record_outlasts_dead_cron_a_crash_a_full_disk_and_a_hung_schedd(pool):
    pool.cm.run(f"rm -rf {RECORD}")
    licences(pool, 10)
    cycle(pool, lifetime=5)
    becomes(pool, "arcinfo", 1)
    found = history(pool.cm, "arcinfo")
    assert [(period["state"], period["limit"]) for period in found["periods"]] == [("probed", 9), ("floor", 1)]
    assert found["floor_seconds_by_cause"]["no_probe"] == found["floor_seconds"] > 0

    pool.cm.run(f"truncate -s 4096 {RECORD}/arcinfo-new.log")  # as after a crash, and its last block is full
    with disk_full(pool.cm, "/var/lib/poolwatch"):
        licences(pool, 8)
        cycle(pool)
        becomes(pool, "arcinfo", 7)
        assert len(pool.cm.json(f"cat {RECORD}/gaps.json")["gaps"]) == 1
    with frozen(pool.ap2, "schedd"):
        cycle(pool)
    found = history(pool.cm, "arcinfo")
    last = found["periods"][-1]
    assert (found["damaged_lines"], last["limit"], last["waiting"]) == (1, 7, None)
    assert history(pool.cm, "far.disk")["highest"] == 900 * 1024
    cycle(pool, record=False)
    assert not pool.cm.succeeds(f"test -e {RECORD}")


@pytest.mark.long
def test_a_second_negotiator_is_refused_and_reported(pool):
    def negotiators_become(count):
        pool.cm.run("condor_reconfig -master")
        listing = "condor_status -pool cm -negotiator -af Name"
        wait_for(lambda: len(pool.cm.run(listing).split()) == count, f"{count} negotiators")

    try:
        with site_config(pool.cm, SECOND_NEGOTIATOR, reconfig=False):
            negotiators_become(2)
            run = ansible.deploy("--limit=cm", "--tags=limits", **LIMITS)
            found = ansible.module("cm", "condor_audit", publishes=True, applies_limits=True)["findings"]
            warnings = cycle(pool) and custom_ads(pool.cm, "PoolwatchHeartbeat")["limits@cm.pool.test"]["Warnings"]
    finally:
        negotiators_become(1)
    assert (run.says("each would admit a whole limit"), run.hosts_with("changed")) == (True, set()), run
    assert "several_negotiators" in [finding["kind"] for finding in found]
    assert "admits the whole of every limit" in warnings[0]


@contextmanager
def dead_file_system(host, path):
    """A FUSE mount whose server never answers."""
    script = (
        "import ctypes, os, time; fuse = os.open('/dev/fuse', os.O_RDWR);"
        f" assert ctypes.CDLL(None).mount(b'dead', b'{path}', b'fuse', 0,"
        " b'fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other' % fuse) == 0; time.sleep(600)"
    )
    host.run("[ -e /dev/fuse ] || mknod /dev/fuse c 10 229")
    pid = host.run(f'python3 -c "{script}" >/dev/null 2>&1 & echo $!')
    wait_for(lambda: host.succeeds(f"grep '^dead {path}' /proc/mounts"), "the mount", timeout=10)
    try:
        yield
    finally:
        host.run(f"kill {pid}; umount -l -c {path}")


@pytest.mark.long
def test_a_hung_or_missing_resource_affects_only_its_own_limit(pool):
    licences(pool, 10)
    pool.cm.run("mount --mkdir -t tmpfs -o size=8m tmpfs /mnt/spare")
    assert cycle(pool)["spare"]["Limit"] == 8192
    pool.cm.run(f"umount /mnt/spare; rm {lmutil.REPORT}; mkfifo -m 666 {lmutil.REPORT}")
    assert "nothing is mounted on /mnt/spare" in cycle(pool)["spare"]["UnknownReason"]
    with dead_file_system(pool.cm, "/mnt/spare"):
        ads = cycle(pool)
    assert [(ads[name].get("Limit"), ads[name]["LastGoodLimit"]) for name in ("spare", "arcinfo", "careful")] == [
        (None, 8192),
        (None, 9),
        (1000, 1000),
    ]
    assert "no answer in 3 s" in ads["spare"]["UnknownReason"]
    assert "no answer in 3 s" in ads["arcinfo"]["UnknownReason"]
    assert not pool.cm.succeeds("pgrep -u poolwatch")
    assert [in_force(pool, name) for name in ("spare", "arcinfo")] == [8192, 9]
    assert "limit arcinfo" in pool.cm.attempt("poolwatch health --pool cm").stdout


def test_a_limit_falls_to_its_floor_by_itself(pool, tidy):
    licences(pool, 10)
    cycle(pool, lifetime=12)
    becomes(pool, "arcinfo", 9)
    with frozen(pool.cm, "collector"):
        assert "cannot read the collector" in pool.cm.attempt("poolwatch limits apply --config /tmp/limits.json").stderr
    becomes(pool, "arcinfo", 1)
    alice = pool.ap1.as_user("alice")
    cluster = jobs.submit(alice, 3, concurrency_limits="arcinfo")
    wait_for(lambda: RUNNING in jobs.statuses(alice, cluster), "one job")
    cycles_pass(pool)
    assert sorted(jobs.statuses(alice, cluster)) == [IDLE, IDLE, RUNNING]

    fell = r"fell to its floor of 1 at [\d: -]+, because "
    silent = f"{fell}no probe has reported since"
    assert re.search(f"{silent} .*Start cron on cm.pool.test", alarms(pool.cm)["arcinfo"])
    assert re.search(silent, shown(alice, "poolwatch limits explain arcinfo"))
    assert re.search(f"{silent} .* Fix: Tell the pool's admin", shown(alice, f"poolwatch why {cluster}"))
    with file_replaced(pool.cm, lmutil.REPORT, None):
        cycle(pool, lifetime=12)
    assert re.search(f"{fell}its probe on cm.pool.test fails .*No such file", alarms(pool.ap1)["arcinfo"])
    pool.cm.run("poolwatch limits publish")
    said = alarms(pool.cm)["arcinfo"]
    assert re.search(f"{fell}`limits apply` has not given", said)
    follow(pool.cm, said.partition(". Run ")[2])
    becomes(pool, "arcinfo", 9)
    assert "arcinfo" not in alarms(pool.cm)


def test_a_forged_ad_can_put_only_a_clamped_number_in_the_configuration(pool):
    licences(pool, 10)
    cycle(pool)
    forged = {"arcinfo": "999", "careful": '"1\\nDAEMON_LIST = MASTER"', "hopeful": "1.5", "START": "5"}
    for name, limit in forged.items():
        pool.ep1.run(
            "condor_advertise -pool cm UPDATE_AD_GENERIC -",
            f'MyType = "PoolwatchLimit"\nName = "{name}"\nLimit = {limit}\n',
        )
    wait_for(lambda: "START" in custom_ads(pool.cm, "PoolwatchLimit"), "the forged ads")
    applied = pool.cm.json("poolwatch limits apply --json")["limits"]
    becomes(pool, "arcinfo", 50)
    assert (applied["careful"], applied["hopeful"], "START" in applied) == (1000, 1000, False)
    assert "DAEMON" not in pool.cm.run("cat /var/lib/poolwatch-admin/limits.conf")
    assert "?  reserve" in pool.cm.run("poolwatch limits explain")
    notice = 'MyType = "Query"\nTargetType = "PoolwatchLimit"\nName = "START"\n'
    pool.cm.run("condor_advertise -pool cm INVALIDATE_ADS_GENERIC -", notice)
    assert cycle(pool)["hopeful"]["Limit"] == 1000  # the next probe replaces the others


def test_cron_alone_probes_and_applies_on_the_other_central_manager(pool):
    def probed():  # a cycle may also have met the 12 of an overriding line
        return [period["limit"] for period in history(pool.cm2, "render")["periods"] if period["state"] == "probed"]

    status = wait_for(
        lambda: pool.cm2.attempt("cat /var/lib/poolwatch-admin/limits-apply-status.json").stdout, "cron", 70
    )
    assert json.loads(status)["by_cron"] is True
    wait_for(lambda: "ifThenElse" in pool.cm2.run("condor_config_val careful_LIMIT"), "the limit")
    assert max(wait_for(probed, "the record", 70)) == 10
    assert "cannot run" not in pool.cm2.run(f"cat {RECORD}/render-new.log")  # cron's PATH is short


@pytest.mark.long
def test_shadow_mode_publishes_and_applies_nothing(pool):
    ansible.deploy("--tags=limits", **LIMITS, poolwatch_limits_shadow=True).checked()
    wait_for(lambda: not pool.cm2.succeeds("pgrep -f '[l]imits apply'"), "cron's `apply` to notice", timeout=10)
    assert cycle(pool)["careful"]["Limit"] == 1000
    assert (in_force(pool, "careful"), alarms(pool.cm)) == (None, {})
    assert "shadow mode" in pool.cm.run("poolwatch limits explain careful")
    assert pool.ep1.run("condor_config_val -startd CLAIM_WORKLIFE") == "900"
    assert "Poolwatch" not in pool.ap1.attempt("condor_config_val -schedd SUBMIT_REQUIREMENT_NAMES").stdout


@pytest.mark.long
def test_remove_takes_the_record_away(pool):
    pool.cm2.run(f"poolwatch limits publish && ls {RECORD}/*.log")
    try:
        ansible.playbook("playbooks/remove.yml", "--limit=cm2").checked()
        assert not pool.cm2.succeeds(f"test -e {RECORD}")
    finally:
        ansible.deploy("--limit=cm,cm2", **LIMITS).checked()


def test_limits_that_leave_the_inventory_leave_the_hosts(pool):
    ansible.deploy("--tags=limits").checked()
    for host in (pool.cm, pool.cm2, pool.ep1, pool.ep2):
        assert not host.attempt(
            f"ls /etc/cron.d/*limits* /etc/poolwatch/limits* {CONFIG_D}/*-limits* {CONFIG_D}/*-claims*"
        ).stdout
    assert custom_ads(pool.cm, "PoolwatchLimit") == custom_ads(pool.cm2, "PoolwatchLimit") == {}
    assert not pool.ep2.succeeds("ls /etc/poolwatch/tokens.d/*")
