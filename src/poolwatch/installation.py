"""Where the roles put things on a host."""

from __future__ import annotations

from pathlib import Path

from poolwatch import __version__

USER = "poolwatch"
CONFIG_DIR = Path("/etc/poolwatch")
TOKEN_DIR = CONFIG_DIR / "tokens.d"
STATE_DIR = Path("/var/lib/poolwatch")
# Root's, so that the user poolwatch cannot change HTCondor's configuration.
ADMIN_DIR = Path("/var/lib/poolwatch-admin")
# It outlasts a removal of poolwatch.
ACCOUNTS = Path("/var/lib/poolwatch-accounts/accounts.sqlite")
# The cron jobs that have no heartbeat.
APPLY_JOB, ACCOUNT_JOB = "limits-apply", "account"
LIMITS_FILE = ADMIN_DIR / "limits.conf"
LIMITS_DROP_IN = "99_poolwatch-limits.conf"  # the negotiator's, which includes that file
CRON_DIR = Path("/etc/cron.d")


def release() -> str:
    """The version and content hash of a deployed copy; the bare version of any other."""
    stamp = Path(__file__).parent.parent / "RELEASE"
    return stamp.read_text().strip() if stamp.exists() else __version__
