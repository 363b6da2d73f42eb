"""How large a spec may be."""

from collections.abc import Iterator, Sequence
from typing import Any

from solver.spec.errors import SpecError

NESTING = 100  # levels of lists and mappings in a document
ALIASED_VALUES = 10_000_000  # what a document's aliases stand for, in all
INCLUDES = 100  # files
DIGITS = 4_000  # of a number; Python prints no more than 4,300
BITS = DIGITS * 10 // 3
EXPRESSION_DEPTH = 200  # as written; a sum, a chain of `and` or `or`, or a list is one level
DEFINITION_DEPTH = 3_000  # of a ground definition, through the definitions that it uses
MEMBERS = 5_000_000  # of one header
STEPS = 30_000_000  # loop iterations and items of lists, in the whole spec
DOMAIN_VALUES = 2**62
TABLE_CELLS = 10_000_000


class Meter:
    """Counts the steps of grounding before they are taken."""

    def __init__(self) -> None:
        self.left = STEPS

    def spend(self, steps: int) -> None:
        self.require(steps)
        self.left -= steps

    def paced(self, items: Sequence[Any]) -> Iterator[Any]:
        """The items of a long loop. It is refused early if its first passes predict 100 times the steps left."""
        costs = []
        for item in items[:3]:
            before = self.left
            yield item
            costs.append(before - self.left)
        self.require(min(costs) * len(items) // 100)
        yield from items[3:]

    def require(self, steps: int) -> None:
        if steps > self.left:
            raise SpecError(f"the spec unrolls to more than the limit of {STEPS:,} steps", "Loop over fewer values.")


def too_many_digits() -> SpecError:
    return SpecError(f"this number is past the limit of {DIGITS:,} digits")
