"""Wait for a condition rather than for a fixed time."""

import threading
import time

_waiting = set()  # the threads that do


def wait_for(condition, what, timeout=60, unless=lambda: None):
    """Return the first true result of `condition`. A true result of `unless` is a reason to give up."""
    deadline = time.monotonic() + timeout
    _waiting.add(threading.get_ident())
    try:
        while not (result := condition()):
            if reason := unless():
                raise AssertionError(f"gave up waiting for {what}: {reason}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout} s for {what}")
            time.sleep(min(0.25 * max(len(_waiting), 1), 2))  # or many threads' looks would starve the pool
    finally:
        _waiting.discard(threading.get_ident())
    return result
