"""This release of poolwatch, as the controller has it: packed for the hosts, and hashed to name a deploy."""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from functools import cache
from typing import Any

from ansible.plugins.action import ActionBase

from . import ROOT

PARTS = ("src/poolwatch", "roles", "playbooks", "plugins")
SUFFIXES = ("py", "sh", "bash", "html", "css", "js", "j2")


def digest() -> bytes:
    hashed = hashlib.sha256()
    for path in sorted(path for part in PARTS for path in (ROOT / part).rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            hashed.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return hashed.digest()


@cache
def archive() -> str:
    source, packed = ROOT / "src", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as bundle:
        for path in sorted(path for suffix in SUFFIXES for path in source.glob(f"poolwatch/**/*.{suffix}")):
            bundle.writestr(zipfile.ZipInfo(str(path.relative_to(source))), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return base64.b64encode(packed.getvalue()).decode()


class ActionWithArchive(ActionBase):  # type: ignore[misc]
    """Runs the module of the action's name, and gives it the packed program."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        arguments = {**({"archive": archive()} if self.needs_archive() else {}), **self._task.args}
        return {**result, **self._execute_module(module_args=arguments, task_vars=task_vars)}

    def needs_archive(self) -> bool:
        return True
