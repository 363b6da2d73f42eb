"""Puts diagnoses in a Scores with their likelihoods, as whole families where it can."""

import time
from collections.abc import Sequence

from solver.circuits.expansion import Expansion
from solver.circuits.likelihood import log_likelihood
from solver.circuits.problem import Explanation, Problem
from solver.circuits.products import equally_likely, weak_product
from solver.circuits.scores import Scores
from solver.circuits.simulation_method import Independent
from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import Stopped, UnsuitableError


class Scorer:
    def __init__(self, driver: Driver, problem: Problem) -> None:
        self._driver, self._problem = driver, problem
        self._exact, self._by_priors = Scores(problem), Scores(problem, is_exact=False)
        self._seconds = thresholds.WEIGHING_SECONDS  # left for diagnoses that must be weighed one by one
        self._is_determined = problem.is_determined and 1 not in problem.priors.values()

    @property
    def scores(self) -> Scores:
        return self._exact if self._seconds > 0 else self._by_priors

    def add_parts(self, parts: Sequence[Independent]) -> None:
        for part in parts:
            self._exact.begin_part()
            for found in part.diagnoses(self._driver.budget):
                if found.log_likelihood is None:
                    self.add(found.explanation, Expansion(part.problem, found.explanation))
                else:
                    slots = [[fault.site for fault in faults] for faults in found.choices]
                    self._exact.add(equally_likely(slots, found.log_likelihood))

    def add(self, found: Explanation, expansion: Expansion | None) -> None:
        self._driver.budget.check()
        if self._is_determined:  # each gate flips, whichever they are
            slots = [list(cone) for cone in expansion.cones] if expansion else [[site] for site in found.gates]
            self._exact.add(equally_likely(slots, 0.0))
        elif expansion and not self._problem.unknowns:
            self._exact.add(weak_product(expansion.simulation, expansion.cones, self._driver.budget))
        else:
            for each in expansion.explanations() if expansion else [found]:
                self._add_one(each.gates)

    def _add_one(self, sites: Sequence[int]) -> None:
        driver, slots, started = self._driver, [[site] for site in sites], time.monotonic()
        self._by_priors.add(equally_likely(slots, 0.0))
        if self._seconds > 0:
            try:
                brief = driver.subsidiary(driver.budget.share(seconds=self._seconds))
                self._exact.add(equally_likely(slots, log_likelihood(brief, self._problem, sites)))
                self._seconds -= time.monotonic() - started
            except (Stopped, UnsuitableError):
                self._seconds = 0
        driver.budget.check()
