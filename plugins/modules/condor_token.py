#!/usr/bin/python
"""Give a user an IDTOKEN with which to publish ads."""

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_token
short_description: Give a user an IDTOKEN with which to publish ads
description:
  - Installs O(token), or signs one with this host's pool key for C(OWNER@TRUST_DOMAIN), limited to DAEMON and READ.
  - A token that it signed is kept for as long as this host's collector accepts it.
version_added: 0.1.0
author: poolwatch maintainers
attributes:
  check_mode: {description: Signs and writes nothing., support: full}
  diff_mode: {description: Shows the identity and never the token., support: full}
options:
  path:
    description: The token's file. Only O(owner) can read it.
    type: path
    required: true
  owner:
    description: The user who publishes.
    type: str
    required: true
  token:
    description: A token made elsewhere, for a host that has no signing key.
    type: str
  state:
    description: With V(absent), the file is removed.
    type: str
    choices: [present, absent]
    default: present
  deploy:
    description: The name under which the old state is noted for C(rollback.yml). Without it, nothing is noted.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: The publisher has a token
  poolwatch.htcondor.condor_token:
    path: /etc/poolwatch/tokens.d/poolwatch
    owner: poolwatch
"""

RETURN = r"""
identity:
  description: The identity that the collector must allow.
  type: str
  returned: success
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.condor import daemons, knobs
from ..module_utils.condor.syntax import InputError, words
from ..module_utils.condor.tokens import identity_of
from ..module_utils.host import files, journal
from ..module_utils.host.processes import HostError, account_of, complaint, run
from ..module_utils.host.results import finish


def is_rejected(owner: str, path: Path) -> bool:
    """True only if the collector answers, yet will not take the token as proof of identity."""
    address = daemons.address_of("collector")
    if not address:
        return False
    with_token = {
        "_CONDOR_SEC_TOKEN_DIRECTORY": str(path.parent),
        "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS",
        "_CONDOR_SEC_CLIENT_AUTHENTICATION": "REQUIRED",
    }
    ping = ["condor_ping", "-address", address, "READ"]
    return run(ping, user=owner, env=with_token).returncode != 0 and run(ping).returncode == 0


def sign(identity: str) -> str:
    done = run(["condor_token_create", "-identity", identity, "-authz", "DAEMON", "-authz", "READ"])
    if not identity_of(done.stdout):
        raise HostError(
            f"cannot sign a token on this host ({complaint(done)}): make one where the pool's key is, with"
            f" `condor_token_create -identity {identity} -authz DAEMON -authz READ`, and set poolwatch_agent_token"
        )
    return done.stdout.strip()


def converge(module: AnsibleModule) -> dict[str, Any]:
    path, owner = Path(module.params["path"]), module.params["owner"]
    supplied = (module.params["token"] or "").strip()
    current = (files.read(path) or "").strip()
    before = f"a token for {identity_of(current)}\n" if current else ""
    if module.params["state"] == "absent":
        if current and not module.check_mode:
            journal.note(module, path)
            path.unlink()
        return {"changed": bool(current), "identity": identity_of(current), "diff": files.diff(path, before, None)}
    identity = identity_of(supplied) if supplied else f"{owner}@{words(knobs.value_of('TRUST_DOMAIN'))[0]}"
    if not identity:
        raise InputError("the supplied token is not an IDTOKEN for one user@domain: give condor_token_create's output")
    in_order = files.is_owned_by(owner, path, 0o600) and (
        current == supplied if supplied else identity_of(current) == identity and not is_rejected(owner, path)
    )
    if not in_order and not module.check_mode:
        account = account_of(owner)
        token = supplied or sign(identity)
        journal.note(module, path)
        files.write(module, path, f"{token}\n", 0o600, (account.pw_uid, account.pw_gid))
    diff = files.diff(path, before, before if in_order else f"a new token for {identity}\n")
    return {"changed": not in_order, "identity": identity, "diff": diff}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "owner": {"type": "str", "required": True},
        "token": {"type": "str", "no_log": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "deploy": {"type": "str"},
    }
    finish(AnsibleModule(options, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
