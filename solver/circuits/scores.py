"""Each site's probability of being faulty, given that the diagnosis is a smallest one."""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, reduce

import numpy as np

from solver.circuits.problem import Problem
from solver.circuits.products import Factor, Product
from solver.circuits.suspects import Suspects, ranked

Weighted = tuple[float, tuple[int, ...]]  # a diagnosis, after the logarithm of its weight
_LEADING = 32  # of the likeliest diagnoses are kept
_TIE = 1e-7


@cache
def _salt(site: int) -> float:
    return random.Random(site).random()


class _Sums:
    """Sums of weights over the diagnoses of one subproblem, as logarithms.

    A site has two sums over the diagnoses that blame it. The first gives its score. In the second, the prior of every
    other site is scaled by a random factor, so two sites agree on it only if they are blamed together with the same
    others. That fingerprint forms the groups.
    """

    def __init__(self) -> None:
        self.total = -math.inf
        self.sums: tuple[dict[int, float], ...] = {}, {}
        self.leading: list[Weighted] = []


class Scores:
    """Collects diagnoses and ranks their sites.

    If it is not `is_exact`, some likelihoods were out of reach, and priors alone weigh the diagnoses.
    """

    def __init__(self, problem: Problem, is_exact: bool = True) -> None:
        self._problem, self._parts = problem, [_Sums()]
        self.is_complete, self.is_exact = True, is_exact

    def begin_subproblem(self) -> None:
        """The diagnoses added from now on are independent of the earlier ones."""
        if self.has_diagnoses:
            self._parts.append(_Sums())

    @property
    def has_diagnoses(self) -> bool:
        return any(part.leading for part in self._parts)

    def _weight(self, site: int) -> float:
        """The log-odds of the site's prior."""
        prior = self._problem.priors[site]
        return math.log(prior) - math.log1p(-prior) if prior < 1 else 0.0

    def add(self, product: Product) -> None:
        part = self._parts[-1]
        for salt, sums in enumerate(part.sums):
            summed = [self._summed(factor, salt) for factor in product.factors]
            if (whole := product.log + sum(total for total, _ in summed)) == -math.inf:
                return
            for total, masses in summed:
                for site, mass in masses.items():
                    sums[site] = _sum([sums.get(site, -math.inf), whole - total + mass])
            if not salt:
                part.total = _sum([part.total, whole])
                if len(part.leading) < _LEADING or whole > part.leading[-1][0] + _TIE:
                    likely = _with_one_changed(product.log, [self._leading(factor) for factor in product.factors])
                    part.leading = heapq.nlargest(_LEADING, [*part.leading, *likely], key=_rounded)

    def _summed(self, factor: Factor, salt: int) -> tuple[float, dict[int, float]]:
        """The total weight of a factor's choices, and for each site the weight of those that hold it.

        With a `salt` of 1 these are the sums for the fingerprint.
        """
        sums = [
            [_sum([self._weight(s) + salt * _salt(s) for s in sites] or [0]) for sites in slot] for slot in factor.slots
        ]
        if len(sums) == 1:
            margins = [[log + each for log, each in zip(factor.logs.tolist(), sums[0])]]
        else:
            joint = factor.logs + reduce(np.add.outer, map(np.array, sums))
            rows = (np.moveaxis(joint, axis, 0).reshape(size, -1) for axis, size in enumerate(joint.shape))
            margins = [np.logaddexp.reduce(each, axis=1).tolist() for each in rows]
        masses = {
            site: margin - own + self._weight(site)
            for slot in zip(factor.slots, margins, sums)
            for sites, margin, own in zip(*slot)
            for site in (sites if margin > -math.inf else ())
        }
        return _sum(margins[0]), masses

    def _leading(self, factor: Factor) -> list[Weighted]:
        """The best choice, and those that differ from it in one slot."""
        tops = [[max(sites, key=self._weight, default=None) for sites in slot] for slot in factor.slots]
        weights = [np.array([0.0 if site is None else self._weight(site) for site in slot]) for slot in tops]
        joint = factor.logs + reduce(np.add.outer, weights)
        best = np.unravel_index(joint.argmax(), joint.shape)
        sites = {axis: site for axis, place in enumerate(best) if (site := tops[axis][place]) is not None}
        found = {tuple(sites.values()): float(joint[best])}
        for axis, slot in enumerate(factor.slots):
            for place, members in enumerate(slot):
                log = joint[(*best[:axis], place, *best[axis + 1 :])] - weights[axis][place]
                for site in members if log > -math.inf else ():
                    found.setdefault(tuple((sites | {axis: site}).values()), float(log) + self._weight(site))
        return heapq.nlargest(_LEADING, [(log, each) for each, log in found.items()], key=_rounded)

    def leading(self) -> list[Weighted]:
        """Some of the likeliest diagnoses, best first."""
        likely = _with_one_changed(0.0, [part.leading for part in self._parts])
        return heapq.nlargest(_LEADING, likely, key=_rounded)

    def suspects(self) -> Suspects:
        """The sites of a group can be swapped in every diagnosis, which stays as probable."""
        groups = defaultdict(list)
        for number, part in enumerate(self._parts):
            for site in sorted(part.sums[0]):
                log, fingerprint = (sums[site] - part.total for sums in part.sums)
                groups[round(-log, 7), number, round(fingerprint, 7)].append((site, min(math.exp(log), 1.0)))
        order = sorted(groups, key=lambda key: (key[0], groups[key][0][0]))
        return ranked(self._problem, [([site for site, _ in groups[key]], _tidy(groups[key][0][1])) for key in order])


def _sum(logs: list[float]) -> float:
    top = max(logs)
    return top if len(logs) == 1 or top == -math.inf else top + math.log(sum([math.exp(log - top) for log in logs]))


def _tidy(score: float) -> float:
    """Without the rounding of the logarithms, so that 1 is 1 and a third is a third."""
    simple = float(Fraction(score).limit_denominator(1000))
    return simple if math.isclose(simple, score, rel_tol=1e-12) else score


def _rounded(likely: Weighted) -> tuple[float, tuple[int, ...]]:
    return round(likely[0], 7), likely[1]


def _with_one_changed(log: float, lists: list[list[Weighted]]) -> Iterator[Weighted]:
    """The union of the first entry of each list, and the best unions that take a later entry from just one list."""
    log += sum(each[0][0] for each in lists)
    best = [site for each in lists for site in each[0][1]]
    yield log, tuple(sorted(best))
    changes = [(each[0][0] - other, each[0][1], new) for each in lists for other, new in each[1:]]
    for loss, old, new in heapq.nsmallest(_LEADING, changes):
        yield log - loss, tuple(sorted([*(site for site in best if site not in old), *new]))
