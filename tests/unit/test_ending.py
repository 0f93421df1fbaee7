"""How a command ends, with real processes: by a signal, on a full disk, and with users' text in its output."""

import csv
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab import made_up_dag, made_up_history, made_up_log

POOLWATCH = [sys.executable, "-m", "poolwatch"]
SOURCE = str(Path(sys.modules["poolwatch"].__file__).parents[1])
SIGNALS = [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]
EARLIER = b"<!doctype html>the earlier page"

# In the place of a tool: a script that never ends, and that has a child, as a site's wrapper does.
HANGS = "#!/bin/sh\nsleep 600 & echo $$ $! >> pids; wait\n"


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


@pytest.fixture
def start(tmp_path):
    """Starts a command in the test's folder, whose scripts come first on its PATH."""
    started = []

    def start(*command, most_bytes=None, ignored=(), env=(), **streams):
        def prepare():
            for number in SIGNALS:
                signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)
            if most_bytes:  # a write is cut short there, as on a full disk
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        ours = {"PYTHONPATH": SOURCE, "PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True, **streams}
        env = {**os.environ, **ours, **dict(env)}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, preexec_fn=prepare, **options))
        return started[-1]

    (tmp_path / "pids").touch()
    yield start
    for process in started:
        process.kill()


def ended(process):
    printed, complaint = process.communicate(timeout=60)
    return process.returncode, (printed or b"").decode(), complaint.decode()


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def pids(folder, count):
    until(lambda: len((folder / "pids").read_text().split()) >= count)
    return (folder / "pids").read_text().split()


def program(body):
    """For what no command does without a pool."""
    imports = "import sys, time; from poolwatch import ending, workers; from poolwatch.condor import tools"
    return sys.executable, "-c", f"{imports}\nwith ending.orderly():\n {body}"


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("words", ["load", "why", "history 1.0", "dag submit work.dag"])
def test_a_signal_ends_a_command_and_the_tools_that_it_runs(start, tmp_path, words, number):
    for tool in ("condor_q", "condor_status", "condor_history", "condor_submit_dag"):
        script(tmp_path / tool, HANGS)
    (tmp_path / "work.dag").write_text("JOB a a.sub\n")
    command = start(*POOLWATCH, *words.split())
    pids(tmp_path, 2)
    command.send_signal(number)
    assert ended(command) == (-number, "", "")
    until(lambda: not any(map(is_alive, pids(tmp_path, 2))))


def test_threads_start_no_more_tools_once_it_is_ending(start, tmp_path):
    script(tmp_path / "tool", HANGS)
    threads = "__import__('concurrent.futures').futures.ThreadPoolExecutor(20)"
    command = start(*program(f"list({threads}.map(tools.output, [['tool']] * 1000))"))
    pids(tmp_path, 4)
    command.terminate()
    assert ended(command) == (-signal.SIGTERM, "", "")
    until(lambda: not any(map(is_alive, pids(tmp_path, 4))))


def test_a_signal_that_the_waiting_main_thread_missed_still_ends_it(start, tmp_path):
    script(tmp_path / "tool", HANGS)
    body = """
 import signal, threading
 def work():
  with tools.running(["tool"]): input(); signal.raise_signal(signal.SIGTERM); time.sleep(600)
 thread = threading.Thread(target=work); thread.start(); thread.join()"""
    command = start(*program(body), stdin=subprocess.PIPE)
    family = pids(tmp_path, 2)
    command.communicate(b"\n", timeout=60)
    assert command.returncode == -signal.SIGTERM
    until(lambda: not any(map(is_alive, family)))


def test_a_signal_to_a_worker_is_that_workers_failure_alone(start):
    said = "print(workers.call_within(60, lambda: signal.raise_signal(signal.SIGTERM)).reason); time.sleep(0.2)"
    assert ended(start(*program(f"import signal; {said}"))) == (0, "the query's process ended with status -15\n", "")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_worker_ends_too_and_so_does_its_licence_command(start, tmp_path, send):
    script(tmp_path / "lmutil", HANGS.replace("$$", "$PPID $$"))
    probe = "lambda: licenses.probe(['lmutil'], 'flexlm', 600)"
    command = start(*program(f"from poolwatch.limits.probing import licenses; workers.call_within(600, {probe})"))
    family = pids(tmp_path, 3)
    send(command.pid, signal.SIGINT)
    assert ended(command) == (-signal.SIGINT, "", "")
    until(lambda: not any(map(is_alive, family)))


def test_an_error_ends_the_workers_that_are_still_busy(start, tmp_path):
    script(tmp_path / "tool", HANGS.replace("$$", "$PPID $$"))
    work = "each = workers.Workers(600, time.monotonic() + 600); each.add(1, lambda: tools.output(['tool'], 600))"
    command = start(*program(f"{work}; each.collect(0); input(); sys.exit(3)"), stdin=subprocess.PIPE)
    family = pids(tmp_path, 3)
    command.communicate(b"\n", timeout=60)
    assert command.returncode == 3
    until(lambda: not any(map(is_alive, family)))


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
def test_a_tool_that_has_become_root_ends_with_a_command_that_has_not(start, tmp_path):
    script(tmp_path / "tool", HANGS)
    command = start(*program("import os; os.setresuid(65534, 65534, 0); tools.output(['./tool'])"))
    family = pids(tmp_path, 2)
    command.terminate()
    assert ended(command) == (-signal.SIGTERM, "", "")
    until(lambda: not any(map(is_alive, family)))


