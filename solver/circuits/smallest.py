"""The smallest diagnoses: one, all of them, their number, or the scores of their sites.

Under the weak model a gate can do nothing that its dominator cannot, so the engines blame only the roots of cones
(Siddiqi and Huang 2007). An Expansion then finds the gates inside each cone that can take the root's place.
"""

import contextlib
import copy
import itertools
import math
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from solver.circuits.encoding import FaultCosts
from solver.circuits.expansion import Expansion
from solver.circuits.hitting_sets import HittingSetSearch
from solver.circuits.problem import Explanation, Problem
from solver.circuits.products import by_priors
from solver.circuits.queries import CircuitQuery, cheapest
from solver.circuits.scorer import Scorer
from solver.circuits.scores import Scores
from solver.circuits.sequential import SingleFaultSearch
from solver.circuits.simulation import can_simulate
from solver.circuits.simulator import Simulator, Subproblem
from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import Stopped, UnsuitableError
from solver.queries.progress import Progress
from solver.queries.query import Inference


def _blames_roots(problem: Problem) -> bool:
    """Whether the engines may be asked about the roots of cones only."""
    return not (problem.is_stuck_at or problem.captures or problem.has_certain_fault)


def simulator_for(problem: Problem) -> Simulator:
    if problem.captures:
        return SingleFaultSearch(problem)
    return HittingSetSearch(problem, problem.live_sites if problem.is_stuck_at else problem.cones)


def _unit_costs(problem: Problem, gates: Iterable[int]) -> FaultCosts:
    """A fault costs 1. A gate whose prior is 0 is never faulty, and one whose prior is 1 always is."""
    certain = {gate: (math.inf, 1) for gate, prior in problem.priors.items() if prior == 1}
    return {gate: (0, 1) for gate in gates if problem.priors[gate]} | certain


def is_explicable(driver: Driver, problem: Problem) -> bool:
    free = {gate: (healthy, 0) for gate, (healthy, _) in _unit_costs(problem, problem.live_sites).items()}
    return driver.solve(cheapest(problem, free, driver.budget.check)).best is not None


