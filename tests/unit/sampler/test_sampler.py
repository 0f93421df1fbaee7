"""The sampler, with real processes."""

import os
import re
import subprocess
import sys

import pytest

from lab.sampled import ENVIRONMENT, command_line, last_sample, run, start_in, under_a_quiet_parent
from poolwatch import sampler_command
from poolwatch.dag.stored import samples
from poolwatch.dag.submitting import wrapper
from poolwatch.sampler import pace
from poolwatch.sampler.directory import ENDED, Directory
from poolwatch.sampler.procfs import Process
from poolwatch.sampler.totals import Totals

BURN = "timeout 0.15 sh -c 'while :; do :; done'"


def process(parent, own, reaped=0):
    return Process(b"1 (a) b) S %d 1 1 0 0 0 0 0 0 0 %d 0 %d 0 0 0 1 0 7" % (parent, own, reaped) + b" 0" * 30)


def totals(*trees):
    total = Totals()
    return [total.add({pid: process(*figures) for pid, figures in tree.items()}) or total.ticks for tree in trees]


def test_a_child_counts_once_however_its_end_falls_between_samples():
    running = {1: (0, 1), 2: (1, 50)}
    assert totals(running, {1: (0, 1, 60)}) == [51, 61]
    assert totals(running, {1: (0, 1)}, {1: (0, 1, 60)}, {1: (0, 2, 60)}) == [51, 51, 61, 62]


def test_a_child_that_nobody_in_the_tree_waits_for_stays_counted():
    assert totals({1: (0, 1), 2: (99, 50)}, {1: (0, 1, 20)}) == [51, 71]
    assert totals({1: (0, 1), 2: (1, 50)}, {1: (0, 1)}, {1: (0, 1)}, {1: (0, 1, 20)}) == [51, 51, 51, 71]


def test_after_its_first_minute_a_job_writes_to_a_shared_directory_every_two_minutes(tmp_path):
    sink, sizes, elapsed = Directory(str(tmp_path / "job"), sparing=True), {}, 0
    while elapsed < 660:
        sink.save([f"[{elapsed}]\n"], elapsed)
        sizes.setdefault((tmp_path / "job.jsonl").stat().st_size, elapsed)
        last, elapsed = elapsed, elapsed + pace.pause_after(elapsed)
    assert len([at for at in sizes.values() if at > 60]) == 5
    sink.save([ENDED], elapsed)
    assert (tmp_path / "job.jsonl").read_text().endswith(f"[{last}]\n{ENDED}")


def test_it_samples_quickly_at_first_and_then_slowly():
    assert [pace.pause_after(seconds) for seconds in (0, 25, 250, 86400)] == [0.1, 1, 10, 60]


def test_cpu_includes_children_that_came_and_went(tmp_path):
    done = run(tmp_path, "bash", "-c", f"for i in 1 2 3 4 5 6; do {BURN}; done; head -c 9M /dev/zero >/dev/null; times")
    kernel = sum(map(float, re.findall(r"0m([\d.]+)s", done.stdout)))
    sample = last_sample(tmp_path)
    assert sample["cpu_seconds"] == pytest.approx(kernel, rel=0.05, abs=0.04)


def test_the_sampler_does_not_count_itself(tmp_path):
    run(tmp_path, "sleep", "0.6")
    assert samples.peak([start_in(tmp_path)], "processes") == 1


def test_an_orphan_and_its_io_are_counted(tmp_path):
    run(tmp_path, "sh", "-c", "(sh -c 'head -c 9M /dev/zero >/dev/null; sleep 1' &); sleep 1.5")
    assert last_sample(tmp_path)["written_bytes"] >= 9 * 2**20


def test_what_a_job_does_after_the_last_sample_counts(tmp_path):
    copy = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    start = under_a_quiet_parent(tmp_path, *copy, options=("--interval", "10"))
    assert (start.rows[-1]["written_bytes"] // 2**20, start.lower_bounds[1]) == (2000, ())


def test_the_totals_of_a_job_that_ended_with_its_sibling_are_right_or_marked(tmp_path):
    pipeline = ["sh", "-c", '"$@" | cat >/dev/null; sleep 0.3', "sh", *command_line(tmp_path, "--interval", "10")]
    subprocess.run([*pipeline, "head", "-c", "500M", "/dev/zero"], env=ENVIRONMENT, check=True)
    start = start_in(tmp_path)
    written = start.rows[-1]["written_bytes"] // 2**20
    assert written == 500 or (written < 500 and "written_bytes" in start.lower_bounds[1])


def test_the_totals_of_a_parent_that_ignores_sigchld_are_marked(tmp_path):
    program = "import os, signal, time; signal.signal(17, signal.SIG_IGN); os.fork() and time.sleep(0.5)"
    run(tmp_path, sys.executable, "-c", program)
    assert {"cpu_seconds", "written_bytes", "peak_memory_bytes"} <= set(start_in(tmp_path).lower_bounds[1])


def test_threads_are_not_processes(tmp_path):
    program = (
        "import threading as t, time; time.sleep(0.3); [t.Thread(target=time.sleep, args=[0.5]).start() for _ in 'abc']"
    )
    run(tmp_path, sys.executable, "-c", program)
    assert samples.peak([start_in(tmp_path)], "processes") == 1


def test_the_packed_sampler_runs_by_itself(tmp_path):
    directory = wrapper.prepare(tmp_path / "data", None)
    python = os.environ.get("SAMPLER_PYTHON", sys.executable)
    with subprocess.Popen(["sleep", "0.5"]) as job:
        arguments = [directory / wrapper.WRAPPER, str(job.pid), tmp_path, "job", "0", "echo $JOB_PID"]
        subprocess.run([python, "-I", "-S", "-c", sampler_command.START_SAMPLER, *arguments], check=True)
    assert last_sample(tmp_path)["peak_rss_bytes"] > 0
    assert [path.read_text() for path in tmp_path.glob("job.*.tool/output")] == [f"{job.pid}\n"]
