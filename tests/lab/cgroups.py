"""The pool's cgroups: one for each container's systemd, and version 1 controllers in which HTCondor can limit jobs."""

import os
from contextlib import suppress
from pathlib import Path

from .topology import STATE

ROOT = Path("/sys/fs/cgroup")
NAME = "poolwatch-lab"

# Each controller under the name by which HTCondor looks for it. Where cpu is mounted apart, jobs get no CPU shares.
CONTROLLERS = {"memory": "memory", "cpuacct": "cpu,cpuacct", "freezer": "freezer", "devices": "devices"}
LENT_AT = "/cgroups"  # in a container

# HTCondor sees those controllers alone, while the container's systemd keeps its version 2.
DROP_IN = "/etc/systemd/system/condor.service.d/cgroups.conf"
FOR_CONDOR = f"[Service]\nTemporaryFileSystem={ROOT}\n" + "".join(
    f"BindPaths={LENT_AT}/{controller}:{ROOT}/{name}\n" for controller, name in CONTROLLERS.items()
)

# The process that ends the pool may be in another cgroup than the one that began it.
_MADE = STATE / "cgroups"
_WHY_NOT = STATE / "no-cgroups"


def _tops():
    unified_only = (ROOT / "cgroup.procs").exists()
    hierarchies = [ROOT] if unified_only else [ROOT / "unified", ROOT / "systemd"]
    return [hierarchy / NAME for hierarchy in hierarchies if hierarchy.is_dir()]


def below_own(membership):
    """From a process's `cgroup` file: where the pool's sub-group goes, for each controller of version 1."""
    lines = (line.split(":", 2) for line in membership.splitlines())
    own = {controller: path for _, controllers, path in lines for controller in controllers.split(",")}
    return {each: ROOT / each / own[each].lstrip("/") / NAME for each in CONTROLLERS if each in own}


def lend(name):
    """New sub-groups of this process's own cgroups for a host, by controller. Empty if the machine gives none."""
    tops = below_own(Path("/proc/self/cgroup").read_text())
    if missing := [controller for controller in CONTROLLERS if controller not in tops]:
        _WHY_NOT.write_text(f"this machine has no cgroup version 1 controller for {', '.join(missing)}")
        return {}
    _MADE.write_text("".join(f"{top}\n" for top in tops.values()))
    try:
        for top in tops.values():
            top.mkdir(exist_ok=True)
            (top / name).mkdir(exist_ok=True)
    except OSError as error:
        _WHY_NOT.write_text(f"this machine refuses a cgroup: {error}")
        return {}
    return {controller: top / name for controller, top in tops.items()}


def why_not_enforced():
    """Empty if the running pool can limit jobs."""
    return _WHY_NOT.read_text() if _WHY_NOT.exists() else ""


def join(name, lent):
    """They become the root of the container's cgroup namespace, so it sees nothing above them."""
    for group in (*(top / name for top in _tops()), *lent.values()):
        group.mkdir(parents=True, exist_ok=True)
        (group / "cgroup.procs").write_text("0")


def present():
    try:
        made = _MADE.read_text().splitlines()
    except FileNotFoundError:
        made = []
    tops = {*_tops(), *map(Path, made), *below_own(Path("/proc/self/cgroup").read_text()).values()}
    return [Path(directory) for top in tops for directory, _, _ in os.walk(top)]


def thaw():
    """A suspended job cannot die while it is frozen, and the pool cannot end before it."""
    for directory in present():
        with suppress(FileNotFoundError), (directory / "freezer.state").open("r+") as state:
            state.write("THAWED")


def remove():
    thaw()
    for directory in sorted(present(), reverse=True):
        directory.rmdir()
