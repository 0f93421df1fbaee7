"""Which machines `poolwatch machines` suspects, from histories that no schedd wrote."""

import itertools
import json
import random

import pytest

from lab import made_up_pool
from lab.made_up_history import ENDED, ad, as_history, as_json, as_long
from poolwatch.cli import main
from poolwatch.jobs import period, runs
from poolwatch.machines import ranking
from poolwatch.machines.ledger import Ledger, pack

NUMBERS = itertools.count(1)
FAILS = {"seconds": 3, "ExitCode": 1}


def job(machine, start, seconds=600, cluster=1, owner="alice", **changes):
    number, ended = next(NUMBERS), ENDED + start + seconds
    plain = {
        "ClusterId": cluster or 10**6 + number,
        "ProcId": number if cluster else 0,
        "Owner": f'"{owner}"',
        "LastRemoteHost": f'"slot1_{number % 9}@{machine}"',
        "JobCurrentStartDate": ENDED + start,
        "CompletionDate": ended,
        "EnteredCurrentStatus": ended,
    }
    return ad(number, hours=seconds / 3600, **{**plain, **changes})


def sound(machines=30, each=20, **changes):
    """Jobs start somewhere every few seconds from 0 to about 1000, and one in twenty fails."""
    rng = random.Random(1)
    return [
        job(
            f"ep{number}",
            50 * turn + number,
            **{**({"seconds": rng.randint(40, 50)} if rng.random() > 0.05 else FAILS), **changes},
        )
        for number in range(machines)
        for turn in range(each)
    ]


def burst(machine="bad", count=20, start=500, **changes):
    return [job(machine, start + 4 * turn, **{**FAILS, **changes}) for turn in range(count)]


