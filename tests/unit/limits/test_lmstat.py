import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.lmutil import feature, report
from poolwatch.cli import main
from poolwatch.errors import PoolwatchError
from poolwatch.limits.license_reports import license_formats, lmstat
from poolwatch.limits.probing import licenses
from poolwatch.workers import call_within

PLAIN = report(feature("ARC/INFO", 10, [("ix10001", 2), ("desk", 1)]), feature("3d", 1))
PLAIN_FIGURES = {"ARC/INFO": ("counted", 10, 3, {"ix10001": 2, "desk": 1}), "3d": ("counted", 1, 0, {})}


def summary(text):
    parsed = lmstat.parse(text if isinstance(text, bytes) else text.encode())
    return {each.name: (each.state, each.issued, each.in_use, dict(each.hosts)) for each in parsed.features}


def with_line(line):
    return lmstat.parse(report(feature("f", 9) + line + "\n").encode()).features[0]


@pytest.mark.parametrize(
    ("line", "hosts"),
    [
        ("u h (v1) (s/1 2), start Tue 2/2 2:21, 13 licenses", {"h": 13}),
        ("u h other (v1) (s/port 2), start Tue 2/2 2:21, PID: 7", {"h": 1}),
        ("u h d (v1) (s/1 2), start Wed 5/2 5:59, 4 licenses  (linger: 8 / 13)", {"h": 4}),
        ("u h d feature=big_one (v1) (s/1 2), start Mon 1/1 1:11", {"h": 1}),
        ("u h d 2020.1 (v2020.1) (s/1 2), start Mon 1/1 1:11", {"h": 1}),
        ("Ann Lee Jr. Lab_3 ,a (v9) 2 licenses! (v1) (s/1 2), start Mon 1/1 1:11", {"Lab_3": 1}),
        ("Admin Neptune Neptune (v1) (s/1 2), start Mon 1/1 1:11", {"Neptune": 1}),
        ("u h d (v1) (s/1 2) queued for 3 licenses", {}),
        ("\t5 RESERVATIONs for HOST h (s/1)", {}),
        ("lonely (v1) (s/1 2), start Mon 1/1 1:11", {}),
    ],
)
def test_the_shapes_of_a_checkout(line, hosts):
    assert with_line(line).hosts == hosts


def test_uncounted_error_and_absent_are_three_states_and_none_is_zero():
    text = report(
        "Users of free:  (Uncounted, node-locked)\n",
        "Users of odd:  (Error: 2 licenses, unsupported by licensed server)\n",
        "Users of down: Cannot get users of down: No such feature exists. (-5,222)\n",
        "Cannot get users of bare: The desired vendor daemon is down. (-97,121)\n",
    )
    parsed = lmstat.parse(text.encode())
    assert [each.state for each in parsed.features] == ["uncounted", "error", "error", "error"]
    assert {licenses.without_slots(each, None, 0)["limit"] for each in parsed.features} == {None}
    assert parsed.find("absent") is None


def test_one_servers_repeats_count_once_and_two_servers_add_up():
    one = feature("f", 5, [("a", 2)])
    down = "Users of f: Cannot get users of f: (-5,222)\n"
    assert summary(report(down, one, one)) == {"f": ("counted", 5, 2, {"a": 2})}
    assert summary(report(one, server="1@x,1@y") + report(one, server="1@Y,1@X")) == summary(report(one))
    assert summary(report(one) + report(one, server="1@z")) == {"f": ("counted", 10, 4, {"a": 4})}


def test_reservations_that_a_header_leaves_out_are_in_use():
    header = "Users of f:  (Total of 9 licenses issued;  Total of 1 floating non-reserved license in use)\n"
    assert summary(report(header, "  (Total of 0 users queued;  Total of 3 licenses reserved)\n"))["f"][2] == 4


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("Users of", "\x1b[01;31m\x1b[KUsers of\x1b[m").encode(),
        PLAIN.replace("someone", "jörg").encode("latin-1"),
        ("$ lmutil lmstat -a\n" + PLAIN.replace("  ", "\t")).rstrip().encode(),
    ],
)
def test_a_report_as_people_save_it(saved):
    assert summary(saved) == PLAIN_FIGURES


