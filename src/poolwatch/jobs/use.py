"""What a job asked for and used, from the text of its ad."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import hypot
from operator import itemgetter
from typing import Any, NamedTuple

from poolwatch.condor import job_codes
from poolwatch.condor.job_codes import COMPLETED, HELD, LOCAL_UNIVERSE, PARALLEL_UNIVERSE, SCHEDULER_UNIVERSE
from poolwatch.jobs import memory, outcome, sampled, stops
from poolwatch.jobs.picking import ABSENT, LARGEST, Ad, DamagedError, Picker, numbers, unquoted
from poolwatch.sampler.layout import START_ATTRIBUTES

# These differ from job to job. The rest are mostly the same for a whole cluster, and are then read only once.
_FIGURES = (
    *("CompletionDate", "EnteredCurrentStatus", "RemoteWallClockTime", "CommittedTime", "LastRemoteWallClockTime"),
    *("RemoteUserCpu", "RemoteSysCpu", "CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu", "ResidentSetSize"),
    *("ResidentSetSize_RAW", "DiskUsage", "ImageSize_RAW", "ActivationExecutionDuration", "CommittedSuspensionTime"),
)
_OWN = ("GlobalJobId", "ClusterId", "ProcId", START_ATTRIBUTES[0], "DiskProvisioned")
_SHARED = (
    *("Owner", "User", "Cmd", "PoolwatchCommand", "JobSubmitFile", "CondorVersion", "JobUniverse", "JobStatus"),
    *("RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs", "CpusProvisioned", "MemoryProvisioned"),
    *("GPUsProvisioned", "MaxHosts", "TotalSubmitProcs", "MemoryUsage", "JobCheckpointNumber"),
    *(*outcome.ATTRIBUTES, *memory.SAYS_CGROUP, *stops.SIGNS),
)
_SELDOM_NEEDED = (
    *("NumJobStarts", "NumHolds", "CpusUsage", "GPUsAverageUsage", "ImageSize", "ActivationTeardownDuration"),
    *("JobCurrentStartDate", "JobCurrentStartExecutingDate", *stops.ATTRIBUTES, *START_ATTRIBUTES[1:]),
)
_OWN_FROM, _SHARED_FROM = len(_FIGURES), len(_FIGURES) + len(_OWN)
_SHARED_TO = _SHARED_FROM + len(_SHARED)
_MOST_TERMS = 20_000

QUEUED = set(map(str, job_codes.QUEUED))
_COMPLETED, _PARALLEL = str(COMPLETED), str(PARALLEL_UNIVERSE)
_ON_THE_ACCESS_POINT = (str(SCHEDULER_UNIVERSE), str(LOCAL_UNIVERSE))
_USUAL_MEMORY_USAGE = {None, "((ResidentSetSize + 1023) / 1024)", "( ( ResidentSetSize + 1023 ) / 1024 )"}


class Use(NamedTuple):
    """Times are in seconds and sizes in MiB. Requests and peaks are those of one node. What is unknown is None."""

    global_id: str
    cluster: str
    process: str
    owner: str | None
    user: str | None
    executable: str | None
    submit_file: str | None
    version: str  # of its HTCondor, as the ad has it
    label: str | None  # by the attributes that the parser was given
    ended: float | None
    succeeded: bool  # as far as is known
    status: str
    is_untimed: bool = False  # it ran, and its record does not say for how long
    wall: float = 0  # of all its runs. It is 0 for a job that had no slot.
    last_wall: float = 0
    evicted: float = 0  # the wall time that was lost so, which only an epoch history can tell from the next
    held: float = 0
    cpus: float = 0
    cpu: float | None = None
    last_cpu: float | None = None
    memory: float | None = None
    peak_memory: float | None = None
    counted_memory: float | None = None  # the peak, or what a site's rule sees, which the schedd has rounded up
    image_size: float | None = None  # where that may be the peak, and may be a virtual size
    stop: memory.Stop | None = None
    outgrew_disk: bool = False  # it was held for that, and has not finished since
    disk: float | None = None
    peak_disk: float | None = None
    gpus: float = 0
    gpus_used: float | None = None
    nodes: float = 1
    computing: float = 0  # of its last run, less transfers and suspensions. It is 0 where its CPU time says nothing.
    is_sampled: bool = False  # its peak of memory is the sampler's, and not HTCondor's rough figure

    @property
    def is_queued(self) -> bool:
        return self.status in QUEUED


_new = tuple.__new__  # a third of the time of Use()
_NO_USE = tuple(Use._field_defaults.values())


class _Terms(NamedTuple):
    """What the jobs of a cluster share. A figure that is unknown is negative."""

    named: tuple[str | None, str | None, str | None, str | None, str]
    status: str
    succeeded: bool
    has_a_slot: bool
    cpus: float
    memory: float
    disk: float | None  # None where it is each slot's own
    gpus: float
    nodes: float
    slot_memory: float
    in_a_cgroup: bool | None
    has_usual_metric: bool
    is_timed: bool  # ActivationExecutionDuration is the whole of its last run's computing
    has_own_cpu: bool
    may_have_stopped: bool


class Parser:
    def __init__(self, labels: Sequence[str] = (), also: Sequence[str] = ()) -> None:
        self._picker = Picker([*_FIGURES, *_OWN, *_SHARED, *_SELDOM_NEEDED, *labels, *also])
        self.attributes, self.values = self._picker.names, self._picker.values
        self._labels = [self.attributes.index(self._picker.spelt(name)) for name in labels]
        self._terms: dict[tuple[str, ...], _Terms] = {}

    def getter(self, names: Sequence[str]) -> Callable[[tuple[str, ...]], tuple[str, ...]]:
        """Of these attributes' texts, from an ad's `values`."""
        return itemgetter(*(self.attributes.index(self._picker.spelt(name)) for name in names))

    def parse(self, text: str, values: tuple[str, ...] = ()) -> Use:
        """Raises DamagedError. A caller that has the ad's `values` can hand them back."""
        values = values or self._picker.values(text)
        global_id, cluster, process, samples, slot_disk = values[_OWN_FROM:_SHARED_FROM]
        if not (cluster.isdecimal() and process.isdecimal()):
            raise DamagedError
        terms = self._terms.get(values[_SHARED_FROM:_SHARED_TO]) or self._new_terms(values, text)
        rest = _Rest(self._picker, values, text)
        try:
            figures = list(map(float, values[:_OWN_FROM]))
        except ValueError:
            figures = rest.numbers(*_FIGURES)
        if not hypot(*figures) < LARGEST:
            raise DamagedError
        job = _new(
            Use,
            (
                "" if global_id is ABSENT else global_id,
                cluster,
                process,
                *terms.named,
                self._label(values) if self._labels else None,
                figures[0] if figures[0] > 0 else figures[1] if figures[1] > 0 else None,
                terms.succeeded,
                terms.status,
                *(_used(terms, figures, rest, slot_disk) if terms.has_a_slot else _NO_USE),
            ),
        )
        return job if samples is ABSENT or not terms.has_a_slot else _as_sampled(job, rest.whole)

    def _new_terms(self, values: tuple[str, ...], text: str) -> _Terms:
        """An expression can read any attribute, so what it gave for one job is not kept."""
        ad = self._picker.as_ad(values)
        if not ad.get("JobStatus", "").isdecimal():
            raise DamagedError
        ad.setdefault("RequestCpus", ad.get("CpusProvisioned", "undefined"))
        asked = ad.get("RequestDisk", "undefined")
        requests = [_request(ad, name) for name in ("Cpus", "Memory", "Disk", "GPUs")]
        terms = _terms_of(ad, text, has_own_disk=asked != ad["RequestDisk"])
        if all(each.isdigit() or each == "undefined" for each in requests):
            if len(self._terms) >= _MOST_TERMS:
                self._terms.clear()
            self._terms[values[_SHARED_FROM:_SHARED_TO]] = terms
        return terms

    def _label(self, values: Sequence[str]) -> str | None:
        for place in self._labels:
            if (value := values[place]) not in (ABSENT, "undefined", "error", '""'):
                return unquoted(value) or value
        return None


