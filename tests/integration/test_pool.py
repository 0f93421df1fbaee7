"""`poolwatch pool`. Each reason is caused on real daemons, and its fix is followed until the cores are at work."""

import json
import re

import pytest

from lab import execute_points, jobs
from lab.jobs import RUNNING
from lab.meddling import CONFIG_D, frozen, negotiator_config, site_config
from lab.waiting import wait_for

EP1, EP2 = "ep1.pool.test", "ep2.pool.test"
ONLY_EP1 = f"""-constraint 'Machine == "{EP1}"'"""
ON_EP1 = {"requirements": f'Machine == "{EP1}"'}
RESOURCES = ("cpus", "memory_mb", "gpus")


@pytest.fixture
def alice(queues):
    execute_points.empty(queues)
    return queues.ap1.as_user("alice")


def when_it_says(user, expected, words="", resource="cpus"):
    """The answer, once these are the reasons. Its rows are by their reason."""
    seen = {}

    def says_so():
        seen.update(json.loads(user.attempt(f"poolwatch pool --json {words}").stdout))
        assert all(sum(row[name] for row in seen["idle"]) == seen["free"][name] for name in RESOURCES), seen
        seen["rows"] = {"_".join(filter(None, [row["reason"], row["stranded_by"]])): row for row in seen["idle"]}
        return {name: row[resource] for name, row in seen["rows"].items() if row[resource]} == expected

    try:
        wait_for(says_so, f"the reasons {expected}", 30)
    finally:
        print(user.attempt(f"poolwatch pool {words}").stdout)
    return seen


def lines_of(row):
    return "\n".join(row["fix"].split("\n")[1:])


def test_an_empty_pool_and_machines_that_are_out_of_service(alice, queues):
    found = when_it_says(alice, {"no_demand": 32})
    assert (found["total"], found["machines"]) == ({"cpus": 32, "memory_mb": 32768, "gpus": 4}, 2)
    queues.cm.run(f"condor_drain -reason 'new kernel' {EP1}")
    try:
        with site_config(queues.ep2, "START = false", "50-shut.config"):
            row = when_it_says(alice, {"unavailable": 32})["rows"]["unavailable"]
            assert re.fullmatch(
                f"{EP1}: draining .new kernel.. {EP2}: refusing every job .`false`..", row["explanation"]
            )
            waiting = jobs.submit(alice, request_cpus=16)
            queues.cm.run(lines_of(row))
            jobs.wait_until(alice, waiting, RUNNING)
            waiting = jobs.submit(alice, request_cpus=16)
            row = when_it_says(alice, {"unavailable": 16})["rows"]["unavailable"]
            assert "50-shut.config, line 1" in queues.cm.run(lines_of(row))
    finally:
        queues.cm.attempt(f"condor_drain -cancel {EP1}")
    jobs.wait_until(alice, waiting, RUNNING)
    assert when_it_says(alice, {})["claimed"]["cpus"] == 32


