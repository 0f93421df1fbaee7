"""Tell beforehand that a job's executable cannot start, since HTCondor would then hold the job."""

import os

# The exit statuses that tell the wrapper so. A shell would run a file of no known format, and a starter does not.
CANNOT_START, NO_KNOWN_FORMAT = 61, 62


def has_no_known_format(command: str) -> bool:
    try:
        with open(command, "rb") as file:
            head = file.read(20)
        if head.startswith(b"\x7fELF\x02"):  # of 64 bits: it must be for this processor
            with open("/proc/self/exe", "rb") as python:
                return head[18:] != python.read(20)[18:]
        return not head.startswith((b"#!", b"\x7fELF"))
    except OSError:
        return False


def surely_fails(command: str) -> bool:
    """In any doubt, False: a job that could run must run."""
    if _is_no_program(command):
        return True
    try:
        with open(command, "rb") as file:
            first_line = file.readline(256)
    except OSError:  # it may be executable without being readable
        return False
    if not first_line.startswith(b"#!") or not first_line.endswith(b"\n"):
        return False
    # As the kernel reads it, to which the carriage return of a Windows line is part of the name.
    interpreter = first_line[2:-1].replace(b"\t", b" ").strip(b" ").partition(b" ")[0].partition(b"\0")[0]
    return bool(interpreter) and _is_no_program(interpreter)


def _is_no_program(path: "str | bytes") -> bool:
    """By the mode, since a network file system may answer access() otherwise than it answers exec()."""
    try:
        return not os.stat(path).st_mode & 0o111 or os.path.isdir(path)
    except OSError as error:
        return isinstance(error, (FileNotFoundError, NotADirectoryError))
