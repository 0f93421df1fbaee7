"""Change or break something on a host for the length of a `with` block."""

import shlex
import subprocess
from contextlib import contextmanager

from .pool import Shell
from .topology import STARTUP, STATE
from .waiting import wait_for

CONFIG_D = "/etc/condor/config.d"
HURRY = "/etc/systemd/system/cron.service.d/hurry.conf"
RESTART_CRON = "systemctl daemon-reload; systemctl reset-failed; systemctl restart cron"


@contextmanager
def file_replaced(shell, path, text):
    """None removes the file. Its owner and mode are kept."""
    quoted, saved = shlex.quote(path), shlex.quote("/root/saved" + path.replace("/", "-"))
    shell.run(f"rm -f {saved}; [ ! -e {quoted} ] || cp -a {quoted} {saved}")
    shell.run(f"rm -f {quoted}" if text is None else f"cat > {quoted}", text or "")
    try:
        yield
    finally:
        shell.run(f"if [ -e {saved} ]; then mv {saved} {quoted}; else rm -f {quoted}; fi")


@contextmanager
def site_config(shell, text, name="50-test.config", reconfig=True):
    try:
        with file_replaced(shell, f"{CONFIG_D}/{name}", text + "\n"):
            if reconfig:
                reconfigure(shell)
            yield
    finally:
        if reconfig:
            reconfigure(shell)


def _reconfigure_negotiator(manager):
    """A collector that has just started may not know it yet."""
    if not manager.succeeds("condor_reconfig -negotiator"):
        manager.run(f"kill -HUP {daemon_pids(manager)['condor_negotiat']}")
        wait_for(lambda: manager.succeeds("condor_reconfig -negotiator"), "the negotiator's ad")


@contextmanager
def negotiator_config(manager, text, name="50-negotiator.config"):
    try:
        with file_replaced(manager, f"{CONFIG_D}/{name}", text + "\n"):
            _reconfigure_negotiator(manager)
            yield
    finally:
        _reconfigure_negotiator(manager)


def reconfigure(shell):
    """Each daemon directly, which is done when the command returns; through the master it is not."""
    shell.run(
        'for d in COLLECTOR SCHEDD STARTD; do f=$(condor_config_val ${d}_ADDRESS_FILE); [ -s "$f" ] || continue;'
        ' a=$(head -1 "$f"); condor_reconfig -addr "$a" || kill -HUP $(condor_config_val -address "$a" PID);'
        ' condor_config_val -address "$a" SUBSYSTEM; done; true'
    )


def collector_reconfigured_at(manager):
    line = "grep -hs 'In CollectorDaemon::Config' /var/log/condor/CollectorLog{.old,} | tail -1"
    return int(manager.run(f'date +%s -d "$({line} | cut -c1-17)"'))


def daemon_pids(shell):
    """The master and its long-lived daemons, by name. The workers that they fork for queries have their names too."""
    listed = shell.attempt(
        "master=$(pgrep -ox condor_master) && echo $master condor_master"
        " && pgrep -lP $master '^condor_(collect|negotia|schedd|startd|shared_)'"
    ).stdout.split()
    return dict(zip(listed[1::2], map(int, listed[::2])))


@contextmanager
def frozen(shell, daemon):
    pid = daemon_pids(shell)[f"condor_{daemon}"[:15]]
    shell.run(f"kill -STOP {pid}")
    try:
        yield
    finally:
        shell.run(f"kill -CONT {pid}")


@contextmanager
def service_stopped(shell, service, ready="true"):
    shell.run(f"systemctl stop {service}")
    try:
        yield
    finally:
        shell.run(f"systemctl reset-failed; systemctl start {service}")
        wait_for(lambda: shell.succeeds(ready), f"{service} to be back on {shell.host}")


