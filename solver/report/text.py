"""The result as text for a terminal."""

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat, zip_longest
from math import ceil
from typing import Any, TextIO

from solver.model.result import Result
from solver.report import answer, costs
from solver.report.limits import add_cost
from solver.report.section import FEW_ROWS, WIDTH, Bar, Section, abridged
from solver.report.wording import printable

_BAR_WIDTH = 24
_MEASURED_ROWS = 100  # of a lazy table: they set the widths of its columns
_WIDEST_PADDING = 60  # one long name must not push every row to the right


def render(result: Result, limit: int | None = FEW_ROWS) -> str:
    """The text of a result, with long tables cut to `limit` rows."""
    text = io.StringIO()
    write(result, text, limit)
    return text.getvalue().rstrip("\n")


def write(result: Result, file: TextIO, limit: int | None = None) -> None:
    blocks = "█▏▎▍▌▋▊▉" if (file.encoding or "utf").lower().startswith("utf") else "#"
    gap, interactive = "", file.isatty()
    for section in _sections(result, limit):
        for lines in filter(None, _lines(section, blocks, interactive)):
            file.write(gap + "\n".join(map(str.rstrip, lines)) + "\n")
            gap = ""
        gap = "\n"


def _sections(result: Result, limit: int | None) -> Iterator[Section]:
    yield from answer.sections(result) if limit is None else abridged(answer.sections(result), limit)
    yield from costs.asked_sections(result)
    add_cost(result)
    yield costs.run_section(result)


def _lines(section: Section, blocks: str, interactive: bool) -> Iterator[list[str]]:
    """The lines, some at a time. On a terminal, each lazy row is given as soon as it arrives."""
    if section.title:
        yield [printable(section.title)]
    if section.sentences or section.items:
        yield [f"  {line}" for line in chain(map(printable, section.sentences), _columns(section.items))]
    for n, part in enumerate(_side_by_side(section) if section.grid else [section]):
        yield from [[""]] if n else []
        yield from _table(part, blocks, interactive)


def _side_by_side(grid: Section) -> Iterator[Section]:
    """A grid in blocks of equally many columns, each of which fits a line."""
    labels, *columns = zip(grid.header, *grid.rows)
    first, *widths = (max(map(_width, map(str, column))) + 2 for column in (labels, *columns))
    blocks = 1 if first + sum(widths) <= WIDTH + 2 else ceil(len(columns) / max((WIDTH - first) // max(widths), 1))
    for start in range(0, len(columns), across := ceil(len(columns) / blocks)):
        header, *rows = zip(labels, *columns[start : start + across])
        yield grid._replace(header=header, rows=rows)


def _columns(items: Sequence[str]) -> Iterator[str]:
    """A few items one under another; many, side by side."""
    texts = list(map(printable, items))
    width = max(map(_width, texts), default=0) + 3
    across = max(WIDTH // width, 1) if len(texts) > 12 else 1
    for start in range(0, len(texts), across):
        yield "".join(_padded(text, width, False) for text in texts[start : start + across])


def _table(section: Section, blocks: str, interactive: bool) -> Iterator[list[str]]:
    """A column is laid out in one step, which is several times faster than cell by cell."""
    rows = chain([section.header] if section.header else [], section.rows)
    batch = list(islice(rows, None if isinstance(section.rows, Sequence) else _MEASURED_ROWS))
    widths: list[int] = []
    size = 1 if interactive else _MEASURED_ROWS
    while batch:
        columns: list[Iterable[str]] = [[""] * len(batch)]  # the indent
        for c, cells in enumerate(zip_longest(*batch, fillvalue="")):
            texts, narrow = _texts(cells, blocks)
            if c == len(widths):
                widths.append(min(max(map(len if narrow else _width, texts)), _WIDEST_PADDING))
            right = c in section.numeric
            pad = (str.rjust if right else str.ljust) if narrow else partial(_padded, right=right)
            columns.append(map(pad, texts, repeat(widths[c])))
        yield list(map("  ".join, zip(*columns)))
        batch = list(islice(rows, size))


def _texts(cells: tuple[Any, ...], blocks: str) -> tuple[Sequence[str], bool]:
    """A column's texts, and whether each character in them takes one place."""
    if Bar in (kinds := set(map(type, cells))):
        return [_bar(cell, blocks) if type(cell) is Bar else printable(cell) for cell in cells], len(kinds) == 1
    whole = "".join(cells)
    return (cells, True) if whole.isascii() and whole.isprintable() else (list(map(printable, cells)), False)


def _bar(bar: Bar, blocks: str) -> str:
    """`blocks` is a full block, then each of its fractions."""
    if bar.end <= bar.start:
        return ""
    indent = min(round(bar.start * _BAR_WIDTH), _BAR_WIDTH - 1)
    full, part = divmod(max(round((min(bar.end, 1) * _BAR_WIDTH - indent) * len(blocks)), 1), len(blocks))
    return " " * indent + blocks[0] * full + (blocks[part] if part else "")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding
