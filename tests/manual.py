"""The examples in the README and the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    fenced = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [block for page in pages for block in fenced.findall(page.read_text())]


def commands(*programs):
    lines = (line for block in blocks("sh") for line in block.splitlines())
    return list(dict.fromkeys(line for line in lines if line.startswith(programs)))
