"""Solutions and diagnoses that arrive one at a time. The rest of such a result is final only after the last."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from itertools import chain, islice, repeat
from typing import Any

from solver.model.result import Result
from solver.report.families import dated
from solver.report.limits import SHORT, add_cost, in_time

_KEYS = [field.name for field in fields(Result) if field.name != "details"]
_LISTS = {"cases": "case", "solutions": "solution"}  # those that can take long to write
_SPOOL_BYTES = 2**20  # kept in memory
_ROW_VALUES = 40  # more than a line of text has room for
_SLICE = 1024


class Spool:
    """JSON values kept in a temporary file, to be read any number of times, by one reader at a time."""

    def __init__(self, cleanup: ExitStack) -> None:
        from tempfile import SpooledTemporaryFile

        self._file = cleanup.enter_context(SpooledTemporaryFile(_SPOOL_BYTES, "w+", encoding="ascii"))  # noqa: SIM115
        self._length = 0

    def append(self, item: Any) -> None:
        self._file.write(json.dumps(item) + "\n")
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return map(json.loads, self._file)


def listed_key(result: Result) -> str:
    return "solutions" if result.diagnoses is None else "diagnoses"


def is_lazy(result: Result) -> bool:
    return isinstance(getattr(result, listed_key(result)), Iterator)


def faults(result: Result) -> Iterator[tuple[list[str], dict[str, int]]]:
    """Each diagnosis with its stuck values, which are empty under the weak model."""
    return zip(result.diagnoses or (), repeat({}) if result.stuck_at is None else result.stuck_at)


def _spool_stuck_at(result: Result, cleanup: ExitStack) -> Any:
    """Lazy stuck values arrive in step with the diagnoses, but are written after them. Keep each as it passes."""
    spool = Spool(cleanup)

    def keep(stuck: dict[str, int]) -> dict[str, int]:
        spool.append(stuck)
        return stuck

    passing: Any = map(keep, result.stuck_at or ())  # a Result declares only what it holds once it is final
    result.stuck_at = passing
    return spool


def _lazy_items(result: Result, cleanup: ExitStack) -> Iterator[Any]:
    """The items of a lazy listing. After the last, `result.stuck_at` can be read from its start."""
    if isinstance(result.stuck_at, Iterator):
        spool = _spool_stuck_at(result, cleanup)
        yield from (gates for gates, _ in faults(result))
        result.stuck_at = spool
    else:
        yield from getattr(result, listed_key(result))


class Tap:
    """Lets one writer go through a lazy listing, and keeps enough of its start to fill tables of `rows` rows.

    Each item is also handed to `echo`.
    """

    def __init__(self, result: Result, rows: int, echo: Callable[[Any], None] | None, cleanup: ExitStack) -> None:
        self._result, self._key, self._echo = result, listed_key(result), echo
        self._start: list[Any] = []
        self._room = (4 * rows + 2) * _ROW_VALUES  # in values; more than `abridged` shows, so that it says "and more"
        self._items: Iterator[Any] = map(self._passing, getattr(result, self._key))
        setattr(result, self._key, self._items)
        self._stuck_at = result.stuck_at
        if isinstance(result.stuck_at, Iterator):
            self._stuck_at = _spool_stuck_at(result, cleanup)
            self._items = faults(result)

    def _passing(self, item: Any) -> Any:
        if self._room > 0 or len(self._start) < 2:
            self._start.append(item)
            self._room -= max(len(item["assignment"] if isinstance(item, dict) else item), _ROW_VALUES)
        if self._echo:
            self._echo(item)
        return item

    def finish(self) -> None:
        """Run the listing to its end, if the writer did not. The result is then final, and lists only the start."""
        deque(self._items, maxlen=0)
        setattr(self._result, self._key, self._start)
        self._result.stuck_at = self._stuck_at


def entries(result: Result) -> Iterator[tuple[str, Any]]:
    """The keys and values of the JSON result. A value that is an iterator must be used up before the next key.

    A listing comes first if it is lazy or long, since the status depends on how it ends.
    """
    with ExitStack() as cleanup:
        first = listed_key(result) if is_lazy(result) else _long_list(result)
        if first and is_lazy(result):
            yield first, _lazy_items(result, cleanup)
        elif first:
            items = in_time(result, getattr(result, first), _LISTS[first])
            yield first, map(_case, items) if first == "cases" else items
        for key in _KEYS:
            if key == "seconds":
                add_cost(result)
            if key != first and (value := getattr(result, key)) is not None:
                yield key, map(_case, value) if key == "cases" else iter(value) if isinstance(value, Spool) else value


def _long_list(result: Result) -> str | None:
    if len(result.solutions or ()) > SHORT:
        return "solutions"
    cases = result.cases or ()
    return "cases" if len(cases) > SHORT or any(map(_long_list, cases)) else None


def _case(case: Result) -> Result | dict[str, Any]:
    """Plain data, to be written in one step, unless the case has a long list of its own."""
    if _long_list(case):
        return case
    return {key: value for key in _KEYS if (value := getattr(case, key)) is not None}


def slices(mapping: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A large mapping in parts, so that its text is never held whole."""
    items = iter(mapping.items())
    while part := dict(islice(items, _SLICE)):
        yield part


def solutions_in_time(result: Result) -> Iterable[dict[str, Any]]:
    """The solutions for people to read: with dates, and as many as there is time for."""
    solutions = result.solutions or ()
    listed = in_time(result, solutions, "solution") if isinstance(solutions, list) else solutions
    if (model := result.details.model) and model.clock:
        return (solution | {"assignment": dated(model, solution["assignment"])} for solution in listed)
    return listed


def peek(items: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first item, or None, and all the items."""
    rest = iter(items)
    first = next(rest, None)
    return first, rest if first is None else chain([first], rest)
