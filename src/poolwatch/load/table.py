"""The table of `poolwatch load`, in 80 columns."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from poolwatch.jobs import waste_kinds
from poolwatch.output import printable
from poolwatch.units import duration, size

if TYPE_CHECKING:
    from poolwatch.load.job_load import JobLoad

WIDTH = 80

_HEADINGS = ["JOB", "SLOT", "CORES", "PEAK-MEM", "LOAD", "RUN", "AGE", "NOTE"]
_COLOURS = {"stalled": "31", "held": "31", "quiet": "33", "unknown": "33"}
_LOAD, _WIDEST_OWNER = _HEADINGS.index("LOAD"), 12


def job_names(loads: Sequence[JobLoad]) -> list[str]:
    """Each schedd has its own ids."""
    schedds = {load.schedd for load in loads if load.schedd}
    short = {name: name.rpartition("@")[2].partition(".")[0] for name in schedds}
    names = short if len(set(short.values())) == len(short) else {name: name for name in schedds}
    return [
        printable(f"{load.job_id}@{names[load.schedd]}") if load.schedd and len(names) > 1 else load.job_id
        for load in loads
    ]


def render(loads: Sequence[JobLoad], now: int, quiet_below: float, colour: bool, with_owner: bool = False) -> str:
    """In the order given. The owner's column takes the room of the load average."""
    with_owner = with_owner or len({load.owner for load in loads} - {None}) > 1
    schedds = [schedd for schedd, _ in groupby(load.schedd for load in loads if load.schedd)]
    in_sections = len(schedds) == len(set(schedds)) > 1
    labels = _labels(loads, [load.job_id for load in loads] if in_sections else job_names(loads), with_owner)
    shown = [column for column in range(1, len(_HEADINGS)) if not (with_owner and column == _LOAD)]
    headings = [labels[0], *(_HEADINGS[column] for column in shown)]
    cells = {
        id(load): [labels[id(load)], *map(_cells(load, now, quiet_below).__getitem__, shown)]
        for load in loads
        if load.source
    }
    widths = [max(map(len, column)) for column in zip(headings, *cells.values())]
    widths[1] = max(min(widths[1], WIDTH - sum(widths) + widths[1] - len(widths) + 1), len("SLOT"))
    lines = [_row(headings, widths)] if cells else []
    for schedd, section in groupby(loads, lambda load: in_sections and load.schedd):
        lines += [_fit(f"-- {schedd}", WIDTH)] * bool(schedd)
        for _, alike in groupby(section, lambda load: id(load) if load.source else _waiting_key(load)):
            first, *others = alike
            if first.source:
                line, mood = _row(cells[id(first)], widths), cells[id(first)][-1].partition(" ")[0]
            else:
                line, mood = _sentence(first, labels[id(first)], len(others)), first.status
            lines.append(f"\x1b[{_COLOURS[mood]}m{line}\x1b[0m" if colour and mood in _COLOURS else line)
            lines += [_fit(f"{'':{widths[0]}} {more}", WIDTH) for more in _more(first)]
    if any(load.source == "fallback" for load in loads):
        lines.append("* The execute point did not answer: this is the collector's figure.")
    return "\n".join(lines)


def _labels(loads: Sequence[JobLoad], names: Sequence[str], with_owner: bool) -> dict[int, str]:
    """The start of each job's line, by the job's `id`, and under 0 that of the headings."""
    owners = ["OWNER", *(printable(load.owner or "?") for load in loads)]
    width, owner_width = max(map(len, ["JOB", *names])), min(max(map(len, owners)), _WIDEST_OWNER)
    cut = [owner if len(owner) <= owner_width else owner[: owner_width - 1] + "~" for owner in owners]
    return {
        key: name.ljust(width) + f" {owner:{owner_width}}" * with_owner
        for key, name, owner in zip([0, *map(id, loads)], ["JOB", *names], cut)
    }


def _waiting_key(load: JobLoad) -> tuple[str | None, ...]:
    """A cluster's jobs that are alike and have no figures share a line."""
    return load.schedd, load.job_id.partition(".")[0], load.status, load.note


def _sentence(load: JobLoad, label: str, more: int) -> str:
    separator = " " if load.status in ("running", "suspended") else ": "
    said = (
        load.status
        + (f" (and {more} more of its cluster)" if more else "")
        + (separator + load.note if load.note else "")
    )
    line = printable(f"{label} {said}")
    return line if len(line) <= WIDTH else line[: WIDTH - 3] + "..."


def _figure(value: float | None) -> str:
    return "?" if value is None else f"{value:.2f}" if value < 10 else f"{value:.0f}"


def _memory(megabytes: float | None) -> str:
    return "?" if megabytes is None else size(megabytes * 2**20)


def _more(load: JobLoad) -> list[str]:
    """What only some jobs have gets a line of its own, and not a column."""
    lines = []
    if load.source and load.memory_now_mb is not None:
        lines.append(f"memory {_memory(load.memory_now_mb)}, sampled {duration(load.memory_now_age_seconds)} ago")
    if load.source and load.gpus_requested:
        used = f"{_figure(load.gpus_used)}/{load.gpus_requested:g}"
        lines.append(f"GPUs {used} on average, peak GPU memory {_memory(load.gpu_memory_used_mb)}")
    return lines + [
        f"{each['kind']}: {waste_kinds.use(each)}, {waste_kinds.wasted(each)} so far" for each in load.waste_details
    ]


def _cells(load: JobLoad, now: int, quiet_below: float) -> list[str]:
    slot, at, host = (load.slot or "").rpartition("@")
    return [
        load.job_id,
        printable(slot + at + host.partition(".")[0]),
        f"{_figure(load.cpus_used)}/{'?' if load.cpus_requested is None else f'{load.cpus_requested:g}'}",
        f"{_memory(load.memory_used_mb)}/{_memory(load.memory_requested_mb)}",
        _figure(load.load_average),
        duration(load.run_seconds),
        duration(load.sample_age_seconds) + "*" * (load.source == "fallback"),
        _note(load, now, quiet_below),
    ]


def _note(load: JobLoad, now: int, quiet_below: float) -> str:
    if load.status == "suspended":
        return "suspended"
    if load.note:
        return load.note.replace("transferring", "sending")
    if (load.cpus_used or 0) >= quiet_below:
        return ""
    if load.stalled_since:
        return f"stalled {duration(max(now - load.stalled_since, 0))}"
    if load.cpus_used is None:
        return "" if load.cpus_average is None else f"avg {load.cpus_average:.1f}"
    if (load.gpus_used or 0) >= quiet_below:
        return ""
    return f"quiet avg {load.cpus_average:.1f}" if (load.cpus_average or 0) >= quiet_below else "quiet"


def _fit(text: str, width: int) -> str:
    """The end stays, since a host's name says more than its slot's."""
    text = printable(text)
    return text if len(text) <= width else "~" + text[1 - width :]


def _row(cells: Sequence[str], widths: Sequence[int]) -> str:
    job, slot, *figures, note = cells
    padded = [figure.rjust(width) for figure, width in zip(figures, widths[2:])]
    return " ".join([job.ljust(widths[0]), _fit(slot, widths[1]).ljust(widths[1]), *padded, note]).rstrip()
