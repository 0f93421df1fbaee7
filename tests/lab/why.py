"""Ask `poolwatch why`, and follow its fixes as they are printed."""

from . import jobs
from .waiting import wait_for

HURRIED = "PERIODIC_EXPR_INTERVAL = 1\nPERIODIC_EXPR_TIMESLICE = 1\n"


def causes(user, words=""):
    return user.json(f"poolwatch why --json {words}")["causes"]


def cause_of(user, words, kind, timeout=30):
    seen = []

    def found():
        seen[:] = causes(user, words)
        return len(seen) == 1 and seen[0]["kind"] == kind and seen[0]

    try:
        cause = wait_for(found, kind, timeout)
    except TimeoutError:
        raise AssertionError(
            f"{words} is not {kind}: {seen}\n{user.run(f'condor_q {words} -af:j JobStatus')}"
        ) from None
    print(user.run(f"poolwatch why {words}"), end="\n\n")
    return cause


def follow(user, cause):
    assert cause["commands"] == cause["fix"].split("\n")[1:] != []
    user.run("set -e\n" + "\n".join(cause["commands"]))


def succeeds(user, *clusters):
    try:
        return all(jobs.finished(user, f"{cluster}.0", timeout=40).get("ExitCode") == 0 for cluster in clusters)
    except TimeoutError:
        named = " ".join(map(str, clusters))
        raise AssertionError(user.run(f"poolwatch why {named}; tail -30 /var/log/condor/SchedLog")) from None


def script(user, path, text, **commands):
    user.run(f"mkdir -p why; cat > why/{path}; chmod 755 why/{path}", text)
    return {"executable": f"why/{path}", "transfer_executable": "true", "arguments": "", **commands}
