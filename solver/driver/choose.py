"""Which methods answer a query and which check it, and when each starts. These are pure functions.

The cost of tables is known beforehand and that of search is not. So cheap tables run at once, and dearer ones race the
search backends. Every threshold of that choice is in `thresholds.py`.
"""

import math
from collections.abc import Set
from typing import NamedTuple, Protocol

from solver.backends.protocol import Goal
from solver.driver import thresholds
from solver.model.options import TABLE_BACKENDS
from solver.planning.secondary import Split
from solver.queries.query import Features, Inference

TABLES, PARTITIONS, ELIMINATION, Z3 = "tables", "partitions", "elimination", "z3"
STATES, SIMULATION = "states", "simulation"


class Attempt(NamedTuple):
    method: str  # a search backend, or one of the names above
    why: str = ""
    split: Split = Split.NONE
    delay: float = 0.0  # inf: only when every other attempt has dropped out
    turn: float = math.inf
    seconds: float = math.inf  # after which it drops out, unless there is a time limit


class Costs(Protocol):
    """Each of these takes some work to find, so it is read only where it decides something."""

    @property
    def tables(self) -> float | None:
        """The first estimate of their seconds; None if they cannot take the problem."""

    @property
    def states(self) -> float | None:
        """The same for a chain of states."""

    @property
    def is_deterministic(self) -> bool:
        """Whether many of its tables forbid something."""

    @property
    def is_split(self) -> bool:
        """Whether tables needed many auxiliary variables."""

    @property
    def is_colouring(self) -> bool: ...

    @property
    def has_subproblems(self) -> bool:
        """Whether small separators cut it into parts that are each worth a search."""


def choose(features: Features, costs: Costs, backend: str, available: Set[str], lanes: int) -> list[Attempt]:
    """The attempts at a query, in the order in which they get a core."""
    if backend != "auto":
        return [Attempt(TABLES if backend in TABLE_BACKENDS else backend, "You named it.", Split.ALL)]
    if features.goal is None:
        return [Attempt(TABLES, "Only tables can do this task.")] * (TABLES in available)
    outlook = _outlook(features, costs, available)
    if outlook.seconds is not None and outlook.seconds < _alone_seconds(features, available):
        return [Attempt(TABLES, "Tables are cheap here.")]
    chain = _chain_seconds(features, costs, available)
    if features.goal is Goal.MINIMIZE:
        searches = _minimizers(features, costs, outlook.narrow, chain < thresholds.QUICK_SECONDS, available)
    else:
        searches = _counters(features, outlook, available)
    attempts = _in_turn(features, searches, lanes)
    if (
        features.inference is Inference.COUNT
        and (outlook.seconds or 0) > thresholds.QUICK_SECONDS
        and costs.is_colouring
    ):
        why = "The values are interchangeable, so tables hold only patterns of equality."
        attempts.insert(0, Attempt(PARTITIONS, why, turn=30 * thresholds.TURN))
    if outlook.tables:
        attempts = _with_tables(attempts, features, costs, outlook.seconds)
    if chain < min(thresholds.LISTING_SECONDS, outlook.seconds or math.inf):
        attempts = _delayed(attempts, 4 * chain + thresholds.CHEAP_SECONDS if chain < thresholds.CHAIN_SECONDS else 0.0)
        attempts.insert(
            0 if chain < thresholds.QUICK_SECONDS else 1, Attempt(STATES, "The problem is a chain of few states.")
        )
    if features.goal is Goal.MINIMIZE or not outlook.narrow:
        attempts.append(_z3(features))
    if features.simulates and SIMULATION in available:
        head = thresholds.head_start(features)
        attempts = [
            Attempt(SIMULATION, "Fault simulation ended before search.", turn=2 * head),
            *_delayed(attempts, head),
        ]
    return [attempt for attempt in attempts if attempt.method in available]


class _Outlook(NamedTuple):
    tables: bool  # whether they join the race
    narrow: bool  # whether the backends that work on their view of the problem do
    seconds: float | None = None  # their estimate, if one was made


def _outlook(features: Features, costs: Costs, available: Set[str]) -> _Outlook:
    if is_wide(features):
        return _Outlook(False, False)
    many = (
        features.inference is Inference.SATISFY and features.clausal and features.constraints > thresholds.MANY_CLAUSES
    )
    if many or TABLES not in available:
        return _Outlook(False, True)
    if features.vectors:
        return _Outlook(True, True)
    if (seconds := costs.tables) is None:
        return _Outlook(False, False)
    one_best = features.goal is Goal.MINIMIZE and not _lists(features)
    if one_best and _is_written(features) and "cp-sat" in available and costs.is_split:
        return _Outlook(seconds < thresholds.FAR_SECONDS, False, seconds)  # only CP-SAT sees its sums and globals whole
    return _Outlook(True, True, seconds)


