"""The sampler's memory and disk, against real processes whose true use is known. Only the cgroup's files are made up."""

import signal
import subprocess
import sys
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import known_use
from lab.sampled import last_sample, run, under_a_quiet_parent
from poolwatch.sampler import cgroup, job_ads, unseen
from poolwatch.sampler.memory import Memory
from poolwatch.sampler.meter import Meter
from poolwatch.sampler.totals import Totals
from poolwatch.sampler.tree import Tree

MIB = 2**20
RARELY = ("--interval", "60")


def tries(directory, program, options=()):
    """A sampler that is kept waiting can miss a peak, or count shared pages again while they are being mapped."""
    for number in range(5):
        yield under_a_quiet_parent(directory / str(number), sys.executable, "-c", program, options=options)


@pytest.mark.parametrize("job", known_use.HOLD)
def test_the_peak_is_within_a_tenth_of_the_truth_with_no_sample_due_and_is_marked_if_short(tmp_path, job):
    truth = known_use.WITH_PYTHON
    for start in tries(tmp_path, known_use.HOLD[job], RARELY):
        peak = start.rows[-1]["peak_memory_bytes"] / MIB
        if peak == pytest.approx(truth, rel=0.1):
            break
        assert peak > truth or "peak_memory_bytes" in start.lower_bounds[1]
    assert (start.memory_source, peak) == ("proportional", pytest.approx(truth, rel=0.1))


def test_a_file_in_memory_counts_though_writing_it_takes_hardly_any_cpu(tmp_path):
    job = """
import tempfile, time
block = bytes(1 << 20)
with tempfile.NamedTemporaryFile(dir="/dev/shm", buffering=0) as file:
    time.sleep(1)
    for _ in range(60): file.write(block)
    time.sleep(1.5)
"""
    run(tmp_path, sys.executable, "-c", job, options=RARELY)
    assert last_sample(tmp_path)["peak_memory_bytes"] / MIB == pytest.approx(60 + known_use.PYTHON_MEGABYTES, rel=0.1)


def test_a_file_in_memory_that_was_written_before_the_first_look_counts():
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        script = f"head -c 100M /dev/zero > {file.name}; echo; read x"
        with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            job.stdout.readline()
            meter = Meter(job.pid, "/", "")
            meter.look(is_due=True)
    assert meter.memory.peak / MIB == pytest.approx(100, rel=0.1)


def test_peak_rss_is_still_the_sum_of_resident_sets(tmp_path):
    for start in tries(tmp_path, known_use.HOLD["forks"]):
        if "peak_memory_bytes" not in start.lower_bounds[1]:
            break
    assert start.rows[-1]["peak_rss_bytes"] > 5 * known_use.MEGABYTES * MIB
    assert start.lower_bounds[1] == ()


@pytest.mark.parametrize("advice", ["MADV_NOHUGEPAGE", "MADV_HUGEPAGE"])
def test_a_child_that_was_never_seen_makes_the_peak_a_lower_bound(advice):
    child = f"import mmap; m = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE); m.madvise(mmap.{advice}); m[::4096] = bytes(1 << 18)"
    script = f"read x; {sys.executable} -c '{child}'; echo; read x"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as job:
        meter = Meter(job.pid, "/", "")
        meter.look(is_due=True)
        assert meter.lower_bounds(is_behind=False) == []
        job.stdin.write(b"\n")
        job.stdout.readline()
        meter.look(is_due=True)
        job.send_signal(signal.SIGKILL)
    assert (meter.memory.peak < 20 * MIB, meter.lower_bounds(is_behind=False)) == (True, ["peak_memory_bytes"])


