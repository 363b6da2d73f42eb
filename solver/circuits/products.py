"""Many diagnoses in little space, as a Cartesian product: a diagnosis takes one site from each slot.

Its log-likelihood is a sum of factors, and a factor spans only the slots that depend on each other.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from solver.circuits.expansion import Expansion
from solver.circuits.problem import Explanation
from solver.circuits.simulation import fits
from solver.errors import UnsuitableError
from solver.runtime.budget import Budget

_LOG_2 = math.log(2)
_TOO_MANY = "too many diagnoses interact to weigh them all"


class Factor(NamedTuple):
    """A table of log-likelihoods with an axis for each slot. A place on an axis is a class of sites that act alike."""

    slots: Sequence[Sequence[Sequence[int]]]
    logs: np.ndarray


class Product(NamedTuple):
    log: float  # what all its likelihoods have in common
    factors: Sequence[Factor]


def equally_likely(slots: Sequence[Sequence[int]], log: float) -> Product:
    return Product(log, [Factor([[sites]], np.zeros(1)) for sites in slots])


def by_priors(found: Explanation, expansion: Expansion | None) -> Product:
    """A diagnosis, or all those of its expansion, without likelihoods."""
    slots = [list(cone) for cone in expansion.cones] if expansion else [[site] for site in found.gates]
    return equally_likely(slots, 0.0)


def weak_product(expansion: Expansion, budget: Budget) -> Product:
    """The diagnoses of an expansion, with their likelihoods under the weak model. All inputs must be known.

    A faulty site flips its root with probability 1/2 in the vectors that sensitize it, and never in the others. In most
    vectors what one root must do does not depend on the other roots, so its slot gets a term of its own. Only the
    remaining vectors tie slots together in one factor.
    """
    simulation = expansion.simulation
    # A slot for each faulty output. Sites that can flip it in the same valid patterns form a class.
    classes: list[dict[int, list[int]]] = []
    for root, cone in zip(simulation.gates, expansion.cones):
        classes.append({})
        for site, mask in cone.items():
            classes[-1].setdefault(mask & simulation.valid, []).append(site)
        classes += [{simulation.valid: []} for _ in simulation.problem.outputs_of([root])[1:]]
    count, rows = len(classes), [simulation.valid, *(sensitized for slot in classes for sensitized in slot)]
    if not fits(24 * len(rows), simulation.ones.bit_length(), budget):
        raise UnsuitableError(_TOO_MANY)
    table = simulation.table(rows)
    sensitized_by_slot = np.split(table[1:], np.cumsum([len(slot) for slot in classes[:-1]], dtype=int))
    logs, tied = [], np.zeros((count, table.shape[2]), bool)
    for slot, sensitized in enumerate(sensitized_by_slot[:count]):
        budget.check()
        # The blocks, split on whether this root is flipped. In a vector the root is `settled` if only one half is
        # valid, and `idle` if the halves are alike. Otherwise, or if what a site can do varies by block, it is tied.
        halves = table.reshape(len(table), -1, 2, 1 << slot, table.shape[2])
        settled = halves[0].any(axis=(0, 2)).sum(axis=0) == 1
        idle = (halves[:, :, 0] == halves[:, :, 1]).all(axis=(0, 1, 2))
        able = sensitized.any(axis=1)
        tied[slot] = ~(settled | idle) | (able & (sensitized != table[0]).any(axis=1)).any(axis=0)
        logs.append(-_LOG_2 * (able & settled & ~tied[slot]).sum(axis=1))
    factors = []
    for slots in _linked(tied):
        shape = [len(classes[slot]) for slot in slots]
        if not fits(64 * 6, math.prod(shape), budget):
            raise UnsuitableError(_TOO_MANY)
        factors.append((slots, reduce(np.add.outer, [logs[slot] for slot in slots])))
        for vector in np.flatnonzero(tied[slots].any(axis=0)).tolist():
            budget.check()
            own = [slot for slot in slots if tied[slot, vector]]
            chances = _chances(table[0, :, vector], {slot: sensitized_by_slot[slot][:, :, vector] for slot in own})
            factors[-1][1][...] += chances.reshape([size if slot in own else 1 for slot, size in zip(slots, shape)])
    return Product(0.0, [Factor([list(classes[slot].values()) for slot in slots], logs) for slots, logs in factors])


def _linked(tied: np.ndarray) -> list[list[int]]:
    """The slots, in groups such that each vector ties those of one group at most."""
    labels = np.arange(len(tied))
    for column in np.unique(tied, axis=1).T if tied.any() else ():
        labels[np.isin(labels, labels[column])] = labels[column].min(initial=len(tied))
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _chances(valid: np.ndarray, sensitized_by_slot: Mapping[int, np.ndarray]) -> np.ndarray:
    """For each choice of classes, the logarithm of the chance that these slots flip as in a valid block."""
    mask = sum(1 << slot for slot in sensitized_by_slot)
    blocks = {block & mask: block for block in np.flatnonzero(valid).tolist()}
    total = sum(
        reduce(
            np.multiply.outer,
            [
                np.where(sensitized[:, block], 0.5, 1 - (block >> slot & 1))
                for slot, sensitized in sensitized_by_slot.items()
            ],
        )
        for block in blocks.values()
    )
    with np.errstate(divide="ignore"):
        return np.log(total)
