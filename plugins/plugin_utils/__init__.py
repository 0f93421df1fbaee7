"""What the action plugins share. It runs on the controller, and may import the program's pure parts."""

from pathlib import Path

from .packages import register

ROOT = Path(__file__).resolve().parents[2]
register("poolwatch", ROOT / "src/poolwatch")
