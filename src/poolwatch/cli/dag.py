"""poolwatch dag submit | record | report"""

from __future__ import annotations

import argparse
import gc
import sys
from functools import cache
from pathlib import Path
from shlex import quote

from poolwatch.cli.options import AddCommand, add_tool, seconds
from poolwatch.dag.showing import text
from poolwatch.errors import PoolwatchError
from poolwatch.output import print_json, printable


def register(add_command: AddCommand) -> None:
    parser = add_command("dag", help="monitor every job of an existing DAG")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    submit = actions.add_parser(
        "submit",
        help="submit a DAG, with its jobs recorded and sampled",
        usage="%(prog)s [--tool TOOL] [--shared] [--interval S] [OPTION]... FILE...",
        description="Any other option goes to condor_submit_dag, and may stand before or after the files.",
        allow_abbrev=False,
    )
    add_tool(submit)
    submit.add_argument("--shared", action="store_true", help="every node can see the DAG's directory")
    submit.set_defaults(run=_submit, passed_on=[])
    record = actions.add_parser("record", help="record a running DAG, as a SERVICE node or by hand")
    record.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default: the file that DAGMan runs")
    record.add_argument("--cluster", type=int, metavar="N", help="DAGMan's cluster (default: this node's own DAG)")
    record.set_defaults(run=_record)
    for action in (submit, record):
        action.add_argument("--interval", type=seconds, default=10, metavar="S", help="between polls (default: 10)")
    report = actions.add_parser("report", help="why a DAG failed or was slow, and what each node used")
    report.add_argument("file", type=Path, metavar="FILE", help="the DAG file")
    report.add_argument("--html", type=Path, metavar="OUT", help="also write a self-contained page")
    form = report.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV, a row for each job")
    report.set_defaults(run=_report)


def _warn(message: str) -> None:
    print(printable(f"poolwatch: {message}"), file=sys.stderr)


def _submit(args: argparse.Namespace) -> int:
    from poolwatch.dag.submitting import submission

    done = submission.submit(args.passed_on, args.tool, args.shared)
    print(done.output, end="", flush=True)
    for warning in done.warnings:
        _warn(warning)
    if done.cluster:
        _start_recorder(done.dag, done.cluster, args.interval)
    return min(abs(done.status), 1)


def _start_recorder(dag: Path, cluster: str, interval: float) -> None:
    from poolwatch.condor.tools import ToolError
    from poolwatch.dag.submitting import recorder_job

    by_hand = f"run `poolwatch dag record --cluster {cluster}`"
    waiting = f"the DAG is submitted. The schedd is busy, so its recorder has to wait. If you stop this, {by_hand}"
    try:
        recorder = recorder_job.start(dag, cluster, interval, cache(lambda: _warn(waiting)))
    except ToolError as error:
        _warn(f"the DAG runs, but not its recorder ({error}): {by_hand}")
    else:
        print(
            printable(f"The recorder is job {recorder}. See the figures with: poolwatch dag report {quote(str(dag))}")
        )


def _record(args: argparse.Namespace) -> int:
    from poolwatch.dag.recording import recorder

    cluster = args.cluster or recorder.own_job().get("DAGManJobId", 0)
    if not cluster:
        args.usage_error("this is not a node of a DAG: give DAGMan's cluster with --cluster")
    recorder.Recorder(args.file or recorder.dag_of(cluster), cluster).follow(args.interval)
    return 0


def _report(args: argparse.Namespace) -> int:
    from poolwatch import pages
    from poolwatch.dag.reporting import report
    from poolwatch.dag.showing import formats, page

    if args.file.name in ("", ".."):
        raise PoolwatchError(f"{args.file} is a directory: give the DAG's file")
    pages.check_name(args.html, "report.html", args.file)
    gc.disable()  # a large report has millions of objects and no cycles, and looking for them doubles its time
    try:
        built = report.build(args.file, is_brief=not (args.html or args.json or args.csv))
        if args.html:
            pages.write(args.html, page.as_html(built))
        for problem in built.problems if args.csv else ():
            _warn(problem)
        if args.json:
            print_json(formats.as_data(built))
        else:
            print(formats.as_csv(built) if args.csv else text.summary(built) + "\n", end="")
    finally:
        gc.enable()
    return 0
