"""The settings of `notify`. Each key is a role variable without its `poolwatch_jobs_` prefix."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from poolwatch import settings_file
from poolwatch.mail_addresses import ADDRESS, DOMAIN

TEMPLATES = ["owner", "admins", "alarms"]

_DEFAULTS = {
    "format": 1,
    "mail": False,
    "mail_admins": ["root"],
    "mail_from": "poolwatch",
    "mail_addresses": {},
    "mail_opt_out": [],
    "mail_least_hours": 24,
    "mail_held_minutes": 30,
    "mail_least_core_hours": 10,
    "mail_alarm_minutes": 5,
    "mail_templates": {},
    "interval_minutes": 1,
}
_TWO_WEEKS = 14 * 24
_check = settings_file.Checker("poolwatch_jobs")


@dataclass(frozen=True)
class Settings:
    is_on: bool
    admins: list[str]
    sender: str
    addresses: dict[str, str]
    opt_out: list[str]
    least_interval: float
    held_for: float
    least_saving: float
    alarm_after: float
    templates: dict[str, str]
    interval: int


def load(path: Path | None = None) -> Settings:
    return parse(settings_file.read("notify", path))


def parse(given: object) -> Settings:
    raw = _check.over(_DEFAULTS, given)
    templates = _check.mapping("mail_templates", raw["mail_templates"], TEMPLATES)
    return Settings(
        is_on=_check.truth("mail", raw["mail"]),
        admins=[_address("mail_admins", each) for each in _check.items("mail_admins", raw["mail_admins"])],
        sender=_address("mail_from", raw["mail_from"]),
        addresses=dict(map(_mapped, _check.mapping("mail_addresses", raw["mail_addresses"]).items())),
        opt_out=[
            _check.text("mail_opt_out", each).strip() for each in _check.items("mail_opt_out", raw["mail_opt_out"])
        ],
        least_interval=3600 * _check.real("mail_least_hours", raw["mail_least_hours"], 0, _TWO_WEEKS),
        held_for=60 * _check.real("mail_held_minutes", raw["mail_held_minutes"], 0, 60 * _TWO_WEEKS),
        least_saving=_check.real("mail_least_core_hours", raw["mail_least_core_hours"], 0, 10**8),
        alarm_after=60 * _check.real("mail_alarm_minutes", raw["mail_alarm_minutes"], 0, 60 * _TWO_WEEKS),
        templates={name: _check.text(f"mail_templates.{name}", text) for name, text in templates.items()},
        interval=_check.interval(raw["interval_minutes"]),
    )


def _address(variable: str, given: object) -> str:
    address = _check.text(variable, given).strip()
    if not ADDRESS.fullmatch(address):
        raise _check.bad(variable, f"{given!r} is not a user or a bare address, such as ops@example.org")
    return address


def _mapped(pair: tuple[str, object]) -> tuple[str, str]:
    name, target = pair[0].strip(), pair[1]
    user, at, domain = name.partition("@")
    if user:
        return user + at + domain.lower(), _address(f"mail_addresses.{name}", target)
    if not DOMAIN.fullmatch(str(target).strip().removeprefix("@")) or not isinstance(target, str):
        raise _check.bad(f"mail_addresses.{name}", f'{target!r} is not a mail domain, such as "@example.org"')
    return name.lower(), "@" + target.strip().removeprefix("@")
