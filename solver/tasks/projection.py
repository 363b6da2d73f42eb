"""A model with outputs, as one whose solutions are told apart by some of its variables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from solver.errors import InputError
from solver.model.expressions import Expr, Term, variables_of
from solver.model.problem import Model, Variable
from solver.spec.defined import with_definitions


def projected(model: Model, lists_outputs: bool) -> Model:
    """With its `projection`. An output becomes a variable if the others leave it open, or if all must be listed.

    What the outputs determine joins them, since tables are much narrower where nothing has to be projected away.
    """
    outputs = model.outputs or {}
    told = _determined(model, {*model.query, *(model.index[name] for name in outputs if name in model.index)})
    model = with_definitions(
        model, [n for n, (term, _) in outputs.items() if lists_outputs or variables_of(term) - told]
    )
    told = _determined(model, told | {model.index[name] for name in outputs if name in model.index})
    if not told:  # all solutions look alike
        told, model = {len(model.variables)}, replace(model, variables=(*model.variables, Variable("", (0,))))
    query = tuple([model.index[name] for name in outputs]) if lists_outputs else model.query
    return replace(model, query=query, projection=tuple(sorted(told)) if len(told) < len(model.variables) else ())


def require_bounds(model: Model, task: str) -> None:
    for v in model.unbounded:
        hint = "Declare it with a domain."
        raise InputError(f"the task '{task}' needs bounds on {model.variables[v].name}, which has none", hint=hint)


def _determined(model: Model, given: set[int]) -> set[int]:
    """These variables, and those that are plainly functions of them."""
    known = {v for v, variable in enumerate(model.variables) if v in given or len(variable.values) == 1}
    if len(known) == len(model.variables):
        return known
    waiting, ready = defaultdict(list), []
    for constraint in model.constraints:
        for v, sources in _functions(constraint.term, known):
            lacking = sources - known
            ready += [v] * (not lacking)
            for source in lacking:
                waiting[source].append((v, lacking))
    while ready:
        known.add(source := ready.pop())
        for v, lacking in waiting.pop(source, ()):
            lacking.remove(source)
            ready += [v] * (not lacking)
    return known


def _functions(test: Term, known: set[int]) -> Iterator[tuple[int, set[int]]]:
    """Each unknown variable that the test makes a function of others, with those others."""
    if not isinstance(test, Expr) or test.op not in ("eq", "in"):
        return
    parts = test.args[0] if test.op == "in" else [part for side in test.args for part in _addends(side)]
    scopes = [variables_of(part) for part in parts]
    for place, part in enumerate(parts):
        if isinstance(part, Expr) and part.op == "var" and part.args[0] not in known:
            rows = test.args[1] if test.op == "in" else ()
            if len({row[:place] + row[place + 1 :] for row in rows}) == len(rows):
                yield part.args[0], set().union(*scopes[:place], *scopes[place + 1 :])


def _addends(term: Term) -> list[Term]:
    """Without their constant factors, which are not 0. A long sum is left whole."""
    parts = term.args if isinstance(term, Expr) and term.op == "add" and len(term.args) < 100 else [term]
    scaled = [isinstance(p, Expr) and p.op == "mul" and type(p.args[0]) is int and p.args[0] for p in parts]
    return [part.args[1] if is_scaled else part for part, is_scaled in zip(parts, scaled)]  # type: ignore[union-attr]
