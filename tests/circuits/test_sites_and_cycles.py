"""Inputs, pins, cells, clock cycles, scores and the next test, against a sum over all that could have happened."""

import itertools
import math
import random
from collections import defaultdict
from dataclasses import replace

import pytest

import solver
from solver.circuits import sequential
from solver.errors import Place
from solver.formats.components import Netlist
from solver.model.problem import Model


class Chip:
    """Components are truth tables. Some have two outputs, and are named by the first."""

    def __init__(self, seed, cycles=False):
        rng = self.rng = random.Random(seed)
        self.inputs = [f"i{n}" for n in range(rng.randint(2, 4 - cycles))]
        self.states = [f"q{n}" for n in range(rng.randint(1, 2) if cycles else rng.choice([0, 0, 1]))]
        self.cycles = cycles and rng.choice(["zero", "unknown"])
        self.model = rng.choice(["weak", "stuck-at"])
        self.kinds = rng.choice([["gates"], ["gates"], ["gates", "inputs"], ["pins"], ["gates", "inputs", "pins"]])
        self.cells, signals = {}, self.inputs + self.states
        for n in range(rng.randint(3, 4 if cycles or "pins" in self.kinds else 8)):
            sources = sorted(set(rng.choices(signals, range(2, len(signals) + 2), k=rng.choice([1, 2, 2, 3]))))
            outputs = [f"g{n}", f"h{n}"][: 1 + (rng.random() < 0.12)]
            self.cells[f"g{n}"] = sources, {name: self.table(len(sources)) for name in outputs}
            signals = signals + outputs
        nets = signals[len(self.inputs + self.states) :]
        read = {source for sources, _ in self.cells.values() for source in sources}
        self.captures = {state: rng.choice(nets) for state in self.states}
        self.outputs = [net for net in nets if rng.random() < (0.25 if net in read else 0.9)] or nets[-1:]
        self.visible = self.outputs + (self.states[:1] * rng.randrange(2) if cycles else list(self.captures.values()))
        self.sites = {}  # with the signals that each drives
        if "gates" in self.kinds:
            self.sites |= {name: list(tables) for name, (_, tables) in self.cells.items()}
        if "inputs" in self.kinds:
            self.sites |= {name: [name] for name in self.inputs + self.states}
        if "pins" in self.kinds:
            self.sites |= {
                f"{s}->{name}": [f"{s}->{name}"] for name, (sources, _) in self.cells.items() for s in sources
            }
        self.priors = {site: rng.choice([0.001, 0.04]) for site in self.sites if rng.random() < 0.2}
        self.rows = self.log()

    def table(self, width):
        """One that depends on its inputs; mostly a plain gate, since those make faults equivalent."""
        while True:
            ones = self.rng.sample(range(2**width), self.rng.choice([1, 1, 2**width - 1, 2 ** (width - 1)]))
            if len(ones) < 2**width:
                return {row: n in ones for n, row in enumerate(itertools.product((0, 1), repeat=width))}

    def log(self):
        rng, rows = self.rng, []
        broken = rng.sample(list(self.sites), min(len(self.sites), rng.choice([1, 2, 2, 3 - bool(self.cycles)])))
        forced, hidden = {s: rng.randrange(2) for site in broken for s in self.sites[site]}, rng.choice([0, 0, 0.15])
        state = {name: rng.randrange(2) * (self.cycles != "zero") for name in self.states}
        for _ in range(rng.choice([2, 4, 6] if self.cycles else [1, 3, 8, 12])):
            if self.model == "weak":
                forced = {signal: rng.randrange(2) for signal in forced}
            given = {name: rng.randrange(2) for name in self.inputs + self.states * (not self.cycles)}
            values = self.settle(state | given, forced)
            state = {name: values[data] for name, data in self.captures.items()}
            row = given | {name: values[name] for name in self.visible}
            rows.append({name: level for name, level in row.items() if rng.random() >= hidden})
        return rows

    def settle(self, given, forced):
        values = {name: forced.get(name, level) for name, level in given.items()}
        for cell, (sources, tables) in self.cells.items():
            row = tuple(forced.get(f"{source}->{cell}", values[source]) for source in sources)
            values |= {name: forced.get(name, int(table[row])) for name, table in tables.items()}
        return values

    def settings(self, sites):
        return every([signal for site in sites for signal in self.sites[site]])

    def likelihood(self, sites):
        settings = self.settings(sites)
        if self.model == "weak":
            return self.chance(settings)
        return sum(self.chance([forced]) for forced in settings) / len(settings)

    def chance(self, settings):
        """Of the log, if the faulty signals take any of the settings in each row."""
        held = self.states if self.cycles else []
        starts = every(held)[: 1 if self.cycles == "zero" else None]
        weights = {tuple(state.values()): 1 / len(starts) for state in starts}
        applied = [name for name in self.inputs + self.states if name not in held]
        for row in self.rows:
            after, unseen = defaultdict(float), every([name for name in applied if name not in row])
            for (state, weight), forced, free in itertools.product(weights.items(), settings, unseen):
                given = {name: row[name] for name in applied if name in row} | free | dict(zip(held, state))
                values = self.settle(given, forced)
                if all(values[name] == level for name, level in row.items() if name not in applied):
                    after[tuple(values[self.captures[name]] for name in held)] += weight / len(settings) / len(unseen)
            if not (weights := after):
                break
        return sum(weights.values())

    def joint(self, sites):
        priors = {site: self.priors.get(site, 0.01) for site in self.sites}
        return self.likelihood(sites) * math.prod(p if site in sites else 1 - p for site, p in priors.items())

    def smallest(self):
        for size in range(4):
            if found := {frozenset(s): p for s in itertools.combinations(self.sites, size) if (p := self.joint(s))}:
                return found
        raise AssertionError("the injected faults explain the log")

    def solve(self, **options):
        netlist, place = Netlist(), Place("chip")
        netlist.inputs = [(name, place) for name in self.inputs]
        netlist.outputs = [(name, place) for name in self.outputs]
        netlist.flip_flops = [(state, data, place) for state, data in self.captures.items()]
        for cell, (sources, tables) in self.cells.items():
            for name, table in tables.items():
                value = sum(table.values()) <= len(table) / 2
                netlist.cover(name, sources, ["".join(map(str, r)) for r in table if table[r] == value], value, place)
            netlist.siblings |= dict.fromkeys(list(tables)[1:], cell)
        model = Model(circuit=replace(netlist.circuit(), priors=self.priors))
        rows = [dict.fromkeys(self.states + list(self.captures.values()), "x") | row for row in self.rows]
        options |= {"cycles": True, "initial": self.cycles} if self.cycles else {}
        return solver.solve(model, observations=rows, fault_model=self.model, sites=self.kinds, **options)


