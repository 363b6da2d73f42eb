"""The smallest diagnoses by simulation: simulate some faults, trace what is still wrong, and add a fault from there.

A diagnosis holds a fault of each conflict. So disjoint conflicts bound its size, and where they meet the bound each
holds exactly one fault. Those that reach no common signal are then separate problems.
"""

import itertools
import random
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from solver.circuits.bitparallel import bits_of, packed
from solver.circuits.faults import Fault, equivalents
from solver.circuits.problem import Explanation, Problem
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.circuits.tracing import MOST_TRACES, PathTracer
from solver.errors import UnsuitableError
from solver.runtime.budget import Budget

_MOST_INTERACTING = 6
_MOST_FREE_SIGNALS = 10
_BATCH = 128  # of candidates, between two looks at the limits
_PACKINGS = 20
_REMEMBERED_BYTES = 20_000_000
_TOO_MANY = "too many faults interact to simulate them"


class Diagnosis(NamedTuple):
    """A diagnosis, with the faults that are equivalent to each of its own."""

    explanation: Explanation
    choices: Sequence[Sequence[Fault]]
    log_likelihood: float | None = None  # of each such choice, if it is known


class Part(NamedTuple):
    """Faults that are independent of all others. Sets of faults are ints, with a bit for each."""

    simulator: "HittingSetSearch"
    size: int
    allowed: int

    @property
    def problem(self) -> Problem:
        return self.simulator.problem

    def diagnoses(self, budget: Budget) -> Iterator[Diagnosis]:
        return self.simulator.extend((), self.size, self.allowed, [], budget)


