"""Answer bash's `complete -C`, from the parser itself."""

from __future__ import annotations

import argparse
import os

from poolwatch.cli.parser import Parser, actions_of, parser_for


def answer() -> int:
    for word in candidates(os.environ.get("COMP_LINE", "")[: int(os.environ.get("COMP_POINT", "0"))]):
        print(word)
    return 0


def candidates(line: str) -> list[str]:
    """For the last word of a line that ends at the cursor. With none, bash offers files."""
    *words, begun = [*line.split()[1:], *[""] * (line[-1:] == " ")] or [""]
    if begun.startswith("-") and "=" in begun:  # bash replaces only what follows the sign
        option, _, begun = begun.partition("=")
        words.append(option)
    is_help = words[:1] == ["help"]
    words = words[is_help:]
    parser, left = parser_for(words), list(words)
    while left and left[0] in parser.commands:
        parser = parser.commands[left.pop(0)]
    names = [] if left else _commands_below(parser)
    offered = names if is_help else _arguments(parser, left, begun, [*names, *["help"] * (not words)])
    return sorted(each for each in offered if each.startswith(begun))


def _commands_below(parser: Parser) -> list[str]:
    return [*parser.commands, *(actions_of(parser.path[0]) if len(parser.path) == 1 else ())]


def _arguments(parser: Parser, given: list[str], begun: str, names: list[str]) -> list[str]:
    takes_a_value = {name: action for name, action in parser.options.items() if action.nargs is None}
    operands = [word for before, word in zip(["", *given], given) if before not in takes_a_value and word[0] != "-"]
    if "--" in given or (operands and parser.hands_over):
        return []
    if given and given[-1] in takes_a_value:
        return list(takes_a_value[given[-1]].choices or ())
    if not begun.startswith("-"):
        return names
    # Each option once: as HTCondor spells it, unless two dashes were typed.
    shown = (action for action in parser.options.values() if action.help != argparse.SUPPRESS)
    fitting = ([each for each in action.option_strings if each.startswith(begun)] for action in shown)
    return list({spellings[0] for spellings in fitting if spellings})