def _alone_seconds(features: Features, available: Set[str]) -> float:
    if _lists(features):
        return thresholds.WRITTEN_LISTING_SECONDS if _is_written(features) else thresholds.LISTING_SECONDS
    return (
        thresholds.CHEAP_SECONDS if features.goal is Goal.MINIMIZE or "ganak" in available else thresholds.QUICK_SECONDS
    )


def _with_tables(attempts: list[Attempt], features: Features, costs: Costs, seconds: float | None) -> list[Attempt]:
    place, delay = (
        (2, thresholds.CIRCUIT_HEAD_START)
        if seconds is None
        else (0, 0.0)
        if seconds <= thresholds.QUICK_SECONDS
        else (2, thresholds.HEAD_START)
    )
    if features.inference is Inference.MPE and (seconds or 0) > thresholds.SLOW_SECONDS:
        if costs.is_deterministic:
            attempts = [each._replace(turn=max(each.turn, thresholds.LOGIC_TURN)) for each in attempts[:2]] + attempts[
                2:
            ]
        else:  # with real costs and no logic to propagate, only one search is worth a core beside local search
            place, delay = 1, 0.0
    return [*attempts[:place], Attempt(TABLES, "Tables ended before search.", delay=delay), *attempts[place:]]


def _z3(features: Features) -> Attempt:
    crawls = features.largest_domain >= thresholds.LARGE_DOMAIN and features.size <= thresholds.SMALL_MODEL
    delay = 0 if features.largest_domain >= thresholds.HUGE_DOMAIN else thresholds.TURN if crawls else math.inf
    return Attempt(Z3, "The numbers are large.", delay=delay, turn=thresholds.TURN, seconds=_patience(features, Z3))


def _delayed(attempts: list[Attempt], seconds: float) -> list[Attempt]:
    return [attempt._replace(delay=attempt.delay + seconds) for attempt in attempts]


def _lists(features: Features) -> bool:
    return features.limit > thresholds.FEW_SOLUTIONS


def _chain_seconds(features: Features, costs: Costs, available: Set[str]) -> float:
    """A chain gains on tables only through long sums and global constraints, which only expressions have."""
    one_best = features.goal is Goal.MINIMIZE and features.limit == 1 and features.inference is not Inference.OPTIMA
    suits = one_best and STATES in available and _is_written(features)
    return (suits and costs.states) or math.inf


def _is_written(features: Features) -> bool:
    """Whether it is made of expressions, and not of tables, clauses or gates."""
    return not (features.tabular or features.clausal or features.vectors)


def is_wide(features: Features) -> bool:
    """Whether tables are hopeless for an optimum, as far as that shows without compiling."""
    tied = not features.vectors or features.vectors > thresholds.FEW_VECTORS
    return (
        features.goal is Goal.MINIMIZE
        and tied
        and (features.clique_bits > thresholds.WIDE_BITS or is_tangled(features))
    )


def is_tangled(features: Features) -> bool:
    return features.open_sums > thresholds.OPEN_SUMS


def _minimizers(features: Features, costs: Costs, narrow: bool, hurried: bool, available: Set[str]) -> list[Attempt]:
    """The search backends worth trying, the most promising first. All but CP-SAT need a `narrow` view."""
    any_one = features.inference is Inference.SATISFY
    toulbar2 = ["toulbar2"] * (not _lists(features) and not any_one)
    few_costs = features.inference is Inference.OPTIMIZE and features.largest_domain <= thresholds.CORE_GUIDED_VALUES
    if features.vectors:
        names = ["sat" if "sat" in available else "cp-sat"]
    elif not narrow:
        names = ["cp-sat"]
    elif features.clausal or (features.tabular and (any_one or few_costs)):
        names = ["sat", *toulbar2, "cp-sat"]
    else:
        names = [*toulbar2, "cp-sat", "sat"] if features.tabular else ["cp-sat", *toulbar2, "sat"]
    searches = [Attempt(name) for name in names if name in available]
    whole = _lists(features) or hurried or features.tabular or features.vectors or is_tangled(features)
    if searches[:1] == [Attempt("cp-sat")] and not whole and costs.has_subproblems:
        searches.insert(0, Attempt("cp-sat", split=Split.WORTHWHILE))  # the whole stays: only it has solutions early
    return searches


