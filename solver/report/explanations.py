"""What a planner asks next: which wishes are broken, what has changed, and why there is no plan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from solver.model.evaluation import Evaluator
from solver.model.expressions import value_text
from solver.model.problem import Model
from solver.model.result import Result
from solver.report.families import dated, dated_names
from solver.report.schedule import exact_values
from solver.report.section import Section, Table
from solver.report.wording import shown
from solver.tasks.presenting import json_value

_MOST_FIELDS = 8


def _about(model: Model, rows: Sequence[Any]) -> str:
    """The rows of data that a family's member stands for."""
    return "; ".join(", ".join(_fields(model, row)[:_MOST_FIELDS]) for row in rows)


def _fields(model: Model, row: Any) -> list[str]:
    plain = (name for name, value in row.items() if value is not None and not isinstance(value, Mapping | tuple))
    heading = model.clock.text if model.clock and row.columns is not None else value_text  # a number there was a date
    return [
        f"{heading(name) if type(name) is int else name} {row.dates.get(name) or value_text(row[name])}"
        for name in plain
    ]


def violated_table(result: Result) -> Table:
    model, broken = result.details.model, set(result.violated or ())
    table: Table = [("preference", "weight", "row")]
    if model and broken and result.assignment:
        value = Evaluator(exact_values(model, result.assignment))
        for each in model.preferences or ():
            if each.name in broken and not value(each.term):
                name = dated_names(model, each.name, is_rule=True)
                table.append((name, json_value(value(each.weight)), _about(model, each.rows)))
    return table


def changed_table(result: Result) -> Table:
    model, changed = result.details.model, result.changed or {}
    old, new = (dated(model, {name: pair[side] for name, pair in changed.items()}) for side in (0, 1))
    return [("variable", "old", "new"), *((dated_names(model, name), old[name], new[name]) for name in changed)]


def conflict_table(result: Result) -> Table:
    """A line for each constraint, and below it one for each of its parts that clash."""
    model, places = result.details.model, result.details.conflict_places
    table: Table = [("conflict", "place", "detail")]
    for name in result.conflict or ():
        details = [dated_names(model, part) for part in (result.conflict_parts or {}).get(name, ())]
        if model and (about := _about(model, model.constraint_rows.get(name, ()))):
            details.insert(0, about)
        first, *more = details or [""]
        table.append((dated_names(model, name, is_rule=True), str(places.get(name) or ""), first))
        table += [("", "", text) for text in more]
    return table


def _section(title: str, table: Table, **rest: Any) -> Section:
    """The last column is left out if it is empty."""
    header, *rows = table
    width = len(header) if any(row[-1] != "" for row in rows) else len(header) - 1
    return Section(title, header=header[:width], rows=[list(map(shown, row[:width])) for row in rows], **rest)


def compromise_sections(result: Result) -> Iterator[Section]:
    """What the answer gives up: values of the earlier result, and preferences."""
    if result.changed:
        yield _section("Changes", changed_table(result))
    if result.violated:
        yield _section("Broken preferences", violated_table(result), numeric=[1])


def conflict_section(result: Result) -> Section:
    minimal = {
        True: " The list is minimal: drop any one, and the others can.",
        False: " The list may not be minimal: the search for a shorter one was cut off.",
        None: "",
    }[result.conflict_minimal]
    sentences = [f"These cannot all hold.{minimal}"]
    return _section("Conflict", conflict_table(result), sentences=sentences)._replace(header=())
