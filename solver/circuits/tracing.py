"""Path tracing on a sample of the vectors. This lays out the data for the kernel, and runs it.

Python runs the kernel until that has cost as much time as loading numba would.
"""

import copy
import itertools
import random
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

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
    """The gates in the flat lists that the kernel reads."""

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
        """Whether to run the compiled kernel. Once it is chosen, it stays so."""
        if jit.is_enabled() and self.seconds >= jit.seconds_to_load() and "arrays" not in vars(self):
            room = budget.free_bytes() - 2 * budget.margin_bytes - 200 * len(self.lists[0])
            worth = self.seconds > jit.LOAD_SECONDS / 10 and budget.seconds_left > 3 * jit.LOAD_SECONDS
            if worth and jit.bytes_to_load(["circuits/kernel.simulate_and_trace"]) < room:
                _ = self.arrays
        return "arrays" in vars(self)


def _flattened(lists: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    """Where each list starts, and all their items in a row."""
    return list(itertools.accumulate(map(len, lists), initial=0)), list(itertools.chain.from_iterable(lists))


def _words(values: Sequence[int], size: int) -> np.ndarray:
    """The values as `size` words of 64 bits, with a row for each word and a column for each value."""
    data = b"".join([value.to_bytes(8 * size, "little") for value in values])
    return np.frombuffer(data, np.int64).reshape(-1, size).T.copy()


class Traces(NamedTuple):
    """For each vector that some faults leave unexplained, signals of which at least one must be faulty too."""

    vectors: list[int]
    keys: np.ndarray  # in order, each signal on a trace as 2 * signal + its value there
    rows: np.ndarray  # for each key, the vectors whose traces hold it, as bits packed in bytes


class PathTracer:
    """`starts` has, for each observed signal, the vectors whose trace should start there if it is still wrong."""

    def __init__(self, flat: FlatCircuit, problem: Problem, starts: Mapping[int, int]) -> None:
        self.flat, self.problem, self._starts = flat, problem, starts
        self._observed = [signal for signal in problem.observed if signal in problem.gates]
        self._size = -(-problem.width // 64)  # in words
        self._healthy_words = cache(lambda size=self._size: _words(problem.healthy, size))  # copies share it

    @classmethod
    def sampling(cls, problem: Problem) -> "PathTracer":
        """A tracer on some failing vectors of the problem.

        The wrong signals take turns to add a vector, so that a fault that seldom shows counts as much as one that often
        does.
        """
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
        for cached in ("_columns", "_column_words"):
            vars(other).pop(cached, None)
        return other

    def explains(self, faults: Sequence[Fault], budget: Budget) -> bool:
        return not self._run(faults, [], False, budget)[0]

    def last_faults(self, faults: Sequence[Fault], candidates: Sequence[Fault], budget: Budget) -> list[bool]:
        """Whether each candidate could mend what the faults leave wrong. A candidate's site must have one output."""
        return self._run(faults, candidates, False, budget)[1]

    def trace(self, faults: Sequence[Fault], budget: Budget) -> Traces:
        unexplained, _, table = self._run(faults, [], True, budget)
        if isinstance(table, list):
            keys = np.array([key for key, mask in enumerate(table) if mask], int)
            words = _words([table[key] for key in keys.tolist()], self._size)
        else:
            keys = np.flatnonzero(np.bitwise_or.reduce(table))
            words = table[:, keys]
        return Traces(bits_of(unexplained), keys, np.ascontiguousarray(words.T).view(np.uint8))

    @cached_property
    def _columns(self) -> list[list[int]]:
        seen, high = ([self.problem.observed[signal][side] for signal in self._observed] for side in (0, 1))
        return [seen, high, [self._starts.get(signal, 0) for signal in self._observed]]

    @cached_property
    def _column_words(self) -> list[np.ndarray]:
        return [_words(column, self._size) for column in (*self._columns, [self.problem.all_vectors])]

    def _run(
        self, faults: Sequence[Fault], candidates: Sequence[Fault], tracing: bool, budget: Budget
    ) -> tuple[int, list[bool], Any]:
        """The unexplained vectors, whether each candidate could explain them, and the kernel's `traces`."""
        budget.check()
        problem = self.problem
        outputs, low = problem.outputs_of(fault.site for fault in faults), problem.most_unknowns
        forced = problem.unknown_bits + [(gate, low + place, problem.all_vectors) for place, gate in enumerate(outputs)]
        stuck = [value for fault in faults for value in fault.stuck]
        fixed = sum(value << low + place for place, value in enumerate(stuck))
        forcing = *([each[side] for each in forced] for side in range(3)), fixed, 1 << low + len(outputs) - len(stuck)
        sites = [fault.site for fault in candidates]
        levels = [fault.stuck[0] if fault.stuck else -1 for fault in candidates]
        pages, alive = bytearray(len(problem.names) // 64 + 1), bytearray([1] * len(sites))
        held, queued = bytearray(64 * len(pages)), bytearray(64 * len(pages))
        for gate in outputs:
            held[gate] = 1
        arguments = forcing, (held, queued, pages), (sites, levels, alive), 2 * len(problem.names) * tracing
        wrong, table = self._compiled(*arguments, budget) if self.flat.compiles(budget) else self._in_python(*arguments)
        return wrong, list(map(bool, alive)), table

    def _in_python(self, forcing: tuple, flags: tuple, candidates: tuple, keys: int) -> tuple[int, Any]:
        """All the vectors in one word."""
        started, count, ones = time.perf_counter(), len(self.problem.names), self.problem.all_vectors
        word, table = (list(self.problem.healthy), *self._columns, ones), [0] * keys
        always, mended = [ones] * len(self._observed), [0] * len(candidates[0])
        scratch = *flags, [0] * count, always, mended, [0] * count, [0] * count, [0]
        wrong = simulate_and_trace((*self.flat.lists, self._observed), word, forcing, scratch, candidates, table)
        self.flat.seconds += time.perf_counter() - started
        return wrong, table

    def _compiled(self, forcing: tuple, flags: tuple, candidates: tuple, keys: int, budget: Budget) -> tuple[int, Any]:
        """64 vectors at a time. The table has a row for each word."""
        count, numbers = len(self.problem.names), (self._observed, *forcing[:2], *candidates[:2])
        observed, forced, bits, sites, levels = (np.array(each, np.int64) for each in numbers)
        held, queued, pages, alive = (np.frombuffer(each, np.uint8) for each in (*flags, candidates[2]))
        table, wrong = np.zeros((self._size, keys), np.int64), 0
        implicated, undo = np.zeros(count, np.int64), [np.empty(size, np.int64) for size in (count, count, 1)]
        words = zip(self._healthy_words(), *self._column_words, _words(forcing[2], self._size))
        for place, (values, seen, high, preferred, (ones,), masks) in enumerate(words):
            budget.check()
            if len(sites) and not any(candidates[2]):
                break
            left = jit.compiled(simulate_and_trace, allocates=False)(
                (*self.flat.arrays, observed),
                (values.copy(), seen, high, preferred, ones),
                (forced, bits, masks, *forcing[3:]),
                (held, queued, pages, implicated, np.full(len(seen), ones), np.zeros(len(sites), np.int64), *undo),
                (sites, levels, alive),
                table[place],
            )
            wrong |= int(left) % 2**64 << 64 * place
        return wrong, table