@given(st.binary(max_size=60).map(lambda junk: junk.replace(b"\n", b"").replace(b"\r", b"")), st.integers(0, 20))
def test_one_odd_line_never_loses_a_report(junk, position):
    lines = PLAIN.encode().split(b"\n")
    assert summary(b"\n".join([*lines[:position], junk, *lines[position:]])) == PLAIN_FIGURES


def test_a_report_that_is_cut_among_its_checkouts_gives_no_figure_at_all():
    whole = report(feature("first", 1), feature("f", 10, [("a", 2), ("b", 1), ("c", 12)]))
    cuts = range(whole.index("    someone a") + 5, whole.index(", 12 licenses"))
    assert {
        (len(each.features), each.problem[:30]) for each in (lmstat.parse(whole[:cut].encode()) for cut in cuts)
    } == {(0, "the report is cut short in f, ")}
    assert "cut short" in lmstat.parse(whole[: whole.index("15 licenses in use")].encode()).problem
    assert summary(whole.rstrip()) == summary(whole)
    assert summary("".join(line for line in whole.splitlines(True) if "Users of" in line))["f"][2] == 15


@pytest.mark.parametrize("end", ["kill -KILL $$", "exit 124"])
def test_a_command_that_is_ended_gives_no_figure(end):
    outcome = call_within(5, lambda: licenses.probe(["sh", "-c", f'echo "$0"; {end}', PLAIN], "flexlm", 5))
    assert "ended before its report was whole" in outcome.reason


def test_lmstats_own_status_for_a_vendor_that_is_down_keeps_the_report():
    outcome = call_within(
        5, lambda: list(licenses.probe(["sh", "-c", 'echo "$0"; exit 159', PLAIN], "flexlm", 5).features)
    )
    assert outcome == list(lmstat.parse(PLAIN.encode()).features) != []


def test_an_oversized_report_is_refused(monkeypatch):
    monkeypatch.setattr(license_formats, "LARGEST_REPORT", 10)
    with pytest.raises(PoolwatchError, match="over the limit"):
        license_formats.parse(PLAIN.encode(), "flexlm")


def test_the_command_takes_pool_checkouts_as_claimed(tmp_path, capsys):
    (tmp_path / "report").write_text(PLAIN.replace("ix10001", "IX10001.example.org"))
    assert main(["limits", "lmstat", str(tmp_path / "report"), "--pool-hosts", r"ix\d+", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["features"][0]
    assert [first[key] for key in ("name", "issued", "in_use", "in_pool", "limit")] == ["ARC/INFO", 10, 3, 2, 9]


def test_no_server_is_a_failure_that_says_so(tmp_path, capsys):
    (tmp_path / "report").write_text("Error getting status: Cannot connect to license server system. (-15,570:115)\n")
    assert main(["limits", "lmstat", str(tmp_path / "report")]) == 1
    assert "Cannot connect to license server" in capsys.readouterr().err


def test_a_server_that_is_up_may_have_no_features_and_other_text_is_no_report():
    assert lmstat.parse(report().encode()).problem is None
    assert "not the report of" in lmstat.parse(b"hello\n").problem


def test_the_command_takes_a_format_and_lists_them_for_a_wrong_one(tmp_path, capsys):
    (tmp_path / "report").write_text(PLAIN)
    assert main(["limits", "lmstat", str(tmp_path / "report"), "--format", "flexlm", "--json"]) == 0
    assert [each["issued"] for each in json.loads(capsys.readouterr().out)["features"]] == [10, 1]
    with pytest.raises(SystemExit, match="2"):
        main(["limits", "lmstat", str(tmp_path / "report"), "--format", "flex"])
    assert "flexlm" in capsys.readouterr().err.partition("invalid choice")[2]
