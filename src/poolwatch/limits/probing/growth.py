"""Decide how much a run of a job has added to its directory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from poolwatch.limits.claims import Claim
from poolwatch.limits.probing.directory_scan import File


class Baseline(NamedTuple):
    """The files that were not known to be the run's own when it was first seen."""

    taken: float
    sizes: dict[str, int]  # by inode, as JSON keeps it


def _is_new(file: File, started: float) -> bool:
    return file.born is not None and file.born >= started


def baseline(files: Mapping[int, File], started: float, now: float) -> Baseline:
    return Baseline(now, {str(inode): file.size for inode, file in files.items() if not _is_new(file, started)})


def written(files: Mapping[int, File], started: float, before: Baseline) -> int:
    """New files, and the growth of old ones, less what the run freed. An old file that is moved in is neither."""

    def counts(inode: int, file: File) -> bool:
        appeared_since = file.born is None and file.modified >= before.taken
        return str(inode) in before.sizes or _is_new(file, started) or appeared_since

    return max(0, sum(file.size for inode, file in files.items() if counts(inode, file)) - sum(before.sizes.values()))


def sharing_a_directory(claims: Sequence[Claim]) -> set[str]:
    """Runs whose directory is, holds or lies in another's. Nobody can tell which of them wrote a file."""
    paths = {claim.run: PurePosixPath(claim.directory) for claim in claims if claim.directory}
    named = Counter(paths.values())
    holding = {parent for path in named for parent in path.parents}
    return {
        run
        for run, path in paths.items()
        if named[path] > 1 or path in holding or any(parent in named for parent in path.parents)
    }
