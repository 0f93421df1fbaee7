"""What each role's drop-ins say, as the options of the module condor_config."""

from __future__ import annotations

from typing import Any

from poolwatch.jobs.memory import USES_CGROUPS
from poolwatch.limits.settings import KINDS

from ..module_utils.condor.syntax import some_of, words
from ..module_utils.host.program import DROP_INS
from . import ROOT
from .pool_plan import PoolPlan
from .variables import Variables

DropIn = dict[str, Any]

_GPU_MODEL = "GPUs_DeviceName"  # for the accounts
_RUNS_TRANSFORMS = "The schedd applies the above to each new job, after the site's own transforms."


def _drop_in(name: str, is_present: bool = True, **options: object) -> DropIn:
    """99_ sorts after 99-, and after packaged add-ons such as 99_gratia.conf."""
    state = "present" if is_present else "absent"
    return {"name": f"99_poolwatch-{name}.conf", "daemon": DROP_INS[name], "state": state, **options}


def _rules(role: str, name: str) -> str:
    return (ROOT / f"roles/poolwatch_{role}/files/{name}.rules").read_text()


def _of_the_starter(knob: str, default: str) -> str:
    return f"($(STARTER.{knob}:$({knob}:{default}))) ? true : false"


def recorded(variables: Variables) -> list[str]:
    return words([*variables.of("attrs")["record"], *variables.of("attrs")["glidein"], USES_CGROUPS, _GPU_MODEL])


def history(variables: Variables, pool: PoolPlan) -> DropIn:
    """Jobs record the attributes of the slots they run on."""
    enforce, length = (variables.of("attrs")[name] for name in ("enforce", "history_length"))
    jobs = "All jobs" if enforce else "New jobs"
    return _drop_in(
        "history",
        append={
            "SUBMIT_ATTRS": ["JobMachineAttrs", "JobMachineAttrsHistoryLength"],
            "SYSTEM_JOB_MACHINE_ATTRS": recorded(variables) if enforce else [],
        },
        keep_defaults={"SYSTEM_JOB_MACHINE_ATTRS": ["Cpus", "SlotWeight"]},
        merge={"JobMachineAttrs": recorded(variables)},
        at_least={
            "JobMachineAttrsHistoryLength": length,
            "SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH": length if enforce else 0,
        },
        transforms={"PoolwatchHistory": _rules("attrs", "history")},
        effect=f"{jobs} record {some_of(recorded(variables))} of the last {length} slots that they ran on.",
        comments={
            "JOB_TRANSFORM_PoolwatchHistory": "Turns the two expressions below into plain values in each job.",
            "JOB_TRANSFORM_NAMES": _RUNS_TRANSFORMS,
            "SUBMIT_ATTRS": "condor_submit copies these two settings into each job that does not set its own.",
            "SYSTEM_JOB_MACHINE_ATTRS": "The schedd records these slot attributes for every job, whatever it asks.",
            "JobMachineAttrs": "The slot attributes that a job records: the site's own list, and those that it lacks.",
            "JobMachineAttrsHistoryLength": "How many slots a job remembers: the site's own number, if it is larger.",
            "SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH": "The same, for the schedd's own list.",
        },
    )


def slot(variables: Variables, pool: PoolPlan) -> DropIn:
    """Slots carry the site's attributes, and say how they measure a job's memory and treat containers."""
    formulas = {
        USES_CGROUPS: '"$(BASE_CGROUP)$(STARTER.BASE_CGROUP)" != ""',
        "PoolwatchForcesContainer": _of_the_starter("SINGULARITY_JOB", "false"),
        "PoolwatchTestsImages": _of_the_starter("SINGULARITY_RUN_TEST_BEFORE_JOB", "true"),
    }
    own = variables.of("attrs")["slot"]
    return _drop_in(
        "slot",
        attributes=own,
        formulas=formulas,
        append={"STARTD_ATTRS": list(formulas)},
        effect=f"Slots advertise {some_of([*own, *formulas])}, which jobs can match on and record.",
        comments={
            **dict.fromkeys(own, "From poolwatch_attrs_slot."),
            USES_CGROUPS: "True if jobs run in cgroups here, which says which of a job's memory figures is its peak.",
            "PoolwatchForcesContainer": "True for a job that the starter would put in a container.",
            "PoolwatchTestsImages": "True if the starter tests an image before it runs a job in it.",
            "STARTD_ATTRS": "The slots advertise the above.",
        },
    )


def dag(variables: Variables, pool: PoolPlan) -> DropIn:
    """The schedd puts the sampler beside the jobs of a monitored DAG."""
    transforms = {f"Poolwatch{name.title()}": _rules("jobs", name) for name in ("judge", "hold", "wrap")}
    return _drop_in(
        "dag",
        variables.of("jobs")["transform"],
        transforms=transforms,
        effect="The jobs of `poolwatch dag submit` start through a wrapper, with a sampler beside them. No others do.",
        comments={
            "JOB_TRANSFORM_PoolwatchJudge": "Decides whether a job of a monitored DAG can be wrapped.",
            "JOB_TRANSFORM_PoolwatchHold": "Holds a wrapped job whose executable cannot start.",
            "JOB_TRANSFORM_PoolwatchWrap": "Wraps a job that can be.",
            "JOB_TRANSFORM_NAMES": _RUNS_TRANSFORMS,
        },
    )


def claims(variables: Variables, pool: PoolPlan) -> DropIn:
    """A claim on a limit is not reused, and its slot shows the job's directory."""
    names = [limit["name"] for kind in KINDS for limit in pool.limits[kind]]
    fresh = f"A slot that ran a job with a limit ({some_of(names)}) is matched anew before its next job."
    return _drop_in(
        "claims",
        fresh_claims_for=names if pool.applies_limits else [],
        append={"STARTD_JOB_ATTRS": ["PoolwatchOutputDir"] if pool.limits["volumes"] else []},
        effect=fresh if pool.applies_limits else None,
        comments={
            "CLAIM_WORKLIFE": "0 for a job that claims one of poolwatch's limits, so that the negotiator judges the"
            " next one too. For any other job, the site's own value.",
            "STARTD_JOB_ATTRS": "A slot shows the directory that its job writes to, for the probe of a volume.",
        },
    )


def submit(variables: Variables, pool: PoolPlan) -> DropIn:
    """The schedd refuses a claim that the negotiator would misread."""
    formulas = pool.claims_requirement
    return _drop_in(
        "submit",
        bool(formulas),
        formulas=formulas,
        append={"SUBMIT_REQUIREMENT_NAMES": ["PoolwatchClaims"]},
        effect="condor_submit refuses a claim on one of poolwatch's limits that HTCondor would misread, such as 10G.",
        comments={
            "SUBMIT_REQUIREMENT_PoolwatchClaims": "False only if the job claims one of poolwatch's limits with an"
            " amount that is not a plain number above 0.",
            "SUBMIT_REQUIREMENT_PoolwatchClaims_REASON": "What the user is then told: the first such claim, and the"
            " line to write instead.",
            "SUBMIT_REQUIREMENT_NAMES": "The schedd checks the above at each submit, after the site's own rules.",
        },
    )
