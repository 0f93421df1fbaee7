"""The causes of idle and failing jobs, and how they are printed."""

from collections import Counter

import pytest

from lab.made_up_shares import group, shares, user
from poolwatch.condor import clauses
from poolwatch.condor.negotiator import Knob
from poolwatch.jobs import throttles
from poolwatch.jobs.cause import Cause
from poolwatch.jobs.job import job_with
from poolwatch.jobs.selection import Selection
from poolwatch.slots.pool import Schedd
from poolwatch.slots.shares import Shares
from poolwatch.slots.weight import Weight
from poolwatch.why import failing, idle_jobs
from poolwatch.why import text as why_text
from poolwatch.why.idle import Judge
from poolwatch.why.text import Survey

NOW = 1_800_000_000
FITS = "(TARGET.Memory >= RequestMemory)"


def slot(**given):
    usual = {
        "Name": '"slot1@a"', "Machine": '"a"', "State": '"Unclaimed"', "PartitionableSlot": "true", "OpSys": '"LINUX"',
        "Memory": 8000, "TotalSlotMemory": 8000, "Cpus": 8, "TotalSlotCpus": 8, "Start": "true",
        "WithinResourceLimits": "(MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory)",
        "Requirements": "START && (WithinResourceLimits)",
    }  # fmt: skip
    return {name.lower(): str(value) for name, value in {**usual, **given}.items()}


def job(process=0, cluster=1, **given):
    usual = {
        "GlobalJobId": f'"ap#{cluster}.{process}#5"',
        "ClusterId": cluster,
        "ProcId": process,
        "Owner": '"alice"',
        "JobUniverse": 5,
        "RequestCpus": 1,
        "RequestMemory": 1000,
        "Requirements": FITS,
    }
    return {name.lower(): str(value) for name, value in {**usual, **given}.items()}


class Answers:
    """What a Pool has read."""

    def __init__(self, slots, **given):
        known = {
            "gpus": {},
            "claims": Counter(),
            "limit_settings": {},
            "own_limits": {},
            "negotiators": ["<a>"],
            "schedd": Schedd(),
            "user_limits": {},
            "shares": Shares([]),
            "waiting": [],
            "cycle_seconds": 60,
            "weight": Weight(),
        }
        for name, answer in {**known, "slots": slots, **given}.items():
            setattr(self, name, lambda *_, answer=answer: answer)


def causes(ads, slots, flocks_to=None, restarting=(), **answers):
    read = frozenset().union(*(clauses.names(text) for ad in slots or () for text in ad.values()))
    groups = idle_jobs.grouped(ads, read, Selection())
    return Judge(groups, Answers(slots, **answers), lambda _: flocks_to, NOW).causes(restarting, [])[0]


def rejected(reason, ago=10):
    return {"LastRejMatchReason": f'"{reason}"', "LastRejMatchTime": NOW - ago}


PARALLEL = {"JobUniverse": 11, "Scheduler": '"DedicatedScheduler@ap"'}
BIG = {"Machine": '"b"', "Memory": 64000, "TotalSlotMemory": 64000}


