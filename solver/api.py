"""The Python API."""

import contextlib
import inspect
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from solver.errors import InputError, SolverError, Stopped, Unprepared, suggestion
from solver.formats.pieces import reading_within
from solver.model.options import Options
from solver.model.problem import Model
from solver.model.result import Result
from solver.runtime.supervisor import supervise
from solver.session import Loadable, Mode, Session, budget_for, may_be_brief, read

_KEYWORDS = {field.name: field for field in fields(Options)}.keys()


def load(source: Loadable, **options: Any) -> Model:
    """Read a problem once, to solve it many times. The keywords are `data`, `format`, `colors` and `library`."""
    chosen = _options(options)
    budget = budget_for(chosen, whole_process=False)
    try:
        return supervise(reading_within(budget)(lambda: read(source, chosen)), budget)
    except Stopped:
        if budget.reason == "Ctrl-C":
            raise KeyboardInterrupt from None
        raise SolverError(f"reading was stopped by {budget.reason}") from None


def solve(source: Loadable, **options: Any) -> Result:
    """Solve a file, a dict shaped like a spec, or a Model. The keywords mirror the command's options."""
    return run(source, _options(options))


def plan(source: Loadable, **options: Any) -> Result:
    """The plan and its predicted cost; nothing is solved."""
    return run(source, _options(options), "plan")


def tradeoff(source: Loadable, **options: Any) -> Result:
    """Predicted time against space, for every bound; nothing is solved."""
    return run(source, _options(options), "tradeoff")


class Solutions(Iterator[Any]):
    """Solutions as they are found. Once they end, `result.status` says whether a limit cut them short.

    Closing the iterator, or dropping it, ends the run and its engines.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.close = weakref.finalize(self, _abandon, result)
        diagnoses = ({"objective": len(gates), "diagnosis": gates} for gates in result.diagnoses or ())
        self._items = iter(result.solutions) if result.solutions is not None else diagnoses

    def __next__(self) -> dict[str, Any]:
        return next(self._items)


def _abandon(result: Result) -> None:
    for listing in (result.solutions, result.diagnoses):
        if isinstance(listing, Generator) and inspect.getgeneratorstate(listing) == inspect.GEN_SUSPENDED:
            result.status, result.reason = "stopped", "the listing was closed"
            listing.close()


def solutions(source: Loadable, **options: Any) -> Solutions:
    """What `solve` would list under `solutions`, lazily: all of them, unless `top` or `samples` is given."""
    chosen = _options(options)
    listed = chosen.top or chosen.samples or chosen.task == "sample"
    return Solutions(run(source, chosen if listed else replace(chosen, all=True), stream=True))


def run(
    source: Loadable,
    options: Options,
    mode: Mode = "solve",
    *,
    whole_process: bool = False,
    stream: bool = False,
    for_model: Callable[[Model], Options] | None = None,
) -> Result:
    """One run. With `stream`, a long list of solutions stays an iterator, and the result is final once that ends.

    The memory bound covers the `whole_process`, or else what it gains from here on. `for_model` gives the options that
    apply once the model is read.
    """
    if mode == "solve" and not whole_process and may_be_brief(source, options):
        with contextlib.suppress(Unprepared):
            brief = Session(options, mode, whole_process, brief=True)
            brief.step(lambda: brief.answer(source))
            brief.close()
            return brief.result
    session = Session(options, mode, whole_process)
    result = session.result
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(session.close)
        if session.step(lambda: session.answer(source, for_model)) and (key := session.lazy_key):
            lazy = stream and not options.top
            items = session.listed(getattr(result, key), cleanup.pop_all(), lent=lazy and not whole_process)
            next(items)
            setattr(result, key, items if lazy else list(items))
    return result


def _options(keywords: Mapping[str, Any]) -> Options:
    for name in keywords.keys() - _KEYWORDS:
        raise InputError(f"there is no option '{name}'", hint=suggestion(name, _KEYWORDS))
    given = {name: value for name, value in keywords.items() if value is not None}
    if isinstance(given.get("query"), Iterator):  # it is read more than once
        given["query"] = tuple(given["query"])
    return Options(**given)
