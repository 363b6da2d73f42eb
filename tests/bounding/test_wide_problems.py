"""What users get of problems that are too wide for tables."""

import itertools
import math
import random

import numpy as np
import pytest

import solver
from solver.driver import choose, thresholds
from solver.model.problem import Factor, Model, Variable


def network(count, tables):
    return Model(
        variables=tuple(Variable(f"v{v}", (0, 1)) for v in range(count)),
        factors=tuple(Factor(scope, np.array(weights, float)) for scope, weights in tables),
    )


def curie_weiss(count):
    """Every pair is joined, but a row's weight depends only on how many are 1. So there is a formula for each task."""
    pairs = [(pair, [[1, 1.02], [1.02, 1]]) for pair in itertools.combinations(range(count), 2)]
    log10_weights = [k * (count - k) * math.log10(1.02) + k * math.log10(1.5) for k in range(count + 1)]
    return network(count, pairs + [((v,), [1, 1.5]) for v in range(count)]), log10_weights


@pytest.fixture
def briefly(monkeypatch):
    """With no time limit, a hopeless job is refused after this long."""
    monkeypatch.setattr(thresholds, "FEW_SECONDS", 1.5)


def log10_sum(terms):
    return float(np.logaddexp.reduce(np.array(terms) * math.log(10)) / math.log(10))


def test_a_hopeless_explanation_has_a_solution_and_a_bound(briefly):
    model, weights = curie_weiss(70)
    result = solver.solve(model, task="mpe", backend="cutset")
    assert result.status == "stopped" and "years" in result.reason
    assert result.log10_probability == pytest.approx(weights[sum(result.assignment.values())])
    assert result.bound >= max(weights)
    assert result.details.course[-1][1] == pytest.approx(result.log10_probability)


def test_a_hopeless_sum_lies_between_its_bounds(briefly):
    model, weights = curie_weiss(70)
    result = solver.solve(model, task="probability", backend="cutset")
    low, high = result.log10_bounds
    assert result.status == "stopped" and result.log10_probability is None
    assert low <= log10_sum([w + math.log10(math.comb(70, k)) for k, w in enumerate(weights)]) <= high


def test_a_hopeless_map_has_an_assignment_with_its_whole_sum(briefly):
    model, weights = curie_weiss(70)
    result = solver.solve(model, task="map", query=[f"v{v}" for v in range(62)], backend="cutset", space=10)
    sums = [log10_sum([weights[k + j] + math.log10(math.comb(8, j)) for j in range(9)]) for k in range(63)]
    assert result.status == "stopped" and len(result.assignment) == 62
    assert result.log10_probability == pytest.approx(sums[sum(result.assignment.values())])
    assert result.bound >= max(sums)


def test_a_solution_that_meets_the_bound_is_optimal():
    agree = [(pair, [[2, 1], [1, 2]]) for pair in itertools.combinations(range(70), 2)]
    result = solver.solve(network(70, [*agree, ((5,), [1, 3])]), task="mpe", backend="cutset")
    assert result.status == "optimal" and set(result.assignment.values()) == {1}
    assert result.log10_probability == pytest.approx(len(agree) * math.log10(2) + math.log10(3))


@pytest.mark.parametrize("backend", ["sat", "cp-sat"])
@pytest.mark.parametrize("seed", range(2))
def test_search_maximises_what_tables_have_summed(seed, backend):
    rng = random.Random(seed)
    scopes = [(*rng.sample(range(6), 2), v) for v in range(6, 12)] + [(6, 7), (0,), (2, 3)]
    cells = [np.reshape(rng.choices([0, 0.2, 1, 2, 3, 5, 7], k=2 ** len(s)), [2] * len(s)) for s in scopes]
    sums = np.einsum(*itertools.chain(*zip(cells, scopes)), *[np.ones([2] * 6), range(6)], range(6))
    options = {"task": "map", "query": [f"v{v}" for v in range(6)], "backend": backend}
    result = solver.solve(network(12, zip(scopes, cells)), top=3, **options)
    assert [each["objective"] for each in result.solutions] == pytest.approx(np.log10(np.sort(sums, None)[:-4:-1]))
    assert math.log10(sums[tuple(result.assignment.values())]) == pytest.approx(result.log10_probability)
    assert result.plan["backends"].keys() == {"cutset", backend}


@pytest.mark.parametrize("seed", range(3))
def test_tables_take_the_limbs_of_a_wide_core(seed, monkeypatch):
    rng = random.Random(seed)
    spec = {
        "data": {"w": [[rng.randint(-5, 5) for _ in range(12)] for _ in range(8)]},
        "variables": {"x[i in 0..7]": "0..7", "y[i in 0..7, j in 0..11]": "0..3"},
        "constraints": [
            "all_different(x)",
            "all(y[i, 0] == x[i] % 4 for i in range(8))",
            "all(abs(y[i, j] - y[i, j + 1]) == 1 for i in range(8) for j in range(11))",
        ],
        "minimize": "sum(w[i][j] * y[i, j] for i in range(8) for j in range(12))",
    }
    chains = []
    for weights in spec["data"]["w"]:
        best = [0] * 4
        for weight in reversed(weights):
            best = [weight * y + min(best[z] for z in (y - 1, y + 1) if 0 <= z < 4) for y in range(4)]
        chains.append(best)
    optimum = min(sum(c[x] for c, x in zip(chains, xs)) for xs in set(itertools.permutations([0, 1, 2, 3] * 2)))
    monkeypatch.setattr(choose, "choose", lambda *_: [choose.Attempt("cp-sat")])
    result = solver.solve(spec)
    assert (result.status, result.objective) == ("optimal", optimum)
    assert result.plan["backends"] == {"cp-sat": 1, "cutset": 8}


def test_a_table_that_sums_to_a_constant_is_summed_out():
    rng = random.Random(0)
    tables = [((v,), [1, 3]) for v in range(60)]
    for child, pair in enumerate(itertools.combinations(range(60), 2), 60):
        p = np.array([[rng.choice([0, 0.5, 1.25, 2]) for _ in range(2)] for _ in range(2)])
        tables.append(((child, *pair), [p, 2 - p]))
    result = solver.solve(network(len(tables), tables), task="probability", backend="cutset")
    assert result.log10_probability == pytest.approx(60 * math.log10(4) + (len(tables) - 60) * math.log10(2))


def test_a_query_file(tmp_path):
    (tmp_path / "net.uai").write_text("MARKOV 3 2 2 2 2 2 0 1 2 1 2 4 1 2 3 4 4 5 1 1 2")
    (query := tmp_path / "net.uai.query").write_text("2\r\n2 0\r\n")
    result = solver.solve(tmp_path / "net.uai", task="map", query=query)
    assert result.assignment == {"2": 0, "0": 1}
    assert result.log10_probability == pytest.approx(math.log10(3 * 5 + 4 * 1))
    query.write_text("2 0 3")
    with pytest.raises(solver.InputError, match="a query variable"):
        solver.solve(tmp_path / "net.uai", task="map", query=str(query))
