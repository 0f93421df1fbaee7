"""poolwatch load [JOB|USER]... | publish | check | withdraw"""

from __future__ import annotations

import argparse
import sys
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand, add_selection, seconds, selection_of
from poolwatch.errors import PoolwatchError
from poolwatch.load import table as load_table
from poolwatch.output import print_json, printable, table, wants_colour

if TYPE_CHECKING:
    from poolwatch.jobs.selection import Selection
    from poolwatch.load.job_load import JobLoad

ACTIONS = ("publish", "check", "withdraw")

_ORDERS = ("owner", "job", "cores", "memory", "gpus", "idle-cores", "idle-memory", "idle-gpus", "run", "waste")
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "load",
        help="what each running job uses right now",
        description="Jobs are selected as condor_q selects them: by default, your own.",
        epilog="`poolwatch load publish` is the cron job that finds stalled and wasteful jobs.",
        allow_abbrev=False,
    )
    add_selection(parser)
    parser.add_argument("--direct", action="store_true", help="ask the execute points for up-to-the-second figures")
    parser.add_argument("--timeout", type=seconds, default=5, metavar="S", help="how long --direct waits (default: 5)")
    parser.add_argument("--stalled", action="store_true", help="only stalled jobs: by default, the whole pool's")
    parser.add_argument(
        "--wasteful", action="store_true", help="only wasteful jobs, the worst first: by default, the whole pool's"
    )
    parser.add_argument("--sort", choices=_ORDERS, metavar="KEY", help=f"one of {', '.join(_ORDERS)}")
    parser.add_argument("--watch", action="store_true", help="show it again and again, until interrupted")
    parser.add_argument("--interval", type=seconds, default=10, metavar="S", help="for --watch (default: 10)")
    parser.set_defaults(run=_show)


def register_actions(add_command: AddCommand) -> None:
    """argparse cannot take either an action or a list of jobs, so this stands in for `register`."""
    cron_actions.add_actions(add_command("load").add_subparsers(required=True).add_parser, "load", _publish, _check)


def _show(args: argparse.Namespace) -> int:
    selection = selection_of(args)
    if not args.watch:
        return _show_once(selection, args)
    while True:
        try:
            _show_once(selection, args, heading=_CLEAR_SCREEN * sys.stdout.isatty() + time.strftime("%H:%M:%S\n"))
        except PoolwatchError as error:
            print(printable(f"poolwatch: {error}"), file=sys.stderr)
        sys.stdout.flush()
        time.sleep(args.interval)


def _show_once(selection: Selection, args: argparse.Namespace, heading: str = "") -> int:
    from concurrent.futures import ThreadPoolExecutor

    from poolwatch.load import live, totals

    with ThreadPoolExecutor() as background:
        quiet = None if args.json else background.submit(live.quiet_below, selection.pool)
        loads, problems = live.look(selection, args.stalled, args.wasteful, args.timeout if args.direct else None)
    if order := args.sort or ("waste" if args.wasteful else None if args.json else "owner"):
        loads = totals.ordered(loads, order)
    if not quiet:
        summed = {"owners": totals.by_owner(loads), "total": totals.of(loads)}
        said = [": ".join(each) for each in problems.items()]
        print_json({"jobs": [vars(load) for load in loads], **summed, "problems": said})
    elif loads:
        print(heading + _tables(loads, args, quiet.result()), flush=True)
    elif problems or not (args.stalled or args.wasteful):
        print(f"{heading}No such jobs are in the {'queues that answered' if problems else 'queue'}.", flush=True)
    else:
        asked = " or ".join(flag for flag in ("stalled", "wasteful") if getattr(args, flag))
        print(f"{heading}No job is reported as {asked}.", flush=True)
    cron_actions.warn(problems)
    if selection.words and not problems:
        from poolwatch.cli import users

        where = replace(selection, all_schedds=True) if args.stalled or args.wasteful else selection
        users.warn_of_unknown("load", where, (load.owner for load in loads))
    return 1 if problems else 0


def _tables(loads: list[JobLoad], args: argparse.Namespace, quiet_below: float) -> str:
    from poolwatch.load import summary as load_summary
    from poolwatch.load import totals

    now = int(time.time())
    if args.wasteful and not args.stalled:
        return load_summary.wastes(loads, now)
    shown = load_table.render(loads, now, quiet_below, wants_colour(), with_owner=args.allusers)
    return f"{shown}\n\n{load_summary.totals(totals.by_owner(loads), totals.of(loads))}" if args.allusers else shown


def _publish(args: argparse.Namespace) -> int:
    from poolwatch.condor import collector
    from poolwatch.load import publish, settings

    if not args.dry_run:
        return cron_actions.run_cycle(
            "load", lambda cycle: publish.publish(cycle, settings.load(args.config)), args.json
        )
    found = publish.find(collector.own(), settings.load(args.config))
    ads = list(publish.ads_of(found))
    if args.json:
        print_json({"ads": ads})
    else:
        columns = ["GlobalJobId", "Owner", "Slot", "StalledSince"]
        print(table([*columns, "Kind"], [[*(ad[name] for name in columns), ad.get("Kind", "stalled")] for ad in ads]))
    cron_actions.warn(found.problems)
    return 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch.load import settings

    checked = settings.load(args.config)
    rules = {name: rule.as_in_the_inventory() for name, rule in checked.waste.items()}
    if args.json:
        return cron_actions.print_settings(checked, as_json=True, waste=rules)
    lines = {f"waste.{name}": ", ".join(f"{key}: {each}" for key, each in rule.items()) for name, rule in rules.items()}
    return cron_actions.print_settings(checked, as_json=False, waste=", ".join(rules) or "off", **lines)
