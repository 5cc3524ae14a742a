"""The top eigenspace of a matrix that changes little from one call to the next."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from nx_planted.arrays import Floats

# Up to this size a full projection costs about as much as the calls of a tracked step.
FULL_PROJECTION_NODES = 40

# Vectors kept beyond those above the cut, so that an eigenvalue is seen before it crosses it.
MIN_SPARE = 6
SPARE_SHARE = 0.15

# Steps from the first guess, and the calls before the rank has settled enough to trim the block.
FIRST_STEPS = 3
SETTLING_CALLS = 12

# Tracking may be what holds up a long solve, so a call takes more steps as they add up.
CALLS_PER_EXTRA_STEP = 400
MAX_STEPS = 4

# The preconditioner's floor, as a share of the mean diagonal.
DAMPING = 0.1


class TrackedEigenspace:
    """An orthonormal block that follows the top eigenvectors, one Rayleigh-Ritz step a call."""

    def __init__(self, guess: Floats, rng: np.random.Generator) -> None:
        self._basis, self._rng, self._calls, self._cut = guess, rng, 0, 0.0
        self.width = guess.shape[1] + 2 * MIN_SPARE

    @property
    def _steps(self) -> int:
        return (
            min(1 + self._calls // CALLS_PER_EXTRA_STEP, MAX_STEPS) if self._calls else FIRST_STEPS
        )

    @property
    def pays(self) -> bool:
        """Whether tracking is cheaper than a full projection."""
        return len(self._basis) > max(FULL_PROJECTION_NODES, 2 * self.width)

    @property
    def work(self) -> float:
        """The multiply-adds of a call, and of forming its result."""
        n = len(self._basis)
        return 3 * n * n * self.width + 10 * n * self.width**2 + 40 * self.width**3

    def above(self, matrix: Floats, cut: Callable[[Floats], float]) -> tuple[Floats, Floats]:
        """By how much the eigenvalues pass the `cut` that they determine, and their vectors."""
        if (missing := self.width - self._basis.shape[1]) > 0:
            fresh = self._rng.standard_normal((len(matrix), missing))
            widened = np.linalg.qr(np.hstack([self._basis, fresh]))[0]
            self._basis = np.ascontiguousarray(widened, matrix.dtype)
        for _ in range(self._steps):
            values, self._basis = _improve(matrix, self._basis, self._cut)
        self._calls += 1
        self._cut = cut(values)
        rank = int(np.count_nonzero(values > self._cut))
        kept = values[self.width - rank :] - self._cut, self._basis[:, self.width - rank :].copy()
        self._fit_width(rank)
        return kept

    def _fit_width(self, rank: int) -> None:
        spare = MIN_SPARE + int(SPARE_SHARE * rank)
        if self.width - rank < spare // 2:
            self.width = rank + 2 * spare
        elif self.width - rank > spare + 2 and self._calls > SETTLING_CALLS:
            self.width = rank + spare
            self._basis = self._basis[:, -self.width :].copy()


def _improve(matrix: Floats, basis: Floats, cut: float) -> tuple[Floats, Floats]:
    """Turn each vector towards its residual, then take the Ritz pairs of the turned block.

    The turns are orthogonal to the block and at most 45 degrees, so it cannot lose rank.
    """
    image = matrix @ basis
    ritz = basis.T @ image
    quotients = ritz.diagonal()
    turn = image - basis @ ritz
    # Davidson's preconditioner: without it the directions on light nodes are found last.
    depth = cut - matrix.diagonal()
    depth = np.maximum(depth, 0) + DAMPING * np.abs(depth).mean() + 1e-9
    turn /= depth[:, None] + np.maximum(quotients - cut, 0)
    turn /= np.sqrt(_column_dots(turn, turn)) + 1e-20
    turn -= basis @ (basis.T @ turn)
    turned_image = matrix @ turn
    lengths = _column_dots(turn, turn) + 1e-3
    slope, far = _column_dots(turn, image), _column_dots(turn, turned_image) / lengths
    angle = np.arctan2(2 * slope / np.sqrt(lengths), quotients - far) / 2
    step = np.tan(angle.clip(-np.pi / 4, np.pi / 4)) / np.sqrt(lengths)
    block = basis + turn * step
    image += turned_image * step
    sygvd = linalg.lapack.ssygvd if matrix.dtype == np.float32 else linalg.lapack.dsygvd
    values, rotation, _ = sygvd(block.T @ image, block.T @ block)
    return values, block @ rotation


def _column_dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
