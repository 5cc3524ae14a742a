"""Stronger feedback on a diagonal that the box fixes, where plain ADMM oscillates.

A change to entry (i, i) of a matrix changes that entry of its projection X only by about node i's
leverage: the squared length of its row in X's eigenvectors, on average rank / n. ADMM's correction
of X_ii is too weak by that factor, and the error swings back and forth for hundreds of iterations.
So the error is divided by the leverage, and fed back as in a proportional-integral controller.
Both terms vanish at a solution, and no bound depends on them.
"""

import numpy as np

from nx_planted._core.arrays import Floats
from nx_planted._core.kernels import kernel

# The gain on the next projection, which is unstable from about 0.5, and the multiplier's share.
FIRST_GAIN, INTEGRAL_SHARE = 0.25, 0.3

# The gain is too high if an error is at least this share of the last, with the opposite sign. That
# happens where the box holds whole rows of Y. It then shrinks for good, towards plain ADMM.
REVERSAL, SHRINKING = 0.8, 0.8

# The gain also fades by this factor in each iteration. The feedback then has a finite sum, and ADMM
# converges under such errors.
FADING = 0.9995

# From this leverage on ADMM's own correction is enough, and more would overshoot.
ENOUGH_LEVERAGE = 0.3

# An error over its leverage counts up to this many times the diagonal entry. So the feedback stays
# bounded, for a node that X has not yet reached and while too high a gain shrinks.
LARGEST_ERROR = 10.0


class DiagonalFeedback:
    """The controller's gain, and the last errors of X's diagonal over their leverages."""

    def __init__(self, n: int) -> None:
        self._gain = FIRST_GAIN
        self._errors: Floats = np.zeros(n)

    def damp(self, unprojected: Floats) -> None:
        """Add the proportional term to the matrix that is to be projected."""
        _add_to_diagonal(unprojected, -self._gain, self._errors)

    def observe(self, left: Floats, right: Floats, boxed: Floats, unboxed: Floats) -> None:
        """Take the errors of X = `left @ right.T`, and add the integral term to U."""
        last, self._errors = self._errors, _scaled_errors(left, right, boxed)
        is_reversed = self._errors @ last < -REVERSAL * (last @ last)
        self._gain *= SHRINKING if is_reversed else FADING
        _add_to_diagonal(unboxed, INTEGRAL_SHARE * self._gain, self._errors)


@kernel
def _scaled_errors(left: Floats, right: Floats, boxed: Floats) -> Floats:
    errors = np.empty(len(left))
    for i in range(len(left)):
        entry = leverage = left.dtype.type(0)
        for j in range(left.shape[1]):
            entry += left[i, j] * right[i, j]
            leverage += right[i, j] * right[i, j]
        weakness = 1 / (leverage + 1e-30) - 1 / ENOUGH_LEVERAGE
        error = (entry - boxed[i, i]) * weakness if weakness > 0 else 0.0
        limit = LARGEST_ERROR * boxed[i, i]
        errors[i] = -limit if error < -limit else limit if error > limit else error
    return errors


@kernel
def _add_to_diagonal(matrix: Floats, factor: float, values: Floats) -> None:
    for i in range(len(values)):
        matrix[i, i] += factor * values[i]
