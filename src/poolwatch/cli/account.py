"""poolwatch account [--since D] [--until D] [--by KEY,KEY] [--store F]... | import FILE... | copy FILE | collect"""

from __future__ import annotations

import argparse
import gc
import re
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from poolwatch.cli import cron_actions
from poolwatch.cli.options import AddCommand
from poolwatch.errors import PoolwatchError
from poolwatch.installation import ACCOUNT_JOB, ACCOUNTS, USER
from poolwatch.output import print_json, printable

if TYPE_CHECKING:
    from poolwatch.account.rates import Rates

ACTIONS = ("import", "copy", "collect")


def add_stores(parser: argparse.ArgumentParser) -> None:
    other = "another store than this host's; repeat it for several access points"
    parser.add_argument("--store", action="append", default=[], type=Path, metavar="F", help=other)
    parser.add_argument("--group", metavar="NAME", help="only this accounting group, with its subgroups")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin (default: this host's)")
    rate = "the price of an hour: core=0.02, gib=0.003, gpu=0.5 or gpu:A100=1.2"
    parser.add_argument("--rate", action="append", default=[], metavar="NAME=PRICE", help=rate)


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "account",
        help="who used the pool, month by month",
        description="Reports on finished jobs, from the store that a cron job keeps on each access point.",
        epilog="`poolwatch account import` takes in older histories, and `poolwatch account copy` saves a store.",
        allow_abbrev=False,
    )
    parser.add_argument("-since", "--since", metavar="DATE", help="such as 2026, 2026-01 or 2026-01-31")
    parser.add_argument("-until", "--until", metavar="DATE", help="the first year, month or day that is left out")
    by = "any of day, month, year, owner, group, project, schedd, gpu_model and slot attributes (default: month,owner)"
    parser.add_argument("--by", action="append", default=[], metavar="KEY,KEY", help=by)
    add_stores(parser)
    lacking = "an access point whose store you lack, for the report to name"
    parser.add_argument("--without", action="append", default=[], metavar="HOST", help=lacking)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--html", type=Path, metavar="OUT", help="also write a page, with a statement for each group")
    parser.set_defaults(run=_show)


def register_actions(add_command: AddCommand) -> None:
    add = add_command("account").add_subparsers(required=True).add_parser
    importing = add("import", help=(meaning := "add the jobs of saved histories, each only once"), description=meaning)
    importing.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a history, plain or in a .gz")
    importing.add_argument("--json", action="store_true", help="print JSON")
    importing.set_defaults(run=_import)
    copying = add("copy", help=(meaning := "copy a store as it stands at one moment"), description=meaning)
    copying.add_argument("target", type=Path, metavar="FILE", help="the copy, which must not exist yet")
    copying.set_defaults(run=_copy)
    for each in (importing, copying):
        each.add_argument("--store", type=Path, default=ACCOUNTS, metavar="F", help="another store than this host's")
    cron_actions.add_action(add, "collect", "add this host's new jobs, as cron does", _collect)


def _day(word: str | None, option: str) -> int | None:
    from poolwatch.account import days

    if word is None:
        return None
    parts = [*re.split("[-/.]", word.strip()), "1", "1"]
    try:
        noon = time.mktime(time.strptime(" ".join(parts[:3]) + " 12", "%Y %m %d %H")) if len(parts) < 6 else None
    except (ValueError, OverflowError):
        noon = None
    if noon is None or noon < 86400:
        raise PoolwatchError(
            f"{option} takes a year, a month or a day, such as 2026, 2026-01 or 2026-01-31, not {word!r}"
        )
    return days.day_of(noon)[0]


def stores_and_rates(args: argparse.Namespace) -> tuple[list[Path], Rates]:
    """It also goes into the time zone."""
    from poolwatch.account import days, settings
    from poolwatch.account.rates import Rates

    if args.timezone is not None:
        days.use_zone(args.timezone)
    return args.store or [ACCOUNTS], Rates.of(args.rate) if args.rate else settings.load().rates


def _show(args: argparse.Namespace) -> int:
    from poolwatch import pages
    from poolwatch.account import page, report, text
    from poolwatch.account.summing import Question

    if args.json and args.csv:
        args.usage_error("give --json or --csv, not both")
    pages.check_name(args.html, "account.html")
    paths, rates = stores_and_rates(args)
    since, until = _day(args.since, "--since") or 0, _day(args.until, "--until") or 2**62
    if since >= until:
        raise PoolwatchError("--until is not included, so it must be later than --since: for January, give 2026-02")
    question = Question(report.keys_in(args.by) or ["month", "owner"], since, until, args.group)
    gc.set_threshold(100_000)
    data = {**report.of(paths, question, rates), "without": args.without}
    if args.html:
        pages.write(args.html, page.as_html(data, lambda by: report.of(paths, question._replace(by=by), rates)))
    if args.json:
        print_json(data)
    else:
        print(report.as_csv(data) if args.csv else text.render(data) + "\n", end="", flush=True)
    for sentence in text.shortfalls(data) if args.csv else ():
        print(printable(f"poolwatch: {sentence}"), file=sys.stderr)
    return 0


def _import(args: argparse.Namespace) -> int:
    from poolwatch.account import importing

    if args.store == ACCOUNTS and not ACCOUNTS.exists():
        raise PoolwatchError("this host's cron job has made no store: run site.yml first, or name a file with --store")
    gc.set_threshold(100_000)  # reading makes millions of tuples, and no cycles
    counts = importing.run(list(dict.fromkeys(args.files)), args.store)
    if args.json:
        print_json(counts)
        return 0
    others = {"known": "Already there", "damaged": "Damaged, and skipped", "unfinished": "Not finished, and skipped"}
    told = (f" {words}: {counts[name]:,}." for name, words in others.items() if counts[name])
    print(printable(f"Jobs added to {args.store}: {counts['added']:,}.{''.join(told)}"))
    return 0


def _copy(args: argparse.Namespace) -> int:
    from poolwatch.account import store

    store.copy(args.store, args.target)
    return 0


def _collect(args: argparse.Namespace) -> int:
    from contextlib import ExitStack

    from poolwatch.account import collecting, settings
    from poolwatch.publishing import cycle

    def work(running: cycle.Cycle) -> cycle.Report:
        chosen = settings.load(args.config)
        summary = collecting.collect(history(), chosen, ACCOUNTS, running.started)
        if chosen.mail:
            from poolwatch.account import monthly

            monthly.send_what_is_due(ACCOUNTS, chosen, partial(_send, running.warnings), running.started)
        collecting.fail_on_a_gap(ACCOUNTS, running.started)
        return cycle.Report(summary)

    with ExitStack() as stack:
        history = collecting.open_history(stack)
        return cron_actions.run_cycle(ACCOUNT_JOB, work, args.json, collecting.INTERVAL)


def send(to: Sequence[str], subject: str, body: str, page: tuple[str, str]) -> None:
    import socket

    from poolwatch.notify import mail

    mail.send(to, mail.Mail(to, subject, body, page).as_bytes(USER, [], socket.gethostname()))


def _send(warnings: dict[str, str], to: Sequence[str], subject: str, body: str, page: tuple[str, str]) -> bool:
    from poolwatch.notify.ledger import NotSentError

    try:
        send(to, subject, body, page)
    except NotSentError as error:
        warnings["mail"] = f"last month's report was not mailed: {error}"
        return False
    return True