@pytest.mark.parametrize(
    ("wants", "slots", "kind", "said"),
    [
        ({}, [slot()], "awaiting_match", "has yet to come to it"),
        (rejected("submitter limit exceeded"), [slot()], "fair_share", "poolwatch share"),
        (rejected("submitter limit exceeded", ago=9000), [slot()], "awaiting_match", "has not given it one"),
        ({"RequestMemory": 8000}, [slot(Memory=0, Cpus=0)], "machines_busy", "1 machine"),
        (
            {},
            [slot(PartitionableSlot="false", State='"Preempting"', Requirements="false")],
            "machines_busy",
            "1 machine",
        ),
        ({"RequestMemory": 9000}, [slot(Memory=10)], "no_machine_fits", "the most on offer is 8,000 MB"),
        ({"RequestCpus": 9}, [slot()], "no_machine_fits", "condor_qedit -name ap 1.0 RequestCpus 8"),
        (
            {"RequestMemory": 9000, "Requirements": f'(OpSys == "LINUX") && {FITS}'},
            [slot(), slot(**BIG, OpSys='"BSD"')],
            "no_machine_fits",
            "on a machine that fits otherwise is 8,000 MB",
        ),
        (
            {"RequestMemory": 9000},
            [slot(), slot(**BIG, Start='TARGET.Owner == "bob"')],
            "no_machine_fits",
            'START rule `TARGET.Owner == "bob"`, where the job\'s Owner is "alice"',
        ),
        ({"Requirements": 'OpSys == "BSD"'}, [slot()], "no_machine_fits", 'On offer: OpSys is "LINUX"'),
        ({"Requirements": f"(false) && {FITS}"}, [slot()], "no_machine_fits", "`false`, which is not true"),
        ({"RequestMemory": 9000}, [slot(GLIDEIN_Site='"x"')], "no_machine_fits", "glidein that has yet to start"),
        (
            {"RequestMemory": 9000},
            [slot(), slot(**BIG, Draining="true", Requirements="false")],
            "machines_unavailable",
            "draining or offline",
        ),
        ({}, [slot(Requirements="false")], "machines_unavailable", "shutting down"),
        ({}, [slot(Offline="true")], "machines_unavailable", "offline"),
        (
            {},
            [slot(Start="KeyboardIdle > 900", KeyboardIdle=3, State='"Owner"')],
            "machines_unavailable",
            "KeyboardIdle > 900",
        ),
        ({}, [slot(Start="TARGET.SubmitterUserPrio < 900")], "awaiting_match", "room"),
        ({}, [], "no_machines", "on demand"),
        (rejected("no match found "), None, "not_analysed", "last said: no match found."),
        ({"DeferralTime": NOW + 9000}, [], "deferred", "deferral_time"),
        ({"JobCoolDownExpiration": NOW + 90}, [slot()], "cooling_down", "broke off or did not start"),
        (
            {"JobUniverse": 9, "GridResource": '"batch slurm"', "GridJobStatus": '"IDLE"'},
            [],
            "waiting_on_grid",
            "batch slurm, where it is IDLE",
        ),
        ({"JobUniverse": 12}, [], "waiting_on_access_point", "START_LOCAL_UNIVERSE"),
        (PARALLEL, [slot(DedicatedScheduler='"DedicatedScheduler@ap"')], "waiting_for_all_nodes", "machine_count"),
        (PARALLEL, [slot(), slot(DedicatedScheduler='"DedicatedScheduler@b"')], "no_dedicated_machines", "vanilla"),
        ({"Managed": '"External"', "RoutedToJobId": '"7.0"'}, [], "routed", "the example's is 7.0"),
        (rejected("insufficient priority"), [slot()], "awaiting_match", "has not given it one"),
    ],
)
def test_an_idle_job_gets_its_cause(wants, slots, kind, said):
    (cause,) = causes([job(**wants)], slots)
    assert (cause.kind, cause.status, cause.jobs, cause.example) == (kind, "idle", 1, "1.0")
    assert said in f"{cause.explanation} {cause.fix}"


def test_the_daemons_own_state_is_a_cause():
    assert causes([job()], [slot()], negotiators=[])[0].kind == "no_negotiator"
    assert causes([job()], [slot()], schedd=Schedd(200, 200))[0].kind == "access_point_full"


IN_PHYSICS = {"AccountingGroup": '"physics.alice"'}
RIVALS = {"shares": shares(user("alice", 8000), user("bob")), "waiting": ["alice@pool", "bob@pool"]}


@pytest.mark.parametrize(
    ("wants", "cores", "known", "kind", "said"),
    [
        ({}, 8, {"shares": shares(user("alice", used=4, Ceiling=4))}, "user_ceiling", "-setceiling alice@pool 8`"),
        ({}, 8, {"user_limits": {"alice@pool": (2, 2)}}, "user_job_limit", "-edit MaxJobsRunning=4`"),
        ({}, 8, {"user_limits": {"alice@pool": (1, 2)}}, "awaiting_match", "few minutes"),
        (IN_PHYSICS, 8, {"shares": shares(group("physics", 8, 8))}, "group_quota", "8 cores of a quota of 8"),
        (IN_PHYSICS, 8, {"shares": shares(group("physics", 0))}, "group_quota", "Waiting will not do"),
        (IN_PHYSICS, 0, {"shares": shares(group("physic", 8))}, "group_quota", "`accounting_group = physic`"),
        (IN_PHYSICS, 0, {"shares": shares(group("physics", 8, 8, "byquota"))}, "machines_busy", "nobody who waits"),
        (IN_PHYSICS, 0, {"shares": shares()}, "machines_busy", "nobody who waits"),
        ({}, 0, RIVALS, "fair_share", "1 comes before alice@pool: bob@pool"),
        ({"EnteredCurrentStatus": NOW - 3600}, 8, RIVALS, "fair_share", "it is not its turn"),
        ({"EnteredCurrentStatus": NOW - 3600}, 8, {}, "awaiting_match", "-better-analyze 1.0"),
    ],
)
def test_a_job_waits_its_turn(wants, cores, known, kind, said):
    (cause,) = causes([job(User='"alice@pool"', **wants)], [slot(Cpus=cores)], **known)
    assert (cause.kind, "few minutes" in cause.fix) == (kind, said == "few minutes")
    assert said in f"{cause.explanation} {cause.fix}"


