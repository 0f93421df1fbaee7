"""Which jobs were asked about, and how long their schedd may take. Jobs are named as for condor_q."""

from __future__ import annotations

import getpass
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID
from poolwatch.spelling import did_you_mean, nearest


@dataclass(frozen=True)
class Selection:
    words: Sequence[str] = ()  # job ids, cluster ids, owners, and users as owner@domain
    constraints: Sequence[str] = ()
    schedd: str | None = None
    pool: str | None = None
    all_users: bool = False
    all_schedds: bool = False
    timeout: float = tools.TIMEOUT  # of each query
    deadline: float = math.inf  # of them all, on the monotonic clock

    @classmethod
    def of_all(cls, schedd: str | None = None, pool: str | None = None, timeout: float = tools.TIMEOUT) -> Selection:
        return cls(schedd=schedd, pool=pool, all_users=True, timeout=timeout)

    @property
    def place(self) -> list[str]:
        return [*tools.option("-name", self.schedd), *tools.option("-pool", self.pool)]

    @property
    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise tools.ToolError("it was not asked before the deadline")
        return min(self.timeout, left)

    @property
    def is_by_id(self) -> bool:
        return bool(self.words) and all(map(JOB_ID.fullmatch, self.words))

    @property
    def has_ids(self) -> bool:
        return any(map(JOB_ID.fullmatch, self.words))

    @property
    def named(self) -> Sequence[str]:
        """By default one's own jobs, and for root everyone's."""
        return self.words or ([] if self.all_users or getpass.getuser() == "root" else [getpass.getuser()])

    def tests(self, words: Sequence[str]) -> list[str]:
        """In ClassAds: any of these words, and each constraint."""
        either = [" || ".join(map(_test_of, words))] if words else []
        return [f"({' '.join(each.splitlines())})" for each in (*either, *self.constraints)]

    @property
    def narrowing(self) -> list[str]:
        """The tests that leave out some of an owner's jobs."""
        return self.tests(self.words if self.has_ids else ())

    def names(self, owner: str | None, user: str | None, job_id: str) -> bool:
        """What `tests(named)` says of the words, for a job that no schedd has tested."""
        own = (owner or "").lower(), (user or "").lower(), job_id, job_id.partition(".")[0]
        return not self.spellings or not self.spellings.isdisjoint(own)

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Names in lower case, and ids with no zeros before them."""
        return frozenset(
            ".".join(str(int(part)) for part in word.split(".")) if JOB_ID.fullmatch(word) else word.lower()
            for word in self.named
        )

    def users_not_among(self, users: Iterable[str]) -> list[str]:
        """Of those that the words name. A user may be given with a domain, or as a bare owner."""
        known = {each.lower() for user in users for each in (user, user.partition("@")[0])}
        return [word for word in dict.fromkeys(self.words) if not JOB_ID.fullmatch(word) and word.lower() not in known]


def no_jobs_of(user: str, known: Sequence[str]) -> str:
    """A sentence for a user who is not among the known ones."""
    owner, at, _ = user.partition("@")
    near = nearest(owner, (each.partition("@")[0] for each in known))  # a domain would make any two look alike
    meant = [each if at else near for each in known if each.partition("@")[0] == near]
    return f"No jobs of user {user}{did_you_mean(min(meant, default=None))}"


def _test_of(word: str) -> str:
    if not JOB_ID.fullmatch(word):
        return f"{'User' if '@' in word else 'Owner'} == {tools.quote(word)}"
    return " && ".join(f"{name} == {int(each)}" for name, each in zip(("ClusterId", "ProcId"), word.split(".")))
