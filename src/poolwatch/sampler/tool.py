"""Run a user's own monitoring tool beside the job."""

import os
import time

_SIGTERM, _SIGKILL, _SIGPIPE = 15, 9, 13
_NOT_FOUND = 127
_GRACE = 2


class Tool:
    def __init__(self, command: str, directory: str, job: int) -> None:
        """A shell runs the command in the directory, where `output` takes what it prints."""
        os.mkdir(directory)
        self._pid = os.fork()
        self._ended = False
        if self._pid:
            return
        try:
            import _signal

            _signal.signal(_SIGPIPE, _signal.SIG_DFL)
            os.setpgid(0, 0)
            os.chdir(directory)
            output = os.open("output", os.O_WRONLY | os.O_CREAT, 0o666)
            os.dup2(output, 1)
            os.dup2(output, 2)
            path = os.environ.get("PATH", "") + ":/usr/local/bin:/usr/bin:/bin"
            os.execve("/bin/sh", ["sh", "-c", command], dict(os.environ, JOB_PID=str(job), PATH=path.lstrip(":")))
        finally:
            os._exit(_NOT_FOUND)

    def failure(self) -> "str | None":
        """Said once, when it has failed."""
        if self._ended:
            return None
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._ended = bool(pid)
        if not status:
            return None
        if os.WEXITSTATUS(status) == _NOT_FOUND:
            return "the tool is not installed on the node"
        return "the tool failed: its output says why"

    def stop(self) -> None:
        deadline = time.monotonic() + _GRACE
        try:
            os.killpg(self._pid, _SIGTERM)
            while not self._ended and time.monotonic() < deadline:
                time.sleep(0.01)
                self.failure()
            os.killpg(self._pid, _SIGKILL)
        except ProcessLookupError:
            pass
