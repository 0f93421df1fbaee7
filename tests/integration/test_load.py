"""poolwatch load, stalled jobs and poolwatch history, with real jobs."""

from types import SimpleNamespace

import pytest

from lab import ansible, execute_points, jobs
from lab.jobs import NEVER_STARTS, WANTS_GPU, custom_ads
from lab.meddling import expire_schedd_ad, frozen, site_config
from lab.waiting import wait_for

ON_EP1, ON_EP2 = ({"requirements": f'Machine == "{name}.pool.test"'} for name in ("ep1", "ep2"))
PIPE = "/shared/pipe"
SPIN = "while :; do :; done"
SLOW_PLUGIN = """\
#!/bin/sh
[ "$1" = -classad ] || exec sleep 600
printf 'MultipleFileSupport = true\\nPluginType = "FileTransfer"\\nSupportedMethods = "slow"\\n'
"""


def script(text, **more):
    return {"executable": "/bin/sh", "arguments": f"\"-c '{text}'\"", **more}


def load(user, arguments=""):
    return {job["job_id"]: job for job in user.json(f"poolwatch load {arguments} --json")["jobs"]}


def once_it_uses(cores, user, job_id, options=""):
    def look():
        job = load(user, f"{options} {job_id}")[job_id]
        return job["cpus_used"] is not None and job["cpus_used"] >= cores and job

    return wait_for(look, f"job {job_id} to use {cores} cores")


def next_cluster_on_both(hosts):
    """Brings the two schedds' counters level."""
    users = [host.as_user("alice") for host in (hosts.ap1, hosts.ap2)]
    last = [jobs.submit(user, hold="true") for user in users]
    catch_up = f"import htcondor2 as h; [h.Schedd().submit(h.Submit('executable=/bin/true\\nhold=true')) for _ in range({abs(last[0] - last[1])})]"
    users[last.index(min(last))].run("python3", catch_up)
    jobs.clear(hosts.ap1, hosts.ap2)


@pytest.fixture(scope="module")
def slots_restored(hosts):
    yield
    execute_points.restart(hosts.ep2)


@pytest.fixture(scope="module")
def pool(hosts, slots_restored):
    """ep2 has static slots, and its GPU is busy. A job is stalled after six seconds."""
    ansible.deploy("--limit=cm", "--tags=jobs", poolwatch_jobs_stalled_minutes=0.1).checked()
    next_cluster_on_both(hosts)
    static = "".join(
        f"NUM_SLOTS_TYPE_{n} = 1\nSLOT_TYPE_{n} = cpus=1, gpus={2 - n}\nSLOT_TYPE_{n}_PARTITIONABLE = false\n"
        for n in (1, 2)
    )
    with site_config(
        hosts.ep2, static + "GPUsAverageUsage = 0.9\nSTARTD_ATTRS = $(STARTD_ATTRS) GPUsAverageUsage", reconfig=False
    ):
        execute_points.restart(hosts.ep2)
        hosts.ep2.run(f"rm -f {PIPE}; mkfifo -m 666 {PIPE}")
        hosts.ap1.run("cat > /shared/slow; chmod 755 /shared/slow", SLOW_PLUGIN)
        one, two = hosts.ap1.as_user("alice"), hosts.ap2.as_user("alice")
        ids = {
            "spins": jobs.submit(one, **script(SPIN, request_cpus="2", request_memory="200"), **ON_EP1),
            "blocks": jobs.submit(
                two, **script(f"read x < {PIPE}; {SPIN}"), requirements='Name == "slot2@ep2.pool.test"'
            ),
            "children": jobs.submit(one, **script(f'nice sh -c ""{SPIN}"" & wait'), **ON_EP1),
            "on_gpu": jobs.submit(one, **WANTS_GPU, **ON_EP2),
            "suspended": jobs.submit(one, **ON_EP1),
            "receiving": jobs.submit(
                one, transfer_input_files="slow://x", transfer_plugins="slow=/shared/slow", **ON_EP1
            ),
        }
        for name, cluster in ids.items():
            jobs.wait_until(two if name == "blocks" else one, cluster, jobs.RUNNING)
        once_it_uses(0, one, f"{ids['suspended']}.0")
        one.run(f"condor_suspend {ids['suspended']}")
        yield SimpleNamespace(**vars(hosts), one=one, two=two, **{name: f"{job}.0" for name, job in ids.items()})
        jobs.clear(hosts.ap1, hosts.ap2)


