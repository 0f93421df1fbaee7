import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.cli import load as load_command
from poolwatch.cli import main
from poolwatch.condor import ad_text, tools
from poolwatch.errors import PoolwatchError
from poolwatch.jobs.job import job_with
from poolwatch.load import job_load, publish, settings, totals, waste
from poolwatch.load import summary as load_summary
from poolwatch.load import table as load_table
from poolwatch.load.survey import Survey
from poolwatch.slots.busy import Slot

ID, START, STEP, GIB = "ap#9.0#1", 10_000, 300, 1024
SLOT = Slot(
    ID,
    "slot1_1@ep",
    "Busy",
    1.0,
    900,
    job_start=START,
    processes=1,
    cpus=1,
    memory=GIB,
    gpus=0,
    user="al@x",
    is_dynamic=True,
)
NO_ANSWER, UNLISTED = "no answer", "unlisted"


def silence():
    raise tools.ToolError("no answer")
    yield


def cycles(hours, slot=(), job=(), first=STEP, **given):
    """Each cycle's ads, through the stored memory. `slot` and `job` are changes, or functions of the time run."""
    chosen, memory, found = settings.parse(given), [], []
    for run in range(first, first + int(hours * 3600), STEP):
        seen = SLOT._replace(sampled=START + run, **dict(slot(run) if callable(slot) else slot))
        survey, told = Survey(chosen, json.loads(json.dumps(memory))), job(run) if callable(job) else job
        survey.take_slots([seen], seen.sampled)
        if told == UNLISTED:
            survey.take_unlisted(list(survey.slots))
        elif survey.slots:
            asked = job_with(
                global_id=ID,
                status=2,
                universe=5,
                cpus_requested=seen.cpus,
                memory_requested=seen.memory,
                gpus_requested=seen.gpus,
                exempt="00000",
            )
            with suppress(tools.ToolError):
                survey.take_queue([ID], silence() if told == NO_ANSWER else [asked.but(**dict(told))])
        memory = list(survey.memory())
        found.append({ad.get("Kind", "stalled"): ad for ad in publish.ads_of(survey)})
    return found


