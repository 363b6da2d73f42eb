"""Large specs load under Python's default recursion limit, and stay shallow and linear."""

import pytest

from solver.errors import InputError
from solver.model.expressions import Expr, operands, variables_of
from solver.spec.limits import DEFINITION_DEPTH
from solver.spec.load import load_model


def depth(term):
    levels, layer = 0, {term}
    while layer:
        layer = {below for expr in layer for below in operands(expr) if isinstance(below, Expr)}
        levels += 1
    return levels


def family(n, **sections):
    return load_model({"data": {"n": n}, "variables": {"x[i in range(n)]": "0..1"}, **sections})


def test_a_written_out_sum_is_one_add():
    term = family(20_000, minimize=" + ".join(f"2 * x[{i}]" for i in range(20_000))).objectives[0].term
    assert (len(term.args), depth(term)) == (20_000, 3)


def test_a_long_chain():
    assert len(family(100_000, constraints={"c[i in range(1, n)]": "x[i - 1] <= x[i]"}).constraints) == 99_999


@pytest.mark.parametrize(
    ("define", "whole"),
    [
        ({"t[i in range(n)]": "x[i] + (t[i - 1] if i else 0)"}, "t[4999]"),
        ({"t[i in range(n - 1)]": "t[i + 1] - x[i]", "t[n - 1]": "x[n - 1]"}, "t[0]"),
    ],
)
def test_a_running_total_stays_shallow(define, whole):
    term = family(5_000, define=define).definitions[whole]
    assert depth(term) <= DEFINITION_DEPTH
    assert len(variables_of(term)) == 5_000


def test_a_restated_total_keeps_its_value(value_of):
    totals = family(1_100, define={"t[i in range(n)]": "(t[i - 1] if i else 0) + i * x[i] - 1"}).definitions
    assert value_of(totals["t[1099]"], [1] * 1_100) == sum(range(1_100)) - 1_100


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("max(t[i - 1], x[i]) if i else 0", "3,000 levels"),
        ("t[(i + 1) % n] + 1", "in terms of itself"),
        ("t[i - 1] ** 2 if i else 2", "digits"),
        ("t[i - 1] + t[i - 1] if i else 'ab'", "steps"),
    ],
)
def test_chains_past_the_limits(member, words):
    with pytest.raises(InputError, match=words):
        family(4_000, define={"t[i in range(n)]": member})
