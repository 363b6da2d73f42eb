"""A few vectors, laid out for the kernel. Python runs it until that has cost as much as loading numba."""

import copy
import itertools
import random
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from solver.circuits.bitparallel import bits_of
from solver.circuits.faults import Fault
from solver.circuits.kernel import simulate_and_trace
from solver.circuits.problem import Problem
from solver.runtime import jit
from solver.runtime.budget import Budget

MOST_TRACES = 192
_PASSING_VECTORS = 64  # they refute stuck values early


class FlatCircuit:
    """The gates in flat lists. Each is a parity or a disjunction: see `simulate_and_trace`."""

    def __init__(self, problem: Problem) -> None:
        forms, sources = [0] * len(problem.inputs), [()] * len(problem.inputs)
        for parity, inverts_inputs, inverts_output, inputs in problem.gates.values():
            forms.append(parity | inverts_inputs << 1 | (inverts_output == parity) << 2)
            sources.append(sorted(inputs))  # type: ignore[arg-type]
        self.lists = forms, *_flattened(sources), *_flattened(problem.readers)
        self.seconds = 0.0  # that Python has spent in the kernel

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return tuple([np.array(each, np.int64) for each in self.lists])

    def compiles(self, budget: Budget) -> bool:
        if jit.is_enabled() and self.seconds >= jit.seconds_to_load() and "arrays" not in vars(self):
            room = budget.free_bytes() - 2 * budget.margin_bytes - 200 * len(self.lists[0])
            worth = self.seconds > jit.LOAD_SECONDS / 10 and budget.seconds_left > 3 * jit.LOAD_SECONDS
            if worth and jit.bytes_to_load(["circuits/kernel.simulate_and_trace"]) < room:
                _ = self.arrays
        return "arrays" in vars(self)


