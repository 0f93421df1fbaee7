"""`poolwatch check`. Each file that it complains of is then submitted, to see that very problem."""

import json
import re

import pytest

from lab import execute_points, jobs
from lab.jobs import HELD, RUNNING
from lab.meddling import negotiator_config
from lab.waiting import wait_for
from lab.why import causes

FILES = r"""
rm -rf check; mkdir check; cd check; mkdir data; touch data/a.csv data/b.csv 'é 1.txt' empty secret; chmod 0 secret
printf '#!/bin/sh\nexit 0\n' > run.sh; cp run.sh plain.sh; chmod +x run.sh
printf '#!/bin/sh\r\nexit 0\r\n' > dos.sh; echo 'exit 0' > bare.sh; chmod +x dos.sh bare.sh
printf '#!/bin/sh\ntouch ran; echo a\n' > list.sh; chmod +x list.sh; printf 'a\nb\n' > names; echo 'request_cpus = 2' > two.inc
"""
USUAL = {"executable": "run.sh", "should_transfer_files": "yes", "request_memory": "64M", "request_disk": "10M"}

# What is wrong, the kind that check gives, and what then comes of it: condor_submit's words, or the kind of why.
WRONG = {
    "no_executable": ({"executable": "nothing.sh"}, "missing_executable", "refused: nothing.sh"),
    "empty_executable": ({"executable": "empty"}, "cannot_execute", "refused: zero length"),
    "line_ends": ({"executable": "dos.sh"}, "windows_line_ends", "refused: CRLF"),
    "no_first_line": ({"executable": "bare.sh"}, "cannot_execute", "cannot_execute"),
    "no_permission": ({"executable": "plain.sh", "universe": "local"}, "cannot_execute", "cannot_execute"),
    "no_input": ({"transfer_input_files": "data, nothing.csv"}, "missing_input", "missing_input"),
    "no_stdin": ({"input": "nothing.txt"}, "missing_input", "missing_input"),
    "closed_input": ({"transfer_input_files": "secret"}, "input_failed", "input_failed"),
    "no_output_folder": ({"output": "out/o.txt", "universe": "local"}, "missing_directory", "cannot_write"),
    "closed_output": ({"error": "/usr/e.txt"}, "cannot_write", "output_failed"),
    "no_initial_directory": ({"initialdir": "nowhere"}, "missing_directory", "refused: No such directory"),
    "misspelt_request": ({"request_memroy": "500"}, "misspelt_command", "no_machine_fits"),
    "misspelt_with_unit": ({"request_dsk": "5G"}, "misspelt_command", "refused: Parse error"),
    "too_many_cores": ({"request_cpus": "17"}, "no_machine_fits", "no_machine_fits"),
    "kilobytes_of_memory": ({"request_memory": "4194304"}, "no_machine_fits", "no_machine_fits"),
    "too_many_seats": ({"concurrency_limits": "database:3"}, "concurrency_limit", "concurrency_limit"),
    "no_expression": ({"requirements": "Memory >"}, "refused", "refused: Parse error"),
}


@pytest.fixture(params=["ap1", "ap2"])
def alice(request, queues):
    user = getattr(queues, request.param).as_user("alice")
    user.run(FILES)
    return user


def write(user, name, queue="queue", **commands):
    user.run(
        f"cat > check/{name}",
        "".join(f"{key} = {value}\n" for key, value in {**USUAL, **commands}.items()) + queue + "\n",
    )


def check(user, words):
    done = user.attempt(f"cd check; poolwatch check --json {words}")
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert done.returncode == bool(found["problems"])
    return found


def kinds(found):
    return [each["kind"] for each in found["problems"]]


def submitted(user, words):
    """The cluster, or what condor_submit said."""
    done = user.attempt(f"cd check; condor_submit -terse {words}")
    return f"refused: {done.stderr}" if done.returncode else int(re.search(r"(?m)^(\d+)\.", done.stdout)[1])


