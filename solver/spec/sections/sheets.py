"""A CSV file or a sheet of a workbook as rows of data, with its dates as numbers on the spec's clock."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from solver.errors import InputError, Place
from solver.formats.cells import NUMBER
from solver.formats.table import CsvRow, Sheet, read_rows
from solver.formats.text import by_casefold
from solver.model.clock import Clock
from solver.spec.dates import AS_ISO, is_day_first, is_moment, number_of, resembles_date
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import NULLS
from solver.spec.errors import SpecError
from solver.spec.expressions.values import NUMBERS, Record
from solver.spec.sections.columns import Column, DataTable, column_options, named_columns


def read_sheet(
    path: Path, entry: DocNode, fields: Collection[str], clock: Clock | None, read_cell: Callable[[str], Any]
) -> tuple[DataTable, set[str]]:
    """The table that a file's entry names; and, with a clock, the cells that stay text even if they are dates."""
    sheet = _read(path, entry, fields)
    by_fold = by_casefold(sheet.header)
    key, text = column_options(entry, by_fold | {name: name for name in sheet.header})
    header, rows, kept = sheet.header, sheet.rows, set[str]()
    if clock:
        header, rows = _with_numbers(clock, sheet, text)
        kept = {row.cells[sheet.header.index(name)] for name in text for row in rows}
        renamed = dict(zip(sheet.header, header))
        key, text = renamed.get(key, key), [renamed[name] for name in text]
        by_fold = {fold: name for fold, name in by_fold.items() if renamed[name] == name}
    columns = {name: _column(sheet, rows, c, name in text, read_cell) for c, name in enumerate(header)}
    records = tuple(Record(zip(columns, row)) for row in zip(*(column.values for column in columns.values())))
    for record, row in zip(records, sheet.rows):
        record.columns = by_fold
        if clock:
            cells = zip(header, row.cells)
            record.dates = {name: cell for name, cell in cells if name not in text and is_moment(clock, cell)}
    return DataTable(records, columns, key, text), kept


def _read(path: Path, entry: DocNode, fields: Collection[str]) -> Sheet:
    # The reader changes a column's case to match an expected name. Expecting every case keeps d and D apart.
    names = [*fields, *(node.text for node in named_columns(entry))]
    expected = {spelt for name in names for spelt in (name, name.lower(), name.upper(), name.title())}
    text = [node.text for node in named_columns(entry, ["text"])]
    title = node.text if (node := entry.get("sheet")) else None
    sheet = read_rows(path, expected, text, keep_empty=True, sheet=title)
    return sheet._replace(rows=_filled(sheet))


def _filled(sheet: Sheet) -> list[CsvRow]:
    """Empty rows only space a table out. In a lone column of numbers, though, one could be a missing number."""
    rows = [row for row in sheet.rows if any(row.cells)]
    if len(rows) < len(sheet.rows) and len(sheet.header) == 1 and all(NUMBER.fullmatch(row.cells[0]) for row in rows):
        place = Place(sheet.file, next(row.line for row in sheet.rows if not row.cells[0]))
        raise InputError("this empty row could be a missing number", place, "Remove it, or write a number or null.")
    return rows


def _column(sheet: Sheet, rows: list[CsvRow], c: int, is_text: bool, read_cell: Callable[[str], Any]) -> Column:
    """`rows` have numbers for dates. An error points into the `sheet`, which has them as they were written."""
    error = partial(_cell_error, sheet, c)
    cells = [row.cells[c] for row in rows]
    read = dict.fromkeys(cells)
    for cell in read:
        try:
            read[cell] = read_cell(cell)
        except SpecError as fault:
            raise error(cells.index(cell), fault.message, fault.hint) from None
    values = list(map(read.get, cells))
    written = [
        row.written[c] if is_text or type(value) in NUMBERS else value if type(value) is str else ""
        for row, value in zip(rows, values)
    ]
    return Column(written, values, error)


def _cell_error(sheet: Sheet, c: int, at: int, message: str, hint: str) -> InputError:
    return InputError(message, sheet.rows[at].place(sheet.file, c), hint, sheet.rows[at].text)


def _with_numbers(clock: Clock, sheet: Sheet, text: Collection[str]) -> tuple[list[Any], list[CsvRow]]:
    """The header and the rows with a number for each date, except in the columns of `text`.

    A date that shows the order of day and month does so for the whole sheet.
    """
    head = CsvRow(sheet.header_line, sheet.header, sheet.header_text)
    columns = {c: {row.cells[c]: row for row in reversed(sheet.rows)} for c, name in enumerate(sheet.header)}
    columns = {c: cells for c, cells in columns.items() if sheet.header[c] not in text}
    day_first = is_day_first({*sheet.header}.union(*columns.values()))

    def error(row: CsvRow, c: int, message: str, hint: str) -> InputError:
        where = "the header" if row is head else f"the column '{sheet.header[c]}'"
        return InputError(f"in {where}, {message}", row.place(sheet.file, c), hint, row.text)

    def number(row: CsvRow, c: int) -> int | None:
        try:
            return number_of(clock, row.cells[c], day_first)
        except SpecError as fault:
            raise error(row, c, fault.message, fault.hint) from None

    header: list[Any] = []
    for c, name in enumerate(sheet.header):
        if (key := name if (moment := number(head, c)) is None else moment) in header:
            raise error(head, c, f"'{name}' is the date of another column too", "")
        header.append(key)
    dated: dict[int, dict[str, str]] = {}
    for c, cells in columns.items():
        firsts = sorted((row for cell, row in cells.items() if cell not in NULLS), key=lambda row: row.line)
        numbers = {row.cells[c]: number(row, c) for row in firsts}
        if not (others := [row for row in firsts if numbers[row.cells[c]] is None]):
            dated[c] = {cell: str(moment) for cell, moment in numbers.items()}
        elif len(others) < len(firsts):
            raise error(others[0], c, f"'{others[0].cells[c]}' is not a date, as the other cells are", AS_ISO)
        elif all(resembles_date(clock, cell) for cell in numbers):
            raise error(others[0], c, f"'{others[0].cells[c]}' could be a date, but is not in a known form", AS_ISO)

    def converted(cells: Sequence[str]) -> list[str]:
        return [dated[c].get(cell, cell) if c in dated else cell for c, cell in enumerate(cells)]

    return header, [row._replace(cells=converted(row.cells), written=converted(row.written)) for row in sheet.rows]
