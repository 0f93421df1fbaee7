"""Count a schedd's held jobs by kind, inside the schedd."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from poolwatch.condor import schedd
from poolwatch.condor.expressions import is_true
from poolwatch.condor.job_codes import HELD
from poolwatch.jobs import hold_kinds, job

# A reason that names a slot or a file makes a group of each job. The jobs beyond so many are not classified.
MOST_REASONS, UNCLASSIFIED = 10_000, "unclassified"

_IS_HELD, _IS_VAGUE = f"JobStatus == {HELD}", is_true(hold_kinds.NEEDS_MORE_THAN_CODES)


def by_user_and_kind(location: schedd.Location) -> dict[str, dict[str, int]]:
    """Most holds are told by their codes. Only the others are grouped by all that tells a kind."""
    kinds: dict[str, Counter[str]] = {}
    vague: Counter[str] = Counter()
    for jobs, user, is_vague, kind in _groups(location, _IS_HELD, hold_kinds.CODE_FIELDS, schedd.MOST_GROUPS):
        if is_vague:
            vague[user] += jobs
        else:
            kinds.setdefault(user, Counter())[kind] += jobs
    where = f"{_IS_HELD} && {_IS_VAGUE}"
    groups = list(_groups(location, where, hold_kinds.KIND_FIELDS, MOST_REASONS)) if vague else []
    for jobs, user, _, kind in groups:
        kinds.setdefault(user, Counter())[kind] += jobs
        vague[user] -= jobs
    if (
        len(groups) > MOST_REASONS / 2
    ):  # rows that come twice count against the limit. With fewer, the rest were released
        for user, jobs in (+vague).items():
            kinds.setdefault(user, Counter())[UNCLASSIFIED] = jobs
    return {user: dict(counts) for user, counts in kinds.items()}


def _groups(location: schedd.Location, where: str, fields: Sequence[str], most: int) -> Iterator[tuple[Any, ...]]:
    expressions = [schedd.USER, _IS_VAGUE, *(job.EXPRESSIONS[name] for name in fields)]
    for jobs, (user, is_vague, *values) in schedd.count_by(location, where, expressions, most):
        known = {name: value for name, value in zip(fields, values) if value is not None}
        yield jobs, user, is_vague, hold_kinds.kind_of(job.job_with(**known))
