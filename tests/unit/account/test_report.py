"""The figures of `poolwatch account`, from histories whose true use is known."""

import csv
import datetime
import io
import zoneinfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import made_up_history
from lab.made_up_history import ended
from poolwatch.account import days
from poolwatch.account.entries import Run
from poolwatch.account.rates import Rates

ZONES = ["UTC", "Europe/Berlin", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Havana"]
JANUARY, FEBRUARY = "2026-01-20T12:00", "2026-02-20T12:00"
A100 = {"RequestGPUs": 2, "MachineAttrGPUs_DeviceName0": '"NVIDIA A100-SXM4-40GB"'}


def column(found, name="core_hours_allocated"):
    return {"/".join(str(row[key]) for key in found["by"]): row[name] for row in found["rows"]}


def test_a_job_is_split_between_its_months_by_the_zone_and_counts_where_it_ended(account):
    account(ended(1, "2026-02-01T03:00", 10, RequestCpus=4))
    found = account("--by=month")
    assert (column(found), column(found, "jobs")) == ({"2026-01": 28, "2026-02": 12}, {"2026-01": 0, "2026-02": 1})
    assert column(account("--by=month", "--timezone=Europe/Berlin")) == {"2026-01": 24, "2026-02": 16}
    assert column(account("--by=month", "--timezone=america/new_york")) == {"2026-01": 40}
    assert [account(f"--{end}=2026-02")["total"]["core_hours_allocated"] for end in ("until", "since")] == [28, 12]


@given(st.sampled_from(ZONES), st.integers(1_767_000_000, 1_800_000_000), st.integers(1, 10**7), st.integers(0, 10**6))
def test_the_days_of_a_job_add_up_to_it_in_any_zone(zone, start, last, earlier):
    days.use_zone(zone)
    totals = days.Totals()
    totals.add(None, Run(start + last, False, 0, last + earlier, start, last, start - 2 * earlier, 0, 3))
    sums = dict(zip(days.SUMS, map(sum, zip(*(figures for _, _, figures in totals.summed())))))
    assert (sums["jobs"], sums["core_hours_allocated"]) == (1, pytest.approx(3 * (last + earlier) / 3600))
    for _, (begins, ends) in totals:
        dates = [datetime.datetime.fromtimestamp(at, zoneinfo.ZoneInfo(zone)).date() for at in (begins, ends - 1, ends)]
        assert dates[0] == dates[1] < dates[2]


@pytest.mark.parametrize(
    ("changes", "allocated", "lost"),
    [
        ({"CpusProvisioned": 8}, 16, 0),
        ({"JobUniverse": 7}, 0, 0),
        ({"JobUniverse": 12}, 0, 0),
        ({"JobUniverse": 9}, 0, 0),
        ({"RoutedToJobId": '"2.0"'}, 0, 0),
        ({"JobUniverse": 11, "MaxHosts": 3, "MinHosts": 3}, 6, 0),
        ({"ExitCode": 1}, 2, 2),
        ({"NumJobStarts": 2, "CommittedTime": 1800, "LastRemoteWallClockTime": 1800}, 2, 1.5),
    ],
)
def test_allocated_is_the_slots_that_a_job_was_given_in_every_run(account, changes, allocated, lost):
    account(ended(1, JANUARY, 2, **changes))
    assert [account()["total"][key] for key in ("jobs", "core_hours_allocated", "core_hours_lost")] == [
        1,
        allocated,
        lost,
    ]


def test_the_totals_are_those_of_usage(account, usage):
    ads = list(made_up_history.skewed(200))
    account(*ads)
    own, other = account()["total"], usage(made_up_history.as_history(ads))["total"]
    for name in ("core_hours", "memory_gb_hours"):
        measured = own[f"{name}_allocated"] - own[f"{name}_unmeasured"]
        assert measured == pytest.approx(other[f"{name}_requested"], rel=1e-6)
    assert (own["jobs"], own["core_hours_used"]) == (other["jobs"], pytest.approx(other["core_hours_used"], rel=1e-4))


def test_each_key_and_a_group_with_its_subgroups(account):
    account(
        ended(1, JANUARY, 1, AcctGroup='"physics.cms"', ProjectName='"higgs"', MachineAttrRack0=4, **A100),
        ended(2, FEBRUARY, 2, AccountingGroup='"physics.bob"', Owner='"bob"'),
        ended(3, FEBRUARY, 4, AccountingGroup='"alice"'),
    )
    assert column(account("--by=group")) == {"None": 4, "physics": 2, "physics.cms": 1}
    assert column(account("--by", "Year, user", "--group=Physics")) == {"2026/bob": 2, "2026/alice": 1}
    assert column(account("--by=day,project,schedd,gpu_model,rack", "--until=2026-01-21")) == {
        "2026-01-20/higgs/ap1.pool.test/NVIDIA A100-SXM4-40GB/4": 1
    }
    assert account()["total"]["mean_wait_seconds"] == 60
    assert "did you mean owner?" in account("--by=onwer")


def test_a_group_is_one_however_its_jobs_spell_it(account):
    named = ["Physics.alice", "physics.bob", "physics.alice@pool.test"]
    account(*(ended(number, JANUARY, AccountingGroup=f'"{name}"') for number, name in enumerate(named)))
    assert column(account("--by=group")) == {"Physics": 3}


def test_costs(account):
    account(ended(1, JANUARY, 10, **A100), ended(2, FEBRUARY, 10))
    rates = ["--by=month", "--rate=core=0.1", "--rate", " GiB = .01"]
    assert column(account(*rates, "--rate=gpu=1", "--rate=gpu:a100=2"), "cost") == {"2026-01": 41.4, "2026-02": 1.4}
    assert column(account(*rates, "--rate=gpu:A10=2"), "cost") == {"2026-01": None, "2026-02": 1.4}
    assert Rates.of(["gpu:A100=1", "gpu:A100 80GB=2"]).of_gpu("NVIDIA A100 80GB PCIe") == 2


def test_use_that_nothing_measured_is_unknown_and_not_zero(account):
    account(ended(1, JANUARY, **A100))
    assert account()["total"]["gpu_hours_used"] is None
    assert "Use was not measured for 100% of the GPU-hours." in account(form=None)


def test_users_text_stays_text_in_a_spreadsheet(account):
    account(ended(1, JANUARY, ProjectName='"=1+1, é"'))
    sheet = account("--by=project", form="--csv")
    assert (sheet[0], list(csv.reader(io.StringIO(sheet)))[1][:2]) == ("\ufeff", ["'=1+1, é", "1"])


def test_a_period_before_the_accounts_begin_is_said_to_be(account):
    account(ended(1, FEBRUARY))
    assert "The accounts of ap1.pool.test begin on 2026-02-20." in account("--since=2026", form=None)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--since=2026-13", "such as 2026, 2026-01"),
        ("--since=2026-01 --until=2026-01", "--until is not included"),
        ("--timezone=Europe/Berlim", "did you mean Europe/Berlin?"),
        ("--rate=core=0,02", "is no rate"),
        ("--by=jobs", "--by takes day"),
    ],
)
def test_bad_options(account, words, said):
    account(ended(1, JANUARY))
    assert said in account(*words.split())
