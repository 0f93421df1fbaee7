"""Ways to get a job held, what `poolwatch why` must say of each, and what its owner then does."""

from typing import NamedTuple

ROOT, PORT = "/shared/holds", 8099
IMAGE = f"127.0.0.1:{PORT}/sleep"  # the test's own server is its registry, and has no such image
_URL = f"http://ep2.pool.test:{PORT}/$(here)"


class Trouble(NamedTuple):
    """Each has a directory of its own, in which its commands run, with its job's id in $job.

    In the submit file, $(here) is that directory's path below ROOT.
    """

    kind: str
    codes: str  # HoldReasonCode and HoldReasonSubCode, with a | between those of different versions
    said: str
    submit: dict = {}  # noqa: RUF012
    program: str = ""  # of the executable, which is otherwise /bin/sleep 0
    before: str = ":"
    spoil: str = ""  # between the submission and the start
    mend: str = ":"  # what the advice asks for before its commands
    again: dict | None = None  # what changes in the submit file, where the advice is to submit again
    count: int = 1
    hosts: tuple = ("ap1", "ap2")


# Each goes over its request and stays there, unless it has been given more.
_GREEDY = """#!/usr/bin/python3
import re, sys, time
if sys.argv[1] == "Memory":
    kept = b"x" * (200 << 20)
else:
    open("big", "wb").write(b"x" * (30 << 20))
given = int(re.search(f"(?m)^{sys.argv[1]} = (.*)", open(".machine.ad").read())[1])
time.sleep(4 if given > {"Memory": 250, "Disk": 31 << 10}[sys.argv[1]] else 600)
"""
_SH = "#!/bin/sh\n"
_SLOW = _SH + "grep -q '^Allowed.*Duration = 10$' .job.ad && exec sleep 600; true\n"
_WRITES = _SH + "echo 1 > result\n"
# The starter starts it again even if its checkpoint failed, and it must not end before the hold comes.
_SAVES = _SH + "[ -e state ] && exec sleep 3; touch $1; exit 85\n"

_PLUGIN = r"""cat > mended <<'END'
#!/bin/sh
touch data
echo '[ TransferSuccess = true; TransferUrl = "lab://store/data"; TransferFileName = "data" ]' > $4
END
printf '#!/bin/sh\nexit 1\n' > plugin; chmod 755 plugin"""
_REFUSING = r"""
cat > plugin <<'END'
#!/bin/sh
echo '[ TransferSuccess = false; TransferUrl = "lab://store/data"; TransferFileName = "data"; TransferError = "store is full" ]' > $4
exit 2
END"""

_SHARED = {"should_transfer_files": "no", "requirements": "isString(TARGET.FileSystemDomain)"}
_RESULT = {"transfer_output_files": "result", "error": "err"}
_ROOMY = {"request_disk": "100M"}


def _sent_to(place):
    return {**_RESULT, "transfer_output_remaps": f'"result={place}"'}


def _script(when):
    """With the usual 32 MB, such a job is now and then held for its memory."""
    step = {f"MY.{when}Cmd": '"step"', f"MY.Success{when}ExitCode": 0, "transfer_input_files": "step"}
    return {**step, "request_memory": 256}


_FAILING_STEP = {"before": r"printf '#!/bin/sh\nexit 3\n' > step; chmod 755 step", "mend": "sed -i s/3/0/ step"}

