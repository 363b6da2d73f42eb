"""Text from the data that may spell a number, such as the part 00123, or the 5 in a column that also has n/a.

It keeps its spelling, and stands for its number wherever it meets one. So a column of text still matches a column of
numbers, and a typo among numbers is refused at its cell when it is used as one.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from solver.errors import InputError
from solver.model.expressions import Expr
from solver.model.problem import Variable
from solver.spec.documents.scalars import read_scalar
from solver.spec.errors import SpecError
from solver.spec.expressions.values import NUMBERS, TERMS

SOME_NUMBER = float("inf")  # stands for any computed number; it is safe since no value in a spec is a float
_NUMERIC = NUMBERS | {float}
_LISTED_VALUES = 10_000


class TextCell(NamedTuple):
    """Where a text of the data comes from, and the number that it spells."""

    column: str
    number: Any  # None for a word
    identifier: bool  # whether the column surely holds names; if not, it may be numbers with a typo
    twin: str  # another identifier that spells the same number
    error: Callable[[str, str], InputError]


class Spellings:
    def __init__(self) -> None:
        self.cells: dict[str, TextCell] = {}
        self.variables: list[Variable] = []
        self._texts: dict[Any, list[str]] = {}  # by the number that they spell
        self._outcomes: dict[Expr, Collection[Any]] = {}
        self._kinds: dict[int, tuple[Any, frozenset[str]]] = {}  # by the identity of some values

    def add(self, text: str, cell: TextCell) -> None:
        if (known := self.cells.get(text)) is None and cell.number is not None:
            self._texts.setdefault(cell.number, []).append(text)
        if known is None or (cell.identifier and not known.twin):
            self.cells[text] = cell

    def number(self, value: Any) -> Any:
        """The number that a cell spells; a word is an error. A value that is no cell stays as it is."""
        if type(value) is not str or (cell := self.cells.get(value)) is None:
            return value
        if cell.number is None:
            hint = f"Put a number here or leave the cell empty. If these are names, add 'text: [{cell.column}]'."
            raise cell.error(
                f"'{value}' is not a number, but the spec uses the column '{cell.column}' as numbers", hint
            )
        return cell.number

    def unless_name(self, value: Any) -> Any:
        """Like `number`, but a word in a column of identifiers stays as it is."""
        cell = self.cells.get(value) if type(value) is str else None
        return value if cell is None or (cell.identifier and cell.number is None) else self.number(value)

    def _compared(self, value: Any, words: bool = False) -> Any:
        """The form of `value` to compare with numbers. With `words`, the other side may also hold text."""
        if type(value) is not str or (cell := self.cells.get(value)) is None or (words and cell.number is None):
            return value
        if cell.twin:
            hint = "Put quotes around the number that refers to it, or list that number's column under 'text'."
            raise cell.error(f"a number cannot tell '{value}' from '{cell.twin}' in the column '{cell.column}'", hint)
        return self.unless_name(value)

    def outcomes(self, term: Any) -> Collection[Any]:
        """The constants that a term may give."""
        if type(term) is not Expr:
            return (term,)
        if term.op == "var":
            return self.variables[term.args[0]].values
        if term.op not in ("lookup", "if"):
            return () if term.op == "undefined" else (SOME_NUMBER,)
        if term not in self._outcomes:
            found: set[Any] = set()
            for part in term.args[1:] if term.op == "if" else self.reachable(*term.args).values():
                values = self.outcomes(part)
                found.update([SOME_NUMBER] if type(values) is range and len(values) > _LISTED_VALUES else values)
            self._outcomes[term] = found
        return self._outcomes[term]

    def reachable(self, key: Expr, options: dict[Any, Any]) -> dict[Any, Any]:
        """The options that `key` can pick."""
        values = self.outcomes(key)
        if type(values) is range:
            return {k: option for k, option in options.items() if isinstance(k, int) and k in values}
        values, computed = set(values), float in map(type, values)
        return {k: option for k, option in options.items() if k in values or (computed and type(k) in NUMBERS)}

    def mapped(self, term: Any, change: Callable[[Any], Any]) -> Any:
        """`term` with `change` applied to each of its possible results, except null."""
        op = term.op if type(term) is Expr else ""
        if op == "var" and "cell" in self.kinds(values := self.outcomes(term)):
            return Expr("lookup", term, {value: change(value) if value in self.cells else value for value in values})
        if op == "lookup":
            options = self.reachable(*term.args)
            return Expr(op, term.args[0], {key: self.mapped(option, change) for key, option in options.items()})
        if op == "if":
            return Expr(op, term.args[0], *(self.mapped(part, change) for part in term.args[1:]))
        return None if term is None else change(term)

    def kinds(self, values: Collection[Any]) -> frozenset[str]:
        """Which of `number`, `cell` and `other` there are among some values."""
        if type(values) is range:
            return frozenset(["number"])
        if id(values) in self._kinds:
            return self._kinds[id(values)][1]
        kinds = frozenset(
            "number" if type(value) in _NUMERIC else "cell" if type(value) is str and value in self.cells else "other"
            for value in values
        )
        if len(values) > 1:
            self._kinds[id(values)] = (values, kinds)
        return kinds

    def clash(self, groups: Iterable[Collection[Any]]) -> Callable[[Any], Any] | None:
        """If cells meet numbers among these groups of values, the change that makes them comparable."""
        kinds = set(map(self.kinds, groups))
        if not {"number", "cell"} <= frozenset().union(*kinds):
            return None
        return partial(self._compared, words=frozenset(["number"]) not in kinds)

    def aligned(self, terms: Sequence[Any]) -> Sequence[Any]:
        """The terms, ready for a test of equality: cells become numbers if they may be compared with numbers."""
        if not self.cells or not TERMS.issuperset(map(type, terms)):
            return terms
        if len(terms) == 2 and type(terms[0]) is type(terms[1]) is str:
            a, b = map(self.cells.get, terms)
            cell = (b if a.identifier else a) if a and b and a is not b and a.number == b.number else None
            if cell and cell.number is not None and not cell.identifier:
                hint = f"Spell them alike. If they are names, add 'text: [{cell.column}]'."
                raise cell.error(f"'{terms[0]}' and '{terms[1]}' could be one number or two names", hint)
            return terms
        change = self.clash(map(self.outcomes, terms))
        return [self.mapped(term, change) for term in terms] if change else terms

    def matching(self, index: tuple[Any, ...], has: Callable[[tuple[Any, ...]], bool]) -> tuple[Any, ...]:
        """The spelling of a constant index that a container `has`, such as "007" for 7; else the index itself."""
        choices = [[part, *self._respelled(part)] for part in index]
        found = next(filter(has, product(*choices)), None)
        for part, spelling in zip(index, found or index):
            if found is None:
                self.unless_name(part)  # refuses a typo
            elif part != spelling:
                self._compared(part), self._compared(spelling)  # refuses a twin
        return found or index

    def _respelled(self, value: Any) -> Sequence[Any]:
        if value not in self.cells:
            return self._texts.get(value, ())
        return () if (number := self.cells[value].number) is None else (number,)

    def ranks(self, texts: Sequence[str]) -> Sequence[Any]:
        """A sort key for each text. If one is a cell, those that spell numbers come first, by size."""
        return list(map(self._rank, texts)) if any(text in self.cells for text in texts) else texts

    def _rank(self, text: str) -> tuple[Any, ...]:
        with suppress(SpecError):
            cell = self.cells.get(text)
            if type(number := self.unless_name(text) if cell else read_scalar(text)) in NUMBERS:
                return 0, number, text if cell and cell.twin else ""
        return 1, 0, text