def test_the_counts_are_true(alice, queues):
    execute_points.empty(queues)
    write(alice, "many", "queue $(count)", executable="/bin/sleep", arguments=3600, request_cpus="$(cores)")
    found = check(alice, "many count=100000 cores=1 -append 'request_memory = 5G'")
    assert [found[key] for key in ("jobs", "jobs_checked", "machines_matching", "could_run_at_once")] == [
        100_000,
        1000,
        2,
        6,
    ]
    jobs.wait_until(alice, submitted(alice, "count=1 cores=10 many"), RUNNING)
    wait_for(lambda: check(alice, "many count=9 cores=5")["could_start_now"] == 4, "the collector to show the room")
    assert check(alice, "many count=9 cores=5")["could_run_at_once"] == 6
    cluster = submitted(alice, "count=9 cores=5 many")
    wait_for(lambda: jobs.statuses(alice, cluster).count(RUNNING) == 4, "that many to start")
    assert HELD not in jobs.statuses(alice, cluster)


def test_each_problem_that_it_reports_comes_true(alice, queues):
    with negotiator_config(queues.cm, "DATABASE_LIMIT = 2"):
        for name, (commands, _, _) in WRONG.items():
            write(alice, name, **commands)
        before = alice.run("find check -printf '%p %s %T@\\n' | sort")
        found = {name: check(alice, name) for name in WRONG}
        assert (alice.run("find check -printf '%p %s %T@\\n' | sort"), alice.run("condor_q -af ClusterId")) == (
            before,
            "",
        )
        assert {name: kinds(each) for name, each in found.items()} == {name: [case[1]] for name, case in WRONG.items()}
        assert "`request_cpus = 16`" in found["too_many_cores"]["problems"][0]["fix"]
        assert "`request_memory = 4096M`" in found["kilobytes_of_memory"]["problems"][0]["fix"]
        outcomes = {name: submitted(alice, name) for name in WRONG}
        seen = {}

        def have_come_true():
            by_cluster = {int(float(each["example"])): each["kind"] for each in causes(alice, "--full")}
            for name, outcome in outcomes.items():
                expected = WRONG[name][2]
                if isinstance(outcome, str):
                    is_as_expected = expected.removeprefix("refused: ") in outcome
                    seen[name] = expected if is_as_expected else outcome
                elif seen.get(name) != expected:
                    seen[name] = by_cluster.get(outcome) or next(
                        (each["kind"] for each in causes(alice, outcome)), None
                    )
            return seen == {name: case[2] for name, case in WRONG.items()}

        try:
            wait_for(have_come_true, "each problem", 40)
        except TimeoutError:
            assert seen == {name: case[2] for name, case in WRONG.items()}


def test_mistakes_that_htcondor_lets_through(alice, queues):
    write(
        alice,
        "slips",
        executable="dos.sh",
        reqest_cpus=2,
        request_memory=2,
        request_disk=5,
        concurrency_limits="databse",
        output="out/o",
        stream_output="true",
    )
    with negotiator_config(queues.cm, "DATABASE_LIMIT = 0"):
        found = check(alice, "slips")
        print(alice.attempt("cd check; poolwatch check slips").stdout)
        expected = [
            "missing_directory",
            "missing_unit",
            "missing_unit",
            "misspelt_command",
            "undefined_limit",
            "windows_line_ends",
        ]
        assert sorted(kinds(found)) == expected
        fixes = (re.match(r"Run `(.*)`", each["fix"]) for each in found["problems"])
        alice.run("cd check; " + "; ".join(fix[1] for fix in fixes if fix))
        job = jobs.finished(alice, submitted(alice, "slips"))
    assert [job[name] for name in ("ExitCode", "RequestCpus", "RequestMemory", "RequestDisk")] == [0, 1, 2, 5]
    ran = alice.run("condor_history -const 'RemoteWallClockTime > 0' -af Cmd").count("check/dos.sh")
    assert check(alice, "slips")["earlier_jobs"]["jobs"] == ran