@pytest.mark.parametrize(
    ("slot", "kind", "minutes", "hours_an_hour"),
    [
        ({"gpus": 1, "gpus_used": 0.0}, "idle_gpu", 60, 1),
        ({"gpus": 4, "gpus_used": 0.9}, "idle_gpu", 120, 3.1),
        ({"gpus": 2, "gpus_used": 1.0}, "idle_gpu", 120, 1),
        ({"cpus": 8}, "idle_cores", 125, 7),
        ({"cpus_used": 6.0}, "excess_cores", 35, 5),
        ({"memory": 32 * GIB, "memory_used": GIB}, "idle_memory", 240, 31),
    ],
)
def test_each_waste_is_flagged_after_its_grace_with_the_hours_wasted(slot, kind, minutes, hours_an_hour):
    found = cycles(10, slot)
    assert [list(ads) for ads in found] == [[]] * (minutes // 5 - 1) + [[kind]] * (121 - minutes // 5)
    assert found[-1][kind]["WastedHours"] == pytest.approx(10 * hours_an_hour, rel=0.01)


@pytest.mark.parametrize(
    ("slot", "job"),
    [
        ({"gpus": 4, "gpus_used": 2.4}, {}),
        ({"gpus": 1, "gpus_used": 0.1}, {}),
        ({"cpus": 2, "cpus_used": 0.3}, {}),
        ({"cpus": 8, "cpus_used": 3.0}, {}),
        ({"cpus_used": 2.1}, {}),
        ({"memory": 4 * GIB, "memory_used": 10}, {}),
        # A static slot that is larger than the request.
        ({"cpus": 8, "memory": 64 * GIB}, {"cpus_requested": 1, "memory_requested": GIB}),
        ({"cpus": 8, "cpus_used": 8.0}, {"cpus_requested": 1}),
        ({"cpus": 8, "is_dynamic": False}, UNLISTED),
        # What is unknown.
        ({"gpus": 1}, {}),
        ({"cpus": 8, "cpus_used": None}, {}),
        ({"cpus": 8, "may_miss_cpu": True}, {}),
        ({"cpus": 8}, {"cpus_requested": None}),
        ({"cpus": 8}, NO_ANSWER),
        ({"memory": 64 * GIB, "memory_used": None}, {}),
        ({"memory": 64 * GIB, "memory_used": 0}, {}),
        ({"memory": 64 * GIB}, {"may_have_run_out": True}),
        # What is excused.
        ({"cpus": 8, "activity": "Suspended"}, {}),
        ({"cpus": 8}, {"transferring": "output"}),
        ({"cpus": 8}, {"universe": 11}),
        ({"cpus": 8}, {"exempt": "00100"}),
        ({"cpus": 8}, {"cpu_seconds": 7000, "cpu_counted_for": 1000}),
    ],
)
def test_a_careful_user_and_an_unknown_figure_are_never_waste(slot, job):
    assert not any(cycles(10, slot, job))


def test_a_job_that_ran_before_poolwatch_came_is_judged_on_its_whole_run():
    slot, job = (
        {"gpus": 1, "gpus_used": 0.0, "cpus": 8, "cpus_used": 0.0, "may_miss_cpu": True},
        {"cpu_seconds": 35_000, "cpu_counted_for": 35_000},
    )
    found = cycles(0.01, slot, job, first=36_000)[0]
    assert {kind: ad["WastedHours"] for kind, ad in found.items()} == {"idle_gpu": 10, "idle_cores": 70}


def test_a_gpu_is_judged_by_its_recent_use_and_not_by_its_average():
    def idle_from(start, end):
        return lambda run: {"gpus": 1, "gpus_used": (run - max(min(run, end) - start, 0)) / run}

    flagged = [bool(ads) for ads in cycles(13, idle_from(36_000, 43_200))]
    assert flagged == [False] * 131 + [True] * 13 + [False] * 12


def test_a_long_transfer_of_input_is_no_part_of_the_grace():
    found = cycles(4, lambda run: {"gpus": 1, "gpus_used": 0.0, "processes": int(run > 7200)})
    assert [bool(ads) for ads in found].index(True) == 35


def test_a_job_that_has_only_just_got_its_input_has_not_wasted_its_cores():
    job = {"cpu_seconds": 60, "cpu_counted_for": 7560, "seconds_to_start": 7500}
    assert cycles(0.01, {"cpus": 8}, job, first=7560) == [{}]


def test_an_execute_point_whose_clock_is_ahead_costs_no_cycle():
    found = cycles(5, {"gpus": 1, "gpus_used": 0.01, "job_start": START + 7200})
    assert found[-1]["idle_gpu"]["WastedHours"] == pytest.approx(4.9, abs=0.1)


def test_a_stalled_job_has_no_other_ad_and_each_can_be_turned_off():
    slot = {"cpus": 8, "cpus_used": 0.0}
    assert list(cycles(3, slot)[-1]) == list(cycles(3, slot, wasteful=False)[-1]) == ["stalled"]
    assert list(cycles(3, slot, stalled=False)[-1]) == ["idle_cores"]
    assert not any(cycles(3, {"cpus": 8}, waste={"idle_cores": False}))


def test_a_schedd_that_fails_keeps_a_verdict_only_while_the_slot_bears_it_out():
    found = cycles(
        5,
        lambda run: {"cpus": 8, "cpus_used": 1 if run <= 14_400 else 8},
        lambda run: NO_ANSWER if run > 10_800 else {},
    )
    assert [bool(ads) for ads in found] == [False] * 24 + [True] * 24 + [False] * 12


def test_exemptions_hold_for_one_rule_or_for_all():
    slot = {"cpus": 8, "memory": 64 * GIB}
    assert list(cycles(5, slot, waste={"idle_cores": {"exempt_users": "bo, al"}})[-1]) == ["idle_memory"]
    assert not any(cycles(5, slot, waste={"exempt_users": ["al@x"]}))
    assert list(cycles(5, slot, UNLISTED, waste={"idle_memory": {"exempt": "Big"}})[-1]) == ["idle_cores"]
    chosen = settings.parse({"waste": {"exempt": 'Group == "a"', "idle_gpu": "off", "idle_memory": {"exempt": "Big"}}})
    ads = ("", 'Group = "a"', "Big = true", 'Big = "text"\nGroup = 1')
    assert [ad_text.evaluated(ad, waste.exemptions(chosen)) for ad in ads] == ["00000", "01111", "00001", "00000"]


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ({"idle_gpus": {}}, "poolwatch_jobs_waste: unknown key 'idle_gpus': the keys are idle_gpu, "),
        ({"idle_gpu": {"percent": "5%"}}, "poolwatch_jobs_waste.idle_gpu.percent: '5%' is not a number"),
        ({"excess_cores": {"percent": 50}}, "is not a number from 100"),
        ({"idle_gpu": 5}, "is not true or false"),
        ({"exempt": 'Owner = "al"'}, "is not a ClassAd expression"),
    ],
)
def test_a_mistake_in_a_rule_names_its_place(rules, said):
    with pytest.raises(PoolwatchError) as refusal:
        settings.parse({"waste": rules})
    assert said in str(refusal.value)


