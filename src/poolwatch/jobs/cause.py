"""Jobs that are in trouble for one reason, and commands that touch those jobs and no others."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from poolwatch.condor import tools
from poolwatch.jobs.job import Job

# A terminal takes 4,095 characters in a line, and mail 998.
_LONGEST_LIST = 700
_FEW_JOBS = _FEW_CLUSTERS = 6
_FEW_RUNS = 2


# ClassAd tests that are true of a job, and false of any job that does not list them.
TestsOf = Callable[[Job], tuple[str, ...]]


@dataclass
class Cause:
    kind: str
    status: str  # held, idle or failing; of a job in no trouble, running, completed, removed or unknown
    jobs: int
    example: str  # a job's id
    explanation: str
    advice: str
    commands: list[str] = field(default_factory=list)
    schedd: str = ""  # the example's
    owner: str | None = None  # None for jobs of several owners
    evidence: str | None = None  # HTCondor's own words on the example
    # By which people know the example.
    batch_name: str | None = None
    submit_file: str | None = None
    node: str | None = None
    past_wait_seconds: dict[str, float | None] | None = None  # of jobs of the example's size

    def __post_init__(self) -> None:
        """A line end in a file's name must not pass for the start of a command."""
        self.explanation, self.advice = (" ".join(each.splitlines()) for each in (self.explanation, self.advice))

    @property
    def fix(self) -> str:
        """The advice, and then each command on a line of its own."""
        return "\n".join([self.advice, *self.commands])


def numbers_of(job_id: str) -> tuple[int, int]:
    cluster, _, process = job_id.partition(".")
    return int(cluster), int(process or 0)


def plural(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def where_errors_are(directory: str | None, error_file: str | None) -> str:
    """The start of a sentence."""
    path = str(PurePosixPath(directory or "", error_file or "/dev/null"))
    return "Add `error = job.err` to the submit file to see" if path == "/dev/null" else f"Read {path} to see"


def owner_test(job: Job) -> str:
    return f"Owner =?= {tools.quote(job.owner) if job.owner else 'undefined'}"


def command(tool: str, job: Job, *words: str) -> str:
    """For the job's own schedd."""
    return shlex.join([tool, *tools.option("-pool", job.pool), *tools.option("-name", job.schedd), *words])


def picked(
    jobs: Sequence[Job], others: Sequence[Job], always: Sequence[str], tests_of: TestsOf = lambda _: ()
) -> list[list[str]]:
    """Arguments for one command, or for each of several, that select these jobs of one schedd and no others.

    `always` holds tests that the jobs pass. `others` must have every other job that passes them.
    """
    is_scattered = len(jobs) > _FEW_JOBS and len(list(_runs(jobs))) > _FEW_RUNS
    if is_scattered and (tests := _described(jobs, others, tests_of)):
        return [["-constraint", " && ".join([*always, *tests])]]
    return listed(jobs, always[0])


def listed(jobs: Sequence[Job], status: str) -> list[list[str]]:
    """As `picked`, by their ids alone. `status` is a test that they all pass."""
    if len(jobs) <= _FEW_JOBS:
        return [sorted((job.id for job in jobs), key=numbers_of)]
    runs = list(_runs(jobs))
    lists = [""]
    for run in runs:
        if len(lists[-1]) > _LONGEST_LIST:
            lists.append("")
        lists[-1] += " || " * bool(lists[-1]) + run
    return [["-constraint", f"{status} && " + (f"({ids})" if len(runs) > 1 else ids)] for ids in lists]


def _runs(jobs: Sequence[Job]) -> Iterator[str]:
    """Neighbours in one cluster, or the same process of neighbouring clusters, as a DAG makes them."""
    ids, start = sorted(numbers_of(job.id) for job in jobs), 0
    while start < len(ids):
        (cluster, process), end = ids[start], start + 1
        step = (1, 0) if ids[end : end + 1] == [(cluster + 1, process)] else (0, 1)
        while ids[end : end + 1] == [(ids[end - 1][0] + step[0], ids[end - 1][1] + step[1])]:
            end += 1
        yield f"{_between('ClusterId', cluster, ids[end - 1][0])} && {_between('ProcId', process, ids[end - 1][1])}"
        start = end


def _between(name: str, least: int, most: int) -> str:
    if least == most:
        return f"{name} == {least}"
    return f"{name} <= {most}" if least == 0 else f"{name} >= {least} && {name} <= {most}"


def _described(jobs: Sequence[Job], others: Sequence[Job], tests_of: TestsOf) -> list[str] | None:
    """Their clusters, and as many of the tests that they share as it takes to leave the others out."""
    clusters = sorted({numbers_of(job.id)[0] for job in jobs})
    is_listed = 1 < len(clusters) <= _FEW_CLUSTERS
    within = clusters if is_listed else range(clusters[0], clusters[-1] + 1)
    among = f"member(ClusterId, {{{', '.join(map(str, clusters))}}})"
    tests = [among if is_listed else _between("ClusterId", clusters[0], clusters[-1])]
    left = {tests_of(job) for job in others if numbers_of(job.id)[0] in within}
    own = set(map(tests_of, jobs))
    for test in tests_of(jobs[0]):
        if all(test in each for each in own) and any(test not in each for each in left):
            tests.append(test)
            left = {each for each in left if test in each}
    return None if left else tests
