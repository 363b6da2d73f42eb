"""Samples and marginals from a list of all solutions, where tables would be slow and the solutions are few."""

import itertools
import math
from contextlib import suppress
from random import Random

import numpy as np

from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import Stopped, UnsuitableError
from solver.queries.answer import Answer
from solver.queries.model_query import ModelQuery
from solver.queries.query import Inference, Solution
from solver.tables.fitting import Wanted


def by_listing(driver: Driver, query: ModelQuery) -> Answer | None:
    """The answer to a query for samples or marginals; None if it is left to tables."""
    model = query.model
    if model.factors or model.evidence.soft or driver.settings.backend != "auto" or driver.settings.checkpoint:
        return None
    seconds = thresholds.listing_seconds(driver.costs(query).tables or math.inf, driver.budget.seconds_left)
    if not seconds or (solutions := _all_solutions(driver, query, seconds)) is None:
        return None
    if not solutions:
        return Answer(-math.inf)
    rows = np.array([solution.assignment for solution in solutions])
    marginals = [(np.bincount(rows[:, v], minlength=size) / len(rows)).tolist() for v, size in query.marginals.items()]
    rng = Random(driver.settings.seed)
    samples = (rng.choice(solutions) for _ in range(int(query.limit)))
    return Answer(math.log(len(solutions)), others=samples, marginals=marginals)


def _all_solutions(driver: Driver, query: ModelQuery, seconds: float) -> list[Solution] | None:
    """In an order that does not depend on the engine. That the list is complete is checked like any claim."""
    listing = ModelQuery(
        inference=Inference.SATISFY, wanted=Wanted.SOLUTIONS, limit=math.inf, model=query.model, outer=query.outer
    )
    brief = Driver(driver.task, driver.settings, driver.budget.share(seconds=seconds))
    try:
        with suppress(Stopped, UnsuitableError):
            found = list(itertools.islice(brief.solve(listing).solutions(), thresholds.MOST_LISTED + 1))
            if len(found) <= thresholds.MOST_LISTED:
                found = [driver.verified(listing, solution)._replace(witness=None) for solution in found]
                driver.record.adopt(brief.record)
                told = query.outer or range(len(query.model.variables))
                return sorted(found, key=lambda solution: [solution.assignment[v] for v in told])
    finally:
        brief.budget.stop("the list is not needed")
    driver.budget.check()
    return None
