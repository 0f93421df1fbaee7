"""`poolwatch why`. Each cause is made to happen on real daemons, and each fix is followed as it is printed."""

import json
import re
import time
from contextlib import contextmanager

import pytest

from lab import ansible, execute_points, jobs, lmutil
from lab.jobs import HELD, IDLE, RUNNING
from lab.meddling import cron_job_paused, daemon_pids, file_replaced, frozen, negotiator_config, site_config
from lab.topology import VOLUMES
from lab.waiting import wait_for
from lab.why import HURRIED, cause_of, causes, follow, script, succeeds


@contextmanager
def limits_deployed(hosts, settings):
    """Beside a limit of the site's own. One of the licence's four seats is in use outside the pool."""
    for manager in (hosts.cm, hosts.cm2):
        lmutil.install(manager)
        manager.write(lmutil.REPORT, lmutil.report(lmutil.feature("matlab", 4, [("laptop", 1)])))
    try:
        with site_config(hosts.cm, "SITE_LIMIT = 4"):
            ansible.deploy("--limit=cm,cm2", "--tags=limits", **settings).checked()
            yield
    finally:
        ansible.deploy("--limit=cm,cm2", "--tags=limits").checked()


@pytest.fixture
def alice(request, queues):
    user = getattr(queues, getattr(request, "param", "ap1")).as_user("alice")
    user.run("rm -rf why; mkdir why")
    return user


on_both_versions = pytest.mark.parametrize("alice", ["ap1", pytest.param("ap2", marks=pytest.mark.long)], indirect=True)
ON_EP1, ON_EP2 = (f'Machine == "{name}.pool.test"' for name in ("ep1", "ep2"))
CHECKPOINTS = "#!/bin/sh\n[ -e saved ] || { touch saved; exit 85; }\nexec sleep $1\n"
# Or the starter lists its own .update.ad.tmp too, and holds the job if that is gone by the time it is sent.
ONLY_SAVED = {"transfer_checkpoint_files": "saved"}


def told(user, words):
    """The kinds of the causes and the outcomes, with the last of each."""
    print(user.run(f"poolwatch why {words}"), end="\n\n")
    answer = user.json(f"poolwatch why --json {words}")
    return {each["kind"]: each for each in (*answer["causes"], *answer["outcomes"])}


def by_cluster(user, *clusters):
    """The cause of each."""
    print(user.run(f"poolwatch why --full {' '.join(map(str, clusters))}"), end="\n\n")
    found = {int(float(cause["example"])): cause for cause in causes(user, " ".join(map(str, clusters)))}
    return [found.get(cluster) for cluster in clusters]


def advised(cause):
    """The line for the submit file."""
    return dict([re.search(r"`(\w+) = (.+?)`", cause["advice"]).groups()])


def submit_file(user, name, count=1, **commands):
    user.run(f"cat > why/{name}", jobs.description(count, **commands))
    return int(user.run(f"condor_submit -terse why/{name}").split(".")[0])


def leave_the_queue(user, *clusters):
    wait_for(lambda: not user.run(f"condor_q {' '.join(map(str, clusters))} -af ProcId"), "the jobs to end")


def test_jobs_that_no_machine_fits_finish_once_they_are_changed_as_advised(alice, queues):
    for host in (queues.ep1, queues.ep2):  # the starter of a job that was held can stay for the length of its lease
        host.attempt("condor_vacate -fast")
    clusters = [
        submit_file(alice, "large.sub", 7, request_memory="(20 + $(Process)) * 1024", arguments=0, batch_name="fits"),
        jobs.submit(alice, request_cpus=17, arguments=0),
        jobs.submit(alice, request_disk="9T", arguments=0),
        jobs.submit(alice, request_gpus=3, arguments=0),
        jobs.submit(alice, requirements='OpSysAndVer == "Plan9"'),
        jobs.submit(alice, requirements='OpSysAndVer == "Hurd"'),
        jobs.submit(alice, requirements="HasTypo"),
        jobs.submit(alice, deferral_time=int(time.time()) + 20, deferral_prep_time=1, deferral_window=99, arguments=0),
        jobs.submit(alice, deferral_time=int(time.time()) - 600),
    ]
    memory, cores, disk, gpus, alien, other, typo, _, _ = found = by_cluster(alice, *clusters)
    assert [cause["kind"] for cause in found] == ["no_machine_fits"] * 7 + ["deferred", "missed_start_time"]
    assert (memory["jobs"], memory["batch_name"], memory["submit_file"]) == (7, "fits", "why/large.sub")
    assert re.search("up to 26,624 MB of memory .*TARGET.Memory >= RequestMemory.* 16,384 MB", memory["explanation"])
    assert re.search("17 cores .* 16 cores", cores["explanation"])
    assert re.search("3 GPUs .* 2 GPUs", gpus["explanation"])
    assert ("Hurd" in other["explanation"], "no machine has HasTypo" in typo["explanation"]) == (True, True)
    on_offer = re.search('"Plan9".* OpSysAndVer is ("Debian.*?")', alien["explanation"])[1]
    for cause in (memory, cores, disk, gpus):
        follow(alice, cause)
    suited = jobs.submit(alice, requirements=f"OpSysAndVer == {on_offer}", arguments=0)
    in_time = jobs.submit(alice, deferral_time=int(time.time()) - 600, deferral_window=3600, arguments=0)
    assert succeeds(alice, *clusters[:4], clusters[7], suited, in_time)


