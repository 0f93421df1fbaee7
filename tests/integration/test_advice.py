"""The advice is followed, line by line, on execute points that kill and hold jobs as a site's do."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lab import cgroups, execute_points, jobs, known_use
from lab.dag_cases import dag_of, described
from lab.dags import Dag
from lab.made_up_history import ad, as_long
from lab.meddling import cron_stopped, file_replaced, site_config
from lab.waiting import wait_for
from poolwatch.jobs import memory

pytestmark = pytest.mark.long

# HTCondor's own intervals, at which a brief peak falls between two readings of the resident set.
LIKE_A_SITE = """\
NUM_CPUS = 64
MEMORY = 32768
CLAIM_WORKLIFE = 0
DISK = 400000000
STARTER_INITIAL_UPDATE_INTERVAL = 2
STARTER_UPDATE_INTERVAL = 300
use POLICY : HOLD_IF_DISK_EXCEEDED
use POLICY : HOLD_IF_CPUS_EXCEEDED
"""
PEAK, SCRATCH = 150, 20  # scratch is in memory here, so it may count towards the peak
PROGRAM = f"""#!/usr/bin/python3
import sys, time
open("scratch", "wb").write(bytes({SCRATCH} << 20))
while time.process_time() < 1.2: pass
time.sleep(float(sys.argv[2]) / 4)
held = b"x" * (int(sys.argv[1]) << 20)
time.sleep(float(sys.argv[2]) / 4)
del held
time.sleep(float(sys.argv[2]) / 2)
"""
ROOMY = "request_cpus = 2\nrequest_memory = 1000\nrequest_disk = 10G"


def submitted(user, place, name, requests, arguments, count=1):
    user.write(
        f"{name}.sub",
        f'executable = spike\nshould_transfer_files = yes\ntransfer_output_files = ""\nlog = {name}.log\n'
        f"requirements = {place}\narguments = {arguments}\n{requests}\nqueue {count}\n",
    )
    return int(user.run(f"condor_submit -terse {name}.sub").split(".")[0])


def lines_in(said):
    return "\n".join(line.strip() for line in said.splitlines() if line.startswith("    "))


def story(host, place):
    user, run = host.as_user("bob"), SimpleNamespace()
    user.run("rm -f *.log; cat > spike; chmod +x spike", PROGRAM)
    first = submitted(user, place, "spikes", ROOMY, f"{PEAK} 62", 20)
    too_small = submitted(user, place, "small", "request_memory = 100\nrequest_disk = 100M", f"{PEAK} 4")
    skewed = [ad(number, PEAK if number < 2 else 40, RequestMemory=4096) for number in range(200)]
    user.write("saved", as_long([*skewed, ad(200, 500, CondorVersion='"$CondorVersion: 25.0.13 $"')]))
    run.ladder = lines_in(user.run("poolwatch usage --file saved"))
    retried = submitted(user, place, "ladder", f"{run.ladder}\nrequest_disk = 100M", "400 4")

    jobs.wait_until(user, too_small, jobs.HELD)
    (run.hold,) = user.json(f"poolwatch why {too_small} --json")["causes"]
    user.run("; ".join(run.hold["commands"]))
    run.released, run.retried = jobs.finished(user, too_small), jobs.finished(user, retried, timeout=150)

    run.ad = jobs.finished(user, first, timeout=200)
    run.found = wait_for(
        lambda: (data := user.json(f"poolwatch usage {first} --json"))["total"]["jobs"] == 20 and data, "the history"
    )
    run.logged = user.json("poolwatch usage --file spikes.log --json")
    run.lines = lines_in(user.run(f"poolwatch usage {first}"))
    followed = submitted(user, place, "followed", run.lines, f"{PEAK} 8")

    larger = submitted(user, place, "spikes", ROOMY, "1200 4", 2)
    jobs.wait_until(user, larger, jobs.HELD)
    run.with_held, run.followed = user.json(f"poolwatch usage {first} {larger} --json"), jobs.finished(user, followed)
    return run


@pytest.fixture(scope="module")
def stories(hosts):
    if reason := cgroups.why_not_enforced():
        pytest.skip(reason)

    quick = "PERIODIC_EXPR_INTERVAL = 2"
    slot_file = "/etc/condor/config.d/99_poolwatch-slot.conf"
    try:
        with (
            site_config(hosts.ap1, quick),
            execute_points.with_cgroups(hosts, LIKE_A_SITE) as on_23,
            file_replaced(hosts.ap2, slot_file, hosts.ep1.run(f"cat {slot_file}") + "\n"),
            execute_points.with_cgroups_on_25(hosts, LIKE_A_SITE + quick) as on_25,
            ThreadPoolExecutor() as each,
        ):
            execute_points.restart(hosts.ep1)
            return dict(zip(("23", "25"), each.map(story, (hosts.ap1, hosts.ap2), (on_23, on_25))))
    finally:
        execute_points.restart(hosts.ep1)


@pytest.fixture(params=["23", "25"])
def run(stories, request):
    return stories[request.param]


def test_a_job_records_that_it_had_a_cgroup_and_its_peak_is_the_true_one(run):
    assert (run.ad["MachineAttrPoolwatchCgroups0"], run.ad["ResidentSetSize_RAW"] / 1024 < PEAK / 2) == (True, True)
    total = run.found["total"]
    assert 1000 * total["memory_gb_hours_used"] / total["memory_gb_hours_requested"] == pytest.approx(PEAK + 15, abs=20)


def test_a_job_with_the_advised_memory_cores_and_disk_runs_to_its_end(run):
    assert re.fullmatch(r"request_memory = [23]00M\nrequest_cpus = 1\nrequest_disk = 100M", run.lines), run.lines
    assert (run.followed["ExitCode"], run.followed["NumJobStarts"], run.followed["CpusProvisioned"]) == (0, 1, 1)


def test_the_event_log_gives_no_smaller_request_than_the_history(run):
    assert run.logged["advice"][0]["request_memory_mb"] >= run.found["advice"][0]["request_memory_mb"]


def test_jobs_that_the_queue_holds_for_memory_raise_the_request(run):
    advice = run.with_held["advice"][0]
    assert (run.with_held["jobs_held_for_memory"], advice["request_memory_mb"]) == (2, 2100)


def test_whys_fix_is_above_the_slots_limit_and_lets_the_job_finish(run):
    assert ("had 128 MB" in run.hold["explanation"], run.released["RequestMemory"], run.released["ExitCode"]) == (
        True,
        300,
        0,
    )


def test_the_retry_for_25_0_gets_a_job_past_its_cgroup(run):
    assert "periodic_release" in run.ladder
    assert (run.retried["ExitCode"], run.retried["NumJobStarts"]) == (0, 2)


def test_a_dags_line_passes_a_rule_that_counts_shared_pages_again(queues):
    def node_with(requests):
        files = {
            **dag_of({"forks": described(requests, "forks")}),
            "forks": known_use.HOLD["forks"].replace("1.5", "8"),
        }
        dag = Dag(queues.ap1.as_user("alice"), "/home/alice/counted", files).submit()
        return dag.verdict(), dag.report()

    rule = "SYSTEM_PERIODIC_REMOVE = MemoryUsage > RequestMemory\nPERIODIC_EXPR_INTERVAL = 1"
    with site_config(queues.ap1, rule):
        (advice,) = (each for each in node_with("request_memory = 4096\n")[1]["advice"] if "memory" in each["line"])
        verdict, report = node_with(advice["line"] + "\n")
    (attempt,) = report["nodes"][0]["attempts"]
    assert (verdict, attempt["htcondor_memory_bytes"] > 4 * attempt["peak_memory_bytes"]) == (0, True)


def test_the_schedd_rounds_memory_as_poolwatch_takes_it_to(queues):
    alice = queues.ap2.as_user("alice")
    cluster = jobs.submit(alice, **jobs.NEVER_STARTS)
    for size in (150, 4882, 4890, 10112):
        rounded = alice.run(
            f"condor_qedit {cluster} ResidentSetSize {size << 10} >/dev/null; condor_q {cluster} -af ResidentSetSize"
        )
        assert (int(rounded) + 1023) // 1024 == memory.as_the_schedd_rounds(size)


@pytest.fixture(params=["ap1", "ap2"])
def name(queues, request):
    """Of an access point whose history is gone for the length of the test."""
    host, spool = getattr(queues, request.param), "cd /var/spool/condor; mkdir -p /root/away"
    jobs.finished(host.as_user("alice"), jobs.submit(host.as_user("alice"), arguments="0"))
    host.run(f"{spool}; mv history* /root/away; condor_reconfig -schedd; sleep 1")
    yield request.param
    host.run(f"{spool}; cat history >> /root/away/history; mv /root/away/* .; condor_reconfig -schedd; sleep 1")


def test_a_history_that_was_rotated_away_is_not_called_a_week(queues, name):
    alice, ledger = getattr(queues, name).as_user("alice"), "/var/lib/poolwatch/usage-memory.json"
    began = int(time.time())
    jobs.finished(alice, jobs.submit(alice, arguments="0"))
    with cron_stopped(queues.cm), file_replaced(queues.cm, ledger, None):
        ads = json.loads(queues.cm.run("poolwatch usage publish --dry-run --json"))["ads"]
    (published,) = (each for each in ads if each["ScheddName"] == f"{name}.pool.test")
    remote = queues.cm.as_user("alice").json(f"poolwatch usage -name {name}.pool.test --json")
    assert [since >= began for since in (published["CompleteSince"], remote["since"])] == [True, True]
    assert "goes back only" in alice.run("poolwatch usage")
