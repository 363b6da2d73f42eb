"""`circuit`, `routes` and `setup=` on every backend, against plain enumeration."""

import itertools
import random

import networkx as nx
import pytest

import solver


def tour(rng):
    names = list("abcde"[: rng.randint(1, 5)])
    domains = [rng.sample(names, rng.randint(max(len(names) - 1, 1), len(names))) for _ in names]

    def holds(values):
        return nx.is_strongly_connected(nx.DiGraph(zip(names, values)))

    return {}, {f"x[{name}]": domain for name, domain in zip(names, domains)}, "circuit(x)", domains, holds


def tour_of_positions(rng):
    size = rng.randint(2, 4)

    def holds(values):
        return max(values) < size and nx.is_strongly_connected(nx.DiGraph(enumerate(values)))

    variables = {f"x[i in range({size})]": f"0..{size}"}
    return {}, variables, "circuit([v for v in x])", [range(size + 1)] * size, holds


def vans(rng):
    arcs = rng.sample(list(itertools.product(range(4), repeat=2)), 11)
    depot = rng.choice(arcs)[0]

    def holds(values):
        graph = nx.DiGraph(itertools.compress(arcs, values))
        graph.add_nodes_from(itertools.chain(*arcs))
        once = all(graph.in_degree(node) == graph.out_degree(node) == 1 for node in graph if node != depot)
        return once and nx.is_strongly_connected(graph) and not nx.number_of_selfloops(graph)

    return {}, {f"x[{a}, {b}]": "bool" for a, b in arcs}, f"routes(x, {depot})", [(False, True)] * len(arcs), holds


def changeovers(rng):
    gaps = [[rng.choice([-1, 0, 0.5, 1, 3]) for _ in range(3)] for _ in range(3)]

    def holds(values):
        *starts, length, there = values
        tasks = [(0, 1)] + [(1, length)] * (length > 0) + [(2, 2)] * there
        return all(
            starts[b] >= starts[a] + hours + max(gaps[a][b], 0)
            for (a, hours), (b, _) in itertools.permutations(tasks, 2)
            if starts[a] <= starts[b]
        )

    variables = {"x[i in range(3)]": "0..5", "x[3]": "0..2", "x[4]": "0..1"}
    rule = "no_overlap(x[:3], [1, x[3], 2], present=[true, true, x[4]], setup=gaps)"
    return {"gaps": gaps}, variables, rule, [range(6)] * 3 + [range(3), range(2)], holds


@pytest.mark.parametrize("backend", ["cutset", "cycle-cutset", "sat", "cp-sat", "ganak", "toulbar2", "z3"])
@pytest.mark.parametrize("make", [tour, tour_of_positions, vans, changeovers])
@pytest.mark.parametrize("seed", range(3))
def test_counts_and_optima_agree_with_enumeration(make, backend, seed):
    if backend in ("ganak", "toulbar2"):
        pytest.importorskip(f"py{backend}")
    rng = random.Random(seed)
    data, variables, rule, domains, holds = make(rng)
    negated = seed == 2
    found = [values for values in itertools.product(*domains) if holds(values) != negated]
    spec = {"data": data, "variables": variables, "constraints": [f"not {rule}" if negated else rule]}
    if backend != "toulbar2":
        assert solver.solve(spec, task="count", backend=backend).count == str(len(found))
    if backend != "ganak":
        prices = [rng.randint(-5, 5) for _ in domains]
        liked = [rng.choice(domain) for domain in domains]
        spec["data"] = data | {"prices": prices, "liked": liked}
        spec["minimize"] = "sum(p * (v == w) for p, v, w in zip(prices, x, liked))"
        costs = (sum(p for p, v, w in zip(prices, values, liked) if v == w) for values in found)
        assert solver.solve(spec, backend=backend).objective == min(costs, default=None)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("routes(x, 0)", "two indices"),
        ("circuit(x)", "no value of x.0. is a node"),
        ("no_overlap(x, [1, 1], setup=[[0, 1]])", "2 by 2"),
    ],
)
def test_mistakes_are_named(rule, message):
    with pytest.raises(solver.InputError, match=message):
        solver.load({"variables": {"x[i in range(2)]": "5..9"}, "constraints": [rule]})
