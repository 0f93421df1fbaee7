"""The same jobs give the same figures in every form in which they are saved, and in every command."""

import json
import re
from types import SimpleNamespace

import htcondor2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab import made_up_log
from lab.made_up_history import ENDED, ad, as_csv, as_history, as_json, as_long, as_table
from lab.made_up_log import event
from poolwatch.cli import main
from poolwatch.dag.reporting import report
from poolwatch.jobs.sources import files

JOBS = st.lists(
    st.builds(
        SimpleNamespace,
        cpus=st.sampled_from([1, 2, 16]),
        memory=st.sampled_from([2048, 7680]),
        peak=st.integers(2, 2000),
        machine=st.integers(1, 3),
        runs=st.lists(st.tuples(st.integers(100, 200_000), st.integers(1, 99)), min_size=1, max_size=3),
        ending=st.sampled_from([0, 0, 0, 3, -9, "removed"]),
    ),
    min_size=1,
    max_size=6,
)
several_runs = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def cpu_of(job, run):
    return job.cpus * run[0] * run[1] // 100


def as_ad(number, job):
    """Its earlier runs were preempted, one straight after the other."""
    walls, host, is_removed = [wall for wall, _ in job.runs], f"ep{job.machine}.pool.test", job.ending == "removed"
    return ad(
        7,
        job.peak,
        ProcId=number,
        GlobalJobId=f'"ap1.pool.test#7.{number}#1"',
        JobStatus=3 if is_removed else 4,
        LastJobStatus=2,
        ExitCode=None if is_removed or job.ending < 0 else job.ending,
        ExitBySignal=None if is_removed else str(job.ending < 0).lower(),
        RemoteWallClockTime=float(sum(walls)),
        LastRemoteWallClockTime=float(walls[-1]),
        CommittedTime=0 if is_removed else walls[-1],
        JobCurrentStartDate=ENDED - walls[-1],
        RemoteUserCpu=float(cpu_of(job, job.runs[-1])),
        CumulativeRemoteUserCpu=float(sum(cpu_of(job, run) for run in job.runs)),
        NumJobStarts=len(walls),
        NumVacatesByReason=f"[ StartdPreemptingClaimUserPrio = {len(walls) - 1} ]" if walls[1:] else None,
        RequestCpus=job.cpus,
        RequestMemory=job.memory,
        LastRemoteHost=f'"slot1_1@{host}"',
        **{f"MachineAttrMachine{back}": f'"{host}"' for back in range(len(walls))},
    )


def as_events(number, job):
    now, total = ENDED - sum(wall for wall, _ in job.runs), 0
    table = (
        "\tPartitionable Resources :    Usage  Request Allocated\n"
        f"\t   Cpus                 :     1.00 {job.cpus:8} {job.cpus:9}\n"
        "\t   Disk (KB)            :   524288  1048576   1048576\n"
        f"\t   Memory (MB)          : {job.peak:8} {job.memory:8} {job.memory:9}"
    )
    yield event(
        0, number, now - 9, f"Job submitted from host: <192.0.2.1:1?alias=ap1.pool.test>\n    DAG Node: n{number}"
    )
    for left, run in zip(reversed(range(len(job.runs))), job.runs):
        yield event(
            1, number, now, f"Job executing on host: <192.0.2.2:1>\n\tSlotName: slot1_1@ep{job.machine}.pool.test"
        )
        now, total = now + run[0], total + cpu_of(job, run)
        if left or job.ending == "removed":
            used = made_up_log.usage(Run=cpu_of(job, run))
            yield event(4, number, now, f"Job was evicted. Code 1010 Subcode 0\n\t(0) CPU times\n{used}\n{table}")
    if job.ending == "removed":
        yield event(9, number, now, "Job was aborted.\n\tvia condor_rm (by user alice)")
    else:
        how = f"(1) Normal termination (return value {job.ending})"
        how = "(0) Abnormal termination (signal 9)\n\t(0) No core file" if job.ending < 0 else how
        used = made_up_log.usage(Run=cpu_of(job, job.runs[-1]), Total=total)
        yield event(5, number, now, f"Job terminated.\n\t{how}\n{used}\n{table}")


