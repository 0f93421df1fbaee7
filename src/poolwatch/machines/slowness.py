"""Decide which machines take far longer over jobs than the same jobs take elsewhere."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import exp, log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from poolwatch.jobs.runs import SUCCEEDED, Run
from poolwatch.machines.ledger import Ledger

# An older processor takes up to twice as long. A suspect takes three times, and twice beyond doubt.
_OLDER, _TOO_SLOW, _STANDARD_ERRORS = 2, 3, 5
_SHORTEST, _FEWEST, _LATEST = 10, 5, 20

# Neighbours in a cluster are alike, and land together. So a machine's runs of one count as no more than this many.
_ALIKE = 4

# So many machines, and this share of the pool, are a kind of hardware and no fault.
_A_FLEET, _SHARE_OF_A_FLEET = 3, 0.01
_NAMES_A_MODEL = re.compile("cpu|gpu|arch|model|device", re.IGNORECASE).search

Sums = dict[int, list[float]]  # by cluster and by kind: the count, the logarithms of the times, and their squares


class Pace(NamedTuple):
    slowness: float  # the median of its times, each divided by that of the same jobs elsewhere
    runs: int
    is_too_slow: bool
    last_ended: int


def _timed(ledger: Ledger, name: str) -> list[Run]:
    return [run for run in ledger.finished_on(name) if run.outcome == SUCCEEDED and run.seconds >= _SHORTEST]


def _add(sums: Sums, runs: Iterable[Run], keys: Collection[int]) -> Sums:
    for run in runs:
        value = log(run.seconds)
        for key in (run.cluster, run.kind):
            if key in keys:
                count, total, squares = sums.get(key, (0, 0, 0))
                sums[key] = [count + 1, total + value, squares + value * value]
    return sums


def find(ledger: Ledger, suspects: Collection[str] = ()) -> dict[str, Pace]:
    """For each machine with enough runs to tell."""
    sizes = Counter(key for name in ledger.machines for run in _timed(ledger, name) for key in (run.cluster, run.kind))
    keys = {key for key, size in sizes.items() if size > _FEWEST}
    sums = _add({}, (run for name in ledger.machines for run in _timed(ledger, name)), keys)
    paces = {name: pace for name in ledger.machines if (pace := _pace(_timed(ledger, name), sums, name in suspects))}
    ranked = sorted((pace.slowness for pace in paces.values()), reverse=True)
    fleet = max(_A_FLEET, round(_SHARE_OF_A_FLEET * len(ranked)))
    usual = ranked[fleet] if len(ranked) > fleet else 0
    return {
        name: pace._replace(is_too_slow=False)
        if pace.is_too_slow and pace.slowness < _OLDER * max(usual, _of_its_model(name, ledger, paces))
        else pace
        for name, pace in paces.items()
    }


def _of_its_model(name: str, ledger: Ledger, paces: Mapping[str, Pace]) -> float:
    """The slowness of the other machines whose recorded processor is the same."""
    model = {key: value for key, value in ledger.machines[name].attributes.items() if _NAMES_A_MODEL(key)}.items()
    alike = [
        pace.slowness
        for other, pace in paces.items()
        if other != name and model <= ledger.machines[other].attributes.items()
    ]
    return median(alike) if model and alike else 0


def _pace(own: Sequence[Run], sums: Sums, is_suspect: bool) -> Pace | None:
    here, ratios, counted = _add({}, own, sums), [], set()
    by_key: defaultdict[tuple[int, float, float], list[float]] = defaultdict(list)
    for run in own[: -_LATEST - 1 : -1]:
        for key in (run.cluster, run.kind):
            count, total, squares = (
                (whole - part for whole, part in zip(sums[key], here[key])) if key in sums else (0, 0, 0)
            )
            if count >= _FEWEST and (key == run.cluster or run.cluster not in counted):
                counted.add(run.cluster)
                ratios.append(log(run.seconds) - total / count)
                spread = (squares - total * total / count + 0.1) / (count - 1)  # a few runs may agree by chance
                by_key[key, max(spread, 0.01), count].append(ratios[-1])
                break
    if len(ratios) < _FEWEST:
        return None
    weights = [1 / (spread / min(len(each), _ALIKE) + spread / count) for (_, spread, count), each in by_key.items()]
    mean = sum(weight * fmean(each) for weight, each in zip(weights, by_key.values())) / sum(weights)
    is_sure = (mean - log(_OLDER)) * sqrt(sum(weights)) >= _STANDARD_ERRORS and median(ratios) >= log(_TOO_SLOW)
    is_still = median(ratios[:_FEWEST]) >= log(_OLDER)
    is_too_slow = is_still and (is_sure or (is_suspect and median(ratios) >= log(_OLDER)))
    return Pace(exp(median(ratios)), len(ratios), is_too_slow, own[-1].started + own[-1].seconds)
