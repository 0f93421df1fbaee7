"""Print docs/commands.md, from the program's parser."""

import argparse
from collections import Counter

from poolwatch import cron_jobs
from poolwatch.cli.parser import parser_for

OF_CRON_JOBS = ("publish", "check", "withdraw")
FEWEST_TO_SHARE = 3
INTRODUCTION = """\
# Commands

This page lists every command and option of `poolwatch`. `make docs` writes it from the program's parser, and
`poolwatch help COMMAND` adds examples. `poolwatch` alone lists the commands by the question that each answers.

A command exits with 0 when it has done its work, and with 2 for a mistake in its arguments. It exits with 1 when it
failed, or could read only a part of the pool. It then names the part that did not answer, and shows the rest. `health`
has exit codes of its own, and `run` has those of its command.

## Common arguments

Each command lists those of these that it takes. Any option takes one dash or two, and may be cut short as for `condor_q`:
`-all`, `-const`. A command that reads the whole pool anyway also accepts `-allusers` and `-global`.
"""


def meanings(parser):
    """Of its commands and theirs, by their names."""
    found = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            found.update({action.choices[choice.dest].prog: choice.help for choice in action._choices_actions})
            for command in action.choices.values():
                found.update(meanings(command))
    return found


def options_of(parser):
    skipped = (argparse._HelpAction, argparse._SubParsersAction)
    return [
        action for action in parser._actions if not isinstance(action, skipped) and action.help != argparse.SUPPRESS
    ]


def spelling(action):
    """One dash only for the options that condor_q has."""
    of_condor_q = {"-constraint", "-allusers", "-global", "-name", "-pool"}.intersection(action.option_strings)
    return max(of_condor_q or action.option_strings, key=len)


def arguments_of(parser):
    """Each as it is typed, with its meaning."""

    def typed(action):
        value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
        return f"{spelling(action)} {value}".strip() if action.option_strings else value

    return [(typed(action), action.help.replace("%%", "%")) for action in options_of(parser)]


def table(arguments):
    cells = ((f"`{typed}`", meaning) for typed, meaning in arguments)
    rows = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in cells)
    return f"\n| Argument | Meaning |\n|---|---|\n{rows}" * bool(rows)


def section(title, meaning, parser, common):
    said = [
        each[0].upper() + each[1:] + "." * (each[-1] not in ".?")
        for each in (meaning, parser.description, parser.epilog)
        if each
    ]
    arguments = arguments_of(parser)
    if taken := [f"`{each[0].split()[0]}`" for each in common if each in arguments]:
        said.append(f"It takes {' and '.join(filter(None, [', '.join(taken[:-1]), taken[-1]]))}.")
    own = table(each for each in arguments if each not in common)
    return f"\n## {title}\n\n{' '.join(dict.fromkeys(said))}\n{own}"


def is_shared(parser):
    return len(parser.path) == 2 and parser.path[1] in OF_CRON_JOBS


def parsers():
    """Each command that does something, with its meaning. The actions that all cron jobs share are those of `ads`."""
    tops = [parser_for(words) for words in ([], ["account", "import"], ["notify", "account"])]
    said = {prog: meaning for top in reversed(tops) for prog, meaning in meanings(top).items()}
    return [
        (each, said[each.prog])
        for top in tops
        for each in top.and_below()
        if each.get_default("run") and (not is_shared(each) or each.path[0] == "ads")
    ]


def page():
    own = [(parser.prog, meaning, parser) for parser, meaning in parsers() if not is_shared(parser)]
    shared = [
        (parser.prog.replace("ads", "JOB"), meaning, parser) for parser, meaning in parsers() if is_shared(parser)
    ]
    jobs = ", ".join(f"`{name}`" for name in cron_jobs.declared())
    between = f"\n# The commands of each cron job\n\n`JOB` is one of {jobs}.\n"
    uses = Counter(argument for parser, _ in parsers() for argument in arguments_of(parser))
    common = [argument for argument, count in uses.items() if count >= FEWEST_TO_SHARE]
    first, last = ("".join(section(*each, common) for each in part) for part in (own, shared))
    return INTRODUCTION + table(common) + first + between + last


if __name__ == "__main__":
    print(page(), end="")