def forms_of(jobs):
    ads, log = (
        [as_ad(*each) for each in enumerate(jobs)],
        "".join(e for each in enumerate(jobs) for e in as_events(*each)),
    )
    rows = as_table(ads)
    return {
        "history": as_history(ads),
        "-long": as_long(ads),
        "-json": as_json(ads),
        "pandas, by row": json.dumps(rows).replace("null", "NaN"),
        "pandas, by column": json.dumps({name: dict(enumerate(row[name] for row in rows)) for name in rows[0]}),
        "pandas, as text": json.dumps([{name: str(cell) for name, cell in row.items()} for row in rows]),
        "CSV": as_csv(ads),
        "CSV with a title and semicolons": "Jobs of March\r\n\r\n" + as_csv(ads, ";") + ";;;\r\n",
        "CSV with tabs": as_csv(ads, "\t"),
        "log": log,
        "log with spaces at the ends": log.replace("\n", " \r\n"),
    }


@several_runs
@given(jobs=JOBS)
def test_usage_gives_the_same_and_true_figures(usage, jobs):
    totals = {form: usage(text)["total"] for form, text in forms_of(jobs).items()}
    assert totals == dict.fromkeys(totals, pytest.approx(totals["history"]))
    true = [
        sum(each(job, run) for job in jobs for run in job.runs) / 3600 for each in (cpu_of, lambda j, r: j.cpus * r[0])
    ]
    assert [totals["log"]["core_hours_used"], totals["log"]["core_hours_requested"]] == pytest.approx(true)
    assert totals["log"]["jobs_failed"] == sum(job.ending != 0 for job in jobs)


@several_runs
@given(jobs=JOBS)
def test_machines_gives_the_same_and_true_counts(tmp_path, capsys, jobs):
    true = {}
    for job in jobs:
        counts = true.setdefault(f"ep{job.machine}.pool.test", [0, 0])
        counts[:] = counts[0] + len(job.runs), counts[1] + (job.ending not in (0, "removed"))
    for form, text in forms_of(jobs).items():
        (tmp_path / "saved").write_text(text)
        main(["machines", f"--file={tmp_path}/saved", "--json"])
        found = json.loads(capsys.readouterr().out)["machines"]
        assert {each["name"]: [each["jobs"], each["failed"]] for each in found} == true, form


@several_runs
@given(jobs=JOBS)
def test_a_dags_report_agrees_with_usage_on_its_log(usage, tmp_path, jobs):
    for job in jobs[:1]:
        job.ending = job.ending if job.ending != "removed" else 0
        (tmp_path / "w.dag").write_text("JOB n0 a.sub\n")
        (tmp_path / "w.dag.dagman.log").write_text(made_up_log.job(0).replace("(007.", "(006."))
        (tmp_path / "w.dag.nodes.log").write_text(log := "".join(as_events(0, job)))
        (node,), total = report.build(tmp_path / "w.dag").nodes, usage(log)["total"]
        hours = node.run_seconds / 3600
        assert [
            node.cpu_seconds / 3600,
            node.request_cpus * hours,
            node.peak_memory_bytes / 2**30 * hours,
        ] == pytest.approx([total["core_hours_used"], total["core_hours_requested"], total["memory_gb_hours_used"]])
        assert (node.attempts[-1].status == "failed") == total["jobs_failed"]


@several_runs
@given(jobs=JOBS)
def test_a_log_in_json_gives_what_htcondors_reader_makes_of_the_plain_one(usage, tmp_path, jobs):
    jobs = [job for job in jobs if job.ending != "removed"]  # its reader drops the table of an eviction
    (tmp_path / "plain").write_text(log := forms_of(jobs)["log"] if jobs else made_up_log.job(0))
    read = htcondor2.JobEventLog(str(tmp_path / "plain")).events(stop_after=0)
    as_objects = "".join(json.dumps(dict(each.items()), default=dict, indent=2) + "\n" for each in read)
    assert usage(as_objects)["total"] == pytest.approx(usage(log)["total"])


SUBMITTED = event(0, 0, ENDED - 40000, "Job submitted from host: <192.0.2.1:1>")
STARTED = event(1, 0, ENDED - 36000, "Job executing on host: <a>\n\tCpus = 16\n\tGPUs = 2\n\tMemory = 4096")
MEASURED = event(6, 0, ENDED - 35000, "Image size of job updated: 900000\n\t800  -  MemoryUsage of job (MB)")
BROKE = event(7, 0, ENDED - 3600, "Shadow exception!\n\tAssertion ERROR")
REMOVED = event(9, 0, ENDED, "Job was aborted.\n\tvia condor_rm")
EVICTED = event(4, 0, ENDED, f"Job was evicted.\n\t(0) CPU times\n{made_up_log.usage(Run=152 * 3600)}")
AN_HOUR = made_up_log.job(0, cpus=16, cores=15).partition("...\n")[2]
IN_A_NEW_YEAR = re.sub(
    r"\d{4}-\S+ \S+", "01/01 06:00:00", re.sub(r"(?m)^(00[01] \S+) \S+ \S+", r"\1 12/31 20:00:00", made_up_log.job(0))
)


