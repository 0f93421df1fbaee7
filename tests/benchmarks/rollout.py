"""site.yml on converged execute points, against `puppet apply` of the same files."""

import json
import statistics
import tempfile
from pathlib import Path

from lab import ansible, puppet
from lab.meddling import CONFIG_D
from lab.pool import Shell

from .measuring import timed

VARIABLES = {"poolwatch_limits_volumes": [{"name": "scratch", "path": "/shared/volume1"}]}
ROUNDS = 5


def converge(count, scratch):
    """The hosts share two containers, each over a connection of its own."""
    hosts = {
        f"node{n}": {"ansible_host": f"ep{n % 2 + 1}", "ansible_ssh_extra_args": f"-o ControlPath={scratch}/{n}"}
        for n in range(count)
    }
    inventory = Path(scratch, "hosts.json")
    inventory.write_text(json.dumps({"condor_execute_points": {"hosts": hosts}}))
    run = ansible.playbook("site.yml", "-i", inventory, "--limit=node*", **VARIABLES).checked()
    assert not run.hosts_with("changed")


def main():
    ansible.deploy(**VARIABLES).checked()
    point = Shell("ep1")
    files = point.run(f"mkdir /srv/same; cp {CONFIG_D}/99_poolwatch* /srv/same; ls /srv/same").split()
    puppet.apply(point, "".join(f"file {{ '{CONFIG_D}/{name}': source => '/srv/same/{name}' }}\n" for name in files))
    point.run("rm -r /var/cache/puppet/client_data/catalog")
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            (timed(lambda: point.run("puppet apply /etc/puppet/site.pp")), timed(lambda: converge(1, scratch)))
            for _ in range(ROUNDS)
        ]
        peer, one = map(statistics.median, zip(*runs))
        print(
            f"  One host, the whole playbook: {one:.1f} s, {one / peer:.2f} of puppet apply's {peer:.1f} s", flush=True
        )
        few, many = (min(timed(lambda count=count: converge(count, scratch)) for _ in range(2)) for count in (5, 50))
    each = (many - few) / 45
    print(
        f"  5 hosts: {few:.1f} s. 50 hosts: {many:.1f} s. Each further host: {each:.2f} s, {each / peer:.2f} of puppet apply's"
    )
    print(f"  2,000 hosts at that rate: {(many + 1950 * each) / 60:.0f} minutes")
