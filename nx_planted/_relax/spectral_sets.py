"""The sets that constrain Y's eigenvalues, each with its projection."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from nx_planted._core.arrays import Floats
from nx_planted._relax.scs_cone import MAX_SCS_NODES, ScsProjection
from nx_planted._relax.tracking import MIN_SPARE, TrackedEigenspace

# Work is counted in multiply-adds of a float32 matrix product. A full eigendecomposition
# counts as this many times n^3 of them.
FULL_PROJECTION_WORK = 14


class Point(NamedTuple):
    """The symmetric matrix `left @ right.T`, or `left` itself if there is no `right`."""

    left: Floats
    right: Floats | None = None

    def add_to(self, matrix: Floats, factor: float) -> None:
        """Add `factor` times the point to the C-ordered `matrix`, in place."""
        if self.right is None:
            matrix += factor * self.left
        elif self.left.size:
            gemm = linalg.blas.sgemm if matrix.dtype == np.float32 else linalg.blas.dgemm
            gemm(factor, self.left.T, self.right.T, 1, matrix.T, trans_a=True, overwrite_c=True)

    def factor(self) -> Floats:
        """Rows whose Gram matrix is the point's positive part, in rising order of eigenvalue.

        Between two diagonalisations of a tracked block, both hold only nearly.
        """
        values: Floats
        vectors: Floats
        if self.right is None:
            values, vectors = np.linalg.eigh(self.left)
        else:
            values, vectors = (self.left * self.right).sum(axis=0), self.right
        kept = values > 1e-6 * values.max(initial=0)
        return (vectors[:, kept] * np.sqrt(values[kept])).astype(np.float64)


class SpectralSet(Protocol):
    """A convex set of symmetric matrices that is defined by their eigenvalues."""

    has_negative_eigenvalues: bool

    @property
    def work(self) -> float:
        """The cost of the next projection."""

    def project(self, matrix: Floats) -> Point:
        """The nearest member."""

    def look_for_misses(self) -> None:
        """Search for eigenvectors that inexact projections may have missed."""


class PsdCone:
    """Y is positive semidefinite. SCS projects small matrices, and LAPACK those of high rank.

    All others are projected on a tracked eigenspace.
    """

    has_negative_eigenvalues = False

    def __init__(self, guess: Floats, rng: np.random.Generator) -> None:
        """The columns of `guess` roughly span the first projection."""
        self._n = len(guess)
        self._space = TrackedEigenspace(guess, rng)
        self._is_restart_due = False
        self._tracked_work = 0.0  # since the last look for misses

    @property
    def work(self) -> float:
        is_tracked = self._space.is_worthwhile and not self._is_restart_due
        return self._space.work if is_tracked else FULL_PROJECTION_WORK * self._n**3

    def keep_spare(self, count: int) -> None:
        """From now on, track at least this many eigenvectors beyond the rank."""
        self._space.least_spare = count

    def make_next_exact(self) -> None:
        """Have the next projection find the eigenvectors that tracking has missed."""
        self._is_restart_due = True

    def look_for_misses(self) -> None:
        """Track more vectors, and make the next projection exact unless that doubles the work."""
        self._space.least_spare += MIN_SPARE
        if self._tracked_work >= FULL_PROJECTION_WORK * self._n**3:
            self._is_restart_due, self._tracked_work = True, 0.0

    def project(self, matrix: Floats) -> Point:
        if self._is_restart_due and self._space.is_worthwhile:
            self._space.restart(matrix, self._threshold)
        self._is_restart_due = False
        if not self._space.is_worthwhile:
            self._space.release()
            return self._project_fully(matrix)
        self._tracked_work += self._space.work
        return Point(*self._space.above(matrix, self._threshold))

    def _threshold(self, values: Floats) -> float:
        """What the projection subtracts from the eigenvalues, before it drops the negative."""
        return 0.0

    def _project_fully(self, matrix: Floats) -> Point:
        if self._n <= MAX_SCS_NODES:
            return Point(self._scs(matrix))
        return self._project_by_lapack(matrix)

    def _project_by_lapack(self, matrix: Floats) -> Point:
        return _map_eigenvalues(
            matrix, lambda values: np.maximum(values - self._threshold(values), 0)
        )

    @cached_property
    def _scs(self) -> ScsProjection:
        return ScsProjection(self._n)


class Spectraplex(PsdCone):
    """Y is positive semidefinite with a given trace."""

    def __init__(self, guess: Floats, trace: float, rng: np.random.Generator) -> None:
        super().__init__(guess, rng)
        self._trace = trace

    def _threshold(self, values: Floats) -> float:
        return _simplex_threshold(values, self._trace)

    def _project_fully(self, matrix: Floats) -> Point:
        return self._project_by_lapack(matrix)


class NuclearBall:
    """The absolute values of Y's eigenvalues add up to at most `radius`."""

    has_negative_eigenvalues = True

    def __init__(self, n: int, radius: float) -> None:
        self.work, self._radius = float(FULL_PROJECTION_WORK * n**3), radius

    def project(self, matrix: Floats) -> Point:
        return _map_eigenvalues(matrix, self._shrink)

    def look_for_misses(self) -> None:
        """Its projections are exact."""

    def _shrink(self, values: Floats) -> Floats:
        level = max(_simplex_threshold(np.abs(values), self._radius), 0)
        return values - values.clip(-level, level)


def _simplex_threshold(values: Floats, total: float) -> float:
    """The t for which max(values - t, 0) adds up to `total`."""
    # If j values stay positive, t is (their sum - total) / j. Every other j gives a lower t.
    return float(((np.sort(values)[::-1].cumsum() - total) / np.arange(1, len(values) + 1)).max())


def _map_eigenvalues(matrix: Floats, function: Callable[[Floats], Floats]) -> Point:
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    values = function(values)
    vectors = np.ascontiguousarray(vectors[:, values != 0])
    return Point(vectors * values[values != 0], vectors)
