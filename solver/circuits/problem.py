"""A circuit and its test vectors, by number: the inputs come first, and each gate follows those that feed it."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from solver.circuits.bitparallel import Logic, output, packed, unpacked
from solver.circuits.sites import with_sites_as_gates
from solver.model.circuit import Circuit, Log


class Explanation(NamedTuple):
    """Faulty sites, and a witness: the values of their outputs and of unobserved inputs, with a bit for each vector."""

    gates: tuple[int, ...]
    values: Mapping[int, int]


# The cached properties of a Problem that depend on its vectors.
_OF_VECTORS = ("unknowns", "most_unknowns", "unknown_bits", "is_determined", "healthy", "errors")
_FORMS = {  # the first three fields of a Logic
    "and": (False, False, False),
    "buf": (False, False, False),
    "nand": (False, False, True),
    "not": (False, False, True),
    "nor": (False, True, False),
    "or": (False, True, True),
    "xor": (True, False, False),
    "xnor": (True, False, True),
}


class Problem:
    """Every site is a gate here, and a gate that is no site has a prior of 0.

    Without scan the vectors are clock cycles, and `captures` ties each held state to a signal of the cycle before.
    """

    def __init__(self, written: Circuit) -> None:
        self.circuit = circuit = with_sites_as_gates(written)
        self.names = (*circuit.inputs, *_depth_first(circuit))
        self.numbers = numbers = {name: signal for signal, name in enumerate(self.names)}
        self.inputs = range(len(circuit.inputs))
        self.gates: dict[int, Logic] = {}
        self.priors: dict[int, float] = {}
        for gate, name in enumerate(self.names[len(self.inputs) :], len(self.inputs)):
            kind, inputs = circuit.gates[name]
            self.gates[gate] = Logic(*_FORMS[kind], tuple([numbers[source] for source in inputs]))
            self.priors[gate] = 0 if name in circuit.helpers else circuit.priors.get(name, circuit.prior)
        # For each further output of a cell, the first output, which stands for the site.
        self.owners = {numbers[name]: numbers[first] for name, first in circuit.siblings.items()}
        self.cells: dict[int, tuple[int, ...]] = {}  # the outputs of each site that has several
        for sibling, first in self.owners.items():
            self.cells[first] = (*self.cells.get(first, (first,)), sibling)
        pairs = zip(circuit.flip_flops, circuit.captures) if circuit.cycles else ()
        self.captures = {numbers[state]: numbers[data] for state, data in pairs}
        log = Log.of(circuit.observations)
        # For each signal that is ever observed, the vectors that see it and those that see a 1.
        self.observed = dict(sorted((numbers[name], column) for name, column in log.columns.items() if column[0]))
        if circuit.cycles == "zero" and log:
            self.observed |= dict.fromkeys(self.captures, (1, 0))
        self.width = len(log)  # the number of vectors
        self.is_stuck_at = circuit.fault_model == "stuck-at" and self.width > 1  # in one vector, both agree
        self.has_certain_fault = 1 in self.priors.values()
        self._fan_ins: dict[frozenset[int], list[int]] = {}

    @property
    def all_vectors(self) -> int:
        return (1 << self.width) - 1

    def outputs_of(self, sites: Iterable[int]) -> list[int]:
        return [gate for site in sites for gate in self.cells.get(site, (site,))]

    def vector(self, number: int) -> dict[int, int]:
        return {signal: high >> number & 1 for signal, (seen, high) in self.observed.items() if seen >> number & 1}

    def input_values(self) -> list[int]:
        """What the tester applied, with a bit for each vector. An unobserved input is 0."""
        return [self.observed.get(signal, (0, 0))[1] for signal in self.inputs]

    def fan_in(self, observed: Iterable[int]) -> list[int]:
        """The signals that bear on these, or on the next cycle, in order."""
        ends = frozenset([*observed, *self.captures.values(), *self.captures])
        if ends not in self._fan_ins:
            needed = set(ends)
            for gate, logic in reversed(self.gates.items()):
                if gate in needed:
                    needed.update(logic.inputs)
            self._fan_ins = {ends: sorted(needed)}
        return self._fan_ins[ends]

    @cached_property
    def unknowns(self) -> dict[int, int]:
        """For each input that matters where it is unobserved, those vectors."""
        all_vectors, observed = self.all_vectors, self.observed
        unseen = {s: mask for s in self.inputs if (mask := all_vectors ^ observed.get(s, (0, 0))[0])}
        if not any(self.readers[signal] or self.captures for signal in unseen):
            return {}
        needed = {signal: seen for signal, (seen, _) in observed.items()}
        needed |= dict.fromkeys([*self.captures, *self.captures.values()], all_vectors)
        for gate, logic in reversed(self.gates.items()):
            for source in logic.inputs if (mask := needed.pop(gate, 0)) else ():
                needed[source] = mask | needed[source] if source in needed else mask
        return {signal: mask for signal in unseen if (mask := unseen[signal] & needed.get(signal, 0))}

    @cached_property
    def most_unknowns(self) -> int:
        """The largest number of unknown inputs in one vector."""
        return int(unpacked(self.unknowns.values(), self.width).sum(axis=0).max(initial=0))

    @cached_property
    def unknown_bits(self) -> list[tuple[int, int, int]]:
        """Triples of an input, n, and the vectors whose n-th unknown input it is."""
        after, triples = [self.all_vectors] + [0] * self.most_unknowns, []  # after[n]: vectors with n unknowns so far
        for signal, vectors in self.unknowns.items():
            moved = [mask & vectors for mask in after]
            triples += [(signal, bit, mask) for bit, mask in enumerate(moved) if mask]
            after = [mask & ~vectors | arrived for mask, arrived in zip(after, [0, *moved])]
        return triples

    @cached_property
    def is_determined(self) -> bool:
        """One vector with known inputs. Every gate of a minimal diagnosis then flips, which settles every wire."""
        return self.width == 1 and not (self.unknowns or self.cells or self.captures)

    @cached_property
    def healthy(self) -> list[int]:
        """Each signal's value without faults, where the unobserved inputs are 0."""
        values, ones = self.input_values(), self.all_vectors
        for logic in self.gates.values():
            values.append(output(logic, values, ones))
        return values

    @cached_property
    def errors(self) -> dict[int, int]:
        """For each signal, the vectors in which it is observed to differ from its healthy value."""
        healthy = self.healthy
        return {s: wrong for s, (seen, high) in self.observed.items() if (wrong := healthy[s] & seen ^ high)}

    @cached_property
    def readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in self.names]
        for gate, logic in self.gates.items():
            for source in logic.inputs:
                readers[source].append(gate)
        return readers

    @cached_property
    def dominators(self) -> dict[int, int | None]:
        """For each gate that bears on an observation, the nearest gate on all its paths to one, if there is any."""
        dominators: dict[int, int | None] = {}
        ends, all_readers = {*self.observed, *self.captures.values()}, self.readers
        for gate in reversed(self.gates):
            if gate in ends:
                dominators[gate] = None
            elif readers := [reader for reader in all_readers[gate] if reader in dominators]:
                common: int | None = readers[0]
                for other in readers[1:]:
                    common = _common_dominator(dominators, common, other)
                dominators[gate] = common
        return dominators

    @cached_property
    def live_sites(self) -> list[int]:
        """The sites that bear on an observation."""
        return sorted(site for site in {self.owners.get(gate, gate) for gate in self.dominators} if self.priors[site])

    @cached_property
    def cones(self) -> dict[int, list[int]]:
        """Each site that no site dominates, with itself and the gates that it dominates, dominators first.

        A cell with several outputs is a cone by itself.
        """
        roots: dict[int | None, int] = {}
        cones: dict[int, list[int]] = {}
        for gate, dominator in self.dominators.items():
            if dominator in roots or self.is_plain_site(gate):
                roots[gate] = roots.get(dominator, gate)
                cones.setdefault(roots[gate], []).append(gate)
        cones |= {site: [site] for site in (self.live_sites if self.cells else ()) if site in self.cells}
        return dict(sorted(cones.items()))

    def is_plain_site(self, gate: int) -> bool:
        return self.priors[gate] > 0 and gate not in self.cells

    def sample(self, vectors: Sequence[int]) -> "Problem":
        """The problem with only these vectors, which may repeat."""
        other = self._copy(*_OF_VECTORS)
        seen, high = (packed(unpacked(side, self.width, vectors)) for side in zip(*self.observed.values(), (0, 0)))
        other.observed, other.width = dict(zip(self.observed, zip(seen, high))), len(vectors)
        return other

    def applying(self, inputs: Mapping[int, int], width: int) -> "Problem":
        """New vectors with these inputs, and the outputs of a healthy circuit."""
        other = self._copy(*_OF_VECTORS)
        other.width, other.is_stuck_at = width, False
        other.observed = {signal: (other.all_vectors, high) for signal, high in inputs.items()}
        other.observed |= {signal: (other.all_vectors, other.healthy[signal]) for signal in self.visible}
        return other

    @cached_property
    def visible(self) -> list[int]:
        """The gates that a test shows. The column of an output that is also an input is what was applied."""
        shown = (self.numbers[name] for name in self.circuit.outputs if f"{name} applied" not in self.numbers)
        return [gate for gate in shown if gate in self.gates]

    def keeping(self, vectors: Sequence[int]) -> "Problem":
        """The problem with nothing observed outside these vectors. Clock cycles keep their inputs."""
        if not self.captures:
            return self.sample(vectors)
        other, mask = self.sample(range(max(vectors) + 1)), sum(1 << vector for vector in vectors)
        other.observed = {
            signal: (seen, high) if signal in self.inputs else (seen & mask, high & mask)
            for signal, (seen, high) in other.observed.items()
        }
        return other

    def observing_only(self, gates: Collection[int]) -> "Problem":
        """The problem with no observed gates but these. No input may be unknown."""
        other = self._copy()
        other.observed = {s: column for s, column in self.observed.items() if s in gates or s in self.inputs}
        other.errors = {signal: wrong for signal, wrong in self.errors.items() if signal in gates}
        other.healthy = self.healthy
        return other

    def under_weak_faults(self) -> "Problem":
        other = self._copy()
        other.is_stuck_at, other.healthy = False, self.healthy
        return other

    def stuck(self, values: Mapping[int, int]) -> "Problem":
        """The problem with constants in the place of some gates, for an encoding."""
        other = self._copy("healthy", "errors")
        other.gates = self.gates | {gate: Logic(False, False, not value, ()) for gate, value in values.items()}
        other._fan_ins = {}
        return other

    def _copy(self, *stale: str) -> "Problem":
        """A shallow copy, without the cached properties that will be `stale`."""
        _ = self.readers  # computed now, so that all copies share it
        other = copy.copy(self)
        for name in stale:
            vars(other).pop(name, None)
        return other


def _depth_first(circuit: Circuit) -> list[str]:
    """The gates in post-order from the outputs, which keeps neighbours in the circuit together.

    RC2 then counts faults region by region, and that is several times faster than level by level.
    """
    order: list[str] = []
    entered, outputs = set(circuit.inputs), set(circuit.outputs)
    tops = [*(name for name in circuit.causal_order if name in outputs), *circuit.causal_order]
    stack = [(name, False) for name in reversed(tops)]
    while stack:
        name, ready = stack.pop()
        if ready:
            order.append(name)
        elif name not in entered:
            entered.add(name)
            stack += [(name, True), *[(source, False) for source in reversed(circuit.gates[name].inputs)]]
    return order


def _common_dominator(dominators: Mapping[int, int | None], a: int | None, b: int | None) -> int | None:
    while a is not None and b is not None and a != b:
        a, b = (dominators[a], b) if a < b else (a, dominators[b])
    return a if a == b else None
