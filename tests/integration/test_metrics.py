"""poolwatch metrics, through Debian's node exporter and Prometheus. Only the GPU's readings and lmutil are made up."""

import json
import time
from contextlib import suppress

import pytest

from lab import alert_cases, ansible, jobs, lmutil, prometheus
from lab.jobs import NEVER_STARTS, WANTS_GPU
from lab.limits import in_force
from lab.meddling import cron_hurried, cron_stopped, file_replaced, frozen, negotiator_config, site_config
from lab.topology import VOLUMES
from lab.waiting import wait_for

DIRECTORY, FILE = "/var/lib/prometheus/node-exporter", "/var/lib/poolwatch/poolwatch.prom"
PREFIX, ON = "htcondor_poolwatch_", {"poolwatch_ads_metrics": ["textfile"]}
LIMITS = {
    "poolwatch_limits_volumes": [{"name": "Far.Disk", "path": VOLUMES[0], "unit": "MiB", "floor": 7}],
    "poolwatch_limits_licenses": [{"name": "arcinfo", "feature": "ARC/INFO", "command": lmutil.COMMAND, "floor": 1}],
    "poolwatch_limits_lifetime": 120,
}
SOLVER, SETTINGS = "/usr/local/bin/broken-on-ep2", "/etc/poolwatch/limits.json"

ODD = ['real("NaN")', 'real("INF")', "1e308", "-1", '"7"', "{1}", "[a = 1]", "error", str(2**63 - 1)]
USERS = [r'"a\"} 1"', '"Zoë"', '"twin"', '"twin"', f'"{"x" * 5000}"', f'"{"x" * 5001}"', '""', "7", '"b\t5\x1b"']
FORGED = [
    {
        **dict.fromkeys(["IdleJobs", "Used", "WastedHours", "Jobs", "Interval", "Problems", "Warnings"], value),
        **dict.fromkeys(["Name", "PoolwatchPublisher"], f'"forged{index}"'),
        "MyType": f'"{ad_type}"',
        "User": user,
        "Machine": user,
        "ScheddName": '"forged"',
        **dict.fromkeys(["HoldKinds", "Schedds", "AbsentExecutePoints"], value),
        "HeldJobs": "4",
        "Kind": '"idle_gpu"',
        "Job": '"ads"',
        "AdCounts": value if index else "['-help' = 1; any = 1; startd = 1; generic = 1; had = 1; grid = 1; query = 1]",
    }
    for ad_type in ("GpuSubmitter", "PoolwatchJobs", "WastefulJob", "SuspectMachine", "PoolwatchHeartbeat")
    for index, (user, value) in enumerate(zip(USERS, ODD))
]


def advertise(manager, command, ads):
    text = "\n".join("".join(f"{name} = {value}\n" for name, value in ad.items()) for ad in ads)
    manager.run(f"condor_advertise -pool cm -multiple {command} -", text)


def deploy(*options, **variables):
    return ansible.deploy("--limit=cm", "--tags=ads", *options, **variables)


def values(shell, name, label):
    found = {each["name"]: each["series"] for each in shell.json("poolwatch metrics -pool cm --json")["metrics"]}
    return {each["labels"][label]: each["value"] for each in found.get(PREFIX + name, [])}


def scraped(manager):
    text = prometheus.get(manager, f"{prometheus.EXPORTER}/metrics")
    assert "\nnode_textfile_scrape_error 0\n" in text
    return [line for line in text.splitlines() if line.startswith(PREFIX)]


def listing(manager, directory=DIRECTORY):
    return manager.run(f"ls -A {directory}").split()


@pytest.fixture(scope="module")
def pool(hosts):
    with prometheus.node_exporter(hosts.cm), prometheus.rules(hosts.cm):
        deploy(**ON).checked()
        yield hosts
    deploy().checked()
    assert (listing(hosts.cm), hosts.cm.run(f"stat -c '%U %a' {DIRECTORY}")) == ([], "root 755")
    assert not hosts.cm.succeeds(f"test -s {FILE} -o -e /etc/cron.d/poolwatch-metrics")


def test_each_alert_fires_when_it_should_and_only_then(pool):
    pool.cm.run(f"promtool check rules --lint-fatal {prometheus.RULES}")
    pool.cm.run(f"cd {prometheus.HOME}; cat > cases; promtool test rules cases", json.dumps(alert_cases.for_promtool()))


