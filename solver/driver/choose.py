"""Which methods answer a query and which check it, and when each starts. These are pure functions.

The cost of tables is known beforehand and that of search is not. So cheap tables run at once, and dearer ones race the
search backends. Every threshold of that choice is in this file.
"""

import math
from collections.abc import Set
from typing import NamedTuple, Protocol

from solver.backends.protocol import Goal
from solver.model.options import TABLE_BACKENDS
from solver.planning.secondary import Split
from solver.queries.query import Features, Inference
from solver.runtime.memory import MB

TABLES, PARTITIONS, ELIMINATION, Z3 = "tables", "partitions", "elimination", "z3"
STATES, SIMULATION = "states", "simulation"

# Whether tables are tried
WIDE_BITS = 36  # a clique with more assignments, such as the tasks of one machine, is beyond any table
OPEN_SUMS = 12  # so are more running totals than this, as in a roster with sums by row and by column
FEW_VECTORS = 3  # with more, the health of a circuit's gates is such a clique
MANY_CLAUSES = 20_000  # a SAT solver satisfies this many before tables are planned
RACED_CELLS = 1 << 22  # the most to tabulate while search is there to fall back on
RACED_MEMORY_SHARE = 0.7  # for tables, so that a search has room beside them
LONGEST_SECONDS = 86_400.0  # tables that need longer are started only under a time limit or with a checkpoint

# When tables start, by their estimated seconds
CHEAP_SECONDS = 0.15  # at once and alone: starting a search backend takes as long
CHAIN_SECONDS = 0.4  # a chain of states that is this cheap starts alone: a search is seldom done sooner
QUICK_SECONDS = 1.5  # first in a race; and alone where search could only sum by listing solutions
LISTING_SECONDS = 20.0  # alone for a list of solutions, which search gives slowly
WRITTEN_LISTING_SECONDS = 5.0  # the same for sums and globals, which mostly leave few solutions
SLOW_SECONDS = 10.0  # only after search has had all the cores for a while
FAR_SECONDS = 1e5  # never, if they are full of auxiliaries, which spoil their bounds and local search too
AUXILIARY_SHARE = 0.25
HOPELESS_SECONDS = 1e8  # never; a better order gains a factor of thousands at most
FEW_SOLUTIONS = 3  # up to this many are no list

# The race
HEAD_START = 0.6  # seconds for search, before tables that are not quick
CIRCUIT_HEAD_START = 0.25  # most diagnoses end sooner than their tables could be estimated
SEARCH_SHARE, LONGEST_WAIT = 0.2, 20.0  # of the time of slow tables, for which search has all the cores
TURN = 1.0  # seconds before an attempt yields its core to one that waits
LOGIC_TURN = 5.0  # for the second search on a network with much determinism, where CP-SAT often wins
DETERMINISTIC_SHARE = 0.25  # of the tables
ENCODING_SECONDS = 25e-6  # a constraint. Encodings share the interpreter, so the others wait for the favourite's
ENUMERATION_SECONDS = 3.0  # a sum by listing that is not done by then is hopeless
ROOM_FOR_TWO = 250 * MB  # with less, attempts take turns
CORE_GUIDED_VALUES = 8  # MaxSAT beats soft arc consistency on cost tables whose domains are this small
HUGE_DOMAIN = 2**31  # CP-SAT errs on these, so z3 races it from the start
LARGE_DOMAIN = 100_000  # it may crawl through these value by value, so on a small model z3 joins after a turn

# Solutions and bounds from tables that cannot finish
FEW_SECONDS = 4.0  # of them, before a job without a time limit is refused
BOUNDING_SHARE = 0.1  # of the time of tables that may be cut short
OUT_OF_REACH = 4.0  # times the time left: a longer search for an order seldom gains more

# Second opinions
CHECK_SHARE = 0.1  # of the run's time
LEAST_CHECK_SECONDS = 0.1  # what z3 needs for a small model
START_SECONDS = 2.0  # the longest wait for z3's process, which a busy machine can delay
CP_SAT_START_SECONDS = 0.1
READING_SECONDS = 10e-6  # for z3 to read an operator or a cell
SOLUTION_SECONDS = 1e-3  # for z3 to list a solution, beside half its reading again
SMALL_MODEL = 2000  # operators and cells: estimating its tables takes milliseconds
EARLY_START_ROOM = 500 * MB  # with this much to spare, z3 reads the model while search runs
DOUBT_SECONDS, DOUBT_SHARE = 20.0, 10.0  # to confirm an engine that is known to err, unless there is a time limit

