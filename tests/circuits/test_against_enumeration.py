"""Every task on random small circuits, against a sum over all fault sets, stuck values and unobserved inputs."""

import itertools
import math
import random

import pytest

import solver
from solver.circuits import likelihood, search, smallest

FUNCTIONS = {
    "and": all,
    "or": any,
    "nand": lambda bits: not all(bits),
    "nor": lambda bits: not any(bits),
    "xor": lambda bits: sum(bits) % 2,
    "xnor": lambda bits: 1 - sum(bits) % 2,
    "buf": lambda bits: bits[0],
    "not": lambda bits: not bits[0],
}


class Case:
    def __init__(self, seed):
        rng = random.Random(seed)
        self.inputs = [f"i{n}" for n in range(rng.randint(1, 4))]
        self.gates = {}
        for n in range(rng.randint(2, 7)):
            kind, signals = rng.choice(list(FUNCTIONS)), [*self.inputs, *self.gates]
            count = 1 if kind in ("buf", "not") else rng.choice([1, 2, 2, 2, 2, 3, 7])
            self.gates[f"g{n}"] = kind, rng.choices(signals, range(1, len(signals) + 1), k=count)
        read = {source for _, sources in self.gates.values() for source in sources}
        self.outputs = [gate for gate in self.gates if rng.random() < (0.2 if gate in read else 0.9)] or ["g1"]
        self.model = rng.choice(["weak", "stuck-at"])
        self.prior = rng.choice([0.01, 0.01, 0.01, 0.3, 0.8])
        choices = rng.choice([[], [], [0.001, 0.05, 0.4], [0, 0, 0.2, 0.5, 0.9, 1]])
        self.priors = {gate: rng.choice(choices) for gate in self.gates if choices and rng.random() < 0.5}
        broken = {gate: rng.randrange(2) for gate in rng.sample(list(self.gates), rng.randint(0, 2))}
        hidden, probed, noise = rng.choice([0, 0, 0.3]), rng.choice([0, 0, 0.2]), rng.choice([0, 0.1, 0.4])
        self.vectors = []
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            values = self.simulate({name: rng.randrange(2) for name in self.inputs}, broken)
            seen = [s for s in values if rng.random() < (1 - hidden if s in (*self.inputs, *self.outputs) else probed)]
            self.vectors.append({s: values[s] ^ (s in self.gates and rng.random() < noise) for s in seen})
        sets = [s for size in range(len(self.gates) + 1) for s in itertools.combinations(self.gates, size)]
        self.joint = {frozenset(s): p for s in sets if (p := self.probability(s, self.vectors))}

    def spec(self):
        gates = {name: f"{kind}({', '.join(sources)})" for name, (kind, sources) in reversed(self.gates.items())}
        return {
            "circuit": {"inputs": self.inputs, "outputs": self.outputs, "gates": gates},
            "observations": self.vectors,
            "faults": {"model": self.model, "prior": self.prior, "priors": self.priors},
        }

    def simulate(self, inputs, forced):
        values = dict(inputs)
        for name, (kind, sources) in self.gates.items():
            values[name] = forced[name] if name in forced else int(FUNCTIONS[kind]([values[s] for s in sources]))
        return values

    def fit(self, vector, forced):
        """The share of the unobserved inputs' values under which the vector is met."""
        rows = list(itertools.product(*[[vector[name]] if name in vector else [0, 1] for name in self.inputs]))
        return sum(vector.items() <= self.simulate(zip(self.inputs, row), forced).items() for row in rows) / len(rows)

    def probability(self, faulty, vectors):
        priors = {gate: self.priors.get(gate, self.prior) for gate in self.gates}
        prior = math.prod(p if gate in faulty else 1 - p for gate, p in priors.items())
        settings = [dict(zip(faulty, bits)) for bits in itertools.product([0, 1], repeat=len(faulty))]
        fits = [[self.fit(vector, forced) for forced in settings] for vector in vectors if prior]
        if self.model == "weak":
            return prior * math.prod(sum(row) / len(settings) for row in fits)
        return prior * sum(map(math.prod, zip(*fits))) / len(settings)

    def is_possible(self, numbers):
        sets = (s for size in range(len(self.gates) + 1) for s in itertools.combinations(self.gates, size))
        return not numbers or any(self.probability(s, [self.vectors[n] for n in numbers]) for s in sets)


def listed(case, result):
    sets = [frozenset(gates) for gates in result.diagnoses]
    assert len(set(sets)) == len(sets)
    assert result.check["witness"]
    if case.model == "stuck-at":
        assert [set(stuck) for stuck in result.stuck_at] == sets
        assert all(case.fit(vector, stuck) for stuck in result.stuck_at for vector in case.vectors)
    return sets


