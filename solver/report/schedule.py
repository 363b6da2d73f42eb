"""The schedule in an assignment: the tasks of the model's scheduling constraints."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from solver.constraints import GLOBALS
from solver.model.clock import Clock
from solver.model.evaluation import Evaluator, UndefinedError
from solver.model.expressions import Expr, Term, Value, variables_of
from solver.model.problem import Model
from solver.model.result import Result
from solver.report.families import split_name
from solver.report.section import Bar, Section, Table
from solver.report.wording import shown
from solver.tasks.presenting import json_value

Number = int | Fraction
_LOGIC = ("and", "or", "not", "if")
BREAK = "break"  # the name of a task that no variable moves or lengthens


class Task(NamedTuple):
    name: str
    start: Number
    end: Number
    demand: Number


class Resource(NamedTuple):
    name: str
    tasks: list[Task]
    capacity: Number | None  # None if it does one task at a time
    clock: Clock | None = None  # if its times are moments


def resources(result: Result) -> list[Resource]:
    """The resources that the answer uses. Those in a branch of logic that does not hold are left out."""
    model, assignment = result.details.model, result.assignment
    if model is None or not assignment:
        return []
    found = [(rule.name, expr) for rule in model.constraints for expr in _scheduling(rule.term)]
    if not found or any(variable.name not in assignment for variable in model.variables):
        return []
    value = Evaluator(exact_values(model, assignment))
    used = (_resource(name, expr, model, value) for name, expr in found if _holds(expr, value))
    return _merged([resource for resource in used if resource.tasks])


def _merged(used: list[Resource]) -> list[Resource]:
    """Two constraints on one machine, such as busy[M1] and change[M1], make one lane if one has all the tasks."""
    kept: list[Resource] = []
    lanes: dict[str, int] = {}
    for resource in used:
        index = split_name(resource.name)[1] if resource.capacity is None else ""
        if (at := lanes.setdefault(index, len(kept))) < len(kept) and index:
            smaller, larger = sorted((resource, kept[at]), key=lambda each: len(each.tasks))
            if set(smaller.tasks) <= set(larger.tasks):
                kept[at] = larger
                continue
        kept.append(resource)
    return kept


def _scheduling(term: Term) -> Iterator[Expr]:
    stack, seen = [term], set()
    while stack:
        node = stack.pop()
        if isinstance(node, Expr) and node not in seen:
            seen.add(node)
            if node.op in GLOBALS and GLOBALS[node.op].tasks(node.args):
                yield node
            elif node.op in _LOGIC:
                stack.extend(reversed(node.args))


def exact_values(model: Model, assignment: Mapping[str, Any]) -> list[Value]:
    """The assignment's values as the domains hold them: JSON has made decimals floats, and tuples lists."""
    values = []
    for variable in model.variables:
        value = assignment[variable.name]
        if isinstance(value, float | list):
            value = next(exact for exact in variable.values if json_value(exact) == value)
        values.append(value)
    return values


def _holds(expr: Expr, value: Evaluator) -> bool:
    try:
        return bool(value(expr))
    except UndefinedError:
        return False


def _resource(name: str, expr: Expr, model: Model, value: Evaluator) -> Resource:
    declared = GLOBALS[expr.op].tasks(expr.args)
    assert declared
    starts, durations, demands, presences, capacity = declared
    tasks = []
    for n, (start, duration, demand, present) in enumerate(zip(starts, durations, demands, presences)):
        if value(present) and value(duration) > 0 and value(demand) > 0:
            label = ", ".join(model.variables[v].name for v in sorted(variables_of(start)))
            if not label:
                label = f"{name}, task {n}" if Expr in (type(duration), type(present)) else BREAK
            begin, need = +value(start), +value(demand)  # the sign makes a Boolean 0 or 1
            tasks.append(Task(label, begin, begin + value(duration), need))
    clock = model.clock
    if clock and not any(model.variables[v].name in clock.timed for start in starts for v in variables_of(start)):
        clock = None
    return Resource(name, sorted(tasks, key=lambda task: task.start), value(capacity), clock)


def common_clock(used: list[Resource]) -> Clock | None:
    """A resource that has only breaks has no clock of its own."""
    moving = [resource for resource in used if any(task.name != BREAK for task in resource.tasks)]
    return moving[0].clock if moving and all(resource.clock for resource in moving) else None


def _time(clock: Clock | None, number: Number) -> Any:
    return clock.moment(number) if clock else json_value(number)


def schedule_table(used: list[Resource]) -> Table:
    clock = common_clock(used)
    rows = (
        (task.name, resource.name, _time(clock, task.start), _time(clock, task.end))
        for resource in used
        for task in resource.tasks
    )
    return [("task", "resource", "start", "end"), *rows]


def schedule_section(used: list[Resource]) -> Section:
    """A row for each task: machine by machine, or in order of time where resources are shared."""
    needs: dict[tuple[str, Number, Number, str], list[str]] = {}
    for resource in used:
        for task in resource.tasks:
            need = resource.name if resource.capacity is None else f"{resource.name}: {shown(task.demand)}"
            needs.setdefault((*task[:3], resource.name if task.name == BREAK else ""), []).append(need)
    tasks = list(needs)
    if any(resource.capacity is not None for resource in used):
        tasks.sort(key=lambda task: task[1:3])
    first = min(start for _, start, _, _ in tasks)
    span = max(end for _, _, end, _ in tasks) - first
    rows, clock = [], common_clock(used)
    for name, start, end, lane in tasks:
        bar = Bar(float((end - first) / span), float((start - first) / span))
        rows.append(
            (name, shown(_time(clock, start)), shown(_time(clock, end)), bar, ", ".join(needs[name, start, end, lane]))
        )
    return Section("Schedule", header=["task", "start", "end", "", "uses"], rows=rows, numeric=[1, 2])
