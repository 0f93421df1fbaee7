"""Where a user's mail goes."""

from __future__ import annotations

import re
from collections.abc import Mapping

DOMAIN = re.compile(r"[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?")
ADDRESS = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_.+'-]{{0,63}}(@{DOMAIN.pattern})?")


def address_of(user: str, addresses: Mapping[str, str]) -> str | None:
    """`user` is HTCondor's name@domain. The alice of a pool that flocks here is not this pool's alice.

    So a bare name in the map, and a guess, hold only in a domain that the map has.
    """
    name, _, domain = user.rpartition("@")
    if name and (own := addresses.get(f"{name}@{domain.lower()}")):
        return own
    if not (at_mail_domain := addresses.get(f"@{domain.lower()}")):
        return None
    address = addresses.get(name) if "@" not in name else None
    return address or (name + at_mail_domain if ADDRESS.fullmatch(name + at_mail_domain) else None)
