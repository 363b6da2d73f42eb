"""The tasks on a circuit, from the Model to the Result."""

import contextlib
import itertools
import math
import time
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

from solver.circuits import suspects
from solver.circuits.advice import advice, last_resort
from solver.circuits.bitparallel import bits_of
from solver.circuits.encoding import Encoding, encode, log_priors
from solver.circuits.greedy import blame_the_observed
from solver.circuits.likeliest import Likeliest
from solver.circuits.marginals import best_probe, is_too_wide, posteriors, weight_query
from solver.circuits.problem import Explanation, Problem
from solver.circuits.scorer import Scorer
from solver.circuits.scores import Scores
from solver.circuits.simulation import FaultSimulation, can_simulate
from solver.circuits.smallest import Smallest, is_explicable
from solver.circuits.ternary import sure_failures
from solver.circuits.verify import Claim, Verifier
from solver.driver import thresholds
from solver.driver.driver import Driver
from solver.errors import InputError, Stopped, UnsuitableError
from solver.model.circuit import Circuit
from solver.model.network import Kind
from solver.model.options import Options
from solver.model.problem import Model
from solver.model.result import Result
from solver.queries.progress import Progress
from solver.queries.query import Query
from solver.runtime.budget import Budget
from solver.tables.fitting import Wanted
from solver.tasks.presenting import LN10, count_text
from solver.tasks.task import Task

_MOST_VERIFIED_PATTERNS = 4096  # diagnoses times vectors, in one simulation
_BATCH_SECONDS = 0.03


def task_for(driver: Driver, model: Model, options: Options) -> Task:
    circuit, name, notes = model.circuit, driver.task, driver.record.notes
    assert circuit
    if name not in _TASKS:
        raise InputError(f"a circuit has no task '{name}'", hint=f"Choose from {', '.join(_TASKS)}.")
    if (options.all or options.top) and name not in ("diagnose", "mpe"):
        raise InputError(f"the task '{name}' lists nothing", hint="Use --all and --top with diagnose or mpe.")
    if circuit.cycles and name == "distinguish":
        raise InputError("the next test can be chosen only under scan", hint="Leave out --cycles or the task.")
    if circuit.flip_flops and not circuit.cycles:
        notes.append(
            f"Flip-flops ({len(circuit.flip_flops)}) are treated as full scan: "
            "the output of each is an input of the circuit, and its data input an output."
        )
    if not circuit.observations:
        notes.append("There are no observations, so this is the plan for one vector with nothing observed.")
    return _TASKS[name if circuit.observations else "probability"](driver, model, options)


class _CircuitTask(Task):
    @property
    def written(self) -> Circuit:
        assert self.model.circuit
        return self.model.circuit

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.written)

    def _advise(self, faults: float) -> bool:
        """Add a note if fewer faults than this explain the observations under other options. True if it did."""
        if hint := advice(self.written, self.problem, faults, self.driver.budget):
            self.driver.record.notes.append(hint)
        return bool(hint)

    @abstractmethod
    def _answer(self, result: Result) -> None: ...

    def solve(self, result: Result) -> None:
        if not self.problem.width:
            hint = "Give test vectors with --observations FILE.csv, or under 'observations' in a spec."
            raise InputError("the circuit has no observations to explain", hint=hint)
        result.failing_outputs = _failing_outputs(self.problem, self.driver.budget)
        try:
            self._answer(result)
        except (Stopped, UnsuitableError):
            self._stopped(result)
            raise
        if result.status == "unsatisfiable":
            result.count = "0" if self.options.all else None
            if not self._advise(math.inf) and (note := last_resort(self.written)):
                self.driver.record.notes.append(note)
            self._explain_conflict(result)
        elif result.objective:
            with contextlib.suppress(Stopped):  # the answer stands without it
                self._advise(result.objective)

    def _stopped(self, result: Result) -> None:
        """Put in the result whatever was found before the run stopped."""

    def _show_best_so_far(self, progress: Progress, result: Result) -> None:
        problem, found = self.problem, [progress.best.assignment] if progress.best else []
        if trivial := blame_the_observed(problem):
            found.append(trivial)
        if found and result.diagnoses is None:
            _Listing(self, result).show_one(min(found, key=lambda explanation: len(explanation.gates)))

    def _explain_conflict(self, result: Result) -> None:
        from solver.tasks.conflict import minimal_subset

        problem = self.problem

        def clash(driver: Driver, numbers: list[int]) -> bool:
            return bool(numbers) and not is_explicable(driver, problem.keeping(numbers))

        hurried = problem.width > thresholds.LONG_LOG
        numbers, result.conflict_minimal = minimal_subset(self.driver, range(problem.width), clash, hurried)
        result.conflict = [f"observations[{number}]" for number in numbers]


