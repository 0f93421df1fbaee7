"""poolwatch machines and its cron job, with one execute point really broken, and schedds of both versions."""

import time
from contextlib import contextmanager

import pytest

from lab import execute_points, jobs
from lab.meddling import cron_job_paused, file_replaced, frozen, site_config
from lab.waiting import wait_for

EP1, EP2 = "ep1.pool.test", "ep2.pool.test"
PROGRAM, MEMORY = "/usr/local/bin/solver", "/var/lib/poolwatch/machines-memory.json"
EACH = 12

# Two machines cannot be relied on to share a cluster evenly by themselves.
EVENLY = f'Machine == (ProcId < {EACH} && (NumJobStarts ?: 0) == 0 ? "{EP2}" : "{EP1}")'


@contextmanager
def installed(host, script):
    with file_replaced(host, PROGRAM, f"#!/bin/sh\n{script}\n"):
        host.run(f"chmod +x {PROGRAM}")
        yield


def submit(host, count=2 * EACH, **commands):
    return jobs.submit(host.as_user("alice"), count, **{"executable": PROGRAM, "requirements": EVENLY, **commands})


def settle(host, cluster, timeout=90):
    wait_for(lambda: set(jobs.statuses(host, cluster)) <= {jobs.HELD}, f"cluster {cluster} to end or be held", timeout)


def now(host):
    """Then a pause: `--since` takes a length of time, so its period begins later by as long as the command takes to start."""
    return int(host.run("date +%s; sleep 2"))


def ranked(hosts, since):
    """As an ordinary user, of the runs since then."""
    asked = f"poolwatch machines --since {time.time() - since:.2f}s --json"
    return {each["name"]: each for each in hosts.cm.as_user("bob").json(asked)["machines"]}


def suspect(hosts, since):
    """A job that has only just started puts off the verdict."""
    return wait_for(lambda: (each := ranked(hosts, since).get(EP2)) and each["suspect"] and each, "a suspect", 40)


def logged(host, log):
    return {
        each["name"]: each for each in host.as_user("alice").json(f"poolwatch machines --file {log} --json")["machines"]
    }


def published(hosts):
    assert hosts.cm.json("poolwatch machines publish --json")["problems"] == []
    return jobs.custom_ads(hosts.cm, "SuspectMachine")


@pytest.fixture(scope="module")
def cleared_afterwards(hosts):
    yield
    with installed(hosts.ep1, "sleep 10"), installed(hosts.ep2, "sleep 10"):
        settle(hosts.ap2, submit(hosts.ap2))
    assert published(hosts) == {}


