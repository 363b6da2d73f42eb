"""A cursor over a file that holds only numbers, as .uai and .wcsp files do."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from solver.errors import InputError
from solver.formats.limits import MAX_VALUES, MAX_VARIABLES
from solver.formats.numerals import INT64, WHOLE, integer_array, reals
from solver.formats.pieces import batches, gathered, pieces
from solver.formats.text import Source, quoted


class NumberStream:
    """The numbers from the offset `start` on, converted at once and then taken from the front."""

    def __init__(self, source: Source, text: str, start: int, real: bool = False) -> None:
        self.source, self.text, self.start = source, text, start
        self.taken = 0
        self.complete = True  # whether every word is a number
        self.values = (
            reals(batches(text, start, len(text)), source, start, "the file") if real else gathered(self._integers())
        )

    def _integers(self) -> Iterator[np.ndarray]:
        for piece in pieces(self.text, self.start, before=r"\s"):
            values, self.complete = _leading_integers(piece)
            yield values
            if not self.complete:
                return

    def block(self, count: int, what: str) -> np.ndarray:
        if self.taken + count > len(self.values):
            raise self._ran_out(what)
        self.taken += count
        return self.values[self.taken - count : self.taken]

    def take(self, what: str, least: float = 0, most: float = math.inf) -> int:
        if self.taken == len(self.values):
            raise self._ran_out(what)
        value = self.values.item(self.taken)
        self.taken += 1
        if value != int(value) or not least <= value <= most:
            bounds = f", {least} or more" if most == math.inf else f" from {least:,} to {most:,}"
            raise self.error(f"{what} must be a whole number{bounds}, not {quoted(self.word(self.taken - 1))}")
        return int(value)

    def variable_count(self) -> int:
        return self.take("the number of variables", 0, MAX_VARIABLES)

    def domain_size(self, variable: int, signed: bool = False) -> int:
        if size := abs(self.take(f"the domain size of variable {variable}", -MAX_VALUES if signed else 1, MAX_VALUES)):
            return size
        raise self.error(f"variable {variable} has no values")

    def scope(self, arity: int, variables: int, owner: str) -> tuple[int, ...]:
        scope = tuple(self.take(f"a variable of {owner}", 0, variables - 1) for _ in range(arity))
        if len(set(scope)) < arity:
            raise self.error(f"the scope of {owner} has a variable twice")
        return scope

    def finish(self, declared: str) -> None:
        if self.taken < len(self.values) or not self.complete:
            raise self.error(f"the file goes on after {declared}", self.taken, "Is a count too low?")

    def lines(self, indices: Sequence[int]) -> list[int]:
        """The line of each of these numbers, whose indices are in order."""
        wanted = np.array(indices, np.int64)
        lines: list[int] = []
        passed, line = 0, self.text.count("\n", 0, self.start) + 1
        for piece in pieces(self.text, self.start, before=r"\s"):
            characters = np.frombuffer(piece.encode("ascii", "replace"), np.uint8)
            blank = (characters <= ord(" ")) | (characters == ord("?"))  # among numbers, only a space is not ASCII
            starts, breaks = np.flatnonzero(blank[:-1] & ~blank[1:]) + 1, np.flatnonzero(characters == ord("\n"))
            here = wanted[len(lines) : np.searchsorted(wanted, passed + len(starts))] - passed
            lines += (np.searchsorted(breaks, starts[here]) + line).tolist()
            passed, line = passed + len(starts), line + len(breaks)
        return lines

    def word(self, index: int) -> str:
        match = self._match(index)
        return match[0] if match else ""

    def error(self, message: str, index: int | None = None, hint: str = "") -> InputError:
        """An error at the number with this index; by default, the last one taken."""
        match = self._match(self.taken - 1 if index is None else index)
        return self.source.error(message, match.start() if match else self.start, hint)

    def _match(self, index: int) -> re.Match[str] | None:
        offset = self.start
        for piece in pieces(self.text, self.start, before=r"\s"):
            if index < (count := len(piece.split())):
                return next(islice(re.compile(r"\S+").finditer(self.text, offset), index, None))
            index, offset = index - count, offset + len(piece)
        return None

    def _ran_out(self, what: str) -> InputError:
        if word := self.word(len(self.values)):
            return self.error(f"{quoted(word)} is not a whole number, in {what}", len(self.values))
        return self.source.cut_short(what)


def _leading_integers(text: str) -> tuple[np.ndarray, bool]:
    """The words of `text` as integers, up to the first that is none; and whether that was all of them."""
    head = text if text.isascii() else re.sub(r"\s", " ", text)
    for pattern in (r"[^-0-9 \t\n\v\f]", r"-(?:(?![0-9])|(?<=\S-))"):
        if match := re.search(pattern, head):
            head = head[: match.start()].rstrip("-0123456789")
    values = np.fromstring(head, np.int64, sep=" ") if head.strip() else np.empty(0, np.int64)
    if values.max(initial=0) == INT64.max or values.min(initial=0) <= -INT64.max:  # numpy clips what does not fit
        words = text.split()
        numbers = [int(word) for word in takewhile(WHOLE.fullmatch, words)]
        return integer_array(numbers), len(numbers) == len(words)
    return values, len(head) == len(text)
