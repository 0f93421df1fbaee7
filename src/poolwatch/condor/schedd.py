"""Ask one schedd about its queue. These calls can hang: make them in a worker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from poolwatch.condor import identity
from poolwatch.condor.bindings import classad2, htcondor2
from poolwatch.condor.expressions import attributes_of, is_true
from poolwatch.errors import PoolwatchError

MOST_GROUPS = 100_000
USER = 'isString(User) ? User : "unknown"'

# HTCondor's own numbers: the enum's name differs between versions, and 23.9's lacks the last.
_GROUP_BY, _CLUSTER_ADS, _NO_JOB_ADS = 0x02, 0x10, 0x40

# A factory that is paused still has its jobs to come; one that is broken (-1), done (2) or removed (3) has not.
_LEFT_TO_MATERIALIZE = "(TotalSubmitProcs - (JobMaterializeNextProcId ?: 0))"
_LIVE_FACTORY = (
    f"isString(JobMaterializeDigestFile) && (ProcId ?: -1) < 0 && {_LEFT_TO_MATERIALIZE} > 0"
    " && member(JobMaterializePaused ?: 0, {0, 1})"
)


class Location(NamedTuple):
    address: str
    version: str


# Jobs that are alike: their user, their JobStatus, and the answer to each test asked about.
Group = tuple[str, int, tuple[bool, ...]]


def count_jobs(schedd: Location, where: str, tests: Sequence[str]) -> Counter[Group]:
    """Count inside the schedd, with one GroupBy query.

    The schedd applies `where` to the jobs and again to the rows, which hold only User, JobStatus and
    what the tests read. So `where` may read another attribute only if it holds when that is undefined.
    """
    return _count(schedd, where, tests, status="JobStatus", size="JobCount", options=_GROUP_BY)


def count_unmaterialized(schedd: Location, where: str, tests: Sequence[str]) -> Counter[Group]:
    """Jobs that factories have yet to make, judged by their cluster's ad. Their status is 0."""
    where = f"{_LIVE_FACTORY} && ({where})"
    return _count(schedd, where, tests, status="0", size=_LEFT_TO_MATERIALIZE, options=_CLUSTER_ADS | _NO_JOB_ADS)


def count_by(schedd: Location, where: str, expressions: Sequence[str], most: int) -> Iterator[tuple[int, list[Any]]]:
    """For up to `most` groups of like jobs, how many they are and each expression's value."""
    trees = [classad2.ExprTree(each) for each in expressions]
    for row in _once_each(_query(schedd, where, attributes_of(where, *expressions), most, _GROUP_BY)):
        yield row["JobCount"], [_value(tree, row) for tree in trees]


def _value(tree: classad2.ExprTree, row: classad2.ClassAd) -> str | float | None:
    try:
        value = tree.eval(row)
    except UnicodeError:  # a file's name may be any bytes
        return None
    return value if type(value) in (str, int, float, bool) else None


def _query(schedd: Location, where: str, projection: list[str], most: int, options: int) -> list[classad2.ClassAd]:
    identity.regain_root()
    location = classad2.ClassAd({"MyAddress": schedd.address, "CondorVersion": schedd.version})
    return list(htcondor2.Schedd(location).query(where, projection, limit=most, opts=options))


def _once_each(groups: list[classad2.ClassAd]) -> list[classad2.ClassAd]:
    """Each time that its socket fills up, a schedd sends the row in hand a second time."""
    return list({row["Id"]: row for row in groups}.values())


def _count(schedd: Location, where: str, tests: Sequence[str], status: str, size: str, options: int) -> Counter[Group]:
    # One evaluation per row, to a string: 23.9's bindings do not evaluate the members of a list.
    answers = "".join(f"int({is_true(test)}), " for test in tests)
    describe = classad2.ExprTree(f'strcat({size}, " ", {status}, " ", {answers}" ", {USER})')
    projection = [name for name in attributes_of("User", status, size, *tests) if name != "JobCount"]
    rows = _query(schedd, where, projection, MOST_GROUPS + 1, options)
    if len(rows) > MOST_GROUPS:
        raise PoolwatchError(
            f"its jobs fall into over {MOST_GROUPS:,} groups: a constraint reads an attribute that differs per job"
        )
    counts: Counter[Group] = Counter()
    for row in _once_each(rows) if options == _GROUP_BY else rows:
        jobs, job_status, passed, user = describe.eval(row).split(" ", 3)
        counts[user, int(job_status), tuple(answer == "1" for answer in passed)] += int(jobs)
    return counts