# Fault simulation gains on search with each vector and each gate. It goes first, and after its time search joins it
SIMULATION_SECONDS, VECTOR_SECONDS, SIGNAL_SECONDS = 0.04, 0.002, 3e-6  # the last for each operator of the circuit
LONGEST_HEAD_START = 10.0
ADVICE_SECONDS = 3.0
LONG_LOG = 64  # vectors. With fewer, search is the better engine for all but the easiest faults

# The full list of suspects. Faults that interact are listed one by one, which multiplies the time with each fault
FEW_FAULTS = 3
CENSUS_SECONDS, CENSUS_SHARE = 5.0, 3.0
WEIGHING_SECONDS = 2.5  # where diagnoses must be weighed one by one
HURRIED_SECONDS = 0.1  # for one fault more
SMALL_CIRCUIT, SMALL_CIRCUIT_SECONDS = 150, 2.0  # gates, for any number of faults

# The likeliest faults of a circuit
HOPELESS_WIDTH = 100  # of a circuit with many vectors, by a greedy order
FEW_GATES = 40  # tables can sum over the wires of this many, and still maximise over their health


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


def table_memory_share(memory: int) -> float:
    """Of raced tables. Under a tight bound attempts take turns, so each has it all."""
    return RACED_MEMORY_SHARE if memory > 1.5 * ROOM_FOR_TWO else 1.0


def lanes(workers: int, free_bytes: int) -> int:
    """How many attempts may run at once."""
    return 1 if free_bytes < ROOM_FOR_TWO else workers


def choose(features: Features, costs: Costs, backend: str, available: Set[str], lanes: int) -> list[Attempt]:
    """The attempts at a query, in the order in which they get a core."""
    if backend != "auto":
        return [Attempt(TABLES if backend in TABLE_BACKENDS else backend, "You named it.", Split.ALL)]
    if features.goal is None:
        return [Attempt(TABLES, "Only tables can do this task.")] * (TABLES in available)
    minimizes, lists = features.goal is Goal.MINIMIZE, features.limit > FEW_SOLUTIONS
    narrow = not is_wide(features)
    many = features.inference is Inference.SATISFY and features.clausal and features.constraints > MANY_CLAUSES
    tables, seconds = narrow and not many and TABLES in available, None
    if tables and not features.vectors:
        seconds = costs.tables
        listing = WRITTEN_LISTING_SECONDS if _is_written(features) else LISTING_SECONDS
        alone = listing if lists else CHEAP_SECONDS if minimizes or "ganak" in available else QUICK_SECONDS
        if seconds is not None and seconds < alone:
            return [Attempt(TABLES, "Tables are cheap here.")]
        tables = narrow = seconds is not None
        one_best = minimizes and not lists and _is_written(features) and "cp-sat" in available
        if seconds and one_best and costs.is_split:  # only CP-SAT sees its sums and globals whole
            tables, narrow = seconds < FAR_SECONDS, False

    chain = _chain_seconds(features, costs, available)
    attempts = _searches(features, costs, narrow, chain < QUICK_SECONDS, available, lanes)
    if seconds is not None and seconds > QUICK_SECONDS and features.inference is Inference.COUNT and costs.is_colouring:
        why = "The values are interchangeable, so tables hold only patterns of equality."
        attempts.insert(0, Attempt(PARTITIONS, why, turn=30 * TURN))
    if tables:
        quick = seconds is not None and seconds <= QUICK_SECONDS
        delay = CIRCUIT_HEAD_START if seconds is None else 0 if quick else HEAD_START
        # With real costs and no logic to propagate, only one search is worth a core beside local search and bounds.
        slow = features.inference is Inference.MPE and seconds is not None and seconds > SLOW_SECONDS
        early = slow and not costs.is_deterministic
        if slow and not early:
            attempts = [each._replace(turn=max(each.turn, LOGIC_TURN)) for each in attempts[:2]] + attempts[2:]
        attempt = Attempt(TABLES, "Tables ended before search.", delay=0 if early else delay)
        attempts.insert(0 if quick else 1 if early else 2, attempt)
    if chain < min(LISTING_SECONDS, seconds or math.inf):
        wait = 4 * chain + CHEAP_SECONDS if chain < CHAIN_SECONDS else 0.0
        attempts = [attempt._replace(delay=attempt.delay + wait) for attempt in attempts]
        attempts.insert(0 if chain < QUICK_SECONDS else 1, Attempt(STATES, "The problem is a chain of few states."))
    if minimizes or not narrow:
        crawls = features.largest_domain >= LARGE_DOMAIN and features.size <= SMALL_MODEL
        delay = 0 if features.largest_domain >= HUGE_DOMAIN else TURN if crawls else math.inf
        attempts.append(Attempt(Z3, "The numbers are large.", delay=delay, turn=TURN, seconds=_patience(features, Z3)))
    if features.simulates and SIMULATION in available:
        head = head_start(features)
        attempts = [attempt._replace(delay=attempt.delay + head) for attempt in attempts]
        attempts.insert(0, Attempt(SIMULATION, "Fault simulation ended before search.", turn=2 * head))
    return [attempt for attempt in attempts if attempt.method in available]


