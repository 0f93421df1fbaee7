"""The files of a large DAG that never ran, in the words of HTCondor 23.9, the recorder and the sampler.

It fans out from its first node and in to its last. Every thousandth node fails, so the last is futile.
"""

import heapq
import json
import random
import time
from pathlib import Path

from poolwatch.dag.stored import record, totals
from poolwatch.dag.stored.samples import Start
from poolwatch.sampler import columns, layout, pace

BEGAN, FIRST_CLUSTER = 1_790_000_000, 1001

_STATUS = """\
DAG status: 0 (DAG_STATUS_OK)
Of 100000 nodes total:
 Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile
  ===     ===      ===     ===     ===        ===      ===      ===
    0       0        2       0       0          1        0        0
0 job proc(s) currently held
DAGMan Runtime Statistics: [EventCycleTimeCount = 0.0; EventCycleTimeSum = 0.0; SleepCycleTimeCount = 0.0]
Currently monitoring 1 HTCondor log file(s)"""

_ADDRESS = "<192.0.2.31:9618?addrs=192.0.2.31-9618&alias={host}&noUDP&sock=startd_69_e81f>"
_SLOT = '\tAvailableGPUs = {  }\n\tCondorScratchDir = "/var/lib/condor/execute/dir_198"\n\tCpus = 1\n\tDisk = 3072\n'
_TERMINATED = """\
Job terminated.
\t(1) Normal termination (return value {code})
\t\tUsr 0 00:10:00, Sys 0 00:00:00  -  Run Remote Usage
\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage
\t\tUsr 0 00:10:00, Sys 0 00:00:00  -  Total Remote Usage
\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Total Local Usage
\t5  -  Run Bytes Sent By Job
\t66918  -  Run Bytes Received By Job
\t5  -  Total Bytes Sent By Job
\t66918  -  Total Bytes Received By Job
\tPartitionable Resources :    Usage  Request Allocated
\t   Cpus                 :     0.91        1         1
\t   Disk (KB)            :    82        2048      3072
\t   GPUs                 :                           0
\t   Memory (MB)          :   120        4096      4096
\t   TimeExecute (s)      :  {length}
\t   TimeSlotBusy (s)     :  {busy}
"""


def _stamp(seconds, form="%m/%d/%y %H:%M:%S"):
    return time.strftime(form, time.localtime(seconds))


