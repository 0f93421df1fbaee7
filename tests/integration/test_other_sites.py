"""Pools that are set up otherwise than get_htcondor sets them up. The tests run in order.

The awkward site has a pool password and no tokens, files that only root can read, a umask of 077,
LIMIT_DIRECTORY_ACCESS, and a submit requirement on the command.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import ansible, dag_cases, jobs, lmutil
from lab.dag_cases import dag_of, described
from lab.dags import MONITORED, PLAIN, Dag
from lab.jobs import IDLE, RUNNING
from lab.limits import cycles_pass, in_force
from lab.meddling import CONFIG_D, cron_hurried, daemon_pids, disk_full, file_replaced, fingerprint
from lab.waiting import wait_for

pytestmark = pytest.mark.long

NAMES = ("cm", "ap1", "ap2", "ep1")
VARIABLES = {
    "poolwatch_limits_volumes": [{"name": "scratch", "path": "/shared/volume1", "unit": "MiB", "host": "ep1"}],
    "poolwatch_limits_licenses": [
        {
            "name": "matlab",
            "command": ["/bin/sh", "-c", f"grep Uid /proc/$$/status > /tmp/uids-$(id -un); cat {lmutil.REPORT}"],
        }
    ],
    "poolwatch_agent_mailto": "alice",
}
SECURITY = "condor_config_val -dump | grep -E '^([A-Z]+[.])?(ALLOW|DENY|SEC)_'"


def each(pool, look):
    return {name: look(getattr(pool, name)) for name in NAMES}


@pytest.fixture(scope="module")
def pool(other_site):
    hosts = other_site("awkward")
    hosts.cm.run(f"cat > {lmutil.REPORT}; chmod 644 {lmutil.REPORT}", lmutil.report(lmutil.feature("matlab", 4)))
    hosts.ap2.run("chown alice /srv")
    hosts.security = each(hosts, lambda host: host.run(SECURITY))
    return hosts


@pytest.mark.parametrize(
    ("options", "variables", "cause"),
    [
        (["--check"], {"poolwatch_agent_authentication": "token"}, "the collector takes no tokens"),
        ([], {"poolwatch_agent_authentication": "user"}, "as user: the collector takes no ads"),
        ([], {"poolwatch_limits_volumes": [{"name": "v", "path": "/scrtach", "host": "ep1"}]}, "no directory /scrtach"),
        (["--skip-tags=agent"], {}, "the tag agent is skipped"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_changes(pool, options, variables, cause):
    before = each(pool, fingerprint)
    run = ansible.playbook("site.yml", *options, **{**VARIABLES, **variables})
    assert (run.status != 0, run.says(cause)) == (True, True), run
    assert each(pool, fingerprint) == before


def test_the_audit_says_what_would_not_work(pool, tmp_path):
    policy = 'SINGULARITY_JOB = true\nSTART = Cmd != "x"\nFILESYSTEM_DOMAIN = pool.test\n'
    with file_replaced(pool.ep1, f"{CONFIG_D}/50-policy", policy):
        variables = {"poolwatch_agent_authentication": "token", "poolwatch_audit_report": str(tmp_path / "audit")}
        ansible.playbook("playbooks/audit.yml", "--limit=cm,ep1", **variables).checked()
    findings = json.loads((tmp_path / "audit.json").read_text())["findings"]
    assert {(each["kind"], each["line"], *each["hosts"]) for each in findings if each["kind"] != "daemon_differs"} == {
        ("cannot_publish", None, "cm"),
        ("forced_container", 1, "ep1"),
        ("policy_reads_command", 2, "ep1"),
        ("unmeasured_gpus", None, "ep1"),
    }


def test_a_first_deploy_that_fails_blocks_no_job(pool):
    with file_replaced(pool.ap2, f"{CONFIG_D}/zz-late", "SUBMIT_ATTRS = Other\n"):
        assert ansible.deploy(**VARIABLES).hosts_with("failed") == {"ap2"}
    alice = pool.ap1.as_user("alice")
    pool.running = jobs.start(alice, concurrency_limits="scratch:1, matlab", **jobs.WANTS_GPU)


def test_site_yml_deploys_and_verifies_and_lets_nobody_do_more(pool):
    pids = each(pool, daemon_pids)
    canary = {
        "poolwatch_attrs_canary": True,
        "poolwatch_attrs_canary_user": "bob",
        "poolwatch_attrs_canary_timeout": 60,
    }
    with cron_hurried(pool.cm, pool.ep1, and_accounts=True):
        ansible.playbook("site.yml", **VARIABLES, **canary).checked()
    assert (in_force(pool, "scratch"), in_force(pool, "matlab")) == (1000, 4)
    assert jobs.custom_ads(pool.cm, "GpuSubmitter")["alice@pool.test"]["RunningJobs"] == 1
    assert jobs.ads(pool.ap1, pool.running, "JobStatus", "NumShadowStarts") == [{"JobStatus": 2, "NumShadowStarts": 1}]
    assert (each(pool, daemon_pids), each(pool, lambda host: host.run(SECURITY))) == (pids, pool.security)
    own = pool.cm.run("id -u poolwatch")
    assert set(
        pool.cm.run(
            "cut -f2- /tmp/uids-poolwatch; [ ! -e /tmp/uids-root ] || echo 0; stat -c %u /var/lib/poolwatch/*"
        ).split()
    ) == {own}


def test_a_limit_in_a_file_that_only_root_reads_holds_and_so_does_a_later_one(pool):
    pool.cm.run(f"echo 'BAR_LIMIT = 1' > {CONFIG_D}/60-later; kill -HUP {daemon_pids(pool.cm)['condor_negotiat']}")
    assert pool.cm.run(f"stat -c %a {CONFIG_D}/60-later") == "600"
    alice = pool.ap2.as_user("alice")
    clusters = [jobs.submit(alice, 3, concurrency_limits=name) for name in ("foo", "bar")]
    wait_for(lambda: all(RUNNING in jobs.statuses(alice, cluster) for cluster in clusters), "a job of each")
    pool.cm.run("poolwatch limits publish; poolwatch limits apply")
    cycles_pass(pool)
    assert [sorted(jobs.statuses(alice, cluster)) for cluster in clusters] == [[IDLE, IDLE, RUNNING]] * 2
    jobs.clear(pool.ap1, pool.ap2)


INSTALLED = described("transfer_executable = false\narguments = 2\ninitialdir = /home/alice\n", "/bin/sleep")
CASES = {
    "jobs": ("ap1", "alice", "/home/alice/{}/jobs", dag_cases.OF_JOBS, "work.dag"),
    "structure": ("ap2", "alice", "/home/alice/{}/with spaces", dag_cases.OF_STRUCTURE, "my flow.submit"),
    "refused": (
        "ap2",
        "alice",
        "/home/alice/{}/refused",
        {
            **dag_of({"a": described(executable="miner")}, "CONFIG c\n"),
            "miner": "#!/bin/sh\n",
            "c": "DAGMAN_MAX_SUBMIT_ATTEMPTS = 1\n",
        },
        "work.dag",
    ),
    "only installed programs": (
        "ap1",
        "bob",
        "/home/bob/{}",
        dag_of({"a": INSTALLED.replace("initialdir = /home/alice\n", "")}),
        "work.dag",
    ),
    "outside the allowed directories": ("ap2", "alice", "/srv/{}", dag_of({"a": INSTALLED}), "work.dag"),
}


@pytest.fixture(scope="module")
def runs(pool):
    """Meanwhile cron meets a full disk."""

    def run(case, kind, command):
        host, user, directory, files, name = CASES[case]
        dag = Dag(getattr(pool, host).as_user(user), directory.format(kind), files, name).submit(command)
        return dag, dag.verdict()

    with disk_full(pool.cm, "/var/lib/poolwatch"), cron_hurried(pool.cm), ThreadPoolExecutor(2 * len(CASES)) as at_once:
        kinds = {"plain": PLAIN, "watch": MONITORED}
        started = {case: [at_once.submit(run, case, *kind) for kind in kinds.items()] for case in CASES}
        wait_for(lambda: pool.cm.succeeds("grep -q 'No space left' /var/mail/alice"), "cron's mail", timeout=75)
    return {case: [future.result() for future in pair] for case, pair in started.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_monitored_dag_ends_as_a_plain_one(runs, case):
    (plain, verdict), (monitored, its_verdict) = runs[case]
    assert monitored.comparable_files() == plain.comparable_files()
    assert (monitored.exits(), its_verdict) == (plain.exits(), verdict)
    assert verdict == (1 if case in ("jobs", "refused") else 0)


def test_jobs_are_sampled_wherever_the_sites_rules_allow_it(runs):
    def unsampled(case):
        return {name: node["reason"] for name, node in runs[case][1][0].nodes().items() if not node["sampled"]}

    assert (set(unsampled("jobs")), set(unsampled("structure"))) == ({"scheduler"}, {"late"})
    assert "submit requirements would not take the wrapper" in unsampled("only installed programs")["a"]
    assert "LIMIT_DIRECTORY_ACCESS lets jobs read no file in" in runs["outside the allowed directories"][1][0].said
    assert "This site does not run that program" in runs["refused"][1][0].run("cat work.dag.dagman.out")


def test_cron_mails_the_admin_and_names_the_full_disk(pool, runs):
    assert pool.cm.run("cat /var/mail/alice").count("poolwatch: cannot write in /var/lib/poolwatch") == 1


def test_load_shows_a_users_jobs_though_only_daemons_can_read_this_collector(pool):
    alice = pool.ap1.as_user("alice")
    job = jobs.start(alice)
    done = alice.attempt("poolwatch load")
    assert (f"{job}.0 running" in done.stdout, "cannot read the collector" in done.stderr) == (True, True), done


def test_a_second_run_changes_nothing_and_removing_withdraws_the_ads(pool):
    assert ansible.deploy("--limit=cm,ep1", **VARIABLES).checked().hosts_with("changed") == set()
    ansible.playbook("playbooks/remove.yml").checked()
    assert (jobs.custom_ads(pool.cm, "PoolwatchLimit"), in_force(pool, "matlab"), in_force(pool, "foo")) == (
        {},
        None,
        1,
    )


def test_a_pool_that_trusts_addresses_needs_no_credential_and_an_unusable_new_limit_stays_out(other_site):
    hosts = other_site("host_based")
    jobs.submit(hosts.ap2.as_user("alice"), **jobs.WANTS_GPU, **jobs.NEVER_STARTS)
    run = ansible.deploy("--limit=cm,ep1", **VARIABLES)
    assert run.says("These new limits are not applied, since they would let no job run: matlab: /bin/sh exited"), run
    assert (in_force(hosts, "scratch"), in_force(hosts, "matlab")) == (1000, None)
    assert hosts.cm.as_user("poolwatch").run("poolwatch ads publish 2>&1") == ""
    assert jobs.custom_ads(hosts.cm, "GpuSubmitter")["alice@pool.test"]["IdleJobs"] == 1
    assert not hosts.cm.attempt(f"ls /etc/poolwatch/tokens.d/* {CONFIG_D}/*-collector.conf").stdout
