"""Other options under which fewer faults explain the observations."""

import contextlib
import time
from dataclasses import replace

import numpy as np

from solver.circuits.faults import Fault
from solver.circuits.problem import Problem
from solver.circuits.smallest import simulator_for
from solver.circuits.tracing import PathTracer
from solver.driver import thresholds
from solver.errors import Stopped, UnsuitableError
from solver.model.circuit import SITES, Circuit
from solver.runtime.budget import Budget

_MOST_FAULTS = 4


def advice(written: Circuit, problem: Problem, faults: float, budget: Budget) -> str | None:
    """A sentence, if simulation soon finds an explanation with fewer faults than the problem is known to need."""
    if faults < 2 or written.priors:  # priors name sites, and rule some in or out
        return None
    with contextlib.suppress(Stopped, UnsuitableError):
        brief = budget.share(seconds=thresholds.advice_seconds(time.monotonic() - budget.started))
        return _other_site(written, problem, brief) or _weak_model(problem, int(min(faults - 1, _MOST_FAULTS)), brief)
    budget.check()
    return None


def _smallest_diagnosis(problem: Problem, most: int, budget: Budget) -> list[str] | None:
    """The names of its sites, if there is one with at most so many."""
    simulator = simulator_for(problem)
    for size in range(most + 1):
        if parts := simulator.solve(size, budget):
            return [problem.names[site] for part in parts for site in next(part.diagnoses(budget)).explanation.gates]
    return None


def _other_site(written: Circuit, problem: Problem, budget: Budget) -> str | None:
    kinds = written.sites or ("gates",)
    if len(kinds) == len(SITES) or not (problem.captures or _one_signal_explains(problem, budget)):
        return None
    if not (names := _smallest_diagnosis(Problem(replace(written, sites=SITES)), 1, budget)):
        return None
    kind = "inputs" if names[0] in written.inputs else "gates" if names[0] in written.gates else "pins"
    option = ",".join(each for each in SITES if each in (*kinds, kind))
    return f"The {kind[:-1]} {names[0]} alone explains the observations: try --sites {option}."


def _one_signal_explains(problem: Problem, budget: Budget) -> bool:
    """Whether flipping one signal could explain the log. Asking is far cheaper than making a gate of every pin."""
    if problem.unknowns:
        return False
    tracer = PathTracer.sampling(problem)
    vectors, keys, rows = tracer.trace([], budget)
    counts = np.bincount(keys >> 1, np.bitwise_count(rows).sum(axis=1))  # of the traces through each signal
    if any(
        tracer.last_faults([], [Fault(signal) for signal in np.flatnonzero(counts >= len(vectors)).tolist()], budget)
    ):
        return True
    return bool(problem.cells) and problem.is_stuck_at  # a pin can flip several outputs of a cell


def _weak_model(problem: Problem, most: int, budget: Budget) -> str | None:
    if not problem.is_stuck_at or not (names := _smallest_diagnosis(problem.under_weak_faults(), most, budget)):
        return None
    sites = " and ".join(names)
    return f"Faults at {sites} explain the observations if they come and go, as in a bridge: try --fault-model weak."


def last_resort(written: Circuit) -> str | None:
    """The options to try when nothing explains the observations, and `advice` has found nothing."""
    options = ["--fault-model weak"] * (written.fault_model == "stuck-at")
    options += [f"--sites {','.join(SITES)}"] * (len(written.sites) < len(SITES))
    return f"These faults explain nothing: try {' or '.join(options)}." if options else None