@on_both_versions
def test_what_became_of_each_job_and_failures_that_are_mended(alice):
    fails = script(alice, "fit", "#!/bin/sh\necho no data >&2; exit 3\n", error="why/fit.err")
    saves = script(alice, "saves", CHECKPOINTS, arguments=0, error="why/saves.err", **ONLY_SAVED)
    alice.run("cat > why/stuck.sub", jobs.description(hold="true"))
    alice.run("cat > why/fails.sub", jobs.description(executable="/bin/false"))
    alice.run("cd why; echo 'JOB stuck stuck.sub' > inner.dag")
    alice.run("cd why; printf 'JOB fails fails.sub\nSUBDAG EXTERNAL inner inner.dag\n' > outer.dag")
    with site_config(alice.as_user(None), HURRIED + "SYSTEM_PERIODIC_REMOVE = Unwanted =?= true"):
        printed = alice.run("cd why; condor_submit_dag outer.dag")
        dag = re.search(r"cluster (\d+)", printed)[1]
        good = jobs.submit(alice, 2, executable="/bin/false", success_exit_code=1)
        failed, unsaved = submit_file(alice, "fit.sub", **fails), jobs.submit(alice, **saves)
        crashed = jobs.submit(alice, **script(alice, "crash", "#!/bin/sh\nkill -SEGV $$\n"), error="why/crash.err")
        by_own_rule = jobs.submit(alice, hold="true", periodic_remove="JobStatus == 5")
        by_the_site = jobs.submit(alice, **jobs.NEVER_STARTS, **{"MY.Unwanted": "true"})
        by_hand = jobs.submit(alice, **jobs.NEVER_STARTS)
        alice.run(f"condor_rm {by_hand}")
        leave_the_queue(alice, good, failed, unsaved, crashed, by_own_rule, by_the_site, by_hand)
    expected = {
        good: ("succeeded", "with exit code 1"),
        by_hand: ("removed_by_user", "by the user alice"),
        by_own_rule: ("removed_by_policy", "by its own rule PeriodicRemove.*held until then: submitted on hold"),
        by_the_site: ("removed_by_policy", "access point's rule SYSTEM_PERIODIC_REMOVE"),
        f"{good}.2": ("never_existed", "has 2 jobs"),
        999999: ("never_existed", "no such job"),
        crashed: ("killed_by_signal", "SIGSEGV.*crash.err, is empty"),
        failed: ("bad_exit_code", "`fit` exited with code 3.*Read /home/alice/why/fit.err"),
    }
    answers = {word: told(alice, word) for word in expected}
    for word, (kind, said) in expected.items():
        assert list(answers[word]) == [kind]
        assert re.search(said, "{explanation} {fix}".format(**answers[word][kind]))
    assert alice.run("poolwatch why alcie").startswith("No jobs of user alcie")

    recent = f"-constraint 'ClusterId >= {failed} && DAGNodeName is undefined'"
    assert len(causes(alice, recent)) == 3
    saved = jobs.submit(alice, **saves, **advised(cause_of(alice, unsaved, "bad_exit_code")))
    script(alice, "fit", "#!/bin/sh\n")
    assert succeeds(alice, saved, submit_file(alice, "fit.sub", **fails))
    assert (list(told(alice, recent)), list(told(alice, failed))) == (["killed_by_signal"], ["bad_exit_code"])

    wait_for(lambda: len(causes(alice, dag)) == 2, "the DAG's nodes")
    nodes = told(alice, dag)
    assert {kind: each["node"] for kind, each in nodes.items()} == {
        "submitted_on_hold": "stuck",
        "bad_exit_code": "fails",
        "running": None,
    }
    assert nodes["submitted_on_hold"]["batch_name"] == f"outer.dag+{dag}"
    alice.run(f"condor_rm {dag}")
    leave_the_queue(alice, dag, nodes["submitted_on_hold"]["example"])
    assert set(told(alice, dag)) == {"bad_exit_code", "removed_by_user", "removed_by_dag"}


