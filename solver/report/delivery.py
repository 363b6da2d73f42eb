"""A result on its way to standard output and to files. If one cannot be written, the others still are."""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from solver.errors import InputError
from solver.model.result import Result
from solver.report import as_json
from solver.report.files import Destination
from solver.report.listing import Tap, is_lazy, listed_key
from solver.report.section import FEW_ROWS, PAGE_ROWS


class Delivery:
    """A lazy listing is written as it is found: to the `table` if there is one, and otherwise to standard output.

    With `keep_start`, the result has enough of it for a report afterwards.
    """

    def __init__(
        self, result: Result, json: bool, table: Destination | None, keep_start: bool, cleanup: ExitStack
    ) -> None:
        self._result, self._json, self._table = result, json, table
        self.failures: list[str] = []
        self._echo = self._tap = None
        if is_lazy(result) and (table or keep_start):
            if json and table:
                self._echo = as_json.Echo(listed_key(result), lambda text: self._printing(sys.stdout.write, text))
            rows = PAGE_ROWS if keep_start else FEW_ROWS
            self._tap = Tap(result, rows, self._echo.add if self._echo else None, cleanup)

    def save_table(self) -> None:
        if self._table:
            self.save(self._table)
            self._finish_listing()

    def print(self) -> None:
        if self._echo:
            self._echo.finish(self._result)
        elif self._json:
            self._printing(as_json.write, self._result, sys.stdout)
        else:
            from solver.report import text

            self._printing(text.write, self._result, sys.stdout, FEW_ROWS if self._table else None)
        self._printing(sys.stdout.flush)
        self._finish_listing()

    def save(self, destination: Destination) -> None:
        try:
            destination.save(self._result)
        except InputError as error:
            if not isinstance(error.__cause__, OSError):  # the search that feeds the listing failed, and not the file
                raise
            self.failures.append(str(error))

    def _finish_listing(self) -> None:
        if self._tap:
            try:
                self._tap.finish()
            except OSError as error:
                raise InputError(f"cannot write a temporary file: {error.strerror}", hint="Set TMPDIR.") from error

    def _printing(self, write: Callable[..., Any], *arguments: Any) -> None:
        try:
            write(*arguments)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or every later write fails too
            # A reader such as `head` may leave early. Windows reports that as EINVAL.
            if not isinstance(error, BrokenPipeError) and (sys.platform, error.errno) != ("win32", errno.EINVAL):
                self.failures.append(f"cannot write the result: {error.strerror}")
