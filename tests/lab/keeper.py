"""Holds the pool's namespaces open from outside, and tidies up when the pool or its owner ends."""

import argparse
import os
import select
import shutil
import signal
import subprocess
import sys

from . import cgroups
from .topology import STATE
from .waiting import wait_for


def tidy():
    """Remove the two things that live outside the namespaces."""

    def cgroups_are_gone():
        try:
            cgroups.remove()
        except OSError:  # busy until the kernel has ended the last process in them
            return False
        return True

    wait_for(cgroups_are_gone, "the pool's processes to end")
    shutil.rmtree(STATE, ignore_errors=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--owner", type=int)
    known, for_machines = parser.parse_known_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # --pdeathsig and --kill-child carry even a SIGKILL of the keeper down to the pool.
    unshare = "setpriv --pdeathsig KILL unshare --mount --net --pid --mount-proc --kill-child"
    pool = subprocess.Popen([*unshare.split(), sys.executable, "-m", "lab.machines", *for_machines])
    try:
        (STATE / "namespaces").symlink_to(f"/proc/{pool.pid}/ns")
        select.select([os.pidfd_open(pid) for pid in (pool.pid, known.owner) if pid], [], [])
    finally:
        pool.kill()
        pool.wait()
        tidy()


if __name__ == "__main__":
    main()
