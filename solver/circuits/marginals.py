"""The probability of the observations, each gate's posterior, and the probe that would tell the most."""

import math
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from solver.circuits.encoding import Encoding, log_priors
from solver.circuits.problem import Problem
from solver.driver.thresholds import FEW_VECTORS, HOPELESS_WIDTH
from solver.model.network import Kind, Table
from solver.model.problem import Factor, Model, Variable
from solver.planning.graph import Graph, primal_graph
from solver.queries.answer import Answer
from solver.queries.model_query import ModelQuery
from solver.queries.query import Inference
from solver.tables.fitting import Wanted
from solver.tables.semirings import Weights

_LEAST_BITS = 1e-6
_TRIED_VECTORS = 256


def weight_query(encoding: Encoding, wanted: Wanted) -> ModelQuery:
    """The query for the weight of the observations, on the circuit as a belief network."""
    network, semiring = encoding.network(), Weights()
    tables = [table for table in network.functions if isinstance(table, Table)]
    weights = {key: np.asarray(np.exp(semiring.lift(t))) for key, t in {id(t.values): t for t in tables}.items()}
    factors = tuple([Factor(table.scope, weights[id(table.values)]) for table in tables])
    model = Model(
        variables=tuple([Variable(str(v), values) for v, values in enumerate(encoding.values)]), factors=factors
    )
    sizes = dict(enumerate(network.sizes)) if wanted is Wanted.MARGINALS else {}
    return ModelQuery(inference=Inference.WEIGHT, wanted=wanted, marginals=sizes, model=model)


def is_too_wide(problem: Problem, check: Callable[[], None]) -> bool:
    """Whether tables are hopeless. The first few vectors mostly show that, long before all could be planned."""
    if problem.width <= FEW_VECTORS:
        return False
    encoding = Encoding(problem, log_priors(problem), Kind.LOG)
    for vector in range(min(problem.width, _TRIED_VECTORS)):
        check()
        encoding.add(vector)
        count = vector + 1
        if count > 1 and (count.bit_count() == 1 or count == problem.width):
            graph = primal_graph(range(len(encoding.values)), [table.scope for table in encoding.tables])
            if _is_wider(graph, HOPELESS_WIDTH):
                return True
    return False


def _is_wider(graph: Graph, width: int) -> bool:
    """Whether elimination by least degree reaches a graph in which every variable has over `width` neighbours.

    The planner's orderings cannot say this as cheaply: they order the whole graph, and this stops at the first wide
    step.
    """
    for limit in range(width + 1):
        waiting = list(graph)
        for variable in waiting:
            if variable in graph and len(graph[variable]) <= limit:
                neighbours = graph.pop(variable)
                for other in neighbours:
                    graph[other] |= neighbours
                    graph[other] -= {variable, other}
                waiting += neighbours
    return bool(graph)


def posteriors(encoding: Encoding, answer: Answer) -> dict[int, float]:
    """Each gate's probability of being faulty."""
    health = encoding.health
    return {gate: _high(answer, health[gate]) if gate in health else 0.0 for gate in encoding.problem.gates}


def _high(answer: Answer, variable: int) -> float:
    return min(answer.marginals[variable][1], 1.0)


def best_probe(encoding: Encoding, answer: Answer, nets: Container[str]) -> dict[str, Any] | None:
    """The one of the `nets` that is the least predictable, in any vector (de Kleer and Williams 1987)."""
    problem = encoding.problem
    probes = [
        (round(abs(_high(answer, literal // 2 - 1) - 0.5), 12), vector, signal)
        for vector, wires in encoding.wires.items()
        for signal, literal in wires.items()
        if literal > 1 and problem.names[signal] in nets
    ]
    lean, vector, signal = min(probes, default=(0.5, 0, 0))
    bits = -sum(p * math.log2(p) for p in (0.5 - lean, 0.5 + lean) if p > 0)
    return {"signal": problem.names[signal], "vector": vector, "bits": bits} if bits > _LEAST_BITS else None
