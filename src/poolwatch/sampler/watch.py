"""The sampler's own process. It is not the job's parent, nor its child, so nothing that befalls it reaches the job."""

import os
import select
import time

from . import procfs
from .sinks import ENDED, Directory, Starter
from .starting import CANNOT_START, surely_fails
from .tool import Tool
from .tree import Tree

FORMAT = 1
COLUMNS = '["seconds", "cpu_seconds", "rss_bytes", "peak_rss_bytes", "read_bytes", "written_bytes", "processes"]'

# A pause is a 25th of the time so far, so a sampler that is ended with its job has missed 4% at most.
SHORTEST_PAUSE, LONGEST_PAUSE, PAUSE_SHARE = 0.1, 60.0, 25

_HOLD_THE_JOB_AT_MOST = 0.03
_POLL = 0.2


def pause_after(elapsed: float) -> float:
    return min(max(elapsed / PAUSE_SHARE, SHORTEST_PAUSE), LONGEST_PAUSE)


def main(arguments: "list[str]") -> None:
    """PID DIRECTORY NAME INTERVAL TOOL [COMMAND]. Ends once the first sample is saved, and leaves the sampler."""
    pid, directory, name, interval, tool, *command = arguments
    if command and surely_fails(command[0]):
        os._exit(CANNOT_START)
    waiting, ready = os.pipe()
    if os.fork():
        os.close(ready)
        select.select([waiting], [], [], _HOLD_THE_JOB_AT_MOST)
        os._exit(0)
    os.setsid()
    # Whoever waits for the job's pipes to close must not wait for the sampler.
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor != ready:
            os.closerange(descriptor, descriptor + 1)
    stem = os.path.join(directory, f"{name}.{int(time.time())}-{pid}")
    chirp_config = os.environ.get("_CONDOR_CHIRP_CONFIG")
    sink = Starter(stem, chirp_config) if chirp_config and not os.access(directory, os.W_OK) else Directory(stem)
    os.chdir("/")
    watch(int(pid), sink, float(interval), tool, ready)


def watch(pid: int, sink: "Directory | Starter", interval: float, tool_command: str, ready: int) -> None:
    try:
        exits = [os.pidfd_open(pid)]
    except (AttributeError, OSError):  # before Python 3.9 or Linux 5.3
        exits = []
    tree, started, elapsed = Tree(pid), time.monotonic(), 0.0
    host = "".join(char for char in os.uname().nodename if char.isalnum() or char in ".-_")
    header = f'{{"format": {FORMAT}, "started": {time.time():.2f}, "host": "{host}", "columns": {COLUMNS}}}\n'
    tree.sample(0)
    lines = _saved(sink, [header, _line(tree, 0)])
    os.close(ready)
    try:
        tool = Tool(tool_command, sink.tool_directory, pid) if tool_command else None
    except OSError:
        tool = None
    while tree.root_lives:
        _wait(pid, exits, interval or pause_after(elapsed))
        before, elapsed = elapsed, time.monotonic() - started
        tree.sample(elapsed - before)
        lines.append(_line(tree, elapsed))
        failure = tool and tool.failure()
        if failure:
            lines.append(f'{{"note": "{failure}"}}\n')
        if tree.root_lives:
            lines = _saved(sink, lines)
    _saved(sink, [*lines, ENDED])
    if tool:
        tool.stop()


def _line(tree: Tree, elapsed: float) -> str:
    totals, cpu = tree.totals, tree.totals.ticks / procfs.TICKS_PER_SECOND
    return f"[{elapsed:.2f},{cpu},{tree.rss},{tree.peak_rss},{totals.read},{totals.written},{tree.processes}]\n"


def _saved(sink: "Directory | Starter", lines: "list[str]") -> "list[str]":
    """What must be tried again. A lost sample is made good by the next, and the header is not."""
    try:
        sink.save(lines)
    except (OSError, ValueError):
        if isinstance(sink, Directory):
            return ["\n", *(line for line in lines if line[0] == "{")]
    return []


def _wait(pid: int, exits: "list[int]", seconds: float) -> None:
    if exits:
        select.select(exits, [], [], seconds)
        return
    until = time.monotonic() + seconds
    while time.monotonic() < until and os.path.exists(f"/proc/{pid}"):
        time.sleep(max(min(_POLL, until - time.monotonic()), 0))
