"""poolwatch check FILE [name=value]..."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from poolwatch.cli.options import AddCommand, add_pool
from poolwatch.errors import PoolwatchError
from poolwatch.output import print_json

_ASSIGNMENT = re.compile(r"(?i)\s*(?!queue\b)[+\w.]+\s*=[^\n]*")
_TIMEOUT = 20


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "check",
        help="what would stop the jobs of a submit file or a DAG, before you submit it",
        description="It submits nothing, runs nothing of yours and changes no file. It exits 1 if it finds a problem.",
        allow_abbrev=False,
    )
    parser.add_argument("words", nargs="+", metavar="FILE|name=value", help="the file, and macros as for condor_submit")
    append = "a line to add before each queue statement, as for condor_submit"
    parser.add_argument("-append", "--append", "-a", action="append", default=[], metavar="LINE", help=append)
    add_pool(parser)
    parser.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> int:
    from poolwatch.check import sampling, survey, text
    from poolwatch.check.findings import Findings
    from poolwatch.check.submission import Submission
    from poolwatch.dag.dagman import submissions
    from poolwatch.jobs.selection import Selection

    macros = [word for word in args.words if _ASSIGNMENT.fullmatch(word) and not Path(word[:255]).is_file()]
    files = [word for word in args.words if word not in macros]
    if len(files) != 1:
        args.usage_error("give one submit file or DAG, and any macros as name=value")
    if odd := [line for line in args.append if not _ASSIGNMENT.fullmatch(line)]:
        args.usage_error(f"-append takes a line such as 'request_cpus = 2', not {odd[0]!r}: put that in the file")
    if not (path := Path(files[0])).is_file():
        raise PoolwatchError(f"{path} is not a file: give a submit file or a DAG")
    findings, chosen = Findings(), [Submission(files[0], Path.cwd(), None, macros, args.append)]
    if submissions.is_a_dag(path):
        nodes = (Submission(*node) for node in submissions.of(path, Path.cwd()))
        given = (
            node._replace(before=[*macros, *node.before], appended=[*node.appended, *args.append]) for node in nodes
        )
        if not (chosen := sampling.of(given, findings)):
            raise PoolwatchError(f"{path} has no node to run: give a DAG with a JOB line, or a submit file")
        findings.skip("the DAG's own statements and scripts, which DAGMan judges when it starts")
    found = survey.survey(chosen, Selection(pool=args.pool, timeout=_TIMEOUT), findings)
    if args.json:
        print_json(found)
    else:
        print(text.render(found, files[0]))
    return 1 if found["problems"] else 0
