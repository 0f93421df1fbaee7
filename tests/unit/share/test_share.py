"""Whose turn it is, from the negotiator's ads."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.made_up_shares import UPDATED, group, shares, user
from poolwatch.share import survey, text
from poolwatch.share.survey import Counts, Known
from poolwatch.slots import turns
from poolwatch.slots.weight import Weight

TREE = [
    group("physics", 8, 4, SubtreeQuota=16, GroupSortKey=0.5),
    group("physics.cms", 8, 12, "byquota", GroupSortKey=1.5),
    group("biology", 16, 4, "byquota", GroupSortKey=0.25, Requested=40),
]


def answer(ads, words=(), weight="Cpus", **idle):
    counts = Counts({(f"{name.replace('_', '.')}@pool", "idle"): count for name, count in idle.items()})
    return survey.survey(Known(shares(*ads), counts, Weight(weight), 100, 86400), words)


def line(ads, *names):
    return [name.partition("@")[0] for name in turns.in_order((f"{name}@pool" for name in names), shares(*ads))]


def test_a_floor_comes_first_and_a_ceiling_last_whatever_the_priority():
    ads = [user("a", 9000, 1, Floor=2), user("b", 700), user("c", 600), user("d", 500, 8, Ceiling=8)]
    assert line(ads, *"abcd", "newcomer") == ["a", "newcomer", "c", "b", "d"]


def test_the_group_that_holds_least_of_its_quota_comes_first_and_a_full_parent_keeps_its_children():
    ads = [*TREE, user("biology.a", 9000), user("physics.cms.b", 500)]
    assert line(ads, "physics.cms.b", "biology.a") == ["biology.a", "physics.cms.b"]
    assert shares(*ads).full_group("Physics.CMS.b@pool").name == "physics"
    assert shares(group("physics", 8, 8, "regroup")).full_group("physics.b@pool") is None


def test_a_group_counts_its_subgroups_and_what_is_beyond_a_quota_is_borrowed():
    keys = ("quota", "used", "demand", "borrows", "lends")
    found = {each["name"]: [each[key] for key in keys] for each in answer(TREE)["groups"]}
    assert found == {
        "<none>": [0, 0, 0, 0, False],
        "biology": [16, 4, 40, 0, True],
        "physics": [16, 16, 16, 0, False],
        "physics.cms": [8, 12, 12, 4, False],
    }


def test_the_ads_of_a_group_that_was_abolished_do_not_count():
    assert not shares(group("old", 0, LastUpdate=UPDATED - 60)).has_groups


@given(st.lists(st.floats(0.5, 1e9), min_size=1, max_size=20))
def test_shares_add_up_to_the_pool_and_go_inversely_to_the_priorities(priorities):
    ads = [user(f"u{number}", priority) for number, priority in enumerate(priorities)]
    due = turns.due([ad["Name"] for ad in ads], shares(*ads), 640)
    assert sum(due.values()) == pytest.approx(640)
    assert [due[ad["Name"]] * ad["Priority"] for ad in ads] == pytest.approx(
        [due["u0@pool"] * priorities[0]] * len(ads)
    )


def test_what_a_ceiling_denies_and_a_floor_takes_moves_the_others_shares():
    ads = [user("a", 500, Ceiling=2), user("b", 1000), user("c", 3000), user("d", 10**6, Floor=18)]
    due = turns.due([ad["Name"] for ad in ads], shares(*ads), 100)
    assert list(due.values()) == pytest.approx([2, 60, 20, 18])


def test_a_priority_four_times_anothers_takes_two_half_lives_to_pass_it():
    found = answer([user("a", 2000), user("b", 8000, 3)], a=1, b=2)
    assert [found["users"][1][key] for key in ("place", "behind", "seconds_to_pass")] == [2, "a@pool", 2 * 86400]
    told = " ".join(text.render(found, found["users"][1:]).split())
    assert "They hold 3 cores, and their share of the pool is 20." in told
    assert "would pass a@pool in about 2d00h" in told


def test_nobody_is_promised_to_pass_someone_whom_their_factor_keeps_ahead():
    assert answer([user("a", 400, PriorityFactor=1), user("b", 8000)], a=1, b=1)["users"][1]["seconds_to_pass"] is None


def test_names_are_taken_as_people_type_them():
    ads = [*TREE, user("physics.cms.alice", used=12), user("alice", used=1), user("biology.bob", used=4)]

    def names(*words):
        return [each["name"] for each in answer(ads, words)["users"]]

    assert names("Alice") == names("alice@pool") == ["physics.cms.alice@pool", "alice@pool"]
    assert names("physics") == ["physics.cms.alice@pool"]
    assert answer(ads, ["biolgy"])["unknown_names"][0].endswith("did you mean biology?")


def test_another_slot_weight_is_not_called_cores():
    found = answer([user("a", used=2048)], weight="Memory")
    assert "2,048 units of slot weight" in " ".join(text.render(found, found["users"]).split())
    assert found["users"][0]["cpus"] == 0
