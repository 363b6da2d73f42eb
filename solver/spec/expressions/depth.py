"""Keeps chains of definitions shallow enough for the passes that recurse over them."""

from typing import Any

from solver.model.expressions import Expr, operands
from solver.spec.errors import SpecError
from solver.spec.expressions.terms import Terms
from solver.spec.expressions.values import Choice, Filtered
from solver.spec.limits import DEFINITION_DEPTH

_RUNNING_TOTAL = 1_000  # a chain of sums this long is restated as one sum


class Depths:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.known: dict[Expr, int] = {}

    def bounded(self, value: Any) -> Any:
        """A definition's `value`, or an equal one that is shallower."""
        depth = self.of(value)
        if type(value) is Expr and value.op == "add" and depth > _RUNNING_TOTAL:
            value = self._flattened(value)
            depth = self.of(value)
        if depth > DEFINITION_DEPTH:
            hint = "Make every few hundredth one a variable, fixed by a constraint."
            raise SpecError(f"this chain of definitions is past the limit of {DEFINITION_DEPTH:,} levels", hint)
        return value

    def of(self, value: Any) -> int:
        """Recursion stops at earlier definitions, whose depths are known."""
        if isinstance(value, Expr):
            if value not in self.known:
                self.known[value] = 1 + max(map(self.of, operands(value)), default=0)
            return self.known[value]
        if isinstance(value, Choice):
            value = (value.key, *value.options.values())
        if isinstance(value, tuple | Filtered):
            self.terms.meter.spend(len(value))
            return 1 + max(map(self.of, value), default=0)
        return 0

    def _flattened(self, total: Expr) -> Any:
        """Splice in the sum that each sum continues, as total[i] continues total[i - 1]."""
        levels = []
        rest: Any = total
        while type(rest) is Expr and rest.op == "add":
            addends = list(rest.args)
            rest = addends.pop(max(range(len(addends)), key=lambda at: self.of(addends[at])))
            self.terms.meter.spend(len(addends))
            levels.append(addends)
        return self.terms.add([rest, *(addend for addends in reversed(levels) for addend in addends)])
