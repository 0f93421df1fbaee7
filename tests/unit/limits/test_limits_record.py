import json
import os
import resource
import time
from collections import Counter

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.cli import main
from poolwatch.condor import collector
from poolwatch.errors import CollectorUnreachableError, PoolwatchError
from poolwatch.limits import settings
from poolwatch.limits.applying import negotiator_config
from poolwatch.limits.claims import Claim
from poolwatch.limits.explaining import history
from poolwatch.limits.explaining import history_text as limits_history_text
from poolwatch.limits.records import record, recording, timeline, waiting
from poolwatch.limits.records.record import Entry, Record
from poolwatch.workers import call_within

SETTINGS = settings.parse({"licenses": [{"name": "f", "command": ["x"], "floor": 1, "ceiling": 50}]})
(LIMIT,) = SETTINGS.limits


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "DIRECTORY", tmp_path / "record")
    return tmp_path / "record"


def entry(when, limit=9, **more):
    fields = {"heard": when, "limit": limit, "waiting": 0, "waiting_at_floor": 4, "reason": None if limit else "down"}
    return Entry(when, 300, 1, 1, False, **{**fields, **more})


def summary(entries, now, since=0, gaps=()):
    return timeline.summary(timeline.periods(Record(entries, list(gaps), 0), since, now))


def keep(*moments):
    for moment in moments:
        record.add({"f": entry(moment)}, moment)


def causes(found):
    return {cause: seconds for cause, seconds in found["floor_seconds_by_cause"].items() if seconds}


def test_the_time_when_cron_was_dead_is_at_the_floor_and_its_waiting_is_unknown():
    found = summary([entry(60), entry(3660)], now=3720)
    assert (causes(found), found["waiting_unknown_seconds"]) == ({"no_probe": 3300}, 3485)
    assert (found["lowest"], found["highest"], found["mean"]) == (1, 9, 1.8)
    assert summary([entry(60)], now=9000, since=8000)["floor_seconds"] == 1000


def test_a_probe_that_fails_keeps_the_last_figure_for_its_lifetime():
    found = summary([entry(60), *(entry(when, None) for when in range(120, 660, 60))], now=660)
    assert (causes(found), found["waiting_seconds"], found["job_seconds_waited"]) == ({"probe_failed": 300}, 300, 1200)


def test_an_ad_that_another_host_no_longer_renews_runs_out():
    assert causes(summary([entry(when, heard=30) for when in range(60, 660, 60)], now=660)) == {"no_probe": 330}


def test_another_hosts_ads_count_from_when_they_came():
    late = [entry(when, heard=when - 59)._replace(lifetime=120) for when in (100, 165, 225)]
    assert summary(late, now=230)["floor_seconds"] == 0


def test_figures_that_apply_did_not_hand_over_were_not_in_force():
    entries = [entry(when, applied=60) for when in range(60, 660, 60)]
    assert causes(summary(entries, now=600)) == {"not_applied": 240}
    assert summary([each._replace(applied=None, shadow=True) for each in entries], now=600)["floor_seconds"] == 0


@given(st.lists(st.tuples(st.integers(1, 700), st.none() | st.integers(2, 50)), min_size=1, max_size=12))
def test_the_timeline_is_what_the_negotiators_expression_gave(cycles):
    entries, formulas, value, now = [], [], None, 0
    for seconds, limit in cycles:
        now += seconds
        ad = {"Limit": limit, "LastHeardFrom": now}
        entries.append(recording.entry(LIMIT, SETTINGS, ad, [], waiting.Idle({}, True), now))
        value = negotiator_config.from_ad(LIMIT, ad, value, now)
        formulas.append((now, negotiator_config.formula(LIMIT, value, SETTINGS.lifetime)))
    periods = timeline.periods(Record(entries, [], 0), 0, now + 400)
    assert sum(period.seconds for period in periods) == now + 400 - entries[0].time
    for period in periods:
        for moment in (period.start, period.end - 1):
            _, formula = max(each for each in formulas if each[0] <= moment)
            assert classad2.ExprTree(formula.replace("time()", str(moment))).eval() == period.limit


def test_who_waits():
    running = [Claim(2, "m", "late", started=9), Claim(3, "m", "early", started=1), Claim(1, "m", "idle slot")]
    idle = {1: 10, 4: 100}
    assert [waiting.held_back(limit, running, idle, shadow=False) for limit in (10, 7, 6, 0)] == [0, 100, 110, 110]
    assert [waiting.held_back(limit, running, {}, shadow=True) for limit in (6, 5, 3, 0)] == [0, 1, 1, 2]


def test_a_schedd_that_does_not_answer_is_not_no_waiting():
    def counted(idle):
        ad = {"Limit": 0, "LastHeardFrom": 60}
        return recording.entry(LIMIT, SETTINGS, ad, [], waiting.Idle({"f": Counter(idle)}, False), 60)

    assert summary([counted({})], now=120)["waiting_seconds"] is None
    found = summary([counted({1: 2})], now=120)
    assert (found["job_seconds_waited"], found["waiting_unknown_seconds"]) == (120, 60)