@pytest.mark.long
def test_busy_refusing_and_draining_machines(alice, queues):
    on_ep1, on_ep2 = ({"requirements": each, "arguments": 0} for each in (ON_EP1, ON_EP2))
    filler = jobs.submit(alice, request_cpus=16, requirements=ON_EP2)
    with site_config(queues.ep1, 'START = TARGET.Project =?= "physics" && KeyboardIdle < 0'):
        wait_for(lambda: "physics" in alice.run("condor_status ep1.pool.test -af:r Start"), "the new START")
        refused, patient = jobs.submit(alice, **on_ep1), jobs.submit(alice, **on_ep1, **{"MY.Project": '"physics"'})
        explanation = cause_of(alice, refused, "no_machine_fits")["explanation"]
        assert re.search('START rule .*"physics".*Project is not set', explanation)
        assert "KeyboardIdle < 0" in cause_of(alice, patient, "machines_unavailable")["explanation"]
        alice.run(f"condor_rm {refused}")
        jobs.wait_until(alice, filler, RUNNING)
        waiting = jobs.submit(alice, 5, **on_ep2)
        assert "matches 1 machine" in cause_of(alice, waiting, "machines_busy")["explanation"]
        assert "has been running on slot1_" in told(alice, filler)["running"]["explanation"]
        alice.run(f"condor_rm {filler}")
    assert succeeds(alice, patient, waiting)
    queues.cm.run("condor_drain ep1.pool.test")
    try:
        patient = jobs.submit(alice, **on_ep1)
        assert "draining" in cause_of(alice, patient, "machines_unavailable")["explanation"]
    finally:
        queues.cm.run("condor_drain -cancel ep1.pool.test")
    with site_config(alice.as_user(None), "FLOCK_TO = cm2.pool.test"):
        elsewhere = cause_of(alice, jobs.submit(alice, request_memory="1T"), "no_machine_fits")
    assert ("flocking to cm2.pool.test" in elsewhere["fix"], elsewhere["commands"]) == (True, [])
    assert succeeds(alice, patient)


@pytest.mark.long
def test_a_pool_with_no_machines_that_then_gets_gpus_and_a_dedicated_one(alice, queues):
    """HTCondor simulates the two GPUs."""
    simulated = "MACHINE_RESOURCE_GPUs =\nMACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties -simulate:1,2"
    dedicated = (
        'DedicatedScheduler = "DedicatedScheduler@ap1.pool.test"\nSTARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler\n'
        # The dedicated scheduler can lose track of a dynamic slot that it has claimed.
        "SLOT_TYPE_1 = 100%\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTITIONABLE = false"
    )
    parallel = {"universe": "parallel", "arguments": 0, "request_cpus": 9}
    try:
        with site_config(queues.ep2, simulated, reconfig=False), site_config(queues.ep1, dedicated, reconfig=False):
            execute_points.stop(queues.ep1, queues.ep2)
            cause_of(alice, early := jobs.submit(alice, arguments=0, requirements=ON_EP2), "no_machines")
            execute_points.restart(queues.ep1, queues.ep2)
            assert queues.ep1.run("condor_status -direct ep1.pool.test -af SlotType") == "Static"
            assert succeeds(alice, early, jobs.submit(alice, **parallel, machine_count=1))
            capable = {"request_gpus": 2, "gpus_minimum_capability": "1.0"}
            jobs.start(alice, **capable)
            cause_of(alice, jobs.submit(alice, **capable), "machines_busy")
            found = by_cluster(
                alice,
                jobs.submit(alice, request_gpus=1, gpus_minimum_capability="99.2", requirements=ON_EP2),
                jobs.submit(alice, request_gpus=1, require_gpus="GlobalMemoryMb > 900000", requirements=ON_EP2),
                jobs.submit(alice, **parallel, machine_count=2),
                jobs.submit(alice, **parallel, machine_count=1, requirements=ON_EP2),
            )
            assert re.search(r"is 99\.2\b.*: Capability is \d", found[0]["explanation"])
            assert re.search(r"> 900000.*: GlobalMemoryMb is \d", found[1]["explanation"])
            assert [cause["kind"] for cause in found[2:]] == ["waiting_for_all_nodes", "no_dedicated_machines"]
            jobs.clear(queues.ap1)
    finally:
        execute_points.restart(queues.ep1, queues.ep2)


