"""The smallest diagnoses: one, all of them, or their number.

Under the weak model a gate can do nothing that its dominator cannot, so the engines blame only the roots of cones
(Siddiqi and Huang 2007). Simulation then finds the gates inside each cone that can stand in for its root.
"""

import contextlib
import copy
import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from solver.circuits.encoding import FaultCosts
from solver.circuits.expansion import Expansion
from solver.circuits.hitting_sets import HittingSetSearch
from solver.circuits.problem import Explanation, Problem
from solver.circuits.products import equally_likely
from solver.circuits.queries import CircuitQuery, cheapest
from solver.circuits.scorer import Scorer
from solver.circuits.scores import Scores
from solver.circuits.sequential import SingleFaultSearch
from solver.circuits.simulation import can_simulate
from solver.circuits.simulation_method import Independent
from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import Stopped, UnsuitableError
from solver.queries.progress import Progress
from solver.queries.query import Inference


def has_cones(problem: Problem) -> bool:
    return not (problem.is_stuck_at or problem.captures or 1 in problem.priors.values())


def unit_costs(problem: Problem, gates: Iterable[int]) -> FaultCosts:
    """A fault costs 1. A gate whose prior is 0 is never faulty, and one whose prior is 1 always is."""
    certain = {gate: (math.inf, 1) for gate, prior in problem.priors.items() if prior == 1}
    return {gate: (0, 1) for gate in gates if problem.priors[gate]} | certain


def _suspects(problem: Problem, roots_only: bool) -> FaultCosts:
    return unit_costs(problem, problem.cones if roots_only else problem.live_sites)


def is_explicable(driver: Driver, problem: Problem) -> bool:
    free = {gate: (healthy, 0) for gate, (healthy, _) in _suspects(problem, False).items()}
    return driver.solve(cheapest(problem, free, driver.budget.check)).best is not None


