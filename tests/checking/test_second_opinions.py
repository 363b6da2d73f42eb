"""The checkers' engines against enumeration, and the answers that CP-SAT is known to get wrong."""

import itertools
import math
import random
from fractions import Fraction
from pathlib import Path

import pytest

import solver
from solver.driver import thresholds
from tests.checking.planted import verdict
from tests.compiling.reference import RandomModel, model_solutions
from tests.tasks.test_beliefs_against_enumeration import random_evidence, random_network

FAULTS = Path(__file__).parent / "faults"
SPECS = Path(__file__).parents[2] / "specs"


@pytest.mark.parametrize("first", range(0, 120, 20))
def test_z3_gives_every_operator_its_meaning(first):
    for seed in range(first, first + 20):
        model = RandomModel(seed).model()
        expected = model_solutions(model)
        options = {"backend": "z3", "check": "witness"}
        if len(expected) < 150:
            assert solver.solve(model, task="count", **options).count == str(len(expected)), seed
        if expected:
            best = sorted(map(float, expected.values()), reverse=model.objectives[0].maximize)[:3]
            assert solver.solve(model, **options).objective == best[0], seed
            assert [each["objective"] for each in solver.solve(model, top=3, **options).solutions] == best, seed


@pytest.mark.parametrize("first", range(0, 60, 15))
def test_no_model_with_a_known_solution_gets_a_false_proof(first):
    assert {verdict(seed) for seed in range(first, first + 15)} <= {"confirmed", "mended", "optimal"}


@pytest.mark.parametrize("seed", [250, 409, 504, 517, 540, 553])
def test_models_on_which_cp_sat_gives_a_false_proof(seed):
    assert verdict(seed) in ("confirmed", "mended", "optimal")


@pytest.mark.parametrize(
    ("file", "options", "key", "value"),
    [
        ("large-ranges.yaml", {}, "status", "satisfiable"),
        ("optional-demand.yaml", {"backend": "cp-sat", "check": "witness"}, "objective", 4),
        ("large-product.yaml", {"task": "count", "backend": "cp-sat", "check": "witness"}, "count", "24"),
        ("large-product.yaml", {"all": True}, "count", "24"),
        ("float-objective.yaml", {}, "objective", pytest.approx(191.3879190225, abs=1e-9)),  # from HiGHS
        ("large-weights.wcnf", {"backend": "sat"}, "objective", 9007199254740994),
        ("named-clause.yaml", {}, "conflict_minimal", True),
    ],
)
def test_known_faults(file, options, key, value):
    assert getattr(solver.solve(FAULTS / file, **options), key) == value


@pytest.mark.parametrize("seed", range(6))
def test_cp_sat_is_exact_with_full_precision_floats(seed):
    rng = random.Random(seed)
    weight, worth = ([rng.uniform(0.001, 900) for _ in range(5)] for _ in range(2))
    rows = list(itertools.product(range(3), repeat=5))

    def total(numbers, row):
        return sum(Fraction(repr(number)) * count for number, count in zip(numbers, row))

    tight = rng.choice(rows)  # a row that meets the limit to the last digit
    spec = {
        "data": {"weight": weight, "worth": worth, "tight": list(tight)},
        "variables": {"x[i in range(5)]": "0..2"},
        "constraints": ["sum(weight[i] * x[i] for i in range(5)) <= sum(weight[i] * tight[i] for i in range(5))"],
        "maximize": "sum(worth[i] * x[i] for i in range(4)) + [0, worth[4], 2 * worth[4]][x[4]]",
    }
    worths = sorted((total(worth, row) for row in rows if total(weight, row) <= total(weight, tight)), reverse=True)
    options = {"backend": "cp-sat", "check": "witness", "space": 0}
    assert solver.solve(spec, task="count", **options).count == str(len(worths))
    assert solver.solve(spec, **options).objective == float(worths[0])
    assert [each["objective"] for each in solver.solve(spec, top=3, **options).solutions] == list(
        map(float, worths[:3])
    )


@pytest.mark.parametrize("spec", ["renovation.yaml", "job-shop.yaml"])
def test_a_small_schedule_is_confirmed_by_default(spec, monkeypatch):
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 30)  # whatever else the machine is doing
    check = solver.solve(SPECS / spec, space=8).check
    assert check["confirmed"] and check["engines"] == ["cp-sat", "z3"]


@pytest.mark.parametrize("task", ["marginals", "probability", "mpe", "map", "sample"])
@pytest.mark.parametrize("seed", range(4))
def test_the_full_check_confirms_tables_by_another_engine(seed, task):
    model = random_network(seed, count=8)
    evidence, query = random_evidence(model, random.Random(seed)), ["v0", "v5"] if task == "map" else None
    result = solver.solve(model, task=task, evidence=evidence, query=query, space=2, backend="cutset", check="full")
    assert result.check["confirmed"] and {"elimination", "z3"} & set(result.check["engines"])


@pytest.mark.parametrize("spec", ["wildcatter.yaml", "hard-squares.yaml", "spin-glass.yaml"])
def test_the_full_check_confirms_what_search_cannot_do(spec):
    assert solver.solve(SPECS / spec, check="full").check["confirmed"]


def test_the_full_check_catches_one_wrong_marginal(monkeypatch):
    from solver.methods.tables import TableMethod

    honest = TableMethod._posteriors

    def swapped(*given):
        total, marginals = honest(*given)
        return total, [*marginals[:-1], marginals[-1][:, ::-1]]

    monkeypatch.setattr(TableMethod, "_posteriors", swapped)
    with pytest.raises(solver.CheckError, match="by elimination"):
        solver.solve(SPECS / "chest-clinic.yaml", check="full")


@pytest.mark.parametrize("backend", ["auto", "cutset", "sat", "ganak"])
@pytest.mark.parametrize("seed", range(10))
def test_a_weighted_count_is_projected(seed, backend, tmp_path):
    if backend == "ganak":
        pytest.importorskip("pyganak")
    rng = random.Random(seed)
    clauses = [[rng.choice([-1, 1]) * v for v in rng.sample(range(1, 9), rng.randint(2, 3))] for _ in range(9)]
    shown = rng.sample(range(1, 9), 4)
    weights = {sign * v: rng.choice([0.25, 0.5, 2, 3] + [-1.5] * (seed % 2)) for v in shown for sign in (1, -1)}
    lines = [
        "p cnf 8 9",
        f"c p show {' '.join(map(str, shown))} 0",
        *(f"c p weight {k} {w} 0" for k, w in weights.items()),
    ]
    (path := tmp_path / "f.cnf").write_text("\n".join(lines + [" ".join(map(str, [*c, 0])) for c in clauses]))
    rows = itertools.product(*[(v, -v) for v in range(1, 9)])
    projections = {tuple(row[v - 1] for v in shown) for row in rows if all(set(c) & set(row) for c in clauses)}
    expected = sum(math.prod(weights[literal] for literal in projection) for projection in projections)
    for space in (0, 2, None):
        result = solver.solve(path, backend=backend, space=space, check="full" if space == 2 else "sample")
        assert result.sign * 10 ** (result.log10_weight or 0) == pytest.approx(expected)