@given(st.integers(0, 10**7), st.integers(0, 10**4))
def test_only_system_time_that_its_faults_do_not_explain_can_hide_a_huge_page(faults, ticks):
    assert 0 <= unseen.most_huge_pages(faults, ticks) <= faults
    assert unseen.most_huge_pages(faults, faults // 500) == 0


def test_scratch_that_came_and_went_is_seen(tmp_path):
    (tmp_path / "scratch/deep").mkdir(parents=True)
    script = "head -c 50M /dev/zero > deep/file; ln -s /usr link; sleep 0.6; rm deep/file; sleep 0.3"
    scratch = str(tmp_path / "scratch")
    run(tmp_path, "sh", "-c", script, env={"_CONDOR_SCRATCH_DIR": scratch}, cwd=scratch)
    last = last_sample(tmp_path)
    assert (last["peak_disk_bytes"] // MIB, last["disk_bytes"] // MIB) == (50, 0)


def stand_in(root, path, procs, peak, stat, peak_file="memory.peak"):
    (root / path).mkdir(parents=True, exist_ok=True)
    (root / path / "cgroup.procs").write_text(procs)
    (root / path / peak_file).write_text(f"{peak * MIB}\n" * bool(peak))
    (root / path / "memory.stat").write_text("".join(f"{name} {size * MIB}\n" for name, size in stat.items()))


@pytest.mark.parametrize(
    ("path", "procs", "slot", "is_own"),
    [
        ("job", "7\n8\n", "", True),
        ("session.scope", "3\n7\n", "", False),
        ("condor_execute_slot1_1@ep", "0\n7\n", "slot1_1@ep", True),
        ("condor_execute_slot1_1@ep", "3\n7\n", "slot1_2@glidein_5@ep", False),
    ],
)
def test_a_cgroup_counts_only_if_it_is_the_jobs_own(tmp_path, path, procs, slot, is_own):
    stand_in(tmp_path, path, procs, 1, {"anon": 1})
    assert bool(cgroup.of_job(f"3:cpu:/\n0::/{path}\n".encode(), {7, 8}, slot, str(tmp_path))) is is_own


def test_a_cgroup_with_no_memory_controller_is_none(tmp_path):
    stand_in(tmp_path, "job", "7\n", 0, {})
    assert cgroup.of_job(b"0::/job\n", {7}, "", str(tmp_path)) is None


@pytest.mark.parametrize(
    ("first_peak", "peak", "stat", "held", "shown_peak"),
    [
        (1, 700, {"anon": 100, "shmem": 50, "file": 60, "pagetables": 1}, 151, 690),
        (1, 4000, {"anon": 100, "shmem": 0, "file": 3900}, 100, 0),  # page cache, which the kernel would drop
        (9000, 9000, {"anon": 100, "file": 0}, 100, 0),  # an earlier job's peak
        (0, 0, {"anon": 100, "file": 0}, 100, 0),
    ],
)
def test_a_cgroups_figures(tmp_path, first_peak, peak, stat, held, shown_peak):
    stand_in(tmp_path, "job", "7\n", first_peak, {"anon": 1})
    own = cgroup.of_job(b"0::/job\n", {7}, "", str(tmp_path))
    stand_in(tmp_path, "job", "7\n", peak, stat)
    assert (own.read(), own.held / MIB, own.peak / MIB) == (True, held, shown_peak)


def test_a_cgroup_of_version_1(tmp_path):
    stat = {"rss": 1, "shmem": 1, "total_rss": 100, "total_shmem": 50, "total_cache": 55}
    stand_in(tmp_path, "memory/job", "7\n", 160, stat, "memory.max_usage_in_bytes")
    assert cgroup.of_job(b"4:memory:/job\n0::/\n", {7}, "", str(tmp_path)).held == 150 * MIB


@pytest.mark.parametrize(
    ("shared", "mapped", "on_disk"),
    [(0, 400, 400), (300, 300, 0), (300, 0, 0), (300, 700, 400)],
    ids=["a file", "mapped shared memory", "unmapped shared memory", "both mapped"],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_cgroups_mapped_files_count_and_its_shared_memory_counts_once(tmp_path, version, shared, mapped, on_disk):
    path, membership, names = {
        1: ("memory/job", b"4:memory:/job\n", ("total_rss", "total_shmem", "total_mapped_file", "total_cache")),
        2: ("job", b"0::/job\n", ("anon", "shmem", "file_mapped", "file")),
    }[version]
    stand_in(tmp_path, path, "7\n", 0, dict(zip(names, (100, shared, mapped, 5000))))
    memory = Memory(cgroup.of_job(membership, {7}, "", str(tmp_path)), [])
    memory.read({}, Totals())
    assert memory.peak / MIB == 100 + shared + on_disk


@pytest.mark.parametrize("charged", [0, 200], ids=["in the cache already", "read by the job"])
def test_a_mapped_file_is_not_lost_behind_a_cgroups_unmapped_shared_memory(tmp_path, charged):
    stand_in(tmp_path, "job", "7\n", 0, {"anon": 4, "shmem": 300, "file_mapped": charged, "file": 300 + charged})
    memory = Memory(cgroup.of_job(b"0::/job\n", {7}, "", str(tmp_path)), [])
    script = known_use.MAPS + "pages = mapped(SIZE); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        tree = Tree(job.pid)
        tree.read()
        memory.read(tree.members, Totals())
    assert memory.now / MIB == pytest.approx(300 + known_use.WITH_PYTHON, rel=0.02)


def test_gpu_figures_are_read_in_any_case_and_outlast_an_ad_that_is_being_replaced(tmp_path):
    gpus = job_ads.Gpus(str(tmp_path), {"gpus": "2"})
    for text in ("GpusAverageUsage = 1.5E+00\nGPUSMEMORYUSAGE = 3\n", "", 'GPUsAverageUsage = real("NaN")\n'):
        (tmp_path / ".update.ad").write_text(text)
        gpus.read()
        assert (gpus.used, gpus.peak_memory) == (1.5, 3 * MIB)
