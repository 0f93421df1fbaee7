"""The memory that a job must request so as not to be held or to thrash: all but the cache of unmapped files."""

from .cgroup import Cgroup
from .files import InMemory
from .mapped import Mapped
from .procfs import Process, Resident
from .proportional import Proportional
from .totals import Totals
from .unseen import Unseen


class Memory:
    def __init__(self, cgroup: "Cgroup | None", directories: "list[str]") -> None:
        self.source = "cgroup" if cgroup else "proportional"
        self.now = self.peak = self.growth = 0
        self._ceiling = 0.0  # the most that it can have held, seen or not
        self._cgroup = cgroup
        self.files = InMemory([] if cgroup else directories)
        self._proportional, self._on_disk, self._unseen = Proportional(), Mapped(), Unseen()
        self._before: dict[int, Resident] = {}
        self._in_own_files = self._written = self._mapped = 0

    @property
    def ceiling(self) -> float:
        """While it grows, the next moment may be the job's last, and the sampler's."""
        limit = self._cgroup and self._cgroup.ceiling
        return max(min(self._ceiling, limit or self._ceiling), self.peak + self.growth)

    def read(self, tree: "dict[int, Process]", totals: Totals) -> None:
        before, doubtful, peak_before = self.now, 0, self.peak
        on_disk = self._on_disk.of(tree)
        if self._cgroup and self._cgroup.read():
            self.now = self._cgroup.held + max(self._cgroup.mapped, on_disk)
            self.peak = max(self.peak, self._cgroup.peak)
        else:
            in_files, doubtful = self._in_files(tree, totals.written)
            self.now = self._proportional.of(tree) + in_files + on_disk
        self.peak = max(self.peak, self.now)
        self._take_high_water_marks(tree, before)
        self.growth = self.peak - peak_before
        unseen = float("inf") if totals.lacks_children else self._unseen.since_last(tree)
        self._ceiling = max(self._ceiling, max(before, self.now) + doubtful + unseen)

    def _in_files(self, tree: "dict[int, Process]", written: int) -> "tuple[int, int]":
        """What its files add to its processes, and what others of the user's hold, which may be its own too."""
        self.files.read()
        whole = sum(self.files.files.values())
        mapped = {pid: each.resident.shared for pid, each in tree.items() if each.resident and each.resident.shared}
        # Its own can have grown by no more than it has just written or mapped.
        more = written - self._written + max(sum(mapped.values()) - self._mapped, 0)
        own = self._in_own_files = min(whole, self._in_own_files + more)
        self._written, self._mapped = written, sum(mapped.values())
        counted = min(self.files.mapped_by(list(mapped)), self._mapped, own) if own and mapped else 0
        return own - counted, whole - own + self.files.uncounted

    def _take_high_water_marks(self, tree: "dict[int, Process]", total_before: int) -> None:
        """A mark that has risen above its process's present size shows a peak between two looks."""
        present = {pid: each.resident for pid, each in tree.items() if each.resident}
        for pid, new in present.items():
            old = self._before.get(pid)
            if new is old:
                continue
            if not old and tree[pid].is_fork:  # it began with its parent's pages
                old = self._before.get(tree[pid].parent) or new
            if old and new.high_water <= old.high_water:
                continue
            others = max(min(total_before - (old.whole if old else 0), self.now - new.whole), 0)
            self.peak = max(self.peak, others + new.high_water)
        self._before = present
