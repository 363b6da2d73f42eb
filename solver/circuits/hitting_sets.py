"""The smallest diagnoses under scan, as hitting sets of conflicts (Reiter 1987).

A conflict is a set of faults of which every diagnosis holds at least one. The search simulates the faults chosen so
far, traces back from the outputs that are still wrong to get conflicts, and branches on the faults of the shortest.

Disjoint conflicts, here called domains, bound the size of a diagnosis from below. Where there are as many as faults,
each holds exactly one, and domains that reach no common gate are separate subproblems.
"""

import itertools
import random
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property, partial, reduce
from operator import and_, or_

import numpy as np

from solver.circuits.bitparallel import bits_of, packed
from solver.circuits.faults import Fault, equivalence_classes, stuck_outputs
from solver.circuits.problem import Problem
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.circuits.simulator import Diagnosis, Simulator, Subproblem
from solver.circuits.tracing import MOST_TRACES, PathTracer, Traces
from solver.errors import UnsuitableError
from solver.runtime.budget import Budget

_MOST_INTERACTING = 6
_MOST_FREE_SIGNALS = 10
_BATCH = 128  # of candidates, between two looks at the limits
_PACKINGS = 20  # random orders in which disjoint conflicts are sought
_EVERY_FAULT = -1  # as a set of bits
_REMEMBERED_BYTES = 20_000_000
_TOO_MANY = "too many faults interact to simulate them"


