"""`poolwatch share`, and why a job waits its turn: a site with quotas, surplus, a ceiling and three users."""

import re
import time

import pytest

from lab import execute_points, jobs
from lab.jobs import IDLE, RUNNING
from lab.meddling import negotiator_config, site_config
from lab.waiting import wait_for
from lab.why import cause_of

# Each job takes a quarter of a machine.
QUARTER = {"request_cpus": 4, "request_memory": 1100}
SITE = """
GROUP_NAMES = physics, physics.cms, biology, guests
GROUP_QUOTA_physics = 16
GROUP_QUOTA_physics.cms = 8
GROUP_ACCEPT_SURPLUS_physics.cms = true
GROUP_QUOTA_biology = 16
GROUP_ACCEPT_SURPLUS_biology = true
GROUP_QUOTA_guests = 0
"""
ONE_BY_ONE = "CLAIM_PARTITIONABLE_LEFTOVERS = false"


@pytest.fixture
def users(queues):
    for host in (queues.ap1, queues.ep1, queues.ep2):
        host.run("id carol || useradd -m carol")
    execute_points.empty(queues)
    with site_config(queues.ap1, ONE_BY_ONE), site_config(queues.ap2, ONE_BY_ONE):
        yield queues.ap1.as_user("alice"), queues.ap2.as_user("bob"), queues.ap1.as_user("carol")


def runs(user, cluster, count):
    wait_for(lambda: jobs.statuses(user, cluster).count(RUNNING) == count, f"{count} jobs of {cluster} to run", 30)


def quoted(cause):
    return re.findall(r"`(.+?)`", cause["advice"])[-1]


def shares(user, words=""):
    found = user.json(f"poolwatch share --json {words}")
    return {each["name"]: each for each in (*found["users"], *found["groups"])}


def test_groups_at_their_quota_and_groups_that_do_not_exist(users, queues):
    alice, bob, carol = users
    with negotiator_config(queues.cm, SITE):
        cms = jobs.submit(alice, 6, accounting_group="physics.cms", **QUARTER)
        runs(alice, cms, 4)
        guest = jobs.submit(carol, accounting_group="guests", **QUARTER)
        cause = cause_of(alice, cms, "group_quota")
        assert "physics, which physics.cms is part of, holds 16 cores of a quota of 16" in cause["explanation"]
        no_quota = cause_of(carol, guest, "group_quota")
        assert "Waiting will not do" in no_quota["advice"]
        assert [row["reason"] for row in alice.json("poolwatch pool --json")["idle"] if row["cpus"]] == ["held_back"]

        with negotiator_config(queues.cm, f"{quoted(cause)}\n{quoted(no_quota)}", "60-surplus.config"):
            runs(alice, cms, 6)
            runs(carol, guest, 1)
            biology = jobs.submit(bob, 2, accounting_group="biology", **QUARTER)
            runs(bob, biology, 1)
            mistyped = jobs.submit(carol, accounting_group="biolgy", **QUARTER)
            assert quoted(cause_of(carol, mistyped, "group_quota")) == "accounting_group = biology"
            wait_for(lambda: shares(carol)["biology"]["used"] == 4, "the negotiator to settle its count")
            found = shares(carol)
            figures = {
                name: [found[name][key] for key in ("quota", "used", "demand", "borrows", "lends")]
                for name in ("physics", "biology")
            }
            assert figures == {"physics": [16, 24, 24, 8, False], "biology": [16, 4, 8, 0, True]}
            assert [found[name]["place"] for name in ("biology.bob@pool.test", "biolgy.carol@pool.test")] == [1, 2]
            assert list(shares(bob, "physics")) == ["physics.cms.alice@pool.test", "physics", "physics.cms"]
            carol.run(f"condor_rm {mistyped}")
            corrected = jobs.submit(carol, accounting_group="biology", **QUARTER)
            alice.run(f"condor_rm {cms}.0 {cms}.1")
            runs(carol, corrected, 1)


