"""Which roles a run's tags choose. One call serves several roles, so Ansible cannot choose task by task."""

from __future__ import annotations

from dataclasses import dataclass

ROLES = frozenset({"agent", "attrs", "ads", "jobs", "limits"})


@dataclass(frozen=True)
class Tags:
    run: frozenset[str] = frozenset({"all"})
    skipped: frozenset[str] = frozenset()
    inherited: frozenset[str] = frozenset()  # by the play, from a playbook of the admin's own
    only: str | None = None  # check, deploy or verify, where a playbook does other things between them

    def alone(self) -> Tags:
        """A role used alone shares no call, so Ansible chooses its tasks. Its name is no tag of it there."""
        return Tags(skipped=self.skipped - ROLES)

    def choose(self, role: str) -> bool:
        """As Ansible would choose a task that had the role's tag."""
        naming_it = {role, *self.inherited, *(() if "never" in self.inherited else ("all", "tagged"))}
        return role not in self.skipped and ("always" in self.inherited or bool(self.run & naming_it))

    def deploy(self, role: str) -> bool:
        return self.only != "verify" and self.choose(role)

    def verify(self, role: str) -> bool:
        is_wanted = self.choose(role) or ("verify" in self.run and role not in self.skipped)
        return is_wanted and self.only in (None, "verify") and "verify" not in self.skipped
