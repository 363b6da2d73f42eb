"""Queries on a circuit. Tables take the network of all its vectors; search is shown them one by one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from solver.checking.witness import Witness
from solver.circuits.encoding import Encoding, FaultCosts, encode
from solver.circuits.problem import Explanation, Problem
from solver.circuits.simulator import SimulationMethod, Simulator
from solver.driver.choose import SIMULATION
from solver.model.expressions import Expr, Term
from solver.model.network import Kind, View
from solver.model.problem import BOOLEAN, Constraint, Evidence, Model, Objective, Variable
from solver.queries.query import Features, Inference, Query, ScaledNetwork, Solution
from solver.tables.fitting import Wanted

_OPERATORS = 6  # that a gate takes as written


@dataclass(frozen=True, eq=False, kw_only=True)
class CircuitQuery(Query):
    """With `by_health`, only the gates' health tells solutions apart. A solution's assignment is an Explanation."""

    problem: Problem
    faults: FaultCosts
    check: Callable[[], None]  # polls the limits
    by_health: bool = False
    simulator: Simulator | None = None  # if simulation can answer

    @cached_property
    def encoding(self) -> Encoding:
        kind = Kind.LOG if self.inference in (Inference.WEIGHT, Inference.MAP) else Kind.COST
        plain = all(healthy < faulty for healthy, faulty in self.faults.values()) or kind is Kind.LOG
        health = self.by_health or self.problem.width > 1 or bool(self.problem.cells) or not plain
        return encode(self.problem, self.faults, kind, self.check, health)

    def _compile(self, view: View, space: int | None, max_cells: int) -> ScaledNetwork:
        network, outer = self.encoding.network(), set(self.encoding.health.values())
        return ScaledNetwork(
            network, levels=[int(v in outer) for v in network.variables] if self.by_health and outer else []
        )

    def first_only(self) -> Query:
        if self.limit == 1 or self.wanted is Wanted.VALUE:
            return self
        return cheapest(self.problem, self.faults, self.check, inference=self.inference, simulator=self.simulator)

    @property
    def features(self) -> Features:
        vectors = self.problem.width if self.inference is not Inference.WEIGHT else 0
        size, bits = _OPERATORS * len(self.problem.gates) * vectors, len(self.faults)
        return Features(
            self.inference,
            self.goal,
            self.limit,
            size,
            clique_bits=bits,
            vectors=vectors,
            simulates=bool(self.simulator),
        )

    def solution(self, cost: Any, positions: Sequence[int]) -> Solution:
        return Solution(cost, self.encoding.explanation(positions))

    def own_search(self, backend: str, seed: int) -> Any:
        if self.simulator and backend == SIMULATION:
            return SimulationMethod(self.simulator, len(self.faults), self.features)
        from solver.circuits.search import LazySearch

        return LazySearch(self, backend, seed) if self.inference is not Inference.WEIGHT else None

    # For --check full, the query as an ordinary Model. Its variables are the health of each suspect, and then
    # every signal in each vector.

    @property
    def distinct(self) -> Sequence[int]:
        return range(len(self.faults))

    def _signal(self, signal: int, vector: int) -> int:
        return len(self.faults) + vector * len(self.problem.names) + signal

    def as_written(self) -> Model:
        problem, circuit = self.problem, self.problem.circuit
        variables = [Expr("var", v) for v in range(self._signal(0, problem.width))]
        suspects = {problem.names[gate]: variables[place] for place, gate in enumerate(self.faults)}
        tests: list[Term] = []
        before: dict[str, Expr] = {}
        for vector in range(problem.width):
            wires = dict(zip(problem.names, variables[self._signal(0, vector) : self._signal(0, vector + 1)]))
            for name, (kind, inputs) in circuit.gates.items():
                value = _gate(kind, [wires[source] for source in inputs])
                if (site := circuit.siblings.get(name, name)) in suspects:
                    output = before[name] if circuit.fault_model == "stuck-at" and before else wires[name]
                    value = Expr("if", suspects[site], output, value)
                tests.append(Expr("eq", wires[name], value))
            if circuit.cycles and before:
                tests += [Expr("eq", wires[q], before[d]) for q, d in zip(circuit.flip_flops, circuit.captures)]
            before = wires
        costs: list[Term] = [0]
        for health, (healthy, faulty) in zip(variables, self.faults.values()):
            tests += [health] * (healthy == math.inf)
            costs.append(int(faulty) if healthy == math.inf else Expr("if", health, int(faulty), int(healthy)))
        seen = {self._signal(s, n): level for n in range(problem.width) for s, level in problem.vector(n).items()}
        return Model(
            variables=tuple([Variable(str(v), BOOLEAN) for v in range(len(variables))]),
            constraints=tuple([Constraint("a gate", test) for test in tests]),
            objectives=(Objective(False, Expr("add", *costs)),),
            evidence=Evidence(seen),
        )

    def written_solution(self, witness: Witness) -> Solution:
        gates = tuple(sorted(gate for gate, faulty in zip(self.faults, witness.positions) if faulty))
        vectors = range(self.problem.width)
        values = {
            signal: sum(witness.positions[self._signal(signal, vector)] << vector for vector in vectors)
            for signal in (*self.problem.outputs_of(gates), *self.problem.unknowns)
        }
        return Solution(int(witness.objectives[0]), Explanation(gates, values), witness)


def _gate(kind: str, inputs: list[Expr]) -> Term:
    if not inputs:
        return kind == "and"
    value = Expr("or" if kind in ("or", "nor") else "and", *inputs)
    if kind in ("xor", "xnor"):
        value = inputs[0]
        for other in inputs[1:]:
            value = Expr("ne", value, other)
    return Expr("not", value) if kind in ("nand", "nor", "xnor", "not") else value


def cheapest(
    problem: Problem,
    faults: FaultCosts,
    check: Callable[[], None],
    limit: float = 1,
    slack: float = 0,
    inference: Inference = Inference.OPTIMIZE,
    simulator: Simulator | None = None,
) -> CircuitQuery:
    """Up to `limit` sets of gates, best first, none more than `slack` worse than the first."""
    minimal = slack == 0 and all(healthy < faulty for healthy, faulty in faults.values())
    return CircuitQuery(
        inference=inference,
        wanted=Wanted.SOLUTIONS,
        limit=limit if faults else 1,
        slack=slack,
        problem=problem,
        faults=faults,
        check=check,
        simulator=simulator,
        by_health=inference is Inference.MAP or (limit > 1 and not (minimal and problem.is_determined)),
    )
