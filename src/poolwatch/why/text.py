"""What `poolwatch why` prints."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from poolwatch.jobs.cause import Cause, plural
from poolwatch.output import printable, wrapped

_CAUSES_OF_A_KIND, _MOST_COMMANDS, _LONGEST_EVIDENCE = 3, 8, 400
_FEW_CAUSES = 12


@dataclass
class Survey:
    causes: list[Cause]
    problems: dict[str, str]
    outcomes: list[Cause] = field(default_factory=list)  # of the named jobs that have no cause
    unknown_users: list[str] = field(default_factory=list)  # a sentence for each
    mended: int = 0  # failures that are left out
    mistyped_claims: list[str] = field(default_factory=list)  # a sentence for each

    def as_data(self) -> dict[str, object]:
        return {
            "causes": [{**vars(cause), "fix": cause.fix} for cause in self.causes],
            "outcomes": [{**vars(cause), "fix": cause.fix} for cause in self.outcomes],
            "unknown_users": self.unknown_users,
            "mended": self.mended,
            "mistyped_claims": self.mistyped_claims,
            "problems": [": ".join(each) for each in self.problems.items()],
        }


def render(found: Survey, is_full: bool) -> str:
    shown, left_out = [], []
    seen: Counter[tuple[str, str]] = Counter()
    causes = [*found.causes, *found.outcomes]
    for cause in causes:
        seen[cause.status, cause.kind] += 1
        if is_full or len(causes) <= _FEW_CAUSES or seen[cause.status, cause.kind] <= _CAUSES_OF_A_KIND:
            shown.append(_block(cause, is_full))
        else:
            left_out.append(cause)
    notes = list(map(printable, [*found.unknown_users, *found.mistyped_claims]))
    if found.mended:
        notes.append(
            f"Left out: {plural(found.mended, 'failure')} after which the same job was run again and succeeded."
        )
    if not shown and not found.unknown_users:
        where = " in what could be read" * bool(found.problems)
        shown.append(f"No such job is held, idle or failing{where}.")
    return "\n\n".join(filter(None, [*shown, _rest(left_out), "\n".join(notes)]))


def _block(cause: Cause, is_full: bool) -> str:
    """A command stays on one line, to be copied."""
    whose = f" of {cause.owner}" if cause.owner else ""
    example = f"{'such as ' * (cause.jobs > 1)}{cause.example}{f' on {cause.schedd}' if cause.schedd else ''}"
    lines = [printable(f"{cause.status.upper()}  {cause.kind}: {plural(cause.jobs, 'job')}{whose}, {example}")]
    if not cause.jobs:  # an id that no job has
        lines = [printable(f"{cause.status.upper()}  {cause.kind}: {example}")]
    names = {"batch": cause.batch_name, "node": cause.node, "submit file": cause.submit_file}
    if known_as := ", ".join(f"{label} {name[:_LONGEST_EVIDENCE]}" for label, name in names.items() if name):
        lines[0] += printable(f" ({known_as})")
    lines += wrapped(cause.explanation)
    if cause.evidence:
        cut = len(cause.evidence) > _LONGEST_EVIDENCE and not is_full
        lines += wrapped(f"HTCondor says: {cause.evidence[:_LONGEST_EVIDENCE] + '...' if cut else cause.evidence}")
    lines += wrapped(f"Fix: {cause.advice}") if cause.advice else []
    if len(cause.commands) > _MOST_COMMANDS and not is_full:
        return "\n".join([*lines, f"  That takes {len(cause.commands):,} commands, which --full prints."])
    return "\n".join([*lines, *(f"    {printable(line)}" for line in cause.commands)])


def _rest(causes: list[Cause]) -> str:
    jobs: Counter[str] = Counter()
    for cause in causes:
        jobs[f"{cause.status}, {cause.kind}"] += cause.jobs
    heading = f"{plural(len(causes), 'smaller cause')} of these kinds: name a user or a job, or use --full."
    return "\n".join([heading, *(f"  {plural(count, 'job')} {what}" for what, count in jobs.items())]) if causes else ""
