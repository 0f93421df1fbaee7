"""The manual's and the demo's commands on hosts, as they are printed, on the demo's pool. The tests run in order."""

import re

import pytest

import manual
from lab import demo, scene
from manual import reader, transcripts


def on_a_host(command):
    return None if command.is_on_the_controller else reader.typed(command)


@pytest.fixture(scope="module")
def pages(fresh):
    return dict(reader.of_hosts(on_a_host))


def test_each_command_on_a_host_exits_as_the_manual_says_and_has_its_headings(pages):
    def headings(text):
        """The lines that are all in capitals."""
        shown = "".join(command.shown or "" for command in transcripts.commands(text))
        return {word for line in re.findall(r"(?m)^ *[A-Z][A-Z_ -]+$", shown) for word in line.split()}

    assert sum(len(transcripts.commands(text)) for text in pages.values()) > 30
    assert {page.name: headings(text) for page, text in pages.items()} == {
        page.name: headings(page.read_text()) for page in pages
    }


def test_the_demo_has_something_to_show_for_each_question(pages, capsys):
    for line in demo.TOUR.values():
        demo.show(line)
    shown = capsys.readouterr().out
    for said in (
        "condor_release",
        "idle_cores",
        "request_memory =",
        "unknown option --fats",
        "exit code 127",
        "matlab",
    ):
        assert said in shown


def test_the_reference_has_every_attribute_of_the_ads(pages):
    cm, reference = scene.MANAGERS[0], (manual.ROOT / "docs/ad-reference.md").read_text()
    ads = cm.json("condor_status -pool cm -any -json -constraint 'isString(PoolwatchPublisher)'")
    of_the_collector = re.compile("Authenticat.*|LastHeardFrom|MyAddress|TargetType|Updates.*")
    named = {name for ad in ads for name in (*ad, ad["MyType"]) if not of_the_collector.fullmatch(name)}
    assert len({ad["MyType"] for ad in ads}) >= 8
    assert {name for name in named if f"`{re.sub('Last(Day|Week)$', '', name)}`" not in reference} == set()
