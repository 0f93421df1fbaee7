"""The parser of the commands, for people who are used to HTCondor's.

A command is imported only when it is asked for, its machinery only when it runs, and habits.py only for a word that
is not spelled exactly: `run` must start quickly, and --help must need no HTCondor.
"""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from poolwatch.installation import release

COMMANDS = (
    *("why", "check", "share", "load", "usage", "history", "dag", "run"),
    *("pool", "account", "machines", "ads", "limits", "notify", "metrics", "health"),
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:  # noqa: ANN401
        super().__init__(**settings)
        self.set_defaults(usage_error=self.error)

    @property
    def path(self) -> list[str]:
        """The words that choose this command."""
        return self.prog.split()[1:]

    @property
    def options(self) -> dict[str, argparse.Action]:
        return self._option_string_actions

    @property
    def operands(self) -> list[argparse.Action]:
        return self._get_positional_actions()

    @property
    def commands(self) -> dict[str, Parser]:
        return next((each.choices for each in self.operands if isinstance(each, argparse._SubParsersAction)), {})

    @property
    def hands_over(self) -> bool:
        """From its first operand on, the words are another command's."""
        return any(each.nargs in (argparse.PARSER, argparse.REMAINDER) for each in self.operands)

    def and_below(self) -> Iterator[Parser]:
        yield self
        for each in self.commands.values():
            yield from each.and_below()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:  # noqa: ANN401
        if self.commands and not args:
            self.error(f"give one of {', '.join(self.commands)}")
        return super().parse_known_args(list(self._respelled(args)), namespace)

    def _respelled(self, words: Sequence[str]) -> Iterator[str]:
        left = list(words)
        while left and left[0] != "--" and (left[0].startswith("-") or not self.hands_over):
            typed, equals, value = left.pop(0).partition("=")
            if typed not in self.options and typed.startswith("-") and typed.lstrip("-")[:1].isalpha():
                typed = self._option_meant(typed)
            yield typed + equals + value
            if left and not equals and typed in self.options and self.options[typed].nargs is None:
                yield left.pop(0)
        yield from left

    def _option_meant(self, typed: str) -> str:
        from poolwatch.cli import habits

        if self.get_default("passed_on") is not None and typed.lstrip("-") not in habits.NEVER_PASSED_ON:
            return typed
        if meant := habits.option_meant(typed, self.options, self.allow_abbrev):
            return meant
        if self.commands:
            self.error(f"give the command first, and {typed} after it. The commands are {', '.join(self.commands)}")
        others = {" ".join(each.path): each.options for each in parser_for([]).and_below()}
        return self.error(habits.no_such_option(typed, self.prog, self.options, others))

    def _check_value(self, action: argparse.Action, value: str) -> None:
        if action.choices is None or value in action.choices:
            return
        from poolwatch.cli import habits

        if action.option_strings:
            self.error(habits.no_such_choice(value, action.option_strings[-1], list(action.choices)))
        below = [each.path[len(self.path) :] for each in self.and_below() if each is not self]
        self.error(habits.no_such_command(value, self.prog, below + [["help"]] * (not self.path)))

    def error(self, message: str) -> NoReturn:
        from poolwatch.output import printable

        super().error(printable(message))

    def format_help(self) -> str:
        from poolwatch.cli import examples

        return (super().format_help() if self.path else examples.overview()) + examples.section(self.path)


def _every_command() -> list[str]:
    from poolwatch import cron_jobs

    return list(dict.fromkeys([*COMMANDS, *cron_jobs.declared()]))


def actions_of(command: str) -> Sequence[str]:
    """Those that have a parser apart from the command's own."""
    return getattr(importlib.import_module(f"poolwatch.cli.{command}"), "ACTIONS", ())


def parser_for(words: Sequence[str]) -> Parser:
    """It knows only the command that the words begin with, or else every command."""
    parser = Parser(prog="poolwatch")
    parser.add_argument("--version", action="version", version=f"poolwatch {release()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in words[:1] if words and words[0] in COMMANDS else _every_command():
        command = importlib.import_module(f"poolwatch.cli.{name}")
        is_action = words[1:] and words[0] == name and words[1] in actions_of(name)
        (command.register_actions if is_action else command.register)(commands.add_parser)
    return parser
