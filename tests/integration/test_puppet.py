"""A pool that Puppet manages: the audit, both ways forward, and the way back. The tests run in order."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import yaml

from lab import ansible, jobs, puppet
from lab.meddling import CONFIG_D, cron_hurried, file_replaced, fingerprint, reconfigure
from lab.waiting import wait_for

NAMES = ("cm", "ap1", "ep1")
LIMIT = f"--limit={','.join(NAMES)}"
DUMP = "condor_config_val -dump | grep -v '^P*PID ='"
OLD_CRON = "gpu ads, osg-ads"
TWICE = "if true\n  startd_cron_joblist = a\n  STARTD_CRON_JOBLIST = b\nendif\nSTARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) c\n"


def on_each(pool, action, names=NAMES):
    with ThreadPoolExecutor() as each:
        return dict(zip(names, each.map(lambda name: action(getattr(pool, name)), names)))


def state(host):
    return host.run(
        f"{DUMP}; crontab -l 2>&1 | grep -v '^#' | sort; ls /etc/cron.d /var/cache/puppet/state/*.lock 2>&1; true"
    )


@pytest.fixture(scope="module")
def pool(fresh, tmp_path_factory):
    on_each(fresh, lambda host: (puppet.apply(host), host.run("condor_reconfig"), reconfigure(host)))
    return SimpleNamespace(**vars(fresh), before=on_each(fresh, state), files=tmp_path_factory.mktemp("puppet"))


def from_puppet(pool, *options, **variables):
    output = str(pool.files / "variables.yml")
    return ansible.playbook("playbooks/from_puppet.yml", LIMIT, *options, poolwatch_puppet_output=output, **variables)


def test_the_audit_finds_each_fault_and_changes_nothing(pool):
    (pool.files / "hosts.yml").write_text(
        "condor_execute_points: {hosts: {gone: {ansible_host: 127.0.0.1, ansible_port: 1}}}"
    )
    with (
        file_replaced(pool.ap2, f"{CONFIG_D}/30-pool.conf.bak", "\nSCHEDD.SUBMIT_ATTRS = X\nMAX_JOBS_RUNNING = 7\n"),
        file_replaced(pool.ap2, f"{CONFIG_D}/40-twice", TWICE),
        file_replaced(pool.cm2, "/usr/lib/python3/dist-packages/htcondor2/__init__.py", "raise ImportError"),
    ):
        before = on_each(pool, fingerprint)
        run = ansible.playbook(
            "playbooks/audit.yml", "-i", pool.files / "hosts.yml", poolwatch_audit_report=str(pool.files / "audit")
        )
        assert on_each(pool, fingerprint) == before
    report = json.loads((pool.files / "audit.json").read_text())
    assert {(each["kind"], each["file"], each["line"], *sorted(each["hosts"])) for each in report["findings"]} == {
        ("lost_system_defaults", f"{CONFIG_D}/10_schedd", 5, "ap1", "cm", "ep1"),
        ("list_assigned", f"{CONFIG_D}/20_workernode.config", 6, "ap1", "cm", "ep1"),
        ("puppet_purges", CONFIG_D, None, "ap1", "cm", "ep1"),
        ("hidden_by_prefix", f"{CONFIG_D}/30-pool.conf.bak", 2, "ap2"),
        ("live_backup", f"{CONFIG_D}/30-pool.conf.bak", 1, "ap2"),
        ("daemon_differs", f"{CONFIG_D}/30-pool.conf.bak", 2, "ap2"),
        ("list_assigned", f"{CONFIG_D}/40-twice", 3, "ap2"),
        ("daemon_differs", f"{CONFIG_D}/40-twice", 5, "ap2"),
        ("unsupported_python", None, None, "cm2"),
        ("unmeasured_gpus", None, None, "ep1", "ep2"),
        ("not_audited", None, None, "gone"),
    }
    assert report["clean_hosts"] == []
    assert run.checked().says("STARTD_ATTRS is assigned, which discards Cooled")


def test_site_yml_deploys_nothing_that_puppet_would_purge(pool):
    run = ansible.deploy("--limit=ep1")
    assert run.says(f"Puppet purges {CONFIG_D}")
    assert run.status != 0
    assert state(pool.ep1) == pool.before["ep1"]


def test_a_role_alone_can_be_told_to_ignore_puppet(pool):
    play = {"hosts": "ep1", "gather_facts": False, "roles": ["poolwatch_attrs"]}
    (pool.files / "own.yml").write_text(json.dumps([play]))
    assert ansible.playbook(pool.files / "own.yml", "--check").says(f"Puppet purges {CONFIG_D}")
    ansible.playbook(pool.files / "own.yml", "--check", poolwatch_puppet_mode="ignore").checked()


def test_the_equivalent_variables_are_written_for_review(pool):
    (pool.files / "hiera.yaml").write_text(
        "htcondor::custom_machine_attribute: {Shelf: 9, Owner_: '\"lab\"', Site: '%{facts.site}'}"
    )
    from_puppet(pool, poolwatch_puppet_hiera=[str(pool.files / "hiera.yaml")]).checked()
    assert on_each(pool, state) == pool.before
    listed = (
        ansible.command("ansible-inventory", "-i", pool.files / "variables.yml", "--list", "--yaml").checked().output
    )
    groups = yaml.load(listed.replace("!unsafe", ""), yaml.SafeLoader)["all"]["children"]
    variables = {host: own for group in groups.values() for host, own in group["hosts"].items()}
    assert variables["ap1"] == {
        "poolwatch_attrs_record": ["Machine", "Rack"],
        "poolwatch_attrs_enforce": True,
        "poolwatch_attrs_history_length": 3,
    }
    assert variables["ep1"] == {"poolwatch_attrs_slot": {"Rack": "row {{ 4 }}", "Shelf": 2, "Owner_": "lab"}}
    notes = (pool.files / "variables.yml").read_text()
    assert all(word in notes for word in ('"gpu ads"', '"osg-ads"', "Busy", "Department", "Site"))


@pytest.mark.long
def test_coexisting_survives_puppets_next_run_and_rolls_back(pool):
    owned = puppet.MANIFEST + "file { '/etc/condor/condor_config': mode => '0644' }\n"
    puppet.apply(pool.ep1, owned)
    refused = ansible.module("ep1", "puppet_handover", step="coexist")["msg"]
    assert "htcondor::custom_knobs:\n  LOCAL_CONFIG_DIR: /etc/poolwatch/condor.d" in refused
    puppet.apply(
        pool.ep1,
        owned
        + f"file {{ '{CONFIG_D}/60_custom_knobs.config': content => 'LOCAL_CONFIG_DIR = /etc/poolwatch/condor.d' }}",
    )
    with_dead = ("-i", pool.files / "hosts.yml", "--limit=ap1,ep1,gone")
    with file_replaced(pool.ap1, "/etc/cron.d/osg-ads", "# an old publisher\n"):
        run = from_puppet(pool, *with_dead, poolwatch_puppet_mode="coexist", poolwatch_puppet_remove_cron=OLD_CRON)
        assert pool.ap1.succeeds("test -e /etc/cron.d/osg-ads")
    assert run.checked().says("no cron entry is retired"), run
    assert run.says("playbooks/from_puppet.yml --limit gone"), run
    assert all(
        "Applied catalog" in said for said in on_each(pool, lambda host: host.run(puppet.AGENT), NAMES[1:]).values()
    )
    assert ansible.deploy("--limit=ap1,ep1").checked().hosts_with("changed") == set()
    assert pool.ep1.run("condor_config_val STARTD_ATTRS").startswith("Rack Shelf, Busy SLOT_INFO Poolwatch")
    ansible.playbook("playbooks/rollback.yml", LIMIT).checked()
    puppet.apply(pool.ep1)
    assert on_each(pool, state) == pool.before


def test_a_change_that_poolwatch_did_not_make_fails_the_comparison(pool):
    ansible.module("ep2", "puppet_handover", step="coexist")
    with file_replaced(pool.ep2, f"{CONFIG_D}/50-meanwhile", "START = false\n"):
        assert "START was 'True' and is 'false'" in ansible.module("ep2", "puppet_handover", step="compare")["msg"]


def test_a_failed_canary_leaves_puppet_enabled_on_later_batches(pool):
    (pool.files / "order.yml").write_text("condor_execute_points: {hosts: {ep2: null, ep1: null}}")
    variables = {"poolwatch_puppet_mode": "take_over", "poolwatch_puppet_output": str(pool.files / "unused.yml")}
    arguments = ["-i", pool.files / "order.yml", *ansible.INVENTORY, "--limit=ep1,ep2", "-e", json.dumps(variables)]
    with file_replaced(pool.ep2, f"{CONFIG_D}/zz-late", "STARTD_ATTRS = Other\n"):
        run = ansible.command("ansible-playbook", *arguments, "playbooks/from_puppet.yml")
    assert run.hosts_with("failed") == {"ep2"}, run
    assert state(pool.ep1) == pool.before["ep1"]


@pytest.mark.long
def test_taking_over_waits_for_a_run_and_leaves_no_cycle_without_ads(pool):
    jobs.submit(pool.ap1.as_user("alice"), 2, **jobs.WANTS_GPU, **jobs.NEVER_STARTS)
    puppet.apply(
        pool.ep1, puppet.MANIFEST + "file { '/etc/cron.d': recurse => true, purge => true, ignore => '[!p]*' }"
    )
    pool.cm.run("/usr/local/bin/old-ads; touch /run/slow")
    with cron_hurried(pool.cm, pool.ep1, and_accounts=True), ThreadPoolExecutor() as background:
        agent = background.submit(pool.cm.run, puppet.AGENT)
        wait_for(lambda: pool.cm.succeeds("pgrep -f '[w]hile .* /run/slow'"), "Puppet's run")
        variables = {
            "poolwatch_puppet_mode": "take_over",
            "poolwatch_puppet_remove_cron": OLD_CRON,
            "poolwatch_limits_volumes": [{"name": "disk", "path": "/shared/volume1", "host": "ep1"}],
        }
        taking = background.submit(from_puppet, pool, **variables)
        wait_for(lambda: pool.cm.succeeds("test -e /var/cache/puppet/state/agent_disabled.lock"), "the lock")
        assert not pool.cm.succeeds("sleep 2; test -e /opt/poolwatch")
        pool.cm.run("rm /run/slow")
        assert "Applied catalog" in agent.result()
        wait_for(
            taking.done, "the playbook", 200, unless=lambda: not jobs.custom_ads(pool.cm, "GpuSubmitter") and "no ads"
        )
    taking.result().checked()
    assert jobs.custom_ads(pool.cm, "GpuSubmitter")["alice@pool.test"]["IdleJobs"] == 2
    assert "now managed by poolwatch" in pool.cm.attempt(puppet.AGENT).stdout
    crontab = pool.cm.run("crontab -l; ls /etc/cron.d")
    assert ("old-ads" in crontab, "osg-ads" in crontab, "Puppet Name: backup" in crontab) == (False, False, True)


@pytest.mark.long
def test_removing_gives_everything_back_and_breaks_no_queued_job(pool):
    alice = pool.ap1.as_user("alice")
    queued = jobs.submit(alice, arguments="0", hold="true")
    ansible.playbook("playbooks/remove.yml", LIMIT).checked()
    assert on_each(pool, state) == pool.before
    assert (
        jobs.custom_ads(pool.cm, "PoolwatchHeartbeat") == jobs.custom_ads(pool.cm, "GpuSubmitter", "Accessible") == {}
    )
    assert not pool.cm.attempt(
        "ls -d /opt/poolwatch /etc/poolwatch /var/lib/poolwatch* /usr/local/bin/poolwatch; id poolwatch"
    ).stdout
    alice.run(f"condor_release {queued}")
    assert jobs.finished(alice, queued)["ExitCode"] == 0
    assert ansible.playbook("playbooks/remove.yml", LIMIT).checked().hosts_with("changed") == set()
