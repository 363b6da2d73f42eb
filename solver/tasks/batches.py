"""Many cases in each pass over the tables: the case is one more variable, which is never eliminated."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, TypeAlias

import numpy as np

from solver.compiling.tabulate import tabulate
from solver.errors import UnsuitableError
from solver.model.network import Kind, Network, Table, View
from solver.model.options import TABLE_BACKENDS
from solver.model.problem import Evidence
from solver.queries.answer import Answer
from solver.queries.model_query import ModelQuery
from solver.queries.query import Inference, NetworkQuery, Query, Solution
from solver.tables.fitting import Wanted
from solver.tasks.task import Task

Shared: TypeAlias = tuple[ModelQuery, Answer] | None  # a case's query and answer, unless it must be solved alone

_FEW_CASES = 4
_COMMON = 64  # cases that observe the same variables get a plan of their own, which their evidence makes narrower
_BATCHED_SECONDS = 0.02  # a case that takes longer gains nothing from sharing a pass
_BATCH_CELLS, _MOST_CASES = 1 << 21, 512


def in_batches(task: Task, cases: Sequence[Evidence]) -> Iterator[tuple[Task, Shared]]:
    """The task of each case, in any order."""
    batches = task.is_one_query and not task.model.projection
    batches = batches and task.driver.settings.backend in ("auto", *TABLE_BACKENDS)
    patterns = [frozenset(case.hard) for case in cases]
    counts, groups = Counter(patterns), dict[tuple, list[int]]()
    for number, (case, pattern) in enumerate(zip(cases, patterns)):
        soft = [(v, id(likelihoods)) for v, likelihoods in case.soft.items()]
        groups.setdefault((pattern if counts[pattern] >= _COMMON else None, *soft), []).append(number)
    for numbers in groups.values():
        group = [cases[number] for number in numbers]
        answers = _answers(task, group) if batches and len(group) >= _FEW_CASES else itertools.repeat(None)
        for number, shared in zip(numbers, answers):
            own = task.given(cases[number], number)
            if shared and shared[0].wanted is Wanted.SOLUTIONS:  # which are verified against the case's own evidence
                shared = own.query(), shared[1]  # type: ignore[assignment]
            yield own, shared


def _answers(task: Task, cases: Sequence[Evidence]) -> Iterator[Shared]:
    seen = Counter(v for case in cases for v in case.hard)
    always = {v for v, count in seen.items() if count == len(cases)}
    query = task.given(Evidence(dict.fromkeys(seen, 0), cases[0].soft)).query()
    assert isinstance(query, ModelQuery)
    barren = {v: position for v, position in query.model.evidence.hard.items() if v not in seen}

    def given(observed: dict[int, int]) -> ModelQuery:
        return replace(query, model=query.model.given(Evidence(barren | observed, cases[0].soft)), _networks={})

    seconds = task.driver.costs(given(dict.fromkeys(always, 0))).tables
    try:
        scaled = given({}).network(View.NARROW, task.options.space) if seconds and seconds < _BATCHED_SECONDS else None
    except UnsuitableError:
        scaled = None
    if not seconds or not scaled or scaled.spare:
        yield from [None] * len(cases)
        return
    network = scaled.network
    tables = [tabulate(function, network) for function in network.functions]
    cells = seconds / 1e-9 - 150 * len(network.variables) + sum(table.values.size for table in tables)
    size = min(max(int(_BATCH_CELLS / max(cells, 1)), 8), len(cases), _MOST_CASES)
    common: dict[str, Any] = {
        field.name: getattr(query, field.name) for field in fields(Query) if field.name != "_networks"
    }
    marginals = {v: count for v, count in query.marginals.items() if v not in always}
    for start in range(0, len(cases), size):
        # Every batch has the same size, and so the same plan.
        some = list(itertools.islice(itertools.chain(cases[start:], itertools.repeat(cases[0])), size))
        observed = {v: np.array([case.hard.get(v, -1) for case in some]) for v in seen}
        stacked = replace(scaled, network=_stacked(network, tables, observed, always, size))
        changes: dict[str, Any] = {
            "scaled": stacked,
            "keep": (len(network.values),),
            "marginals": marginals,
            "simplifies": False,
        }
        answer = task.driver.solve(NetworkQuery(**common | changes))
        distributions = dict(zip(marginals, answer.marginals))
        distributions |= {v: np.eye(count)[observed[v]] for v, count in query.marginals.items() if v in always}
        rows = zip(*[distributions[v].tolist() for v in query.marginals]) if query.marginals else itertools.repeat(())
        for case, value, row in zip(cases[start : start + size], answer.value.tolist(), rows):
            yield query, replace(_own(query, answer, value, case), marginals=row)


def _own(query: Query, batch: Answer, value: float, case: Evidence) -> Answer:
    """One case's part of the answer, which takes its solutions from those of the batch."""
    solutions: list[Solution] = list(itertools.islice(batch.others, int(query.limit)))
    for solution in solutions:
        for v, position in case.hard.items():
            solution.assignment[v] = position
    if query.inference is Inference.WEIGHT or not solutions:
        return Answer(value, others=iter(solutions))
    return Answer.of(iter(solutions if value < np.inf else []))


def _stacked(
    network: Network, tables: list[Table], observed: dict[int, np.ndarray], always: set[int], count: int
) -> Network:
    """The network with a new variable, the case, in place of those that every case observes. -1 is unobserved."""
    case, functions = len(network.values), list[Table]()
    free = tuple([v for v in network.variables if v not in always])
    for scope, kind, cells in tables:
        if seen := [axis for axis, v in enumerate(scope) if v in always]:
            index: tuple = (..., *[observed[scope[axis]] for axis in seen])
            cells = np.moveaxis(cells, seen, range(-len(seen), 0))[index]
            scope = (*[v for v in scope if v not in always], case)
        functions.append(Table(scope, kind, cells))
    for v in free:  # even where nothing is observed, so that every message has the axis
        positions = observed.get(v, np.full(count, -1))
        allowed = (np.arange(network.sizes[v])[:, None] == positions) | (positions < 0)
        functions.append(Table((v, case), Kind.HARD, allowed))
    functions.append(Table((case,), Kind.HARD, np.ones(count, bool)))
    return Network([*network.values, range(count)], (*free, case), tuple(functions), network.images, {case: 0})
