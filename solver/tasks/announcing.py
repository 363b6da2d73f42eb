"""Tells the caller of each better solution while the search goes on."""

import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solver.queries.query import Solution
from solver.runtime.supervisor import Worker


@contextmanager
def announcing(announce: Callable[[Solution], None], on_failure: Callable[[], None]) -> Iterator[Callable]:
    """Gives a function that passes solutions to `announce` in another thread, which skips those that are outdone.

    Checking a solution of a large model takes longer than finding the next, and must not hold the search up.
    """
    news: queue.SimpleQueue[Solution | None] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting = [news.get(), *[news.get() for _ in range(news.qsize())]]
                if solutions := list(filter(None, waiting)):
                    announce(solutions[-1])
                if None in waiting:
                    return
        except Exception:
            on_failure()
            raise

    worker = Worker(listen)
    try:
        yield news.put
    finally:
        news.put(None)
        worker.result()