class _Job:
    def __init__(self, number, rng):
        self.name, self.cluster, self.code = f"step{number}", FIRST_CLUSTER + number, 3 * (number % 1000 == 7)
        self.submitted = BEGAN + 1 + (number and 4300 + number // 2)
        self.started, self.length = self.submitted + rng.randrange(5, 600), rng.randrange(600, 3600)
        self.ended, self.host = self.started + self.length + 2, f"node{rng.randrange(2000)}.pool.test"
        self.growth = rng.randrange(10**4, 10**5)

    def told(self):
        """Each event's time, and what DAGMan's log, the nodes' log and the record then get."""
        name, job = self.name, f"({self.cluster}.0.0)"
        submitting = [
            f"Submitting HTCondor Node {name} job(s)...",
            f"Submitting node {name} from file step.sub using direct job submission",
            f"\tassigned HTCondor ID {job}",
            f"Reassigning the id of job {name} from {job} to {job}",
        ]
        ending = [
            f"Node {name} job proc {job} " + ("failed with status 3." if self.code else "completed successfully.")
        ]
        queued = {"node": name, "dagman": 1000, "status": 1, "universe": 5, "submitted": self.submitted, "starts": 0}
        queued.update(changed=self.submitted, request_cpus=1, request_memory_mb=4096, request_disk_kib=2**20)
        queued.update(samples="/home/alice/.big.dag.poolwatch/run", unwrapped="", submit_file="step.sub")
        running = {
            "status": 2,
            "started": self.started,
            "changed": self.started,
            "starts": 1,
            "host": f"slot1_1@{self.host}",
        }
        done = {
            "status": 4,
            "changed": self.ended,
            "exit_code": self.code,
            "cpu_seconds": 0.9 * self.length,
            "final": 1,
        }
        done.update(rss_kib=self.growth * self.length // 1024, disk_kib=82, measured=self.ended)
        done["totals"] = totals.of_starts(
            [Start(self.started, self.host, [self._last()], True, memory_source="proportional", busiest=0.9)]
        )
        address = _ADDRESS.format(host=self.host)
        terminated = _TERMINATED.format(code=self.code, length=self.length, busy=self.length + 5)
        for when, kind, number, before, after, entry, line in (
            (self.submitted, "SUBMIT", 0, submitting, [], f"Job submitted from host: {address}\n    DAG Node: {name}\n", {**queued, "executable": "/home/alice/step"}),
            (self.started, "EXECUTE", 1, [], [], f"Job executing on host: {address}\n\tSlotName: slot1_1@{self.host}\n{_SLOT}", running),
            (self.ended, "JOB_TERMINATED", 5, [], [*ending, f"Node {name} job completed"], terminated, done),
        ):  # fmt: skip
            event = f"Event: ULOG_{kind} for HTCondor Node {name} {job} {{{_stamp(when)}}}"
            head = f"{number:03} ({self.cluster}.000.000) {_stamp(when, '%Y-%m-%d %H:%M:%S')} "
            said = [*before, event, "Number of idle job procs: 1", *after]
            yield when, said, f"{head}{entry}...\n", json.dumps({"run": 1000, "job": f"{self.cluster}.0", **line})

    def _last(self):
        peak = self.growth * self.length
        cells = [self.length, round(0.9 * self.length, 2), peak, peak, 10**6, 10**6, 3, peak, peak, 84000, 84000]
        return dict(zip(columns.NAMES, cells))

    def samples(self, times):
        """Some 30 points, as they come home in the job's attribute."""
        header = {"prompt": True, "format": 1, "started": self.started, "host": self.host, "memory": "proportional"}
        rows = [
            f"[{t:.2f}, {0.9 * t:.2f}, null, null, null, null, 3, {int(self.growth * t)}, null, 84000, null, null, null]"
            for t in times
            if t < self.length
        ]
        last = list(map(self._last().get, columns.NAMES))
        return "\n".join(
            [json.dumps({**header, "columns": columns.NAMES}), *rows, json.dumps(last), '{"ended": true}\n']
        )


def write(dag, nodes):
    rng, dag = random.Random(1), Path(dag)
    jobs = [_Job(number, rng) for number in range(nodes - 1)]
    middle = " ".join(job.name for job in jobs[1:])
    declared = "".join(f'JOB {job.name} step.sub\nVARS {job.name} input="{job.name}.dat"\n' for job in jobs)
    dag.write_text(f"{declared}JOB last step.sub\nPARENT step0 CHILD {middle}\nPARENT {middle} CHILD last\n")
    dag.with_name("step.sub").write_text("executable = step\nerror = $(JOB).err\nrequest_memory = 4096\nqueue\n")
    _write_logs(dag, jobs)
    times = [0]
    while times[-1] < 3600:
        times.append(times[-1] + max(pace.pause_after(times[-1]), 60))
    for job in jobs:
        folder = record.data_directory(dag) / "run/samples" / layout.folder_of(f"{job.cluster}.0")
        folder.mkdir(parents=True)
        (folder / f"{job.name}.{job.cluster}.0.{job.started}-7.jsonl").write_text(job.samples(times))
        if job.code:
            dag.with_name(f"{job.name}.err").write_text(f"reading {job.name}.dat\nValueError: <b>no column</b>\n")


def _write_logs(dag, jobs):
    def say(when, lines):
        prefix = _stamp(when)
        out.writelines(f"{prefix} {line}\n" for line in lines)

    with (
        Path(f"{dag}.dagman.out").open("w") as out,
        Path(f"{dag}.nodes.log").open("w") as log,
        record.path_for(dag).open("w") as lines,
    ):
        say(
            BEGAN,
            ["** condor_scheduniv_exec.1000.0 (CONDOR_DAGMAN) STARTING UP", f"Dag contains {len(jobs) + 1} total jobs"],
        )
        lines.write(f'{{"format": 1}}\n{{"run": 1000, "job": "1000.0", "status": 2, "started": {BEGAN}}}\n')
        scanned = 0
        for when, said, entry, line in heapq.merge(*(job.told() for job in jobs)):
            say(when, said + _STATUS.split("\n") * (when // 5 > scanned))
            scanned = when // 5
            log.write(entry)
            lines.write(line + "\n")
        listed = [
            line for job in jobs if job.code for line in (f"      Node Name: {job.name}", "          Error: failed")
        ]
        say(when, ["ERROR: the following job(s) failed:", *listed, "**** condor_dagman pid 1 EXITING WITH STATUS 1"])
        lines.write('{"run": 1000, "ended": true}\n')
