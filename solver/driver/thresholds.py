"""Every threshold by which methods are chosen and given time, each with its reason."""

import math

from solver.queries.query import Features
from solver.runtime.memory import MB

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
UNLISTED_SECONDS = 60.0  # samples and marginals that take longer first try a list of all solutions
MOST_LISTED = 50_000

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
SUSPECTS_SECONDS, SUSPECTS_SHARE = 5.0, 3.0
WEIGHING_SECONDS = 2.5  # where diagnoses must be weighed one by one
HURRIED_SECONDS = 0.1  # for one fault more
SMALL_CIRCUIT, SMALL_CIRCUIT_SECONDS = 150, 2.0  # gates, for any number of faults

# The likeliest faults of a circuit
HOPELESS_WIDTH = 100  # of a circuit with many vectors, by a greedy order
FEW_GATES = 40  # tables can sum over the wires of this many, and still maximise over their health


def table_memory_share(memory: int) -> float:
    """Of raced tables. Under a tight bound attempts take turns, so each has it all."""
    return RACED_MEMORY_SHARE if memory > 1.5 * ROOM_FOR_TWO else 1.0


def lanes(workers: int, free_bytes: int) -> int:
    """How many attempts may run at once."""
    return 1 if free_bytes < ROOM_FOR_TWO else workers


def postponement(seconds: float) -> float:
    """How long raced tables that would take these seconds leave all the cores to search."""
    if seconds > HOPELESS_SECONDS:
        return math.inf
    return min(SEARCH_SHARE * seconds, LONGEST_WAIT) if seconds > SLOW_SECONDS else 0.0


def listing_seconds(tables: float, left: float) -> float:
    """How long to try to list all solutions, in place of tables that would take these seconds."""
    if tables <= UNLISTED_SECONDS:
        return 0.0
    if tables > HOPELESS_SECONDS:
        return left / 2 if left < math.inf else 2 * FEW_SECONDS
    return min(BOUNDING_SHARE * tables, UNLISTED_SECONDS, left / 2)


def bounding_seconds(tables: float, left: float, resumable: bool) -> float:
    """How long to seek solutions and bounds before tables that would take these seconds; inf if in their place."""
    if left == math.inf:
        return min(BOUNDING_SHARE * tables, FEW_SECONDS) if tables > SLOW_SECONDS else 0.0
    if tables > OUT_OF_REACH * left and (not resumable or tables > HOPELESS_SECONDS):
        return math.inf
    return min(BOUNDING_SHARE * tables, left / 3) if tables > left / OUT_OF_REACH else 0.0


def rescue_seconds(time_limit: float) -> float:
    """How long before the time limit they begin."""
    return min(time_limit * 2 / 3, 2 * FEW_SECONDS)


def bounding_turn(leads: bool) -> float:
    """How long bounds keep a core in a race. They get longer if the best solution is theirs."""
    return 10 * TURN if leads else TURN


def head_start(features: Features) -> float:
    """The seconds for which fault simulation runs alone."""
    head = SIMULATION_SECONDS + VECTOR_SECONDS * features.vectors + SIGNAL_SECONDS * features.size / features.vectors
    return min(5 * head, LONGEST_HEAD_START) if features.vectors > LONG_LOG else head


def suspects_seconds(elapsed: float, interacting: int, vectors: int, gates: int) -> float:
    """For all the smallest diagnoses of a circuit, after the time that it took to find one."""
    if interacting <= FEW_FAULTS or vectors > LONG_LOG:
        return SUSPECTS_SECONDS + SUSPECTS_SHARE * elapsed
    return SMALL_CIRCUIT_SECONDS if gates <= SMALL_CIRCUIT else HURRIED_SECONDS * (interacting == FEW_FAULTS + 1)


def advice_seconds(elapsed: float) -> float:
    """How long a log is diagnosed before other options are tried on it, and how long they are tried."""
    return ADVICE_SECONDS + elapsed
