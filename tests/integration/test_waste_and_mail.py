"""Wasteful jobs, and the digests that exim delivers of them. Only the GPUs' readings are made up. The tests run in order."""

import email
import email.policy
import json
import re
from types import SimpleNamespace

import pytest

from lab import ansible, jobs, lmutil
from lab.jobs import custom_ads
from lab.limits import becomes
from lab.meddling import cron_hurried, disk_full, frozen, site_config
from lab.waiting import wait_for

SPIN = "while :; do :; done"
# A third of a core, which leaves the rest of the machine to the tests.
LIGHT_WORK = {
    "executable": "/usr/bin/python3",
    "arguments": "\"-c 'import time; all(sum(range(10**6)) and not time.sleep(0.04) for _ in iter(int, 1))'\"",
}
SOON = {"minutes": 0.05}
WASTE = {
    **dict.fromkeys(["idle_gpu", "some_idle_gpus", "idle_cores"], SOON),
    "idle_memory": {**SOON, "at_least": 2, "exempt_users": ["bob"]},
    "excess_cores": {**SOON, "percent": 110, "at_least": 0.1},
    "exempt": 'JobBatchName == "meant"',
}
MAIL = {
    "poolwatch_jobs_mail": True,
    "poolwatch_jobs_mail_admins": ["bob@localhost"],
    "poolwatch_jobs_mail_addresses": {"@pool.test": "@localhost"},
    "poolwatch_jobs_mail_opt_out": ["bob"],
    "poolwatch_jobs_mail_least_hours": 0,
    "poolwatch_jobs_mail_held_minutes": 0,
    "poolwatch_jobs_mail_least_core_hours": 0,
    "poolwatch_jobs_mail_alarm_minutes": 600,  # cron is stopped here
}
SEATS, FOUR_SEATS = "/shared/four-seats", lmutil.report(lmutil.feature("solver", 4))
WATCH = "/var/lib/poolwatch/notify-watch.json"
FORGED_HEADER = r"=?utf-8?q?=0ABcc:_root?=\nBcc: root é"


def script(text, **more):
    return {"executable": "/bin/sh", "arguments": f"\"-c '{text}'\"", **more}


def on(machine):
    return {"requirements": f'Machine == "{machine}.pool.test"'}


def gpus_used(host, usage):
    return site_config(host, f"GPUsAverageUsage = {usage}\nSTARTD_ATTRS = $(STARTD_ATTRS) GPUsAverageUsage")


def deploy(**more):
    return ansible.deploy("--limit=cm,cm2", "--tags=jobs", **{"poolwatch_jobs_waste": WASTE, **MAIL, **more})


def wastes(manager):
    manager.run("poolwatch load publish")
    return {(ad["JobId"], ad["Kind"]): ad for ad in custom_ads(manager, "WastefulJob").values()}


def mails(manager, user):
    """Once exim has delivered all that it was given."""
    wait_for(lambda: manager.run("exim4 -bpc") == "0", "exim's queue to empty")
    box = manager.run(f"cat /var/mail/{user} 2>/dev/null || true")
    parts = re.split(r"(?m)^From .*\n", box)[1:]
    return [email.message_from_string(part, policy=email.policy.default) for part in parts]


def notify(manager, *options, **settings):
    given = {**manager.json("cat /etc/poolwatch/notify.json"), **settings}
    manager.write("/tmp/notify.json", json.dumps(given))
    return manager.run(f"poolwatch notify --config /tmp/notify.json {' '.join(options)}")


def words_of(mail):
    return " ".join(mail.get_content().split())


def hold_one(user, **more):
    cluster = jobs.submit(user, periodic_hold="true", **jobs.NEVER_STARTS, **more)
    user.run("condor_reschedule")
    jobs.wait_until(user, cluster, jobs.HELD)
    return f"{cluster}.0"


