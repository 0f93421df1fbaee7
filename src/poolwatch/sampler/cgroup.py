"""Read the memory of the job's own cgroup, of version 1 or 2."""

import os

from . import procfs

ROOT = "/sys/fs/cgroup"

# What the kernel cannot drop when the job reaches its limit. Version 1 has the first two.
_HELD = (b"total_rss", b"total_shmem", b"anon", b"kernel_stack", b"pagetables", b"sock", b"slab_unreclaimable")


class Cgroup:
    def __init__(self, directory: str, peak_file: str) -> None:
        self.held = 0
        self.mapped = 0  # of files on disk, at least
        self.peak = 0  # the kernel's own high-water mark, less the most page cache that was seen
        self.ceiling: int | None = None  # that mark with the page cache
        self._stat, self._peak = f"{directory}/memory.stat", f"{directory}/{peak_file}"
        self._most_cached = 0
        self._inherited = self._high_water()  # a slot's cgroup can outlive an earlier job

    def _high_water(self) -> int:
        return int(procfs.contents(self._peak) or 0)  # version 2 has none before Linux 5.19

    def read(self) -> bool:
        high_water, words = self._high_water(), procfs.contents(self._stat).split()
        stat = dict(zip(words[::2], words[1::2]))
        shared = int(stat.get(b"total_shmem") or stat.get(b"shmem") or 0)
        self.held = sum(int(stat.get(name, 0)) for name in _HELD) + shared * (b"anon" in stat)
        # The kernel's figure takes in whatever of the shared memory is mapped, and does not say how much that is.
        self.mapped = max(int(stat.get(b"total_mapped_file") or stat.get(b"file_mapped") or 0) - shared, 0)
        cached = (
            int(stat.get(b"total_cache") or stat.get(b"file") or 0) - shared + int(stat.get(b"slab_reclaimable", 0))
        )
        self._most_cached = max(self._most_cached, cached)
        self.ceiling = high_water or None
        # Once the cache is a large part of the mark, a file that came and went could be taken for the job's memory.
        if high_water > self._inherited and self._most_cached < high_water / 10:
            self.peak = max(self.peak, high_water - self._most_cached)
        return b"anon" in stat or b"total_rss" in stat


def of_job(membership: bytes, pids: "set[int]", slot: str, root: str = ROOT) -> "Cgroup | None":
    """From a process's `cgroup` file. It is the job's own if it is named after its slot, or holds only these pids."""
    for line in membership.decode(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        directory = f"{root}/memory{path}" if controllers else root + path
        inside = set(map(int, procfs.contents(f"{directory}/cgroup.procs").split()))
        is_own = (slot and slot in path) or (inside and inside <= pids and not _has_children(directory))
        cgroup = Cgroup(directory, "memory.max_usage_in_bytes" if controllers else "memory.peak") if is_own else None
        if cgroup and cgroup.read():
            return cgroup
    return None


def _has_children(directory: str) -> bool:
    return any(entry.is_dir() for entry in os.scandir(directory))
