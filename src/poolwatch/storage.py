"""Small JSON files that carry a format version and are replaced whole."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

FORMAT = 1


def save(path: Path, content: dict[str, Any]) -> None:
    replace(path, json.dumps({"format": FORMAT, **content}))


def replace(path: Path, text: str, durable: bool = False) -> None:
    """The caller holds the job's lock, so one scratch name is enough and a killed writer leaves no litter."""
    scratch = path.with_suffix(".new")
    with scratch.open("w") as file:
        file.write(text)
        file.flush()
        if durable:
            os.fsync(file)
    scratch.chmod(0o644)
    scratch.replace(path)


def load(path: Path) -> dict[str, Any] | None:
    """None for a file that is absent, damaged or of another format: the next cycle rebuilds these."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) and content.pop("format", None) == FORMAT else None
