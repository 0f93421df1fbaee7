"""Tell of a user who was named and has no jobs."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from poolwatch.cli import habits
from poolwatch.cli.parser import actions_of
from poolwatch.jobs.selection import Selection, no_jobs_of
from poolwatch.jobs.sources import files, schedds
from poolwatch.output import printable


def warn_of_unknown(
    command: str, selection: Selection, owners: Iterable[str | None], saved: Sequence[Path] = ()
) -> None:
    """`owners` are those of the jobs that were found. Nothing is read unless a named user is not among them."""
    lowered = {owner.lower() for owner in owners if owner}
    found = [word for word in selection.words if word.partition("@")[0].lower() in lowered]
    if not selection.users_not_among(found):
        return
    if not saved:
        sentences = schedds.unknown_users(selection, found)
    elif all(path.is_file() for path in saved):  # a pipe cannot be read again
        known = files.users_in(saved)
        sentences = [no_jobs_of(user, known) for user in selection.users_not_among([*found, *known])]
    else:
        return
    for sentence in sentences:
        if sentence == no_jobs_of(selection.words[0], ()):
            sentence = sentence[:-1] + habits.action_meant(selection.words[0], command, actions_of(command))
        print(printable(f"poolwatch: {sentence}"), file=sys.stderr)
