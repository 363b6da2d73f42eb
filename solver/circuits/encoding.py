"""A circuit as a Network: a copy of its wires for each vector, and one set of variables for the gates' health."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from solver.circuits.bitparallel import Logic
from solver.circuits.problem import Explanation, Problem
from solver.model.network import Image, Kind, Network, Table

# What a wire carries: 0, 1, or twice the successor of a variable, plus 1 for its negation.
Literal: TypeAlias = int
# The gates that may be faulty, each with a cost or log-weight for being healthy and one for being faulty.
FaultCosts: TypeAlias = Mapping[int, tuple[float, float]]

_WIDEST = {False: 5, True: 3}  # inputs of one table, for a conjunction and a parity
_LOG_HALF = -math.log(2)
_BOOLEAN, _STATES = range(2), range(3)  # a state is healthy, stuck at 0, or stuck at 1


class Encoding:
    """Observed signals are substituted, and what cannot differ from a constant or another wire gets no variable.

    Without `health` variables there is one vector, and a gate's table tells only whether its output is wrong.
    """

    def __init__(self, problem: Problem, faults: FaultCosts, kind: Kind, health: bool = True) -> None:
        self.problem, self._faults, self._kind = problem, faults, kind
        self.values: list[range] = []
        self.tables: list[Table] = []
        self.wires: dict[int, dict[int, Literal]] = {}  # by vector and signal
        self.health = {gate: self._variable() for gate in faults if health}
        stuck = problem.outputs_of(self.health) if problem.is_stuck_at else ()
        self._states = {gate: self._variable(_STATES) for gate in stuck}
        self._arrays: dict[tuple, np.ndarray] = {}
        self._tests: dict[int, tuple[tuple[int, ...], np.ndarray]] = {}  # without health: where each gate is wrong
        self._halvings: Counter[int] = Counter()  # of a faulty gate's weight
        self._unknowns = 0
        link = np.array([[True, False, False], [False, True, True]])
        for gate, state in self._states.items():
            self.tables.append(Table((self.health[problem.owners.get(gate, gate)], state), Kind.HARD, link))

    def add(self, vector: int) -> None:
        """Clock cycles must come in order."""
        problem = self.problem
        observed, wires = problem.vector(vector), self.wires.setdefault(vector, {})
        for signal in problem.fan_in(observed if problem.width else problem.gates):
            if signal in problem.gates:
                wires[signal] = self._gate(signal, wires, observed.get(signal))
            elif vector and signal in problem.captures:
                wires[signal] = self.wires[vector - 1][problem.captures[signal]]
            elif signal in observed:
                wires[signal] = observed[signal]
            else:
                wires[signal] = self._literal()
                self._unknowns += 1

    def network(self) -> Network:
        """The vectors added so far."""
        weighs = self._kind is Kind.LOG
        tables = [Table((), Kind.LOG, np.array(self._unknowns * _LOG_HALF))] if weighs else []
        for gate, (healthy, faulty) in self._faults.items():
            if gate in self.health:
                halvings = weighs * (len(self.problem.outputs_of([gate])) if self._states else self._halvings[gate])
                pair = healthy, faulty + halvings * _LOG_HALF
                tables.append(Table((self.health[gate],), self._kind, self._array(pair, np.array, pair, float)))
            elif gate not in self._tests:
                either = np.logaddexp(healthy, faulty) if weighs else min(healthy, faulty)
                tables.append(Table((), self._kind, np.array(either, float)))
        images = tuple([Image(v, values) for v, values in enumerate(self.values)])
        return Network(list(self.values), tuple(range(len(images))), (*self.tables, *tables), images)

    def explanation(self, positions: Sequence[int] | Mapping[int, int]) -> Explanation:
        """What a solution says. Its witness holds for the vectors that were added."""
        gates = [gate for gate, v in self.health.items() if positions[v]]
        gates += [gate for gate, (scope, wrong) in self._tests.items() if wrong[tuple([positions[v] for v in scope])]]
        outputs = self.problem.outputs_of(gates)
        values = dict.fromkeys(outputs, 0)
        for vector, wires in self.wires.items():
            for signal in (*outputs, *self.problem.unknowns):
                literal = wires.get(signal, 0)
                level = (positions[literal // 2 - 1] if literal > 1 else 0) ^ literal & 1
                values[signal] = values.get(signal, 0) | level << vector
        for gate in outputs if self._states else ():
            values[gate] = self.problem.all_vectors if positions[self._states[gate]] == 2 else 0
        return Explanation(tuple(sorted(gates)), values)

    def _variable(self, values: range = _BOOLEAN) -> int:
        self.values.append(values)
        return len(self.values) - 1

    def _literal(self) -> Literal:
        return 2 * self._variable() + 2

    def _array(self, key: tuple, make: Callable[..., np.ndarray], *arguments: object) -> np.ndarray:
        if key not in self._arrays:
            self._arrays[key] = make(*arguments)
        return self._arrays[key]

    def _gate(self, gate: int, wires: Mapping[int, Literal], seen: int | None) -> Literal:
        logic = self.problem.gates[gate]
        inputs, inverted = _folded(logic, wires)
        is_suspect = self.problem.owners.get(gate, gate) in self._faults
        if not is_suspect and seen is None and len(inputs) < 2:
            return (inputs[0] if inputs else not logic.parity) ^ inverted
        widest = _WIDEST[logic.parity]
        while len(inputs) > widest:
            parts = [inputs[start : start + widest] for start in range(0, len(inputs), widest)]
            inputs = [self._table(None, logic.parity, part, False, None) if part[1:] else part[0] for part in parts]
        return self._table(gate if is_suspect else None, logic.parity, inputs, inverted, seen)

    def _table(
        self, gate: int | None, parity: bool, inputs: list[Literal], inverted: bool, seen: int | None
    ) -> Literal:
        """The output of a function that always holds, or holds unless `gate` is faulty."""
        out = self._literal() if seen is None else seen
        scope = [literal // 2 - 1 for literal in (*inputs, out) if literal > 1]
        form = parity, tuple([literal & 1 for literal in inputs]), inverted, seen
        wrong = self._array(form, _wrong, *form)
        if gate is None:
            kind, cells = Kind.HARD, self._array(("sound", form), np.where, wrong, False, True)
        elif (site := self.problem.owners.get(gate, gate)) in self.health:
            scope.append(self._states.get(gate, self.health[site]))
            self._halvings[site] += 1
            kind, cells = Kind.HARD, self._array(("guarded", form), _guarded, wrong, seen, bool(self._states))
        else:
            self._tests[gate] = tuple(scope), wrong
            pair = self._faults[gate]
            kind, cells = self._kind, self._array((pair, form), _charged, wrong, *pair, self._kind)
        self.tables.append(Table(tuple(scope), kind, cells))
        return out


def _folded(logic: Logic, wires: Mapping[int, Literal]) -> tuple[list[Literal], bool]:
    """The gate's inputs without constants and repeats, and whether its output is then inverted."""
    parity, inverts_inputs, inverted, sources = logic
    literals = [wires[source] ^ inverts_inputs for source in sources]
    if parity:
        odd = [half for half, count in Counter([literal // 2 for literal in literals]).items() if half and count % 2]
        return [2 * half for half in odd], inverted != sum(literals) % 2
    distinct = dict.fromkeys([1, *literals])
    if any(literal ^ 1 in distinct for literal in literals):
        return [], not inverted
    return list(distinct)[1:], inverted


def _wrong(parity: bool, negations: tuple[int, ...], inverted: bool, seen: int | None) -> np.ndarray:
    """Over a function's inputs and, unless it is `seen`, its output: where they disagree."""
    value = np.array(not parity)
    for negated in negations:
        value = (np.logical_xor if parity else np.logical_and).outer(value, [negated, not negated])
    return np.asarray(np.not_equal.outer(value ^ inverted, [False, True] if seen is None else seen))


def _guarded(wrong: np.ndarray, seen: int | None, stuck_at: bool) -> np.ndarray:
    high = np.broadcast_to(np.array([False, True] if seen is None else seen, bool), wrong.shape)
    return np.stack([~wrong, ~high, high] if stuck_at else [~wrong, np.ones_like(wrong)], axis=-1)


def _charged(wrong: np.ndarray, healthy: float, faulty: float, kind: Kind) -> np.ndarray:
    if kind is Kind.LOG:
        return np.where(wrong, faulty + _LOG_HALF, np.logaddexp(healthy, faulty + _LOG_HALF))
    return np.where(wrong, float(faulty), float(healthy))


def encode(
    problem: Problem, faults: FaultCosts, kind: Kind, check: Callable[[], None], health: bool = True
) -> Encoding:
    """All the vectors; a circuit that has none is encoded once, with every signal free."""
    encoding = Encoding(problem, faults, kind, health)
    for vector in range(problem.width or 1):
        check()
        encoding.add(vector)
    return encoding


def log_priors(problem: Problem) -> dict[int, tuple[float, float]]:
    return {
        gate: (math.log1p(-prior) if prior < 1 else -math.inf, math.log(prior))
        for gate, prior in problem.priors.items()
        if prior
    }
