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
APPLY_JOB = "limits-apply"
CRON_DIR = Path("/etc/cron.d")


def release() -> str:
    """The version and content hash of a deployed copy; the bare version of any other."""
    stamp = Path(__file__).parent.parent / "RELEASE"
    return stamp.read_text().strip() if stamp.exists() else __version__