def test_the_node_exporter_serves_real_jobs_and_no_forged_ad_spoils_the_file(pool, queues):
    scraped(pool.cm)
    jobs.submit(pool.ap1.as_user("alice"), 3, **WANTS_GPU, **NEVER_STARTS)
    pool.cm.run("poolwatch ads publish")
    try:
        advertise(pool.cm, "UPDATE_AD_GENERIC", FORGED)
        wait_for(
            lambda: "forged8" in pool.cm.run("condor_status -pool cm -subsystem PoolwatchHeartbeat -af Name"), "the ads"
        )
        pool.cm.run(f"poolwatch metrics publish && promtool check metrics < {FILE}")
        lines = scraped(pool.cm)
        for user in (pool.ap1.as_user("bob"), pool.ap2.as_user("bob")):
            pool.cm.run("promtool check metrics", user.run("LC_ALL=C poolwatch metrics -pool cm") + "\n")
            assert values(user, "submitter_idle_jobs", "user").keys().isdisjoint({"Zoë", "twin"})
            held = values(user, "submitter_held_jobs", "user")
            assert (held["Zoë"], held["twin"], held['a"} 1']) == (4, 4, 4)
            assert values(user, "wasteful_jobs", "user")["twin"] == 2
            assert values(user, "cron_job_published_ads", "type")["GpuSubmitter"] == 1
    finally:
        notices = [{"MyType": '"Query"', "TargetType": ad["MyType"], "Name": ad["Name"]} for ad in FORGED]
        advertise(pool.cm, "INVALIDATE_ADS_GENERIC", notices)
    assert (
        f'{PREFIX}submitter_idle_jobs{{schedd="ap1.pool.test",type="GpuSubmitter",user="alice@pool.test"}} 3' in lines
    )


def test_a_collector_that_does_not_answer_shows_as_down(pool):
    done = pool.ap1.as_user("alice").attempt("poolwatch metrics -pool ep1.pool.test:9")
    assert (done.returncode, f"\n{PREFIX}collector_up 0\n" in done.stdout) == (1, True)
    assert "cannot read the collector" in done.stderr


@pytest.mark.long
def test_a_collector_that_hangs_leaves_no_old_figures_in_the_file(pool):
    with cron_stopped(pool.cm):
        pool.cm.run("poolwatch metrics publish")
        assert f"{PREFIX}collector_up 1" in scraped(pool.cm)
        with frozen(pool.cm, "collector"):
            assert not pool.cm.succeeds("poolwatch metrics publish")
        lines = scraped(pool.cm)
        pool.cm.run("poolwatch metrics publish")
    assert f"{PREFIX}collector_up 0" in lines
    assert not any("heartbeat" in line for line in lines)


@pytest.mark.long
def test_the_link_follows_the_inventory_rollback_and_removal(pool):
    other = {**ON, "poolwatch_ads_metrics_directory": "/srv/textfiles"}

    def links():
        return listing(pool.cm), listing(pool.cm, "/srv/textfiles")

    def undo(playbook):
        ansible.playbook(f"playbooks/{playbook}.yml", "--limit=cm").checked()

    assert deploy(**ON).checked().hosts_with("changed") == set()
    assert deploy(**other).says("this host has no directory /srv/textfiles")
    pool.cm.run("mkdir /srv/textfiles")
    try:
        with file_replaced(pool.cm, "/srv/textfiles/poolwatch.prom", "own 1\n"):
            assert deploy(**other).says("is not poolwatch's link")
        deploy(**other).checked()
        assert links() == ([], ["poolwatch.prom"])
        undo("rollback")
        assert links() == (["poolwatch.prom"], [])
        undo("remove")
        assert links() == ([], [])
    finally:
        pool.cm.run("rm -r /srv/textfiles")
        ansible.playbook("site.yml", "--limit=cm", "--skip-tags=verify", **ON).checked()


@pytest.mark.long
def test_a_deploy_waits_for_cron_to_write_the_file(pool):
    pool.cm.run(f"truncate -s0 {FILE}")
    with cron_hurried(pool.cm):
        ansible.playbook("site.yml", "--limit=cm", "--tags=ads", **ON).checked()
    assert f"{PREFIX}collector_up 1" in scraped(pool.cm)


@pytest.fixture
def limits(pool):
    lmutil.install(pool.cm)
    pool.cm.write(lmutil.REPORT, lmutil.report(lmutil.feature("ARC/INFO", 10)))
    ansible.deploy("--limit=cm", "--tags=limits", **LIMITS).checked()
    yield
    ansible.deploy("--limit=cm", "--tags=limits,jobs").checked()


