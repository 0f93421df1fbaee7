"""Ids that are in neither the queue nor the history. A schedd numbers clusters in order, so its other jobs tell why."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from poolwatch.condor.tools import number
from poolwatch.jobs.cause import Cause, numbers_of, plural
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import history, query
from poolwatch.units import when

_NEWEST = 500
_ELSEWHERE = "Check the id. If it was submitted on another access point, give -name or -global."


class Witness(NamedTuple):
    cluster: int
    process: int
    submitted: int
    since: int
    size: int  # of its cluster
    made: int | None  # of those, by a factory


class Others(NamedTuple):
    """Everyone's jobs in a schedd's queue, and the newest of its history, which is None if it keeps none."""

    queued: Sequence[Witness]
    ended: Sequence[Witness] | None
    begins: float | None = None
    is_here: bool = True


def others(selection: Selection) -> Others:
    everyone = Selection.of_all(selection.schedd, selection.pool, selection.timeout)
    fields = [f"({number(name)}) ?: 0" for name in ("ClusterId", "ProcId", "QDate", "EnteredCurrentStatus")]
    fields += [f"({number('TotalSubmitProcs')}) ?: 0", number("JobMaterializeNextProcId")]
    queued = [Witness(*row) for row in query.queue(everyone).rows(fields)]
    with suppress(query.NoHistoryError):
        ended = [Witness(*row) for row in query.history(everyone, options=["-limit", str(_NEWEST)]).rows(fields)]
        return Others(queued, ended, history.begins(everyone), not selection.schedd)
    return Others(queued, None)


def unexplained(word: str, schedd: str, explanation: str) -> Cause:
    return Cause("not_found", "unknown", 0, word, explanation, "", schedd=schedd)


def explain(word: str, known: Others, schedd: str) -> Cause:
    kind, explanation, advice = _of_its_cluster(word, known) or _of_other_clusters(word, known)
    return Cause(kind, "unknown", 0, word, explanation, advice, schedd=schedd)


def _of_its_cluster(word: str, known: Others) -> tuple[str, str, str] | None:
    cluster, process = numbers_of(word)
    for each in (each for each in known.queued if each.cluster == cluster):
        if "." not in word or each.process == process:
            return "not_found", "It changed its state while the queue was read.", "Ask again."
    for each in (each for each in (*known.queued, *(known.ended or ())) if each.cluster == cluster and each.size):
        if process >= each.size:
            has = f"{plural(each.size, 'job')}, the last of which is {cluster}.{each.size - 1}"
            return "never_existed", f"There has been no such job: cluster {cluster} has {has}.", "Check the id."
        if each.made is not None and process >= each.made:
            advice = f"`poolwatch why {cluster}` says what keeps it back."
            return (
                "not_made",
                f"Its job factory has not made it: it had got as far as {cluster}.{each.made - 1}.",
                advice,
            )
        break
    return None


def _of_other_clusters(word: str, known: Others) -> tuple[str, str, str]:
    log = "The job's own log file, if it had one, says how it ended."
    if known.ended is None:
        return "not_found", "It is not in the queue, and the schedd keeps no history.", log
    cluster, jobs = numbers_of(word)[0], [*known.queued, *known.ended]
    highest = max((each.cluster for each in jobs), default=0)
    # Had it been submitted after one of these, it would have ended within the part of the history that was read.
    horizon = min((each.since for each in known.ended), default=float("inf"))
    would_be_known = any(each.cluster < cluster and each.submitted > horizon for each in jobs)
    if would_be_known or (jobs and cluster > highest and len(known.ended) < _NEWEST):
        newest = f": the schedd's newest cluster is {highest}" * (cluster > highest)
        return "never_existed", f"There has been no such job here{newest}.", _ELSEWHERE
    back = f", which goes back to {when(known.begins)}" if known.begins else ""
    explanation = f"It is in neither the queue nor the history{back}. It ended before that, or no job ever had that id."
    if not known.is_here:
        explanation += " For another host a schedd may search only the newest jobs, so also ask on its own."
    if cluster <= highest:
        return "gone_from_history", explanation, log
    return "not_found", explanation, _ELSEWHERE
