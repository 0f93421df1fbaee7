"""The copy of a submit file that `check` gives to condor_submit, and the slips that it looks for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.check import commands, dry_run, sampling
from poolwatch.check.description import MOST_JOBS, Description
from poolwatch.check.findings import Findings
from poolwatch.check.submission import Submission
from poolwatch.condor import clauses
from poolwatch.dag.dagman import submissions


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("submit")
    (folder / "dir.csv").mkdir()
    files = {"a.csv": "", "b.csv": "", "rows": "1\n\n2\n3\n", "long": "x\n" * 5000, "loop": "include : loop"}
    for name, text in {**files, "nested": "include : ls |"}.items():
        (folder / name).write_text(text)

    def of(text):
        description = Description(folder)
        description.read(text.split("\n"))
        return description

    return of


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize(
    ("text", "jobs"),
    [
        ("Queue", 1),
        ("n = 4\nqueue 2 * $(n)", 8),
        ("queue \\\n# why\n 3", 3),
        ("queue 2 name in (a, b c)", 6),
        ("queue name in a b", 2),
        ("queue a, b from (\n 1 2\n # no\n 3 | 4\n)", 2),
        ("queue from [1:] rows", 2),
        ("queue matching *.csv", 3),
        ("queue f matching files *.csv a.*", 2),
        ("queue_size = 7\nqueue = 3\ntext @=end\nqueue 5\n@end\nqueue 0", 0),
        ("queue $RANDOM_INTEGER(1,5)", None),
        ("queue from nothing", None),
    ],
)
def test_jobs_are_counted(read, text, jobs, line_end):
    found = read(f"{text}\n".replace("\n", line_end))
    assert (found.jobs, found.skipped) == (jobs, [])


@pytest.mark.parametrize(
    ("text", "jobs", "tried"),
    [
        ("queue 100000", 100_000, f"queue {MOST_JOBS}"),
        ("queue 2 x from [10:] long", 9980, "queue 2 x from [10:510:1] long"),
    ],
)
def test_of_many_jobs_the_first_are_tried(read, text, jobs, tried):
    found = read(text)
    assert (found.jobs, found.is_cut, found.lines) == (jobs, True, [tried])


@pytest.mark.parametrize(
    "text",
    [
        "queue x from ls |",
        "QUEUE x from ls \\\n |",
        "a = |\nb = ls $(a)\nqueue x from $(b)",
        "a1 = ls |\nn = 1\nqueue x from $(a$(n))",
        "rest = x from ls |\nqueue $(rest)",
        "include command : ls",
        "include command into cache : ls",
        "@include : ls|",
        "include : nested",
        "include : loop",
    ],
)
def test_no_statement_that_may_run_a_command_is_left_in_the_copy(read, text):
    found = read(text)
    assert len(found.skipped) == 1
    assert [line for line in found.lines if "=" not in line and line not in ("", "queue")] == []


WORDS = ["queue", "from", "in", "matching", "include", ":", "x", "rows", "=", "(", ")", "[1:]", "[::0]", "$(x)", "2"]


@given(st.lists(st.sampled_from([*WORDS, "\n", "\n", "\\\n", "#", "@=", "\0", "é"]), max_size=25).map(" ".join))
def test_any_text_is_read_without_failing(read, text):
    assert (read(text).jobs or 0) >= 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(("request_memroy", "request_memory"), ("request_cpu", "request_cpus"), ("request_ram", "request_memory")),
        *(("transfer_input_file", "transfer_input_files"), ("ouput", "output"), ("requirement", "requirements")),
        *((name, None) for name in ("request_gpus", "request_fpgas", "inputs", "logs", "outdir", "args")),
    ],
)
def test_a_slip_is_told_from_a_macro_of_the_users_own(name, expected):
    assert commands.meant(name) == expected


@pytest.mark.parametrize(
    ("line", "ad", "advised"),
    [
        ("request_memory = 4", {"requestmemory": "4"}, "`request_memory = 4G`"),
        ("request_disk = 500", {"requestdisk": "500"}, "`request_disk = 500M`"),
        ("request_disk = 2000", {"requestdisk": "2000", "transferinputsizemb": "900"}, "`request_disk = 2000M`"),
        ("request_memory = 4M", {"requestmemory": "4"}, None),
        ("request_memory = 512", {"requestmemory": "512"}, None),
        ("", {"requestmemory": "1", "requestdisk": "1"}, None),
    ],
)
def test_a_request_that_lacks_its_unit(read, line, ad, advised):
    commands.too_small(read(line), ad, findings := Findings())
    assert [advised in each.fix for each in findings.problems.values()] == [True] * bool(advised)


def test_a_resource_that_a_machine_has_is_no_slip(read):
    description = read("request_tpus = 1\nrequest_cpu = 1")
    assert commands.misspelt(description, [], lambda: {"cpus", "tpus"}, Findings()) == ["request_cpu"]


def test_of_many_queue_statements_the_first_are_tried(read):
    found = read("arguments = 1\nqueue\n" * 3000)
    assert (found.jobs, found.is_cut, found.lines.count("queue")) == (3000, True, MOST_JOBS)


def test_a_job_has_its_clusters_attributes_and_a_name_keeps_its_letters():
    dump = 'ClusterId=1\nCmd="/é\\x"\nRequestCpus=1\n\nProcId=0\n\nProcId=1\nRequestCpus=2\n'
    found = [(clauses.string(ad["cmd"]), ad["requestcpus"]) for ad in dry_run._ads(dump)]
    assert found == [("/é\\x", "1"), ("/é\\x", "2")]


@given(st.lists(st.integers(1, 400), min_size=1, max_size=8))
def test_the_nodes_that_are_tried_stand_for_all_and_cover_each_file(sizes):
    nodes = [Submission(f"{file}.sub", None) for file, size in enumerate(sizes) for _ in range(size)]
    chosen = sampling.of(nodes, Findings())
    assert (sum(each.stands_for for each in chosen), len({each.file for each in chosen})) == (len(nodes), len(sizes))
    assert len(chosen) <= sampling.MOST_NODES + len(sizes)


@pytest.mark.parametrize(
    ("name", "text", "is_a_dag"),
    [("flow", "\ufeffjob a a.sub\r\n", True), ("x.dag", "job = a b\nqueue\n", False), ("x.sub", "node = 1\n", False)],
)
def test_a_dag_is_known_by_its_statements(tmp_path, name, text, is_a_dag):
    (tmp_path / name).write_bytes(text.encode())
    assert submissions.is_a_dag(tmp_path / name) is is_a_dag
