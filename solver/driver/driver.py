"""The one way from a Query to a checked Answer."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from solver.backends.protocol import Goal
from solver.backends.registry import NAMES, backend_class, is_installed
from solver.driver import choose, thresholds
from solver.driver.attempts import Attempts, Outcome
from solver.driver.choose import PARTITIONS, SIMULATION, STATES, TABLES, Z3, Attempt
from solver.driver.second_opinion import SecondOpinion
from solver.errors import CheckError, InputError, RefutedError, UnsuitableError
from solver.methods.protocol import Settings
from solver.queries.answer import Answer, Plan
from solver.queries.model_query import ModelQuery
from solver.queries.progress import Progress
from solver.queries.query import Inference, Query, Solution
from solver.runtime.budget import Budget


@dataclass
class Record:
    """What a driver has done, for the result. Attempts never see it, so only one thread writes to it."""

    phase: str = "read"
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(("read", "plan", "solve", "check"), 0.0))
    notes: list[str] = field(default_factory=list)
    plan: Plan | None = None  # of the latest answer
    progress: Progress = field(default_factory=Progress)  # of the latest query
    witnessed: bool = False
    clusters_checked: int = 0
    engines: set[str] = field(default_factory=set)
    claims: int = 0
    confirmations: int = 0
    last_confirmed: bool = False

    def adopt(self, other: "Record") -> None:
        """Take another driver's answer as this one's."""
        self.plan, self.claims, self.confirmations = other.plan, other.claims, other.confirmations
        self.notes += other.notes
        self.engines |= other.engines

    @contextlib.contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        started, before, self.phase = time.perf_counter(), self.phase, phase
        try:
            yield
        finally:
            self.seconds[phase] += time.perf_counter() - started
            self.phase = before


@cache
def _installed() -> frozenset[str]:
    return frozenset({TABLES, STATES, PARTITIONS, SIMULATION, Z3, *filter(is_installed, NAMES)})


class Driver:
    def __init__(self, task: str, settings: Settings, budget: Budget, record: Record | None = None) -> None:
        self.task, self.settings, self.budget, self.record = task, settings, budget, record or Record()
        self._refuted: dict[str, RefutedError] = {}
        self._opinion_seconds = 0.0
        self._costed: tuple[Query, Attempts] | None = None

    def subsidiary(self, budget: Budget | None = None, backend: str = "auto") -> "Driver":
        """A driver for queries that are not the run's own. It checks only the claims that are in doubt."""
        check = "witness" if self.settings.check == "witness" else "doubts"
        settings = replace(self.settings, backend=backend, ordering="auto", check=check, checkpoint=None)
        other = Driver(self.task, settings, budget or self.budget, Record(notes=self.record.notes))
        other._refuted = self._refuted
        return other

    @contextlib.contextmanager
    def checking(self) -> Iterator["Driver"]:
        """A subsidiary that checks as this one does, for a claim that implies the last one that this made."""
        other, record = self.subsidiary(), self.record
        other.settings = replace(other.settings, check=self.settings.check)
        with record.timed("check"):
            yield other
        if other.record.confirmations and not other.record.progress.best and not record.last_confirmed:
            record.confirmations += 1
            record.engines |= other.record.engines

    def recall(self, query: ModelQuery) -> Answer | None:
        """The answer from the model's standing plan, if the settings allow one and it suits the query."""
        settings, record = self.settings, self.record
        usual = settings.backend in ("auto", "cutset") and settings.ordering == "auto" and settings.check != "full"
        if not (settings.many_queries and usual) or settings.checkpoint or settings.pool or query.outer:
            return None
        from solver.methods import standing

        if settings.brief:
            plan = standing.kept(query.model).get(query.inference)
        else:
            with record.timed("plan"):
                plan = standing.standing(query, self.budget)
        self.budget.check()
        if not (found := plan and plan.answer(query, settings, self.budget)):
            return None
        record.plan, answer = found
        record.claims += 1
        record.seconds["check"] += answer.checked.seconds
        self._count_checked(answer.checked.clusters, *answer.checked.engines)
        return answer

    def costs(self, query: Query) -> Attempts:
        """The latest are kept, so that a task may look at them before it solves."""
        if not self._costed or self._costed[0] is not query:
            self._costed = query, Attempts(query, self.settings, self.budget)
        return self._costed[1]

    def plan(self, query: Query) -> Plan:
        return self._plan(query).with_limbs(query.limbs)

    def _plan(self, query: Query) -> Plan:
        """The plan whose cost can be predicted, if one would be tried; otherwise that of the favourite."""
        attempts = self.costs(query)
        chosen = self._choose(query, attempts)
        if chosen[0].method == STATES:
            return replace(attempts.method(chosen[0]).plan(self.budget), why=chosen[0].why)
        searches = [attempt for attempt in chosen if attempt.method not in (TABLES, PARTITIONS)]
        if not searches or len(chosen) == 1:
            return replace(attempts.method(chosen[-1]).plan(self.budget), why=chosen[-1].why)
        if (
            any(a.method == TABLES for a in chosen)
            and attempts.table_method.refine(self.budget) < thresholds.LONGEST_SECONDS
        ):
            why = "Tables have this cost; search runs beside them, and may end sooner."
            return replace(attempts.table_method.plan(self.budget), why=why)
        return replace(attempts.method(searches[0]).plan(self.budget), why="Tables would take too long.")

    def solve(self, query: Query, progress: Progress | None = None) -> Answer:
        """Under `auto`, an engine that is refuted is dropped for the rest of the run, and the query is asked again."""
        progress = self.record.progress = progress or Progress()
        while True:
            try:
                return self._solve(query, progress)
            except RefutedError as refuted:
                progress.drop_bound(refuted.engine)
                if self.settings.backend != "auto":
                    raise
                self._refuted[refuted.engine] = refuted
                self.record.notes.append(f"The run went on without {refuted.engine}, which was wrong: {refuted}.")

    def verified(self, query: Query, solution: Solution) -> Solution:
        with self.record.timed("check"):
            self.record.witnessed = True
            return query.verified(solution)

    def _solve(self, query: Query, progress: Progress) -> Answer:
        record, attempts, self._costed = self.record, self.costs(query), None
        chosen = self._choose(query, attempts)
        searches = any(attempt.method not in (TABLES, PARTITIONS, Z3) for attempt in chosen)
        with contextlib.closing(self._second_opinion(query.first_only())) as second:
            if self.settings.cross_checks and searches and not self._needs_no_proof(query):
                second.prepare(self._allowance())
            outcome = self._run(query, attempts, chosen, progress)
            answer = outcome.answer
            record.plan, record.witnessed = outcome.plan, record.witnessed or bool(answer.best and answer.best.witness)
            record.seconds["plan"] += outcome.planning_seconds
            record.seconds["check"] += answer.checked.seconds
            self._count_checked(answer.checked.clusters, *answer.checked.engines)
            if answer.best:
                progress.offer(answer.best)
            self._refute_by_incumbent(query, outcome, progress)
            if query.inference is Inference.SATISFY and answer.best and answer.best.witness:
                confirmed = True  # by the witness
            else:
                confirmed = self._confirm(second, outcome, progress)
        lists = answer.best is not None and query.limit > 1
        record.claims += 1 + lists
        record.confirmations, record.last_confirmed = record.confirmations + confirmed, confirmed
        return replace(answer, others=self._listed(query, outcome)) if lists else answer

    def _refute_by_incumbent(self, query: Query, outcome: Outcome, progress: Progress) -> None:
        """An attempt that lost the race may have found a solution that the winner says is impossible."""
        best = progress.best
        minimizes = query.goal is Goal.MINIMIZE and progress.anytime  # other tasks keep one across their queries
        if best and minimizes and best.cost + query.rounding(best.cost) < outcome.answer.value:
            self.verified(query, best)
            raise RefutedError(outcome.method, f"{outcome.plan.method} missed a solution that another engine found")

    def _needs_no_proof(self, query: Query) -> bool:
        """Most such queries end with a solution, which is its own proof."""
        return query.inference is Inference.SATISFY and query.limit == 1

    def _choose(self, query: Query, attempts: Attempts) -> list[Attempt]:
        backend, budget = self.settings.backend, self.budget
        goals = backend_class(backend).goals if backend in NAMES else set(Goal) if backend == Z3 else {query.goal}
        if query.goal not in goals:
            raise InputError(f"the backend {backend} cannot do the task '{self.task}'", hint="Use auto or cutset.")
        lanes = thresholds.lanes(budget.workers, budget.free_bytes()) if query.goal else 1
        chosen = choose.choose(query.features, attempts, backend, _installed() - self._refuted.keys(), lanes)
        if not chosen and self._refuted:
            last = list(self._refuted.values())[-1]
            raise CheckError(str(last), last.spec)
        return chosen

    def _run(self, query: Query, attempts: Attempts, chosen: list[Attempt], progress: Progress) -> Outcome:
        try:
            return attempts.run(chosen, progress)
        except UnsuitableError as error:
            if query.goal in (Goal.COUNT, Goal.WEIGH) and len(chosen) > 1 and "ganak" not in _installed():
                raise UnsuitableError(f'{error}; the extra ganak would help: pip install ".[ganak]"') from None
            raise

    def _second_opinion(self, query: Query) -> SecondOpinion:
        return SecondOpinion(query, self.settings, self.budget, _installed() - self._refuted.keys())

    def _allowance(self) -> float:
        """The seconds that are left for quick second opinions."""
        elapsed = time.monotonic() - self.budget.started
        return max(thresholds.LEAST_CHECK_SECONDS, thresholds.CHECK_SHARE * elapsed) - self._opinion_seconds

    def _confirm(self, second: SecondOpinion, outcome: Outcome, progress: Progress) -> bool:
        if self.settings.check == "witness":
            return False
        started = time.monotonic()
        with self.record.timed("check"):
            name = second.confirm(outcome, self._allowance(), progress)
        if name:
            self._count_checked(len(outcome.plan.clusters) - outcome.answer.checked.clusters, outcome.plan.method, name)
            self.record.engines |= {outcome.plan.method, name}
        elif self.settings.check == "full":
            self.record.notes.append("No engine that shares no code with the first could finish this problem.")
        self._opinion_seconds += time.monotonic() - started
        return bool(name)

    def _count_checked(self, clusters: int, *engines: str) -> None:
        if clusters > 0:
            self.record.clusters_checked += clusters
            self.record.engines.update(engines)

    def _listed(self, query: Query, outcome: Outcome) -> Iterator[Solution]:
        """The solutions after the best. That there are no more is a claim of its own."""
        count, cost, progress = 1, outcome.answer.value, Progress()
        progress.best = outcome.answer.best
        for solution in outcome.answer.others:
            count, cost = count + 1, solution.cost
            yield solution
        claim = outcome._replace(
            plan=replace(outcome.plan, clusters=()), answer=Answer((count, cost), reliable=outcome.answer.reliable)
        )
        with contextlib.closing(self._second_opinion(query)) as second:
            self.record.confirmations += self._confirm(second, claim, progress)