@pytest.mark.parametrize(
    "commands",
    [
        {"output": "new/in/o"},
        {"log": "new/in/log"},
        {"executable": "list.sh", "transfer_output_remaps": '"ran = /home/alice/check/new/in/ran"'},
    ],
    ids=["relative", "log", "absolute"],
)
def test_a_missing_folder_is_a_problem_only_where_htcondor_does_not_make_it(alice, commands):
    write(alice, "folder", **commands)
    found, cluster = check(alice, "folder"), submitted(alice, "folder")
    wait_for(lambda: jobs.statuses(alice, cluster) in ([], [HELD]), "the job to end or be held")
    is_made = alice.succeeds("test -d check/new/in")
    assert (kinds(found), len(found["remarks"])) == (([], 1) if is_made else (["missing_directory"], 0))


def test_sound_files_get_no_complaint(alice):
    sound = {
        "one": ("queue", {"transfer_input_files": "data/, é 1.txt", "log": "job.log", "executable": "plain.sh"}, 1),
        "matching": ("queue file matching files data/*.csv", {"input": "$(file)", "unused": "1"}, 2),
        "listed": ("queue 3 name, size from (\n  a 1\n  # b 2\n  c 3\n)", {"arguments": "$(name) $(size)"}, 6),
        "included": ("include : two.inc\nqueue name from names", {"transfer_input_files": "data/$(name).csv"}, 2),
        "chosen": ("n = 2\nif true\nn = 3\nendif\nqueue $(n)", {}, 3),
        "computed": ("n = 1000 * 100\nqueue $INT(n)", {}, None),
        "factory": ("queue 50", {"max_idle": 2, "hold": "true"}, 50),
    }
    for name, (queue, commands, count) in sound.items():
        write(alice, name, queue, **commands)
        assert (name, kinds(found := check(alice, name)), found["jobs"]) == (name, [], count)
    assert [jobs.finished(alice, submitted(alice, name))["ExitCode"] for name in ("one", "included")] == [0, 0]


def test_it_runs_no_command_and_says_so(alice):
    alice.run("cd check; echo 'include : ./list.sh |' > nested.inc")
    for queue in (
        "queue name from ./list.sh |",
        "bar = |\nsource = ./list.sh $(bar)\nqueue name from $(source)",
        "rest = name from ./list.sh |\nqueue $(rest)",
        "include command : ./list.sh\nqueue",
        "include : nested.inc\nqueue",
    ):
        write(alice, "runs", queue, transfer_input_files="$(name:data), https://example.org/x")
        found = check(alice, "runs")
        assert ("missing_input" not in kinds(found), "may run a command" in found["unchecked"][0]) == (True, True), (
            queue
        )
        assert not alice.succeeds("test -e check/ran")
    alice.attempt("cd check; condor_submit -dry-run /dev/null runs")
    assert alice.succeeds("test -e check/ran")


def test_each_node_of_a_dag(alice):
    write(alice, "step.sub", transfer_input_files="$(needs)")
    write(alice, "large.sub", "queue 2", request_cpus=99)
    nodes = 'JOB a step.sub\nVARS a needs="data/a.csv"\nJOB b step.sub\nVARS b needs="made_by_a"\nPARENT a CHILD b\n'
    inline = "JOB c {\n executable = run.sh\n should_transfer_files = yes\n}\nJOB skipped nothing.sub NOOP\n"
    alice.run("cat > check/good.dag", nodes + inline)
    found = check(alice, "good.dag")
    assert (kinds(found), found["jobs"], any("have a parent" in each for each in found["unchecked"])) == ([], 3, True)
    alice.run(
        "cat > check/bad.dag",
        'JOB d step.sub\nVARS d needs="lost"\nJOB e large.sub\nJOB f gone.sub\nSUBDAG EXTERNAL g good.dag\n',
    )
    assert sorted((each["file"], each["kind"]) for each in check(alice, "bad.dag")["problems"]) == [
        ("gone.sub", "missing_submit_file"),
        ("large.sub", "no_machine_fits"),
        ("step.sub", "missing_input"),
    ]
