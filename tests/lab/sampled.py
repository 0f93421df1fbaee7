"""Run a command under `poolwatch run` on this machine, and read what the sampler wrote.

SAMPLER_PYTHON names another interpreter for the sampler, such as a 3.6.
"""

import os
import subprocess
import sys
from pathlib import Path

from poolwatch import sampler_command
from poolwatch.dag.stored import samples

from .waiting import wait_for

SOURCE = Path(sampler_command.__file__).parent
ENVIRONMENT = {"PYTHONPATH": str(SOURCE.parent), "PATH": os.defpath}


def command_line(directory, *options):
    program = ["-m", "poolwatch"]
    if python := os.environ.get("SAMPLER_PYTHON"):
        program = ["-c", f"import sys; sys.executable = {python!r}; import poolwatch.__main__"]
    return [sys.executable, *program, "run", "--output", str(directory), *options, "--"]


def run(directory, *command, options=(), env=(), **more):
    arguments = [*command_line(directory, *options), *command]
    return subprocess.run(arguments, env={**ENVIRONMENT, **dict(env)}, capture_output=True, text=True, **more)


def under_a_quiet_parent(directory, *command, options=()):
    """A job's last bytes are read from its parent's figures, and are in doubt if that is busy, as pytest is."""
    arguments = ["sh", "-c", '"$@" && read line', "sh", *command_line(directory, *options), *command]
    with subprocess.Popen(arguments, env=ENVIRONMENT, stdin=subprocess.PIPE) as parent:
        start = start_in(directory)
        parent.communicate(b"\n")
    assert parent.returncode == 0
    return start


def start_in(directory):
    def ended():
        starts = (samples.read(path, 10**6) for path in Path(directory).glob("*.jsonl"))
        return next((start for start in starts if start and start.ended), None)

    return wait_for(ended, "the sampler to end", timeout=60)


def last_sample(directory):
    return start_in(directory).rows[-1]
