"""Why no machine could ever take a job: which clauses, and the most on offer."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from poolwatch.condor import clauses, matching
from poolwatch.condor.clauses import AdText
from poolwatch.condor.matching import Test
from poolwatch.slots.machines import Fit, Machines

_VALUES_SHOWN, _LONGEST_CLAUSE = 4, 300
_SPELLING = {"cpus": "Cpus", "memory": "Memory", "disk": "Disk", "gpus": "GPUs"}


class Obstacle(NamedTuple):
    test: Test
    among: int  # the slots that pass every other test, or all if there are none
    resource: str | None = None  # if the job asks for more of one than these have
    most: float = 0
    values: tuple[tuple[str, str], ...] = ()  # otherwise, what the clause reads of the job


class Misfit(NamedTuple):
    obstacles: list[Obstacle]
    is_a_conflict: bool  # each can be met, and no machine meets them all
    edit: tuple[str, int] | None  # a request with which the job would fit

    @property
    def key(self) -> tuple[object, ...]:
        """Jobs that differ only in how much too much they ask for have the same."""
        told = (
            (each.resource, each.most) if each.resource else (each.test.clause, each.values) for each in self.obstacles
        )
        return *told, self.edit


def _resource_of(test: Test, machines: Machines) -> str | None:
    mentioned = clauses.names(test.clause)
    asked = (name[7:] for name in sorted(mentioned) if name.startswith("request"))
    return next(
        (name for name in asked if machines.slots.defines(name) and {name, f"available{name}"} & mentioned), None
    )


def find(job: AdText, fit: Fit, machines: Machines) -> Misfit:
    tests = [test for test in fit.tests if test.reads_the_job and machines.whole & ~test.passing]
    blamed = [test for test in tests if not test.passing & machines.whole]
    is_a_conflict = not blamed
    if is_a_conflict:
        blamed = tests
        for test in reversed(tests):
            fewer = [each for each in blamed if each is not test]
            blamed = blamed if machines.passing(fewer) else fewer
    obstacles: dict[str, Obstacle] = {}
    for test in blamed:  # the job and the slot each have a clause for a resource
        resource = _resource_of(test, machines)
        others = (
            each for each in tests if each is not test and not (resource and _resource_of(each, machines) == resource)
        )
        among = machines.passing(others) or machines.whole
        most, asked = (machines.most(resource, among), request(job, resource)) if resource else (0, None)
        is_short = asked is not None and asked > most
        values = tuple((name, job[name.lower()]) for name in _spelt(test.clause, job) if name.lower() in job)
        obstacle = Obstacle(test, among, resource if is_short else None, most, values)
        obstacles.setdefault(resource or test.clause, obstacle)
    found = list(obstacles.values())
    return Misfit(found, is_a_conflict, next(filter(None, (_edit(job, each, machines) for each in found)), None))


def request(job: AdText, resource: str) -> float | None:
    asked = matching.value(job, f"request{resource}")
    return asked if isinstance(asked, (int, float)) else None


def _edit(job: AdText, obstacle: Obstacle, machines: Machines) -> tuple[str, int] | None:
    """A slot's disk shrinks whenever anything else writes to it."""
    most = int(obstacle.most * 0.95) // 1024 * 1024 if obstacle.resource == "disk" else int(obstacle.most)
    if obstacle.resource and most and machines.fit({**job, f"request{obstacle.resource}": str(most)}).ever:
        return obstacle.resource, most
    return None


def attribute_of(resource: str) -> str:
    return f"Request{_SPELLING.get(resource, resource)}"


def submit_line(resource: str, amount: int) -> str:
    size = {"memory": f"{amount}M", "disk": f"{amount // 1024}M"}.get(resource, amount)
    return f"request_{resource} = {size}"


def _amount(resource: str, amount: float) -> str:
    if resource in ("memory", "disk"):
        return f"{amount / (1024 if resource == 'disk' else 1):,.0f} MB of {resource}"
    noun = {"cpus": "core", "gpus": "GPU"}.get(resource)
    return f"{amount:,.0f} {noun}{'s' * (amount != 1)}" if noun else f"{amount:,g} of {resource}"


def shortened(clause: str) -> str:
    clause = clauses.readable(clause)
    return f"`{clause}`" if len(clause) <= _LONGEST_CLAUSE else f"`{clause[:_LONGEST_CLAUSE]}...`"


