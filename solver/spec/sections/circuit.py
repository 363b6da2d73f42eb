"""The `circuit`, `observations` and `faults` of a spec."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

from solver.formats.faults import may_be_site, with_cycles, with_sites
from solver.formats.netlist import GateLine, Port, build_circuit
from solver.formats.observations import read_observations, read_vector, require_scan, signals_of
from solver.model.circuit import Circuit
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import choices, describe, split_commas
from solver.spec.errors import SpecError
from solver.spec.expressions.closures import Compiler
from solver.spec.expressions.entries import body
from solver.spec.expressions.placing import named_by
from solver.spec.matching import weight

_GATE = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*")


def read_circuit(section: DocNode) -> Circuit:
    gates = section.get("gates")
    lines = [_gate(key, node) for key, node in gates.pairs()] if gates else []
    return build_circuit(_ports(section.get("inputs")), _ports(section.get("outputs")), lines)


def _ports(section: DocNode | None) -> list[Port]:
    return [(_signal(item), item.place) for item in section.items()] if section else []


def _signal(node: DocNode) -> str:
    if not node.text:
        raise node.error("expected a signal's name")
    return node.text


def _gate(key: DocNode, node: DocNode) -> GateLine:
    if not (match := _GATE.fullmatch(node.text)):
        raise node.error("expected a gate, such as and(a, b)", "Gates do not nest: give each its own name.")
    return _signal(key), match[1], split_commas(match[2]) if match[2].strip() else [], node.place


def with_cycle_options(circuit: Circuit, section: DocNode) -> Circuit:
    """The keys of `faults` that say how to read the observations."""
    cycles, initial = section.get("cycles"), section.get("initial")
    with named_by(section):
        return with_cycles(circuit, bool(cycles and cycles.value), initial.value if initial else None)


def with_observations(circuit: Circuit, section: DocNode) -> Circuit:
    if section.is_scalar:
        with named_by(section):
            more = read_observations(circuit, section.path())
            return replace(circuit, observations=(*circuit.observations, *more) if circuit.observations else more)
    vectors, signals = list(circuit.observations), signals_of(circuit)
    for vector in section.items():
        with named_by(vector):
            vectors.append(read_vector(signals, {_signal(key): value.plain() for key, value in vector.pairs()}))
    require_scan(circuit, {key.text for vector in section.items() for key, _ in vector.pairs()}, section.error)
    return replace(circuit, observations=tuple(vectors))


def with_faults(circuit: Circuit, section: DocNode, compiler: Compiler) -> Circuit:
    if model := section.get("model"):
        circuit = replace(circuit, fault_model=model.value)
    if prior := section.get("prior"):
        circuit = replace(circuit, prior=body(compiler, prior, finish=_prior)({}))
    if sites := section.get("sites"):
        with named_by(sites):
            circuit = with_sites(circuit, sites.text if sites.is_scalar else [item.text for item in sites.items()])
    priors = dict(circuit.priors)
    for key, node in listed.pairs() if (listed := section.get("priors")) else ():
        if not may_be_site(circuit, key.text):
            raise key.error(f"the circuit has no gate '{key.text}'", choices(key.text, circuit.gates))
        priors[key.text] = body(compiler, node, finish=_prior)({})
    return replace(circuit, priors=priors)


def _prior(value: Any) -> float:
    if not isinstance(value, int | Fraction) or not 0 <= value <= 1:
        raise SpecError(f"a prior must be a number from 0 to 1, but this is {describe(value)}")
    return weight(value, "a prior")
