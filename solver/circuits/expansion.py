"""From a diagnosis that blames the roots of cones to all those that it stands for, under the weak model."""

from collections.abc import Iterator

from solver.circuits.problem import Explanation, Problem
from solver.circuits.simulation import FaultSimulation


class Expansion:
    """`cones` has, for each root, the sites that can take its place: see `FaultSimulation.substitutes`."""

    def __init__(self, problem: Problem, roots: Explanation) -> None:
        self.simulation = FaultSimulation(problem, roots.gates, roots.values if problem.is_determined else None)
        self.cones = [self.simulation.substitutes(root) for root in roots.gates]

    def explanations(self) -> Iterator[Explanation]:
        """Every choice of one site from each cone under which each vector still has a valid pattern."""
        simulation, cones = self.simulation, self.cones
        flips = [simulation.flips(root) for root in simulation.gates]
        stack: list[tuple[int, list[int], dict[int, int]]] = [(simulation.valid, [], {})]
        while stack:
            mask, chosen, values = stack.pop()
            if (slot := len(chosen)) == len(cones):
                yield simulation.witnessed(chosen, mask, values)
                continue
            for site, sensitized in reversed(cones[slot].items()):
                if simulation.covers(able := mask & (sensitized | ~flips[slot])):
                    flip = 0 if site == simulation.gates[slot] else flips[slot]
                    more = {gate: simulation.values[gate] ^ flip for gate in simulation.problem.outputs_of([site])}
                    stack.append((able, [*chosen, site], values | more))