def _chain_seconds(features: Features, costs: Costs, available: Set[str]) -> float:
    """A chain gains on tables only through long sums and global constraints, which only expressions have."""
    one_best = features.goal is Goal.MINIMIZE and features.limit == 1 and features.inference is not Inference.OPTIMA
    suits = one_best and STATES in available and _is_written(features)
    return (suits and costs.states) or math.inf


def _is_written(features: Features) -> bool:
    """Whether it is made of expressions, and not of tables, clauses or gates."""
    return not (features.tabular or features.clausal or features.vectors)


def head_start(features: Features) -> float:
    """The seconds for which fault simulation runs alone."""
    head = SIMULATION_SECONDS + VECTOR_SECONDS * features.vectors + SIGNAL_SECONDS * features.size / features.vectors
    return min(5 * head, LONGEST_HEAD_START) if features.vectors > LONG_LOG else head


def is_wide(features: Features) -> bool:
    """Whether tables are hopeless for an optimum, as far as that shows without compiling."""
    tied = not features.vectors or features.vectors > FEW_VECTORS
    return features.goal is Goal.MINIMIZE and tied and (features.clique_bits > WIDE_BITS or is_tangled(features))


def is_tangled(features: Features) -> bool:
    return features.open_sums > OPEN_SUMS


def _searches(
    features: Features, costs: Costs, narrow: bool, hurried: bool, available: Set[str], lanes: int
) -> list[Attempt]:
    """The search backends worth trying, the most promising first. All but CP-SAT need a `narrow` view."""
    lists, any_one = features.limit > FEW_SOLUTIONS, features.inference is Inference.SATISFY
    wide = ["toulbar2"] * (not lists and not any_one)
    few_costs = features.inference is Inference.OPTIMIZE and features.largest_domain <= CORE_GUIDED_VALUES
    if features.vectors:
        names = ["sat" if "sat" in available else "cp-sat"]
    elif not narrow:
        names = ["cp-sat"]
    elif features.goal is not Goal.MINIMIZE:
        lists_few = (
            features.inference is Inference.COUNT and _is_written(features) and (costs.tables or 0) > SLOW_SECONDS
        )
        names = ["ganak"] * ("ganak" in available) + ["cp-sat"] * lists_few or ["sat"]
    elif features.clausal or (features.tabular and (any_one or few_costs)):
        names = ["sat", *wide, "cp-sat"]
    else:
        names = [*wide, "cp-sat", "sat"] if features.tabular else ["cp-sat", *wide, "sat"]
    splits = [
        (name, Split.ALL if features.goal is not Goal.MINIMIZE and (name == "sat" or not narrow) else Split.NONE)
        for name in names
    ]
    splits = [(name, split) for name, split in splits if name in available]
    if (
        splits[:1] == [("cp-sat", Split.NONE)]
        and features.goal is Goal.MINIMIZE
        and not (lists or hurried or features.tabular or features.vectors or is_tangled(features))
        and costs.has_subproblems
    ):
        splits.insert(0, ("cp-sat", Split.WORTHWHILE))  # the whole stays in the race: only it has solutions early
    turn = TURN if features.goal is Goal.MINIMIZE else ENUMERATION_SECONDS
    return [
        Attempt(
            name,
            f"Tables were not cheap, and {name} ended first.",
            split,
            delay=ENCODING_SECONDS * features.constraints if place else 0,
            turn=turn if place else math.inf if lanes > 1 else 2 * TURN,
            seconds=_patience(features, name),
        )
        for place, (name, split) in enumerate(splits)
    ]


def _patience(features: Features, method: str) -> float:
    return math.inf if features.goal is Goal.MINIMIZE or method == "ganak" else ENUMERATION_SECONDS


