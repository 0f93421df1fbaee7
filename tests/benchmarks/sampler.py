"""The sampler against prmon, psrecord and collectl. prmon is taken from the PATH, if it is there."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import ansible, images
from lab.pool import Shell
from poolwatch import sampler_command

from .measuring import ON_HOST, compare, install_scripts

SECONDS, ROUNDS = 60, 2

# Each prints a line when it is ready to be watched. Only prmon is a peer for the large ones.
_SLEEPERS = "for i in $(seq COUNT); do sleep {seconds} & done; echo; wait"
JOBS = {
    "20 processes": _SLEEPERS.replace("COUNT", "19"),
    "a process of 4 GiB": f"exec {sys.executable} -uc 'import time; held = b\"x\" * 2**32; print(); time.sleep({{seconds}})'",
    "500 processes": _SLEEPERS.replace("COUNT", "499"),
}


def watchers(scratch):
    """All on this machine rather than in the pool, where prmon and psrecord are."""
    package, image = Path(sampler_command.__file__).parent, images.path("23")
    found = {
        "poolwatch": f"{sys.executable} -I -S -c '{sampler_command.START_SAMPLER}' {package} {{pid}} {scratch} bench 1 ''",
        "psrecord": f"{Path(sys.executable).with_name('psrecord')} {{pid}} --interval 1 --include-children --log {scratch}/log",
        "collectl": f"unshare --mount sh -c 'mount -t proc proc {image}/proc; exec chroot {image} collectl -sZ -i1:1 --procfilt P{{pid}}'",
    }
    if shutil.which("prmon"):
        found["prmon"] = "prmon --pid {pid} --interval 1"
    return found


def compare_watchers(scratch, job):
    print(f"Watching {job} for {SECONDS} s, once a second", flush=True)
    chosen = {
        name: each
        for name, each in watchers(scratch).items()
        if job == "20 processes" or name in ("poolwatch", "prmon")
    }
    runs = []
    for _ in range(ROUNDS):
        measure = [sys.executable, ON_HOST / "watch_cost.py", str(SECONDS), JOBS[job]]
        started = {
            name: subprocess.Popen([*measure, each], cwd=scratch, stdout=subprocess.PIPE)
            for name, each in chosen.items()
        }
        runs.append({name: json.loads(process.communicate()[0]) for name, process in started.items()})
    cpu = {name: statistics.median(run[name]["cpu"] for run in runs) for name in runs[0]}
    for name, seconds in cpu.items():
        print(
            f"  {name:10} {seconds:5.2f} s CPU, {seconds / cpu['poolwatch']:4.1f} times ours, {runs[0][name]['peak_mb']:4.1f} MB"
        )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            compare_watchers(scratch, job)
    print("What is added to a job that exits at once", flush=True)
    host = Shell("ap1")
    ansible.deploy("--limit=ap1").checked()
    install_scripts(host)
    prepare = "from poolwatch.dag.submitting.wrapper import *; print(prepare(Path('/tmp/bench'), None) / WRAPPER)"
    wrapper = host.run(f'PYTHONPATH=/opt/poolwatch/current python3 -c "{prepare}"')
    commands = {
        "the job alone": "/bin/true",
        "in a DAG's wrapper": f"POOLWATCH_COMMAND=/bin/true POOLWATCH_SENT=no POOLWATCH_NAME=x.1.0 {wrapper}",
        "under poolwatch run": "poolwatch run --output /tmp/bench -- /bin/true",
    }
    compare(host, commands, rounds=21)
