"""The answer of `poolwatch check`, with the keys of its JSON."""

from __future__ import annotations

import getpass
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from poolwatch.check import commands, earlier, files, room, submission
from poolwatch.check.findings import Findings
from poolwatch.check.room import Kind, Room
from poolwatch.check.submission import Submission, Tried
from poolwatch.condor import clauses, matching, tools
from poolwatch.condor.clauses import AdText
from poolwatch.jobs import waits
from poolwatch.jobs.selection import Selection
from poolwatch.jobs.sources import schedds
from poolwatch.slots import keepers, unmatched
from poolwatch.slots.machines import Machines
from poolwatch.slots.misfits import request
from poolwatch.slots.pool import Pool, Schedd

Data = dict[str, Any]
Trials = Sequence[tuple[Submission, Tried]]

_SHARES_FILES = "TARGET.FileSystemDomain == MY.FileSystemDomain"


def survey(submissions: Sequence[Submission], selection: Selection, findings: Findings) -> Data:
    pool, now = Pool(selection.pool, selection.timeout), time.time()
    with ThreadPoolExecutor() as background:
        past = background.submit(schedds.ask_each, selection, lambda each: waits.of_schedd(each, now))
        trials = [(each, found) for each in submissions if (found := _tried(each, pool, findings))]
        kinds = _kinds(trials, pool, now, findings)
        example = max(kinds, key=lambda kind: kind.jobs).ad if kinds else {}
        executable = clauses.string(example.get("cmd")) if all(found.has_executable for _, found in trials) else None
        before = executable and background.submit(schedds.ask_each, selection, lambda x: earlier.of(executable, x, now))
        machines = room.machines_for(kinds, pool) if kinds else None
        _files(trials, machines, findings)
        capacity = room.judge(kinds, machines, pool, now, findings) if machines else Room()
        size = waits.Size.of(*(request(example, name) for name in ("cpus", "gpus", "memory")))
        waited = [waits.of_size(each, size) for each in past.result()[0].values() if kinds]
    _skip_the_rest(pool, kinds, past.result()[1], findings)
    counts = [None if found.jobs is None else found.jobs * each.stands_for for each, found in trials]
    return {
        "jobs": None if None in counts else sum(filter(None, counts)),
        "jobs_checked": sum(len(found.ads) for _, found in trials),
        "problems": [{**vars(each), "jobs": each.jobs or None} for each in findings.problems.values()],
        **capacity._asdict(),
        "past_wait_seconds": (waited[0] if waited else waits.Summary())._asdict(),
        "past_wait": waits.in_words(waited[0], size) if waited else None,
        "earlier_jobs": next(iter(before.result()[0].values()), None) if before else None,
        "request_memory_mb": request(example, "memory"),
        "remarks": list(findings.remarks),
        "unchecked": list(findings.unchecked),
    }


def _tried(each: Submission, pool: Pool, findings: Findings) -> Tried | None:
    findings.file = each.file
    try:
        return submission.tried(each, pool.resources, findings)
    except OSError as error:
        if each.has_files_yet:
            explanation = f"{each.directory / each.file} cannot be read: {error.strerror}."
            findings.add("missing_submit_file", explanation, "Correct its name, or the node's DIR.")
        else:
            findings.skip(submission.MADE_LATER)
        return None


def _kinds(trials: Trials, pool: Pool, now: float, findings: Findings) -> list[Kind]:
    """The jobs that were tried stand for the rest. The schedd would add the owner."""
    if not any(found.ads for _, found in trials):
        return []
    wanted = {*map(str.lower, (*unmatched.ATTRIBUTES, *keepers.ATTRIBUTES)), "cmd", "flockto"}
    wanted |= pool.read_by_slots() or set()
    owner = getpass.getuser()
    own = {"owner": tools.quote(owner), "user": tools.quote(f"{owner}@{schedds.setting('UID_DOMAIN')}")}
    counted: dict[tuple[Any, ...], float] = Counter()  # type: ignore[assignment]
    for each, found in trials:
        for job in found.ads:
            if unmatched.is_parallel(job) or unmatched.explain({**job, "deferraltime": "0"}, Schedd(), now):
                findings.skip("where jobs of the local, scheduler, grid and parallel universes would run")
                continue
            bare = tuple(name for name in ("memory", "disk") if commands.bare_request(found.description, job, name))
            pairs = tuple(matching.part_of({**job, **own}, wanted).items())
            counted[pairs, each.file, bare] += each.stands_for * (found.jobs or len(found.ads)) / len(found.ads)
    return [Kind(dict(pairs), round(jobs), file, bare) for (pairs, file, bare), jobs in counted.items()]


def _files(trials: Trials, machines: Machines | None, findings: Findings) -> None:
    def may_share(job: AdText) -> bool:
        """Then it uses its files where they are."""
        if not machines or clauses.string(job.get("shouldtransferfiles")) != "IF_NEEDED":
            return False
        return bool(machines.slots.passing(_SHARES_FILES, job) & machines.whole)

    later = Findings()
    for each, found in trials:
        findings.file, own = each.file, findings if each.has_files_yet else later
        for job in found.ads:
            files.inputs(job, own)
            files.outputs(job, may_share(job), own)
        for job in {job.get("cmd"): job for job in found.ads}.values() if found.has_executable else ():
            files.executable(job, may_share(job), own)
    findings.unchecked.update({**later.unchecked, **({submission.MADE_LATER: None} if later.problems else {})})


def _skip_the_rest(pool: Pool, kinds: Sequence[Kind], problems: dict[str, str], findings: Findings) -> None:
    if pool.problem:
        findings.skip(f"the machines, since {pool.problem}")
    for why in problems.values():
        findings.skip(f"earlier jobs, since {why}")
    rules = (schedds.setting("SUBMIT_REQUIREMENT_NAMES") or "").replace(",", " ").split()
    if not any("concurrencylimits" in kind.ad for kind in kinds):
        rules = [name for name in rules if name != "PoolwatchClaims"]
    for what, names in (("transforms", room.transforms()), ("submit requirements", rules)):
        if names:
            findings.skip(f"the schedd's {what}: {', '.join(names)}")
