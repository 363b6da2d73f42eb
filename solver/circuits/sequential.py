"""Circuits without scan, by parallel fault simulation: each bit of a signal's value belongs to one machine.

A machine is a copy of the circuit with some faults, in one of the states that it could be in.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from solver.circuits.bitparallel import bits_of, output, packed, unpacked
from solver.circuits.faults import Fault, faults_of
from solver.circuits.problem import Explanation, Problem
from solver.circuits.simulation import fits
from solver.circuits.simulator import Diagnosis, Simulator, Subproblem
from solver.circuits.ternary import contradictions
from solver.errors import UnsuitableError
from solver.runtime.budget import Budget

_MOST_MACHINES = 1 << 16
_SCREENED_TOGETHER = 8192  # faults, in one three-valued simulation
_FEW_SURVIVORS = 200  # so many are cheaper to hand to the forward algorithm than to screen further
_TOO_MANY = "the circuit could be in too many states to simulate them"


class _Step(NamedTuple):
    """How each machine of a cycle came about."""

    parents: np.ndarray  # the machine of the cycle before
    free: np.ndarray  # for each machine, as bits: the faulty outputs, and then the inputs that were not observed


def forward_algorithm(problem: Problem, hypotheses: Sequence[Sequence[Fault]], budget: Budget) -> list[Diagnosis]:
    """The hypotheses that explain every cycle, each with its likelihood. A hypothesis is a set of faults.

    If they need too many machines together, they are simulated in halves.
    """
    try:
        return _forward(problem, hypotheses, budget)
    except UnsuitableError:
        if not (half := len(hypotheses) // 2):
            raise
    return forward_algorithm(problem, hypotheses[:half], budget) + forward_algorithm(problem, hypotheses[half:], budget)


def _forward(problem: Problem, hypotheses: Sequence[Sequence[Fault]], budget: Budget) -> list[Diagnosis]:
    """Clock the machines. Drop those that contradict the observations, and merge those that reach the same state."""
    sites = [problem.outputs_of(fault.site for fault in faults) for faults in hypotheses]
    most, unknowns = max(map(len, sites)), list(problem.unknowns)
    owner, logs = np.arange(len(hypotheses)), np.zeros(len(hypotheses))  # each machine's hypothesis and log-weight
    state, steps = np.zeros((len(problem.captures), len(hypotheses)), np.uint8), list[_Step]()
    for cycle in range(problem.width):
        budget.check()
        seen = problem.vector(cycle)
        free = [s for s in unknowns if problem.unknowns[s] >> cycle & 1 and not (cycle and s in problem.captures)]
        bits = len(free) + (0 if problem.is_stuck_at else most)
        count = len(owner) << bits
        if count > _MOST_MACHINES or not fits(len(problem.names) + 8 * len(state), count, budget):
            raise UnsuitableError(_TOO_MANY)
        # Each machine splits in one for every value of the unknown inputs, and of the weak faults.
        parents, ones = np.arange(count) >> bits, (1 << count) - 1
        owner, logs = owner[parents], logs[parents] - bits * math.log(2)
        patterns = packed(np.arange(count) >> np.arange(bits)[:, None] & 1)
        given = dict(zip(problem.captures, packed(state[:, parents]))) | dict(zip(free, patterns))
        values = [given[s] if s in given else ones * seen.get(s, 0) for s in problem.inputs]
        forcing, levels = _forcing(hypotheses, sites, owner, patterns[len(free) :], most)
        for gate, logic in problem.gates.items():
            value = output(logic, values, ones)
            values.append(value & ~forcing[gate][0] | forcing[gate][1] if gate in forcing else value)
        wrong = reduce(or_, [values[signal] ^ ones * level for signal, level in seen.items()], 0)
        if not (alive := bits_of(ones ^ wrong)):
            return []
        kept, state = np.array(alive), unpacked([values[data] for data in problem.captures.values()], count, alive)
        owner, logs = owner[kept], logs[kept]
        if bits:
            first, logs = _merged(owner, state, logs)
            kept, owner, state = kept[first], owner[first], state[:, first]
        chosen = unpacked([*levels, *(values[signal] for signal in unknowns)], count, kept.tolist())
        steps.append(_Step(parents[kept].astype(np.int32), np.packbits(chosen, axis=0)))
    found = []
    for number in np.unique(owner).tolist():
        rows = _history(steps, int(np.argmax(owner == number)), most + len(unknowns))
        witness = dict(zip(sites[number], rows)) | dict(zip(unknowns, rows[most:]))
        log = np.logaddexp.reduce(logs[owner == number]) - problem.is_stuck_at * len(sites[number]) * math.log(2)
        explanation = Explanation(tuple(sorted(fault.site for fault in hypotheses[number])), witness)
        found.append(Diagnosis(explanation, [[fault] for fault in hypotheses[number]], float(log)))
    return found


def _forcing(
    hypotheses: Sequence[Sequence[Fault]], sites: list[list[int]], owner: np.ndarray, patterns: list[int], most: int
) -> tuple[dict[int, tuple[int, int]], list[int]]:
    """For each faulty gate, the machines in which it is faulty and those in which it is then 1.

    The list has, for each n, the machines in which the n-th faulty output of their hypothesis is 1.
    """
    forcing, levels = dict[int, tuple[int, int]](), [0] * most
    numbers, starts, counts = np.unique(owner, return_index=True, return_counts=True)
    for number, start, count in zip(numbers.tolist(), starts.tolist(), counts.tolist()):
        mask, stuck = (1 << count) - 1 << start, [value for fault in hypotheses[number] for value in fault.stuck]
        for place, gate in enumerate(sites[number]):
            high, before = mask * stuck[place] if stuck else mask & patterns[place], forcing.get(gate, (0, 0))
            forcing[gate] = before[0] | mask, before[1] | high
            levels[place] |= high
    return forcing, levels


def _merged(owner: np.ndarray, state: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One machine for each hypothesis and state, with the summed weight. They stay in order of hypothesis."""
    keys = np.hstack([owner.astype(">u4").view(np.uint8).reshape(-1, 4), np.packbits(state, axis=0).T])
    rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    _, first, group = np.unique(rows, return_index=True, return_inverse=True)
    totals = np.full(len(first), -np.inf)
    np.logaddexp.at(totals, group, logs)
    return first, totals


