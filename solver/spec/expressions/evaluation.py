"""The value of a ground expression for given values of its variables, as a table's row needs for its parents."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from solver.constraints import GLOBALS
from solver.model.expressions import Expr, Value, value_text
from solver.spec.errors import SpecError, Undefined
from solver.spec.expressions.namespace import Namespace
from solver.spec.expressions.values import Choice, Family, Filtered, Record, unguarded


class RowEvaluator:
    def __init__(self, namespace: Namespace) -> None:
        terms = self.terms = namespace.terms
        self.containers = namespace.containers
        self.values: dict[Expr, Any] = {}
        self.folds: dict[str, Callable[..., Any]] = {
            "add": lambda *addends: terms.add(addends),
            "neg": terms.neg,
            "abs": terms.abs,
            "not": terms.negate,
            "mul": terms.mul,
            "pow": terms.power,
            **{op: partial(terms.divide, op) for op in ("div", "floordiv", "mod")},
            **{op: partial(namespace.comparisons.ordered, op) for op in ("lt", "le")},
            "eq": operator.eq,
            "ne": operator.ne,
            "min": lambda *items: namespace.functions.extreme(min, items),
            "max": lambda *items: namespace.functions.extreme(max, items),
        }

    def evaluate(self, value: Any, parents: Mapping[Expr, Value]) -> Any:
        self.values = dict(parents)
        return self._of(value)

    def _of(self, value: Any) -> Any:
        if isinstance(value, Expr):
            if value not in self.values:
                self.terms.meter.spend(1)
                self.values[value] = self._fold(value.op, value.args)
            return self.values[value]
        if isinstance(value, Choice):
            return self._fold("lookup", (value.key, value.options))
        if isinstance(value, tuple | range | Filtered | Family):
            pairs = map(unguarded, self.containers.iterate(value))
            return tuple(self._of(item) for present, item in pairs if self._of(present))
        if isinstance(value, dict) and not isinstance(value, Record):
            return {key: self._of(item) for key, item in value.items()}
        return value

    def _fold(self, op: str, args: tuple[Any, ...]) -> Any:
        if op in self.folds:
            return self.folds[op](*map(self._of, args))
        if op in ("and", "or"):
            return self.terms.connect(op, map(self._of, args))
        if op == "if":
            return self._of(args[1] if self._of(args[0]) else args[2])
        if op == "in":
            return self._of(args[0]) in args[1]
        if op == "lookup":
            if (key := self._of(args[0])) not in args[1]:
                raise Undefined(f"the data has nothing at '{value_text(key)}'")
            return self._of(args[1][key])
        if op in GLOBALS and (holds := GLOBALS[op].fold([self._of(arg) for arg in args])) is not None:
            return holds
        if op == "var":
            name = self.terms.variables[args[0]].name
            raise SpecError(
                f"this row depends on {name}, which is not a parent", "List the parents after a | in the key."
            )
        raise SpecError("this row is undefined" if op == "undefined" else f"{op} cannot stand in a table")
