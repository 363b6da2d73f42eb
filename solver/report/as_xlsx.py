"""The result as a workbook: a summary, the schedule, a sheet for each family, and what is broken or changed."""

import errno
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain, islice
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from solver.model.result import OWN_SHEETS, Result
from solver.report import answer
from solver.report.explanations import changed_table, conflict_table, violated_table
from solver.report.families import Grid, by_family, dated, label_text
from solver.report.limits import rows_in_time
from solver.report.schedule import resources, schedule_table
from solver.report.table import table_rows
from solver.report.wording import printable, shown

Rows = Iterable[Sequence[Any]]
_FORMATS: dict[type, str] = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}
_HEADER = {"bold": True, "bg_color": "#eef1f4", "bottom": 1}
_MEASURED_ROWS, _WIDEST = 200, 70
_EXACT = 10**15  # a spreadsheet would round a longer number
_TITLE_LETTERS = 26  # of 31, which leaves room for a number


def write(result: Result, file: IO[bytes]) -> None:
    try:
        with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
            styles = {
                (kind, head, centred): book.add_format(
                    {"num_format": code, "align": "center" if centred else "left"} | (_HEADER if head else {})
                )
                for kind, code in {**_FORMATS, str: "@", object: "General"}.items()
                for head in (False, True)
                for centred in (False, True)
            }
            summary = book.add_worksheet("summary")
            for title, rows, is_grid in _sheets(result):
                _fill(book.add_worksheet(title), rows_in_time(result, rows), styles, is_grid)
            _fill(summary, _summary(result), styles, False)  # last, since a listing decides the status as it ends
    except FileCreateError as error:
        raise error.args[0] from None


def _summary(result: Result) -> Rows:
    model = result.details.model
    yield "problem", model.name if model else ""
    yield "status", answer.headline(result)
    numbers = {shown(value): value for value in (result.objective, result.bound) if type(value) in (int, float)}
    yield from ((name, numbers.get(text, text)) for name, text in answer.figures(result))
    yield from (("note", note) for note in result.notes or ())


def _sheets(result: Result) -> Iterator[tuple[str, Rows, bool]]:
    model = result.details.model
    if used := resources(result):
        yield "schedule", schedule_table(used), False
    values = dated(model, {**(result.assignment or {}), **(result.values or {})})
    taken, loose = {*OWN_SHEETS, "values", "history"}, []  # Excel keeps the last name for itself
    for grid in by_family(model, values):
        # A large grid that is mostly empty is listed instead.
        if isinstance(grid, Grid) and len(grid.rows) * len(grid.columns) <= max(20 * len(grid.cells), 10_000):
            yield _title(grid.name, taken), _grid_rows(grid), not grid.is_flat
        else:
            loose += grid.members if isinstance(grid, Grid) else [grid]
    if loose:
        yield "values", [("variable", "value"), *((name, values[name]) for name in loose)], False
    if result.violated is not None:
        yield "violated", violated_table(result), False
    if result.changed is not None:
        yield "changed", changed_table(result), False
    if result.conflict:
        yield "conflict", conflict_table(result), False
    if result.solutions is not None or not (values or result.conflict):
        yield "result", table_rows(result), False


def _grid_rows(grid: Grid) -> Rows:
    yield [grid.name, *(["value"] if grid.is_flat else grid.columns)]
    for row, line in zip(grid.rows, grid.lines()):
        yield [label_text(row) if row[1:] else row[0], *line]


def _title(name: str, taken: set[str]) -> str:
    """A name that a sheet can have, and that no other has."""
    title = stem = re.sub(r"[\[\]:*?/\\']", "_", printable(name))[:_TITLE_LETTERS]
    number = 1
    while title.casefold() in taken:
        title = f"{stem} {(number := number + 1)}"
    taken.add(title.casefold())
    return title


def _fill(sheet: Any, rows: Rows, styles: dict[tuple[type, bool, bool], Any], is_grid: bool) -> None:
    """Text is written as text, so that it never becomes a formula, a link or a number."""
    rest = iter(rows)
    first = list(islice(rest, _MEASURED_ROWS))
    for c, cells in enumerate(zip(*first)):
        sheet.set_column(c, c, min(max(len(shown(cell)) for cell in cells if cell is not None) + 3, _WIDEST))
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.repeat_rows(0)  # each printed page says whose cells it holds
    sheet.repeat_columns(0)
    for r, row in enumerate(chain(first, rest)):
        for c, cell in enumerate(row):
            look = (r == 0, is_grid and c > 0)
            if cell is None or cell == "":
                continue
            if type(cell) is bool:
                failed = sheet.write_boolean(r, c, cell, styles[object, *look])
            elif isinstance(cell, int | float) and abs(cell) < _EXACT:
                failed = sheet.write_number(r, c, cell, styles[object, *look])
            elif type(cell) in _FORMATS and not getattr(cell, "tzinfo", None) and getattr(cell, "year", 2000) > 1900:
                failed = sheet.write_datetime(r, c, cell, styles[type(cell), *look])
            else:
                failed = sheet.write_string(r, c, printable(shown(cell)), styles[str, *look])
            if failed:
                raise OSError(errno.EFBIG, f"the sheet '{sheet.name}' is too large for a workbook; write a .csv file")
