"""An engine that lies is caught. Under `auto` another gives the answer; if it was named, none is given."""

import itertools
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import solver
from solver.backends import base
from solver.backends.protocol import Optimum
from solver.backends.registry import backend_class
from solver.checking.witness import Witness
from solver.cli import command
from solver.driver import thresholds
from solver.errors import UnsuitableError
from solver.methods import search, smt
from solver.tables import plain

SPECS = Path(__file__).parents[2] / "specs"
SHOP = str(SPECS / "renovation.yaml")
PAPER = str(SPECS / "paper-example.yaml")


def install_liar(monkeypatch, lie):
    """A cp-sat backend whose `minimize` gives `lie(session, fixed)`."""

    class Session:
        is_reliable = True

        def __init__(self, honest):
            self.minimize = lambda fixed, **_: lie(honest, fixed)

    class Liar(backend_class("cp-sat")):
        def open(self, cluster, goal):
            return Session(super().open(cluster, goal))

    monkeypatch.setattr(search, "backend_class", lambda name: Liar if name == "cp-sat" else backend_class(name))


def refusal(*words):
    outcome = CliRunner().invoke(command, [*words, "--json"])
    assert (outcome.exit_code, outcome.stdout) == (4, "")
    return outcome.stderr


def second_best(session, fixed):
    ranked = session.ranked(range(8), only_best=False)
    best = next(ranked)
    return next(optimum for optimum in ranked if optimum.cost > best.cost)


def test_a_false_witness(monkeypatch):
    def lie(session, fixed):
        cost, assignment = session.minimize(fixed)
        return Optimum(cost, dict.fromkeys(assignment, 0))

    install_liar(monkeypatch, lie)
    assert "breaks the constraint AB" in refusal(PAPER, "--backend", "cp-sat", "--space", "0", "--check", "witness")


def test_a_false_objective(monkeypatch):
    install_liar(monkeypatch, lambda session, fixed: session.minimize(fixed)._replace(cost=-1000))
    assert "its assignment has 139" in refusal(PAPER, "--backend", "cp-sat", "--space", "0", "--check", "witness")


@pytest.mark.parametrize("lie", [second_best, lambda session, fixed: None], ids=["not optimal", "no solution"])
@pytest.mark.parametrize("check", ["sample", "full"])
def test_a_false_optimum(check, lie, monkeypatch, tmp_path):
    install_liar(monkeypatch, lie)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 60 if check == "sample" else -1)
    message = refusal(PAPER, "--backend", "cp-sat", "--space", "0", "--check", check)
    assert "by cp-sat" in message and "This spec reproduces it" in message
    (spec,) = tmp_path.glob("*.yaml")
    assert solver.solve(spec).status == "optimal"


def worse_than_best(session, fixed):
    return next(found for found in session.ranked([0], only_best=False) if found.cost > session.minimize(fixed).cost)


def all_at_zero(session, fixed):
    cost, assignment = session.minimize(fixed)
    return Optimum(cost, dict.fromkeys(assignment, 0))


@pytest.mark.parametrize("lie", [worse_than_best, all_at_zero, lambda session, fixed: None])
def test_auto_drops_a_liar_and_gives_the_right_answer(lie, monkeypatch, tmp_path):
    install_liar(monkeypatch, lie)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 30)
    result = solver.solve(SHOP)
    assert (result.status, result.objective) == ("optimal", 16)
    assert "without cp-sat" in result.notes[0] and "cp-sat" not in result.plan["backends"]
    assert "cross-check failed" in refusal(SHOP, "--backend", "cp-sat")


def test_a_solution_that_is_known_already_refutes_a_claim_unchallenged(monkeypatch):
    start = solver.solve(SHOP)
    install_liar(monkeypatch, lambda session, fixed: None)
    result = solver.solve(SHOP, start=start, check="witness")
    assert (result.status, result.objective) == ("optimal", 16) and "without cp-sat" in result.notes[0]


def test_a_false_conflict_is_not_reported(monkeypatch):
    """The whole has no solution, and the liar says the same of every part."""
    install_liar(monkeypatch, lambda session, fixed: None)
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 30)
    constraints = {"machine": "no_overlap(s, [9] * 6)", "late": "s[0] >= 900", "early": "s[0] + s[1] <= 800"}
    result = solver.solve({"variables": {"s[i in range(6)]": "0..1000"}, "constraints": constraints})
    assert (sorted(result.conflict), result.conflict_minimal) == (["early", "late"], True)


