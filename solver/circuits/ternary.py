"""Three-valued simulation, for unknown inputs and states.

A signal has two masks: the patterns in which it is sure to be 1, and those in which it is sure to be 0.
"""

from collections.abc import Iterator, Mapping, Sequence

from solver.circuits.faults import Fault
from solver.circuits.problem import Problem
from solver.runtime.budget import Budget

_Forcing = Mapping[int, tuple[int, int, int]]  # the machines in which a gate is healthy, stuck at 1, and stuck at 0


def sure_failures(problem: Problem, budget: Budget) -> dict[int, int]:
    """For each signal, the vectors in which a healthy circuit is sure to give another value than was observed."""
    if problem.captures:
        failing: dict[int, int] = {}
        for cycle, wrong in enumerate(contradictions(problem, [], budget)):
            for signal in wrong:
                failing[signal] = failing.get(signal, 0) | 1 << cycle
        return failing
    if not problem.unknowns:
        return problem.errors
    columns = [problem.observed.get(signal, (0, 0)) for signal in problem.inputs]
    highs, lows = [high for _, high in columns], [seen ^ high for seen, high in columns]
    _settle(problem, highs, lows, problem.all_vectors, {})
    return {
        s: mask for s, (seen, high) in problem.observed.items() if (mask := high & lows[s] | (seen ^ high) & highs[s])
    }


def contradictions(problem: Problem, faults: Sequence[Fault], budget: Budget) -> Iterator[dict[int, int]]:
    """For each clock cycle, the machines in which each signal is sure to be wrong. Each fault has a machine."""
    ones, forcing = (1 << max(len(faults), 1)) - 1, dict[int, tuple[int, int, int]]()
    for machine, (site, stuck) in enumerate(faults):
        for place, gate in enumerate(problem.outputs_of([site])):
            healthy, high, low = forcing.get(gate, (ones, 0, 0))
            level = stuck[place] if stuck else None
            forcing[gate] = healthy ^ 1 << machine, high | (level == 1) << machine, low | (level == 0) << machine
    highs, lows = list[int](), list[int]()
    for cycle in range(problem.width):
        budget.check()
        seen = problem.vector(cycle)
        held = {state: (highs[data], lows[data]) for state, data in problem.captures.items() if cycle}
        pairs = [held.get(s) or (ones * (seen.get(s) == 1), ones * (seen.get(s) == 0)) for s in problem.inputs]
        highs, lows = [high for high, _ in pairs], [low for _, low in pairs]
        _settle(problem, highs, lows, ones, forcing)
        yield {signal: mask for signal, level in seen.items() if (mask := (lows if level else highs)[signal])}


def _settle(problem: Problem, highs: list[int], lows: list[int], ones: int, forcing: _Forcing) -> None:
    """Append the gates' values to those of the inputs."""
    for gate, (parity, inverts_inputs, inverts_output, inputs) in problem.gates.items():
        if parity:
            high, low = 0, ones
            for source in inputs:
                one, zero = highs[source], lows[source]
                high, low = high & zero | low & one, high & one | low & zero
        else:
            high, low = ones, 0
            trues, falses = (lows, highs) if inverts_inputs else (highs, lows)
            for source in inputs:
                high &= trues[source]
                low |= falses[source]
        if inverts_output:
            high, low = low, high
        if gate in forcing:
            healthy, one, zero = forcing[gate]
            high, low = high & healthy | one, low & healthy | zero
        highs.append(high)
        lows.append(low)
