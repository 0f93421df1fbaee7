"""The import rules of docs/architecture.md, and one version number."""

import ast
import graphlib
import re
import sys
from pathlib import Path

import pytest
import yaml

import poolwatch
from plugins.module_utils.condor import knobs
from poolwatch import cron_jobs
from poolwatch.condor import versions

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "src/poolwatch"
CAPABILITIES = {"dag", "why", "share", "check", "account", *cron_jobs.declared()}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module or ''}.{alias.name}" for alias in node.names)


def outside_names(path):
    return {name.split(".")[0] for name in imports_of(path)} - {""}


@pytest.mark.skipif(sys.version_info < (3, 10), reason="it needs the list of the standard library's modules")
def test_the_program_and_the_modules_need_only_the_standard_library():
    for path in PROGRAM.rglob("*.py"):
        allowed = {"htcondor2", "classad2"} if path == PROGRAM / "condor/bindings.py" else set()
        allowed |= {"jinja2"} if path == PROGRAM / "notify/templates.py" else set()
        assert outside_names(path) - sys.stdlib_module_names <= {"poolwatch", *allowed}, path
    for path in ROOT.glob("plugins/module*/**/*.py"):
        assert outside_names(path) - sys.stdlib_module_names <= {"ansible"}, path


def test_the_program_is_written_for_python_3_9():
    """Later parsers take an assignment as a bare index, even when told the version."""
    for path in PROGRAM.rglob("*.py"):
        assert ast.parse(path.read_text(), feature_version=(3, 9))
        assert not re.search(r"\w\[\w+ :=", path.read_text()), path


def test_each_part_imports_only_what_it_may():
    for path in PROGRAM.rglob("*.py"):
        part = path.relative_to(PROGRAM).parts[0]
        ours = {name.split(".")[1] for name in imports_of(path) if name.startswith("poolwatch.")}
        if part not in ("cli", "__main__.py"):
            assert not ours & ({*CAPABILITIES, "cli"} - {part}), path
        of_sampler = {name.split(".")[2] for name in imports_of(path) if name.startswith("poolwatch.sampler.")}
        assert of_sampler <= ({"layout"} if part in ("dag", "jobs") else set()), path
        if part != "condor":
            assert not any(name.startswith("poolwatch.condor.bindings") for name in imports_of(path)), path
        if part == "sampler":
            # collections is named only for mypy.
            assert outside_names(path) - {"collections"} <= {
                "os",
                "time",
                "select",
                "_socket",
                "_signal",
                "binascii",
                "zlib",
            }, path
            assert not any(name.startswith("...") for name in imports_of(path)), path


def test_jobs_is_the_only_way_to_a_jobs_ad_or_events():
    """`ads` only counts jobs, inside the schedd, with the bindings."""
    ways = {
        r'"condor_(q|history)"': {"jobs/sources/query.py"},
        r'"-since"\]?, (?!"--)|"-schedd"\]\n.*\n.*"Name"': {"jobs/sources/query.py", "jobs/sources/schedds.py"},
        r"htcondor2\.(Schedd|JobEventLog)": {"condor/schedd.py"},
        r"\\n\.\.\.\\n\"\)": {"jobs/sources/events.py"},
        r"JobSuccessExitCode ?[?\"]": {"jobs/outcome.py"},
        r"class \w*Selection": {"jobs/selection.py"},
    }
    texts = {str(path.relative_to(PROGRAM)): path.read_text() for path in PROGRAM.rglob("*.py")}
    assert {way: {name for name, text in texts.items() if re.search(way, text)} for way in ways} == ways


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count too, but not the command line's, which loads each command by its name."""
    modules = {".".join(path.relative_to(PROGRAM.parent).with_suffix("").parts): path for path in PROGRAM.rglob("*.py")}

    def imported(module):
        package = module.rpartition(".")[0]
        names = {re.sub(r"^\.+", f"{package}.", name) for name in imports_of(modules[module])}
        return {name if name in modules else name.rpartition(".")[0] for name in names} & modules.keys()

    graph = {module: imported(module) for module in modules}
    assert "poolwatch.jobs.sources.events" in graph["poolwatch.jobs.sources.files"]
    graphlib.TopologicalSorter(graph).prepare()


def test_playbooks_enter_a_role_only_by_its_main_tasks_and_no_plugin_runs_text_as_code():
    sources = [*ROOT.glob("playbooks/**/*.yml"), *ROOT.glob("roles/**/*.yml"), *ROOT.glob("plugins/**/*.py")]
    assert [path for path in sources if re.search(r"tasks_from|environment:\n|\bexec\(", path.read_text())] == []


def compares_a_version(source):
    """By its name, or against a literal such as (25, 2, 1) or "24.0". Python's own version is another matter."""
    named = re.compile(r"version(?!_info)|major|^\(2\d, \d+(, \d+)?\)$|^'2\d\.[\d.]*'$", re.IGNORECASE)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            is_ordered = any(isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) for op in node.ops)
            has_a_figure = any(re.match(r"[('\"]?\d", ast.unparse(side)) for side in sides)
            if (is_ordered or has_a_figure) and any(named.search(ast.unparse(side)) for side in sides):
                return True
        elif isinstance(node, ast.Call) and re.match(r"(versions\.)?Change\(\(", ast.unparse(node)):
            return True
    return False


@pytest.mark.parametrize(
    "source", ["version >= SINCE", "found < (25, 2, 1)", "major == 24", '"24.0" in text', 'Change((25, 1, 0), "x")']
)
def test_a_comparison_of_versions_is_recognized(source):
    assert compares_a_version(source)


def test_only_the_table_compares_htcondors_versions():
    sources = [*PROGRAM.rglob("*.py"), *ROOT.glob("plugins/**/*.py")]
    found = {str(path.relative_to(ROOT)) for path in sources if compares_a_version(path.read_text())}
    assert found == {"src/poolwatch/condor/versions.py", "plugins/module_utils/condor/knobs.py"}
    assert versions.OLDEST[:2] == knobs.OLDEST_CONDOR


def test_there_is_one_version_number():
    assert yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"] == poolwatch.__version__
    assert f"\n## {poolwatch.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
