"""Submit a DAG as condor_submit_dag does, with its jobs tagged."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from poolwatch.condor import tools
from poolwatch.dag.dagman import text
from poolwatch.dag.stored import record
from poolwatch.dag.submitting import site_policy, submit_options, wrapper
from poolwatch.errors import PoolwatchError


@dataclass(frozen=True)
class Submission:
    status: int
    output: str  # condor_submit_dag's
    dag: Path  # the first file, after which DAGMan names its own
    cluster: str | None = None
    warnings: Sequence[str] = ()


def submit(words: Sequence[str], tool: str | None, shared: bool) -> Submission:
    options, files = submit_options.split(words, lambda word: text.is_file(Path(word)))
    if not files:
        raise PoolwatchError("no DAG was named: give its file, before or after condor_submit_dag's options")
    if missing := [file for file in files if not text.is_file(Path(file))]:
        raise PoolwatchError(f"{missing[0]} is not a file, nor the value of an option: give the DAG's file")
    dag = Path(files[0])
    if not shutil.which("condor_submit_dag"):
        raise tools.missing("condor_submit_dag")
    run, tags, warnings = None, dict[str, str](), []
    try:
        run, tags = _prepared(dag.absolute(), tool, shared)
    except PoolwatchError as error:
        warnings.append(f"recording, but cannot sample: {error}")
    command = ["condor_submit_dag", *options, *files]  # 23.9 takes no option after a file
    with tools.running(command, stdin=None, stderr=None, env={**os.environ, **tags}) as done:
        printed = done.communicate()[0]
    submitted = re.search(r"submitted to cluster (\d+)", printed)
    if run and done.returncode > 0 and not submitted:
        wrapper.discard(run)
    if done.returncode or not submitted:
        unsubmitted = [] if done.returncode else ["nothing was submitted, so nothing is monitored"]
        return Submission(done.returncode, printed, dag, warnings=unsubmitted)
    return Submission(0, printed, dag, submitted[1], warnings)


def _prepared(dag: Path, tool: str | None, shared: bool) -> tuple[Path, dict[str, str]]:
    """The directory of this run's wrapper, and the environment with which DAGMan and its sub-DAGs tag every job."""
    settings = site_policy.read()
    if obstacle := site_policy.obstacle(settings, dag.parent):
        raise PoolwatchError(obstacle)
    if not wrapper.can_be_tagged(dag):
        raise PoolwatchError("HTCondor cannot pass on a path that has a comma, a $, a double quote or a backslash")
    try:
        run = wrapper.prepare(record.data_directory(dag), tool)
    except OSError as error:
        raise PoolwatchError(f"{error.filename or dag.parent}: {error.strerror}") from error
    tags = {
        "PoolwatchDag": tools.quote(str(run)),
        "PoolwatchVisible": tools.quote("/" if shared else f"{wrapper.visible_with(dag.parent)}/"),
    }
    if requirement := site_policy.requirement_on_command(settings, "PoolwatchWrapper"):
        tags["PoolwatchRequirement"] = requirement.replace("$", "$(DOLLAR)")
    # In full: with $(SUBMIT_ATTRS) here, condor_submit spins for ever at a site that has none.
    settings = {**tags, "SUBMIT_ATTRS": " ".join([*_submit_attrs(), *tags])}
    return run, {f"_CONDOR_{name}": value for name, value in settings.items()}


def _submit_attrs() -> list[str]:
    try:
        return tools.output(["condor_config_val", "SUBMIT_ATTRS"]).split()
    except tools.ToolError:  # it is not defined
        return []
