"""Wait for a condition rather than for a fixed time."""

import time


def wait_for(condition, what, timeout=60, unless=lambda: None):
    """Return the first true result of `condition`. A true result of `unless` is a reason to give up."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if reason := unless():
            raise AssertionError(f"gave up waiting for {what}: {reason}")
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.25)
    return result
