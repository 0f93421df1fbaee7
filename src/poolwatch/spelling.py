"""The nearest match to a word that was mistyped."""

from __future__ import annotations

from collections.abc import Iterable


def nearest(word: str, known: Iterable[str]) -> str | None:
    """In any case of letters, and whatever dashes it begins with. A word that was only cut short comes first."""
    import difflib  # here, since every command that selects jobs imports this file

    typed, spellings = word.lstrip("-").lower(), {each.lstrip("-").lower(): each for each in sorted(known)}
    begun = sorted((each for each in spellings if len(typed) > 2 and each.startswith(typed)), key=len)
    return next(map(spellings.get, begun or difflib.get_close_matches(typed, spellings, 1, 0.65)), None)


def did_you_mean(near: str | None) -> str:
    """The end of a sentence that says that a word is unknown."""
    return f"; did you mean {near}?" if near else "."


def is_one_slip(typed: str, name: str) -> bool:
    """A letter too many, too few or wrong, or two that have changed places."""
    same = next(
        (index for index, (one, other) in enumerate(zip(typed, name)) if one != other), min(len(typed), len(name))
    )
    one, other = typed[same:], name[same:]
    is_swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return one != other and (one[1:] in (other, other[1:]) or one == other[1:] or is_swapped)
