"""Python programs whose true use is known. Each holds about MEGABYTES, however it seems from outside."""

MEGABYTES = 200
PYTHON_MEGABYTES = 12  # with its libraries
WITH_PYTHON = MEGABYTES + PYTHON_MEGABYTES
_START = f"#!/usr/bin/python3\nimport mmap, os, subprocess, sys, time\nSIZE = {MEGABYTES} << 20\n"
# On a busy machine too, the workers all hold their memory at one time.
_WORKERS = """
all_done, at_work = os.pipe()
for _ in range(4):
    if not os.fork():
        {work}
        os.close(at_work); os.read(all_done, 1)
        time.sleep(1.5)
        os._exit(0)
os.close(at_work)
for _ in range(4):
    os.wait()
"""
_FILL = "for _ in range(SIZE >> 20): {}.write(bytes(1 << 20))\n"
_SHM = "path = f'/dev/shm/poolwatch-test-{os.getpid()}'\nfile = open(path, 'w+b', 0)\n"
_READ = "pages[::4096]"
_MAP = f"""import tempfile
def mapped(size):
    file = tempfile.TemporaryFile(dir='/var/tmp'); file.truncate(size)
    pages = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ); {_READ}
    return pages
"""
_CHILD = "subprocess.run([sys.executable, '-c', f'import time; held = b\"x\" * {SIZE}; time.sleep(0.3)'])\n"

MAPS = _START + _MAP
HOLD = {
    name: _START + text
    for name, text in {
        "forks": "held = b'x' * SIZE" + _WORKERS.format(work="pass"),
        "forks_that_each_take_their_own": _WORKERS.format(work="held = b'x' * (SIZE // 4)"),
        "shared_mapping": "pages = mmap.mmap(-1, SIZE)\n" + _FILL.format("pages") + _WORKERS.format(work=_READ),
        "file_in_memory": _SHM + _FILL.format("file") + "file.close(); time.sleep(1); os.remove(path)\n",
        "mapped_file_in_memory": _SHM
        + _FILL.format("file")
        + "pages = mmap.mmap(file.fileno(), 0)"
        + _WORKERS.format(work=_READ)
        + "os.remove(path)\n",
        "mapped_file_on_disk": _MAP + "held = b'x' * (SIZE // 2); pages = mapped(SIZE // 2); time.sleep(1)\n",
        "file_that_workers_all_map": _MAP + "pages = mapped(SIZE)" + _WORKERS.format(work=_READ),
        "workers_that_each_map_their_own": _MAP + _WORKERS.format(work="pages = mapped(SIZE // 4)"),
        "file_mapped_for_a_moment": _MAP
        + "time.sleep(1); mapped(SIZE).close(); held = b'x' * (SIZE // 10); time.sleep(1)\n",
        "mapped_file_beside_one_in_memory": _MAP
        + _SHM
        + "for _ in range(SIZE >> 21): file.write(bytes(1 << 20))\n"
        + "pages = mapped(SIZE // 2); time.sleep(1); os.remove(path)\n",
        "mapped_file_beside_a_shared_mapping": _MAP
        + "shared = mmap.mmap(-1, SIZE // 2); shared[::4096] = bytes(SIZE >> 13); pages = mapped(SIZE // 2); time.sleep(1)\n",
        "own_spike": "time.sleep(1); held = b'x' * SIZE; del held; time.sleep(1)\n",
        "brief_child": f"time.sleep(1)\n{_CHILD}time.sleep(0.5)\n",
        "one_after_another": f"held = b'x' * SIZE; del held\n{_CHILD}{_CHILD}",
        "starts_programs": "held = b'x' * SIZE\nfor _ in range(300): subprocess.run('/bin/true')\n",
    }.items()
}
