"""Every role, variable, tag, playbook, module and option of each release is still there, and means the same."""

import ast
import re

import pytest
import yaml

import releases
from manual import variables as variables_page
from releases import ROOT


@pytest.fixture(scope="module", params=releases.RELEASES)
def release(request, tmp_path_factory):
    return releases.unpacked(tmp_path_factory.mktemp("release"), request.param)


def essence(options):
    for name, option in options.items():
        yield name, *(str(option.get(key)) for key in ("type", "elements", "default", "required"))
        yield from ((name, choice) for choice in option.get("choices", []))


def variables(root):
    roles = [specs.parents[1] for specs in root.glob("roles/*/meta/argument_specs.yml")]
    return {(role.name, *each) for role in roles for each in essence(variables_page.options_of(role))}


def modules(root):
    for path in root.glob("library/*.py"):
        assigned = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign)]
        texts = {node.targets[0].id: node.value for node in assigned if isinstance(node.targets[0], ast.Name)}
        yield from ((path.stem, *each) for each in essence(yaml.safe_load(texts["DOCUMENTATION"].value)["options"]))
        yield from ((path.stem, "returns", key) for key in yaml.safe_load(texts["RETURN"].value))


def tags(root):
    text = "".join(path.read_text() for part in ("playbooks", "roles") for path in (root / part).rglob("*.yml"))
    return {tag for listed in re.findall(r"tags: \[(.*?)\]", text) for tag in listed.split(", ")}


def playbooks(root):
    return {path.relative_to(root) for path in (root / "site.yml", *root.glob("playbooks/*.yml")) if path.exists()}


@pytest.mark.parametrize("names", [variables, modules, tags, playbooks])
def test_nothing_is_gone_or_changed(release, names):
    before = set(names(release))
    assert (len(before) > 5, before - set(names(ROOT))) == (True, set())
