"""The pieces that both the text and the page are made of."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

WIDTH = 110  # characters that a grid or a row of values may take
FEW_ROWS = 40  # of a table, where a glance is enough
PAGE_ROWS = 2000  # of a table in a report
_CELLS_A_ROW = 100  # a wider grid gets fewer rows


class Bar(NamedTuple):
    """A cell that is drawn: a stretch of the interval from 0 to 1."""

    end: float
    start: float = 0.0


Cell = str | Bar
Table = list[Sequence[Any]]  # values that are not text yet: the header, and then the rows


class Section(NamedTuple):
    """A title, then sentences, then short items that flow in columns, then a table. Any of them may be empty."""

    title: str = ""
    sentences: Sequence[str] = ()
    items: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Iterable[Sequence[Cell]] = ()  # may be lazy, and is then used up before the next section is asked for
    numeric: Sequence[int] = ()  # the columns that are aligned right
    grouped: bool = False  # a first cell names a group, and is empty in the group's other rows
    grid: bool = False  # its columns are an index, so text may break it into blocks that repeat the first column

    def groups(self) -> list[tuple[Cell, list[Sequence[Cell]]]]:
        groups: list[tuple[Cell, list[Sequence[Cell]]]] = []
        for name, *cells in self.rows:
            if name or not groups:
                groups.append((name, []))
            groups[-1][1].append(cells)
        return groups


def abridged(sections: Iterable[Section], limit: int) -> Iterator[Section]:
    """At most `limit` rows of each table and a few times that in all, with a word wherever some are left out."""
    more = Section(sentences=["... and more; the JSON result has everything."])
    room = 4 * limit
    for section in sections:
        if room <= 0:
            yield more
            return
        most = min(limit, max(_CELLS_A_ROW * limit // len(section.header), 1)) if section.grid else limit
        items, rows = section.items[: 4 * limit], list(islice(section.rows, most + 1))
        yield section._replace(items=items, rows=rows[:most])
        if len(rows) > most or len(items) < len(section.items):
            yield more
        room -= 1 + len(rows) + len(items) // 4