def test_a_child_that_the_shell_left_to_it_is_not_its_to_end(start, tmp_path):
    script(tmp_path / "condor_q", HANGS)
    shell = 'sleep 600 >/dev/null 2>&1 & echo $! >> pids; exec "$@"'
    command = start("sh", "-c", shell, "sh", *POOLWATCH, "history", "1.0")
    left = pids(tmp_path, 3)[0]
    command.terminate()
    assert (ended(command)[0], is_alive(left)) == (-signal.SIGTERM, True)
    os.kill(int(left), signal.SIGKILL)


def test_under_nohup_a_hangup_ends_nothing(start, tmp_path):
    script(tmp_path / "condor_q", HANGS)
    command = start(*POOLWATCH, "history", "1.0", ignored=[signal.SIGHUP])
    pids(tmp_path, 2)
    command.send_signal(signal.SIGHUP)
    command.terminate()
    assert ended(command)[0] == -signal.SIGTERM


def test_ctrl_c_while_the_bindings_make_an_ad_is_no_crash(start, tmp_path):
    (tmp_path / "job.log").write_text(made_up_log.job(0))
    interrupts = "classad2.ClassAd.__init__ = lambda *_: (signal.raise_signal(signal.SIGINT), time.sleep(60))"
    reads = "next(htcondor2.JobEventLog('job.log').events(0))"
    command = start(*program(f"import signal, classad2, htcondor2; {interrupts}; {reads}"))
    assert ended(command) == (-signal.SIGINT, "", "")


def test_a_signal_leaves_no_scratch_file(start, tmp_path):
    body = "with ending.scratch(ending.Path('half')) as path: path.touch(); print(flush=True); time.sleep(600)"
    command = start(*program(body))
    command.stdout.readline()
    command.terminate()
    assert (ended(command)[0], (tmp_path / "half").exists()) == (-signal.SIGTERM, False)


@pytest.fixture(params=["usage --file history", "dag report work.dag"])
def report(request, tmp_path):
    """A command that has --csv and --html."""
    ads = [made_up_history.ad(number, Owner=f'"user{number}"') for number in range(1, 30)]
    (tmp_path / "history").write_text(made_up_history.as_history(ads))
    made_up_dag.write(tmp_path / "work.dag", 20)
    return [*POOLWATCH, *request.param.split()]


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("form", ["--csv", "--json", "--help"])
def test_output_that_is_cut_short_is_a_failure(start, tmp_path, report, form, unbuffered):
    with (tmp_path / "out").open("w") as out:
        command = start(*report, form, most_bytes=100, env={"PYTHONUNBUFFERED": unbuffered}, stdout=out)
    assert ended(command) == (1, "", "poolwatch: standard output: File too large, so it is not whole\n")


def test_closed_output_is_a_failure_and_a_reader_that_left_gets_no_word(start, report):
    closed = start("sh", "-c", 'exec "$@" >&-', "sh", *report)
    assert ended(closed) == (1, "", "poolwatch: standard output: Bad file descriptor, so it is not whole\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert ended(start(*report, stdout=writer)) == (128 + signal.SIGPIPE, "", "")
    os.close(writer)


@pytest.mark.parametrize("link", [shutil.copy, os.symlink, os.link])
def test_a_page_is_replaced_whole_or_not_at_all(start, tmp_path, report, link):
    page, linked = tmp_path / "page.html", tmp_path / "linked.html"
    linked.write_bytes(EARLIER)
    linked.chmod(0o640)
    link(linked, page)
    before = sorted(tmp_path.iterdir())
    said = "poolwatch: cannot write page.html (File too large): mend that, or give --html another name\n"
    assert ended(start(*report, "--html=page.html", most_bytes=1000)) == (1, "", said)
    assert (page.read_bytes(), sorted(tmp_path.iterdir())) == (EARLIER, before)
    assert ended(start(*report, "--html=page.html"))[0] == 0
    assert (page.read_text().endswith("</html>\n"), page.stat().st_mode & 0o777) == (True, 0o640)
    assert (linked.read_bytes() == EARLIER, sorted(tmp_path.iterdir())) == (link is shutil.copy, before)


def test_a_page_can_go_into_a_pipe(start, report):
    status, printed, _ = ended(start(*report, "--html=/dev/stdout"))
    assert (status, printed[:15], "</html>\n" in printed) == (0, "<!doctype html>", True)


def test_a_name_in_csv_cannot_drive_the_terminal(start, tmp_path):
    ad = made_up_history.ad(1, JobBatchName='"Zoë\x1b]0;x\x07\x9b2J\u202e\u00a0"')
    (tmp_path / "history").write_text(made_up_history.as_history([ad]), "utf-8")
    _, printed, _ = ended(start(*POOLWATCH, "usage", "--file=history", "--by=batch", "--csv", env={"PYTHONUTF8": "1"}))
    assert list(csv.reader(io.StringIO(printed)))[1][0] == "Zoë\\x1b]0;x\\x07\\x9b2J\\u202e\u00a0"
