"""The Model: a problem in the user's names and units, whatever file it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solver.errors import Place
from solver.model.circuit import Circuit
from solver.model.clock import Clock
from solver.model.expressions import Expr, Term, Value

BOOLEAN = (False, True)
TASKS: tuple[str, ...] = ("satisfy", "optimize", "count", "sample", "marginals", "joint", "probability", "mpe", "map")
TASKS += ("meu", "diagnose", "distinguish")


class Variable(NamedTuple):
    name: str
    values: Sequence[Value]  # a range or a tuple: not empty, no repeats. A *position* is an index into it


class Constraint(NamedTuple):
    name: str
    term: Term
    place: Place | None = None


class Preference(NamedTuple):
    name: str
    term: Term
    weight: Term
    place: Place | None = None
    rows: tuple[Mapping[Any, Any], ...] = ()  # of the data, if it is a member of a family over rows


class Output(NamedTuple):
    term: Term
    values: Sequence[Value]  # among which its value lies in every solution


class Factor(NamedTuple):
    """A weight for each row of a scope, with an axis for each variable. A scope has no repeats."""

    scope: tuple[int, ...]
    weights: np.ndarray  # float64, finite; negative only in a weighted model count
    conditional: bool = False  # a distribution of the last variable: each row sums to 1, or is all zeros


class CostTable(NamedTuple):
    """A listed part of an objective. A row that is not `allowed` is no solution, whatever the task."""

    name: str
    scope: tuple[int, ...]
    costs: np.ndarray  # whole numbers of `Objective.unit`: int64, or Python ints where they need more
    allowed: np.ndarray | None = None
    place: Place | None = None


@dataclass(frozen=True)
class Objective:
    """`term` plus `unit` times the sum of the tables. With decisions, it is the utility."""

    maximize: bool
    term: Term = 0
    tables: tuple[CostTable, ...] = ()
    unit: Fraction = Fraction(1)
    limit: Fraction | None = None  # only a strictly better value is a solution (toulbar2's top)


class Decision(NamedTuple):
    variable: int
    sees: tuple[int, ...]  # the chance variables first seen just before it; nothing is forgotten


@dataclass(frozen=True)
class Evidence:
    """Observations by variable index: a position each, or a likelihood for each position."""

    hard: Mapping[int, int] = field(default_factory=dict)
    soft: Mapping[int, np.ndarray] = field(default_factory=dict)
    row: int | None = None  # of a case in a CSV file

    def overridden_by(self, other: "Evidence") -> "Evidence":
        if not (other.hard or other.soft or other.row):
            return self
        hard = {v: position for v, position in self.hard.items() if v not in other.soft}
        soft = {v: likelihoods for v, likelihoods in self.soft.items() if v not in other.hard}
        return Evidence({**hard, **other.hard}, {**soft, **other.soft}, other.row or self.row)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A problem, read once and solved any number of times."""

    name: str = ""
    variables: tuple[Variable, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    objectives: tuple[Objective, ...] = ()  # ranked
    factors: tuple[Factor, ...] = ()
    weighted_count: bool = False  # the factors are literal weights, which `count` multiplies in
    decisions: tuple[Decision, ...] = ()
    definitions: Mapping[str, Term] = field(default_factory=dict)  # those that depend on variables
    evidence: Evidence = Evidence()
    query: tuple[int, ...] = ()
    task: str | None = None
    circuit: Circuit | None = None  # if there is one, there are no variables
    description: str = ""
    format: str = ""  # of the file, unless it was a spec
    notes: tuple[str, ...] = ()  # remarks on how the input was taken
    misnamed: Mapping[int, str] = field(default_factory=dict)  # the variables whose index could mislead, and why
    families: Mapping[str, Sequence[tuple[Value, ...]]] = field(default_factory=dict)  # each one's indices
    clock: Clock | None = None
    preferences: tuple[Preference, ...] | None = None  # to report; their weights are in the objective already
    constraint_rows: Mapping[str, tuple[Mapping[Any, Any], ...]] = field(default_factory=dict)  # like Preference.rows
    start: Mapping[int, int] = field(default_factory=dict)  # positions to start a search from
    near: Mapping[int, Value] = field(default_factory=dict)  # old values; the first objective counts their changes
    hidden: frozenset[int] = frozenset()  # the links of noisy-max chains: always summed over, and never shown
    # FlatZinc says what a solution shows, and solutions that show the same are one.
    outputs: Mapping[str, Output] | None = field(default=None, metadata={"when": "outputs"})
    index_sets: Mapping[str, Sequence[range]] = field(default_factory=dict)  # of the arrays among those
    projection: tuple[int, ...] = ()  # if given, only these variables tell solutions apart, whatever the task
    unbounded: tuple[int, ...] = ()  # the variables that had no bounds, and were given wide ones

    @cached_property
    def index(self) -> dict[str, int]:
        return {variable.name: v for v, variable in enumerate(self.variables)}

    @cached_property
    def origin(self) -> "Model | None":
        """The model that `given` made this one from."""
        return None

    def given(self, evidence: Evidence, query: tuple[int, ...] | None = None) -> "Model":
        """The same problem under other evidence. It shares this one's networks and plans."""
        other, query = object.__new__(Model), self.query if query is None else query  # `replace` is ten times slower
        vars(other).update(vars(self), evidence=evidence, query=query, origin=self.origin or self, index=self.index)
        return other

    @property
    def shown(self) -> Sequence[int]:
        """The variables that the user knows of."""
        every = range(len(self.variables))
        return [v for v in every if v not in self.hidden] if self.hidden else every

    @property
    def has_negative_weights(self) -> bool:
        return self.weighted_count and any(factor.weights.min() < 0 for factor in self.factors)

    @property
    def is_tabular(self) -> bool:
        """Whether it is all tables, with no expressions."""
        return not self.constraints and not any(goal.term for goal in self.objectives)

    @property
    def is_clausal(self) -> bool:
        """Whether it is two-valued variables under clauses, as DIMACS files are."""
        terms = [term for _, term, _ in self.constraints]
        clauses = all(isinstance(term, Expr) and term.op in ("or", "not", "var") for term in terms)
        return clauses and not self.is_tabular and all(len(values) <= 2 for _, values in self.variables)

    @property
    def default_task(self) -> str:
        if self.task:
            return self.task
        if self.circuit:
            return "diagnose"
        if self.decisions:
            return "meu"
        if self.factors:
            return "count" if self.weighted_count else "marginals"
        return "optimize" if self.objectives else "satisfy"

    def __repr__(self) -> str:
        size = f"{len(self.circuit.gates)} gates" if self.circuit else f"{len(self.variables)} variables"
        return f"<Model {self.name!r}: {size}>"
