"""A box in which barred entries of Y are 0, and each row of Y adds up to an allowed size."""

from dataclasses import dataclass, replace

import numpy as np

from nx_planted._core.arrays import Floats, Integers
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes
from nx_planted._relax.admm import State
from nx_planted._relax.boxes import Box, UnitDiagonal

# A row's multiplier moves by this share of Newton's step. Its column takes as much again.
STEP_SHARE = 0.5

# A projection takes steps until the rows' error is this share of what it was. With fewer, ADMM
# oscillates.
LAST_ERROR, MAX_STEPS = 0.2, 8

# A row reacts as if at least this share of its entries were above 0, as they soon can be.
LEAST_FREE_SHARE = 0.25

# A barred entry is lowered to minus this many times the largest, which no cut can make up for.
SINKING = 100


@dataclass(frozen=True)
class Restriction:
    """What is asked of one piece: its `sizes`, and the `barred` pairs, each from both ends."""

    sizes: Sizes | None
    barred: tuple[Integers, Integers]

    @classmethod
    def of(cls, problem: Problem, nodes: Integers) -> "Restriction | None":
        """The restriction on these nodes, or None if the problem has none."""
        if not problem.is_restricted:
            return None
        sizes = problem.sizes and replace(problem.sizes, counts=problem.sizes.counts[nodes])
        return cls(sizes, problem.objective.bars[nodes][:, nodes].nonzero())


class RestrictedBox:
    """A `Box` inside an `inner` one. Its projection is inexact, but its support is a bound.

    Each projection moves the rows' multipliers, which are positive at the greatest size and
    negative at the least. The `inner` box may be exchanged for one with cuts.
    """

    def __init__(self, box: UnitDiagonal, restriction: Restriction, state: State) -> None:
        self.inner: Box = box
        self._sizes, self._barred, self._state = restriction.sizes, restriction.barred, state
        self._scale, self._offset = box.scale.astype(np.float64), box.offset
        self._floors = -box.offset * np.outer(box.scale, box.scale)
        self._multipliers = np.zeros(len(box.scale))

    def project(self, matrix: Floats, out: Floats) -> None:
        """The inner projection under the rows' multipliers, which it moves until the rows fit."""
        first_error = 0.0
        for _ in range(MAX_STEPS):
            lowered = matrix - self._prices(matrix.dtype, self._state.rho)
            lowered[self._barred] = -SINKING * self._scale.max() ** 2
            self.inner.project(lowered, out)
            error = self._move_multipliers(self._sizes, out) if self._sizes else 0.0
            first_error = first_error or error
            if error <= LAST_ERROR * first_error:
                break

    def support(self, cost: Floats, slack: Floats) -> float:
        """For any prices P, <W, Y> = <W - P, Y> + <P, Y>, and the restriction bounds the last."""
        gains = np.add(cost, slack, dtype=np.float64) - self._prices(np.float64, 1.0)
        rows, columns = np.sort(self._barred, axis=0)[::-1]  # only the lower triangle is read
        sunk = -SINKING * np.abs(gains).max()
        floors = -self._offset * self._scale[rows] * self._scale[columns]
        paid = float((gains[rows, columns] - sunk) @ floors)
        gains[rows, columns] = sunk
        if sizes := self._sizes:
            limits = np.where(self._multipliers > 0, sizes.most, sizes.least)
            paid += float(self._multipliers @ (limits - self._offset * sizes.total))
        return self.inner.support(gains, np.zeros_like(gains)) + paid

    def _prices(self, dtype: np.dtype | type, rho: float) -> Floats | float:
        """The multipliers as a cost on the scaled variable, over rho."""
        if not self._sizes:
            return 0.0
        pair = np.array([self._multipliers / (2 * rho), self._sizes.counts]) / self._scale
        return pair.astype(dtype).T @ pair[::-1].astype(dtype)

    def _move_multipliers(self, sizes: Sizes, boxed: Floats) -> float:
        """Take a step, and return its length in units of size."""
        weights = (sizes.counts / self._scale).astype(boxed.dtype)
        row_sums = boxed @ weights / self._scale + self._offset * sizes.total
        free = np.maximum((boxed > self._floors) @ weights**2, LEAST_FREE_SHARE * weights @ weights)
        rates = STEP_SHARE * 2 * self._state.rho * self._scale**2 / free
        above = self._multipliers + rates * (row_sums - sizes.most)
        below = self._multipliers + rates * (row_sums - sizes.least)
        last, self._multipliers = self._multipliers, np.maximum(above, 0) + np.minimum(below, 0)
        return float(np.linalg.norm((self._multipliers - last) / rates))
