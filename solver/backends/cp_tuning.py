"""CP-SAT's parameters, chosen from a cluster's features.

A search runs in stages. Each but the last has a limit, and hands its best solution and its bound to the next.
"""

import math
from collections.abc import Sequence

from solver.backends.base import is_tiny
from solver.backends.cp_model import CpModel
from solver.constraints import GLOBALS
from solver.constraints.base import Tasks
from solver.model.network import Formula, Kind, Network, Table
from solver.runtime.budget import cores

_LEAN = "linearization_level:0 cp_model_probing_level:0 symmetry_level:0"
_QUICK = "max_presolve_iterations:1 cp_model_probing_level:0 symmetry_level:0"
_PROBING = (
    "max_presolve_iterations:1 presolve_probing_deterministic_time_limit:0.1 probing_deterministic_time_limit:0.1"
)
# Many short searches in neighbourhoods that keep the order of tasks improve a schedule fastest.
_ONLY_SCHEDULES = "lns_initial_deterministic_limit:0.01 ignore_subsolvers:['graph*','rnd*','rins*','feas*','ls*']"
_TRY_SECONDS = 1
_CONDITIONAL_SHARE = 0.75  # with more conditional sums than this to each plain one, the relaxation is weak
_LARGE = 30_000  # constraints: presolve takes as long as a short try
_ALONE = {
    "core": "linearization_level:0 optimize_with_core:true",
    "max_lp": "linearization_level:2",
}
_TOURS = ("circuit", "routes")
_PROVABLE_TASKS = 300  # a larger schedule needs neighbourhood search from the start
_SHORT_MACHINE = 30  # up to this many tasks, a Boolean for the order of each pair pays
_PROOF_SECONDS = 10  # how long two workers both try for a proof, before one turns to neighbourhood search
_WITH_MIP = "name:'mip'"  # the engine runs a MIP solver beside a stage of this name
_FINE_COST = 2**30
_FULL_PORTFOLIO = 8  # with this many workers, CP-SAT's own mix has every kind of search


def stages(cluster: Network, model: CpModel, objective_terms: int, is_linear: bool, workers: int) -> list[str]:
    """The parameters of each stage, as text."""
    if is_tiny(cluster):
        return [f"num_workers:1 {_LEAN}"]
    formulas = [function for function in cluster.functions if isinstance(function, Formula)]
    resources = [tasks for f in formulas if f.node.op in GLOBALS and (tasks := GLOBALS[f.node.op].tasks(f.node.args))]
    if resources and objective_terms <= 1:
        return _scheduling(resources, workers)
    if objective_terms and not resources and any(formula.node.op in _TOURS for formula in formulas):
        return _tours(formulas, workers)
    has_tables = any(formula.node.op == "in" and len(formula.scope) > 2 for formula in formulas)
    if not resources and all(map(_is_logical, formulas)) and (objective_terms or not has_tables):
        return (
            _weighted_clauses(cluster, workers) if objective_terms else [f"num_workers:{workers} linearization_level:0"]
        )
    if objective_terms and is_linear and model.conditional_sums <= _CONDITIONAL_SHARE * model.plain_sums:
        return _linear(workers)
    is_schedule = 3 * len({start for tasks in resources for start in tasks.starts}) >= len(cluster.variables)
    explores = objective_terms and model.constraints < _LARGE
    return _mixed(workers, bool(explores), _ONLY_SCHEDULES if is_schedule else "")


def threads(workers: int) -> int:
    """A run that has two cores, and no more to keep off, shares them among three searches."""
    return 3 if workers == cores() == 2 else workers


def _mixed(workers: int, explores: bool, neighbourhoods: str) -> list[str]:
    """Logic, lookups and globals. Learning wins most often, and presolve's probing can take longer than the search.

    Where the full relaxation or cores win, they mostly do so at once, so each gets a short try.
    """
    if workers >= _FULL_PORTFOLIO:
        return [f"num_workers:{workers}"]
    brief = f"max_time_in_seconds:{_TRY_SECONDS}"
    if workers == 1:
        learning = f"num_workers:1 {_QUICK} linearization_level:0"
        tries = [f"{learning} {brief}", *(f"num_workers:1 {_PROBING} {alone} {brief}" for alone in _ALONE.values())]
        return [*tries * explores, f"{learning} max_time_in_seconds:{_PROOF_SECONDS}", "num_workers:1"]
    tries = [f"{_QUICK} {_mix(['no_lp', 'max_lp'], workers)}", f"{_PROBING} {_mix(['max_lp', 'core'], workers)}"]
    searches = ["no_lp"] if neighbourhoods else ["no_lp", "default_lp", "core", "max_lp"][: max(workers - 1, 2)]
    lasting = [f"{_QUICK} {neighbourhoods} {stage}" for stage in _together(searches, threads(workers))]
    return [f"{stage} {brief}" for stage in tries * explores] + lasting


