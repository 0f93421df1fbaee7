"""The roles, their specs, the modules' documentation and the manual agree."""

import ast
import importlib
import re
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml

import manual
import poolwatch
from manual import variables as variables_page
from plugins.plugin_utils import variables

ROOT = Path(__file__).parents[3]


def defaults_of(role):
    return yaml.safe_load((role / "defaults/main.yml").read_text())


@pytest.mark.parametrize("role", variables_page.ROLES, ids=lambda role: role.name)
def test_defaults_are_those_of_the_argument_spec(role):
    options = variables_page.options_of(role)
    assert defaults_of(role) == {name: option["default"] for name, option in options.items() if "default" in option}


def settings_of(name, given):
    """As the plan hands them to the program."""
    job, checked = variables.CRON_JOBS[name], variables.checked(given)
    has_own = job.settings != ("interval_minutes",)
    parse = importlib.import_module(f"poolwatch.{name}.settings" if has_own else "poolwatch.interval_settings").parse
    return parse({key: checked.as_typed(f"poolwatch_{job.role}_{key}") for key in job.settings}), parse


@pytest.mark.parametrize("name", variables.CRON_JOBS)
def test_the_program_has_the_roles_defaults(name):
    of_role, parse = settings_of(name, {})
    assert of_role == parse({})


def example_inventory():
    """With its optional lines switched on."""
    text = (ROOT / "inventory/example/group_vars/all.yml").read_text()
    return re.sub(r"^# (poolwatch_|  - )", r"\1", text, flags=re.MULTILINE)


def effect_of(given):
    """Every job's settings as the program reads them, and the other variables as the plan does."""
    of_jobs = {f"poolwatch_{job.role}_{key}" for job in variables.CRON_JOBS.values() for key in job.settings}
    others = {name: value for name, value in variables.checked(given).valid.items() if name not in of_jobs}
    return [settings_of(name, given)[0] for name in variables.CRON_JOBS], others


@pytest.mark.parametrize("text", [*manual.blocks("yaml"), example_inventory()], ids=lambda text: text.split()[0])
def test_each_variable_in_the_manuals_examples_is_accepted_and_has_an_effect(text):
    given = yaml.safe_load(text)
    without = {name: {other: value for other, value in given.items() if other != name} for name in given}
    assert [name for name in given if effect_of(without[name]) == effect_of(given)] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("library/*.py")), ids=lambda path: path.stem)
def test_a_module_documents_the_options_that_it_takes(path, monkeypatch):
    module = importlib.import_module(f"plugins.modules.{path.stem}")
    documented = yaml.safe_load(module.DOCUMENTATION)["options"]
    for task in yaml.safe_load(module.EXAMPLES):
        example = task[f"poolwatch.htcondor.{path.stem}"] or {}
        required = {name for name, option in documented.items() if option.get("required")} - {"archive"}
        assert required <= set(example) <= set(documented)
    assert {"description", "type", "returned"} <= set.intersection(*map(set, yaml.safe_load(module.RETURN).values()))
    assert yaml.safe_load(module.DOCUMENTATION)["version_added"] <= poolwatch.__version__
    if not any(isinstance(node, ast.FunctionDef) for node in ast.parse(path.read_text()).body):
        assert (ROOT / "action_plugins" / path.name).exists()
        return
    taken = {}
    stand_in = MagicMock(params={"step": "compare", "verify": False})
    monkeypatch.setattr(module, "AnsibleModule", lambda options, **_: taken.update(options) or stand_in)
    monkeypatch.setattr(module, "finish", lambda *_: None)
    module.main()

    def essence(options):
        keys = ("type", "default", "required", "choices", "elements")
        return {name: {key: option.get(key) for key in keys} for name, option in options.items()}

    assert essence(taken) == essence(documented)