@pytest.fixture(scope="module")
def pool(hosts):
    managers, alice, bob = (hosts.cm, hosts.cm2), hosts.ap1.as_user("alice"), hosts.ap1.as_user("bob")
    for manager in managers:
        manager.run("systemctl stop cron; rm -f /var/mail/* /var/lib/poolwatch/notify-*")
    with gpus_used(hosts.ep1, 0.9), gpus_used(hosts.ep2, 0.0), site_config(hosts.ap1, "PERIODIC_EXPR_INTERVAL = 1"):
        hosts.ap1.run("ln -sf /bin/sleep /shared/roomy")
        submitted = {
            "one_of_four": jobs.submit(alice, **LIGHT_WORK, request_cpus="4", request_memory="4096", **on("ep2")),
            "one_of_two_gpus": jobs.submit(alice, request_gpus="2", **on("ep1")),
            "no_gpu_use": jobs.submit(alice, request_gpus="1", **on("ep2")),
            "exempt": jobs.submit(alice, request_cpus="4", batch_name="meant"),
            "exempt_user": jobs.submit(bob, request_memory="4096"),
            "careful": jobs.submit(alice, request_cpus="2", request_memory="1024"),
            "held": jobs.submit(alice, transfer_input_files="/shared/absent", skip_filechecks="true"),
            "held_of_bob": jobs.submit(bob, transfer_input_files="/shared/absent", skip_filechecks="true"),
            "meant_hold": jobs.submit(alice, hold="true"),
        }
        roomy = jobs.submit(alice, 20, executable="/shared/roomy", arguments="5", request_memory="600")
        deploy().checked()
        wait_for(lambda: not jobs.statuses(alice, roomy), "the jobs that are to get advice")
        yield SimpleNamespace(**vars(hosts), alice=alice, **{name: f"{job}.0" for name, job in submitted.items()})
        jobs.clear(hosts.ap1)
    for manager in managers:
        manager.run("rm -f /var/mail/*; systemctl start cron")


def test_each_waste_gets_its_ad_and_no_other_job_gets_one(pool):
    expected = {
        (pool.one_of_four, "idle_cores"),
        (pool.one_of_four, "idle_memory"),
        (pool.one_of_two_gpus, "idle_gpu"),
        (pool.no_gpu_use, "idle_gpu"),
    }
    found = wait_for(lambda: (ads := wastes(pool.cm)).keys() >= expected and ads, "the ads")
    assert found.keys() == expected
    cores, gpus = found[pool.one_of_four, "idle_cores"], found[pool.one_of_two_gpus, "idle_gpu"]
    assert (cores["Owner"], cores["Requested"], cores["WastedUnit"]) == ("alice", 4, "core-hours")
    assert 0.05 < cores["Used"] < 1.15  # it shares the machine
    assert gpus["WastedHours"] * 3600 == pytest.approx(1.1 * (gpus["LastHeardFrom"] - gpus["JobStart"]), abs=7)


def test_load_lists_the_worst_first_and_adds_up_by_owner(pool):
    bob = pool.ap2.as_user("bob")
    listed = bob.json("poolwatch load --wasteful -pool cm --json")["jobs"]
    assert [job["waste"] for job in listed] == [["idle_gpu"], ["idle_gpu"], ["idle_cores", "idle_memory"]]
    assert re.search(
        rf"{pool.one_of_two_gpus} +alice +idle_gpu +0.9 of 2 GPUs", bob.run("poolwatch load --wasteful -pool cm")
    )
    everyone = pool.alice.json("poolwatch load -allusers --sort cores -pool cm --json")
    assert everyone["jobs"][0]["job_id"] == pool.one_of_four
    assert [(row["owner"], row["running"], row["cpus_requested"], row["wasteful"]) for row in everyone["owners"]] == [
        ("alice", 5, 12, 3),
        ("bob", 1, 1, 0),
    ]
    assert re.search(r"\nTotal +9 +6 ", pool.alice.run("poolwatch load -allusers -pool cm"))


