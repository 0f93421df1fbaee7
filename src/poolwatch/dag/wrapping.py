"""Make the directory that the schedd's transform expects, with the wrapper in it."""

from __future__ import annotations

import io
import re
import shlex
import shutil
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from poolwatch import monitors

# The transform knows this name. Its dot keeps it out of a job's `*`.
WRAPPER = ".poolwatch-wrap"

_PACKAGE = Path(__file__).parent.parent


def can_be_tagged(directory: Path) -> bool:
    """HTCondor's configuration, its file lists and a ClassAd string must all carry the path as it is."""
    return str(directory).isprintable() and not re.search(r"""[,$"\\]""", str(directory))


def visible_with(directory: Path) -> Path:
    """A node that sees a directory under this one sees the wrapper too."""
    mount = next(parent for parent in (directory, *directory.parents) if parent.is_mount())
    return directory if mount == Path("/") else mount


def prepare(data_directory: Path, tool: str | None) -> Path:
    """Each submission has its own, since the jobs of an earlier one may still need theirs."""
    data_directory.mkdir(exist_ok=True)
    run = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=data_directory))
    (run / "samples").mkdir()
    run.chmod(data_directory.stat().st_mode)
    (run / WRAPPER).write_bytes(wrapper(run / "samples", tool))
    (run / WRAPPER).chmod(0o755)
    return run


def discard(run: Path) -> None:
    shutil.rmtree(run)
    with suppress(OSError):  # it holds earlier runs
        run.parent.rmdir()


def wrapper(samples: Path, tool: str | None) -> bytes:
    values = {"SAMPLES": str(samples), "TOOL": monitors.tool_command(tool), "START": monitors.START_SAMPLER}
    template = (_PACKAGE / "dag/wrapper.sh").read_text()
    script = re.sub(r"@([A-Z]+)@", lambda blank: shlex.quote(values[blank[1]]), template)
    packed = io.BytesIO(script.encode(errors="surrogateescape"))
    with zipfile.ZipFile(packed, "a") as archive:
        for module in sorted(_PACKAGE.glob("sampler/*.py")):
            archive.writestr(f"sampler/{module.name}", module.read_bytes())
    return packed.getvalue()
