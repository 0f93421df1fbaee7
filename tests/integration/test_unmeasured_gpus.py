"""The audit and `health` name an execute point whose GPUs nobody measures, until their fix is pasted."""

import json
import re
from pathlib import Path

import pytest

from lab import ansible, execute_points
from lab.meddling import file_replaced, site_config
from lab.waiting import wait_for

EP2, MONITOR = "ep2.pool.test", "/usr/local/bin/gpu-monitor"
FOUND_BY_DEFAULT = f"MACHINE_RESOURCE_GPUs =\nGPU_DISCOVERY_EXTRA = -simulate:1,2\nGPU_MONITOR = {MONITOR}"

# So as not to wait five minutes for a startd to be old enough.
AN_HOUR_OLD = """condor_status -pool $(hostname) -constraint 'Machine == "%s"' -long | sed -E \\
  -e 's/^(DaemonStartTime = ).*/\\1'$(($(date +%%s) - 3600))/ -e 's/^((Name|Machine) = ".*)ep2/\\1aged/' > /tmp/aged.ad
condor_advertise -pool $(hostname) UPDATE_STARTD_AD /tmp/aged.ad"""


def audit():
    findings = ansible.module("ep2", "condor_audit", needs_program=False)["findings"]
    return [each for each in findings if each["kind"] in ("unmeasured_gpus", "unreadable")]


def health(hosts, *options):
    hosts.cm.run(AN_HOUR_OLD % EP2)
    return hosts.cm.as_user("bob").attempt(" ".join(["poolwatch health --pool cm", *options]))


def named(hosts):
    return set(json.loads(health(hosts, "--json").stdout)["unmeasured_gpus"]) - {"ep1.pool.test"}


@pytest.mark.long
def test_they_are_named_until_the_fix_is_pasted(hosts):
    script = (Path(ansible.__file__).parent / "gpu_monitor.py").read_text()
    simulated = f"""condor_status -pool $(hostname) -constraint 'Machine == "{EP2}"' -af AssignedGPUs | grep GPU-a"""
    try:
        with file_replaced(hosts.ep2, MONITOR, script), site_config(hosts.ep2, FOUND_BY_DEFAULT, reconfig=False):
            hosts.ep2.run(f"chmod 755 {MONITOR}")
            execute_points.restart(hosts.ep2)
            wait_for(lambda: hosts.cm.succeeds(simulated), "the simulated GPUs")
            assert named(hosts) == {"aged.pool.test"}  # and not ep2 itself, which has only just started
            said, (finding,) = health(hosts), audit()
            assert said.stdout.splitlines()[-1].startswith("NOTE - nobody measures the GPUs of")
            assert "GPUs" not in str(json.loads(health(hosts, "--json").stdout)["findings"])
            fix = re.search("`(.*?)`", finding["fix"])[1]
            assert f"`{fix}`" in said.stdout

            with site_config(hosts.ep2, f"{fix}\nGPU_MONITOR = /bin/true", "51-test.config"):
                assert audit() == []
                hosts.ep2.run("touch -d -1hour $(condor_config_val STARTD_ADDRESS_FILE)")
                assert "their monitor gives no readings" in audit()[0]["message"]
            with site_config(hosts.ep2, fix, "51-test.config"):
                wait_for(lambda: not named(hosts), "the monitor's readings")
                hosts.ep2.run("touch -d -1hour $(condor_config_val STARTD_ADDRESS_FILE)")
                assert audit() == []
    finally:
        execute_points.withdraw('Machine == "aged.pool.test"')
        hosts.cm.attempt("poolwatch ads retire aged.pool.test")  # if a cycle saw it
        execute_points.restart(hosts.ep2)