def test_each_owner_and_the_admins_get_one_digest_from_one_central_manager(pool):
    wastes(pool.cm2)
    shown = pool.cm.as_user("bob").json("poolwatch notify --dry-run --json")["mails"]
    assert ([mail["to"] for mail in shown], mails(pool.cm, "alice")) == ([["bob@localhost"], ["alice@localhost"]], [])
    assert ("roomy" in shown[1]["body"], "roomy" in notify(pool.cm, "--dry-run", mail_least_core_hours=None)) == (
        True,
        False,
    )
    assert pool.cm.run("poolwatch notify").startswith("sent 2 of 2 digests")
    assert "cm.pool.test sends the mail" in pool.cm2.run("poolwatch notify")
    assert pool.cm.run("poolwatch notify").startswith("sent 0 of 0 digests")
    (own,), (of_pool,) = mails(pool.cm, "alice"), mails(pool.cm, "bob")
    print(of_pool.get_content())
    # Earlier tests may have left failed clusters in the histories.
    assert re.fullmatch(
        r"Your HTCondor jobs: 1 held, (\d+ failed, )?3 wasteful, advice on what to request", own["Subject"]
    )
    for said in (f"such as {pool.held}", "/shared/absent", f"{pool.one_of_four} on ap1", "request_memory = 100M"):
        assert said in own.get_content()
    assert f"Job {pool.no_gpu_use} of alice@pool.test on ap1.pool.test uses 0.0 of 1 GPU, which" in words_of(of_pool)
    assert "bob@pool.test (opted out)" in of_pool.get_content()
    assert mails(pool.cm2, "alice") == mails(pool.cm2, "bob") == []


def test_nothing_is_sent_again_after_a_crash_or_the_loss_of_the_ledger(pool):
    def with_sendmail(text):
        pool.cm.run(
            "rm /usr/sbin/sendmail; cat > /usr/sbin/sendmail; chmod 755 /usr/sbin/sendmail", f"#!/bin/sh\n{text}\n"
        )
        try:
            return pool.cm.attempt("poolwatch notify")
        finally:
            pool.cm.run("ln -sf exim4 /usr/sbin/sendmail")

    job = hold_one(pool.alice)
    refused = with_sendmail("echo no room >&2; exit 75")
    assert (refused.returncode, "status 75 (no room)" in refused.stderr) == (1, True), refused
    assert with_sendmail('/usr/sbin/exim4 "$@"; kill -KILL $PPID').returncode != 0  # after the admins' digest
    assert pool.cm.run("poolwatch notify").startswith("sent 1 of 1 digests")
    assert pool.cm.run("rm /var/lib/poolwatch/notify-*; poolwatch notify").startswith("sent 0 of 0 digests")
    for user in ("alice", "bob"):
        assert [f" {job}" in mail.get_content() for mail in mails(pool.cm, user)] == [False, True]
    assert "WASTEFUL" not in mails(pool.cm, "alice")[1].get_content()


@pytest.mark.long
def test_the_standby_waits_while_the_first_may_live_and_then_repeats_nothing(pool):
    def standby():
        return pool.cm2.attempt("poolwatch notify").stdout

    pool.cm2.run("poolwatch notify")
    job = hold_one(pool.alice)
    with frozen(pool.cm, "collector"):
        assert "does not answer, and its host may be sending" in standby()
    pool.cm.run("poolwatch notify withdraw")
    assert "takes over if that lasts" in standby()
    pool.cm2.run('sed -i -E \'s/"turn": \\[[0-9.]+/"turn": [1/\' /var/lib/poolwatch/notify-memory.json')
    assert standby().startswith("sent 2 of 2 digests")
    (mail,) = mails(pool.cm2, "alice")
    assert (mail["Subject"], f"such as {job}" in mail.get_content()) == ("Your HTCondor jobs: 1 held", True)
    assert "hands the mail over" in pool.cm.run("poolwatch notify")
    pool.cm2.run("poolwatch notify")
    assert pool.cm.run("poolwatch notify").startswith("sent 0 of 0 digests")


