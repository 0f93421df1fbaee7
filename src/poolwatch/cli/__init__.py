"""The command line: argument parsing and printing only."""

from __future__ import annotations

import argparse
import signal
import sys

from poolwatch import ending
from poolwatch.cli import streams
from poolwatch.cli.parser import actions_of, parser_for
from poolwatch.errors import PoolwatchError


def main(argv: list[str] | None = None) -> int:
    with ending.orderly():
        return _run(sys.argv[1:] if argv is None else argv)


def _run(words: list[str]) -> int:
    try:
        with streams.checked():
            args = _parse(words)
            status: int = args.run(args)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (PoolwatchError, OSError) as error:
        from poolwatch.output import printable

        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        if not getattr(error, "already_mailed", False):
            print(printable(f"poolwatch: {message}"), file=sys.stderr)
        return 1
    return status


def _topic(words: list[str]) -> list[str]:
    """The command and its action. Any further word could be taken for a program to run."""
    command = parser_for(words[:1]).commands.get(words[0]) if words else None
    return words[:2] if command and (command.commands or actions_of(words[0])) else words[:1]


def _parse(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["--complete"]:
        from poolwatch.cli import completion

        return argparse.Namespace(run=lambda _: completion.answer())
    if words[:1] in ([], ["help"]):
        words = [*_topic([word for word in words if word.isalpha() and word != "help"]), "--help"]
    args = argparse.Namespace()
    rest = parser_for(words).parse_known_args(words, args)[1]
    if hasattr(args, "passed_on"):
        args.passed_on = rest
    elif hasattr(args, "words"):  # condor_q takes jobs both before and after its options
        args.words += rest
    elif rest:
        from poolwatch.cli import habits

        meant = habits.action_meant(rest[0], words[0], actions_of(words[0]))
        args.usage_error(f"unrecognized arguments: {' '.join(rest)}{meant}")
    for constraint in getattr(args, "constraint", ()):
        from poolwatch.jobs.sources import query

        query.check_constraint(constraint)
    return args
