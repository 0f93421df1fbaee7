"""A DAG's wrapper, with real processes."""

import shutil
import subprocess
from pathlib import Path

import pytest

from lab.sampled import start_in
from poolwatch.dag.submitting import wrapper
from poolwatch.sampler import layout

SHELLS = ["dash", "bash", "busybox"]
TRUE = Path("/bin/true").read_bytes()
NO_LOADER = TRUE.replace(b"/ld-", b"/ld_", 1)
FOR_ANOTHER_PROCESSOR = TRUE[:18] + b"\x02\0" + TRUE[20:]


def run_by(shell):
    if not shutil.which(shell):
        pytest.skip(f"it needs {shell}")
    return [shutil.which(shell), *["sh"] * (shell == "busybox")]


def job_in(directory, content):
    if content:
        (directory / "job").write_bytes(content)
        (directory / "job").chmod(0o755)
    return {"POOLWATCH_COMMAND": f"{directory}/job", "POOLWATCH_SENT": "no", "POOLWATCH_HOLDS": "unwrapped"}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_wrapper_hands_over_exactly_the_jobs_environment(tmp_path, shell):
    directory = wrapper.prepare(tmp_path / "it's here", "echo tool")
    own = {"BASH_FUNC_module%%": "() { echo 'x'\n}", "PWD": "/elsewhere", "A": "$(b) `c`", "poolwatch_tool": "mine"}
    own.update({"POOLWATCH_NAMESPACE": "mine", "odd.name": "é\1\n", "LONG": "x" * 100_000})
    (tmp_path / "rate=1").symlink_to("/usr/bin")
    env = {**own, "POOLWATCH_COMMAND": f"{tmp_path}/rate=1/env", "POOLWATCH_SENT": "no", "POOLWATCH_NAME": "node.1.0"}
    seen = subprocess.check_output([*run_by(shell), directory / wrapper.WRAPPER, "-0"], env=env, text=True)
    assert dict(entry.split("=", 1) for entry in seen.split("\0") if entry) == own


@pytest.mark.parametrize(("working_in", "stays"), [("user", True), ("other", True), ("home_bl_1", False)])
def test_a_spare_copy_of_the_executable_goes_only_from_the_batch_systems_scratch(tmp_path, working_in, stays):
    for directory in {"user", working_in}:
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "job").symlink_to("/bin/true")
    env = {"POOLWATCH_COMMAND": f"{tmp_path}/user/job", "POOLWATCH_SENT": "spare", "POOLWATCH_NAME": "node.1.0"}
    subprocess.run(
        [wrapper.prepare(tmp_path / "data", None) / wrapper.WRAPPER], env=env, cwd=tmp_path / working_in, check=True
    )
    assert (tmp_path / working_in / "job").exists() is stays


@pytest.mark.parametrize(
    ("text", "mode", "holds", "status"),
    [
        (None, 0, "true", -61),
        (None, 0, "false", 127),
        ("#!/bin/sh\r\nexit 5\r\n", 0o755, "true", -61),
        ("#!/no/such/perl -w\n", 0o755, "true", -61),
        ("#!/bin/sh\nexit 5\n", 0o644, "true", -61),
        ("#! \t/bin/sh\t-e \nexit 61\n", 0o755, "true", 61),
        ("#!/usr/bin/env no-such-perl\n", 0o755, "true", 127),
        ("exit 5\n", 0o755, "true", 5),
    ],
)
def test_a_grid_job_that_cannot_start_ends_by_the_signal_that_holds(tmp_path, text, mode, holds, status):
    if text:
        (tmp_path / "job").write_bytes(text.encode())
        (tmp_path / "job").chmod(mode)
    env = {"POOLWATCH_COMMAND": f"{tmp_path}/job", "POOLWATCH_SENT": "no", "POOLWATCH_HOLDS": holds}
    assert subprocess.run([wrapper.prepare(tmp_path / "data", None) / wrapper.WRAPPER], env=env).returncode == status


def test_the_job_is_sampled(tmp_path):
    env = {"POOLWATCH_COMMAND": "/bin/sleep", "POOLWATCH_SENT": "no", "POOLWATCH_NAME": "node.1.0"}
    subprocess.run([wrapper.prepare(tmp_path / "data", None) / wrapper.WRAPPER, "0.5"], env=env, check=True)
    (folder,) = tmp_path.glob(f"data/*/samples/{layout.folder_of('1.0')}")
    assert start_in(folder).memory_source == "proportional"


@pytest.mark.parametrize("is_transferred", [True, False])
def test_the_executable_is_found_at_home_or_in_the_sandbox_whatever_the_wrapper_is_called(tmp_path, is_transferred):
    program, sandbox = wrapper.prepare(tmp_path / "data", None) / wrapper.WRAPPER, tmp_path / "sand box"
    sandbox.mkdir()
    for directory, mode in ((tmp_path, 0o755), (sandbox, 0o644)):
        (directory / "job").write_text('#!/bin/sh\necho "$0 $# $2"\n')
        (directory / "job").chmod(mode)
    started = shutil.copy(program, sandbox) if is_transferred else program
    env = {"POOLWATCH_COMMAND": f"{tmp_path}/job", "POOLWATCH_SENT": "yes"}
    said = subprocess.check_output(["condor_exec.exe", "", "b c"], executable=started, env=env, text=True)
    assert said == f"{sandbox if is_transferred else tmp_path}/job 2 b c\n"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("content", "around", "starts", "status", "gives_up"),
    [
        (None, "", 0, -61, True),
        (None, "", 5, -61, False),
        (b"#!/bin/sh\r\nexit 5\r\n", "", 0, -61, True),
        (b"exit 5\n", "", 0, -61, True),
        pytest.param(NO_LOADER, "", 0, -61, True, id="no loader"),
        pytest.param(FOR_ANOTHER_PROCESSOR, "", 0, -61, True, id="another processor"),
        (b"#!/usr/bin/env no-such-perl\n", "", 0, 127, False),
        (b"#!/bin/sh\nexit 5\n/no/such/ld.so\n", "", 0, 5, False),
        (b"exit 5\n", "_CONDOR_WRAPPER_ERROR_FILE", 0, 5, False),
        (b"exit 5\n", "APPTAINER_CONTAINER", 0, 5, False),
        (None, "APPTAINER_CONTAINER", 0, 255, False),
        (b"#!/no/such/perl\n", "APPTAINER_CONTAINER", 0, 255, False),
        pytest.param(NO_LOADER, "APPTAINER_CONTAINER", 0, 255, False, id="no loader in Apptainer"),
    ],
)
def test_it_gives_the_job_back_where_a_starter_would_have_held_it(
    tmp_path, shell, content, around, starts, status, gives_up
):
    (tmp_path / "ad").write_text(f"NumJobStarts = {starts}\n")
    env = {**job_in(tmp_path, content), around or "OTHER": "/x"}
    env.update(_CONDOR_SCRATCH_DIR=str(tmp_path), _CONDOR_JOB_AD=str(tmp_path / "ad"))
    done = subprocess.run([*run_by(shell), wrapper.prepare(tmp_path / "data", None) / wrapper.WRAPPER], env=env)
    assert (done.returncode, (tmp_path / ".job_wrapper_failure").exists()) == (status, gives_up)
