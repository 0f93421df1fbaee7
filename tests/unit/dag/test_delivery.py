"""Samples on their way home: packed into a job's attributes, and unpacked into its files."""

import base64
import json
import random
import zlib
from collections import Counter
from pathlib import PurePosixPath

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from poolwatch.dag.recording import delivery
from poolwatch.dag.stored import samples
from poolwatch.sampler import attribute_values, columns, layout, pace

NAME = "node.12.0.1000-7.jsonl"
COLUMNS = list(columns.NAMES)
HEAD = f'{NAME}\n{{"format": 1, "started": 1000.00, "host": "{"h" * 64}", "columns": {json.dumps(COLUMNS)}}}\n'


def values(start=None, tool=None):
    return [{layout.START_ATTRIBUTES[1]: start, **(tool or {})}.get(name) for name in delivery.ATTRIBUTES]


def a_days_run(seed):
    rng, row = random.Random(seed), dict.fromkeys(COLUMNS, 0)
    while row["seconds"] < 86400:
        pause = pace.pause_after(row["seconds"])
        row = {
            **{name: rng.randrange(2**34) for name in COLUMNS},
            **{name: round(row[name] + cores * pause, 2) for name, cores in (("seconds", 1), ("cpu_seconds", 3))},
            "processes": rng.randrange(99),
            "gpus_used": round(rng.random(), 3),
            "peak_gpu_memory_bytes": 2**30,
        }
        yield list(row.values())


def test_a_long_run_fits_one_attribute_with_exact_totals_and_its_file_only_grows(tmp_path):
    rows, every, before = [], list(a_days_run(1)), b""
    path = tmp_path / layout.folder_of("12.0") / NAME
    for number, row in enumerate(every, 1):
        rows.append(row)
        value = attribute_values.start_value(HEAD, rows, '{"ended": true}\n' * (number == len(every)))
        assert len(value) <= layout.LONGEST_VALUE
        if number % 100 == 0 or number == len(every):
            delivery.deliver(tmp_path, "12.0", values(f"1:{value}"))
            assert path.read_bytes().startswith(before)
            before = path.read_bytes()
    delivery.deliver(tmp_path, "12.0", values(f"1:{value}"))
    assert path.read_bytes() == before
    start = samples.read(path, 400)
    assert (start.rows[-1], start.ended) == (dict(zip(COLUMNS, every[-1])), True)
    assert len(rows) >= 20
    assert max(row[COLUMNS.index("processes")] for row in rows) == 98


def test_an_added_column_comes_home_with_its_peak_and_its_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "NAMES", [*COLUMNS, "threads"])
    monkeypatch.setattr(columns, "PEAKS", ("threads",))
    threads = {0: None, 7: 500}
    rows = [columns.parse(columns.text(*row, threads.get(at, 2))) for at, row in zip(range(200), a_days_run(1))]
    value = attribute_values.start_value(HEAD.replace('"]', '", "threads"]'), rows, "")
    delivery.deliver(tmp_path, "12.0", values(f"1:{value}"))
    start = samples.read(tmp_path / layout.folder_of("12.0") / NAME, 400)
    assert len(start.rows) < 100
    assert (samples.peak([start], "threads"), start.rows[-1]["threads"], "threads" in start.rows[0]) == (500, 2, False)


def test_later_samples_are_told_by_the_column_that_the_header_calls_seconds():
    header = {"format": 1, "columns": ["processes", "seconds"]}
    content = f"{json.dumps(header)}\n[9,1]\n[1,2]\n[1]\n".encode()
    assert delivery.later_lines([], content) == [header, [9, 1], [1, 2]]
    assert delivery.later_lines([header, [9, 1]], content) == [[1, 2]]


def test_a_shared_directorys_curve_gets_the_totals_that_came_through_the_starter(tmp_path):
    head = '{"format": 1, "started": 1000}\n'
    (tmp_path / NAME).write_text(head + "[0,0,1,1,0,0,1]\n[1,1,2,2,0,0,1]\n[2,2,3,3,0,0,1]\n")
    (tmp_path / f"{NAME}.b").write_text(head + "[0,0,1,1,0,0,1]\n[90,88,5,9,0,0,1]\n")
    assert [row["cpu_seconds"] for row in samples.read(tmp_path / NAME, 400).rows] == [0, 1, 2, 88]


def test_a_tools_files_come_whole_or_else_their_ends_and_never_torn(tmp_path):
    (tmp_path / "tool").mkdir()
    noise = base64.encodebytes(random.Random(1).randbytes(300_000))
    (tmp_path / "tool/output").write_bytes(noise)
    (tmp_path / "tool/summary").write_text("a\nb")
    parts = attribute_values.tool_values(NAME, str(tmp_path / "tool"))
    assert max(map(len, parts.values())) <= 991
    delivery.deliver(tmp_path / "torn", "12.0", values(tool={**parts, layout.TOOL_ATTRIBUTES[3]: "16:AAAA"}))
    delivery.deliver(tmp_path / "home", "12.0", values(tool=parts))
    came = {path.name: path.read_bytes() for path in tmp_path.glob("home/**/*.tool/*")}
    assert (set(came), came["summary"], (tmp_path / "torn").exists()) == ({"output.end", "summary"}, b"a\nb", False)
    assert noise.endswith(came["output.end"])
    assert len(came["output.end"]) > 10_000


def packed(data):
    return "1:" + base64.b64encode(zlib.compress(data)).decode()


@pytest.mark.parametrize("name", [f"../{NAME}", "other.13.0.1-1.jsonl", ".bashrc", NAME + "/x"])
def test_a_job_cannot_name_a_file_that_is_not_its_own(tmp_path, name):
    tool = {layout.TOOL_ATTRIBUTES[0]: packed(f"{NAME}\n1 ../x\ny1 ..\ny".encode())}
    delivery.deliver(tmp_path, "12.0", values(packed(f"{name}\n[0,0,0,0,0,0,1]\n".encode()), tool))
    assert list(tmp_path.iterdir()) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.binary().map(lambda junk: packed(f"{NAME}\n".encode() + junk)))
def test_whatever_an_attribute_holds_only_json_lines_are_written(tmp_path, value):
    delivery.deliver(tmp_path, "12.0", [value] * len(delivery.ATTRIBUTES))
    lines = [line for path in tmp_path.glob("**/*.jsonl") for line in path.read_text().splitlines()]
    assert all(isinstance(json.loads(line), (list, dict)) for line in lines)


def test_no_folder_has_over_a_thousand_others():
    ids = [*(f"{cluster}.0" for cluster in range(998_500, 1_002_000)), *(f"7.{proc}" for proc in range(3000))]
    folders = {PurePosixPath(layout.folder_of(job_id)) for job_id in ids}
    assert len(folders) == len(ids)
    every = folders | {parent for folder in folders for parent in folder.parents}
    assert max(Counter(folder.parent for folder in every).values()) == 1000
