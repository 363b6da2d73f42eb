"""A document's values with their places."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from solver.errors import InputError, Place

FRAME = "frame"


class Origin:
    """A document's name and text. Paths in it start from `folder`."""

    def __init__(self, name: str, text: str = "", folder: Path = Path()) -> None:
        self.name, self.text, self.folder = name, text, folder

    @cached_property
    def lines(self) -> list[str]:
        return re.split("\r\n|[\n\r\x85\u2028\u2029]", self.text)  # YAML's line breaks

    def error(self, message: str, line: int, column: int, hint: str = "") -> InputError:
        excerpt = self.lines[line - 1] if 0 < line <= len(self.lines) else ""
        return InputError(message, Place(self.name, line, column), hint, excerpt)


class DocNode:
    """A scalar, a list of nodes, or a dict from keys to pairs of nodes (the key's and the value's).

    `text` is a scalar as it was written, and `style` is YAML's: empty unless quoted or a block.
    A data frame has the style FRAME.
    """

    __slots__ = ("column", "line", "origin", "style", "text", "value")

    def __init__(self, value: Any, origin: Origin, line: int = 0, column: int = 0, text: str = "") -> None:
        self.value, self.origin, self.line, self.column = value, origin, line, column
        self.text, self.style = text, ""

    @property
    def place(self) -> Place:
        return Place(self.origin.name, self.line, self.column)

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.value, list | dict)

    def pairs(self) -> Iterable[tuple["DocNode", "DocNode"]]:
        """The entries of a mapping; an empty value has none."""
        return self.value.values() if self.value else ()

    def get(self, key: str) -> "DocNode | None":
        """The value at `key` of a mapping, unless it is missing or empty."""
        pair = self.value.get(key) if self.value else None
        return pair[1] if pair and pair[1].value is not None else None

    def items(self) -> list["DocNode"]:
        """The items of a list; any other value stands for a list of one."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.value is None else [self]

    def plain(self) -> Any:
        """The value without places: scalars, tuples and dicts."""
        if isinstance(self.value, list):
            return tuple([item.plain() for item in self.value])
        if isinstance(self.value, dict):
            return {key: value.plain() for key, (_, value) in self.value.items()}
        return self.value

    def path(self) -> Path:
        """The file that this scalar names."""
        return self.origin.folder / self.text

    def error(self, message: str, hint: str = "", offset: int | None = None) -> InputError:
        """An error at this node, or at `offset` in its text."""
        if not self.line:
            place = Place(self.origin.name, 0, (offset or 0) + 1)
            return InputError(message, place, hint, self.text.replace("\n", " "))
        line, column = (self.line, self.column) if offset is None else self._locate(offset)
        return self.origin.error(message, line, column, hint)

    def _locate(self, offset: int) -> tuple[int, int]:
        """Where a character of the text is in the file. Quoting and folding add characters and change only spaces."""
        lines = self.origin.lines
        row, start = (self.line, 0) if self.style in ("|", ">") else (self.line - 1, self.column - 1 + bool(self.style))
        for character in "".join(self.text[: offset + 1].split()):
            while row < len(lines) and not (start := lines[row].find(character, start) + 1):
                row += 1
        return (row + 1, max(start, 1)) if row < len(lines) else (self.line, self.column)
