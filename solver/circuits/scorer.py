"""Finds the likelihoods of diagnoses, for whole products where it can, and adds them to the Scores."""

import time
from collections.abc import Sequence

from solver.circuits.expansion import Expansion
from solver.circuits.likelihood import likelihood
from solver.circuits.problem import Explanation, Problem
from solver.circuits.products import by_priors, equally_likely, weak_product
from solver.circuits.scores import Scores
from solver.circuits.simulator import Subproblem
from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import Stopped, UnsuitableError


class Scorer:
    """Diagnoses that must be weighed one by one have a time allowance. Once it is spent, priors alone rank them."""

    def __init__(self, driver: Driver, problem: Problem) -> None:
        self._driver, self._problem = driver, problem
        self._exact, self._by_priors = Scores(problem), Scores(problem, is_exact=False)
        self._seconds = thresholds.WEIGHING_SECONDS  # left for diagnoses that must be weighed one by one

    @property
    def scores(self) -> Scores:
        return self._exact if self._seconds > 0 else self._by_priors

    def add_subproblems(self, parts: Sequence[Subproblem]) -> None:
        for part in parts:
            self._exact.begin_subproblem()
            for found in part.diagnoses(self._driver.budget):
                if found.log_likelihood is None:
                    self.add(found.explanation, Expansion(part.problem, found.explanation))
                else:
                    slots = [[fault.site for fault in faults] for faults in found.choices]
                    self._exact.add(equally_likely(slots, found.log_likelihood))

    def add(self, found: Explanation, expansion: Expansion | None) -> None:
        """Add a diagnosis, or with its expansion all those that it stands for."""
        self._driver.budget.check()
        if self._problem.is_determined and not self._problem.has_certain_fault:
            self._exact.add(by_priors(found, expansion))  # every site flips once, so the likelihoods are equal
        elif expansion and not self._problem.unknowns:
            self._exact.add(weak_product(expansion, self._driver.budget))
        else:
            for each in expansion.explanations() if expansion else [found]:
                self._add_one(each)

    def _add_one(self, found: Explanation) -> None:
        driver, started, product = self._driver, time.monotonic(), by_priors(found, None)
        self._by_priors.add(product)
        if self._seconds > 0:
            try:
                brief = driver.subsidiary(driver.budget.share(seconds=self._seconds))
                log, _ = likelihood(brief, self._problem, found.gates)
                self._exact.add(product._replace(log=log))
                self._seconds -= time.monotonic() - started
            except (Stopped, UnsuitableError):
                self._seconds = 0
        driver.budget.check()
