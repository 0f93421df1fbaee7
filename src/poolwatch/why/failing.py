"""Jobs that keep restarting, and jobs that ended with a bad exit code or a signal."""

from __future__ import annotations

import os
import signal
import statistics
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from poolwatch.condor.job_codes import COMPLETED, IDLE, RUNNING
from poolwatch.jobs.cause import Cause, command, listed, numbers_of, plural, where_errors_are
from poolwatch.jobs.job import Job
from poolwatch.units import duration
from poolwatch.why import suspects
from poolwatch.why.runs import FEWEST_RESTARTS

# A run that has lasted this long, and twice as long as the earlier ones, has got past what ended those.
SETTLED = 600
_ENOUGH_TO_BLAME_A_MACHINE = 5

# HTCondor's manual has it, and so have most programs that exit to have their checkpoint saved.
_USUAL_FOR_A_CHECKPOINT = 85

_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE}
_FROM_A_SHELL = {126: "a command that could not be executed", 127: "a command or a library that was not found"}


def restarts(job: Job) -> int:
    """Runs that came to nothing. Not one that was held, nor one that the job's own rule repeats after success."""
    repeated = 0 if job.ended_badly else job.completions or 0
    return (job.starts or 0) - (job.holds or 0) - repeated - (job.status == RUNNING)


def is_restarting(job: Job, now: float) -> bool:
    """Each checkpoint may have saved a run's work."""
    if job.status not in (IDLE, RUNNING) or restarts(job) - (job.checkpoints or 0) < FEWEST_RESTARTS:
        return False
    return job.status == IDLE or now - (job.since or now) < max(SETTLED, 2 * (job.wall or 0) / restarts(job))


def is_retried(job: Job, now: float) -> bool:
    """It restarts because it fails, and not because it is interrupted."""
    return is_restarting(job, now) and bool(job.ended_badly) and 2 * (job.completions or 0) >= restarts(job)


def causes(jobs: Iterable[Job], now: float, suspected: Callable[[], dict[str, str]] = dict) -> list[Cause]:
    groups: dict[tuple[object, ...], list[Job]] = {}
    for job in sorted(jobs, key=lambda job: numbers_of(job.id), reverse=True):
        if job.status == COMPLETED and job.ended_badly:
            how: tuple[object, ...] = (_ended, job.signal or -(job.exit_code or 0))
        elif not is_restarting(job, now):
            continue
        elif is_retried(job, now):
            how = (_retried, job.signal or -(job.exit_code or 0))
        else:
            how = (_interrupted, bool(job.program_starts))
        groups.setdefault((*how, job.schedd, job.owner, job.executable), []).append(job)
    found = []
    for key, group in groups.items():
        cause = _worded(key[0], group)  # type: ignore[arg-type]
        machines = [suspects.host_of(job.last_slot) for job in group]
        cause = suspects.of_failures(cause, group, machines, suspected(), now)
        cause.explanation += _one_machine(machines) * (cause.kind != "suspect_machine")
        found.append(cause)
    return found


def _worded(word: Callable[[Sequence[Job]], tuple[str, str, str, list[str]]], jobs: list[Job]) -> Cause:
    job = jobs[0]
    kind, explanation, advice, commands = word(jobs)
    evidence = job.vacate_reason if word is _interrupted else None
    return Cause(kind, "failing", len(jobs), job.id, explanation, advice, commands, job.schedd, job.owner, evidence)


def _one_machine(machines: Sequence[str]) -> str:
    is_alone = machines[0] and len(set(machines)) == 1 and len(machines) >= _ENOUGH_TO_BLAME_A_MACHINE
    return f" All of them last ran on {machines[0]}." if is_alone else ""


def name_of(job: Job) -> str:
    return f"`{PurePosixPath(job.executable).name}`" if job.executable else "The program"


def _signal(number: int) -> str:
    return f"signal {number}" + next((f" ({each.name})" for each in signal.Signals if each == number), "")


def _how(job: Job) -> str:
    return f"was killed by {_signal(job.signal)}" if job.signal else f"exited with code {job.exit_code}"


