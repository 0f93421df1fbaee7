"""Build each HTCondor version's root file system once, and cache it."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .topology import CACHE, SUITES, LabError

PACKAGES = (
    "condor,cron,openssh-server,python3,mount,systemd,systemd-sysv,dbus,iproute2,procps,sudo,"
    "gridengine-master,gridengine-exec,gridengine-client,libxml-simple-perl,collectl,puppet-agent,"
    "puppet-module-puppetlabs-cron-core,faketime,busybox-static,squashfs-tools,squashfuse,python3-jinja2"
)
ONLY_IN = {"23": ",docker.io,docker-cli,prometheus,prometheus-node-exporter", "25": ",apptainer"}

# The package conflicts with cron, so it is only unpacked, and a host gets these files of it.
CRONIE = CACHE / "cronie"
OF_CRONIE = ("usr/sbin/crond", "usr/bin/crontab", "etc/pam.d/cronie", "usr/lib/systemd/system/cronie.service")


def _packages(version):
    return PACKAGES + ONLY_IN.get(version, "")


def path(version):
    recipe = hashlib.sha256(_packages(version).encode()).hexdigest()[:8]
    return CACHE / f"{SUITES[version]}-{recipe}"


def layers(version):
    """Topmost first. LAB_CONDOR_FILES covers the older image with another HTCondor's files."""
    other = os.environ.get("LAB_CONDOR_FILES") if version == "23" else None
    if other and not Path(other, "usr/sbin/condor_master").is_file():
        raise LabError(f"LAB_CONDOR_FILES is {other}, which has no usr/sbin/condor_master: unpack HTCondor there")
    return [other, path(version)] if other else [path(version)]


def ensure(versions):
    with ThreadPoolExecutor() as builders:
        list(builders.map(_build, [version for version in sorted(versions) if not path(version).exists()]))
    if not CRONIE.exists():
        _unpack_cronie()


def _host_apt_options():
    """A mirror that the host trusts despite old Release files must be trusted for the image too."""
    names = ["Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http::Proxy"]
    dump = subprocess.run(["apt-config", "dump", *names], capture_output=True, text=True, check=True)
    return [f"--aptopt={line}" for line in dump.stdout.splitlines()]


def _build(version):
    suite = SUITES[version]
    print(f"Building the HTCondor {version} image from Debian {suite} (about a minute, once)", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    for outdated in CACHE.glob(f"{suite}-*"):
        shutil.rmtree(outdated)
    partial = path(version).with_suffix(".partial")
    # Grid Engine installs only on a host whose name resolves.
    hook = '--essential-hook=hostname localhost; echo 127.0.0.1 localhost > "$1/etc/hosts"'
    _bootstrap(suite, partial, "--variant=apt", f"--include={_packages(version)}", hook)
    partial.rename(path(version))


def _unpack_cronie():
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        whole, kept = Path(scratch, "whole"), Path(scratch, "kept")
        _bootstrap(SUITES["23"], whole, "--variant=extract", "--include=cronie")
        kept.mkdir()
        subprocess.run(["cp", "-a", "--parents", *OF_CRONIE, kept], cwd=whole, check=True)
        kept.rename(CRONIE)


def _bootstrap(suite, target, *options):
    # In a mount namespace of its own, an interrupted build leaves no /proc or /dev mounted in the cache.
    command = ["unshare", "--mount", "--uts", "mmdebstrap", *options, *_host_apt_options(), suite, target]
    built = subprocess.run(command, capture_output=True, text=True)
    if built.returncode:
        raise LabError(f"mmdebstrap could not build Debian {suite}:\n{built.stderr[-3000:]}")
