"""poolwatch usage [JOB|USER]... | publish | check | withdraw"""

from __future__ import annotations

import argparse
import gc
import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_selection, moment, selection_of
from poolwatch.output import print_json, table
from poolwatch.units import size

if TYPE_CHECKING:
    from poolwatch.usage.reading import Reader

ACTIONS = ("publish", "check", "withdraw")

_WEEK = 7 * 86400


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "usage",
        help="what finished jobs asked for and used, and what to ask for next time",
        description="Jobs are selected as condor_q selects them: by default, your own.",
        epilog="`poolwatch usage publish` is the cron job that publishes each user's totals.",
        allow_abbrev=False,
    )
    add_selection(parser)
    since = "jobs that ended since, such as 12h or 2026-01-31 (default: 7d, or all of a --file)"
    parser.add_argument("-since", "--since", type=moment, metavar="WHEN", help=since)
    parser.add_argument("-until", "--until", type=moment, metavar="WHEN", help="and before (default: now)")
    by = "owner (the default), batch, executable, group, machine, or a recorded slot attribute"
    parser.add_argument("--by", default="owner", metavar="KEY", help=by)
    saved = "a history, an event log, what condor_history -long or -json printed, or CSV"
    parser.add_argument("-file", "--file", action="append", default=[], type=Path, metavar="F", help=saved)
    parser.add_argument("--csv", action="store_true", help="print CSV, a row for each group")
    parser.add_argument("--html", type=Path, metavar="OUT", help="also write a self-contained page")
    parser.set_defaults(run=_show)


def register_actions(add_command: AddCommand) -> None:
    """argparse cannot take either an action or a list of jobs, so this stands in for `register`."""
    cron_actions.add_actions(add_command("usage").add_subparsers(required=True).add_parser, "usage", _publish, _check)


class _Progress:
    """On a terminal, once a read has taken a second."""

    def __init__(self) -> None:
        self.reader: Reader | None = None
        self._read, self._due, self._has_shown = 0, time.monotonic() + 1, False

    def __call__(self, more: int) -> None:
        self._read += more
        if time.monotonic() > self._due and sys.stderr.isatty():
            whole = f" of {size(self.reader.size)}" if self.reader and self.reader.size else ""
            print(f"\rRead {size(self._read)}{whole} of history\x1b[K", end="", file=sys.stderr, flush=True)
            self._due, self._has_shown = time.monotonic() + 0.2, True

    def clear(self) -> None:
        print("\r\x1b[K" * self._has_shown, end="", file=sys.stderr, flush=True)


def _refuse_mistakes(args: argparse.Namespace) -> None:
    from poolwatch import pages

    if args.json and args.csv:
        args.usage_error("give --json or --csv, not both")
    if args.until and args.until <= (args.since or 0):
        args.usage_error("--until must be later than --since")
    if args.file and (args.name or args.pool or args.all_schedds):
        args.usage_error("--file reads no schedd: leave out -name, -pool and -global")
    pages.check_name(args.html, "usage.html")


def _show(args: argparse.Namespace) -> int:
    from poolwatch import pages
    from poolwatch.condor import largest_slot
    from poolwatch.usage import page, report, text
    from poolwatch.usage.reading import Reader
    from poolwatch.usage.tally import Grouping, Tally

    _refuse_mistakes(args)
    since = args.since or (0 if args.file else max((args.until or time.time()) - _WEEK, 1))
    files, tally, progress = list(dict.fromkeys(args.file)), Tally(Grouping.by(args.by), bool(args.html)), _Progress()
    tally.until = args.until or math.inf
    reader = progress.reader = Reader(selection_of(args), since, files, tally, progress)
    gc.set_threshold(100_000)  # reading makes millions of tuples, and no cycles
    try:
        reader.read()
    finally:
        progress.clear()
    largest = largest_slot.Largest if files else largest_slot.on_demand(args.pool)  # a file may be of another pool
    data = report.as_data(tally, since, reader.history_begins, largest, reader.problems)
    if args.html:
        pages.write(args.html, page.as_html(data, tally, largest))
    if args.json:
        print_json(data)
    else:
        print(report.as_csv(data) if args.csv else text.summary(data) + "\n", end="", flush=True)
    if args.csv and tally.damaged:
        print(f"poolwatch: damaged records that were skipped: {tally.damaged}", file=sys.stderr)
    cron_actions.warn(reader.problems)
    if args.words and not reader.problems and (tally.grouping.key == "owner" or not tally.groups):
        from poolwatch.cli import users

        users.warn_of_unknown("usage", selection_of(args), tally.groups, files)
    return 1 if reader.problems else 0


def _publish(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings
    from poolwatch.condor import collector
    from poolwatch.usage import publish

    if not args.dry_run:
        return cron_actions.run_cycle(
            "usage", lambda cycle: publish.publish(cycle, interval_settings.load("usage", args.config)), args.json
        )
    found = publish.find(collector.own())
    if args.json:
        print_json({"ads": found.ads})
    else:
        columns = [
            "User",
            "ScheddName",
            "JobsLastDay",
            "JobsLastWeek",
            "CoreHoursRequestedLastWeek",
            "CoreHoursUsedLastWeek",
        ]
        print(table(columns, [[ad.get(name) for name in columns] for ad in found.ads]))
    cron_actions.warn(found.problems)
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch import interval_settings

    return cron_actions.print_settings(interval_settings.load("usage", args.config), args.json)
