"""The roles, their specs, the modules' documentation and the manual agree."""

import ast
import importlib
import re
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml

import manual
import variables_page
from plugins.action import poolwatch_plan as plan
from poolwatch.ads import settings as ads
from poolwatch.limits import settings as limits
from poolwatch.load import settings as load

ROOT = Path(__file__).parents[2]
PARSERS = {"ads": ads.parse, "jobs": load.parse, "limits": limits.parse}


def defaults_of(role):
    return yaml.safe_load((role / "defaults/main.yml").read_text())


@pytest.mark.parametrize("role", variables_page.ROLES, ids=lambda role: role.name)
def test_defaults_are_those_of_the_argument_spec(role):
    assert defaults_of(role) == {name: option["default"] for name, option in variables_page.options_of(role).items()}


def test_the_variables_page_is_current():
    assert (ROOT / "docs/variables.md").read_text() == variables_page.page(), "run `make docs`"


def settings_from(variables, role):
    """As the role hands them to the program."""
    passed = {
        "ads": "__poolwatch_ads_settings",
        "jobs": "__poolwatch_jobs_settings",
        "limits": "__poolwatch_limits_own",
    }
    names = yaml.safe_load((ROOT / f"roles/poolwatch_{role}/vars/main.yml").read_text())[passed[role]]
    return PARSERS[role]({name: variables[f"poolwatch_{role}_{name}"] for name in names})


@pytest.mark.parametrize("role", PARSERS)
def test_the_program_has_the_roles_defaults(role):
    assert settings_from(defaults_of(ROOT / f"roles/poolwatch_{role}"), role) == PARSERS[role]({})


def example_inventory():
    """With its optional lines switched on."""
    text = (ROOT / "inventory/example/group_vars/all.yml").read_text()
    return re.sub(r"^# (poolwatch_|  - )", r"\1", text, flags=re.MULTILINE)


@pytest.mark.parametrize("text", [*manual.blocks("yaml"), example_inventory()], ids=lambda text: text.split()[0])
def test_the_manuals_variables_are_accepted_and_have_an_effect(text):
    given, defaults = plan.checked(yaml.safe_load(text), plan.specs()), plan.checked({}, plan.specs())
    parsed = [[settings_from(variables, role) for role in PARSERS] for variables in (given, defaults)]
    assert parsed[0] != parsed[1] or given["poolwatch_puppet_mode"] != "report"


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
    stand_in = MagicMock(params={"step": "compare"})
    monkeypatch.setattr(module, "AnsibleModule", lambda options, **_: taken.update(options) or stand_in)
    monkeypatch.setattr(module, "finish", lambda *_: None)
    module.main()

    def essence(options):
        keys = ("type", "default", "required", "choices", "elements")
        return {name: {key: option.get(key) for key in keys} for name, option in options.items()}

    assert essence(taken) == essence(documented)