@contextmanager
def cron_stopped(shell):
    """A cycle that cron had already started outlives it."""
    with service_stopped(shell, "cron"):
        wait_for(lambda: not shell.succeeds("pgrep -x 'crond?'"), f"cron's children on {shell.host} to end", timeout=90)
        yield


def forget_gaps(shell):
    """A test that takes a history away leaves a true gap in the accounts, for which `health` would fail."""
    store = "sqlite3.connect('/var/lib/poolwatch-accounts/accounts.sqlite', isolation_level=None)"
    delete = shlex.quote(f"import sqlite3; {store}.execute('DELETE FROM gaps')")
    shell.attempt(f"poolwatch account collect || {{ python3 -c {delete}; poolwatch account collect; }}")


def keep_bytecode(shell):
    """It makes Ansible's modules start sooner, so no benchmark may use it."""
    shell.run(
        "own=$(python3 -m site --user-site); mkdir -p $own /var/cache/zipped-bytecode; cat > $own/usercustomize.py",
        (STARTUP / "usercustomize_of_root.py").read_text(),
    )


def hurry_cron(shell):
    """Cron's own clock runs fast, so its minute takes 10 s. Its jobs, which get a new environment, see the true time."""
    shell.run(
        "mkdir -p /etc/systemd/system/cron.service.d; printf '[Service]\\nEnvironment=%s\\n'"
        """ "LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) NO_FAKE_STAT=1 'FAKETIME=+0 x6'" """
        f"> {HURRY}; {RESTART_CRON}"
    )


@contextmanager
def cron_hurried(*shells, and_accounts=False):
    """A deploy that changes an access point's cron job or program also waits for its cron."""
    shells = (*shells, *map(Shell, ("ap1", "ap2") if and_accounts else ()))
    for shell in shells:
        hurry_cron(shell)
    try:
        yield
    finally:
        for shell in shells:
            shell.run(f"rm {HURRY}; {RESTART_CRON}")


@contextmanager
def cron_job_paused(shell, job):
    with file_replaced(shell, f"/etc/cron.d/poolwatch-{job}", "# paused\n"):
        wait_for(lambda: not shell.succeeds("pgrep -u poolwatch"), f"the cycles on {shell.host} to end")
        yield


@contextmanager
def disk_full(shell, directory):
    """A small file system with a copy of the directory's files, and no space left, covers it. Deleting one frees none."""
    quoted = shlex.quote(directory)
    shell.run(
        f"set -e; disk=$(mktemp -d); mount -t tmpfs -o size=256k tmpfs $disk; cp -a {quoted} $disk/copy;"
        " rm -f $disk/copy/*.new; cp -al $disk/copy $disk/links; cat /dev/zero > $disk/filler || true;"
        f" mount --bind $disk/copy {quoted}; umount $disk"
    )
    try:
        yield
    finally:
        shell.run(f"umount -l {quoted}")


@contextmanager
def unplugged(shell):
    """At the pool's own bridge."""
    link = ["nsenter", f"--net={STATE}/namespaces/net", "ip", "link", "set", shell.host]
    subprocess.run([*link, "down"], check=True)
    try:
        yield
    finally:
        subprocess.run([*link, "up"], check=True)


def fingerprint(shell):
    """Changes if anything is written where a deploy could write."""
    places = "/etc /opt /usr/local /var/lib/poolwatch /var/spool/cron"
    listed = shell.attempt(f"find {places} ! -type d -printf '%p %s %T@ %m %u\\n' -o -print").stdout.splitlines()
    return {line for line in listed if not line.startswith("/etc/condor/known_hosts")}  # the daemons' own notes


def expire_schedd_ad(manager, name):
    """As the collector would by itself, a quarter of an hour later."""
    if ad := manager.attempt(f"condor_status -pool $(hostname) -schedd {name} -long -attributes Name,MyAddress").stdout:
        manager.run("condor_advertise INVALIDATE_SCHEDD_ADS -", f'MyType = "Query"\nTargetType = "Scheduler"\n{ad}')
