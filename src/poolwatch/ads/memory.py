"""The file in which one cycle leaves its sources to the next."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from poolwatch import storage
from poolwatch.ads.sources import Source
from poolwatch.installation import STATE_DIR

PATH = STATE_DIR / "ads-memory.json"


@dataclass(frozen=True)
class Memory:
    sources: list[Source]
    types: list[str]


def load(path: Path = PATH) -> Memory | None:
    content = storage.load(path)
    if content is None:
        return None
    return Memory([Source(**source) for source in content["sources"]], content["types"])


def save(memory: Memory, path: Path = PATH) -> None:
    storage.save(path, {**vars(memory), "sources": [vars(source) for source in memory.sources]})
