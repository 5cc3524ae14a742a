"""The augmented Lagrangian for Y_ij >= 0 on negative links, and for Y_ij = 0 on barred ones.

Without it the rows would gain by pointing a negative link's ends in opposite directions. A
multiplier raises the link's weight, which lowers no partition's value.
"""

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._problem.objective import is_bar
from nx_planted._problem.problem import Problem

# The rate of a link's multiplier, as a share of its weight. More slows the rows down.
STIFFNESS = 0.15

# For each link its least weight, its weight at the last update, and its rate, which is 0 for a
# positive link. And the rows' product at which Y_ij is 0.
Prices = tuple[Floats, Floats, Floats, float]


class NegativeLinks:
    """The links' `weights` with their multipliers added, in multiples of `unit`."""

    def __init__(self, problem: Problem, labels: Labels, unit: float) -> None:
        objective = problem.objective
        self.weights: Floats = (objective.links.data / unit).astype(np.float32)
        self.prices: Prices | None = None
        self._graph = objective.arrays[:2]
        if not objective.is_signed:
            return
        nodes = np.arange(len(labels)).repeat(np.diff(objective.indptr))
        is_negative, is_barred = objective.data < 0, is_bar(objective.data)
        floors = np.where(is_barred, -np.inf, self.weights)
        # A bar has no weight of its own, so it takes the mean of a link's at its lighter end.
        typical = objective.row_sizes / unit / np.maximum(np.diff(objective.indptr), 1)
        sizes = np.where(is_barred, np.minimum(typical[nodes], typical[objective.indices]), -floors)
        rates = (STIFFNESS * (1 - problem.offset) * sizes * is_negative).astype(np.float32)
        # A partition is nearly stationary if the negative links between its communities are void.
        self.weights[is_negative & (labels[nodes] != labels[objective.indices])] = 0
        self.prices = floors, self.weights.copy(), rates, -problem.offset / (1 - problem.offset)

    def update(self, rows: Floats) -> None:
        """Take a step of the method of multipliers, the same at both ends of a link."""
        if self.prices is not None:
            _price_all(*self._graph, self.prices, rows, self.weights)
            self.prices[1][:] = self.weights


@kernel
def _price_all(
    indptr: Integers, indices: Integers, prices: Prices, rows: Floats, weights: Floats
) -> None:
    for node in range(len(rows)):
        price_links(indptr, indices, prices, rows, node, weights)


@kernel
def price_links(
    indptr: Integers, indices: Integers, prices: Prices, rows: Floats, node: int, weights: Floats
) -> float:
    """Set the `weights` of a node's negative links from the rows, and return their curvature."""
    floors, last, rates, zero = prices
    curvature = 0.0
    for entry in range(indptr[node], indptr[node + 1]):
        if rates[entry] > 0:
            product = np.float32(0)
            for axis in range(rows.shape[1]):
                product += rows[node, axis] * rows[indices[entry], axis]
            weights[entry] = max(last[entry] - rates[entry] * (product - zero), floors[entry])
            curvature += rates[entry]
    return curvature
