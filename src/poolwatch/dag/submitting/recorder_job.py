"""Start a DAG's recorder, as a local job beside DAGMan."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from poolwatch.condor import tools
from poolwatch.condor.job_codes import JOB_ID_EXPRESSION
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import query

# A schedd runs 200 local jobs at once. Recorders that took them all would wait for ever on their DAGs' local nodes.
MOST_RECORDERS = 100

# In MiB. It reserves nothing, but under LOCAL_UNIVERSE_CGROUP_ENFORCEMENT a local job that uses more is held.
RECORDER_MEMORY = 1024

# How long a schedd that does not answer is waited for, in seconds.
PATIENCE = 600

_NAME = "poolwatch-recorder"


def start(dag: Path, cluster: str, poll: float, on_waiting: Callable[[], None]) -> str:
    """Its job id. A submission that got no answer may have gone through, so each try looks for it first."""
    deadline, refusals = time.monotonic() + PATIENCE, 0
    while True:
        queued = None
        try:
            queued = _recorders()
            if f"{_NAME}+{cluster}" in queued:
                return queued[f"{_NAME}+{cluster}"]
            if len(queued) >= MOST_RECORDERS:
                break
            return tools.output(["condor_submit", "-terse", "-"], stdin=_description(dag, cluster, poll)).split()[0]
        except tools.ToolError:
            refusals += queued is not None  # the schedd was answering a moment before
            if refusals > 2 or time.monotonic() > deadline:
                raise
        if queued is None:
            on_waiting()
        time.sleep(1 if queued is not None else 3)
    raise tools.ToolError(f"this schedd already has {MOST_RECORDERS}")


def _recorders() -> dict[str, str]:
    recorders = query.queue(Selection.of_all(), f'regexp("^{_NAME}", JobBatchName)')
    return {row[0]: row[1] for row in recorders.rows(["JobBatchName", JOB_ID_EXPRESSION])}


def _quoted(words: Sequence[str]) -> str:
    """For a submit file's arguments or environment."""
    each = (word.replace("'", "''").replace('"', '""').replace("$", "$(DOLLAR)").replace("\n", " ") for word in words)
    return '"' + " ".join(f"'{word}'" for word in each) + '"'


def _description(dag: Path, cluster: str, poll: float) -> str:
    # The launcher rather than this release's directory, which an upgrade may remove before a restart.
    as_module = Path(sys.argv[0]).name == "__main__.py"
    program = ["-m", "poolwatch"] if as_module else [str(Path(sys.argv[0]).absolute())]
    arguments = [*program, "dag", "record", "--cluster", cluster, "--interval", str(poll), str(dag.absolute())]
    environment = [f"{name}={os.environ[name]}" for name in ("PATH", "HOME", "CONDOR_CONFIG") if name in os.environ]
    if as_module:
        environment.append(f"PYTHONPATH={Path(__file__).parents[3]}")
    commands = {
        "universe": "local",
        "executable": sys.executable,
        "arguments": _quoted(arguments),
        "environment": _quoted(environment),
        "batch_name": f"{_NAME}+{cluster}",
        "notification": "never",
        "request_memory": RECORDER_MEMORY,
        "on_exit_remove": "ExitBySignal =!= true || NumJobStarts > 20",  # as when the schedd restarts
    }
    return "".join(f"{name} = {value}\n" for name, value in commands.items()) + "queue\n"
