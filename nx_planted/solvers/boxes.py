"""The sets that constrain Y's entries, each with its projection."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nx_planted.arrays import Floats
from nx_planted.runtime.kernels import kernel


class Box(Protocol):
    """A convex set of symmetric matrices that is defined by their entries."""

    def project(self, matrix: Floats, out: Floats) -> None:
        """Write the nearest member to `out`."""

    def support(self, cost: Floats, slack: Floats) -> float:
        """The most that <cost + slack, Y> can be, in float64, from the lower triangles."""


@dataclass(frozen=True)
class UnitDiagonal:
    """Y_ii = 1 and 0 <= Y_ij <= 1, for the variable scale_i (Y_ij - offset) scale_j."""

    scale: Floats
    offset: float

    def project(self, matrix: Floats, out: Floats) -> None:
        _clip(matrix, self.scale, self.offset, out)

    def support(self, cost: Floats, slack: Floats) -> float:
        return _support(cost, slack, self.scale, self.offset)


@kernel
def _clip(matrix: Floats, scale: Floats, offset: float, out: Floats) -> None:
    # Y_ij <= 1 follows from the PSD cone, and ADMM is faster without it.
    for i in range(len(matrix)):
        floor = scale.dtype.type(-offset * scale[i])
        for j in range(len(matrix)):
            low = floor * scale[j]
            out[i, j] = matrix[i, j] if matrix[i, j] > low else low
        out[i, i] = (1 - offset) * scale[i] * scale[i]


@kernel
def _support(cost: Floats, slack: Floats, scale: Floats, offset: float) -> float:
    total = 0.0
    for i in range(len(cost)):
        row = 0.0
        for j in range(i):
            entry = (np.float64(cost[i, j]) + np.float64(slack[i, j])) * scale[j]
            row += (entry if entry > 0 else 0.0) - offset * entry
        own = (np.float64(cost[i, i]) + np.float64(slack[i, i])) * scale[i]
        total += scale[i] * (2 * row + (1 - offset) * own)
    return total