def test_memory_that_strands_cores_and_gpus_is_freed_as_usage_advises(alice, queues):
    bob = queues.ap2.as_user("bob")

    def submit(seconds, memory):
        alice.run("cat > hoard.sub", jobs.description(20, arguments=seconds, request_memory=memory))
        return int(alice.run("condor_submit -terse hoard.sub").split(".")[0])

    hoarding = submit(3600, 1536)
    jobs.wait_until(alice, hoarding, RUNNING)
    waiting = jobs.submit(bob, request_memory=2000, request_gpus=1)
    wait_for(lambda: not when_it_says(bob, {"stranded_memory": 12})["unmeasured"]["claims"], "the jobs' figures")
    found = when_it_says(bob, {"stranded_memory": 4}, resource="gpus")
    row = found["rows"]["stranded_memory"]
    used = re.search(r"alice holds 30G in 20 claims, and uses (\d+)M at the peak", row["explanation"])
    assert 20 <= int(used[1]) <= 200, "a sleep takes a few MB"
    assert 19 < found["unused"]["cpus"] <= 20

    alice.run("condor_status -long > slots; condor_q -global -allusers -long > jobs; condor_status -json > slots.json")
    for files in ("--file slots --file jobs", "--file slots.json --file jobs"):
        saved = when_it_says(alice, {"stranded_memory": 12}, files)
        assert [saved[key] for key in ("total", "free", "largest_free")] == [
            found[key] for key in ("total", "free", "largest_free")
        ]
    by_machine = bob.json("poolwatch pool --by machine --json")["groups"]
    assert [(each["key"], each["free"]["cpus"]) for each in by_machine] == [(EP1, 6), (EP2, 6)]
    queues.cm.run("poolwatch pool publish")
    assert 'pool_idle_gpus{reason="stranded",stranded_by="memory"} 4\n' in bob.run("poolwatch metrics -pool cm")

    alice.run(f"condor_rm {hoarding}")
    jobs.wait_until(bob, waiting, RUNNING)
    bob.run(f"condor_rm {waiting}")
    jobs.finished(alice, submit(5, 1536))
    advice = next(
        each for each in alice.json(f"{lines_of(row)} --json")["advice"] if each["submit_file"] == "hoard.sub"
    )
    jobs.wait_until(alice, submit(3600, advice["request_memory_mb"]), RUNNING)
    jobs.start(bob, 4, request_memory=2000, request_gpus=1, request_cpus=1)


