import json
import time

import pytest

from lab import made_up_history
from poolwatch.account import days
from poolwatch.cli import main


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    days.use_zone("UTC")
    yield
    monkeypatch.undo()
    time.tzset()
    days._day_of.cache_clear()


@pytest.fixture
def account(tmp_path, capsys):
    """Runs `poolwatch account` on a store of the test's own. Ads that are given are imported."""

    def run(*words, form="--json", store="store"):
        if words and isinstance(words[0], dict):
            (tmp_path / "history").write_text(made_up_history.as_history(words))
            words = ("import", tmp_path / "history")
        status = main(["account", *map(str, words), f"--store={tmp_path / store}", *[form] * bool(form)])
        out, err = capsys.readouterr()
        days.use_zone("UTC")
        return err if status else json.loads(out) if form == "--json" else out

    return run
