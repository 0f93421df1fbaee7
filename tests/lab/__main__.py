"""python -m lab up | down | ssh HOST [COMMAND]"""

import argparse
import os
import sys

from . import pool
from .topology import SSH, LabError


def main():
    parser = argparse.ArgumentParser(prog="python -m lab", description="The test pool. LAB_CONDOR=25 makes it all 25.")
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="boot the pool")
    up.add_argument("--full", action="store_true", help="add a second central manager and execute point, and a CE")
    up.add_argument("--owner", type=int, metavar="PID", help="end the pool when this process ends")
    commands.add_parser("down", help="end the pool and remove all but the cached images")
    ssh = commands.add_parser("ssh", help="log in to a host as root")
    ssh.add_argument("host")
    ssh.add_argument("words", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    if args.command == "up":
        pool.up(args.full, args.owner)
    elif args.command == "down":
        pool.down()
    elif os.geteuid() or not pool.keeper_pid():
        raise LabError("no test pool is running, or you are not root: start one with `sudo make demo`")
    else:
        os.execv(SSH, [SSH, args.host, *args.words])


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"lab: {error}")
