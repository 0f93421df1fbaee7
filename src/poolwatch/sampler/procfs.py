"""Read processes from /proc."""

import os

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")


class Process:
    __slots__ = ("group", "is_zombie", "own", "parent", "read", "reaped", "rss", "started", "stat", "written")

    def __init__(self, stat: bytes) -> None:
        fields = stat[stat.rindex(b")") + 2 :].split(None, 22)  # its name may hold anything
        self.stat = stat
        self.is_zombie = fields[0] == b"Z" and fields[17] == b"1"  # not while other threads go on
        self.parent, self.group, self.started = int(fields[1]), int(fields[2]), int(fields[19])
        self.own = int(fields[11]) + int(fields[12])
        self.reaped = int(fields[13]) + int(fields[14])  # the ticks of children that it has waited for
        self.rss = int(fields[21]) * _PAGE
        self.read = self.written = 0


def contents(path: str) -> bytes:
    """Empty if the process has ended, or is not ours to see."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def process(pid: int) -> "Process | None":
    stat = contents(f"/proc/{pid}/stat")
    return Process(stat) if stat else None


def transfers(pid: int) -> "tuple[int, int] | None":
    """Bytes through read and write calls, with those of the children that it has waited for."""
    fields = contents(f"/proc/{pid}/io").split(None, 4)
    return (int(fields[1]), int(fields[3])) if fields else None


def peak_rss(pid: int) -> int:
    after = contents(f"/proc/{pid}/status").partition(b"VmHWM:")[2].split(None, 1)
    return 1024 * int(after[0]) if after else 0


def newest_pid() -> bytes:
    """Changes whenever a process starts, which saves listing /proc when none has."""
    return contents("/proc/loadavg").rpartition(b" ")[2]


def pids() -> "set[int]":
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}
