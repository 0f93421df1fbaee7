"""Find how the cron jobs can authenticate to this pool as it is, with the least privilege. Nothing is changed.

token   an IDTOKEN of their own
user    nothing: the pool admits this host by its address
daemon  the credentials of this host's daemons, such as the pool password, which only root can read
"""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..condor import daemons, knobs
from ..condor import drop_in_text
from ..condor.syntax import words
from ..condor.tokens import identity_of
from ..host import files, program
from ..host.processes import HostError, complaint, run

KINDS = ["token", "user", "daemon"]

_ANYONE = "nobody"  # stands in for the user poolwatch, who may not exist yet
_METHODS = "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS"
_PROGRAM_READS = ["DAEMON_LIST", "COLLECTOR_HOST", "COLLECTOR_ADDRESS_FILE", "FULL_HOSTNAME", "UID_DOMAIN"]
_SCHEDDS_TRIED = 3
_DROP_IN = "99_poolwatch-collector.conf"


class NoWayInError(HostError):
    fix = (
        "add IDTOKENS to the collector's and the schedds' authentication methods and give this host a signing key or"
        " poolwatch_agent_token, or else admit this host's daemons in the collector's ALLOW_DAEMON"
    )


@dataclass(frozen=True)
class Identity:
    authentication: str = "token"
    methods: str = "IDTOKENS"  # for sending ads; if empty, the site's own

    @property
    def cron_user(self) -> str:
        return "root" if self.authentication == "daemon" else program.USER


@dataclass(frozen=True)
class _Client:
    user: str | None = None
    env: Mapping[str, str] | None = None

    def ping(self, where: Sequence[str], level: str) -> str:
        done = run(["condor_ping", "-verbose", *where, level], user=self.user, env=self.env)
        return " ".join((done.stdout + done.stderr).split())

    def refusal(self, where: Sequence[str], level: str) -> str | None:
        said = self.ping(where, level)
        return None if "Authorized: TRUE" in said else re.sub(r"^.*failed! |\b[A-Z]+:\d+:", "", said)[:200]


def deployed() -> Identity | None:
    if stored := files.read(program.IDENTITY):
        try:
            return Identity(*map(json.loads(stored).__getitem__, ("authentication", "methods")))
        except (ValueError, KeyError):  # the deploy is about to replace it
            return None
    return Identity() if program.TOKEN.exists() else None


def collector() -> list[str] | None:
    """How HTCondor's tools name this host's own collector, or else the first that answers. None if none does."""
    settings = knobs.in_files(["DAEMON_LIST", "COLLECTOR_HOST"])
    if "COLLECTOR" in words(settings["DAEMON_LIST"].value.upper()):
        candidates = [address] if (address := daemons.address_of("collector")) else []
    else:
        candidates = words(settings["COLLECTOR_HOST"].value)
    for pool in candidates:
        if re.search("Authorized:|failed!", _Client().ping(["-pool", pool, "-type", "collector"], "READ")):
            return ["-pool", pool]
    return None


def choose(wanted: str, supplied_token: str, pool: list[str] | None, will_be_admitted: bool = True) -> Identity:
    """What is deployed stays for as long as the collector takes it, so a schedd that is down changes nothing.

    `will_be_admitted` says that this deploy adds a token's identity to the collector's list.
    """
    kinds = ["token"] if supplied_token else KINDS if wanted == "auto" else [wanted]
    before = deployed()
    kept = before.authentication if before and before.authentication in kinds else None
    if not pool:
        return _untried(kinds[0], supplied_token) if not (before and kept) else before
    schedd = None
    refusals = []
    for kind in sorted(kinds, key=lambda kind: kind != kept):
        if kind != kept and len(kinds) > 1 and schedd is None:
            schedd = _remote_schedd(pool)
        try:
            to_read = schedd if kind != kept else None
            return _tried(kind, supplied_token, [*pool, "-type", "collector"], to_read, will_be_admitted)
        except HostError as error:
            refusals.append(f"as {kind}: {error}")
    raise NoWayInError(f"poolwatch has no way to publish ads from this host ({'; '.join(refusals)}): mend one of these, as docs/security.md describes")


def _untried(kind: str, supplied_token: str) -> Identity:
    """While HTCondor is stopped."""
    if kind != "token":
        return Identity(kind, "")
    methods = knobs.in_files(["SEC_DAEMON_AUTHENTICATION_METHODS", "SEC_DEFAULT_AUTHENTICATION_METHODS"], "collector")
    listed = next((knob.value for knob in methods.values() if knob.value), "IDTOKENS")
    if "TOKEN" not in listed.upper():
        raise HostError(
            "no collector answers, and this pool takes no tokens: start it, so that another way can be tried"
        )
    _token(supplied_token)
    return Identity()


