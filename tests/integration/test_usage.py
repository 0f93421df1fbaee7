"""poolwatch usage and its cron job, on real jobs whose use is known, with schedds of both versions."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lab import jobs
from lab.meddling import cron_stopped, frozen, site_config
from lab.waiting import wait_for

HOLDS = "#!/usr/bin/python3\nimport sys, time\nheld = b'x' * (int(sys.argv[1]) << 20)\ntime.sleep(int(sys.argv[2]))\n"
SMALL, LARGE, SECONDS = 50, 400, 7
DESCRIPTION = "executable = holds\nshould_transfer_files = yes\nrequest_disk = 10M\nlog = {log}\n{requests}\n{queue}\n"


def submitted(user, name, requests, queue):
    user.write(f"{name}.sub", DESCRIPTION.format(log=f"{name}.log", requests=requests, queue=queue))
    return int(user.run(f"rm -f {name}.log; condor_submit -terse {name}.sub").split(".")[0])


def story(host):
    """Many small jobs and a large one give advice, by which the large one is then run."""
    user = host.as_user("bob")
    user.run("cat > holds; chmod +x holds", HOLDS)
    sizes = f"arguments = $(size) {SECONDS}\nqueue size in {LARGE}{f' {SMALL}' * 39}"
    cluster = submitted(user, "first", "request_memory = 700", sizes)
    jobs.finished(user, cluster, timeout=150)
    found = wait_for(
        lambda: (data := user.json(f"poolwatch usage {cluster} --json"))["total"]["jobs"] == 40 and data, "jobs"
    )
    said = user.run(f"poolwatch usage {cluster}")
    lines = "\n".join(line.strip() for line in said.splitlines() if line.startswith("    "))
    again = jobs.finished(user, submitted(user, "again", lines, f"arguments = {LARGE} 10\nqueue"), timeout=150)
    return SimpleNamespace(user=user, host=host, cluster=cluster, found=found, said=said, lines=lines, again=again)


@pytest.fixture(scope="module")
def stories(hosts):
    rule = "use POLICY:HOLD_IF_MEMORY_EXCEEDED"
    with (
        site_config(hosts.ep1, rule),
        site_config(hosts.ep2, rule),
        site_config(hosts.ap1, "PERIODIC_EXPR_INTERVAL = 2"),
        ThreadPoolExecutor() as each,
    ):
        return dict(zip(("23", "25"), each.map(story, (hosts.ap1, hosts.ap2))))


@pytest.fixture(params=["23", "25"])
def run(stories, request):
    return stories[request.param]


def test_hours_are_those_of_the_jobs(run):
    total = run.found["total"]
    walls = jobs.ads(run.user, run.cluster, "RemoteWallClockTime", tool="condor_history")
    hours = sum(job["RemoteWallClockTime"] for job in walls) / 3600
    assert (total["core_hours_requested"], total["memory_gb_hours_requested"]) == pytest.approx(
        (hours, hours * 700 / 1024)
    )
    held = (39 * SMALL + LARGE) / 40 + 9  # with Python itself
    assert total["memory_gb_hours_used"] == pytest.approx(hours * held / 1024, rel=0.2)


def test_an_oversized_job_finishes_on_its_retry_with_the_lines_as_printed(stories, run):
    assert ("retry_request_memory" in run.lines) is (run is stories["25"]), run.said
    advice = run.found["groups"][0]["advice"]
    assert (advice["request_memory_mb"], advice["retry_request_memory_mb"] > LARGE) == (100, True)
    assert (run.again["ExitCode"], run.again["NumJobStarts"], run.again["MemoryProvisioned"] > LARGE) == (0, 2, True)
    total = run.user.json(f"poolwatch usage {run.again['ClusterId']} --json")["total"]
    lost = 3600 * (total["core_hours_lost_to_holds"] + total["core_hours_lost_to_evictions"])
    assert lost == pytest.approx(run.again["RemoteWallClockTime"] - run.again["CommittedTime"])


def test_every_source_gives_the_same(hosts, run):
    def total(shell, options):
        return pytest.approx(shell.json(f"poolwatch usage {options} --json")["total"])

    run.user.run(f"condor_history {run.cluster} -long > saved.long; condor_history {run.cluster} -json > saved.json")
    for options in ("--file saved.long", "--file saved.json", f"-constraint 'ClusterId == {run.cluster}'"):
        assert total(run.user, options) == run.found["total"], options
    elsewhere = hosts.cm.as_user("alice")
    assert total(elsewhere, f"{run.cluster} -name {run.host.host}.pool.test") == run.found["total"]
    logged = run.user.json("poolwatch usage --file first.log --json")["groups"][0]
    assert (logged["jobs"], logged["jobs_failed"]) == (40, 0)
    assert logged["core_hours_requested"] == pytest.approx(run.found["total"]["core_hours_requested"], rel=0.2)


def test_the_pools_jobs_are_grouped_by_a_recorded_attribute(hosts, stories):
    ours = """-constraint 'JobSubmitFile =?= "first.sub" && QDate > time() - 600'"""
    found = hosts.cm.as_user("bob").json(f"poolwatch usage -global {ours} --by SLOT_INFO --json")
    assert [(each["name"], each["jobs"] % 80) for each in found["groups"]] == [("rack 4", 0)]


def published(hosts, schedd):
    hosts.cm.run("poolwatch usage publish")
    return jobs.custom_ads(hosts.cm, "UserUsage")[f"bob@pool.test/{schedd}.pool.test"]


@pytest.mark.long
def test_the_cron_job_counts_each_job_once_through_a_rotation(hosts, run):
    def counted():
        return run.user.json("poolwatch usage --json")["total"]

    before = published(hosts, run.host.host)
    assert (before["JobsLastDay"], before["JobsLastWeek"]) == (counted()["jobs"],) * 2
    assert before["MemoryGbHoursUsedLastDay"] == pytest.approx(counted()["memory_gb_hours_used"], abs=1e-4)
    for kept in (True, False):
        jobs.finished(run.user, jobs.submit(run.user, arguments="0"))
        run.host.run(
            "cd /var/spool/condor; mv history history.$(date +%Y%m%dT%H%M%S); condor_reconfig -schedd; sleep 1"
        )
        if not kept:
            published(hosts, run.host.host)
            run.host.run("cd /var/spool/condor; mkdir -p /root/rotated; mv history.2* /root/rotated")
        jobs.finished(run.user, jobs.submit(run.user, arguments="0"))
        assert published(hosts, run.host.host)["JobsLastDay"] == before["JobsLastDay"] + (2 if kept else 4)
    assert published(hosts, run.host.host)["JobsLastWeek"] == before["JobsLastWeek"] + 4


@pytest.mark.long
def test_a_dead_schedds_figures_are_unknown_and_come_back_whole(hosts, stories):
    before = published(hosts, "ap2")
    with cron_stopped(hosts.cm), frozen(hosts.ap2, "schedd"):
        dead = published(hosts, "ap2")
        assert jobs.custom_ads(hosts.cm, "UserUsage")["bob@pool.test/ap1.pool.test"]["Accessible"]
    assert (dead["Accessible"], "JobsLastDay" in dead, "condor_history" in dead["UnknownReason"]) == (
        False,
        False,
        True,
    )
    assert published(hosts, "ap2")["JobsLastWeek"] == before["JobsLastWeek"]


@pytest.mark.long
def test_a_schedd_that_gives_only_part_of_its_history_or_none_is_told(hosts, stories):
    jobs.finished(bob := hosts.ap1.as_user("bob"), jobs.submit(bob, 3, arguments="0"))
    with site_config(hosts.ap1, "HISTORY_HELPER_MAX_HISTORY = 3"):
        done = hosts.cm.attempt("poolwatch usage -allusers -name ap1.pool.test")
    assert (done.returncode, "only its last 2 jobs" in done.stderr) == (1, True), done
    with site_config(hosts.ap1, "HISTORY ="), site_config(hosts.ap2, "HISTORY ="):
        assert hosts.cm.json("poolwatch usage publish --json")["problems"] == []
        assert "keeps no history" in hosts.ap1.attempt("poolwatch usage").stderr
