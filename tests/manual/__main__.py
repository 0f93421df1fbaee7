"""make manual: run the commands of the manual in a new pool, and write its output and the pictures into the pages."""

import os
import tempfile
from pathlib import Path

from lab import browser, pool, scene

from . import ROOT, reader

PICTURES = {
    "dag-report.png": "poolwatch dag report workflow.dag",
    "usage.png": "poolwatch usage --file saved.long",
}


def typed(command):
    """A playbook whose output no page shows would only wait for cron. The integration tests run those."""
    return None if command.is_on_the_controller and command.shown is None else reader.typed(command)


def write(pages):
    for page, text in pages:
        print(page.relative_to(ROOT), flush=True)
        page.write_text(text)


def take_pictures():
    with browser.chromium() as driver, tempfile.TemporaryDirectory() as directory:
        for name, command in PICTURES.items():
            page = Path(directory, "page.html")
            page.write_text(scene.ALICE.run(f"cd {scene.WORK}; {command} --html page.html >/dev/null; cat page.html"))
            browser.set_width(driver, 1100)
            driver.get(page.as_uri())
            driver.save_screenshot(ROOT / "docs" / name)


def main():
    pool.down()
    pool.up(full=True, owner=os.getpid())
    try:
        write(reader.of_hosts(typed))
        take_pictures()
        write(reader.of_the_controller())
    finally:
        pool.down()


if __name__ == "__main__":
    main()
