"""poolwatch run -- COMMAND..."""

from __future__ import annotations

import argparse
import errno
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from poolwatch import sampler_command
from poolwatch.cli.options import AddCommand, add_tool, seconds

_SHELLS = ("sh", "dash", "bash", "ksh", "zsh", "busybox")


def register(add_command: AddCommand) -> None:
    parser = add_command(
        "run",
        help="run a command and sample its CPU, memory and I/O",
        description="The command takes this process's place, so its input, output, signals and exit are its own.",
    )
    parser.add_argument("--output", default=".", metavar="DIR", help="where the samples go (default: here)")
    parser.add_argument(
        "--interval",
        type=seconds,
        default=0,
        metavar="S",
        help="seconds between samples (default: from 0.1, growing to 60)",
    )
    add_tool(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...", help="what to run")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command or not command[0]:
        args.usage_error("give the command to run, as in `poolwatch run -- make`")
    try:
        _start_sampler(Path(args.output).absolute(), Path(command[0]).name, args.interval, args.tool)
    except OSError as error:
        fix = "Give --output a directory that you can write to"
        print(f"poolwatch: running without samples: {error.filename}: {error.strerror}. {fix}", file=sys.stderr)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_IGN if _was_ignored(ignored_by_python) else signal.SIG_DFL)
    try:
        _become(command, _environment_as_given())
    except OSError as error:
        print(f"poolwatch: {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def _become(command: list[str], environment: dict[bytes, bytes]) -> NoReturn:
    """As the C library's execvp, which hands a script with no #! line to the shell."""
    path = command[0] if "/" in command[0] else shutil.which(command[0])
    if not path:
        os.execvpe(command[0], command, environment)  # for its error
    try:
        os.execve(path, command, environment)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    os.execve("/bin/sh", ["/bin/sh", path, *command[1:]], environment)


def _was_ignored(number: int) -> bool:
    """Python ignores this signal before any code can look. But a shell or systemd passes on what it ignores itself."""
    try:
        lines = Path(f"/proc/{os.getppid()}/status").read_text(errors="replace").splitlines()
    except OSError:
        return False
    parent = dict(line.partition(":\t")[::2] for line in lines)
    program = os.path.basename(os.path.realpath(f"/proc/{os.getppid()}/exe"))  # noqa: PTH119 - Path.resolve may raise
    passes_on = program in _SHELLS or parent["Name"] == "systemd"
    return passes_on and bool(int(parent["SigIgn"], 16) >> (number - 1) & 1)


def _start_sampler(output: Path, name: str, interval: float, tool: str | None) -> None:
    """In an interpreter of its own, which is smaller than this one."""
    output.mkdir(parents=True, exist_ok=True)
    _try_to_write_in(output)
    settings = [str(os.getpid()), str(output), name, str(interval), sampler_command.tool_command(tool)]
    package = str(Path(sampler_command.__file__).parent)
    arguments = [sys.executable, "-I", "-S", "-c", sampler_command.START_SAMPLER, package, *settings]
    silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    was_pending = signal.SIGCHLD in signal.sigpending()
    with suppress(ChildProcessError):  # where SIGCHLD is ignored, the wait ends so
        os.waitpid(os.posix_spawn(sys.executable, arguments, os.environ, file_actions=silenced), 0)
    if not was_pending:  # where it is blocked, the command would hear of a child that it never had
        signal.sigtimedwait([signal.SIGCHLD], 0)


def _try_to_write_in(output: Path) -> None:
    """The sampler has no way to say that it cannot, and only a write shows a full disk."""
    trial = output / f".poolwatch-{os.getpid()}"
    try:
        trial.write_bytes(b"\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(output)) from error
    finally:
        with suppress(OSError):
            trial.unlink()


def _environment_as_given() -> dict[bytes, bytes]:
    """Python adds LC_CTYPE to its own in the C locale."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in entries if name}
