"""Logs of many vectors on circuits too large to enumerate: simulation against search, and what the user is told."""

import random

import pytest

import solver
from solver.circuits import hitting_sets, smallest, tracing
from solver.driver import thresholds

KINDS = {"and": lambda a, b: a & b, "or": lambda a, b: a | b, "nand": lambda a, b: 1 - (a & b), "xor": int.__xor__}


def chip(seed, vectors, stuck, copies=1, size=40):
    """Separate copies of a random circuit. `stuck` gives the forced gates, inputs and pins of each, from the gates."""
    rng, gates, inputs = random.Random(seed), {}, [f"i{n}" for n in range(8)]
    for n in range(size):
        gates[f"g{n}"] = rng.choice(list(KINDS)), *rng.sample([*inputs, *gates][-14:], 2)
    outputs = [gate for gate in gates if not any(gate in reads for reads in gates.values()) or rng.random() < 0.2]
    forced, rows = stuck(rng, gates), [{} for _ in range(vectors)]
    prefixes = [f"c{copy}" * (copies > 1) for copy in range(copies)]
    for prefix, row in ((prefix, row) for row in rows for prefix in prefixes):
        given = {name: rng.randrange(2) for name in inputs}
        values = {name: forced.get(name, level) for name, level in given.items()}
        for name, (kind, *sources) in gates.items():
            values[name] = forced.get(name, KINDS[kind](*(forced.get(f"{s}->{name}", values[s]) for s in sources)))
        row |= {prefix + name: level for name, level in (given | {name: values[name] for name in outputs}).items()}
    circuit = {
        "inputs": [p + name for p in prefixes for name in inputs],
        "outputs": [p + name for p in prefixes for name in outputs],
        "gates": {p + name: f"{kind}({p}{a}, {p}{b})" for p in prefixes for name, (kind, a, b) in gates.items()},
    }
    return solver.load({"circuit": circuit}), rows


def some(count):
    return lambda rng, gates: {gate: rng.randrange(2) for gate in rng.sample(list(gates), count)}


def scores(result):
    assert result.suspects_complete
    return {site: group["score"] for group in result.suspects for site in group["gates"]}


def compare(seed):
    model, rows = chip(seed, 100, some(3))
    options = {"observations": rows, "fault_model": ["weak", "stuck-at"][seed % 2], "check": "witness", "all": True}
    simulated, searched = solver.solve(model, **options), solver.solve(model, backend="sat", **options)
    assert sorted(simulated.diagnoses) == sorted(searched.diagnoses)
    assert scores(simulated) == pytest.approx(scores(searched), rel=1e-9, abs=0)
    return simulated


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that the machine's speed decides nothing."""
    monkeypatch.setattr(thresholds, "SIMULATION_SECONDS", 60)
    monkeypatch.setattr(thresholds, "LONGEST_HEAD_START", 60)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("compiled", [False, True])
def test_simulation_agrees_with_search(seed, compiled, monkeypatch):
    monkeypatch.setattr(tracing.FlatCircuit, "compiles", lambda self, budget: compiled)
    assert compare(seed).plan["backends"] == {"simulation": 1}


@pytest.mark.parametrize("seed", [0, 3, 4, 5])
def test_vectors_outside_the_sample_count(seed, monkeypatch):
    monkeypatch.setattr(tracing, "MOST_TRACES", 1)
    monkeypatch.setattr(tracing, "_PASSING_VECTORS", 1)
    compare(seed)


@pytest.mark.parametrize("fault_model", ["weak", "stuck-at"])
def test_independent_faults_are_not_listed_in_every_combination(fault_model):
    model, rows = chip(3, 80, some(1), copies=30)
    result = solver.solve(model, observations=rows, fault_model=fault_model)
    assert result.objective == 30 and len(scores(result)) >= 60
    for copy in range(30):
        assert sum(p for site, p in scores(result).items() if site.startswith(f"c{copy}g")) == pytest.approx(1)


def test_the_full_check_does_not_share_a_false_conflict(monkeypatch):
    honest = hitting_sets._FaultNumbers.conflicts
    monkeypatch.setattr(hitting_sets._FaultNumbers, "conflicts", lambda *given: [c & ~(c & -c) for c in honest(*given)])
    gates = {"g": "not(a)", "y": "buf(g)", "z": "buf(g)"}
    spec = {"circuit": {"inputs": ["a"], "outputs": ["y", "z"], "gates": gates}}
    rows = [{"a": 0, "y": 0, "z": 0}] * 5
    assert solver.solve(spec, observations=rows, check="witness").objective == 2
    result = solver.solve(spec, observations=rows, check="full")
    assert result.diagnoses == [["g"]] and "without simulation" in result.notes[0]


def test_a_partial_list_says_so(monkeypatch):
    monkeypatch.setattr(thresholds, "suspects_seconds", lambda *_: 0)
    model, rows = chip(0, 100, some(2))
    result = solver.solve(model, observations=rows)
    assert result.suspects_complete is False and "partial" in repr(result) and "--all" in repr(result)
    assert solver.solve(model, observations=rows, all=True).suspects_complete


def test_an_input_that_explains_several_gates_is_named():
    model, rows = chip(0, 100, lambda rng, gates: {"i7": 1})
    result = solver.solve(model, observations=rows)
    assert result.objective > 1 and "--sites gates,inputs" in result.notes[0]
    assert solver.solve(model, observations=rows, sites="gates,inputs").diagnoses == [["i7"]]


def test_a_pin_that_no_stuck_gate_explains_is_named():
    def pin(rng, gates):
        return next({f"{a}->{name}": 0} for name, (kind, a, _) in gates.items() if kind == "xor")

    model, rows = chip(0, 100, pin)
    result = solver.solve(model, observations=rows, fault_model="stuck-at")
    assert result.status != "optimal" and "--sites gates,pins" in result.notes[0]


def test_a_slow_proof_gives_way_to_advice(monkeypatch):
    honest = smallest.Smallest.one

    def slow(self, seconds):
        self.progress.raise_bound("test", 2)
        return honest(self, 0)

    monkeypatch.setattr(smallest.Smallest, "one", slow)
    model, rows = chip(0, 100, lambda rng, gates: {"i7": 1})
    result = solver.solve(model, observations=rows)
    assert result.status == "stopped" and "--time-limit" in result.reason and "i7" in result.notes[0]


def test_marginals_out_of_reach_point_to_the_suspects():
    model, rows = chip(0, 100, some(1), size=300)
    result = solver.solve(model, observations=rows, task="marginals")
    assert result.status == "stopped" and "out of reach" in result.reason and "suspects" in result.reason


def test_search_finds_a_test_that_random_vectors_miss():
    inputs = [f"i{n}" for n in range(40)]
    gates = {"rare": f"and({', '.join(inputs)})", "low": "not(a)", "y": "or(low, rare)"}
    spec = {"circuit": {"inputs": ["a", *inputs], "outputs": ["y"], "gates": gates}}
    rows = [dict.fromkeys(inputs, 0) | {"a": a, "y": 0} for a in (0, 1)]
    result = solver.solve(spec, observations=rows, fault_model="stuck-at", task="distinguish")
    assert all(result.next_vector[name] for name in inputs)
