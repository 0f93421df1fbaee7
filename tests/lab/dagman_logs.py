"""Small logs in DAGMan's words, as lists of the second and the line, and the reports on them."""

import time
from itertools import chain, cycle

from poolwatch.dag.reporting import report

BEGAN = 1_790_000_000
DAG = "JOB a a.sub\nJOB b a.sub\nJOB c a.sub\nPARENT a CHILD b\n"
USUAL = "%m/%d/%y %H:%M:%S"


def start(at, cluster=1, *more):
    said = ["** condor_dagman (CONDOR_DAGMAN) STARTING UP", f"Workflow batch-id: <{cluster}.0>", *more]
    return [(at, line) for line in [*said, "Dag contains 3 total nodes"]]


def end(at, status, *failed):
    listed = [line for name in failed for line in (f"      Node Name: {name}", "          Error: it did")]
    said = [*["ERROR: the following Node(s) failed:"] * bool(failed), *listed]
    return [(at, line) for line in [*said, f"**** condor_dagman (condor_DAGMAN) pid 9 EXITING WITH STATUS {status}"]]


def event(at, kind, node, job):
    return [(at, f"Event: ULOG_{kind} for HTCondor Node {node} ({job}.0) {{STAMP}}")]


def ran(node, job, submitted, started, ended, code=0):
    times = {"SUBMIT": submitted, "EXECUTE": started, "JOB_TERMINATED": ended}
    lines = [line for kind, at in times.items() for line in event(at, kind, node, job)]
    return lines + [(ended, f"Node {node} job proc ({job}.0) failed with status {code}.")] * bool(code)


def post(node, began, ended, code):
    said = f"failed with status {code}" if code else "completed successfully."
    ending = event(ended, "POST_SCRIPT_TERMINATED", node, "9.0")
    return [(began, f"Running POST script of Node {node}..."), *ending, (ended, f"POST Script of node {node} {said}")]


def built(top, *parts, dag=DAG, form=USUAL, headers=("",), ends="\n", banner=0):
    """So many lines of the `banner` have the default format, as under HTCondor 25."""
    (top / "w.dag").write_text(dag)
    lines = [(time.localtime(BEGAN + at), line) for part in parts for at, line in part]
    own = "(%s)" if form == "%s" else USUAL  # of an event, whatever DEBUG_TIME_FORMAT is
    heads = chain([USUAL] * banner, cycle(form + header for header in headers))
    text = "".join(
        f"{time.strftime(head, when)} {line.replace('STAMP', time.strftime(own, when))}{ends}"
        for (when, line), head in zip(lines, heads)
    )
    (top / "w.dag.dagman.out").write_bytes(text.encode())
    return report.build(top / "w.dag")


def statuses(found):
    return " ".join(node.status for node in found.nodes)


def event_log(*entries):
    stamped = (
        (code, job, time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(BEGAN + at)), more)
        for code, job, at, more in entries
    )
    return "".join(
        f"{code:03} ({job:03}.000.000) {stamp} It happened.\n{more}...\n" for code, job, stamp, more in stamped
    )


EXITED = "\t(1) Normal termination (return value {})\n"
