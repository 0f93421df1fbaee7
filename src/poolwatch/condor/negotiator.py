"""Find a pool's negotiators, ask one for its limits, and have this host's read its configuration again."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from poolwatch.condor import tools
from poolwatch.hostnames import same_host

TIMEOUT = 10

_KNOB = re.compile(
    r"^(?P<name>[\w.]+) (?:= ?(?P<line>[^\n]*)|@=\w+\n(?P<lines>.*?)\n@\w+)\n"
    r" # at: (?P<source>[^\n]*)\n # raw: (?:@=\w+)?(?:\n # +)?(?P<raw>[^\n]*)",
    re.MULTILINE | re.DOTALL,
)


class Knob(NamedTuple):
    value: str  # with its macros expanded
    source: str = ""  # "FILE, line N", or such as <Default>
    raw: str = ""  # "NAME = VALUE" as it was written, perhaps with NEGOTIATOR. before it


def addresses(pool: str | None, timeout: float = TIMEOUT) -> dict[str, str]:
    """By name."""
    command = ["condor_status", *tools.option("-pool", pool), "-negotiator"]
    listed = tools.rows(command, [*map(tools.text, ["Name", "MyAddress"])], timeout)
    return {name: address for name, address in listed if name and address}


def own_collector(collectors: Sequence[str], negotiators: Iterable[str | None]) -> str | None:
    """The one on a negotiator's host, given their addresses. Its limits come from that collector's ads."""
    hosts = re.findall(r"[?&]alias=([^&>]+)", " ".join(filter(None, negotiators)))
    return next((each for each in collectors if any(same_host(each.partition(":")[0], host) for host in hosts)), None)


def limit_knobs(pool: str | None, timeout: float = TIMEOUT) -> dict[str, Knob] | None:
    """What the running negotiator has, by names in lower case. None if it does not say, as in mid-cycle."""
    with suppress(tools.ToolError):
        for address in addresses(pool, timeout).values():
            command = ["condor_config_val", "-address", address, "-verbose", "-expand", "-dump", "_LIMIT"]
            return knobs_in(tools.output(command, timeout)) or None
    return None


def number(name: str, pool: str | None) -> float | None:
    """One of the running negotiator's settings."""
    with suppress(tools.ToolError, ValueError):
        for address in addresses(pool).values():
            return float(tools.output(["condor_config_val", "-address", address, name], TIMEOUT))
    return None


def knobs_in(dump: str) -> dict[str, Knob]:
    return {
        each["name"].lower(): Knob(" ".join((each["line"] or each["lines"] or "").split()), each["source"], each["raw"])
        for each in _KNOB.finditer(dump)
    }


def reconfigure() -> bool:
    """False if it is still starting, and may have read the files too early.

    By signal, which a negotiator takes before its next cycle: in a long cycle it would not answer condor_reconfig.
    condor_who fails on a configuration with a syntax error, so that never reaches the negotiator.
    """
    daemons = dict(re.findall(r'^(\w+) = "?(\w+)"?$', tools.output(["condor_who", "-quick"], TIMEOUT), re.MULTILINE))
    if daemons.get("NEGOTIATOR") == "Startup":
        return False
    for pid in (value for name, value in daemons.items() if name.endswith("_PID")):  # DAEMON_LIST may rename it
        with suppress(OSError):  # it has ended
            if Path("/proc", pid, "comm").read_text().startswith("condor_negotiat"):
                os.kill(int(pid), signal.SIGHUP)
    return True