def postponement(seconds: float) -> float:
    """How long raced tables that would take these seconds leave all the cores to search."""
    if seconds > HOPELESS_SECONDS:
        return math.inf
    return min(SEARCH_SHARE * seconds, LONGEST_WAIT) if seconds > SLOW_SECONDS else 0.0


def bounding_seconds(tables: float, left: float, resumable: bool) -> float:
    """How long to seek solutions and bounds before tables that would take these seconds; inf if in their place."""
    if left == math.inf:
        return min(BOUNDING_SHARE * tables, FEW_SECONDS) if tables > SLOW_SECONDS else 0.0
    if tables > OUT_OF_REACH * left and (not resumable or tables > HOPELESS_SECONDS):
        return math.inf
    return min(BOUNDING_SHARE * tables, left / 3) if tables > left / OUT_OF_REACH else 0.0


def needs_rescue(features: Features, only: Attempt, left: float) -> bool:
    """Whether tables stand by for a lone search, which may be stopped with no solution or no bound."""
    return only.method != TABLES and left < math.inf and not is_wide(features)


def rescue_seconds(time_limit: float) -> float:
    """How long before the time limit they begin."""
    return min(time_limit * 2 / 3, 2 * FEW_SECONDS)


def bounding_turn(leads: bool) -> float:
    """How long bounds keep a core in a race. They get longer if the best solution is theirs."""
    return 10 * TURN if leads else TURN


def quick_opinions(features: Features, first: str, solutions: int, seconds: float) -> list[Attempt]:
    """The second opinions that could end in the time, to be tried in turn. They must list this many solutions."""
    if features.goal is None:
        return []
    if features.inference in (Inference.MPE, Inference.WEIGHT) and features.size > SMALL_MODEL:
        return []  # sums of real numbers are beyond z3 at this size
    reads = 0 < features.size * READING_SECONDS * (1 + solutions / 2) + solutions * SOLUTION_SECONDS <= seconds
    small = features.size <= SMALL_MODEL and not is_wide(features)
    opinions = [Attempt(Z3, seconds=seconds)] * reads + [Attempt(TABLES, seconds=seconds)] * small
    if first == Z3:
        return [*opinions[reads:], Attempt("cp-sat", seconds=seconds + CP_SAT_START_SECONDS)] * (seconds > 0)
    return [opinion for opinion in opinions if opinion.method != first]


def full_opinions(features: Features, costs: Costs, first: str, available: Set[str], lanes: int) -> list[Attempt]:
    """A race of the methods that share no code with the first."""
    others = available - ({TABLES, PARTITIONS} if first == TABLES else {first}) - {SIMULATION}  # search uses it
    attempts = [attempt for attempt in choose(features, costs, "auto", others, lanes) if attempt.method != Z3]
    if features.goal and Z3 in others:
        attempts.insert(1, Attempt(Z3, turn=TURN, seconds=_patience(features, Z3)))
    if first == TABLES and features.limit == 1 and features.inference is not Inference.OPTIMA:
        attempts.insert(0, Attempt(ELIMINATION))
    return attempts


def sums_first(costs: Costs, backend: str) -> bool:
    """Whether marginal MAP is turned into a search, where its sums are narrow. Otherwise tables do all of it."""
    if backend not in ("auto", *TABLE_BACKENDS):
        return True
    return costs.tables is not None and costs.tables > (CHEAP_SECONDS if backend == "auto" else SLOW_SECONDS)


def census_seconds(elapsed: float, interacting: int, vectors: int, gates: int) -> float:
    """For all the smallest diagnoses of a circuit, after the time that it took to find one."""
    if interacting <= FEW_FAULTS or vectors > LONG_LOG:
        return CENSUS_SECONDS + CENSUS_SHARE * elapsed
    return SMALL_CIRCUIT_SECONDS if gates <= SMALL_CIRCUIT else HURRIED_SECONDS * (interacting == FEW_FAULTS + 1)


def advice_seconds(elapsed: float) -> float:
    """How long a log is diagnosed before other options are tried on it, and how long they are tried."""
    return ADVICE_SECONDS + elapsed


def maximizes_health_on_tables(gates: int, costs: Costs, backend: str) -> bool:
    """Whether tables find a circuit's likeliest faults outright. Otherwise sets of gates are weighed one by one."""
    if gates > FEW_GATES or backend not in ("auto", *TABLE_BACKENDS):
        return False
    return costs.tables is not None and costs.tables < (QUICK_SECONDS if backend == "auto" else LONGEST_SECONDS)
