"""The program of a child process: `python serve.py ENGINE_FILE OWNER_ID`.

It builds the file's `Engine(tell)` and answers pickled calls. It imports nothing of this package, to stay light.
"""

import os
import pickle
import signal
import sys
import threading
import time
from typing import Any

_PR_SET_PDEATHSIG = 1


def die_with(owner: int) -> None:
    """End when that process does. A venv's launcher may stand between it and this one."""

    def watch() -> None:
        if sys.platform == "win32":
            import _winapi

            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, owner), _winapi.INFINITE)
        else:
            while True:
                os.kill(owner, 0)  # which sends nothing, and fails once it has ended
                time.sleep(0.1)

    def watch_and_exit() -> None:
        try:
            watch()
        finally:
            os._exit(1)

    if sys.platform == "linux":  # the kernel sees to it, so it holds even while an engine keeps the GIL
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "linux" or os.getppid() != owner:
        threading.Thread(target=watch_and_exit, daemon=True).start()


def serve(engine_file: str) -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what an engine prints must not mix with the replies
    lock = threading.Lock()

    def tell(topic: str, content: Any) -> None:
        with lock:
            pickle.dump((topic, content), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    try:
        tell("pid", os.getpid())
        sys.path[:] = pickle.load(requests)
        names: dict[str, Any] = {"__name__": "engine"}
        with open(engine_file, "rb") as source:
            exec(compile(source.read(), engine_file, "exec"), names)
        engine = names["Engine"](tell)
        while True:
            method, arguments = pickle.load(requests)
            tell("answer", getattr(engine, method)(*arguments))
    except Exception as error:
        tell("failure", f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with(int(sys.argv[2]))
    serve(sys.argv[1])
