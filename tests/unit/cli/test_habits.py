"""HTCondor's spellings, in every command that the parser has, and the list of the commands."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolwatch import cli, cron_jobs
from poolwatch.cli import examples
from poolwatch.cli.parser import parser_for

OF_THE_POOL = {"allusers", "all_schedds", "pool"}
OF_JOBS = {*OF_THE_POOL, "name", "constraint"}
# A new command must be put in one of these.
READ_THE_POOL = {
    **dict.fromkeys(["why", "load", "usage", "history", "machines", "ads show"], OF_JOBS),
    **dict.fromkeys(["limits explain", "metrics", "health", "check", "share"], OF_THE_POOL),
    "pool": {*OF_THE_POOL, "constraint"},
}
OF_THIS_HOST = {
    *("run", "dag submit", "dag record", "dag report", "limits lmstat", "limits apply", "notify", "ads retire"),
    *("account", "account import", "account copy", "account collect", "notify account"),
    *(f"{job} {action}" for job in cron_jobs.declared() for action in ("publish", "check", "withdraw")),
}
SPELLINGS = {
    "allusers": (["-allusers", "--allusers", "-all-users", "-allu", "-all", "--all"], [], True),
    "all_schedds": (["-global", "--global", "-glob", "-g"], [], True),
    "name": (["-name", "--name", "-n"], ["ap1"], "ap1"),
    "pool": (["-pool", "--pool", "-po"], ["cm"], "cm"),
    "constraint": (["-constraint", "--constraint", "-const"], ["-Cpus < -1"], ["-Cpus < -1"]),
}
OPERANDS = {"history": ["92"], "dag report": ["x.dag"], "limits lmstat": ["x"], "check": ["x.sub"]}
OPERANDS.update({name: ["x"] for name in ("account import", "account copy", "notify account")})
STARTS = [[], ["account", "import"], *([job, "publish"] for job in cron_jobs.declared())]
COMMANDS = {
    " ".join(each.path): each for words in STARTS for each in parser_for(words).and_below() if each.get_default("run")
}


def parsed(command, *words):
    return cli._parse([*command.split(), *words, *OPERANDS.get(command, [])])


def printed(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        cli._parse(list(words))
    out, err = capsys.readouterr()
    return ended.value.code, out or err.splitlines()[-1]


def test_each_command_is_known_to_read_the_pool_or_not():
    assert COMMANDS.keys() == READ_THE_POOL.keys() | OF_THIS_HOST


@pytest.mark.parametrize("command", COMMANDS)
def test_each_spelling_works_or_is_said_to_have_no_meaning(command, capsys):
    for field, (spellings, value, expected) in SPELLINGS.items():
        if field in READ_THE_POOL.get(command, ()):
            for typed in spellings:
                its_own = command == "machines" and typed.lstrip("-") == "all"
                assert getattr(parsed(command, typed, *value), "all" if its_own else field) == expected
        else:
            for typed in spellings[:2]:
                status, said = printed(capsys, *command.split(), typed, *value)
                assert status == 2
                assert f"{typed} has no meaning for `poolwatch {command}`. These commands take it: why, " in said


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_json_take_one_dash(command, capsys):
    words = command.split()
    shown = printed(capsys, *words, "--help")
    assert shown == printed(capsys, *words, "-help") == printed(capsys, "help", *words)
    assert (shown[0], shown[1].startswith(f"usage: poolwatch {command} ")) == (0, True)
    if "--json" in COMMANDS[command].options:
        assert parsed(command, "-json").json
    else:
        assert "-json has no meaning" in printed(capsys, *words, "-json")[1]


def test_help_runs_nothing(capsys):
    assert printed(capsys, "help", "run", "ls") == printed(capsys, "help", "run", "--") == printed(capsys, "run", "-h")


def test_the_program_alone_lists_each_command_by_its_question(capsys):
    status, shown = printed(capsys)
    assert (status, shown) == printed(capsys, "help") == printed(capsys, "-help") == (0, printed(capsys, "--help")[1])
    listed = {name: asked for questions in examples.QUESTIONS.values() for name, asked in questions.items()}
    assert listed.keys() == {
        name for name in COMMANDS if name.partition(" ")[2] not in ("publish", "check", "withdraw", "collect")
    }
    assert all(f"  {name} " in shown and f"{asked}\n" in shown and asked[-1] == "?" for name, asked in listed.items())


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("wyh", "there is no command 'wyh'; did you mean `poolwatch why`?"),
        ("help machine", "did you mean `poolwatch machines`?"),
        ("hlep", "did you mean `poolwatch help`?"),
        ("report x.dag", "did you mean `poolwatch dag report`?"),
        ("xyzzy", "there is no command 'xyzzy'. The commands are why, check,"),
        ("dag reprot x.dag", "did you mean `poolwatch dag report`?"),
        ("dag", "give one of submit, record, report"),
        ("machines publsh", "did you mean `poolwatch machines publish`?"),
        ("load --staled", "there is no option --staled; did you mean --stalled?"),
        ("load --waste", "did you mean --wasteful?"),
        ("why -contraint x", "did you mean -constraint?"),
        ("load --sort memroy", "did you mean memory?"),
        ("-pool cm why", "give the command first, and -pool after it"),
        ("why -better-analyze 92", "`poolwatch why JOB` says why"),
        ("load -af:j Owner", "for scripts there is --json"),
        ("load -hold", "-constraint 'JobStatus == 5'"),
        ("why --watch", "These commands take it: load"),
        ("why --\x1b[2J", "--\\x1b[2J"),
    ],
)
def test_a_slip_gets_the_nearest_match(typed, said, capsys):
    try:
        args = cli._parse(typed.split())
        args.run(args)
    except SystemExit as ended:
        status = ended.code
    assert status == 2
    assert said in capsys.readouterr().err


def test_options_may_still_be_cut_short_and_stand_among_jobs():
    assert parsed("ads publish", "--dry", "--conf", "/x").config == Path("/x")
    args = parsed("why", "92", "-all", "-const=true", "alice", "-json", "93")
    assert (args.words, args.constraint) == (["92", "alice", "93"], ["true"])


WORDS = st.lists(st.sampled_from(["-all", "-help", "-json", "--", "-g", "help", "x=1", "-", "", "--output", "-name"]))


@given(WORDS)
def test_the_words_of_a_command_to_run_stay_as_they_are(words):
    assert cli._parse(["run", "-output", "out", "ls", *words]).command == ["ls", *words]
    assert cli._parse(["run", "--", *words]).command in (words, ["--", *words])


def test_condor_submit_dags_options_are_passed_on():
    words = ["-f", "-a", "x=1", "-allowversionmismatch", "-config", "c", "-MaxIdle", "3", "-debug", "2", "x.dag"]
    assert parsed("dag submit", "--shared", *words).passed_on == words


@pytest.mark.parametrize("words", [["run", "--output", "x", "--", "ls", "-l"], ["load", "publish"]])
def test_a_command_that_is_typed_exactly_imports_no_help(words):
    code = f"import sys; from poolwatch import cli; cli._parse({words}); print(*sys.modules)"
    source = Path(cli.__file__).parents[2]
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=source, text=True).split()
    assert f"poolwatch.cli.{words[0]}" in imported
    assert not {"difflib", "poolwatch.cli.habits", "poolwatch.cli.examples", "poolwatch.cli.completion"} & set(imported)
