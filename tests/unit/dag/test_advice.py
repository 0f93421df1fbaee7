"""Advice and marks, from a record and samples as they lie beside a DAG."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.condor.largest_slot import Largest
from poolwatch.dag.reporting import advice, report
from poolwatch.dag.showing import text as dag_text
from poolwatch.dag.stored import record
from poolwatch.jobs import adviser

MIB = 2**20
JOB = {"dagman": 1, "status": 4, "exit_code": 0, "submitted": 990, "started": 1000, "changed": 1101, "samples": "run"}
JOB.update(request_cpus=1, request_memory_mb=4096, request_disk_kib=500 * 1024, submit_file="a.sub")
LAST = {"seconds": 100, "cpu_seconds": 90, "peak_rss_bytes": 320 * MIB, "peak_memory_bytes": 315 * MIB}
LAST.update(peak_disk_bytes=300 * MIB)
ENDED = {"ended": True}


def node(job=(), last=(), header=(), rows=(), lines=(ENDED,)):
    final = {**LAST, **dict(last)}
    head = {"format": 1, "started": 1000, "memory": "proportional", "columns": list(final), **dict(header)}
    cells = [[row.get(name) for name in final] for row in ({"seconds": 0, "cpu_seconds": 0}, *rows, final)]
    return {**JOB, **dict(job)}, [head, *cells, *lines]


def built(tmp_path, *nodes):
    (tmp_path / "w.dag.poolwatch/run/samples").mkdir(parents=True)
    for cluster, (job, lines) in enumerate(nodes, 2):
        record.append(
            record.path_for(tmp_path / "w.dag"), [{"run": 1, "job": f"{cluster}.0", "node": f"n{cluster}", **job}]
        )
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (tmp_path / f"w.dag.poolwatch/run/samples/n.{cluster}.0.1000-1.jsonl").write_text(text)
    return report.build(tmp_path / "w.dag")


def short(seconds, *names):
    return {"seconds": seconds, "lower_bounds": names}


SMALL = {"request_memory_mb": 100}
ROOMY = {"request_memory_mb": 400, "request_disk_kib": 10 * MIB, "request_cpus": 8}


@pytest.mark.parametrize(
    ("nodes", "lines"),
    [
        ([node()], ["request_memory = 400M"]),
        ([node(), node(last={"peak_memory_bytes": None})], []),
        ([node(), node(lines=[short(5, "peak_memory_bytes"), ENDED])], []),
        ([node(lines=[short(6), short(5, "peak_memory_bytes"), ENDED])], ["request_memory = 400M"]),
        ([node(SMALL, lines=[short(5, "peak_memory_bytes"), ENDED])], ["request_memory = 400M"]),
        ([node(lines=[])], []),
        ([node(header={"prompt": True}, lines=[])], ["request_memory = 400M"]),
        ([node({"changed": 1400}, header={"prompt": True}, lines=[])], []),
        ([node({"rss_kib": 1500 * 1024}, {"peak_rss_bytes": 2**32}, {"memory": "cgroup"})], ["request_memory = 2000M"]),
        ([node({"rss_kib": 1500 * 1024})], ["request_memory = 2000M"]),
        ([node({"rss_kib": 4000 * 1024}, header={"memory": "cgroup"})], []),
        ([({**JOB, **SMALL, "rss_kib": 3 * MIB}, [])], []),
        ([node(ROOMY)], ["request_cpus = 1", "request_disk = 400M"]),
        ([node(ROOMY, lines=[short(5, "cpu_seconds", "peak_disk_bytes"), ENDED])], []),
        ([node(ROOMY, rows=[{"seconds": 10, "cpu_seconds": 80}])], ["request_disk = 400M"]),
        (
            [node({**ROOMY, "disk_kib": 20 * MIB}, {"cpu_seconds": 1600})],
            ["request_cpus = 16", "request_disk = 24000M"],
        ),
    ],
)
def test_advice(tmp_path, nodes, lines):
    assert [each.line for each in built(tmp_path, *nodes).advice] == lines


def lines_for(tmp_path, *nodes):
    return [each.line for each in built(tmp_path, *nodes).advice]


@pytest.mark.parametrize("job", [{"rss_kib": 2700 * 1024}, {}])
def test_the_line_passes_a_rule_on_memory_usage_even_if_htcondor_missed_the_peak_this_time(tmp_path, job):
    last = {"peak_memory_bytes": 1500 * MIB, "peak_rss_bytes": 2700 * MIB}
    (said,) = built(tmp_path, node({**job, "request_memory_mb": 8192}, last)).advice
    assert (said.line, "MemoryUsage counts as up to 2.9G" in said.reason) == ("request_memory = 3400M", True)


KILLED = "Error from slot1_1@ep: Job has gone over cgroup memory limit of 4096 megabytes."


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        ({"status": 5, "hold_reason": KILLED}, ["request_memory = 8200M"]),
        ({"status": 5, "hold_reason": KILLED.replace("4096", "6000")}, ["request_memory = 12000M"]),
        ({"status": 5, "hold_reason": "Transfer output files failure: /memory/out"}, []),
        ({"status": 5, "hold_reason": "The rule 'MemoryUsage > RequestMemory || TooLong'", "rss_kib": 10**5}, []),
        (
            {"status": 5, "hold_reason": "MemoryUsage > RequestMemory", "rss_kib": 4200 * 1024},
            ["request_memory = 8200M"],
        ),
        ({"status": 3, "rss_kib": 4200 * 1024}, ["request_memory = 8200M"]),
    ],
)
def test_a_node_that_was_stopped_for_memory_raises_the_request(tmp_path, other, lines):
    assert lines_for(tmp_path, node(), node({**other, "exit_code": None})) == lines


def test_a_node_that_ran_out_and_was_given_more_keeps_the_others_from_a_line_that_it_would_exceed(tmp_path):
    found = built(tmp_path, node(), node(), node({"request_memory_mb": 9000})).nodes
    assert [each.line for each in advice.for_nodes(found, None, Largest)] == ["request_memory = 400M"] * 2
    found[2].attempts[0] = found[2].attempts[0]._replace(holds=[KILLED])
    assert advice.for_nodes(found, None, Largest) == []


@pytest.mark.parametrize(
    ("largest", "lines"),
    [(Largest(6000, None, 4), ["request_memory = 6000M", "request_cpus = 4"]), (Largest(4096, None, 1), ["", ""])],
)
def test_no_line_asks_for_more_than_the_largest_machine_has(tmp_path, largest, lines):
    held = node({"status": 5, "hold_reason": KILLED, "exit_code": None}, {"cpu_seconds": 800})
    assert [each.line for each in advice.for_nodes(built(tmp_path, held).nodes, None, lambda: largest)] == lines


@pytest.mark.parametrize(("nodes", "lines"), [(8, []), (None, []), (2, ["request_cpus = 16"])])
def test_a_parallel_nodes_cores_are_judged_for_each_machine(tmp_path, nodes, lines):
    job = {**JOB, "universe": 11, "nodes": nodes, "request_cpus": 4, "cpu_seconds": 3200, "samples": None}
    assert lines_for(tmp_path, (job, [])) == lines


@pytest.mark.parametrize(
    ("used", "requested", "said"), [(0.04, 1, "finds its GPU"), (0.9, 4, "told to use each"), (0.6, 1, None)]
)
def test_idle_gpus_get_a_word(tmp_path, used, requested, said):
    found = built(tmp_path, node({"request_memory_mb": 400, "request_gpus": requested, "gpus_used": used}))
    assert [(each.line, said in each.reason) for each in found.advice] == [("", True)] * bool(said)
    assert ("request_gpus" in dag_text.summary(found)) is bool(said)


def test_disk_that_frees_little_is_left_alone(tmp_path):
    assert lines_for(tmp_path, node({"request_memory_mb": 400, "request_disk_kib": 4 * MIB})) == []


def test_the_summary_says_which_measure_was_used_and_what_falls_short(tmp_path):
    gpu = {"request_gpus": 2, "gpus_used": 1.5, "gpu_memory_mb": 3072}
    nodes = node(gpu, header={"memory": "cgroup"}), node(lines=[short(5, "peak_memory_bytes"), ENDED])
    first, second, _, key, mark = dag_text.summary(built(tmp_path, *nodes)).split("\n")[-5:]
    assert (first.split()[-4:], second.split()[-2:]) == (
        ["315M/4G", "300M/500M", "1.5/2", "3G"],
        [">315M/4G", "300M/500M"],
    )
    assert ("cgroup (1 node)" in key, "files in memory (1 node)" in key, mark[:18]) == (
        True,
        True,
        "> is a lower bound",
    )


def test_a_few_large_nodes_among_many_get_a_retry(tmp_path):
    nodes = [node(last={"peak_memory_bytes": size * MIB}) for size in [3500, *[900] * 39]]
    (found,) = built(tmp_path, *nodes).advice
    assert found.line.split("\n")[0] == "request_memory = ifThenElse(NumHolds > 0 =?= true, 4100, 1000)"
    assert "1 of 40 jobs run again" in found.reason


def test_a_job_with_no_samples_has_curves_from_htcondors_reports(tmp_path):
    reports = [(1030, 29, 100), (1060, 29, 100), (1100, 95, 200)]
    lines = [{"measured": at, "cpu_seconds": cpu, "rss_kib": rss} for at, cpu, rss in reports]
    record.append(record.path_for(tmp_path / "w.dag"), [{"run": 1, "job": "2.0", **each} for each in [JOB, *lines]])
    found = report.build(tmp_path / "w.dag")
    (start,) = found.curves("2.0", 400)
    assert [list(row.values()) for row in start.rows] == [[0, 0], [30, 29, 102400], [100, 95, 204800]]
    assert (found.nodes[0].sampled, found.nodes[0].memory_source) == (False, "htcondor")


@given(st.integers(1, 2**42))
def test_an_advised_request_has_headroom_and_little_waste(peak):
    assert max(1.15 * peak, peak + 32 * MIB) <= adviser.request_for(peak / MIB) * MIB <= 1.27 * peak + 132 * MIB
