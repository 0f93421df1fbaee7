"""Press Tab in a real bash. It runs by itself on a host too: terminal.py SCRIPT LINE..."""

import json
import os
import pty
import re
import select
import sys


def completed(script, lines, environment=os.environ):
    """Each line as it stands after a Tab at its end, in a bash that has read the script."""
    process, terminal = pty.fork()
    if not process:
        os.execvpe(
            "bash", ["bash", "--norc", "-i"], {**environment, "TERM": "dumb", "HISTFILE": "", "INPUTRC": os.devnull}
        )
    # Ctrl-A and Ctrl-E go to the ends of the line, which is then printed and not run.
    typed = "".join(f"{line}\t\x01printf '<%s>\\n' '\x05'\n" for line in lines)
    shown = b""
    try:
        while not shown.endswith((b"$ ", b"# ")):  # until readline has the terminal
            shown += _read(terminal)
        os.write(terminal, f"source {script}\n{typed}".encode())
        while len(found := re.findall(r"<(poolwatch.*)>\r\n", shown.decode())) < len(lines):
            shown += _read(terminal)
    finally:
        os.close(terminal)
        os.waitpid(process, 0)
    return found


def _read(terminal):
    assert select.select([terminal], [], [], 60)[0], "bash does not answer"
    return os.read(terminal, 4096)


if __name__ == "__main__":
    print(json.dumps(completed(sys.argv[1], sys.argv[2:])))
