"""`all_different`: no two items are equal. The arguments are the items."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, starmap
from typing import TYPE_CHECKING, Any

from solver.constraints.base import GlobalConstraint, Lowered
from solver.model.expressions import Expr
from solver.model.formula import Operand, high, low

if TYPE_CHECKING:
    from solver.constraints.base import Builder, Formulas, Functions, Lowering


class AllDifferent(GlobalConstraint):
    name, usage, arity = "all_different", "all_different(xs)", (1, 10**9)

    def call(self, functions: "Functions", *arguments: Any) -> Any:
        items = functions.containers.iterate(arguments[0]) if len(arguments) == 1 else arguments
        if (terms := functions.plain(items)) is None:
            return functions.pairwise(items, functions.comparisons.unequal)
        return Expr(self.name, *terms) if Expr in map(type, terms) else self.fold(terms)

    def fold(self, values: Sequence[Any]) -> bool:
        return len(set(values)) == len(values)

    def lower(self, lowering: "Lowering", args: tuple[Any, ...]) -> Lowered:
        values = [lowering.quantity(arg) for arg in args]
        keys = tuple(lowering.arithmetic.keys(values))
        room = max(map(high, keys), default=0) - min(map(low, keys), default=0) + 1
        return Lowered(keys, lowering.arithmetic.all_defined(values), int(len(keys) <= min(room, len(set(keys)))))

    def pieces(self, build: "Builder", args: tuple[Any, ...]) -> Iterator[Operand]:
        return starmap(build.ne, combinations(args, 2))

    def post(self, formulas: "Formulas", args: tuple[Any, ...]) -> None:
        formulas.model.post(f"all_diff{{{formulas.model.text('exprs', *formulas.affines(args))}}}")

    def items(self, args: tuple[Any, ...]) -> Sequence[Any]:
        return args

    def tied(self, args: tuple[Any, ...]) -> Sequence[Any]:
        return args

    def with_items(self, change: Callable[[Operand], Operand], args: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(change, args))
