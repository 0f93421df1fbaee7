"""How every command ends: at once, by the signal that it got, and with nothing of its own left behind.

A signal never becomes an exception. HTCondor's bindings call Python to make each ad, and crash if that raises.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class _Belongings:
    def __init__(self, *processes: int) -> None:
        self.processes = set(processes)
        self.files: set[Path] = set()
        self.gate = threading.RLock()  # held from a child's start until it is on the list
        self.starter: int | None = None  # the thread that holds it
        self.is_ending = False
        self.signals: int | None = None  # a pipe that gets each signal's number, until a thread takes it

    def listen(self) -> int:
        self.signals, writer = os.pipe()
        os.set_blocking(writer, False)
        return signal.set_wakeup_fd(writer, warn_on_full_buffer=False)


_own = _Belongings()


@contextmanager
def orderly() -> Iterator[None]:
    """Around a whole command. A signal that was ignored, as under nohup, stays so."""
    wakeup = _own.listen()
    before = {number: signal.signal(number, _end) for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield
    finally:
        _clear_up()
        for number, handler in before.items():
            signal.signal(number, handler)
        os.close(signal.set_wakeup_fd(wakeup))
        if _own.signals is not None:
            os.close(_own.signals)
            _own.signals = None


@contextmanager
def starting() -> Iterator[set[int]]:
    """Start a child in this block, from any thread, and add its id to the set. It then ends with the command."""
    own = _own
    with own.gate:
        if own.signals is not None:
            threading.Thread(target=_insist, args=[own.signals], daemon=True).start()
            own.signals = None
        own.starter = threading.get_ident()
        try:
            yield own.processes
        finally:
            own.starter = None


def _insist(signals: int) -> None:
    """Only the main thread runs a handler. It misses a signal that comes as it begins to wait, or to another thread."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    while number := os.read(signals, 1):
        while number[0] in SIGNALS:
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident or 0, number[0])
    os.close(signals)


def forget(pid: int) -> None:
    """For a child that has ended, whose id another process may get."""
    _own.processes.discard(pid)


def as_worker() -> None:
    """After a fork: the parent's children and files are not this process's, and every child that it gets is."""
    global _own
    _own = _Belongings(os.getpid())
    _own.listen()


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """The file is gone after the block, however that ends."""
    _own.files.add(path)
    try:
        yield path
    finally:
        _remove(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
    _own.files.discard(path)


def _end(number: int, _frame: object = None) -> None:
    if _own.is_ending or _own.starter == threading.get_ident():  # then the signal comes again
        return
    _own.is_ending = True
    try:
        _own.gate.acquire(timeout=5)  # for good, so that no thread starts another child
        _clear_up()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process does not die of a signal


def _clear_up() -> None:
    """With the children go theirs, as a tool may be a site's script. Each is stopped first, so that it adds none."""
    family: set[int] = set()
    found = _own.processes.copy()
    while found:
        send(signal.SIGSTOP, found - {os.getpid()})
        family |= found
        found = {pid for pid, parent in _parents() if parent in family} - family
    send(signal.SIGKILL, family - {os.getpid()})
    _own.processes.clear()
    for path in _own.files.copy():
        _remove(path)


def _parents() -> Iterator[tuple[int, int]]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            yield int(process.name), int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])


def send(number: int, pids: Collection[int]) -> None:
    """Only root can signal a child that has become root, so a process that can become root too does it."""
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            pass
        except PermissionError:
            if (helper := os.fork()) == 0:
                try:
                    os.setresuid(0, 0, 0)
                    os.kill(pid, number)
                finally:
                    os._exit(0)
            with suppress(ChildProcessError):
                os.waitpid(helper, 0)
