"""The probability of the observations, given that exactly some sites are faulty."""

import contextlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from solver.circuits.faults import faults_of
from solver.circuits.problem import Explanation, Problem
from solver.circuits.queries import CircuitQuery, cheapest
from solver.circuits.sequential import forward_algorithm
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.driver.driver import Driver
from solver.errors import CheckError, UnsuitableError
from solver.queries.query import Inference

_MOST_STUCK = 6  # outputs whose values are tried one by one


def weighed(driver: Driver, problem: Problem, sites: Sequence[int]) -> tuple[float, Explanation]:
    """The log-likelihood and a witness, for sites that are known to explain the observations."""
    log, explanation = likelihood(driver, problem, sites)
    if not explanation and log > -math.inf:
        certain = cheapest(problem, dict.fromkeys(sites, (math.inf, 0)), driver.budget.check)
        explanation = found.assignment if (found := driver.subsidiary().solve(certain).best) else None
    if not explanation:
        raise CheckError("an engine reports a set of gates that does not explain the observations")
    return log, explanation


def likelihood(driver: Driver, problem: Problem, sites: Sequence[int]) -> tuple[float, Explanation | None]:
    """The log-likelihood by simulation, with a witness; or else on tables, without one."""
    outputs = len(problem.outputs_of(sites))
    if can_simulate(problem, outputs, driver.budget):
        simulation = FaultSimulation(problem, sites)
        return simulation.log_likelihood(), simulation.explanation()
    if problem.captures and outputs <= _MOST_STUCK:
        with contextlib.suppress(UnsuitableError):
            hypotheses = list(itertools.product(*[faults_of(problem, site) for site in sites]))
            found = forward_algorithm(problem, hypotheses, driver.budget)
            logs = np.array([each.log_likelihood for each in found], float)
            return float(np.logaddexp.reduce(logs)), found[0].explanation if found else None
    return _on_tables(driver, problem, sites), None


def _on_tables(driver: Driver, problem: Problem, sites: Sequence[int]) -> float:
    """A stuck value is a constant, and then most of the circuit folds away."""
    outputs, tables = problem.outputs_of(sites), driver.subsidiary(backend="cutset")
    cases = [(problem, dict.fromkeys(sites, (-math.inf, 0.0)))]
    if problem.is_stuck_at and len(outputs) <= _MOST_STUCK:
        values = itertools.product((0, 1), repeat=len(outputs))
        cases = [(problem.stuck(dict(zip(outputs, each))), {}) for each in values]
    check = driver.budget.check
    queries = (CircuitQuery(inference=Inference.WEIGHT, problem=p, faults=faults, check=check) for p, faults in cases)
    return float(np.logaddexp.reduce([tables.solve(query).value for query in queries])) - math.log(len(cases))
