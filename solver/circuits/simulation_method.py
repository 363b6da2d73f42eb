"""Simulation as a method of the driver: the smallest diagnoses from a hunt."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Protocol

from solver.circuits.hitting_sets import Diagnosis
from solver.circuits.problem import Explanation, Problem
from solver.driver.choose import SIMULATION
from solver.driver.thresholds import LONG_LOG, head_start
from solver.errors import Stopped, UnsuitableError
from solver.queries.answer import Answer, Plan
from solver.queries.progress import Progress
from solver.queries.query import Features, Solution
from solver.runtime.budget import Budget


class Independent(Protocol):
    """Faults that can be diagnosed without regard to any others."""

    @property
    def problem(self) -> Problem: ...

    @property
    def size(self) -> int: ...

    def diagnoses(self, budget: Budget) -> Iterator[Diagnosis]: ...


class Simulator(Protocol):
    problem: Problem

    @property
    def has_answered(self) -> bool: ...

    def parts(self, size: int, budget: Budget) -> Sequence[Independent] | None: ...


class SimulationMethod:
    def __init__(self, simulator: Simulator, sites: int, features: Features) -> None:
        self._simulator, self._sites, self._features = simulator, sites, features

    def plan(self, budget: Budget) -> Plan:
        problem = self._simulator.problem
        size = budget.peak_bytes + len(problem.names) * (40 + problem.width // 7)
        return Plan.undivided(SIMULATION, self._sites, self._sites, min(size, budget.memory))

    def run(self, plan: Plan, budget: Budget, progress: Progress) -> Answer:
        """On a short log it gives up after its head start, since it would only slow the encoding for search."""
        features = self._features
        brief = budget.share(seconds=math.inf if features.vectors > LONG_LOG else head_start(features))
        try:
            for size in range(self._sites + 1):
                if parts := self._simulator.parts(size, brief):
                    listed = (Solution(size, found) for found in _combinations(parts, budget))
                    return Answer.of(
                        itertools.islice(listed, None if features.limit == math.inf else int(features.limit))
                    )
                progress.raise_bound(SIMULATION, size + 1)
        except Stopped:
            budget.check()
        raise UnsuitableError("simulation found no diagnosis")


def _combinations(parts: Sequence[Independent], budget: Budget) -> Iterator[Explanation]:
    """A diagnosis from each part, in every way. The first takes only the first of each."""
    streams = [_each(part, budget) for part in parts]
    firsts = [next(stream) for stream in streams]
    yield _joined(firsts)
    lists = [[first, *stream] for first, stream in zip(firsts[1:], streams[1:])]
    every = ((head, *rest) for head in itertools.chain(firsts[:1], streams[0]) for rest in itertools.product(*lists))
    yield from map(_joined, itertools.islice(every, 1, None))


def _joined(parts: Sequence[Explanation]) -> Explanation:
    values = {signal: value for part in parts for signal, value in part.values.items()}
    return Explanation(tuple(sorted(site for part in parts for site in part.gates)), values)


def _each(part: Independent, budget: Budget) -> Iterator[Explanation]:
    """Each set of sites once, though it may fit with several stuck values."""
    problem, listed = part.problem, set()
    for found in part.diagnoses(budget):
        if not problem.is_stuck_at:
            yield found.explanation
            continue
        inputs = {signal: found.explanation.values[signal] for signal in problem.unknowns}
        for faults in itertools.product(*found.choices):
            if (sites := tuple(sorted(fault.site for fault in faults))) not in listed:
                listed.add(sites)
                values = {
                    g: problem.all_vectors * v for f in faults for g, v in zip(problem.outputs_of([f.site]), f.stuck)
                }
                yield Explanation(sites, values | inputs)
