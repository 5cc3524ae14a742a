"""Points of the relaxation's dual, applied as operators.

For any vector y and any symmetric N >= 0 put S = Diag(y) - C - N. Every feasible Y has

    <C, Y> <= sum(y) - <S, J> / k - <S, Y - J / k>,

where 1 / k is 0 if k is free, and the last term is bounded by S's least eigenvalue.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import indicators
from nx_planted._problem.problem import Problem

# A sum of costs counts as zero below this share of the sizes of its terms.
ZERO = 1e-13


class Repulsion:
    """N_ij = r_ib r_ja / R_ab for i in community a and j in another, b.

    If r >= 0 and its sums R_ab over a are symmetric, then row i of N sums to r_ib over b.
    """

    def __init__(self, labels: Labels, members: sparse.csr_array, r: Floats) -> None:
        self._labels, self._sum_by_community, self._r = labels, members.T, r
        sums = members.T @ r
        sums = (sums + sums.T) / 2
        self._inverse = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 1e-200)

    def apply(self, vector: Floats) -> Floats:
        """N @ vector."""
        between = (self._sum_by_community @ (self._r * vector[:, None])).T * self._inverse
        return np.einsum("ib,ib->i", self._r, between.take(self._labels, axis=0))


@dataclass(frozen=True)
class Dual:
    """A dual point. If `labels` is given, S annihilates that partition's Y - J / k."""

    problem: Problem
    y: Floats
    repulsion: Repulsion | None = None
    labels: Labels | None = None

    def bound(self, shift: float) -> float:
        """The bound on the objective, given that `apply` plus `shift` times I is PSD."""
        spread = float(self._sizes.sum())
        return self._base + spread * (max(shift, 0) * (1 - self.problem.offset) + ZERO)

    def apply(self, vector: Floats) -> Floats:
        """S, scaled on both sides so that it is at most I, with its known null space sent to 1."""
        image = self._scale * self._slack(self._scale * vector) + self._is_empty * vector
        if self.labels is None:
            return image
        # The null space is spanned by the scaled indicators, less one direction if k is given.
        roots, masses = self._roots, self._masses
        means = np.bincount(self.labels, roots * vector) / masses
        if self.problem.k:
            means -= means.sum() / masses / (1 / masses).sum()
        return image + roots * means.take(self.labels)

    def _slack(self, vector: Floats) -> Floats:
        image = self.y * vector - self.problem.objective.apply(vector)
        return image - self.repulsion.apply(vector) if self.repulsion else image

    @cached_property
    def _base(self) -> float:
        if self.labels is not None:
            return self.problem.objective.value(self.labels)
        total = self._slack(np.ones(len(self.y))).sum()
        return float(self.problem.objective.trace + self.y.sum() - self.problem.offset * total)

    @cached_property
    def _sizes(self) -> Floats:
        """Bounds on the absolute row sums of S."""
        sizes = np.abs(self.y) + self.problem.objective.row_sizes
        return sizes + self.repulsion.apply(np.ones(len(sizes))) if self.repulsion else sizes

    @cached_property
    def _roots(self) -> Floats:
        return np.sqrt(self._sizes)

    @cached_property
    def _is_empty(self) -> Floats:
        return (self._sizes == 0).astype(np.float64)

    @cached_property
    def _scale(self) -> Floats:
        return (1 - self._is_empty) / (self._roots + self._is_empty)

    @cached_property
    def _masses(self) -> Floats:
        assert self.labels is not None
        return np.bincount(self.labels, self._sizes) + 1e-100


def partition_dual(problem: Problem, labels: Labels) -> Dual:
    """The dual point that proves the partition optimal if its S is PSD and no r is clipped.

    S sends the indicator of each community to one vector u, which is zero if k is free.
    """
    objective, k = problem.objective, problem.k
    members, nodes = indicators(labels), np.arange(len(labels))
    r = objective.penalty_towards(objective.totals(labels)) - (objective.links @ members).toarray()
    y = objective.self_penalty - r[nodes, labels]
    sizes = objective.row_sizes
    if k:
        # The largest u that keeps r >= 0 and has the same sum over every community.
        r[nodes, labels] = np.inf
        u = r.min(axis=1)
        sums, masses = np.bincount(labels, u), np.bincount(labels, sizes)
        u -= sizes * ((sums - sums.min()) / np.maximum(masses, 1e-200)).take(labels)
        r -= u[:, None]
        y += u
    r[nodes, labels] = 0
    is_exact = (r.min(axis=1) >= -ZERO * sizes).all() and (not k or masses.all())
    r[r < ZERO * sizes[:, None]] = 0
    repulsion = Repulsion(labels, members, r) if r.any() else None
    return Dual(problem, y, repulsion, labels if is_exact else None)
