"""python -m lab.second_try: the integration tests that failed in the last run, once more, in a new pool.

Seven hosts share the machine, so now and then a daemon is later than a test allows. A test that fails twice fails the run.
"""

import json
import subprocess
import sys
from pathlib import Path

FAILED = Path(".pytest_cache/v/cache/lastfailed")
MOST_FILES = 5
IN_ORDER = "The tests run in order."  # in the docstring of a file whose tests build on each other


def to_run(failed):
    files = {test: test.partition("::")[0] for test in failed}
    if not 0 < (count := len(set(files.values()))) <= MOST_FILES:
        sys.exit(f"No second try: it is for failures in 1 to {MOST_FILES} files, and there were {count}.")
    return dict.fromkeys(file if IN_ORDER in Path(file).read_text() else test for test, file in files.items())


def main():
    failed = list(json.loads(FAILED.read_text()))
    status = subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:], *to_run(failed)]).returncode
    if status == 0:
        print("These failed, and passed at their second try. Each may be a race in poolwatch:", *failed, sep="\n  ")
    return status


if __name__ == "__main__":
    sys.exit(main())
