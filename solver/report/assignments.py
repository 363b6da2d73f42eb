"""Assignments laid out by family: a row for one index, a grid for more."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from solver.model.problem import Model
from solver.report.families import Grid, by_family, dated_names, group_names, label_text
from solver.report.listing import peek
from solver.report.section import WIDTH, Section
from solver.report.wording import from_log10, objective_text, shown


def assignment_sections(title: str, assignment: Mapping[str, Any], model: Model | None) -> Iterator[Section]:
    grids, loose = [], []
    for family in by_family(model, assignment):
        if isinstance(family, Grid) and len(family.members) > 1 and (grid := _grid(family)):
            grids.append(grid)
        else:
            names = family.members if isinstance(family, Grid) else [family]
            loose += [f"{dated_names(model, name)} = {shown(assignment[name])}" for name in names]
    for n, section in enumerate([Section(items=loose), *grids] if loose else grids):
        yield section._replace(title="" if n else title)


def _grid(grid: Grid) -> Section | None:
    """A family with its last index across, or down if only that fits a line.

    None if it is too sparse, or has one index and does not fit a line.
    """
    if len(grid.rows) * len(grid.columns) > 2 * len(grid.cells):
        return None
    down, across = list(map(label_text, grid.rows)), list(map(shown, grid.columns))
    table = [
        [shown(grid.cells[row, column]) if (row, column) in grid.cells else "" for column in grid.columns]
        for row in grid.rows
    ]
    widest = max(len(cell) for line in table for cell in line)

    def fits(header: list[str], labels: list[str]) -> bool:
        return max(map(len, labels)) + sum(max(len(index), widest) + 2 for index in header) <= WIDTH

    labels = [f"{grid.name}[{label},*]" for label in down]
    turned = [f"{grid.name}[*]"] if grid.is_flat else [f"{grid.name}[*,{column}]" for column in across]
    if (grid.is_flat or not fits(across, labels)) and fits(down, turned):
        across, labels, table = down, turned, [list(line) for line in zip(*table)]
    elif grid.is_flat:
        return None
    body = [[label, *line] for label, line in zip(labels, table)]
    return Section(header=["", *across], rows=body, numeric=range(1, len(across) + 1), grid=True)


def solution_sections(solutions: Iterable[dict[str, Any]], noun: str, model: Model | None) -> Iterator[Section]:
    """A row for each solution if they are short, and otherwise each laid out in full."""
    first, solutions = peek(solutions)
    if first is None:
        return
    families, figures = group_names(first["assignment"]), list(_figures(first))
    header = ["#", *figures, *families]

    def row(n: int, solution: dict[str, Any]) -> list[str]:
        values = solution["assignment"]
        members = (" ".join([shown(values[name]) for name in names]) for names in families.values())
        return [str(n), *_figures(solution).values(), *members]

    if sum(max(len(name), len(cell)) + 2 for name, cell in zip(header, row(1, first))) <= WIDTH:
        rows = (row(n, solution) for n, solution in enumerate(solutions, 1))
        yield Section(f"{noun}s", header=header, rows=rows, numeric=range(len(figures) + 1))
        return
    for n, solution in enumerate(solutions, 1):
        title = ", ".join([f"{noun} {n}", *(f"{key} {text}" for key, text in _figures(solution).items())])
        yield from assignment_sections(title, solution["assignment"], model)


def _figures(solution: dict[str, Any]) -> dict[str, str]:
    figures = {"changes": shown(solution["changes"])} if "changes" in solution else {}
    if solution.get("objective") is not None:
        figures["objective"] = objective_text(solution["objective"])
    if solution.get("log10_probability") is not None:
        figures["probability"] = from_log10(solution["log10_probability"])
    return figures
