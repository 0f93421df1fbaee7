"""Completion with Tab."""

import os
import sys
from pathlib import Path

import pytest

from lab import terminal
from poolwatch import cli
from poolwatch.cli.completion import candidates
from poolwatch.cli.parser import parser_for


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("poolwatch h", "health help history"),
        ("poolwatch dag re", "record report"),
        ("poolwatch load ", "check publish withdraw"),
        ("poolwatch load publish --d", "--dry-run"),
        ("poolwatch why 92 -g", "-global"),
        ("poolwatch why --g", "--global"),
        ("poolwatch load --sort idle-", "idle-cores idle-gpus idle-memory"),
        ("poolwatch load --sort=w", "waste"),
        ("poolwatch help dag s", "submit"),
        ("poolwatch run --output out --t", "--tool"),
        ("poolwatch usage --file ", ""),
        ("poolwatch dag report ", ""),
        ("poolwatch run ls -", ""),
        ("poolwatch run -- -", ""),
        ("poolwatch nonsense ", ""),
        ("poolwatch health -a", ""),
        ("poolwatch why -constraint 'Owner == \"", ""),
    ],
)
def test_what_is_offered(line, offered):
    assert candidates(line) == offered.split()


def test_every_command_and_documented_option_is_offered():
    for parser in parser_for([]).and_below():
        assert set(parser.commands) <= set(candidates(f"{parser.prog} "))
        shown = {name for name in parser.options if name.startswith("--") and name in parser.format_help()}
        assert shown <= set(candidates(f"{parser.prog} --")), parser.prog


def test_tab_in_a_real_bash(tmp_path):
    package = Path(cli.__file__).parent
    (tmp_path / "poolwatch").write_text(f'#!/bin/sh\nexec {sys.executable} -m poolwatch "$@"\n')
    (tmp_path / "poolwatch").chmod(0o755)
    (tmp_path / "work.dag").touch()
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHONPATH": str(package.parents[1])}
    lines = {
        "poolwatch mach": "poolwatch machines ",
        "poolwatch limits ex": "poolwatch limits explain ",
        "poolwatch load -const": "poolwatch load -constraint ",
        "poolwatch load --sort=wa": "poolwatch load --sort=waste ",
        f"poolwatch dag report {tmp_path}/wo": f"poolwatch dag report {tmp_path}/work.dag ",
    }
    assert terminal.completed(package / "poolwatch.bash", list(lines), environment) == list(lines.values())
