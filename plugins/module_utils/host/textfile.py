"""The link by which Prometheus's node exporter finds the metrics. Its directory is root's, and is not ours to change."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..host import files, journal, program
from ..puppet import agent as puppet_agent

JOB = "metrics"
FILE = program.STATE_DIR / "poolwatch.prom"
DEFAULT_DIRECTORY = "/var/lib/prometheus/node-exporter"


def _link_of(settings: Mapping[str, Any]) -> Path:
    return Path(settings.get("metrics_directory") or DEFAULT_DIRECTORY, FILE.name)


def _is_ours(link: Path) -> bool:
    return link.is_symlink() and link.readlink() == FILE


def wanted_links(settings: Mapping[str, Any] | None) -> set[Path]:
    """An exporter that reads our own directory needs no link."""
    return set() if settings is None else {_link_of(settings)} - {FILE}


def deployed_links() -> list[Path]:
    """The default too, for a host whose settings are lost."""
    links = {_link_of({})}
    with suppress(ValueError):
        links.add(_link_of(json.loads(files.read(program.config_path(JOB)) or "{}")))
    return sorted(filter(_is_ours, links))


@dataclass(frozen=True)
class Relink:
    module: AnsibleModule
    link: Path
    wanted: bool

    @property
    def diff(self) -> dict[str, str]:
        text = f"a link to {FILE}\n"
        return files.diff(self.link, None, text) if self.wanted else files.diff(self.link, text, None)

    def apply(self) -> None:
        journal.note(self.module, self.link)
        if not self.wanted:
            self.link.unlink()
            return
        with suppress(FileExistsError):  # until the first cycle, a link to nothing would be the exporter's error
            FILE.touch(exist_ok=False)
        files.point(self.link, FILE)


def changes(module: AnsibleModule, settings: Mapping[str, Any] | None) -> list[Relink]:
    """Call it before the settings are replaced."""
    wanted = wanted_links(settings)
    for link in () if module.params["ignore_puppet"] else wanted:
        puppet_agent.refuse_if_purged(link)
    return [
        *(Relink(module, link, False) for link in deployed_links() if link not in wanted),
        *(Relink(module, link, True) for link in wanted if not _is_ours(link)),
    ]