def every(names):
    return [dict(zip(names, bits)) for bits in itertools.product((0, 1), repeat=len(names))]


def check(chip, **options):
    expected = chip.smallest()
    total = sum(expected.values())
    shares = {s: sum(p for sites, p in expected.items() if s in sites) / total for s in set().union(*expected)}
    one, listed = chip.solve(**options), chip.solve(all=True, **options)
    assert frozenset(one.diagnoses[0]) in expected
    assert sorted(map(sorted, listed.diagnoses)) == sorted(map(sorted, expected))
    for result in (one, listed):
        scores = {site: group["score"] for group in result.suspects for site in group["gates"]}
        assert result.suspects_complete and scores == pytest.approx(shares, rel=1e-9, abs=0)
    for stuck in listed.stuck_at or ():
        assert chip.chance([stuck])


@pytest.mark.parametrize("seed", range(150))
def test_sites_and_scores(seed):
    check(Chip(seed), check="witness")


@pytest.mark.parametrize("seed", range(40))
def test_cycles(seed):
    check(Chip(seed, cycles=True), check="witness")


@pytest.mark.parametrize("machines", [0, 8])
@pytest.mark.parametrize("seed", range(8))
def test_cycles_with_too_many_states_to_simulate(seed, machines, monkeypatch):
    monkeypatch.setattr(sequential, "_MOST_MACHINES", machines)
    check(Chip(seed, cycles=True), check="witness")


@pytest.mark.parametrize("cycles", [False, True])
@pytest.mark.parametrize(("seed", "backend"), list(enumerate(["sat", "cutset", "cutset", "z3"], 200)))
def test_other_engines(seed, backend, cycles):
    check(Chip(seed, cycles), backend=backend, check="witness")


def check_sums(chip):
    sets = [s for size in range(len(chip.sites) + 1) for s in itertools.combinations(chip.sites, size)]
    joint = {frozenset(sites): chip.joint(sites) for sites in sets}
    total, result = sum(joint.values()), chip.solve(task="marginals", check="witness")
    expected = {site: sum(p for sites, p in joint.items() if site in sites) / total for site in chip.sites}
    assert result.fault_probabilities == pytest.approx(expected)
    assert result.log10_probability == pytest.approx(math.log10(total))
    result = chip.solve(task="mpe", check="witness")
    assert joint[frozenset(result.diagnoses[0])] == pytest.approx(max(joint.values()), rel=1e-6, abs=0)
    assert result.log10_probability == pytest.approx(math.log10(max(joint.values())))


@pytest.mark.parametrize("cycles", [False, True])
def test_posteriors_and_the_most_probable(cycles):
    chips = (chip for seed in itertools.count(300) if len((chip := Chip(seed, cycles)).sites) < 6)
    for chip in itertools.islice(chips, 8):
        check_sums(chip)


def check_next_vector(chip):
    """If there is no next vector, all the diagnoses behave alike on every vector."""
    expected, vector = chip.smallest(), chip.solve(task="distinguish", check="witness").next_vector
    fitting = [[f] for sites in expected for f in chip.settings(sites) if chip.model != "weak" and chip.chance([f])]

    def behaviours(given):
        shown = [[chip.settle(given, f) for f in settings] for settings in fitting or map(chip.settings, expected)]
        return {frozenset(tuple(values[name] for name in chip.visible) for values in each) for each in shown}

    if vector:
        assert list(vector) == chip.inputs + chip.states and len(behaviours(vector)) > 1
    elif len(expected) <= 32:
        assert all(len(behaviours(given)) == 1 for given in every(chip.inputs + chip.states))


@pytest.mark.parametrize("seed", range(400, 430))
def test_the_next_vector_makes_the_suspects_differ(seed):
    check_next_vector(Chip(seed))