def test_a_job_that_is_larger_than_its_groups_whole_quota_runs_alone(users, queues):
    alice = users[0]
    with negotiator_config(queues.cm, "GROUP_NAMES = small\nGROUP_QUOTA_small = 2"):
        large = jobs.submit(alice, 2, accounting_group="small", **QUARTER)
        runs(alice, large, 1)
        wait_for(lambda: shares(alice)["small"]["used"] == 4, "the negotiator to settle its count")
        cause = cause_of(alice, large, "group_quota")
        assert "holds 4 cores of a quota of 2" in cause["explanation"]
        with negotiator_config(queues.cm, quoted(cause), "60-surplus.config"):
            runs(alice, large, 2)


def test_a_ceiling_a_limit_of_running_jobs_and_fair_share(users, queues):
    alice, bob, carol = users
    cm, names = queues.cm, [f"{name}@pool.test" for name in ("alice", "bob", "carol")]
    cm.run("condor_userprio -setceiling alice@pool.test 8; condor_userprio -setfactor carol@pool.test 1000000")
    bob.run("condor_submit -terse -", jobs.description(hold="true"))  # the schedd then has a record of him
    queues.ap2.run("condor_qusers -user bob@pool.test -edit MaxJobsRunning=1")
    try:
        first, second = jobs.submit(alice, 5, **QUARTER), jobs.submit(bob, 2, **QUARTER)
        runs(alice, first, 2)
        runs(bob, second, 1)
        wait_for(lambda: shares(bob)["alice@pool.test"]["used"] == 8, "the negotiator to settle its count")
        ceiling, limit = cause_of(alice, first, "user_ceiling"), cause_of(bob, second, "user_job_limit")
        assert "alice@pool.test holds 8 cores, and has a ceiling of 8" in ceiling["explanation"]
        assert "asked for 4 cores and 1 to 2 GB" in ceiling["explanation"]
        cm.run(quoted(ceiling))
        queues.ap2.run(quoted(limit))
        runs(alice, first, 4)
        runs(bob, second, 2)

        cm.run("condor_userprio -setceiling alice@pool.test -1")
        queues.ap2.run("condor_qusers -user bob@pool.test -edit MaxJobsRunning=undefined")
        runs(alice, first, 5)
        more = jobs.submit(bob, 2, **QUARTER)
        runs(bob, more, 1)
        last = jobs.submit(carol, **QUARTER)
        assert "1 comes before carol@pool.test: bob@pool.test" in cause_of(carol, last, "fair_share")["explanation"]
        cause_of(bob, more, "machines_busy")
        wait_for(lambda: sum(shares(carol)[name]["cpus"] for name in names) == 32, "the negotiator to settle its count")
        found = shares(carol)
        listed = cm.run("condor_userprio -negotiator -allusers -af Name Priority PriorityFactor WeightedResourcesUsed")
        known = {name: list(map(float, figures)) for name, *figures in map(str.split, listed.splitlines())}
        for name in names:
            assert [found[name][key] for key in ("priority", "factor", "cpus")] == pytest.approx(known[name], rel=0.01)
        assert [[found[name][key] for key in ("running", "idle", "place")] for name in names] == [
            [5, 0, None],
            [3, 1, 1],
            [0, 1, 2],
        ]
        assert sum(found[name]["share"] for name in names) == pytest.approx(32, abs=0.1)
        assert "In each 1d00h, recent use moves half way" in " ".join(carol.run("poolwatch share").split())

        cm.run("condor_userprio -setfactor carol@pool.test 1")
        cause_of(carol, last, "machines_busy")
        alice.run(f"condor_rm {first}.0")
        runs(carol, last, 1)
        assert jobs.statuses(bob, more).count(IDLE) == 1
        jobs.clear(queues.ap1)
        assert (
            wait_for(lambda: (own := shares(bob, "Carol")["carol@pool.test"])["running"] == 0 and own, "her job to go")[
                "factor"
            ]
            == 1
        )
        assert "did you mean carol?" in bob.run("poolwatch share carl")
    finally:
        cm.run("condor_userprio -setceiling alice@pool.test -1; condor_userprio -setfactor carol@pool.test 1000")
        queues.ap2.run("condor_qusers -user bob@pool.test -edit MaxJobsRunning=undefined")


