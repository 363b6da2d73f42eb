"""Diagnosis by fault simulation: what its two searches share, and the method that the driver runs."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from solver.circuits.faults import Fault, stuck_outputs
from solver.circuits.problem import Explanation, Problem
from solver.driver.choose import SIMULATION
from solver.driver.thresholds import LONG_LOG, head_start
from solver.errors import Stopped, UnsuitableError
from solver.queries.answer import Answer, Plan
from solver.queries.progress import Progress
from solver.queries.query import Features, Solution
from solver.runtime.budget import Budget


class Diagnosis(NamedTuple):
    explanation: Explanation
    choices: Sequence[Sequence[Fault]]  # for each of its faults, the equivalent ones that could take its place
    log_likelihood: float | None = None  # the same for every such choice, if it is known


class Subproblem(NamedTuple):
    """Some of the faults, which can be diagnosed without regard to the others."""

    problem: Problem
    size: int  # of its smallest diagnoses
    diagnoses: Callable[[Budget], Iterator[Diagnosis]]


class Simulator(ABC):
    """Finds the smallest diagnoses by fault simulation. It keeps its results, so asking again costs little."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.solved: dict[int, list[Subproblem]] = {}  # what `solve` has returned, by size

    def solve(self, size: int, budget: Budget) -> list[Subproblem]:
        """The diagnoses of this size: each joins one diagnosis from every subproblem. Empty if there are none.

        The caller must have ruled out every smaller size.
        """
        if size not in self.solved:
            self.solved[size] = self._solve(size, budget)
        return self.solved[size]

    @abstractmethod
    def _solve(self, size: int, budget: Budget) -> list[Subproblem]: ...

    @property
    def has_answered(self) -> bool:
        return any(list(self.solved.values()))  # a copy, since another thread may be solving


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
        limit = None if features.limit == math.inf else int(features.limit)
        try:
            for size in range(self._sites + 1):
                if parts := self._simulator.solve(size, brief):
                    listed = (Solution(size, found) for found in _combinations(parts, budget))
                    return Answer.of(itertools.islice(listed, limit))
                progress.raise_bound(SIMULATION, size + 1)
        except Stopped:
            budget.check()
        raise UnsuitableError("simulation found no diagnosis")


def _combinations(parts: Sequence[Subproblem], budget: Budget) -> Iterator[Explanation]:
    """Every way to join a diagnosis from each subproblem. The first is yielded before any subproblem is listed."""
    streams = [_explanations(part, budget) for part in parts]
    firsts = [next(stream) for stream in streams]
    yield _joined(firsts)
    lists = [[first, *stream] for first, stream in zip(firsts[1:], streams[1:])]
    every = ((head, *rest) for head in itertools.chain(firsts[:1], streams[0]) for rest in itertools.product(*lists))
    yield from map(_joined, itertools.islice(every, 1, None))


def _joined(parts: Sequence[Explanation]) -> Explanation:
    values = {signal: value for part in parts for signal, value in part.values.items()}
    return Explanation(tuple(sorted(site for part in parts for site in part.gates)), values)


def _explanations(part: Subproblem, budget: Budget) -> Iterator[Explanation]:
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
                yield Explanation(sites, stuck_outputs(problem, faults) | inputs)