@pytest.mark.long
def test_concurrency_limits(queues):
    alice, bob, cm = queues.ap1.as_user("alice"), queues.ap2.as_user("bob"), queues.cm
    settings = {
        "poolwatch_limits_volumes": [
            {"name": "scratch", "path": VOLUMES[0], "unit": "MiB", "policy": "optimistic", "ceiling": 1500}
        ],
        "poolwatch_limits_licenses": [{"name": "matlab", "command": lmutil.COMMAND}],
    }
    with limits_deployed(queues, settings):
        holder = jobs.start(bob, concurrency_limits="matlab:2,scratch:600,site:3")
        wait_for(lambda: "matlab" in cm.run("condor_status -af ConcurrencyLimits"), "the claim's ad")
        claims = ["matlab:2", "matlab:5", "scratch:1000", "scratch:9000", "site:2", "site:5"]
        clusters = [jobs.submit(alice, concurrency_limits=claim, arguments=0) for claim in claims]
        told = [cause_of(alice, cluster, "concurrency_limit")["explanation"] for cluster in clusters]
        assert ["can never fit" in each for each in told] == [False, True] * 3
        assert re.search("licence matlab.*bob@pool.test 2.*use 1 of the 4 seats", told[0])
        assert re.search(f"volume {VOLUMES[0]}.*bob@pool.test 600M", told[2])
        bob.run(f"condor_rm {holder}")
        assert succeeds(alice, *clusters[::2])
        assert [jobs.statuses(alice, cluster) for cluster in clusters[1::2]] == [[IDLE]] * 3


@pytest.mark.long
@pytest.mark.parametrize("alice", ["ap1", "ap2"], indirect=True)
def test_throttles(alice):
    alice.run("cat > why/node.sub", jobs.description())
    alice.run("cd why; printf 'JOB %s node.sub\n' a b c d > four.dag")
    printed = alice.run("cd why; _CONDOR_DAGMAN_QUEUE_UPDATE_INTERVAL=2 condor_submit_dag -maxjobs 1 four.dag")
    dag = re.search(r"cluster (\d+)", printed)[1]
    by_idle = jobs.submit(alice, 50, max_idle=2, **jobs.NEVER_STARTS)
    by_count = jobs.submit(alice, 20, max_materialize=2)
    by_holds = jobs.submit(
        alice, 4, max_materialize=2, arguments=0, transfer_input_files="why/data", batch_name="sweep"
    )
    jobs.wait_until(alice, by_count, RUNNING)

    follow(alice, cause := cause_of(alice, by_count, "factory_throttle"))
    assert cause["jobs"] == 18
    alice.run(f"condor_rm {by_count}.0")
    wait_for(lambda: jobs.statuses(alice, by_holds) == [HELD] * 2, "the factory's jobs to be held")
    found = told(alice, by_holds)
    assert found["factory_throttle"]["fix"].startswith("Waiting will not do")
    assert [(cause["jobs"], cause["batch_name"]) for cause in found.values()] == [(2, "sweep")] * 2
    assert list(told(alice, f"{by_holds}.3")) == ["not_made"]
    alice.run("touch why/data")
    follow(alice, found["missing_input"])
    follow(alice, cause := cause_of(alice, dag, "dag_throttle"))
    assert cause["jobs"] == 3
    assert {cause["kind"]: cause["jobs"] for cause in causes(alice, by_idle)} == {
        "factory_throttle": 48,
        "no_machine_fits": 2,
    }

    wait_for(lambda: jobs.statuses(alice, by_count) == [RUNNING] * 4, "more jobs")
    alice.run(f"condor_hold {by_count}")
    follow(alice, told(alice, by_count)["factory_paused"])
    assert set(jobs.statuses(alice, by_count)) == {HELD}
    alice.run(f"condor_rm {by_count}.1")
    wait_for(lambda: RUNNING in jobs.statuses(alice, by_count), "the factory's next job")
    wait_for(lambda: alice.run(f"condor_q -constraint 'DAGManJobId == {dag}' -af JobStatus") == "2\n2", "a second node")
    assert jobs.finished(alice, f"{by_holds}.3")["ExitCode"] == 0