def test_no_request_is_advised_that_would_not_help_or_that_another_pool_may_make_needless():
    assert causes([job(RequestMemory=9000, RequestCpus=9)], [slot()])[0].commands == []
    assert causes([job(RequestMemory=9000)], [slot()], flocks_to="cm.far")[0].commands == []


@pytest.mark.parametrize(
    ("used", "held", "commands"), [(8100, "", 0), (100, "over cgroup memory limit of 8000 megabytes", 0), (7000, "", 1)]
)
def test_no_request_is_advised_that_an_earlier_run_outgrew(used, held, commands):
    ran = job(RequestMemory=16000, ResidentSetSize_RAW=1024 * used, LastHoldReason=f'"{held}"')
    assert len(causes([ran], [slot()])[0].commands) == commands


def test_jobs_that_differ_only_in_a_figure_are_one_cause_and_a_job_may_read_its_own_number():
    ads = [job(process, RequestMemory="ProcId % 2 * 9000 + ProcId") for process in range(100)]
    assert {cause.kind: (cause.jobs, cause.commands) for cause in causes(ads, [slot()])} == {
        "awaiting_match": (50, []),
        "no_machine_fits": (
            50,
            [
                "condor_qedit -name ap -constraint 'JobStatus == 1 && Owner =?= \"alice\" && RequestMemory > 8000 && ClusterId == 1' RequestMemory 8000"
            ],
        ),
    }


def test_a_gpu_that_is_in_use_still_counts():
    wants = {"RequestGPUs": 1, "Requirements": "countMatches(MY.RequireGPUs,TARGET.AvailableGPUs) >= RequestGPUs"}
    taken = slot(GPUs=1, TotalSlotGPUs=2, AvailableGPUs="{ GPUs_a }", GPUs_a="[ Capability = 6.0 ]")
    ads = [job(cluster=least, RequireGPUs=f"Capability >= {least}", **wants) for least in (5, 7, 9)]
    found = causes(ads, [taken], gpus={'"slot1@a"': ["[ Capability = 6.0 ]", "[ Capability = 8.0 ]"]})
    assert [cause.kind for cause in found] == ["awaiting_match", "machines_busy", "no_machine_fits"]
    assert "Capability from 6 to 8" in found[2].explanation


def test_jobs_that_fail_different_clauses_are_different_causes():
    gpus = {"RequestGPUs": 1, "Requirements": "countMatches(MY.RequireGPUs,TARGET.AvailableGPUs) >= RequestGPUs"}
    ads = [
        job(cluster=1, RequireGPUs="Capability >= 9.000000000000000E+00", **gpus),
        job(cluster=2, RequireGPUs="GlobalMemoryMb > 90000", **gpus),
        job(cluster=3, Requirements='OpSys == "BSD"'),
        job(cluster=4, Requirements='OpSys == "Hurd"'),
        job(cluster=5, Requirements='OpSys == "Hurd"', RequestMemory=5),
    ]
    found = causes(ads, [slot(GPUs=1, TotalSlotGPUs=1, AvailableGPUs="{ GPUs_a }", GPUs_a="[ Capability = 6.0 ]")])
    assert [(cause.example, cause.jobs) for cause in found] == [("1.0", 1), ("2.0", 1), ("3.0", 1), ("4.0", 2)]
    assert "RequireGPUs is Capability >= 9.0 and" in found[0].explanation


VOLUME = {"Kind": "volume", "Path": "/scratch", "Unit": 2**20, "Limit": 400, "Free": 400, "Reserve": 0, "Ceiling": 5000}
LICENCE = {"Kind": "license", "Feature": "M", "Limit": 400, "Issued": 500, "InUse": 400, "Covered": 300, "Reserve": 10}


