"""The command line: argument parsing and printing only.

Each command imports its machinery when it runs, so that --help and --version need no HTCondor.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys

from poolwatch.cli import ads, health, history, limits, load
from poolwatch.cli.output import printable
from poolwatch.errors import PoolwatchError
from poolwatch.installation import release


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="poolwatch", description="Monitoring for an HTCondor pool.")
    parser.add_argument("--version", action="version", version=f"poolwatch {release()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["load"] and words[1:2] in ([action] for action in load.ACTIONS):
        load.register_actions(commands.add_parser)
    else:
        for command in (load, history, ads, limits, health):
            command.register(commands.add_parser)
    args, rest = parser.parse_known_args(words)
    if rest and (not hasattr(args, "words") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # condor_q takes jobs both before and after its options
        args.words += rest
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except PoolwatchError as error:
        print(printable(f"poolwatch: {error}"), file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's own last flush fails too
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(printable(f"poolwatch: {error.filename or 'error'}: {error.strerror}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
