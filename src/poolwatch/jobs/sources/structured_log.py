"""Write the events of a log in JSON or XML as a plain log has them, so that one reader serves for all."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import Any

from poolwatch.jobs.sources import tables

_XML_VALUE = re.compile(r'<a n="(\w+)">\s*<[sire]>(.*?)</[sire]>', re.DOTALL)
_TRANSFERS = dict.fromkeys("12", "transferring input files") | dict.fromkeys("45", "transferring output files")

# A line is written if the event has every attribute that it names. The first that is written follows the time.
_LINES = (
    "Job executing on host: {ExecuteHost}",
    "Job submitted from host: {SubmitHost}",
    "Image size of job updated: {Size}",
    "\t{HoldReason}",
    "\t{Message}",
    "\t{Label}{Reason}",
    "\tCode {HoldReasonCode} Subcode {HoldReasonSubCode}",
    "\tCode {ReasonCode} Subcode 0",
    "\tCan not reconnect to {StartdName}, rescheduling job",
    "\tSlotName: {SlotName}",
    "\tTransferring to host: {Host}",
    "\tNode {Node}",
    "\t{MemoryUsage}  -  MemoryUsage",
    "\ttermination (return value {ReturnValue})",
    "\ttermination (signal {TerminatedBySignal})",
    "\t{RunRemoteUsage}  -  Run Remote",
    "\t{TotalRemoteUsage}  -  Total Remote",
    *(f"\t{name} = {{{name}}}" for name in ("Cpus", "Memory", "Disk", "GPUs")),
)


def as_plain(head: str, chunks: Iterator[str]) -> Iterator[str]:
    """`chunks` begin with `head`."""
    for event in _of_xml(chunks) if head.lstrip().startswith("<") else tables.objects_in(chunks):
        try:
            yield _entry({**(event or {}), **(event or {}).get("ExecuteProps", {})})
        except (LookupError, TypeError, ValueError):
            yield "damaged\n...\n"


def _of_xml(chunks: Iterator[str]) -> Iterator[dict[str, Any] | None]:
    rest = ""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split("\n</c>\n")
        yield from ({name: html.unescape(value) for name, value in _XML_VALUE.findall(each)} for each in whole)


def _entry(event: dict[str, Any]) -> str:
    code, lower = int(event["EventTypeNumber"]), {name.lower(): value for name, value in event.items()}
    event["Label"] = "Bytes Received By Job\n\t" * (event.get("MyType") == "JobEvictedEvent")
    lines = [line.format_map(event) for line in _LINES if all(name in event for name in re.findall(r"{(\w+)}", line))]
    title = lines.pop(0) if lines and lines[0][0] != "\t" else _TRANSFERS.get(str(event.get("Type")), "")
    title = f"Started {title}" if str(event.get("Type")) in "25" else title
    lines += ["\tPartitionable Resources"] + [
        f"\t{name} : "
        + " ".join(f"{float(lower[key]):f}" for key in (f"{name}usage", f"request{name}", name) if key in lower)
        for name in ("cpus", "disk", "memory", "gpus")
        if f"request{name}" in lower
    ]
    job = ".".join(str(int(event[name])) for name in ("Cluster", "Proc", "Subproc"))
    return "\n".join([f"{code:03} ({job}) {event['EventTime']} {title}", *lines, "...", ""])