def explain(misfit: Misfit, jobs: list[AdText], machines: Machines) -> str:
    """Of the first of these jobs, which have one key."""
    opening = "No machine meets all of these at once." if misfit.is_a_conflict else "No machine could ever match."
    return " ".join([opening, *(_sentence(obstacle, jobs, machines) for obstacle in misfit.obstacles)])


def _sentence(obstacle: Obstacle, jobs: list[AdText], machines: Machines) -> str:
    test, among, resource, most, _ = obstacle
    where = "on offer" if among == machines.whole else "on a machine that fits otherwise"
    if resource:
        asked = {request(job, resource) or 0 for job in jobs}
        wanted = "up to " * (len(asked) > 1) + _amount(resource, max(asked))
        return f"It asks for {wanted} ({shortened(test.clause)}), and the most {where} is {_amount(resource, most)}."
    if test.is_the_slots:
        refusing = among & ~test.passing
        clause = test.clause_of(next(matching.members(refusing)))
        if "availablegpus" not in clauses.names(clause):
            return (
                f"Machines refuse it by their START rule {shortened(clause)}{_own_values(clause, jobs[0], machines)}."
            )
    offers = _offers(test.clause, jobs[0], among, machines)
    if not offers:
        return f"It requires {shortened(test.clause)}{_own_values(test.clause, jobs[0], machines)}, which is not true."
    own = _own_values(test.clause, jobs[0], machines)
    return f"It requires {shortened(test.clause)}{own}. {where.capitalize()}: {'; '.join(offers)}."


def _spelt(clause: str, job: AdText) -> list[str]:
    """What the clause mentions, and what the job's attributes among those do."""
    direct = clauses.spelt_names(clause)
    inner = (name for each in direct for name in clauses.spelt_names(job.get(each.lower(), "")))
    return [name for name in dict.fromkeys([*direct, *inner]) if name.lower() != "target"]


def _own_values(clause: str, job: AdText, machines: Machines) -> str:
    is_the_slots = not any(clause in each for each in job.values())
    names = (
        name
        for name in _spelt(clause, job)
        if name.lower() in job or (is_the_slots and not machines.slots.defines(name.lower()))
    )
    told = [f"{name} is {_value(job.get(name.lower(), 'not set'))}" for name in names][:_VALUES_SHOWN]
    return f", where the job's {' and '.join(told)}" if told else ""


def _value(text: str) -> str:
    return clauses.readable(text)[:_LONGEST_CLAUSE]


@lru_cache(maxsize=256)
def _offer(name: str, is_of_gpus: bool, among: int, machines: Machines) -> str | None:
    """Each of a thousand jobs may ask for another value."""
    ads = machines.ads(among)
    if is_of_gpus:
        listed = {ad.get("availablegpus", "") for ad in ads}
        ads = [clauses.attributes(gpu) for each in listed for gpu in re.findall(r"\[.*?\](?=,\[|\}$)", each)]
    values = Counter(ad[name] for ad in ads if name in ad)
    return _summary(values) if values else None


def _offers(clause: str, job: AdText, among: int, machines: Machines) -> list[str]:
    offers, is_of_gpus = [], "availablegpus" in clauses.names(clause)
    for name in _spelt(clause, job):
        if offer := _offer(name.lower(), is_of_gpus, among, machines):
            offers.append(f"{name} {offer}")
        elif name.lower() not in (*job, "availablegpus"):
            offers.append(f"no {'GPU' if is_of_gpus else 'machine'} has {name}")
    return offers[:_VALUES_SHOWN]


def _summary(values: Counter[str]) -> str:
    numbers = [each for each in map(clauses.number, values) if each is not None]
    if len(numbers) == len(values) > 1:
        return f"from {min(numbers):.12g} to {max(numbers):.12g}"
    if len(numbers) == len(values):
        return f"is {numbers[0]:.12g}"
    commonest = sorted(values, key=lambda text: (-values[text], text))[:_VALUES_SHOWN]
    more = f" or one of {len(values) - _VALUES_SHOWN:,} more" if len(values) > _VALUES_SHOWN else ""
    return f"is {' or '.join(map(_value, commonest))}{more}"
