"""Pack the program on the controller, for the module of the same name."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

spec: Any = spec_from_file_location("packages", Path(__file__).resolve().parents[1] / "plugin_utils/packages.py")
packages = module_from_spec(spec)
spec.loader.exec_module(packages)


class ActionModule(packages.load("release").ActionWithArchive):  # type: ignore[misc]
    def needs_archive(self) -> bool:
        """Most hosts are execute points, which have no program."""
        return self._task.args.get("python") is not None
