"""Each way of installing, tried outside the checkout. The tests run in order."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab import ansible, jobs, terminal
from lab.dag_cases import dag_of, described
from lab.dags import Dag

COMPLETION = "/usr/local/share/bash-completion/completions/poolwatch"


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed."""
    copy = tmp_path_factory.mktemp("source") / "poolwatch"
    shutil.copytree(ansible.ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@pool.test", "commit", "-qm", "Test", cwd=copy)
    return copy


def install_collection(source, directory):
    env = {
        "ANSIBLE_COLLECTIONS_PATH": str(directory / "collections"),
        "ANSIBLE_HOME": str(directory),
        "ANSIBLE_PIPELINING": "1",
    }
    ansible.command("ansible-galaxy", "collection", "install", source, "--offline", env=env, cwd=directory).checked()
    return lambda *arguments: ansible.command("ansible-playbook", *arguments, env=env, cwd=directory).checked()


def test_a_tarball_deploys_from_an_ini_inventory(hosts, repository, tmp_path):
    ansible.command("ansible-galaxy", "collection", "build", repository, cwd=tmp_path).checked()
    playbook = install_collection(next(tmp_path.glob("*.tar.gz")), tmp_path)
    assert "inventory/" not in run("tar", "tf", next(tmp_path.glob("*.tar.gz")))
    groups = "".join(
        f"[condor_{group}]\r\ncm2\r\n" for group in ("central_managers", "access_points", "execute_points")
    )
    (tmp_path / "hosts.ini").write_text(
        groups + '[all:vars]\npoolwatch_attrs_record="Arch, arch OpSys"\npoolwatch_attrs_enforce=yes\n'
    )
    shutil.copytree(ansible.ROOT / "inventory/lab/group_vars", tmp_path / "group_vars")
    access = tmp_path / "group_vars/all.yml"
    access.write_text(access.read_text().partition("\npoolwatch_")[0])
    assert playbook("-i", "hosts.ini", "poolwatch.htcondor.site", "--skip-tags=verify").hosts_with("changed") == {"cm2"}
    assert (
        hosts.cm2.run("condor_config_val SYSTEM_JOB_MACHINE_ATTRS")
        == "Cpus,SlotWeight Arch OpSys GLIDEIN_ResourceName PoolwatchCgroups GPUs_DeviceName"
    )
    assert hosts.cm2.run("poolwatch ads publish 2>&1") == ""
    assert hosts.cm2.succeeds(f"test -f {COMPLETION}")
    assert playbook("-i", "hosts.ini", "poolwatch.htcondor.remove").hosts_with("changed") == {"cm2"}
    assert not hosts.cm2.succeeds("ls -d /usr/local/share/bash-completion")


def test_a_user_presses_tab_on_an_access_point(hosts):
    typed = f"python3 - {COMPLETION} 'poolwatch wh' 'poolwatch dag rep' 'poolwatch load -allu'"
    completed = hosts.ap1.as_user("alice").run(typed, Path(terminal.__file__).read_text())
    assert json.loads(completed) == ["poolwatch why ", "poolwatch dag report ", "poolwatch load -allusers "]


@pytest.mark.long
def test_a_git_url_deploys_and_a_role_in_anothers_playbook_is_rolled_back(hosts, repository, tmp_path):
    playbook = install_collection(f"git+file://{repository}", tmp_path)
    site = playbook(*ansible.INVENTORY, "poolwatch.htcondor.site", "--limit=cm2", "--skip-tags=verify")
    assert site.hosts_with("changed") == {"cm2"}
    role = {"role": "poolwatch.htcondor.poolwatch_attrs"}
    play = {
        "hosts": "ep2",
        "gather_facts": False,
        "roles": [
            {**role, "poolwatch_attrs_slot": {"Mine": 1}},
            {**role, "poolwatch_attrs_slot": {"Mine": 2}, "tags": ["never", "mine"]},
        ],
    }
    (tmp_path / "own.yml").write_text(json.dumps([play]))
    playbook(*ansible.INVENTORY, "own.yml")
    assert hosts.cm.run("condor_status -pool cm ep2.pool.test -af Mine") == "1"
    assert playbook(*ansible.INVENTORY, "own.yml", "--tags=mine", "--check", "--diff").says("+Mine = 2")
    playbook(*ansible.INVENTORY, "poolwatch.htcondor.rollback", "--limit=ep2")
    assert hosts.ep2.run("condor_config_val -startd STARTD_ATTRS").split()[-1].startswith("Poolwatch")


@pytest.mark.long
def test_a_single_host_with_several_pythons_deploys_to_itself(hosts, repository):
    """The CE is a whole pool by itself. Its python3 loses the bindings, which its python3.N still has."""
    host = hosts.ce1
    needed = "ansible ansible_core-* jinja2 jinja2-* markupsafe packaging resolvelib yaml"
    for directory, names, target in ((Path(yaml.__file__).parents[1], needed, "lib"), (repository, "*", "checkout")):
        packed = run("sh", "-c", f"tar c --exclude=__pycache__ --exclude='*.so' {names} | base64", cwd=directory)
        host.run(f"mkdir -p /srv/{target} && base64 -d | tar x -C /srv/{target}", packed)
    groups = "".join(
        f"[condor_{group}]\nlocalhost\n" for group in ("central_managers", "access_points", "execute_points")
    )
    host.write(
        "/srv/hosts",
        groups + "[all:vars]\nansible_python_interpreter=/usr/bin/python3\npoolwatch_attrs_slot={'Rack': 1}\n",
    )
    python = host.run("readlink -f /usr/bin/python3")
    host.run(
        "rm /usr/bin/python3; cat > /usr/bin/python3; chmod 755 /usr/bin/python3", f'#!/bin/sh\nexec {python} -S "$@"\n'
    )
    playbook = (
        f"cd /srv/checkout; LC_ALL=C.UTF-8 PYTHONPATH=/srv/lib {python} -m ansible playbook -c local -i /srv/hosts"
    )
    host.run(f"{playbook} site.yml --skip-tags=verify")
    assert host.run("head -1 /usr/local/bin/poolwatch; poolwatch ads publish 2>&1") == f"#!{python} -I"
    assert host.run("condor_config_val Rack; condor_config_val -schedd JobMachineAttrsHistoryLength").split() == [
        "1",
        "5",
    ]
    host.run(f"{playbook} playbooks/remove.yml; ln -sf {python} /usr/bin/python3")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_researcher_installs_with_pip_and_needs_no_admin(queues, repository, tmp_path, source):
    """pip runs here, since the pool's hosts have no package index. The user gets what it installed."""
    pip = (sys.executable, "-m", "pip", "-q", "--disable-pip-version-check")
    if source == "wheel":
        run(*pip, "wheel", repository, "-w", tmp_path)
    run(*pip, "install", "--target", tmp_path / "own", next(tmp_path.glob("*.whl"), f"git+file://{repository}"))
    assert run(
        sys.executable,
        "-c",
        "import runpy, sys; sys.path[0] = 'own'; sys.argv[1:] = ['--version']; runpy.run_path('own/bin/poolwatch', run_name='__main__')",
        cwd=tmp_path,
    ).startswith("poolwatch 0.")
    assert "complete " in (tmp_path / "own/share/bash-completion/completions/poolwatch.bash").read_text()
    bob = queues.ap1.as_user("bob")
    bob.run("rm -rf own; base64 -d | tar xz", run("sh", "-c", "tar cz own | base64", cwd=tmp_path))
    own = "PYTHONPATH=/home/bob/own python3 -m poolwatch"
    job = jobs.submit(bob, hold="true")
    assert bob.run(f"{own} usage --html use.html >/dev/null; grep -c 'function bars' use.html") == "1"
    assert bob.json(f"{own} load {job} --json")["jobs"][0]["status"] == "held"
    assert bob.run(f"{own} run --output /tmp/bob-{source} -- echo hello; ls /tmp/bob-{source}").startswith(
        "hello\necho."
    )
    if source == "wheel":
        dag = Dag(bob, "/home/bob/pip", dag_of({"only": described()})).submit(f"{own} dag submit --interval 1")
        assert dag.verdict() == 0
        assert "1 sampled" in dag.run(f"{own} dag report work.dag --html page.html")
