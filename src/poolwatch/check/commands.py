"""Mistakes that condor_submit lets through: a misspelt command, and a request that lacks its unit."""

from __future__ import annotations

from collections.abc import Callable, Collection

from poolwatch.check.description import Description
from poolwatch.check.findings import Findings
from poolwatch.condor import clauses
from poolwatch.condor.clauses import AdText
from poolwatch.spelling import is_one_slip

# Gives those that some machine has, in lower case.
Resources = Callable[[], Collection[str]]

# Those that people write most. Whether a name is a command at all is for condor_submit to say.
_COMMON = """
accounting_group accounting_group_user allowed_execute_duration allowed_job_duration arguments batch_name
checkpoint_exit_code concurrency_limits container_image docker_image environment error executable getenv
gpus_minimum_capability gpus_minimum_memory initialdir input log machine_count max_retries notification notify_user
on_exit_hold on_exit_remove output output_destination periodic_hold periodic_release periodic_remove
preserve_relative_paths priority request_cpus request_disk request_gpus request_memory require_gpus requirements
should_transfer_files stream_error stream_output transfer_executable transfer_input_files transfer_output_files
transfer_output_remaps universe when_to_transfer_output
""".split()  # noqa: SIM905
_IN_OTHER_WORDS = {
    **dict.fromkeys(["request_mem", "request_ram"], "request_memory"),
    **dict.fromkeys(["request_cores", "request_core"], "request_cpus"),
    **dict.fromkeys(["transfer_inputs", "transfer_files_input"], "transfer_input_files"),
    "transfer_outputs": "transfer_output_files",
}

# A shorter name, such as inputs or logs, may well be a macro that is no longer used.
_SHORTEST = 7

# With no unit: what the unit is, and up to which figure nobody means that.
_UNITS = {"memory": ("MB", 16), "disk": ("KB", 512)}


def meant(name: str) -> str | None:
    def bare(word: str) -> str:
        return word.replace("_", "")

    if name in _COMMON:
        return None
    is_near = (
        each
        for each in _COMMON
        if bare(name) == bare(each) or (is_one_slip(name, each) and (len(each) >= _SHORTEST or len(name) <= len(each)))
    )
    return _IN_OTHER_WORDS.get(name) or next(is_near, None)


def misspelt(description: Description, unused: Collection[str], resources: Resources, findings: Findings) -> list[str]:
    """A misspelt request is not unused: condor_submit takes it for a resource of the site's own."""
    text = "\n".join(description.lines).lower()
    doubtful = [name for name in description.values if name in unused or name.startswith("request_")]
    found = [name for name in doubtful if meant(name) and f"({name}" not in text]
    found = [name for name in found if name in unused or name.removeprefix("request_") not in resources()]
    for name in found:
        is_a_request = name.startswith("request_") and name not in unused
        effect = "takes it for a resource that no machine has" if is_a_request else "ignores it"
        explanation = f"{name} is no submit command, and condor_submit {effect}."
        findings.add("misspelt_command", explanation, f"If you meant `{meant(name)}`, write that.", name, jobs=0)
    return found


def bare_request(description: Description, job: AdText, resource: str) -> int | None:
    """The job's request, if it was written with no unit."""
    asked = job.get(f"request{resource}", "")
    written = map(description.expanded, description.values.get(f"request_{resource}", ()))
    return int(asked) if asked.isdecimal() and asked in (each and each.strip() for each in written) else None


def too_small(description: Description, job: AdText, findings: Findings) -> None:
    inputs = clauses.number(job.get("transferinputsizemb")) or 0
    for resource, (unit, most) in _UNITS.items():
        asked = bare_request(description, job, resource)
        if asked and (asked <= most or (resource == "disk" and inputs > 1 and asked / 1024 < inputs - 1)):
            line = f"request_{resource} = {asked}"
            larger = "G" if resource == "memory" or asked < 100 else "M"
            findings.add(
                "missing_unit",
                f"`{line}` has no unit, so it means {asked:,} {unit}. A job that uses more may be held.",
                f"Write `{line}{larger}` if you meant {larger}B, or else `{line}{unit[0]}`.",
                resource,
            )
