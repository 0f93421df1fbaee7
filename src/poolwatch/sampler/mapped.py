"""The pages of files on disk that a job has mapped. They count against its limit, and it thrashes without them."""

from . import procfs
from .procfs import Process

_SLIGHT = 2**24  # a few programs' libraries
_STALE = 0.02


class Mapped:
    """By its processes, since a cgroup is not charged for a file that was in the cache before the job began."""

    def __init__(self) -> None:
        self._read_at: dict[int, int] = {}  # what each had mapped when the shares were read
        self._shares = 0

    def of(self, tree: "dict[int, Process]") -> int:
        sizes = {pid: each.resident.files for pid, each in tree.items() if each.resident and not _is_twin(each, tree)}
        largest, total = max(sizes.values(), default=0), sum(sizes.values())
        if total - largest < _SLIGHT:
            return largest
        change = sum(abs(sizes.get(pid, 0) - self._read_at.get(pid, 0)) for pid in {*sizes, *self._read_at})
        if change > max(_STALE * total, _SLIGHT):
            self._read(sizes)
        return max(largest, self._shares)  # the shares fall short where other jobs map the same files

    def _read(self, sizes: "dict[int, int]") -> None:
        shares = {pid: procfs.proportional_of_files(pid) for pid in sizes}
        # The pages of one that ended meanwhile have passed to those that were read after it.
        after = {pid: getattr(procfs.resident(pid), "files", 0) for pid in sizes}
        self._read_at = {pid: size for pid, size in sizes.items() if after[pid] >= 0.9 * size}
        # And a page that one has mapped meanwhile may be in its share, and still whole in an earlier one's.
        self._shares = sum(shares[pid] - max(after[pid] - size, 0) for pid, size in self._read_at.items())


def _is_twin(child: Process, tree: "dict[int, Process]") -> bool:
    """Until its exec, the child of a vfork shows its parent's pages as its own."""
    parent = tree.get(child.parent) if child.is_fork else None
    return bool(parent and (parent.address_space, parent.rss) == (child.address_space, child.rss))
