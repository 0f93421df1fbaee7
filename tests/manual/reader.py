"""Type the manual's commands into the demo's pool, page by page."""

from concurrent.futures import ThreadPoolExecutor

from lab import ansible, puppet, scene
from lab.meddling import cron_hurried, reconfigure
from lab.pool import Shell

from . import pages, transcripts

# The first submits the DAG that others report on. The last two take poolwatch off the pool.
FIRST, LAST = "dags.md", ("tutorial.md", "puppet.md")


def typed(command):
    """Its output. It must exit as the page says, and print something if the page shows something."""
    status, output = scene.typed(command.prompt, command.text)
    assert status in command.statuses, f"{command.prompt} {command.text} exited {status}:\n{output[-3000:]}"
    assert output.strip() or not command.shown, f"{command.prompt} {command.text} printed nothing"
    return output


def hand_to_puppet():
    def apply(host):
        puppet.apply(host)
        host.run("condor_reconfig")
        reconfigure(host)

    ansible.command("ansible-playbook", "-i", scene.INVENTORY, "playbooks/remove.yml").checked()
    with ThreadPoolExecutor() as each:
        list(each.map(apply, map(Shell, ("cm", "ap1", "ep1"))))


def of_hosts(run=typed):
    """On a pool that has just booted. Yields each page with its new text, but for those that run playbooks last."""
    scene.deploy()
    scene.start()
    for page in sorted((each for each in pages() if each.name not in LAST), key=lambda each: each.name != FIRST):
        yield page, transcripts.rewritten(page.read_text(), run)
        if page.name == FIRST:
            scene.settle()


def of_the_controller(run=typed):
    """After `of_hosts`."""
    with cron_hurried(*scene.MANAGERS, and_accounts=True):
        for page in sorted((each for each in pages() if each.name in LAST), key=lambda each: LAST.index(each.name)):
            if page.name == "puppet.md":
                hand_to_puppet()
            yield page, transcripts.rewritten(page.read_text(), run)
