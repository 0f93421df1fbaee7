"""From the last release to this one and back, with a job and monitored DAGs running. The tests run in order."""

import json

import pytest

import poolwatch
import releases
from lab import ansible, jobs, sites
from lab.dag_cases import dag_of, described
from lab.dags import Dag
from lab.limits import becomes, in_force
from lab.meddling import cron_hurried, daemon_pids
from lab.waiting import wait_for

NAMES = ("cm", "ap1", "ap2", "ep1")
VARIABLES = {
    "poolwatch_limits_volumes": [{"name": "scratch", "path": "/shared/volume1", "unit": "MiB", "host": "ep1"}],
    "poolwatch_rollout_batches": "100%",
}
PATIENT = '#!/bin/sh\nuntil [ -e /shared/go-$1 ]; do sleep 0.2; done\necho finished > "$1.txt"\n'
STAGES = ("upgraded", "rolled_back", "removed")


def each(pool, look):
    return {name: look(getattr(pool, name)) for name in NAMES}


def state(host):
    """But for the limits' figures, which change each minute."""
    config = "condor_config_val -dump | grep -Ev '^P*PID =|^POOLWATCH_LIMIT|^#'"
    program = "find /usr/local -name poolwatch; poolwatch --version"
    return host.attempt(f"{config}; cat /etc/cron.d/poolwatch-* /etc/poolwatch/*.json; {program}").stdout


def deploy_the_last_release(hosts, checkout):
    arguments = [*ansible.INVENTORY, "site.yml", "--skip-tags=verify", "-e", json.dumps(VARIABLES)]
    ansible.command("ansible-playbook", *arguments, cwd=checkout).checked()
    hosts.ep1.run("poolwatch limits publish")
    hosts.cm.run("poolwatch limits apply")
    assert all(f"poolwatch {releases.LAST}+" in now for now in each(hosts, state).values())


def upgrade(hosts):
    with cron_hurried(hosts.cm, hosts.ep1, and_accounts=True):
        ansible.playbook("site.yml", **VARIABLES).checked()
    assert all(f"poolwatch {poolwatch.__version__}+" in now for now in each(hosts, state).values())
    assert in_force(hosts, "scratch") == 1000


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return releases.unpacked(tmp_path_factory.mktemp("last"), releases.LAST)


@pytest.fixture(scope="module")
def pool(other_site, checkout):
    hosts = other_site(sites.USUAL)
    hosts.untouched = each(hosts, state)
    deploy_the_last_release(hosts, checkout)
    hosts.before, hosts.pids, alice = each(hosts, state), each(hosts, daemon_pids), hosts.ap1.as_user("alice")
    hosts.job = jobs.start(alice, concurrency_limits="scratch:1")
    hosts.dags = dags_across(hosts, "older", STAGES)
    return hosts


def dags_across(pool, name, stages):
    """With a directory that the execute point shares, and without. Each node runs through the stage of its name."""
    nodes = {stage: described(f"arguments = {stage}\n", "patient.sh") for stage in stages}
    order = "".join(f"PARENT {parent} CHILD {child}\n" for parent, child in zip(stages, stages[1:]))
    files, alice = {**dag_of(nodes, order), "patient.sh": PATIENT}, pool.ap1.as_user("alice")
    dags = {Dag(alice, f"{under}{name}", files).submit(): stages for under in ("/shared/alice-", "/home/alice/")}
    for dag in dags:
        dag.job_of(stages[0])
    assert [pool.ep1.succeeds(f"test -d {dag.directory}") for dag in dags] == [True, False]
    return dags


def goes_on(pool, stage, next_stage):
    pool.ap1.run(f"touch /shared/go-{stage}")
    for dag in pool.dags:
        dag.job_of(next_stage)
        wait_for(lambda dag=dag: is_sampled_whole(dag.nodes()[stage]), f"the samples of {stage} in {dag.directory}")
    assert jobs.ads(pool.ap1, pool.job, "JobStatus", "NumShadowStarts") == [{"JobStatus": 2, "NumShadowStarts": 1}]
    assert each(pool, daemon_pids) == pool.pids


def is_sampled_whole(node):
    return [(each["exit_code"], each["sampled"], each["notes"]) for each in node["attempts"]] == [(0, True, [])]


def test_the_upgrade_is_verified_and_keeps_the_limit_the_job_and_the_dags(pool):
    upgrade(pool)
    goes_on(pool, "upgraded", "rolled_back")
    pool.dags.update(dags_across(pool, "newer", STAGES[1:]))


def test_the_rollback_gives_the_last_release_back_whole(pool):
    ansible.playbook("playbooks/rollback.yml").checked()
    assert each(pool, state) == pool.before
    assert pool.cm.run("poolwatch ads publish 2>&1 && poolwatch limits apply >/dev/null") == ""
    becomes(pool, "scratch", 1000)
    goes_on(pool, "rolled_back", "removed")
    for dag in pool.dags:  # this node was wrapped by the rules that came back
        wait_for(lambda dag=dag: dag.nodes()["removed"]["sampled"], f"the first samples in {dag.directory}")


def test_removing_leaves_the_pool_as_it_was_and_the_dags_end_well(pool):
    ansible.playbook("playbooks/remove.yml").checked()
    assert each(pool, state) == pool.untouched
    pool.ap1.run("touch /shared/go-removed")
    for dag, stages in pool.dags.items():
        assert dag.verdict() == 0
        exits = [(node, code, starts) for node, _, _, code, _, starts in dag.exits()]
        assert exits == [(stage, "0", "1") for stage in sorted(stages)]


@pytest.mark.long
def test_the_upgrade_is_verified_on_an_awkward_site_and_keeps_its_job(other_site, checkout):
    hosts = other_site("awkward")
    deploy_the_last_release(hosts, checkout)
    pids, job = each(hosts, daemon_pids), jobs.start(hosts.ap1.as_user("alice"), concurrency_limits="scratch:1")
    upgrade(hosts)
    assert jobs.ads(hosts.ap1, job, "JobStatus", "NumShadowStarts") == [{"JobStatus": 2, "NumShadowStarts": 1}]
    assert each(hosts, daemon_pids) == pids