class _Rest:
    """An ad's other attributes, for the few jobs that need them."""

    __slots__ = ("_picker", "_values", "text")

    def __init__(self, picker: Picker, values: Sequence[str], text: str) -> None:
        self._picker, self._values, self.text = picker, values, text

    @property
    def whole(self) -> Ad:
        return self._picker.as_ad(self._values)

    def numbers(self, *names: str) -> list[float]:
        return numbers({name: self._values[self._picker.names.index(name)] for name in names}, names, self.text)


def _request(ad: Ad, resource: str) -> str:
    """As job.had defines it. It is put in the request's place."""
    name = f"Request{resource}"
    if not ad.setdefault(name, "undefined").isdigit() and ad[name] != "undefined":
        follows_use = f"{resource}usage".lower() in ad[name].lower()
        ad[name] = ad.get(f"{resource}Provisioned") or ("undefined" if follows_use else ad[name])
    return ad[name]


def _terms_of(ad: Ad, text: str, has_own_disk: bool) -> _Terms:
    get, status, is_parallel = ad.get, ad["JobStatus"], ad.get("JobUniverse") == _PARALLEL
    names = ("RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs", "MaxHosts", "MemoryProvisioned")
    cpus, request, disk, gpus, hosts, provisioned = numbers(ad, names, text)
    said = next((ad[name] for name in memory.SAYS_CGROUP if get(name) in ("true", "false")), None)
    texts = get("Owner"), get("User"), get("PoolwatchCommand") or get("Cmd"), get("JobSubmitFile")
    return _Terms(
        (*map(unquoted, texts), get("CondorVersion", "")),  # type: ignore[arg-type]
        status,
        succeeded=status == _COMPLETED and not outcome.ended_badly(ad),
        has_a_slot=get("JobUniverse") not in _ON_THE_ACCESS_POINT,
        cpus=cpus if cpus > 0 else 1,
        memory=request,
        disk=None if has_own_disk else disk,
        gpus=max(gpus, 0),
        nodes=max(hosts, 1) if is_parallel else 1,
        slot_memory=provisioned if provisioned > 0 else request,
        in_a_cgroup=None if said is None else said == "true",
        has_usual_metric=get("MemoryUsage") in _USUAL_MEMORY_USAGE,
        is_timed=status == _COMPLETED and "JobCheckpointNumber" not in ad,
        has_own_cpu=not is_parallel or get("TotalSubmitProcs", "1") == "1",  # or the first has the CPU time of all
        may_have_stopped=not ad.keys().isdisjoint(stops.SIGNS),
    )