def test_equal_ids_on_two_schedds_each_get_their_own_slots_figures(pool):
    assert pool.spins == pool.blocks
    spins = once_it_uses(0.3, pool.one, pool.spins)
    blocks = once_it_uses(0, pool.one, pool.blocks, "-name ap2.pool.test")
    assert (spins["slot"].partition("@")[2], spins["cpus_requested"], spins["memory_requested_mb"]) == (
        "ep1.pool.test",
        2,
        200,
    )
    assert blocks["slot"] == "slot2@ep2.pool.test"
    assert blocks["cpus_used"] < 0.05
    assert 0 < blocks["memory_used_mb"] < 32
    assert blocks["global_job_id"].startswith(f"ap2.pool.test#{pool.blocks}#")


def test_the_work_of_a_jobs_children_counts(pool):
    assert once_it_uses(0.1, pool.one, pool.children)["cpus_used"] < 1.5


def test_jobs_are_selected_as_condor_q_selects_them(pool):
    bob = pool.ap1.as_user("bob")
    assert load(bob) == {}
    assert len(load(bob, "alice")) == len(load(pool.one)) == 5
    assert list(load(bob, "-allusers -constraint 'RequestCpus == 2'")) == [pool.spins]
    assert len(pool.cm.as_user("bob").json("poolwatch load -global alice -pool cm --json")["jobs"]) == 6


def test_a_job_with_no_figures_says_why_and_shows_no_zero(pool):
    done = jobs.submit(pool.one, arguments="0", **ON_EP1)
    idle, held = jobs.submit(pool.one, 3, **NEVER_STARTS), jobs.submit(pool.one, hold="true")
    local = jobs.start(pool.one, universe="local")
    jobs.finished(pool.one, done)
    asked = f"{done}.0 {idle} {held} {local} 99999.0"
    found = load(pool.one, asked)
    assert [job["status"] for job in found.values()] == ["unknown", "finished", *["idle"] * 3, "held", "running"]
    assert {(job["cpus_used"], job["memory_used_mb"]) for job in found.values()} == {(None, None)}
    table = pool.one.run(f"poolwatch load {asked}")
    for line in (
        "idle (and 2 more of its cluster)",
        "held: submitted on hold",
        "running on the access point",
        "unknown: not in",
    ):
        assert line in table
    pool.one.run(f"condor_rm {idle} {held} {local}")


def test_the_table_fits_and_has_colour_only_on_a_terminal(pool):
    table = pool.two.run("poolwatch load -global alice")
    assert max(map(len, table.splitlines())) <= 80
    assert "\x1b" not in table
    on_terminal = "import pty; pty.spawn('timeout 4 poolwatch load --watch --interval 0.3'.split())"
    watched = pool.two.run(f'TERM=xterm python3 -c "{on_terminal}"')
    assert watched.count("CORES") > 1
    assert "\x1b[3" in watched


def test_a_schedd_that_is_stopped_hides_no_job_of_the_others(pool):
    address = 'MyAddress = "<192.0.2.31:1>"\nScheddIpAddr = "<192.0.2.31:1>"'
    pool.cm.run(
        "condor_advertise UPDATE_SCHEDD_AD -",
        f'MyType = "Scheduler"\nName = "down.pool.test"\nTotalJobAds = 1\nTotalIdleJobs = 1\n{address}\n',
    )
    try:
        done = pool.one.attempt("poolwatch load -allusers -global")
    finally:
        expire_schedd_ad(pool.cm, "down.pool.test")
    assert (done.returncode, f"{pool.spins} " in done.stdout, "down.pool.test" in done.stderr) == (1, True, True), done


