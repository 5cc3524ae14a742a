"""A dual point whose multipliers for Y >= 0 are shared by groups of nodes.

Let P >= 0 be the penalty, g the groups and M any symmetric matrix with entries of at most 1. Then
N_ij = P_ij (1 - M[g_i, g_j]) is not negative, and S = Diag(y) - C - N gives a bound as in `duals`.
A negative link has a multiplier of its own too. S is sparse plus low rank, and applies in time
linear in the edges and the entries of M.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nx_planted._bounds.duals import ZERO
from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.kernels import kernel
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem

# Every row of S is scaled as if its size were larger by this share of the mean. Otherwise a node
# of negligible weight, whose multiplier is inexact, would set the eigenvalue for all.
SIZE_FLOOR = 0.01


@dataclass(frozen=True)
class GroupCost:
    """No feasible partition is worth more than `constant` plus its sum of links - P + R.

    P is W @ W[:, ::-1].T for the non-negative `factors` W, and R is the same for the `pulls`.
    """

    problem: Problem
    factors: Floats
    pulls: Floats
    constant: float

    @classmethod
    def of(cls, problem: Problem) -> "GroupCost":
        """The problem's own objective."""
        weights = problem.objective.weights
        pulls = _factors(weights.imag) if problem.objective.has_attraction else weights[:, :0]
        return cls(problem, _factors(weights.real), pulls, problem.objective.loops)

    def penalised(self) -> Objective:
        """The links under a penalty of about P, by which to form groups of similar weight."""
        lengths = np.linalg.norm(self.factors, axis=1) / np.sqrt(2)
        return replace(self.problem.objective, weights=np.column_stack([lengths, lengths]))


def _factors(weights: Floats) -> Floats:
    """One column serves if the out- and in-weights are equal."""
    return weights[:, :1] * np.sqrt(2) if np.array_equal(*weights.T) else weights.copy()


class GroupDual:
    """The dual point of `y`, of M, the `kept` shares, and of the `links` with their multipliers.

    Any values will do: they are repaired.
    """

    def __init__(
        self, cost: GroupCost, y: Floats, groups: Labels, kept: Floats, links: Floats
    ) -> None:
        self.problem, self.y, self._cost, self._groups = cost.problem, _finite(y), cost, groups
        kept = np.minimum(_finite(kept), 1)
        self._kept = np.minimum(kept, kept.T)
        objective, ones = self.problem.objective, np.ones(len(y))
        self._links, degrees = objective.links, objective.degrees
        if objective.is_signed:
            own = objective.data
            raised = np.where(own < 0, np.maximum(_finite(links), own), own) / 2
            half = sparse.csr_array((raised, objective.indices, objective.indptr), (len(y),) * 2)
            self._links = half + half.T
            degrees = np.maximum(degrees, abs(self._links) @ ones)
        # Bounds on the absolute row sums of S.
        sizes = np.abs(self.y) + degrees + self._penalty(np.abs(self._kept), ones)
        sizes += self._attraction(ones)
        sizes += SIZE_FLOOR * sizes.mean() + 1e-200
        self._scale, self._spread = 1 / np.sqrt(sizes), float(sizes.sum())
        self._base = cost.constant + self.y.sum() - self.problem.offset * self._slack(ones).sum()

    def bound(self, shift: float) -> float:
        """The bound on the objective, given that `apply` plus `shift` times I is PSD."""
        return float(self._base + self._spread * (max(shift, 0) * (1 - self.problem.offset) + ZERO))

    def apply(self, vector: Floats) -> Floats:
        """S, scaled on both sides so that it is at most I."""
        return self._scale * self._slack(self._scale * vector)

    def _slack(self, vector: Floats) -> Floats:
        image = self.y * vector - self._links @ vector + self._penalty(self._kept, vector)
        return image - self._attraction(vector) if self._cost.pulls.size else image

    def _penalty(self, kept: Floats, vector: Floats) -> Floats:
        """The matrix of the P_ij kept[g_i, g_j], times `vector`."""
        sums = _sum_by_group(self._cost.factors, self._groups, vector, len(kept))
        fields = np.array([kept @ side for side in sums[::-1]])
        return _spread_to_nodes(self._cost.factors, self._groups, fields)

    def _attraction(self, vector: Floats) -> Floats:
        return self._cost.pulls @ (vector @ self._cost.pulls)[::-1]


def _finite(values: Floats) -> Floats:
    """A copy in float64, with zero for whatever is not a number or could overflow."""
    values = values.astype(np.float64)
    values[~(np.abs(values) < 1e150)] = 0
    return values


@kernel
def _sum_by_group(factors: Floats, groups: Labels, vector: Floats, count: int) -> Floats:
    sums = np.zeros((factors.shape[1], count))
    for side in range(len(sums)):
        for node in range(len(vector)):
            sums[side, groups[node]] += factors[node, side] * vector[node]
    return sums


@kernel
def _spread_to_nodes(factors: Floats, groups: Labels, fields: Floats) -> Floats:
    image = np.zeros(len(groups))
    for side in range(len(fields)):
        for node in range(len(groups)):
            image[node] += factors[node, side] * fields[side, groups[node]]
    return image
