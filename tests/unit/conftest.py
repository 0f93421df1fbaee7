import json
import os

import pytest
from hypothesis import settings

from poolwatch.cli import main

os.environ["CONDOR_CONFIG"] = "ONLY_ENV"  # the bindings parse expressions here, and reach no daemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def usage(tmp_path, capsys):
    """Runs `poolwatch usage` on saved text, or on a tuple of texts."""

    def run(saved, *options, form="--json"):
        texts = saved if isinstance(saved, tuple) else (saved,)
        paths = [tmp_path / f"saved{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        status = main(["usage", *(f"--file={path}" for path in paths), *options, *[form] * bool(form)])
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if form == "--json" else out

    return run
