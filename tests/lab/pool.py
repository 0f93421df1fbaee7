"""Start and stop the pool, and run commands on its hosts."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import images, keeper
from .sites import SITES, USUAL
from .topology import PID_FILE, SSH, STATE, LabError, hosts
from .waiting import wait_for

GROUPS = {
    "condor_central_managers": ("central_manager", "standby_manager"),
    "condor_access_points": ("submit",),
    "condor_execute_points": ("execute",),
}


class Shell:
    """Runs commands on one host over ssh, as root or as one of its users."""

    def __init__(self, host, user=None):
        self.host, self.user = host, user

    def as_user(self, user):
        return Shell(self.host, user)

    def attempt(self, command, stdin="", timeout=300):
        if self.user:
            command = f"runuser {shlex.quote(self.user)} -s /bin/sh -c {shlex.quote('cd 2>/dev/null; ' + command)}"
        return subprocess.run([SSH, self.host, command], input=stdin, capture_output=True, text=True, timeout=timeout)

    def run(self, command, stdin="", timeout=300):
        done = self.attempt(command, stdin, timeout)
        if done.returncode:
            raise LabError(f"{self.host}: `{command}` exited {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def succeeds(self, command):
        return self.attempt(command).returncode == 0

    def json(self, command):
        return json.loads(self.run(command) or "[]")

    def write(self, path, text):
        self.run(f"cat > {shlex.quote(path)}", text)


def keeper_pid():
    """The running keeper's pid, or None. A pid that has been reused by another program does not count."""
    try:
        pid = int(PID_FILE.read_text())
        return pid if b"lab.keeper" in Path(f"/proc/{pid}/cmdline").read_bytes() else None
    except (FileNotFoundError, ProcessLookupError):
        return None


def up(full=False, owner=None, site=USUAL):
    """Boot the pool. It ends with `down`, or by itself when the process `owner` ends."""
    _check_machine()
    if keeper_pid():
        raise LabError("a test pool is already running: end it with `make down`")
    pool = hosts(full)
    images.ensure({host.condor for host in pool})
    print(f"Booting {', '.join(f'{host.name} ({host.condor})' for host in pool)}", flush=True)
    started = time.monotonic()
    keeper.tidy()
    _write_access_files(pool)
    options = [site, *["--full"] * full, *[f"--owner={owner}"] * bool(owner)]
    with tempfile.TemporaryFile("a+") as console:
        process = subprocess.Popen(
            [sys.executable, "-m", "lab.keeper", *options],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            start_new_session=True,
        )
        PID_FILE.write_text(str(process.pid))
        try:
            _start_condor(pool, SITES[site], lambda: process.poll() is not None and "the containers ended")
        except BaseException as error:
            down()
            console.seek(0)
            print(console.read()[-3000:], file=sys.stderr)
            raise LabError(f"the pool did not boot: {error}") from error
    print(f"The pool is up after {time.monotonic() - started:.0f} s", flush=True)


def down():
    _require_root()
    if pid := keeper_pid():
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not keeper_pid(), "the pool to end")
    keeper.tidy()


def _require_root():
    if os.geteuid():
        raise LabError("the test pool needs root, for namespaces and mounts: run it with sudo")


def _check_machine():
    _require_root()
    if missing := [tool for tool in ("mmdebstrap", "systemd-nspawn", "ip", "ssh") if not shutil.which(tool)]:
        raise LabError(f"{', '.join(missing)} not found: on Debian or Ubuntu, `make lab-tools` installs them")


def _write_access_files(pool):
    STATE.mkdir(mode=0o700)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", STATE / "key"], check=True)
    (STATE / "ssh_config").write_text(
        "".join(f"Host {host.name}\n  HostName {host.address}\n" for host in pool)
        + f"Host *\n  User root\n  IdentityFile {STATE}/key\n  BatchMode yes\n  LogLevel ERROR\n  ConnectTimeout 10\n"
        + "  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null\n"
        + f"  ControlMaster auto\n  ControlPersist 30m\n  ControlPath {STATE}/control-%n\n"
    )
    # Inside the pid namespace too, so that ssh's lingering master connections end with the pool.
    enter = f"nsenter --net={STATE}/namespaces/net --pid={STATE}/namespaces/pid_for_children"
    SSH.write_text(f'#!/bin/sh\nexec {enter} ssh -F {STATE}/ssh_config "$@"\n')
    SSH.chmod(0o755)
    inventory = {
        group: {"hosts": {host.name: None for host in pool if host.role in roles}} for group, roles in GROUPS.items()
    }
    (STATE / "hosts.json").write_text(json.dumps(inventory))


def _start_condor(pool, site, crashed):
    def start(host):
        shell = Shell(host.name)
        wait_for(lambda: shell.succeeds("systemctl is-active cron"), f"ssh on {host.name}", unless=crashed)
        if not site.security:
            shell.run(
                'umask 077; condor_token_create -identity "condor@$(condor_config_val TRUST_DOMAIN)"'
                " > /etc/condor/tokens.d/condor"
            )
        shell.run("systemctl start condor")
        query = {"submit": "-schedd", "compute_entrypoint": "-schedd", "execute": "-startd"}.get(host.role)
        ready = (
            f"condor_status {query} -af Machine | grep -x {host.fqdn}"
            if query
            else f"condor_status -pool {host.fqdn} -any"
        )
        wait_for(lambda: shell.succeeds(ready), f"HTCondor on {host.name}", unless=crashed)

    wait_for(lambda: (STATE / "disks").exists(), "the namespaces", unless=crashed)
    managers = [host for host in pool if host.role.endswith("_manager")]
    # Two collectors that start together wait 20 s for each other. The standby must be up for the negotiator's first ad.
    for manager in reversed(managers):
        start(manager)
    with ThreadPoolExecutor(len(pool)) as starters:
        list(starters.map(start, [host for host in pool if host not in managers]))
