"""Cheapest explanations from a search backend, which is shown a vector only once a candidate fails to explain it."""

import contextlib
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from solver.backends.protocol import Goal, Listener, Optimum, Session
from solver.backends.registry import backend_class
from solver.circuits import greedy
from solver.circuits.encoding import Encoding
from solver.circuits.expansion import Expansion
from solver.circuits.hitting_sets import HittingSetSearch
from solver.circuits.problem import Explanation
from solver.circuits.queries import CircuitQuery
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.errors import CheckError
from solver.model.formula import Node
from solver.model.network import Formula, Kind, Network, View
from solver.queries.answer import Answer, Plan
from solver.queries.progress import Progress
from solver.queries.query import Inference, Solution
from solver.runtime.budget import Budget
from solver.runtime.memory import ENGINE_BYTES

_MOST_CONFLICTS = 100
_LONGEST_CONFLICT = 300  # a longer one costs more to encode than it prunes
_RETRIES = 2  # after a failed candidate nearly as large as the guess, greedy restarts from half of the guess
_FEW_GATES = 200  # with more, the engine's process loads while the circuit is encoded


class _ProvenError(Exception):
    """The lower bound has reached the guess."""


class LazySearch:
    def __init__(self, query: CircuitQuery, name: str, seed: int) -> None:
        self.name, self._query, self._problem, self._seed = name, query, query.problem, seed
        self._counts = query.inference is Inference.OPTIMA
        # To count, it lists the roots of cones, which are independent where the faults settle every wire.
        self._faults = {root: query.faults[root] for root in query.problem.cones} if self._counts else query.faults
        self._encoding = Encoding(self._problem, self._faults, Kind.COST)
        self._random = random.Random(seed)
        plain = not (self._problem.is_stuck_at or self._problem.captures) and set(self._faults.values()) == {(0, 1)}
        self._guesses = plain and query.limit == 1 and self._problem.width > 1
        self._guess: Explanation | None = None

    def plan(self, budget: Budget) -> Plan:
        size = len(self._faults) + len(self._problem.gates)
        return Plan.undivided(self.name, size, size, min(budget.peak_bytes + ENGINE_BYTES, budget.memory))

    def run(self, plan: Plan, budget: Budget, progress: Progress) -> Answer:
        self._budget, self._progress = budget, progress
        found = self._cheapest(self._query.limit, self._query.slack)
        if not self._counts:
            return Answer.of(itertools.starmap(Solution, found))
        size, total = math.inf, 0
        for size, roots in found:  # noqa: B007
            total += math.prod(map(len, Expansion(self._problem, roots).cones))
        return Answer((size, total))

    def _cheapest(self, limit: float, slack: float) -> Iterator[tuple[int, Explanation]]:
        with contextlib.closing(backend_class(self.name)(self._budget, self._seed)) as backend:
            if len(self._problem.gates) > _FEW_GATES:
                backend.start()
            self._improve(())
            self._add_first()
            session = backend.open(self._network(backend.view), Goal.MINIMIZE)
            try:
                yield from self._explanations(session, limit, slack)
            except _ProvenError:
                assert self._guess
                yield len(self._guess.gates), self._guess

    def _explanations(self, session: Session, limit: float, slack: float) -> Iterator[tuple[int, Explanation]]:
        found: set[tuple[int, ...]] = set()
        ceiling, candidates = math.inf, self._candidates(session, limit, slack)
        while len(found) < limit and (best := next(candidates, None)) and best.cost <= ceiling:
            if not found:
                self._raise_bound(best.cost)
            candidate = self._encoding.explanation(best.assignment)
            outputs = len(self._problem.outputs_of(candidate.gates))
            # Any one diagnosis will do, so stuck values that fail may be refuted without trying the others.
            as_given = self._problem.is_stuck_at and limit == 1
            if not self._is_complete and not can_simulate(self._problem, 0 if as_given else outputs, self._budget):
                self._show(session, range(self._problem.width))
                candidates = self._candidates(session, limit, slack)  # afresh, since this one is undecided
            elif candidate.gates not in found and (explanation := self._completed(session, candidate, as_given)):
                found.add(explanation.gates)
                self._offer(best.cost, explanation)
                ceiling = min(ceiling, best.cost + slack)
                yield best.cost, explanation

    def _raise_bound(self, bound: int) -> None:
        self._progress.raise_bound(self.name, bound)
        if self._guess and bound >= len(self._guess.gates):
            raise _ProvenError

    def _improve(self, start: Sequence[int]) -> None:
        """Look greedily for a smaller diagnosis than the guess, starting from these gates."""
        found = self._guesses and greedy.complete(self._problem, list(self._faults), start, self._budget)
        if found and (not self._guess or len(found.gates) <= len(self._guess.gates)):
            self._guess = found
            self._offer(len(found.gates), found)

    def _guess_again(self, candidate: Sequence[int]) -> None:
        if not self._guess:
            self._improve(candidate)
        for _ in range(_RETRIES):
            if self._guess and len(gates := self._guess.gates) - len(candidate) in (1, 2):
                self._improve(self._random.sample(gates, (len(gates) + 1) // 2))
        self._raise_bound(len(candidate))

    def _network(self, view: View) -> Network:
        """The first vector, and clauses that tell cheaply what the others imply."""
        network, health = self._encoding.network(), self._encoding.health
        if self._is_complete or view is View.NARROW or not can_simulate(self._problem, 0, self._budget):
            return network
        if (
            self._query.simulator and self._query.simulator.has_answered
        ):  # a second opinion must not rest on its conflicts
            return network
        tests = {gate: Node("var", (v,), 0, 1) for gate, v in health.items()}
        clauses = []
        conflicts = HittingSetSearch(self._problem.under_weak_faults(), health).conflicts(self._budget)
        for gates in [gates for gates in conflicts if 0 < len(gates) <= _LONGEST_CONFLICT][:_MOST_CONFLICTS]:
            node = Node("or", tuple([tests[gate] for gate in gates]), 0, 1) if gates[1:] else tests[gates[0]]
            clauses.append(Formula(tuple([health[gate] for gate in gates]), Kind.HARD, node))
        return replace(network, functions=(*network.functions, *clauses))

    def _add_first(self) -> None:
        """Encode the vector with the most wrong signals. Clock cycles depend on each other, so all are encoded."""
        problem = self._problem
        can_choose = problem.width > 1 and can_simulate(problem, 0, self._budget)
        self._encoding.add(FaultSimulation(problem, ()).worst_vector({}) if can_choose else 0)
        for cycle in range(1, problem.width) if problem.captures else ():
            self._budget.check()
            self._encoding.add(cycle)

    @property
    def _is_complete(self) -> bool:
        return len(self._encoding.wires) == self._problem.width

    def _candidates(self, session: Session, limit: float, slack: float) -> Iterator[Optimum]:
        if limit > 1:
            return session.ranked(list(self._encoding.health.values()), self._is_complete and not slack)
        listener = Listener(self._hear, self._raise_bound)
        return iter(lambda: session.minimize({}, listener), None)

    def _hear(self, found: Optimum) -> None:
        if self._is_complete:
            self._offer(found.cost, self._encoding.explanation(found.assignment))

    def _offer(self, cost: int, explanation: Explanation) -> None:
        self._progress.offer(Solution(cost, explanation))

    def _completed(self, session: Session, candidate: Explanation, as_given: bool) -> Explanation | None:
        """The candidate with a witness for every vector; if there is none, the backend is shown why."""
        if self._is_complete:
            return candidate
        simulation = FaultSimulation(self._problem, candidate.gates, candidate.values if as_given else None)
        if explanation := simulation.explanation():
            return explanation
        if self._guesses:
            self._guess_again(candidate.gates)
        worst = simulation.worst_vector(candidate.values)
        if worst in self._encoding.wires:
            raise CheckError(f"{self.name} and the simulation disagree on whether some gates explain vector {worst}")
        self._show(session, [worst])
        return None

    def _show(self, session: Session, vectors: Iterable[int]) -> None:
        encoding = self._encoding
        variables, tables = len(encoding.values), len(encoding.tables)
        for vector in itertools.filterfalse(encoding.wires.__contains__, vectors):
            self._budget.check()
            encoding.add(vector)
        session.extend(list(encoding.values), range(variables, len(encoding.values)), encoding.tables[tables:])
