"""The check of diagnoses against the netlist, by name. It shares no code with the search or the encoding."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

from solver.errors import CheckError
from solver.model.circuit import Circuit, Gate, Log

_OPERATORS = {"or": operator.or_, "nor": operator.or_, "xor": operator.xor, "xnor": operator.xor}
_INVERTING = ("nand", "nor", "xnor", "not")


class Claim(NamedTuple):
    """That the vectors are met if these sites, and the unobserved inputs, take `values`: bit v is for vector v."""

    gates: Sequence[str]
    values: Mapping[str, int]


def _evaluate(gate: Gate, read: Callable[[str], int], ones: int) -> int:
    value = reduce(
        _OPERATORS.get(gate.kind, operator.and_), map(read, gate.inputs), 0 if gate.kind in _OPERATORS else ones
    )
    return ones ^ value if gate.kind in _INVERTING else value


class Verifier:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._width = len(circuit.observations)
        columns = Log.of(circuit.observations).columns
        self._seen = {name: seen for name, (seen, _) in columns.items()}
        self._high = {name: high for name, (_, high) in columns.items()}
        priors = {name: circuit.priors.get(name, circuit.prior) for name in circuit.gates.keys() - circuit.helpers}
        self._last_reader = {source: name for name in circuit.causal_order for source in circuit.gates[name].inputs}
        self._possible = {name for name, prior in priors.items() if prior > 0}
        self._certain = {name for name, prior in priors.items() if prior == 1}

    def verify(self, claims: Sequence[Claim]) -> None:
        """Simulate all the claims on all the vectors at once, and raise CheckError if one fails.

        For a list of them, only the gates behind their signals are simulated again.
        """
        circuit, width = self._circuit, self._width
        block, all_vectors = (1 << width) - 1, (1 << width * len(claims)) - 1

        def copies(value: int) -> int:
            for doubling in range((len(claims) - 1).bit_length()):
                value |= value << (width << doubling)
            return value & all_vectors

        faulty: dict[str, int] = {}
        given: dict[str, int] = {}
        for number, claim in enumerate(claims):
            self._verify_faults(claim)
            for name in self.outputs(claim):
                faulty[name] = faulty.get(name, 0) | block << number * width
            for name, value in claim.values.items():
                given[name] = given.get(name, 0) | (value & block) << number * width
        values = {name: copies(self._high.get(name, 0)) | given[name] for name in given if name not in circuit.gates}
        kept = {*self._seen, *circuit.flip_flops, *circuit.captures} if circuit.cycles else self._seen
        is_list = len(claims) > 1
        gates = self._behind([*faulty, *given]) if is_list else circuit.causal_order
        steady = self._healthy if is_list else self._high

        def read(name: str) -> int:
            return values[name] if name in values else copies(steady.get(name, 0))

        for name in gates:
            value = _evaluate(gate := circuit.gates[name], read, all_vectors)
            values[name] = value & ~faulty[name] | given.get(name, 0) & faulty[name] if name in faulty else value
            for source in gate.inputs:
                if self._last_reader[source] == name and source not in kept:
                    values.pop(source, None)  # a long log would hold much memory
        errors = {
            name: read(name) & copies(self._seen[name]) ^ copies(self._high[name])
            for name in sorted((values.keys() & self._seen.keys()) | (self._failing if is_list else set()))
        }
        for state, data in zip(circuit.flip_flops, circuit.captures) if circuit.cycles else ():
            errors[state] = read(state) ^ (read(data) << 1) & (all_vectors ^ copies(1))
            errors[state] &= all_vectors if circuit.cycles == "zero" else ~copies(1)
        for name, wrong in errors.items():
            if wrong:
                number, vector = divmod(wrong.bit_length() - 1, width)
                raise CheckError(f"the diagnosis {list(claims[number].gates)} leaves {name} wrong in vector {vector}")

    @cached_property
    def _healthy(self) -> dict[str, int]:
        values = {name: self._high.get(name, 0) for name in self._circuit.inputs}
        for name in self._circuit.causal_order:
            values[name] = _evaluate(self._circuit.gates[name], values.__getitem__, (1 << self._width) - 1)
        return values

    @cached_property
    def _failing(self) -> set[str]:
        return {name for name, seen in self._seen.items() if self._healthy[name] & seen != self._high[name]}

    def _behind(self, signals: Sequence[str]) -> list[str]:
        reached, gates = set(signals), self._circuit.gates
        for name in self._circuit.causal_order:
            if not reached.isdisjoint(gates[name].inputs):
                reached.add(name)
        return [name for name in self._circuit.causal_order if name in reached]

    def outputs(self, claim: Claim) -> list[str]:
        """The signals that its sites drive."""
        return [*claim.gates, *(name for name, first in self._circuit.siblings.items() if first in claim.gates)]

    def _verify_faults(self, claim: Claim) -> None:
        gates = set(claim.gates)
        if len(gates) != len(claim.gates) or not self._certain <= gates <= self._possible:
            raise CheckError(f"the diagnosis {list(claim.gates)} is not a set of gates that the priors allow")
        if self._circuit.fault_model == "stuck-at":
            for name in self.outputs(claim):
                if claim.values.get(name) not in (0, (1 << self._width) - 1):
                    raise CheckError(f"the gate {name} of the diagnosis {list(claim.gates)} is not stuck at one value")
