"""toulbar2's cost function networks: JSON in which quotes, commas, colons and field names are optional."""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from solver.errors import suggestion
from solver.formats.costs import COMMENTS, ListedFunction, Listing, cost_model
from solver.formats.limits import MAX_AXES, MAX_VALUES, MAX_VARIABLES, check_limit
from solver.formats.numerals import REAL, decimals, shifted, whole
from solver.formats.pieces import Batches, all_words, batches, gathered, joined, pieces, reserve, word_count
from solver.formats.scanner import Scanner
from solver.formats.text import Source, quoted
from solver.model.problem import Model, Variable

PLAIN = str.maketrans('[]",:', "{}   ")  # either kind of bracket may stand for the other
WORD = re.compile(r"[^\s{}]+")
LIST = re.compile(r"\{([^{}]*)\}")
BOUND = re.compile(rf"([<>])\s*({REAL.pattern})(?![^\s}}])")


class _Reference(NamedTuple):
    """The name of the function whose costs another shares."""

    name: str
    offset: int


def read(source: Source) -> Model:
    text = joined(piece.translate(PLAIN) for piece in pieces(source.without(COMMENTS)))
    scanner = Scanner(source, text, WORD.pattern)
    scanner.expect("{")
    _open(scanner, "problem")
    scanner.accept("name")
    if scanner.token != "mustbe" and not BOUND.match(scanner.text, scanner.at):
        scanner.match(WORD, "the problem's name")
    scanner.accept("mustbe")
    bound = scanner.match(BOUND, "a bound such as '<100.0' or '>0'")
    scanner.expect("}")
    limit, places = decimals([[bound[2]]], source, bound.start(), "the bound", len(bound[2].partition(".")[2][:15]))
    reader = _Reader(scanner, places)
    reader.read_variables()
    reader.read_functions()
    scanner.accept("}")  # toulbar2's own examples leave it out
    if scanner.token:
        raise scanner.unexpected("the end of the file")
    finest = max(reader.places, default=places)
    listings = [x._replace(costs=shifted(x.costs, finest - own)) for x, own in zip(reader.listings, reader.places)]
    top, unit = int(shifted(limit, finest - places)[0]), Fraction(1, 10**finest)
    return cost_model(source.name, reader.variables, reader.functions(), listings, top, unit, bound[1] == ">")


def _open(scanner: Scanner, field: str) -> None:
    if scanner.token != "{":
        scanner.expect(field, "{")
    scanner.expect("{")


def _index(word: str, names: dict[str, int], size: int) -> int:
    """What a name or a position refers to; -1 if nothing."""
    if word in names:
        return names[word]
    return int(word) if word.isdecimal() and len(word) < 19 and int(word) < size else -1


def _whole_rows(words: Batches, width: int) -> Iterator[list[str]]:
    rest: list[str] = []
    for batch in words:
        rest += batch
        end = len(rest) - len(rest) % width
        yield rest[:end]
        del rest[:end]


def _has_repeats(rows: np.ndarray) -> bool:
    if not rows.size:
        return len(rows) > 1
    reserve(2 * rows.nbytes + 24 * len(rows))
    ordered = rows[np.lexsort(rows.T)]
    return bool((ordered[1:] == ordered[:-1]).all(axis=1).any())


def _finite(words: Batches, infinite: bytearray) -> Iterator[Sequence[str]]:
    """The words with 0 for `inf`. A flag for each is added to `infinite`."""
    for batch in words:
        some = "inf" in batch
        infinite.extend([word == "inf" for word in batch] if some else bytes(len(batch)))
        yield ["0" if word == "inf" else word for word in batch] if some else batch