@pytest.mark.parametrize(
    ("log", "used", "requested"),
    [
        (SUBMITTED + STARTED + EVICTED + REMOVED, 152, 160),
        (SUBMITTED + STARTED + MEASURED + BROKE + REMOVED, None, None),
        (
            SUBMITTED
            + STARTED
            + BROKE
            + AN_HOUR.replace("Usr 0 15:00:00, Sys 0 00:00:00  -  Total", "Usr 6 06:00:00, Sys 0 00:00:00  -  Total"),
            150,
            160,
        ),
        (made_up_log.job(0, cores=0).replace(":        0 ", ":     0.98 "), None, None),
        (made_up_log.job(0, cores=0), 0, 1),
        (IN_A_NEW_YEAR, 0.9, 10),
        (AN_HOUR[AN_HOUR.index("005 (") :], None, None),
    ],
)
def test_a_logs_core_hours_are_true_or_unknown(usage, log, used, requested):
    total = usage(log)["total"]
    assert (total["jobs"], total["core_hours_used"], total["core_hours_requested"]) == (1, used, requested)


@pytest.mark.parametrize("damage", ["a stray line\n", "005 (007.099.000) 2026-01-01 00:00:00 Job termin\n", "x\n...\n"])
def test_damage_in_a_log_is_reported_and_costs_no_other_job(usage, damage):
    found = usage(made_up_log.job(0) + damage + made_up_log.job(1) + made_up_log.job(2) + SUBMITTED)
    assert (found["total"]["jobs"], found["damaged_records"], found["unfinished_jobs"]) == (3, 1, 1)


def test_processes_that_share_a_log_give_what_one_gives(usage, monkeypatch):
    log = "".join(made_up_log.job(n, peak=500 + n, held_at=None if n % 9 else 4096) for n in range(60)) + "x\n...\n"
    alone = usage(log)
    monkeypatch.setattr(files, "_WORTH_A_PROCESS", 1000)
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    assert (usage(log), alone["total"]["jobs"], alone["damaged_records"]) == (alone, 53, 1)


@pytest.mark.parametrize(
    "saved", ["000 (1.0.0) 2026-13-45 99:99:00 Job\n..", '{"columns": ["a"], "data": []}', "a,b\n1,2\n"]
)
def test_a_file_with_no_job_that_can_be_read_is_refused(usage, saved):
    assert "holds no job that can be read" in usage(saved)


def test_a_job_with_no_exit_code_is_not_known_to_have_failed(usage):
    total = usage(as_long([ad(1, ExitCode=None, CommittedTime=None), ad(2, ExitCode="undefined")]))["total"]
    assert (total["jobs"], total["jobs_failed"], total["core_hours_lost_to_failures"]) == (2, 0, 0)


@pytest.mark.parametrize(
    ("changes", "unknown"),
    [
        ({"RemoteUserCpu": None, "RemoteSysCpu": None}, ["core"]),
        ({"RequestMemory": "RequestMemory + 1"}, ["memory_gb"]),
        ({"RequestMemory": "ifThenElse(MemoryUsage =!= undefined, MemoryUsage, 1)"}, ["memory_gb"]),
        ({"RemoteWallClockTime": None}, []),
        ({"RemoteWallClockTime": None, "CommittedTime": None}, ["core", "memory_gb"]),
    ],
)
def test_an_absent_figure_is_unknown(usage, changes, unknown):
    total = usage(as_long([ad(1, **changes)]))["total"]
    figures = {"core": 0.5, "memory_gb": 1, **dict.fromkeys(unknown)}
    assert {name: total[f"{name}_hours_used"] for name in figures} == figures


def test_a_slots_cores_stand_in_for_a_request_that_was_left_out(usage):
    assert usage(as_long([ad(1, RequestCpus=None, CpusProvisioned=8)]))["total"]["core_hours_requested"] == 8


def test_the_last_value_of_an_attribute_counts_but_two_ads_in_one_are_damage(usage):
    earlier = as_long([ad(1, hours=0, JobStatus=1)]).rstrip("\n") + "\n"
    assert usage(earlier + as_long([ad(1)]))["total"]["core_hours_used"] == 0.5
    assert usage(as_long([ad(3)]) + earlier + as_long([ad(2)]))["damaged_records"] == 1
