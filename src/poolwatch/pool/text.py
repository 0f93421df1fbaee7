"""What `poolwatch pool` prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from poolwatch.jobs.cause import plural
from poolwatch.output import Figure, printable, table, wrapped
from poolwatch.pool.wording import listed
from poolwatch.units import size

Data = Mapping[str, Any]


def _figure(number: float) -> float:
    return round(number, 2)


def _memory(amount: Data) -> str:
    return Figure(size(amount["memory_mb"] * 2**20) if amount["memory_mb"] else "0")


def _cells(amount: Data) -> list[object]:
    return [_figure(amount["cpus"]), _memory(amount), _figure(amount["gpus"])]


def _spelt(amount: Data) -> str:
    parts = [plural(_figure(amount["cpus"]), "core")] * bool(amount["cpus"])
    parts += [f"{_memory(amount)} of memory"] if amount.get("memory_mb") else []
    parts += [plural(_figure(amount["gpus"]), "GPU")] * bool(amount["gpus"])
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _name(row: Data) -> str:
    return " by ".join(filter(None, [row["reason"], row["stranded_by"]]))


def render(found: Data) -> str:
    if not found["machines"]:
        return "\n".join(filter(None, ["No slot was found.", _absent(found)]))
    rows = [[name, *_cells(found[name])] for name in ("total", "claimed", "free")]
    rows += [[f"  {_name(row)}", *_cells(row)] for row in found["idle"]]
    parts = [table([plural(found["machines"], "machine").upper(), "CORES", "MEMORY", "GPUS"], rows)]
    if models := found["gpu_models"]:
        counts = ("total", "claimed", "free")
        cells = [[each["name"] or "unknown", *(_figure(each[name]) for name in counts)] for each in models]
        parts.append(table(["GPU MODEL", *map(str.upper, counts)], cells))
    parts += [_groups(found["groups"], found["by"])] if found["by"] else []
    parts.append("\n".join(filter(None, [_largest(found["largest_free"]), _not_busy(found), _absent(found)])))
    return "\n\n".join([*parts, *map(_block, found["idle"])])


def _groups(groups: Sequence[Data], by: str) -> str:
    def reasons(group: Data) -> str:
        amounts = ((row, _spelt({**row, "memory_mb": 0})) for row in group["idle"])
        return "; ".join(f"{_name(row)}: {amount}" for row, amount in amounts if amount)

    headings = [by.upper(), "CORES", "FREE", "MEMORY", "FREE", "GPUS", "FREE", "WHY IDLE"]
    rows = [
        [
            "(none)" if each["key"] is None else str(each["key"]),
            *(cell for pair in zip(_cells(each["total"]), _cells(each["free"])) for cell in pair),
            reasons(each),
        ]
        for each in groups
    ]
    return table(headings, rows)


def _largest(sizes: Sequence[Data]) -> str:
    lines = [printable(f"  {_spelt(each)}, on {each['machine']}") for each in sizes]
    return "\n".join(["The largest jobs that could start now:", *lines]) if lines else "No job could start now."


def _not_busy(found: Data) -> str:
    kinds = {
        "unused": "unused by their jobs",
        "without_job": "in claims with no job",
        "unmeasured": "whose use is not measured",
    }
    lines = [f"  {amount} {words}" for name, words in kinds.items() if (amount := _spelt(found[name]))]
    return "\n".join(["Of what is claimed:", *lines]) if lines else ""


def _absent(found: Data) -> str:
    absent = found["absent_machines"]
    return f"Not counted, since the collector no longer lists them: {listed(absent)}" if absent else ""


def _block(row: Data) -> str:
    """A command stays on one line, to be copied."""
    advice, *commands = (row["fix"] or "").split("\n")
    lines = [
        f"{_name(row).upper()}: {_spelt(row)} on {plural(row['machines'], 'machine')}",
        *wrapped(row["explanation"]),
    ]
    lines += wrapped(f"Fix: {advice}") if advice else []
    return "\n".join([*lines, *(f"    {printable(each)}" for each in commands)])
