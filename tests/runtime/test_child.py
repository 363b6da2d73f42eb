"""A child process answers, streams, and ends cleanly whatever its engine does."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from solver.errors import Stopped, UnsuitableError
from solver.runtime.budget import Budget
from solver.runtime.child import Child
from solver.runtime.memory import MB, resident

ENGINE = """
import os, sys, time

class Engine:
    def __init__(self, tell):
        self.tell = tell

    def count(self, limit):
        print("noise", flush=True)
        for number in range(limit):
            self.tell("number", number)
        return limit

    def loaded(self):
        return [name for name in ("numpy", "solver") if name in sys.modules]

    def grow(self, step):
        hoard = []
        while True:
            self.tell("peak", int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
            hoard.append(b"x" * step)

    def abort(self):
        print("last words", file=sys.stderr, flush=True)
        os._exit(134)

    def wait(self):
        self.tell("process", os.getpid())
        time.sleep(100)

    def hog(self):
        self.tell("process", os.getpid())
        return sum(range(10**15))  # holds the GIL
"""

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")


@pytest.fixture(autouse=True)
def engine(tmp_path, monkeypatch):
    (tmp_path / "toy_engine.py").write_text(ENGINE)
    monkeypatch.syspath_prepend(tmp_path)


def start(budget=None):
    return Child("toy", "toy_engine", budget or Budget(10**10))


def test_streams_answers_and_prints_nothing(capfd):
    heard = []
    with closing(start()) as child:
        assert child.call("count", 500, hearers={"number": heard.append}) == 500
        assert child.call("loaded") == []
    assert heard == list(range(500))
    assert capfd.readouterr() == ("", "")


def test_outlives_the_thread_that_asked_for_it():
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(start).result()
    with closing(child):
        assert child.call("count", 3) == 3


def test_a_stop_kills_it():
    budget, ids = Budget(10**10), []
    with pytest.raises(Stopped, match="enough"):
        start(budget).call("hog", hearers={"process": lambda pid: (ids.append(pid), budget.stop("enough"))})
    assert not psutil.pid_exists(ids[0]) and not budget.children


def test_one_that_is_forgotten_ends():
    budget = Budget(10**10)
    child = start(budget)
    (pid,) = budget.children
    del child
    assert not psutil.pid_exists(pid)


@linux
@pytest.mark.parametrize("step", [MB, 500 * MB])
def test_one_that_outgrows_the_memory_ends_inside_the_bound(step):
    budget, peaks = Budget(100 * MB, held=resident()), []
    with pytest.raises(UnsuitableError, match="more memory than the bound of 100 MB"):
        start(budget).call("grow", step, hearers={"peak": peaks.append})
    assert 0 < max(peaks) <= 100 * MB and not budget.children


def test_one_that_aborts_is_unsuitable():
    child = start()
    with pytest.raises(UnsuitableError, match="toy failed: last words"):
        child.call("abort")
    assert not child.alive


@linux
def test_ignores_ctrl_c_from_its_first_moment():
    budget = Budget(10**10)
    with closing(start(budget)) as child:
        for _ in range(2):
            os.kill(*budget.children, signal.SIGINT)
            assert child.call("count", 1) == 1


@linux
def test_dies_with_a_parent_that_is_killed(tmp_path):
    script = (
        f"import sys; sys.path.append({str(tmp_path)!r})\n"
        "from solver.runtime.child import Budget, Child\n"
        "Child('toy', 'toy_engine', Budget(10**10)).call('hog', hearers={'process': lambda p: print(p, flush=True)})"
    )
    assert ends_with_its_owner(script)


def ends_with_its_owner(script):
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while orphan.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                orphan.kill()
                return False
            time.sleep(0.02)
    return True


@pytest.fixture
def launcher(tmp_path):
    """As in a venv on Windows, the executable starts Python as a process of its own, and waits."""
    path = tmp_path / "launcher"
    path.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    path.chmod(0o755)
    return str(path)


@linux
def test_behind_a_launcher_it_answers_keeps_the_bound_and_ends(launcher, monkeypatch):
    monkeypatch.setattr(sys, "executable", launcher)
    budget, peaks = Budget(resident() + 150 * MB), []
    child = start(budget)
    assert child.call("count", 3) == 3
    processes = list(map(psutil.Process, budget.children))
    with pytest.raises(UnsuitableError, match="more memory"):
        child.call("grow", 20 * MB, hearers={"peak": peaks.append})
    assert len(processes) == 2 and max(peaks) < 150 * MB and not budget.children
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(processes, timeout=1)[1])


@linux
def test_behind_a_launcher_it_dies_with_its_owner(launcher, tmp_path):
    script = (
        f"import sys; sys.path.append({str(tmp_path)!r}); sys.executable = {launcher!r}\n"
        "from solver.runtime.child import Budget, Child\n"
        "Child('toy', 'toy_engine', Budget(10**10)).call('wait', hearers={'process': lambda p: print(p, flush=True)})"
    )
    assert ends_with_its_owner(script)
