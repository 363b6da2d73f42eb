"""The next test: the vector whose outcome would tell the most about which of the leading diagnoses is true."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.circuits.bitparallel import unpacked
from solver.circuits.likelihood import weighed
from solver.circuits.problem import Problem
from solver.circuits.queries import cheapest
from solver.circuits.scores import Weighted
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.driver.driver import Driver
from solver.errors import UnsuitableError
from solver.model.circuit import Circuit, Gate

_RANDOM_VECTORS = 512
_LEAST_LOG = -14.0  # the least log-weight relative to the best, so that ruling out any diagnosis has some worth
_MOST_FLIPPED = 6


class _Hypothesis(NamedTuple):
    """A diagnosis, with one choice of stuck values."""

    weight: float
    sites: tuple[int, ...]
    stuck: dict[int, int] | None  # None under the weak model


def next_vector(driver: Driver, problem: Problem, leading: Sequence[Weighted]) -> dict[str, int] | None:
    """The best of many random vectors. If none splits the diagnoses, search finds one or proves that none can."""
    weights = [(math.exp(max(log - leading[0][0], _LEAST_LOG)), sites) for log, sites in leading]
    hypotheses = [hypothesis for weight, sites in weights for hypothesis in _hypotheses(driver, problem, weight, sites)]
    if len(hypotheses) < 2:
        return None
    rng = random.Random(driver.settings.seed)
    columns = {signal: rng.getrandbits(_RANDOM_VECTORS) for signal in problem.inputs}
    gains = _gains(driver, problem.applying(columns, _RANDOM_VECTORS), hypotheses)
    if gains[best := int(gains.argmax())] > 0:
        levels = {signal: column >> best & 1 for signal, column in columns.items()}
    else:
        found = (_splitting(driver, problem, hypotheses[0], other) for other in hypotheses[1:])
        if not (levels := next(filter(None, found), {})):
            return None
    names = {signal: problem.names[signal].removesuffix(" applied") for signal in problem.inputs}
    return {name: levels[signal] for signal, name in names.items() if " " not in name}


def _hypotheses(driver: Driver, problem: Problem, weight: float, sites: tuple[int, ...]) -> list[_Hypothesis]:
    outputs = problem.outputs_of(sites)
    if problem.circuit.fault_model == "weak":
        if len(outputs) > _MOST_FLIPPED:
            raise UnsuitableError("too many faults to choose a test under the weak model; try --fault-model stuck-at")
        return [_Hypothesis(weight, sites, None)]
    if len(outputs) <= _MOST_FLIPPED and can_simulate(problem, len(outputs), driver.budget):
        fitting = FaultSimulation(problem, sites).stuck_values()
    else:
        values = weighed(driver, problem, sites)[1].values
        fitting = [{gate: values[gate] & 1 for gate in outputs}]
    return [_Hypothesis(weight / len(fitting), sites, stuck) for stuck in fitting]


def _gains(driver: Driver, tests: Problem, hypotheses: Sequence[_Hypothesis]) -> np.ndarray:
    """For each vector, the mutual information of its outputs and the diagnosis; 0 unless it could rule one out."""
    random, total = np.random.default_rng(0), sum(hypothesis.weight for hypothesis in hypotheses)
    salts = dict(zip(tests.observed, random.integers(1 << 62, size=len(tests.observed))))
    outcomes = []  # for each guess, a fingerprint of the wrong outputs, by block and vector
    for _, sites, stuck in hypotheses:
        driver.budget.check()
        if not can_simulate(tests, 0 if stuck is not None else len(tests.outputs_of(sites)), driver.budget):
            raise UnsuitableError("there is too little memory to simulate new tests")
        simulation = FaultSimulation(
            tests, sites, None if stuck is None else {g: tests.all_vectors * v for g, v in stuck.items()}
        )
        signatures = np.zeros(simulation.ones.bit_length(), np.int64)
        for signal, mask in simulation.errors.items():
            signatures ^= unpacked([mask], len(signatures))[0] * salts[signal]
        outcomes.append(signatures.reshape(-1, tests.width).T.tolist())
    gains = np.zeros(tests.width)
    for vector, results in enumerate(zip(*outcomes)):
        if len({frozenset(each) for each in results}) > 1:
            overall, within = defaultdict[int, float](float), 0.0
            for hypothesis, each in zip(hypotheses, results):
                chances = {outcome: count / len(each) for outcome, count in Counter(each).items()}
                within += hypothesis.weight / total * _entropy(list(chances.values()))
                for outcome, chance in chances.items():
                    overall[outcome] += hypothesis.weight / total * chance
            gains[vector] = max(_entropy(list(overall.values())) - within, 1e-12)
    return gains


def _entropy(chances: list[float]) -> float:
    return -sum(chance * math.log(chance) for chance in chances)


class _Miter:
    """Copies of the circuit with stuck gates, which share what does not differ."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.gates, self._names = problem, dict[str, Gate](), dict[Gate, str]()

    def gate(self, kind: str, inputs: Sequence[str]) -> str:
        name = self._names.setdefault(gate := Gate(kind, tuple(inputs)), f"g{len(self._names)}")
        self.gates[name] = gate
        return name

    def outputs(self, hypothesis: _Hypothesis) -> list[list[str]]:
        """The observed signals, under each behaviour of the faulty sites."""
        problem, free = self._problem, self._problem.outputs_of(hypothesis.sites)
        settings = [{gate: block >> bit & 1 for bit, gate in enumerate(free)} for block in range(1 << len(free))]
        copies = []
        for stuck in settings if hypothesis.stuck is None else [hypothesis.stuck]:
            wires = [str(signal) for signal in problem.inputs]
            for gate, logic in problem.gates.items():
                kind, inputs = problem.circuit.gates[problem.names[gate]].kind, [wires[s] for s in logic.inputs]
                wires.append(
                    self.gate("and" if stuck[gate] else "or", ()) if gate in stuck else self.gate(kind, inputs)
                )
            copies.append([wires[signal] for signal in problem.visible])
        return copies

    def differ(self, first: list[str], second: list[str]) -> str:
        return self.gate("or", [self.gate("xor", pair) for pair in zip(first, second) if pair[0] != pair[1]])


def _splitting(driver: Driver, problem: Problem, first: _Hypothesis, second: _Hypothesis) -> dict[int, int] | None:
    """Inputs under which one of the two can give outputs that the other cannot."""
    miter = _Miter(problem)
    ones, others = miter.outputs(first), miter.outputs(second)
    unmatched = [
        miter.gate("and", [miter.differ(copy, rival) for rival in rivals])
        for copies, rivals in ((ones, others), (others, ones))
        for copy in copies
    ]
    goal, inputs = miter.gate("or", unmatched), tuple(map(str, problem.inputs))
    asked = Problem(Circuit(inputs, (goal,), miter.gates, tuple(miter.gates), observations=[{goal: True}]))
    best = driver.subsidiary(backend="sat").solve(cheapest(asked, {}, driver.budget.check)).best
    return {signal: best.assignment.values.get(signal, 0) for signal in problem.inputs} if best else None
