import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.jobs.job import job_with
from poolwatch.load import job_history, job_load, settings, stalls
from poolwatch.load import table as load_table
from poolwatch.slots.busy import Slot

SETTINGS = settings.parse({})
JOB = job_with(
    global_id="ap#9.0#1",
    id="9.0",
    owner="al",
    status=2,
    universe=5,
    cpus_requested=2,
    memory_requested=1024,
    started=100,
    slot="slot1_1@ep",
)
SLOT = Slot("ap#9.0#1", "slot1_1@ep", "Busy", 0.0, 50, 0.9, 1000, 100, 1, 2, 1024)


def joined(job=JOB, collected=(SLOT,), direct=None):
    (load,) = job_load.join([job], collected, direct, {}, now=1010)
    return load


def test_a_job_gets_its_own_slot_and_not_one_that_it_left_or_a_namesakes():
    others = [SLOT._replace(name="slot2@old", cpus_used=9), SLOT._replace(global_job_id="other#9.0#1", cpus_used=9)]
    load = joined(collected=[*others, SLOT])
    assert (load.cpus_used, load.load_average, load.run_seconds, load.sample_age_seconds) == (0, 0.9, 910, 10)
    assert joined(collected=others).cpus_used is None


def test_a_parallel_jobs_slots_are_summed():
    load = joined(JOB.but(universe=11), [SLOT._replace(cpus_used=1.5), SLOT._replace(name="b@ep", cpus_used=2)])
    assert (load.cpus_used, load.cpus_requested, load.memory_used_mb) == (3.5, 4, 100)


@pytest.mark.parametrize(
    ("job", "slots", "note"),
    [
        (JOB.but(remote_pool="far.org"), [], "in the pool far.org"),
        (JOB.but(universe=9), [], "in another batch system"),
        (JOB, [], "does not show"),
        (JOB.but(started=1000), [SLOT._replace(memory_used=None)], "starting"),
        (JOB, [SLOT._replace(memory_used=None)], "no report"),
    ],
)
def test_no_figure_is_a_zero_for_want_of_a_sample(job, slots, note):
    load = joined(job, slots)
    assert (load.cpus_used, load.memory_used_mb) == (None, None)
    assert note in load.note


@given(st.text(max_size=200), st.integers(0, 10**7), st.sampled_from([1, 2, 5]))
def test_a_table_fits_80_columns_whatever_the_names(text, number, status):
    job = JOB.but(id=f"{number}.{number % 10**4}", slot=text or "x", status=status, hold_reason=text, owner=text)
    job = job.but(gpus_requested=number, sampled_memory=f"{number}:{number}.5")
    loads = job_load.join([job, JOB], [SLOT._replace(name=job.slot, cpus_used=number / 1e5), SLOT], [], {}, 10**7)
    lines = load_table.render(loads, 10**7, 0.05, colour=False).split("\n")
    assert all(len(line) <= 80 and line.isprintable() for line in lines)


def table(job=JOB, slot=SLOT, quiet_below=0.05):
    return load_table.render([joined(job, [slot])], 1010, quiet_below, colour=False)


def test_the_peak_is_labelled_and_the_present_memory_shown_if_this_start_was_sampled():
    assert "PEAK-MEM" in table()
    assert "memory 8M, sampled 10s ago" in table(JOB.but(sampled_memory="1000:8.0"))
    assert {joined(JOB.but(sampled_memory=text)).memory_now_mb for text in ("99:8.0", "1000:nan", "", None)} == {None}


def test_gpus_are_shown_against_the_request_and_are_never_those_of_a_slot_without_one():
    job, slot = JOB.but(gpus_requested=4), SLOT._replace(gpus=4, gpus_used=3.5, gpu_memory=2048)
    assert table(job, slot).endswith("10s\n    GPUs 3.50/4 on average, peak GPU memory 2G")
    assert joined(job, [slot._replace(gpus=0)]).gpus_used is joined(JOB, [slot]).gpus_used is None


def test_quiet_follows_the_threshold_and_a_docker_job_is_not_judged_by_its_slot():
    slot = SLOT._replace(cpus_used=0.2)
    assert ("quiet" in table(slot=slot), "quiet" in table(slot=slot, quiet_below=0.3)) == (False, True)
    in_docker = JOB.but(in_docker=True, cpu_seconds=900)
    assert (joined(in_docker).cpus_used, table(in_docker).endswith(" avg 1.0")) == (None, True)


