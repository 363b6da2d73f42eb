"""The UAI competitions' Markov and Bayesian networks, and their evidence and query files."""

import math
import re

import numpy as np

from solver.errors import suggestion
from solver.formats.belief import COARSE_ROUNDING, ROUNDING, check_acyclic, normalize_rows, row_error
from solver.formats.limits import MAX_AXES
from solver.formats.number_stream import NumberStream
from solver.formats.pieces import reserve
from solver.formats.text import FilePath, Source, quoted
from solver.model.problem import Evidence, Factor, Model, Variable

COMMENTS = r"#.*|c(?<!\Sc)(?!\S).*"
KINDS = ("MARKOV", "BAYES")
# pyAgrum does not sign its files, so they are known by their comments and layout.
PYAGRUM_BAYES = re.compile(r"\s*BAYES\n[0-9]+\n[0-9 ]+\n[0-9]+\n(?:[0-9 ]+[0-9]   # .*\n)++\n\n[0-9]+\n  \S")
PYAGRUM_MARKOV = re.compile(r"\s*MARKOV\n[0-9]+ # nbr Nodes\n")
PYAGRUM_AXES = re.compile(r"^[0-9]+ # \{([0-9]{1,9}(?:, [0-9]{1,9})*)\}", re.MULTILINE)
PGMPY_LAYOUT = re.compile(r"BAYES\n(?:[0-9 ]+\n)++(?:\n[0-9]+\n.+)++")


def read(source: Source) -> Model:
    text = source.without(COMMENTS)
    if not (kind := re.search(r"\S+", text)):
        raise source.cut_short("MARKOV or BAYES")
    if kind[0].upper() not in KINDS:
        raise source.error(f"expected MARKOV or BAYES, not {quoted(kind[0])}", kind.start(), suggestion(kind[0], KINDS))
    numbers = NumberStream(source, text, kind.end(), real=True)
    sizes = [numbers.domain_size(v) for v in range(numbers.variable_count())]
    scopes = [
        numbers.scope(numbers.take(f"the arity of function {k}", 0, MAX_AXES), len(sizes), f"function {k}")
        for k in range(numbers.take("the number of functions"))
    ]
    factors = [_factor(numbers, k, scope, [sizes[v] for v in scope]) for k, scope in enumerate(scopes)]
    numbers.finish(f"the {len(scopes)} functions that it declares")
    variables = tuple(Variable(str(v), range(size)) for v, size in enumerate(sizes))
    writer, factors = _in_standard_order(source, factors, kind[0].upper())
    notes = (f"The tables are read in the order that {writer} writes, which is not the standard's.",) if writer else ()
    if kind[0].upper() == "BAYES":
        parents = _mark_conditionals(factors)
        check_acyclic(parents, [name for name, _ in variables], dict.fromkeys(parents, source.place(kind.start())))
    return Model(name=source.name, variables=variables, factors=tuple(factors), notes=notes)


def _factor(numbers: NumberStream, index: int, scope: tuple[int, ...], shape: list[int]) -> Factor:
    count, needed = numbers.take(f"the table of function {index}"), math.prod(shape)
    if count != needed:
        raise numbers.error(f"the table of function {index} declares {count} entries, but its scope has {needed}")
    return Factor(scope, numbers.block(count, f"the end of function {index}").reshape(shape))