class _FaultNumbers:
    """Numbers the faults as traces come upon them, which keeps their sets short."""

    def __init__(self, problem: Problem, sites: Iterable[int]) -> None:
        self._problem, self._sites = problem, frozenset(sites)
        self._at: dict[int, list[int]] = {}
        self.classes: list[list[Fault]] = []  # the first of each is simulated
        self._met = np.zeros(len(problem.names), bool)
        self._links = np.zeros((2, 0), int)  # keys of traces, over the faults that would change that value
        self._lock = threading.Lock()  # the loser of a race may still be running

    def at(self, site: int) -> list[int]:
        if site not in self._at:
            classes = [] if site not in self._sites else [[Fault(site)]]
            if classes and self._problem.is_stuck_at:
                classes = equivalents(self._problem, site)
            self.classes += classes
            self._at[site] = list(range(len(self.classes) - len(classes), len(self.classes)))
        return self._at[site]

    def conflicts(self, vectors: list[int], keys: np.ndarray, rows: np.ndarray) -> list[int]:
        """From what `PathTracer.traces` gives."""
        with self._lock:
            self._meet(np.unique(keys[~self._met[keys >> 1]] >> 1).tolist())
            links, count = self._links, len(self.classes)
        places = np.minimum(np.searchsorted(keys, links[0]), len(keys) - 1)
        hit = keys[places] == links[0] if len(keys) else []
        table = np.zeros((count, rows.shape[1] // 8), np.int64)
        np.bitwise_or.at(table, links[1][hit], rows.view(np.int64)[places[hit]])
        members = np.unpackbits(table.view(np.uint8).T.copy(), axis=0, bitorder="little")
        return list(dict.fromkeys(packed(members[vectors])))

    def _meet(self, gates: list[int]) -> None:
        problem, links = self._problem, []
        for gate in gates:
            site = problem.owners.get(gate, gate)
            for number in self.at(site):
                stuck = self[number].stuck
                values = [1 - stuck[problem.outputs_of([site]).index(gate)]] if stuck else [0, 1]
                links += [(2 * gate + value, number) for value in values]
        self._links = np.hstack([self._links, np.array(links, int).reshape(-1, 2).T])
        self._met[gates] = True

    def __getitem__(self, number: int) -> Fault:
        return self.classes[number][0]


class HittingSetSearch:
    """What it has worked out is kept, so asking again costs little."""

    def __init__(
        self, problem: Problem, sites: Iterable[int] | _FaultNumbers, tracer: PathTracer | None = None
    ) -> None:
        self.problem, self._given = problem, tracer
        self._faults = sites if isinstance(sites, _FaultNumbers) else _FaultNumbers(problem, sites)
        self._known: dict[tuple[int, ...], list[int] | Diagnosis] = {}
        self._known_bytes = 0
        self._parts: dict[int, list[Part] | None] = {}

    @cached_property
    def _tracer(self) -> PathTracer:
        return self._given or PathTracer.sampling(self.problem)

    def parts(self, size: int, budget: Budget) -> list[Part] | None:
        """The diagnoses of this size take one from each part; None if there are none. None may be smaller."""
        if size not in self._parts:
            parts = self._separated(size, budget)
            if any(part.size > _MOST_INTERACTING for part in parts or ()):
                raise UnsuitableError(_TOO_MANY)
            self._parts[size] = parts if parts and all(next(p.diagnoses(budget), None) for p in parts) else None
        return self._parts[size]

    @property
    def has_answered(self) -> bool:
        return any(list(self._parts.values()))

    def known_parts(self, size: int) -> list[Part] | None:
        return self._parts.get(size)

    def conflicts(self, budget: Budget) -> list[list[int]]:
        """Sets of sites that each hold a fault, the shortest first."""
        outcome = self._outcome((), budget)
        found = [] if isinstance(outcome, Diagnosis) else sorted(outcome, key=int.bit_count)
        return [sorted({self._faults[fault].site for fault in bits_of(conflict)}) for conflict in found]

    def _separated(self, size: int, budget: Budget) -> list[Part] | None:
        problem, conflicts = self.problem, self._outcome((), budget)
        if isinstance(conflicts, Diagnosis) or not size:
            return [Part(self, 0, 0)] if isinstance(conflicts, Diagnosis) else None
        domains = _domains(conflicts, size)
        for attempt in range(_PACKINGS if size > 3 else 0):  # more disjoint conflicts may turn up in another order
            if domains is not None and len(domains) < size:
                domains = _domains(conflicts, size, random.Random(attempt))
        if domains is None or len(domains) < size or size == 1 or problem.unknowns:
            return None if domains is None else [Part(self, size, -1)]
        groups = self._groups(domains)
        for members, _ in groups:
            for place in sorted(members, key=lambda place: domains[place].bit_count()) if members[1:] else ():
                domains[place] = self._viable(domains, place, conflicts, budget)
                if not domains[place]:
                    return None
        groups = self._groups(domains)
        if not all(any(signal in reached for _, reached in groups) for signal in problem.errors):
            return None
        parts = []
        for members, reached in groups:
            simulator = (
                HittingSetSearch(problem.observing_only(reached), self._faults, self._tracer.observing_only(reached))
                if groups[1:]
                else self
            )
            parts.append(Part(simulator, len(members), reduce(or_, [domains[place] for place in members])))
        return parts

    def _viable(self, domains: list[int], place: int, conflicts: list[int], budget: Budget) -> int:
        """The faults of one domain that leave nothing which the other domains could not explain."""
        others, kept = domains[:place] + domains[place + 1 :], 0
        allowed = reduce(or_, others)
        for fault in bits_of(domains[place]):
            left = [conflict & allowed for conflict in conflicts if not conflict >> fault & 1]
            if _domains([*others, *left], len(others)) is not None:
                more = self._outcome((fault,), budget)
                if not isinstance(more, Diagnosis):
                    left += [conflict & allowed for conflict in more]
                kept |= (_domains([*others, *left], len(others)) is not None) << fault
        return kept

    def _groups(self, domains: list[int]) -> list[tuple[list[int], set[int]]]:
        """The domains whose effects can meet, with the gates that they reach."""
        problem, groups = self.problem, list[tuple[list[int], set[int]]]()
        for place, domain in enumerate(domains):
            waiting = problem.outputs_of({self._faults[fault].site for fault in bits_of(domain)})
            members, reached = [place], set(waiting)
            for gate in waiting:
                for reader in problem.readers[gate]:
                    if reader not in reached and reader in problem.dominators:
                        reached.add(reader)
                        waiting.append(reader)
            for group in [group for group in groups if not reached.isdisjoint(group[1])]:
                groups.remove(group)
                members, reached = group[0] + members, reached | group[1]
            groups.append((members, reached))
        return groups

    def extend(
        self, chosen: tuple[int, ...], more: int, allowed: int, inherited: list[int], budget: Budget
    ) -> Iterator[Diagnosis]:
        """The diagnoses that add so many allowed faults to the chosen ones, each once."""
        outcome = self._outcome(chosen, budget, not more)
        if isinstance(outcome, Diagnosis):
            yield outcome
        if isinstance(outcome, Diagnosis) or not more:
            return
        conflicts = list({conflict & allowed for conflict in (*outcome, *inherited)})
        if (domains := _domains(conflicts, more)) is None:
            return
        if len(domains) == more:
            allowed = reduce(or_, domains)
        branches = bits_of(min(domains, key=int.bit_count))
        if more == 1:
            for fault in self._last_faults(chosen, branches, budget):
                yield from self.extend(tuple(sorted((*chosen, fault))), 0, 0, [], budget)
            return
        for fault in branches:
            budget.check()
            allowed &= ~(1 << fault)
            rest = allowed & ~sum(1 << other for other in self._faults.at(self._faults[fault].site))
            left = [conflict & rest for conflict in conflicts if not conflict >> fault & 1]
            if _domains(left, more - 1) is not None:
                yield from self.extend(tuple(sorted((*chosen, fault))), more - 1, rest, left, budget)

    def _last_faults(self, chosen: tuple[int, ...], numbers: list[int], budget: Budget) -> Iterator[int]:
        """Those that could complete a diagnosis."""
        faults, plain = self._faults, [n for n in numbers if self._faults[n].site not in self.problem.cells]
        for start in range(0, len(plain), _BATCH):
            batch = plain[start : start + _BATCH]
            able = self._tracer.last_faults([faults[n] for n in chosen], [faults[n] for n in batch], budget)
            yield from itertools.compress(batch, able)
        yield from sorted(set(numbers).difference(plain))

    def _outcome(self, chosen: tuple[int, ...], budget: Budget, is_last: bool = False) -> list[int] | Diagnosis:
        """A diagnosis, if these faults are one. Otherwise conflicts, unless no fault may be added anyway."""
        budget.check()
        if chosen in self._known:
            return self._known[chosen]
        problem, faults = self.problem, [self._faults[number] for number in chosen]
        outputs = problem.outputs_of(fault.site for fault in faults)
        free = 0 if problem.is_stuck_at else len(outputs)
        if free + problem.most_unknowns > _MOST_FREE_SIGNALS:
            raise UnsuitableError(_TOO_MANY)
        if is_last and not self._tracer.explains(faults, budget):
            return []
        outcome: list[int] | Diagnosis = [] if is_last else self._faults.conflicts(*self._tracer.traces(faults, budget))
        if not outcome:
            if not can_simulate(problem, free, budget):
                raise UnsuitableError(_TOO_MANY)
            stuck = dict(zip(outputs, [problem.all_vectors * value for fault in faults for value in fault.stuck]))
            simulation = FaultSimulation(
                problem, [fault.site for fault in faults], stuck if problem.is_stuck_at else None
            )
            if explanation := simulation.explanation():
                log = simulation.log_likelihood() - len(outputs) * np.log(2) if problem.is_stuck_at else None
                outcome = Diagnosis(explanation, [self._faults.classes[number] for number in chosen], log)
            elif is_last:
                return []
            else:
                missed = PathTracer(
                    self._tracer.flat, problem.sample(bits_of(simulation.unexplained)[:MOST_TRACES]), {}
                )
                outcome = self._faults.conflicts(*missed.traces(faults, budget))
        values = outcome.explanation.values.values() if isinstance(outcome, Diagnosis) else outcome
        self._known_bytes += 500 + sum(40 + value.bit_length() // 7 for value in values)
        if self._known_bytes < _REMEMBERED_BYTES:
            self._known[chosen] = outcome
        return outcome


def _domains(conflicts: list[int], size: int, rng: random.Random | None = None) -> list[int] | None:
    """Disjoint sets that each hold a fault; None if so few faults cannot meet all the conflicts.

    If there are as many sets as faults, a conflict that meets only one of them narrows it.
    """
    domains, taken = list[int](), 0
    for conflict in sorted(conflicts, key=(lambda c: c.bit_count() * 8 ** rng.random()) if rng else int.bit_count):
        if not conflict & taken:
            if not conflict or len(domains) == size:
                return None
            domains.append(conflict)
            taken |= conflict
    if len(domains) == size == 1:
        return [common] if (common := reduce(and_, conflicts)) else None
    while len(domains) == size:
        before = list(domains)
        for conflict in conflicts:
            met = [place for place, domain in enumerate(domains) if domain & conflict]
            if not met:
                return None
            if len(met) == 1:
                domains[met[0]] &= conflict
        if domains == before:
            break
    return domains
