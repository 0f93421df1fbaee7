"""The report against DAGMan's own verdicts and against known times, with DAGMan of both versions."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import browser, jobs
from lab.dag_cases import dag_of, described
from lab.dags import MONITORED, PLAIN, Dag
from lab.meddling import frozen
from lab.waiting import wait_for


def shell(script, extra="", queue="queue"):
    return described(f"transfer_executable = false\narguments = \"-c '{script}'\"\n{extra}", "/bin/sh", queue)


VERDICTS = {
    "exit.sub": shell("echo $(JOB) lost row $(Cluster) >&2; exit $(code)", "request_memory =\n"),
    "work.dag": """\
CONFIG quick.conf
NODE_STATUS_FILE status 1
JOB plain exit.sub
JOB forgiven exit.sub
SCRIPT POST forgiven /bin/true
JOB condemned exit.sub
SCRIPT POST condemned /bin/false
JOB barred exit.sub
SCRIPT PRE barred /bin/false
JOB skipped exit.sub
SCRIPT PRE skipped /bin/false
PRE_SKIP skipped 1
JOB idle exit.sub NOOP
JOB lost missing.sub
JOB one exit.sub
JOB two exit.sub
RETRY two 1
JOB killed killed.sub
SPLICE later later.dag
SUBDAG EXTERNAL sub inner.dag DIR in
PARENT one two CHILD later
VARS ALL_NODES code="0"
VARS forgiven code="3"
VARS one code="3"
VARS two code="3"
""",
    "quick.conf": "DAGMAN_MAX_SUBMIT_ATTEMPTS = 1\n",
    "killed.sub": shell("kill -KILL $$"),
    "later.dag": "JOB a exit.sub\nJOB b exit.sub\nPARENT a CHILD b\n",
    "in/inner.dag": 'JOB deep ../exit.sub\nVARS deep code="4"\n',
}
DAGMANS_WORDS = {"DONE": "done", "ERROR": "failed", "FUTILE": "futile"}


def dag_in(host, name, files):
    return Dag(host.as_user("alice"), f"/home/alice/report/{name}", files)


def verdicts(host, command):
    dag = dag_in(host, f"verdicts-{re.sub(r'[^a-z0-9]', '', command)}", VERDICTS).submit(command)
    assert dag.verdict() == 1
    report, nodes = dag.report(), dag.nodes()
    said = re.findall(r'Node = "(.*)";\s+NodeStatus = \d+; /\* "STATUS_(\w+)', dag.run("cat status"))
    assert {name: node["status"] for name, node in nodes.items() if not node["sub_dag"]} == {
        name: DAGMANS_WORDS[status] for name, status in said
    }
    failures = {name: node["failure"] for name, node in nodes.items() if node["failure"]}
    assert {name: (each["part"], each["exit_code"], each["exit_signal"]) for name, each in failures.items()} == {
        "condemned": ("POST", 1, None),
        "barred": ("PRE", 1, None),
        "lost": ("submit", None, None),
        "one": ("job", 3, None),
        "two": ("job", 3, None),
        "killed": ("job", None, 9),
        "sub": ("job", 1, None),
        "deep": ("job", 4, None),
    }
    group = report["failures"][0]
    assert (group["nodes"], group["blocked"], nodes["two"]["tries"]) == (["one", "two"], ["later+a", "later+b"], 2)
    assert failures["deep"]["error_tail"] == [f"deep lost row {failures['deep']['job_id'][:-2]}"]
    assert re.fullmatch(r"ep\d.pool.test", failures["one"]["host"])
    assert ("missing.sub" in failures["lost"]["reason"], report["problems"]) == (True, [])
    assert (nodes["forgiven"]["rescued_from"], nodes["later+b"]["blocked_by"]) == (
        "the job exited with 3",
        ["one", "two"],
    )
    assert nodes["plain"]["request_memory_mb"] == 128
    return dag


def slow(host):
    """A PRE script of 6 s, a run that is evicted and one that is held, and an input that takes 4 s to come."""
    plugin = (
        "#!/bin/sh\n[ $1 = -classad ] && exec printf 'SupportedMethods = \"slow\"\\nMultipleFileSupport = true\\n'\n"
    )
    plugin += 'sleep 4; echo \'[TransferSuccess = true; TransferFileName = "x"; TransferUrl = "slow://x"]\' > $4\n'
    nodes = {
        "first": shell("sleep 3", "transfer_input_files = slow://x\ntransfer_plugins = slow=plugin\n"),
        "second": shell(f"until [ -e {(go := f'/shared/go-slow-{host.host}')} ]; do sleep 0.2; done"),
        "beside": shell("true"),
    }
    files = dag_of(nodes, "SCRIPT PRE first /bin/sleep 6\nPARENT first beside CHILD second\n")
    host.run(f"rm -f {go}")
    dag = dag_in(host, "slow", {**files, "plugin": plugin}).submit()

    def once_it_is(status, starts):
        def look():
            node = dag.nodes().get("second", {})
            return (node.get("status"), node.get("tries")) == (status, starts) and node

        return wait_for(look, f"the node to be {status}", timeout=120)

    job = once_it_is("running", 1)["attempts"][0]["job_id"]
    dag.run(f"sleep 2; condor_vacate_job -fast {job}")
    once_it_is("running", 2)
    dag.run(f"condor_hold -reason 'for a look' {job}")
    assert once_it_is("held", 2)["failure"]["reason"].startswith("for a look")
    dag.run(f"sleep 3; touch {go}; condor_release {job}")
    assert dag.verdict() == 0
    report, second = dag.report(), dag.nodes()["second"]
    spent, ad = report["critical_path_seconds"], jobs.finished(dag.user, dag.cluster)
    assert report["critical_path"] == ["first", "second"]
    assert sum(spent.values()) == report["elapsed_seconds"]
    assert report["elapsed_seconds"] == pytest.approx(ad["EnteredCurrentStatus"] - ad["JobStartDate"], abs=4)
    assert (6 <= spent["scripts"] <= 9, spent["transfer"] >= 3, spent["lost"] >= 2, spent["running"] >= 2) == (
        True,
    ) * 4
    assert report["critical_path_waiting_seconds"]["held"] >= 3
    (attempt,) = second["attempts"]
    assert (second["tries"], attempt["evictions"], len(attempt["holds"]), second["wait_seconds"] >= 3) == (
        3,
        1,
        1,
        True,
    )


def missing_input(host):
    dag = dag_in(host, "input", dag_of({"needy": shell("true", "transfer_input_files = absent\n")})).submit()
    wait_for(
        lambda: dag.nodes().get("needy", {}).get("reason") == "it has not started" and dag.report()["failures"],
        "a hold",
    )
    said = dag.run("poolwatch dag report work.dag")
    assert (bool(re.search(r"needy: the job is held: .*/absent", said)), "Python" in said) == (True, False), said
    dag.run(f"condor_rm {dag.cluster}")


# DAGMan gets these from the environment. That of 23.9 ignores them, and that of 25 heeds them after its banner.
TAGGED = "_CONDOR_DAGMAN_DEBUG='D_CAT D_PID D_FDS D_SUB_SECOND D_FULLDEBUG'"
DAY_FIRST = "_CONDOR_DAGMAN_DEBUG=D_CAT _CONDOR_DEBUG_TIME_FORMAT='%A %-d/%m/%y %H:%M:%S'"
IN_SECONDS = "_CONDOR_DAGMAN_DEBUG='D_TIMESTAMP D_SUB_SECOND'"


def logging_as(settings):
    return f"{settings} {PLAIN}"


def unparsed(host, name, command, mark):
    dag = dag_in(host, name, {"work.dag": "JOB a a.sub\nPARENT a CHILD nobody\n"}).submit(command)
    assert dag.verdict() == 1
    assert mark in dag.run("grep 'Failed to parse' work.dag.dagman.out")
    said = dag.run("poolwatch dag report work.dag")
    assert re.fullmatch(r"work.dag: failed. DAGMan could not run it: Failed to parse [^;]*; [^;]*nobody.*2.*", said), (
        said
    )


def formatted(host, name, settings, head):
    dag = dag_in(host, name, dag_of({"a": shell("exit 3")}, "SCRIPT PRE a /bin/sleep 2\n")).submit(logging_as(settings))
    assert dag.verdict() == 1
    assert re.match(head, dag.run("tail -1 work.dag.dagman.out"))
    report, ad = dag.report(), jobs.finished(dag.user, dag.cluster)
    assert report["runs"] == [pytest.approx([ad["JobStartDate"], ad["EnteredCurrentStatus"]], abs=5)]
    assert (report["failures"][0]["example"]["exit_code"], report["error"], report["problems"]) == (3, None, [])
    assert report["critical_path_seconds"]["scripts"] >= 2


def too_strict(host):
    files = {**dag_of({"a": shell("true")}, "CONFIG conf\n"), "conf": "DAGMAN_DEFAULT_NODE_LOG = @(TYPO).log\n"}
    dag = dag_in(host, "strict", files).submit(logging_as(TAGGED))
    assert dag.verdict() == 1
    said = dag.run("poolwatch dag report work.dag")
    assert re.match(r"work.dag: failed. DAGMan could not run it: .*TYPO.*DAGMAN_USE_STRICT", said), said


def patient(host, name):
    """A DAG whose one job runs until `go` is touched, and the process id of its DAGMan."""
    host.run(f"rm -f {(go := f'/shared/go-{name}-{host.host}')}")
    files = dag_of({"a": shell(f"until [ -e {go} ]; do sleep 0.2; done")}, "CONFIG conf\n")
    dag = dag_in(host, name, {**files, "conf": "DAGMAN_PENDING_REPORT_INTERVAL = 1\n"}).submit()
    wait_for(lambda: dag.nodes().get("a", {}).get("status") == "running", "the node to run", timeout=120)
    return dag, go, re.search(r"PID = (\d+)", dag.run("grep 'PID = ' work.dag.dagman.out"))[1]


def silenced(host):
    """Frozen, it leaves its files as a crash of the access point would. Killed, it is started again by the schedd."""
    dag, go, pid = patient(host, "silenced")
    report = dag.report()
    assert (report["absence"], report["nodes"][0]["run_seconds"]) == (
        None,
        pytest.approx(report["critical_path_seconds"]["running"], abs=0.1),
    )
    frozen_at = int(dag.run(f"kill -STOP {pid}; date +%s"))
    report = wait_for(lambda: (found := dag.report())["status"] == "unknown" and found, "DAGMan to be missed")
    assert report["runs"][0][1] == report["last_heard"] == pytest.approx(frozen_at, abs=4)
    assert report["nodes"][0]["status"] == "unknown"
    assert f"{dag.cluster}" in dag.run(re.search(r"`(condor_q \d+)`", report["absence"])[1] + " -nobatch")
    dag.run(f"kill -KILL {pid}; touch {go}")
    assert dag.verdict() == 0
    report = dag.report()
    assert (report["status"], report["absence"], report["nodes"][0]["tries"]) == ("done", None, 1)


def killed(host):
    """After signal 11 the schedd does not start it again. It removes its jobs."""
    dag, _, pid = patient(host, "killed")
    dag.run(f"kill -SEGV {pid}")
    jobs.finished(dag.user, dag.cluster)
    report = dag.report()
    assert re.fullmatch(r"DAGMan was last heard from at .* ago, when signal 11 killed it", report["absence"])
    assert (report["status"], report["nodes"][0]["status"], report["problems"]) == ("failed", "removed", [])
    assert report["error"] == "Caught signal 11"
    wait_for(lambda: not jobs.ads(dag.user, report["nodes"][0]["attempts"][0]["job_id"], "JobStatus"), "its job to go")


def rerun(host, name, command):
    dag = dag_in(host, name, dag_of({"early": shell("true"), "late": shell("exit 1")}, "PARENT early CHILD late\n"))
    assert dag.submit().verdict() == 1
    dag.run("sed -i 's/exit 1/true/' late.sub")
    assert dag.submit(command).verdict() == 0
    report = dag.report()
    assert (report["clusters"], [node["tries"] for node in report["nodes"]]) == ([dag.cluster], [1, 1])


def forms(host, name, typed, names):
    """Each has DAGMan run one job at a time."""
    files = {"runs/a.sub": shell("true"), "runs/v.dag": "JOB a a.sub\n", "runs/w.dag": "JOB a a.sub\nJOB b a.sub\n"}
    dag = dag_in(host, name, {**files, "logs/keep": "", "conf": "DAGMAN_SUBMIT_DELAY = 0\n", "more": "MY.More = 1\n"})
    dag.name, said = "runs/w.dag", dag.run(f"poolwatch dag submit {typed}")
    dag.cluster = int(re.search(r"submitted to cluster (\d+)", said)[1])
    assert dag.verdict() == 0
    assert "-MaxJobs 1" in dag.run("cat runs/w.dag.condor.sub")
    report = dag.report()
    assert [(node["name"], node["status"]) for node in report["nodes"]] == [(each, "done") for each in names]
    assert (report["problems"], [node["reason"] for node in report["nodes"] if "tagged" in str(node["reason"])]) == (
        [],
        [],
    )


MANY_OPTIONS = (
    "-verbose -maxidle 5 -maxpre 1 -maxpost 1 -notification never -debug 3 -dagman /usr/bin/condor_dagman -outfile_dir logs"
    " -config conf -insert_sub_file more -append MY.Other=2 -batch-name 'my batch' -autorescue 1 -dorescuefrom 0"
    " -allowversionmismatch -no_recurse -update_submit -import_env -include_env HOME -insert_env A=b -priority -5"
    " -dontalwaysrunpost -suppress_notification -submitmethod 0"
)
STORIES = {
    "verdicts": lambda host: verdicts(host, MONITORED),
    "verdicts_of_a_plain_dag": lambda host: verdicts(host, PLAIN),
    "verdicts_of_a_quiet_dagman": lambda host: verdicts(host, f"{PLAIN} -debug 2"),
    "slow": slow,
    "missing_input": missing_input,
    "unparsed": lambda host: unparsed(host, "unparsed", MONITORED, ""),
    "too_strict": too_strict,
    "silenced": silenced,
    "killed": killed,
    "forced": lambda host: rerun(host, "forced", f"{MONITORED} -force"),
    "cleaned_up": lambda host: rerun(host, "cleaned", f"rm work.dag.[cdlmnr]*; {MONITORED}"),
    "options_after": lambda host: forms(host, "after", "runs/w.dag -force -maxjobs 1 -usedagdir --interval 1", "ab"),
    "options_before": lambda host: forms(
        host, "before", f"--interval 1 -f -MaxJ 1 {MANY_OPTIONS} -UseDagDir runs/w.dag", "ab"
    ),
    "several_files": lambda host: forms(
        host, "several", "--interval 1 runs/w.dag -maxjobs 1 runs/v.dag -usedagdir", ["0.a", "0.b", "1.a"]
    ),
}
ONLY_ON_25 = {
    "unparsed_with_categories": lambda host: unparsed(host, "categories", logging_as(TAGGED), "(D_ERROR) "),
    "day_first": lambda host: formatted(host, "day-first", DAY_FIRST, r"\w+day \d+/\S+ \S+ \(D_ALWAYS"),
    "in_seconds": lambda host: formatted(host, "seconds", IN_SECONDS, r"\d{10}\.\d{3} "),
}
CASES = {(name, version): story for name, story in STORIES.items() for version in ("23", "25")}
CASES.update({(name, "25"): story for name, story in ONLY_ON_25.items()})


@pytest.fixture(scope="module")
def outcomes(hosts):
    """Side by side, since most of their time is spent waiting."""
    with ThreadPoolExecutor(len(CASES)) as each:
        return {case: each.submit(story, hosts.ap1 if case[1] == "23" else hosts.ap2) for case, story in CASES.items()}


@pytest.mark.parametrize(("story", "version"), CASES)
def test_story(outcomes, story, version):
    assert outcomes[story, version].exception() is None or outcomes[story, version].result()


def test_a_real_dags_page_shows_every_node_and_its_failures(outcomes, tmp_path):
    dag = outcomes["verdicts", "25"].result()
    page = tmp_path / "page.html"
    page.write_text(dag.run("poolwatch dag report work.dag --html page.html >/dev/null; cat page.html"))
    with browser.chromium() as tab:
        tab.get(page.as_uri())
        rows = tab.find_elements("css selector", "tr.job")
        tab.execute_script("arguments[0].forEach((row) => row.click())", rows)
        assert (len(rows), tab.get_log("browser")) == (len(dag.nodes()), [])
        assert "deep lost row" in tab.find_element("id", "failures").text


def test_a_dag_whose_directory_was_moved_has_the_same_answers(outcomes):
    dag = outcomes["verdicts_of_a_plain_dag", "23"].result()
    before = json.dumps(dag.report()).replace(dag.directory, "/tmp/moved")
    dag.run(f"rm -rf /tmp/moved; cd; mv {dag.directory} /tmp/moved")
    assert json.dumps(dag.user.json("poolwatch dag report /tmp/moved/work.dag --json")) == before


@pytest.mark.long
def test_a_schedd_that_is_busy_just_after_the_dag_is_submitted_still_gets_one_recorder(queues, outcomes):
    host = queues.ap1
    held_up = '#!/bin/sh\n/usr/bin/condor_submit_dag "$@"; touch submitted; until [ -e go ]; do sleep 0.1; done\n'
    dag = dag_in(host, "busy", {**dag_of({"only": shell("sleep 2")}), "condor_submit_dag": held_up})
    telling = f'told() {{ PATH=$PWD:$PATH {MONITORED} "$@" 2>&1 | tee said; }} && told'
    with ThreadPoolExecutor() as background:
        submitting = background.submit(dag.submit, telling)
        wait_for(lambda: dag.run("ls").count("submitted"), "the DAG's submission")
        with frozen(host, "schedd"):
            dag.run("touch go")
            wait_for(lambda: "has to wait" in dag.run("cat said"), "the recorder to be put off")
    assert (submitting.result().verdict(), dag.nodes()["only"]["sampled"]) == (0, True)
    recorders = f"-constraint 'JobBatchName == \"poolwatch-recorder+{dag.cluster}\"'"
    assert len(jobs.ads(dag.user, recorders, "JobStatus", tool="condor_history")) == 1
