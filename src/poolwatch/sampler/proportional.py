"""What a job's processes hold together, with each page that they share counted once."""

from . import procfs
from .procfs import PAGE, Process

_STALE = 0.02  # shares are read again when the sharers have changed by this much of their total


class Proportional:
    """Shares are costly to read, and only a fork and its parent can share private pages."""

    def __init__(self) -> None:
        self._sharers: dict[int, Process] = {}  # as they were when their shares were read
        self._of_sharers = 0
        self._known: set[int] = set()

    def of(self, tree: "dict[int, Process]") -> int:
        held = {pid: each.resident.held for pid, each in tree.items() if each.resident and self._counts(pid, tree)}
        self._known = set(tree)
        forks = [pid for pid in held if tree[pid].is_fork]
        mappers = [pid for pid in held if getattr(tree[pid].resident, "shared", 0)]
        sharing = {*forks, *(tree[pid].parent for pid in forks), *(mappers if len(mappers) > 1 else ())}
        sharers = {pid: tree[pid] for pid in sharing if pid in held}
        alone = sum(size for pid, size in held.items() if pid not in sharers)
        if self._are_stale(sharers):
            self._read(sharers)
        return alone + max([self._of_sharers, *(held[pid] for pid in sharers)])

    def _counts(self, pid: int, tree: "dict[int, Process]") -> bool:
        """Until its exec, the child of a vfork shows all of its waiting parent's memory as its own."""
        child = tree[pid]
        parent = tree.get(child.parent) if child.is_fork else None
        is_twin = parent and parent.address_space == child.address_space
        return not (parent and is_twin and (pid not in self._known or parent.is_blocked))

    def _are_stale(self, sharers: "dict[int, Process]") -> bool:
        if sharers.keys() != self._sharers.keys():
            return True
        pairs = ((new, self._sharers[pid]) for pid, new in sharers.items())
        change = sum(max(abs(new.rss - old.rss), (new.faults - old.faults) * PAGE) for new, old in pairs)
        return change > _STALE * self._of_sharers

    def _read(self, sharers: "dict[int, Process]") -> None:
        shares = {pid: procfs.proportional(pid, each.resident) for pid, each in sharers.items() if each.resident}
        # The pages of one that ended meanwhile have passed to those that were read after it.
        after = ((pid, procfs.process(pid)) for pid in shares)
        kept = [pid for pid, now in after if now and now.rss >= 0.9 * sharers[pid].rss]
        self._of_sharers = sum(shares[pid] - _newly_shared(pid, sharers[pid]) for pid in kept)
        self._sharers = {pid: sharers[pid] for pid in kept}


def _newly_shared(pid: int, before: Process) -> int:
    """Such a page may be in its share, and still whole in that of one that was read earlier."""
    return max(getattr(procfs.resident(pid), "shared", 0) - getattr(before.resident, "shared", 0), 0)