def _history(steps: list[_Step], machine: int, signals: int) -> list[int]:
    """The values that a machine's ancestors gave to the free signals, with a bit for each cycle."""
    columns = []
    for parents, free in reversed(steps):
        columns.append(free[:, machine])
        machine = parents[machine]
    return packed(np.unpackbits(np.array(columns[::-1]).T, axis=0, count=signals))


class SingleFaultSearch(Simulator):
    """Finds the diagnoses of at most one site."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._survivors: list[Fault] | None = None

    def _solve(self, size: int, budget: Budget) -> list[Subproblem]:
        if size > 1:
            raise UnsuitableError("several faults need search")
        if size:
            hypotheses = [[fault] for fault in self.survivors(budget)]
        else:
            hypotheses = [] if any(contradictions(self.problem, [], budget)) else [[]]
        found = forward_algorithm(self.problem, hypotheses, budget) if hypotheses else []
        return [Subproblem(self.problem, size, lambda _: iter(found))] if found else []

    def survivors(self, budget: Budget) -> list[Fault]:
        """The single faults that three-valued simulation does not refute."""
        if self._survivors is None:
            faults = [fault for site in self.problem.live_sites for fault in faults_of(self.problem, site)]
            batches = [faults[n : n + _SCREENED_TOGETHER] for n in range(0, len(faults), _SCREENED_TOGETHER)]
            self._survivors = [fault for batch in batches for fault in self._screened(batch, budget)]
        return self._survivors

    def _screened(self, faults: list[Fault], budget: Budget) -> list[Fault]:
        alive = (1 << len(faults)) - 1
        is_known = self.problem.unknowns.keys() <= self.problem.captures.keys() <= self.problem.observed.keys()
        enough = _FEW_SURVIVORS if is_known and self.problem.is_stuck_at else 0  # each then takes one machine
        for wrong in contradictions(self.problem, faults, budget):
            if (alive := alive & ~reduce(or_, wrong.values(), 0)).bit_count() <= enough:
                break
        return [faults[machine] for machine in bits_of(alive)]
