import itertools
import math
import operator
from pathlib import Path

import pytest

from solver.errors import InputError
from solver.formats.registry import format_of, read_model
from solver.model.expressions import Expr


@pytest.fixture
def without_yosys(monkeypatch):
    monkeypatch.setattr("solver.formats.yosys.is_installed", lambda: False)


@pytest.fixture
def sample():
    return lambda name: (Path(__file__).parent / "samples" / name).read_text(encoding="utf-8")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(write, sample):
    """Read the given text, or else the sample of that name, with each `old: new` of `edits` made once."""

    def load(name, text=None, edits=(), colors=3):
        text = sample(name) if text is None else text
        for old, new in dict(edits).items():
            assert old in text
            text = text.replace(old, new, 1)
        path = write(name, text)
        return read_model(path, format_of(path), colors if name.endswith(".col") else None)

    return load


@pytest.fixture
def refused(load):
    def refused(name, old, new, message, line):
        with pytest.raises(InputError) as caught:
            load(name, edits={old: new})
        assert message in f"{caught.value.message} {caught.value.hint}"
        assert caught.value.place.line == line
        assert caught.value.excerpt

    return refused


def fits(starts, durations, demands, _, capacity):
    tasks = list(zip(starts, durations, demands))
    return all(sum(need for start, length, need in tasks if start <= t < start + length) <= capacity for t in starts)


OPERATORS = {
    "add": lambda *terms: sum(terms),
    "max": lambda *terms: max(terms),
    "or": lambda *terms: any(terms),
    "not": operator.not_,
    "mul": operator.mul,
    "ne": operator.ne,
    "le": operator.le,
    "in": lambda row, rows: row in rows,
    "cumulative": fits,
    "no_overlap": lambda starts, durations, present: fits(starts, durations, [1] * len(starts), present, 1),
}


def evaluate(term, values):
    if isinstance(term, tuple):
        return tuple(evaluate(part, values) for part in term)
    if not isinstance(term, Expr):
        return term
    return values[term.args[0]] if term.op == "var" else OPERATORS[term.op](*evaluate(term.args, values))


def score(model, positions):
    """The objective, or else the weight, of an assignment; None if it is no solution."""
    values = [variable.values[p] for variable, p in zip(model.variables, positions)]

    def cell(array, scope):
        return array.item(*(positions[v] for v in scope))

    if not all(evaluate(constraint.term, values) for constraint in model.constraints):
        return None
    if not model.objectives:
        return math.prod(cell(factor.weights, factor.scope) for factor in model.factors)
    [goal] = model.objectives
    if not all(table.allowed is None or cell(table.allowed, table.scope) for table in goal.tables):
        return None
    total = evaluate(goal.term, values) + goal.unit * sum(cell(table.costs, table.scope) for table in goal.tables)
    return total if goal.limit is None or (total > goal.limit if goal.maximize else total < goal.limit) else None


@pytest.fixture
def solutions():
    """The score of each solution, by its positions: of all assignments, or of those given."""

    def solutions(model, among=None):
        among = among or itertools.product(*(range(len(variable.values)) for variable in model.variables))
        return {row: value for row in among if (value := score(model, row)) is not None}

    return solutions
