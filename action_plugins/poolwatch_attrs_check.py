"""Check poolwatch_attrs's variables on the controller, with no call to any of 2,000 hosts."""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

# By path: a checkout and an installed collection give module_utils different import names.
TEXT = runpy.run_path(str(Path(__file__).resolve().parent.parent / "module_utils" / "condor_text.py"))

# A job's ad grows by this many attributes for each one recorded.
LONGEST_HISTORY = 100


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        given = self._task.args
        checks = {"record": TEXT["attribute_names"], "glidein": TEXT["attribute_names"], "slot": TEXT["advertised"]}
        for option, check in checks.items():
            try:
                check(given[option])
            except TEXT["InputError"] as error:
                return {**result, "failed": True, "msg": f"poolwatch_attrs_{option}: {error}"}
        if not 1 <= int(given["history_length"]) <= LONGEST_HISTORY:
            return {
                **result,
                "failed": True,
                "msg": f"poolwatch_attrs_history_length must be from 1 to {LONGEST_HISTORY}",
            }
        return {**result, "changed": False}
