"""The releases so far, whose interface and stored files every later one must honour."""

import subprocess
from pathlib import Path

RELEASES = {"0.1.0": "74008c4", "0.2.0": "9661059"}
LAST = list(RELEASES)[-1]
ROOT = Path(__file__).parent.parent


def unpacked(directory, version):
    commit = RELEASES[version]
    packed = subprocess.run(["git", "-c", f"safe.directory={ROOT}", "-C", ROOT, "archive", commit], capture_output=True)
    assert packed.returncode == 0, f"this needs the commit {commit}: run `git fetch --unshallow`"
    subprocess.run(["tar", "x", "-C", directory], input=packed.stdout, check=True)
    return directory
