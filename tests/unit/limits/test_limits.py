import os
import re
import time

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.lmutil import feature, report
from poolwatch.condor.concurrency_limits import amounts
from poolwatch.errors import PoolwatchError
from poolwatch.limits import claims, settings
from poolwatch.limits.applying import negotiator_config
from poolwatch.limits.claims import Claim
from poolwatch.limits.license_reports import license_formats
from poolwatch.limits.license_reports.license_report import Feature, Report
from poolwatch.limits.probing import arithmetic, directory_scan, growth, probes
from poolwatch.limits.probing.directory_scan import File, NoCreditError

SEATS = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 9))


def volume(**given):
    return settings.parse({"volumes": [{"name": "v", "path": "/v", **given}]}).volumes[0]


@given(SEATS, SEATS, st.integers(0, 40), st.integers(0, 3))
def test_the_pool_is_never_offered_more_seats_than_are_free(checked_out, claimed, spare, reserve):
    in_use = sum(checked_out.values())
    limit = arithmetic.seat_limit(in_use + spare, in_use, arithmetic.covered(checked_out, claimed, ""), reserve)
    still_to_check_out = sum(max(seats - checked_out.get(host, 0), 0) for host, seats in claimed.items())
    assert max(limit - sum(claimed.values()), 0) == max(spare - reserve - still_to_check_out, 0)


@pytest.mark.parametrize(
    ("host", "pattern", "covered"),
    [
        ("IX1", "", 2),
        ("ix1.POOL.org", r"ix\d", 2),
        ("ix1", r"ix\d\.pool\.org", 2),
        ("ix1.far.org", "", 0),
        ("ix1", "ix", 0),
    ],
)
def test_which_checkouts_are_the_pools(host, pattern, covered):
    assert arithmetic.covered({host: 3}, {"ix1.pool.org": 2.5}, pattern) == covered


def test_claims_are_counted_as_the_negotiator_counts_them():
    assert amounts("A:2.5, a b:0,c:-4 d:nan e:1e3x f:") == {"a": 3.5, "b": 1, "c": 1, "e": 1000, "f": 1}


def test_credit_stops_at_each_claim_and_at_max_credit():
    assert arithmetic.credit([(100, 500), (200, 50)], max_credit=999) == 150
    assert arithmetic.credit([(100, 500), (200, 50)], max_credit=120) == 120


@pytest.mark.parametrize(
    ("unit", "size", "amount"), [("KiB", "50G", 50 * 2**20), ("M", "1.5 GiB", 1536), ("gb", "1M", 1), ("B", 7, 7)]
)
def test_sizes(unit, size, amount):
    assert volume(unit=unit, reserve=size).reserve == amount


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"name": "a.b.c"}, "not a limit's name"),
        ({"name": "x\nSTART = false"}, "not a limit's name"),
        ({"path": "scratch"}, "not an absolute path"),
        ({"reserve": "lots"}, "not a size"),
        ({"reserve": -1}, "not a size"),
        ({"floor": 9, "ceiling": 8}, "above the ceiling"),
        ({"unit": "GiB", "ceiling": "500M"}, "less than one unit of 1G"),
        ({"unit": "GiB", "floor": "1K"}, "less than one unit of 1G"),
        ({"name": True}, "put it in quotes"),
        ({"policy": "brave"}, "not one of"),
        ({"polcy": "measured"}, "unknown key 'polcy'"),
    ],
)
def test_bad_settings(given, message):
    with pytest.raises(PoolwatchError, match=message):
        volume(**given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"feature": ["a", "b"]}, "an entry of its own"),
        ({"feature": "a, b"}, "a limit of its own"),
        ({"feature": 1.1}, "put it in quotes"),
        ({"command": ["lmutil", {"a": 1}]}, "put it in quotes"),
        ({"format": "flex"}, r"licenses\[0\].format: 'flex' is not one of flexlm"),
        ({"format": 1}, "not one of flexlm"),
        ({"pool_hosts": "ix[20:01]"}, "must go upwards"),
    ],
)
def test_bad_licences(given, message):
    with pytest.raises(PoolwatchError, match=message):
        settings.parse({"licenses": [{"name": "l", "command": ["lmutil"], **given}]})


