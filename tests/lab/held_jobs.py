"""Cause all of hold_cases.py at once on both access points, ask `poolwatch why`, and do as it says."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from . import containers, execute_points, jobs
from .hold_cases import IMAGE, PORT, ROOT, TROUBLES
from .meddling import file_replaced, site_config
from .waiting import wait_for
from .why import HURRIED, causes

_HOOK = "/usr/local/bin/prepare-job"

_OF_EXECUTE_POINTS = f"""\
use POLICY : HOLD_IF_MEMORY_EXCEEDED
use POLICY : HOLD_IF_DISK_EXCEEDED
PREEMPT = ($(PREEMPT)) && TARGET.Watched =!= true
PERIODIC_CHECKPOINT = time() - JobStart > 8 && time() - LastPeriodicCheckpoint > 8
THERE_HOOK_PREPARE_JOB = {_HOOK}
DOCKER_PERFORM_TEST = false
"""
_OF_ACCESS_POINTS = f"""\
{HURRIED}SYSTEM_PERIODIC_HOLD = Banned =?= true || (Watched =?= true && JobStatus == 2 && MemoryUsage > max({{RequestMemory, 180}}))
SYSTEM_PERIODIC_HOLD_REASON = Banned =?= true ? "Not on Sundays" : "Used too much memory"
SEC_CREDENTIAL_DIRECTORY_OAUTH = /tmp/tokens
TRUST_CREDENTIAL_DIRECTORY = true
SCHEDULER_UNIVERSE_COOL_DOWN_DURATION = 1
HERE_HOOK_SHADOW_PREPARE_JOB = {_HOOK}
"""

_SERVER = f"""\
import http.server, pathlib
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_PUT(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), pathlib.Path(self.translate_path(self.path))
        if not path.parent.is_dir():
            return self.send_error(404)
        path.write_bytes(body)
        self.send_response(201)
        self.end_headers()
http.server.ThreadingHTTPServer(("", {PORT}), Handler).serve_forever()
"""

# It ends where an interrupted `condor_submit -spool` does: the job is queued, and its files are never sent.
_HALF_A_SPOOL = "import sys, htcondor2 as h; print(h.Schedd().submit(h.Submit(sys.stdin.read()), spool=True).cluster())"


@dataclass
class Outcome:
    codes: list = field(default_factory=list)
    cause: dict | None = None
    exit_codes: list = field(default_factory=list)
    left: list = field(default_factory=list)  # in the queue at the end


def side_by_side(work, shells):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(work, shells))


def cause_and_mend(hosts):
    """The outcome of each trouble, by access point and name."""
    users = [hosts.ap1.as_user("alice"), hosts.ap2.as_user("alice")]
    with _site(hosts):
        outcomes = dict(zip(("ap1", "ap2"), side_by_side(_cause, users)))
        # The admin's part: what the hooks look for, and the image.
        hosts.ep2.run(
            f"touch {ROOT}/ready; tar -ch /bin/sleep $(ldd /bin/sleep | grep -o '/[^ ]*') | docker import - {IMAGE}"
        )
        side_by_side(lambda user: _mend(user, outcomes[user.host]), users)
    return outcomes


@contextmanager
def _site(hosts):
    with ExitStack() as undo:
        undo.callback(hosts.ep2.run, f"rm -r {ROOT}")
        hosts.ep2.run(
            f"mkdir -m 777 {ROOT}; systemd-run -q --collect -u files -p WorkingDirectory={ROOT} python3 -c {shlex.quote(_SERVER)}"
        )
        undo.callback(hosts.ep2.run, "systemctl stop files")
        for host in (hosts.ep1, hosts.ep2, hosts.ap1, hosts.ap2):
            undo.enter_context(file_replaced(host, _HOOK, f"#!/bin/sh\ncat > /dev/null; test -e {ROOT}/ready\n"))
            host.run(f"chmod 755 {_HOOK}")
        for host in (hosts.ap1, hosts.ap2):
            host.as_user("alice").run("rm -rf /tmp/tokens; mkdir -p /tmp/tokens/alice")
            undo.enter_context(site_config(host, _OF_ACCESS_POINTS))
        undo.enter_context(site_config(hosts.ep1, _OF_EXECUTE_POINTS))
        undo.callback(execute_points.restart, hosts.ep2)
        undo.enter_context(site_config(hosts.ep2, _OF_EXECUTE_POINTS, reconfig=False))
        containers.start_dockerd(hosts.ep2)
        undo.callback(hosts.ep2.run, f"docker rmi -f {IMAGE}; systemctl stop dockerd; ip link del docker0")
        execute_points.restart(hosts.ep2)  # so that its startd finds Docker
        undo.callback(jobs.clear, hosts.ap1, hosts.ap2)
        yield


def _troubles(user):
    return {name: trouble for name, trouble in TROUBLES.items() if user.host in trouble.hosts}


def _submission(user, name, tool="condor_submit -terse -", **changes):
    trouble = TROUBLES[name]
    commands = {"batch_name": name, "arguments": 0}
    commands |= {"executable": "job", "transfer_executable": "true"} if trouble.program else {}
    commands = {key: value for key, value in {**commands, **trouble.submit, **changes}.items() if value is not None}
    text = jobs.description(trouble.count, **commands).replace("$(here)", f"{user.host}/{name}")
    return f"job=$(printf %s {shlex.quote(text)} | {tool}); job=${{job%%.*}}"


def _in_their_directories(user, steps):
    """One call for all. A step that fails shows in its own trouble's outcome."""
    scripts = (
        f"(set -e; mkdir -p {ROOT}/{user.host}/{name}; cd {ROOT}/{user.host}/{name}\n"
        + "\n".join(lines)
        + f"\n) < /dev/null; [ $? = 0 ] || echo {name} failed >&2"
        for name, lines in steps.items()
    )
    print(user.attempt("sh", "\n".join(scripts)).stderr)


