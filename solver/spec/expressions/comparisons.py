"""Comparisons and membership, of single values and of lists."""

from collections.abc import Callable
from typing import Any

from solver.errors import suggestion
from solver.model.expressions import Expr, value_text
from solver.spec.documents.scalars import choices
from solver.spec.errors import SpecError
from solver.spec.expressions.containers import Containers
from solver.spec.expressions.values import NUMBERS, SCALARS, TERMS, Choice, Family, Filtered, Record, unguarded
from solver.spec.limits import EXPRESSION_DEPTH

_LISTS = (tuple, range, Family, Filtered)


class Comparisons:
    def __init__(self, containers: Containers) -> None:
        self.containers, self.terms = containers, containers.terms
        self.spellings = self.terms.spellings
        self._columns: dict[frozenset[Any], list[tuple[Any, ...]]] = {}
        self._sets: dict[tuple[int, int], tuple[Any, frozenset[Any] | None]] = {}  # by a list's identity, and width
        self.operators: dict[str, Callable[[Any, Any], Any]] = {
            "==": self.equal,
            "!=": self.unequal,
            "<": lambda left, right: self.ordered("lt", left, right),
            "<=": lambda left, right: self.ordered("le", left, right),
            ">": lambda left, right: self.ordered("lt", right, left),
            ">=": lambda left, right: self.ordered("le", right, left),
            "in": self.contains,
            "not": lambda item, container: self.terms.negate(self.contains(item, container)),  # `not in`
        }

    def equal(self, left: Any, right: Any, op: str = "eq") -> Any:
        if self.spellings.cells:
            left, right = self.spellings.aligned((left, right))
        if type(left) is Expr:
            if type(right) is Expr:
                return Expr(op, left, right)
            if type(right) in SCALARS:
                return Expr(op, left, self._as_value_of(left, right))
        elif type(left) in SCALARS:
            if type(right) is Expr:
                return Expr(op, self._as_value_of(right, left), right)
            if type(right) in SCALARS:
                return (left == right) == (op == "eq")
        same = self._equal_structures(left, right)
        return same if op == "eq" else self.terms.negate(same)

    def unequal(self, left: Any, right: Any) -> Any:
        return self.equal(left, right, "ne")

    def _as_value_of(self, expr: Expr, constant: Any) -> Any:
        """`constant` as the variable spells it: a BIF file's states `true` and `1` are text."""
        if type(constant) is not str:
            if expr in self.terms.textual:
                values, text = self.terms.variables[expr.args[0]].values, value_text(constant)
                spellings = [value for value in values if str(value).lower() == text]
                if len(spellings) == 1:
                    return spellings[0]
                if isinstance(constant, bool):
                    name = self.terms.variables[expr.args[0]].name
                    raise SpecError(f"the values of {name} are text, so it is never {text}", choices(text, values))
        elif constant not in self.terms.listed:
            while expr.op == "lookup" and type(first := next(iter(expr.args[1].values()), None)) is Expr:
                if any(type(option) is not Expr for option in expr.args[1].values()):
                    break
                expr = first
            if expr.op == "var":
                name, values = self.terms.variables[expr.args[0]]
                hint = choices(constant, values) or suggestion(constant, self.terms.listed)
                raise SpecError(f"'{constant}' is not a value of {name}, or of any variable", hint)
        return constant

    def _equal_structures(self, left: Any, right: Any) -> Any:
        terms = self.terms
        if isinstance(left, Choice):
            return terms.distribute(left, lambda option: self.equal(option, right))
        if isinstance(right, Choice) or (isinstance(right, _LISTS) and not isinstance(left, _LISTS)):
            return self._equal_structures(right, left)
        if not isinstance(left, _LISTS):
            if Expr in (type(left), type(right)):
                raise SpecError("a mapping cannot be compared with one value", "Name one of its fields.")
            for row, other in ((left, right), (right, left)):
                if type(row) is Record and row.is_row and type(other) in SCALARS and other is not None:
                    raise SpecError("a row stands for a value only as an index", "Compare one of its fields.")
            return left == right
        items = tuple(self.containers.items(left))
        if isinstance(right, _LISTS):
            others = self.containers.items(right)
            same = len(items) == len(others) and terms.connect("and", map(self.equal, items, others))
            return terms.strictly([*items, *others], same)
        if isinstance(picked := self.containers.opened(right), Choice):
            return Expr("eq", right, items) if terms.is_constant(items) else self._equal_structures(picked, items)
        if type(right) is Expr or not terms.is_constant(items):
            raise SpecError("a list cannot be compared with one value", "Index it, or use 'in', all() or sum().")
        return False

    def ordered(self, op: str, left: Any, right: Any) -> Any:
        if self.spellings.cells and str in (type(left), type(right)) and type(left) is not type(right):
            left, right = self.spellings.number(left), self.spellings.number(right)
        if not (type(left) in NUMBERS and type(right) in NUMBERS) and not (type(left) is type(right) is str):
            if isinstance(left, _LISTS) and isinstance(right, _LISTS):
                return self._lexicographic(op, self.containers.items(left), self.containers.items(right))
            return Expr(op, self.terms.number(left), self.terms.number(right))
        if type(left) is str and self.spellings.cells:
            left, right = self.spellings.ranks((left, right))
        return left < right if op == "lt" else left <= right

    def _lexicographic(self, op: str, left: Any, right: Any) -> Any:
        if min(len(left), len(right)) > EXPRESSION_DEPTH:
            raise SpecError(f"lists are ordered only up to the limit of {EXPRESSION_DEPTH} items")
        result = self.ordered(op, len(left), len(right))
        for a, b in reversed(list(zip(left, right))):
            result = self.terms.branch(self.equal(a, b), result, self.ordered("lt", a, b))
        return self.terms.strictly([*left, *right], result)

    def contains(self, item: Any, container: Any) -> Any:
        terms = self.terms
        if isinstance(container := self.containers.opened(container), Choice):
            return terms.distribute(container, lambda option: self.contains(item, option))
        if isinstance(item, Choice):
            return terms.distribute(item, lambda option: self.contains(option, container))
        if isinstance(container, range):
            item, _ = self.spellings.aligned((item, 0))
        if isinstance(container, range) and type(item) in TERMS and item not in terms.textual:
            return self._in_range(item, container)
        row = tuple(self.containers.items(item)) if isinstance(item, _LISTS) else (item,)
        width = len(row) if isinstance(item, _LISTS) else -1
        rows = self._rows(container, width) if row and TERMS.issuperset(map(type, row)) else None
        if rows is None or (self.spellings.cells and self._clashes(row, rows)):
            return self._equals_any(item, container)
        if Expr not in map(type, row):
            return row in rows
        if width < 0:
            terms.meter.spend(len(rows))
            rows = frozenset((self._as_value_of(item, value),) for (value,) in rows)
        return Expr("in", row, rows)

    def _clashes(self, row: tuple[Any, ...], rows: frozenset[Any]) -> bool:
        """Whether some column compares text cells with numbers, which a plain lookup would never match."""
        if rows not in self._columns:
            self._columns[rows] = list(zip(*rows))
        pairs = zip(map(self.spellings.outcomes, row), self._columns[rows])
        return any(map(self.spellings.clash, pairs))

    def _in_range(self, item: Any, values: range) -> Any:
        if type(item) is not Expr:
            return isinstance(item, int) and item in values
        domain = self.terms.variables[item.args[0]].values if item.op == "var" else None
        if len(values) <= 64 or isinstance(domain, tuple):
            listed = domain if isinstance(domain, tuple) else values
            return Expr("in", (item,), frozenset((value,) for value in listed if self._in_range(value, values)))
        low, high = sorted((values[0], values[-1]))
        on_step = Expr("eq", Expr("mod", item, abs(values.step)), low % abs(values.step))
        tests = [Expr("le", low, item), Expr("le", item, high)]
        return Expr("and", *tests) if domain and abs(values.step) == 1 else Expr("and", *tests, on_step)

    def _rows(self, container: Any, width: int) -> frozenset[Any] | None:
        """A constant list as a table of `width` columns, or of one if that is -1; None if it is not one."""
        key = (id(container), width)
        if key not in self._sets:
            rows = tuple(self.containers.iterate(container))
            if width < 0:
                table = frozenset(zip(rows)) if SCALARS.issuperset(map(type, rows)) else None
            else:
                fits = all(type(row) is tuple and len(row) == width for row in rows)
                table = frozenset(rows) if fits and self.terms.is_constant(rows) else None
            self._sets[key] = (container, table)
        return self._sets[key][1]

    def _equals_any(self, item: Any, container: Any) -> Any:
        terms = self.terms
        candidates = [unguarded(candidate) for candidate in self.containers.iterate(container)]
        if type(item) is tuple and Expr in map(type, item) and not isinstance(container, Record):
            for _, row in candidates:
                if type(row) is tuple and len(row) != len(item):
                    raise SpecError(f"{len(item)} items are looked up in a table that has a row of {len(row)}")
        tests = [terms.connect("and", (present, self.equal(item, candidate))) for present, candidate in candidates]
        return terms.strictly([item, *tests], terms.connect("or", tests))
