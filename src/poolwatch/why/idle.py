"""Give each idle job its cause."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from poolwatch.condor import clauses, matching
from poolwatch.condor.job_codes import IDLE
from poolwatch.jobs.cause import Cause, command, numbers_of, owner_test, picked
from poolwatch.jobs.job import Job
from poolwatch.slots import concurrency, keepers, misfits, unmatched
from poolwatch.slots.machines import Fit, Machines
from poolwatch.slots.pool import Pool
from poolwatch.slots.unmatched import Reason
from poolwatch.why import turn
from poolwatch.why.idle_jobs import Alike
from poolwatch.why.outlook import Example
from poolwatch.why.verdict import Verdict

# A job that keeps restarting is idle for one of these reasons between its runs.
_PASSING = {"awaiting_match", "machines_busy", "cooling_down", "fair_share", "not_analysed"}
_PASSING |= {"group_quota", "user_ceiling", "user_job_limit"}
_FINAL = {"missed_start_time", "no_dedicated_machines"}

# After this long the negotiator's last answer may no longer hold.
_REJECTION_LASTS = 900


def _plain(reason: Reason) -> Verdict:
    key = None if reason.kind in unmatched.OF_THE_EXAMPLE else reason.explanation
    return Verdict(reason.kind, key, lambda _: (reason.explanation, reason.advice), is_final=reason.kind in _FINAL)


class Judge:
    def __init__(self, groups: Sequence[Alike], pool: Pool, flocks_to: Callable[[str], str | None], now: float) -> None:
        self._groups, self._pool, self._flocks_to, self._now = groups, pool, flocks_to, now
        self.examples: list[Example] = []  # of the causes that have been given

    @cached_property
    def machines(self) -> Machines | None:
        texts = {text for group in self._groups for text in group.ad.values()}
        read = frozenset().union(*map(clauses.names, texts))
        has_parallel = any(unmatched.is_parallel(group.ad) for group in self._groups)
        slots = self._pool.slots([*read, *["dedicatedscheduler"] * has_parallel])
        gpus = self._pool.gpus() if slots and "availablegpus" in read else {}
        return None if slots is None or gpus is None else Machines(slots, gpus)

    @cached_property
    def _limits(self) -> concurrency.Limits:
        return concurrency.Limits(
            self._pool.claims() or {}, self._pool.limit_settings(), self._pool.own_limits(), self._now
        )

    def causes(self, restarting: Collection[str], within: Sequence[str]) -> tuple[list[Cause], set[str]]:
        """Also those of the `restarting` jobs, by their global ids, that are now stuck for a reason given here."""
        found: dict[object, tuple[Verdict, list[Alike], list[Job]]] = {}
        for group in sorted(self._groups, key=lambda group: numbers_of(group.jobs[0].id)):
            verdict, first = self._verdict(group), group.jobs[0]
            jobs = [job for job in group.jobs if verdict.kind not in _PASSING or job.global_id not in restarting]
            if jobs:
                whose = (first.schedd, first.owner) if verdict.kind == "no_machine_fits" else None
                _, groups, members = found.setdefault((verdict.kind, verdict.key, whose), (verdict, [], []))
                groups.append(group)
                members += jobs
        stuck = {job.global_id for _, _, jobs in found.values() for job in jobs if job.global_id in restarting}
        return [self._cause(*each, within) for each in found.values()], stuck

    def final_causes(self, within: Sequence[str]) -> list[Cause]:
        """Only those that no waiting will mend, each of one owner."""
        found: dict[object, tuple[Verdict, list[Alike]]] = {}
        for group in sorted(self._groups, key=lambda group: numbers_of(group.jobs[0].id)):
            if (verdict := self._verdict(group)).is_final:
                found.setdefault((verdict.kind, verdict.key, group.jobs[0].owner), (verdict, []))[1].append(group)
        return [
            self._cause(verdict, groups, [job for group in groups for job in group.jobs], within)
            for verdict, groups in found.values()
        ]

    def _cause(self, verdict: Verdict, groups: list[Alike], jobs: list[Job], within: Sequence[str]) -> Cause:
        job = jobs[0]
        owner = job.owner if all(group.jobs[0].owner == job.owner for group in groups) else None
        commands = self._edits(verdict.edit, groups, jobs, within) if verdict.edit else []
        cause = Cause(verdict.kind, "idle", len(jobs), job.id, *verdict.word(groups), commands, job.schedd, owner)
        self.examples.append(Example(cause, groups[0].ad, job.asked[0] or "", job.owner))
        return cause

    def _edits(self, edit: tuple[str, int], groups: list[Alike], jobs: list[Job], within: Sequence[str]) -> list[str]:
        (resource, amount), job, own = edit, jobs[0], set(map(id, groups))
        others = [
            other
            for group in self._groups
            if (group.jobs[0].schedd, group.jobs[0].owner) == (job.schedd, job.owner)
            and id(group) not in own
            and (misfits.request(group.ad, resource) or 0) > amount
            for other in group.jobs
        ]
        attribute = misfits.attribute_of(resource)
        always = [f"JobStatus == {IDLE}", owner_test(job), f"{attribute} > {amount}", *within]
        return [command("condor_qedit", job, *words, attribute, str(amount)) for words in picked(jobs, others, always)]

    def _verdict(self, group: Alike) -> Verdict:
        if reason := unmatched.explain(group.ad, self._pool.schedd(group.jobs[0].schedd), self._now):
            return _plain(reason)
        if not (machines := self.machines):
            said = f" The negotiator last said: {group.rejection.strip()}." if group.rejection else ""
            return _plain(Reason("not_analysed", f"The pool's machines could not be read.{said}", "Try again later."))
        if not machines.whole:
            advice = self._elsewhere(group, machines) or "Unless the pool starts machines on demand, tell its admin."
            return _plain(Reason("no_machines", "The pool has no machines at present.", advice))
        fit = machines.fit(group.ad)
        if not fit.ever:
            return self._misfit(group, fit, machines)
        return self._by_a_limit(group) or self._for_a_slot(group, fit, machines)

    def _elsewhere(self, group: Alike, machines: Machines) -> str | None:
        """Where machines may come from that the collector does not have."""
        if pools := clauses.string(group.ad.get("flockto")) or self._flocks_to(group.jobs[0].schedd):
            return f"It may still run by flocking to {pools}, whose machines were not looked at."
        wants_one = group.ad.get("wantglidein") == "true" or "glidein" in group.ad.get("requirements", "").lower()
        return "It may still run on a glidein that has yet to start." if wants_one or machines.has_glideins else None

    def _misfit(self, group: Alike, fit: Fit, machines: Machines) -> Verdict:
        misfit, elsewhere = misfits.find(group.ad, fit, machines), self._elsewhere(group, machines)
        is_outgrown = bool(misfit.edit and misfit.edit[0] == "memory" and misfit.edit[1] <= group.outgrew)
        edit = None if elsewhere or is_outgrown else misfit.edit
        advice = "Change the submit file to suit and submit again, or ask the pool's admin for such a machine."
        if elsewhere:
            advice = f"{elsewhere} If it does not, change that in the submit file and submit again."
        elif is_outgrown:
            advice = "An earlier run needed more than that. Make the job smaller, or ask the pool's admin."
        elif edit:
            line = misfits.submit_line(*edit)
            advice = f"If the job can do with that, put `{line}` or less in the submit file. To change these jobs:"

        def word(groups: list[Alike]) -> tuple[str, str]:
            explanation = misfits.explain(misfit, [each.ad for each in groups], machines)
            return explanation.replace(
                "No machine could ever match", "No machine here matches", bool(elsewhere)
            ), advice

        return Verdict("no_machine_fits", (misfit.key, elsewhere, is_outgrown), word, edit, is_final=not elsewhere)

    def _rejection(self, group: Alike) -> str:
        return (group.rejection or "") if self._now - group.rejected_at < _REJECTION_LASTS else ""

    def _by_a_limit(self, group: Alike) -> Verdict | None:
        if "concurrencylimits" not in group.ad:
            return None
        if not (blocking := self._limits.blocking(group.ad, self._rejection(group))):
            return None
        limit, could_fit = blocking
        return Verdict(
            "concurrency_limit",
            (limit.name, could_fit),
            lambda groups: concurrency.explain(
                limit, [concurrency.claims_of(each.ad).get(limit.name, 1) for each in groups]
            ),
            is_final=could_fit is False,
        )

    def _for_a_slot(self, group: Alike, fit: Fit, machines: Machines) -> Verdict:
        if not fit.in_service:
            return _unavailable(fit, machines)
        keeper = keepers.on_the_access_point(group.ad, group.jobs[0].schedd, self._pool)
        if not keeper and unmatched.is_parallel(group.ad):
            return _plain(_parallel(group, fit, machines))
        if keeper := keeper or keepers.in_the_negotiator(group.ad, self._pool):
            return _plain(Reason(keeper.kind, keeper.explanation, keeper.advice_and_remedy))
        return turn.verdict(group, self._rejection(group), fit, machines, self._pool, self._now)


def _parallel(group: Alike, fit: Fit, machines: Machines) -> Reason:
    """A schedd gives such jobs only the slots that name it as their DedicatedScheduler."""
    own = group.ad.get("scheduler", "").lower()
    named = {ad.get("dedicatedscheduler", "").lower() for ad in machines.ads(fit.ever)} - {""}
    if own in named if own else named:
        explanation = "It is a parallel job, which starts only when dedicated machines are free for all its nodes."
        return Reason("waiting_for_all_nodes", explanation, "Wait, or lower machine_count.")
    return Reason(
        "no_dedicated_machines",
        "It is a parallel job, and no machine that matches names this access point as its DedicatedScheduler.",
        "If one machine is enough, use the vanilla universe with request_cpus. Otherwise ask the pool's admin.",
    )


def _unavailable(fit: Fit, machines: Machines) -> Verdict:
    reason = "shutting down, draining or offline"
    if serving := fit.ever & machines.serving:
        test = next(test for test in fit.tests if serving & ~test.passing)
        clause = test.clause_of(next(matching.members(serving & ~test.passing)))
        reason = f"taking no jobs at present, by a START rule such as {misfits.shortened(clause)}"
    advice = "Wait. If it lasts, ask the pool's admin, or let the job use other machines."

    def word(_: list[Alike]) -> tuple[str, str]:
        count = machines.count(fit.ever)
        example = clauses.string(machines.ads(serving or fit.ever)[0].get("machine"))
        return (
            f"Every machine that matches is {reason}. The example matches {count:,}, such as {example}.",
            advice,
        )

    return Verdict("machines_unavailable", clauses.without_literals(reason), word)
