"""Each HoldReasonCode of HTCondor's src/condor_utils/condor_holdcodes.h: its kind, and what the code alone proves."""

from __future__ import annotations

from typing import NamedTuple

from poolwatch.condor import vacates

CANNOT_START, OUTPUT_FAILED, INPUT_FAILED, OUT_OF_RESOURCES = 6, 12, 13, 34
BY_THE_SLOTS_RULE, BY_THE_SCHEDDS_RULE = 21, 26

# By condor_hold, at submission, and while input is spooled: someone meant those.
MEANT_HOLDS = (1, 15, 16)


class Meaning(NamedTuple):
    """hold_advice.py says more where the job's ad shows more."""

    kind: str
    explanation: str
    advice: str = "If HTCondor's reason shows what to mend, mend it. To try again:"

    @property
    def release(self) -> bool:
        return self.advice.endswith(":")


_ADMIN = "Send HTCondor's reason to the pool's admin. Once it is mended:"
_HOOK = "If HTCondor's reason does not say what to change, send it to the pool's admin. Once it is mended:"
_RULE = "Change the job to keep to the rule and submit it again, or ask the pool's admin. A release may not last."
_WRITABLE = "Check that its directory is there, and that you can write in it. Then:"
_IMAGE = "Check the image's name, and that it runs by hand. If it does, tell the pool's admin. To try again:"
_SCRIPT = "Run it by hand to see why, and mend it. Then, to run the jobs again:"
_SIZE = "Transfer less, or raise `max_transfer_{}_mb` in the submit file if the site permits, and submit again."
_PROTOCOL = Meaning("site_fault", "HTCondor's own protocol for file transfer went wrong.", _ADMIN)
_SANDBOX = Meaning("site_fault", "glexec or PrivSep could not change the owner of the job's scratch directory.", _ADMIN)

_UNKNOWN = Meaning("other_hold", "The cause is unknown: the hold has no code that poolwatch knows.")
_VACATED = Meaning("other_hold", "Its run was stopped, or could not begin. Why it was then held is unknown.")

CODES = {
    0: Meaning("other_hold", "The cause is unknown: HTCondor gave this hold no code."),
    1: Meaning("held_by_request", "Put on hold with condor_hold.", "To let the jobs go on:"),
    2: Meaning("grid_failed", "Globus reported an error."),
    3: Meaning(
        "user_policy",
        "The job's own rule, periodic_hold or on_exit_hold, held it.",
        "Mend what the rule caught, or change the rule and submit again. To run the jobs again under the same rule:",
    ),
    4: Meaning(
        "credentials",
        "The job's credentials are missing or have run out.",
        "Store your tokens on the access point again, in the way that your site describes. Then:",
    ),
    5: Meaning(
        "broken_policy",
        "One of the job's own rules is broken: it is neither true nor false.",
        "Correct the expression in the submit file, and submit again.",
    ),
    6: Meaning("cannot_execute", "The job's program could not be started."),
    7: Meaning("cannot_write", "The job's output or error file cannot be opened on the execute point.", _WRITABLE),
    8: Meaning("input_failed", "The job's standard input cannot be opened on the execute point."),
    9: Meaning("cannot_write", "The job's output or error file cannot be streamed to the access point.", _WRITABLE),
    10: Meaning(
        "input_failed",
        "The job's standard input cannot be streamed from the access point.",
        "Check that the `input` file is there, and that you can read it. Then:",
    ),
    11: _PROTOCOL,
    12: Meaning("output_failed", "An output could not be transferred."),
    13: Meaning("input_failed", "An input could not be transferred."),
    14: Meaning("missing_directory", "The job's initial directory cannot be entered on the access point."),
    15: Meaning("submitted_on_hold", "Submitted with `hold = true`.", "To let the jobs start:"),
    16: Meaning(
        "spooling",
        "The access point is waiting for the job's input, which `condor_submit -spool` or `-remote` sends.",
        "Wait. If the submission was interrupted, remove the job and submit it again.",
    ),
    17: Meaning(
        "site_fault",
        "It was linked for the standard universe, in a version that the access point cannot run.",
        "Build it without condor_compile, and submit it in the vanilla universe.",
    ),
    18: _PROTOCOL,
    19: Meaning("site_fault", "The site's hook on the execute point failed, or refused the job.", _HOOK),
    20: Meaning(
        "missed_start_time",
        "It was not ready to start by its deferral_time.",
        "Submit it again with a later deferral_time or a wider deferral_window.",
    ),
    21: Meaning("site_policy", "A rule that the site set on the execute point held the job.", _RULE),
    22: Meaning("cannot_write", "The job's log cannot be set up on the access point.", _WRITABLE),
    23: Meaning("site_fault", "The access point could not switch to the owner's account.", _ADMIN),
    24: Meaning("site_fault", "The access point has no condor_shadow that can run this job.", _ADMIN),
    25: Meaning(
        "bad_schedule",
        "Its cron schedule is not valid.",
        "Correct or remove cron_minute and the other cron commands in the submit file, and submit again.",
    ),
    26: Meaning("site_policy", "A rule that the site set on the access point held the job.", _RULE),
    27: Meaning("broken_policy", "A rule of the access point is broken: it is neither true nor false.", _ADMIN),
    **dict.fromkeys([28, 29, 30, 31], _SANDBOX),
    32: Meaning("transfer_too_large", "Its input is over the limit on what a job may transfer.", _SIZE.format("input")),
    33: Meaning(
        "transfer_too_large", "Its output is over the limit on what a job may transfer.", _SIZE.format("output")
    ),
    34: Meaning("over_memory", "It used more of a resource than its slot has."),
    35: Meaning("bad_container", "Docker could not fetch or start its image.", _IMAGE),
    36: Meaning("checkpoint_failed", "The job's checkpoint failed."),
    37: Meaning("grid_failed", "The job's EC2 settings or keys were refused, or its request was cancelled."),
    38: Meaning("grid_failed", "HTCondor had an internal error with this EC2 job.", _ADMIN),
    39: Meaning("grid_failed", "The access point is not set up for EC2: it has no EC2_GAHP.", _ADMIN),
    40: Meaning("grid_failed", "The connection to the EC2 service failed."),
    41: Meaning("grid_failed", "The EC2 service ended the instance abnormally, or was down for too long."),
    42: Meaning(
        "grid_failed",
        "HTCondor lost track of the job's EC2 instance, which may still be running.",
        "Look for the instance at your provider, and end it there. Then remove the job.",
    ),
    43: Meaning("script_failed", "The job's PreCmd did not exit as it should, so the job was not started.", _SCRIPT),
    44: Meaning("script_failed", "The job ran, but its PostCmd did not exit as it should.", _SCRIPT),
    45: Meaning("bad_container", "Apptainer or Singularity could not run a test in its image.", _IMAGE),
    46: Meaning("over_time", "Ran for longer than its allowed_job_duration."),
    47: Meaning("over_time", "Ran for longer than its allowed_execute_duration."),
    48: Meaning("site_fault", "The site's hook on the access point failed, or refused the job.", _HOOK),
    49: Meaning(
        "bad_group",
        "The job could not be given the group that its primary_unix_group names.",
        "Name a group that you are in, on the access point and the execute points alike, and submit again.",
    ),
}


def meaning_of(code: int | None) -> Meaning:
    return CODES.get(code or 0) or (_VACATED if (code or 0) >= vacates.FIRST_CODE else _UNKNOWN)
