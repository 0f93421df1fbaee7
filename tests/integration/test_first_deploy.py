"""An admin's first run, on a pool with a job running. The tests run in order."""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from lab import ansible, jobs
from lab.meddling import (
    CONFIG_D,
    collector_reconfigured_at,
    cron_hurried,
    cron_stopped,
    daemon_pids,
    file_replaced,
    fingerprint,
)

MANAGED = ("cm", "cm2", "ap1", "ap2", "ep1", "ep2")


def each(pool, look):
    return {name: look(getattr(pool, name)) for name in MANAGED}


@pytest.fixture(scope="module")
def untouched(fresh):
    return each(fresh, fingerprint)


def check(metrics_directory):
    """With every feature on."""
    return ansible.playbook(
        "site.yml",
        "--check",
        "--diff",
        poolwatch_jobs_mail=True,
        poolwatch_ads_metrics=["textfile"],
        poolwatch_ads_metrics_directory=metrics_directory,
        poolwatch_limits_volumes=[{"name": "disk", "path": "/shared/volume1"}],
    )


def summary_of(run):
    summary = run.output[run.output.index("poolwatch would change") :].partition("\nTASK [")[0]
    print(summary)
    return summary


def test_one_check_names_every_missing_prerequisite_on_every_host(fresh, untouched):
    packages = "/usr/lib/python3/dist-packages"
    with ExitStack() as trouble:
        for host, package in (
            (fresh.cm, "htcondor2"),
            (fresh.cm, "jinja2"),
            (fresh.cm2, "jinja2"),
            (fresh.ap1, "htcondor2"),
        ):
            trouble.enter_context(file_replaced(host, f"{packages}/{package}/__init__.py", "raise ImportError"))
        trouble.enter_context(cron_stopped(fresh.cm2))
        trouble.enter_context(file_replaced(fresh.ep1, f"{CONFIG_D}/zz-late", "STARTD_ATTRS = A\nCLAIM_WORKLIFE = 9\n"))
        trouble.enter_context(file_replaced(fresh.ap2, f"{CONFIG_D}/zz-late", "SUBMIT_ATTRS = Other\n"))
        trouble.callback(fresh.cm.run, "chmod a+x /usr/sbin/sendmail")
        fresh.cm.run("chmod a-x /usr/sbin/sendmail")
        run = check("/nowhere")
    listed = [" ".join(each.split()) for each in re.split(r"\n +\d+\. ", summary_of(run))[1:]]
    expected = {
        "install the bindings": "cm, ap1",
        "install python3-jinja2": "cm, cm2",
        "install a mail server": "cm",
        "no directory /nowhere": "cm, cm2",
        "cron is not running": "cm2",
        "zz-late, line 1 overrides STARTD_ATTRS": "ep1",
        "zz-late, line 2 overrides CLAIM_WORKLIFE": "ep1",
        "zz-late, line 1 overrides SUBMIT_ATTRS": "ap2",
    }
    named = {
        said: sorted(host for each in listed if said in each for host in re.match("On (.*?):", each)[1].split(", "))
        for said in expected
    }
    assert named == {said: sorted(hosts.split(", ")) for said, hosts in expected.items()}
    assert (run.status, run.hosts_with("failed")) == (2, set(MANAGED) - {"ep2"})


def test_check_mode_shows_the_changes_and_writes_nothing(fresh, untouched):
    run = check("/srv").checked()
    summary = summary_of(run)
    _, managers, access_points, execute_points, not_tried = (" ".join(each.split()) for each in summary.split("\n\n"))
    assert "Reconfigured: collector, negotiator (on 1) " in managers
    assert "as poolwatch: ads, limits, load, machines, metrics, notify, pool, usage " in managers
    assert "as root: limits-apply " in managers
    assert "99_poolwatch-dag.conf, 99_poolwatch-history.conf, 99_poolwatch-submit.conf " in access_points
    assert "Reconfigured: schedd For jobs: [new] New jobs record Machine, OpSysAndVer, SLOT_INFO" in access_points
    assert "Reconfigured: startd For jobs: [new] A slot that ran a job with a limit (disk)" in execute_points
    assert (len(summary.splitlines()) < 60, not_tried.startswith("Not tried")) == (True, True)
    assert re.findall(r"TASK \[.*(waits for cron|has published|user's job)", run.output) == []
    assert run.hosts_with("changed") == set(MANAGED)
    assert run.says("+SUBMIT_ATTRS = $(SUBMIT_ATTRS) JobMachineAttrs JobMachineAttrsHistoryLength")
    assert run.says("+* * * * * poolwatch /usr/local/bin/poolwatch ads publish")
    assert each(fresh, fingerprint) == untouched


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"poolwatch_attrs_record": ["Slot Info"]}, "'Slot Info' is not an attribute name"),
        ({"poolwatch_attrs_slot": {"Rack": "4\nSTART = false"}}, "Rack: '4\\nSTART = false' has a newline"),
        ({"poolwatch_attrs_slot": {"Rack": "$(HOSTNAME)"}}, "which HTCondor takes for a macro"),
        (
            {"poolwatch_ads_submitter_types": {"Big": {"constraint": "Cpus >"}}},
            "Big.constraint: 'Cpus >' does not parse",
        ),
        ({"poolwatch_agent_token": "hunter2"}, "poolwatch_agent_token is not an IDTOKEN"),
        (
            {"poolwatch_atrs_record": "Machine"},
            "no variable poolwatch_atrs_record: the nearest is poolwatch_attrs_record",
        ),
        ({"poolwatch_limits_licenses": [{"name": "ARC/INFO", "command": ["lmutil"]}]}, "such as arc_info"),
    ],
)
def test_a_bad_variable_stops_the_run_before_any_host_changes(fresh, untouched, variables, message):
    run = ansible.playbook("site.yml", **variables)
    assert run.status != 0
    assert run.says(message) or run.says(message.replace("'", "''")), run
    assert each(fresh, fingerprint) == untouched