def test_a_line_of_format_1_is_read(directory):
    directory.mkdir()
    (directory / "f-new.log").write_text("0436144b [1,60,300,1,1,false,59,9,0,10,3,2,null,null,0,2,0,4,true,null]\n")
    assert record.read("f").entries == [Entry(60, 300, 1, 1, False, 59, 9, 0, 10, 3, 2, None, None, 0, 2, 0, 4)]


def test_the_record_is_bounded_and_keeps_the_newest(directory, monkeypatch):
    monkeypatch.setattr(record, "MOST_FOR_ALL", 8000)
    for moment in range(300):
        record.add({"f": entry(moment), "f.old": entry(moment)}, moment)
        assert sum(path.stat().st_size for path in directory.glob("*.log")) <= 8000
    kept = [each.time for each in record.read("f").entries]
    assert (kept, len(kept) > 20) == (list(range(kept[0], 300)), True)


def test_everyone_may_read_it_whatever_the_umask(directory):
    before = os.umask(0o077)
    try:
        keep(60)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in (directory, *directory.iterdir())} == {0o755, 0o644}


@pytest.mark.parametrize("damage", [lambda line: line[:20], lambda line: line.replace(b",9,", b",8,") + b"\n"])
def test_a_damaged_line_costs_only_itself(directory, damage):
    keep(60, 120)
    first, second = (directory / "f-new.log").read_bytes().splitlines()
    (directory / "f-new.log").write_bytes(first + b"\n" + damage(second))
    (directory / "gaps.json").write_text('{"format": 1, "gaps": [7]}')
    keep(180)
    assert record.read("f") == Record([entry(60), entry(180)], [(120, 120)], 1)


def test_a_damaged_stretch_is_not_time_at_the_floor(directory):
    keep(*range(60, 3660, 60))
    lines = (directory / "f-new.log").read_bytes().splitlines(keepends=True)
    (directory / "f-new.log").write_bytes(b"".join([*lines[:10], *[b"junk\n"] * 30, *lines[40:]]))
    found = timeline.summary(timeline.periods(record.read("f"), 0, 3660))
    assert (found["floor_seconds"], found["unrecorded_seconds"]) == (0, 1745)


def test_cycles_that_could_not_be_written_leave_no_half_line_and_are_not_time_at_the_floor(directory):
    keep(60, 120)

    def with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, ((directory / "f-new.log").stat().st_size + 10,) * 2)
        for moment in range(180, 1860, 60):
            with pytest.raises(PoolwatchError, match="cannot write"):
                keep(moment)

    assert call_within(5, with_no_room) is None
    keep(3000)
    kept = record.read("f")
    found = timeline.summary(timeline.periods(kept, 0, 3060))
    assert (kept.damaged, found["unrecorded_seconds"], found["floor_seconds"]) == (0, 2100 - 235, 900)


def test_a_limit_that_has_left_is_forgotten_a_day_later():
    now = int(time.time())
    keep(now)
    for later, kept in (3600, 1), (90000, 0):
        record.add({"g": entry(now + later)}, now + later)
        assert len(record.read("f").entries) == kept


@pytest.fixture
def manager(monkeypatch):
    """A central manager whose collector is down."""

    def down(*_):
        raise CollectorUnreachableError("no collector")

    for name, answer in {"runs_here": lambda: True, "of_pool": lambda: ["cm:9618", "cm2"], "read": down}.items():
        monkeypatch.setattr(collector, name, answer)
    monkeypatch.setattr(settings, "load", lambda: SETTINGS)


def test_the_command_shows_the_record_with_no_collector(manager, capsys):
    now = int(time.time())
    for moment in range(now - 7200, now - 3600, 60):
        record.add({"f": entry(moment, issued=10, in_use=1, waiting=3)._replace(shadow=True)}, moment)
    assert main(["limits", "explain", "F", "--since", "1d", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["limits"][0]["history"]
    assert (found["job_seconds_waited"], found["periods"][0]["issued"]) == (3 * 3655, 10)
    assert main(["limits", "explain", "f", "--since", "1d"]) == 0
    text = capsys.readouterr().out
    assert "at the floor 56m (47%): 56m while no probe ran" in text
    assert "would have waited for it during 1h00m, up to 3 at once and 3h02m in all" in text
    assert len(limits_history_text.steps(found).splitlines()) in (26, 27)


def test_another_host_is_told_where_the_record_is(manager, monkeypatch):
    assert (history.why_not_here(None), "run this on far," in history.why_not_here("far:9618")) == (None, True)
    monkeypatch.setattr(collector, "runs_here", lambda: False)
    assert "run this on cm or cm2" in history.why_not_here(None)
