"""Check a release of the program on this host, install it beside the running one, and switch to it."""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..host import journal, prerequisites, program
from ..host.faults import Faults
from ..host.files import point
from ..host.processes import HostError, complaint, run
from ..puppet import agent as puppet_agent

ENTRY = "bin/poolwatch"
_LACKS_BINDINGS = "cannot import HTCondor's bindings"  # the program's words for what `find_python` has already said

# -I: neither the caller's environment nor their directory decides which code runs.
# The link is resolved once, so that a cycle keeps its release while a deploy switches it.
LAUNCHER = """\
#!{python} -I
import os
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
from poolwatch.cli import main

sys.exit(main())
"""


class Release:
    """`settings` are those of cron jobs, by job. They are returned as the program will use them."""

    def __init__(self, archive: str, python: str | None, faults: Faults) -> None:
        """What stands in the release's way goes to `faults`. Most settings can be checked without the bindings."""
        self.faults, self.python = faults, sys.executable
        if os.path.lexists(program.COMMAND) and not program.COMMAND.is_symlink():
            faults.append(f"{program.COMMAND} was not installed by these roles: move it away first")
        with faults.gathered():
            self.python = program.find_python(python)
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))) as bundle:
            files = {name: bundle.read(name) for name in sorted(bundle.namelist())}
        version = re.findall(r'__version__ = "(.+)"', files["poolwatch/__init__.py"].decode())[0]
        self.name = f"{version}+{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}"
        launcher = LAUNCHER.format(python=self.python)
        self._files = {**files, "RELEASE": f"{self.name}\n".encode(), ENTRY: launcher.encode()}
        is_linked = program.COMMAND.resolve() == (program.CURRENT / ENTRY).resolve()
        links = {program.COMMAND: is_linked, program.COMPLETION: os.path.lexists(program.COMPLETION)}
        whole = {**links, **{program.CURRENT / name: self._is_intact(name) for name in self._files}}
        self.damaged = [path for path, is_intact in whole.items() if not is_intact]
        self.is_installed = not self.damaged

    def check(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        if self.is_installed:
            return self._checked(program.CURRENT, settings)
        with tempfile.TemporaryDirectory() as scratch:
            self._unpack(Path(scratch))
            return self._checked_before_the_switch(Path(scratch), settings)

    def install(self, module: AnsibleModule, settings: Mapping[str, Any]) -> dict[str, Any]:
        self.faults.raise_any()
        if not module.params["ignore_puppet"]:
            puppet_agent.refuse_if_purged(program.CURRENT)
        program.RELEASES.mkdir(parents=True, exist_ok=True)
        previous = program.CURRENT.resolve()
        # A new directory even for the same release: a damaged copy may be in use.
        directory = Path(tempfile.mkdtemp(dir=program.RELEASES, prefix=f"{self.name}-"))
        try:
            self._unpack(directory)
            # Its users cannot write bytecode here, and would compile it on every run.
            compiled = run([self.python, "-I", "-m", "compileall", "-q", str(directory / "poolwatch")])
            if compiled.returncode:
                raise HostError(f"{self.python} cannot compile the program: {complaint(compiled)}")
            checked = self._checked_before_the_switch(directory, settings)
            self.faults.raise_any()
        except Exception:
            shutil.rmtree(directory)
            raise
        links = {program.CURRENT: directory, program.COMMAND: program.CURRENT / ENTRY}
        if not os.path.lexists(program.COMPLETION):  # an admin's own stays
            links[program.COMPLETION] = program.COMPLETION_SCRIPT
        for link, target in links.items():
            journal.note(module, link)
            point(link, target)
        needed = {path.resolve() for path in (directory, previous, *journal.link_targets())}
        for old in program.RELEASES.iterdir():
            if old.resolve() not in needed:
                shutil.rmtree(old)
        return checked

    def _is_intact(self, name: str) -> bool:
        path = program.CURRENT / name
        return path.is_file() and (path.stat().st_mode & 0o777, path.read_bytes()) == (_mode(name), self._files[name])

    def _unpack(self, directory: Path) -> None:
        directory.chmod(0o755)
        for name, content in self._files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content)
            (directory / name).chmod(_mode(name))

    def _command(self, directory: Path) -> list[str]:
        """Through the interpreter: a temporary directory may be mounted noexec."""
        return [self.python, "-I", str(directory / ENTRY)]

    def _checked(self, directory: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
        checked, found = {}, Faults()
        for job in (job for job in settings if settings[job] is not None):
            with found.gathered():
                checked[job] = program.checked_settings(self._command(directory), job, settings[job])
            if job not in checked:
                found += prerequisites.missing(job, settings[job], self.python)
        self.faults += [fault for fault in dict.fromkeys(found) if not (self.faults and _LACKS_BINDINGS in fault)]
        return checked

    def _checked_before_the_switch(self, directory: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A job that this run leaves alone will be run by the new release too."""
        for job in program.deployed_jobs():
            if job not in settings and (done := run([*self._command(directory), job, "check"])).returncode:
                said = complaint(done)
                self.faults.append(f"this release cannot run the {job} job as it is, so deploy that too: {said}")
        return self._checked(directory, settings or {"ads": {}})


def _mode(name: str) -> int:
    return 0o755 if name == ENTRY else 0o644
