"""Gives each column of a table one type, and each row the label that it stands for."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from solver.errors import InputError
from solver.model.expressions import value_text
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import choices
from solver.spec.expressions.spellings import Spellings, TextCell
from solver.spec.expressions.values import NUMBERS, SCALARS, Numbering, Record

_CODE = re.compile(r"^(?:0[0-9x]\w*(?:\.[0-9]+)?|[0-9]+E[0-9]+)$", re.MULTILINE)  # like 007 or 12E3
_KEY_NAME = re.compile(r"(?:.*[\W_])?(?:id|no|number|code|sku)", re.IGNORECASE)


class Column(NamedTuple):
    written: Sequence[str]  # empty for a cell that is no number and no text
    values: Sequence[Any]  # each cell, read on its own
    error: Callable[[int, str, str], InputError]  # from a row's position, a message and a hint

    def spelled(self) -> dict[str, Any]:
        """The number that each spelling stands for, or None for a word."""
        pairs = zip(self.written, self.values)
        return {text: value if type(value) in NUMBERS else None for text, value in pairs if text}


class DataTable(NamedTuple):
    """`columns` are those whose type is still open: all in a CSV file, and few in YAML, which types each value."""

    items: tuple[Any, ...]
    columns: dict[Any, Column]
    key: Any  # the field that labels the rows; False for their positions; None if the spec does not say
    text: Sequence[Any]  # the columns to keep as text


def named_columns(entry: DocNode, options: Sequence[str] = ("key", "text")) -> list[DocNode]:
    """The names of columns in a file's entry."""
    nodes = (node for option in options if (names := entry.get(option)) for node in names.items())
    return [node for node in nodes if node.value is not False]


def column_options(entry: DocNode | None, columns: Mapping[Any, Any]) -> tuple[Any, list[Any]]:
    """The `key` and the `text` of a file's entry, as the file spells them."""

    def column(node: DocNode) -> Any:
        for name in (node.text, node.text.casefold(), node.value):
            if name in columns:
                return columns[name]
        raise node.error(f"the file has no column '{node.text}'", choices(node.text, dict.fromkeys(columns.values())))

    if entry is None:
        return None, []
    key = entry.get("key")
    return key and key.value is not False and column(key), [column(node) for node in named_columns(entry, ["text"])]


def type_and_label(tables: Sequence[DataTable], spellings: Spellings) -> None:
    """Type and label the rows of all tables together, since a column may refer to the identifiers of another."""
    others, identifiers = [], []
    for table in tables:
        for at, (name, column) in enumerate(table.columns.items()):
            if name not in table.text and NUMBERS.isdisjoint(map(type, column.values)):
                continue
            spelled = column.spelled()
            if name in table.text or _holds_identifiers(name, column, spelled, name == table.key, at == 0):
                _make_text(table, name, spelled, spellings, identifiers=True)
                identifiers.append((spelled, _has_twins(spelled)))
            else:
                others.append((table, name, spelled))
    for table, name, spelled in others:  # a column refers to identifiers if all its cells are among them
        words = None in spelled.values()
        sources = (twins for known, twins in identifiers if spelled.keys() <= known.keys())
        refers = any(twins or words or _loses_spelling(spelled) for twins in sources)
        if refers or words:
            _make_text(table, name, spelled, spellings, identifiers=refers)
    for table in tables:
        _label(table, spellings)


def _holds_identifiers(name: Any, column: Column, spelled: dict[str, Any], is_key: bool, is_first: bool) -> bool:
    """Whether a column with numbers in it is sure to hold names."""
    words = [text for text, number in spelled.items() if number is None]
    if 2 * len(words) > len(spelled) or _CODE.search("\n".join(spelled.keys() - words)):
        return True
    if is_key or (is_first and len(spelled) == len(column.values)):
        named = is_key or _KEY_NAME.fullmatch(str(name))
        return bool(words or _has_twins(spelled) or (named and _loses_spelling(spelled)))
    return False


def _has_twins(spelled: dict[str, Any]) -> bool:
    """Whether two spellings, such as 1.1 and 1.10, give the same number."""
    numbers = [number for number in spelled.values() if number is not None]
    return len(set(numbers)) < len(numbers)


def _loses_spelling(spelled: dict[str, Any]) -> bool:
    """Whether a cell, such as 1.50, would be shown otherwise as a number."""
    return any(number is not None and value_text(number) != text for text, number in spelled.items())


def _make_text(table: DataTable, name: Any, spelled: dict[str, Any], spellings: Spellings, identifiers: bool) -> None:
    column, first = table.columns[name], dict[str, int]()
    for at, (row, text) in enumerate(zip(table.items, column.written)):
        if text:
            row[name] = text
            first.setdefault(text, at)
    alike: dict[Any, list[str]] = {}
    for text, number in spelled.items():
        if number is not None:
            alike.setdefault(number, []).append(text)
    for text, number in spelled.items() if alike else ():
        twins = alike.get(number, []) if identifiers and type(number) is not bool else []
        twin = next((other for other in twins if other != text), "")
        spellings.add(text, TextCell(str(name), number, identifiers, twin, partial(column.error, first[text])))


def _label(table: DataTable, spellings: Spellings) -> None:
    """A row stands for its key; else for its first field, if that is distinct text, dates or ids; else its position."""
    rows = {position: item for position, item in enumerate(table.items) if type(item) is Record}
    labels: Sequence[Any] = list(rows)
    if table.key:
        field, labels = table.key, _keys(table)
    else:
        firsts = [next(iter(row.items()), (None, None)) for row in rows.values()]
        names = [
            name
            for row, (key, name) in zip(rows.values(), firsts)
            if type(name) is str or key in row.dates or (type(name) is int and key in ("id", "Id", "ID"))
        ]
        field = firsts[0][0]
        if table.key is None and len(set(names)) == len(rows):
            labels = names
    for row, label in zip(rows.values(), labels):
        row.label = label
    if len(rows) == len(table.items):
        for row in table.items:
            row.is_row = True
        if table.key is not False:
            _number(table.items, field, spellings, by_position=labels == list(rows))


def _keys(table: DataTable) -> list[Any]:
    keys: dict[Any, int] = {}
    for at, row in enumerate(table.items):
        error = partial(table.columns[table.key].error, at)
        if (key := row.get(table.key)) is None or type(key) not in SCALARS:
            raise error(f"this row needs a name or a number for its key '{table.key}'", "")
        if keys.setdefault(key, at) != at:
            raise error(f"two rows have the key '{value_text(key)}'", f"Choose a key other than '{table.key}'.")
    return list(keys)


def _number(rows: tuple[Record, ...], first: Any, spellings: Spellings, by_position: bool) -> None:
    """Find the field, if any, that gives the rows numbers other than their positions."""
    for field in (first, *(name for name in rows[0] if type(name) is str and _KEY_NAME.fullmatch(name))):
        values = [row.get(field) for row in rows]
        numbers = [cell.number if type(v) is str and (cell := spellings.cells.get(v)) else v for v in values]
        if all(type(number) is int for number in numbers) and len(set(numbers)) == len(rows):
            if numbers != list(range(len(rows))):
                numbering = Numbering(str(field), rows, {n: at for at, n in enumerate(numbers)}, by_position)
                for row, number in zip(rows, numbers):
                    row.numbering, row.number = numbering, number
            return
