"""Replace files whole, with Ansible's atomic_move, which keeps their SELinux labels."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

import os
import tempfile
from pathlib import Path

HEADER = "Managed by poolwatch: change the inventory and run site.yml, not this file."


def read(path: Path) -> str | None:
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else None


def diff(path: Path, before: str | None, after: str | None) -> dict[str, str]:
    """For --diff, and for the summary of --check."""
    return {"before_header": str(path), "after_header": str(path), "before": before or "", "after": after or ""}


def statements(text: str) -> list[tuple[int, str]]:
    """What HTCondor or cron reads: each line that is no comment, with its number, and with its continuations."""
    found: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if found and found[-1][1].endswith("\\") and not line.startswith("#"):
            found[-1] = found[-1][0], found[-1][1][:-1] + line
        elif line and not line.startswith("#"):
            found.append((number, line))
    return found


def is_owned_by(user: str, path: Path, mode: int) -> bool:
    try:
        return (path.owner(), path.stat().st_mode & 0o7777) == (user, mode)
    except (FileNotFoundError, KeyError):  # absent, or its owner is no user
        return False


def write(
    module: AnsibleModule, path: Path, content: str | None, mode: int = 0o644, owner: tuple[int, int] | None = None
) -> None:
    """None removes the file. The scratch name starts with a dot, which HTCondor and cron both pass over."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".poolwatch-", suffix="~")
    umask = os.umask(0o777 & ~mode)  # atomic_move gives a new file the umask's mode, and it may hold a token
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        if path.is_symlink():  # atomic_move would copy its target's mode and owner
            path.unlink()
        elif path.exists():
            _set_access(path, mode, owner)
        module.atomic_move(scratch, str(path))
        _set_access(path, mode, owner)
    finally:
        os.umask(umask)
        Path(scratch).unlink(missing_ok=True)


def _set_access(path: Path, mode: int, owner: tuple[int, int] | None) -> None:
    os.chown(path, *owner or (os.geteuid(), os.getegid()))
    path.chmod(mode)


def edit(module: AnsibleModule, path: Path, content: str) -> None:
    """For another's file: its owner and mode stay."""
    status = path.stat()
    write(module, path.resolve(), content, status.st_mode & 0o7777, (status.st_uid, status.st_gid))


def point(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    scratch = link.with_name(f".{link.name}.new")
    scratch.unlink(missing_ok=True)
    scratch.symlink_to(target)
    scratch.replace(link)
