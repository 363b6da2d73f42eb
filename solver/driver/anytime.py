"""Gives time to the solutions and bounds of a query whose tables may not finish."""

import math
import time
from contextlib import suppress

from solver.backends.protocol import Goal
from solver.backends.registry import is_installed
from solver.driver import thresholds
from solver.driver.race import Postponed
from solver.errors import Stopped, UnsuitableError
from solver.methods.cost_bounds import CostBounds
from solver.methods.protocol import Settings
from solver.methods.search import SearchMethod
from solver.methods.sum_bounds import SumBounds
from solver.methods.tables import TableMethod
from solver.planning.secondary import Split
from solver.queries.answer import Answer, Plan
from solver.queries.progress import Progress
from solver.runtime.budget import Budget


class Anytime:
    def __init__(self, tables: TableMethod, budget: Budget) -> None:
        query, kind = tables.query, CostBounds if tables.query.goal is Goal.MINIMIZE else SumBounds
        self._method = kind(query, tables.settings, tables.scaled, budget, tables.memory_share)
        self._plan = self._method.plan(budget).with_limbs(query.limbs)
        self._may_search = tables.settings.backend == "auto"

    def go_on(self, seconds: float, raced: bool, budget: Budget, progress: Progress) -> tuple[Plan, Answer] | None:
        """The answer, if a solution meets the bound in the time. With no end to that, a raced attempt takes turns."""
        method, started = self._method, time.monotonic()
        progress.announce(self._plan)
        for _ in method.steps(progress):
            budget.check()
            if isinstance(method, SumBounds) and self._may_search and progress.bound is not None:
                self._may_search = False
                _explain(method, budget.share(1, min(thresholds.TURN, seconds / 4, budget.seconds_left / 4)))
            spent = time.monotonic() - started
            if spent > min(seconds, thresholds.bounding_turn(method.leads) if raced else math.inf):
                if seconds == math.inf:
                    raise Postponed(0)
                return None
        return self._plan, method.answer()


def _explain(method: SumBounds, budget: Budget) -> None:
    """Local search is poor at tight constraints, so a backend seeks a likely assignment too."""
    name = "toulbar2" if method.has_weights and is_installed("toulbar2") else "sat"
    with suppress(Stopped, UnsuitableError):
        search = SearchMethod(method.explanation, Settings(), name, Split.NONE)
        if best := search.run(search.plan(budget), budget, method.explained).best:
            method.explained.offer(best)
