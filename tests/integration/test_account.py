"""`poolwatch account`: its totals against the negotiator's and those of `usage`, and each job once through real faults."""

import email
import email.policy
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import ansible, jobs, made_up_history
from lab.jobs import RUNNING
from lab.meddling import cron_stopped, disk_full, file_replaced, site_config
from lab.waiting import wait_for

FOLDER = "/var/lib/poolwatch-accounts"
STORE, HISTORY = f"{FOLDER}/accounts.sqlite", "/srv/spare/history"
QUICK = {"universe": "local", "arguments": 0}


def report(shell, words=""):
    return shell.json(f"poolwatch account --json {words}")


def rows(shell, key, words=""):
    shell.as_user(None).run("poolwatch account collect")
    return {row[key]: row for row in report(shell, f"--by {key} {words}")["rows"]}


def test_hours_agree_with_the_negotiator_and_with_usage_through_an_eviction(queues):
    """Each user has a name of their own with the negotiator, which so counts these jobs alone."""
    tag, users = f"t{int(time.time())}", {"alice": queues.ap1.as_user("alice"), "bob": queues.ap2.as_user("bob")}
    work = {
        "executable": "/usr/bin/python3",
        "arguments": "\"-c 'import time; all(time.process_time() < 3 for _ in iter(int, 1)); time.sleep(17)'\"",
        "MY.ProjectName": f'"{tag}"',
    }
    clusters = {
        "alice": jobs.submit(
            users["alice"], accounting_group=tag, request_cpus=16, request_gpus=2, request_memory=1000, **work
        ),
        "bob": jobs.submit(users["bob"], accounting_group=tag, request_cpus=16, **work),
    }
    jobs.submit(users["bob"], accounting_group=tag, **QUICK, **{"MY.ProjectName": f'"{tag}"'})
    jobs.wait_until(users["alice"], clusters["alice"], RUNNING)
    time.sleep(6)
    users["alice"].run(f"condor_vacate_job {clusters['alice']}")
    for name, user in users.items():
        ad = jobs.finished(user, clusters[name])
        row = rows(user, "project")[tag]
        used = user.json(f"""poolwatch usage --json -const 'ProjectName == "{tag}"'""")["total"]
        assert row["jobs"] == used["jobs"] == 1 + (name == "bob")
        lost = sum(value for key, value in used.items() if "_lost_" in key)
        assert [row[f"core_hours_{part}"] for part in ("allocated", "used", "lost")] == pytest.approx(
            [used["core_hours_requested"], used["core_hours_used"], lost], abs=1e-5
        )
        seconds = ad["RemoteWallClockTime"]
        assert (row["core_hours_lost"] > 0, 2 <= 3600 * row["core_hours_used"] < 8) == (name == "alice", True)
        assert 3600 * row["gpu_hours_allocated"] == pytest.approx(2 * seconds * (name == "alice"), abs=0.01)
        assert 3600 * row["memory_gb_hours_allocated"] == pytest.approx(
            seconds * (1 if name == "alice" else 1 / 8), abs=0.01
        )
        asked = f"""condor_userprio -negotiator -allusers -af Name ResourcesUsed WeightedAccumulatedUsage | grep {tag}.{name}@"""
        charged = float(wait_for(lambda: (found := user.run(asked).split())[1] == "0" and found, "the claim to end")[2])  # noqa: B023
        print(f"{name}: {3600 * row['core_hours_allocated']:.0f} core-seconds allocated, and {charged:.0f} charged")
        # The negotiator charges from a match until the cycle that finds the claim gone, which here takes up to 8 s.
        assert -16 * 2 <= charged - 3600 * row["core_hours_allocated"] <= 16 * 8 * ad["NumJobStarts"]
    assert list(rows(users["bob"], "Machine", f"--group {tag}")) in ([f"ep{n}.pool.test", None] for n in (1, 2))


