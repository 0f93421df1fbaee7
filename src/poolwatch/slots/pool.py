"""What the collector and the negotiator know. Each question is asked once at most, and only if a job needs it."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from poolwatch.condor import clauses, largest_slot, negotiator, tools
from poolwatch.condor.clauses import AdText
from poolwatch.condor.tools import number, text
from poolwatch.slots import shares
from poolwatch.slots.shares import Shares, Submitter
from poolwatch.slots.weight import Weight

Answer = TypeVar("Answer")

# A dynamic slot is part of its partitionable one.
WHOLE = "DynamicSlot =!= true"
_WEIGHTS_SAMPLED = 200
_FOR_THE_NEGOTIATOR = 3  # seconds. It is silent in mid-cycle.
_POLICY = ["Requirements", "START", "WithinResourceLimits"]
_STATE = ["Name", "Machine", "State", "PartitionableSlot", "Draining", "Offline", "GLIDEIN_Site"]
USUAL_RESOURCES = ("cpus", "memory", "disk", "gpus")


class Schedd(NamedTuple):
    running: int | None = None
    most_running: int | None = None
    start_local: str | None = None
    start_scheduler: str | None = None
    is_curbed: bool = False


class Pool:
    """Once the collector has failed, every answer is None, and `problem` says why."""

    def __init__(self, name: str | None, timeout: float, slots: str = WHOLE) -> None:
        self.name, self._timeout, self._slots = name, timeout, ["-constraint", slots]
        self._status = ["condor_status", *tools.option("-pool", name)]
        self._answers: dict[str, Any] = {}
        self._lock = threading.RLock()
        self.problem: str | None = None

    def _once(self, question: str, ask: Callable[[], Answer]) -> Answer | None:
        with self._lock:
            if question not in self._answers and not self.problem:
                try:
                    self._answers[question] = ask()
                except tools.ToolError as error:
                    self.problem = str(error)
            return self._answers.get(question)

    def _rows(self, options: list[str], fields: list[str]) -> Iterable[list[Any]]:
        return tools.rows([*self._status, *options], fields, self._timeout)

    def read_by_slots(self) -> frozenset[str] | None:
        """The attributes that any slot's policy mentions."""

        def ask() -> frozenset[str]:
            ads = clauses.ads_with([*self._status, *self._slots], _POLICY, self._timeout)
            return frozenset().union(*map(clauses.names, {each for ad in ads for each in ad.values()}))

        return self._once("policies", ask)

    def slots(self, read_by_jobs: Iterable[str]) -> list[AdText] | None:
        def ask() -> list[AdText]:
            read = sorted({*read_by_jobs, *(self.read_by_slots() or ()), *USUAL_RESOURCES})
            totals = [f"TotalSlot{name}" for name in read if name in USUAL_RESOURCES or f"request{name}" in read]
            wanted = [*_POLICY, *_STATE, *read, *totals]
            return list(clauses.ads_with([*self._status, *self._slots], wanted, self._timeout))

        return self._once("slots", ask)

    def gpus(self) -> dict[str, list[str]] | None:
        """The properties of all the GPUs of each partitionable slot, whose AvailableGPUs has only the free ones."""

        def ask() -> dict[str, list[str]]:
            command = [*self._status, "-constraint", "PartitionableSlot && TotalSlotGPUs > 0", "-long"]
            return {
                name[1]: re.findall(r"(?mi)^GPUs_\w+ = (\[.*\])$", ad)
                for ad in tools.output(command, self._timeout).split("\n\n")
                if (name := re.search(r"(?m)^Name = (.*)", ad))
            }

        return self._once("gpus", ask)

    def resources(self) -> set[str]:
        """The names of those that any slot has, in lower case."""
        rows = partial(self._rows, self._slots, [text("MachineResources")])
        return self._once("resources", lambda: {x for (own,) in rows() for x in (own or "").lower().split()}) or set()

    def largest(self) -> largest_slot.Largest:
        return self._once("largest", lambda: largest_slot.of_pool(self.name, self._timeout)) or largest_slot.Largest()

    def claims(self) -> Counter[tuple[str, str]] | None:
        """How many slots each user holds with each value of ConcurrencyLimits."""
        fields = [text("ConcurrencyLimits"), 'isString(RemoteUser) ? RemoteUser : "someone"']
        options = ["-constraint", 'ConcurrencyLimits > ""']
        return self._once("claims", lambda: Counter((row[0], row[1]) for row in self._rows(options, fields)))

    def own_limits(self) -> dict[str, dict[str, Any]]:
        """Each central manager has its own probes' ads, and condor_status would choose one at random."""

        def ask() -> list[dict[str, Any]]:
            table = ["-subsystem", "PoolwatchLimit"]
            with suppress(tools.ToolError):
                listed = self.name or tools.output(["condor_config_val", "COLLECTOR_HOST"], self._timeout)
                if own := negotiator.own_collector(listed.replace(",", " ").split(), self.negotiators() or []):
                    return tools.ads(["condor_status", "-pool", own, *table], timeout=self._timeout)
            return tools.ads([*self._status, *table], timeout=self._timeout)

        return {str(ad.get("Name")).lower(): ad for ad in self._once("limits", ask) or ()}

    def suspects(self) -> dict[str, str]:
        """The evidence against each machine that `machines` suspects of failing jobs, and not only of being slow."""
        options = ["-subsystem", "SuspectMachine", "-constraint", 'regexp("recent runs failed", Evidence)']
        fields = [text("Machine"), text("Evidence")]
        return self._once("suspects", lambda: {row[0]: row[1] for row in self._rows(options, fields) if row[0]}) or {}

    def schedd(self, name: str) -> Schedd:
        fields = [text("Name"), *map(number, ["TotalRunningJobs", "MaxJobsRunning"])]
        fields += ["unparse(StartLocalUniverse)", "unparse(StartSchedulerUniverse)", "CurbMatchmaking =?= true"]
        found = self._once("schedds", lambda: {row[0]: Schedd(*row[1:]) for row in self._rows(["-schedd"], fields)})
        return (found or {}).get(name, Schedd())

    def user_limits(self, schedd: str) -> dict[str, tuple[int, int]]:
        """For each user who has a limit of running jobs there, how many run, and the limit."""

        def ask() -> dict[str, tuple[int, int]]:
            command = ["condor_qusers", "-name", schedd, *tools.option("-pool", self.name)]
            fields = [text("User"), number("(NumRunning + (NumSuspended ?: 0))"), number("MaxJobsRunning")]
            with suppress(tools.ToolError):  # such as of a schedd too old for user records
                rows = tools.rows(command, fields, min(self._timeout, 10))
                return {user: (running or 0, most) for user, running, most in rows if most is not None}
            return {}

        return self._once(f"users of {schedd}", ask) or {}

    def shares(self, *of: str) -> Shares:
        """Of all who run or wait, and of the submitters named, whose schedd may not have told the collector yet."""

        def ask() -> Shares:
            command = [*self._status, "-subsystem", "accounting", "-attributes", ",".join(shares.ATTRIBUTES)]
            found = Shares(tools.ads(command, timeout=self._timeout))
            found.submitters = {name: self._with_smallest_slot(each) for name, each in found.submitters.items()}
            return self._with_newcomers(found, self.waiting()) if found.updated else found

        found = self._once("shares", ask) or Shares([])
        return self._with_newcomers(found, of) if found.updated else found

    def _with_newcomers(self, found: Shares, names: Iterable[str]) -> Shares:
        with self._lock:
            unheard = [name for name in map(str.lower, names) if name not in found.submitters]
            known = self.submitters() if unheard else {}
            if newcomers := {name: self._with_smallest_slot(known[name]) for name in unheard if name in known}:
                found.submitters = {**found.submitters, **newcomers}  # another thread may be reading the old one
        return found

    def _with_smallest_slot(self, each: Submitter) -> Submitter:
        return each if each.ceiling is None else each._replace(smallest_slot=min(self.weights() or [0]))

    def submitters(self) -> dict[str, Submitter]:
        """The collector hears only of those who have jobs, after their first match. The negotiator knows them all."""

        def ask() -> dict[str, Submitter]:
            command = ["condor_userprio", *tools.option("-pool", self.name), "-negotiator", "-allusers"]
            names = ["Name", "Priority", "PriorityFactor", "Ceiling", "Floor", "WeightedResourcesUsed"]
            with suppress(tools.ToolError):
                rows = tools.rows(command, [*names, "IsAccountingGroup"], min(self._timeout, _FOR_THE_NEGOTIATOR))
                users = (shares.submitter_with(dict(zip(names, row))) for row in rows if row[0] and not row[-1])
                return {each.name.lower(): each for each in users}
            return {}

        return self._once("submitters", ask) or {}

    def weight(self) -> Weight:
        command = [*self._status, "-constraint", WHOLE, "-limit", str(_WEIGHTS_SAMPLED)]
        ads = partial(clauses.ads_with, command, ["SlotWeight"], self._timeout)
        return self._once("weight", lambda: Weight.commonest(ads())) or Weight()

    def weights(self) -> Counter[float] | None:
        """How many slots have each SLOT_WEIGHT."""
        rows = partial(self._rows, [], [number("SlotWeight")])
        return self._once("weights", lambda: Counter(weight or 0 for (weight,) in rows()))

    def waiting(self) -> list[str]:
        """The submitters that the negotiator knows to have idle jobs."""
        options = ["-submitters", "-constraint", "IdleJobs > 0"]
        return self._once("waiting", lambda: [name for (name,) in self._rows(options, [text("Name")]) if name]) or []

    def cycle_seconds(self) -> float | None:
        """From the start of one negotiation cycle to the next, at the longest of the last three."""
        periods = [number(f"LastNegotiationCyclePeriod{back}") for back in range(3)]
        rows = self._once("cycle", lambda: list(self._rows(["-negotiator"], periods)))
        return max((period for row in rows or () for period in row if period), default=None)

    def collector_started(self) -> float:
        rows = self._once("started", lambda: list(self._rows(["-collector"], [number("DaemonStartTime")])))
        return max((row[0] or 0 for row in rows or ()), default=0)

    def negotiators(self) -> list[str] | None:
        """Their addresses."""
        return self._once("negotiators", lambda: [row[0] for row in self._rows(["-negotiator"], [text("MyAddress")])])

    def limit_settings(self) -> dict[str, negotiator.Knob] | None:
        """None if the negotiator does not say, as behind a firewall."""
        return self._once("settings", lambda: negotiator.limit_knobs(self.name, min(self._timeout, 10)))
