"""The commands in a page, and their output.

A `console` block has commands after a prompt that names the user and the host, each followed by what it prints.
A comment on the line before the block may shorten that, or expect an exit status: <!-- head=5 tail=8 status=1 -->.
In an `sh` block, the `poolwatch` and HTCondor commands are alice's on ap1, and the playbooks run on the demo's pool.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_BLOCK = re.compile(r"^(?:<!-- ((?:\w+=[\d,]+ )+)-->\n)?```(console|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_PROMPT = re.compile(r"^(\w+@\w+[$#]|controller#) (.*)\n", re.MULTILINE)


class Command(NamedTuple):
    prompt: str
    text: str
    statuses: tuple = (0,)
    head: int = 0
    tail: int = 0
    shown: str | None = None  # the page's output, where it shows any

    @property
    def is_on_the_controller(self):
        return self.prompt == "controller#"

    def shortened(self, output):
        lines = [line.rstrip() for line in output.strip("\n").splitlines()]
        if (self.head or self.tail) and len(lines) > self.head + self.tail + 1:
            lines = [*lines[: self.head], "...", *lines[len(lines) - self.tail :]]
        return "".join(f"{line}\n" for line in lines)


def _in_block(options, language, body):
    given = dict(each.split("=") for each in (options or "").split())
    more = {name: int(given.get(name, 0)) for name in ("head", "tail")}
    more["statuses"] = tuple(map(int, given.get("status", "0").split(",")))
    if language == "console":
        before, *parts = _PROMPT.split(body)
        assert not before, f"a console block begins with no prompt: {before}"
        return [Command(*each[:2], shown=each[2], **more) for each in zip(parts[::3], parts[1::3], parts[2::3])]
    return [
        Command("alice@ap1$", line, **more)
        if line.startswith(("poolwatch ", "condor_"))
        else Command("controller#", line.replace("inventory/mine", "inventory/demo"), **more)
        for line in body.splitlines()
        if line.startswith(("poolwatch ", "condor_", "ansible-playbook -i inventory/mine"))
        and "poolwatch.htcondor" not in line
    ]


def commands(text):
    return [command for block in _BLOCK.finditer(text) for command in _in_block(*block.groups())]


def rewritten(text, run):
    """Runs each command in order. `run` gives its output, or None to leave the page's as it is."""

    def block(found):
        outputs = [(command, run(command)) for command in _in_block(*found.groups())]
        if found[2] != "console":
            return found[0]
        body = "".join(
            f"{each.prompt} {each.text}\n{each.shown if output is None else each.shortened(output)}"
            for each, output in outputs
        )
        return found[0][: found.start(3) - found.start()] + body + "```"

    return _BLOCK.sub(block, text)