TROUBLES = {
    "memory": Trouble("over_memory", "21 102", "request_memory = 300M", {"arguments": "Memory"}, _GREEDY, count=2),
    "memory_by_a_rule": Trouble(
        "over_memory", "26 0", "Ran out of memory", {"arguments": "Memory", "MY.Watched": "true"}, _GREEDY
    ),
    "disk": Trouble("over_disk", "21 104", "request_disk = ", {"arguments": "Disk", "request_memory": 100}, _GREEDY),
    "execute_time": Trouble("over_time", "47 0", "execute_duration = 20", {"allowed_execute_duration": 10}, _SLOW),
    "job_time": Trouble("over_time", "46 0", "job_duration = 20", {"allowed_job_duration": 10}, _SLOW),
    # Inputs
    "no_input": Trouble(
        "missing_input",
        "13 2",
        "no_input/in0, /shared",
        {"transfer_input_files": "in$(Process)"},
        mend="touch in0 in1 in2",
        count=3,
    ),
    "unreadable_input": Trouble(
        "input_failed",
        "13 13",
        "Permission denied",
        {"transfer_input_files": "secret"},
        before="touch secret; chmod 0 secret",
        mend="chmod 600 secret",
    ),
    "no_stdin": Trouble(
        "missing_input",
        "8 2",
        "missing on the execute point",
        {**_SHARED, "input": "in"},
        before="touch in",
        spoil="rm in",
        mend="touch in",
    ),
    "large_input": Trouble(
        "transfer_too_large",
        "32 0",
        "max_transfer_input_mb",
        {**_ROOMY, "transfer_input_files": "big", "max_transfer_input_mb": 1},
        before="truncate -s 3M big",
        again={"max_transfer_input_mb": 4},
    ),
    "input_url": Trouble("input_failed", "13 256", "404", {"transfer_input_files": f"{_URL}/in"}, mend="echo 1 > in"),
    "input_plugin": Trouble(
        "input_failed",
        "13 256",
        " code 1",
        {"transfer_plugins": "lab=plugin", "transfer_input_files": "lab://store/data"},
        before=_PLUGIN,
        mend="cat mended > plugin",
    ),
    # Outputs
    "no_output": Trouble(
        "missing_output", "12 2", "ended without writing result.", _RESULT, _SH, mend="echo touch result >> job"
    ),
    "nowhere_for_output": Trouble(
        "missing_output",
        "12 2",
        "the directory for",
        _sent_to(f"{ROOT}/$(here)/gone/result"),
        _WRITES,
        mend="mkdir gone",
        hosts=("ap1",),  # 25 makes the directory
    ),
    "unwritable_output": Trouble(
        "output_failed",
        "12 13",
        "Permission denied",
        _sent_to(f"{ROOT}/$(here)/shut/result"),
        _WRITES,
        before="mkdir shut",
        spoil="chmod 555 shut",
        mend="chmod 755 shut",
    ),
    "large_output": Trouble(
        "transfer_too_large",
        "33 0",
        "max_transfer_output_mb",
        {**_ROOMY, "max_transfer_output_mb": 1},
        _SH + "truncate -s 3M big\n",
        again={"max_transfer_output_mb": 4},
    ),
    "output_url": Trouble(
        "output_failed", "12 1|12 256", "404", _sent_to(f"{_URL}/box/result"), _WRITES, mend="mkdir box"
    ),
    "output_plugin": Trouble(
        "output_failed",
        "12 1|12 512",
        "store is full",
        {"transfer_plugins": "lab=plugin", **_sent_to("lab://store/data")},
        _WRITES,
        before=_PLUGIN + _REFUSING,
        mend="cat mended > plugin",
    ),
    **{
        name: Trouble("cannot_write", codes, said, submit, before="mkdir gone", spoil="rm -r gone", mend="mkdir gone")
        for name, codes, said, submit in (
            ("nowhere_for_stdout", "7 2", "gone/out", {**_SHARED, "output": "gone/out"}),
            ("nowhere_to_stream", "9 0", "streamed", {"output": "gone/out", "stream_output": "true"}),
        )
    },
    "no_directory": Trouble(
        "missing_directory",
        "14 2",
        "no_directory/gone",
        {"initialdir": "gone"},
        before="mkdir gone",
        spoil="rmdir gone",
        mend="mkdir gone",
    ),
    # Programs
    "no_executable": Trouble(
        "missing_executable", "13 2", "on the access point", {}, _SH, spoil="mv job away", mend="mv away job"
    ),
    "no_interpreter": Trouble(
        "missing_executable", "6 2", "job is missing on the exec", {}, "#!/bin/none\n", mend="sed -i s/none/sh/ job"
    ),
    "no_first_line": Trouble("cannot_execute", "6 8", "#!/bin/sh", {}, "true\n", mend="sed -i '1i#!/bin/sh' job"),
    "not_executable": Trouble(
        "cannot_execute",
        "6 13",
        "chmod +x",
        _SHARED | {"transfer_executable": "false", "executable": f"{ROOT}/$(here)/job"},
        _SH,
        "chmod -x job",
        mend="chmod +x job",
    ),
    "no_executable_for_the_schedd": Trouble(
        "cannot_execute",
        "6 13",
        "is missing or not executable",
        {"universe": "scheduler"},
        _SH,
        spoil="mv job away",
        mend="mv away job",
    ),
    "no_image": Trouble("bad_container", "35 0", "image", {"universe": "docker", "docker_image": IMAGE}),
    "pre_script": Trouble("script_failed", "43 0", "PreCmd", _script("Pre"), **_FAILING_STEP),
    "post_script": Trouble("script_failed", "44 0", "PostCmd", _script("Post"), **_FAILING_STEP),
    "no_checkpoint_file": Trouble(
        "checkpoint_failed",
        "36 -1",
        "transfer_checkpoint_files",
        {"arguments": "state", "checkpoint_exit_code": 85, "transfer_checkpoint_files": "stat"},
        _SAVES,
        again={"transfer_checkpoint_files": "state"},
    ),
    "checkpoint_signal": Trouble(
        "checkpoint_failed",
        "36 10",
        "checkpoint signal",
        {"MY.WantCheckpointSignal": "true", "MY.CheckpointSig": '"SIGUSR1"', "checkpoint_exit_code": 85},
        _SH + "sleep 600 & wait\n",
        mend="""sed -i '1a[ -e state ] && exit; trap "touch state; exit 85" USR1' job""",
    ),
    # Rules
    "by_hand": Trouble("held_by_request", "1 0", "condor_hold", {"requirements": "NumHolds > 0"}),
    "on_hold": Trouble("submitted_on_hold", "15 undefined", "hold = true", {"hold": "true"}),
    "periodic_hold": Trouble(
        "user_policy", "3 0", "own rule", {"periodic_hold": "NumHolds =?= undefined", "requirements": "NumHolds > 0"}
    ),
    "on_exit_hold": Trouble(
        "user_policy", "3 0", "own rule", {"on_exit_hold": "ExitCode != 0"}, _SH + "false\n", mend="echo true >> job"
    ),
    "undefined_rule": Trouble(
        "broken_policy", "5 0", "the job has no Patience.", {"MY.TimerRemove": "QDate + Patience"}
    ),
    "site_rule": Trouble(
        "site_policy",
        "26 0",
        "keep to the rule",
        {"MY.Banned": "true", "requirements": "Banned =!= true"},
        again={"MY.Banned": "false"},
    ),
    "late": Trouble(
        "missed_start_time",
        "20 undefined",
        "deferral_window",
        spoil="condor_qedit $job DeferralTime $(($(date +%s) - 60))",
        again={"deferral_time": "QDate - 60", "deferral_window": 600},
    ),
    "bad_schedule": Trouble(
        "bad_schedule", "25 0", "cron_minute", {"cron_minute": "noon"}, again={"cron_minute": None}
    ),
    # The site. A file stands in for the token that a credmon would store.
    "no_token": Trouble(
        "credentials",
        "4 0",
        "tokens",
        {"MY.OAuthServicesNeeded": '"lab"'},
        mend="echo made-up > /tmp/tokens/alice/lab.use",
    ),
    "starter_hook": Trouble("site_fault", "19 1", "hook on the execute point", {"MY.HookKeyword": '"THERE"'}),
    "shadow_hook": Trouble("site_fault", "48 1", "hook on the access point", {"MY.HookKeyword": '"HERE"'}),
    "foreign_group": Trouble(
        "bad_group",
        "49 0",
        "primary_unix_group",
        {"primary_unix_group": "bob"},
        again={"primary_unix_group": "alice"},
        hosts=("ap2",),
    ),
    "interrupted_spool": Trouble("spooling", "16 undefined", "interrupted", again={}),
}
