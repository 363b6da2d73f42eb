"""The limits of a run, while its result is written."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from solver.model.result import Result
from solver.report.wording import counted
from solver.runtime.budget import Budget

T = TypeVar("T")

GRACE_SECONDS = 1.0  # past the time limit, to write what was found by then
SHORT = 200  # a list of up to this many items is always written whole


class _Writing(NamedTuple):
    result: Result
    budget: Budget


_writing: ContextVar[_Writing | None] = ContextVar("writing", default=None)


@contextmanager
def writing_within(result: Result, budget: Budget | None) -> Iterator[None]:
    """Inside `with`, writers keep to `budget`. With None, they cut no list short."""
    token = _writing.set(_Writing(result, budget) if budget else None)
    try:
        yield
    finally:
        _writing.reset(token)


def writing_budget() -> Budget | None:
    return writing.budget if (writing := _writing.get()) else None


def in_time(owner: Result, items: Sequence[T], noun: str) -> Iterator[T]:
    """The items of `owner` that there is time to write. If some are left out, it and the whole result are stopped."""
    budget = writing_budget()
    for n, item in enumerate(items):
        if n >= SHORT and budget and (reason := budget.reason):
            _cut_short(owner, reason, f"{n:,} of {counted(len(items), noun)}")
            return
        yield item


def rows_in_time(result: Result, rows: Iterable[T]) -> Iterator[T]:
    """The same, for the rows of a table of unknown length."""
    budget = writing_budget()
    for n, row in enumerate(rows):
        if n > SHORT and budget and (reason := budget.reason):
            _cut_short(result, reason, f"{n:,} rows of a table")
            return
        yield row


def _cut_short(owner: Result, reason: str, written: str) -> None:
    writing = _writing.get()
    assert writing
    for result in (owner, writing.result):
        result.status, result.reason = "stopped", result.reason or reason
    owner.notes = [*(owner.notes or ()), f"There was time to write only {written}."]


def add_cost(result: Result) -> None:
    """Bring the measured time and memory up to now."""
    if (writing := _writing.get()) and result is writing.result and result.seconds:
        budget, phases = writing.budget, result.seconds | {"write": 0.0}
        result.seconds = phases | {"write": round(max(time.monotonic() - budget.started - sum(phases.values()), 0), 6)}
        result.peak_bytes = max(result.peak_bytes or 0, budget.peak_bytes)