class Smallest:
    """`progress` has the smallest diagnosis so far, and a bound on the size."""

    def __init__(self, driver: Driver, problem: Problem) -> None:
        self._driver, self._problem, self.progress = driver, problem, Progress(int)

    @cached_property
    def simulator(self) -> HittingSetSearch | SingleFaultSearch | None:
        problem = self._problem
        if 1 in problem.priors.values() or self._driver.settings.backend != "auto":
            return None
        if problem.captures:
            return SingleFaultSearch(problem)
        return HittingSetSearch(problem, problem.cones if has_cones(problem) else problem.live_sites)

    @cached_property
    def _faults(self) -> FaultCosts:
        return _suspects(self._problem, has_cones(self._problem))

    def query(self, limit: float) -> CircuitQuery:
        return cheapest(self._problem, self._faults, self._driver.budget.check, limit, simulator=self.simulator)

    def counting_query(self) -> CircuitQuery:
        """Where the faults settle every wire, a diagnosis is one cheapest assignment. Otherwise they are listed."""
        problem, check = self._problem, self._driver.budget.check
        if not (problem.is_determined and has_cones(problem)):
            return self.query(math.inf)
        faults = _suspects(problem, False)
        return CircuitQuery(inference=Inference.OPTIMA, limit=math.inf, problem=problem, faults=faults, check=check)

    def _found(self, query: CircuitQuery) -> Iterator[Explanation]:
        return (solution.assignment for solution in self._driver.solve(query, self.progress).solutions())

    def one(self, seconds: float = math.inf) -> Explanation | None:
        if isinstance(self.simulator, SingleFaultSearch) and (found := self._single(self.simulator)):
            return found
        driver = copy.copy(self._driver)
        driver.budget = driver.budget.share(seconds=seconds)
        best = driver.solve(self.query(1), self.progress).best
        return best.assignment if best else None

    def _single(self, simulator: SingleFaultSearch) -> Explanation | None:
        """Where the states are too many to follow, search need only try the single faults that were not refuted."""
        budget, problem = self._driver.budget, self._problem
        with contextlib.suppress(UnsuitableError):
            _ = simulator.parts(0, budget) or simulator.parts(1, budget)
            return None
        faults = unit_costs(problem, sorted({fault.site for fault in simulator.survivors(budget)}))
        best = self._driver.subsidiary().solve(cheapest(problem, faults, budget.check)).best
        if best and best.cost <= 1:
            self._faults = faults
        return best.assignment if best and not best.cost else None

    def ranked(self, limit: int) -> Iterator[Explanation]:
        """The `limit` smallest sets that explain the observations, whether or not they are minimal."""
        smallest, problem = list(itertools.islice(self.every(), limit)), self._problem
        yield from smallest
        if 0 < len(smallest) < limit:
            larger = cheapest(problem, unit_costs(problem, problem.gates), self._driver.budget.check, limit, math.inf)
            yield from (found for found in self._found(larger) if len(found.gates) > len(smallest[0].gates))

    def every(self, scorer: Scorer | None = None) -> Iterator[Explanation]:
        """Each goes into the census too, if one is taken."""
        problem, listed = self._problem, self._found(self.query(math.inf))
        if not (first := next(listed, None)):
            return
        listed, expands = itertools.chain([first], listed), self._can_expand(first)
        if has_cones(problem) and not expands:
            listed = self._found(cheapest(problem, _suspects(problem, False), self._driver.budget.check, math.inf))
        if scorer and (parts := self._known_parts(first)):
            scorer.add_parts(parts)
            scorer = None
        for found in listed:
            expansion = Expansion(problem, found) if expands else None
            if scorer:
                scorer.add(found, expansion)
            yield from expansion.explanations() if expansion else [found]

    def count(self) -> tuple[float, int]:
        """The size of the smallest diagnoses, and their number."""
        if (query := self.counting_query()).inference is Inference.OPTIMA:
            return self._driver.solve(query, self.progress).value
        size, total = math.inf, 0
        for total, found in enumerate(self.every(), 1):  # noqa: B007
            size = len(found.gates)
            self._driver.budget.check()
        return size, total

    def scores(self, first: Explanation) -> Scores:
        """Of all the diagnoses that are as small as this one, unless that would cost far more than it did."""
        driver, problem, parts = self._driver, self._problem, self._known_parts(first)
        elapsed = time.monotonic() - driver.budget.started
        interacting = max(part.size for part in parts) if parts else len(first.gates)
        seconds = thresholds.census_seconds(elapsed, interacting, problem.width, len(problem.gates))
        brief = driver.budget.share(seconds=min(seconds, 0.8 * driver.budget.seconds_left))
        hurried = driver.subsidiary(brief, driver.settings.backend)
        scorer = Scorer(hurried, problem)
        try:
            if parts:
                scorer.add_parts(parts)
            else:
                for found in itertools.chain([first], self._others(hurried, first)):
                    scorer.add(found, Expansion(problem, found) if self._can_expand(first) else None)
            return scorer.scores
        except (Stopped, UnsuitableError):
            driver.budget.check()
        scores = scorer.scores
        if not scores.has_diagnoses or len(parts or ()) > 1:  # the sites that could stand in for those of the first
            scores = Scores(problem, is_exact=problem.is_determined)
            cones = Expansion(problem, first).cones if self._can_expand(first) else [{site: 0} for site in first.gates]
            scores.add(equally_likely([list(cone) for cone in cones], 0.0))
        scores.is_complete = False
        return scores

    def _known_parts(self, first: Explanation) -> Sequence[Independent] | None:
        return self.simulator.known_parts(len(first.gates)) if self.simulator else None

    def _others(self, driver: Driver, first: Explanation) -> Iterator[Explanation]:
        problem = self._problem
        faults = self._faults if self._can_expand(first) or not has_cones(problem) else _suspects(problem, False)
        listed = (
            driver.solve(cheapest(problem, faults, driver.budget.check, math.inf)).solutions() if first.gates else ()
        )
        yield from (found for _, found, _ in listed if found.gates != first.gates)

    def _can_expand(self, roots: Explanation) -> bool:
        problem = self._problem
        outputs = len(roots.gates) * max(map(len, problem.cells.values()), default=1)
        return has_cones(problem) and (problem.is_determined or can_simulate(problem, outputs, self._driver.budget))
