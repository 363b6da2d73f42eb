"""Which class does which task, for one set of evidence or for many."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from solver.driver.driver import Driver
from solver.errors import InputError, Stopped, Unprepared, UnsuitableError
from solver.model.options import Options
from solver.model.problem import Evidence, Model
from solver.model.result import Result
from solver.tasks.task import Task

# Each is a module of this package and a class in it, imported when it is used.
_TASKS = {
    "satisfy": ("optimize", "Satisfy"),
    "optimize": ("optimize", "Optimize"),
    "mpe": ("optimize", "MostProbable"),
    "map": ("marginal_map", "MostProbableValues"),
    "count": ("sums", "Count"),
    "probability": ("sums", "Probability"),
    "marginals": ("posterior", "Marginals"),
    "joint": ("posterior", "Joint"),
    "sample": ("posterior", "Sample"),
    "meu": ("decide", "Decide"),
}
LISTING_TASKS = ("satisfy", "optimize", "mpe", "map", "diagnose")


def name_of_task(model: Model, options: Options) -> str:
    """The task that was named; else the model's own, unless the options ask for what it cannot give."""
    if model.near:
        return "optimize"
    if options.task or options.samples:
        return options.task or "sample"
    task = model.default_task
    if (options.all or options.top) and task not in (*LISTING_TASKS, "meu", "sample"):
        weighted = model.factors and not model.weighted_count
        return "diagnose" if model.circuit else "mpe" if weighted else "optimize" if model.objectives else "satisfy"
    return task


def task_for(driver: Driver, model: Model, options: Options) -> Task:
    name = driver.task
    if name not in _TASKS:
        raise InputError(f"the task '{name}' needs a circuit", hint="Give a netlist, or a spec with 'circuit'.")
    if name in ("mpe", "map", "probability", "marginals", "joint", "sample") and model.has_negative_weights:
        raise InputError(f"the task '{name}' needs weights that are not negative", hint="Use the task 'count'.")
    driver.record.notes += _what_is_ignored(model, options, name)
    if model.hidden and name in ("satisfy", "optimize", "count", "mpe"):  # hidden variables tell no solutions apart
        if name == "mpe" and model.query and (options.all or options.top):
            raise InputError("with so large a noisy-or, 'mpe' cannot rank by a query", hint="Use the task 'map'.")
        model = model.given(model.evidence, (name != "mpe" and model.query) or tuple(model.shown))
        name = "map" if name == "mpe" else name
    if model.outputs is not None and (name not in LISTING_TASKS or options.all or options.top):
        from solver.tasks.projection import projected, require_bounds

        if name not in LISTING_TASKS:
            require_bounds(model, name)
        model = projected(model, lists_outputs=name == "marginals" and not model.query)
    return _class_of(name)(driver, model, options)


@cache
def _class_of(name: str) -> type[Task]:
    module, kind = _TASKS[name]
    return getattr(import_module(f"solver.tasks.{module}"), kind)


def _what_is_ignored(model: Model, options: Options, task: str) -> list[str]:
    notes = []
    if (options.all or options.top) and task not in LISTING_TASKS:
        notes.append(f"The task '{task}' lists no solutions, so --all and --top do nothing.")
    if options.start is not None and task not in ("satisfy", "optimize", "mpe"):
        notes.append(f"The task '{task}' does not search for one solution, so --start does nothing.")
    if options.samples and task != "sample":
        notes.append(f"The task '{task}' draws no samples, so --samples does nothing.")
    if model.query and not options.query and model.format and task in ("marginals", "probability", "sample", "mpe"):
        notes.append(f"The task '{task}' weighs whole solutions: 'c p show' does not project it.")
    if task not in ("satisfy", "optimize") and any(goal.limit is not None for goal in model.objectives):
        from solver.tasks.ranked import limit_can_bind

        if limit_can_bind(model):
            notes.append(f"The task '{task}' ignores the objective, and with it the file's limit on the total.")
    return notes


def solve(task: Task, result: Result) -> None:
    query = task.whole_query() if task.driver.settings.many_queries else None
    if query and (answer := task.driver.recall(query)):
        task.report(query, answer, result)
    elif task.driver.settings.brief:
        raise Unprepared
    else:
        task.solve(result)
    _explain(task, result)


def _explain(task: Task, result: Result) -> None:
    if result.status == "unsatisfiable" and task.options.conflict and not task.model.circuit:
        if task.driver.settings.brief:
            raise Unprepared
        from solver.tasks.conflict import explain

        explain(task.driver, task.model, result)


def solve_cases(
    driver: Driver, model: Model, options: Options, cases: Sequence[Evidence], results: Sequence[Result]
) -> None:
    """Fill in a result for each case. Those that a limit cuts off stay `stopped`."""
    from solver.tasks.batches import in_batches

    for task, shared in in_batches(task_for(driver, model, options), cases):
        result = results[task.case or 0]
        try:
            if shared:
                task.report(*shared, result)
                _explain(task, result)
            else:
                solve(task, result)
            if result.solutions is not None:
                found, result.solutions = result.solutions, []
                result.solutions.extend(found)  # keeps those before a limit
                result.count = str(len(result.solutions)) if options.all else result.count
        except UnsuitableError as error:
            result.status, result.reason = "stopped", str(error)
        except Stopped:
            result.status = "stopped"
            raise