def _tried(
    kind: str, supplied_token: str, collector: list[str], schedd: list[str] | None, will_be_admitted: bool
) -> Identity:
    if kind == "daemon":
        # The bindings would offer FS as root, where HTCondor's own tools offer it as the user condor.
        offered = re.search(r"All authentication methods: (\S+) Remote", _Client().ping(collector, "DAEMON"))
        methods = ",".join(method for method in words(offered[1] if offered else "") if method != "FS")
        _require(_Client(env={_METHODS: methods} if methods else None), collector, None)
        return Identity(kind, methods)
    for_root, for_others = knobs.in_files(_PROGRAM_READS), knobs.seen_by(_ANYONE, _PROGRAM_READS)
    if hidden := [name for name in _PROGRAM_READS if for_root[name].value != for_others[name].value]:
        raise HostError(f"only root can read {for_root[hidden[0]].source}, which sets {hidden[0]}")
    if kind == "user":
        _require(_Client(_ANYONE), collector, schedd)
        return Identity(kind, "")
    with _holding(_token(supplied_token)) as env:
        strict = _Client(env={**env, "_CONDOR_SEC_CLIENT_AUTHENTICATION": "REQUIRED"})
        refusal = strict.refusal(collector, "DAEMON")
        if refusal and "DENIED" not in refusal:
            raise HostError(f"the collector takes no tokens, or this one is not signed by this pool's key: {refusal}")
        if refusal and not will_be_admitted:
            raise HostError("the collector does not admit the token: deploy to the central managers in the same run")
        if refusal and daemons.address_of("collector") and not _has_a_list_of_daemons():
            raise HostError("ALLOW_DAEMON is not set, so adding the token to it would shut out all others")
        _require(_Client(env=env), None, schedd)
    return Identity()


def _has_a_list_of_daemons() -> bool:
    return any(knob.value for knob in knobs.in_files(["ALLOW_DAEMON", "ALLOW_DAEMON_COLLECTOR"], "collector").values())


def _require(client: _Client, collector: list[str] | None, schedd: list[str] | None) -> None:
    if collector and (refusal := client.refusal(collector, "DAEMON")):
        raise HostError(f"the collector takes no ads: {refusal}")
    if schedd and (refusal := client.refusal(schedd, "READ")):
        raise HostError(f"the schedds cannot be read: {refusal}")


def _remote_schedd(pool: list[str]) -> list[str]:
    """One that the daemons can read. Only a central manager's cron jobs read any."""
    if not daemons.address_of("collector"):
        return []
    elsewhere = f'Machine != "{knobs.value_of("FULL_HOSTNAME")}"'
    addresses = run(["condor_status", *pool, "-schedd", "-constraint", elsewhere, "-af", "MyAddress"]).stdout.split()
    tried = (["-address", address] for address in addresses[:_SCHEDDS_TRIED])
    return next((schedd for schedd in tried if not _Client().refusal(schedd, "READ")), [])


def token_identity(supplied: str) -> str:
    return identity_of(supplied) or f"{program.USER}@{words(knobs.value_of('TRUST_DOMAIN'))[0]}"


def drop_in_with(identities: Sequence[str]) -> dict[str, object]:
    """As the role poolwatch_cron writes it, but for its comment."""
    return {
        "name": _DROP_IN,
        "daemon": "collector",
        "append": {"ALLOW_DAEMON_COLLECTOR": list(identities)},
        "falls_back_to": {"ALLOW_DAEMON_COLLECTOR": "ALLOW_DAEMON"},
    }


def admitted() -> list[str]:
    """The identities that poolwatch's drop-in has this host's collector admit."""
    texts = (files.read(directory / _DROP_IN) or "" for directory in knobs.drop_in_directories())
    return [word for text in texts for _, line in drop_in_text.assignments(text) for word in words(line) if "@" in word]


def _token(supplied: str) -> str:
    if supplied:
        return supplied
    signed = run(["condor_token_create", "-identity", token_identity(""), "-lifetime", "300"])
    if token := signed.stdout if identity_of(signed.stdout) else files.read(program.TOKEN):
        return token
    raise HostError(f"this host cannot sign a token ({complaint(signed)}), and poolwatch_agent_token has none: give one")


@contextmanager
def _holding(token: str) -> Iterator[dict[str, str]]:
    """The environment in which root has this token and no other credential."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "token").touch(0o600)
        Path(directory, "token").write_text(token.strip() + "\n")
        places = {f"_CONDOR_SEC_TOKEN_{place}": directory for place in ("DIRECTORY", "SYSTEM_DIRECTORY")}
        yield {**places, _METHODS: "IDTOKENS"}
