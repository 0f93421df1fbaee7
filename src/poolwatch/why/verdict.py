"""What is found of a group of like idle jobs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from poolwatch.why.idle_jobs import Alike


class Verdict(NamedTuple):
    """Jobs with one kind and one key share a cause. Wording it can be slow, so that is done once for them all."""

    kind: str
    key: object
    word: Callable[[list[Alike]], tuple[str, str]]
    edit: tuple[str, int] | None = None
    is_final: bool = False  # the jobs can never start as they are
