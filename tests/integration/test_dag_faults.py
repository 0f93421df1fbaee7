"""Each fault strikes a plain DAG and a monitored one in mid-run, and the two must end alike."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lab import jobs
from lab.dag_cases import dag_of, described
from lab.dags import MONITORED, PLAIN, Dag
from lab.meddling import daemon_pids, disk_full, site_config, unplugged
from lab.waiting import wait_for

PATIENT = '#!/bin/sh\nuntil [ -e "$1" ]; do sleep 0.2; done\necho finished | tee result.txt\n'
SEVERAL_UPDATES = 7  # seconds


@contextmanager
def folder_read_only(hosts, dags):
    dags[1].run("chmod -R a-w work.dag.poolwatch")
    yield
    dags[1].run("chmod -R u+w work.dag.poolwatch")


@contextmanager
def folder_left_read_only(hosts, dags):
    dags[1].run("chmod -R a-w work.dag.poolwatch")
    yield


@contextmanager
def folder_gone(hosts, dags):
    dags[1].run("rm -rf work.dag.poolwatch")
    yield


@contextmanager
def no_space(hosts, dags):
    with disk_full(hosts.ap1, f"{dags[1].directory}/work.dag.poolwatch"):
        yield


@contextmanager
def shadow_killed(hosts, dags):
    for dag in dags:
        shadow = hosts.ap1.run(f"pgrep -f '^condor_shadow.* {dag.job_of('slow')}[.]0 '")
        hosts.ap1.run(f"kill -KILL {shadow}")
    yield


@contextmanager
def chirp_off(hosts, dags):
    yield  # it is off on their execute point


@contextmanager
def link_down(hosts, dags):
    with unplugged(hosts.ap2):
        yield


@contextmanager
def schedd_restarted(hosts, dags):
    old = daemon_pids(hosts.ap2)["condor_schedd"]
    hosts.ap2.run("condor_restart -fast -schedd")
    wait_for(
        lambda: daemon_pids(hosts.ap2).get("condor_schedd", old) != old and hosts.ap2.succeeds("condor_q"),
        "a new schedd",
    )
    yield


ON_AP1 = [folder_read_only, folder_left_read_only, folder_gone, no_space, shadow_killed, chirp_off]
ON_AP2 = [link_down, schedd_restarted]
WITHOUT_SAMPLES = {"folder_left_read_only", "chirp_off"}


def story(hosts, fault):
    name, user = fault.__name__, (hosts.ap2 if fault in ON_AP2 else hosts.ap1).as_user("bob")
    where = f'requirements = Machine == "{"ep2" if fault is chirp_off else "ep1"}.pool.test"\n'
    nodes = {"slow": described(f"arguments = /shared/go-{name}\n{where}", "patient.sh"), "after": described(where)}
    files = {**dag_of(nodes, "PARENT slow CHILD after\n"), "patient.sh": PATIENT}
    user.run(f"rm -f /shared/go-{name}; chmod -R u+w {name}-* 2>/dev/null; true")
    dags = [Dag(user, f"/home/bob/{name}-{kind[0]}", files).submit(kind) for kind in (PLAIN, MONITORED)]
    for dag in dags:
        wait_for(lambda job=dag.job_of("slow"): jobs.ads(user, job, "NumJobStarts") == [{"NumJobStarts": 1}], "a start")  # noqa: B008
    with fault(hosts, dags):
        time.sleep(SEVERAL_UPDATES)
    return dags


def ending(dags):
    dags[0].user.run(f"touch /shared/go-{dags[0].directory.rpartition('/')[2][:-2]}")
    return [(dag.verdict(), dag.exits(), dag.files()) for dag in dags], dags[1].nodes()


@pytest.fixture(scope="module")
def endings(hosts):
    """The faults of ap2 strike all its jobs, so they come one at a time."""
    with (
        site_config(hosts.ep2, "ENABLE_CHIRP = false"),
        ThreadPoolExecutor(len(ON_AP1)) as at_once,
        ThreadPoolExecutor(1) as in_turn,
    ):
        return {
            fault: (in_turn if fault in ON_AP2 else at_once).submit(lambda fault: ending(story(hosts, fault)), fault)
            for fault in (*ON_AP1, *ON_AP2)
        }


@pytest.mark.parametrize("fault", [*ON_AP1, *ON_AP2], ids=lambda fault: fault.__name__)
def test_outputs_exits_and_starts_are_those_of_a_plain_dag(endings, fault):
    (plain, monitored), nodes = endings[fault].result()
    assert monitored == plain
    assert (plain[0], plain[2]["result.txt"]) == (0, "finished\n")
    assert {name: node["status"] for name, node in nodes.items()} == {"slow": "done", "after": "done"}
    assert nodes["after"]["sampled"] is (fault.__name__ not in WITHOUT_SAMPLES)
    if nodes["after"]["sampled"]:
        (attempt,) = nodes["slow"]["attempts"]
        assert len(attempt["spans"]) == (2 if fault is shadow_killed else 1)
        if fault is link_down and attempt["notes"]:  # the job ended while its starter still waited for the link
            assert attempt["notes"] == ["the samples stop before the job's end"]
        else:
            assert attempt["spans"][-1][1] - attempt["spans"][0][0] > SEVERAL_UPDATES
            assert ["no eviction was logged" in note for note in attempt["notes"]] == [True] * (fault is shadow_killed)
        assert (attempt["lost_seconds"] > 0) is (fault is shadow_killed)
