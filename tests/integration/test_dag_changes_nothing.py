"""Each DAG runs plain and monitored, and the two must end alike."""

import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lab import dag_cases, grid_engine, jobs
from lab.dags import MONITORED, PLAIN, Dag
from lab.meddling import site_config

CASES = {
    "jobs on 23": ("ap1", "/home/alice/{}/jobs", dag_cases.OF_JOBS, "work.dag"),
    "jobs on 25": ("ap2", "/home/alice/{}/jobs", dag_cases.OF_JOBS, "work.dag"),
    "shared disk": ("ap1", "/shared/alice-{}", dag_cases.ON_SHARED_DISK, "work.dag"),
    "structure": ("ap2", "/home/alice/{}/with spaces", dag_cases.OF_STRUCTURE, "my flow.submit"),
}
UNWRAPPED = {"scheduler": "it is not a vanilla, grid or local job", "late": "it is itself DAGMan"}


@pytest.fixture(scope="module")
def runs(hosts):
    """All at once, since most of the time is spent waiting."""

    def run(case, kind, command):
        host, directory, files, name = CASES[case]
        dag = Dag(getattr(hosts, host).as_user("alice"), directory.format(kind), files, name).submit(command)
        return SimpleNamespace(dag=dag, verdict=dag.verdict())

    grid_engine.start(hosts.ap1)
    with site_config(hosts.ap2, 'Site = "here"\nSUBMIT_ATTRS = $(SUBMIT_ATTRS) Site'), ThreadPoolExecutor(8) as each:
        kinds = {"plain": PLAIN, "watch": MONITORED}
        started = {case: [each.submit(run, case, *kind) for kind in kinds.items()] for case in CASES}
        return {case: [future.result() for future in pair] for case, pair in started.items()}


@pytest.mark.parametrize("case", CASES)
def test_files_exits_and_verdict_are_the_same(runs, case):
    plain, monitored = runs[case]
    assert monitored.dag.comparable_files() == plain.dag.comparable_files()
    assert monitored.dag.exits() == plain.dag.exits() != []
    assert monitored.verdict == plain.verdict == (0 if case == "structure" else 1)


@pytest.mark.parametrize("case", CASES)
def test_every_node_is_sampled_or_has_a_reason(runs, case):
    nodes = runs[case][1].dag.nodes()
    assert set(nodes) == {node for node, *_ in runs[case][1].dag.exits()}
    assert {name: node["reason"] for name, node in nodes.items() if not node["sampled"]}.items() <= UNWRAPPED.items()
    assert all(attempt["sampled"] == node["sampled"] for node in nodes.values() for attempt in node["attempts"])


def test_the_witness_saw_what_it_was_given(runs):
    seen = runs["jobs on 23"][1].dag.files()["arguments.0.out"]
    assert re.findall(r"argument \[(.*)\]", seen) == ["one", "two words", "", "it's", '"quoted"', "$HOME", "*"]
    assert "stdin from a file" in seen
    assert "odd.name" in seen
    nodes = runs["jobs on 23"][1].dag.nodes()
    assert (nodes["exit_code"]["attempts"][0]["exit_code"], nodes["signal"]["attempts"][0]["exit_signal"]) == (3, 11)
    assert len(nodes["checkpoints"]["attempts"][0]["spans"]) == len(nodes["factory"]["attempts"]) == 3
    assert nodes["checkpoints"]["attempts"][0]["lost_seconds"] == 0
    assert sum(end - begin for kind, begin, end in nodes["checkpoints"]["timeline"] if kind == "running") >= 3


@pytest.mark.parametrize(("case", "node"), [("jobs on 23", "spinner"), ("shared disk", "sge_spinner")])
def test_cpu_is_within_five_percent_of_the_kernels_total(runs, case, node):
    dag = runs[case][1].dag
    kernel = sum(map(float, re.findall(r"0m([\d.]+)s", dag.files()[f"{node}.0.out"])))
    found = dag.nodes()[node]
    assert found["cpu_seconds"] == pytest.approx(kernel, rel=0.05, abs=0.03)
    assert 20e6 < found["peak_rss_bytes"] < 200e6


def test_advice_gives_the_line_to_change(runs):
    said = runs["jobs on 25"][1].dag.run("poolwatch dag report work.dag")
    assert re.search(r"spinner.sub \(1 node\): it asks for 4G .*\n    request_memory = [12]00M", said), said


def test_retries_and_sub_dags_are_told_apart(runs):
    nodes = runs["structure"][1].dag.nodes()
    assert [(each["attempt"], each["exit_code"]) for each in nodes["retried"]["attempts"]] == [(1, 7), (2, 0)]
    assert (nodes["deep"]["sub_dag"], nodes["part+spliced"]["sub_dag"]) == ("late", "")


def test_the_sites_attributes_reach_every_node_and_untagged_jobs_are_untouched(hosts, runs):
    def nodes_under(kind):
        selection = f"""-constraint 'isString(DAGNodeName) && regexp("^/home/alice/{kind}/", Iwd)'"""
        return jobs.ads(hosts.ap2, selection, "Site", "JobMachineAttrs", "Cmd", "PoolwatchDag", tool="condor_history")

    assert {(job["Site"], "Machine" in job["JobMachineAttrs"]) for job in nodes_under("watch")} == {("here", True)}
    assert {"poolwatch" in job["Cmd"].lower() or "PoolwatchDag" in job for job in nodes_under("plain")} == {False}
