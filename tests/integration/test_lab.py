"""The pool is like a site, and leaves nothing behind. The tests that end it run last."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import ansible, cgroups, jobs, pool
from lab.meddling import cron_hurried, daemon_pids, file_replaced
from lab.topology import STATE
from lab.waiting import wait_for


@pytest.mark.parametrize(("fixture", "submitter"), [("enforced", "ap1"), ("enforced_on_25", "ap2")])
def test_a_job_is_held_over_its_request_and_ends_well_under_it(hosts, request, fixture, submitter):
    alice = getattr(hosts, submitter).as_user("alice")
    job = {
        "executable": "/usr/bin/python3",
        "arguments": """ "-c 'import time; time.sleep(1); held = bytearray(1) * (200 << 20)'" """,
        "requirements": request.getfixturevalue(fixture),
    }
    over, under = (jobs.submit(alice, request_memory=request_mb, **job) for request_mb in (128, 256))
    jobs.wait_until(alice, over, jobs.HELD)
    (held,) = jobs.ads(alice, over, "HoldReasonCode", "HoldReason")
    assert (held["HoldReasonCode"], "cgroup memory limit of 128 megabytes" in held["HoldReason"]) == (34, True)
    assert jobs.finished(alice, under)["ExitCode"] == 0


def test_an_execute_point_has_only_its_own_sub_groups(hosts, enforced):
    for controller, top in cgroups.below_own(Path(f"/proc/{pool.keeper_pid()}/cgroup").read_text()).items():
        assert int(hosts.ep1.run(f"stat -c %i {cgroups.LENT_AT}/{controller}")) == (top / "ep1").stat().st_ino


def test_a_daemon_is_not_mistaken_for_the_workers_that_answer_its_queries(hosts):
    collector = int(
        hosts.cm.run("condor_config_val -address $(head -1 $(condor_config_val COLLECTOR_ADDRESS_FILE)) PID")
    )
    queries = "seq 200 | xargs -P 4 -I @ condor_status -pool $(hostname) -any -long >/dev/null"
    with ThreadPoolExecutor() as background:
        asking, seen = background.submit(hosts.cm.run, queries), set()
        while not asking.done():
            seen.add(daemon_pids(hosts.cm)["condor_collecto"])
        asking.result()
    assert seen == {collector}


def test_cronie_runs_the_jobs_of_cm_in_a_quick_minute_and_a_name_with_a_dot_too(hosts):
    assert hosts.cm.run("readlink /proc/$(systemctl show -P MainPID cron)/exe") == "/usr/sbin/crond"
    hosts.cm.run("rm -f /tmp/minutes")
    every_minute = "* * * * * root date +\\%s >> /tmp/minutes\n"
    with file_replaced(hosts.cm, "/etc/cron.d/test.bak", every_minute), cron_hurried(hosts.cm):
        started = int(hosts.cm.run("date +%s"))
        wait_for(lambda: hosts.cm.succeeds("test $(wc -l < /tmp/minutes) -ge 2"), "two of cron's minutes", timeout=45)
    assert started <= int(hosts.cm.run("tail -1 /tmp/minutes")) <= int(hosts.cm.run("date +%s"))
    assert not hosts.cm.run("find /etc/cron.d -name '*poolwatch*[.~]*' -o -name '.*' ! -name .placeholder")


def test_switching_a_job_off_names_a_copy_that_cronie_would_still_run(hosts):
    copy = "/etc/cron.d/poolwatch-load.bak"
    with file_replaced(hosts.cm, copy, "# kept\n"), file_replaced(hosts.cm, f"{copy}~", "# kept\n"):
        printed = ansible.module("cm", "poolwatch_cron_jobs", jobs={"load": None})["printed"]
    ansible.changed.add("cm")
    assert re.findall(r"cronie still runs\s+(\S+):", printed)[:1] == [copy]
    assert f"{copy}~" not in printed


def leftovers():
    links = subprocess.run(["ip", "-o", "link"], capture_output=True, text=True, check=True).stdout
    processes = subprocess.run(
        ["grep", "-ls", "poolwatch-lab", *Path("/proc").glob("[0-9]*/cgroup")], capture_output=True
    ).stdout
    return processes, "poolwatch-lab" in Path("/proc/mounts").read_text(), " pool:" in links


@pytest.mark.long
@pytest.mark.parametrize("victim", ["owner", "keeper"])
def test_a_crash_leaves_no_process_mount_or_link(lab, victim):
    pool.down()
    with subprocess.Popen(["sleep", "600"]) as owner:
        pool.up(owner=owner.pid)
        assert leftovers()[0]
        os.kill(owner.pid if victim == "owner" else pool.keeper_pid(), signal.SIGKILL)
        wait_for(lambda: not any(leftovers()), "the pool to end")
        owner.kill()
    if victim == "keeper":
        pool.down()  # a killed keeper cannot remove its directory
    wait_for(lambda: not STATE.exists() and not cgroups.present(), "the pool's files to go")
