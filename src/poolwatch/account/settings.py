"""The settings of `account collect`. Each key is a role variable without its `poolwatch_jobs_account_` prefix."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from poolwatch import settings_file
from poolwatch.account.rates import Rates
from poolwatch.errors import PoolwatchError
from poolwatch.mail_addresses import ADDRESS

KEYS = ("keep_days", "rates", "mail", "mail_groups")

_DEFAULTS = {"format": 1, "keep_days": 400, "rates": {}, "mail": [], "mail_groups": {}}
_check = settings_file.Checker("poolwatch_jobs_account")


@dataclass(frozen=True)
class Settings:
    keep_days: int
    rates: Rates
    mail: dict[str | None, list[str]]  # by the group whose statement they get, and under None for the whole report


def load(path: Path | None = None) -> Settings:
    return parse(settings_file.read("account", path))


def parse(given: object) -> Settings:
    raw = _check.over(_DEFAULTS, given)
    try:
        rates = Rates.of(f"{name}={price}" for name, price in _check.mapping("rates", raw["rates"]).items())
    except PoolwatchError as error:
        raise _check.bad("rates", str(error).removeprefix("poolwatch_jobs_account_rates: ")) from None
    mail: dict[str | None, list[str]] = {None: _addresses("mail", raw["mail"])}
    for group, listed in _check.mapping("mail_groups", raw["mail_groups"]).items():
        mail[str(group)] = _addresses(f"mail_groups.{group}", listed)
    keep_days = _check.whole("keep_days", raw["keep_days"], 0, 36500)
    return Settings(keep_days, rates, {group: to for group, to in mail.items() if to})


def _addresses(variable: str, given: object) -> list[str]:
    addresses = [_check.text(variable, each).strip() for each in _check.items(variable, given)]
    if odd := [each for each in addresses if not ADDRESS.fullmatch(each)]:
        raise _check.bad(variable, f"{odd[0]!r} is not a user or a bare address, such as ops@example.org")
    return addresses