@pytest.fixture(scope="module")
def deployed(fresh):
    alice = fresh.ap1.as_user("alice")
    job = jobs.start(alice, **jobs.WANTS_GPU)
    pids = each(fresh, daemon_pids)
    with cron_hurried(and_accounts=True):  # the central managers' keeps the true time
        run = ansible.playbook("site.yml", poolwatch_attrs_canary=True, poolwatch_attrs_canary_user="bob").checked()
    return SimpleNamespace(job=job, pids=pids, run=run)


def test_no_daemon_restarts_and_the_running_job_goes_on(fresh, deployed):
    assert each(fresh, daemon_pids) == deployed.pids
    assert "condor_schedd" in deployed.pids["ap1"]
    assert jobs.ads(fresh.ap1, deployed.job, "JobStatus", "NumShadowStarts") == [{"JobStatus": 2, "NumShadowStarts": 1}]


def test_the_collectors_are_reconfigured_one_after_the_other(fresh, deployed):
    assert abs(collector_reconfigured_at(fresh.cm) - collector_reconfigured_at(fresh.cm2)) >= 2


@pytest.mark.parametrize("manager", ["cm", "cm2"])
def test_cron_alone_publishes_to_each_collector(fresh, deployed, manager):
    host = getattr(fresh, manager)
    (beat,) = jobs.custom_ads(host, "PoolwatchHeartbeat", 'Job == "ads"').values()
    assert beat["StartedByCron"] is True
    assert beat["Machine"] == f"{manager}.pool.test"
    assert jobs.custom_ads(host, "GpuSubmitter")["alice@pool.test"]["RunningJobs"] == 1


@pytest.mark.parametrize("access_point", ["ap1", "ap2"])
def test_the_canary_jobs_history_has_the_slot_attributes(fresh, deployed, access_point):
    wanted = ("MachineAttrMachine0", "MachineAttrSLOT_INFO0", "MachineAttrSlotWeight0", "MachineAttrCpus0")
    (job,) = jobs.ads(getattr(fresh, access_point), "bob", *wanted, tool="condor_history")
    assert job["MachineAttrMachine0"] in ("ep1.pool.test", "ep2.pool.test")
    assert [job[name] for name in wanted[1:]] == ["rack 4", 1, 1]


def test_no_system_setting_is_touched(fresh, deployed):
    assert "SYSTEM_" not in fresh.ap1.run("cat /etc/condor/config.d/*poolwatch*")
    assert fresh.ap1.run("condor_config_val -schedd SYSTEM_JOB_MACHINE_ATTRS") == "Cpus,SlotWeight"


def test_a_second_run_changes_nothing(fresh, deployed):
    def look(shell):
        return {line for line in fingerprint(shell) if not line.startswith("/var/lib/poolwatch/")}

    before = each(fresh, look)
    assert ansible.deploy().checked().hosts_with("changed") == set()
    ansible.changed.clear()
    assert each(fresh, look) == before


def test_the_token_is_private_and_only_the_collector_takes_it_for_a_daemon(fresh, deployed):
    assert not fresh.cm.as_user("alice").succeeds("cat /etc/poolwatch/tokens.d/poolwatch")
    env = "_CONDOR_SEC_TOKEN_DIRECTORY=/etc/poolwatch/tokens.d _CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS"
    publisher = fresh.cm.as_user("poolwatch")
    assert publisher.succeeds(f"{env} condor_ping -type collector DAEMON")
    assert not publisher.succeeds(f"{env} condor_ping -type collector ADMINISTRATOR")
    assert publisher.succeeds(f"{env} condor_ping -type schedd -name ap1.pool.test READ")
    assert not publisher.succeeds(f"{env} condor_ping -type schedd -name ap1.pool.test DAEMON")
