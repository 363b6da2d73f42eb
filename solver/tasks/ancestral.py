"""Marginals in groups, each on its own ancestors, where the whole network is far wider than any variable's part."""

from collections.abc import Callable, Sequence

from solver.driver.driver import Driver
from solver.driver.thresholds import QUICK_SECONDS
from solver.queries.model_query import ModelQuery

_GROUP_SECONDS, _FACTOR_SECONDS = 0.02, 30e-6  # to plan one more
_GAIN = 0.5  # the groups must take less than this share of the whole, since estimates are rough


def in_groups(
    driver: Driver, variables: Sequence[int], query_for: Callable[[Sequence[int]], ModelQuery], whole: ModelQuery
) -> list[ModelQuery]:
    """Queries that cover the variables, in order. A group is halved until it is cheap, or halving costs more."""
    spent = 0.0

    def seconds(query: ModelQuery) -> float:
        nonlocal spent
        spent += _GROUP_SECONDS + _FACTOR_SECONDS * len(whole.model.factors)
        estimate = driver.costs(query).tables
        return float("inf") if estimate is None else estimate + _GROUP_SECONDS

    def split(group: Sequence[int], query: ModelQuery, own: float) -> tuple[float, list[ModelQuery]]:
        if own < QUICK_SECONDS / 10 or len(group) == 1 or spent > allowance:
            return own, [query]
        total, queries = 0.0, list[ModelQuery]()
        for half in (group[: len(group) // 2], group[len(group) // 2 :]):
            part = query_for(half)
            cost, parts = split(half, part, seconds(part))
            total, queries = total + cost, queries + parts
            if not total < _GAIN * own:
                return own, [query]
        return total, queries

    if len(variables) < 2 or not any(factor.conditional for factor in whole.model.factors):
        return [whole]
    own = seconds(whole)
    allowance = _GAIN * own / 4
    if own < QUICK_SECONDS or seconds(query_for(())) > _GAIN * own / 2:  # every group has the evidence's ancestors
        return [whole]
    return split(variables, whole, own)[1]