@pytest.mark.parametrize(
    ("claim", "ad", "said"),
    [
        ("x:101", {}, "Running jobs hold 300: bob 200, eve 100. The claim fits"),
        ("y,X:401", {}, "can never fit: the most is 400"),
        ("x:700", VOLUME, "volume /scratch). Each job claims 700M, and the limit is now 400M"),
        ("x:701", VOLUME, "delete files from /scratch"),
        ("x:5001", VOLUME, "can never fit"),
        ("x:490", LICENCE, "use 100 of the 500 seats. The claim fits"),
        ("x:491", LICENCE, "can never fit: the most is 490"),
        ("x:491", {**LICENCE, "Shadow": True}, "can never fit: the most is 400"),
        ("x:900", {"Kind": "license", "UnknownReason": "lmutil hangs"}, "probe is failing: lmutil hangs"),
    ],
)
def test_a_concurrency_limit(claim, ad, said):
    known = {"claims": Counter({("x:100", "bob"): 2, ("x:100,y", "eve"): 1}), "own_limits": {"x": ad}}
    ads = [job(ConcurrencyLimits=f'"{claim}"'), job(1, ConcurrencyLimits='"x:100"')]
    blocked, free = causes(ads, [slot()], limit_settings={"x_limit": Knob("ifThenElse(time() > 0, 400, 0)")}, **known)
    assert (blocked.kind, free.kind) == ("concurrency_limit", "awaiting_match")
    assert said in f"{blocked.explanation} {blocked.fix}"


def test_a_negotiator_that_keeps_its_limits_to_itself_is_taken_at_its_word():
    ads = [job(ConcurrencyLimits='"x"', **rejected("concurrency limit x reached")), job(1, ConcurrencyLimits='"x"')]
    assert [(cause.kind, cause.jobs) for cause in causes(ads, [slot()], limit_settings=None)] == [
        ("concurrency_limit", 2)
    ]


def test_a_job_between_restarts_is_idle_only_if_it_is_stuck():
    assert causes([job()], [slot()], restarting={"ap#1.0#5"}) == []
    assert len(causes([job(RequestCpus=99)], [slot()], restarting={"ap#1.0#5"})) == 1


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"status": 4, "ended_badly": True, "exit_code": 127}, "not found"),
        (
            {"status": 4, "ended_badly": True, "exit_code": 137, "memory_read": 99, "memory_requested": 100},
            "out of memory",
        ),
        ({"status": 4, "ended_badly": True, "signal": 11}, "SIGSEGV"),
        ({"status": 1, "starts": 3, "completions": 3, "ended_badly": True, "exit_code": 2}, "condor_hold -name ap 1.0"),
        ({"status": 2, "starts": 4, "program_starts": 4, "wall": 90, "since": NOW - 5}, "3 times, after 30s"),
        ({"status": 1, "starts": 5, "program_starts": 0}, "has never started"),
        ({"status": 2, "starts": 4, "program_starts": 4, "wall": 90, "since": NOW - 9000}, None),
        ({"status": 1, "starts": 50, "completions": 50}, None),
        ({"status": 1, "starts": 4, "holds": 3}, None),
        ({"status": 4, "starts": 9}, None),
    ],
)
def test_a_failing_job(given, said):
    found = failing.causes([job_with(global_id="ap#1.0#5", id="1.0", **given)], NOW)
    assert [said in f"{cause.explanation} {cause.fix}" for cause in found] == [True] * bool(said)


def test_throttles_count_the_jobs_that_are_not_in_the_queue_yet():
    one = job_with(id="7.0", owner="alice", asked=("ap", None))
    dags = [
        (9, 2, 0, 2, 1000),
        (9, 0, 0, 2, 1000),
        (9, 5, 5, 0, 5),
        (9, 1, 0, 0, 1000),
        (9, 0, 0, 0, 1000),
        (0, 2, 0, 2, 0),
    ]
    assert [getattr(throttles.of_dag(throttles.Dag(one, *each)), "jobs", None) for each in dags] == [
        9,
        7,
        9,
        9,
        None,
        None,
    ]
    factories = [(9, 2, 2, 9, 0), (9, 2, 0, 2, 1), (9, 9, 2, 9, 0), (9, 2, 2, 9, 3)]
    kinds = [getattr(throttles.of_factory(throttles.Factory(one, *each)), "kind", None) for each in factories]
    assert kinds == ["factory_throttle", "factory_paused", None, None]


def test_many_causes_make_few_lines_and_users_text_stays_text():
    many = [
        Cause("missing_input", "held", 2, "1.0", "a\x1b[2J", "b\nrm -rf x", ["c"], "ap", f"u{n}") for n in range(200)
    ]
    text = why_text.render(Survey(many, {}), is_full=False)
    assert (len(text.splitlines()) < 20, "394 jobs held, missing_input" in text, "\x1b" in text) == (True, True, False)
    assert many[0].fix == "b rm -rf x\nc"
    assert why_text.render(Survey(many, {}), is_full=True).count("HELD") == 200
