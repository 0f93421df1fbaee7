"""poolwatch share [USER|GROUP]..."""

from __future__ import annotations

import argparse
import getpass

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_pool, seconds
from poolwatch.output import print_json


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "share",
        help="who has the pool, and who is next",
        description="Shows each user's place, share and priority, and each group's quota, as the negotiator has them.",
        allow_abbrev=False,
    )
    parser.add_argument("words", nargs="*", metavar="USER|GROUP", help="such as alice (default: all who have jobs)")
    add_pool(parser)
    parser.add_argument("--timeout", type=seconds, default=60, metavar="S", help="for each query (default: 60)")
    parser.set_defaults(run=_show)


def _show(args: argparse.Namespace) -> int:
    from poolwatch.jobs.selection import Selection
    from poolwatch.share import survey, text

    known, problems = survey.read(Selection(pool=args.pool, all_users=True, timeout=args.timeout), args.words)
    found = survey.survey(known, args.words)
    if args.json:
        print_json({**found, "problems": [": ".join(each) for each in problems.items()]})
    else:
        own = found["users"] if args.words else survey.survey(known, [getpass.getuser()])["users"]
        print(text.render(found, own), flush=True)
    cron_actions.warn(problems)
    return 1 if problems else 0
