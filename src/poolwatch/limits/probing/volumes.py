"""Probe one volume. This can hang: call it in a worker."""

from __future__ import annotations

import fcntl
import math
import os
import pwd
import re
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from poolwatch import storage
from poolwatch.condor import collector
from poolwatch.condor.collector import Ad
from poolwatch.errors import DiskFullError, PoolwatchError
from poolwatch.installation import STATE_DIR
from poolwatch.limits.claims import Claim
from poolwatch.limits.probing import arithmetic, directory_scan, growth
from poolwatch.limits.probing.directory_scan import NoCreditError
from poolwatch.limits.probing.growth import Baseline
from poolwatch.limits.settings import Limit, Volume
from poolwatch.publishing.heartbeat import one_line
from poolwatch.workers import call_within

MOST_DOUBTS = 20


def probe(volume: Volume, claims: Sequence[Claim], timeout: float, remember: bool) -> Ad:
    if remember:
        _be_the_only_probe(volume)
    written: dict[str, int] = {}
    doubts: dict[str, str] = {}
    if volume.policy == "measured":
        written, doubts = _walk_all(volume, claims, collector.uid_domain(), time.monotonic() + timeout / 2, remember)
    # Only now: what is written during the walk then lowers the free space and earns nothing, never the reverse.
    free = _free_bytes(volume) // volume.unit
    claimed = int(sum(claim.amount for claim in claims))
    earned = [(claim.amount, written.get(claim.run, 0) // volume.unit) for claim in claims]
    credit = arithmetic.credit(earned, volume.max_credit)
    limit = arithmetic.space_limit(free, arithmetic.added_space(volume.policy, claimed, credit), volume.reserve)
    figures: Ad = {"Limit": limit, "Free": free, "Claimed": claimed}
    if volume.policy == "measured":
        figures["Credit"] = credit
        figures["Claims"] = [[claim.run, math.ceil(claim.amount)] for claim in claims]
        figures["Doubts"] = [one_line(f"{run.split()[1]}: {why}") for run, why in doubts.items()][:MOST_DOUBTS]
    return figures


def require_paths(limits: Sequence[Limit], deployed: Sequence[Volume]) -> None:
    """A new volume's paths must exist. One that is in use may be away for now, and its probe says so."""
    known = {path for volume in deployed for path in (volume.path, volume.mount_point)}
    for volume in (limit for limit in limits if isinstance(limit, Volume)):
        for path in sorted({volume.path, volume.mount_point} - known):
            if call_within(5, partial(os.path.isdir, path)) is False:
                raise PoolwatchError(
                    f"poolwatch_limits_volumes: {volume.name}: this host has no directory {path}. Correct the path,"
                    " or name the host that has it in `host`"
                )


def _be_the_only_probe(volume: Volume) -> None:
    """A dead file system can hold a process past any signal. One such process is enough, not one a minute."""
    with storage.writing_in(STATE_DIR):
        held_until_exit = os.open(STATE_DIR / f"limits-{volume.name}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(held_until_exit, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        raise PoolwatchError(
            f"an earlier probe of {volume.path} still hangs: check that file system and its server"
        ) from error


def _free_bytes(volume: Volume) -> int:
    try:
        space = os.statvfs(volume.path)  # first, since it wakes an automounter
    except OSError as error:
        raise PoolwatchError(f"cannot read {volume.path}: {error.strerror}") from error
    mounts = [line.split() for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).split("\n") if line]
    points = {
        re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), mount[1]) for mount in mounts if mount[2] != "autofs"
    }
    if os.path.realpath(volume.mount_point) not in points:
        raise PoolwatchError(
            f"nothing is mounted on {volume.mount_point}: mount it, or set mount_point to the one that holds it"
        )
    return space.f_bavail * space.f_frsize


def _owner(claim: Claim, uid_domain: str) -> int:
    name, _, domain = (claim.user or "").rpartition("@")
    try:
        if domain.lower() == uid_domain.lower():
            return pwd.getpwnam(name).pw_uid
    except (KeyError, ValueError):
        pass
    raise NoCreditError(f"{claim.user} is not a user of the probing host")


def _walk_all(
    volume: Volume, claims: Sequence[Claim], uid_domain: str, deadline: float, remember: bool
) -> tuple[dict[str, int], dict[str, str]]:
    """The bytes that each run has written, and why others earn nothing."""
    memory_file = STATE_DIR / f"limits-{volume.name}-memory.json"
    memory = storage.load(memory_file) or {"baselines": {}, "shared": []}
    runs = {claim.run: claim for claim in claims if claim.started}
    baselines = {run: Baseline(*stored) for run, stored in memory["baselines"].items() if run in runs}
    # For the rest of the run: the files of a job that has left would pass for those of one that stays.
    shared = growth.sharing_a_directory(list(runs.values())) | (set(memory["shared"]) & set(runs))
    written, doubts, counted = {}, {}, set[int]()
    for position, (run, claim) in enumerate(runs.items()):
        try:
            if not claim.directory:
                raise NoCreditError("it names no PoolwatchOutputDir")
            if run in shared:
                raise NoCreditError("it shares its directory with another job")
            # One huge directory may take half of the time that is left, and no more.
            allowed = (deadline - time.monotonic()) / min(len(runs) - position, 2)
            started, owner = claim.started or 0, _owner(claim, uid_domain)
            files = directory_scan.files_of(volume.path, claim.directory, owner, started, time.monotonic() + allowed)
            before = baselines.setdefault(run, growth.baseline(files, started, time.time()))
            written[run] = growth.written({i: f for i, f in files.items() if i not in counted}, started, before)
            counted.update(files)
        except NoCreditError as reason:
            doubts[run] = str(reason)
    try:
        if remember:
            storage.save(memory_file, {"baselines": baselines, "shared": sorted(shared)})
    except DiskFullError as error:  # the next probe would not know which files were there before
        return {}, dict.fromkeys(runs, str(error))
    return written, doubts
