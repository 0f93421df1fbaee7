"""Read processes from /proc."""

import os

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")

_FORKED_WITHOUT_EXEC = 0x40
_SIGCHLD = 1 << 16


class Process:
    """From its `stat`. Each figure named `reaped` is that of the children that it has waited for."""

    def __init__(self, stat: bytes) -> None:
        fields = stat[stat.rindex(b")") + 2 :].split(None, 36)  # its name may hold anything
        self.stat = stat
        self.is_zombie = fields[0] == b"Z" and fields[17] == b"1"  # not while other threads go on
        self.is_blocked = fields[0] == b"D"
        self.is_fork = bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)
        self.is_thread = fields[35] == b"-1"
        self.disowns_children = bool(int(fields[30]) & _SIGCHLD)  # the kernel then adds their use to no total
        self.parent, self.group, self.started = int(fields[1]), int(fields[2]), int(fields[19])
        self.system, self.reaped_system = int(fields[12]), int(fields[14])
        self.own, self.reaped = int(fields[11]) + self.system, int(fields[13]) + self.reaped_system
        self.faults, self.reaped_faults = int(fields[7]) + int(fields[9]), int(fields[8]) + int(fields[10])
        self.address_space, self.rss = int(fields[20]), int(fields[21]) * PAGE
        self.read = self.written = 0
        self.resident: Resident | None = None  # None once its memory is gone


class Resident:
    """A process's resident set by kind, in bytes, with the high-water mark that the kernel keeps of their sum."""

    def __init__(self, status: bytes) -> None:
        self.high_water = size(status, b"VmHWM:")
        self.files, self.shared = size(status, b"RssFile:"), size(status, b"RssShmem:")
        self.private = size(status, b"VmRSS:") - self.files - self.shared + size(status, b"VmSwap:")
        self.held = self.private + self.shared  # the kernel can drop the pages of files, and not these
        self.whole = self.held + self.files


def size(text: bytes, label: bytes) -> int:
    """In bytes, summed over the lines that give kB after this label."""
    return 1024 * sum(int(rest.split(None, 1)[0]) for rest in text.split(b"\n" + label)[1:])


def contents(path: str, whole: bool = False) -> bytes:
    """Empty if the process has ended, or is not ours to see."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return b"".join(iter(lambda: os.read(descriptor, 2**16), b"")) if whole else os.read(descriptor, 2**14)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def stat(pid: int) -> bytes:
    return contents(f"/proc/{pid}/stat")


def process(pid: int) -> "Process | None":
    text = stat(pid)
    return Process(text) if text else None


def resident(pid: int) -> "Resident | None":
    status = contents(f"/proc/{pid}/status")
    return Resident(status) if b"\nVmHWM:" in status else None


def _maps(pid: int) -> bytes:
    """The kernel walks its page tables for this, which takes 10 ms or more for a GiB."""
    return contents(f"/proc/{pid}/smaps_rollup") or contents(f"/proc/{pid}/smaps", whole=True)  # before Linux 4.14


def proportional_of_files(pid: int) -> int:
    """Its share of the files that it has mapped. Before Linux 5.3, the least that this can be."""
    maps = _maps(pid)
    if b"\nPss_File:" in maps:
        return size(maps, b"Pss_File:")
    own = resident(pid)
    return max(size(maps, b"Pss:") - own.held, 0) if own else 0


def proportional(pid: int, own: Resident) -> int:
    """Its share of `own.held`."""
    maps = _maps(pid)
    if b"\nPss_Anon:" in maps:
        return size(maps, b"Pss_Anon:") + size(maps, b"Pss_Shmem:") + size(maps, b"SwapPss:")
    return min(size(maps, b"Pss:") + size(maps, b"SwapPss:"), own.held) if maps else own.held


def transfers(io: bytes) -> "tuple[int, int] | None":
    """From an `io`: bytes through read and write calls, with those of the children that it has waited for."""
    fields = io.split(None, 4)
    return (int(fields[1]), int(fields[3])) if fields else None


def reaped_transfers(pid: int) -> "tuple[int, int] | None":
    """Those of its children alone, which are what its threads do not account for."""
    whole = transfers(contents(f"/proc/{pid}/io"))
    try:
        threads = os.listdir(f"/proc/{pid}/task") if whole else []
    except OSError:
        return None
    own = [transfers(contents(f"/proc/{pid}/task/{thread}/io")) or (0, 0) for thread in threads]
    if not whole or transfers(contents(f"/proc/{pid}/io")) != whole:
        return None
    return whole[0] - sum(each[0] for each in own), whole[1] - sum(each[1] for each in own)


def pids() -> "set[int]":
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


class Kept:
    """A file that is read again and again. Opening it costs more than reading it."""

    def __init__(self, path: str) -> None:
        try:
            self._descriptor = os.open(path, os.O_RDONLY)
        except OSError:
            self._descriptor = -1

    def read(self) -> bytes:
        try:
            return os.pread(self._descriptor, 2048, 0)
        except OSError:
            return b""

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
