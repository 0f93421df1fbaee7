"""How long jobs waited, counting those that still do."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch.condor.job_codes import HELD, IDLE, RUNNING
from poolwatch.jobs import waits
from poolwatch.jobs.waits import Size, Wait

SECONDS = st.lists(st.integers(0, 10**6), min_size=20, max_size=60)


def started(seconds):
    return [(Wait(0, each, True), 1) for each in seconds]


@given(SECONDS)
def test_of_jobs_that_all_started_they_are_the_plain_percentiles(seconds):
    found, ranked = waits.summary(started(seconds)), sorted(seconds)
    assert (found.median, found.p90) == tuple(ranked[math.ceil(len(ranked) * share / 10) - 1] for share in (5, 9))


@given(SECONDS, st.integers(0, 10**6), st.integers(1, 50))
def test_jobs_that_still_wait_never_shorten_the_median(seconds, so_far, count):
    median = waits.summary([*started(seconds), (Wait(0, so_far, False), count)]).median
    assert median is None or median >= waits.summary(started(seconds)).median


def test_where_most_still_wait_no_median_is_made_up():
    found = waits.summary([*started([10] * 20), (Wait(0, 7200, False), 30)])
    assert found == (None, None, 50, 30, 7200)
    assert waits.in_words(found, Size.of(8, 1, 3000)) == (
        "Of 50 recent jobs that asked for 8 cores, 1 GPU and 2 to 4 GB,"
        " over half still wait or were removed first, some after 2h00m."
    )


def test_a_burst_that_was_just_submitted_changes_nothing():
    assert waits.summary([*started(range(100, 120)), (Wait(0, 5, False), 10_000)])[:2] == (109, 117)


def test_too_few_jobs_give_no_figure():
    found = waits.summary(started([10] * 19))
    assert (found.median, waits.in_words(found, Size.of(None, None, None))[:7]) == (None, "Too few")


@pytest.mark.parametrize(
    ("status", "start", "was_held", "expected"),
    [
        (RUNNING, 1300, False, Wait(0, 200, True)),
        (IDLE, None, False, Wait(0, 900, False)),
        (IDLE, None, True, Wait(0, 500, False)),
        (HELD, None, True, None),
        (RUNNING, 1600, True, None),
    ],
)
def test_time_held_is_left_out(status, start, was_held, expected):
    assert waits._wait([status, 1500, 1100, start, was_held, True], 1000, 2000) == expected
