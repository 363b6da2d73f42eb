"""Faults, and fault collapsing: the classes of stuck-at faults that no test can tell apart."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from solver.circuits.problem import Problem


class Fault(NamedTuple):
    site: int
    stuck: tuple[int, ...] = ()  # for each output of the site; none under the weak model


def faults_of(problem: Problem, site: int) -> list[Fault]:
    outputs = len(problem.outputs_of([site])) if problem.is_stuck_at else 0
    return [Fault(site, stuck) for stuck in itertools.product((0, 1), repeat=outputs)]


def stuck_outputs(problem: Problem, faults: Iterable[Fault]) -> dict[int, int]:
    """The value of each output that these faults hold, with a bit for each vector."""
    return {
        gate: problem.all_vectors * value
        for fault in faults
        for gate, value in zip(problem.outputs_of([fault.site]), fault.stuck)
    }


def equivalence_classes(problem: Problem, site: int) -> list[list[Fault]]:
    """The classes of equivalent faults that end at this site. Each starts with the site's own fault.

    A gate that only one other reads, stuck at a controlling value of that reader, acts as the reader stuck. A smallest
    diagnosis holds no second fault between the two, since it would hide the first.
    """
    if not problem.is_stuck_at or site in problem.cells:
        return [[fault] for fault in faults_of(problem, site)]
    return [_class_of(problem, site, value) for value in (0, 1) if _is_last(problem, site, value)]


def _forced(problem: Problem, gate: int, value: int) -> tuple[int, int] | None:
    """The only reader of a gate and that reader's output, if this value of the gate controls it."""
    if gate not in problem.gates or gate in problem.observed or len(readers := problem.readers[gate]) != 1:
        return None
    if any(each in problem.cells or each in problem.owners for each in (gate, *readers)):
        return None
    parity, inverts_inputs, inverts_output, inputs = problem.gates[readers[0]]
    if len(inputs) == 1 or (not parity and value == inverts_inputs):
        return readers[0], value ^ inverts_inputs ^ inverts_output
    return None


def _is_last(problem: Problem, gate: int, value: int) -> bool:
    """Whether no equivalent fault lies at a site nearer to the outputs."""
    while forced := _forced(problem, gate, value):
        gate, value = forced
        if problem.priors[gate]:
            return False
    return True


def _class_of(problem: Problem, site: int, value: int) -> list[Fault]:
    members = [(site, value)]
    for gate, level in members:
        sources = itertools.product(problem.gates[gate].inputs, (0, 1))
        members += [source for source in sources if _forced(problem, *source) == (gate, level)]
    return [Fault(gate, (level,)) for gate, level in members if problem.priors[gate]]