@pytest.mark.long
def test_a_sites_template_is_checked_by_the_deploy_and_users_text_adds_no_header(pool, tmp_path):
    def with_template(text):
        (tmp_path / "owner.j2").write_text(text)
        return deploy(poolwatch_jobs_mail_templates={"owner": f"{{{{ lookup('file', '{tmp_path}/owner.j2') }}}}"})

    assert with_template("Subject: {{ held[0].reson }}\n").says("poolwatch_jobs_mail_templates.owner fails")
    with_template('Subject: Held: {{ held | map(attribute="evidence") | join }}\n\n{{ users[0].name }}').checked()
    hold_one(pool.alice, periodic_hold_reason=f'"{FORGED_HEADER}"')
    pool.cm.run("poolwatch notify")
    mail = mails(pool.cm, "alice")[-1]
    assert (mail["Subject"], mail["Bcc"], mail.get_content().strip()) == (
        "Held: " + FORGED_HEADER.replace("\\", " "),
        None,
        "alice@pool.test",
    )


@pytest.mark.long
def test_cron_mails_by_itself_and_the_deploy_waits_for_it(pool):
    deploy().checked()  # or an early cycle would mail the job in the words of the test before
    job = hold_one(pool.alice)
    pool.cm.run("systemctl start cron")
    ansible.playbook("site.yml", "--limit=cm", "--tags=jobs", **MAIL).checked()
    wait_for(lambda: f"such as {job}" in mails(pool.cm, "alice")[-1].get_content(), "cron's digest", timeout=90)
    pool.cm.run("systemctl stop cron")
    deploy().checked()


@pytest.mark.long
def test_a_job_that_takes_more_cores_is_flagged_and_an_ad_goes_with_its_job(pool):
    pool.alice.run(f"condor_rm {pool.one_of_four}")
    greedy = jobs.start(pool.alice, **script(f'sh -c ""{SPIN}"" & {SPIN}'))
    found = wait_for(lambda: (f"{greedy}.0", "excess_cores") in (ads := wastes(pool.cm)) and ads, "the ad")
    assert 1.1 < found[f"{greedy}.0", "excess_cores"]["Used"] < 2.2
    assert pool.one_of_four not in {job for job, _ in found}


@pytest.fixture(scope="module")
def seats(pool):
    """A licence of 4 seats, and a user of each schedd with jobs that get nowhere. They loop while it is deployed."""
    jobs.clear(pool.ap1)
    users = pool.alice, pool.ap2.as_user("alice")
    spread = {"requirements": 'Machine == (ProcId < 2 ? "ep1.pool.test" : "ep2.pool.test")'}  # so neither is suspected
    loop = {"transfer_input_files": "/shared/absent", "skip_filechecks": "true"}
    with site_config(pool.ap2, "PERIODIC_EXPR_INTERVAL = 1\nSYSTEM_PERIODIC_RELEASE = HoldReasonCode == 3"):
        clusters = {
            "own_loop": jobs.submit(users[0], **loop, periodic_release="time() - EnteredCurrentStatus > 1"),
            "site_loop": jobs.submit(users[1], periodic_hold="JobStatus == 1", **jobs.NEVER_STARTS),
            "wide": jobs.submit(users[0], 2, request_cpus=64),
            "failed": jobs.submit(users[0], 4, **script("exit 43", **spread)),
            "mixed": jobs.submit(users[0], 4, **script("exit $(Process)", **spread)),
        }
        pool.cm.run(f"cat > {SEATS}; chmod 644 {SEATS}", FOUR_SEATS)
        limit = {"name": "seats", "feature": "solver", "command": ["cat", SEATS]}
        ansible.deploy("--limit=cm", "--tags=limits", poolwatch_limits_licenses=[limit]).checked()
        pool.cm.run("systemctl stop cron; poolwatch limits publish && poolwatch limits apply")
        becomes(pool, "seats", 4)
        clusters["greedy"] = jobs.submit(users[0], concurrency_limits="seats:10")
        clusters["waiting"] = jobs.submit(users[0], 2, concurrency_limits="seats:3")
        yield SimpleNamespace(**clusters)
        jobs.clear(pool.ap1, pool.ap2)
    pool.cm.run(f"rm -f {SEATS}")


