"""Each job is in the store once, and what is stored stays."""

import gzip
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.made_up_history import ENDED, ad, as_history, as_json, as_long, ended
from poolwatch.account import collecting, importing, monthly, settings, store
from poolwatch.errors import GapError, PoolwatchError
from poolwatch.jobs.sources import files, rotation

ADS = [ended(number, f"2026-0{number}-01T01:00", 2, MachineAttrRack0=number) for number in (1, 2, 3)]


def collect(folder, now=ENDED, **given):
    with ExitStack() as stack:
        history = collecting.History(rotation.open_all(folder / "history", stack))
        return collecting.collect(history, settings.parse(given), folder / "store", now)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.gz", gzip.compress(as_history(ADS).encode())),
        ("windows", b"\xef\xbb\xbf" + as_long(ADS).replace("\n", "\r\n").encode()),
        ("saved.json", as_json(ADS).encode()),
        ("twice", as_history(ADS * 2).encode()),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_history_in_any_form_is_the_same_jobs(account, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert account("import", tmp_path / name)["added"] == 3
    assert account(*ADS) == {"added": 0, "known": 3, "damaged": 0, "unfinished": 0}
    account(*ADS, store="plain")
    assert account()["rows"] == account(store="plain")["rows"]


def test_a_large_history_is_read_in_parts_to_the_same_store(account, monkeypatch):
    ads = [ad(number, hours=number, MachineAttrRack0=number % 3, Args=f'"{"x" * 40_000}"') for number in range(99)]
    account(*ads, store="whole")
    monkeypatch.setattr(importing, "_PART", 2**20)
    monkeypatch.setattr(files, "_WORTH_A_PROCESS", 2**20)
    assert account(*ads)["added"] == 99
    assert account("--by=rack,day")["rows"] == account("--by=rack,day", store="whole")["rows"]


def test_a_job_whose_id_was_used_before_is_another_job(account):
    assert account(ad(1), ad(1, GlobalJobId='"ap1.pool.test#1.0#2"'), ad(1, GlobalJobId='"ap2#1.0#1"'))["added"] == 3


def test_a_file_that_is_no_history_changes_nothing(account, tmp_path):
    (tmp_path / "good").write_text(as_history(ADS))
    (tmp_path / "bad").write_text("executable = x\nqueue\n")
    assert "bad" in account("import", tmp_path / "good", tmp_path / "bad")
    assert not (tmp_path / "store").exists()


def test_two_stores_add_up_unless_they_share_a_job(account, tmp_path):
    account(*ADS[:2])
    account(ADS[2], store="other")
    account("copy", tmp_path / "copy", form=None)
    assert account("--store", tmp_path / "other", "--store", tmp_path / "store")["total"]["jobs"] == 3
    assert "would count twice" in account("--store", tmp_path / "copy")


@given(st.lists(st.tuples(st.integers(0, 1500), st.sampled_from(["", "collect", "rotate"])), max_size=12))
def test_whenever_a_history_is_read_and_rotated_each_job_counts_once(tmp_path_factory, steps):
    """A read may meet half a record. The schedd rotates between records."""
    folder, rest = tmp_path_factory.mktemp("spool"), as_history(map(ad, range(20)))
    for number, (size, step) in enumerate([*steps, (len(rest), "collect")]):
        size = rest.find("ProcId = 0\nClusterId", size) + 11 if step == "rotate" else size
        with (folder / "history").open("a") as file:
            file.write(rest[:size])
        rest = rest[size:]
        if step == "rotate" and rest.startswith("ClusterId"):
            (folder / "history").rename(folder / f"history.20260101T0000{number:02}")
        elif step == "collect":
            collect(folder)
    with store.opened(folder / "store") as opened:
        assert opened.execute("SELECT total(jobs) FROM days").fetchone() == (20,)


def test_a_history_that_rotated_away_unread_is_a_gap_in_each_report_that_spans_it(account, tmp_path):
    first, last = (int(each["CompletionDate"]) for each in (ADS[0], ADS[2]))
    for each, now in ((ADS[0], first), (ADS[2], last)):
        (tmp_path / "history").write_text(as_history([each]))
        collect(tmp_path, now)
    assert account("--since=2026-02")["gaps"] == [{"schedd": "ap1.pool.test", "from": first, "to": last}]
    assert account("--since=2026-04")["gaps"] == []
    with pytest.raises(GapError, match="raise MAX_HISTORY_LOG"):
        collecting.fail_on_a_gap(tmp_path / "store", last)
    account(ADS[0], ADS[2])
    assert account()["gaps"]
    account(*ADS)
    assert account()["gaps"] == []


def test_a_gap_shrinks_to_what_the_imported_files_do_not_cover(account, tmp_path):
    """A job ends every minute, and each file has ten."""
    for number, name in enumerate("abcd"):
        times = range(ENDED + 600 * number, ENDED + 600 * (number + 1), 60)
        (tmp_path / name).write_text(as_history(ad(at, CompletionDate=at, EnteredCurrentStatus=at) for at in times))
    for name, now in (("a", ENDED + 540), ("d", ENDED + 2400)):
        (tmp_path / "history").write_text((tmp_path / name).read_text())
        collect(tmp_path, now)
    for names, left in (("ad", [(540, 1800)]), ("abd", [(1140, 1800)]), ("c", [])):
        account("import", *(tmp_path / name for name in names))
        assert [(gap["from"] - ENDED, gap["to"] - ENDED) for gap in account()["gaps"]] == left


def test_the_cron_job_yields_to_a_long_report_for_a_while(account, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE", 0)
    collect(tmp_path)
    (tmp_path / "history").write_text(as_history(ADS))
    with store.opened(tmp_path / "store") as opened, store.transaction(opened, "DEFERRED"):
        store.note(opened, "collected")
        assert "next cycle" in collect(tmp_path, ENDED + 60)
        with pytest.raises(PoolwatchError, match="is locked"):
            collect(tmp_path, ENDED + 3600)
    assert collect(tmp_path) == "added 3 jobs"


def test_totals_stay_when_single_jobs_are_forgotten_and_none_is_counted_again(account, tmp_path):
    account(*ADS)
    before = account()["rows"]
    collect(tmp_path, int(ADS[2]["CompletionDate"]), keep_days=10)
    assert (account(*ADS)["added"], account()["rows"]) == (0, before)
    assert [(row["rack"], row["jobs"]) for row in account("--by=rack")["rows"]] == [(None, 2), ("3", 1)]
    assert account("--timezone=Asia/Tokyo")["total"] == account()["total"]
    assert "no longer kept singly" in account("--by=rack", form=None)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:9000], lambda data: b"x" * 100 + data[100:]])
