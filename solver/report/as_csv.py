"""The result as CSV, in which no text can become a spreadsheet's formula."""

import csv
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import IO, Any

from solver.model.result import Result
from solver.report.table import table_rows
from solver.report.wording import printable, shown

_PLAIN, _CACHED = {int, float, type(None)}, {str, bool}
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?", re.ASCII)
# Where a cell may begin: in many countries a spreadsheet splits at semicolons, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")


def write(result: Result, file: IO[str]) -> None:
    csv.writer(file).writerows(map(_cells, table_rows(result)))


def _cells(row: Iterable[Any]) -> list[Any]:
    return [
        value if type(value) in _PLAIN else _text(value if type(value) in _CACHED else shown(value)) for value in row
    ]


@lru_cache(4096)
def _text(value: str | bool) -> str:
    text = printable(shown(value))
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
