"""Days of probes through the decisions of `publish`, `apply` and the record, counting the reconfigs."""

import random
from types import SimpleNamespace

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch import storage
from poolwatch.limits import settings
from poolwatch.limits.applying import applied, negotiator_config, renewal
from poolwatch.limits.applying.negotiator_config import Value
from poolwatch.limits.probing import hysteresis, last_good, overruns
from poolwatch.limits.probing.hysteresis import Held
from poolwatch.limits.records import recording, timeline, waiting
from poolwatch.limits.records.record import Record

DAY, FLOOR = 1440, 3


class Manager:
    """A central manager's minutes. `apply` looks at the minute's start, and as each probe comes in."""

    def __init__(self, names="v", kind="volumes", lifetime=300):
        keys = {"volumes": {"path": "/v"}, "licenses": {"command": ["x"]}}[kind]
        limits = [{"name": name, "floor": FLOOR, **keys} for name in names]
        self.settings = settings.parse({kind: limits, "lifetime": lifetime})
        self.is_volume, self.memory = kind == "volumes", applied.Memory({}, {}, None)
        self.ads, self.held, self.reconfigs, self.entries = {}, {}, [], []

    def probe(self, name, figure, now, credit=0):
        self.ads[name] = {"LastHeardFrom": now}
        if figure is not None:
            held = self.held[name] = hysteresis.after_probe(self.held.get(name), figure, now, self.is_volume, credit)
            self.ads[name].update(Limit=held.limit, Withheld=figure - held.limit, Credit=credit)

    def apply(self, now):
        latest = negotiator_config.from_ads(self.settings, self.ads, self.memory.latest, now)
        all_are_in = all(ad["LastHeardFrom"] >= now // 60 * 60 for ad in self.ads.values())
        values = renewal.to_give(self.settings, self.memory.told, self.memory.given, latest, now, all_are_in)
        if (text := negotiator_config.limits_file(self.settings, values)) != self.memory.told:
            self.reconfigs.append((now, text))
        self.memory = applied.Memory(latest, values, text)

    def record(self, now):
        entry = recording.entry(self.settings.limits[0], self.settings, self.ads["v"], [], waiting.Idle({}, True), now)
        self.entries.append(recording.as_applied({"v": entry}, self.settings, self.ads, self.memory, now)["v"])

    def minute(self, number, figure, credit=0, delay=2):
        if number:
            self.apply(60 * number)
        for index, limit in enumerate(self.settings.limits):
            self.probe(limit.name, figure, 60 * number + delay + 5 * index, credit)
            self.apply(60 * number + delay + 5 * index)

    def in_force(self, now):
        text = next(text for when, text in reversed(self.reconfigs) if when <= now)
        return classad2.ExprTree(text.splitlines()[1].partition(" = ")[2].replace("time()", str(now))).eval()


def steady(_rng, _minute):
    return 10**6


def jittering(rng, _minute):
    return 10**6 + rng.randint(-(10**4), 10**4)


def halving(rng, minute):
    return jittering(rng, minute) * (2 * DAY - minute) // (2 * DAY)


# docs/limits.md has these counts.
@pytest.mark.parametrize(
    ("figures", "kind", "counts"),
    [
        (steady, "volumes", (480, 111, 25)),
        (jittering, "volumes", (481, 112, 26)),
        (halving, "volumes", (490, 128, 38)),
        (lambda rng, _: rng.randint(196, 204), "licenses", (481, 113, 27)),
        (lambda _, minute: 5 + minute % 2, "licenses", (DAY, DAY, DAY)),
    ],
)
def test_reconfigs_in_a_day(figures, kind, counts):
    found = []
    for lifetime in (300, 900, 3600):
        manager, rng = Manager(kind=kind, lifetime=lifetime), random.Random(1)
        for minute in range(DAY):
            manager.minute(minute, figure := figures(rng, minute), delay=rng.randint(1, 20))
            assert 0.95 * figure <= manager.in_force(60 * minute + 59) <= figure
        found.append(len(manager.reconfigs))
    assert tuple(found) == counts


def test_limits_whose_probes_come_at_different_times_share_each_renewal():
    manager = Manager("vwxyz")
    for minute in range(61):
        manager.minute(minute, 1000)
    assert [when for when, _ in manager.reconfigs if when > 60] == list(range(202, 3660, 180))


def test_a_host_that_stops_probing_costs_the_other_limits_nothing():
    manager = Manager("vw")
    manager.minute(0, 1000)
    for now in range(60, 3600):
        if now % 60 == 2:
            manager.probe("v", 1000, now)
        manager.apply(now)
        assert manager.memory.given["v"].heard + 300 - now >= 90
    assert len(manager.reconfigs) == 2 + 19


@pytest.mark.parametrize(("credit", "count"), [(10**4, 20), (10**5, 60)])
def test_only_credit_that_matters_is_renewed_each_minute(credit, count):
    manager = Manager()
    for minute in range(60):
        manager.minute(minute, 10**6, credit)
    assert (len(manager.reconfigs), manager.in_force(3542 + 90)) == (count, 10**6 - credit)


FIGURES = st.integers(0, 30) | st.integers(950, 1050)


@given(st.lists(st.tuples(st.none() | FIGURES, st.integers(1, 8)), max_size=8), st.sampled_from([120, 200, 300, 900]))
def test_no_fall_waits_and_a_figure_lasts_its_lifetime_and_no_longer(stretches, lifetime):
    manager, figures = Manager(lifetime=lifetime), [1000, *(each for each, count in stretches for _ in range(count))]
    for minute, figure in enumerate(figures):
        manager.minute(minute, figure)
        if figure is not None:
            good, heard = figure, 60 * minute + 2
        for now in (60 * minute + 2, 60 * minute + 59):
            low, high = (0.95 * good, good) if now < heard + lifetime else (FLOOR, FLOOR)
            assert low <= manager.in_force(now) <= high
        assert manager.in_force(max(now, heard + lifetime)) == FLOOR  # if nothing runs again


@given(st.lists(st.tuples(st.none() | FIGURES, st.integers(1, 5), st.integers(0, 6), st.booleans()), max_size=6))
def test_the_record_has_what_was_in_force_also_after_cron_died(stretches):
    manager, minute = Manager(), 0
    for figure, count, dead, is_before_apply in [(1000, 1, 0, True), *stretches]:
        for _ in range(count):
            manager.probe("v", figure, now := 60 * minute)
            for step in (manager.apply, manager.record)[:: -1 if is_before_apply else 1]:
                step(now)
            minute += 1
        minute += dead
    for period in timeline.periods(Record(manager.entries, [], 0), 0, 60 * minute + 400):
        assert [manager.in_force(period.start), manager.in_force(period.end - 1)] == [period.limit] * 2
        assert period.cause != timeline.NOT_APPLIED


@pytest.mark.parametrize(
    ("is_volume", "figures", "limits"),
    [
        (True, [1000, 999, 985, 1020, 500, 0, 1], [1000, 980, 980, 980, 500, 0, 1]),
        (True, [1000, *[999] * 6], [1000, *[980] * 5, 999]),
        (False, [19, 18, 19, 1, 0, 1], [19, 18, 19, 1, 0, 1]),
        (False, [200, 199, 205, 210], [200, 199, 199, 210]),
    ],
)
def test_which_changes_matter(is_volume, figures, limits):
    held, found = None, []
    for minute, figure in enumerate(figures):
        held = hysteresis.after_probe(held, figure, 60 * minute, is_volume)
        found.append(held.limit)
    assert found == limits


@given(st.integers(900, 1100), st.integers(0, 60), st.integers(0, 60))
def test_what_is_withheld_covers_credit_or_ended_jobs_but_not_both(figure, credit, ended):
    (limit,) = Manager().settings.limits
    held = hysteresis.after_probe(Held(980, 1000, 0), figure, 60, True, credit)
    ad = {"Limit": held.limit, "Withheld": figure - held.limit, "Credit": credit, "LastHeardFrom": 60}
    value = negotiator_config.from_ad(limit, {**ad, "Claims": [["gone", ended]]}, None, 60)
    value = negotiator_config.after_claims(value, {}, negotiator_config.spare(ad))
    assert value.current - value.credit == min(held.limit, figure - credit - ended)
    assert value.current <= figure - ended


def test_changed_settings_a_failed_reconfig_and_a_clock_set_back_are_not_waited_out():
    deployed, before, latest = Manager().settings, {"v": Value(9, 1024, 100)}, {"v": Value(9, 1024, 160)}
    told = negotiator_config.limits_file(deployed, before)
    assert renewal.to_give(deployed, told, before, latest, 160, True) is before
    assert renewal.to_give(deployed, None, before, latest, 160, True) is latest
    assert renewal.to_give(Manager(lifetime=900).settings, told, before, latest, 160, True) is latest
    assert renewal.to_give(deployed, told, before, {"v": Value(9, 1024, 40)}, 40, True)["v"].heard == 40


def test_the_ad_has_the_limit_that_is_held_and_health_ignores_an_overrun_of_what_is_withheld(monkeypatch, tmp_path):
    monkeypatch.setattr(last_good, "MEMORY", tmp_path / "memory.json")
    monkeypatch.setattr(last_good, "time", SimpleNamespace(time=lambda: 60))
    storage.save(last_good.MEMORY, {"last_good": {"v": [0, 7]}})  # as 0.2.0 left it

    def published(figure):
        memory = last_good.LastGood()
        ad = {"Name": "v", "Kind": "volume", "Accessible": True, "Limit": figure, "Claimed": 990, "InvalidClaims": []}
        memory.save([ad := memory.added_to(ad)])
        return ad["Limit"], ad["LastGoodLimit"], ad["Withheld"], ad["Overrun"], bool(overruns.warnings([ad], []))

    assert [published(figure) for figure in (1000, 999, 985)] == [
        (1000, 1000, 0, 0, False),
        (980, 980, 19, 10, False),
        (980, 980, 5, 10, True),
    ]


def test_the_metrics_have_the_expiry_that_the_negotiator_has(monkeypatch, tmp_path):
    manager = Manager()
    monkeypatch.setattr(applied, "MEMORY", tmp_path / "values.json")
    for minute in range(3):
        manager.minute(minute, 1000)
    applied.save(manager.memory)
    assert (applied.load(), applied.reported(manager.settings, manager.memory, None)["v"][2]) == (manager.memory, 302)
