"""The second try of the integration tests lets no lasting failure through."""

import subprocess
import sys

import pytest

from lab import second_try

ONCE = "import os\ndef test_it():\n    if not os.path.exists(__file__ + '.ran'):\n        open(__file__ + '.ran', 'w')\n        assert False\n"
IN_ORDER = f'"""{second_try.IN_ORDER}"""\ndef test_first():\n    pass\n'
ALWAYS = "def test_it():\n    assert False\n"


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ([ONCE], 0, "second try. Each may be a race in poolwatch:\n  tests/integration/test_0.py::test_it"),
        ([IN_ORDER + ONCE], 0, " 2 passed"),
        ([ONCE, ALWAYS], 1, "1 failed, 1 passed"),
        ([ONCE] * (second_try.MOST_FILES + 1), 1, "No second try"),
    ],
)
def test_only_a_few_failures_that_do_not_come_again_pass(tmp_path, files, status, said):
    def python(*words):
        return subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)

    (tests := tmp_path / "tests/integration").mkdir(parents=True)
    for number, text in enumerate(files):
        (tests / f"test_{number}.py").write_text(text)
    assert python("-m", "pytest").returncode == 1
    done = python("-I", second_try.__file__)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done
