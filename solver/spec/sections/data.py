"""The `data` of a spec: written in place, read from files, or overridden."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from solver.errors import InputError
from solver.formats.text import by_casefold, is_table, is_workbook
from solver.model.clock import Clock
from solver.spec.dates import is_moment, number_of
from solver.spec.documents.document import parse_document, read_document
from solver.spec.documents.nodes import FRAME, DocNode, Origin
from solver.spec.documents.python import node_of
from solver.spec.documents.scalars import choices, read_scalar
from solver.spec.errors import SpecError
from solver.spec.expressions.placing import errors_at, named_by
from solver.spec.expressions.spellings import Spellings
from solver.spec.expressions.values import Record
from solver.spec.schema import FILE_ENTRY, validate
from solver.spec.sections.columns import Column, DataTable, column_options, named_columns, type_and_label


class Data:
    """The `values` by name: lists become tuples, and mappings Records.

    `fields` may be column names, and help to find a CSV's header.
    """

    def __init__(
        self, entries: Mapping[str, DocNode], overrides: Mapping[str, Any], fields: Collection[str], clock: Clock | None
    ) -> None:
        self.clock = clock
        self._kept: set[str] = set()  # the cells of columns that stay text
        nodes = self.nodes = dict(entries)
        for name, value in overrides.items():
            if name not in entries:
                raise InputError(f"there is no data named '{name}' to set", hint=choices(name, entries))
            nodes[name] = node_of(value, f"data.{name}")
        self._fields = fields
        self._tables: list[DataTable] = []
        for node in nodes.values():  # a misspelt option must not turn a table into a plain mapping
            if isinstance(node.value, dict) and (file := node.get("file")) and is_table(file.path()):
                validate(node, FILE_ENTRY, "a data file's entry")
        self.values = {name: self._constant(node, True) for name, node in nodes.items()}
        self.spellings = Spellings()
        type_and_label(self._tables, self.spellings)
        self.is_numbered = any(getattr(table.items[0], "numbering", None) for table in self._tables)

    def undated(self, value: Any) -> Any:
        """A date in an expression or a domain as its number, if the spec has a clock. Any other value stays."""
        if self.clock and type(value) is str and value in self._kept and is_moment(self.clock, value):
            hint = "To mean the date, name it under 'data'."
            raise SpecError(f"'{value}' could be a date, or a cell of a column that is kept as text", hint)
        return self._number(value)

    def _number(self, value: Any) -> Any:
        if self.clock is None or type(value) is not str:
            return value
        return value if (number := number_of(self.clock, value)) is None else number

    def _constant(self, node: DocNode, in_spec: bool, text: Collection[str] = ()) -> Any:
        """The value of a node. Only the spec itself (`in_spec`) may refer to data files. `text` names fields."""
        if node.is_scalar:
            if self.clock is None:
                return node.value
            with errors_at(node):
                return self._number(node.value)
        if isinstance(node.value, list):
            return self._list(node, in_spec, None)
        file = node.get("file") if in_spec else None
        if file and isinstance(file.value, str) and node.value.keys() <= FILE_ENTRY["properties"].keys():
            validate(node, FILE_ENTRY, "a data file's entry")
            with named_by(file):
                return self._file(file.path(), node)
        record, dates = Record(), {}
        for key, (name, value) in node.value.items():
            field = self._constant(name, False) if self.clock and name.is_scalar else key
            if field in record:
                raise name.error(f"'{name.text}' is the date of another key too")
            is_text = value.is_scalar and name.text in text
            record[field] = value.value if is_text else self._constant(value, in_spec)
            if self.clock and not is_text and is_moment(self.clock, value.value):
                dates[field] = value.text
        if dates:
            record.dates = dates
        for key, value in record.items():
            if isinstance(value, Record):
                value.label = key
        return record

    def _file(self, path: Path, entry: DocNode) -> Any:
        if (sheet := entry.get("sheet")) and not is_workbook(path):
            raise sheet.error(f"{path.name} is not an .xlsx workbook, so it has no sheets")
        if is_table(path):
            return self._sheet(path, entry)
        document = read_document(path)
        is_list, named = isinstance(document.value, list), named_columns(entry)
        if named and not (is_list and all(isinstance(row.value, dict) for row in document.value)):
            raise named[0].error(f"{path.name} is not a list of rows, so it has no columns to name")
        return self._list(document, False, entry) if is_list else self._constant(document, False)

    def _list(self, node: DocNode, in_spec: bool, entry: DocNode | None) -> tuple[Any, ...]:
        kept = [name.text for name in named_columns(entry, ["text"])] if entry else ()
        items = tuple([self._constant(item, in_spec, kept) for item in node.value])
        if Record in map(type, items):
            if node.style == FRAME:
                for item in (rows := [item for item in items if type(item) is Record]):
                    item.columns = rows[0].columns or by_casefold([name for name in item if type(name) is str])
            columns = {}
            key, text = column_options(entry, {name: name for item in items if type(item) is Record for name in item})
            if not key and all(isinstance(row.value, dict) for row in node.value):
                text += _quoted_names(items)
            for name in (key, *text) if key else text:
                cells = [row.get(name) or row for row in node.value]
                with errors_at(node):
                    values = [read_scalar(cell.text) if cell.is_scalar else None for cell in cells]
                columns[name] = Column([cell.text for cell in cells], values, partial(_node_error, cells))
                if name == key and any(type(item.get(key)) is str for item in items):
                    text.append(key)
            self._tables.append(DataTable(items, columns, key, text))
        return items

    def _sheet(self, path: Path, entry: DocNode) -> tuple[Any, ...]:
        from solver.spec.sections.sheets import read_sheet

        table, kept = read_sheet(path, entry, self._fields, self.clock, self._cell)
        self._kept |= kept
        if table.items:
            self._tables.append(table)
        return table.items

    def _cell(self, text: str) -> Any:
        """YAML parses only a cell in brackets or quotes, so that 'note: late' and '#4' stay text."""
        if text[:1] + text[-1:] in ("[]", "{}", "''"):
            with suppress(InputError):
                return self._constant(parse_document(Origin("", text)), False)
        return read_scalar(text)


def _quoted_names(rows: Sequence[Record]) -> list[Any]:
    """The first field, if it holds distinct text such as "101", to which a CSV file can refer only by a number."""
    first = next(iter(rows[0]), None)
    names = {name for row in rows if type(name := row.get(first)) is str}
    return [first] if len(names) == len(rows) and any(name[:1].isdigit() for name in names) else []


def _node_error(nodes: Sequence[DocNode], at: int, message: str, hint: str) -> InputError:
    return nodes[at].error(message, hint)
