"""The plugins lean only on what Ansible documents, and leave the controller's imports as they are."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import plugins

ROOT = Path(plugins.__file__).parents[1]
SOURCES = sorted(ROOT.glob("plugins/**/*.py"))

# Ansible's guide to action plugins and its porting guides teach these, despite their underscores.
DOCUMENTED = {"_task", "_templar", "_execute_module"}


def private_names(source):
    """Those that it takes from elsewhere, and those that it sets on a class of Ansible's."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"}
    names = {node.attr for node in attributes} - own
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            dotted = (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names)
            names |= {part for name in dotted for part in name.split(".")}
        elif isinstance(node, ast.ClassDef) and any("Action" in ast.unparse(base) for base in node.bases):
            names |= {ast.unparse(each.targets[0]) for each in node.body if isinstance(each, ast.Assign)}
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr", "hasattr"):
            names.add(str(getattr(node.args[1], "value", "")))
    return {name for name in names if name.startswith("_") and not name.endswith("__")} - DOCUMENTED


@pytest.mark.parametrize(
    "source",
    [
        "self._task._private('tags')",
        "getattr(self._task, '_private')",
        "from ansible._private import name",
        "from ansible.utils import _private",
        "class ActionModule(ActionBase): _private = False",
    ],
)
def test_a_private_name_is_found(source):
    assert private_names(source) == {"_private"}


def test_no_plugin_uses_a_private_name():
    named_tuples = {"_asdict", "_replace", "_fields"}
    found = {path.name: names for path in SOURCES if (names := private_names(path.read_text()) - named_tuples)}
    assert (len(SOURCES) > 50, found) == (True, {})


def test_a_checkouts_action_plugins_load_with_nothing_installed_and_leave_the_path_alone(tmp_path):
    loads = (
        "import json, runpy, sys, ansible.plugins.action; before = sys.path[:]\n"
        "for path in sys.argv[1:]: runpy.run_path(path)['ActionModule']\n"
        "print(json.dumps([sys.path == before, 'plugins' in sys.modules, sys.modules['poolwatch'].__file__]))"
    )
    command = [sys.executable, "-I", "-c", loads, *ROOT.glob("action_plugins/*.py")]
    printed = subprocess.check_output(command, cwd=tmp_path, env={"HOME": os.fspath(tmp_path)})
    assert json.loads(printed) == [True, False, str(ROOT / "src/poolwatch/__init__.py")]


def test_an_installed_collection_makes_a_plan(tmp_path):
    for part in ("meta", "plugins", "roles", "src"):
        shutil.copytree(ROOT / part, tmp_path / "ansible_collections/poolwatch/htcondor" / part)
    task = {"poolwatch.htcondor.poolwatch_plan": {"roles": ["jobs"]}}
    (tmp_path / "plan.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    env = {"HOME": str(tmp_path), "ANSIBLE_COLLECTIONS_PATH": str(tmp_path), "LC_ALL": "C.UTF-8"}
    command = [sys.executable, "-I", "-m", "ansible", "playbook", "-v", "plan.yml"]
    done = subprocess.run(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, "99_poolwatch-dag.conf" in done.stdout) == (0, True), done.stdout + done.stderr
