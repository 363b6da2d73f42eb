"""An earlier result, as a start for the search or as the plan to stay near."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from solver.errors import InputError, Place
from solver.formats.table import read_rows
from solver.formats.text import is_table, is_workbook
from solver.model.expressions import Expr, Term, Value
from solver.model.options import Options
from solver.model.problem import Model, Objective
from solver.model.result import OWN_SHEETS, Result
from solver.spec.documents.document import read_document
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.python import node_of
from solver.spec.documents.scalars import read_scalar
from solver.spec.errors import SpecError
from solver.spec.evidence import as_written
from solver.spec.matching import Matcher

_ESCAPE = re.compile(r"""(^|;)'(?=[\s"]*[=+\-@＝＋－＠])""")  # what keeps our CSV's text from being a formula
_UNKNOWN, _LOST = "these name no variable, and are passed over", "these have a value that is not in their domain"
_WHAT = "Give a result that has a solution, as --output writes it."


def with_earlier(model: Model, options: Options) -> Model:
    """The model with the options' `start` and, for `near`, with the number of changes as its first objective."""
    if model.circuit:
        raise InputError("start and near do not apply to a circuit")
    if options.near is not None:
        if (task := options.task or model.default_task) not in ("satisfy", "optimize") or options.samples:
            raise InputError(f"near applies to satisfy and optimize, not to '{'sample' if options.samples else task}'")
        model, near = _read(model, options.near, "near")
        if not near:
            raise InputError("the result for near names none of the variables", hint=_WHAT)
        changes: list[Term] = [
            Expr("ne", Expr("var", v), old) if v in model.start else 1 for v, old in sorted(near.items())
        ]
        model = replace(model, near=near, objectives=(Objective(False, Expr("add", *changes)), *model.objectives))
    return model if options.start is None else _read(model, options.start, "start")[0]


def _read(model: Model, source: Any, option: str) -> tuple[Model, dict[int, Value]]:
    """The model with a start and notes, and each old value, even one that its variable can no longer take."""
    matcher, unknown, lost = Matcher(model.variables, model.clock), [], []
    start: dict[int, int] = {}
    old: dict[int, Value] = {}
    for name, entry in _entries(model, source, option):
        try:
            defined = name not in model.index and matcher.undated(name) in model.definitions
            v = None if defined else matcher.variable(name)
        except SpecError:
            v = None
            unknown.append(name)
        if v is None:
            continue
        try:
            value = as_written(matcher, v, entry) if isinstance(entry, DocNode) else entry
            if v in old or isinstance(value, dict):
                raise SpecError("it needs exactly one value")
            if len(found := matcher.candidates(v, value) or _rounded(model.variables[v].values, value)) == 1:
                start[v], old[v] = found[0], model.variables[v].values[found[0]]
            elif value is not None:
                old[v] = read_scalar(value) if isinstance(entry, str) else value
                lost.append(name)
        except SpecError as error:
            raise InputError(f"in the result for {option}, {name}: {error.message}", hint=error.hint) from None
    notes = [
        f"In the result for {option}, {what}: {', '.join(names[:3])}"
        + (f" and {len(names) - 3:,} more." if names[3:] else ".")
        for what, names in ((_UNKNOWN, unknown), (_LOST, lost))
        if names
    ]
    return replace(model, start=start, notes=(*model.notes, *notes)), old


def _rounded(values: Sequence[Value], written: Value) -> list[int]:
    """The positions of the fractions, such as 1/3, that a spreadsheet would have rounded to this."""
    number = read_scalar(written) if isinstance(written, str) else written
    if isinstance(values, range) or not isinstance(number, Fraction):
        return []
    return [at for at, value in enumerate(values) if type(value) is Fraction and abs(value / number - 1) < 1e-14]


def _entries(model: Model, source: Any, option: str) -> Iterator[tuple[str, DocNode | str]]:
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Result):
            source = {"status": source.status, "task": source.task, "assignment": source.assignment}
        elif isinstance(source, Mapping) and isinstance(source.get("assignment"), Mapping):
            source = source["assignment"]
        return _in_document(model, node_of(source, option))
    if is_workbook(source):
        return _in_workbook(model, source)
    return _in_csv(source) if is_table(source) else _in_document(model, read_document(Path(source)))


def _in_document(model: Model, document: DocNode) -> Iterator[tuple[str, DocNode]]:
    rows = document.value if isinstance(document.value, list) else []
    if rows and all(isinstance(row.value, dict) and list(row.value) == ["variable", "value"] for row in rows):
        return ((row.value["variable"][1].text, row.value["value"][1]) for row in rows)
    if not isinstance(document.value, dict):
        raise document.error("this is not a result, or a mapping from variables to values", _WHAT)
    if (assignment := document.get("assignment")) and isinstance(assignment.value, dict):
        document = assignment
    elif {"status", "task"} <= document.value.keys() - model.index.keys():
        raise document.error("this result has no solution", _WHAT)
    return ((key.text, node) for key, node in document.pairs())


def _in_csv(path: str | os.PathLike[str]) -> Iterator[tuple[str, str]]:
    sheet = read_rows(path, ("variable", "value", "solution"), only_items=False)  # a definition may be the total
    rows = [[_ESCAPE.sub(r"\1", cell) for cell in row.cells] for row in sheet.rows]
    if sheet.header == ["variable", "value"]:
        return ((name, value) for name, value in rows if value)
    if sheet.header[0] == "solution" and rows:
        return _first_solution([_ESCAPE.sub(r"\1", name) for name in sheet.header], rows[0])
    raise InputError("expected the columns variable and value", Place(os.fspath(path), sheet.header_line), _WHAT)


def _first_solution(header: list[str], row: list[str]) -> Iterator[tuple[str, str]]:
    skipped = 1 + sum(name in ("objective", "changes") for name in header[1:3])
    return zip(header[skipped:], row[skipped:])


def _in_workbook(model: Model, path: str | os.PathLike[str]) -> Iterator[tuple[str, str]]:
    """A family's sheet has its name in the corner, its last index across, and its other indices down."""
    from solver.formats.workbook import read_sheets

    for title, rows in read_sheets(path):
        if title in OWN_SHEETS or len(rows := [row for row in rows if any(row)]) < 2:
            continue
        (family, *columns), *body = rows
        for label, *cells in body:
            for column, cell in zip(columns, cells):
                name = f"{family}[{label},{column}]"
                if column == "value" and name not in model.index:
                    name = label if family == "variable" else f"{family}[{label}]"
                if cell:
                    yield name, cell
