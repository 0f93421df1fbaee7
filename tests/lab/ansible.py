"""Run playbooks and modules against the pool, as an admin would."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .topology import STATE

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("LAB_ANSIBLE") or Path(sys.executable).parent)
INVENTORY = ["-i", ROOT / "inventory/lab", "-i", STATE / "hosts.json"]


@dataclass(frozen=True, repr=False)
class Run:
    status: int
    output: str

    def __repr__(self):
        return self.output[-2500:]

    def says(self, text):
        """Ansible wraps long messages."""
        return text in " ".join(self.output.split())

    def hosts_with(self, column):
        recap = re.findall(rf"^(\S+) +: ok=.*\b{column}=(\d+)", self.output, re.MULTILINE)
        return {host for host, count in recap if count != "0"}

    def checked(self):
        assert self.status == 0, self
        return self


changed = set()  # the hosts that Ansible has changed, until someone clears it


def command(tool, *arguments, env=None, cwd=ROOT):
    done = subprocess.run(
        [TOOLS / tool, *arguments],
        cwd=cwd,
        env={**os.environ, "ANSIBLE_NOCOLOR": "1", "PYTHONWARNINGS": "ignore", **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    run = Run(done.returncode, done.stdout)
    changed.update(run.hosts_with("changed"))
    return run


def playbook(name, *options, **variables):
    return command("ansible-playbook", *INVENTORY, name, "-e", json.dumps(variables), *options)


def deploy(*options, **variables):
    """site.yml without its wait for cron, and in one batch unless told otherwise."""
    return playbook("site.yml", "--skip-tags=verify", *options, **{"poolwatch_rollout_batches": "100%", **variables})


def module(host, module_name, *options, **arguments):
    """The module's result, with Ansible's own output under "printed"."""
    env = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
    run = command("ansible", *INVENTORY, host, "-m", module_name, "-a", json.dumps(arguments), *options, env=env)
    outcome = re.search(rf"^{host} \| (\S+) => (\{{.*^\}})", run.output, re.MULTILINE | re.DOTALL)
    assert outcome, run
    return {**json.loads(outcome[2]), "failed": outcome[1] == "FAILED!", "printed": run.output}