def _is_logical(formula: Formula) -> bool:
    """Is it a test, or the price of one? Then CP-SAT's default relaxation sees next to nothing of it."""
    node = formula.node
    if node.op == "linear" and len(node.args[1]) == 1:
        node = node.args[1][0]
    return node.op in ("var", "not", "and", "or", "in", "ne") and (node.low, node.high) == (0, 1)


def _scheduling(resources: Sequence[Tasks], workers: int) -> list[str]:
    """For a makespan, propagation and learning do the work: a linear relaxation costs tenfold and gains nothing.

    A short first search finds a horizon, under which presolve can order many pairs of tasks.
    """
    first = f"num_workers:1 {_LEAN} max_number_of_conflicts:300 max_deterministic_time:0.3"
    prover = f"{_LEAN} use_disjunctive_constraint_in_cumulative:false"
    machines = [len(tasks.starts) for tasks in resources if tasks.capacity is None]
    provable = len({start for tasks in resources for start in tasks.starts}) <= _PROVABLE_TASKS
    if provable and machines and max(machines) <= _SHORT_MACHINE:
        prover += " use_strong_propagation_in_disjunctive:true use_precedences_in_disjunctive_constraint:false"
        prover += " use_sat_inprocessing:false"
    if workers == 1:
        mix = "" if provable else "interleave_search:true subsolvers:'no_lp'"
        return [first, f"num_workers:1 {prover} {mix}"]
    searches = ["no_lp", "objective_lb_search_no_lp"] if provable else ["no_lp"]
    return [first, *(f"{prover} {stage}" for stage in _together(searches, workers))]


def _linear(workers: int) -> list[str]:
    """Only the full relaxation sees what a Boolean switches on. Neighbourhoods and a MIP solver find it solutions."""
    if workers == 1:
        return ["num_workers:1 max_deterministic_time:0.5", f"num_workers:1 {_ALONE['max_lp']}"]
    return [f"{stage} {_WITH_MIP}" for stage in _together(["max_lp", "default_lp"][: workers - 1], workers)]


def _tours(formulas: Sequence[Formula], workers: int) -> list[str]:
    """Only the full relaxation cuts off short loops. Other constraints can bog it down, so then it has only a try."""
    is_plain = all(f.node.op in _TOURS or len(f.scope) <= 1 or f.kind is Kind.COST for f in formulas)
    if workers > 1:
        return _together(["max_lp"] if is_plain else ["default_lp", "max_lp"], workers)
    full = f"num_workers:1 {_ALONE['max_lp']}"
    return [full] if is_plain else [f"{full} max_deterministic_time:{_PROOF_SECONDS}", "num_workers:1"]


def _weighted_clauses(cluster: Network, workers: int) -> list[str]:
    """Cores or the full relaxation win by far.

    The relaxation is tight when costs are on single values, and cores crawl when costs stand for real numbers.
    """
    costs = [function for function in cluster.functions if function.kind is Kind.COST and function.scope]
    real = any(isinstance(f, Table) and f.values[f.values < math.inf].max(initial=0) > _FINE_COST for f in costs[:100])
    searches = ["max_lp", "core"] if real or all(len(function.scope) <= 1 for function in costs) else ["core", "max_lp"]
    if workers > 1:
        return _together(searches, workers)
    favourite, other = (f"num_workers:1 {_ALONE[search]}" for search in searches)
    turn = 2 + len(cluster.functions) // 5000  # every stage repeats presolve
    return [f"{favourite} max_deterministic_time:{2 * turn}", f"{other} max_deterministic_time:{turn}", favourite]


def _together(searches: list[str], workers: int) -> list[str]:
    """A worker for each complete search, and the others for neighbourhood search."""
    if workers >= _FULL_PORTFOLIO:
        return [f"num_workers:{workers}"]
    if workers > len(searches):
        return [_mix(searches, workers)]
    return [f"{_mix(searches, workers)} max_time_in_seconds:{_PROOF_SECONDS}", _mix(searches[:-1], workers)]


def _mix(searches: list[str], workers: int) -> str:
    return f"num_workers:{workers} num_full_subsolvers:{len(searches)} subsolvers:{searches}"