def _causing(user, name, trouble):
    yield f"printf %s {shlex.quote(trouble.program)} > job; chmod 755 job\n{trouble.before}"
    if trouble.spoil:
        yield from (_submission(user, name, hold="true"), trouble.spoil, "condor_release $job")
    elif trouble.kind == "spooling":
        yield _submission(user, name, f"python3 -c {shlex.quote(_HALF_A_SPOOL)}")
    else:
        yield _submission(user, name) + "; condor_hold $job" * (trouble.kind == "held_by_request")


def _mending(user, name, trouble, cause):
    yield trouble.mend
    if trouble.again is None:
        yield from cause["commands"]
    else:
        yield from (f"condor_rm {cause['example']}", _submission(user, name, **trouble.again))


def _queue(user):
    attributes = ("ClusterId", "JobBatchName", "JobStatus", "HoldReasonCode", "HoldReasonSubCode", "HoldReason")
    return user.json(f"condor_q -json -attributes ProcId,{','.join(attributes)}")


def _settled(user):
    """The queue, once all in it are held. One that never is fails its own test, and no other."""
    with suppress(TimeoutError):
        wait_for(lambda: not user.run("sleep 1; condor_q -constraint 'JobStatus != 5' -af ClusterId"), "holds", 80)
    return _queue(user)


def _cause(user):
    troubles = _troubles(user)
    _in_their_directories(user, {name: _causing(user, name, trouble) for name, trouble in troubles.items()})
    queue, outcomes = _settled(user), {name: Outcome() for name in troubles}
    found = {cause["example"]: cause for cause in causes(user) if cause["status"] == "held"}
    print(user.run("poolwatch why --full"))
    for ad in queue:
        seen = outcomes[ad["JobBatchName"]]
        seen.codes.append(" ".join(str(ad.get(name, "undefined")) for name in ("HoldReasonCode", "HoldReasonSubCode")))
        seen.cause = found.get(f"{ad['ClusterId']}.0")
    return outcomes


def _mend(user, outcomes):
    first = min(ad["ClusterId"] for ad in _queue(user))
    steps = {name: _mending(user, name, TROUBLES[name], seen.cause) for name, seen in outcomes.items() if seen.cause}
    _in_their_directories(user, steps)
    for ad in _settled(user):
        outcomes[ad["JobBatchName"]].left.append(ad)
    ended = f"condor_history -constraint 'ClusterId >= {first} && JobStatus == 4' -af JobBatchName ExitCode"
    for name, code in map(str.split, user.run(ended).splitlines()):
        outcomes[name].exit_codes.append(int(code) if code.isdecimal() else None)
