"""What a schedd evaluates for a job is what Python makes of that job's text."""

import base64
import json
import time
import zlib

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.made_up_history import ad, as_long
from poolwatch.errors import PoolwatchError
from poolwatch.jobs import hold_kinds, holds, job, sampled
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query, schedds
from poolwatch.jobs.use import Parser
from poolwatch.slots.busy import Slot

MIB = 2**20


def evaluated(attributes, expression):
    value = classad2.ExprTree(expression).eval(classad2.parseOne(as_long([attributes])))
    return value if type(value) in (bool, int, float, str) else None


def both(attributes):
    fields = {name: evaluated(attributes, expression) for name, expression in job.EXPRESSIONS.items()}
    return job.job_with(**fields), Parser().parse("\n" + as_long([attributes]))


def one_of(*values):
    return st.sampled_from([None, *values])


@given(
    st.fixed_dictionaries(
        {
            "ExitCode": one_of(0, 3, "undefined"),
            "ExitBySignal": one_of("true", "false"),
            "JobSuccessExitCode": one_of(0, 3),
            "ResidentSetSize_RAW": one_of(900 * 1024),
            "ImageSize_RAW": one_of(100, 2 * MIB, 5 * MIB, 30 * MIB),
            "MachineAttrPoolwatchCgroups0": one_of("true", "false", "undefined"),
            "MemoryProvisioned": one_of(4096, 6000),
            "RequestMemory": st.sampled_from([4096, "2 * 2048"]),
            "RequestCpus": st.sampled_from([2, "1 + 1"]),
            "CpusProvisioned": one_of(2, 4),
        }
    )
)
def test_outcome_use_and_request_have_one_meaning(changes):
    asked, parsed = both(ad(1, **changes))
    assert asked.ended_badly is not parsed.succeeded
    assert (asked.peak_memory, asked.memory_requested, asked.cpus_requested) == (
        parsed.peak_memory,
        parsed.memory,
        parsed.cpus,
    )


@given(
    st.sampled_from([3, 12, 21, 26, 34]),
    one_of(0, 102, 104),
    st.sampled_from(["", "too much memory", "exceeded request_disk", "over cgroup memory limit of 4096 megabytes"]),
    st.sampled_from([1000, 5000]),
)
def test_a_hold_for_memory_has_one_meaning(code, subcode, reason, peak):
    held = ad(1, peak, JobStatus=5, HoldReasonCode=code, HoldReasonSubCode=subcode, HoldReason=f'"{reason}"')
    asked, parsed = both(held)
    is_for_memory = hold_kinds.kind_of(asked) == "over_memory"
    assert bool(parsed.stop) is is_for_memory
    assert evaluated(held, hold_kinds.SHOWS_ITS_MEMORY) >= is_for_memory


@pytest.mark.parametrize(
    ("word", "is_named"),
    [
        *((word, True) for word in ("alice", "Alice", "alice@pool.test", "ALICE@Pool.Test", "7", "07.0")),
        *((word, False) for word in ("ali", "alice@b.org", "7.1", "70")),
    ],
)
def test_a_word_names_the_same_jobs_everywhere(usage, word, is_named):
    selection = Selection([word])
    assert selection.names("alice", "alice@pool.test", "7.0") is is_named
    assert usage(as_long([ad(7)]), word)["total"]["jobs"] == is_named
    for asked in (query.history(selection, until="false"), query.queue(Selection([word, "nobody"]))):
        assert evaluated(ad(7), asked.command[asked.command.index("-constraint") + 1]) is is_named


def test_a_schedd_that_fails_or_is_past_the_deadline_is_named_and_costs_no_other():
    def ask(schedd):
        if schedd.schedd == "dead":
            raise PoolwatchError("no answer")
        return schedd.seconds_left

    answers, problems = schedds.ask_each(Selection(timeout=7), ask, ["a", "dead"])
    assert (answers, problems) == ({"a": 7}, {"schedd dead": "no answer"})
    late = schedds.ask_each(Selection(deadline=time.monotonic()), ask, ["a"])
    assert late == ({}, {"schedd a": "it was not asked before the deadline"})


def test_a_cursor_stops_at_any_of_the_newest_jobs_that_were_read():
    cursor = history.Cursor()
    assert cursor.until("at first") == "at first"
    for numbers in (range(30, 0, -1), [32, 31]):
        list(cursor.following("\n" + as_long([ad(number)]) for number in numbers))
    assert [n for n in range(40) if evaluated(ad(n), cursor.until("false"))] == list(range(23, 33))
    assert evaluated(ad(5), history.Cursor(["5.0"]).until("false"))


def samples(peak, summed=None, lower_bounds=(), seconds=3600):
    columns = ["seconds", "cpu_seconds", "peak_memory_bytes", "peak_rss_bytes", "peak_disk_bytes"]
    lines = [
        {"format": 1, "started": 1000, "memory": "proportional", "columns": columns},
        [seconds, 900, peak * MIB, (summed or peak) * MIB, 0],
        {"seconds": 5, "lower_bounds": lower_bounds},
    ]
    content = "\n".join(["a.1.0.1000-1.jsonl", *map(json.dumps, lines)])
    return f'"0:{base64.b64encode(zlib.compress(content.encode())).decode()}"'


@pytest.mark.parametrize(("measured", "true"), [(15, 0.2), (15, 1500)])
def test_every_command_uses_the_samplers_figure(measured, true):
    asked, parsed = both(ad(1, measured, ChirpPoolwatchStart0=samples(true)))
    slot = Slot("ap#1.0#1", "slot1", memory_used=measured, job_start=1000, sampled=4600)
    assert [asked.peak_memory, parsed.peak_memory, slot.peak_memory(asked)] == pytest.approx([true] * 3)
    assert (parsed.cpu, parsed.counted_memory >= max(measured, true)) == (900, True)
    (cause,) = holds.causes([asked.but(hold_code=21, hold_subcode=102, memory_requested=10)])
    assert ("used up to 1,500 MB" in cause.explanation) is (true == 1500)


@pytest.mark.parametrize(
    "value", [samples(10, lower_bounds=["peak_memory_bytes"]), samples(10, seconds=60), '"0:AAAA"']
)
def test_htcondors_figure_stands_where_the_samplers_may_fall_short(value):
    assert both(ad(1, 800, ChirpPoolwatchStart0=value))[1].peak_memory == 800


@given(st.lists(st.recursive(st.none() | st.floats() | st.text(max_size=3), st.lists, max_leaves=4), max_size=5))
def test_samples_that_a_job_made_up_are_passed_over_or_sound(row):
    header = {"started": 1, "columns": ["seconds", "cpu_seconds", "peak_memory_bytes"]}
    content = f"a\n{json.dumps(header)}\n{json.dumps(row)}".encode()
    found = sampled.starts([f"0:{base64.b64encode(zlib.compress(content)).decode()}"])
    assert all(0 <= (start.peak_memory or 0) < 1e18 and start.seconds >= 0 for start in found)
