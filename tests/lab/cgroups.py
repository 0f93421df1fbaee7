"""Each container's systemd needs a cgroup of its own, on hosts with or without systemd."""

import os
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


def _tops():
    unified_only = (ROOT / "cgroup.procs").exists()
    hierarchies = [ROOT] if unified_only else [ROOT / "unified", ROOT / "systemd"]
    return [hierarchy / "poolwatch-lab" for hierarchy in hierarchies if hierarchy.is_dir()]


def join(name):
    for top in _tops():
        (top / name).mkdir(parents=True, exist_ok=True)
        (top / name / "cgroup.procs").write_text("0")


def present():
    return [Path(directory) for top in _tops() for directory, _, _ in os.walk(top)]


def remove():
    for directory in sorted(present(), reverse=True):
        directory.rmdir()
