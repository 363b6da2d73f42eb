"""The answer to each task, as sections."""

from collections.abc import Iterator
from typing import Any

from solver.model.result import Result
from solver.report.assignments import assignment_sections, solution_sections
from solver.report.diagnosis import diagnosis_sections, suspect_sections
from solver.report.explanations import compromise_sections, conflict_section
from solver.report.families import dated
from solver.report.limits import in_time
from solver.report.listing import is_lazy, solutions_in_time
from solver.report.schedule import resources, schedule_section
from solver.report.section import Bar, Section
from solver.report.wording import count_text, from_log10, objective_text, probability_text, shown

_FEW_VALUES = 8  # above this, impossible values are left out


def headline(result: Result) -> str:
    if result.status == "stopped":
        return f"Stopped: {result.reason}" if result.reason else "Stopped"
    if result.status == "unsatisfiable":
        model = result.details.model
        return "Unsatisfiable: " + ("the evidence is impossible" if model and model.factors else "there is no solution")
    return "Planned; nothing was solved" if result.status == "planned" else result.status.capitalize()


def figures(result: Result) -> list[tuple[str, str]]:
    """The numbers that answer the task."""
    rows = [] if result.changes is None else [("changes", str(result.changes))]
    if result.objective is not None:
        name = "faulty gates" if result.task in ("diagnose", "count", "distinguish") else "objective"
        rows.append((f"{name}, best so far" if result.status == "stopped" else name, objective_text(result.objective)))
    if result.bound is not None and result.status == "stopped":
        rows.append(("proven bound", (_weight_text if result.task in ("mpe", "map") else objective_text)(result.bound)))
    if result.log10_bounds:
        name, (low, high) = "count" if result.task == "count" else _probability_name(result), result.log10_bounds
        rows += [(f"{name}, at least", _weight_text(low)), (f"{name}, at most", _weight_text(high))]
    if result.violated is not None:
        rows.append(("broken preferences", str(len(result.violated))))
    if result.count is not None:
        rows.append(("count so far" if result.status == "stopped" else "count", count_text(result.count)))
    if (log10 := result.log10_probability) is not None:
        rows.append((_probability_name(result), _weight_text(log10)))
    if result.sign is not None:
        weight = "0" if result.log10_weight is None else from_log10(result.log10_weight)
        rows.append(("weighted count", f"-{weight}" if result.sign < 0 else weight))
    if result.expected_utility is not None:
        rows.append(("expected utility", f"{result.expected_utility:.10g}"))
    return rows


def _weight_text(log10: float | None) -> str:
    return "0" if log10 is None else f"{from_log10(log10)} (log10 {log10 + 0.0:.10g})"


def _probability_name(result: Result) -> str:
    model = result.details.model
    normalised = model is None or all(factor.conditional for factor in model.factors)
    if result.task in ("mpe", "map"):
        return "probability with the evidence" if normalised else "weight"
    return "probability of the evidence" if normalised else "partition function"


def sections(result: Result, label: str = "") -> Iterator[Section]:
    """The headline and the whole answer. A lazy listing comes first, since the headline depends on how it ends."""
    lazy = is_lazy(result)
    if lazy:
        yield from _listing(result)
    status = result.status
    yield Section(label + headline(result), rows=figures(result))
    if not lazy:
        yield from _listing(result)
    yield from compromise_sections(result)
    if result.assignment:
        yield from _assignment(result)
    if result.values:
        yield from assignment_sections("Values", dated(result.details.model, result.values), result.details.model)
    if result.marginals:
        yield _marginals(result.marginals)
    if result.joint:
        yield _joint(result.joint)
    for decision, rules in (result.policy or {}).items():
        yield _policy(decision, rules)
    yield from suspect_sections(result)
    if result.conflict:
        yield conflict_section(result)
    for n, case in enumerate(in_time(result, result.cases, "case") if result.cases else (), 1):
        yield from sections(case, f"Case {n} (row {case.row}). " if case.row else f"Case {n}. ")
    if result.status != status:  # the time ran out while it was written
        yield Section(label + headline(result))
    if result.notes:
        yield Section("Notes", result.notes)


def _listing(result: Result) -> Iterator[Section]:
    if result.solutions is not None:
        yield from solution_sections(
            solutions_in_time(result), "Sample" if result.task == "sample" else "Solution", result.details.model
        )
    if result.diagnoses is not None:
        yield from diagnosis_sections(result)


def _assignment(result: Result) -> Iterator[Section]:
    model, rest = result.details.model, result.assignment or {}
    if used := resources(result):
        yield schedule_section(used)
        starts = {(task.name, shown(task.start)) for resource in used for task in resource.tasks}
        rest = {name: value for name, value in rest.items() if (name, shown(value)) not in starts}
    elif result.solutions:  # it is the first of them
        return
    yield from assignment_sections("Other variables" if used else "Assignment", dated(model, rest), model)


def _marginals(marginals: dict[str, dict[str, float]]) -> Section:
    rows = []
    for name, distribution in marginals.items():
        label = name
        for value, p in distribution.items():
            if p or len(distribution) <= _FEW_VALUES:
                rows.append((label, value, probability_text(p), Bar(p)))
                label = ""
    return Section("Marginals", rows=rows, numeric=[2], grouped=True)


def _joint(joint: list[dict[str, Any]]) -> Section:
    names, chances = list(joint[0]["assignment"]), [row["probability"] for row in joint]
    rows: list[Any] = [
        (*map(shown, row["assignment"].values()), probability_text(p), Bar(p)) for row, p in zip(joint, chances)
    ]
    return Section("Joint posterior", header=[*names, "probability", ""], rows=rows, numeric=[len(names)])


def _policy(decision: str, rules: list[dict[str, Any]]) -> Section:
    seen = list(dict.fromkeys(name for rule in rules for name in rule["given"]))
    rows = [
        [*(shown(rule["given"].get(name, "(any)")) for name in seen), "->" if seen else "always", shown(rule["choose"])]
        for rule in rules
    ]
    return Section(f"Policy for {decision}", header=[*seen, "", decision] if seen else [], rows=rows)
