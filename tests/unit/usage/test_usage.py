"""`poolwatch usage --file`, on made-up histories whose answers are known."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.made_up_history import ENDED, ad, as_history, as_json, as_long, skewed
from poolwatch.jobs import adviser
from poolwatch.jobs.picking import Picker
from poolwatch.jobs.sources import ad_texts, files, history
from poolwatch.jobs.use import Parser
from poolwatch.usage import ledger

FOLLOWS_USE = "ifThenElse(MemoryUsage =!= undefined,MemoryUsage,2048)"


def pairs(group, *names):
    return [(group[f"{name}_used"], group[f"{name}_requested"]) for name in names]


@pytest.mark.parametrize(
    ("job", "cores", "memory", "gpus"),
    [
        (ad(1), (0.5, 1), (1, 4), (0, 0)),
        (ad(1, peak=0), (0.5, 1), (None, None), (0, 0)),
        (ad(1, peak=0, cores=0), (None, None), (None, None), (0, 0)),
        (ad(1, cores=12, RequestCpus=8), (12, 8), (1, 4), (0, 0)),
        (ad(1, RequestMemory=FOLLOWS_USE, MemoryProvisioned=2048), (0.5, 1), (1, 2), (0, 0)),
        (
            ad(1, RequestMemory="2 * Base", Base=1024, MemoryUsage="ImageSize / 2", ImageSize=1024),
            (0.5, 1),
            (0.5, 2),
            (0, 0),
        ),
        (ad(1, RequestGpus=4, gpusaverageusage=1.0), (0.5, 1), (1, 4), (1, 4)),
        (ad(1, RequestGPUs=4), (0.5, 1), (1, 4), (None, None)),
        (ad(1, RemoteWallClockTime=10800.0, CumulativeRemoteUserCpu=5400.0, NumJobStarts=3), (1.5, 3), (3, 12), (0, 0)),
        (ad(1, JobUniverse=7), (0, 0), (0, 0), (0, 0)),
    ],
)
def test_used_against_requested(usage, job, cores, memory, gpus):
    (group,) = usage(as_long([job]))["groups"]
    assert (group["jobs"], pairs(group, "core_hours", "memory_gb_hours", "gpu_hours")) == (1, [cores, memory, gpus])


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ({"RemoteWallClockTime": 10800, "NumJobStarts": 3}, [2, 0, 0]),
        ({"RemoteWallClockTime": 10800, "NumJobStarts": 3, "NumHolds": 1, "ExitCode": 1}, [1, 1, 1]),
        ({"JobStatus": 3, "CommittedTime": 0, "NumHolds": 1}, [0, 1, 0]),
        ({"JobStatus": 3, "CommittedTime": 0}, [0, 0, 1]),
    ],
)
def test_lost_time_has_its_cause(usage, changes, lost):
    total = usage(as_long([ad(1, **changes)]))["total"]
    assert [total[f"core_hours_lost_to_{cause}"] for cause in ("evictions", "holds", "failures")] == lost


def test_an_epoch_history_puts_a_lost_run_on_its_own_machine(usage):
    job = as_history([ad(1, RemoteWallClockTime=10800, NumJobStarts=2)])
    run = ad(1, JobStatus=2, VacateReasonCode=34, RemoteHost='"slot1@bad"', JobCurrentStartDate=0, EpochWriteDate=7200)

    def lost(*saved):
        groups = usage(saved, "--by", "machine")["groups"]
        return {
            each["name"]: (each["core_hours_lost_to_evictions"], each["core_hours_lost_to_holds"]) for each in groups
        }

    assert lost(job) == {"ep1.pool.test": (0, 0), None: (2, 0)}
    assert lost(job, as_history([run], "EPOCH")) == {"ep1.pool.test": (0, 0), "bad": (0, 2)}


MIXED = [
    ad(7, MachineAttrOpSysAndVer0='"EL9"', JobBatchName='"=a<b>"', AcctGroup='"physics"'),
    ad(7, hours=3, GlobalJobId='"ap2#7.0#1"', Owner='"bob"', MachineAttrOpSysAndVer0="undefined", ExitCode=1),
    ad(8, CompletionDate=ENDED + 10**6, Cmd="Wrapper", PoolwatchCommand='"C:\\own \\"one\\""'),
]


@pytest.mark.parametrize(
    "saved",
    [
        as_history(MIXED),
        as_json(MIXED),
        as_long(MIXED).replace("\n", " \n"),
        as_long([{name.lower(): value for name, value in each.items()} for each in MIXED]),
        "\n".join(json.dumps(each) for each in json.loads(as_json(MIXED))),
        "\n" + as_long(MIXED).rstrip(),
        as_history(MIXED).replace("\n", "\r\n").encode("utf-8-sig"),
        as_long(MIXED).replace("\n\n", "\n  \n\n").encode().replace(b"NumJobStarts", b"X = \xe9\nNumJobStarts"),
        (as_long(MIXED[:2]), as_history(MIXED[1:])),
    ],
)
def test_every_saved_form_gives_the_same(usage, saved):
    if "C:" in str(saved) and "{" in str(saved):  # JSON has escapes of its own
        saved = saved.replace('"/Expr(\\"C:\\\\own \\\\\\"one\\\\\\"\\")/"', json.dumps('C:\\own "one"'))
    assert usage(saved, "--by=executable") == usage(as_long(MIXED), "--by=executable")


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ("", {"bob": 1, "alice": 2}),
        ("7", {"bob": 1, "alice": 1}),
        ("bob 8.0", {"bob": 1, "alice": 1}),
        ("alice@other.test", {}),
        ("alice --since 2026-09-30", {"alice": 1}),
        ("-constraint ExitCode==1", {"bob": 1}),
        ("--by opsysandver", {None: 2, "EL9": 1}),
        ("--by group", {None: 2, "physics": 1}),
        ("--by batch", {"ID: 7 on ap2": 1, "=a<b>": 1, "ID: 8 on ap1.pool.test": 1}),
    ],
)
def test_jobs_are_selected_and_grouped_with_the_largest_waste_first(usage, options, groups):
    found = usage(as_long(MIXED), *options.split())["groups"]
    assert [(each["name"], each["jobs"]) for each in found] == list(groups.items())


@pytest.mark.parametrize(
    ("saved", "options", "said"),
    [
        (as_long(MIXED), ["--by=CpuModel"], "no job has recorded CpuModel"),
        (as_long(MIXED), ["--by=a b"], "--by takes"),
        (as_long(MIXED), ["-constraint", "1 +"], "does not parse"),
        (b"\x1f\x8b\x08\0\0", [], "plain or in a .gz"),
        (as_history(MIXED, "EPOCH"), [], "give the history of jobs with it"),
    ],
)
def test_a_mistake_is_named(usage, saved, options, said):
    assert said in usage(saved, *options)


def test_a_name_stays_text(usage, tmp_path):
    table = usage(as_long(MIXED), "--by=batch", f"--html={tmp_path}/page", form="--csv")
    assert "'=a<b>" in [row["name"] for row in csv.DictReader(table.splitlines())]
    assert "a<b>" not in (tmp_path / "page").read_text()


@pytest.mark.parametrize("form", [as_history, as_json])
def test_a_file_that_is_cut_anywhere_loses_only_the_cut_job(usage, form):
    whole = form([ad(1), ad(2)])
    for length in range(len(whole) * 6 // 10, len(whole) * 9 // 10, 17):
        found = usage(whole[:length])
        assert (found["total"]["jobs"], found["damaged_records"]) == (1, 1)


@pytest.mark.parametrize(
    "damage",
    [
        {"ProcId": None},
        {"ProcId": '"x"'},
        {"JobStatus": '"done"'},
        {"RemoteUserCpu": "1e999"},
        {"RequestCpus": "1 +"},
        {"CommittedTime": "nan"},
    ],
)
def test_a_damaged_record_is_counted_and_skipped(usage, damage):
    found = usage(as_history([ad(1), ad(2, **damage), ad(3)]))
    assert (found["total"]["jobs"], found["damaged_records"]) == (2, 1)


@given(st.lists(st.integers(1, 900), max_size=8), st.sampled_from([as_long, as_history]))
def test_ads_are_the_same_wherever_the_chunks_end(cuts, form):
    text = form(MIXED)
    ends = [0, *sorted(2 * each for each in cuts), len(text)]
    chunks = iter([text[begin:end] for begin, end in zip(ends, ends[1:])])
    parsed = list(map(Parser().parse, (ad_texts.of_history if form is as_history else ad_texts.of_long)(chunks)))
    assert parsed == [Parser().parse("\n" + as_long([each])) for each in MIXED]


LINES = st.lists(
    st.tuples(st.sampled_from(["Owner", "owner", "OwnerX", "Own", "O", "Cmd", "Args", "JobStatus"]), st.integers(0, 3)),
    max_size=5,
)


@given(st.lists(LINES, min_size=1, max_size=6))
def test_a_layouts_own_pattern_picks_what_any_ad_gives(ads):
    picker, texts = Picker(["Owner", "Cmd", "JobStatus"]), ["".join(f"\n{n} = {v}" for n, v in each) for each in ads]
    for _ in range(60):
        picker.pick(texts[0])
    assert list(map(picker.pick, texts)) == [Picker(picker.names).pick(text) for text in texts]


def test_a_long_history_is_entered_near_the_moment(tmp_path):
    (path := tmp_path / "history").write_text(as_history(ad(n, EnteredCurrentStatus=n) for n in range(9000)))
    first = next(files.ads_in(files.parts_of(path, files.offset_of(path, 8000), 1)[0], lambda _: None))
    assert 5000 < int(Parser().parse(first).cluster) <= 8000


@pytest.mark.parametrize("form", [as_long, as_history])
def test_processes_that_share_a_file_give_what_one_gives(usage, monkeypatch, form):
    odd = [ad(n, 500, **HELD) for n in range(900, 903)] + [
        ad(903, RemoteWallClockTime=9000, DiskUsage=2**21),
        ad(904, ProcId=None),
    ]
    saved = form([*odd[:2], *skewed(), *odd[2:]]).replace("\n", "\r\n")
    alone = usage(saved)
    monkeypatch.setattr(files, "_WORTH_A_PROCESS", 1000)
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    assert (usage(saved), alone["total"]["jobs"]) == (alone, 754)


def test_a_skewed_cluster_gets_a_smaller_first_try_one_retry_and_more_cores(usage):
    jobs = list(skewed())
    (group,) = usage(as_long(jobs))["groups"]
    first, retry = group["advice"]["request_memory_mb"], group["advice"]["retry_request_memory_mb"]
    known = [
        (int(each["ResidentSetSize"]) / 1024, int(each["CommittedTime"]))
        for each in jobs
        if each["ResidentSetSize"] != "0"
    ]
    reserved = sum(seconds * (first + retry * (peak > first)) for peak, seconds in known)
    assert reserved / sum(4096 * seconds for _, seconds in known) < 0.8
    assert (sum(peak > first for peak, _ in known) / len(known) < 0.05, retry > max(known)[0]) == (True, True)
    assert (group["jobs_memory_unknown"], group["advice"]["request_cpus"]) == (188, 2)


@pytest.mark.parametrize(
    ("version", "second"),
    [
        *((old, "periodic_release") for old in ("23.9.6", "25.0.13", "25.1.0")),
        ("25.2.1", "retry_request_memory"),
        ("26.0.1", "retry_request_memory"),
    ],
)
def test_the_lines_are_those_that_the_schedd_has(usage, version, second):
    jobs = [{**each, "CondorVersion": f'"$CondorVersion: {version} $"'} for each in skewed()]
    assert f"\n    {second} = " in usage(as_long(jobs), form="")


HELD = {"JobStatus": 3, "CommittedTime": 0, "NumHolds": 1, "LastHoldReasonCode": 34}
UNSENT = {"LastHoldReasonCode": 12, "LastHoldReason": '"Transfer output files failure: /memory_study/out"'}


@pytest.mark.parametrize(
    ("jobs", "memory", "said"),
    [
        ([ad(n) for n in range(19)], (None, None), "fewer than 20 jobs"),
        ([ad(n) for n in range(20)], (1200, None), "saves 71%"),
        ([ad(n, 3400) for n in range(20)], (None, None), "no request would save 10%"),
        ([ad(n, 5000) for n in range(20)], (5800, None), "peaks at 4.9G"),
        ([*(ad(n) for n in range(40)), ad(40, 3000, ExitCode=1)], (1100, 3500), "peaks at 2.9G"),
        ([*(ad(n) for n in range(40)), ad(40, 500, **HELD)], (1100, 8200), "1 ran out of it"),
        ([ad(n, 1000 + 2400 * (n % 2), ExitCode=n % 2) for n in range(80)], (None, None), "no request would save"),
        ([ad(n, 500, **HELD) for n in range(30)], (None, None), "fewer than 20 jobs"),
        ([*(ad(n) for n in range(20)), ad(20, 50, **{**HELD, **UNSENT})], (1200, None), "peaks at 1G"),
        ([*(ad(n) for n in range(20)), ad(20, **{**HELD, "JobStatus": 4, "ExitCode": 1})], (1200, None), "peaks at 1G"),
        ([*(ad(n, 3400) for n in range(29)), ad(29, 100, RequestMemory=128, **HELD)], (None, None), "no request would"),
        ([ad(n, 500, RequestMemory=600 if n % 4 else 36000) for n in range(40)], (None, None), "for memory differ"),
        ([ad(n, 1024 * (n % 2)) for n in range(60)], (None, None), "did not measure"),
    ],
)
def test_advice_needs_evidence_and_says_why(usage, jobs, memory, said):
    advice = usage(as_long(jobs))["groups"][0]["advice"]
    assert (advice["request_memory_mb"], advice["retry_request_memory_mb"]) == memory
    assert said in " ".join(usage(as_long(jobs), form="").split())


@pytest.mark.parametrize(
    ("jobs", "cores"),
    [
        ([ad(n, RequestCpus=16) for n in range(20)], 1),
        ([ad(n, cores=0, RequestCpus=16) for n in range(20)], None),
        ([ad(n, cores=15.5 if n > 19 else 0.5, RequestCpus=16, ExitCode=int(n > 19)) for n in range(21)], None),
    ],
)
def test_cores_are_cut_only_where_no_job_used_them(usage, jobs, cores):
    assert usage(as_long(jobs))["groups"][0]["advice"]["request_cpus"] == cores


def test_advice_for_a_part_of_a_submit_file_says_which(usage):
    said = usage(as_long(ad(n, 500 + 2000 * (n % 2), RequestCpus=1 + n % 2) for n in range(40)), form="")
    assert [f"Only for those with request_cpus = {cores} " in said for cores in (1, 2)] == [True, True]


def test_only_a_job_that_ended_badly_has_failed(usage):
    saved = as_long([ad(1, ExitCode=3, JobSuccessExitCode=3), ad(2, JobStatus=2), ad(3), ad(4)])
    found = usage(saved[: saved.rindex("ExitCode")])
    assert [
        found["total"]["jobs"],
        found["total"]["jobs_failed"],
        found["unfinished_jobs"],
        found["damaged_records"],
    ] == [2, 0, 1, 1]


EVENT_LOG = """\
000 (007.000.000) 2026-09-21 13:00:00 Job submitted from host: <192.0.2.1:9618?alias=ap1.pool.test>
...
001 (007.000.000) 2026-09-21 13:10:00 Job executing on host: <192.0.2.2:9618?alias=ep1.pool.test>
...
009 (007.000.000) 2026-09-21 14:10:00 Job was aborted.
\tvia condor_rm (by user alice)
...
"""


@pytest.mark.parametrize(
    "saved", [EVENT_LOG, EVENT_LOG.replace("\n", "\r\n").encode("utf-8-sig"), EVENT_LOG[30:], (EVENT_LOG, EVENT_LOG)]
)
def test_an_event_logs_job_counts_once_however_it_was_saved(usage, saved):
    total = usage(saved)["total"]
    assert (total["jobs"], total["core_hours_lost_to_failures"]) == (1, 1)


@given(st.lists(st.tuples(st.floats(1, 10**5), st.floats(0.01, 99)), min_size=1, max_size=80))
def test_a_plan_holds_every_job_retries_few_and_is_no_worse_than_one_request(jobs):
    peaks = adviser.Peaks()
    for peak, hours in jobs:
        peaks.add(peak, hours)
    plan = peaks.plan(adviser.BY_HTCONDOR)
    over = [hours for peak, hours in jobs if peak > plan.first]
    assert (plan.retry or plan.first) >= 1.15 * peaks.highest * (1 - 1e-9)
    assert len(over) <= plan.retried_jobs <= 0.05 * len(jobs)
    reserved = plan.first * peaks.hours + (plan.retry or 0) * sum(over)
    assert reserved <= plan.reserved * (1 + 1e-9) <= adviser.request_for(peaks.highest) * peaks.hours * (1 + 1e-6)


def test_a_ledger_has_the_day_and_the_week_and_says_where_it_is_incomplete():
    now, book = ENDED + 10, ledger.Ledger(0)
    news = ledger.News(now)
    for number, days in enumerate([0, 0.5, 3, 8]):
        news.add(Parser().parse("\n" + as_long([ad(number, CompletionDate=int(ENDED - days * ledger.DAY))])))
    news.enter(book, history.Cursor(["ap#0.0#1"]), is_whole=False)
    ledger.forget_old(book, now)
    assert [ledger.of_user(book, "alice@pool.test", since)["jobs"] for since in (now - ledger.DAY, 0)] == [2, 3]
    assert (ledger.Ledger.of_data(book.as_data()).cursor.newest, book.complete_since) == (["ap#0.0#1"], ENDED)
