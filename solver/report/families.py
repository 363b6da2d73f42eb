"""The values of a result by family, with dates where the spec has them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from solver.model.expressions import Value, value_text
from solver.model.problem import Model
from solver.report.wording import shown
from solver.tasks.presenting import json_value


class Grid(NamedTuple):
    """A family's last index across, and its others down. With one index, the only column is None."""

    name: str
    rows: list[tuple[Any, ...]]
    columns: list[Any]
    cells: dict[tuple[tuple[Any, ...], Any], Any]
    members: list[str]

    def lines(self) -> Iterator[list[Any]]:
        return ([self.cells.get((row, column)) for column in self.columns] for row in self.rows)

    @property
    def is_flat(self) -> bool:
        return self.columns == [None]


def split_name(name: str) -> tuple[str, str]:
    """`start[2,1]` as its family and its indices; a plain name has none."""
    family, _, indices = name.partition("[")
    return (family, indices[:-1]) if family and indices.endswith("]") else (name, "")


def label_text(index: tuple[Any, ...]) -> str:
    return ",".join(map(shown, index))


def dated(model: Model | None, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """The values, with a date for each number that stands for one."""
    if model is None or (clock := model.clock) is None:
        return values
    return {name: clock.moment(value) if name in clock.timed else value for name, value in values.items()}


def dated_names(model: Model | None, text: str, is_rule: bool = False) -> str:
    """Text with dates for the indices of variables, or of the constraint or preference that it names."""
    if model is None or (clock := model.clock) is None:
        return text
    return clock.with_dates(text, {**clock.axes, **clock.rule_axes} if is_rule else clock.axes)


def group_names(names: Iterable[str]) -> dict[str, list[str]]:
    """The members of each family under a heading like `start[]`, and every other name under itself."""
    groups: dict[str, list[str]] = {}
    for name in names:
        family, indices = split_name(name)
        groups.setdefault(f"{family}[]" if indices else name, []).append(name)
    return groups


def by_family(model: Model | None, values: Mapping[str, Any]) -> Iterator[Grid | str]:
    """A grid for each family, and the name of each value that belongs to none."""
    for names in group_names(values).values():
        family, indexed = split_name(names[0])
        indices_of = _indices(model, family, names) if indexed else []
        if len(set(map(len, indices_of))) != 1 or len(set(indices_of)) < len(names):
            yield from names
            continue
        keys = [(index[:-1], index[-1]) if index[1:] else (index, None) for index in indices_of]
        rows, columns = (list(dict.fromkeys(axis)) for axis in zip(*keys))
        if set(columns) == {row[0] for row in rows}:  # a missing diagonal must not shuffle the columns
            columns = list(dict.fromkeys(row[0] for row in rows))
        elif all(type(column) is int for column in columns) and len(keys) < len(rows) * len(columns):
            columns.sort()
        yield Grid(family, rows, columns, dict(zip(keys, map(values.get, names))), names)


def _indices(model: Model | None, family: str, names: list[str]) -> list[tuple[Any, ...]]:
    """A spec knows its indices. Others are read from the names, where a comma in a label would mislead."""
    declared = {",".join(map(value_text, index)): index for index in (model.families.get(family, ()) if model else ())}
    clock = model.clock if model else None
    axes = clock.axes.get(family, ()) if clock else ()

    def label(axis: int, part: Value) -> Any:
        return clock.moment(part) if clock and axes[axis : axis + 1] == (True,) else json_value(part)

    texts = (split_name(name)[1] for name in names)
    return [
        tuple(map(label, range(len(declared[text])), declared[text]))
        if text in declared
        else tuple(int(part) if _is_whole(part) else part for part in ([text] if "(" in text else text.split(",")))
        for text in texts
    ]


def _is_whole(text: str) -> bool:
    return len(text) < 19 and text.isdecimal() and str(int(text)) == text
