"""Run calls in forked processes, each with a deadline.

HTCondor's bindings hold the GIL during a query and their timeouts are not deadlines,
so only a process can be timed out.
"""

from __future__ import annotations

import os
import pickle
import select
import signal
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Callable, Generic, NoReturn, TypeVar

from poolwatch import ending

Key = TypeVar("Key")
Result = TypeVar("Result")

MOST_AT_ONCE = 128

# How long after its deadline a process that no signal can end is left behind.
_GRACE = 2


@dataclass(frozen=True)
class Failure:
    reason: str


@dataclass
class _Child(Generic[Key]):
    key: Key
    pid: int
    allowed: float
    abandon_at: float
    output: bytearray = field(default_factory=bytearray)


class Workers(Generic[Key, Result]):
    """Each call gets `timeout` seconds, and none runs past `deadline` (on the monotonic clock)."""

    def __init__(self, timeout: float, deadline: float) -> None:
        self._timeout = timeout
        self._deadline = deadline
        self._waiting: deque[tuple[Key, Callable[[], Result]]] = deque()
        self._running: dict[int, _Child[Key]] = {}
        self._too_late: list[tuple[Key, Result | Failure]] = []

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running or self._too_late)

    def add(self, key: Key, call: Callable[[], Result]) -> None:
        self._waiting.append((key, call))

    def gather(self, seconds: float) -> list[tuple[Key, Result | Failure]]:
        """Take answers until all are in or the time is up."""
        until = time.monotonic() + seconds
        finished = []
        while self.busy and (left := until - time.monotonic()) > 0:
            finished += self.collect(left)
        return finished

    def start(self) -> None:
        """The calls that wait, as far as there is room. `collect` does so too."""
        while self._waiting and len(self._running) < MOST_AT_ONCE:
            key, call = self._waiting.popleft()
            allowed = min(self._timeout, self._deadline - time.monotonic())
            if allowed > 0:
                self._start(key, call, allowed)
            else:
                self._too_late.append((key, Failure("not asked before the cycle's deadline")))

    def collect(self, wait: float = _GRACE) -> list[tuple[Key, Result | Failure]]:
        """Wait up to `wait` seconds for news. The list may be empty."""
        self.start()
        finished: list[tuple[Key, Result | Failure]] = self._too_late
        self._too_late = []
        ready = select.select(list(self._running), [], [], min(wait, _GRACE))[0] if self._running else []
        for pipe, child in list(self._running.items()):
            if pipe not in ready and time.monotonic() > child.abandon_at and not child.output:
                os.close(pipe)
                finished.append((self._running.pop(pipe).key, Failure(f"no answer in {child.allowed:.0f} s")))
        for pipe in ready:
            if chunk := os.read(pipe, 1 << 20):
                self._running[pipe].output += chunk
            else:
                os.close(pipe)
                child = self._running.pop(pipe)
                finished.append((child.key, self._outcome(child)))
        return finished

    def _start(self, key: Key, call: Callable[[], Result], allowed: float) -> None:
        reader, writer = os.pipe()
        with ending.starting() as children:
            pid = os.fork()
            if pid == 0:
                ending.as_worker()
                for pipe in (reader, *self._running):
                    os.close(pipe)  # or a write to a killed parent would block for ever
                _work(call, allowed, writer)
            children.add(pid)
        os.close(writer)
        self._running[reader] = _Child(key, pid, allowed, time.monotonic() + allowed + _GRACE)

    def _outcome(self, child: _Child[Key]) -> Result | Failure:
        status = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
        ending.forget(child.pid)
        if status == -signal.SIGALRM:
            return Failure(f"no answer in {child.allowed:.0f} s")
        if status:
            return Failure(f"the query's process ended with status {status}")
        outcome: Result | Failure = pickle.loads(child.output)
        return outcome


def _work(call: Callable[[], object], allowed: float, writer: int) -> NoReturn:
    status = 1
    try:
        # The kernel enforces the deadline, so it holds even after the parent is killed.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, allowed)
        try:
            outcome = call()
        except Exception as error:  # the bindings' exception types differ between versions
            outcome = Failure(str(error) or type(error).__name__)
        signal.setitimer(signal.ITIMER_REAL, 0)  # the answer is in; the parent may be busy
        with os.fdopen(writer, "wb") as pipe:
            pickle.dump(outcome, pipe)
        status = 0
    finally:
        os._exit(status)


def call_within(timeout: float, call: Callable[[], Result]) -> Result | Failure:
    workers: Workers[None, Result] = Workers(timeout, time.monotonic() + timeout + 1)
    workers.add(None, call)
    while not (finished := workers.collect()):
        pass
    return finished[0][1]
