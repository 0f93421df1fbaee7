"""Run `poolwatch account` on the controller, over the copies of the access points' stores."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

import poolwatch

OPTIONS: dict[str, dict[str, Any]] = {
    "directory": {"type": "path", "required": True},
    "access_points": {"type": "list", "elements": "str", "default": []},
    "options": {"type": "str", "default": ""},
    "rates": {"type": "dict", "default": {}},
}


def _account(words: list[str]) -> bytes:
    """In a process of its own, since it may change the time zone."""
    env = {**os.environ, "PYTHONPATH": str(Path(poolwatch.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-m", "poolwatch", "account", *words], env=env, capture_output=True)
    if done.returncode:
        raise AnsibleActionFail(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return done.stdout


class AccountReport(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result, (_, given) = super().run(tmp, task_vars), self.validate_argument_spec(OPTIONS)
        directory = Path(given["directory"])
        if not (stores := sorted(directory.glob("*.sqlite"))):
            raise AnsibleActionFail(f"no store was fetched to {directory}: run site.yml, and mend the failures above")
        words = [*(f"--store={path}" for path in stores), *shlex.split(given["options"])]
        words += [
            f"--rate={name}={price}" for name, price in given["rates"].items() if "--rate" not in given["options"]
        ]
        words += [f"--without={name}" for name in given["access_points"] if directory / f"{name}.sqlite" not in stores]
        page, sheet = directory / "report.html", directory / "report.csv"
        printed = _account([*words, f"--html={page}"]).decode(errors="replace")
        sheet.write_bytes(_account([*words, "--csv"]))
        Display().display(f"\n{printed}\nThis report is in {page} and {sheet}.")
        return {**result, "changed": True, "page": str(page), "csv": str(sheet)}
