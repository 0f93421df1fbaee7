"""The number by which a run is known again in another source, or in a later cycle."""

from __future__ import annotations

import hashlib

# Stored ledgers have ids of this hash, so it stays wherever it works.
USUAL = "blake2b"


def _usual(name: bytes) -> bytes:
    return hashlib.blake2b(name, digest_size=8).digest()


def _approved(name: bytes) -> bytes:
    return hashlib.sha256(name).digest()[:8]


try:
    _usual(b"")
    HASH, _digest = USUAL, _usual
except (AttributeError, TypeError, ValueError):  # in FIPS mode it is absent, takes no size, or is refused
    HASH, _digest = "sha256", _approved


def of(job: str, number: int) -> int:
    return int.from_bytes(_digest(f"{job}#{number}".encode(errors="replace")), "big")
