"""The roles, their specs, the modules' documentation and the manual agree."""

import ast
import importlib
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml

import variables_page
from poolwatch.ads import settings

ROOT = Path(__file__).parents[2]


def defaults_of(role):
    return yaml.safe_load((role / "defaults/main.yml").read_text())


@pytest.mark.parametrize("role", variables_page.ROLES, ids=lambda role: role.name)
def test_defaults_are_those_of_the_argument_spec(role):
    assert defaults_of(role) == {name: option["default"] for name, option in variables_page.options_of(role).items()}


def test_the_variables_page_is_current():
    assert (ROOT / "docs/variables.md").read_text() == variables_page.page(), "run `make docs`"


def test_the_program_has_the_roles_defaults():
    defaults = defaults_of(ROOT / "roles/poolwatch_ads")
    passed = yaml.safe_load((ROOT / "roles/poolwatch_ads/vars/main.yml").read_text())["__poolwatch_ads_settings"]
    assert settings.parse({name: defaults[f"poolwatch_ads_{name}"] for name in passed}) == settings.parse({})


@pytest.mark.parametrize("path", sorted(ROOT.glob("library/*.py")), ids=lambda path: path.stem)
def test_a_module_documents_the_options_that_it_takes(path, monkeypatch):
    module = importlib.import_module(f"plugins.modules.{path.stem}")
    documented = yaml.safe_load(module.DOCUMENTATION)["options"]
    assert yaml.safe_load(module.EXAMPLES)
    assert yaml.safe_load(module.RETURN)
    if not any(isinstance(node, ast.FunctionDef) for node in ast.parse(path.read_text()).body):
        assert (ROOT / "action_plugins" / path.name).exists()
        return
    taken = {}
    monkeypatch.setattr(
        module, "AnsibleModule", lambda options, **_: taken.update(options) or MagicMock(params={"step": "compare"})
    )
    monkeypatch.setattr(module, "finish", lambda *_: None)
    module.main()

    def essence(options):
        keys = ("type", "default", "required", "choices", "elements")
        return {name: {key: option.get(key) for key in keys} for name, option in options.items()}

    assert essence(taken) == essence(documented)