def _hint(jobs: Sequence[Job]) -> str:
    job, code = jobs[0], jobs[0].exit_code or 0
    by_shell = int(code - 128) if not job.signal and 128 < code < 160 else None
    hint = f" A shell gives that code for a command that {_signal(by_shell)} killed." if by_shell else ""
    if not job.signal and code in _FROM_A_SHELL:
        return f" A shell gives that code for {_FROM_A_SHELL[code]}."
    number = job.signal or by_shell
    if number == signal.SIGKILL and (job.peak_memory or 0) >= 0.9 * (job.memory_requested or float("inf")):
        used = f"{job.peak_memory:,.0f} MB of its {job.memory_requested:,.0f}"
        return f"{hint} The example had used {used}, so it may have run out of memory."
    if number == signal.SIGILL:
        return f"{hint} It may have been built for a newer processor."
    return hint + " The program crashed." * (number in _CRASHES)


def _may_have_checkpointed(job: Job) -> bool:
    return not job.signal and job.exit_code == _USUAL_FOR_A_CHECKPOINT != job.checkpoint_exit_code


def _look(job: Job) -> str:
    if _may_have_checkpointed(job):
        return (
            "Programs usually exit with that code after they have written a checkpoint. If this one does, put"
            f" `checkpoint_exit_code = {job.exit_code}` in the submit file."
        )
    if not _is_empty(job, job.error_file):
        return f"{where_errors_are(job.directory, job.error_file)} what went wrong."
    empty = f"Its error file, {_path(job, job.error_file)}, is empty."
    if job.output_file in (None, os.devnull):
        return f"{empty} Add `output = job.out` to the submit file to see what else it prints."
    if _is_empty(job, job.output_file):
        return f"{empty} So is its output, so run the program by hand to see what goes wrong."
    return f"{empty} Read {_path(job, job.output_file)} to see what went wrong."


def _path(job: Job, name: str | None) -> Path:
    return Path(job.directory or "", name or "")


def _is_empty(job: Job, name: str | None) -> bool:
    """Known only on the job's own host, and once its files have come back."""
    with suppress(OSError):
        is_here = not job.asked[0] and job.status == COMPLETED and name not in (None, os.devnull)
        return is_here and not _path(job, name).stat().st_size
    return False


def _ended(jobs: Sequence[Job]) -> tuple[str, str, str, list[str]]:
    job = jobs[0]
    times = [each.wall / max(each.starts or 1, 1) for each in jobs if each.wall is not None]
    after = f" after {'about ' * (len(jobs) > 1)}{duration(statistics.median(times))}" if times else ""
    advice = f"{_look(job)} Mend that, and submit again."
    if _may_have_checkpointed(job):
        advice = f"{_look(job)} Then submit again."
    elif job.is_dagman:
        advice = "Run `poolwatch dag report` on the DAG's file to see which nodes failed, and why."
    kind = "killed_by_signal" if job.signal else "bad_exit_code"
    return kind, f"{name_of(job)} {_how(job)}{after}.{_hint(jobs)}", advice, []


def _times(jobs: Sequence[Job]) -> str:
    counts = set(map(restarts, jobs))
    return f"{'up to ' * (len(counts) > 1)}{max(counts):,} times"


def _retried(jobs: Sequence[Job]) -> tuple[str, str, str, list[str]]:
    """Their ids are listed, since a job that fails again while one reads has changed every other attribute."""
    job = jobs[0]
    explanation = (
        f"{name_of(job)} {_how(job)}, and max_retries or on_exit_remove has rerun it {_times(jobs)}.{_hint(jobs)}"
    )
    commands = [command("condor_hold", job, *words) for words in listed(jobs, f"JobStatus <= {RUNNING}")]
    return "restarting", explanation, f"{_look(job)} To stop the retries while you mend it:", commands


def _interrupted(jobs: Sequence[Job]) -> tuple[str, str, str, list[str]]:
    job = jobs[0]
    if not job.program_starts:
        explanation = f"It has been given a machine {_times(jobs)}, and {name_of(job)} has never started."
        advice = "The job's log gives each reason. If the job is not at fault, tell the pool's admin."
        if job.proxy:  # HTCondor does not hold a job for this
            advice = f"Check that its X.509 proxy {job.proxy} is there and has not run out. {advice}"
        return "restarting", explanation, advice, []
    mean = duration(sum(each.wall or 0 for each in jobs) / sum(map(restarts, jobs)))
    explanation = f"{name_of(job)} was interrupted and started again {_times(jobs)}, after {mean} on average."
    remedy = "make it shorter or have it write checkpoints"
    if job.checkpoint_exit_code is not None or job.checkpoints:
        explanation += f" The example has saved {plural(job.checkpoints or 0, 'checkpoint')}."
        remedy = "shorten the time between its checkpoints"
    return "restarting", explanation, f"The job's log gives each reason. If machines evict it, {remedy}.", []
