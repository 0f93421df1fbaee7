"""The manual's links, its generated pages, and the examples of --help."""

import re
import shlex

import pytest
import yaml

import manual
from manual import commands, transcripts, variables
from plugins.plugin_utils import variables as role_variables
from poolwatch import cli, cron_jobs
from poolwatch.cli import examples
from poolwatch.cli.parser import parser_for

READMES = sorted(manual.ROOT.glob("roles/*/README.md"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*manual.pages(), *READMES], ids=lambda page: f"{page.parent.name}/{page.name}")
def test_each_link_leads_somewhere_and_each_command_shows_its_output(page):
    def is_broken(path, anchor):
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors_of(target))

    assert [link for link in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()) if is_broken(*link)] == []
    assert [each.text for each in transcripts.commands(page.read_text()) if each.shown == ""] == [], "run `make manual`"


def test_no_sentence_follows_a_fence_on_its_line():
    """Markdown would take the rest of the page for code."""
    assert [line for page in manual.pages() for line in re.findall(r"(?m)^ *```\w*[^\w\n].*", page.read_text())] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in manual.pages()[1:] if f"{page.name}" not in manual.pages()[0].read_text()] == []


@pytest.mark.parametrize("module", [commands, variables], ids=lambda module: module.__name__)
def test_a_generated_page_is_current(module):
    page = manual.ROOT / "docs" / f"{module.__name__.partition('.')[2]}.md"
    assert page.read_text() == module.page(), "run `make docs`"


def test_the_help_of_each_command_has_an_example_that_parses():
    starts = [["--help"], ["account", "copy"], *([job, "publish", "--help"] for job in cron_jobs.declared())]
    for parser in (each for words in starts for each in parser_for(words).and_below()):
        assert "\nexamples:\n  poolwatch " in parser.format_help(), parser.prog
        for words in (shlex.split(line, comments=True)[1:] for line in examples.of(parser.path)):
            assert words[0] in ("help", "--version") or cli._parse(words).run


@pytest.mark.parametrize("role", variables.ROLES, ids=lambda role: role.name)
def test_the_example_in_a_roles_readme_is_accepted(role):
    ((play,),) = map(yaml.safe_load, re.findall(r"(?ms)^```yaml\n(.*?)^```", (role / "README.md").read_text()))
    assert play["roles"] == [f"poolwatch.htcondor.{role.name}"]
    given = {name: "true" if "group_names" in str(value) else value for name, value in play["vars"].items()}
    assert role_variables.checked(given).given.keys() <= variables.options_of(role).keys()


def test_only_the_output_in_a_page_is_rewritten():
    page = "Text\n<!-- head=1 tail=1 -->\n```console\nal@ap$ seq 5\nold\nroot@cm# kept\nold\n```\n```sh\npoolwatch x\nmake y\n```\n"
    typed = []
    new = transcripts.rewritten(
        page, lambda each: typed.append(each.text) or ("1\n2\n3\n4\n5" if "seq" in each.text else None)
    )
    assert (typed, new) == (["seq 5", "kept", "poolwatch x"], page.replace("seq 5\nold", "seq 5\n1\n...\n5"))
