"""What enumeration cannot show: refusals, limits, reports, the verifier, and circuits too large to enumerate."""

import math
from pathlib import Path

import pytest

import solver
from solver.circuits import search, smallest
from solver.circuits.verify import Claim, Verifier
from solver.errors import CheckError, InputError, Stopped

SPECS = Path(__file__).parents[2] / "specs"
ADDER, ALU = SPECS / "adder.yaml", SPECS / "alu.yaml"


def chains(count, length):
    """Separate chains of buffers, each with a wrong output: a diagnosis takes one gate from each."""
    gates = {f"g{c}_{n}": f"buf({f'g{c}_{n - 1}' if n else 'a'})" for c in range(count) for n in range(length)}
    outputs = [f"g{c}_{length - 1}" for c in range(count)]
    vector = {"a": 0} | dict.fromkeys(outputs, 1)
    return {"circuit": {"inputs": ["a"], "outputs": outputs, "gates": gates}, "observations": [vector]}


@pytest.mark.parametrize("backend", ["auto", "cutset", "sat"])
def test_a_count_beyond_doubles_is_exact(backend):
    result = solver.solve(chains(45, 3), task="count", backend=backend)
    assert (result.objective, result.count) == (45, str(3**45))


def test_a_long_list_is_lazy():
    assert len(next(solver.solutions(chains(45, 3)))["diagnosis"]) == 45


def test_the_most_probable_of_many_faults():
    result = solver.solve(chains(20, 3) | {"faults": {"priors": {"g0_1": 0.05}}}, task="mpe")
    assert "g0_1" in result.diagnoses[0]
    assert result.log10_probability == pytest.approx(math.log10(0.025 * 0.005**19 * 0.99**40))


def test_a_very_wide_gate():
    inputs = [f"i{n}" for n in range(200)]
    circuit = {"inputs": inputs, "outputs": ["y"], "gates": {"y": f"xor({', '.join(inputs)})"}}
    result = solver.solve({"circuit": circuit, "observations": [{"y": 1}]}, task="marginals", space=3)
    assert result.log10_probability == pytest.approx(math.log10(0.5))
    assert result.fault_probabilities == pytest.approx({"y": 0.01})


def test_failures_and_suspects():
    result = solver.solve(ADDER, all=True)
    assert result.failing_outputs[:4] == [["sum3", "sum5"], ["sum3"], ["sum5"], []]
    groups = [(set(group["gates"]), group["score"]) for group in result.suspects]
    assert groups == [({"half5"}, 1), ({"both2", "ripple2", "carry3"}, 1 / 3)]


def test_an_output_that_an_unobserved_input_decides_does_not_fail():
    circuit = {"inputs": ["a", "b"], "outputs": ["y"], "gates": {"y": "and(a, b)"}}
    result = solver.solve({"circuit": circuit, "observations": [{"a": 1, "y": 1}, {"a": 0, "y": 1}]})
    assert result.failing_outputs == [[], ["y"]]


def test_full_scan_is_noted(tmp_path):
    (path := tmp_path / "toggle.bench").write_text("INPUT(a)\nOUTPUT(d)\nq = DFF(d)\nd = XOR(a, q)\n")
    result = solver.solve(path, observations=[{"a": 1, "q": 1, "d": 1}])
    assert result.diagnoses == [["d"]]
    assert "full scan" in result.notes[0]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (ADDER, {"task": "sample"}, "no task 'sample'"),
        (ADDER, {"task": "count", "all": True}, "lists nothing"),
        (ADDER, {"task": "marginals", "backend": "sat"}, "backend sat"),
        (SPECS / "adder.bench", {}, "--observations"),
    ],
)
def test_refusals(source, options, words):
    with pytest.raises(InputError, match=words):
        solver.solve(source, **options)


@pytest.mark.parametrize("task", ["diagnose", "count", "mpe", "marginals", "probability"])
@pytest.mark.parametrize("source", [ADDER, SPECS / "multiplier.yaml", SPECS / "adder.bench"])
def test_a_plan_solves_nothing(source, task):
    result = solver.plan(source, task=task, space=6)
    assert (result.status, result.diagnoses, result.count) == ("planned", None, None)
    assert result.plan["clusters"]
    assert result.plan["max_separator"] <= 6


@pytest.fixture
def by_search(monkeypatch):
    """Search answers, even where a busy machine would let tables overtake it."""
    monkeypatch.setattr("solver.driver.thresholds.CIRCUIT_HEAD_START", 60)
    monkeypatch.setattr(smallest.Smallest, "simulator", None)


def test_a_stopped_run_has_a_verified_diagnosis_and_a_bound(monkeypatch, by_search):
    def stop(*_):
        raise Stopped("the time limit")

    monkeypatch.setattr(search.LazySearch, "_candidates", stop)
    result = solver.solve(ALU)
    assert result.status == "stopped"
    assert 1 <= result.bound <= 2 <= result.objective == len(result.diagnoses[0])
    assert result.check["witness"]


def test_the_full_check_catches_a_diagnosis_that_is_not_smallest(monkeypatch, by_search):
    honest = search.LazySearch._cheapest

    def wasteful(self, limit, slack):
        return ((cost + (self.name == "sat"), found) for cost, found in honest(self, limit, slack))

    assert len(solver.solve(ALU, check="full").check["engines"]) == 2
    monkeypatch.setattr(search.LazySearch, "_cheapest", wasteful)
    with pytest.raises(CheckError, match="by sat no solution is better"):
        solver.solve(ALU, check="full", backend="sat")
    mended = solver.solve(ALU, check="full")
    assert mended.objective == 2 and "without sat" in mended.notes[0]


def test_a_wrong_diagnosis_is_never_reported(monkeypatch):
    honest = smallest.Smallest.one
    monkeypatch.setattr(
        smallest.Smallest, "one", lambda *given: (found := honest(*given))._replace(gates=found.gates[1:])
    )
    with pytest.raises(CheckError, match="wrong in vector"):
        solver.solve(ALU)


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (Claim(["both2"], {"both2": 0xFFF}), "wrong in vector"),
        (Claim(["both2", "half5"], {"both2": 0xFFF, "half5": 0xFFF}), "wrong in vector"),
        (Claim(["both2", "half5"], {"both2": 0xFFE, "half5": 0}), "not stuck"),
        (Claim(["both2", "half5", "a0"], {"both2": 0xFFF, "half5": 0, "a0": 0}), "not a set of gates"),
    ],
)
def test_the_verifier_finds_one_false_claim_among_true_ones(claim, words):
    verifier, true = Verifier(solver.load(ADDER).circuit), Claim(["both2", "half5"], {"both2": 0xFFF, "half5": 0})
    verifier.verify([true, true])
    with pytest.raises(CheckError, match=words):
        verifier.verify([true, claim, true])
