"""Which hosts the test pool has, and where it keeps its files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

DOMAIN = "pool.test"
SUBNET = "192.0.2"  # reserved for documentation, and only ever used inside the pool's namespaces
USERS = ("alice", "bob")
SUITES = {"23": "trixie", "25": "sid"}
RUNS_CRONIE = ("cm",)  # as EL does; the others have Debian's cron
CAN_ENFORCE = ("ep1", "ap2")  # these get cgroup controllers, where the machine has them

# Every host has this directory, and in it small file systems of their own.
SHARED = "/shared"
VOLUMES = [f"{SHARED}/volume{number}" for number in (1, 2, 3)]
VOLUME_MIB = 1000
ON_DISK = "/disk"  # of the hosts that can enforce. All their other files are in memory, and count as such.

STARTUP = Path(__file__).with_name("startup")
CACHE = Path("/var/cache/poolwatch-lab")
STATE = Path("/var/lib/poolwatch-lab")
PID_FILE = STATE / "pid"
SSH = STATE / "ssh"


class LabError(Exception):
    """The pool cannot do what was asked; the message says what to change."""


@dataclass(frozen=True)
class Host:
    name: str
    role: str
    number: int
    condor: str = "23"

    @property
    def fqdn(self):
        return f"{self.name}.{DOMAIN}"

    @property
    def address(self):
        return f"{SUBNET}.{self.number}"


SMALL = (
    Host("cm", "central_manager", 10),
    Host("ap1", "submit", 21),
    Host("ap2", "submit", 22, "25"),
    Host("ep1", "execute", 31),
)
FULL = (
    *SMALL,
    Host("cm2", "standby_manager", 11, "25"),
    Host("ep2", "execute", 32),
    Host("ce1", "compute_entrypoint", 41),
)


def hosts(full=False):
    """The pool's hosts. LAB_CONDOR=25 puts all of them on HTCondor 25."""
    chosen = FULL if full else SMALL
    version = os.environ.get("LAB_CONDOR") or "mixed"
    if version == "25":
        return tuple(replace(host, condor="25") for host in chosen)
    if version != "mixed":
        raise LabError(f"LAB_CONDOR is {version!r}: set it to 25, or leave it unset for the mixed pool")
    return chosen
