"""Definitions as variables, so that they can be asked about and observed."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from solver.errors import InputError, Unprepared
from solver.model.caching import Recent, per_model
from solver.model.evaluation import Evaluator, UndefinedError
from solver.model.expressions import Expr, Term, operands, variables_of
from solver.model.problem import BOOLEAN, Constraint, Model, Variable
from solver.spec.matching import loose_name

_MOST_VALUES, _MOST_ROWS = 10_000, 1_000_000
_UNDEFINED = object()
_FOLDS = ("add", "min", "max")
_ARITHMETIC = (*_FOLDS, "neg", "abs", "mul", "div", "floordiv", "mod", "pow")

_extended = per_model(lambda _: Recent[Model](16))


@per_model
def _by_spelling(model: Model) -> dict[str, list[str]]:
    """The definitions that are no variables yet, by their names and those of their families."""
    found: dict[str, list[str]] = {}
    for name in model.definitions:
        for written in {name, name.partition("[")[0]} if name not in model.index else ():
            found.setdefault(loose_name(written), []).append(name)
    return found


def with_definitions(model: Model, names: Iterable[Any], brief: bool = False) -> Model:
    """The model with a variable for each of these that names a definition, or a family of them.

    A `brief` run is not supervised, so it may only reuse a model that was extended before.
    """
    spelled, kept = _by_spelling(model), _extended(model)
    asked = (loose_name(str(name)) for name in names if name not in model.index)
    if not (new := tuple(dict.fromkeys(name for written in asked for name in spelled.get(written, ())))):
        return model
    if brief and not kept.get(new):
        raise Unprepared
    return (kept.get(new) or kept.put(new, _extend(model, new))).given(model.evidence, model.query)


def _extend(model: Model, names: tuple[str, ...]) -> Model:
    """Each assignment gives the new variables one value, so every sum stays the same."""
    variables, constraints, known = list(model.variables), list(model.constraints), dict[Expr, set]()
    for name in names:
        constraints.append(Constraint(name, Expr("eq", Expr("var", len(variables)), model.definitions[name])))
        variables.append(Variable(name, model.outputs[name].values if model.outputs else _domain(name, model, known)))
    return replace(model, variables=tuple(variables), constraints=tuple(constraints))


def _domain(name: str, model: Model, known: dict[Expr, set]) -> tuple[Any, ...]:
    term, hint = model.definitions[name], "Make it a variable, and tie it to the others with a constraint."
    try:
        found = _values(term, model, known)
        if _UNDEFINED in found:  # perhaps only in branches that are never taken
            scope = sorted(variables_of(term))
            found = _each(term, scope, [model.variables[v].values for v in scope])
    except OverflowError:
        raise InputError(f"the definition {name} has too many cases to list its values", hint=hint) from None
    if _UNDEFINED in found:
        raise InputError(f"the definition {name} has no value for some assignments", hint="Give it one with 'if'.")
    if all(isinstance(value, bool) for value in found):
        return BOOLEAN
    return tuple(sorted(found, key=str if any(isinstance(value, str | tuple | None) for value in found) else None))


def _values(term: Term, model: Model, known: dict[Expr, set]) -> set:
    """All the values that a term can take, and perhaps more: its operands are taken to be independent."""
    if not isinstance(term, Expr):
        return {term}
    if term not in known:
        if term.op == "var":
            found = set(model.variables[term.args[0]].values[: _MOST_VALUES + 1])
        else:
            found = _combined(term, [_values(operand, model, known) for operand in operands(term)])
        if len(found) > _MOST_VALUES:
            raise OverflowError
        known[term] = found
    return known[term]


def _combined(term: Expr, parts: list[set]) -> set:
    op, doubt = term.op, {_UNDEFINED} if any(_UNDEFINED in part for part in parts) else set()
    parts = [part - doubt for part in parts]
    if op == "if":
        return parts[1] | parts[2] | doubt
    if op == "lookup":
        return set().union(*parts[1:], doubt, () if parts[0] <= term.args[1].keys() else {_UNDEFINED})
    if op in _ARITHMETIC:
        while op in _FOLDS and len(parts) > 2:
            parts.append(_combined(term, [parts.pop(), parts.pop()]))
        scope = range(len(parts))
        return _each(Expr(op, *[Expr("var", v) for v in scope]), scope, parts) | doubt
    takes_any = op in ("eq", "ne", "not", "and", "or", "in", "all_different")
    has_text = any(isinstance(value, str | tuple | None) for part in parts for value in part)
    return {False, True} | ({_UNDEFINED} if op == "undefined" or (has_text and not takes_any) else doubt)


def _each(term: Term, scope: Iterable[int], domains: list[Any]) -> set:
    """The values of a term over every row of its variables."""
    if math.prod(map(len, domains)) > _MOST_ROWS:
        raise OverflowError
    found = set()
    for row in itertools.product(*domains):
        try:
            found.add(Evaluator(dict(zip(scope, row)))(term))
        except UndefinedError:
            found.add(_UNDEFINED)
    return found
