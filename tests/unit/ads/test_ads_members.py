"""Which schedds and execute points the pool should have, and what `health` says of those that it lacks."""

import pytest

from poolwatch.ads import members, retire, sources
from poolwatch.ads.members import Members
from poolwatch.ads.sources import INVENTORY, POOL, Source
from poolwatch.errors import PoolwatchError
from poolwatch.publishing import health, roster
from poolwatch.publishing.absences import Absences
from poolwatch.publishing.cycle import Cycle
from poolwatch.publishing.roster import DOWN, UNLISTED, UNREACHABLE, Roster

NOW = 1_000_000


def schedd(name, origin=POOL, last_good=1, **more):
    return Source(origin, name, name, name, last_good=last_good, **more)


def beat(job="ads", host="cm", problems=(), told=None, **more):
    return {
        "Name": f"{job}@{host}",
        "Job": job,
        "LastHeardFrom": NOW,
        "Interval": 60,
        "PoolwatchCycle": 1,
        "AdCounts": {},
        "Sources": 2,
        "SourcesFailed": len(problems),
        "Problems": list(problems),
        **(told.as_attributes() if told else {}),
        **more,
    }


def alarms(listed, *collectors):
    absences, found = Absences(), []
    for beats in collectors:
        found += health.of_collector("collector", absences.take(beats, listed, NOW), [], NOW)
    return [f"{each.subject}: {each.message}" for each in (*found, *absences.findings(NOW)) if each.level]


def test_only_a_schedd_that_has_answered_and_whose_master_reports_here_is_expected():
    read = [schedd("own"), schedd("flocks"), schedd("made-up", last_good=None), schedd("ce", INVENTORY)]
    assert members.schedds_after({}, read, {"own", "made-up", "ce"}, NOW) == {"own": None}


def test_a_schedd_stays_expected_when_its_ads_are_forgotten_and_is_asked_while_it_answers():
    after = members.schedds_after({"a": None, "b": 5, "c": 5}, [schedd("a", unlisted_since=9), schedd("c")], (), NOW)
    assert after == {"a": NOW, "b": 5, "c": None}
    told = Members(after).as_roster([schedd("a"), schedd("c")], 600)
    assert told.missing_from([]) == {"a": UNLISTED, "b": DOWN, "c": DOWN}
    assert Members.of(Roster.of(told.as_attributes())).schedds == after
    old = [schedd(name, unlisted_since=1) for name in ("own", "flocks")]
    assert [each.name for each in sources.to_ask(POOL, [], old, NOW, 7200, ["own"])] == ["own"]


def test_execute_points_are_missed_only_if_they_had_the_drop_in_when_last_seen():
    known = {"stays": None, "leaves": None, "gone": 5, "back": 5, "undeployed": 5}
    seen = {"stays": True, "back": True, "undeployed": False, "new": True, "glidein": False, "a; b": True}
    after = members.execute_points_after(known, seen, NOW)
    assert after == {"leaves": NOW, "gone": 5, "stays": None, "back": None, "new": None}


def test_a_schedd_that_is_down_is_one_finding_for_all_cron_jobs_and_collectors():
    told, problems = Roster(["ap", "x@ap2"], ["x@ap2"], {"x@ap2": NOW}), [f"schedd x@ap2: {DOWN}"]
    collectors = [[beat("ads", cm, problems, told), beat("usage", cm, problems)] for cm in ("cm", "cm2")]
    (said,) = alarms(["ap"], *collectors)
    assert said.startswith(f"schedd x@ap2: {DOWN} (since ")
    assert "`condor_on -schedd -name ap2`" in said
    assert said.endswith("`poolwatch ads retire x@ap2` as root on cm and cm2")
    assert alarms(["ap", "x@ap2"], *collectors) == []  # it is back, before any cycle has seen that


def test_so_is_one_that_hangs_and_so_are_more_than_a_heartbeat_can_name():
    (said,) = alarms(["ap"], [beat(job, problems=["schedd ap: no answer in 6 s"]) for job in ("ads", "usage")])
    assert said.startswith("schedd ap: no answer in 6 s. Its jobs are in no figure of ads@cm, usage@cm.")
    names = [f"ap{number}" for number in range(25)]
    problems, told = [f"schedd {name}: {DOWN}" for name in names[:20]], Roster(names, names, dict.fromkeys(names, 5))
    assert len(alarms([], [beat(problems=problems, told=told, SourcesFailed=25)])) == 25


@pytest.mark.parametrize(
    ("told", "listed", "of_usage", "expected"),
    [
        (Roster(["ap"]), [], None, ""),  # it left after the last cycle
        (Roster(["ap"], [], {"ap": NOW - 300}), [], UNLISTED, ""),  # the collector has restarted
        (Roster(["ap"], [], {"ap": NOW - 900}), [], UNLISTED, f"schedd ap: {UNLISTED} on cm"),
        (Roster(["ap"]), ["ap"], UNREACHABLE, ""),  # a slower cron job met its restart
        (Roster(), [], DOWN, ""),  # it was retired
        (Roster(absent_execute_points={"ep": NOW - 599}, grace=600), [], None, ""),
        (Roster(absent_execute_points={"ep": NOW - 600}, grace=600), [], None, "execute points: ep left"),
    ],
)
def test_a_restart_is_no_alarm_and_a_lasting_absence_is(told, listed, of_usage, expected):
    found = alarms(listed, [beat(told=told), beat("usage", problems=[f"schedd ap: {of_usage}"] * bool(of_usage))])
    assert [each[: len(expected)] for each in found] == [expected] * bool(expected)


def test_2000_absent_execute_points_take_one_short_finding():
    (said,) = alarms([], [beat(told=Roster(absent_execute_points={f"ep{n}.example.org": 5 for n in range(2000)}))])
    assert (" and 1,995 more left the collector" in said, len(said) < 500) == (True, True)


@pytest.mark.parametrize("value", [None, 7, "ap", [7, "-all", "a; b", "a\n", ["ap"]], {"ap": 1}, [-1, 2**70]])
def test_a_forged_roster_names_nobody(value):
    told = Roster.of(dict.fromkeys(Roster().as_attributes(), value))
    assert (told.missing_from([]), told.absent_execute_points) == ({}, {})


def test_only_a_connection_that_fails_is_called_down():
    assert roster.in_plain_words("errmsg=SECMAN:2007:Failed to end classad message.") == UNREACHABLE
    assert roster.in_plain_words("SECMAN:2011:Connection closed during command authorization.") == UNREACHABLE
    assert "DENIED" in roster.in_plain_words('SECMAN:2010:Received "DENIED" from server')


def test_cron_mails_of_a_schedd_that_left_only_from_ads_and_only_if_it_stays_away():
    problems = {"schedd a": DOWN, "schedd b": DOWN, "schedd c": UNLISTED, "schedd d": "no answer"}
    assert Cycle("ads", 0, True, still_down={"schedd a"}).worth_a_mail(problems) == ["schedd a", "schedd d"]
    assert Cycle("usage", 0, False).worth_a_mail(problems) == list(problems)


def test_a_name_to_retire_may_be_short_but_not_in_doubt():
    known = {("schedd", "ap.x.org"), ("execute point", "ap.x.org"), ("schedd", "b.x.org"), ("schedd", "b.y.org")}
    assert {name for _, name in retire.named("AP", known)} == {"ap.x.org"}
    for word, said in (("b", "b.x.org or b.y.org"), ("ap.x.ogr", "did you mean ap.x.org")):
        with pytest.raises(PoolwatchError, match=said):
            retire.named(word, known)