@pytest.fixture
def spare(queues):
    """ap1 with a history and a store of its own, and no cron. The schedd rotates its history every few jobs."""
    ap = queues.ap1
    with cron_stopped(ap):
        ap.run(f"rm -rf /srv/spare; install -d -o condor /srv/spare; mkdir -p {FOLDER}; mv {FOLDER} {FOLDER}.usual")
        try:
            with site_config(ap, f"HISTORY = {HISTORY}\nMAX_HISTORY_LOG = 8000\nMAX_HISTORY_ROTATIONS = 2"):
                ap.run("poolwatch account collect")
                yield ap
        finally:
            ap.run(f"rm -rf {FOLDER}; mv {FOLDER}.usual {FOLDER}; poolwatch account collect")


def run_some(ap, count):
    """A rotated file is named for its second, so no two rotations may share one."""
    for _ in range(count):
        jobs.finished(ap.as_user("alice"), jobs.submit(ap.as_user("alice"), **QUICK))
        time.sleep(0.3)


def counted(ap):
    ap.attempt("poolwatch account collect")
    return report(ap.as_user("bob"))["total"]["jobs"]


def backlog(ap, first, count):
    """Appended to the history, so that a cycle has enough to do to be caught at it."""
    ended = {"CompletionDate": int(time.time()), "EnteredCurrentStatus": int(time.time())}
    text = made_up_history.as_history(made_up_history.ad(number, **ended) for number in range(first, first + count))
    ap.run(f"cat >> {HISTORY}; chown condor {HISTORY}", text)


def test_each_job_counts_once_through_kills_a_full_disk_two_runs_and_rotations(spare):
    run_some(spare, 2)
    assert counted(spare) == 2
    backlog(spare, 10**6, 60_000)
    killed = f"poolwatch account collect & until [ -s {STORE}-journal ] || ! kill -0 $!; do :; done; kill -9 $!; wait; ls {FOLDER}"
    assert "-journal" in spare.run(killed)
    with disk_full(spare, "/var/lib/poolwatch"):
        spare.run("timeout -s KILL 1 poolwatch account collect; true")
    with ThreadPoolExecutor() as background:
        cycles = [background.submit(spare.attempt, "poolwatch account collect") for _ in range(2)]
        run_some(spare, 2)  # the first rotates the file that they read
        assert [cycle.result().returncode for cycle in cycles] == [0, 0]
    assert (counted(spare), report(spare)["gaps"]) == (60_004, [])

    size = int(spare.run(f"du -k {STORE} | cut -f1")) + 100
    spare.run(
        f"cp -a {FOLDER} /srv/kept; mount -t tmpfs -o size={size}k,mode=755 tmpfs {FOLDER}; cp -a /srv/kept/. {FOLDER}"
    )
    try:
        backlog(spare, 2 * 10**6, 5000)
        assert "free some space" in spare.attempt("poolwatch account collect").stderr
        assert "CRITICAL - account on this host" in spare.attempt("poolwatch health").stdout
        spare.run(f"mount -o remount,size=100m {FOLDER}")
        assert counted(spare) == 65_004
        spare.run(f"cat {HISTORY}* | gzip > /srv/spare/all.gz")
        again = spare.json(f"poolwatch account import --json /srv/spare/all.gz {HISTORY}")
        assert (again["added"], again["known"] > 5000) == (0, True)
    finally:
        spare.run(f"umount {FOLDER}; rm -r /srv/kept")


