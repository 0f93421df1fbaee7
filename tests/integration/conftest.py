"""The pool that these tests share. With LAB_REUSE=1 they use the full pool that is running, and leave it up."""

import os
from types import SimpleNamespace

import pytest

from lab import ansible, cgroups, execute_points, jobs, pool, sites, topology
from lab.meddling import forget_gaps, keep_bytecode
from lab.pool import Shell

HOSTS = SimpleNamespace(**{host.name: Shell(host.name) for host in topology.FULL})
REUSE = bool(os.environ.get("LAB_REUSE"))
MANAGED = set(vars(HOSTS)) - {"ce1"}
ansible.changed.update(MANAGED)

# The first leaves the pool that the others share. The others here replace it, and end it.
PLACES = {
    "test_first_deploy": -1,
    "test_manual": 1,
    "test_puppet": 2,
    "test_other_sites": 3,
    "test_upgrade": 4,
    "test_lab": 5,
}


def pytest_collection_modifyitems(items):
    def place(item):
        shares_the_pool = item.path.stem == "test_lab" and "hosts" in item.fixturenames
        return 0 if shares_the_pool or item.path.parent.name != "integration" else PLACES.get(item.path.stem, 0)

    items.sort(key=place)


@pytest.fixture(scope="session")
def lab():
    if pool.keeper_pid() and not REUSE:
        pytest.exit("a test pool is already running: end it with `make down`, or set LAB_REUSE=1")
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("PYTHONPATH", str(topology.STARTUP), prepend=os.pathsep)
        yield
    if not REUSE:
        pool.down()


def boot(site=sites.USUAL, full=True):
    pool.down()
    ansible.changed.update(MANAGED)
    pool.up(full=full, owner=None if REUSE else os.getpid(), site=site)
    for host in topology.hosts(full):
        keep_bytecode(Shell(host.name))


@pytest.fixture(scope="module")
def fresh(lab):
    """A pool that poolwatch has never touched."""
    boot()
    return HOSTS


@pytest.fixture(scope="module")
def other_site(lab):
    """Boots a small pool of the given site in place of the full one."""
    yield lambda site: boot(site, full=False) or SimpleNamespace(**vars(HOSTS))
    if not REUSE:
        pool.down()


@pytest.fixture(scope="module")
def hosts(lab):
    """A pool with empty queues, on which site.yml has run with the lab's inventory."""
    if not pool.keeper_pid():
        boot()
    if ansible.changed:
        ansible.deploy(f"--limit={','.join(ansible.changed & MANAGED)}").checked()
        ansible.changed.clear()
    jobs.clear(HOSTS.ap1, HOSTS.ap2, HOSTS.ce1)
    forget_gaps(HOSTS.ap1)
    forget_gaps(HOSTS.ap2)
    return HOSTS


@pytest.fixture
def queues(hosts):
    """The pool, with the test's jobs removed afterwards."""
    yield hosts
    jobs.clear(hosts.ap1, hosts.ap2, hosts.ce1)


def _enforcing(hosts, switched_on):
    if reason := cgroups.why_not_enforced():
        pytest.skip(reason)
    with switched_on(hosts) as requirements:
        yield requirements


@pytest.fixture
def enforced(queues):
    """The `requirements` of a job that is to run in a cgroup, where HTCondor 23.9 kills it at its request."""
    yield from _enforcing(queues, execute_points.with_cgroups)


@pytest.fixture
def enforced_on_25(queues):
    """The same under HTCondor 25. Submit such a job on ap2."""
    yield from _enforcing(queues, execute_points.with_cgroups_on_25)
