"""The explanation and the fix of each reason. In a fix, each line after the first is a command or a setting."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from poolwatch.condor import clauses, tools
from poolwatch.jobs import adviser
from poolwatch.jobs.cause import plural
from poolwatch.jobs.job import Job
from poolwatch.output import printable
from poolwatch.pool import defrag, holders, reasons
from poolwatch.pool.idle import Idleness, Portion
from poolwatch.pool.reading import Reading, Waiting
from poolwatch.pool.reasons import Prospect
from poolwatch.slots.capacity import Holding
from poolwatch.slots.misfits import request, shortened
from poolwatch.slots.slot import Slot
from poolwatch.units import size

Words = tuple[str, str]
Concerned = Sequence[tuple[Prospect, int]]

MOST_NAMED = 3
_NOUNS = {"cpus": "cores", "memory": "memory", "disk": "disk"}
_SHOW_START = "This shows a machine's START, and where it is set:", "condor_config_val -verbose START -startd -name"
_RESTART = "Mend the cause. This then restarts the machine's startd once its jobs have ended:"

# What each is called, and the fix, whose command ends with the machine.
_STATES = {
    "draining": ("draining", "If a drain is no longer wanted:", "condor_drain -cancel"),
    "refusing": ("refusing every job", *_SHOW_START),
    "owned": ("in its owner's hands", *_SHOW_START),
    "broken": ("broken", _RESTART, "condor_restart -peaceful -startd"),
    "offline": ("offline", "", ""),
    "shutting down": ("shutting down", "", ""),
    "in part": ("some GPUs or cores are offline or broken", "", ""),
}


def listed(names: Iterable[str]) -> str:
    named = sorted(set(names))
    more = f" and {len(named) - MOST_NAMED:,} more" * (len(named) > MOST_NAMED)
    return ", ".join(named[:MOST_NAMED]) + more


def _amount(resource: str, amount: float) -> str:
    return f"{round(amount, 1):,.10g}" if resource == "cpus" else size(amount * 2**20)


def _owner(waiting: Waiting) -> str:
    return printable(clauses.string(waiting.ad.get("owner")) or "someone")


def _jobs(concerned: Concerned) -> str:
    jobs = sum(each.waiting.jobs for each, _ in concerned)
    return f"{plural(jobs, 'waiting job')} of {listed(_owner(each.waiting) for each, _ in concerned)}"


def _holdings(portions: Sequence[Portion]) -> list[Holding]:
    return list({each.holding.slot.name: each.holding for each in portions}.values())


def claims_in(portions: Sequence[Portion]) -> list[Slot]:
    return [claim for holding in _holdings(portions) for claim in holding.claims]


def _joined(fixes: Iterable[str]) -> str:
    """Each keeps its own lines below it, so only the first that has any is given."""
    return next(filter(None, fixes), "")


class Wording:
    def __init__(self, reading: Reading, idleness: Idleness, jobs: Mapping[str, Job]) -> None:
        self._reading, self._idleness, self._offers, self._running = reading, idleness, idleness.offers, jobs
        self._place = tools.option("-pool", reading.named_pool)

    def of(self, portions: Sequence[Portion]) -> Words:
        """They have one reason."""
        word: Callable[[Sequence[Portion]], Words] = getattr(self, f"_{portions[0].reason.name}")
        return word(portions)

    def _command(self, *words: str) -> str:
        return shlex.join(["poolwatch", *words, *self._place])

    def _unavailable(self, portions: Sequence[Portion]) -> Words:
        hosts: dict[tuple[str, str], set[str]] = {}
        for each in portions:
            state = self._offers.out_of_service.get(-1 if each.place is None else each.place, ("in part", ""))
            hosts.setdefault(state, set()).add(each.holding.slot.host)
        ranked = sorted(hosts, key=lambda state: (-len(hosts[state]), state))
        told = [
            f"{listed(hosts[kind, said])}: {_STATES[kind][0]}{f' ({said[:300]})' if said else ''}."
            for kind, said in ranked[: 2 * MOST_NAMED]
        ]
        told += [f"And {plural(len(ranked) - len(told), 'other reason')}."] * (len(ranked) > len(told))
        fixes = (
            f"{_STATES[kind][1]}\n{_STATES[kind][2]} {shlex.join([min(hosts[kind, said]), *self._place])}"
            for kind, said in ranked
            if _STATES[kind][1] and not said.startswith("Defrag") and not min(hosts[kind, said]).startswith("-")
        )
        return " ".join(told), _joined(fixes)

    def _no_demand(self, portions: Sequence[Portion]) -> Words:
        of_gpus = all(each.is_of_gpus for each in portions)
        told = "No waiting job wants a GPU." if of_gpus else "No job waits for a machine."
        if not self._reading.pool and not self._reading.waiting:
            fix = "If the files lack the queue, also give what this prints:\ncondor_q -global -allusers -long"
            return "No job in the files waits for a machine.", fix
        if nodes := self._reading.throttled_nodes:
            told += f" DAGs keep {plural(nodes, 'ready node')} out of the queue."
            return told, f"This says by which throttle:\n{self._command('why', '-allusers', '-global')}"
        return told, ""

    def _unknown_demand(self, _: Sequence[Portion]) -> Words:
        told = f"No job waits for these in the queues that could be read, but {self._unread()}."
        return told, "This says what is wrong:\npoolwatch health"

    def _unread(self) -> str:
        return f"{listed(self._reading.silent_schedds)} gave no answer"

    def _mismatch(self, portions: Sequence[Portion]) -> Words:
        concerned = self._idleness.concerned(portions)
        told = f"Of {_jobs(concerned)}, none would run here even if the machine were empty."
        told += f" Others may wait, since {self._unread()}." * bool(self._reading.silent_schedds)
        if not (
            refusal := reasons.commonest_refusal(self._offers, [(each.waiting, slots) for each, slots in concerned])
        ):
            return told, ""
        host, owner = self._offers.slots[refusal.place].host, _owner(refusal.example)
        clause, jobs = shortened(refusal.clause), plural(refusal.jobs, "job")
        if refusal.is_the_slots:
            fix = f"If they may run there, change that in the configuration of {host}, and run condor_reconfig."
            return f"{told} The machines' own {clause} turns most away: {jobs}, such as {owner}'s on {host}.", fix
        fix = (
            f"If the jobs need not ask for that, their owners can change it:\n{self._command('why', '-global', owner)}"
        )
        return f"{told} The jobs' own {clause} turns most away: {jobs}, such as {owner}'s on {host}.", fix

    def _awaiting_match(self, portions: Sequence[Portion]) -> Words:
        concerned = self._idleness.concerned(portions)
        cores, gpus = (
            math.ceil(sum(each.waiting.jobs * (request(each.waiting.ad, resource) or 0) for each, _ in concerned))
            for resource in ("cpus", "gpus")
        )
        asked = plural(cores, "core") + f" and {plural(gpus, 'GPU')}" * bool(gpus)
        return (
            f"There is room for {_jobs(concerned)}, and nothing keeps them. In all they ask for {asked}.",
            "None, unless it lasts for several negotiation cycles. Then read the NegotiatorLog on the central manager.",
        )

    def _held_back(self, portions: Sequence[Portion]) -> Words:
        concerned = self._idleness.concerned(portions)
        jobs = Counter[tuple[str, str]]()
        for each, _ in concerned:
            jobs[each.hindrance or ("", "")] += each.waiting.jobs
        told = [f"{words[0]} That keeps {plural(count, 'job')}." for words, count in jobs.most_common(MOST_NAMED)]
        told += [f"{plural(len(jobs) - len(told), 'other limit')} keep the rest."] * (len(jobs) > len(told))
        return " ".join([f"There is room for {_jobs(concerned)}.", *told]), _joined(
            words[1] for words, _ in jobs.most_common()
        )

    def _stranded(self, portions: Sequence[Portion]) -> Words:
        concerned, resource = self._idleness.concerned(portions), portions[0].reason.stranded_by
        told = f"{_jobs(concerned)} would run here"
        if not resource:
            asked = [(each.waiting, slots) for each, slots in concerned]
            refusal = reasons.commonest_refusal(self._offers, asked, if_empty=False)
            clause = shortened(refusal.clause) if refusal else "a clause"
            return f"{told} if the machine were empty, but with what is left {clause} is not true.", ""
        found = holders.of(claims_in(portions), resource, self._running)
        sentences = [_held(each, resource) for each in found[:MOST_NAMED]]
        told = " ".join(
            [f"{told}, but for too little {_NOUNS[resource]}.".replace("little cores", "few cores"), *sentences]
        )
        return told, self._freeing(found[:MOST_NAMED], resource)

    def _freeing(self, found: Collection[holders.Holder], resource: str) -> str:
        noun = _NOUNS[resource]
        if owners := [
            each.owner for each in found if each.unused + each.held - each.measured >= adviser.LEAST_SAVING * each.held
        ]:
            advice = f"This gives the requests that suit their jobs. The {noun} will come free as the present ones end:"
            return f"{advice}\n{self._command('usage', '-global', *owners)}"
        return (
            f"The jobs use what they hold, so only jobs that need less {noun} could run beside them." if found else ""
        )

    def _fragmented(self, portions: Sequence[Portion]) -> Words:
        concerned = self._idleness.concerned(portions)
        sizes = Counter[tuple[tuple[str, int], ...]]()
        for each, _ in concerned:
            asked = ((name, request(each.waiting.ad, name.lower())) for name in ("Cpus", "Memory", "GPUs"))
            sizes[tuple((name, math.ceil(amount)) for name, amount in asked if amount)] += each.waiting.jobs
        holdings = _holdings(portions)
        cores, gpus = (max(getattr(each.slot, name) or 0 for each in holdings) for name in ("cpus", "gpus"))
        # Draining gathers only what is free somewhere.
        wanted = dict(max(sizes, key=lambda asked: (bool(gpus) or "GPUs" not in dict(asked), sizes[asked])))
        asks = " and ".join(
            plural(wanted[name], noun) for name, noun in (("Cpus", "core"), ("GPUs", "GPU")) if name in wanted
        )
        has = f"{cores:,.10g} free core{'s' * (cores != 1)}" + f" and {plural(gpus, 'free GPU')}" * ("GPUs" in wanted)
        told = f"There is too little in one place for {_jobs(concerned)}. "
        told += f"{'Most' if 2 * sizes[tuple(wanted.items())] > sum(sizes.values()) else 'Some'} ask for "
        told += f"{asks or 'a whole machine'}, and no machine here has over {has}."
        if wanted.get("GPUs") and not gpus:
            return f"{told} Every GPU here is claimed, so draining would gain nothing.", (
                f"Only jobs that want no GPU could use these cores. This shows the GPUs that jobs leave idle:\n"
                f"{self._command('load', '--wasteful')}"
            )
        return told, defrag.fix(wanted, holdings, self._reading.slots, self._reading.now) if "Cpus" in wanted else ""


def _held(holder: holders.Holder, resource: str) -> str:
    held = f"{holder.owner} holds {_amount(resource, holder.held)} in {plural(holder.claims, 'claim')}"
    if not holder.measured:
        return f"{held}, whose use is not measured yet."
    part = f" of the {_amount(resource, holder.measured)} that is measured" * (holder.measured < holder.held)
    peak = " at the peak" * (resource == "memory")
    return f"{held}, and uses {_amount(resource, holder.used)}{part}{peak}."
