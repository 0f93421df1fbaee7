"""poolwatch history JOB"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from poolwatch.cli import cron_actions
from poolwatch.cli.options import EVERY_SCHEDD, AddCommand, add_schedd
from poolwatch.condor.job_codes import JOB_ID
from poolwatch.errors import PoolwatchError
from poolwatch.output import print_json, printable


def register(add_command: AddCommand) -> None:
    parser = add_command("history", help="the slots that a job ran on, a row for each start")
    parser.add_argument("job", type=_job_id, metavar="JOB", help="such as 92.0, or 92 for each job of that cluster")
    add_schedd(parser, all_schedds=EVERY_SCHEDD)
    parser.set_defaults(run=_run)


def _job_id(word: str) -> str:
    if not JOB_ID.fullmatch(word):
        raise argparse.ArgumentTypeError(f"{word!r} is not a job id, such as 92 or 92.0")
    return word


def _run(args: argparse.Namespace) -> int:
    from poolwatch.jobs.selection import Selection
    from poolwatch.jobs.sources import schedds
    from poolwatch.load import job_history

    selection = Selection((), args.constraint, args.name, args.pool, all_schedds=args.all_schedds)
    answers, problems = schedds.ask_each(selection, lambda schedd: job_history.fetch(schedd, args.job))
    if problems and not args.all_schedds:
        raise PoolwatchError(*problems.values())
    found = [(schedd, history) for schedd, histories in answers.items() for history in histories]
    cron_actions.warn(problems)
    if not found:
        raise PoolwatchError(_not_found(args))
    if args.json:
        print_json({"jobs": [asdict(each) for _, each in found], "problems": list(map(": ".join, problems.items()))})
    else:
        texts = (
            f"On {printable(schedd)}:\n" * bool(args.all_schedds and schedd) + job_history.as_text(each)
            for schedd, each in found
        )
        print("\n\n".join(texts))
    return 1 if problems else 0


def _not_found(args: argparse.Namespace) -> str:
    absent = f"job {args.job} is not in the queue or the history"
    where = " of any schedd that answered" if args.all_schedds else ": is it on another schedd (-name, -global)?"
    return f"{absent}, or the constraint leaves it out" if args.constraint else absent + where