def test_a_machine_that_lacks_a_program_is_found_and_cleared_once_it_is_repaired(queues):
    hosts, began = queues, now(queues.cm)
    with installed(hosts.ep1, "true"):
        cluster = submit(hosts.ap1, log=f"lacking{began}.log")
        settle(hosts.ap1, cluster)
        found = ranked(hosts, began)
        for machines in (found, logged(hosts.ap1, f"lacking{began}.log")):
            assert [(name, each["jobs"], each["held"], each["suspect"]) for name, each in machines.items()] == [
                (EP2, EACH, EACH, True),
                (EP1, EACH, 0, False),
            ]
        assert found[EP2]["attributes"]["SLOT_INFO"] == "rack 4"
        ((name, ad),) = published(hosts).items()
        assert (name, ad["Machine"], ad["Command"]) == (EP2, EP2, found[EP2]["command"])
        assert f"Failed to execute '{PROGRAM}'" in ad["Evidence"]

        hosts.ap1.run(f"condor_rm {cluster}")  # the same runs then enter the history
        jobs.finished(hosts.ap1, cluster)
        again = published(hosts)[EP2]
        assert [again[key] for key in ("FailedJobs", "SuspectSince")] == [ad["FailedJobs"], ad["SuspectSince"]]
        with installed(hosts.ep2, "true"):
            settle(hosts.ap1, submit(hosts.ap1, 8))
    assert published(hosts) == {}


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
@pytest.mark.parametrize("schedd", ["ap1", "ap2"])
def test_a_machine_whose_jobs_all_finish_elsewhere_is_found(queues, schedd):
    """By the recorded machines on 23.9, and by the epoch history on 25."""
    hosts, began, host = queues, now(queues.cm), getattr(queues, schedd)
    with installed(hosts.ep1, "true"), installed(hosts.ep2, "exit 7"):
        settle(host, submit(host, max_retries=5, log=f"retried{began}.log"))
    found = ranked(hosts, began)
    assert (found[EP2]["suspect"], found[EP1]["failed"], found[EP1]["jobs"]) == (True, 0, 2 * EACH)
    assert ("exit code 7" in found[EP2]["evidence"]) is (schedd == "ap2")
    of_the_log = logged(host, f"retried{began}.log")[EP2]
    assert (of_the_log["failed"], of_the_log["suspect"]) == (found[EP2]["failed"], True)


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
@pytest.mark.parametrize("schedd", ["ap1", "ap2"])
def test_a_log_shows_a_machine_whose_jobs_die_before_their_execute_event(queues, schedd):
    """Its hook fails. With no transfer, only the error names it."""
    host, log = getattr(queues, schedd), f"unprepared{time.time()}.log"
    anywhere = f"{EVENLY} && TARGET.FileSystemDomain =!= undefined"
    commands = {
        "executable": "/bin/true",
        "should_transfer_files": "NO",
        "initialdir": "/tmp",
        "requirements": anywhere,
    }
    with site_config(queues.ep2, "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_PREPARE_JOB = /usr/bin/false"):
        settle(host, submit(host, log=log, **commands))
    assert "alias=ep2" not in host.run(f"cat /tmp/{log}")
    found = logged(host, f"/tmp/{log}")
    assert [(name, each["jobs"], each["failed"], each["suspect"]) for name, each in found.items()] == [
        (EP2, EACH, EACH, True),
        (EP1, EACH, 0, False),
    ]


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
def test_a_broken_starter_is_found_against_jobs_that_still_run_and_a_dead_schedd_changes_no_ad(queues):
    hosts, began = queues, now(queues.cm)
    with installed(hosts.ep1, "sleep 600"), site_config(hosts.ep2, "USER_JOB_WRAPPER = /nonexistent"):
        submit(hosts.ap2, requirements=EVENLY.replace("NumJobStarts", "NumVacates"), log=f"broken{began}.log")
        found = suspect(hosts, began)
    assert found["restarted"] == found["failed"] > 0
    assert logged(hosts.ap2, f"broken{began}.log")[EP2]["restarted"] >= found["restarted"]
    with cron_job_paused(hosts.cm, "machines"):
        before = wait_for(lambda: published(hosts).get(EP2), "its ad")
        hosts.cm.run(f"rm {MEMORY}")
        assert published(hosts)[EP2]["SuspectSince"] == before["SuspectSince"]
        with frozen(hosts.ap2, "schedd"):
            (problem,) = hosts.cm.json("poolwatch machines publish --json")["problems"]
    assert problem.startswith("schedd ap2.pool.test")
    assert jobs.custom_ads(hosts.cm, "SuspectMachine")[EP2]["SuspectSince"] == before["SuspectSince"]


SLOW_PLUGIN = """\
[ "$1" = -classad ] || exec sleep 600
printf 'PluginType = "FileTransfer"\\nSupportedMethods = "slow"\\nMultipleFileSupport = true\\n'
"""


@pytest.mark.long
@pytest.mark.parametrize("schedd", ["ap1", "ap2"])
def test_a_machine_that_is_vacated_and_drained_is_not_suspect(queues, schedd):
    """While the jobs wait in the queue, and when they have finished elsewhere."""
    hosts, began, host = queues, now(queues.cm), getattr(queues, schedd)
    log, evenly = f"preempted{began}.log", EVENLY.replace("NumJobStarts", "LastVacateTime")
    with installed(hosts.ep1, "true"), installed(hosts.ep2, "sleep 600"):
        for command in ("condor_vacate", "condor_drain -fast -resume-on-completion"):
            cluster = submit(host, EACH, requirements=evenly, log=log)
            executing = f"condor_q {cluster} -af NumJobStarts"
            wait_for(lambda query=executing: host.run(query).split() == ["1"] * EACH, "the jobs to execute")
            hosts.cm.run(f"{command} {EP2}")
            settle(host, cluster)
    for found in (ranked(hosts, began), logged(host, log)):
        assert (found[EP2]["jobs"], found[EP2]["failed"], found[EP2]["suspect"]) == (2 * EACH, 0, False)


