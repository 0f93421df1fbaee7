"""A real Grid Engine on one access point: its master, its one node and its submit host."""

from .waiting import wait_for

SET_UP = """\
set -e
host=$(hostname)
install -d -o sgeadmin /run/gridengine
echo "$host" > /var/lib/gridengine/default/common/act_qmaster
printf 'sge_binpath=/usr/bin\\nsge_cellname=default\\nsge_rootpath=/var/lib/gridengine\\n' >> /etc/blah.config
pgrep sge_qmaster || systemd-run --setenv=SGE_ND=1 --setenv=SGE_ROOT=/var/lib/gridengine /usr/sbin/sge_qmaster
until qconf -as "$host"; do sleep 0.5; done
qconf -ssconf | sed 's/^schedule_interval.*/schedule_interval 0:0:1/' > /tmp/scheduler && qconf -Msconf /tmp/scheduler
qconf -sconf | tail -n +2 | sed 's/flush_time=[0-9:]*/flush_time=00:00:01 accounting_flush_time=00:00:00/; s/^load_report_time.*/load_report_time 0:0:2/' > /tmp/global
qconf -Mconf /tmp/global
qconf -sq | sed "s/^qname.*/qname all.q/; s/^hostlist.*/hostlist $host/; s/^slots.*/slots 16/; s/^pe_list.*/pe_list NONE/; s/^load_thresholds.*/load_thresholds NONE/" > /tmp/queue
qconf -Aq /tmp/queue
systemd-run --setenv=SGE_ND=1 --setenv=SGE_ROOT=/var/lib/gridengine /usr/sbin/sge_execd
"""


def start(host):
    if not host.succeeds("pgrep sge_execd"):
        host.run("bash >&2", SET_UP, timeout=20)
    wait_for(lambda: host.succeeds("qstat -f | grep 'all.q.* lx-[a-z0-9]* *$'"), "Grid Engine's queue to open")