@pytest.mark.long
def test_an_owner_hears_once_of_jobs_that_get_nowhere_and_the_fixes_end_it(pool, seats):
    def troubles():
        causes = pool.ap1.json("poolwatch why -global -allusers --since 10m --json")["causes"]
        return {(cause["schedd"][:3], int(cause["example"].partition(".")[0])): cause for cause in causes}

    def loops():
        return [key for key, cause in troubles().items() if cause["kind"] == "hold_loop"]

    wait_for(lambda: not jobs.statuses(pool.alice, seats.failed) + jobs.statuses(pool.alice, seats.mixed), "failures")
    wait_for(lambda: len(loops()) == 2, "both loops", 25)
    before, of_why = len(mails(pool.cm, "alice")), troubles()
    notify(pool.cm)
    (own,), of_pool = mails(pool.cm, "alice")[before:], mails(pool.cm, "bob")[-1]
    print(own["Subject"], own.get_content(), of_pool.get_content(), sep="\n")
    assert re.search(r"3 cannot start, \d+ failed, 2 looping", own["Subject"])
    assert "held" not in own["Subject"]
    for cluster in (seats.wide, seats.failed):
        assert of_why["ap1", cluster]["explanation"] in words_of(own)
    for said in ("can never fit: the most is 4", "own periodic_release", "SYSTEM_PERIODIC_RELEASE", "/shared/absent"):
        assert said in words_of(own)
    assert f"2 jobs of alice on ap1.pool.test, such as {seats.wide}.0, can never start." in words_of(of_pool)
    assert notify(pool.cm).startswith("sent 0 of 0 digests")

    for command in re.findall(r"(?m)^    (condor_.*)", own.get_content()):
        (pool.ap2 if "ap2" in command else pool.ap1).as_user("alice").run(command)
    pool.alice.run(f"condor_rm {seats.greedy}")
    wait_for(lambda: jobs.RUNNING in jobs.statuses(pool.alice, seats.wide), "a job that now fits")
    assert loops() == []
    assert notify(pool.cm).startswith("sent 0 of 0 digests")
    (queue,) = (each for name, each in pool.cm.json(f"cat {WATCH}")["queues"].items() if name.startswith("ap1"))
    assert {each["trouble"] for each in queue["troubles"]} <= {"all_fail"}  # a failed job stays in the history


@pytest.mark.long
def test_the_admins_hear_once_of_each_failure_of_health(pool, seats):
    def alarms(**settings):
        before = len(mails(pool.cm, "bob"))
        notify(pool.cm, **{"mail_alarm_minutes": 0, **settings})
        said = " ".join(map(words_of, mails(pool.cm, "bob")[before:]))
        print(said)
        return said

    def probe(lifetime):
        given = {**pool.cm.json("cat /etc/poolwatch/limits.json"), "lifetime": lifetime}
        pool.cm.write("/tmp/limits.json", json.dumps(given))
        pool.cm.run("for step in publish apply; do poolwatch limits $step --config /tmp/limits.json; done")

    assert "cron is not running: start its service" in alarms()
    probe(5)
    becomes(pool, "seats", 0)
    assert "limit seats" not in alarms(mail_alarm_minutes=None)  # it has not lasted
    said = alarms()
    assert ("CRITICAL: limit seats fell to its floor of 0" in said, "cron is not running" in said) == (True, False)
    assert "limit seats" not in alarms()
    probe(900)
    becomes(pool, "seats", 4)
    assert "limit seats" not in alarms() + pool.cm.attempt("poolwatch health").stdout


@pytest.mark.long
def test_a_full_disk_is_one_mail_from_all_the_cron_jobs(pool):
    def met_it():
        log = pool.cm.run(f"journalctl -q -o cat -t poolwatch --since @{began}")
        return set(re.findall(r"(?m)^(\w+): .*No space left", log))

    began = pool.cm.run("rm -f /var/mail/*; date +%s")
    with disk_full(pool.cm, "/var/lib/poolwatch"), cron_hurried(pool.cm):
        wait_for(lambda: len(met_it()) >= 4, "the cron jobs to meet it")
    pool.cm.run("systemctl stop cron")
    wait_for(lambda: not pool.cm.succeeds("pgrep -u poolwatch") and pool.cm.run("exim4 -bpc") == "0", "cron's mail")
    box = pool.cm.run("cat /var/mail/*")
    assert sum("No space left" in mail for mail in re.split(r"(?m)^From ", box)) == 1, box