def _used(terms: _Terms, figures: list[float], rest: _Rest, slot_disk: str) -> tuple[Any, ...]:
    """The fields from `is_untimed` on. HTCondor puts zeros for what it did not measure."""
    _, _, _, _, cpus, request, disk, gpus, nodes, _, _, _, is_timed, has_own_cpu, may_have_stopped = terms
    _, _, wall, committed, last_wall, user, system, all_user, all_system, rss, raw, scratch, image, ran, paused = (
        figures
    )
    is_untimed = False
    if wall < 0 and (wall := max(committed, last_wall, 0)) == 0:
        is_untimed = terms.status == _COMPLETED or rest.numbers("NumJobStarts")[0] > 0
    if not wall and rss <= 0:  # in its first run a job has a peak, and no time yet
        return (is_untimed, *_NO_USE[1:])
    last_wall = last_wall if 0 < last_wall <= wall else committed if 0 < committed <= wall else wall
    peak, counted, image = _memory(terms, rest, rss, raw, image)
    last_cpu = (user if user > 0 else 0) + (system if system > 0 else 0)
    cpu = (all_user if all_user > 0 else 0) + (all_system if all_system > 0 else 0)
    cpu = cpu if cpu > last_cpu else last_cpu
    # A container's CPU time can go uncounted while its slot sees it work.
    has_cpu = cpu > 0 or (peak > 0 and user == 0 and rest.numbers("CpusUsage")[0] * wall < 60)
    evicted, held = _lost(terms.status, rest, wall - committed, last_wall) if 0 <= committed < wall - 1 else (0, 0)
    gpus_used = rest.numbers("GPUsAverageUsage")[0] if gpus else -1
    disk = (float(slot_disk) if slot_disk.isdigit() else -1) if disk is None else disk
    computing = ran if is_timed and 0 <= ran <= last_wall else last_wall - _overhead(terms.status, rest)
    stop, outgrew_disk = stops.of_ad(rest.whole, rest.text, counted, request) if may_have_stopped else (None, False)
    return (
        is_untimed,
        wall,
        last_wall,
        evicted,
        held,
        cpus,
        cpu if has_cpu else None,
        last_cpu if has_cpu else None,
        request if request > 0 else None,
        peak if peak > 0 else None,
        counted if counted > 0 else None,
        image if image > 0 else None,
        stop,
        outgrew_disk,
        disk / 1024 if disk > 0 else None,
        scratch / 1024 if scratch > 0 else None,
        gpus,
        gpus_used if gpus_used >= 0 else None,
        nodes,
        (computing - paused if paused > 0 else computing) if has_own_cpu else 0,
        False,
    )


