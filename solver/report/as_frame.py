"""Tables of a result as pandas frames."""

from datetime import date
from typing import Any

import pandas as pd

from solver.errors import InputError, suggestion
from solver.model.result import Result
from solver.report.families import Grid, by_family, dated
from solver.report.schedule import resources, schedule_table
from solver.report.table import table_rows


def frame(result: Result, name: str | None) -> pd.DataFrame:
    if name is None:
        header, *rows = table_rows(result)
        return pd.DataFrame(rows, columns=header)
    model = result.details.model
    if result.assignment is None:
        raise InputError(f"this result has no solution, so it has no table '{name}'", hint="Call table() with no name.")
    values = dated(model, {**result.assignment, **(result.values or {})})
    tables = {each.name if isinstance(each, Grid) else each: each for each in by_family(model, values)}
    if isinstance(grid := tables.get(name), Grid):
        down = [tuple(map(_with_timestamp, row)) for row in grid.rows]
        index = pd.MultiIndex.from_tuples(down) if down[0][1:] else [row[0] for row in down]
        columns = [name] if grid.is_flat else list(map(_with_timestamp, grid.columns))
        return pd.DataFrame([list(map(_with_timestamp, line)) for line in grid.lines()], index, columns)
    if grid:
        return pd.DataFrame({name: [_with_timestamp(values[name])]})
    if name == "schedule" and (used := resources(result)):
        header, *rows = schedule_table(used)
        return pd.DataFrame([list(map(_with_timestamp, row)) for row in rows], columns=header)
    raise InputError(f"there is no family '{name}'", hint=suggestion(name, tables))


def _with_timestamp(value: Any) -> Any:
    return pd.Timestamp(value) if isinstance(value, date) else value
