"""The condor_config module by itself."""

import pytest

from lab import ansible
from lab.meddling import CONFIG_D, daemon_pids, reconfigure, service_stopped, site_config

PATH = f"{CONFIG_D}/60-trial.conf"


def configure(host, *options, **arguments):
    return ansible.module(host, "condor_config", *options, **{"name": "60-trial.conf", "daemon": "schedd", **arguments})


@pytest.fixture
def schedd(hosts):
    """An access point with a good drop-in."""
    assert not configure("ap2", settings={"TRIAL": "good"})["failed"]
    return hosts.ap2


def test_the_running_daemon_has_the_value_and_is_not_restarted(schedd):
    pids = daemon_pids(schedd)
    result = configure("ap2", settings={"TRIAL": "5$ # off"}, expressions={"TRIAL_RULE": "Cpus > 1"})
    assert (result["changed"], result["running"]) == (True, True)
    assert schedd.run("condor_config_val -schedd TRIAL TRIAL_RULE").splitlines() == ["5$ # off", "Cpus > 1"]
    assert daemon_pids(schedd) == pids
    info = ansible.module("ap2", "condor_config_info", names=["TRIAL", "NO_SUCH"], daemon="schedd")["settings"]
    assert info["TRIAL"] == {"value": "5$ # off", "live": "5$ # off", "source": f"{PATH}, line 2", "set_as": "TRIAL"}
    assert info["NO_SUCH"]["source"] == ""


def test_an_expression_that_does_not_parse_never_lands(schedd):
    before = schedd.run(f"stat -c %i.%Y {PATH}")
    result = configure("ap2", expressions={"START_LOCAL_UNIVERSE": "1 +"})
    assert "START_LOCAL_UNIVERSE = 1 + does not parse" in result["msg"]
    assert schedd.run(f"stat -c %i.%Y {PATH}") == before


def test_the_old_file_is_back_if_the_daemon_does_not_take_the_new(schedd):
    with site_config(schedd, "SCHEDD.DENY_ADMINISTRATOR = *\nSCHEDD.DENY_WRITE = *", reconfig=False):
        reconfigure(schedd)
        result = configure("ap2", settings={"TRIAL": "new"}, timeout=1)
    schedd.run(f"kill -HUP {daemon_pids(schedd)['condor_schedd']}")
    assert f"{PATH} is as it was before" in result["msg"]
    assert "TRIAL = good" in schedd.run(f"cat {PATH}")


def test_a_daemon_that_is_behind_its_files_is_reconfigured(schedd):
    schedd.run(f"sed -i s/good/edited/ {PATH}")
    assert configure("ap2", settings={"TRIAL": "edited"})["changed"]
    assert schedd.run("condor_config_val -schedd TRIAL") == "edited"


def test_a_broken_site_configuration_is_reported(schedd):
    with site_config(schedd, "if\nnonsense", reconfig=False):
        result = configure("ap2", settings={"TRIAL": "new"})
    assert "HTCondor cannot read its configuration" in result["msg"]
    assert "50-test.config" in result["msg"]


def test_absent_removes_the_file_and_the_value(schedd):
    assert "-TRIAL = good" in configure("ap2", "--diff", "--check", state="absent")["printed"]
    assert schedd.succeeds(f"test -e {PATH}")
    assert configure("ap2", state="absent")["changed"]
    assert not schedd.succeeds(f"test -e {PATH}")
    assert "good" not in schedd.attempt("condor_config_val -schedd TRIAL").stdout


def test_a_stopped_htcondor_is_configured_and_left_stopped(hosts):
    with service_stopped(hosts.ep2, "condor", ready="condor_status -direct $(hostname)"):
        run = ansible.playbook("site.yml", "--limit=ep2", poolwatch_attrs_slot={"Rack": 9}).checked()
        assert run.hosts_with("changed") == {"ep2"}
        assert daemon_pids(hosts.ep2) == {}
    assert hosts.ep2.run("condor_config_val -startd Rack") == "9"