@pytest.fixture
def answer(tmp_path, capsys):
    def ask(*texts, options=("--json",)):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_text(text if isinstance(text, str) else as_history(text))
        assert main(["machines", *options, *(f"--file={tmp_path}/{number}" for number in range(len(texts)))]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in options else printed

    return ask


def fill(ledger, ads, now=ENDED + 2000):
    for each in ads:
        for on_machine in runs.of_ad("\n" + as_long([each]), now):
            if on_machine.run.outcome == runs.RUNNING:
                queue = ledger.running.setdefault("ap1", {})
                queue.setdefault(on_machine.machine, bytearray()).extend(pack([on_machine.run]))
            else:
                ledger.add(on_machine)
    return ledger


def live(ads, now=ENDED + 2000, before=()):
    return {each.name for each in ranking.rank(fill(Ledger(0), ads, now), True, before)[0] if each.suspect}


@pytest.fixture(params=["saved", "live"])
def suspects(request, answer):
    if request.param == "live":
        return live
    return lambda ads: {each["name"] for each in answer(ads)["machines"] if each["suspect"]}


def test_five_black_holes_in_2000_machines_are_found_within_20_jobs_in_a_week_with_no_false_alarm():
    week = made_up_pool.simulate(seed=1, jobs_a_day=15_000, looks=[20])
    assert week.runs > 100_000
    assert all(eaten and eaten <= 20 for eaten in week.found_after), week
    assert len(week.false_alarms) <= 1


@pytest.mark.parametrize("form", [as_history, as_long, as_json])
def test_a_black_hole_comes_first_with_its_evidence(answer, form):
    first, *others = answer(form([*sound(), *burst()]))["machines"]
    assert (first["name"], first["jobs"], first["failed"], first["suspect"]) == ("bad", 20, 20, True)
    assert first["evidence"].startswith("20 of 20 recent runs failed (20 exited with an error), typically after 3s")
    assert first["failure_rate_elsewhere"] == pytest.approx(sum(each["failed"] for each in others) / 600, abs=0.001)
    assert [(each["suspect"], each["command"]) for each in others] == [(False, None)] * 30


ELSEWHERE_AFTER = {"MachineAttrMachine0": '"ep1"', "MachineAttrMachine1": '"bad"', "NumJobStarts": 2, "ExitCode": 0}
WAS_HELD = {"JobStatus": 5, "HoldReasonCode": 6, "ExitCode": None}


@pytest.mark.parametrize(
    ("changes", "is_suspect"),
    [
        ({"cluster": None}, True),  # as a DAG's nodes
        ({"ExitCode": None, "ExitBySignal": "true"}, True),
        ({"JobStatus": 1, "LastJobStatus": 5, "LastHoldReasonCode": 21, "VacateReasonCode": 1005}, False),
        (WAS_HELD, True),
        ({**WAS_HELD, "HoldReasonCode": 1}, False),
        ({**WAS_HELD, "HoldReasonCode": 34}, False),
        ({**WAS_HELD, "HoldReasonCode": 13, "HoldReason": '"Transfer input files failure at access point a"'}, False),
        ({"JobStatus": 3, "LastJobStatus": 5, "LastHoldReasonCode": 6}, True),
        ({"JobStatus": 3, "LastJobStatus": 2}, False),
        (ELSEWHERE_AFTER, True),
        ({**ELSEWHERE_AFTER, "NumVacatesByReason": "[ StartdPreemptingClaimRank = 1 ]"}, False),
        ({**ELSEWHERE_AFTER, "NumHolds": 1, "LastHoldReasonCode": 1}, False),
        ({"JobSuccessExitCode": 1}, False),
        ({"JobUniverse": 12}, False),
    ],
)
def test_only_what_a_machine_can_cause_counts_against_it(suspects, changes, is_suspect):
    assert suspects([*sound(), *burst(**changes)]) == ({"bad"} if is_suspect else set())


PINNED = {"Requirements": '(Machine == "bad") && (TARGET.Arch == "X86_64")'}


@pytest.mark.parametrize(
    "innocent",
    [
        pytest.param(lambda: [*sound(owner="bob", cluster=2, **FAILS), *burst(owner="bob", cluster=2)], id="fails everywhere"),
        pytest.param(lambda: burst(count=200, cluster=2), id="a bad cluster on one machine"),
        pytest.param(lambda: burst(count=200, cluster=None, **PINNED), id="pinned"),
        pytest.param(lambda: [each for n in range(50) for each in burst(count=1, cluster=None, Cmd=f'"{n}"')], id="many programs"),
        pytest.param(lambda: [*burst(count=1), *burst(count=200, start=1500)], id="the input went when one slot was free"),
        pytest.param(lambda: [*burst(start=1500), *burst(count=1, start=1600, ExitCode=0), job("ep1", 1700)], id="a bad range"),
        pytest.param(lambda: [each for n in range(10) for each in burst(f"ep{n}", 40, 1200)], id="it broke everywhere"),
        pytest.param(lambda: burst(count=64, seconds=900, JobStatus=1, VacateReasonCode=1008), id="one reboot"),
    ],
)  # fmt: skip
def test_bad_jobs_and_single_events_condemn_no_machine(suspects, innocent):
    assert suspects([*sound(), *innocent()]) == set()


def test_a_user_who_fails_everywhere_hides_no_black_hole(suspects):
    assert suspects([*sound(), *sound(owner="bob", cluster=2, **FAILS), *burst(), *burst(owner="bob", cluster=2)]) == {
        "bad"
    }


def test_the_same_job_pinned_to_two_machines_tells_them_apart(suspects):
    elsewhere = burst("good", cluster=2, ExitCode=0, Requirements='Machine == "good"')
    assert suspects([*elsewhere, *burst(**PINNED)]) == {"bad"}


def test_a_machine_that_fails_every_other_job_is_found(suspects):
    assert suspects([*sound(), *burst(count=25), *burst(count=25, start=498, ExitCode=0)]) == {"bad"}


def test_a_repaired_machine_is_cleared_by_jobs_that_start_afterwards(suspects):
    broken = [*sound(), *burst()]
    assert suspects([*broken, *burst(count=4, start=700, ExitCode=0)]) == {"bad"}
    assert suspects([*broken, *burst(count=5, start=700, ExitCode=0)]) == set()
    assert suspects([*broken, *burst(count=9, start=0, seconds=900, ExitCode=0)]) == {"bad"}


RUNS = {"JobStatus": 2, "ExitCode": None}


def test_jobs_that_still_run_elsewhere_are_evidence_once_they_have_outlasted_the_failures():
    ads = [*(job(f"ep{number}", 500, **RUNS) for number in range(30)), *burst(seconds=100)]
    assert (live(ads, ENDED + 690), live(ads, ENDED + 720)) == (set(), {"bad"})


@pytest.mark.parametrize("later", [5, 300])
def test_a_large_machine_that_has_just_filled_is_not_judged_by_its_first_failures(later):
    failed = [job("big", 900, **FAILS) for _ in range(12)]
    assert live([*sound(), *failed]) == {"big"}
    assert live([*sound(), *failed, *(job("big", 900, **RUNS) for _ in range(240))], ENDED + 900 + later) == set()


def test_the_last_queue_of_a_silent_schedd_puts_off_no_verdict():
    assert live([*sound(), job("bad", 100, **RUNS), *burst()], now=ENDED + 101) == {"bad"}


def test_a_hold_reason_stays_one_line_of_text(answer):
    first = answer([*sound(), *burst(**WAS_HELD, HoldReason='"no \\"x\\"\x1b[2J\\"')])["machines"][0]
    assert first["evidence"].endswith(': no "x" [2J')


def test_a_machine_that_was_taken_out_stays_suspect_while_the_others_run_on():
    later = [
        {**each, "JobCurrentStartDate": int(each["JobCurrentStartDate"]) + 5000}
        for each in sound(each=60, cluster=3, owner="bob")
    ]
    ledger = fill(Ledger(0, by_hour=True), [*sound(), *burst(count=300)])
    for news in (later, []):
        ledger.trim()
        stored, ledger = json.loads(json.dumps(ledger.as_data())), Ledger(0, by_hour=True)
        ledger.take_up(stored)
        first = ranking.rank(fill(ledger, news), True)[0][0]
        assert (first.name, first.suspect, first.failed) == ("bad", True, 300)
    assert max(len(ledger.finished_on(name)) for name in ledger.machines) <= 75
    ledger.since = ENDED + 4000
    ledger.forget_old()
    assert "bad" not in ledger.machines


def paced(machine, times, **changes):
    return [job(machine, 200 * turn, round(45 * times) + turn, **changes) for turn in range(12)]


def test_slowness_is_suspect_only_beyond_an_older_model(suspects, answer):
    assert suspects([*sound(), *paced("older", 2), *paced("slow", 6)]) == {"slow"}
    assert suspects([*sound(100), *(each for n in range(5) for each in paced(f"old{n}", 6))]) == set()
    model = {"MachineAttrCpuModel0": '"Opteron"'}
    assert suspects([*sound(), *paced("old1", 6, **model), *paced("old2", 6, **model)]) == set()
    assert suspects([*sound(), *paced("longer jobs", 6, cluster=2)]) == set()
    assert suspects([*sound(), *paced("slow", 6), *burst("slow", 5, 3000, seconds=45, ExitCode=0)]) == set()
    first = answer([*sound(), *paced("older", 2)])["machines"][0]
    assert (first["name"], first["slowness"]) == ("older", pytest.approx(2.1, abs=0.1))


def test_a_rack_of_black_holes_is_named_by_what_only_it_has(answer):
    def recorded(rack):
        return {"MachineAttrRack0": f'"{rack}"', "MachineAttrOpSys0": '"LINUX"', "MachineAttrCpus0": rack}

    rack = [each for number in range(8) for each in burst(f"bad{number}", 100, **recorded(7))]
    found = answer([*sound(100, **recorded(1)), *rack])
    assert found["shared"] == [{"attribute": "Rack", "value": "7", "suspects": 8, "others": 0, "of_others": 100}]
    assert all(('share Rack = "7"' in each["evidence"]) is each["suspect"] for each in found["machines"])


def test_the_slots_and_pilots_of_a_host_are_one_machine(answer):
    pilots = [each for number in range(20) for each in burst(f"glidein_{number}_9@BAD.example.org", 1, 500 + number)]
    first = answer([*sound(), *pilots])["machines"][0]
    assert (first["name"], first["failed"], first["suspect"]) == ("bad.example.org", 20, True)


def test_a_name_that_is_no_hosts_gets_no_command_and_does_not_drive_the_terminal(answer):
    printed = answer([*sound(), *burst("a; echo \x1b[2J")], options=())
    assert ("1 of 31 machines is suspect" in printed, "condor_off" in printed, "\x1b" in printed) == (
        True,
        False,
        False,
    )


def test_a_run_counts_once_from_the_epochs_the_queue_and_the_history(answer):
    held = job("bad", 0, 1, NumShadowStarts=1, NumHolds=1, MachineAttrMachine0='"bad"', **WAS_HELD)
    epoch = {**held, "JobStatus": "2", "VacateReasonCode": "6", "EpochWriteDate": str(ENDED + 1)}
    done = {**held, "JobStatus": "4", "ExitCode": "0", "NumShadowStarts": "2", "LastHoldReasonCode": "6"}
    done.update(MachineAttrMachine0='"good"', MachineAttrMachine1='"bad"')
    spawn = {"ClusterId": 1, "EpochAdType": '"SPAWN"'}
    found = answer([done], as_long([{**held, "MachineAttrMachine1": '"bad"'}]), as_history([spawn, epoch], "EPOCH"))
    assert [(each["name"], each["jobs"], each["held"]) for each in found["machines"]] == [("bad", 1, 1), ("good", 1, 0)]
    assert found["damaged"] == 0


def test_a_period_is_what_the_history_covers(answer):
    ads, a_week = sound(), "--since=2026-09-14"
    found = answer(ads, options=("--json", a_week))
    assert found["since"] == min(int(each["CompletionDate"]) for each in ads) > found["since_asked"]
    assert "The history goes back only to 2026-09-2" in answer(ads, options=(a_week,))
    assert "goes back only" not in answer([job("ep1", -9 * 86400), *ads], options=(a_week,))
    covered = period.covered(100, {"ap1": 50, "ap2": 700, "ap3": 400})
    assert (covered["since"], covered["complete_since"], len(covered["short_histories"])) == (100, 700, 2)
    assert period.covered(800, {"ap2": 700})["complete_since"] == 800


def test_a_waiting_job_has_its_last_machine_twice():
    names = {f"MachineAttrMachine{index}": f'"{name}"' for index, name in enumerate("ccba")}
    text = "\n" + as_long([job("c", 0, NumShadowStarts=3, **WAS_HELD, **names)])
    assert [each.machine for each in runs.of_ad(text, ENDED)] == ["c", "b", "a"]


def test_any_value_in_any_attribute_is_read_or_counted_as_damaged(answer):
    rng = random.Random(1)
    odd = ["", "undefined", "-5", "1e400", "9" * 30, '"', "[a = 1]", "3 + x", "²", "5", "1", "2", '"x"', "1.5e3"]
    ads = [
        {**job("ep1", 0, NumShadowStarts=3), **{name: rng.choice(odd) for name in rng.sample(runs.ATTRIBUTES, 6)}}
        for _ in range(1500)
    ]
    found = answer(ads)
    assert found["damaged"] > 0
    assert sum(each["jobs"] for each in found["machines"]) > 500
