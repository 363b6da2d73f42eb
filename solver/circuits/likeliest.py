"""The most probable sets of faulty gates. Wires and stuck values are summed over, so this is MAP over the health.

Tables can do that only for small circuits. Otherwise sets are drawn in the order of a bound on their probability and
weighed exactly, until no set that is left can win. With many vectors, the smallest diagnoses come first.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import cached_property

from solver.circuits.encoding import FaultCosts, log_priors
from solver.circuits.likelihood import weighed
from solver.circuits.problem import Explanation, Problem
from solver.circuits.queries import CircuitQuery, cheapest
from solver.circuits.scores import Scores
from solver.circuits.smallest import Smallest
from solver.driver.choose import maximizes_health_on_tables
from solver.driver.driver import Driver
from solver.errors import CheckError, UnsuitableError
from solver.queries.progress import Progress
from solver.queries.query import Inference

Weighed = tuple[float, Explanation]  # with ln P(exactly these gates are faulty, and the observations)

_LOG_2 = math.log(2)
_UNIT = 2.0**-36  # of a log-probability, as a whole cost
_TIE = 1e-7
_MOST_CANDIDATES = 10_000  # for one answer, unless there is a time limit


class Likeliest:
    """`best` is the best set so far, and `bound` what no set exceeds. With no `top`, only sets that tie are listed."""

    def __init__(self, driver: Driver, problem: Problem, limit: float, top: bool) -> None:
        self._driver, self._problem, self._limit, self._ties_only = driver, problem, limit, not top
        self._priors = log_priors(problem)
        halving = _LOG_2 if _is_halved(problem) else 0.0
        self._logs = {gate: (healthy, faulty - halving) for gate, (healthy, faulty) in self._priors.items()}
        self._costs: FaultCosts = {
            gate: (_cost(healthy), _cost(faulty)) for gate, (healthy, faulty) in self._logs.items()
        }
        self.best: Weighed | None = None
        self.bound = 0.0
        self.scores: Scores | None = None
        self.progress = Progress()

    @cached_property
    def query(self) -> CircuitQuery:
        driver, slack = self._driver, _TIE if self._ties_only else math.inf
        exact = cheapest(self._problem, self._priors, driver.budget.check, self._limit, slack, Inference.MAP)
        if maximizes_health_on_tables(len(self._priors), driver.costs(exact), driver.settings.backend):
            return exact
        return cheapest(self._problem, self._costs, driver.budget.check)

    def ranked(self) -> Iterator[Weighed]:
        if self.query.inference is Inference.MAP:
            return self._by_tables()
        if self._problem.width > 1 and self._limit == 1 and self._smallest_wins():
            assert self.best
            return iter([self.best])
        return itertools.islice(self._by_bounds(self._ties_only), None if self._limit == math.inf else int(self._limit))

    def _by_tables(self) -> Iterator[Weighed]:
        for cost, found, _ in self._driver.solve(self.query).solutions():
            log, explanation = self._weighed(found.gates)
            if not math.isclose(log, -cost, rel_tol=1e-9, abs_tol=_TIE):
                raise CheckError(f"the tables report ln p = {-cost}, but their set of gates has {log}")
            yield log, explanation

    def _weighed(self, gates: tuple[int, ...]) -> Weighed:
        log, explanation = weighed(self._driver, self._problem, gates)
        return _weight(self._priors, gates) + log, explanation

    def _smallest_wins(self) -> bool:
        """Take the likeliest of the smallest diagnoses as the best so far. True if no larger set can beat it."""
        problem, priors = self._problem, self._priors.values()
        if any(faulty >= healthy for healthy, faulty in priors):
            return False
        smallest = Smallest(self._driver, problem)
        self.progress = smallest.progress
        if not (first := smallest.one()):
            return False
        self.scores = scores = smallest.scores(first)
        self.best = self._weighed(scores.leading()[0][1])
        if not (scores.is_complete and scores.is_exact):
            return False
        odds = sorted((faulty - healthy for healthy, faulty in priors), reverse=True)
        uppers = list(itertools.accumulate(odds, initial=math.fsum(healthy for healthy, _ in priors)))
        rivals = [upper for upper in uppers[len(first.gates) + 1 :] if upper > self.best[0]]
        self.bound = max(rivals, default=self.best[0])
        # Under the weak model every superset explains the observations too, and each would have to be weighed.
        more = min(len(rivals), len(odds) // 2, 20)
        hopeless = not problem.is_stuck_at and math.comb(len(odds), more) > 10 * _MOST_CANDIDATES
        if hopeless and self._driver.budget.seconds_left == math.inf:
            raise UnsuitableError(
                "this is the most probable of the smallest diagnoses, but too many larger sets could beat it; "
                "--time-limit keeps trying"
            )
        return not rivals

    def _by_bounds(self, ties_only: bool) -> Iterator[Weighed]:
        waiting: list[tuple[float, int, Explanation]] = []
        least, drawn = -math.inf, 0  # of an answer; candidates since the last one
        order = itertools.count()
        for bound, gates in itertools.chain(self._candidates(ties_only), [(-math.inf, None)]):
            self.bound = min(self.bound, max(bound, self.best[0] if self.best else -math.inf))
            if gates is not None and bound >= least:
                log, explanation = self._weighed(gates)
                heapq.heappush(waiting, (-log, next(order), explanation))
                self.best = self.best if self.best and self.best[0] >= log else (log, explanation)
            while waiting and -waiting[0][0] >= max(bound - _TIE, least):
                cost, _, explanation = heapq.heappop(waiting)
                least, drawn = max(least, -cost - _TIE) if ties_only else least, 0
                yield -cost, explanation
            if bound < least:
                return
            if (drawn := drawn + 1) > _MOST_CANDIDATES and self._driver.budget.seconds_left == math.inf:
                raise UnsuitableError("too many sets of gates could be the most probable; --time-limit keeps trying")

    def _candidates(self, ties_only: bool) -> Iterator[tuple[float, tuple[int, ...]]]:
        """Each set that explains the observations, with a bound on it and on all that follow."""
        driver, problem = self._driver, self._problem
        if not (best := driver.solve(self.query, self.progress).best):
            return
        first = best.assignment.gates
        upper = _UpperBound(self._logs, problem, len(first), ties_only)
        yield upper.at(first), first
        slack = 0 if ties_only and upper.is_tight(first) else math.inf
        rest = driver.solve(cheapest(problem, self._costs, driver.budget.check, math.inf, slack)).solutions()
        yield from ((upper.at(found.gates), found.gates) for _, found, _ in rest if found.gates != first)


def _weight(logs: FaultCosts, gates: tuple[int, ...]) -> float:
    faulty = set(gates)
    return math.fsum(pair[gate in faulty] for gate, pair in logs.items())


def _is_halved(problem: Problem) -> bool:
    """Whether each faulty site has just one value to choose."""
    return problem.width == 1 and not problem.cells


def _cost(log: float) -> float:
    return round(-log / _UNIT) if log > -math.inf else math.inf


class _UpperBound:
    """A bound on the probability of every set whose weight is at most that of a given one.

    With many vectors, a set's weight is its prior, which is the bound. With one, the weight is that of one value for
    each faulty gate, and the probability is the weight times the number of ways to flip some of them that fit.
    """

    def __init__(self, logs: dict[int, tuple[float, float]], problem: Problem, first_size: int, best_only: bool):
        self._logs, self._halved = logs, _is_halved(problem)
        self._odds = sorted(faulty - healthy for healthy, faulty in logs.values())
        self._base = math.fsum(healthy for healthy, _ in logs.values())
        uniform = len(set(self._odds)) == 1 and self._odds[0] < 0
        self._fewest_flips = first_size if uniform else 0
        self._best_only = best_only and problem.is_determined

    def is_tight(self, gates: tuple[int, ...]) -> bool:
        """Whether no lighter set can be as probable as this one."""
        weight = _weight(self._logs, gates)
        return self._halved and self._below(weight - 10 * _TIE) < weight - 20 * _TIE

    def at(self, gates: tuple[int, ...]) -> float:
        weight = _weight(self._logs, gates)
        return self._below(weight) if self._halved else weight

    def _below(self, weight: float) -> float:
        """The bound with one vector: the most, over all sizes, of a set's weight times its ways to flip."""
        if self._base == -math.inf:
            return weight + len(self._odds) * _LOG_2
        bound, lightest, heaviest, odds_sum = -math.inf, self._base, self._base, 0.0
        for size, (low, high) in enumerate(zip([0.0, *self._odds], [0.0, *reversed(self._odds)])):
            lightest, heaviest = lightest + low, heaviest + high
            odds_sum += math.exp(high) if size else 0.0
            if high < -_LOG_2 and heaviest + size * _LOG_2 < bound:
                break
            if lightest <= weight + _TIE:
                bound = max(bound, min(weight, heaviest) + self._log_ways(size, odds_sum))
        return bound

    def _log_ways(self, size: int, odds_sum: float) -> float:
        # In a best set, the share of the ways that leave a gate unflipped is at most its odds, or dropping it would
        # gain. So where the odds add up to less than a half, the only way is to flip them all.
        if self._best_only and odds_sum < 0.5:
            return 0.0
        return math.log(sum(math.comb(size, flips) for flips in range(min(self._fewest_flips, size), size + 1)))