def _in_standard_order(source: Source, factors: list[Factor], kind: str) -> tuple[str, list[Factor]]:
    """The library that wrote the tables in an order of its own, if one did; and the tables as they were meant."""
    if PYAGRUM_BAYES.match(source.text):
        return "pyAgrum", [_reordered(factor, factor.scope[-1:] + factor.scope[:-1]) for factor in factors]
    if PYAGRUM_MARKOV.match(source.text):
        orders = [tuple(map(int, axes.split(","))) for axes in PYAGRUM_AXES.findall(source.text)]
        if [sorted(order) for order in orders] != [sorted(factor.scope) for factor in factors]:
            message = "pyAgrum wrote this file, but the comments that give the order of its tables do not fit them"
            raise source.error(message, 0, "Save it again, and keep the comments such as '# {2, 0}'.")
        return "pyAgrum", list(map(_reordered, factors, orders))
    if kind != "BAYES" or ((error := _row_error(factors)) <= ROUNDING and not PGMPY_LAYOUT.fullmatch(source.text)):
        return "", factors
    # pgmpy varies the first variable fastest. Only the sums of the rows can tell which order was meant.
    turned = [_reordered(factor, factor.scope) for factor in factors]
    if (other := _row_error(turned)) <= COARSE_ROUNDING and 2 * other + ROUNDING < error:
        return "pgmpy", turned
    if other <= ROUNDING and not all(map(_alike, factors, turned)):
        hint = "If pgmpy wrote it, save the network as BIF instead. If it is standard, end the file with a line break."
        raise source.error("these tables fit both the standard order and pgmpy's, and the two differ", 0, hint)
    return "", factors


def _alike(one: Factor, other: Factor) -> bool:
    reserve(3 * one.weights.nbytes)
    return np.allclose(one.weights, other.weights)


def _reordered(factor: Factor, fastest_first: tuple[int, ...]) -> Factor:
    """The factor, given that its entries were listed with the variables varying in this order."""
    reserve(factor.weights.nbytes)
    axes = [factor.scope.index(v) for v in reversed(fastest_first)]
    weights = factor.weights.reshape([factor.weights.shape[axis] for axis in axes])
    return Factor(factor.scope, weights.transpose(np.argsort(axes)).copy())


def _row_error(factors: list[Factor]) -> float:
    return max((row_error(weights) for scope, weights, _ in factors if scope), default=0.0)


def _mark_conditionals(factors: list[Factor]) -> dict[int, tuple[int, ...]]:
    """Normalise the tables that are distributions, and return their variables' parents.

    Many BAYES files have evidence multiplied into their tables. Those stay as they are written.
    """
    parents: dict[int, tuple[int, ...]] = {}
    for k, (scope, weights, _) in enumerate(factors):
        if scope and scope[-1] not in parents and weights.max() <= 1 + ROUNDING and row_error(weights) <= ROUNDING:
            factors[k] = Factor(scope, normalize_rows(weights), conditional=True)
            parents[scope[-1]] = scope[:-1]
    return parents


def read_query(path: FilePath, model: Model) -> tuple[int, ...]:
    """A count, then the index of each variable."""
    with Source(path) as source:
        numbers = NumberStream(source, source.without(COMMENTS), 0)
        count = numbers.take("the number of query variables", 1)
        query = [numbers.take("a query variable", 0, len(model.variables) - 1) for _ in range(count)]
        numbers.finish(f"the {count} variables that it declares")
        return tuple(dict.fromkeys(query))


def read_evid(path: FilePath, model: Model) -> Evidence:
    """A count, then pairs of a variable's index and a value's index. The 2010 form has a count of cases first."""
    with Source(path) as source:
        numbers = NumberStream(source, source.without(COMMENTS), 0)
        values = numbers.values
        if len(values) > 1 and values[0] == 1 and len(values) != 3:
            numbers.take("the number of cases")
        count = numbers.take("the number of observations") if len(values) else 0
        if numbers.complete and len(values) - numbers.taken != 2 * count:
            message = f"{count} observations are declared, but {len(values) - numbers.taken} numbers follow"
            raise numbers.error(message, hint="Each is a variable and a value. For several cases, use a CSV file.")
        hard: dict[int, int] = {}
        for _ in range(count):
            v = numbers.take("an observed variable", 0, len(model.variables) - 1)
            position = numbers.take(f"the value of variable {v}", 0, len(model.variables[v].values) - 1)
            if hard.setdefault(v, position) != position:
                raise numbers.error(f"variable {v} is given two values")
        numbers.finish(f"the {count} observations that it declares")
        return Evidence(hard)