class Smallest:
    """`progress` has the smallest diagnosis so far, and a bound on the size."""

    def __init__(self, driver: Driver, problem: Problem) -> None:
        self._driver, self._problem, self.progress = driver, problem, Progress(int)

    @cached_property
    def simulator(self) -> Simulator | None:
        if self._problem.has_certain_fault or self._driver.settings.backend != "auto":
            return None
        return simulator_for(self._problem)

    @cached_property
    def _faults(self) -> FaultCosts:
        """What the engines may blame."""
        problem = self._problem
        return _unit_costs(problem, problem.cones if _blames_roots(problem) else problem.live_sites)

    @cached_property
    def _every_site(self) -> FaultCosts:
        return _unit_costs(self._problem, self._problem.live_sites)

    def query(self, limit: float) -> CircuitQuery:
        return cheapest(self._problem, self._faults, self._driver.budget.check, limit, simulator=self.simulator)

    def counting_query(self) -> CircuitQuery:
        """Where the faults settle every wire, a diagnosis is one cheapest assignment. Otherwise they are listed."""
        problem, check = self._problem, self._driver.budget.check
        if not (problem.is_determined and _blames_roots(problem)):
            return self.query(math.inf)
        faults = self._every_site
        return CircuitQuery(inference=Inference.OPTIMA, limit=math.inf, problem=problem, faults=faults, check=check)

    def _found(self, query: CircuitQuery) -> Iterator[Explanation]:
        return (solution.assignment for solution in self._driver.solve(query, self.progress).solutions())

    def one(self, seconds: float = math.inf) -> Explanation | None:
        if isinstance(self.simulator, SingleFaultSearch) and (found := self._narrow_to_survivors(self.simulator)):
            return found
        driver = copy.copy(self._driver)
        driver.budget = driver.budget.share(seconds=seconds)
        best = driver.solve(self.query(1), self.progress).best
        return best.assignment if best else None

    def _narrow_to_survivors(self, simulator: SingleFaultSearch) -> Explanation | None:
        """The empty diagnosis, if simulation had too many states to follow and search finds that it holds.

        Search tries only the single faults that simulation did not refute. If one will do, later queries keep to those.
        """
        budget, problem = self._driver.budget, self._problem
        with contextlib.suppress(UnsuitableError):
            _ = simulator.solve(0, budget) or simulator.solve(1, budget)
            return None
        faults = _unit_costs(problem, sorted({fault.site for fault in simulator.survivors(budget)}))
        best = self._driver.subsidiary().solve(cheapest(problem, faults, budget.check)).best
        if best and best.cost <= 1:
            self._faults = faults
        return best.assignment if best and not best.cost else None

    def ranked(self, limit: int) -> Iterator[Explanation]:
        """The `limit` smallest sets that explain the observations, whether or not they are minimal."""
        smallest, problem = list(itertools.islice(self.every(), limit)), self._problem
        yield from smallest
        if 0 < len(smallest) < limit:
            larger = cheapest(problem, _unit_costs(problem, problem.gates), self._driver.budget.check, limit, math.inf)
            yield from (found for found in self._found(larger) if len(found.gates) > len(smallest[0].gates))

    def every(self, scorer: Scorer | None = None) -> Iterator[Explanation]:
        """All the smallest diagnoses. A `scorer` has been given them all by the time the list ends."""
        problem, listed = self._problem, self._found(self.query(math.inf))
        if not (first := next(listed, None)):
            return
        listed, expands = itertools.chain([first], listed), self._can_expand(first)
        if _blames_roots(problem) and not expands:
            listed = self._found(cheapest(problem, self._every_site, self._driver.budget.check, math.inf))
        if scorer and (parts := self._subproblems(first)):
            scorer.add_subproblems(parts)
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
        """Over all the diagnoses that are as small as `first`, unless that would cost far more than finding it did."""
        driver, problem, parts = self._driver, self._problem, self._subproblems(first)
        elapsed = time.monotonic() - driver.budget.started
        interacting = max(part.size for part in parts) if parts else len(first.gates)
        seconds = thresholds.suspects_seconds(elapsed, interacting, problem.width, len(problem.gates))
        brief = driver.budget.share(seconds=min(seconds, 0.8 * driver.budget.seconds_left))
        hurried = driver.subsidiary(brief, driver.settings.backend)
        scorer = Scorer(hurried, problem)
        try:
            if parts:
                scorer.add_subproblems(parts)
            else:
                self._score_by_search(hurried, scorer, first)
            return scorer.scores
        except (Stopped, UnsuitableError):
            driver.budget.check()
        scores = scorer.scores
        if not scores.has_diagnoses or len(parts) > 1:  # a subproblem may be missing, so rank only what is known
            scores = Scores(problem, is_exact=problem.is_determined)
            scores.add(by_priors(first, Expansion(problem, first) if self._can_expand(first) else None))
        scores.is_complete = False
        return scores

    def _subproblems(self, first: Explanation) -> list[Subproblem]:
        """Empty unless simulation has found diagnoses of this size."""
        return self.simulator.solved.get(len(first.gates), []) if self.simulator else []

    def _score_by_search(self, driver: Driver, scorer: Scorer, first: Explanation) -> None:
        problem, expands = self._problem, self._can_expand(first)
        scorer.add(first, Expansion(problem, first) if expands else None)
        if not first.gates:
            return
        faults = self._every_site if _blames_roots(problem) and not expands else self._faults
        for _, found, _ in driver.solve(cheapest(problem, faults, driver.budget.check, math.inf)).solutions():
            if found.gates != first.gates:
                scorer.add(found, Expansion(problem, found) if expands else None)

    def _can_expand(self, roots: Explanation) -> bool:
        """Whether the diagnoses are roots of cones, and few enough at a time to simulate together."""
        problem = self._problem
        outputs = len(roots.gates) * max(map(len, problem.cells.values()), default=1)
        return _blames_roots(problem) and (problem.is_determined or can_simulate(problem, outputs, self._driver.budget))
