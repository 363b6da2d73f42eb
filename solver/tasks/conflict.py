"""Why there is no solution: a minimal set of the user's constraints and observations that clash."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from solver.driver.driver import Driver
from solver.errors import CheckError, Stopped, UnsuitableError
from solver.model.expressions import Expr, Term, value_text
from solver.model.printing import term_text
from solver.model.problem import Constraint, Evidence, Model
from solver.model.result import Result
from solver.queries.barren import without_barren
from solver.queries.model_query import ModelQuery
from solver.queries.query import Inference
from solver.runtime.budget import Budget
from solver.tables.fitting import Wanted
from solver.tasks.cores import CoreFinder
from solver.tasks.decide import has_no_policy

T = TypeVar("T")
Clash = Callable[[Driver, list[T]], bool]
_PATIENCE_SECONDS = 2.0  # with no time limit; renewed each time that the conflict shrinks by a quarter
_CLAUSE_SECONDS = 0.2  # for a file of numbered clauses, whose conflicts are long and seldom read
_SHORT = 60  # a conflict that a person could read is worth finishing
_SHORT_SECONDS = 10.0
_TIME_SHARE = 0.85  # of what a time limit leaves; the rest is for the check
# A global constraint behind a switch loses its strength, and among few items it is quicker to leave some out.
_CORE_SECONDS, _CORE_SECONDS_AN_ITEM = 1.0, 0.02
_FEW = 12  # so few items are not worth an engine's start


class _Patience:
    """How long the search for a shorter conflict may go on."""

    def __init__(self, budget: Budget, hurried: bool) -> None:
        elapsed = time.monotonic() - budget.started
        self._whole = self._current = budget.share(seconds=_TIME_SHARE * budget.seconds_left)
        self._seconds = _CLAUSE_SECONDS + elapsed / 2 if hurried else _PATIENCE_SECONDS + 5 * elapsed
        if budget.deadline < math.inf and not hurried:
            self._seconds = math.inf
        self._renewed_at = math.inf

    def budget(self, size: int) -> Budget:
        if size <= 0.75 * self._renewed_at:
            self._renewed_at = size
            self._current = self._whole.share(seconds=self._seconds + _SHORT_SECONDS * (size <= _SHORT))
        self._current.check()
        return self._current


def minimal_subset(
    driver: Driver,
    items: Sequence[T],
    clash: Clash[T],
    hurried: bool = False,
    shortcut: Callable[[_Patience], tuple[list[T], bool]] | None = None,
) -> tuple[list[T], bool]:
    """A subset that still clashes, and whether it became minimal in time. That it clashes is a claim like any other.

    A `shortcut` is tried first, in place of asking `clash` about ever smaller subsets.
    """
    for attempt in [shortcut] * bool(shortcut) + [None, None]:  # the last time, without the engine that was refuted
        patience = _Patience(driver.budget, hurried)
        kept, minimal = attempt(patience) if attempt else _shrink(driver, items, clash, patience, len(items))
        if len(kept) == len(items) or driver.settings.check == "witness":
            return kept, minimal
        try:
            with driver.checking() as checker:
                if clash(checker, kept):
                    return kept, minimal
        except (Stopped, UnsuitableError):
            return kept, minimal
    raise CheckError("the engines disagree on whether some constraints clash")


def _shrink(
    driver: Driver, items: Sequence[T], clash: Clash[T], patience: _Patience, size: int
) -> tuple[list[T], bool]:
    """Drop ever smaller runs of the items, from runs of `size`."""
    kept = list(items)
    try:
        while True:
            start = 0
            while start < len(kept):
                rest = kept[:start] + kept[start + size :]
                if clash(driver.subsidiary(patience.budget(len(kept))), rest):
                    kept = rest
                else:
                    start += size
            if size <= 1:
                return kept, True
            size = min(size // 2 + size % 2, max(len(kept) // 2, 1))
    except (Stopped, UnsuitableError):
        return kept, False


def _smallest(
    driver: Driver, items: list[T], part: Callable[[list[T]], Model], finder: CoreFinder | None, hurried: bool = False
) -> tuple[list[T], bool]:
    """`minimal_subset`, for items that `part` makes a model of. With a finder, it starts from a core."""

    def clash(driver: Driver, chosen: list[T]) -> bool:
        return _has_no_solution(driver, part(chosen))

    def shortcut(patience: _Patience) -> tuple[list[T], bool]:
        assert finder

        def quickly(driver: Driver, chosen: list[T]) -> bool:
            verdict = finder.clashes(part(chosen), driver.budget)
            return clash(driver, chosen) if verdict is None else verdict

        with contextlib.suppress(Stopped):
            budget = patience.budget(len(items))
            seconds = min(budget.seconds_left / 2, _CORE_SECONDS + _CORE_SECONDS_AN_ITEM * len(items))
            core = finder.core(part([]), _groups(items, part), budget.share(seconds=seconds))
            if core:
                return _shrink(driver, [items[at] for at in core], quickly, patience, max(len(core) // 8, 1))
        return _shrink(driver, items, clash, patience, len(items))

    return minimal_subset(driver, items, clash, hurried, shortcut if finder and len(items) > _FEW else None)


def _groups(items: list[T], part: Callable[[list[T]], Model]) -> list[list[Constraint]]:
    """What each item adds to the part that has none, with observations as constraints."""
    groups, always = [], set(part([]).constraints)
    for model in (part([item]) for item in items):
        observed = (Expr("eq", Expr("var", v), model.variables[v].values[p]) for v, p in model.evidence.hard.items())
        groups.append([*(c for c in model.constraints if c not in always), *(Constraint("", t) for t in observed)])
    return groups


def _has_no_solution(driver: Driver, model: Model) -> bool:
    if driver.task == "meu":
        return has_no_policy(driver, model)
    query = ModelQuery(inference=Inference.SATISFY, wanted=Wanted.SOLUTIONS, model=without_barren(model, ()))
    return not driver.solve(query).best


def explain(driver: Driver, model: Model, result: Result) -> None:
    tables = [table for goal in model.objectives for table in goal.tables if table.allowed is not None]
    observed = {
        f"{model.variables[v].name}={value_text(model.variables[v].values[p])}": v
        for v, p in model.evidence.hard.items()
    }
    observed |= {f"{model.variables[v].name}={w.tolist()}": v for v, w in model.evidence.soft.items() if not w.all()}
    places = {c.name: c.place for c in model.constraints} | {table.name: table.place for table in tables}
    named: dict[str, list[Constraint]] = {}
    for constraint in model.constraints:
        named.setdefault(constraint.name, []).append(constraint)
    if result.task not in ("satisfy", "optimize"):  # then a literal of weight 0 is impossible too
        model = replace(model, weighted_count=False)

    def part(names: list[str]) -> Model:
        chosen, seen, evidence = set(names), [observed[name] for name in names if name in observed], model.evidence
        objectives = [
            replace(goal, tables=tuple(t for t in goal.tables if t.name in chosen)) for goal in model.objectives
        ]
        hard = {v: evidence.hard[v] for v in seen if v in evidence.hard}
        soft = {v: evidence.soft[v] for v in seen if v in evidence.soft}
        constraints = tuple(constraint for name in names for constraint in named.get(name, ()))
        return replace(model, constraints=constraints, objectives=tuple(objectives), evidence=Evidence(hard, soft))

    names = [*places, *observed]
    limited = any(goal.limit is not None for goal in model.objectives)
    if limited and not _has_no_solution(driver.subsidiary(), part(names)):
        driver.record.notes.append("The constraints can be met, but not within the file's limit on the objective.")
        return
    hurried = model.format in ("cnf", "wcnf", "fzn")
    with contextlib.closing(CoreFinder(driver.budget, driver.settings.seed)) as engine:
        finder = None if hurried or tables or model.factors or model.evidence.soft or result.task == "meu" else engine
        kept, result.conflict_minimal = _smallest(driver, names, part, finder, hurried)
        if len(kept) == len(names) > _FEW and not result.conflict_minimal:
            driver.record.notes.append("No conflict smaller than the whole problem was found in the time allowed.")
            return
        result.conflict = kept
        result.details.conflict_places = {name: place for name in kept if (place := places.get(name))}
        if result.conflict_minimal:
            result.conflict_parts = _clashing_parts(driver, part(kept), finder)


def _conjuncts(term: Term) -> Iterator[Term]:
    stack, seen = [term], set()
    while stack:
        if (part := stack.pop()) not in seen:
            seen.add(part)
            if isinstance(part, Expr) and part.op == "and":
                stack += reversed(part.args)
            else:
                yield part


def _clashing_parts(driver: Driver, conflict: Model, finder: CoreFinder | None) -> dict[str, list[str]] | None:
    """For each constraint of a conflict that is needed only in part, the parts that are."""
    split = {c: [c._replace(term=term) for term in _conjuncts(c.term)] for c in conflict.constraints}
    whole = tuple(c for c, parts in split.items() if len(parts) == 1)
    if not (items := [part for parts in split.values() if len(parts) > 1 for part in parts]):
        return None
    kept = set(_smallest(driver, items, lambda chosen: replace(conflict, constraints=(*whole, *chosen)), finder)[0])
    names = {term: name for name, term in conflict.definitions.items() if isinstance(term, Expr)}
    found: dict[str, list[str]] = {}
    for constraint, parts in split.items():
        if len(parts) > 1 and not kept.issuperset(parts):
            texts = [term_text(part.term, conflict, names) for part in parts if part in kept]
            found.setdefault(constraint.name, []).extend(texts)
    return found or None