@pytest.mark.long
def test_jobs_that_restart_and_jobs_that_need_no_machine(queues):
    alice, pilot = queues.ap2.as_user("alice"), queues.ce1.as_user("alice")
    routed = jobs.submit(pilot)
    cools = "SYSTEM_ON_VACATE_COOL_DOWN = Cools =?= true ? 10 : 0\n"
    with site_config(queues.ap2, HURRIED + cools + "START_LOCAL_UNIVERSE = false"):
        retried = jobs.submit(alice, executable="/bin/false", max_retries=500)
        local = jobs.submit(alice, universe="local", arguments=0)
        grid = jobs.submit(alice, universe="grid", grid_resource="condor nobody.pool.test cm.pool.test")
        saves = script(alice, "saves", CHECKPOINTS, arguments=3600, checkpoint_exit_code=85, **ONLY_SAVED)
        healthy = jobs.submit(alice, **saves)
        once = script(alice, "once", "#!/bin/sh\n! grep -qx 'NumShadowStarts = 1' $_CONDOR_JOB_AD || exec sleep 3600\n")
        cooling, evicted = jobs.submit(alice, **once, **{"MY.Cools": "true"}), jobs.submit(alice)

        def run_for_the(time, *clusters):
            has_begun = f"NumShadowStarts >= {time} && JobCurrentStartExecutingDate >= JobCurrentStartDate"
            query = f"condor_q {' '.join(map(str, clusters))} -af 'JobStatus == 2 && {has_begun}'"
            wait_for(lambda: set(alice.run(query).split()) == {"true"}, "a new start")

        wait_for(lambda: any(jobs.ads(alice, healthy, "CheckpointNumber")), "a checkpoint")
        run_for_the(1, cooling, evicted)
        alice.run(f"condor_vacate_job -fast {cooling}")
        cause_of(alice, cooling, "cooling_down")
        for starts in range(2, 5):
            alice.run(f"condor_vacate_job -fast {evicted} {healthy}")
            run_for_the(starts, evicted, healthy)
        assert "interrupted and started again 3 times" in cause_of(alice, evicted, "restarting")["explanation"]
        assert "has saved 1 checkpoint" in told(alice, healthy)["running"]["explanation"]
        follow(alice, cause_of(alice, retried, "restarting"))
        assert jobs.statuses(alice, retried) == [HELD]
        assert "START_LOCAL_UNIVERSE `false`" in cause_of(alice, local, "waiting_on_access_point")["explanation"]
        assert list(told(alice, grid)) in (["waiting_on_grid"], ["grid_resource_down"])
    copy = jobs.ads(pilot, routed, "RoutedToJobId")[0]["RoutedToJobId"]
    cause = cause_of(alice, f"-pool ce1.pool.test:9619 -name ce1.pool.test {routed}", "routed")
    assert f"the example's is {copy}" in cause["explanation"]
    assert succeeds(alice, cooling, local)