def _flattened(lists: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    return list(itertools.accumulate(map(len, lists), initial=0)), list(itertools.chain.from_iterable(lists))


class PathTracer:
    """`starts` has the vectors that are traced from each signal, while it is wrong."""

    def __init__(self, flat: FlatCircuit, problem: Problem, starts: Mapping[int, int]) -> None:
        self.flat, self.problem, self._starts = flat, problem, starts
        self._observed = [signal for signal in problem.observed if signal in problem.gates]
        self._size = -(-problem.width // 64)
        self._healthy: list[np.ndarray] = []  # in words, once they are needed

    @classmethod
    def sampling(cls, problem: Problem) -> "PathTracer":
        """The wrong signals take turns, so that a fault that seldom shows counts as much as one that often does."""
        rng, turns = random.Random(0), []
        for signal, wrong in problem.errors.items():
            vectors = rng.sample(bits_of(wrong), min(wrong.bit_count(), MOST_TRACES // len(problem.errors) + 16))
            turns += [(turn, wrong.bit_count(), signal, vector) for turn, vector in enumerate(vectors)]
        chosen, starts = sorted(turns)[:MOST_TRACES], dict.fromkeys(problem.errors, 0)
        for bit, (_, _, signal, _) in enumerate(chosen):
            starts[signal] |= 1 << bit
        more = min(problem.width, _PASSING_VECTORS) if problem.is_stuck_at or problem.unknowns else not chosen
        return cls(FlatCircuit(problem), problem.sample([*(vector for *_, vector in chosen), *range(more)]), starts)

    def observing_only(self, gates: Collection[int]) -> "PathTracer":
        other = copy.copy(self)
        other._observed = [signal for signal in self._observed if signal in gates]
        for cached in ("_columns", "_words"):
            vars(other).pop(cached, None)
        return other

    def explains(self, faults: Sequence[Fault], budget: Budget) -> bool:
        return not self._run(faults, [], False, budget)[0]

    def last_faults(self, faults: Sequence[Fault], candidates: Sequence[Fault], budget: Budget) -> list[bool]:
        """Whether each could mend what the faults leave wrong. Each has one output."""
        return self._run(faults, candidates, False, budget)[1]

    def traces(self, faults: Sequence[Fault], budget: Budget) -> tuple[list[int], np.ndarray, np.ndarray]:
        """The vectors that the faults do not explain; each implicated signal, doubled and with its value added; and for
        each of those the vectors that implicate it, as bytes. Each vector's signals hold a further fault.
        """
        unexplained, _, traces = self._run(faults, [], True, budget)
        if isinstance(traces, list):
            keys = np.array([key for key, mask in enumerate(traces) if mask], int)
            return (
                bits_of(unexplained),
                keys,
                self._split([traces[key] for key in keys.tolist()]).T.copy().view(np.uint8),
            )
        keys = np.flatnonzero(np.bitwise_or.reduce(traces))
        return bits_of(unexplained), keys, np.ascontiguousarray(traces[:, keys].T).view(np.uint8)

    def _split(self, values: Sequence[int]) -> np.ndarray:
        """A row for each word."""
        data = b"".join([value.to_bytes(8 * self._size, "little") for value in values])
        return np.frombuffer(data, np.int64).reshape(-1, self._size).T.copy()

    @cached_property
    def _columns(self) -> list[list[int]]:
        seen, high = ([self.problem.observed[signal][side] for signal in self._observed] for side in (0, 1))
        return [seen, high, [self._starts.get(signal, 0) for signal in self._observed]]

    @cached_property
    def _words(self) -> list[np.ndarray]:
        if not self._healthy:
            self._healthy.append(self._split(self.problem.healthy))
        return [self._healthy[0], *map(self._split, self._columns), self._split([self.problem.all_vectors])[:, 0]]

    def _run(
        self, faults: Sequence[Fault], candidates: Sequence[Fault], tracing: bool, budget: Budget
    ) -> tuple[int, list[bool], Any]:
        budget.check()
        problem, count, all_vectors = self.problem, len(self.problem.names), self.problem.all_vectors
        outputs, low = problem.outputs_of(fault.site for fault in faults), problem.most_unknowns
        forcing = [*problem.unknown_bits, *((gate, low + place, all_vectors) for place, gate in enumerate(outputs))]
        forced, bits, mask = ([each[side] for each in forcing] for side in range(3))
        stuck = [value for fault in faults for value in fault.stuck]
        settings = sum(value << low + place for place, value in enumerate(stuck)), 1 << low + len(outputs) - len(stuck)
        sites, levels = (
            [fault.site for fault in candidates],
            [fault.stuck[0] if fault.stuck else -1 for fault in candidates],
        )
        pages, alive = bytearray(count // 64 + 1), bytearray([1] * len(sites))
        held, queued = bytearray(64 * len(pages)), bytearray(64 * len(pages))
        for gate in outputs:
            held[gate] = 1
        if not self.flat.compiles(budget):
            started, traces = time.perf_counter(), [0] * (2 * count * tracing)
            word = list(problem.healthy), *self._columns, all_vectors
            always, mended = [all_vectors] * len(self._observed), [0] * len(sites)
            scratch = held, queued, pages, [0] * count, always, mended, [0] * count, [0] * count, [0]
            flat = *self.flat.lists, self._observed
            wrong = simulate_and_trace(
                flat, word, (forced, bits, mask, *settings), scratch, (sites, levels, alive), traces
            )
            self.flat.seconds += time.perf_counter() - started
            return wrong, list(map(bool, alive)), traces
        numbers = [np.array(each, np.int64) for each in (self._observed, forced, bits, sites, levels)]
        flags = [np.frombuffer(each, np.uint8) for each in (held, queued, pages, alive)]
        table, wrong = np.zeros((self._size, 2 * count * tracing), np.int64), 0
        implicated, log = np.zeros(count, np.int64), [np.empty(size, np.int64) for size in (count, count, 1)]
        for place, (values, seen, high, preferred, ones, some) in enumerate(zip(*self._words, self._split(mask))):
            budget.check()
            if sites and not any(alive):
                break
            left = jit.compiled(simulate_and_trace, allocates=False)(
                (*self.flat.arrays, numbers[0]),
                (values.copy(), seen, high, preferred, ones),
                (*numbers[1:3], some, *settings),
                (*flags[:3], implicated, np.full(len(seen), ones), np.zeros(len(sites), np.int64), *log),
                (*numbers[3:], flags[3]),
                table[place],
            )
            wrong |= int(left) % 2**64 << 64 * place
        return wrong, list(map(bool, alive)), table
