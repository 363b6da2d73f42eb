"""The `solve-fzn` command, which speaks MiniZinc's protocol for FlatZinc solvers."""

import math
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import click

from solver import cli
from solver.errors import InputError
from solver.model.options import CHECKS, Options
from solver.model.problem import Model
from solver.model.result import Result


def _print_configuration(_context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    from solver.minizinc.configuration import written

    def work() -> int:
        click.echo(written(os.path.abspath(shutil.which(sys.argv[0]) or sys.argv[0])))
        return 0

    if wanted:
        cli.exit_after(work)


@click.command("solve-fzn", no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("file")
@click.option("-a", "every", is_flag=True, help="Print all solutions or, with an objective, each better one.")
@click.option("-i", "better", is_flag=True, help="Print each better solution.")
@click.option(
    "-n", "most", type=click.IntRange(0), metavar="N", help="Stop after N solutions, if there is no objective."
)
@click.option("-f", is_flag=True, expose_value=False, help="Free search. Search annotations are always ignored.")
@click.option("-p", "workers", type=int, metavar="N", help="Cores to use (default: all).")
@click.option("-r", "seed", type=int, default=0, metavar="N", help="The seed.")
@click.option("-s", "statistics", is_flag=True, help="Print statistics.")
@click.option("-t", "milliseconds", type=int, metavar="MS", help="The time limit, in milliseconds.")
@click.option("--memory", metavar="SIZE", help="Peak memory, like 512MB (default: most of what is free).")
@click.option("--space", type=int, metavar="N", help="No stored table spans more than N variables.")
@click.option("--check", default=Options.check, metavar="C", help=f"How much to cross-check: {', '.join(CHECKS)}.")
@click.option(
    "--msc",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_configuration,
    help="Print the path of the solver configuration for MiniZinc.",
)
@click.version_option(package_name="stc-solver", message="%(prog)s %(version)s")
def command(**arguments: Any) -> None:
    """Solve a FlatZinc FILE for MiniZinc:

    \b
      minizinc --solver "$(solve-fzn --msc)" model.mzn data.dzn
    """
    cli.exit_after(lambda: _run(**arguments))


def main() -> None:
    cli.run_process(command)


def _run(
    file: str, every: bool, better: bool, most: int | None, statistics: bool, milliseconds: int | None, **plain: Any
) -> int:
    """A run that a limit or a signal stops has not failed, so its exit code is 0."""
    from solver import api

    plain |= {"seed": plain["seed"] % 2**64, "memory": plain["memory"] or None}
    seconds = max(milliseconds, 0) / 1000 if milliseconds else None  # it is negative if flattening took too long
    options = Options(time_limit=seconds, conflict=False, **plain)
    printer, started = _Printer(), time.monotonic()

    def for_model(model: Model) -> Options:
        printer.model = model
        if model.objectives:
            return replace(options, on_solution=printer.solution if every or better else None)
        return replace(options, top=most) if most else replace(options, all=every or most == 0)

    result = api.run(file, replace(options, format="fzn"), whole_process=True, stream=True, for_model=for_model)
    sys.set_int_max_str_digits(0)
    listed: Iterable[Mapping[str, Any]] = result.solutions or ()
    for solution in listed:
        printer.solution(solution)
    if result.solutions is None and result.assignment is not None:
        printer.solution({"objective": result.objective, "assignment": result.assignment})
    exhausted = result.solutions is not None and printer.count != most
    if result.status == "unsatisfiable":
        printer.write("=====UNSATISFIABLE=====")
    elif result.status == "optimal" or (result.status == "satisfiable" and exhausted):
        printer.write("==========")
    elif not printer.count:
        printer.write("=====UNKNOWN=====")
    unexpected = result.reason not in (None, "the time limit", "Ctrl-C", "SIGTERM")
    for remark in [*(result.notes or ()), *[f"Stopped: {result.reason}"] * unexpected]:
        click.echo(f"% {remark}", err=True)
    if statistics:
        printer.write(*_statistics(result, printer.count, time.monotonic() - started))
    return 0


class _Printer:
    def __init__(self) -> None:
        self.model, self.count = Model(), 0
        self._least_cost, self._lock = math.inf, threading.Lock()

    def write(self, *lines: str) -> None:
        try:
            click.echo("\n".join(lines))
        except OSError as error:
            raise InputError(f"cannot print the solutions: {error.strerror}") from None

    def solution(self, solution: Mapping[str, Any]) -> None:
        """With an objective, only a better one is printed. They come from the search, and again with the result."""
        with self._lock:
            for goal in self.model.objectives:
                if (cost := -solution["objective"] if goal.maximize else solution["objective"]) >= self._least_cost:
                    return
                self._least_cost = cost
            self.count += 1
            self.write(*self._lines(solution["assignment"]), "----------")

    def _lines(self, assignment: Mapping[str, Any]) -> list[str]:
        arrays: dict[str, list[str]] = {name: [] for name in self.model.index_sets}
        lines = []
        for name, value in assignment.items():
            if "[" in name:
                arrays[name.partition("[")[0]].append(str(value).lower())
            else:
                lines.append(f"{name} = {str(value).lower()};")
        for name, axes in self.model.index_sets.items():
            ranges = "".join(f"{axis.start}..{axis.stop - 1}, " for axis in axes)
            lines.append(f"{name} = array{len(axes)}d({ranges}[{', '.join(arrays[name])}]);")
        return lines


def _statistics(result: Result, solutions: int, seconds: float) -> list[str]:
    plan, check, reading = result.plan or {}, result.check or {}, (result.seconds or {}).get("read", 0.0)
    figures = {
        "objective": result.objective,
        "objectiveBound": result.objective if result.status == "optimal" else result.bound,
        "nSolutions": solutions,
        "variables": plan.get("variables"),
        "peakMem": round((result.peak_bytes or 0) / 2**20, 1),
        "initTime": round(reading, 3),
        "solveTime": round(seconds - reading, 3),
        "solvedBy": '"{}"'.format(", ".join(plan.get("backends", ()))),
        "confirmed": str(check.get("confirmed", False)).lower(),
    }
    return [
        *(f"%%%mzn-stat: {name}={value}" for name, value in figures.items() if value is not None),
        "%%%mzn-stat-end",
    ]
