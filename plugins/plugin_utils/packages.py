"""Import this release's own packages by their paths.

Ansible loads a checkout's action plugins as files, outside any package. So each runs this file, and calls `load`.
"""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def register(name: str, folder: Path) -> None:
    """As importlib's recipe for a source file. No other name's import changes."""
    if name in sys.modules:
        return
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    if not spec or not spec.loader:
        raise ImportError(f"{folder} is no package: install poolwatch again")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def load(module: str) -> ModuleType:
    """A module of this folder."""
    register("poolwatch_plugins", Path(__file__).resolve().parents[1])
    return importlib.import_module(f"poolwatch_plugins.plugin_utils.{module}")
