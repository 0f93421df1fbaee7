"""Follow one job through its events: where its time went, and how it stands."""

from __future__ import annotations

from poolwatch.dag.dagman import events

# Its kind, and from when to when.
Stretch = tuple[str, float, float]

WAITING, HELD, SCRIPTS, TRANSFER, RUNNING, LOST = "waiting", "held", "scripts", "transfer", "running", "lost"

_STATUS_AFTER = {
    events.SUBMIT: "idle",
    events.EXECUTE: "running",
    events.EVICTED: "idle",
    events.HELD: "held",
    events.RELEASED: "idle",
    events.SUSPENDED: "suspended",
    events.UNSUSPENDED: "running",
    events.ABORTED: "removed",
}
_DOING = {"idle": WAITING, "held": HELD, "running": RUNNING, "suspended": RUNNING}


class JobCourse:
    __slots__ = (
        *("_since", "code", "ended", "evictions", "holds", "id"),
        *("restarts", "starts", "status", "stretches", "submitted"),
    )

    def __init__(self, job_id: str, submitted: float) -> None:
        self.id, self.submitted, self._since = job_id, submitted, submitted
        self.status = "idle"
        self.stretches: list[Stretch] = []
        self.starts = self.evictions = 0
        self.restarts = 0  # with no event for the end of the run before, as after a crash of the access point
        self.holds: list[str] = []  # their reasons
        self.code: int | None = None  # negative for a signal
        self.ended: float | None = None

    def take(self, when: float, kind: str, detail: int | str | None) -> None:
        if self.ended is not None or kind == events.SUBMIT:
            return
        was_running = _DOING[self.status] == RUNNING
        if kind not in (events.SUSPENDED, events.UNSUSPENDED):
            self._close(when, is_lost=was_running and kind != events.TERMINATED)
        self.starts += kind == events.EXECUTE
        self.restarts += was_running and kind == events.EXECUTE
        self.evictions += was_running and kind == events.EVICTED
        if kind in (events.HELD, events.ABORTED) and self._was_just_evicted(when):
            self.evictions -= 1
        if kind == events.HELD:
            self.holds.append(str(detail or "no reason was given"))
        if kind == events.TERMINATED:
            self.code = detail if isinstance(detail, int) else None
            self.status = "done" if self.code == 0 else "failed"
        else:
            self.status = _STATUS_AFTER[kind]
        if self.status not in _DOING:
            self.ended = self._since

    def _was_just_evicted(self, when: float) -> bool:
        """A hold or a removal evicts the job first, which is then no eviction of its own."""
        lost = [end for kind, _, end in self.stretches[-2:] if kind == LOST]
        return bool(self.evictions and self.status == "idle" and lost and when - lost[-1] <= 2)

    def _close(self, when: float, is_lost: bool = False) -> None:
        end = max(when, self._since)
        self.stretches.append((LOST if is_lost else _DOING[self.status], self._since, end))
        self._since = end

    def stop(self, when: float, status: str | None) -> None:
        """At the present, or with the status that the end of its DAG left it in."""
        if self.ended is None:
            self._close(when, is_lost=status == "removed" and _DOING[self.status] == RUNNING)
            if status:
                self.status, self.ended = status, self._since

    def mark_transfers(self, executing: float, in_slot: float) -> None:
        """Input comes before a job's execute event, and output before its end. HTCondor gives only these lengths."""
        if self.code is None or [kind for kind, _, _ in self.stretches[-2:]] != [WAITING, RUNNING]:
            return
        (_, queued, began), (_, _, ended) = self.stretches[-2:]
        claimed, exited = max(min(ended - in_slot, began), queued), min(began + executing, ended)
        parts = (TRANSFER, claimed, began), (RUNNING, began, exited), (TRANSFER, exited, ended)
        self.stretches[-2:] = [
            (WAITING, queued, claimed),
            *(part for part in parts if part[2] > part[1] or part[0] == RUNNING),
        ]

    def seconds(self, *kinds: str) -> float:
        return sum([end - begin for kind, begin, end in self.stretches if kind in kinds])
