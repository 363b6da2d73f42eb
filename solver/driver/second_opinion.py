"""A proof is a claim until a method that shares no code with the first has answered the same query, and agreed."""

import math
import time
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from solver.driver import choose, thresholds
from solver.driver.attempts import Attempts, Outcome
from solver.driver.choose import ELIMINATION, PARTITIONS, TABLES, Z3, Attempt
from solver.errors import CheckError, RefutedError, Stopped, UnsuitableError
from solver.methods.protocol import Settings
from solver.model.network import View
from solver.queries.agreement import comparable, values_agree
from solver.queries.answer import Answer
from solver.queries.progress import Progress
from solver.queries.query import Inference, Query
from solver.runtime.budget import Budget
from solver.tables.fitting import Wanted

if TYPE_CHECKING:
    from solver.methods.smt import SmtMethod


def summary(answer: Answer) -> Answer:
    """A list of solutions as two engines must agree on it: its length and its last cost."""
    count, cost = 0, math.inf
    for count, solution in enumerate(answer.solutions(), 1):  # noqa: B007
        cost = solution.cost
    return Answer((count, cost))


def _fixed(attempts: list[Attempt], _: Attempts) -> list[Attempt]:
    return attempts


class SecondOpinion:
    """Checks the claims made for one query. If that is for a list of solutions, a claim is its `summary`."""

    def __init__(self, query: Query, settings: Settings, budget: Budget, available: Set[str]) -> None:
        self._query, self._budget, self._available, self._level = query, budget, set(available), settings.check
        self._settings = Settings(space=settings.space, seed=settings.seed, pool=settings.pool)
        self._lists = query.wanted is Wanted.SOLUTIONS and query.limit > 1
        self._z3: SmtMethod | None = None

    def prepare(self, seconds: float) -> None:
        """Have z3 read the model while search runs, if a check of these seconds would ask it."""
        asked = any(each.method == Z3 for each in choose.quick_opinions(self._query.features, "", 0, seconds))
        if asked and self._budget.free_bytes() > thresholds.EARLY_START_ROOM:
            self._smt().start(self._budget)

    def close(self) -> None:
        if self._z3:
            self._z3.close()
        self._z3 = None

    def _smt(self) -> "SmtMethod":
        from solver.methods.smt import SmtMethod

        self._z3 = self._z3 or SmtMethod(self._query)
        return self._z3

    def confirm(self, first: Outcome, seconds: float, progress: Progress) -> str:
        """The name of an engine that agrees, or "" if none finished. Better solutions go to `progress`.

        A check takes about these seconds, unless it is full or the first engine is known to err.
        """
        features, budget = self._query.features, self._budget
        if self._level == "full" or (self._level == "sample" and first.method not in (TABLES, PARTITIONS)):
            spent = 0.0
            for attempt in choose.quick_opinions(features, first.method, self._listed(first.answer), seconds):
                if attempt.method not in self._available:
                    continue
                if attempt.method == Z3:
                    self._smt().start(budget).ended.wait(min(thresholds.START_SECONDS, budget.seconds_left))
                share = budget.share(seconds=attempt.seconds - spent)
                started, alone = time.monotonic(), [attempt._replace(seconds=math.inf)]
                if not share.reason and (name := self._ask(first, share, partial(_fixed, alone), progress)):
                    return name
                spent += time.monotonic() - started
        if self._level != "full" and first.answer.reliable:
            return ""
        if self._level != "full" and budget.seconds_left == math.inf:
            budget = budget.share(
                seconds=thresholds.DOUBT_SECONDS + thresholds.DOUBT_SHARE * (time.monotonic() - budget.started)
            )
        lanes = thresholds.lanes(budget.workers, budget.free_bytes())
        name = self._ask(
            first,
            budget,
            lambda costs: choose.full_opinions(features, costs, first.method, self._available, lanes),
            progress,
        )
        if not name:
            self._budget.check()
        if not name and not first.answer.reliable:
            raise UnsuitableError(
                f"{first.method} is known to err where numbers are this large, and no other engine has confirmed its "
                "answer; --time-limit keeps trying, and --check witness takes its word"
            )
        return name

    def _listed(self, answer: Answer) -> int:
        """How many solutions z3 would have to find."""
        if self._lists or self._query.inference is Inference.OPTIMA:
            return answer.value[not self._lists]
        return min(answer.value, 10**9) if self._query.inference is Inference.COUNT else 0

    def _ask(self, first: Outcome, budget: Budget, chosen: Callable[[Attempts], list[Attempt]], main: Progress) -> str:
        query, claim, progress = self._query, comparable(self._query, first.answer), Progress()
        progress.best = main.best if self._lists else first.answer.best
        second, attempts = None, Attempts(query, self._settings, budget, self._z3)
        try:
            second = attempts.run(chosen(attempts), progress, summary if self._lists else lambda answer: answer)
        except (Stopped, UnsuitableError):
            pass
        except RefutedError as refuted:
            return self._ask_another(refuted.engine, first, budget, chosen, main)
        finally:
            self.close()
        if second and second.answer.best:
            progress.offer(second.answer.best)
        self._look_for_refutation(first, progress, main)
        if not second or values_agree(query, claim, value := comparable(query, second.answer)):
            return second.plan.method if second else ""
        counted = first.method == Z3 and query.inference is Inference.COUNT  # each of its solutions was verified
        if second.method != ELIMINATION and (value > claim if first.answer.best else counted and value < claim):
            return self._ask_another(second.method, first, budget, chosen, main)
        what = "the length and last cost of the list are" if self._lists else "the whole problem gave"
        raise CheckError(f"{what} {claim} by {first.plan.method} and {value} by {second.plan.method}", self._spec())

    def _ask_another(
        self, wrong: str, first: Outcome, budget: Budget, chosen: Callable[[Attempts], list[Attempt]], main: Progress
    ) -> str:
        self._available.discard(wrong)
        return self._ask(first, budget, lambda costs: [a for a in chosen(costs) if a.method != wrong], main)

    def _look_for_refutation(self, first: Outcome, progress: Progress, main: Progress) -> None:
        """Solutions that pass the witness refute a claim, whether or not the method that found them finished."""
        query, claim, name = self._query, first.answer.value, first.plan.method
        if query.inference is Inference.COUNT and progress.solutions_seen > claim:
            raise RefutedError(first.method, f"the count is {claim} by {name}, but there are more", self._spec())
        found = progress.best
        if (
            query.wanted is Wanted.SOLUTIONS
            and not self._lists
            and found
            and found.cost + query.rounding(found.cost) < claim
        ):
            main.offer(query.verified(found))
            denied = "there is no solution" if claim == math.inf else "no solution is better"
            raise RefutedError(first.method, f"by {name} {denied}, but another engine found one", self._spec())

    def _spec(self) -> Any:
        from solver.checking.reproduce import network_spec

        scaled = self._query.network(View.NATIVE, None)
        return network_spec(scaled.network, self._query.semiring(replace(scaled, levels=())))
