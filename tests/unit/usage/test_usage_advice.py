"""The advice of `poolwatch usage` is safe with cgroups, site rules, parallel jobs and every version of HTCondor."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import made_up_log
from lab.made_up_history import ENDED, ad, as_long
from poolwatch.condor.largest_slot import Largest
from poolwatch.jobs import memory
from poolwatch.jobs.use import Parser
from poolwatch.usage import ledger, report
from poolwatch.usage.tally import Grouping, Tally

GIB = 2**20  # in KiB
WITH_CGROUPS, WITHOUT = {"MachineAttrPoolwatchCgroups0": "true"}, {"MachineAttrPoolwatchCgroups0": "false"}
KILLED = '"Error from slot1@ep: Job has gone over cgroup memory limit of {} megabytes."'


def many(count=20, first=0, **changes):
    return [ad(number, **changes) for number in range(first, first + count)]


def version(number):
    return {"CondorVersion": f'"$CondorVersion: {number} 2026-08-01 $"'}


@pytest.fixture
def advice(usage):
    return lambda jobs: usage(as_long(jobs))["groups"][0]["advice"]


def lines_of(advice):
    return [line for change in advice["changes"] for line in change["lines"]]


def said_by(advice):
    return " ".join([advice["silent_because"] or "", *(change["reason"] for change in advice["changes"])])


@pytest.mark.parametrize(
    ("changes", "request_mb", "said"),
    [
        ({"ImageSize_RAW": 3500 * 1024}, None, "only a virtual size. The history says which"),
        ({"ImageSize": 3500 * 1024}, None, "only a virtual size"),
        ({"ImageSize_RAW": 2 * GIB}, 2400, "ImageSize of 2G, which may be its peak"),
        ({"ImageSize_RAW": 30 * GIB}, None, "only a virtual size"),
        ({"ImageSize_RAW": 2 * GIB, "ImageSize": 3 * GIB, **WITH_CGROUPS}, 2400, "peaks at 2G"),
        ({"ImageSize_RAW": 2 * GIB, "MachineAttrCgroupEnforced0": "true"}, 2400, "peaks at 2G"),
        ({"ImageSize_RAW": 3500 * 1024, **WITH_CGROUPS}, None, "no request would save"),
        ({"ImageSize_RAW": 30 * GIB, **WITH_CGROUPS}, None, "only a virtual size"),
        ({"ImageSize_RAW": 30 * GIB, **WITHOUT}, 200, "peaks at 150M"),
    ],
)
def test_memory_goes_down_only_to_above_what_is_known_to_be_the_peak(advice, changes, request_mb, said):
    found = advice(many(peak=150, **changes))
    assert (found["request_memory_mb"], said in said_by(found)) == (request_mb, True), found


def test_under_a_cgroup_the_memory_used_is_the_peak(usage):
    used = [
        usage(as_long([ad(1, 128, ImageSize_RAW=3 * GIB, **how)]))["total"]["memory_gb_hours_used"]
        for how in (WITH_CGROUPS, WITHOUT)
    ]
    assert used == [3, 0.125]


def test_a_job_too_brief_for_a_reading_of_its_resident_set_still_shows_its_peak(advice):
    brief = many(5, 20, peak=0, hours=0.002, ImageSize_RAW=3 * GIB, **WITH_CGROUPS)
    assert advice([*many(peak=150), *brief])["request_memory_mb"] == 3600


@given(
    st.lists(st.tuples(st.integers(10, 3500), st.floats(0.02, 1)), min_size=20, max_size=60),
    st.sampled_from([WITH_CGROUPS, {}]),
    st.sampled_from(["24.0.23", "25.0.13", "25.2.1"]),
)
def test_no_job_peaks_above_the_last_request_and_few_above_the_first(jobs, how, number):
    ads = [
        ad(n, peak * seen, ImageSize_RAW=peak * 1024, **how, **version(number)) for n, (peak, seen) in enumerate(jobs)
    ]
    found = advised(ads)
    first = found["request_memory_mb"] or 4096
    assert max(jobs)[0] < (found["retry_request_memory_mb"] or first)
    assert sum(peak > first for peak, _ in jobs) <= (found["jobs_retried"] or 0) <= 0.05 * len(jobs)


def advised(ads, largest=Largest, is_queue_known=True):
    tally = Tally(Grouping.by("owner"))
    tally.is_queue_known = is_queue_known
    for job in (Parser().parse("\n" + as_long([each])) for each in ads):
        (tally.add_queued if job.is_queued else tally.add)(job)
    return report.as_data(tally, 0, {}, largest, {})["groups"][0]["advice"]


STOPPED = {"CommittedTime": 0, "NumHolds": 1, "ExitCode": None}
HELD = {**STOPPED, "JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "HoldReason": KILLED.format(4096)}
REMOVED = {**STOPPED, "JobStatus": 3}
BY_A_RULE = "\"The system macro SYSTEM_PERIODIC_REMOVE expression 'MemoryUsage > RequestMemory' evaluated to TRUE\""


@pytest.mark.parametrize(
    ("changes", "request_mb"),
    [
        (HELD, 8200),
        ({**HELD, "HoldReason": KILLED.format(7680), "MemoryProvisioned": 7680}, 16000),
        ({**HELD, "HoldReasonCode": 21, "HoldReason": '"over its limit"'}, 8200),
        ({**HELD, "HoldReasonSubCode": 104, "HoldReason": '"too much scratch"'}, 1100),
        ({**REMOVED, "LastHoldReasonCode": 34, "LastHoldReason": KILLED.format(4096)}, 8200),
        ({**REMOVED, "NumHolds": 0, "peak": 4200, "RemoveReason": BY_A_RULE}, 8200),
        ({**REMOVED, "NumHolds": 0, "RemoveReason": BY_A_RULE.replace("Memory'", "Memory || TooLong'")}, 1100),
        ({"NumHolds": 1, "NumJobStarts": 2, "LastHoldReasonCode": 34, "LastHoldReason": KILLED.format(2048)}, 2400),
        ({"NumJobStarts": 2, "NumVacatesByReason": "[ JobOutOfResources = 1 ]"}, None),
    ],
)
def test_jobs_that_were_stopped_for_memory_are_evidence(advice, changes, request_mb):
    assert advice([*many(peak=900), *many(10, 20, **{"peak": 900, **changes})])["request_memory_mb"] == request_mb


def test_an_event_logs_held_jobs_are_evidence_and_are_named(usage):
    log = "".join(made_up_log.job(n, held_at=4096 if n >= 20 else None) for n in range(30))
    found = usage(log)
    assert (found["total"]["jobs"], found["unfinished_jobs"], found["advice"][0]["request_memory_mb"]) == (20, 10, 8200)
    assert "memory: 10 jobs (" + " ".join(f"7.{n}" for n in range(20, 30)) in usage(log, form="")


@pytest.mark.parametrize(
    "changes", [{"JobStatus": 2, "RemoteWallClockTime": 0.0}, {"JobStatus": 5, "HoldReasonCode": 46}, {"JobStatus": 1}]
)
def test_large_jobs_that_are_still_in_the_queue_keep_the_request_up(advice, changes):
    assert advice([*many(peak=900), *many(10, 20, peak=3400, **changes)])["changes"] == []


def test_queued_jobs_keep_cores_up_and_a_hold_for_disk_raises_that(advice):
    asked = {"peak": 3500, "RequestCpus": 8, "RequestDisk": 20 * GIB}
    held = many(10, 20, cores=7.8, **asked, **{**HELD, "HoldReasonSubCode": 104, "HoldReason": '"scratch is full"'})
    assert lines_of(advice([*many(**asked), *held])) == ["request_disk = 41000M"]


def test_a_saved_queue_hides_no_job_of_the_history(usage):
    assert usage((as_long(many(JobStatus=2)), as_long(many())))["total"]["jobs"] == 20


def test_an_event_logs_request_passes_a_rule_on_the_rounded_figure(usage):
    log = "".join(made_up_log.job(n, peak=500) for n in range(20))
    assert usage(log)["advice"][0]["request_memory_mb"] > memory.as_the_schedd_rounds(500) == 733


def test_an_event_logs_image_size_may_be_the_peak(usage):
    assert usage("".join(made_up_log.job(n, image_mb=3500) for n in range(20)))["advice"] == []


@pytest.mark.parametrize(("most", "request_mb"), [(6000, 6000), (4096, None), (None, 8200)])
def test_no_request_is_above_the_largest_machine(most, request_mb):
    found = advised([*many(peak=900), *many(10, 20, **HELD)], lambda: Largest(most))
    assert (found["request_memory_mb"], "no machine in the pool" in said_by(found)) == (request_mb, not request_mb)


def test_no_line_asks_for_more_cores_than_a_slot_has():
    found = [advised(many(peak=3500, cores=6), lambda most=most: Largest(cpus=most)) for most in (4, 1)]
    assert (list(map(lines_of, found)), "fewer threads" in said_by(found[1])) == ([["request_cpus = 4"], []], True)


def test_memory_is_not_lowered_while_the_queue_cannot_be_read():
    assert "queue could not be read" in advised(many(), is_queue_known=False)["silent_because"]


BY_THE_SCHEDD = {**HELD, "peak": 4200, "HoldReasonCode": 26, "HoldReason": '"Too much memory"'}


@pytest.mark.parametrize(
    ("jobs", "number", "second"),
    [
        ([*many(38, peak=900), *many(2, 38, peak=3400)], "25.0.13", None),
        ([*many(38, peak=900), *many(2, 38, peak=3400)], "25.2.1", "retry_request_memory"),
        ([*many(98, peak=900), *many(2, 98, peak=3400)], "25.0.13", "periodic_release"),
        ([*many(98, peak=900), ad(98, **BY_THE_SCHEDD)], "25.2.1", "periodic_release"),
        ([*many(98, peak=900), ad(98, 4200, **REMOVED, RemoveReason=BY_A_RULE)], "25.2.1", None),
        ([*many(98, peak=1800), *many(2, 98, peak=2000)], "25.2.1", None),
        ([*many(98, peak=60), *many(2, 98, peak=200)], "25.2.1", None),
    ],
)
def test_a_retry_is_one_that_works_there_and_is_worth_having(advice, jobs, number, second):
    found = advice([{**each, **version(number)} for each in jobs])
    assert [line.split()[0] for line in lines_of(found)[1:]] == [second] * bool(second)
    largest = max(int(each["ResidentSetSize"]) for each in jobs) / 1024
    assert (found["retry_request_memory_mb"] or found["request_memory_mb"] or 4096) > largest


PARALLEL = {"JobUniverse": 11, "MinHosts": 8, "MaxHosts": 8, "RequestCpus": 4}


def test_a_parallel_job_counts_all_its_nodes_and_keeps_its_requests(usage):
    (group,) = usage(as_long(many(cores=31.5, **PARALLEL)))["groups"]
    assert (group["core_hours_used"], group["core_hours_requested"], group["advice"]["changes"]) == (630, 640, [])


def test_a_parallel_job_in_an_event_log_counts_all_its_nodes(usage):
    total = usage(made_up_log.job(0, cpus=4, nodes=8, cores=31.5))["total"]
    assert (total["core_hours_used"], total["core_hours_requested"]) == (31.5, 32)


EIGHT = {"RequestCpus": 8, "RemoteUserCpu": 4700.0}
BEGAN_LATE = {"JobCurrentStartDate": ENDED - 3600, "JobCurrentStartExecutingDate": ENDED - 600}


@pytest.mark.parametrize(
    ("changes", "cores"),
    [
        (EIGHT, 2),
        ({**EIGHT, "ActivationExecutionDuration": 600}, None),
        ({**EIGHT, **BEGAN_LATE}, None),
        ({**EIGHT, "CommittedSuspensionTime": 3000}, None),
        ({"cores": 1, "ActivationExecutionDuration": 300, "JobCheckpointNumber": 11}, None),
        ({"RemoteUserCpu": 2400.0, **BEGAN_LATE}, 4),
        ({**PARALLEL, "cores": 4}, 1),
        ({**PARALLEL, "cores": 64}, 8),
        ({**PARALLEL, "cores": 64, "TotalSubmitProcs": 2}, None),
    ],
)
def test_cores_are_judged_over_the_time_of_computing_and_over_all_nodes(advice, changes, cores):
    assert advice(many(**changes))["request_cpus"] == cores


def test_the_time_of_sending_output_in_an_event_log_is_no_idle_time(usage):
    def cores(sending):
        log = "".join(made_up_log.job(n, cpus=8, cores=1.3, sending=sending) for n in range(20))
        return usage(log)["groups"][0]["advice"]["request_cpus"]

    assert [cores(0), cores(3000)] == [2, None]


@pytest.mark.parametrize(
    ("jobs", "said"),
    [
        (many(RequestGPUs=1, GPUsAverageUsage=0.04), "1 GPU and use 4% on average. Check in a job's output"),
        (many(3, RequestGPUs=4, GPUsAverageUsage=0.95), "4 GPUs and use 24% on average. Check that"),
        (many(1, RequestGPUs=1, GPUsAverageUsage=0.04), None),
        (many(RequestGPUs=1, GPUsAverageUsage=0.6), None),
        (many(RequestGPUs=1), None),
    ],
)
def test_idle_gpus_get_a_word_and_no_line(advice, jobs, said):
    changes = [each for each in advice(jobs)["changes"] if "GPU" in each["reason"]]
    assert [(said in each["reason"], each["lines"]) for each in changes] == [(True, [])] * bool(said)


@pytest.mark.parametrize(("requested", "wanted"), [(4, None), (40, 2400)])
def test_disk_goes_down_only_where_that_frees_much(advice, requested, wanted):
    assert advice(many(RequestDisk=requested * GIB, DiskUsage=GIB))["request_disk_mb"] == wanted


@pytest.mark.parametrize(("used", "counted"), [(150, 171), (4882, 4883), (4890, 7325), (10112, 12208)])
def test_the_schedds_rounding(used, counted):
    assert memory.as_the_schedd_rounds(used) == counted


def test_a_period_is_what_the_history_covers(usage):
    hour = as_long([ad(1, CompletionDate=ENDED - 3600, Owner='"bob"'), ad(2)])
    found = usage(hour, "alice", "--since=2026-09-01")
    assert (found["since"], found["since_asked"] < ENDED - 10**6) == (ENDED - 3600, True)
    assert "goes back only" in usage(hour, "--since=2026-09-01", form="")
    assert "goes back" not in usage(as_long([ad(0, CompletionDate=1)]) + hour, "--since=2026-09-01", form="")


def test_a_schedd_whose_history_is_shorter_than_the_others_is_named():
    data = report.as_data(Tally(Grouping.by("owner")), 100, {"ap1": 50, "ap2": 900}, Largest, {})
    assert (data["since"], data["short_histories"]) == (100, [{"schedd": "ap2", "since": 900}])


@pytest.mark.parametrize(("read_before", "begins", "complete_since"), [(0, 900, 900), (950, 900, 100), (0, 50, 100)])
def test_a_ledger_is_complete_only_from_where_no_rotation_lost_jobs(read_before, begins, complete_since):
    ledger.note_rotation(book := ledger.Ledger(100), read_before, begins)
    assert book.complete_since == complete_since
