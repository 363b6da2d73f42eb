"""The tasks that give solutions: satisfy, optimize and mpe."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import Any

from solver.checking.witness import Witness
from solver.errors import CheckError, InputError, Stopped, UnsuitableError
from solver.model.result import Result
from solver.queries.answer import Answer
from solver.queries.model_query import FINEST_UNIT, ModelQuery
from solver.queries.progress import Progress
from solver.queries.query import Inference, Solution
from solver.tables.fitting import Wanted
from solver.tasks.announcing import announcing
from solver.tasks.presenting import LN10, assignment_of, changed_in, json_value, log10_of, values_of, violated_in
from solver.tasks.ranked import FoldedObjectives, limit_can_bind
from solver.tasks.task import Task

TIE = 1e-9  # log-probabilities this close are equal


class Listing(Task):
    """A task that gives the best solution, or a list of them."""

    _status = "optimal"

    def _query(self, inference: Inference, tie: Any, **changes: Any) -> ModelQuery:
        slack = math.inf if self.options.top else tie
        outer = (self.model.query or self.model.projection) if self.limit > 1 else ()
        parts: dict[str, Any] = {"model": self.model, "outer": outer, "limit": self.limit, "slack": slack} | changes
        return ModelQuery(inference=inference, wanted=Wanted.SOLUTIONS, hint=self.model.start, **parts)

    def _offer_start(self, query: ModelQuery, progress: Progress) -> None:
        """A start that is still a solution is the best so far."""
        if (start := self.model.start) and len(start) == len(self.model.variables):
            with suppress(CheckError):
                progress.offer(query.solution_at([start[v] for v in range(len(start))]))

    def _witnesses(self, query: ModelQuery, answer: Answer) -> Iterator[Witness]:
        for solution in answer.solutions():
            witness = self.driver.verified(query, solution).witness
            assert witness
            yield witness

    @property
    def is_one_query(self) -> bool:
        plain = len(self.model.objectives) < 2 and not limit_can_bind(self.model)
        return plain and not (self.options.all or self.options.top)

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        self._report(result, self._witnesses(query, answer), self._status)

    def _figures(self, witness: Witness) -> dict[str, Any]:
        """What ranks a solution, by the keys of the result."""
        return {}

    def _show(self, result: Result, witness: Witness) -> None:
        result.assignment, result.values = assignment_of(witness), values_of(witness)
        result.violated, result.changed = violated_in(witness), changed_in(witness)
        vars(result).update(self._figures(witness))

    def _report(self, result: Result, witnesses: Iterator[Witness], status: str) -> None:
        if first := next(witnesses, None):
            self._show(result, first)
            listed = itertools.chain([first], witnesses)
            self._list(result, status, (entry_of(self._figures(each), assignment_of(each)) for each in listed))
        else:
            self._list(result, "unsatisfiable", [])

    def _list(self, result: Result, status: str, entries: Any) -> None:
        result.status = status
        if self.options.all and status == "unsatisfiable":
            result.count = "0"
        if self.options.all or self.options.top:
            result.solutions = entries


def entry_of(figures: dict[str, Any], assignment: dict[str, Any]) -> dict[str, Any]:
    rank = {"objective": figures["log10_probability"]} if "log10_probability" in figures else {}
    return rank | figures | {"assignment": assignment}


def _beats_limits(witness: Witness) -> bool:
    """A solution that does not beat a format's upper limit is none."""
    pairs = zip(witness.model.objectives, witness.objectives)
    return all(
        goal.limit is None or (value > goal.limit if goal.maximize else value < goal.limit) for goal, value in pairs
    )


