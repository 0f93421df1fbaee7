"""`poolwatch why` on held jobs. Each hold is made to happen on real daemons, and each fix is followed as it is printed."""

import pytest

from lab import held_jobs, jobs
from lab.hold_cases import TROUBLES
from lab.jobs import HELD
from lab.meddling import site_config
from lab.waiting import wait_for
from lab.why import HURRIED, cause_of, causes, follow, succeeds


@pytest.fixture(scope="module")
def outcomes(hosts):
    return held_jobs.cause_and_mend(hosts)


@pytest.mark.parametrize(("host", "name"), [(host, name) for name, each in TROUBLES.items() for host in each.hosts])
def test_a_hold_is_explained_and_its_fix_lets_the_jobs_finish(outcomes, host, name):
    trouble, seen = TROUBLES[name], outcomes[host][name]
    assert [codes in trouble.codes.split("|") for codes in seen.codes] == [True] * trouble.count, seen
    assert (seen.cause["kind"], seen.cause["jobs"]) == (trouble.kind, trouble.count), seen
    assert trouble.said in f"{seen.cause['explanation']} {seen.cause['advice']}", seen
    assert seen.exit_codes == [0] * trouble.count, seen


@pytest.mark.parametrize("host", ["ap1", "ap2"])
def test_the_troubles_that_were_mended_are_many_and_no_two_read_alike(outcomes, host):
    mended = [seen.cause for seen in outcomes[host].values() if seen.cause and set(seen.exit_codes) == {0}]
    assert len({(cause["explanation"], cause["evidence"]) for cause in mended}) == len(mended) >= 35
    assert len({cause["kind"] for cause in mended}) >= 24


@pytest.mark.long
def test_odd_words_in_a_reason_select_their_jobs_and_a_lost_proxy_is_no_hold(queues):
    users = [host.as_user("alice") for host in (queues.ap1, queues.ap2)]
    with site_config(queues.ap1, HURRIED), site_config(queues.ap2, HURRIED):
        held_jobs.side_by_side(_odd_words_and_a_lost_proxy, users)


def _odd_words_and_a_lost_proxy(alice):
    alice.run(
        "rm -rf why; mkdir why; cd why; openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=alice -keyout key"
        " -out cert 2>&1; cat cert key > proxy; chmod 600 proxy"
    )
    proxy = jobs.submit(alice, arguments=0, hold="true", x509userproxy="why/proxy")
    alice.run(f"rm why/proxy; condor_release {proxy}")
    own = jobs.submit(
        alice,
        20,
        arguments=0,
        periodic_hold="NumHolds =?= undefined",
        periodic_hold_reason='''ProcId % 2 ? "other" : "it's odd:\t\\b $(DOLLAR)(x) é"''',
        requirements="NumHolds > 0",
    )
    jobs.wait_until(alice, own, HELD)
    (by_rule,) = [cause for cause in causes(alice, own) if "odd" in cause["evidence"]]
    assert (by_rule["kind"], by_rule["jobs"]) == ("user_policy", 10)
    assert [cause for cause in causes(alice.as_user("bob")) if cause["status"] == "held"] == []
    follow(alice, by_rule)
    assert "proxy /home/alice/why/proxy" in cause_of(alice, proxy, "restarting", timeout=60)["fix"]
    wait_for(lambda: jobs.statuses(alice, own) == [HELD] * 10, "the released half to end")
    assert succeeds(alice, own)


@pytest.mark.long
def test_a_fix_touches_exactly_its_ten_thousand_jobs_on_the_right_schedd(queues):
    """No pool here can run so many, so the schedd is only told why they are held."""
    alice, bob = queues.ap2.as_user("alice"), queues.ap2.as_user("bob")
    cluster = jobs.submit(alice, 15_000, hold="true", **jobs.NEVER_STARTS)
    others = [
        (bob, jobs.submit(bob, 9, hold="true")),
        (queues.ap1, jobs.submit(queues.ap1.as_user("alice"), 9, hold="true")),
    ]
    queues.ap2.run("condor_qedit -constraint 'ProcId % 3 > 0' HoldReasonCode 34 HoldReasonSubCode 102 MemoryUsage 500")
    asked = queues.ap1.json("poolwatch why -global -allusers --json")["causes"]
    (cause,) = [each for each in asked if each["jobs"] == 10_000]
    print(cause["fix"])
    assert [len(line) < 400 for line in cause["commands"]] == [True, True]
    follow(queues.ap2, cause)
    states = alice.run(f"condor_q {cluster} -af 'ProcId % 3 > 0' JobStatus RequestMemory | sort | uniq -c").split()
    assert states == ["5000", "false", "5", "32", "10000", "true", "1", "600"]
    assert all(jobs.statuses(shell, other) == [HELD] * 9 for shell, other in others)
    own = f"ClusterId >= {cluster} && ProcId >= 0 && ExitCode =?= undefined"
    assert len(alice.run(f"poolwatch why -constraint '{own}'").splitlines()) < 15
