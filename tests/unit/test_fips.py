"""In FIPS mode, EL9's Python gives only the approved hashes, and MD5 to those who say that it guards nothing."""

import ast
import hashlib
import importlib
import json
import time
from pathlib import Path

import pytest

from lab.made_up_history import as_history
from poolwatch import storage
from poolwatch.cli import main
from poolwatch.jobs import run_ids
from poolwatch.machines import publish
from poolwatch.machines.ledger import Ledger
from unit.machines.test_machines import burst, fill, sound

ROOT = Path(__file__).parents[2]


def refusing(error):
    def blake2b(*_, **__):
        raise error

    return blake2b


@pytest.fixture
def switch_on_fips():
    """A stand-in, since the real mode needs a kernel that was booted in it."""

    def switch(blake2b):
        patch.setattr(hashlib, "blake2b", blake2b) if blake2b else patch.delattr(hashlib, "blake2b")
        importlib.reload(run_ids)

    with pytest.MonkeyPatch.context() as patch:
        yield switch
    importlib.reload(run_ids)


@pytest.mark.parametrize("blake2b", [refusing(TypeError("digest_size")), refusing(ValueError("disabled")), None])
def test_machines_finds_a_black_hole_and_counts_each_run_once(switch_on_fips, blake2b, tmp_path, capsys):
    switch_on_fips(blake2b)
    history = as_history([*sound(), *burst()])
    for name in "ab":
        (tmp_path / name).write_text(history)
    assert main(["machines", "--json", f"--file={tmp_path}/a", f"--file={tmp_path}/b"]) == 0
    first = json.loads(capsys.readouterr().out)["machines"][0]
    assert (first["name"], first["jobs"], first["suspect"]) == ("bad", 20, True)


def test_a_run_has_the_id_that_stored_ledgers_know_it_by():
    assert run_ids.of("7.0 on ap1", 2) == 0x3FDB7C45A759351E


def test_a_stored_ledger_is_taken_up_unless_its_ids_are_of_another_hash(switch_on_fips, tmp_path, monkeypatch):
    failures = burst()
    monkeypatch.setattr(publish, "MEMORY", tmp_path / "memory.json")
    place = {"last_read": time.time(), "marks": ["ap1#1.0#1"], "recorded": [], "recorded_at": 0}
    ledger = fill(Ledger(0, by_hour=True), failures).as_data()
    storage.save(publish.MEMORY, {"ledger": ledger, "schedds": {"ap1": place}, "suspects": {"bad": 5}})  # as 0.2.0 did

    def next_cycle():
        ledger = Ledger(0, by_hour=True)
        places, suspects, _ = publish._recalled(ledger)
        return fill(ledger, failures).machines["bad"].counts()[0], list(places), suspects

    assert next_cycle() == (20, ["ap1"], {"bad": 5})
    switch_on_fips(None)
    assert next_cycle() == (20, [], {"bad": 5})  # with no place, it reads the whole day again


def test_no_other_file_asks_for_a_hash_that_is_refused():
    def is_allowed(node, parent):
        says_so = "usedforsecurity=False" in map(ast.unparse, getattr(parent, "keywords", []))
        return node.attr == "sha256" or (node.attr == "md5" and says_so)

    refused = set()
    for path in (*ROOT.glob("src/**/*.py"), *ROOT.glob("plugins/**/*.py")):
        for parent in ast.walk(ast.parse(path.read_text())):
            for node in ast.iter_child_nodes(parent):
                of_hashlib = isinstance(node, ast.Attribute) and ast.unparse(node.value) == "hashlib"
                is_hidden = isinstance(node, ast.ImportFrom) and node.module == "hashlib"
                if is_hidden or (of_hashlib and not is_allowed(node, parent)):
                    refused.add(path.name)
    assert refused == {"run_ids.py"}
