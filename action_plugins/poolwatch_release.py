"""Pack src/poolwatch on the controller, for the module of the same name to install."""

from __future__ import annotations

import base64
import io
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

SOURCE = Path(__file__).resolve().parent.parent / "src"
SUFFIXES = ("py", "sh", "html", "css", "js")


@cache
def archive() -> str:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as bundle:
        for path in sorted(path for suffix in SUFFIXES for path in SOURCE.glob(f"poolwatch/**/*.{suffix}")):
            bundle.writestr(zipfile.ZipInfo(str(path.relative_to(SOURCE))), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return base64.b64encode(packed.getvalue()).decode()


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        arguments = {"archive": archive(), **self._task.args}
        try:
            return {**result, **self._execute_module(module_args=arguments, task_vars=task_vars)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
