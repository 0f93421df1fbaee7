"""`poolwatch run` beside `env`, with real processes."""

import signal
import subprocess

import pytest

from lab.sampled import ENVIRONMENT, command_line, run

SIGNALS = ["grep", "^S[ih][gd][PBI]", "/proc/self/status"]


def both(tmp_path, command, script='"$@"; exit $?', **options):
    """Through a shell, unless the script is None."""
    shell = ["sh", "-c", script, "sh"] if script else []
    starters = (["env"], command_line(tmp_path / "samples"))
    done = (
        subprocess.run([*shell, *each, *command], env=ENVIRONMENT, capture_output=True, **options) for each in starters
    )
    return [(each.returncode, each.stdout) for each in done]


def test_the_command_keeps_its_input_environment_and_end(tmp_path):
    done = run(tmp_path, "sh", "-c", 'cat; echo "[$1]${LC_CTYPE-}"; kill -USR1 $$', "sh", "", input="in\n")
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGUSR1, "in\n[]\n", "")


@pytest.mark.parametrize("ignored", ["", "PIPE", "XFSZ", "HUP INT PIPE"])
def test_it_ignores_what_its_shell_ignores(tmp_path, ignored):
    plain, ours = both(tmp_path, SIGNALS, f"trap '' {ignored}; " * bool(ignored) + '"$@"; exit $?')
    assert ours == plain


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: None,
        lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD]),
        lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    ],
)
def test_sigchld_is_as_it_was_and_is_not_left_pending(tmp_path, prepare):
    plain, ours = both(tmp_path, SIGNALS, None, preexec_fn=prepare)
    assert ours == plain


@pytest.mark.parametrize(
    ("text", "mode", "status"), [(None, 0, 127), ("echo $0 $1", 0o644, 126), ("echo $0 $1", 0o755, 0)]
)
def test_a_command_that_is_missing_or_is_no_program(tmp_path, text, mode, status):
    if text:
        (tmp_path / "job").write_text(text)
        (tmp_path / "job").chmod(mode)
    for command in ([str(tmp_path / "job"), "a"], ["job", "a"]):
        plain, ours = both(tmp_path, command, f'PATH=$PATH:{tmp_path}; "$@"; exit $?')
        assert (ours, plain[0]) == (plain, status)


@pytest.mark.parametrize("output", ["/dev/null/x", "/proc"])
def test_it_says_when_it_cannot_write_and_runs_the_command(output):
    done = run(output, "sh", "-c", "exit 4")
    assert (done.returncode, f"running without samples: {output}" in done.stderr) == (4, True)
