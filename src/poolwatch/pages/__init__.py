"""What the HTML reports share. A page builds itself from its data, as text, so that no name can become markup."""

from __future__ import annotations

import html
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from poolwatch import ending
from poolwatch.errors import PoolwatchError

_SHARED = Path(__file__).parent
_DOCUMENT = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'{scripts}">
<title>{title} · poolwatch</title>
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
"""


def document(folder: Path, title: str, body: str, has_script: bool = False) -> str:
    """A page with the folder's page.css, which can load nothing."""
    scripts = "; script-src 'unsafe-inline'" if has_script else ""
    style = _text(_SHARED / "base.css", folder / "page.css")
    return _DOCUMENT.format(scripts=scripts, title=html.escape(title), style=style, body=body)


def assembled(folder: Path, title: str, data: object) -> str:
    """From the folder's page.html, page.css and page.js."""
    markup = _text(folder / "page.html").replace("@TITLE@", html.escape(title))
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    script = _text(_SHARED / "charts.js", folder / "page.js")
    body = f'{markup}<script id="data" type="application/json">{embedded}</script>\n<script>{script}</script>'
    return document(folder, title, body, has_script=True)


def _text(*paths: Path) -> str:
    return "".join(path.read_text("utf-8") for path in paths)


def check_name(path: Path | None, example: str, source: Path | None = None) -> None:
    """A page goes over nothing but another page: the name may be a slip for one of the user's own files."""
    if path and (path == source or not _may_write(path)):
        raise PoolwatchError(f"the page would overwrite {path}: give --html another name, such as {example}")


def _may_write(path: Path) -> bool:
    if not path.is_file():
        return True
    with path.open("rb") as file:
        return file.read(15).lower() in (b"", b"<!doctype html>")


def write(path: Path, page: str) -> None:
    """An earlier page stays as it is unless the new one can be written whole."""
    content = page.encode("utf-8", "replace")
    try:
        if path.exists() and not path.is_file():  # such as a pipe
            path.write_bytes(content)
        elif path.exists() and not _is_replaceable(path.resolve()):
            _overwrite(path, content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PoolwatchError(
            f"cannot write {path} ({error.strerror}): mend that, or give --html another name"
        ) from None


def _is_replaceable(path: Path) -> bool:
    """By a new file that is the same to everyone who uses this one."""
    found = path.stat()
    is_own = found.st_uid == os.geteuid() and found.st_nlink == 1
    return is_own and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _replace(path: Path, content: bytes) -> None:
    with ending.scratch(path.with_name(f".poolwatch-{os.urandom(6).hex()}")) as scratch:
        with scratch.open("xb") as file:
            with suppress(OSError):  # there is no earlier page, or the file system has no such thing
                shutil.copystat(path, scratch)
                os.chown(scratch, -1, path.stat().st_gid)
            file.write(content)
            file.flush()
            os.fsync(file)  # a file server may tell of a full disk only now
        scratch.replace(path)


def _overwrite(path: Path, content: bytes) -> None:
    """The part beyond the earlier page comes first, since that is what needs room."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(content[size:])
            file.flush()
            os.fsync(file)
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as page:
        page.write(content)
        page.truncate()
