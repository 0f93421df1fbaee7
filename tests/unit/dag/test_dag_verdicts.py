"""Verdicts and times, from logs that are written here in DAGMan's words. The integration tests read real ones."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import made_up_dag
from lab.dagman_logs import BEGAN, DAG, EXITED, USUAL, built, end, event, event_log, post, ran, start, statuses
from poolwatch.dag.reporting import evidence, report
from poolwatch.dag.showing import formats, page
from poolwatch.dag.showing import text as dag_text
from poolwatch.dag.stored import record
from poolwatch.jobs.period import minute


@pytest.fixture(autouse=True)
def soon_after(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: BEGAN + 200)


SLOW = [
    start(0),
    [(0, "Running PRE script of Node a..."), (30, "PRE Script of node a completed successfully.")],
    ran("c", "2.0", 1, 2, 36),
    ran("a", "3.0", 31, 33, 37, code=1),
    [(37, "Retrying node a (retry #1 of 1)...")],
    ran("a", "4.0", 38, 39, 41),
    [
        line
        for at, kind in ((42, "SUBMIT"), (43, "EXECUTE"), (48, "JOB_EVICTED"))
        for line in event(at, kind, "b", "5.0")
    ],
    [*event(55, "JOB_HELD", "b", "5.0"), (55, "  Hold reason: by hand"), *event(65, "JOB_RELEASED", "b", "5.0")],
    event(66, "EXECUTE", "b", "5.0") + event(69, "JOB_TERMINATED", "b", "5.0"),
    end(70, 0),
]


def test_the_critical_path_accounts_for_every_second(tmp_path):
    found = built(tmp_path, *SLOW)
    assert (found.elapsed_seconds, [step.node for step in found.path.steps]) == (70, ["a", "b"])
    assert found.path.seconds == {"waiting": 26, "scripts": 30, "transfer": 0, "running": 5, "lost": 9}
    assert found.path.waiting == {"dagman": 4, "queue": 12, "held": 10}
    b = found.nodes[1]
    assert (b.tries, b.wait_seconds, b.remarks()[1:]) == (2, 19, ["was held: by hand", "was evicted once"])


FORMS = [USUAL, "%Y-%m-%d %H:%M:%S", "%s", "%m/%d %H:%M:%S ", "%d/%m/%y %T", "%y%m%d %T", "%y-%m-%d %T", "%FT%T%z"]
FORMS += ["%c", "%A %-d %B %Y %-I:%M:%S %p %Z", "%b %e %T", "[%d.%m.%Y %T]", "%T", "%Y%m%d %T"]
HEADERS = [
    [""],
    [".042 (pid:77)"],
    [" (D_ALWAYS)", " (D_ERROR)", " (D_ALWAYS:2)"],
    [" (fd:9) (cid:0)", " (fd:10) (cid:0)"],
]


@given(st.sampled_from(FORMS), st.sampled_from(HEADERS), st.sampled_from(["\n", "\r\n"]), st.integers(-400, 0))
def test_a_sites_format_of_the_log_changes_nothing(tmp_path_factory, form, headers, ends, day):
    """Across a midnight, on any day of the year."""
    midnight = time.mktime((*time.localtime(BEGAN + 86400 * day)[:3], 0, 0, 0, 0, 0, -1)) - BEGAN
    top, parts = tmp_path_factory.mktemp("form"), [[(midnight - 50 + at, line) for at, line in part] for part in SLOW]
    assert built(top, *parts, form=form, headers=headers, ends=ends) == built(top, *parts)
    assert built(top, *parts, form=form, headers=headers, ends=ends, banner=1) == built(top, *parts)


@given(st.lists(st.tuples(st.sampled_from(FORMS[:6]), st.sampled_from(HEADERS)), min_size=2, max_size=2))
def test_a_rescue_may_log_in_another_format(tmp_path_factory, settings_of_runs):
    top, runs, text = (
        tmp_path_factory.mktemp("two"),
        [FAILS, [start(100, 10, "USING RESCUE DAG r"), *AGAIN, end(107, 0)]],
        "",
    )
    for parts, (form, headers) in zip(runs, settings_of_runs):
        built(top, *parts, form=form, headers=headers, banner=1)
        text += (top / "w.dag.dagman.out").read_text()
    (top / "w.dag.dagman.out").write_text(text)
    assert report.build(top / "w.dag") == built(top, *runs[0], *runs[1])


def test_lines_from_dagmans_cache_have_a_head_of_their_own(tmp_path):
    built(tmp_path, *SLOW, headers=[" (D_ALWAYS)"])
    log = tmp_path / "w.dag.dagman.out"
    log.write_text(log.read_text().replace("(D_ALWAYS) Event", "Event"))
    assert report.build(tmp_path / "w.dag") == built(tmp_path, *SLOW)


STRICT = "Warning is fatal error because of DAGMAN_USE_STRICT setting"
CRASH = 'ERROR "Assertion ERROR on (node)" at line 7 in file dag.cpp'


@pytest.mark.parametrize("banner", [0, 2])
@pytest.mark.parametrize("headers", HEADERS)
@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (
            [
                *("Failed to find a plugin", "Parsing 1 dagfiles", "Parsing w.dag ...", "Some noise", "ERROR: no x"),
                *(
                    "Processing error at w.dag:2",
                    "Removing any/all jobs...",
                    "ERROR: Failed to remove",
                    "Failed to parse w.dag",
                ),
            ],
            "Failed to parse w.dag; no x; Processing error at w.dag:2",
        ),
        (["ERROR: Can't read DAGMan config file: c"], "Can't read DAGMan config file: c"),
        (
            ["Warning: log is in /tmp", f"ERROR: {STRICT}", "Aborting DAG...", "ERROR: later"],
            f"Warning: log is in /tmp; {STRICT}",
        ),
        (
            ["Parsing w.dag ...", "Exiting because of REJECT specification in w.dag"],
            "Exiting because of REJECT specification in w.dag",
        ),
        ([CRASH], CRASH),
    ],
)
def test_dagmans_own_error_comes_first(tmp_path, banner, headers, lines, error):
    found = built(tmp_path, start(0)[:2], [(0, line) for line in lines], end(1, 1), headers=headers, banner=banner)
    assert dag_text.summary(found) == f"w.dag: failed. DAGMan could not run it: {error}"


def test_an_error_in_mid_run_keeps_the_nodes_and_one_that_dagman_outlived_is_no_cause(tmp_path):
    early = [start(0), [(1, "ERROR: submit attempt failed")], ran("a", "3.0", 1, 2, 4)]
    found = built(tmp_path, *early, [(5, "DAGMan exiting due to error in log file")], end(5, 2))
    assert (found.error, statuses(found)) == ("DAGMan exiting due to error in log file", "done ready ready")
    assert dag_text.summary(found).splitlines()[1].startswith("3 nodes (2 ready, 1 done)")
    assert built(tmp_path, *early, end(5, 1)).error is None


@pytest.mark.parametrize(
    ("settings", "status"), [([], "unknown"), (["DAGMAN_PENDING_REPORT_INTERVAL setting: 3600"], "running")]
)
def test_a_dagman_that_is_silent_for_longer_than_its_settings_allow_is_missed(tmp_path, monkeypatch, settings, status):
    monkeypatch.setattr(time, "time", lambda: BEGAN + 3600)
    found = built(tmp_path, start(0, 1, *settings), ran("a", "3.0", 1, 2, 30)[:2])
    a = found.nodes[0]
    expected = (2, None) if status == "unknown" else (3600, 3598)
    assert (found.status, a.status, found.elapsed_seconds, a.run_seconds) == (status, status, *expected)
    assert (f"last heard from at {minute(BEGAN + 2)}, 59m ago" in dag_text.summary(found)) == (status == "unknown")


def test_a_job_that_outlives_its_dagman_has_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: BEGAN + 3600)
    (tmp_path / "w.dag.nodes.log").write_text(event_log(*OF_A))
    found = built(tmp_path, start(0), ran("a", "3.0", 1, 2, 30)[:2])
    assert (found.status, statuses(found), found.nodes[0].run_seconds) == ("unknown", "done ready ready", 28)


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ((5, 1, 9, "\t(0) Abnormal termination (signal 9)\n"), ("failed", "removed", "when signal 9 killed it")),
        ((4, 1, 9, ""), ("idle", "running", "DAGMan's own job is idle. It was last heard from at")),
    ],
)
def test_a_dagman_that_was_killed_is_told_from_one_that_will_start_again(tmp_path, own, expected):
    (tmp_path / "w.dag.dagman.log").write_text(event_log((0, 1, 0, ""), (1, 1, 0, ""), own))
    found = built(tmp_path, start(0), ran("a", "3.0", 1, 2, 30)[:2])
    assert (found.status, found.nodes[0].status, found.problems) == (*expected[:2], [])
    assert expected[2] in found.absence


def test_a_run_that_starts_again_with_no_eviction_is_lost(tmp_path):
    used = "\tUsr 0 00:00:18, Sys 0 00:00:00  -  Run Remote Usage\n\tUsr 0 00:01:00, Sys 0 00:00:00  -  Total Remote Usage\n"
    (tmp_path / "w.dag.nodes.log").write_text(
        event_log(*OF_A[:2], (1, 3, 102, ""), (5, 3, 122, EXITED.format(0) + used))
    )
    found = built(tmp_path, start(0), ran("a", "3.0", 1, 2, 3)[:2], ran("a", "3.0", 1, 102, 122)[1:], end(122, 0))
    (job,) = found.nodes[0].attempts
    assert (found.path.seconds["running"], found.path.seconds["lost"], job.lost_seconds) == (20, 100, 100)
    assert (job.cpus_used, job.starts, job.evictions) == (0.9, 2, 0)


@pytest.mark.parametrize(("described", "running"), [("", 8), ("checkpoint_exit_code = 85\n", 28)])
def test_the_time_before_a_jobs_last_checkpoint_is_no_transfer(tmp_path, described, running):
    (tmp_path / "a.sub").write_text(described)
    times = "\t   TimeExecute (s)      :  8\n\t   TimeSlotBusy (s)     :  28\n"
    (tmp_path / "w.dag.nodes.log").write_text(event_log(*OF_A[:2], (5, 3, 30, EXITED.format(0) + times)))
    found = built(tmp_path, start(0), ran("a", "3.0", 1, 2, 30), end(30, 0))
    assert (found.nodes[0].run_seconds, found.path.seconds["transfer"]) == (running, 28 - running)


HELD_AND_REMOVED = [
    *ran("a", "3.0", 1, 2, 3)[:2],
    *event(3, "JOB_HELD", "a", "3.0"),
    (3, "  Hold reason: no out.csv"),
    *event(4, "JOB_ABORTED", "a", "3.0"),
]


@pytest.mark.parametrize(
    ("before", "said"),
    [
        (HELD_AND_REMOVED, "the job was removed: it was held: no out.csv"),
        (ran("a", "3.0", 1, 2, 4, code=3), "the job exited with 3"),
        (
            [(1, "Running PRE script of Node a..."), (2, "PRE Script of node a failed with status 2")],
            "the PRE script exited with 2",
        ),
    ],
)
def test_a_post_script_hides_nothing_that_came_before_it(tmp_path, before, said):
    assert built(tmp_path, start(0), before, post("a", 4, 5, 1)).nodes[0].failure.reason == f"before it, {said}"
    rescued = built(tmp_path, start(0), before, post("a", 4, 5, 0))
    assert f"\na: done because its POST script succeeded, though {said}" in dag_text.summary(rescued)


def test_a_futile_node_names_the_failures_that_lead_to_it(tmp_path):
    dag = (
        "".join(f"JOB {name} a.sub\n" for name in "abcdef") + "PARENT a CHILD b\nPARENT b c CHILD d\nPARENT e CHILD f\n"
    )
    jobs = [ran(name, f"{number}.0", 1, 2, 3, code=1) for number, name in enumerate("ace", 2)]
    found = built(tmp_path, start(0), *jobs, dag=dag)
    assert ["".join(node.blocked_by) for node in found.nodes] == ["", "a", "", "ac", "", "e"]


@pytest.mark.parametrize(("word", "expected"), [("Condor Node", "done"), ("Condor Job", "unknown")])
def test_an_old_log_is_read_as_far_as_it_can_be_and_says_so(tmp_path, word, expected):
    old = [(at, line.replace("HTCondor Node", word).removesuffix(" {STAMP}")) for at, line in ran("a", "3.0", 1, 2, 9)]
    found = built(tmp_path, start(0, 1, "** $CondorVersion: 7.8.2 Aug 08 2012 $"), old, end(9, 1))
    assert (found.nodes[0].status, "from HTCondor 7.8.2, too old" in found.problems[0]) == (expected, True)


def test_a_running_node_has_one_run_time_though_its_samples_lag(tmp_path):
    record.append(record.path_for(tmp_path / "w.dag"), [{"run": 1, "job": "3.0", "node": "a", "samples": "run"}])
    (folder := tmp_path / "w.dag.poolwatch/run/samples").mkdir(parents=True)
    lines = [{"format": 1, "started": BEGAN + 2, "columns": ["seconds", "cpu_seconds"]}, [0, 0], [40, 20]]
    (folder / "a.3.0.1-1.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    found = built(tmp_path, start(0), ran("a", "3.0", 1, 2, 3)[:2])
    a = found.nodes[0]
    assert (a.sampled, a.run_seconds, found.path.seconds["running"], a.cpus_used) == (True, 198, 198, 0.5)


def test_a_nodes_wait_is_the_same_in_both_tables(tmp_path):
    said = dag_text.summary(built(tmp_path, start(0), ran("a", "3.0", 39, 41, 50), end(50, 0)))
    rows = [line.split() for line in said.splitlines() if line.split()[:1] in (["NODE"], ["a"])]
    path, nodes = (dict(zip(*pair)) for pair in (rows[:2], rows[2:]))
    assert (path["DAGMAN"], path["WAIT"], nodes["WAIT"]) == ("39s", "2s", "2s")


def test_a_log_from_another_time_zone_is_set_by_the_record(tmp_path):
    record.append(record.path_for(tmp_path / "w.dag"), [{"run": 1, "job": "1.0", "started": BEGAN + 7199}])
    assert built(tmp_path, *SLOW).runs == [(BEGAN + 7200, BEGAN + 7270)]


FAILS = [start(0), ran("c", "2.0", 1, 2, 3), ran("a", "3.0", 1, 2, 4, code=3), end(5, 1, "a")]
AGAIN = [ran("a", "11.0", 101, 102, 103), ran("b", "12.0", 104, 105, 106)]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (FAILS, "failed futile done"),
        ([start(0), ran("a", "3.0", 1, 2, 4, code=3), post("a", 4, 5, 0)], "done ready ready"),
        ([start(0), ran("a", "3.0", 1, 2, 4), post("a", 4, 5, 1)], "failed futile ready"),
        ([start(0), ran("a", "3.0", 1, 2, 4), post("a", 4, 5, 1)[:1]], "running unready ready"),
        (
            [start(0), ran("a", "3.0", 1, 2, 4, code=3), [(4, "Retrying node a (retry #1 of 1)...")]],
            "ready unready ready",
        ),
        ([start(0), ran("a", "3.0", 1, 2, 4)[:2], [(3, "Received SIGUSR1")], end(3, 2)], "removed unready ready"),
        ([start(0), ran("a", "3.0", 1, 2, 4, code=3), ran("b", "4.0", 5, 6, 7), end(8, 1, "c")], "done done failed"),
        ([*FAILS, start(100, 10, "USING RESCUE DAG w.dag.rescue001")], "ready unready done"),
        ([*FAILS, start(100, 10), *AGAIN], "done done ready"),
    ],
)
def test_a_nodes_status_is_dagmans(tmp_path, parts, expected):
    assert statuses(built(tmp_path, *parts)) == expected


def test_a_rescue_continues_without_the_pause_and_a_forced_run_starts_anew(tmp_path):
    unparsed = [
        *start(50, 7)[:2],
        (50, "Parsing w.dag ..."),
        (50, "ERROR: no such node"),
        (50, "Failed to parse w.dag"),
    ]
    assert built(tmp_path, *FAILS, unparsed, end(50, 1)).error == "Failed to parse w.dag; no such node"
    rescued = built(tmp_path, *FAILS, unparsed, start(100, 10, "USING RESCUE DAG r"), *AGAIN, end(107, 0))
    assert (statuses(rescued), rescued.clusters, rescued.elapsed_seconds) == ("done done done", [1, 10], 12)
    assert (rescued.nodes[0].tries, rescued.path.seconds["lost"]) == (2, 2)
    forced = built(tmp_path, *FAILS, start(100, 10), *AGAIN)
    assert (forced.clusters, [node.tries for node in forced.nodes]) == ([10], [1, 1, 0])


def test_events_that_a_recovery_reads_again_count_once(tmp_path):
    a = ran("a", "3.0", 1, 2, 30)
    found = built(tmp_path, start(0), a[:2], end(9, 3), start(40, 1, "Running in RECOVERY mode... >>>"), a, end(41, 0))
    assert (found.elapsed_seconds, found.nodes[0].tries, found.nodes[0].run_seconds) == (41, 1, 28)


def test_like_failures_are_grouped_and_a_changed_file_is_told(tmp_path):
    (tmp_path / "a.sub").write_text("error = $(JOB).err\n")
    for name, last in {"a": "no row 17 in a.dat", "c": "no row 5 in c.dat", "d": "killed"}.items():
        (tmp_path / f"{name}.err").write_text("noise\n" * 10**4 + f"{last}\n\n")
    jobs = [ran(name, f"{number}.0", 1, 2, 3, code=1) for number, name in enumerate("acd", 2)]
    found = built(tmp_path, start(0), *jobs, dag=DAG + "JOB d a.sub\n")
    assert [(group.nodes, group.blocked) for group in found.failures] == [(["a", "c"], ["b"]), (["d"], [])]
    assert found.nodes[2].failure.error_tail == ("noise",) * 4 + ("no row 5 in c.dat",)
    assert "DAGMan had 3 nodes, and 4 are listed" in found.problems[0]


OF_A = [(0, 3, 1, "    DAG Node: a\n"), (1, 3, 2, ""), (5, 3, 30, EXITED.format(0))]


@pytest.mark.parametrize(
    ("own", "parts", "expected"),
    [
        ((5, 1, 40, EXITED.format(0)), [], ("done", "done done done", 1)),
        (
            (5, 1, 40, EXITED.format(1)),
            [start(0), ran("a", "3.0", 1, 2, 30)[:2]],
            ("failed", "done unknown unknown", 1),
        ),
        ((12, 1, 9, ""), [start(0), ran("a", "3.0", 1, 2, 30)[:2], end(9, 3)], ("held", "done ready ready", 0)),
    ],
)
def test_what_dagmans_log_lacks_comes_from_the_event_logs(tmp_path, own, parts, expected):
    (tmp_path / "w.dag.dagman.log").write_text(event_log((0, 1, 0, ""), (1, 1, 0, ""), own))
    (tmp_path / "w.dag.nodes.log").write_text(event_log(*OF_A))
    found = built(tmp_path, *parts)
    assert ((found.status, statuses(found), len(found.problems)), found.nodes[0].run_seconds) == (expected, 28)


def test_a_rescue_that_has_not_started_keeps_its_done_nodes(tmp_path):
    (tmp_path / "w.dag.dagman.log").write_text(event_log((0, 10, 99, "")))
    (tmp_path / "w.dag.rescue001").write_text("DONE c\n")
    assert statuses(built(tmp_path, *FAILS)) == "ready unready done"


def test_a_factorys_jobs_follow_each_other_on_the_path(tmp_path):
    found = built(tmp_path, start(0), ran("a", "3.0", 0, 1, 6), ran("a", "3.1", 6, 7, 12), end(12, 0))
    assert (found.path.seconds["running"], found.path.waiting["dagman"]) == (10, 0)


def test_a_sub_dags_try_that_left_no_nodes_is_lost_and_a_missing_one_is_not_submitted(tmp_path):
    (tmp_path / "i.dag.dagman.out").touch()
    refused = [(21, "ERROR: condor_submit_dag -no_submit failed for node t."), (21, "Job submit failed after 1 try.")]
    tries = [
        ran("s", "3.0", 0, 0, 12, code=1),
        [(12, "Retrying node s (retry #1 of 1)...")],
        ran("s", "4.0", 12, 12, 20),
    ]
    dag = "SUBDAG EXTERNAL s i.dag\nSUBDAG EXTERNAL t none.dag\nPARENT s CHILD t\n"
    found = built(tmp_path, start(0), *tries, refused, end(21, 1, "t"), dag=dag)
    assert (found.path.seconds["lost"], found.nodes[1].failure.part) == (12, "submit")


def test_an_abort_is_named_and_a_renamed_node_is_gone(tmp_path):
    aborted = [(4, "Aborting DAG because we got the ABORT exit value from a job")]
    first = [start(0), ran("old", "3.0", 1, 2, 4, code=3), aborted, end(5, 1)]
    assert built(tmp_path, *first).stopped_by == "The node old stopped it, by ABORT-DAG-ON"
    assert built(tmp_path, start(0), [(1, "DAG status: 6 (DAG_STATUS_HALTED)")]).stopped_by == "It was halted"
    found = built(tmp_path, *first, start(100, 10, "USING RESCUE DAG r"))
    assert ([node.name for node in found.nodes], found.problems) == (["a", "b", "c"], [])


LINES = [line for part in [*SLOW, *FAILS, post("a", 4, 5, 1), start(9, 4, "USING RESCUE DAG r")] for line in part]


@given(st.lists(st.tuples(st.sampled_from(LINES), st.integers(3, 150)), max_size=30))
def test_any_lines_in_any_order_give_every_node_a_row_and_times_that_add_up(tmp_path_factory, picked):
    found = built(tmp_path_factory.mktemp("odd"), start(0), [(at, line[:cut]) for (at, line), cut in picked])
    assert {"a", "b", "c"} <= {node.name for node in found.nodes}
    assert sum(found.path.seconds.values()) == pytest.approx(found.elapsed_seconds, abs=0.5)
    assert min(found.path.seconds.values()) >= 0
    verdicts = [(node.name, node.status) for node in found.nodes]
    data = json.loads(json.dumps(formats.as_data(found), allow_nan=False))
    assert [(node["name"], node["status"]) for node in data["nodes"]] == verdicts
    rows = dag_text.summary(found).partition("\nNODE ")[2].split("\n\n")[0].splitlines()[1:]
    assert [tuple(row.split()[:2]) for row in rows] == verdicts
    shown = json.JSONDecoder().raw_decode(html := page.as_html(found), html.index('{"dag":'))[0]
    assert (shown["status"], [row[0] for row in shown["rows"]]) == (found.status, [node.name for node in found.nodes])


def test_a_large_dags_text_is_the_same_from_totals_and_a_plain_one_has_htcondors_figures(tmp_path, monkeypatch):
    made_up_dag.write(dag := tmp_path / "big.dag", 20)
    whole = report.build(dag)
    monkeypatch.setattr(evidence, "MOST_CURVES", 10)
    assert dag_text.summary(report.build(dag, is_brief=True)) == dag_text.summary(whole)
    record.path_for(dag).unlink()
    plain = report.build(dag)
    assert (plain.failures, plain.path, whole.path.seconds["transfer"]) == (whole.failures, whole.path, 10)
    assert {(node.peak_memory_bytes, node.request_memory_mb, node.cpu_seconds) for node in plain.nodes[:-1]} == {
        (120 * 2**20, 4096, 600)
    }
