"""The top eigenspace of a matrix that changes little from one call to the next."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from nx_planted._core.arrays import Floats
from nx_planted._core.kernels import kernel

# Up to this size a full projection costs about as much as the calls of a tracked step.
FULL_PROJECTION_NODES = 40

# Vectors kept beyond those above the threshold, so that an eigenvalue is seen before it crosses.
MIN_SPARE = 4
SPARE_SHARE = 0.1

# Steps from the first guess, and the calls before the rank has settled enough to trim the block.
FIRST_STEPS = 3
SETTLING_CALLS = 12

# An inexact projection can stall ADMM, so a long solve takes more and more steps in each call.
CALLS_PER_EXTRA_STEP = 400
MAX_STEPS = 4

# The preconditioner's floor, as a share of the mean diagonal.
DAMPING = 0.1

# After this many calls the matrix changes slowly enough for steps of a fixed size, which need one
# product instead of two. They diagonalise the block only once in so many calls.
SEARCHING_CALLS, DIAGONALISE_EVERY = 4, 5

# The fixed size, as a multiple of the preconditioned residual, and the share of its last move that
# a vector at the threshold repeats. Together they do as well as a line search.
STEP_SIZE, MOMENTUM = 0.75, 0.5

# The size is too large for this matrix if a move undoes this share of the last one. It then
# shrinks by this factor, and below the least size line searches take over for good.
REVERSAL, SHRINKING, LEAST_STEP_SIZE = 0.8, 0.7, 0.1

# A fixed step D loses D^T D of the block's orthogonality, which the next must be able to repair.
# So one whose squares add up to this gives way to a line search.
MAX_SQUARED_MOVE = 0.25


class TrackedEigenspace:
    """An orthonormal block that follows the top eigenvectors, by one step in each call."""

    def __init__(self, guess: Floats, rng: np.random.Generator) -> None:
        self._rng, self._calls, self._threshold, self._step_size = rng, 0, 0.0, STEP_SIZE
        self.width, self.least_spare = guess.shape[1] + 3 * MIN_SPARE, MIN_SPARE
        self._start_from(guess)

    @property
    def _steps(self) -> int:
        return (
            min(1 + self._calls // CALLS_PER_EXTRA_STEP, MAX_STEPS) if self._calls else FIRST_STEPS
        )

    @property
    def _allows_fixed_step(self) -> bool:
        is_steady = SEARCHING_CALLS <= self._calls < CALLS_PER_EXTRA_STEP
        is_filled = self._basis.shape[1] == self.width
        return is_steady and is_filled and self._step_size > LEAST_STEP_SIZE

    @property
    def is_worthwhile(self) -> bool:
        """Whether tracking is cheaper than a full projection."""
        return len(self._basis) > max(FULL_PROJECTION_NODES, 2 * self.width)

    @property
    def work(self) -> float:
        """The multiply-adds of a call with a line search, and of forming its result."""
        n = len(self._basis)
        return 3 * n * n * self.width + 10 * n * self.width**2 + 40 * self.width**3

    def above(self, matrix: Floats, threshold: Callable[[Floats], float]) -> tuple[Floats, Floats]:
        """The positive part of matrix - t I, for the t that `threshold` makes of the eigenvalues.

        It is `left @ right.T`, where the columns of `right` are orthonormal.
        """
        ritz = self._take_fixed_step(matrix) if self._allows_fixed_step else None
        if ritz is not None and (self._calls + 1) % DIAGONALISE_EVERY:
            self._calls += 1
            self._threshold = threshold(ritz.diagonal())
            return self._basis @ _positive_part(ritz, self._threshold), self._basis

        values = self._search(matrix) if ritz is None else self._diagonalise(ritz)
        self._calls += 1
        self._threshold = threshold(values)
        rank = int(np.count_nonzero(values > self._threshold))
        first = self.width - rank
        vectors = self._basis[:, first:].copy()
        self._fit_width(rank)
        return vectors * (values[first:] - self._threshold), vectors

    def restart(self, matrix: Floats, threshold: Callable[[Floats], float]) -> None:
        """Take the block from a full decomposition, which misses no eigenvector."""
        values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
        self._fit_width(int(np.count_nonzero(values > threshold(values))))
        self.width = min(self.width, len(matrix))
        self._start_from(vectors[:, -self.width :].copy())

    def release(self) -> None:
        """Free the block, once it has grown too wide to be worthwhile."""
        self._start_from(np.empty((len(self._basis), 0)))

    def _start_from(self, basis: Floats) -> None:
        self._basis, self._moves = basis, np.zeros(basis.shape, basis.dtype)

    def _search(self, matrix: Floats) -> Floats:
        """Fill the block up, improve it by line searches, and return its Ritz values."""
        basis = self._basis
        if (missing := self.width - basis.shape[1]) > 0:
            fresh = self._rng.standard_normal((len(matrix), missing))
            basis = np.ascontiguousarray(np.linalg.qr(np.hstack([basis, fresh]))[0], matrix.dtype)
        for _ in range(self._steps):
            values, basis = _improve(matrix, basis, self._threshold)
        self._start_from(basis)
        return values

    def _take_fixed_step(self, matrix: Floats) -> Floats | None:
        """Move the block, and return the matrix within it. None if the step would be too long."""
        basis, last_moves = self._basis, self._moves
        image = matrix @ basis
        ritz = basis.T @ image
        moves = basis @ ritz
        _precondition(image, moves, matrix, ritz, self._threshold, self._step_size, last_moves)
        if np.vdot(moves, last_moves) < -REVERSAL * np.vdot(last_moves, last_moves):
            self._step_size *= SHRINKING
        if not np.vdot(moves, moves) < MAX_SQUARED_MOVE:
            return None
        # B + D - B B^T D is orthonormal to first order. The term B (B^T B - I) / 2 takes out what
        # the last step left of the second.
        overlaps = basis.T @ (moves + 0.5 * basis)
        overlaps.reshape(-1)[:: self.width + 1] -= 1.5
        self._basis, self._moves = moves - basis @ overlaps, moves
        return ritz

    def _diagonalise(self, ritz: Floats) -> Floats:
        """Rotate the block to its Ritz vectors, and return their values."""
        syevd = linalg.lapack.ssyevd if ritz.dtype == np.float32 else linalg.lapack.dsyevd
        values, rotation, _ = syevd(ritz)
        self._basis, self._moves = self._basis @ rotation, self._moves @ rotation
        return values

    def _fit_width(self, rank: int) -> None:
        spare = self.least_spare + int(SPARE_SHARE * rank)
        if self.width - rank < spare // 2:
            # Room to grow saves later widenings, but must not be what ends the tracking.
            widest = (len(self._basis) - 1) // 2
            self.width = max(min(rank + 2 * spare, widest), rank + spare)
        elif self.width - rank > spare + 2 and self._calls > SETTLING_CALLS:
            self.width = rank + spare
            self._basis = self._basis[:, -self.width :].copy()
            self._moves = self._moves[:, -self.width :].copy()


def _improve(matrix: Floats, basis: Floats, threshold: float) -> tuple[Floats, Floats]:
    """A line search for each vector along its preconditioned residual, then Rayleigh-Ritz.

    The search directions are orthogonal to the block, and no vector rotates by more than 45
    degrees, so the block cannot lose rank.
    """
    image = matrix @ basis
    ritz = basis.T @ image
    directions = basis @ ritz
    lengths = _precondition(image, directions, matrix, ritz, threshold, 1.0, np.zeros_like(basis))
    directions /= lengths + 1e-15
    directions -= basis @ (basis.T @ directions)
    direction_image = matrix @ directions
    _line_search(basis, image, ritz.diagonal().copy(), directions, direction_image)
    sygvd = linalg.lapack.ssygvd if matrix.dtype == np.float32 else linalg.lapack.dsygvd
    moved, moved_image = directions, direction_image
    values, rotation, _ = sygvd(moved.T @ moved_image, moved.T @ moved)
    return values, moved @ rotation


@kernel
def _precondition(
    image: Floats,
    fitted: Floats,
    matrix: Floats,
    ritz: Floats,
    threshold: float,
    step_size: float,
    last_moves: Floats,
) -> Floats:
    """Overwrite `fitted` with moves along the residuals `image - fitted`. Return their lengths.

    Davidson's preconditioner divides entry (i, j) by the j-th Ritz value less the i-th diagonal
    entry: the sum of their distances from the threshold. Without it, eigenvectors that live on
    nodes of low degree converge last.

    It is nearly exact for a high Ritz value, where ADMM's over-relaxation would amplify any
    overshoot. So `step_size` and the momentum apply only as far as the diagonal's distance counts.
    """
    n, width = image.shape
    real = image.dtype.type
    floor, value_gaps, squares = 1e-9, np.zeros(width, image.dtype), np.zeros(width, image.dtype)
    for i in range(n):
        floor += DAMPING * abs(threshold - matrix[i, i]) / n
    for j in range(width):
        value_gaps[j] = ritz[j, j] - threshold if ritz[j, j] > threshold else 0.0
    for i in range(n):
        diagonal_gap = threshold - matrix[i, i] if threshold > matrix[i, i] else 0.0
        gap = real((diagonal_gap + floor) / step_size)
        for j in range(width):
            inverse = real(1) / (gap + value_gaps[j])
            share = gap * inverse
            momentum = real(MOMENTUM) * share * share * share
            move = (image[i, j] - fitted[i, j]) * inverse + momentum * last_moves[i, j]
            fitted[i, j] = move
            squares[j] += move * move
    for j in range(width):
        squares[j] = np.sqrt(squares[j])
    return squares


@kernel
def _positive_part(ritz: Floats, threshold: float) -> Floats:
    """The positive part of ritz - threshold I, to first order in its entries off the diagonal.

    Each entry is multiplied by the divided difference of max(x, 0) between its two diagonal
    entries (Daleckii and Krein). The result must be exactly symmetric, or ADMM amplifies the rest.
    """
    part = np.empty_like(ritz)
    for i in range(len(ritz)):
        first = ritz[i, i] - threshold
        for j in range(i):
            second = ritz[j, j] - threshold
            above = (first if first > 0 else 0.0) + (second if second > 0 else 0.0)
            slope = above / (abs(first) + abs(second) + 1e-30)
            part[i, j] = part[j, i] = slope * (ritz[i, j] + ritz[j, i]) / 2
        part[i, i] = first if first > 0 else 0.0
    return part


@kernel
def _line_search(
    basis: Floats, image: Floats, quotients: Floats, directions: Floats, direction_image: Floats
) -> None:
    """Move each column of `basis` along its direction, to the highest Rayleigh quotient.

    The images are the matrix times each block. Overwrites `directions` with the moved vectors,
    and `direction_image` with their image.
    """
    n, width = basis.shape
    squares, slopes, curvatures = (
        np.zeros(width, basis.dtype),
        np.zeros(width, basis.dtype),
        np.zeros(width, basis.dtype),
    )
    for i in range(n):
        for j in range(width):
            squares[j] += directions[i, j] * directions[i, j]
            slopes[j] += directions[i, j] * image[i, j]
            curvatures[j] += directions[i, j] * direction_image[i, j]
    steps = np.zeros(width, basis.dtype)
    for j in range(width):
        length = np.sqrt(squares[j] + 1e-3)
        angle = np.arctan2(2 * slopes[j] / length, quotients[j] - curvatures[j] / length**2) / 2
        steps[j] = (np.tan(angle) if abs(angle) < np.pi / 4 else np.sign(angle)) / length
    for i in range(n):
        for j in range(width):
            directions[i, j] = basis[i, j] + steps[j] * directions[i, j]
            direction_image[i, j] = image[i, j] + steps[j] * direction_image[i, j]
