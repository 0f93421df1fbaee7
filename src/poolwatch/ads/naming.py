"""Names for submitter ads and CEs."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from poolwatch.ads.sources import Source

_MINOR_WORDS = ("of", "the", "at", "and", "for", "in")
_DIGEST_LENGTH = 3


def shared_identities(schedds: Sequence[Source]) -> set[tuple[str, str]]:
    """The (type, user) pairs on several schedds. A collector keys ads by type and name alone."""
    seen = Counter((ad_type, user) for schedd in schedds for ad_type, users in schedd.users.items() for user in users)
    return {pair for pair, schedd_count in seen.items() if schedd_count > 1}


def abbreviate(site: str) -> str:
    """The initials of a name of several words; a name of one word stays."""
    if len(site.split()) == 1:
        return re.sub(r"[^\w-]", "", site) or "CE"
    return "".join(word[0].upper() for word in re.findall(r"\w+", site) if word.lower() not in _MINOR_WORDS) or "CE"


def _candidates(ce: Source) -> list[str]:
    labels = ce.machine.split(".")
    site = abbreviate(ce.site or labels[-min(2, len(labels))].upper())
    digest = hashlib.md5(ce.machine.encode(), usedforsecurity=False).hexdigest()
    digest += hashlib.md5(ce.name.encode(), usedforsecurity=False).hexdigest()  # for two CEs on one machine
    return [f"{site}_{digest[:length]}" for length in range(_DIGEST_LENGTH, len(digest) + 1)]


def osg_resources(ces: Sequence[Source]) -> dict[str, str]:
    """OsgResource by CE name. Where two would collide, the one that has it keeps it and the other's grows."""
    candidates = {ce.name: _candidates(ce) for ce in ces}
    chosen: dict[str, str] = {}
    for ce in sorted(ces, key=lambda ce: (ce.resource not in candidates[ce.name], ce.name)):
        preferred = [name for name in candidates[ce.name] if name == ce.resource] + candidates[ce.name]
        taken = set(chosen.values())
        chosen[ce.name] = next(name for name in preferred if name not in taken)
    return chosen
