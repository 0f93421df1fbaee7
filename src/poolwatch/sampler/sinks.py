"""Where samples go: straight into a directory, or through the job's starter to the access point."""

import os

ENDED = '{"ended": true}\n'

_MOST_LINES_SENT = 600
_PART = 256 * 1024
_MOST_PARTS = 64
_TIMEOUT = 20


class Directory:
    """Any method may raise OSError."""

    def __init__(self, stem: str) -> None:
        self.tool_directory = stem + ".tool"
        self._path = stem + ".jsonl"

    def save(self, lines: "list[str]") -> None:
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            os.write(descriptor, "".join(lines).encode())
        finally:
            os.close(descriptor)


class Starter:
    """HTCondor's chirp protocol. It leaves the job's own file transfer alone, where a missing file holds the job.

    Only `putfile` is safe: a starter that gets `open` while its shadow is away dies, and the job with it.
    """

    def __init__(self, stem: str, chirp_config: str) -> None:
        # HTCondor removes the sandbox, and sends no directory back unless the job lists it.
        self.tool_directory = os.path.join(os.path.dirname(chirp_config), f".poolwatch-tool-{os.getpid()}")
        self._stem = stem
        self._config = chirp_config
        self._lines: list[str] = []
        self._turns = [".jsonl", ".jsonl.b"]
        self._sent: dict[str, tuple[int, float]] = {}

    def save(self, lines: "list[str]") -> None:
        self._lines += lines
        if len(self._lines) > _MOST_LINES_SENT:  # the file goes whole each time, and its figures are running totals
            last = len(self._lines) - 1
            self._lines = [line for index, line in enumerate(self._lines) if (last - index) % 2 == 0 or line[0] == "{"]
        # A file is emptied before it is sent, and the sampler may be ended just then: so two take turns.
        self._put(self._turns[0], "".join(self._lines).encode())
        self._turns.reverse()
        if os.path.isdir(self.tool_directory) and lines[-1] != ENDED:
            if not self._sent:
                self._command("mkdir", ".tool", 0o777)
            for entry in os.scandir(self.tool_directory):
                if entry.is_file(follow_symlinks=False) and entry.name.isprintable():
                    self._mirror(entry.name, entry.path, entry.stat())

    def _mirror(self, name: str, path: str, status: os.stat_result) -> None:
        """A long file goes in parts, so that only its end is sent again."""
        size, modified = self._sent.get(name, (0, 0.0))
        if (size, modified) == (status.st_size, status.st_mtime):
            return
        with open(path, "rb") as file:
            for part in range(size // _PART if status.st_size > size else 0, _MOST_PARTS):
                file.seek(part * _PART)
                data = file.read(_PART)
                if not data:
                    break
                self._put(f".tool/{name}.{part:03}" if part else f".tool/{name}", data)
        self._sent[name] = (status.st_size, status.st_mtime)

    def _put(self, suffix: str, data: bytes) -> None:
        if self._command("putfile", suffix, 0o644, data) < 0:
            raise OSError("the starter refused the file")

    def _command(self, verb: str, suffix: str, mode: int, data: bytes = b"") -> int:
        import _socket

        with open(self._config, "rb") as config:
            host, port, cookie = config.read().split()[:3]
        path = os.fsencode(self._stem + suffix).replace(b"\\", b"\\\\").replace(b" ", b"\\ ")
        request = b"%s %s %d%s\n" % (verb.encode(), path, mode, b" %d" % len(data) if data else b"")
        link = _socket.socket(_socket.AF_INET6 if b":" in host else _socket.AF_INET)
        try:
            link.settimeout(_TIMEOUT)
            link.connect((host, int(port)))
            for message in filter(None, (b"cookie %s\n" % cookie, request, data)):
                link.sendall(message)
                answer = b""
                while not answer.endswith(b"\n"):
                    answer += link.recv(64) or b"-1\n"
                if not answer.strip().isdigit():
                    return -1
            return 0
        finally:
            link.close()