class _Reader:
    def __init__(self, scanner: Scanner, least_places: int) -> None:
        self.scanner, self.source, self.least_places = scanner, scanner.source, least_places
        self.variables: list[Variable] = []
        self.numbers: dict[str, int] = {}
        self.labels: list[dict[str, int]] = []  # for each variable, the positions of its named values
        self.listings: list[Listing] = []
        self.places: list[int] = []  # the decimal places of each listing
        self.heads: list[tuple[str, tuple[int, ...], int | _Reference, int]] = []

    def read_variables(self) -> None:
        scanner = self.scanner
        _open(scanner, "variables")
        named = scanner.token != "{" and not REAL.fullmatch(scanner.token)
        while not scanner.accept("}"):
            offset, number = scanner.at, len(self.variables)
            name = scanner.match(WORD, "a variable's name")[0] if named else str(number)
            if self.numbers.setdefault(name, number) != number:
                raise self.source.error(f"the variable {quoted(name)} is declared twice", offset)
            values = self._domain(name)
            labels = {} if isinstance(values, range) else {str(value): p for p, value in enumerate(values)}
            if not values or 0 < len(labels) < len(values):
                raise self.source.error(f"{quoted(name)} has {'a value twice' if values else 'no values'}", offset)
            check_limit(number + 1, MAX_VARIABLES, "variables", self.source.place(offset))
            self.variables.append(Variable(name, values))
            self.labels.append(labels)

    def _domain(self, name: str) -> range | tuple[str, ...]:
        scanner, offset = self.scanner, self.scanner.at
        if scanner.token == "{":
            return tuple(all_words(scanner.match(LIST, "a whole list of values")[1]))
        word = scanner.match(WORD, "a domain")[0]
        size = abs(whole(word, self.source, offset, f"the domain size of {quoted(name)}", None))  # < 0: an interval
        check_limit(size, MAX_VALUES, f"values of {quoted(name)}", self.source.place(offset))
        return range(size)

    def read_functions(self) -> None:
        scanner = self.scanner
        _open(scanner, "functions")
        while not scanner.accept("}"):
            offset = scanner.at
            name = f"function[{len(self.heads)}]" if scanner.token == "{" else scanner.match(WORD, "'}'")[0]
            scanner.expect("{")
            scope = self._scope(name)
            self.heads.append((name, scope, self._costs(name, scope), offset))
            scanner.expect("}")

    def _scope(self, name: str) -> tuple[int, ...]:
        self.scanner.accept("scope")
        match = self.scanner.match(LIST, "a scope")
        words = match[1].split()
        scope = tuple(_index(word, self.numbers, len(self.variables)) for word in words)
        if -1 in scope:
            word = words[scope.index(-1)]
            at, hint = self.source.find(word, match.start()), suggestion(word, self.numbers)
            raise self.source.error(f"there is no variable {quoted(word)}", at, hint)
        if len(set(scope)) < len(scope):
            raise self.source.error(f"the scope of {quoted(name)} has a variable twice", match.start())
        return scope

    def _costs(self, name: str, scope: tuple[int, ...]) -> int | _Reference:
        scanner, offset = self.scanner, self.scanner.at
        if scanner.accept("type"):
            message = f"{quoted(name)} is the global cost function {quoted(scanner.token)}, which is not supported"
            raise scanner.error(message, "List its costs instead.")
        sparse = scanner.accept("defaultcost") or scanner.token == "inf" or REAL.fullmatch(scanner.token)
        default = [scanner.match(WORD, "a default cost")[0]] if sparse else []
        scanner.accept("costs")
        if scanner.token != "{" and not sparse:
            reference = scanner.match(WORD, "a list of costs")
            return _Reference(reference[0], reference.start())
        words = batches(scanner.text, *scanner.match(LIST, "a whole list of costs").span(1))
        shape, rows, count = self._shape(scope), None, word_count(words)
        if sparse:
            if count % (width := len(scope) + 1):
                raise self.source.error(f"each tuple of {quoted(name)} needs {len(scope)} values and a cost", offset)
            rows = gathered(self._rows(scope, batch, offset).ravel() for batch in _whole_rows(words, width))
            if _has_repeats(rows := rows.reshape(count // width, len(scope))):
                raise self.source.error(f"{quoted(name)} lists a tuple twice", offset)
            words = chain((batch[len(scope) :: width] for batch in _whole_rows(words, width)), [default])
        elif len(scope) > MAX_AXES:
            raise self.source.error(f"{quoted(name)} has more variables than the limit of {MAX_AXES}", offset)
        elif count != math.prod(shape):
            raise self.source.error(f"{quoted(name)} has {count} costs, but needs {math.prod(shape)}", offset)
        infinite = bytearray()
        finite = _finite(words, infinite)
        costs, places = decimals(finite, self.source, offset, f"the costs of {quoted(name)}", self.least_places)
        self.listings.append(Listing(shape, costs, rows, np.frombuffer(infinite, bool) if 1 in infinite else None))
        self.places.append(places)
        return len(self.listings) - 1

    def _shape(self, scope: Sequence[int]) -> tuple[int, ...]:
        return tuple(len(self.variables[v].values) for v in scope)

    def _rows(self, scope: tuple[int, ...], words: list[str], offset: int) -> np.ndarray:
        width = len(scope) + 1
        rows = np.empty((len(words) // width, len(scope)), np.int64)
        for axis, v in enumerate(scope):
            column, variable = words[axis::width], self.variables[v]
            positions = {word: _index(word, self.labels[v], len(variable.values)) for word in dict.fromkeys(column)}
            for word, position in positions.items():
                if position < 0:
                    at, hint = self.source.find(word, offset), suggestion(word, self.labels[v])
                    raise self.source.error(f"{quoted(variable.name)} has no value {quoted(word)}", at, hint)
            rows[:, axis] = [positions[word] for word in column]
        return rows

    def functions(self) -> list[ListedFunction]:
        """Each function with its listing, which may be that of a later one."""
        owners = {name: costs for name, _, costs, _ in self.heads if isinstance(costs, int)}
        functions = []
        for name, scope, costs, offset in self.heads:
            if isinstance(costs, _Reference):
                other = quoted(costs.name)
                if costs.name not in owners:
                    hint = suggestion(costs.name, [*owners, "costs", "defaultcost"])
                    raise self.source.error(f"no function named {other} has costs to share", costs.offset, hint)
                if self.listings[owners[costs.name]].shape != self._shape(scope):
                    raise self.source.error(f"{quoted(name)} has other domain sizes than {other}", costs.offset)
                costs = owners[costs.name]
            functions.append(ListedFunction(name, scope, costs, self.source.place(offset)))
        return functions
