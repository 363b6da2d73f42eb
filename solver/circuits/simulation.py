"""Bit-parallel fault simulation under scan. Only the gates that a fault reaches are evaluated again."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from solver.circuits.bitparallel import bits_of, output, unpacked
from solver.circuits.problem import Explanation, Problem
from solver.runtime.budget import Budget
from solver.runtime.memory import MB

_MOST_FREE_SIGNALS = 16
_MOST_BYTES = 200 * MB
_MOST_COUNTED_ERRORS = 12
_USUAL_REACH = 10_000  # gates behind a few faults


def fits(signals: int, patterns: int, budget: Budget) -> bool:
    """Whether there is memory for so many patterns of so many signals."""
    size = patterns * signals // 7
    return size < MB or size < min(_MOST_BYTES, budget.free_bytes() // 4)


def can_simulate(problem: Problem, gates: int, budget: Budget) -> bool:
    """Whether a FaultSimulation is small enough, if the faulty sites have so many outputs in all."""
    free, reach = gates + problem.most_unknowns, len(problem.names)
    reach = reach if problem.unknowns else min(reach, _USUAL_REACH)
    return not problem.captures and free <= _MOST_FREE_SIGNALS and fits(reach, problem.width << free, budget)


class _Values(dict[int, int]):
    """A signal that no fault has reached has its healthy value, in every block."""

    def __init__(self, healthy: Sequence[int], shifts: Sequence[int]) -> None:
        self._healthy, self._shifts = healthy, shifts

    def __missing__(self, signal: int) -> int:
        value = self._healthy[signal]
        for shift in self._shifts:
            value |= value << shift
        self[signal] = value
        return value


class FaultSimulation:
    """Simulates every vector, under every behaviour of some faulty sites and every value of its unobserved inputs.

    The patterns come in blocks, and a block has one pattern for each vector. The low bits of a block's number give the
    values of the unobserved inputs. Each high bit belongs to an output of a faulty site: it gives the stuck value, or
    under the weak model whether the output is flipped. If the outputs' values in each vector are `forced`, there are no
    high bits.

    `valid` is the mask of the patterns that agree with the observations, and `errors` has, for each observed signal,
    those in which it does not.
    """

    def __init__(self, problem: Problem, sites: Sequence[int], forced: Mapping[int, int] | None = None) -> None:
        self.problem, self.gates, self.outputs = problem, tuple(sites), problem.outputs_of(sites)
        self._width, self._input_bits = problem.width, problem.most_unknowns
        self._bits = self._input_bits + (len(self.outputs) if forced is None else 0)
        self._shifts = [self._width << bit for bit in range(self._bits)]
        self.ones = (1 << (self._width << self._bits)) - 1
        # For each bit of a block's number, the patterns in which it is 1.
        counters = [self._spread(((1 << run) - 1) << run, bit + 1) for bit, run in enumerate(self._shifts)]
        self._set: dict[int, int] = {}  # faulty outputs that ignore their inputs, with their values
        self._flipped: dict[int, int] = {}  # the other faulty outputs, with the patterns in which they are inverted
        if forced is None:
            behaviours = self._set if problem.is_stuck_at else self._flipped
            behaviours.update(zip(self.outputs, counters[self._input_bits :]))
        else:
            self._set = {gate: self._spread(forced[gate]) for gate in self.outputs}
        self.values = values = _Values(problem.healthy, self._shifts)
        inputs: dict[int, int] = {}
        for signal, bit, vectors in problem.unknown_bits:
            inputs[signal] = inputs.get(signal, values[signal]) | counters[bit] & self._spread(vectors)
        self.errors = self._errors(self._propagate(inputs | self._set, self._flipped))
        self.valid = self.ones ^ reduce(or_, self.errors.values(), 0)

    def _spread(self, mask: int, first_bit: int = 0) -> int:
        """The first 2**first_bit blocks, repeated in all the others."""
        for shift in self._shifts[first_bit:]:
            mask |= mask << shift
        return mask

    def _propagate(self, given: Mapping[int, int], stale: Iterable[int] = (), end: float = math.inf) -> dict[int, int]:
        """Set some signals, and evaluate what they reach before the gate `end`. Returns the values that it replaced."""
        values, gates, readers, ones = self.values, self.problem.gates, self.problem.readers, self.ones
        flipped, push, pop = self._flipped, heapq.heappush, heapq.heappop
        before = {signal: values[signal] for signal in given}
        values.update(given)
        queued = {*stale, *(reader for signal in given for reader in readers[signal])}.difference(given, self._set)
        queue = sorted(queued)
        queued.update(given, self._set)
        while queue and (gate := pop(queue)) < end:
            value = output(gates[gate], values, ones)
            if gate in flipped:
                value ^= flipped[gate]
            if value != (old := values[gate]):
                before[gate], values[gate] = old, value
                for reader in readers[gate]:
                    if reader not in queued:
                        queued.add(reader)
                        push(queue, reader)
        return before

    def _errors(self, before: Mapping[int, int]) -> dict[int, int]:
        """The patterns in which each observed signal is wrong, now that some no longer have their healthy values."""
        observed = self.problem.observed
        errors = {signal: self._spread(wrong) for signal, wrong in self.problem.errors.items()}
        for signal in before.keys() & observed.keys():
            difference = before[signal] ^ self.values[signal]
            errors[signal] = errors.get(signal, 0) ^ difference & self._spread(observed[signal][0])
        return {signal: wrong for signal, wrong in errors.items() if wrong}

    def _vectors(self, mask: int, bits: int | None = None) -> int:
        """The vectors that have one of these patterns, which lie in the first 2**bits blocks."""
        for run in reversed(self._shifts[:bits]):
            mask = mask >> run | mask & (1 << run) - 1
        return mask

    def covers(self, mask: int) -> bool:
        """Whether every vector has one of these patterns."""
        return self._vectors(mask).bit_count() == self._width

    @property
    def unexplained(self) -> int:
        return self._vectors(self.valid) ^ self.problem.all_vectors

    def _by_errors(self, mask: int) -> list[int]:
        """Of these patterns, those with no wrong signal, those with at most one, and so on; and last, all."""
        over = [mask] + [0] * _MOST_COUNTED_ERRORS
        for wrong in self.errors.values():
            over[1:] = [enough | one_short & wrong for one_short, enough in pairwise(over)]
        return [*(mask ^ level for level in over[1:]), mask]

    def worst_vector(self, stuck: Mapping[int, int]) -> int:
        """The vector whose best pattern has the most wrong signals; under stuck-at faults, with these values."""
        mask, all_vectors = self.ones, self.problem.all_vectors
        for gate in self.outputs if self.problem.is_stuck_at else ():
            mask &= self.values[gate] if stuck[gate] else ~self.values[gate]
        beyond = (all_vectors ^ self._vectors(level) for level in reversed(self._by_errors(mask)))
        return bits_of(next(filter(None, beyond), 1))[0]

    def nearest(self) -> Explanation:
        """The values that leave the fewest signals wrong in each vector, which need not explain it."""
        best = 0
        for level in self._by_errors(self.ones):
            best |= level & ~self._spread(self._vectors(best))
        return self.witnessed(self.gates, best, self.values)

    def minimal(self) -> Explanation:
        """Under the weak model, an explanation by some of the sites, none of which can be spared."""
        mask, needed = self.valid, []
        for site in self.gates:
            healthy = mask & ~reduce(or_, [self._flipped[gate] for gate in self.problem.outputs_of([site])])
            if self.covers(healthy):
                mask = healthy
            else:
                needed.append(site)
        return self.witnessed(needed, mask, self.values)

    def _fitting(self) -> Iterator[int]:
        """The valid patterns of each setting of the faulty outputs that explains all the vectors."""
        run = self._width << self._input_bits
        for start in range(0, self._width << self._bits, run):
            mask = self.valid >> start & (1 << run) - 1
            if self._vectors(mask, self._input_bits).bit_count() == self._width:
                yield mask << start

    def explanation(self) -> Explanation | None:
        mask = next(self._fitting(), 0) if self.problem.is_stuck_at else self.valid
        return self.witnessed(self.gates, mask, self.values) if self.covers(mask) else None

    def stuck_values(self) -> list[dict[int, int]]:
        """The stuck values that explain all vectors, if the model is stuck-at or there is one vector."""
        patterns = (mask.bit_length() - 1 for mask in self._fitting())
        return [{gate: self.values[gate] >> pattern & 1 for gate in self.outputs} for pattern in patterns]

    def witnessed(self, sites: Sequence[int], mask: int, values: Mapping[int, int]) -> Explanation:
        """An explanation by these sites, with the `values` of each vector's first pattern in the mask."""
        earlier = mask << self._width
        for shift in self._shifts:
            earlier |= earlier << shift
        first = mask & ~earlier
        free = {gate: values[gate] for gate in self.problem.outputs_of(sites)}
        free |= {signal: self.values[signal] for signal in self.problem.unknowns}
        return Explanation(tuple(sorted(sites)), {signal: self._vectors(v & first) for signal, v in free.items()})

    def table(self, rows: Iterable[int]) -> np.ndarray:
        """Patterns as booleans, by row, block and vector."""
        return unpacked(rows, self._width << self._bits).reshape(-1, 1 << self._bits, self._width).view(bool)

    def log_likelihood(self) -> float:
        """ln P(the observations | exactly these sites are faulty, with any forced values)."""
        bits = self._input_bits if self.problem.is_stuck_at else self._bits
        counts = self.table([self.valid]).reshape(-1, 1 << bits, self._width).sum(axis=1)
        logs = np.log2(counts[counts.all(axis=1)]).sum(axis=1) - bits * self._width
        return float(np.logaddexp2.reduce(logs) - (self._bits - bits)) * math.log(2)

    def substitutes(self, root: int) -> dict[int, int]:
        """The sites of a faulty root's cone that can take its place, with the patterns in which each would flip it."""
        problem, sensitized = self.problem, {root: self.ones}
        spared = ~self.flips(root)
        for gate in problem.cones[root][1:]:
            if (dominator := problem.dominators[gate]) in sensitized:
                assert dominator is not None
                mask = sensitized[dominator] & self._sensitized(gate, dominator)
                if self.covers(self.valid & (mask | spared)):
                    sensitized[gate] = mask
        return {gate: mask for gate, mask in sensitized.items() if gate == root or problem.is_plain_site(gate)}

    def flips(self, gate: int) -> int:
        """The patterns in which a gate contradicts its inputs."""
        return self.values[gate] ^ output(self.problem.gates[gate], self.values, self.ones)

    def _sensitized(self, gate: int, dominator: int) -> int:
        """The patterns in which flipping the gate would flip its dominator."""
        flips = self.flips(dominator)
        before = self._propagate({gate: self.values[gate] ^ self.ones}, end=dominator)
        flips ^= self.flips(dominator)
        self.values.update(before)
        return flips