def test_disk_that_strands_cores_and_a_machine_in_its_owners_hands(alice, queues):
    most = {"request_disk": int(alice.run(f"condor_status slot1@{EP1} -af Disk")) * 3 // 5, **ON_EP1}
    with site_config(queues.ep2, "IS_OWNER = true\nSTART = KeyboardIdle < 0"):
        hoarding = jobs.start(alice, **most)
        waiting = jobs.submit(alice, **most)
        wait_for(lambda: alice.run(f"condor_status -pool cm {EP2} -af State") == "Owner", "the owner to have it")
        rows = when_it_says(alice, {"stranded_disk": 15, "unavailable": 16}, "-pool cm")["rows"]
    assert rows["unavailable"]["explanation"] == f"{EP2}: in its owner's hands (`KeyboardIdle < 0`)."
    assert re.search(r"too little disk. alice holds [\d.]+G in 1 claim", rows["stranded_disk"]["explanation"])
    assert lines_of(rows["stranded_disk"]) == "poolwatch usage -global alice -pool cm"
    alice.run(f"condor_rm {hoarding}")
    jobs.wait_until(alice, waiting, RUNNING)


def test_gpus_that_no_core_is_left_for_and_claims_with_no_job(alice):
    whole = jobs.start(alice, request_cpus=16, **ON_EP1)
    waiting = jobs.submit(alice, request_gpus=1, arguments=0, keep_claim_idle=20, **ON_EP1)
    row = when_it_says(alice, {"stranded_cpus": 2}, ONLY_EP1, "gpus")["rows"]["stranded_cpus"]
    assert ("alice holds 16 in 1 claim" in row["explanation"], lines_of(row)) == (True, "poolwatch usage -global alice")
    alice.run(f"condor_rm {whole}")
    jobs.finished(alice, waiting)
    wait_for(lambda: alice.json("poolwatch pool --json")["without_job"]["gpus"] == 1, "the idle claim to show")
    alice.as_user(None).run(f"condor_vacate -fast {EP1}")


def test_cores_in_pieces_come_together_once_defragmentation_is_set_as_advised(alice, queues):
    bob, cm = queues.ap2.as_user("bob"), queues.cm
    small = jobs.start(alice, 2, request_cpus=6, priority=1, **ON_EP1)
    jobs.start(alice, request_cpus=12, requirements=f'Machine == "{EP2}"')
    large = jobs.submit(bob, request_cpus=8, **ON_EP1)
    row = when_it_says(bob, {"fragmented": 4, "mismatch": 4})["rows"]["fragmented"]
    assert "Draining would now evict jobs at once, on a typical machine 2 jobs with" in row["fix"]
    cm.run("condor_userprio -setfactor alice@pool.test 1000000")
    try:
        with site_config(queues.ep1, "MAXJOBRETIREMENTTIME = 1"):
            wait_for(lambda: cm.run(f"condor_status slot1@{EP1} -af MaxJobRetirementTime") == "1", "the new setting")
            cm.write(f"{CONFIG_D}/50-defrag.config", lines_of(row) + "\n")
            cm.run("condor_reconfig")
            jobs.wait_until(bob, large, RUNNING)
        assert [each["NumJobStarts"] for each in jobs.ads(alice, small + 1, "NumJobStarts")] == [1], (
            "ep2's job is spared"
        )
    finally:
        cm.run(f"rm -f {CONFIG_D}/50-defrag.config; condor_reconfig; condor_userprio -setfactor alice@pool.test 1000")
        wait_for(lambda: not cm.succeeds("pgrep condor_defrag"), "condor_defrag to end")
        cm.attempt(f"condor_drain -cancel {EP1}")


def test_a_mismatch_ends_when_the_clause_that_is_named_is_changed(alice, queues):
    with site_config(queues.ep1, 'START = TARGET.Project =?= "physics"'):
        wait_for(lambda: "physics" in alice.run(f"condor_status {EP1} -af:r Start"), "the new START")
        refused = jobs.submit(alice, 2, request_cpus=8, **ON_EP1)
        told = when_it_says(alice, {"mismatch": 16}, ONLY_EP1)["rows"]["mismatch"]["explanation"]
        assert re.search('The machines\' own `TARGET.Project (is|=[?]=) "physics"` turns most away: 2 jobs', told)
    jobs.wait_until(alice, refused, RUNNING)
    large = jobs.submit(alice, request_cpus=16, request_memory="64G")
    row = when_it_says(alice, {"mismatch": 16})["rows"]["mismatch"]
    assert "RequestMemory" in row["explanation"]
    (cause,) = [each for each in alice.json(f"{lines_of(row)} --json")["causes"] if each["status"] == "idle"]
    alice.run("\n".join(cause["commands"]))
    jobs.wait_until(alice, large, RUNNING)


def test_jobs_that_fit_and_are_kept_back_or_not_yet_matched(alice, queues):
    cm, whole = queues.cm, {"request_cpus": 16}
    with negotiator_config(cm, "DATABASE_LIMIT = 1"):
        limited = jobs.submit(alice, 2, concurrency_limits="database", **whole)
        row = when_it_says(alice, {"held_back": 16})["rows"]["held_back"]
        assert "The concurrency limit database is reached: it is 1, and running jobs hold 1" in row["explanation"]
        with negotiator_config(cm, lines_of(row), "60-raised.config"):
            jobs.wait_until(alice, limited, RUNNING)
    jobs.clear(queues.ap1)
    made = jobs.submit(alice, 3, max_materialize=1, **whole)
    row = when_it_says(alice, {"held_back": 16})["rows"]["held_back"]
    assert "max_materialize" in row["explanation"]
    alice.run(f"{lines_of(row)}; condor_rm {made}.0")
    wait_for(lambda: jobs.statuses(alice, made).count(RUNNING) == 2, "two at once")
    jobs.clear(queues.ap1)
    with site_config(queues.ap1, "CURB_MATCHMAKING = true"):
        wait_for(lambda: alice.run("condor_status -schedd ap1.pool.test -af CurbMatchmaking") == "true", "the curb")
        curbed = jobs.submit(alice, **whole)
        assert "CURB_MATCHMAKING" in when_it_says(alice, {"held_back": 32})["rows"]["held_back"]["explanation"]
    jobs.wait_until(alice, curbed, RUNNING)
    with frozen(cm, "negotiator"):
        fitting = jobs.submit(alice, **whole)
        when_it_says(alice, {"awaiting_match": 16})
    jobs.wait_until(alice, fitting, RUNNING)


def test_the_demand_of_a_schedd_that_hangs_is_unknown(alice, queues):
    with frozen(queues.ap2, "schedd"):
        done = alice.attempt("poolwatch pool --timeout 3 --json")
    assert [(row["reason"], row["cpus"]) for row in json.loads(done.stdout)["idle"]] == [("unknown_demand", 32)]
    assert (done.returncode, "cannot read schedd ap2.pool.test" in done.stderr) == (1, True)


LAYERED = """
MACHINE_RESOURCE_GPUs =
MACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery -properties -simulate:1,2 -divide 2
SLOT_TYPE_1 = cpus=14, memory=14000, gpus=4
SLOT_TYPE_1_PARTITIONABLE = true
SLOT_TYPE_1_START = TARGET.Owner == "bob"
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_2 = cpus=1, memory=1000, gpus=0
SLOT_TYPE_2_PARTITIONABLE = false
SLOT_TYPE_2_START = TARGET.Owner == "bob"
NUM_SLOTS_TYPE_2 = 2
SLOT_TYPE_3 = cpus=14, memory=14000, gpus=4
SLOT_TYPE_3_PARTITIONABLE = true
SLOT_TYPE_3_BACKFILL = true
NUM_SLOTS_TYPE_3 = 1
"""
GLIDEIN = """
DAEMON_LIST = $(DAEMON_LIST) GLIDEIN
DC_DAEMON_LIST = + GLIDEIN
GLIDEIN = $(STARTD)
GLIDEIN_ARGS = -local-name GLIDEIN
GLIDEIN.STARTD_NAME = glidein_1
GLIDEIN.STARTD_LOG = $(LOG)/GlideinLog
GLIDEIN.STARTD_ADDRESS_FILE = $(LOG)/.glidein_address
GLIDEIN.NUM_CPUS = 3
GLIDEIN.MEMORY = 3000
GLIDEIN.START = false
GLIDEIN.MACHINE_RESOURCE_GPUs = 0
"""


@pytest.mark.long
def test_static_backfill_and_offline_slots_divided_gpus_and_two_startds_on_a_host(alice, queues):
    """HTCondor simulates the two GPUs. A startd of 23.9 cannot divide them."""

    def restart_ep1(slots):
        execute_points.restart(queues.ep1)
        wait_for(lambda: len(alice.run("condor_status -af Name").split()) == slots, "the slots")

    asleep = alice.run(f"condor_status -long slot1@{EP1}").replace(EP1, "asleep.pool.test") + "\nOffline = true\n"
    try:
        with (
            execute_points.with_a_startd_on_25(queues, LAYERED) as there,
            site_config(queues.ep1, GLIDEIN, reconfig=False),
        ):
            restart_ep1(7)
            queues.cm.run("condor_advertise -pool cm UPDATE_STARTD_AD -", asleep)
            jobs.start(queues.ap2.as_user("bob"), request_cpus=3, request_gpus=1, requirements=there)
            behind = jobs.start(alice, request_cpus=2, request_gpus=1, requirements=there)
            found = when_it_says(alice, {"no_demand": 43, "unavailable": 19}, "-pool cm --by machine")
            totals = {
                each["key"].partition(".")[0]: [
                    each[x][name] for name in ("cpus", "gpus") for x in ("total", "claimed")
                ]
                for each in found["groups"]
            }
            assert totals == {"asleep": [16, 0, 2, 0], "ep1": [19, 0, 2, 0], "ep2": [16, 0, 2, 0], "ap2": [16, 5, 2, 1]}
            (model,) = [each for each in found["gpu_models"] if each["name"]]
            assert [model[part] for part in ("total", "claimed", "free")] == [2, 1, 1]
            assert jobs.ads(alice, behind, "MachineAttrGPUs_DeviceName0") == [
                {"MachineAttrGPUs_DeviceName0": model["name"]}
            ]
    finally:
        execute_points.withdraw('Machine == "asleep.pool.test"')
        restart_ep1(2)
        for manager in (queues.cm, queues.cm2):
            manager.attempt("poolwatch ads retire asleep.pool.test; poolwatch ads retire ap2.pool.test")
