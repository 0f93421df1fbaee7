"""poolwatch notify [--dry-run] | publish | check | withdraw"""

from __future__ import annotations

import argparse
import sys
import time
from typing import TYPE_CHECKING, Callable

from poolwatch.cli import account, cron_actions
from poolwatch.cli.options import AddCommand
from poolwatch.errors import PoolwatchError
from poolwatch.output import print_json, printable

if TYPE_CHECKING:
    from poolwatch.publishing.cycle import Cycle, Report

ACTIONS = ("publish", "check", "withdraw", "account")


def register(add_command: AddCommand) -> None:
    meaning = "mail each owner and the admins what is new: jobs in trouble, advice, and what fails in `health`"
    parser = cron_actions.add_action(add_command, "notify", meaning, _notify)
    parser.epilog = "`poolwatch notify publish` is the cron job, which looks for news every 15 minutes."
    parser.add_argument("--dry-run", action="store_true", help="print the mails, send none and remember nothing")
    parser.set_defaults(at_once=True)


def register_actions(add_command: AddCommand) -> None:
    parser = add_command("notify")
    parser.set_defaults(at_once=False)
    add = parser.add_subparsers(required=True).add_parser
    cron_actions.add_actions(add, "notify", _notify, _check)
    monthly = add(
        "account", help=(meaning := "mail last month's report of `poolwatch account` now"), description=meaning
    )
    monthly.add_argument("to", nargs="+", metavar="ADDRESS", help="a user, or a bare address")
    account.add_stores(monthly)
    monthly.set_defaults(run=_account)


def _account(args: argparse.Namespace) -> int:
    from poolwatch.account import monthly
    from poolwatch.mail_addresses import ADDRESS

    if odd := [each for each in args.to if not ADDRESS.fullmatch(each)]:
        args.usage_error(f"{odd[0]!r} is not a user or a bare address, such as ops@example.org")
    paths, rates = account.stores_and_rates(args)
    subject, body, page = monthly.mail(paths, args.group, rates, time.time())
    account.send(args.to, subject, body, page)
    print(printable(f"Mailed to {', '.join(args.to)}: {subject}"))
    return 0


def _notify(args: argparse.Namespace) -> int:
    from poolwatch.notify import publish, settings
    from poolwatch.usage.recent_advice import of_schedd
    from poolwatch.why import hopeless

    chosen = settings.load(args.config)
    if args.dry_run:
        mails, problems = publish.dry_run(chosen, of_schedd, hopeless.of_schedd)
        if args.json:
            print_json(
                {
                    "mails": [{"to": mail.to, "subject": mail.subject, "body": mail.body} for mail in mails],
                    "problems": list(map(": ".join, problems.items())),
                }
            )
        else:
            shown = (f"To: {', '.join(mail.to)}\nSubject: {mail.subject}\n\n{mail.body}" for mail in mails)
            print(f"\n{'-' * 78}\n".join(shown) or "No digest is due.")
        cron_actions.warn(problems)
        return 0

    def work(running: Cycle) -> Report:
        return publish.Mailer(running, chosen, of_schedd, hopeless.of_schedd).publish(args.at_once)

    if not chosen.is_on:
        raise PoolwatchError("mail is off on this host: set poolwatch_jobs_mail and run site.yml, or use --dry-run")
    if not args.at_once:
        return cron_actions.run_cycle("notify", work, args.json)
    return _by_hand(work, args.json)


def _by_hand(work: Callable[[Cycle], Report], as_json: bool) -> int:
    from poolwatch.publishing import cycle

    warnings: dict[str, str] = {}

    def noting_warnings(running: Cycle) -> Report:
        report = work(running)
        warnings.update(running.warnings)
        return report

    report = cycle.run("notify", noting_warnings)
    if as_json:
        print_json({"summary": report.summary, "problems": report.lines, "warnings": list(warnings.values())})
    else:
        print(printable(report.summary), flush=True)
    cron_actions.warn(report.problems)
    for warning in (each for each in warnings.values() if each not in report.summary):
        print(printable(f"poolwatch: {warning}"), file=sys.stderr)
    return 1 if report.problems or warnings else 0


def _check(args: argparse.Namespace) -> int:
    from poolwatch.notify import content, mail, settings
    from poolwatch.notify.templates import Templates

    checked = settings.load(args.config)
    for audience in settings.TEMPLATES:
        shown = content.of(content.example(audience), content.Pool(), checked, "cm.example.org", time.time())
        Templates(checked.templates).render(audience, shown)
    return cron_actions.print_settings(checked, args.json, sendmail=mail.sendmail())