def check_impossible(case, solve, tasks):
    for task in tasks:
        result = solve(task=task)
        assert result.status == "unsatisfiable"
        numbers = [int(name[len("observations[") : -1]) for name in result.conflict]
        assert not case.is_possible(numbers)
        assert all(case.is_possible([m for m in numbers if m != n]) for n in numbers)
    assert solve(task="count").count == "0"


def check_smallest(case, solve):
    sizes = sorted(map(len, case.joint))
    expected = {gates for gates in case.joint if len(gates) == sizes[0]}
    one, every, count = solve(), solve(all=True), solve(task="count")
    assert (one.status, one.objective, every.objective, count.objective) == ("optimal", *[sizes[0]] * 3)
    (found,) = listed(case, one)
    assert found in expected
    assert set(listed(case, every)) == expected
    assert every.count == count.count == str(len(expected))
    total = sum(case.joint[gates] for gates in expected)
    shares = {g: sum(case.joint[gates] for gates in expected if g in gates) / total for g in set().union(*expected)}
    for result in (one, every):
        assert result.suspects_complete
        scores = [(gate, group["score"]) for group in result.suspects for gate in group["gates"]]
        assert len(scores) == len(shares) and dict(scores) == pytest.approx(shares, rel=1e-9, abs=0)
        assert [score for _, score in scores] == sorted(dict(scores).values(), reverse=True)
        for group, gates in itertools.product(result.suspects, expected):
            for old, new in itertools.product(gates.intersection(group["gates"]), set(group["gates"]) - gates):
                assert case.joint[gates - {old} | {new}] == pytest.approx(case.joint[gates])
    top = listed(case, solve(top=4))
    assert set(top) <= case.joint.keys()
    assert list(map(len, top)) == sizes[:4]


def check_likeliest(case, solve):
    best = sorted(case.joint.values(), reverse=True)
    one = solve(task="mpe")
    assert [case.joint[gates] for gates in listed(case, one)] == pytest.approx(best[:1])
    assert one.log10_probability == pytest.approx(math.log10(best[0]))
    ties = {gates for gates, p in case.joint.items() if math.isclose(p, best[0])}
    assert set(listed(case, solve(task="mpe", all=True))) == ties
    top = [case.joint[gates] for gates in listed(case, solve(task="mpe", top=3))]
    assert top == pytest.approx(best[:3], rel=1e-6, abs=0)


def check_posteriors(case, solve):
    total, result = sum(case.joint.values()), solve(task="marginals")
    assert result.log10_probability == pytest.approx(math.log10(total))
    assert solve(task="probability").log10_probability == pytest.approx(math.log10(total))
    expected = {gate: sum(p for gates, p in case.joint.items() if gate in gates) / total for gate in case.gates}
    assert result.fault_probabilities == pytest.approx(expected)
    if probe := result.probe:
        vectors = [v | {probe["signal"]: 1} if n == probe["vector"] else v for n, v in enumerate(case.vectors)]
        high = sum(case.probability(gates, vectors) for gates in case.joint) / total
        assert probe["bits"] == pytest.approx(-high * math.log2(high) - (1 - high) * math.log2(1 - high))


def check(seed, **options):
    case = Case(seed)
    model = solver.load(case.spec())
    sums = options.get("backend", "auto") in ("auto", "cutset", "cycle-cutset")

    def solve(**more):
        return solver.solve(model, **options, **more)

    if not case.joint:
        return check_impossible(case, solve, ["diagnose", "mpe", *["marginals", "probability"] * sums])
    check_smallest(case, solve)
    check_likeliest(case, solve)
    if sums:
        check_posteriors(case, solve)


@pytest.mark.parametrize("seed", range(40))
def test_default_options(seed):
    check(seed)


@pytest.mark.parametrize("seed", range(40, 64))
def test_tables_under_a_bound(seed):
    check(seed, backend=["cutset", "cycle-cutset"][seed % 2], space=[2, 3, 5][seed % 3])


@pytest.mark.parametrize("seed", range(64, 80))
def test_search(seed):
    check(seed, backend="sat", check="witness")


@pytest.mark.parametrize(("seed", "options"), [(81, {"backend": "cp-sat"}), (82, {"check": "full", "space": 0})])
def test_other_engines(seed, options):
    check(seed, **options)


@pytest.mark.parametrize("seed", range(84, 90))
def test_faults_too_many_to_simulate(seed, monkeypatch):
    for module in (search, smallest, likelihood):
        monkeypatch.setattr(module, "can_simulate", lambda problem, gates, budget: gates < 1)
    check(seed, backend="sat", check="witness")


def test_a_conflict_that_a_prior_of_one_causes():
    assert 1 in Case(1214).priors.values()
    check(1214)
