"""Find where the running daemons hold other values than their files, or than poolwatch gives them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..audit import findings
from ..audit.findings import Finding
from ..condor import daemons, knobs, negotiator
from ..condor.knobs import Knob
from ..host.processes import HostError


def _differences_of(daemon: str, address: str) -> dict[str, Knob]:
    written, live = knobs.summary(["-subsystem", daemon.upper()]), knobs.summary(["-address", address])
    unlike = {name for name in {*written, *live} if written.get(name) != live.get(name)}
    names = sorted({name.rpartition(f"{daemon.upper()}.")[2] for name in unlike})
    return findings.differing(daemon, knobs.in_files(names, daemon), knobs.in_daemon(names, address))


def behind_their_files() -> Iterator[Finding]:
    running = {daemon: address for daemon in daemons.NAMES if (address := daemons.address_of(daemon))}
    yield from findings.behind({daemon: _differences_of(daemon, address) for daemon, address in running.items()})


def overridden_limits(names: Sequence[str], address: str) -> Iterator[Finding]:
    """`names` are settings such as X_LIMIT. Each takes its figure from a macro, which a site could set too."""
    figures = {negotiator.figure_of(name): name for name in names}
    try:
        live = knobs.in_daemon([*names, *figures], address)
    except HostError as error:
        raise HostError(f"the negotiator does not answer, so the limits in force are unknown: {error}") from error
    for asked, knob in live.items():
        if knob.source and not knob.source.startswith((str(negotiator.FIGURES), *map(str, negotiator.drop_ins()))):
            limit = figures.get(asked, asked).removesuffix("_LIMIT").lower()
            message = f"the running negotiator has {knob.set_as} = {knob.value}, not poolwatch's figure for {limit}"
            fix = "remove that line, and run condor_reconfig"
            yield findings.at(knob, "limit_overridden", message, fix)