class _FaultNumbers:
    """Numbers the faults, so that a set of them is an int with a bit for each.

    A fault gets its number only when a trace first reaches it, which keeps those ints short.
    """

    def __init__(self, problem: Problem, sites: Iterable[int]) -> None:
        self._problem, self._sites = problem, frozenset(sites)
        self._at: dict[int, list[int]] = {}
        self.classes: list[list[Fault]] = []  # by number; only the first fault of a class is simulated
        self._is_numbered = np.zeros(len(problem.names), bool)  # by gate
        # Each column pairs a key of `Traces`, which is a gate with a value, and a fault that would change that value.
        self._links = np.zeros((2, 0), int)
        self._lock = threading.Lock()  # a simulation that lost the race against search may still be running

    def at(self, site: int) -> list[int]:
        if site not in self._at:
            first = len(self.classes)
            if site in self._sites:
                self.classes += equivalence_classes(self._problem, site)
            self._at[site] = list(range(first, len(self.classes)))
        return self._at[site]

    def conflicts(self, traces: Traces) -> list[int]:
        """For each traced vector, the faults that would change a value on its trace. Repeats are dropped."""
        vectors, keys, rows = traces
        with self._lock:
            self._number(np.unique(keys[~self._is_numbered[keys >> 1]] >> 1).tolist())
            links, count = self._links, len(self.classes)
        places = np.minimum(np.searchsorted(keys, links[0]), len(keys) - 1)
        hit = keys[places] == links[0] if len(keys) else []
        table = np.zeros((count, rows.shape[1] // 8), np.int64)
        np.bitwise_or.at(table, links[1][hit], rows.view(np.int64)[places[hit]])
        members = np.unpackbits(table.view(np.uint8).T.copy(), axis=0, bitorder="little")
        return list(dict.fromkeys(packed(members[vectors])))

    def _number(self, gates: list[int]) -> None:
        problem, links = self._problem, []
        for gate in gates:
            site = problem.owners.get(gate, gate)
            for number in self.at(site):
                stuck = self[number].stuck
                values = [1 - stuck[problem.outputs_of([site]).index(gate)]] if stuck else [0, 1]
                links += [(2 * gate + value, number) for value in values]
        self._links = np.hstack([self._links, np.array(links, int).reshape(-1, 2).T])
        self._is_numbered[gates] = True

    def __getitem__(self, number: int) -> Fault:
        return self.classes[number][0]


class HittingSetSearch(Simulator):
    """Only the given `sites` are blamed. Conflicts, domains and `allowed` are sets of faults, as bits."""

    def __init__(
        self, problem: Problem, sites: Iterable[int] | _FaultNumbers, tracer: PathTracer | None = None
    ) -> None:
        """The search for a subproblem is given the numbers and the tracer of the search for the whole."""
        super().__init__(problem)
        self._faults = sites if isinstance(sites, _FaultNumbers) else _FaultNumbers(problem, sites)
        self._known: dict[tuple[int, ...], list[int] | Diagnosis] = {}  # what `_outcome` has returned
        self._known_bytes = 0
        if tracer:
            self._tracer = tracer

    @cached_property
    def _tracer(self) -> PathTracer:
        return PathTracer.sampling(self.problem)

    def _solve(self, size: int, budget: Budget) -> list[Subproblem]:
        parts = self._subproblems(size, budget)
        if any(part.size > _MOST_INTERACTING for part in parts):
            raise UnsuitableError(_TOO_MANY)
        return parts if all(next(part.diagnoses(budget), None) for part in parts) else []

    def conflicts(self, budget: Budget) -> list[list[int]]:
        """Sets of sites that each hold a fault, the shortest first."""
        outcome = self._outcome((), budget)
        found = [] if isinstance(outcome, Diagnosis) else sorted(outcome, key=int.bit_count)
        return [sorted({self._faults[fault].site for fault in bits_of(conflict)}) for conflict in found]

    def _subproblems(self, size: int, budget: Budget) -> list[Subproblem]:
        """Split the problem where that is possible. Empty if the conflicts already rule out this size."""
        conflicts = self._outcome((), budget)
        if isinstance(conflicts, Diagnosis):
            return [self._subproblem(0, 0)]
        domains = _domains(conflicts, size) if size else None
        for attempt in range(_PACKINGS if size > 3 else 0):  # more disjoint conflicts may turn up in another order
            if domains is not None and len(domains) < size:
                domains = _domains(conflicts, size, random.Random(attempt))
        if domains is None:
            return []
        if len(domains) < size or size == 1 or self.problem.unknowns:
            return [self._subproblem(size, _EVERY_FAULT)]
        return self._split(domains, conflicts, budget)

    def _split(self, domains: list[int], conflicts: list[int], budget: Budget) -> list[Subproblem]:
        """Each domain holds exactly one fault. Those that stay in one group are narrowed, and may then fall apart."""
        problem = self.problem
        for members, _ in self._groups(domains):
            for place in sorted(members, key=lambda place: domains[place].bit_count()) if members[1:] else ():
                domains[place] = self._viable(domains, place, conflicts, budget)
                if not domains[place]:
                    return []
        groups = self._groups(domains)
        if not all(any(signal in reached for _, reached in groups) for signal in problem.errors):
            return []
        parts = []
        for members, reached in groups:
            search = self
            if len(groups) > 1:
                tracer = self._tracer.observing_only(reached)
                search = HittingSetSearch(problem.observing_only(reached), self._faults, tracer)
            parts.append(search._subproblem(len(members), reduce(or_, [domains[place] for place in members])))
        return parts

    def _subproblem(self, size: int, allowed: int) -> Subproblem:
        return Subproblem(self.problem, size, partial(self._extend, (), size, allowed, []))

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
        """The domains whose fan-out cones meet: for each group, their places in the list and the gates they reach."""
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

    def _extend(
        self, chosen: tuple[int, ...], more: int, allowed: int, inherited: list[int], budget: Budget
    ) -> Iterator[Diagnosis]:
        """The diagnoses that add `more` allowed faults to the chosen ones, each once.

        The `inherited` conflicts were traced higher in the search tree, and no chosen fault lies in them.
        """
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
                yield from self._extend(tuple(sorted((*chosen, fault))), 0, 0, [], budget)
            return
        for fault in branches:
            budget.check()
            allowed &= ~(1 << fault)
            rest = allowed & ~sum(1 << other for other in self._faults.at(self._faults[fault].site))
            left = [conflict & rest for conflict in conflicts if not conflict >> fault & 1]
            if _domains(left, more - 1) is not None:
                yield from self._extend(tuple(sorted((*chosen, fault))), more - 1, rest, left, budget)

    def _last_faults(self, chosen: tuple[int, ...], numbers: list[int], budget: Budget) -> Iterator[int]:
        """Those of the faults that could complete a diagnosis. A cell with several outputs is not screened."""
        faults, plain = self._faults, [n for n in numbers if self._faults[n].site not in self.problem.cells]
        for start in range(0, len(plain), _BATCH):
            batch = plain[start : start + _BATCH]
            able = self._tracer.last_faults([faults[n] for n in chosen], [faults[n] for n in batch], budget)
            yield from itertools.compress(batch, able)
        yield from sorted(set(numbers).difference(plain))

    def _outcome(self, chosen: tuple[int, ...], budget: Budget, is_last: bool = False) -> list[int] | Diagnosis:
        """A diagnosis, if the chosen faults are one. Otherwise the conflicts that they leave.

        If the last fault has been chosen, the conflicts are of no use, and are not traced.
        """
        budget.check()
        if chosen in self._known:
            return self._known[chosen]
        problem, faults = self.problem, [self._faults[number] for number in chosen]
        sites = [fault.site for fault in faults]
        free = 0 if problem.is_stuck_at else len(problem.outputs_of(sites))
        if free + problem.most_unknowns > _MOST_FREE_SIGNALS:
            raise UnsuitableError(_TOO_MANY)
        if is_last and not self._tracer.explains(faults, budget):
            return []
        outcome: list[int] | Diagnosis = [] if is_last else self._faults.conflicts(self._tracer.trace(faults, budget))
        if not outcome:  # the faults explain the tracer's sample, so try the whole log
            if not can_simulate(problem, free, budget):
                raise UnsuitableError(_TOO_MANY)
            stuck = stuck_outputs(problem, faults)
            simulation = FaultSimulation(problem, sites, stuck if problem.is_stuck_at else None)
            if explanation := simulation.explanation():
                log = simulation.log_likelihood() - len(stuck) * np.log(2) if problem.is_stuck_at else None
                outcome = Diagnosis(explanation, [self._faults.classes[number] for number in chosen], log)
            elif is_last:
                return []
            else:
                missed = problem.sample(bits_of(simulation.unexplained)[:MOST_TRACES])
                outcome = self._faults.conflicts(PathTracer(self._tracer.flat, missed, {}).trace(faults, budget))
        values = outcome.explanation.values.values() if isinstance(outcome, Diagnosis) else outcome
        self._known_bytes += 500 + sum(40 + value.bit_length() // 7 for value in values)
        if self._known_bytes < _REMEMBERED_BYTES:
            self._known[chosen] = outcome
        return outcome


def _domains(conflicts: list[int], size: int, rng: random.Random | None = None) -> list[int] | None:
    """Disjoint conflicts, packed greedily; None if `size` faults cannot hit all the conflicts.

    If there are as many domains as faults, each holds exactly one. A conflict that meets only one domain then narrows
    it.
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
