"""What has been mailed, and when: in a file that survives a crash, and in ads for the other central managers.

An entry is a fingerprint, the hash of a finding or of an address, so neither place gives any of them away.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from poolwatch import storage
from poolwatch.errors import PoolwatchError

FORMAT = 1

# A finding that is still there is entered anew before then.
KEPT_FOR = 30 * 86400

_FINGERPRINTS_IN_A_LINE = 2000
_GROUP = re.compile(r"(\d{1,12})=([0-9a-f,]+);", re.ASCII)


class NotSentError(PoolwatchError):
    """The mail surely did not leave, so it may be tried again."""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def as_lines(times: Mapping[str, int]) -> list[str]:
    """Each is of groups like TIME=FINGERPRINT,FINGERPRINT;"""
    pairs = sorted((time, each) for each, time in times.items())
    chunks = (pairs[first : first + _FINGERPRINTS_IN_A_LINE] for first in range(0, len(pairs), _FINGERPRINTS_IN_A_LINE))
    return [
        "".join(
            f"{time}={','.join(each for _, each in group)};" for time, group in groupby(chunk, lambda pair: pair[0])
        )
        for chunk in chunks
    ]


class Ledger:
    def __init__(self, path: Path, now: float) -> None:
        self._path, self._now = path, int(now)
        self.times: dict[str, int] = {}
        header, _, rest = (path.read_text(errors="replace") if path.exists() else "").partition("\n")
        if (stated := re.fullmatch(r'\{"format": (\d+)\}', header)) and int(stated[1]) != FORMAT:
            raise PoolwatchError(f"{path} is of format {stated[1]}, and this release reads {FORMAT}: run site.yml")
        self.merge(rest)
        self._saved = dict(self.times) if stated else None

    def merge(self, text: str) -> None:
        for time, fingerprints in _GROUP.findall(text):
            if (time := min(int(time), self._now)) > self._now - KEPT_FOR:
                self.times.update({each: time for each in fingerprints.split(",") if self.times.get(each, 0) < time})

    def keep(self, fingerprints: Iterable[str]) -> None:
        """Of findings that are still there."""
        half_over = self._now - KEPT_FOR / 2
        self.times.update({each: self._now for each in fingerprints if self.times.get(each, self._now) < half_over})

    def renew(self, fingerprints: Iterable[str]) -> None:
        self.times.update(dict.fromkeys(fingerprints, self._now))

    def save(self) -> None:
        if self.times != self._saved:
            lines = [json.dumps({"format": FORMAT}), *as_lines(self.times)]
            storage.replace(self._path, "\n".join(lines), durable=True)
            self._saved = dict(self.times)

    @contextmanager
    def entering(self, fingerprints: Iterable[str]) -> Iterator[None]:
        """On the disk before the mail leaves, so that a crash may lose that one mail and cannot repeat it."""
        entries = dict.fromkeys(fingerprints, self._now)
        with storage.writing_in(self._path.parent), self._path.open("ab", buffering=0) as file:
            before, text = file.tell(), "".join(f"\n{line}" for line in as_lines(entries)).encode()
            try:
                while text:
                    text = text[file.write(text) :]
                os.fsync(file)
            except OSError:
                file.truncate(before)
                raise
        try:
            yield
        except NotSentError:
            os.truncate(self._path, before)
            entries = {}
            raise
        finally:
            self.times.update(entries)
