"""Put the hosts' findings into one report, on the controller."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

spec: Any = spec_from_file_location("packages", Path(__file__).resolve().parents[1] / "plugin_utils/packages.py")
packages = module_from_spec(spec)
spec.loader.exec_module(packages)


class ActionModule(packages.load("report_actions").AuditReport):  # type: ignore[misc]
    pass