def _memory(terms: _Terms, rest: _Rest, rss: float, raw: float, image: float) -> tuple[float, float, float]:
    """The peak as memory.PEAK defines it, the figure that a request must pass, and an ImageSize that is in doubt."""
    if terms.has_usual_metric:
        counted, peak = ((rss + 1023) // 1024, (raw if raw > 0 else rss) / 1024) if rss > 0 else (0, 0)
    else:
        peak = counted = rest.numbers("MemoryUsage")[0]
    if terms.in_a_cgroup is False:
        return peak, counted, 0
    image = (image if image >= 0 else rest.numbers("ImageSize")[0]) / 1024
    if terms.in_a_cgroup and 0 < peak < image <= terms.slot_memory:
        return image, image if image > counted else counted, 0
    return peak, counted, image if image > peak else 0


def _overhead(status: str, rest: _Rest) -> float:
    """ActivationExecutionDuration has only the last stretch of a job that checkpoints, and may be an earlier run's."""
    started, began, after = rest.numbers(
        "JobCurrentStartDate", "JobCurrentStartExecutingDate", "ActivationTeardownDuration"
    )
    return (began - started if 0 < started < began else 0) + (after if after > 0 and status == _COMPLETED else 0)


def _lost(status: str, rest: _Rest, uncommitted: float, last_wall: float) -> tuple[float, float]:
    """To evictions and to holds, shared by their counts. A removed job's last run is lost to neither."""
    holds, starts = (max(each, 0) for each in rest.numbers("NumHolds", "NumJobStarts"))
    is_cut_short = status != _COMPLETED
    if is_cut_short and holds < (starts or 1) and status != str(HELD):
        uncommitted, is_cut_short = max(uncommitted - last_wall, 0), False
    held = uncommitted * min(holds / max(starts - 1 + is_cut_short, 1), 1)
    return uncommitted - held, held


def _as_sampled(job: Use, ad: Ad) -> Use:
    """HTCondor's figures count the sampler too, and miss what is brief. They stand where its own may fall short."""
    starts = sampled.starts(unquoted(ad.get(name)) for name in START_ATTRIBUTES)
    short = {name for start in starts for name in start.lower_bounds}
    is_cut_off = sum(start.seconds for start in starts) < 0.9 * job.computing - 5

    def figure(column: str, own: float | None, other: float | None) -> float | None:
        return max(own or 0, other or 0) if other and (own is None or is_cut_off or column in short) else own

    peak = figure("peak_memory_bytes", sampled.peak_memory(starts), job.peak_memory)
    summed = max((start.summed_memory or 0 for start in starts), default=0)
    counted = max(job.counted_memory or 0, peak or 0, summed and memory.as_the_schedd_rounds(summed))
    disk = max((start.peak_disk or 0 for start in starts), default=0)
    is_one_run = len(starts) == 1 and job.wall == job.last_wall
    cpu = figure("cpu_seconds", starts[0].cpu, job.cpu) if is_one_run else job.cpu
    return job._replace(
        peak_memory=peak,
        is_sampled=bool(peak) and peak == sampled.peak_memory(starts),
        counted_memory=counted or None,
        image_size=job.image_size if not starts or is_cut_off or "peak_memory_bytes" in short else None,
        peak_disk=max(disk, job.peak_disk or 0) or None,
        cpu=cpu,
        last_cpu=cpu if is_one_run else job.last_cpu,
    )
