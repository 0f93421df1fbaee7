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

from poolwatch import sampler_command

# The transform knows this name. Its dot keeps it out of a job's `*`.
WRAPPER = ".poolwatch-wrap"

_PACKAGE = Path(__file__).parents[2]


def can_be_tagged(directory: Path) -> bool:
    """HTCondor's configuration, its file lists and a ClassAd string must all carry the path as it is."""
    return str(directory).isprintable() and not re.search(r"""[,$"\\]""", str(directory))


def visible_with(directory: Path) -> Path:
    """A node that sees a directory under this one sees the wrapper too."""
    mount = next(parent for parent in (directory, *directory.parents) if parent.is_mount())
    return directory if mount == Path("/") else mount


def prepare(data_directory: Path, tool: str | None) -> Path:
    """The wrapper's directory. Each submission has its own, since the jobs of an earlier one may still need theirs.

    Jobs cannot start without it, so it is hidden and apart from the samples, which a user may delete at any time.
    """
    hidden = data_directory.with_name(f".{data_directory.name}")
    hidden.mkdir(exist_ok=True)
    run = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=hidden))
    try:
        _samples_of(run).mkdir(parents=True)
        run.chmod(hidden.stat().st_mode)
        (run / WRAPPER).write_bytes(_with_sampler(_script(run, tool)))
        (run / WRAPPER).chmod(0o755)
    except OSError:
        discard(run)
        raise
    return run


def _samples_of(run: Path) -> Path:
    return run.parent.with_name(run.parent.name[1:]) / run.name / "samples"


def discard(run: Path) -> None:
    for directory in (run, _samples_of(run).parent):
        shutil.rmtree(directory, ignore_errors=True)
        with suppress(OSError):  # it holds earlier runs
            directory.parent.rmdir()


def _script(run: Path, tool: str | None) -> bytes:
    values = {"HOME": str(run), "SAMPLES": str(_samples_of(run))}
    values.update(TOOL=sampler_command.tool_command(tool), START=sampler_command.START_SAMPLER)
    template = "#!/bin/sh\n" + Path(__file__).with_name("wrapper.sh").read_text()
    script = re.sub(r"@([A-Z]+)@", lambda blank: shlex.quote(values[blank[1]]), template)
    return script.encode(errors="surrogateescape")


def _with_sampler(wrapper: bytes) -> bytes:
    packed = io.BytesIO(wrapper)
    with zipfile.ZipFile(packed, "a") as archive:
        for module in sorted(_PACKAGE.glob("sampler/*.py")):
            archive.writestr(f"sampler/{module.name}", module.read_bytes())
    return packed.getvalue()
