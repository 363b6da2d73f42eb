"""Makes the attempts that were chosen for one query, and gives the outcome of the first to finish."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from solver.backends.protocol import Goal
from solver.compiling.pieces import MAX_CELLS
from solver.driver import choose, thresholds
from solver.driver.choose import ELIMINATION, PARTITIONS, STATES, TABLES, Z3, Attempt
from solver.driver.race import Contender, Postponed, race
from solver.errors import CheckError, RefutedError, Stopped, UnsuitableError
from solver.methods.protocol import Method, Settings
from solver.methods.tables import TableMethod
from solver.model.network import Kind, Table
from solver.planning.secondary import Split
from solver.queries.answer import Answer, Plan
from solver.queries.progress import Progress
from solver.queries.query import Query
from solver.runtime.budget import Budget
from solver.runtime.supervisor import Worker

if TYPE_CHECKING:
    from solver.driver.anytime import Anytime
    from solver.methods.smt import SmtMethod
    from solver.methods.states import StateMethod


class Outcome(NamedTuple):
    method: str
    plan: Plan
    answer: Answer
    planning_seconds: float


class Attempts:
    """The methods for one query, each made when it is first needed. They supply the costs that `choose` reads."""

    def __init__(self, query: Query, settings: Settings, budget: Budget, z3: "SmtMethod | None" = None) -> None:
        """`z3` is one that has been reading the model already."""
        self._query, self._settings, self._budget, self._z3 = query, settings, budget, z3
        self._estimating_seconds = 0.0
        self._postponed = False
        self._anytime: Anytime | None = None

    @cached_property
    def table_method(self) -> TableMethod:
        raced = self._settings.backend == "auto" and self._query.goal is not None
        max_cells = thresholds.RACED_CELLS if raced and self._query.goal is Goal.MINIMIZE else MAX_CELLS
        share = thresholds.table_memory_share(self._budget.memory) if raced else 1.0
        return TableMethod(self._query, self._settings, self._budget, max_cells, share)

    @cached_property
    def tables(self) -> float | None:
        started = time.perf_counter()
        try:
            if self._settings.backend != "auto" or self._query.features.size <= thresholds.SMALL_MODEL:
                return self.table_method.estimate(self._budget)
            # Alone in a race, so that search goes on if the narrow view outgrows the memory.
            return race([Contender(lambda budget: self.table_method.estimate(budget))], self._budget, 1)
        except UnsuitableError:
            vars(self).pop("table_method", None)
            return None
        finally:
            self._estimating_seconds = time.perf_counter() - started

    @cached_property
    def _state_method(self) -> "StateMethod":
        from solver.methods.states import StateMethod

        return StateMethod(self._query, self._settings)

    @property
    def states(self) -> float | None:
        with suppress(UnsuitableError):
            return self._state_method.seconds
        return None

    @property
    def is_deterministic(self) -> bool:
        functions = self.table_method.scaled.simplified.functions
        forbids = [f.kind is Kind.HARD or (isinstance(f, Table) and f.values.max() == math.inf) for f in functions]
        return sum(forbids) > thresholds.DETERMINISTIC_SHARE * len(forbids)

    @property
    def is_split(self) -> bool:
        network = self.table_method.scaled.network
        return len(network.values) > (1 + thresholds.AUXILIARY_SHARE) * len(network.images)

    @property
    def is_colouring(self) -> bool:
        from solver.methods.partitions import is_colouring

        return not self._query.outer and is_colouring(self.table_method.scaled.simplified)

    @cached_property
    def has_subproblems(self) -> bool:
        return len(self.method(Attempt("cp-sat", split=Split.WORTHWHILE)).plan(self._budget).clusters) > 1

    def method(self, attempt: Attempt) -> Method:
        query, settings = self._query, self._settings
        if attempt.method == TABLES:
            return self.table_method
        if attempt.method == STATES:
            return self._state_method
        if attempt.method == PARTITIONS:
            from solver.methods.partitions import PartitionMethod

            return PartitionMethod(query, settings)
        if attempt.method == ELIMINATION:
            from solver.methods.elimination import EliminationMethod

            return EliminationMethod(query, settings)
        if attempt.method == Z3:
            from solver.methods.smt import SmtMethod

            started, self._z3 = self._z3, None
            return started or SmtMethod(query)
        from solver.methods.search import SearchMethod

        own = query.own_search(attempt.method, settings.seed)
        return own or SearchMethod(query, settings, attempt.method, attempt.split)

    def run(
        self,
        attempts: Sequence[Attempt],
        progress: Progress,
        finish: Callable[[Answer], Answer] = lambda answer: answer,
    ) -> Outcome:
        """`finish` is a part of each attempt."""
        raced = len(attempts) > 1
        works = [partial(self._attempt, attempt, raced, progress, finish) for attempt in attempts]
        if (
            len(works) == 1
            and progress.anytime
            and choose.needs_rescue(self._query.features, attempts[0], self._budget.seconds_left)
        ):
            rescue = self._budget.share(1)
            worker = Worker(partial(race, [Contender(partial(self._rescue, progress))], rescue, 1))
            try:
                return works[0](self._budget)
            finally:
                rescue.stop("the search has ended")
                worker.ended.wait(0.1)
        if len(works) == 1:
            return works[0](self._budget)
        now = time.monotonic()
        contenders = [Contender(work, attempt.turn, now + attempt.delay) for work, attempt in zip(works, attempts)]
        return race(contenders, self._budget, thresholds.lanes(self._budget.workers, self._budget.free_bytes()))

    def _attempt(
        self, attempt: Attempt, raced: bool, progress: Progress, finish: Callable[[Answer], Answer], whole: Budget
    ) -> Outcome:
        started, method = time.perf_counter(), self.method(attempt)
        budget = whole.share(seconds=attempt.seconds) if whole.seconds_left == math.inf else whole
        if isinstance(method, TableMethod) and (raced or progress.anytime) and not self._postponed:
            hopeless = method.estimate(budget) > thresholds.HOPELESS_SECONDS
            seconds = method.estimate(budget) if hopeless else method.refine(budget)
            if progress.anytime and (outcome := self._bound(seconds, raced, budget, progress)):
                return outcome
            self._postponed = True
            if raced and (wait := thresholds.postponement(seconds)):
                raise Postponed(wait)
        try:
            plan = replace(method.plan(budget), why=attempt.why).with_limbs(self._query.limbs)
            planning_seconds = self._estimating_seconds + time.perf_counter() - started
            budget.check()  # the loser of a race must not speak for the run
            progress.announce(plan)
            if isinstance(method, TableMethod):
                self._refuse_endless(method, plan, budget)
            answer = method.run(plan, budget, progress)
            if not answer.reliable and raced and self._query.limit > 1:  # a list cannot be taken back once it is shown
                raise UnsuitableError(f"{attempt.method} is known to miss solutions where numbers are this large")
            return Outcome(attempt.method, plan, finish(self._verified(attempt.method, answer)), planning_seconds)
        except Stopped:
            if whole.reason or not budget.reason:
                raise
            raise UnsuitableError("the solutions are too many to list one by one") from None

    def _bound(self, table_seconds: float, raced: bool, budget: Budget, progress: Progress) -> Outcome | None:
        """Solutions and bounds, for a run that may be cut short. If they meet, that is the answer."""
        seconds = thresholds.bounding_seconds(table_seconds, budget.seconds_left, self._settings.checkpoint is not None)
        if not seconds:
            return None
        from solver.driver.anytime import Anytime

        with suppress(UnsuitableError):
            self._anytime = self._anytime or Anytime(self.table_method, self._budget)
            if (met := self._anytime.go_on(seconds, raced, budget, progress)) and self._query.limit == 1:
                return Outcome(TABLES, met[0], self._verified(TABLES, met[1]), self._estimating_seconds)
        self._anytime = None  # tables need the memory
        return None

    def _rescue(self, progress: Progress, budget: Budget) -> None:
        """Beside a search that nears its time limit without a solution or a bound, tables seek those."""
        while budget.seconds_left > thresholds.rescue_seconds(budget.deadline - budget.started):
            budget.check()
            time.sleep(0.02)
        if progress.best is None or progress.bound is None:
            from solver.driver.anytime import Anytime

            Anytime(self.table_method, budget).go_on(math.inf, False, budget, progress)

    def _verified(self, method: str, answer: Answer) -> Answer:
        if not answer.best:
            return answer
        try:
            started, best = time.perf_counter(), self._query.verified(answer.best)
        except CheckError as error:
            raise RefutedError(method, str(error)) from None
        checked = answer.checked._replace(seconds=answer.checked.seconds + time.perf_counter() - started)
        return replace(answer, best=best, checked=checked)

    def _refuse_endless(self, method: TableMethod, plan: Plan, budget: Budget) -> None:
        seconds, day = plan.seconds or 0, thresholds.LONGEST_SECONDS
        patient = budget.seconds_left < math.inf or self._settings.checkpoint is not None
        if seconds > day and not (patient and plan.content):
            duration = (
                f"about {seconds / day:.2g} days"
                if seconds < 100 * day
                else "months"
                if seconds < 700 * day
                else "years"
            )
            anyway = "; --time-limit or --checkpoint starts it anyway" if plan.content else ""
            raise UnsuitableError(f"tables would take {duration}{method.advice(day)}{anyway}")
