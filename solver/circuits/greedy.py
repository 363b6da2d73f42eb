"""Diagnoses under the weak model that take no search. They bound the size from above."""

from collections.abc import Sequence

import numpy as np

from solver.circuits.bitparallel import bits_of, output
from solver.circuits.problem import Explanation, Problem
from solver.circuits.simulation import FaultSimulation, fits
from solver.runtime.budget import Budget

_SAMPLED_VECTORS = 32  # a multiple of 8
_MOST_FREE_SIGNALS = 12


def blame_the_observed(problem: Problem) -> Explanation | None:
    """A diagnosis under the weak model that takes no search: every observed gate that contradicts its inputs."""
    if problem.is_stuck_at or problem.captures:
        return None
    values, all_vectors = problem.input_values(), problem.all_vectors
    faulty = set()
    for gate, logic in problem.gates.items():
        value = healthy = output(logic, values, all_vectors)
        if gate in problem.observed:
            seen, high = problem.observed[gate]
            value = healthy & ~seen | high
        values.append(value)
        if value != healthy or problem.priors[gate] == 1:
            faulty.add(problem.owners.get(gate, gate))
    found = Explanation(tuple(sorted(faulty)), {gate: values[gate] for gate in problem.outputs_of(faulty)})
    return found if all(problem.priors[site] for site in faulty) else None


def complete(problem: Problem, suspects: Sequence[int], start: Sequence[int], budget: Budget) -> Explanation | None:
    """Add the suspect that mends the most until every vector is explained; then drop what is no longer needed."""
    gates = list(start)
    while True:
        budget.check()
        free = len(problem.outputs_of(gates)) + problem.most_unknowns
        patterns = max(problem.width << free, _SAMPLED_VECTORS * len(suspects))
        if free > _MOST_FREE_SIGNALS or not fits(len(problem.names), patterns, budget):
            return None
        simulation = FaultSimulation(problem, gates)
        if simulation.covers(simulation.valid):
            return simulation.minimal()
        if (gate := _most_helpful(simulation, suspects)) is None:
            return None
        gates.append(gate)


def _most_helpful(simulation: FaultSimulation, suspects: Sequence[int]) -> int | None:
    """Flip each suspect, in patterns of its own, on top of the best values so far for some unexplained vectors."""
    problem = simulation.problem
    vectors = bits_of(simulation.unexplained)[:_SAMPLED_VECTORS]
    forced = simulation.nearest().values
    blocks = {gate: number for number, gate in enumerate(suspects) if gate not in forced}
    size, count = (len(vectors) + 7) // 8, len(suspects) + 1  # in the last block, nothing is flipped

    def spread(column: int) -> int:
        block = sum([(column >> vector & 1) << bit for bit, vector in enumerate(vectors)])
        return int.from_bytes(block.to_bytes(size, "little") * count, "little")

    ones, block = (1 << 8 * size * count) - 1, (1 << 8 * size) - 1
    values = [spread(problem.observed.get(signal, (0, 0))[1] | forced.get(signal, 0)) for signal in problem.inputs]
    for gate, logic in problem.gates.items():
        value = spread(forced[gate]) if gate in forced else output(logic, values, ones)
        values.append(value ^ block << 8 * size * blocks[gate] if gate in blocks else value)
    errors = np.zeros(8 * size * count, np.float32)
    for signal, (seen, high) in problem.observed.items():
        if signal in problem.gates:
            wrong = (values[signal] ^ spread(high)) & spread(seen)
            errors += np.unpackbits(np.frombuffer(wrong.to_bytes(size * count, "little"), np.uint8))
    rows = errors.reshape(count, -1)
    scores = np.sqrt(np.minimum(rows, rows[-1])).sum(axis=1)  # concave, to favour vectors that end up explained
    return suspects[best] if scores[best := int(scores.argmin())] < scores[-1] else None
