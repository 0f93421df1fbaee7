import os
import time

from poolwatch.workers import Failure, Workers, call_within


def test_a_result_an_error_a_crash_and_a_hang():
    assert call_within(5, lambda: "x" * 1_000_000) == "x" * 1_000_000
    assert call_within(5, lambda: 1 / 0) == Failure("division by zero")
    assert call_within(5, lambda: os._exit(3)) == Failure("the query's process ended with status 3")
    assert call_within(0.05, lambda: time.sleep(60)) == Failure("no answer in 0 s")


def test_nothing_starts_after_the_deadline():
    workers = Workers(timeout=5, deadline=time.monotonic())
    workers.add("late", os.getpid)
    assert workers.collect() == [("late", Failure("not asked before the cycle's deadline"))]
    assert not workers.busy