class Optimize(Listing):
    _tie = 0.0

    @cached_property
    def _objectives(self) -> FoldedObjectives:
        if not self.model.objectives:
            raise InputError(
                "the task 'optimize' needs an objective", hint="Add minimize or maximize, or use 'satisfy'."
            )
        return FoldedObjectives(self.model, folds_all=self.limit > 1)

    def query(self) -> ModelQuery:
        return self._stage()

    def _stage(self) -> ModelQuery:
        return self._query(Inference.OPTIMIZE, self._tie or 0, model=self._objectives.stage)

    def solve(self, result: Result) -> None:
        if not (listener := self.options.on_solution):
            return self._solve(result, lambda _: None)

        def announce(solution: Solution) -> None:
            with suppress(CheckError):  # the driver deals with an engine that errs
                if (witness := self._stage().verified(solution).witness) and _beats_limits(witness):
                    listener(entry_of(self._figures(witness), assignment_of(witness)))

        with announcing(announce, lambda: self.driver.budget.stop("an error")) as offer:
            self._solve(result, offer)

    def _solve(self, result: Result, announce: Callable[[Solution], None]) -> None:
        checkpoint, name = self.driver.settings.checkpoint, repr("best" if self.case is None else ("best", self.case))
        start = checkpoint.fact(name) if checkpoint else None

        def keep(solution: Solution) -> None:
            announce(solution)
            if checkpoint:
                checkpoint.note(name, solution.assignment)

        while True:
            query, progress = self._stage(), Progress(self._objectives.shown, keep, anytime=True)
            self._offer_start(query, progress)
            if start:
                progress.offer(query.solution_at(start))
            try:
                answer = self.driver.solve(query, progress)
            except (Stopped, UnsuitableError):
                self._show_best_so_far(result, query, progress)
                raise
            if not answer.best or not self._objectives.advance(answer.value):
                break
            start = answer.best.assignment
        if answer.best and self._reaches_assumed_bound(answer.best):
            self._show_best_so_far(result, query, progress)
            result.bound = None
            raise UnsuitableError("the objective seems to be unbounded: it follows a variable that has no bounds")
        self._report(result, itertools.takewhile(_beats_limits, self._witnesses(query, answer)), self._status)

    def _reaches_assumed_bound(self, best: Solution) -> bool:
        """A variable without bounds was given wide ones. If it and the optimum are both vast, they are the cause."""
        domains: list[Any] = [(self.model.variables[v].values, best.assignment[v]) for v in self.model.unbounded]
        return any(min(-best.cost, abs(values[at])) > max(-values[0], values[-1]) // 1024 for values, at in domains)

    def _figures(self, witness: Witness) -> dict[str, Any]:
        values = [json_value(Fraction(value)) for value in witness.objectives[-len(self.model.objectives) :]]
        figures = {"changes": values.pop(0)} if self.model.near else {}
        return ({"objective": values[0] if len(values) == 1 else values} if values else {}) | figures

    def _show_best_so_far(self, result: Result, query: ModelQuery, progress: Progress) -> None:
        witness = progress.best and self.driver.verified(query, progress.best).witness
        if witness and _beats_limits(witness):
            self._show(result, witness)
        if result.task == "optimize":
            bounds = [bound for bound in (progress.bound, self._objectives.least) if bound is not None]
            result.bound = self._objectives.shown(max(bounds))
            if self.model.near:  # the rest of a ranked bound holds only once the fewest changes are proven
                changes, *rest = result.bound if isinstance(result.bound, list) else [result.bound]
                result.bound = None if changes != result.changes or not rest else rest if rest[1:] else rest[0]


class Satisfy(Optimize):
    """If a file's limit on the objective rules solutions out, those that are left are sought as the cheapest."""

    _status, _tie = "satisfiable", math.inf

    def query(self) -> ModelQuery:
        return (
            self._stage()
            if self.limit > 1 and limit_can_bind(self.model)
            else self._query(Inference.SATISFY, 0, slack=0)
        )

    def solve(self, result: Result) -> None:
        query = self.query()
        if query.inference is Inference.SATISFY:
            self._report(result, filter(_beats_limits, self._witnesses(query, self.driver.solve(query))), self._status)
        if result.assignment is None and limit_can_bind(self.model):
            result.status = "stopped"
            super().solve(result)

    def _figures(self, witness: Witness) -> dict[str, Any]:
        return {}


class MostProbable(Listing):
    @property
    def _rounding(self) -> float:
        return TIE + FINEST_UNIT * len(self.model.factors)

    def query(self) -> ModelQuery:
        return self._query(Inference.MPE, self._rounding)

    def whole_query(self) -> ModelQuery | None:
        return self.query() if self.is_one_query and not self.model.start else None

    def solve(self, result: Result) -> None:
        query, progress = self.query(), Progress(log10_of, anytime=True)
        self._offer_start(query, progress)
        try:
            answer = self.driver.solve(query, progress)
        except (Stopped, UnsuitableError):
            if witness := progress.best and self.driver.verified(query, progress.best).witness:
                self._show(result, witness)
            result.bound = None if progress.bound is None else (self._rounding - progress.bound) / LN10
            raise
        self.report(query, answer, result)

    def _figures(self, witness: Witness) -> dict[str, Any]:
        return {"log10_probability": witness.log_weight() / LN10}
