"""Idle jobs that are not waiting for the negotiator to find them a machine."""

from __future__ import annotations

from typing import NamedTuple

from poolwatch.condor import matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.job_codes import GRID_UNIVERSE, LOCAL_UNIVERSE, PARALLEL_UNIVERSE, SCHEDULER_UNIVERSE
from poolwatch.slots.misfits import shortened
from poolwatch.slots.pool import Schedd
from poolwatch.units import when

_DEFAULT_PREP_TIME = 300

# Of a job, what decides whether and where it may run, besides what these refer to.
ATTRIBUTES = """
Requirements Owner JobUniverse RequestCpus RequestMemory RequestDisk RequestGPUs ConcurrencyLimits DeferralTime
DeferralPrepTime DeferralWindow JobCoolDownExpiration Managed Scheduler
""".split()  # noqa: SIM905

# Jobs of one of these kinds are one cause, whatever their times and their copies.
OF_THE_EXAMPLE = {"deferred", "missed_start_time", "cooling_down", "routed"}


class Reason(NamedTuple):
    kind: str
    explanation: str
    advice: str


def _number(job: AdText, name: str, default: float = 0) -> float:
    found = matching.value(job, name) if name in job else None
    return found if isinstance(found, (int, float)) and abs(found) < 1e11 else default


def explain(job: AdText, schedd: Schedd, now: float) -> Reason | None:
    universe = _number(job, "jobuniverse")
    if reason := _by_time(job, now):
        return reason
    if universe == GRID_UNIVERSE:
        return _on_a_grid(job)
    if universe in (LOCAL_UNIVERSE, SCHEDULER_UNIVERSE):
        name, rule = (
            ("LOCAL", schedd.start_local) if universe == LOCAL_UNIVERSE else ("SCHEDULER", schedd.start_scheduler)
        )
        return Reason(
            "waiting_on_access_point",
            f"It runs on the access point, once its requirements and the site's"
            f" START_{name}_UNIVERSE{f' {shortened(rule)}' if rule else ''} are true there.",
            "If its requirements are right, wait for other such jobs to end.",
        )
    if job.get("managed") == '"External"':
        copy = matching.value(job, "routedtojobid")
        made = f"made a copy, which runs in its place: the example's is {copy}" if copy else "yet to make its copy"
        advice = "Ask `poolwatch why` about the copy, on the schedd that the router submits to." if copy else "Wait."
        return Reason("routed", f"The job router has taken it, and has {made}.", advice)
    return None


def is_parallel(job: AdText) -> bool:
    return _number(job, "jobuniverse") == PARALLEL_UNIVERSE


def _by_time(job: AdText, now: float) -> Reason | None:
    start = _number(job, "deferraltime")
    if start - _number(job, "deferralpreptime", _DEFAULT_PREP_TIME) > now:
        explanation = f"It is set to start later, by deferral_time or a cron_ command: the example at {when(start)}."
        return Reason("deferred", explanation, "Wait until then.")
    if start and start + _number(job, "deferralwindow") < now and "DeferralWindow" in job.get("requirements", ""):
        explanation = f"Its deferral_time has passed, the example's at {when(start)}, so it will never start."
        return Reason("missed_start_time", explanation, "Submit it again with a later time or a wider deferral_window.")
    if (until := _number(job, "jobcooldownexpiration")) > now:
        explanation = (
            "Its last run broke off or did not start, so the access point keeps it back a while:"
            f" the example until {when(until)}."
        )
        return Reason("cooling_down", explanation, "Wait. The job's log says what ended that run.")
    return None


def _on_a_grid(job: AdText) -> Reason:
    resource = matching.value(job, "gridresource")
    if since := _number(job, "gridresourceunavailabletime"):
        explanation = f"Its grid resource, {resource}, has not answered since {when(since)}."
        return Reason("grid_resource_down", explanation, "Check grid_resource in the submit file, or ask that site.")
    state = matching.value(job, "gridjobstatus")
    explanation = (
        f"It waits for {resource}{f', where it is {state}' if state else ''}, and not for this pool's machines."
    )
    return Reason("waiting_on_grid", explanation, "Wait, or ask that batch system why.")
