"""site.yml on converged execute points, against `ansible -m ping`, and the controller's cost of a plan."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lab import ansible

from . import stage
from .measuring import timed

VARIABLES = {"poolwatch_limits_volumes": [{"name": "scratch", "path": "/shared/volume1"}]}
HOSTS = 100
ROUNDS = 3
PLANNED = (1, 1250, 2500, 5000)

PLAN_ONLY = """
- ansible.builtin.import_playbook: {root}/playbooks/parts/plan.yml
- hosts: condor_execute_points
  gather_facts: false
  tasks:
    - poolwatch_plan: {{roles: [attrs, limits], play: execute_point, pool: "{{{{ __poolwatch_pool }}}}"}}
      register: __poolwatch_plan
"""


def inventory(scratch, count, variables):
    path = Path(scratch, "hosts.json")
    path.write_text(json.dumps({"condor_execute_points": {"hosts": {f"node{n}": variables(n) for n in range(count)}}}))
    return ["-i", path, "--limit=node*"]


def against_ping(scratch, label, ssh_options):
    """The hosts share two containers, each over a connection of its own."""
    hosts = inventory(
        scratch, HOSTS, lambda n: {"ansible_host": f"ep{n % 2 + 1}", "ansible_ssh_extra_args": ssh_options(n)}
    )

    def ping():
        ansible.command("ansible", *ansible.INVENTORY, *hosts, "all", "--become", "-m", "ping").checked()

    def converge():
        assert not ansible.playbook("site.yml", *hosts, **VARIABLES).checked().hosts_with("changed")

    ping()
    peer, own = map(statistics.median, zip(*((timed(ping), timed(converge)) for _ in range(ROUNDS))))
    print(f"  {HOSTS} hosts, {label}: site.yml {own:.1f} s, ping {peer:.1f} s, ratio {own / peer:.2f}", flush=True)


def plan(scratch, count):
    """Every host has variables of its own, so that none shares another's check."""
    hosts = inventory(scratch, count, lambda n: {"poolwatch_attrs_slot": {"Rack": n}})
    playbook = Path(scratch, "plan.yml")
    playbook.write_text(PLAN_ONLY.format(root=ansible.ROOT))
    command = [ansible.TOOLS / "ansible-playbook", *ansible.INVENTORY, *hosts, playbook, "-e", json.dumps(VARIABLES)]
    started, quiet = time.monotonic(), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=ansible.ROOT, **quiet).pid, 0)
    assert status == 0
    print(f"  A plan for {count:5} hosts: {time.monotonic() - started:6.1f} s, {usage.ru_maxrss >> 10} MB", flush=True)


def main():
    ansible.deploy(**VARIABLES).checked()
    stage.pause_cron()
    with tempfile.TemporaryDirectory() as scratch:
        against_ping(scratch, "new connections", lambda n: "-o ControlPath=none")
        against_ping(scratch, "open connections", lambda n: f"-o ControlPath={scratch}/{n}")
        for count in PLANNED:
            plan(scratch, count)
