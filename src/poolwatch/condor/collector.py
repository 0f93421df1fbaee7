"""Read from, and write to, one collector."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from poolwatch.condor import identity, tools
from poolwatch.condor.bindings import classad2, htcondor2
from poolwatch.errors import CollectorUnreachableError, RefusedError
from poolwatch.hostnames import same_host
from poolwatch.workers import Failure, call_within

Ad = dict[str, Any]
Answer = TypeVar("Answer")

TIMEOUT = 10


def _setting(name: str) -> str:
    return str(htcondor2.param.get(name) or "")


def _listed(name: str) -> list[str]:
    return [item for item in re.split(r"[\s,]+", _setting(name)) if item]


def host_name() -> str:
    return _setting("FULL_HOSTNAME")


def of_pool() -> list[str]:
    if collectors := _listed("COLLECTOR_HOST"):
        return collectors
    raise CollectorUnreachableError("HTCondor's configuration names no collector: set COLLECTOR_HOST, or use --pool")


def uid_domain() -> str:
    return _setting("UID_DOMAIN")


def mail_domain() -> str:
    """Where HTCondor itself mails a job's owner."""
    return _setting("EMAIL_DOMAIN") or uid_domain()


def update_interval() -> int:
    """How often a startd reports, if it is set as this host is."""
    given = _setting("UPDATE_INTERVAL")
    return int(given) if given.isdecimal() else 300


def runs_here() -> bool:
    return "COLLECTOR" in (daemon.upper() for daemon in _listed("DAEMON_LIST"))


def own() -> str:
    """This host's collector if it runs one, else the pool's first."""
    if not runs_here():
        return of_pool()[0]
    try:
        return Path(_setting("COLLECTOR_ADDRESS_FILE")).read_text().partition("\n")[0]
    except OSError as error:
        raise CollectorUnreachableError(f"this host's collector is not running ({error}): start HTCondor") from error


def ask_any(pool: str | None, ask: Callable[[str], Answer]) -> Answer:
    """From the collector that is named, or else from the first of the pool's that answers, this host's own first."""
    failures = []
    for address in [pool] if pool else sorted(of_pool(), key=lambda address: not is_on_this_host(address)):
        try:
            return ask(address)
        except CollectorUnreachableError as error:
            failures.append(str(error))
    raise CollectorUnreachableError("; ".join(failures))


def is_on_this_host(collector: str) -> bool:
    return same_host(collector.partition(":")[0], host_name())


def label(collector: str) -> str:
    """A host name in place of HTCondor's long form of an address."""
    alias = re.search(r"[?&]alias=([^&>]+)", collector)
    return alias[1] if alias else collector


def use_tokens_in(directory: Path) -> None:
    if identity.deployed().authentication == "token":
        htcondor2.param["SEC_TOKEN_DIRECTORY"] = os.environ["_CONDOR_SEC_TOKEN_DIRECTORY"] = str(directory)


def schedds(collector: str, extra: Sequence[str] = ()) -> list[Ad]:
    """The newest ad of each schedd. This can hang: call it in a worker."""
    identity.regain_root()
    names = ["Name", "Machine", "MyAddress", "CondorVersion", *extra]
    ads = htcondor2.Collector(collector).query(htcondor2.AdType.Schedd, projection=[*names, "LastHeardFrom"])
    newest = {}
    for ad in sorted(ads, key=lambda ad: ad.get("LastHeardFrom") or 0):
        plain = {name: ad[name] for name in names if isinstance(ad.get(name), (str, bool))}
        if isinstance(plain.get("Name"), str) and "MyAddress" in plain:
            newest[plain["Name"]] = {"Machine": plain["Name"], "CondorVersion": "", **plain}
    return list(newest.values())


def read(collector: str, types: Iterable[str], where: str = "true", attributes: Sequence[str] = ()) -> list[Ad]:
    """Custom ads, a table at a time. The bindings can only find them by also walking every slot ad."""
    command = ["condor_status", "-pool", collector, "-constraint", where]
    if attributes:
        command += ["-attributes", ",".join(["MyType", "Name", *attributes])]
    try:
        return tools.ads(*([*command, "-subsystem", name] for name in types), timeout=TIMEOUT)
    except tools.ToolError as error:
        raise unreachable(collector, str(error)) from error


def rows(collector: str, ad_type: str, expressions: Sequence[str], where: str = "true") -> Iterator[list[Any]]:
    """For a type that may have an ad for each job: `read` holds them all, and so does its condor_status."""
    try:
        yield from tools.streamed_rows(
            ["condor_status", "-pool", collector, "-subsystem", ad_type, "-constraint", where], expressions, TIMEOUT
        )
    except tools.ToolError as error:
        raise unreachable(collector, str(error)) from error


def unreachable(collector: str, reason: str) -> CollectorUnreachableError:
    return CollectorUnreachableError(f"cannot read the collector {label(collector)}: {reason}")


def advertise(collector: str, ads: Sequence[Ad]) -> None:
    """The collector sends no acknowledgement: read the ads back to know that they arrived."""
    _send(collector, ads, "UPDATE_AD_GENERIC")


def withdraw(collector: str, ads: Sequence[Ad]) -> None:
    notices = [{"MyType": "Query", "TargetType": ad["MyType"], "Name": ad["Name"]} for ad in ads]
    _send(collector, notices, "INVALIDATE_ADS_GENERIC")


def _send(collector: str, ads: Sequence[Ad], command: str) -> None:
    def send() -> None:
        identity.regain_root()
        if methods := identity.deployed().methods:
            htcondor2.param["SEC_CLIENT_AUTHENTICATION_METHODS"] = methods
        known = [classad2.ClassAd({name: value for name, value in ad.items() if value is not None}) for ad in ads]
        htcondor2.Collector(collector).advertise(known, command)

    if ads and isinstance(failure := call_within(TIMEOUT, send), Failure):
        read(collector, [ads[0]["MyType"]], where="false")  # tells a collector that is down from one that refuses
        raise refused(collector, failure.reason)


def refused(collector: str, reason: str) -> RefusedError:
    fix = "ALLOW_DAEMON must still admit this host, and site.yml finds another way in if there is one"
    if identity.deployed().authentication == "token":
        fix = (
            f"check that the token in {_setting('SEC_TOKEN_DIRECTORY')} is signed by this pool's key and that its"
            " identity is in ALLOW_DAEMON_COLLECTOR"
        )
    return RefusedError(
        f"the collector {label(collector)} refused the ads ({reason}): {fix}; the CollectorLog has the collector's side"
    )
