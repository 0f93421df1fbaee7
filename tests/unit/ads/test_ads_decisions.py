from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.ads import building, counting, memory, naming, sources
from poolwatch.ads.reading import Reading
from poolwatch.ads.sources import INVENTORY, POOL, Source

JOBS = st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 7), st.tuples(st.booleans(), st.booleans())))


def schedd(name, *users, **more):
    return Source(POOL, name, name, f"{name}.host", users={"Gpu": list(users)}, **more)


def ce(name, **more):
    return Source(INVENTORY, name, name, name, **more)


@given(JOBS)
def test_grouped_counts_equal_a_count_of_each_job(jobs):
    counted = counting.by_type_and_user(Counter(jobs), ["Gpu"]).get("Gpu", {})
    assert set(counted) == {user for user, status, (_, gpu) in jobs if gpu and status not in (3, 4)}
    for name, ad in counted.items():
        own = [(status, osg) for user, status, (osg, gpu) in jobs if gpu and user == name]
        assert ad["IdleJobs"] == sum(status == 1 for status, _ in own)
        assert ad["RunningJobs"] == sum(status in (2, 6) for status, _ in own)
        assert ad["RunningJobsOSG"] == sum(status in (2, 6) and osg for status, osg in own)
        assert ad["HeldJobs"] == sum(status == 5 for status, _ in own)


def test_a_failed_schedds_ads_keep_their_names_and_have_no_counts():
    good, failed, slow = schedd("s1", "a", "b"), schedd("s2", "a", problem="down", last_good=7), schedd("s3", "c")
    reading = Reading(good, {"Gpu": {"a": {"IdleJobs": 1}, "b": {"IdleJobs": 2}}})
    ads = building.build([good, failed, slow], {good.id: reading})
    assert [(ad["Name"], ad["Accessible"], ad.get("IdleJobs"), ad["UnknownReason"]) for ad in ads] == [
        ("a/s1", True, 1, None),
        ("a/s2", False, None, "down"),
        ("b", True, 2, None),
    ]


@pytest.mark.parametrize(
    ("site", "short"), [("University of the West", "UW"), ("CHTC", "CHTC"), ("UW-Madison", "UW-Madison"), ('"', "CE")]
)
def test_site_names_are_abbreviated(site, short):
    assert naming.abbreviate(site) == short


def test_osg_resources_are_unique_and_a_newcomer_changes_no_other():
    ces = [ce(f"ce{number}.x.org", site="X") for number in range(300)]  # enough for three characters to collide
    first = naming.osg_resources(ces[150:])
    second = naming.osg_resources([replace(each, resource=first.get(each.name)) for each in ces])
    assert len(set(second.values())) == 300
    assert {len(name) for name in second.values()} > {len("X_abc")}
    assert first.items() <= second.items()


def test_an_unlisted_schedd_is_asked_for_a_while_and_then_forgotten():
    def still_asked(source, after):
        (unlisted,) = sources.to_ask(POOL, [], [source], now=1000, forget_after=7200)
        return bool(sources.to_ask(POOL, [], [unlisted], now=1000 + after, forget_after=7200))

    assert [still_asked(schedd("s"), after) for after in (899, 900)] == [True, False]
    assert [still_asked(schedd("s", problem="down"), after) for after in (7199, 7200)] == [True, False]


def test_a_memory_file_of_format_1_opens(tmp_path):
    path = tmp_path / "ads-memory.json"
    path.write_text(
        '{"format": 1, "types": ["Gpu"], "sources": [{"origin": "pool", "key": "s", "name": "s",'
        ' "machine": "s.host", "address": "", "version": "", "site": null, "cc_star": false, "resource": null,'
        ' "users": {"Gpu": ["a"]}, "last_good": null, "problem": null, "unlisted_since": null}]}'
    )
    assert memory.load(path) == memory.Memory([schedd("s", "a")], ["Gpu"])
    path.write_text('{"format": 1, "typ')
    assert memory.load(path) is None
