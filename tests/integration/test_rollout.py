"""Batches, dead hosts, runs that are cut short, rolling back, and changes by hand."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import ansible, jobs
from lab.limits import becomes
from lab.meddling import CONFIG_D, collector_reconfigured_at, cron_hurried, cron_stopped, file_replaced, reconfigure
from lab.waiting import wait_for


def rack(host):
    return host.attempt("condor_config_val -startd Rack").stdout.strip()


def test_a_canary_that_fails_stops_the_rollout(hosts):
    with file_replaced(hosts.ep1, f"{CONFIG_D}/zz-late", "STARTD_ATTRS = Other\n"):
        run = ansible.deploy("--limit=ep1,ep2", poolwatch_attrs_slot={"Rack": 1}, poolwatch_rollout_batches=[1, "100%"])
    assert (run.status != 0, run.hosts_with("failed"), rack(hosts.ep2) == "1") == (True, {"ep1"}, False)


def test_dead_execute_points_are_listed_and_stop_nothing(hosts, tmp_path):
    dead = {name: {"ansible_host": "127.0.0.1", "ansible_port": 1} for name in ("ep0", "ep9")}
    (tmp_path / "dead.json").write_text(json.dumps({"condor_execute_points": {"hosts": dead}}))
    arguments = ["-i", tmp_path / "dead.json", *ansible.INVENTORY, "site.yml", "--limit=condor_execute_points"]
    run = ansible.command("ansible-playbook", *arguments, "-e", '{"poolwatch_attrs_slot": {"Rack": 2}}').checked()
    assert [rack(hosts.ep1), rack(hosts.ep2)] == ["2", "2"]
    assert run.says("site.yml --limit ep0,ep9"), run


def state(hosts):
    look = "condor_config_val -dump | grep -v '^P*PID ='; cat /etc/cron.d/poolwatch-* /etc/poolwatch/*.json; poolwatch --version"
    live = {"ap1": "-schedd JobMachineAttrs", "ep1": "-startd STARTD_ATTRS", "cm": "-collector UID_DOMAIN"}
    return {name: getattr(hosts, name).attempt(f"{look}; condor_config_val {ask}").stdout for name, ask in live.items()}


@pytest.mark.long
def test_a_killed_upgrade_is_finished_by_the_next_run_and_rolled_back_whole(hosts, tmp_path):
    limit = "--limit=cm,ap1,ep1"
    ansible.deploy(limit, poolwatch_attrs_slot={"Rack": 2}).checked()
    before = state(hosts)
    newer = shutil.copytree(
        ansible.ROOT, tmp_path / "newer", symlinks=True, ignore=shutil.ignore_patterns(".*", "tests")
    )
    with (newer / "src/poolwatch/__init__.py").open("a") as source:
        source.write("# a newer release\n")
    variables = {
        "poolwatch_attrs_record": ["Shelf"],
        "poolwatch_attrs_slot": {"Shelf": 1},
        "poolwatch_jobs_stalled": False,
    }
    arguments = [*ansible.INVENTORY, "site.yml", limit, "--skip-tags=verify", "-e", json.dumps(variables)]
    hosts.cm.run("poolwatch load publish")
    program = ansible.TOOLS / "ansible-playbook"
    with subprocess.Popen(
        [program, *arguments], cwd=newer, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
    ) as first:
        wait_for(lambda: not hosts.cm.succeeds("test -e /etc/cron.d/poolwatch-load"), "the central manager to change")
        os.killpg(first.pid, signal.SIGKILL)
    assert state(hosts)["ep1"] == before["ep1"]
    ansible.command("ansible-playbook", *arguments, cwd=newer).checked()
    assert all(now != before[name] for name, now in state(hosts).items())
    assert jobs.custom_ads(hosts.cm, "PoolwatchHeartbeat", 'Job == "load"') == {}
    assert ansible.playbook("playbooks/rollback.yml").checked().hosts_with("changed") == {"cm", "ap1", "ep1"}
    assert state(hosts) == before
    assert hosts.cm.run("poolwatch load publish 2>&1") == ""


@pytest.mark.long
def test_two_collectors_are_never_reconfigured_in_the_same_second(hosts):
    """Each would then wait 20 s for the other, and answer nobody."""
    before = 0
    for playbook in ("playbooks/remove.yml", "site.yml", "playbooks/rollback.yml"):
        ansible.playbook(playbook, "--limit=cm,cm2", "--skip-tags=verify").checked()
        first, second = sorted(map(collector_reconfigured_at, (hosts.cm, hosts.cm2)))
        assert before < first <= second - 2, playbook
        before = second


THREE = "--limit=cm,ap1,ep1"
LIMITS = {
    "poolwatch_limits_volumes": [{"name": "disk", "path": "/shared/volume1"}],
    "poolwatch_ads_metrics": ["gangliad"],
}


@pytest.fixture(scope="module")
def limited(hosts):
    ansible.deploy(THREE, **LIMITS).checked()
    return hosts


def audit_and_verify(report):
    with ThreadPoolExecutor() as both:
        audit, verify = both.map(
            lambda name: ansible.playbook(f"playbooks/{name}.yml", THREE, poolwatch_audit_report=str(report), **LIMITS),
            ("audit", "verify"),
        )
    print(audit.checked().output[-6000:], verify.output[-8000:])
    assert audit.hosts_with("changed") == verify.hosts_with("changed") == set()
    findings = json.loads(report.with_suffix(".json").read_text())["findings"]
    return [each for each in findings if each["kind"] != "unmeasured_gpus"], audit, verify


@pytest.mark.long
def test_one_audit_and_one_verification_name_every_change_by_hand_until_their_fixes_are_followed(limited, tmp_path):
    cm, ap1, ep1 = limited.cm, limited.ap1, limited.ep1
    ours, late = f"{CONFIG_D}/99_poolwatch", f"{CONFIG_D}/zz-site.conf"
    ep1.run(f"sed -i 's/rack 4/rack 9/' {ours}-slot.conf; rm {ours}-claims.conf")
    ap1.run(f"sed -i 's/Length = 5/Length = 1/' {ours}-history.conf; echo MAX_JOBS_RUNNING=7 >> {ours}-dag.conf")
    ap1.run(f"echo >> /opt/poolwatch/current/poolwatch/units.py; echo 'SUBMIT_REQUIREMENT_NAMES = None' > {late}")
    cm.run(f"sed -i '$s/$/ eve@pool.test/' {ours}-collector.conf; sed -i 's/^[*]/7/' /etc/cron.d/poolwatch-usage")
    cm.run(f"printf '# ours\\nDISK_LIMIT = 5000\\n' > {late}")
    try:
        for host in (cm, ap1, ep1):
            host.run("condor_reconfig")
            reconfigure(host)
        becomes(limited, "disk", 5000)
        with cron_stopped(cm):
            findings, audit, verify = audit_and_verify(tmp_path / "edited")
    finally:
        ap1.run(f"rm {late}; condor_reconfig")
        cm.run(f"sed -i 2d {late}; condor_reconfig; rm {late}")
    with cron_hurried(cm, and_accounts=True):
        ansible.deploy(THREE, **LIMITS).checked()
        afterwards, clean_audit, clean_verify = audit_and_verify(tmp_path / "mended")
    assert sorted((*each["hosts"], each["kind"], each["file"]) for each in findings) == [
        ("ap1", "file_differs", f"{ours}-dag.conf"),
        ("ap1", "file_differs", f"{ours}-history.conf"),
        ("ap1", "file_differs", "/opt/poolwatch/current/poolwatch/units.py"),
        ("ap1", "list_assigned", late),
        ("ap1", "overridden_by_site", late),
        ("cm", "file_differs", f"{ours}-collector.conf"),
        ("cm", "file_differs", "/etc/cron.d/poolwatch-usage"),
        ("cm", "limit_overridden", late),
        ("ep1", "file_differs", f"{ours}-claims.conf"),
        ("ep1", "file_differs", f"{ours}-slot.conf"),
    ]
    for run in (audit, verify):
        assert run.says("the running negotiator has DISK_LIMIT = 5000")
        assert run.says(f"Where: {late}, line 2 Hosts: cm Fix: remove that line, and run condor_reconfig")
        assert run.says('`SLOT_INFO = "rack 9"` stands where site.yml writes `SLOT_INFO = "rack 4"`')
    assert [each for each in findings if each["kind"] != "list_assigned" and not verify.says(each["message"])] == []
    assert (verify.says("[cron_not_running]"), verify.says("[not_recorded]")) == (True, True)
    assert verify.hosts_with("failed") == {"cm", "ap1", "ep1"}
    assert (afterwards, clean_verify.checked().says("0 findings on 3 hosts")) == ([], True)
    assert clean_audit.says(f"HTCondor: {cm.run('condor_config_val CONDOR_VERSION')} on 3 hosts Checked: Python;")
    assert all(run.says("the limits in the running negotiator (on 1)") for run in (clean_audit, clean_verify))


@pytest.mark.long
def test_a_converged_host_takes_few_remote_calls(limited):
    run = ansible.playbook("site.yml", "--check", "-vvv", THREE, **LIMITS).checked()
    calls = {name: run.output.count(f"<{name}> SSH: EXEC") for name in ("cm", "ap1", "ep1")}
    assert (run.hosts_with("changed"), run.says("poolwatch would change 0 of 3 hosts")) == (set(), True)
    assert calls == {"cm": 8, "ap1": 7, "ep1": 1}