@pytest.mark.long
def test_the_negotiator_and_the_access_point_keep_jobs_back(alice, queues):
    bob, cm = queues.ap2.as_user("bob"), queues.cm
    quota = "GROUP_NAMES = small\nGROUP_QUOTA_small = 20\nNEGOTIATOR_CONSIDER_PREEMPTION = false"
    with (
        site_config(queues.ap2, "MAX_JOBS_RUNNING = 1"),
        site_config(queues.ap1, "CLAIM_PARTITIONABLE_LEFTOVERS = false"),
        negotiator_config(cm, quota),
    ):
        cm.run("condor_off -negotiator")
        try:
            wait_for(lambda: "condor_negotiat" not in daemon_pids(cm), "the negotiator to stop")
            first, early = jobs.submit(bob), jobs.submit(alice, arguments=0)
            ahead = jobs.submit(alice, 2, accounting_group="small", request_cpus=10, priority=1)
            behind = jobs.submit(alice, accounting_group="small", arguments=0)
            cause_of(alice, early, "no_negotiator")
        finally:
            cm.run("condor_on -negotiator")
        jobs.wait_until(bob, first, RUNNING)
        cause_of(bob, second := jobs.submit(bob, arguments=0), "access_point_full")
        bob.run(f"condor_rm {first}")
        cause_of(alice, behind, "group_quota")
        alice.run(f"condor_rm {ahead}")
        assert succeeds(alice, early, behind)
        assert succeeds(bob, second)


@pytest.mark.long
def test_owners_are_not_told_to_mend_jobs_that_a_suspect_machine_failed(alice, queues):
    solver, absent = "/usr/local/bin/solver", "/usr/local/bin/absent"

    @contextmanager
    def installed(host, path, text):
        with file_replaced(host, path, f"#!/bin/sh\n{text}\n"):
            host.run(f"chmod +x {path}")
            yield

    def suspects():
        """condor_status may ask either collector."""
        for manager in (queues.cm, queues.cm2):
            manager.run("poolwatch machines publish")
        return [name for manager in (queues.cm, queues.cm2) for name in jobs.custom_ads(manager, "SuspectMachine")]

    with (
        cron_job_paused(queues.cm, "machines"),
        cron_job_paused(queues.cm2, "machines"),
        installed(queues.ep1, solver, ""),
    ):
        with installed(queues.ep2, solver, "exit 127"):
            evenly = 'Machine == (ProcId % 2 ? "ep1.pool.test" : "ep2.pool.test")'
            held = jobs.submit(alice, executable=absent, requirements=ON_EP2)
            leave_the_queue(alice, eaten := jobs.submit(alice, 24, executable=solver, requirements=evenly))
            wait_for(lambda: suspects() == ["ep2.pool.test"] * 2, "a suspect", 20)
            failed, stuck = (cause_of(alice, cluster, "suspect_machine") for cluster in (eaten, held))
            assert (failed["jobs"], failed["status"], stuck["status"]) == (12, "failing", "held")
            avoiding = re.search("`(.+)`", failed["advice"])[1]
            assert succeeds(alice, jobs.submit(alice, executable=solver, requirements=avoiding))
        with installed(queues.ep2, solver, ""), installed(queues.ep2, absent, ""):
            follow(alice, stuck)
            leave_the_queue(alice, jobs.submit(alice, 24, executable=solver, requirements=evenly))
            assert succeeds(alice, held)
        assert suspects() == []


@pytest.mark.long
def test_a_daemon_that_hangs_costs_only_its_own_part(queues):
    alice = queues.ap1.as_user("alice")
    held, idle = jobs.submit(alice, hold="true"), jobs.submit(alice, **jobs.NEVER_STARTS)

    def answer(words):
        done = alice.attempt(f"poolwatch why --json --timeout 3 {held} {idle} {words}")
        printed = json.loads(done.stdout)
        assert done.returncode == 1
        return {cause["kind"] for cause in printed["causes"]}, [each.split(":")[0] for each in printed["problems"]]

    with frozen(queues.ap2, "schedd"):
        assert answer("-global") == ({"submitted_on_hold", "no_machine_fits"}, ["schedd ap2.pool.test"])
    with frozen(queues.cm, "collector"), frozen(queues.cm2, "collector"):
        assert answer("") == ({"submitted_on_hold", "not_analysed"}, ["the collector"])
    with frozen(queues.cm, "negotiator"):
        unseen = jobs.submit(alice, arguments=0)
        assert "has yet to come to it" in cause_of(alice, unseen, "awaiting_match")["explanation"]
    assert succeeds(alice, unseen)
    for mistake, said in [
        ("1.2.3", "neither a job nor a user"),
        ("-constraint '1 +'", "1 +"),
        ("-name nobody", "nobody"),
    ]:
        done = alice.attempt(f"poolwatch why {mistake}")
        print(done.stdout, done.stderr)
        assert (done.returncode > 0, said in done.stderr) == (True, True)