@pytest.mark.long
def test_each_query_of_the_dashboard_has_data_and_counts_nothing_twice(pool, limits, queues):
    alice, soon = pool.ap1.as_user("alice"), {"idle_gpu": {"minutes": 0.05}}
    settings = {"poolwatch_jobs_stalled_minutes": 0.05, "poolwatch_jobs_waste": soon, **ON}
    deploy("--tags=jobs", **settings, poolwatch_ads_ces=[{"host": "ce1.pool.test"}]).checked()
    idle_gpu = "GPUsAverageUsage = 0.0\nSTARTD_ATTRS = $(STARTD_ATTRS) GPUsAverageUsage"
    with (
        site_config(pool.ep1, idle_gpu),
        site_config(pool.ep2, idle_gpu),
        negotiator_config(pool.cm, "GROUP_NAMES = physics\nGROUP_QUOTA_physics = 1"),
        file_replaced(pool.ep1, SOLVER, "#!/bin/sh\nsleep 2\n"),
    ):
        pool.ep1.run(f"chmod +x {SOLVER}")
        claims = {"concurrency_limits": "arcinfo:2, far.disk:100", "requirements": 'Machine == "ep1.pool.test"'}
        jobs.submit(alice, **WANTS_GPU, **claims)
        busy = {
            "executable": "/bin/sh",
            "arguments": "\"-c 'while :; do :; done'\"",
        }  # a stalled job has no other waste
        jobs.start(alice, **WANTS_GPU, **busy, requirements='Machine == "ep2.pool.test"')
        halves = 'Machine == (ProcId < 12 ? "ep2.pool.test" : "ep1.pool.test")'
        cluster = jobs.submit(alice, 24, executable=SOLVER, requirements=halves)
        wait_for(lambda: set(jobs.statuses(alice, cluster)) == {jobs.HELD}, "half to end, and half to be held")

        def ask(query):
            return prometheus.query(pool.cm, query.replace("$instance", "one|two"))

        def has_all():
            pool.cm.run(
                "poolwatch pool withdraw; for job in ads load usage machines pool limits metrics; do poolwatch $job publish; done"
            )
            empty[:] = [name for name, query in queries.items() if not ask(query)]
            return not empty

        queries, empty = prometheus.dashboard_queries(), []
        with prometheus.server(pool.cm):
            with suppress(TimeoutError):
                wait_for(has_all, "data for each query", timeout=30)
            assert empty == []
            answers = {name: [value for _, value in ask(query)] for name, query in queries.items()}
            alerts = {labels["alertname"] for labels, _ in ask("ALERTS")}
            assert len(ask(f"{PREFIX}stalled_jobs")) == 2
    pool.cm.run(f"promtool check metrics < {FILE}")
    assert answers["Stalled jobs by user", "{{user}}"] == answers["Wasteful jobs by kind", "{{kind}}"] == [1]
    assert answers["Running jobs by type", "{{type}}"] == answers["Idle GPUs by user", "{{user}}"] == [2]
    assert (answers["Held jobs by kind", "{{kind}}"], answers["Schedds that answer", "{{schedd}}"]) == ([12], [1, 1])
    assert sorted(answers["Jobs by status", "{{status}}"]) == [0, 2, 12]
    assert answers["GPUs: claimed, and free by reason", "claimed"] == [2]
    assert sorted(answers["Each group's use against its quota", "{{group}} quota"]) == [1, 31]
    assert answers["Volumes", "{{limit}} claimed"] == [100 * 2**20]
    assert [answers["Licence limits", f"{{{{limit}}}} {name}"] for name in ("applied", "claimed")] == [[10], [2]]
    assert answers["Limits at their floor", "{{limit}}"] == [0, 0]
    assert alerts >= {"PoolwatchGpusIdle", "PoolwatchSuspectMachine"}


@pytest.mark.long
def test_stopping_cron_fires_the_alerts_as_the_limits_fall(pool, limits):
    def firing():
        found = prometheus.query(pool.cm, 'ALERTS{instance="one"}')
        return {(each["alertname"], each.get("limit") or each["alertstate"]) for each, _ in found}

    # Prometheus keeps the true time. To shorten the wait, the limit is brief and the last file is dated back.
    clock = "LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) FAKETIME"
    brief = json.dumps({**pool.cm.json(f"cat {SETTINGS}"), "lifetime": 15})
    with cron_stopped(pool.cm), file_replaced(pool.cm, SETTINGS, brief), prometheus.server(pool.cm):
        pool.cm.run("poolwatch ads publish; poolwatch limits publish; poolwatch limits apply")
        pool.cm.run(f"{clock}=-160 poolwatch metrics publish")
        stopped = time.monotonic()
        wait_for(lambda: prometheus.query(pool.cm, f"{PREFIX}collector_up"), "a scrape")
        assert not {name for name, _ in firing()} & {"PoolwatchCronJobDead", "PoolwatchLimitAtFloor"}
        wait_for(lambda: ("PoolwatchCronJobDead", "firing") in firing(), "the alert")
        assert time.monotonic() - stopped > 15
        assert ("PoolwatchLimitAtFloor", "far.disk") in firing()
        assert in_force(pool, "far.disk") == 7
        assert f'{PREFIX}limit_applied{{limit="far.disk",kind="volume"}} 7' in pool.cm.run("poolwatch metrics")
        later = pool.cm.run(f"{clock}=+240 poolwatch metrics -pool cm")
        assert (f"\n{PREFIX}limit_floor{{" in later, f"\n{PREFIX}limit_probed{{" in later) == (True, False)
        pool.cm.run("poolwatch limits publish; poolwatch limits apply; poolwatch metrics publish")
        wait_for(lambda: ("PoolwatchLimitAtFloor", "far.disk") not in firing(), "the alert to end")