def _counters(features: Features, outlook: _Outlook, available: Set[str]) -> list[Attempt]:
    """Ganak counts without listing. The others list the solutions, of each cluster or, for CP-SAT, of the whole."""
    if features.vectors:
        return [Attempt("sat" if "sat" in available else "cp-sat", split=Split.ALL)]
    if not outlook.narrow:
        return [Attempt("cp-sat", split=Split.ALL)]
    searches = [Attempt("ganak") if "ganak" in available else Attempt("sat", split=Split.ALL)]
    may_be_few = features.inference is Inference.COUNT and _is_written(features)
    return searches + [Attempt("cp-sat")] * (may_be_few and (outlook.seconds or 0) > thresholds.SLOW_SECONDS)


def _in_turn(features: Features, searches: list[Attempt], lanes: int) -> list[Attempt]:
    """The favourite keeps its core if there is another for the rest to share."""
    turn = thresholds.TURN if features.goal is Goal.MINIMIZE else thresholds.ENUMERATION_SECONDS
    return [
        search._replace(
            why=f"Tables were not cheap, and {search.method} ended first.",
            delay=thresholds.ENCODING_SECONDS * features.constraints if place else 0,
            turn=turn if place else math.inf if lanes > 1 else 2 * thresholds.TURN,
            seconds=_patience(features, search.method),
        )
        for place, search in enumerate(searches)
    ]


def _patience(features: Features, method: str) -> float:
    return math.inf if features.goal is Goal.MINIMIZE or method == "ganak" else thresholds.ENUMERATION_SECONDS


def needs_rescue(features: Features, only: Attempt, left: float) -> bool:
    """Whether tables stand by for a lone search, which may be stopped with no solution or no bound."""
    return only.method != TABLES and left < math.inf and not is_wide(features)


def quick_opinions(features: Features, first: str, solutions: int, seconds: float) -> list[Attempt]:
    """The second opinions that could end in the time, to be tried in turn. They must list this many solutions."""
    if features.goal is None:
        return []
    if features.inference in (Inference.MPE, Inference.WEIGHT) and features.size > thresholds.SMALL_MODEL:
        return []  # sums of real numbers are beyond z3 at this size
    reads = (
        0
        < features.size * thresholds.READING_SECONDS * (1 + solutions / 2) + solutions * thresholds.SOLUTION_SECONDS
        <= seconds
    )
    small = features.size <= thresholds.SMALL_MODEL and not is_wide(features)
    opinions = [Attempt(Z3, seconds=seconds)] * reads + [Attempt(TABLES, seconds=seconds)] * small
    if first == Z3:
        return [*opinions[reads:], Attempt("cp-sat", seconds=seconds + thresholds.CP_SAT_START_SECONDS)] * (seconds > 0)
    return [opinion for opinion in opinions if opinion.method != first]


def full_opinions(features: Features, costs: Costs, first: str, available: Set[str], lanes: int) -> list[Attempt]:
    """A race of the methods that share no code with the first."""
    others = available - ({TABLES, PARTITIONS} if first == TABLES else {first}) - {SIMULATION}  # search uses it
    attempts = [attempt for attempt in choose(features, costs, "auto", others, lanes) if attempt.method != Z3]
    if features.goal and Z3 in others:
        attempts.insert(1, Attempt(Z3, turn=thresholds.TURN, seconds=_patience(features, Z3)))
    if first == TABLES and features.limit == 1 and features.inference is not Inference.OPTIMA:
        attempts.insert(0, Attempt(ELIMINATION))
    return attempts


def sums_first(costs: Costs, backend: str) -> bool:
    """Whether marginal MAP is turned into a search, where its sums are narrow. Otherwise tables do all of it."""
    if backend not in ("auto", *TABLE_BACKENDS):
        return True
    return costs.tables is not None and costs.tables > (
        thresholds.CHEAP_SECONDS if backend == "auto" else thresholds.SLOW_SECONDS
    )


def maximizes_health_on_tables(gates: int, costs: Costs, backend: str) -> bool:
    """Whether tables find a circuit's likeliest faults outright. Otherwise sets of gates are weighed one by one."""
    if gates > thresholds.FEW_GATES or backend not in ("auto", *TABLE_BACKENDS):
        return False
    return costs.tables is not None and costs.tables < (
        thresholds.QUICK_SECONDS if backend == "auto" else thresholds.LONGEST_SECONDS
    )