@given(st.lists(st.floats(0, 2.3), min_size=25, max_size=40))
def test_the_hours_wasted_are_the_sum_over_the_samples(uses):
    found = cycles(
        len(uses) / 12 + 0.001,
        lambda run: {"cpus": 8, "cpus_used": uses[min(run // STEP, len(uses)) - 1]},
        stalled=False,
    )
    assert found[len(uses) - 1]["idle_cores"]["WastedHours"] == pytest.approx(
        sum(8 - use for use in uses[1:]) / 12, abs=0.01
    )


def test_check_prints_a_rule_in_the_inventorys_words(tmp_path, capsys):
    (tmp_path / "load.json").write_text('{"waste": {"idle_cores": {"percent": 7}}}')
    assert main(["load", "check", "--config", str(tmp_path / "load.json")]) == 0
    assert "waste.idle_cores      percent: 7.0, minutes: 120.0, at_least: 2.0" in capsys.readouterr().out


def load(job_id, owner, schedd="ap1.x", **figures):
    return job_load.JobLoad(f"{schedd}#{job_id}#1", job_id, schedd, owner, "running", source="collector", **figures)


def wasting(kind, hours):
    detail = {"kind": kind, "used": 1, "requested": 8, "wasted_hours": hours, "since": 0}
    return {"waste": [kind], "waste_details": [detail]}


LOADS = [
    load("1.0", "al", cpus_used=1, cpus_requested=8, **wasting("idle_cores", 30)),
    load("2.0", "bo", cpus_requested=64, gpus_requested=1, **wasting("idle_memory", 100)),
    load("1.0", "al", "ap2.x", cpus_used=3, cpus_requested=4, **wasting("idle_gpu", 4)),
]


def test_the_worst_waste_comes_first_and_what_is_unknown_last():
    def order(key):
        return [LOADS.index(each) for each in totals.ordered(LOADS, key)]

    assert (order("waste"), order("cores"), order("idle-cores")) == ([2, 0, 1], [2, 0, 1], [0, 2, 1])
    assert set(load_command._ORDERS) == {"owner", "job", *totals._LARGEST_FIRST}
    assert load_summary.wastes(totals.ordered(LOADS, "waste"), 7200).split("\n")[1].split()[:3] == [
        "1.0@ap2",
        "al",
        "idle_gpu",
    ]


def test_totals_count_an_unknown_use_on_neither_side():
    al, bo = totals.by_owner(LOADS)
    assert (al["cpus_used"], al["cpus_requested"], al["wasteful"], al["gpus_requested"]) == (4, 12, 2, 0)
    assert (bo["cpus_used"], bo["gpus_requested"], totals.of(LOADS)["cpus_requested"]) == (None, None, 12)


def test_jobs_of_several_schedds_are_told_apart_in_any_order():
    assert "-- ap2.x\n1.0 al " in load_table.render(LOADS, 0, 0.05, colour=False)
    assert "\n1.0@ap2 al " in load_table.render([LOADS[0], LOADS[2], LOADS[1]], 0, 0.05, colour=False)


@pytest.mark.parametrize(("in_a_cgroup", "kinds"), [(True, []), (False, ["idle_memory"])])
def test_memory_is_not_idle_where_a_cgroup_saw_a_peak_between_two_readings(in_a_cgroup, kinds):
    slot = {"memory": 32 * GIB, "memory_used": GIB, "in_a_cgroup": in_a_cgroup}
    assert list(cycles(5, slot, {"image_size": 30 * GIB})[-1]) == kinds