def test_each_limit_is_probed_by_its_kind_and_each_licence_read_in_its_format(monkeypatch, tmp_path):
    monkeypatch.setitem(license_formats.PARSERS, "other", lambda raw: Report([Feature("f", "counted", 4, 1)], None))
    monkeypatch.setattr(claims, "by_limit", lambda pool: {"v": [Claim(9, "ep1", "run")]})
    server = {"feature": "f", "command": ["echo", report(feature("f", 10, [("desk", 2)]))]}
    given = settings.parse(
        {
            "volumes": [{"name": "v", "path": str(tmp_path), "mount_point": "/", "ceiling": 5}],
            "licenses": [{"name": "default", **server}, {"name": "other", "format": "Other", **server}],
        }
    )
    ads = [ad for batch in probes.probe_all(given, given.limits, None, remember=False) for ad in batch]
    assert {ad["Name"]: (ad["Kind"], ad["Limit"], ad["Overrun"]) for ad in ads} == {
        "v": ("volume", 5, 4),
        "default": ("license", 8, 0),
        "other": ("license", 3, 0),
    }


def at(formula, now):
    return classad2.ExprTree(formula.replace("time()", str(now))).eval()


def test_credit_lapses_first_and_then_the_limit():
    limit = volume(floor=3)
    value = negotiator_config.from_ad(limit, {"Limit": 1000, "Credit": 600, "LastHeardFrom": 100}, None, now=100)
    assert [at(negotiator_config.formula(limit, value, 300), now) for now in (189, 190, 399, 400)] == [
        1000,
        400,
        400,
        3,
    ]
    assert negotiator_config.from_ad(limit, {"LastHeardFrom": 160}, value, now=160) == value


def test_a_job_that_ends_takes_its_claim_off_until_the_next_probe():
    ad = {"Limit": 1000, "LastHeardFrom": 1, "PoolwatchCycle": 1, "Claims": [["a", 100], ["b", 200]]}
    value = negotiator_config.after_claims(
        negotiator_config.from_ad(volume(), ad, None, 1), {"a": 100, "b": 200, "new": 50}
    )
    assert value.ended == 0
    value = negotiator_config.after_claims(negotiator_config.from_ad(volume(), ad, value, 2), {"a": 100})
    assert value.ended == 250
    assert negotiator_config.from_ad(
        volume(), {**ad, "PoolwatchCycle": 2, "Claims": [["a", 100]]}, value, 3
    ).claims == {"a": 100}


ANYTHING = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5)


@given(
    st.fixed_dictionaries(
        dict.fromkeys(["Limit", "Credit", "Claims", "LastHeardFrom", "PoolwatchCycle"], ANYTHING | st.integers(0))
    )
)
def test_nothing_in_an_ad_reaches_the_configuration_but_clamped_numbers(ad):
    limit = volume(ceiling=50)
    formula = negotiator_config.formula(limit, negotiator_config.from_ad(limit, ad, None, now=10), 300)
    assert re.fullmatch(r"(ifThenElse\(time\(\) < \d+, \d+, )*0\)*", formula)
    assert 0 <= at(formula, 10) <= 50
    assert at(formula, 310) == 0


def test_growth_is_net_and_counts_no_file_of_unknown_age():
    first = {1: File(100, 5, born=5), 2: File(10, 21, born=20), 3: File(7, 21, born=None)}
    before = growth.baseline(first, started=20, now=30)
    assert growth.written(first, 20, before) == 10
    later = {**first, 1: File(130, 35, 5), 4: File(4, 35, None), 5: File(999, 35, born=5), 6: File(999, 5, None)}
    assert growth.written(later, 20, before) == 44
    assert growth.written({2: File(90, 35, 20)}, 20, before) == 0


def test_jobs_that_share_or_nest_directories_are_found():
    named = {"a": "/v/x", "b": "/v/x/", "c": "/v/y", "d": "/v/y/z", "e": "/v/yy", "f": None}
    assert growth.sharing_a_directory([Claim(1, "m", run, directory=path) for run, path in named.items()]) == set(
        "abcd"
    )


def test_a_walk_keeps_to_the_owners_files_and_to_its_deadline(tmp_path):
    (tmp_path / "job/deep").mkdir(parents=True)
    (tmp_path / "job/deep/file").write_bytes(b"x" * 8192)
    (tmp_path / "link").symlink_to("job")

    def walk(directory, owner=os.getuid(), seconds=5):  # noqa: B008
        return directory_scan.files_of(str(tmp_path), f"{tmp_path}/{directory}", owner, 0, time.monotonic() + seconds)

    assert [file.size >= 8192 for file in walk("job").values()] == [True]
    assert walk("job", owner=os.getuid() + 1) == {}
    for directory, seconds in [("link", 5), ("link/deep", 5), ("job/../job", 5), ("none", 5), ("job", -1)]:
        with pytest.raises(NoCreditError):
            walk(directory, seconds=seconds)
