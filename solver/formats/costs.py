"""From the cost functions that .wcsp and .cfn files list to a Model."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from solver.errors import Place
from solver.formats.limits import MAX_AXES, MAX_FILLED_CELLS
from solver.formats.numerals import integer_array
from solver.formats.pieces import reserve
from solver.model.expressions import Expr, Term, Value
from solver.model.problem import Constraint, CostTable, Model, Objective, Variable

COMMENTS = "#(?<![^\n]#).*"  # a line that starts with #; leading with the # makes the search fast
SMALL_TABLE = 2**16  # cells; a larger sparse function is tabulated only if it is binary or lists many rows
SMALL_BINARY_TABLE = 2**22
CELLS_PER_ROW = 64


class Listing(NamedTuple):
    """A function's costs: one for each cell in order, or one for each of `rows` and lastly one for all other cells."""

    shape: tuple[int, ...]
    costs: np.ndarray
    rows: np.ndarray | None = None  # positions; of two equal rows, the later counts
    infinite: np.ndarray | None = None  # a flag for each of `costs`


class ListedFunction(NamedTuple):
    name: str
    scope: tuple[int, ...]
    listing: int  # an index, since functions may share one
    place: Place


def cost_model(
    name: str,
    variables: Sequence[Variable],
    functions: Sequence[ListedFunction],
    listings: Sequence[Listing],
    bound: int,
    unit: Fraction = Fraction(1),
    maximize: bool = False,
) -> Model:
    """A solution's total must be strictly better than `bound`. Costs and the bound are whole numbers of `unit`."""
    sign = -1 if maximize else 1
    gains = [int(costs.max(initial=0)) if maximize else -int(costs.min(initial=0)) for _, costs, _, _ in listings]
    # A cost this high breaks the bound even if every function gives its best, so its cell is forbidden.
    hopeless = sign * bound + sum(gains[function.listing] for function in functions)
    allowed = [_allowed(listing, sign, hopeless) for listing in listings]
    dense = {k: _tabulate(listings[k], allowed[k]) for k in _worth_tabulating(listings)}
    tables, constraints, terms = [], [], []
    for title, scope, k, place in functions:
        if k in dense:
            tables.append(CostTable(title, scope, *dense[k], place))
            continue
        test, parts = _as_expressions(scope, variables, listings[k], allowed[k], unit)
        constraints += [Constraint(title, test, place)] if test is not None else []
        terms += parts
    objective = Objective(maximize, Expr("add", *terms) if terms else 0, tuple(tables), unit, bound * unit)
    return Model(name=name, variables=tuple(variables), constraints=tuple(constraints), objectives=(objective,))


def _allowed(listing: Listing, sign: int, hopeless: int) -> np.ndarray:
    reserve(3 * len(listing.costs))
    allowed = listing.costs < hopeless if sign > 0 else listing.costs > -hopeless
    return allowed if listing.infinite is None else allowed & ~listing.infinite


def _worth_tabulating(listings: Sequence[Listing]) -> list[int]:
    chosen, spare = [], MAX_FILLED_CELLS
    for k, (shape, costs, rows, _) in enumerate(listings):
        if len(shape) > MAX_AXES:
            continue
        cells = math.prod(shape)
        small = cells <= min(spare, SMALL_BINARY_TABLE if len(shape) <= 2 else SMALL_TABLE)
        if rows is None or small or cells <= CELLS_PER_ROW * len(costs):
            chosen.append(k)
            spare -= max(cells - len(costs), 0)
    return chosen


def _tabulate(listing: Listing, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    filled = 0 if listing.rows is None else 17 * math.prod(listing.shape) + 2 * listing.costs.nbytes
    reserve(listing.costs.nbytes * (3 if listing.costs.dtype == object else 1) + filled)
    costs = np.where(allowed, listing.costs, 0)
    if costs.dtype == object:
        costs = integer_array(costs.tolist())
    if listing.rows is not None:
        strides = np.array([math.prod(listing.shape[axis + 1 :]) for axis in range(len(listing.shape))], np.int64)
        entry = np.full(math.prod(listing.shape), -1)
        np.maximum.at(entry, listing.rows @ strides, np.arange(len(listing.rows)))
        costs, allowed = costs[entry], allowed[entry]
    return costs.reshape(listing.shape), None if allowed.all() else allowed.reshape(listing.shape)


def _as_expressions(
    scope: tuple[int, ...], variables: Sequence[Variable], listing: Listing, allowed: np.ndarray, unit: Fraction
) -> tuple[Term, list[Term]]:
    """A sparse function as a test (None if it forbids nothing), and a term for each cost that it lists."""
    assert listing.rows is not None
    reserve(200 * len(listing.rows) + 48 * listing.rows.size)
    *costs, default = (cost if fine else None for cost, fine in zip(listing.costs.tolist(), allowed))
    domains = [variables[v].values for v in scope]
    listed = {tuple(domain[p] for domain, p in zip(domains, row)): c for row, c in zip(listing.rows.tolist(), costs)}
    levels: dict[int | None, list[tuple[Value, ...]]] = {}
    for row, cost in listed.items():
        if cost != default:
            levels.setdefault(cost, []).append(row)
    arguments = tuple(Expr("var", v) for v in scope)

    def among(rows: list[tuple[Value, ...]]) -> Expr:
        return Expr("in", arguments, frozenset(rows))

    def amount(cost: int) -> Value:
        return cost if unit == 1 else cost * unit

    if default is None:
        test: Term = among([row for rows in levels.values() for row in rows])
    else:
        test = Expr("not", among(levels[None])) if None in levels else None
    base = default or 0
    terms: list[Term] = [
        Expr("mul", amount(c - base), among(rows)) for c, rows in levels.items() if c is not None and c != base
    ]
    return test, [*terms, amount(base)] if base else terms
