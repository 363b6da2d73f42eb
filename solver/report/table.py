"""The result as one table, for a CSV file, a sheet or a data frame."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from solver.model.result import Result
from solver.report.families import dated
from solver.report.limits import in_time
from solver.report.listing import faults, peek, solutions_in_time

_Table = tuple[Sequence[str], Iterable[Sequence[Any]]]  # the header, and the rows

_FIGURES = ("status", "objective", "bound", "count", "log10_probability", "log10_weight", "sign", "expected_utility")


def table_rows(result: Result) -> Iterator[Sequence[Any]]:
    """The header, and then the rows."""
    if result.cases is not None:
        return _cases(result, result.cases)
    header, rows = _table(result)
    return chain([header], rows)


def _table(result: Result) -> _Table:
    if result.tradeoff:
        header = list(dict.fromkeys([*result.tradeoff[0], "knee"]))
        return header, ([row.get(key) for key in header] for row in result.tradeoff)
    if result.solutions is not None:
        return _solutions(solutions_in_time(result))
    if result.fault_probabilities is not None:
        return ("gate", "probability"), result.fault_probabilities.items()
    if result.diagnoses is not None:
        return ("diagnosis", "gate", "stuck_at"), _diagnoses(result)
    if result.marginals is not None:
        rows = ((name, value, p) for name, row in result.marginals.items() for value, p in row.items())
        return ("variable", "value", "probability"), rows
    if result.joint is not None:
        header = [*result.joint[0]["assignment"], "probability"]
        return header, ([*row["assignment"].values(), row["probability"]] for row in result.joint)
    if result.policy is not None:
        return _policy(result.policy)
    if result.assignment is not None:
        model = result.details.model
        return ("variable", "value"), [
            item for part in (result.assignment, result.values or {}) for item in dated(model, part).items()
        ]
    if result.conflict is not None:
        places = result.details.conflict_places
        return ("conflict", "place"), [(name, str(places.get(name) or "")) for name in result.conflict]
    figures = _figures(result) | dict(zip(("log10_low", "log10_high"), result.log10_bounds or ()))
    figures |= (result.plan or {}) if result.status == "planned" else {}
    return list(figures), [list(figures.values())]


def _figures(result: Result) -> dict[str, Any]:
    return {key: getattr(result, key) for key in _FIGURES if getattr(result, key) is not None}


def _solutions(solutions: Iterable[dict[str, Any]]) -> _Table:
    first, solutions = peek(solutions)
    if first is None:
        return ["solution"], []
    figures = [key for key, value in first.items() if not isinstance(value, dict)]
    names = list(first["assignment"])
    rows = ([n, *map(s.get, figures), *map(s["assignment"].get, names)] for n, s in enumerate(solutions, 1))
    return ["solution", *figures, *names], rows


def _diagnoses(result: Result) -> Iterator[Sequence[Any]]:
    for n, (gates, stuck) in enumerate(faults(result), 1):
        for gate in gates or [""]:
            yield n, gate, stuck.get(gate)


def _policy(policy: dict[str, list[dict[str, Any]]]) -> _Table:
    rules = [(decision, rule) for decision, rows in policy.items() for rule in rows]
    seen = list(dict.fromkeys(name for _, rule in rules for name in rule["given"]))
    return ["decision", *seen, "choose"], [[name, *map(r["given"].get, seen), r["choose"]] for name, r in rules]


def _cases(result: Result, cases: Sequence[Result]) -> Iterator[Sequence[Any]]:
    """The header, and each case's cells after its number and figures. A case with no answer has one row."""
    headers = dict.fromkeys(tuple(_case_table(case)[0]) for case in cases)
    figures = [key for key in ("row", *_FIGURES) if any(value is not None for value in map(attrgetter(key), cases))]
    # A column is told apart by its place too, since a variable may be named like another column.
    columns = list(dict.fromkeys(column for header in headers for column in enumerate(header)))
    names = [name for _, name in columns]
    yield ["case", *figures, *names]
    for n, case in enumerate(in_time(result, cases, "case"), 1):
        start = [n, *(getattr(case, key) for key in figures)]
        header, body = _case_table(case)
        first, body = peek(body)
        if first is None or list(header) != names:
            body = (list(map(dict(zip(enumerate(header), row)).get, columns)) for row in (body if first else [()]))
        for row in body:
            yield [*start, *row]


def _case_table(case: Result) -> _Table:
    header, rows = _table(case) if case.status != "unsatisfiable" else ((), ())
    return ((), ()) if not header or header[0] == "status" else (header, rows)
