"""The oldest and the newest ansible-core, which `make integration` installs from tests/versions."""

import json
import re
import sys
from pathlib import Path

import pytest

from lab import ansible
from lab.limits import in_force
from lab.meddling import cron_hurried

pytestmark = pytest.mark.long

LIMIT = "--limit=cm,ap1,ep1"


@pytest.fixture(params=["oldest-ansible", "newest"])
def version(request, hosts, monkeypatch):
    tools = Path(sys.prefix, "versions", request.param, "bin")
    assert tools.is_dir(), "run `make integration`, which installs it"
    monkeypatch.setattr(ansible, "TOOLS", tools)
    wanted = (
        (ansible.ROOT / f"tests/versions/{request.param}.txt").read_text().partition("ansible-core==")[2].split()[0]
    )
    assert ansible.command("ansible", "--version").says(f"[core {wanted}]")
    return wanted


def advertised(hosts):
    return hosts.cm.run("condor_status -pool cm ep1.pool.test -af Ansible")


def test_a_checkout_deploys_to_bare_hosts_and_verifies(hosts, version):
    ansible.playbook("playbooks/remove.yml", LIMIT).checked()
    variables = {
        "poolwatch_attrs_slot": {"Ansible": version},
        "poolwatch_limits_volumes": [{"name": "disk", "path": "/shared/volume1"}],
    }
    with cron_hurried(hosts.cm, and_accounts=True):
        run = ansible.playbook("site.yml", LIMIT, **variables).checked()
    assert run.hosts_with("changed") == {"cm", "ap1", "ep1"}
    of_its_own_task = "Using a mapping for"  # 2.16 warns of the task with which it checks a role's arguments
    assert re.findall(rf"DEPRECATION WARNING\]: (?!{of_its_own_task}).*", run.output) == []
    assert (advertised(hosts), in_force(hosts, "disk")) == (version, 1000 * 1024)


def test_the_built_collections_role_follows_the_tags_of_anothers_playbook(hosts, version, tmp_path):
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path), "ANSIBLE_HOME": str(tmp_path), "ANSIBLE_PIPELINING": "1"}
    ansible.command(
        "ansible-galaxy", "collection", "install", ansible.ROOT, "--offline", env=env, cwd=tmp_path
    ).checked()

    def run(value, tags, *options):
        role = {"role": "poolwatch.htcondor.poolwatch_attrs", "poolwatch_attrs_slot": {"Ansible": value}, "tags": tags}
        (tmp_path / "own.yml").write_text(json.dumps([{"hosts": "ep1", "gather_facts": False, "roles": [role]}]))
        done = ansible.command("ansible-playbook", *ansible.INVENTORY, "own.yml", *options, env=env, cwd=tmp_path)
        return done.checked()

    run("always", ["always"], "--tags=other")
    run("other", ["mine"], "--tags=other,attrs")
    run("never", ["never", "mine"])
    verified = run("always", [], "--tags=verify")
    assert (advertised(hosts), verified.hosts_with("changed")) == ("always", set())
    assert re.search(r"only verifies\] \**\nok: \[ep1\]", verified.output), verified
    run("mine", ["never", "mine"], "--tags=mine", "--skip-tags=attrs")
    assert advertised(hosts) == "mine"