def test_a_damaged_store_is_reported_and_left(account, tmp_path, damage):
    account(*ADS)
    (tmp_path / "store").write_bytes(damaged := damage((tmp_path / "store").read_bytes()))
    assert ("is damaged" in account(), "is damaged" in account(ad(9))) == (True, True)
    assert (tmp_path / "store").read_bytes() == damaged


def test_a_store_of_format_1_opens_whole_and_a_later_one_is_refused(account, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as stored:
        stored.executescript(Path(__file__).with_name("format1.sql").read_text())
        assert account(*ADS)["known"] == 3
        months = [(row["month"], row["jobs"], row["core_hours_allocated"]) for row in account()["rows"]]
        assert months == [("2025-12", 0, 1), ("2026-01", 1, 2), ("2026-02", 1, 2), ("2026-03", 1, 1)]
        assert [row["rack"] for row in account("--by=rack")["rows"]] == [None, "3"]
        stored.execute("PRAGMA user_version = 2")
    assert "upgrade poolwatch" in account()


def test_last_months_mail_leaves_once_and_is_tried_again_only_if_it_surely_did_not(tmp_path):
    (tmp_path / "history").write_text(as_history(ADS))
    sent, chosen, first = [], settings.parse({"mail": ["root"]}), int(ADS[2]["CompletionDate"])
    for day in range(6):
        collect(tmp_path, now := first + day * 86400)
        monthly.send_what_is_due(tmp_path / "store", chosen, lambda *mail: sent.append(mail[1]) or sent[1:], now)
        assert len(sent) == min(max(day - 1, 0), 2)
    assert sent[0] == "Use of the pool in 2026-02, from ap1.pool.test"


@pytest.mark.parametrize("given", [{"keep_days": -1}, {"rates": {"cpu": 1}}, {"mail": ["a b"]}, {"mail_groups": []}])
def test_bad_settings_name_their_variable(given):
    with pytest.raises(PoolwatchError, match=f"poolwatch_jobs_account_{next(iter(given))}"):
        settings.parse(given)