def test_a_gap_is_told_until_it_is_filled_and_ids_may_begin_anew(spare):
    run_some(spare, 1)
    assert counted(spare) == 1
    for _ in range(9):
        run_some(spare, 1)
        spare.run(f"mkdir -p /srv/spare/backup; cp {HISTORY}* /srv/spare/backup")
    assert counted(spare) < 10
    assert [gap["schedd"] for gap in report(spare)["gaps"]] == ["ap1.pool.test"]
    assert "may be missing" in spare.run("poolwatch account")
    health = spare.attempt("poolwatch health")
    assert (health.returncode > 0, "rotated away unread" in health.stdout) == (True, True)
    spare.run("poolwatch account import /srv/spare/backup/*")
    assert (counted(spare), report(spare)["gaps"]) == (10, [])
    assert "rotated away" not in spare.attempt("poolwatch health").stdout

    def with_a_new_queue(name):
        with site_config(spare, f"JOB_QUEUE_LOG = /srv/spare/{name}", "60-queue.config", reconfig=False):
            restart()
            run_some(spare, 1)
        return spare.run("condor_history -limit 1 -af ClusterId")

    def restart():
        before = spare.run("condor_config_val -schedd PID")
        spare.run("condor_restart -fast -schedd")
        wait_for(
            lambda: (
                spare.attempt("condor_q >/dev/null && condor_config_val -schedd PID").stdout.strip() not in ("", before)
            ),
            "the schedd",
        )

    try:
        assert [with_a_new_queue(name) for name in ("first", "second")] == ["1", "1"]
        assert counted(spare) == 12
    finally:
        restart()


def test_who_may_read_and_write_the_store_and_a_damaged_one_stays(spare):
    run_some(spare, 1)
    bob = spare.as_user("bob")
    assert counted(spare) == 1
    assert not bob.succeeds(f"touch {STORE} || touch {FOLDER}/x || poolwatch account import {HISTORY}")
    assert "/bin/sleep" not in spare.run(f"cat -v {STORE}")
    run_some(spare, 1)
    spare.run(f"chmod 600 {HISTORY}*; poolwatch account collect")
    assert (report(spare)["total"]["jobs"], "may not read" in bob.attempt("poolwatch account").stderr) == (2, True)
    for damage in (f"truncate -s 5000 {STORE}", f"truncate -s 0 {STORE}"):
        before = spare.run(f"{damage}; md5sum {STORE}")
        assert all("is damaged" in spare.attempt(f"poolwatch account {words}").stderr for words in ("", "collect"))
        assert spare.run(f"md5sum {STORE}") == before


def test_the_playbook_writes_the_whole_pools_report(queues, tmp_path):
    for ap in (queues.ap1, queues.ap2):
        run_some(ap, 1)
    expected = {f"{ap.host}.pool.test": counted(ap) for ap in (queues.ap1, queues.ap2)}
    given = {"poolwatch_account_directory": str(tmp_path), "poolwatch_account_options": "--by schedd"}
    run = ansible.playbook("playbooks/account.yml", **given, poolwatch_jobs_account_rates={"core": 2}).checked()
    header, *lines = (line.split(",") for line in (tmp_path / "report.csv").read_text().splitlines())
    assert ({line[0]: int(line[1]) for line in lines}, header[-1]) == (expected, "cost")
    assert (run.says("ap2.pool.test"), "<svg" in (tmp_path / "report.html").read_text()) == (True, True)
    assert queues.ap1.run("find /var/tmp -name copy") == ""


def test_last_months_report_is_mailed_once(spare):
    """The cycle's own clock is put on to the 5th of next month."""
    run_some(spare, 1)
    spare.run("rm -f /var/mail/*")
    later = """LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) FAKETIME="@$(date -d "$(date +%Y-%m-05) +1 month" '+%F %T')" """
    settings = {"format": 1, "mail": ["alice"], "mail_groups": {"physics": ["bob"]}}
    with file_replaced(spare, "/etc/poolwatch/account.json", json.dumps(settings)):
        spare.run(f"for _ in 1 2; do {later} poolwatch account collect; done")
    spare.run(f"{later} poolwatch notify account bob")
    wait_for(lambda: spare.run("exim4 -bpc") == "0", "exim's queue to empty")
    boxes = [spare.run(f"cat /var/mail/{user}") for user in ("alice", "bob")]
    assert [box.count("\nSubject: Use of the pool in") for box in boxes] == [1, 2]
    mail = email.message_from_string(boxes[0], policy=email.policy.default)
    (page,) = mail.iter_attachments()
    assert ("total" in mail.get_body(["plain"]).get_content(), "alice" in page.get_content()) == (True, True)
