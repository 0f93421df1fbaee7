"""The command line: argument parsing and printing only.

Each command imports its machinery when it runs, so that --help and --version need no HTCondor.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys

from poolwatch.cli import ads, health
from poolwatch.errors import PoolwatchError
from poolwatch.installation import release


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="poolwatch", description="Monitoring for an HTCondor pool.")
    parser.add_argument("--version", action="version", version=f"poolwatch {release()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (ads, health):
        command.register(commands.add_parser)
    args = parser.parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except PoolwatchError as error:
        print(f"poolwatch: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's own last flush fails too
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