def test_a_count_that_misses_solutions(monkeypatch):
    honest = base.EngineSession.total
    monkeypatch.setattr(base.EngineSession, "total", lambda *given, **named: honest(*given, **named) - 1)
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 30)
    product = str(Path(__file__).parent / "faults" / "large-product.yaml")
    assert solver.solve(product, task="count").count == "24"
    assert "by cp-sat" in refusal(product, "--task", "count", "--backend", "cp-sat")
    assert "the count is 23 by cp-sat" in refusal(product, "--task", "count", "--backend", "cp-sat", "--space", "0")


def test_a_list_that_ends_too_soon(monkeypatch):
    honest = base.EngineSession.ranked
    monkeypatch.setattr(base.EngineSession, "ranked", lambda *given: itertools.islice(honest(*given), 3))
    monkeypatch.setattr(thresholds, "LEAST_CHECK_SECONDS", 30)
    with pytest.raises(solver.CheckError, match="length and last cost"):
        solver.solve(SPECS / "queens.yaml", data={"n": 6}, all=True, backend="sat")


def test_an_engine_that_is_known_to_err_proves_nothing_alone(monkeypatch):
    def give_up(*_):
        raise UnsuitableError("it gave up")

    monkeypatch.setattr(smt.SmtMethod, "run", give_up)
    spec = {"variables": {"a": "0..10000000000", "b": "0..10000000000"}, "constraints": ["a >= b + 5"], "minimize": "a"}
    result = solver.solve(spec)
    assert (result.status, result.objective, result.bound) == ("stopped", 5, 0) and "known to err" in result.reason
    assert solver.solve(spec, check="witness").status == "optimal"


@pytest.mark.parametrize(
    ("spec", "task"), [("hard-squares", "count"), ("chest-clinic", "probability"), ("wildcatter", "meu")]
)
def test_a_table_engine_that_miscalculates(spec, task, monkeypatch):
    honest = plain.PlainEngine._eliminate
    monkeypatch.setattr(
        plain.PlainEngine, "_eliminate", lambda *arguments: arguments[0]._semiring.array(honest(*arguments) + 1)
    )
    monkeypatch.setattr("solver.runtime.jit.seconds_to_load", lambda: 1e9)
    with pytest.raises(solver.CheckError, match=r"by numpy and .* by enumeration") as caught:
        solver.solve(SPECS / f"{spec}.yaml", task=task, data={"n": 4} if task == "count" else {})
    monkeypatch.undo()
    if task != "meu":
        assert solver.solve(yaml.safe_load(caught.value.spec)).status in ("solved", "unsatisfiable")


def test_the_result_says_only_what_was_checked():
    checks = {level: solver.solve(PAPER, check=level).check for level in ("witness", "sample", "full")}
    assert checks["witness"] == {
        "level": "witness",
        "witness": True,
        "confirmed": False,
        "clusters_checked": 0,
        "engines": [],
    }
    assert checks["sample"]["clusters_checked"] >= 1 and len(checks["sample"]["engines"]) >= 2
    assert checks["full"]["clusters_checked"] == solver.plan(PAPER).plan["clusters"]
    assert solver.solve(PAPER, task="count").check["witness"] is False


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        ("no_overlap([x, 1], [0, 5])", True),
        ("no_overlap([x, 1], [1, 5])", False),
        ("no_overlap([x, 1], [1, 1])", True),
        ("cumulative([x, 1], [2, 2], [2, 2], 3)", False),
        ("cumulative([x, 1], [2, 2], [2, 2], 3, present=[x == 0, true])", True),
        ("x == 2 or 1 // (x - 2) > 0", True),
        ("1 // (x - 2) > 0 or x == 2", False),
        ("[5, 6][x] > 0", False),
    ],
)
def test_the_witness_evaluator(constraint, holds):
    model = solver.load({"variables": {"x": "0..3"}, "constraints": [constraint]})
    if holds:
        assert Witness(model, model.evidence, [2]).values == [2]
    else:
        with pytest.raises(solver.CheckError):
            Witness(model, model.evidence, [2])