def test_a_floor_puts_its_user_first_in_a_pool_that_weighs_slots_by_memory(users, queues):
    """Each job has 1,152 MB, and so weighs 9. Alice's next job would otherwise take over the claim of her last."""
    (alice, _, carol), cm, weight = users, queues.cm, "SLOT_WEIGHT = Memory / 128\nCLAIM_WORKLIFE = 0"
    cm.run("condor_userprio -setfloor carol@pool.test 18; condor_userprio -setfactor carol@pool.test 1000000")
    try:
        with site_config(queues.ep1, weight), site_config(queues.ep2, weight):
            wait_for(lambda: cm.run("condor_status -pool cm -af SlotWeight").split() == ["128"] * 2, "the weights")
            many = jobs.submit(alice, 9, **QUARTER)
            runs(alice, many, 8)
            one = jobs.submit(carol, **QUARTER)
            wait_for(lambda: shares(carol)["alice@pool.test"]["used"] == 72, "the negotiator to settle its count")
            found = carol.json("poolwatch share --json")
            assert (found["slot_weight"], found["pool_size"]) == ("Memory / 128", 256)
            assert [[user[key] for key in ("name", "place", "floor", "cpus", "share")] for user in found["users"]] == [
                ["carol@pool.test", 1, 18, 0, 18],
                ["alice@pool.test", 2, None, 32, 238],
            ]
            assert "They hold 72 units of slot weight" in " ".join(alice.run("poolwatch share").split())
            alice.run(f"condor_rm {many}.0")
            runs(carol, one, 1)
            runs(alice, many, 7)
    finally:
        cm.run("condor_userprio -setfloor carol@pool.test 0; condor_userprio -setfactor carol@pool.test 1000")


def test_the_ceiling_of_someone_who_has_never_run_a_job_is_known(users, queues):
    """The collector hears of a submitter only after their first match."""
    carol, name = users[2], f"new{int(time.time())}"
    queues.cm.run(f"condor_userprio -setceiling {name}@pool.test 2")
    first = jobs.submit(carol, accounting_group_user=name)
    cause = cause_of(carol, first, "user_ceiling")
    assert "less than the pool's smallest slot, of 16 cores" in cause["explanation"]
    queues.cm.run(quoted(cause))
    runs(carol, first, 1)


def test_a_job_that_stays_idle_beside_room_is_not_told_to_wait_a_few_minutes(users, queues):
    """No ad shows that the negotiator has been told to pass over a user."""
    carol = users[2]
    with negotiator_config(queues.cm, 'NEGOTIATOR_JOB_CONSTRAINT = Owner != "carol"'):
        passed_over = jobs.submit(carol)
        wait_for(
            lambda: "have been idle for" in cause_of(carol, passed_over, "awaiting_match")["explanation"], "cycles"
        )
        assert "few minutes" not in cause_of(carol, passed_over, "awaiting_match")["fix"]
    runs(carol, passed_over, 1)


def test_past_waits_and_what_a_smaller_request_would_gain(users, queues):
    alice, bob, _ = users

    def submit(count, seconds, **more):
        alice.run("cat > roomy.sub", jobs.description(count, arguments=seconds, request_memory=1500, **more))
        return int(alice.run("condor_submit -terse roomy.sub").split(".")[0])

    with site_config(queues.ap1, "CLAIM_PARTITIONABLE_LEFTOVERS = true", "60-quick.config"):
        jobs.finished(alice, submit(20, 5))
    jobs.start(bob, 2, request_memory=15_000)
    cause = cause_of(alice, submit(1, 0), "machines_busy")
    assert re.search(r"With `request_memory = \d+M`.* it would have room on 2 more machines now", cause["advice"])
    asked = "RequestCpus == 1 && RequestMemory > 1024 && RequestMemory <= 2048 && !(RequestGPUs > 0 =?= true) && JobStartDate > 0"
    waits = sorted(
        map(int, alice.run(f"condor_history -const '{asked} && JobUniverse == 5' -af JobStartDate-QDate").split())
    )
    told = cause["past_wait_seconds"]
    assert (told["jobs"] > 20, told["still_waiting"] > 0) == (True, True)
    assert waits[len(waits) // 4] <= told["median"] <= waits[3 * len(waits) // 4 + 1]