def _failing_outputs(problem: Problem, budget: Budget) -> list[list[str]]:
    failing, outputs = sure_failures(problem, budget), [problem.numbers[name] for name in problem.circuit.outputs]
    names: list[list[str]] = [[] for _ in range(problem.width)]
    for signal in dict.fromkeys([*outputs, *failing]):
        for vector in bits_of(failing.get(signal, 0)):
            names[vector].append(problem.names[signal])
    return names


class _Listing:
    """Puts diagnoses in a result, each once it is verified."""

    def __init__(self, task: _CircuitTask, result: Result) -> None:
        self._task, self._problem, self._result = task, task.problem, result
        self._verifier = Verifier(task.problem.circuit)
        self._stuck_at: list[dict[str, int]] = []

    def show(self, explanations: Iterator[Explanation], scorer: Scorer | None = None) -> Explanation | None:
        """List the explanations in the result, and return the first.

        Only the first is found now. The rest follow lazily, and the suspects are filled in when they end.
        """
        result, first = self._result, next(explanations, None)
        listed = self._task.options.all or self._task.options.top
        if first is None:
            result.status, result.diagnoses = "unsatisfiable", [] if listed else None
            return None
        head = self.show_one(first)
        result.status = "optimal"
        if listed:
            result.diagnoses = itertools.chain(head, self._rest(first, explanations, scorer))  # type: ignore[assignment]
        return first

    def show_one(self, found: Explanation) -> list[list[str]]:
        result = self._result
        self._stuck_at.clear()
        result.diagnoses = self._verified([found])
        result.objective = len(found.gates) if result.task != "mpe" else None
        result.stuck_at = self._stuck_at if self._problem.circuit.fault_model == "stuck-at" else None
        return result.diagnoses

    def _rest(self, first: Explanation, rest: Iterator[Explanation], scorer: Scorer | None) -> Iterator[list[str]]:
        tally = suspects.Tally(self._problem)
        tally.add(first.gates)
        while batch := self._batch(rest):
            for found in () if scorer else batch:
                tally.add(found.gates)
            yield from self._verified(batch)
        if scorer:
            self.show_suspects(scorer.scores)
        else:
            self._result.suspects = tally.suspects()

    def show_suspects(self, scores: Scores) -> None:
        self._result.suspects, self._result.suspects_complete = scores.suspects(), scores.is_complete
        if not scores.is_exact:
            self._task.driver.record.notes.append("The likelihoods are out of reach, so only priors rank the suspects.")

    def _batch(self, explanations: Iterator[Explanation]) -> list[Explanation]:
        """Enough to verify together cheaply, but not so many that a limit would cost much."""
        batch, deadline = [], time.monotonic() + _BATCH_SECONDS
        for found in itertools.islice(explanations, _MOST_VERIFIED_PATTERNS // self._problem.width + 64):
            batch.append(found)
            if time.monotonic() > deadline:
                break
        return batch

    def _verified(self, batch: list[Explanation]) -> list[list[str]]:
        names = self._problem.names
        claims = [Claim([names[g] for g in gates], {names[s]: v for s, v in values.items()}) for gates, values in batch]
        with self._task.driver.record.timed("check"):
            self._verifier.verify(claims)
        self._task.driver.record.witnessed = True
        if self._problem.circuit.fault_model == "stuck-at":
            self._stuck_at += [{name: c.values[name] & 1 for name in self._verifier.outputs(c)} for c in claims]
        return [list(claim.gates) for claim in claims]


class _Diagnose(_CircuitTask):
    @cached_property
    def _smallest(self) -> Smallest:
        return Smallest(self.driver, self.problem)

    def query(self) -> Query:
        return self._smallest.query(math.inf if self.limit > 1 else 1)

    def _answer(self, result: Result) -> None:
        smallest, listing, top = self._smallest, _Listing(self, result), self.options.top
        if top and top > 1:
            listing.show(smallest.ranked(top))
        elif self.options.all:
            scorer = Scorer(self.driver, self.problem)
            listing.show(smallest.every(scorer), scorer)
        elif found := listing.show(filter(None, [self._first_or_advice()])):
            self._scores = smallest.scores(found)
            listing.show_suspects(self._scores)
            if not top:
                self._show_likeliest(listing, found)

    def _show_likeliest(self, listing: _Listing, shown: Explanation) -> None:
        """Of the smallest diagnoses, report the likeliest in place of the first that was found."""
        best, problem = self._scores.leading()[0][1], self.problem
        if best != shown.gates and can_simulate(problem, len(problem.outputs_of(best)), self.driver.budget):
            listing.show_one(FaultSimulation(problem, best).explanation() or shown)

    def _first_or_advice(self) -> Explanation | None:
        """A smallest diagnosis. Under the wrong options a long log needs many faults, or has no diagnosis.

        Proving either takes long, so a slow run looks for better options, and stops if it finds some.
        """
        budget, smallest = self.driver.budget, self._smallest
        if self.problem.width > thresholds.LONG_LOG or self.problem.captures:
            try:
                return smallest.one(thresholds.advice_seconds(time.monotonic() - budget.started))
            except Stopped:
                budget.check()
            if self._advise(smallest.progress.bound or 0) and budget.seconds_left == math.inf:
                raise UnsuitableError("other options explain the log with fewer faults; --time-limit keeps trying")
        return smallest.one()

    def _stopped(self, result: Result) -> None:
        self._show_best_so_far(self._smallest.progress, result)
        result.bound = max(self._smallest.progress.bound or 0, int(any(result.failing_outputs or ())))


class _Count(_Diagnose):
    def query(self) -> Query:
        return self._smallest.counting_query()

    def _answer(self, result: Result) -> None:
        size, count = self._smallest.count()
        result.status, result.objective, result.count = "solved", size if count else None, count_text(count)


class _Distinguish(_Diagnose):
    def _answer(self, result: Result) -> None:
        from solver.circuits.distinguish import next_vector

        super()._answer(result)
        if result.status == "optimal":
            result.next_vector = next_vector(self.driver, self.problem, self._scores.leading())
            if result.next_vector is None:
                why = "" if self._scores.leading()[1:] else ": there is only one smallest diagnosis"
                self.driver.record.notes.append(f"No test can tell the leading suspects apart{why}.")


class _MostProbable(_CircuitTask):
    @cached_property
    def _likeliest(self) -> Likeliest:
        return Likeliest(self.driver, self.problem, self.limit, bool(self.options.top))

    def query(self) -> Query:
        return self._likeliest.query

    def _answer(self, result: Result) -> None:
        def explanations() -> Iterator[Explanation]:
            for log, found in self._likeliest.ranked():
                result.log10_probability = log / LN10 if result.log10_probability is None else result.log10_probability
                yield found

        listing = _Listing(self, result)
        listing.show(explanations())
        if self._likeliest.scores:
            listing.show_suspects(self._likeliest.scores)

    def _stopped(self, result: Result) -> None:
        if best := self._likeliest.best:
            _Listing(self, result).show_one(best[1])
            result.log10_probability, result.bound = best[0] / LN10, self._likeliest.bound / LN10
        self._show_best_so_far(self._likeliest.progress, result)
        if self._likeliest.scores:
            _Listing(self, result).show_suspects(self._likeliest.scores)


class _Probability(_CircuitTask):
    _wanted = Wanted.VALUE

    @cached_property
    def _encoding(self) -> Encoding:
        health = self._wanted is Wanted.MARGINALS or self.problem.width > 1 or bool(self.problem.cells)
        return encode(self.problem, log_priors(self.problem), Kind.LOG, self.driver.budget.check, health)

    def query(self) -> Query:
        return weight_query(self._encoding, self._wanted)

    def _answer(self, result: Result) -> None:
        problem, written = self.problem, self.written
        try:
            if is_too_wide(problem, self.driver.budget.check):
                raise UnsuitableError(f"exact sums over all the faults are out of reach with {problem.width} vectors")
            answer = self.driver.solve(self.query())
        except UnsuitableError as error:
            raise UnsuitableError(f"{error}; the suspects of --task diagnose rank the same sites") from None
        log = float(answer.value)
        result.status, result.log10_probability = ("solved", log / LN10) if log > -math.inf else ("unsatisfiable", None)
        if self._wanted is Wanted.MARGINALS and log > -math.inf:
            faulty = posteriors(self._encoding, answer)
            result.probe = best_probe(self._encoding, answer, written.gates.keys() - written.helpers)
            sites = (name for name in problem.circuit.gates if name not in problem.circuit.helpers)
            result.fault_probabilities = {name: faulty[problem.numbers[name]] for name in sites}
            result.suspects = suspects.by_posterior(problem, faulty)


class _Marginals(_Probability):
    _wanted = Wanted.MARGINALS


_TASKS: dict[str, type[_CircuitTask]] = {
    "diagnose": _Diagnose,
    "count": _Count,
    "distinguish": _Distinguish,
    "mpe": _MostProbable,
    "marginals": _Marginals,
    "probability": _Probability,
}
