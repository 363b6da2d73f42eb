"""CSV files and sheets of workbooks, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from solver.errors import InputError, Place
from solver.formats.cells import NUMBER, decimal_marks, plain_cell
from solver.formats.pieces import SPLIT_BYTES, reserve
from solver.formats.text import FilePath, Source, by_casefold, is_workbook

SEPARATORS = ["\t", ";", ","]  # the likeliest first, where several fit
TITLE_ROWS = 20  # how far down the header is looked for
ENCLOSED = re.compile(r'"[^"]*"|\[[^][\n]*\]')


class CsvRow(NamedTuple):
    line: int
    cells: list[str]
    text: str = ""  # the line as written
    written: Sequence[str] = ()  # the cells, before numbers and truth values were given their plain spelling

    def place(self, file: str, index: int) -> Place:
        """Where a cell is, as far as its text can still be found in the line."""
        start = end = 0
        for cell in (self.written or self.cells)[: index + 1]:
            if (found := self.text.find(cell, end)) >= 0:
                start, end = found, found + len(cell)
        return Place(file, self.line, start + 1)


class Sheet(NamedTuple):
    """Columns have distinct names, and every row has a cell for each."""

    header: list[str]
    rows: list[CsvRow]
    header_line: int
    header_text: str
    file: str  # with the name of the sheet, in a workbook


def read_rows(
    path: FilePath,
    expected: Collection[str] = (),
    text: Collection[str] = (),
    keep_empty: bool = False,
    sheet: str | None = None,
    only_items: bool = True,
) -> Sheet:
    """The table in a CSV file or a sheet. A column that matches one of `expected` but for case gets its spelling.

    The columns in `text` stay as written. With `keep_empty`, a row of empty cells counts if a row with values follows.
    With `only_items`, a row of units or of totals is refused.
    """
    with _open(path, sheet, expected) as source:
        reserve(SPLIT_BYTES * max(map(len, source.lines)))
        separator = "," if is_workbook(path) else _separator(source.lines)
        records = _records(source, separator)
        if not (filled := [row for row in records if any(row.cells)]):
            raise InputError("the file is empty", Place(source.file), "Its first row should name the columns.")
        spellings = by_casefold(expected) | {name: name for name in expected}
        head, *body = filled[_header_index(source, filled[:TITLE_ROWS], spellings) :]
        names = [spellings.get(name) or spellings.get(name.casefold(), name) for name in _rejoined(head.cells)]
        columns = _columns(source, head, names, body)
        as_text = {name.casefold() for name in text}
        kept = {c for c in columns if names[c].casefold() in as_text}
        others = [c for c in columns if c not in kept]
        marks = decimal_marks({row.cells[c] for row in body for c in others}, separator)
        plain: dict[str, str] = {}
        rows = []
        for row in body:
            for c in others:
                if (cell := row.cells[c]) not in plain:
                    plain[cell] = plain_cell(cell, marks, partial(row.place, source.file, c))
            written = [row.cells[c] for c in columns]
            cells = [cell if c in kept else plain[cell] for c, cell in zip(columns, written)]
            rows.append(CsvRow(row.line, cells, row.text, cells if cells == written else written))
        if only_items:
            _refuse_units(source, rows)
            _refuse_totals(source, rows)
        if keep_empty:  # a blank line is a row only where a row needs no separator
            empty = (row for row in records if not any(row.cells) and (len(row.cells) > 1 or len(names) == 1))
            rows += [CsvRow(row.line, [""] * len(columns)) for row in empty if head.line < row.line < filled[-1].line]
            rows.sort(key=lambda row: row.line)
        return Sheet([names[c] for c in columns], rows, head.line, head.text, source.file)


def _open(path: FilePath, sheet: str | None, expected: Collection[str]) -> Source:
    if not is_workbook(path):
        return Source(path)
    from solver.formats.workbook import SheetSource

    return SheetSource(path, sheet, expected)


def _separator(lines: list[str]) -> str:
    """The separator that the first few lines below the titles share."""
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    # The sniffer sees only which separators each line has, since decimal commas and apostrophes would mislead it.
    top = ENCLOSED.sub("x", "\n".join(lines[: 2 * TITLE_ROWS])).split("\n")
    sample = ["x" + "".join(mark for mark in SEPARATORS if mark in line) for line in top if line.strip()]
    for start in range(len(sample)):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample[start : start + 4]), "".join(SEPARATORS)).delimiter
    return ","


def _records(source: Source, separator: str) -> list[CsvRow]:
    lines = (line.rstrip(" ") if line.rstrip(" ").endswith('"') else line for line in source.lines)
    ended = (f"{line}\n" for n, line in enumerate(lines, 1) if line or n < len(source.lines))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    stripped = lru_cache(4096)(str.strip)  # equal cells share their text
    records, line = [], 1
    try:
        for cells in reader:
            if reader.line_num > line and "".join(source.lines[line - 1 : reader.line_num]).count('"') % 2:
                raise csv.Error("a quote is never closed")
            records.append(CsvRow(line, list(map(stripped, cells)), source.lines[line - 1]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"cannot read this row: {error}", Place(source.file, line)) from None
    return records


def _header_index(source: Source, records: list[CsvRow], spellings: dict[str, str]) -> int:
    """The index of the header: the first row that does not look like a title above the table."""
    filled = [[cell for cell in _rejoined(row.cells) if cell] for row in records]
    known = [len({cell for cell in cells if cell in spellings or cell.casefold() in spellings}) for cells in filled]
    # Signals have names like 1, so a number or two among the known names prove little.
    numeric = [any(map(NUMBER.fullmatch, cells)) for cells in filled]
    is_header = [
        count == len(cells) and (count > 2 or not digits) for count, cells, digits in zip(known, filled, numeric)
    ]
    may_be_header = [count > 1 or not digits for count, digits in zip(known, numeric)]
    for k, row in enumerate(records[:-1]):
        below = range(k + 1, len(records))
        if known[k] > (len(filled[k]) - 1) // 2:  # at least half of its names are expected
            return k
        if row.cells[0].startswith(("# ", "sep=")) or (not known[k] and any(is_header[j] for j in below)):
            continue
        if len(filled[k]) == 1 and any(len(filled[j]) > 1 and may_be_header[j] for j in below):
            continue
        # What is left can be a title only if an empty row sets it apart from a table that has none.
        gaps = [records[j].line - records[j - 1].line for j in below[:2]]
        if gaps[0] == 1 or gaps[1:] != [1] or not may_be_header[k + 1]:
            return k
        if len(filled[k]) >= len(filled[k + 1]):
            hint = "Remove this row if it is a title, or else the empty row below it."
            raise InputError("this row could be a title or the header", Place(source.file, row.line), hint)
    return len(records) - 1


def _rejoined(cells: list[str]) -> list[str]:
    """Mend a name such as `start[2,1]`, typed without quotes and so split at its comma."""
    names: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth <= 0:
            names.append([])
        names[-1].append(cell)
        depth = max(depth, 0) + cell.count("[") - cell.count("]")
    return cells if depth > 0 else [",".join(parts) for parts in names]


def _columns(source: Source, head: CsvRow, names: list[str], body: list[CsvRow]) -> list[int]:
    """The columns that have names, once it is sure that the rows fit them."""
    columns: dict[str, int] = {}
    for c, name in enumerate(names):
        if name and columns.setdefault(name, c) != c:
            raise InputError(f"two columns are named '{name}'", Place(source.file, head.line))
    named = set(columns.values())
    width = max(named) + 1
    for row in body:
        place = Place(source.file, row.line)
        if len(row.cells) < width or any(row.cells[len(names) :]):
            hint = "Give each row a cell for each column, and put quotes around a cell that holds the separator."
            raise InputError(f"the header has {width} columns, but this row has {len(row.cells)}", place, hint)
        for c, cell in enumerate(row.cells):
            if cell and c not in named:
                raise InputError(f"'{cell}' is in column {c + 1}, which has no name", place, "Name it or remove it.")
    return list(columns.values())


def _refuse_units(source: Source, rows: list[CsvRow]) -> None:
    """A row of units has text above each column of numbers, and nothing above the others."""
    if len(rows) < 2 or all(rows[0].cells):
        return
    for first, *others in zip(*(row.cells for row in rows)):
        unobserved = first.lower() == "x"
        if unobserved or NUMBER.fullmatch(first) or bool(first) != all(map(NUMBER.fullmatch, others)):
            return
    raise InputError("this row holds units, not data", Place(source.file, rows[0].line), "Remove the row.")


def _refuse_totals(source: Source, rows: list[CsvRow]) -> None:
    """A spreadsheet's last row often adds up the others, and would pass for one more item."""
    if len(rows) < 2 or rows[-1].cells[0].casefold().rstrip(":s") not in ("total", "grand total", "sum"):
        return
    for *parts, total in zip(*(row.cells for row in rows)):
        with suppress(ValueError):
            if abs(sum(float(part or 0) for part in parts) - float(total)) <= 1e-9 * abs(float(total)):
                hint = "Remove the row; if it is data, move it up."
                raise InputError("this row is the total of the others", Place(source.file, rows[-1].line), hint)
