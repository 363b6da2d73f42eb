"""The choice of methods, with no threads and no engines."""

import math
from types import SimpleNamespace

import pytest

from solver.backends.protocol import Goal
from solver.driver.choose import choose, full_opinions, quick_opinions
from solver.driver.thresholds import postponement
from solver.planning.secondary import Split
from solver.queries.query import Features, Inference

PLAIN = {"tables", "partitions", "z3", "sat", "cp-sat"}
EXTRAS = PLAIN | {"ganak", "toulbar2"}
SPEC = Features(Inference.OPTIMIZE, Goal.MINIMIZE, size=500, constraints=10, largest_domain=20)
COUNT = SPEC._replace(inference=Inference.COUNT, goal=Goal.COUNT)
SCHEDULE = SPEC._replace(clique_bits=80)
CIRCUIT = SPEC._replace(vectors=1, clique_bits=300)
MARGINALS = Features(Inference.WEIGHT, None)


def costs(tables=100.0, is_colouring=False, is_split=False):
    return SimpleNamespace(
        states=None, tables=tables, is_colouring=is_colouring, is_split=is_split, has_subproblems=False
    )


def started(attempts):
    """The methods that start without waiting for the others to drop out."""
    return [attempt.method for attempt in attempts if attempt.delay < math.inf]


@pytest.mark.parametrize(
    ("features", "known", "available", "expected"),
    [
        (SPEC, costs(0.01), EXTRAS, ["tables"]),
        (SPEC, costs(1.0), PLAIN, ["tables", "cp-sat", "sat"]),
        (SPEC, costs(100), EXTRAS, ["cp-sat", "toulbar2", "tables", "sat"]),
        (SPEC, costs(1e12), PLAIN, ["cp-sat", "sat", "tables"]),  # for their solutions and bounds
        (SPEC, costs(None), EXTRAS, ["cp-sat"]),
        (SPEC, costs(100, is_split=True), EXTRAS, ["cp-sat", "tables"]),
        (SPEC, costs(1e12, is_split=True), EXTRAS, ["cp-sat"]),
        (SPEC._replace(limit=math.inf, tabular=True), costs(10), EXTRAS, ["tables"]),
        (SPEC._replace(limit=math.inf), costs(10), EXTRAS, ["cp-sat", "sat", "tables"]),
        (SPEC._replace(clausal=True), costs(), PLAIN, ["sat", "cp-sat", "tables"]),
        (SPEC._replace(tabular=True), costs(), EXTRAS, ["toulbar2", "cp-sat", "tables", "sat"]),
        (SPEC._replace(largest_domain=2**33), costs(None), PLAIN, ["cp-sat", "z3"]),
        (COUNT, costs(1.0), PLAIN, ["tables"]),
        (COUNT, costs(1.0), EXTRAS, ["tables", "ganak"]),
        (COUNT, costs(is_colouring=True), PLAIN, ["partitions", "sat", "tables", "cp-sat"]),
        (COUNT, costs(), EXTRAS, ["ganak", "cp-sat", "tables"]),
        (COUNT._replace(clausal=True), costs(), EXTRAS, ["ganak", "tables"]),
        (MARGINALS, None, EXTRAS, ["tables"]),
        (CIRCUIT, None, EXTRAS, ["sat", "tables"]),
        (CIRCUIT._replace(vectors=30), None, EXTRAS, ["sat"]),
        (CIRCUIT._replace(vectors=30), None, EXTRAS - {"sat"}, ["cp-sat"]),
    ],
)
def test_who_is_tried(features, known, available, expected):
    assert started(choose(features, known, "auto", available, 2)) == expected


def test_a_wide_schedule_is_not_even_estimated():
    only_subproblems = SimpleNamespace(has_subproblems=True, states=None)
    attempts = choose(SCHEDULE, only_subproblems, "auto", EXTRAS, 2)
    assert [(each.method, each.split) for each in attempts[:2]] == [
        ("cp-sat", Split.WORTHWHILE),
        ("cp-sat", Split.NONE),
    ]


def test_z3_is_left_when_cp_sat_has_been_refuted():
    assert [attempt.method for attempt in choose(SCHEDULE, costs(), "auto", EXTRAS - {"cp-sat"}, 2)] == ["z3"]


@pytest.mark.parametrize(("backend", "method"), [("cycle-cutset", "tables"), ("sat", "sat"), ("z3", "z3")])
def test_a_named_backend_runs_alone(backend, method):
    assert [attempt.method for attempt in choose(SPEC, None, backend, EXTRAS, 2)] == [method]


def test_on_one_core_every_search_yields_in_the_end():
    searches = [attempt for attempt in choose(SPEC, costs(), "auto", EXTRAS, 1) if attempt.method != "tables"]
    assert searches and all(attempt.turn < math.inf for attempt in searches)


def test_slower_tables_wait_longer():
    waits = [postponement(seconds) for seconds in (1, 20, 50, 1e5, 1e12)]
    assert waits == sorted(set(waits)) and (waits[0], waits[-1]) == (0, math.inf)


@pytest.mark.parametrize("features", [SPEC, SCHEDULE, COUNT, CIRCUIT, MARGINALS])
@pytest.mark.parametrize("first", ["tables", "cp-sat", "sat", "z3"])
def test_a_second_opinion_is_never_the_first_engines(features, first):
    full = full_opinions(features, costs(0.01), first, EXTRAS, 2)
    assert full and first not in [attempt.method for attempt in full + quick_opinions(features, first, 0, 1.0)]


def test_z3_is_not_asked_what_it_has_no_time_to_read_or_list():
    assert [attempt.method for attempt in quick_opinions(SCHEDULE, "cp-sat", 0, 0.1)] == ["z3"]
    assert not quick_opinions(SCHEDULE._replace(size=10**6), "cp-sat", 0, 0.1)
    assert not quick_opinions(SCHEDULE, "cp-sat", 10**6, 0.1)
