"""The `cp-sat` backend: OR-Tools' CP-SAT, on sums and global constraints as the user wrote them."""

from collections.abc import Sequence
from typing import Any

from solver.backends.base import EngineBackend, EngineSession, Row
from solver.backends.cp_formulas import Formulas
from solver.backends.cp_model import CpModel, Sum, combine, indicator
from solver.backends.cp_piecewise import add_pieces, long_axis
from solver.backends.cp_tuning import stages
from solver.backends.protocol import Goal, Start
from solver.model.network import Formula, Kind, Network, Table, View


class _CpSatSession(EngineSession):
    def _encode(self) -> tuple[Any, ...]:
        backend = self._backend
        self._model = model = CpModel(self._cluster, backend.budget)
        self._formulas = Formulas(model, counts=self._goal is not Goal.MINIMIZE)
        self._terms: list[Sum] = []
        self._decoders: dict[int, dict[int, int]] = {}  # by column, where its codes are not positions
        columns = self._add(self._cluster)
        paid = [(cost, indicator(literal)) for literal, cost in model.costs.items()]
        objective, self._offset = combine([*paid, *((1, term) for term in self._terms)], model.offset)
        digits = model.digits(Sum(objective))
        self._offset += sum(place * digit.constant for place, digit in digits)
        piece = model.flush(), columns
        tuned = stages(
            self._cluster, model, len(objective), model.is_linear and len(digits) == 1, backend.budget.workers
        )
        return piece, [(place, digit.terms) for place, digit in digits], tuned, backend.seed

    @property
    def is_reliable(self) -> bool:
        return not self._model.has_wide_variables

    def core(self, switches: Sequence[int]) -> list[int] | None:
        """Some of these two-valued variables that cannot all be true; None if a short search finds none."""
        columns = self._host.call("core", self._columns_of(switches))
        return None if columns is None else [self._cluster.variables[column] for column in columns]

    def _encode_more(self, addition: Network) -> Any:
        columns = self._add(addition)
        return self._model.flush(), columns

    def _add(self, addition: Network) -> list[int]:
        model = self._model
        model.network = addition
        columns = [model.declare(variable) for variable in addition.variables]
        for variable in model.codes.keys() & set(addition.variables):
            self._decoders[self._columns[variable]] = {code: p for p, code in enumerate(model.codes[variable])}
        # Formulas come first: a table's encoding depends on whether they read its variables as numbers.
        self._formulas.survey(
            formulas := [function for function in addition.functions if isinstance(function, Formula)]
        )
        for formula in formulas:
            if formula.kind is Kind.HARD:
                self._formulas.require(formula.node)
            else:
                self._terms.append(self._formulas.value(formula.node))
        for table in (function for function in addition.functions if isinstance(function, Table)):
            if (axis := long_axis(model, table)) is None:
                model.add_table(table)
            else:
                self._terms.append(add_pieces(model, table, axis))
        return columns

    def _starting(self, start: Start) -> tuple[Any, ...]:
        return (self._codes(start.values),)

    def _code(self, variable: int, position: int) -> int:
        return self._model.codes[variable][position] if variable in self._model.codes else position

    def _positions(self, row: Row) -> Row:
        positions = list(row)
        for column, decoder in self._decoders.items():
            positions[column] = decoder[row[column]]
        return positions


class CpSatBackend(EngineBackend):
    name = "cp-sat"
    view = View.NATIVE
    goals = frozenset(Goal)
    few_rows = 64
    engine = "cp_sat"
    runs_locally = True
    threaded = True
    session = _CpSatSession
