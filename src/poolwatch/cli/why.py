"""poolwatch why [JOB|USER]..."""

from __future__ import annotations

import argparse
import gc
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_selection, moment, seconds, selection_of
from poolwatch.output import print_json

if TYPE_CHECKING:
    from poolwatch.jobs.selection import Selection


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "why",
        help="why jobs are held, idle or failing, and what to do",
        description="Jobs are selected as condor_q selects them: by default, your own. No job is changed.",
        allow_abbrev=False,
    )
    add_selection(parser)
    since = "jobs that ended badly since, such as 12h or 2026-01-31 (default: 1d, or ever for a JOB)"
    parser.add_argument("-since", "--since", type=moment, metavar="WHEN", help=since)
    parser.add_argument("--full", action="store_true", help="every cause and every command, however many")
    parser.add_argument("--timeout", type=seconds, default=120, metavar="S", help="for each query (default: 120)")
    parser.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> int:
    from poolwatch.why import text
    from poolwatch.why.survey import survey

    gc.set_threshold(100_000)  # reading makes millions of tuples, and no cycles
    found = survey(replace(selection_of(args), timeout=args.timeout), args.since, _advice)
    if args.json:
        print_json(found.as_data())
    else:
        print(text.render(found, args.full), flush=True)
    cron_actions.warn(found.problems)
    return 1 if found.problems else 0


def _advice(owner: Selection) -> list[dict[str, Any]]:
    from poolwatch.usage import recent_advice

    return recent_advice.of_schedd(owner, must_be_whole=True)
