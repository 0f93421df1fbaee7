"""Send samples home as attributes of the job. Each value is whole in itself, since a starter may drop any update."""

import os
import time

from . import attribute_values, chirp, columns, job_ads
from .directory import ENDED
from .layout import MEMORY_ATTRIBUTE, START_ATTRIBUTES


class Starter:
    def __init__(self, chirp_config: str, file_name: str) -> None:
        # HTCondor removes the sandbox, and sends no directory back unless the job lists it.
        scratch = os.path.join(os.path.dirname(chirp_config), ".poolwatch-")
        self.tool_directory = f"{scratch}tool-{os.getpid()}"
        self._config = chirp_config
        self._file_name = file_name
        self._number = _start_number(scratch + "starts")
        self._header = self._tail = self._lower_bounds = ""
        self._rows: list[list[float | None]] = []
        self._tool_sent: dict[str, str] = {}
        self._refused = False

    def save(self, lines: "list[str]", elapsed: float) -> None:
        if self._refused:
            return
        for line in lines:
            self._take(line)
        head = f"{self._file_name}\n{self._header}"
        value = attribute_values.start_value(head, self._rows, self._lower_bounds + self._tail)
        megabytes = (self._rows[-1][columns.NAMES.index("memory_bytes")] or 0) / 2**20
        values = {
            START_ATTRIBUTES[self._number % len(START_ATTRIBUTES)]: f"{self._number}:{value}",
            MEMORY_ATTRIBUTE: f"{time.time():.0f}:{megabytes:.1f}",
        }
        try:
            self._refused = not chirp.set_delayed(self._config, values)
            # At the job's end the sampler is about to be killed, and half of the parts would spoil them all.
            if lines[-1] != ENDED and os.path.isdir(self.tool_directory):
                self._send_tool()
        except (OSError, ValueError):
            pass

    def _take(self, line: str) -> None:
        if line[0] == "[":
            self._rows.append(columns.parse(line))
        elif not self._header:
            self._header = '{"prompt": true, ' + line[1:]  # each new peak is sent at once, and a directory's wait
        elif '"lower_bounds"' in line:
            self._lower_bounds = line
        else:
            self._tail += line

    def _send_tool(self) -> None:
        values = attribute_values.tool_values(self._file_name, self.tool_directory)
        if values != self._tool_sent and chirp.set_delayed(self._config, values):
            self._tool_sent = values


def _start_number(folder: str) -> int:
    """One more than the last. A job that checkpoints starts again in the same sandbox, with the same ad."""
    ad = job_ads.read(os.environ.get("_CONDOR_JOB_AD", ""))
    try:
        number = 1 + max(int(ad.get(name.lower(), '"-1')[1:].partition(":")[0]) for name in START_ATTRIBUTES)
        if any(name.startswith("successcheckpointexit") for name in ad):
            os.makedirs(folder, exist_ok=True)
            number = max([number, *(int(name) + 1 for name in os.listdir(folder))])
            os.mkdir(os.path.join(folder, str(number)))
        return number
    except (OSError, ValueError):
        return 0
