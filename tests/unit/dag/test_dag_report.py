import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from poolwatch.cli import main
from poolwatch.dag.recording import record_updates
from poolwatch.dag.reporting import recorded, report
from poolwatch.dag.showing import formats, page
from poolwatch.dag.showing import text as dag_text
from poolwatch.dag.stored import record, samples, totals
from poolwatch.dag.stored.record import Run
from poolwatch.errors import PoolwatchError

# Files as the first release wrote them. Every later release must open them whole, so they are never edited.
FORMAT_1 = Path(__file__).parent / "format1"
RECORD = (FORMAT_1 / "work.dag.poolwatch.jsonl").read_bytes()
SAMPLES = "work.dag.poolwatch/run/samples/big.11.0.1010-77.jsonl"
COLUMNS = ["seconds", "cpu_seconds", "rss_bytes", "peak_rss_bytes", "read_bytes", "written_bytes", "processes"]


@pytest.fixture
def dag(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy") / "work.dag"


def in_every_form(dag):
    built = report.build(dag)
    return (
        dag_text.summary(built),
        formats.as_csv(built),
        re.sub(r'"made":[\d.]+', "", page.as_html(built)),
        json.dumps(formats.as_data(built), allow_nan=False),
    )


@pytest.mark.parametrize("completed", ["work.dag.poolwatch", "work.dag.poolwatch.jsonl"])
def test_the_name_that_a_shell_completes_gives_the_same_report(dag, completed):
    assert report.build(dag.with_name(completed)) == report.build(dag)


def test_format_1_opens_whole(dag):
    built = report.build(dag)
    big, boxed = built.nodes
    assert (built.status, big.sampled, big.cpu_seconds, big.peak_rss_bytes, big.wait_seconds) == (
        "failed",
        True,
        98.5,
        2**30,
        5,
    )
    assert (boxed.sampled, boxed.reason, boxed.cpus_used, boxed.peak_rss_bytes) == (
        False,
        "it runs in a container",
        0.5,
        2**21,
    )
    # Its memory is a sum of resident sets, which is shown as rough and gets no advice.
    assert ([each.line for each in built.advice], "~1G/8G" in dag_text.summary(built)) == (["request_cpus = 1"], True)


def rewrite_samples(dag, names, path=SAMPLES, **changes):
    """A column that the file did not have is all null if it is `unread`, and else all 7."""
    header, *rows, end = map(json.loads, (FORMAT_1 / SAMPLES).read_text().splitlines())
    by_name = [{"unread": None, **dict(zip(header["columns"], row))} for row in rows]
    lines = [{**header, **changes, "columns": names}, *([row.get(name, 7) for name in names] for row in by_name), end]
    (dag.parent / path).write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_extra_and_reordered_columns_change_no_figure(dag):
    before = in_every_form(dag)
    rewrite_samples(dag, ["added", *reversed(COLUMNS), "unread"])
    assert in_every_form(dag) == before
    starts = report.build(dag).curves("11.0", 400)
    assert (samples.peak(starts, "added"), samples.peak(starts, "unread")) == (7, None)


@pytest.mark.parametrize(
    ("column", "unknown"),
    [
        ("cpu_seconds", {"cpu_seconds", "cpus_used", "peak_cpus_used"}),
        ("rss_bytes", set()),
        ("peak_rss_bytes", {"peak_rss_bytes"}),
        ("read_bytes", {"read_bytes"}),
        ("written_bytes", {"written_bytes"}),
        ("processes", {"peak_processes"}),
    ],
)
def test_a_missing_column_is_unknown_and_costs_no_other(dag, column, unknown):
    (before,) = report.build(dag).nodes[0].attempts
    rewrite_samples(dag, [name for name in COLUMNS if name != column])
    assert report.build(dag).nodes[0].attempts[0] == before._replace(**dict.fromkeys(unknown))
    assert all(in_every_form(dag))


def test_a_figure_that_one_start_lacks_is_unknown_for_the_job(dag):
    rewrite_samples(dag, ["seconds", "read_bytes"], SAMPLES.replace("-77", "-78"), started=900)
    (job,) = report.build(dag).nodes[0].attempts
    assert (job.read_bytes, job.cpu_seconds, job.peak_rss_bytes, job.peak_processes) == (60, None, None, None)


@pytest.mark.parametrize("names", [COLUMNS[1:], ["seconds", "seconds"], ["seconds", 5], "seconds"])
def test_samples_with_no_time_or_damaged_names_are_not_guessed_at(dag, names):
    rewrite_samples(dag, names)
    assert report.build(dag).nodes[0].sampled is False


def test_a_header_that_names_no_columns_has_those_of_the_first_release(dag):
    before, path = in_every_form(dag), dag.parent / SAMPLES
    path.write_text(path.read_text().replace('"columns"', '"other"'))
    assert in_every_form(dag) == before


def test_samples_survive_a_copy_that_was_emptied_as_the_job_ended(dag):
    (dag.parent / SAMPLES).rename(dag.parent / f"{SAMPLES}.b")
    (dag.parent / SAMPLES).write_bytes(b"\0" * 300)
    assert report.build(dag).nodes[0].cpu_seconds == 98.5


def test_a_name_stays_text_in_csv_and_html(dag):
    _, table, html, _ = in_every_form(dag)
    assert next(csv.DictReader(table.splitlines()))["name"] == "'=big<script>"
    assert "big<script>" not in html
    assert "://" not in html.replace("http://www.w3.org/2000/svg", "")


@pytest.mark.parametrize("name", ["a\rb", "a\nb", "a\r\nb", 'a,"b'])
def test_a_line_end_in_a_name_splits_no_row(dag, name):
    record.append(record.path_for(dag), [{"run": 10, "job": "12.0", "node": name}])
    rows = csv.DictReader(io.StringIO(formats.as_csv(report.build(dag)), newline=""))
    assert [row["name"] for row in rows] == ["'=big<script>", name.replace("\r", "\\r")]


@pytest.mark.parametrize(
    "copy", ["Copy of big.11.0.1010-77.jsonl", "big.11.0.1010-78.jsonl", "0/0/11/big.11.0.1010-77.jsonl"]
)
def test_a_copied_sample_file_counts_once(dag, copy):
    before, path = in_every_form(dag), (dag.parent / SAMPLES).parent / copy
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(dag.parent / SAMPLES, path)
    assert in_every_form(dag) == before


@pytest.mark.parametrize("line", range(1, RECORD.count(b"\n")))
def test_a_damaged_record_says_so_and_advises_nothing(dag, line):
    lines = RECORD.split(b"\n")
    record.path_for(dag).write_bytes(b"\n".join([*lines[:line], lines[line][:20], *lines[line + 1 :]]))
    built = report.build(dag)
    assert (built.advice, "has 1 damaged line," in dag_text.summary(built)) == ([], True)


def test_a_record_as_an_editor_saves_it_is_not_damaged(dag):
    before = in_every_form(dag)
    for path in (record.path_for(dag), dag.parent / SAMPLES):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert in_every_form(dag) == before


def test_a_request_of_nothing_is_unknown(dag):
    record.append(record.path_for(dag), [{"run": 10, "job": "12.0", "request_memory_mb": 0}])
    assert ("0B" in in_every_form(dag)[0], report.build(dag).nodes[1].request_memory_mb) == (False, None)


def test_the_totals_in_the_record_give_the_figures_of_the_samples(dag):
    before = report.build(dag)
    summed = totals.of_starts(before.curves("11.0", 400))
    record.append(record.path_for(dag), [{"run": 10, "job": "11.0", "totals": summed}])
    (dag.parent / SAMPLES).unlink()
    after = report.build(dag)
    assert after.nodes[0].attempts == [before.nodes[0].attempts[0]._replace(peak_processes=None)]
    assert after.advice == before.advice != []


def test_a_record_cut_off_anywhere_opens_and_can_be_added_to(dag):
    first_run = RECORD.index(b"\n", 20) + 1
    for length in range(first_run, len(RECORD), 7):
        record.path_for(dag).write_bytes(RECORD[:length])
        whole_lines = RECORD[: length + 1].count(b"\n")
        text, table, _, data = in_every_form(dag)
        expected = [("=big<script>", "idle" if whole_lines == 3 else "done")] * (whole_lines >= 3)
        expected += [("boxed", "failed")] * (whole_lines >= 5)
        assert [(node["name"], node["status"]) for node in json.loads(data)["nodes"]] == expected
        assert [(row["name"].lstrip("'"), row["status"]) for row in csv.DictReader(table.splitlines())] == expected
        assert re.findall(r"^(\S+)  +(idle|done|failed) ", text, re.MULTILINE) == expected
        record.append(record.path_for(dag), [{"run": 10, "job": "13.0", "node": "added"}])
        assert [node.name for node in report.build(dag).nodes] == [*(name for name, _ in expected), "added"]


ODD = st.sampled_from(
    [None, True, -1, 0, 1e308, float("nan"), 10**30, "", "x", "1.", "²", "\ud800", "a\0b", [], {}, [1] * 7]
)
KEYS = st.sampled_from([*record._TEXT, *record._NUMBERS, "totals", "job", "history_read_to", "ended"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from(["10.0", "11.0", "12.0", "14.0"]),
    st.dictionaries(KEYS, ODD, max_size=4),
    st.lists(ODD, min_size=7, max_size=7) | ODD,
)
def test_odd_lines_cost_no_other_node(dag, job, odd, sample):
    record.path_for(dag).write_bytes(RECORD + json.dumps({"run": 10, "job": job, **odd}).encode())
    (dag.parent / SAMPLES).write_bytes((FORMAT_1 / SAMPLES).read_bytes() + json.dumps(sample).encode())
    assert {"11.0", "12.0"} <= {
        row["job_id"] for row in csv.DictReader(in_every_form(dag)[1].replace("\0", "").splitlines())
    }


def test_a_later_format_is_refused_and_the_dag_is_never_overwritten(dag, capsys):
    assert main(["dag", "report", str(dag), "--html", str(record.path_for(dag))]) == 1
    assert "would overwrite" in capsys.readouterr().err
    record.path_for(dag).write_text('{"format": 2}\n')
    with pytest.raises(PoolwatchError, match="upgrade poolwatch"):
        report.build(dag)


def run_of(cluster, **exit_codes):
    jobs = {
        f"{cluster + index}.0": {"node": node, "exit_code": code}
        for index, (node, code) in enumerate(exit_codes.items(), 1)
    }
    return Run(cluster, packed={job_id: tuple(map(job.get, record._PACKED)) for job_id, job in jobs.items()})


def test_with_no_log_a_rescue_continues_a_report_and_a_fresh_run_starts_one():
    first, rescue, fresh = run_of(10, a=0, b=1), run_of(20, b=1), run_of(30, a=0, b=0)
    assert recorded.latest_runs([first, rescue]) == [first, rescue]
    assert recorded.latest_runs([first, rescue, fresh]) == [fresh]


def test_a_poll_adds_only_news_and_the_history_has_the_last_word():
    run = Run(1, {"2.0": {"status": 1, "host": "a"}, "3.0": {"status": 4, "final": 1}})
    queued = {"2.0": {"status": 1, "host": "a"}, "3.0": {"status": 2}, "4.0": {"status": 2}}
    assert record_updates.changes(run, queued, {"4.0": {"status": 4}}) == [
        {"run": 1, "job": "4.0", "status": 4, "final": 1}
    ]
