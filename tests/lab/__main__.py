"""python -m lab images | up | down"""

import argparse
import sys

from . import images, pool
from .meddling import hurry_cron, keep_bytecode
from .sites import SITES, USUAL
from .topology import LabError, hosts


def main():
    parser = argparse.ArgumentParser(prog="python -m lab", description="The test pool. LAB_CONDOR=25 makes it all 25.")
    commands = parser.add_subparsers(dest="command", required=True)
    up = commands.add_parser("up", help="boot the pool")
    up.add_argument("--full", action="store_true", help="add a second central manager and execute point, and a CE")
    up.add_argument("--site", choices=SITES, default=USUAL, help="how HTCondor is secured and configured")
    up.add_argument("--owner", type=int, metavar="PID", help="end the pool when this process ends")
    up.add_argument(
        "--hurry", action="store_true", help="make cron's minute take 10 s, and Ansible's modules start sooner"
    )
    commands.add_parser("down", help="end the pool and remove all but the cached images")
    commands.add_parser("images", help="build the images that are not cached yet")
    args = parser.parse_args()
    if args.command == "up":
        pool.up(args.full, args.owner, args.site)
        for host in hosts(args.full) if args.hurry else ():
            hurry_cron(pool.Shell(host.name))
            keep_bytecode(pool.Shell(host.name))
    elif args.command == "down":
        pool.down()
    else:
        images.ensure({host.condor for host in hosts()})


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"lab: {error}")