@pytest.mark.long
def test_jobs_that_are_drained_while_their_input_arrives_do_not_count(queues):
    hosts, began = queues, now(queues.cm)
    once = f'Machine == "{EP2}" && LastVacateTime =?= undefined'
    with installed(hosts.ep2, SLOW_PLUGIN), site_config(hosts.ep2, f"FILETRANSFER_PLUGINS = {PROGRAM}"):
        execute_points.restart(hosts.ep2)  # only a new startd advertises the plugin
        cluster = submit(hosts.ap2, EACH, requirements=once, transfer_input_files="slow://nowhere/input")
        waiting = f"condor_q {cluster} -af 'time() - TransferInStarted > 3'"
        wait_for(lambda: hosts.ap2.run(waiting).split() == ["true"] * EACH, "the transfers")
        hosts.cm.run(f"condor_drain -fast -resume-on-completion {EP2}")
        jobs.wait_until(hosts.ap2, cluster, jobs.IDLE)
    assert jobs.ads(hosts.ap2, cluster, "VacateReasonCode") == [{"VacateReasonCode": 1008}] * EACH
    assert [ranked(hosts, began)[EP2][key] for key in ("jobs", "failed")] == [EACH, 0]


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
def test_a_rotated_history_is_not_called_a_day(queues):
    hosts = queues
    with installed(hosts.ep1, "true"), installed(hosts.ep2, "true"):
        settle(hosts.ap1, submit(hosts.ap1, 2))
    with site_config(hosts.ap1, "MAX_HISTORY_LOG = 50000\nMAX_HISTORY_ROTATIONS = 1"), installed(hosts.ep1, "true"):
        began = now(hosts.cm)
        settle(hosts.ap1, submit(hosts.ap1, 40, requirements=f'Machine == "{EP1}"'))
        settle(hosts.ap1, submit(hosts.ap1))
    found = hosts.cm.json("poolwatch machines --json")
    assert found["complete_since"] >= began > found["since_asked"] + 80_000
    assert {"schedd": "ap1.pool.test", "since": found["complete_since"]} in found["short_histories"]
    assert "The history of ap1.pool.test goes back only to 20" in hosts.cm.run("poolwatch machines")
    with cron_job_paused(hosts.cm, "machines"):
        hosts.cm.run(f"rm -f {MEMORY}")
        wait_for(lambda: published(hosts), "a suspect")
        assert published(hosts)[EP2]["CompleteSince"] == found["complete_since"]


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
def test_a_slow_machine_is_found(queues):
    hosts, began = queues, now(queues.cm)
    with installed(hosts.ep1, "sleep 10"), installed(hosts.ep2, "sleep 50"):
        settle(hosts.ap2, submit(hosts.ap2), timeout=150)
    found = ranked(hosts, began)[EP2]
    assert (found["suspect"], found["failed"], found["slowness"]) == (True, 0, pytest.approx(4.5, abs=0.6))


@pytest.mark.long
@pytest.mark.usefixtures("cleared_afterwards")
def test_the_printed_commands_take_a_machine_out_with_no_harm_to_its_jobs_and_put_it_back(queues):
    hosts, began = queues, now(queues.cm)

    def slots():
        return hosts.cm.run(f"""condor_status -constraint 'Machine == "{EP2}"' -af Name""")

    def once(state):
        return wait_for(lambda: (each := ranked(hosts, began)[EP2])["state"] == state and each, f"it to be {state}", 30)

    def is_said_to_be(state, words):
        each, text, ad = once(state), hosts.cm.run("poolwatch machines"), published(hosts)[EP2]
        assert (each["command"], words in text, "condor_off" in text) == (None, True, False), text
        assert (ad["MachineState"], ad.get("Command"), ad["UndoCommand"]) == (state, None, each["undo_command"])
        return each

    release = f"/run/release{began}"  # a job has a /tmp of its own
    with installed(hosts.ep1, "true"):
        waits = f"\"-c 'until [ -e {release} ]; do sleep 1; done'\""
        on_ep2 = f'Machine == "{EP2}"'
        survivor = jobs.start(hosts.ap2.as_user("bob"), executable="/bin/sh", arguments=waits, requirements=on_ep2)
        settle(hosts.ap1, submit(hosts.ap1))
    found = suspect(hosts, began)
    try:
        hosts.cm.run(found["command"])
        assert is_said_to_be("shutting_down", "already shutting down")["undo_command"] == found["undo_command"]
        waiting = submit(hosts.ap1, 1, executable="/bin/true")
        assert jobs.statuses(hosts.ap2, survivor) == [jobs.RUNNING]
        hosts.ep2.run(f"touch {release}")
        ended = jobs.finished(hosts.ap2, survivor)
        assert (ended["ExitCode"], ended["NumJobStarts"]) == (0, 1)
        wait_for(lambda: not slots(), "the machine to leave the pool")
        assert jobs.statuses(hosts.ap1, waiting) == [jobs.IDLE]
        is_said_to_be("off", "already off")
        mail = hosts.cm.run("poolwatch notify --dry-run --config /dev/stdin", '{"mail_least_hours": 0}')
        assert ("already off" in mail, "condor_off" in mail) == (True, False), mail
    finally:
        hosts.ep2.run(f"touch {release}")
        hosts.cm.run(found["undo_command"])
        wait_for(slots, "the machine to come back")
    assert jobs.finished(hosts.ap1, waiting)["LastRemoteHost"].endswith(EP2)

    hosts.cm.run(f"condor_drain {EP2}")
    try:
        hosts.cm.run(is_said_to_be("draining", "already draining")["undo_command"])
        assert once("in_service")["command"] == found["command"]
    finally:
        hosts.cm.run(f"condor_drain -cancel {EP2} || true")