def verdicts(slots, jobs=None):
    """Whether the job is stalled after each sample, five minutes apart."""
    watch, found = None, []
    for index, change in enumerate(slots):
        slot = SLOT._replace(sampled=1000 + 300 * index, **change)
        watch = stalls.after_slot(watch, slot, SETTINGS)
        watch = watch and stalls.after_job(watch, slot, JOB.but(**(jobs[index] if jobs else {})), SETTINGS)
        watch = watch and stalls.judged(watch, slot, SETTINGS, schedd_failed=False)
        found.append(bool(watch and watch.stalled))
    return found


def test_a_stall_takes_thirty_quiet_minutes_and_ends_with_one_busy_sample():
    assert verdicts([{}] * 7 + [{"cpus_used": 0.05}, {}]) == [False] * 6 + [True, False, False]


@pytest.mark.parametrize(
    "excuse",
    [{"activity": "Suspended"}, {"memory_used": None}, {"processes": 0}, {"gpus": 1}, {"gpus": 1, "gpus_used": 0.5}],
)
def test_a_job_with_an_excuse_never_stalls(excuse):
    assert not any(verdicts([excuse] * 12))


def test_a_restart_or_a_transfer_starts_the_clock_again():
    assert not any(verdicts([{}] * 5 + [{"job_start": 2400}] * 5))
    assert not any(verdicts([{}] * 10, [{}] * 5 + [{"transferring": "output"}] + [{}] * 4))


def test_a_gpu_that_was_busy_and_stopped_is_stalled():
    falling = [{"gpus": 1, "gpus_used": 800 / (900 + 300 * index)} for index in range(7)]
    assert verdicts(falling)[-1]
    assert verdicts([{"gpus": 0, "gpus_used": 0.9}] * 7)[-1]


def test_brief_children_count_as_work_but_work_from_before_the_quiet_does_not():
    def counted(cpu_at):
        lagging = [900 + 900 * (index // 3) for index in range(12)]
        return [{"cpu_seconds": cpu_at(seconds), "cpu_counted_for": seconds} for seconds in lagging]

    assert not any(verdicts([{}] * 12, counted(lambda seconds: seconds * 0.9)))
    assert verdicts([{}] * 12, counted(lambda seconds: min(seconds, 850)))[6]


@pytest.mark.parametrize("minutes", [1, 10, 30])
@pytest.mark.parametrize("says_when", [True, False])
def test_a_slot_that_may_miss_its_jobs_cpu_needs_the_jobs_own_count(monkeypatch, minutes, says_when):
    def counted(cpu_at):
        lagging = [900 + 1200 * (index // 4) for index in range(16)]
        return [{"cpu_seconds": cpu_at(seconds), "cpu_counted_for": seconds * says_when} for seconds in lagging]

    monkeypatch.setitem(globals(), "SETTINGS", settings.parse({"stalled_minutes": minutes}))
    blind = [{"may_miss_cpu": True}] * 16
    assert not any(verdicts(blind, counted(lambda seconds: seconds * 0.9)))
    assert not any(verdicts(blind))
    assert verdicts(blind, counted(lambda seconds: 850))[7]


def test_a_schedd_that_fails_keeps_old_verdicts_and_makes_no_new_one():
    quiet = stalls.Watch(100, since=0, sampled=9999)
    assert not stalls.judged(quiet, SLOT, SETTINGS, schedd_failed=True).stalled
    assert stalls.judged(quiet._replace(stalled=True), SLOT, SETTINGS, schedd_failed=True).stalled


@given(st.lists(st.sampled_from("ab"), min_size=1, max_size=14), st.integers(2, 12), st.sampled_from([1, 2, 4, 5]))
def test_history_undoes_the_schedds_own_rotation(machines, length, status):
    stored = []
    for index, machine in enumerate(machines):
        stored[:1] = [machine]
        if index < len(machines) - 1 or status in (1, 5):
            stored = [stored[0], *stored][:length]
    ad = {"ClusterId": 1, "ProcId": 0, "GlobalJobId": "g", "JobStatus": status, "NumJobMatches": len(machines)}
    ad.update({f"MachineAttr{name}{index}": each for name in ("Machine", "Rack2") for index, each in enumerate(stored)})
    found = job_history.of_job(ad)
    kept = machines[-(length - (status in (1, 5))) :]
    assert [start.attributes for start in found.starts] == [{"Machine": each, "Rack2": each} for each in kept]
    assert (found.starts[-1].number, found.starts_not_recorded) == (len(machines), len(machines) - len(kept))


def test_only_under_a_cgroup_is_a_jobs_image_size_its_peak():
    job = JOB.but(image_size=900)
    assert [joined(job, [SLOT._replace(in_a_cgroup=each)]).memory_used_mb for each in (True, False)] == [900, 50]
    assert joined(job.but(in_a_cgroup=True)).memory_used_mb == 900
