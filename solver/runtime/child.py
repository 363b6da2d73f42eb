"""Where a native engine runs: in a child process that can be watched and killed or, for tiny work, in this one.

An engine is a module with a class `Engine(tell)`. It imports nothing of this package but other engines, and sends
news with `tell(topic, content)` while a call runs.
"""

import contextlib
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, TypeAlias

import psutil

from solver.errors import UnsuitableError
from solver.runtime.budget import Budget
from solver.runtime.memory import MB, size_text
from solver.runtime.supervisor import poll_seconds

Hearers: TypeAlias = Mapping[str, Callable[[Any], None]]  # by topic; "printed" gets each line that a child prints

_THREAD_STACK = 9 * MB  # reserved for each of an engine's threads, and hardly touched
_START_BYTES = 35 * MB  # an engine's libraries, which load before anyone watches it
_BACKLOG = 16  # messages that an engine may run ahead of its hearers


def ensure_room(budget: Budget, needed: int = 0) -> int:
    """Poll the limits, and return the bytes that will be spare once `needed` more are taken."""
    budget.check()
    headroom = min(budget.memory // 25, 100 * MB)  # for growth until the next poll
    spare = budget.free_bytes() - headroom - needed
    if spare < 0:
        raise _outgrown(budget)
    return spare


def _outgrown(budget: Budget) -> UnsuitableError:
    return UnsuitableError(f"the search needs more memory than the bound of {size_text(budget.memory)}")


class _Host:
    """What both homes of an engine share: the watch on time and memory."""

    def __init__(self, name: str, budget: Budget) -> None:
        self._name, self.budget = name, budget
        self._next_poll, self._patience = 0.0, 0.0

    def _watch(self) -> None:
        self.budget.check()
        if time.monotonic() >= self._next_poll:
            spare = ensure_room(self.budget)
            self._hold_back(spare)
            self._patience = poll_seconds(spare)
            self._next_poll = time.monotonic() + self._patience

    def _hold_back(self, spare: int) -> None:
        """Keep the engine from taking more than `spare` further bytes, where that can be done."""


class Local(_Host):
    """An engine in this process. It can be stopped only when it tells something, so give it only tiny work."""

    def __init__(self, name: str, module: str, budget: Budget) -> None:
        super().__init__(name, budget)
        self._hearers: Hearers = {}
        self._engine = importlib.import_module(module).Engine(self._tell)

    def call(self, method: str, *arguments: Any, hearers: Hearers | None = None) -> Any:
        self.budget.check()
        self._hearers = hearers or {}
        try:
            return getattr(self._engine, method)(*arguments)
        except (RuntimeError, MemoryError) as error:
            raise UnsuitableError(f"{self._name} failed: {error}") from error

    def _tell(self, topic: str, content: Any) -> None:
        if topic in self._hearers:
            self._hearers[topic](content)
        self._watch()


class Child(_Host):
    """An engine in a process of its own, which starts now. Any error in a call ends the process."""

    def __init__(self, name: str, module: str, budget: Budget, threads: int = 0) -> None:
        """`threads` is how many the engine may start."""
        super().__init__(name, budget)
        self._threads = threads
        ensure_room(budget, _START_BYTES)
        spec = find_spec(module)
        assert spec and spec.origin
        self._requests: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._room = threading.Semaphore(_BACKLOG)
        pipes = (self._requests, self._replies, self._room)
        threading.Thread(target=_keep, args=(spec.origin, *pipes), daemon=True).start()
        topic, self._process = self._replies.get()
        if topic == "failure":
            raise UnsuitableError(f"{name} could not start: {self._process}")
        self._pids = [self._process.pid]  # and then the engine's own, if that was only a venv's launcher
        self._end = weakref.finalize(self, _end, self._process, self._pids, budget.children, self._requests, self._room)
        budget.children[self._process.pid] = self._end

    @property
    def alive(self) -> bool:
        return self._end.alive and self._process.poll() is None

    def close(self) -> None:
        self._end()

    def call(self, method: str, *arguments: Any, hearers: Hearers | None = None) -> Any:
        if not self._end.alive:
            self.budget.check()
            raise UnsuitableError(f"{self._name} has ended")
        try:
            self._watch()
            self._requests.put((method, arguments))
            return self._answer(hearers or {})
        except BaseException:
            self.close()
            raise

    def _answer(self, hearers: Hearers) -> Any:
        last_words = ""
        while True:
            try:
                topic, content = self._replies.get(timeout=self._patience)
            except queue.Empty:
                topic, content = "silence", None
            if topic == "answer":
                return content
            if topic == "failure":
                cause = content or last_words or "its process ended"
                if "MemoryError" in cause or "bad_alloc" in cause:
                    raise _outgrown(self.budget)
                raise UnsuitableError(f"{self._name} failed: {cause}")
            if topic == "printed":
                last_words = content.strip()[:200]
            elif topic != "silence":
                self._room.release()
            if topic == "pid" and content not in self._pids:
                self._pids.append(content)
                self.budget.children[content], self._next_poll = self._end, 0.0
            if topic in hearers:
                hearers[topic](content)
            self._watch()

    def _hold_back(self, spare: int) -> None:
        # Polling alone would miss one large allocation. Unlike address space, the data limit ignores mere reserves.
        if sys.platform == "linux":
            with contextlib.suppress(psutil.Error, OSError, ValueError):
                process = psutil.Process(self._pids[-1])
                stacks = _THREAD_STACK * max(self._threads + 1 - process.num_threads(), 0)
                ceiling = process.rlimit(psutil.RLIMIT_DATA)[1]
                process.rlimit(psutil.RLIMIT_DATA, (min(process.memory_info().data + spare + stacks, 2**62), ceiling))


def _keep(engine_file: str, requests: queue.SimpleQueue, replies: queue.SimpleQueue, room: threading.Semaphore) -> None:
    """Start a child and carry its messages. Linux kills it when this thread ends, so the thread lasts as long."""
    if sys.platform != "win32":
        # The child inherits the mask, so Ctrl-C reaches neither its start-up nor a handler that an engine installs.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    command = [sys.executable, "-P", "-S", str(Path(__file__).with_name("serve.py")), engine_file, str(os.getpid())]
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        replies.put(("failure", error))
        return
    assert process.stdin and process.stdout
    replies.put(("started", process))
    printing = threading.Thread(target=_relay_lines, args=(process.stderr, replies), daemon=True)
    printing.start()
    try:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), process.stdin, process.stdout:
            _send(sys.path, process.stdin)
            while request := requests.get():
                _send(request, process.stdin)
                del request
                while (reply := pickle.load(process.stdout))[0] != "answer" and process.returncode is None:
                    replies.put(reply)
                    room.acquire()
                replies.put(reply)
        printing.join(timeout=1)
    finally:
        replies.put(("failure", ""))


def _send(message: object, pipe: IO[bytes]) -> None:
    pickler = pickle.Pickler(pipe, pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # a memo of every clause would take as much memory as the clauses
    with contextlib.suppress(BrokenPipeError):  # the child's reason for leaving is still to be read
        pickler.dump(message)
        pipe.flush()


def _relay_lines(stream: IO[bytes], replies: queue.SimpleQueue) -> None:
    with stream:
        for line in stream:
            replies.put(("printed", line.decode(errors="replace")))


def _end(
    process: subprocess.Popen,
    pids: list[int],
    children: dict[int, Any],
    requests: queue.SimpleQueue,
    room: threading.Semaphore,
) -> None:
    for pid in pids[1:] if process.poll() is None else ():  # while its launcher waits, the id is still the engine's
        with contextlib.suppress(psutil.Error):
            psutil.Process(pid).kill()
    process.kill()
    process.wait()
    for pid in pids:
        children.pop(pid, None)
    requests.put(None)
    room.release()