def test_direct_falls_back_for_an_execute_point_that_hangs(pool):
    once_it_uses(0, pool.one, pool.on_gpu, "-pool cm")
    with frozen(pool.ep2, "startd"):
        found = load(pool.one, "--direct --timeout 3 -pool cm")
    assert (found[pool.spins]["source"], found[pool.on_gpu]["source"]) == ("direct", "fallback")
    assert found[pool.on_gpu]["cpus_used"] is not None


def test_only_the_blocked_job_is_stalled_and_only_until_it_wakes(pool):
    def stalled():
        assert pool.cm.run("poolwatch load publish 2>&1") == ""
        return custom_ads(pool.cm, "StalledJob")

    def quiet_for_long():
        ads = list(stalled().values())
        return ads and ads[0]["LastHeardFrom"] - ads[0]["StalledSince"] > 9 and ads

    (ad,) = wait_for(quiet_for_long, "a stalled job")
    assert (ad["Owner"], ad["JobId"], ad["ScheddName"], ad["Machine"]) == (
        "alice",
        pool.blocks,
        "ap2.pool.test",
        "ep2.pool.test",
    )
    (shown,) = pool.cm.as_user("bob").json("poolwatch load --stalled -pool cm --json")["jobs"]
    assert (shown["global_job_id"], shown["stalled_since"]) == (ad["GlobalJobId"], ad["StalledSince"])
    assert "stalled" in pool.two.run("poolwatch load -pool cm")
    assert jobs.statuses(pool.two, pool.blocks) == [jobs.RUNNING]
    assert load(pool.one)[pool.suspended]["status"] == "suspended"
    assert load(pool.one)[pool.receiving]["cpus_used"] is None
    pool.two.run(f"echo go > {PIPE}")
    wait_for(lambda: not stalled(), "the ad to be withdrawn")


@pytest.mark.long
def test_the_table_calls_the_peak_a_peak_and_quiet_follows_the_pools_threshold(pool):
    def table():
        pool.cm.run("poolwatch load publish")
        return pool.one.run(f"poolwatch load {pool.children} -pool cm")

    assert ("PEAK-MEM" in table(), "quiet" in table()) == (True, False)
    ansible.deploy("--limit=cm", "--tags=jobs", poolwatch_jobs_stalled_percent=100).checked()
    wait_for(lambda: "quiet" in table(), "a job under a whole core to be quiet")


@pytest.mark.long
def test_history_has_a_row_for_each_start(pool):
    jobs.clear(pool.ap1, pool.ap2)
    user = pool.two

    def starts():
        (found,) = user.json(f"poolwatch history {job}.0 --json")["jobs"]
        return found["starts_not_recorded"], [start["attributes"]["Machine"][:3] for start in found["starts"]]

    def evict_to(machine):
        user.run(
            f"condor_qedit {job} Requirements 'Machine == \"{machine}.pool.test\"' && condor_vacate_job -fast {job}"
        )
        wait_for(
            lambda: machine in user.run(f"condor_q {job} -af RemoteHost") or machine == "none", f"a start on {machine}"
        )

    job = jobs.start(user, job_machine_attrs_history_length="3", **ON_EP1)
    once_it_uses(0, user, f"{job}.0")
    evict_to("none")
    wait_for(lambda: user.run(f"condor_q {job} -af MachineAttrMachine1") == "ep1.pool.test", "the job to be idle")
    assert starts() == (0, ["ep1"])
    user.run(f"condor_qedit {job} Requirements 'Machine == \"ep2.pool.test\"'")
    once_it_uses(0, user, f"{job}.0")
    evict_to("ep1")
    assert starts() == (0, ["ep1", "ep2", "ep1"])
    user.run(f"condor_hold {job}")
    wait_for(lambda: user.run(f"condor_q {job} -af RemoteHost") == "undefined", "the job to leave its slot")
    assert starts() == (1, ["ep2", "ep1"])
    user.run(f"condor_rm {job}")
    jobs.finished(user, job)
    assert starts() == (1, ["ep2", "ep1"])
    assert "The oldest start is beyond the job's history length" in user.run(f"poolwatch history {job}")
