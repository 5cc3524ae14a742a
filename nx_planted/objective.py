"""The one objective: a cost matrix that is sparse minus low rank."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from nx_planted.arrays import Floats, Integers, Labels
from nx_planted.inputs.network import Network
from nx_planted.runtime.kernels import kernel


@dataclass(frozen=True)
class Objective:
    """Maximise the sum of C_ij over the ordered pairs in one community.

    C_ij = links_ij - (u_i v_j + v_i u_j), where u and v are the columns of `weights`: the
    out- and in-weights, with the penalty folded in. The links are the symmetric CSR matrix
    (`indptr`, `indices`, `data`) without a diagonal, since every partition gains `loops`.
    """

    indptr: Integers
    indices: Integers
    data: Floats
    weights: Floats
    loops: float

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def arrays(self) -> tuple[Integers, Integers, Floats, Floats]:
        """The kernels' first four arguments. Unsigned indices spare numba a sign test."""
        return self.indptr.view(np.uint32), self.indices.view(np.uint32), self.data, self.weights

    @property
    def size(self) -> int:
        """The work of one pass over the graph."""
        return len(self) + len(self.data)

    @cached_property
    def links(self) -> sparse.csr_array:
        """The sparse part of C."""
        return sparse.csr_array((self.data, self.indices, self.indptr), shape=(len(self),) * 2)

    @cached_property
    def degrees(self) -> Floats:
        """The row sums of the links."""
        return self.links @ np.ones(len(self))

    @cached_property
    def self_penalty(self) -> Floats:
        """The diagonal of the low-rank part."""
        return 2 * self.weights[:, 0] * self.weights[:, 1]

    @cached_property
    def trace(self) -> float:
        """The trace of C, which is the value of the partition into singletons."""
        return self.loops - float(self.self_penalty.sum())

    def scaled(self, factor: float) -> "Objective":
        """The same graph with `factor` times the penalty."""
        return replace(self, weights=self.weights * np.sqrt(factor))

    def totals(self, labels: Labels, count: int = 0) -> Floats:
        """The summed `weights` of each community, in at least `count` rows."""
        return _sum_weights(self.weights, labels, max(count, int(labels.max(initial=-1)) + 1))

    def value(self, labels: Labels) -> float:
        """The objective of a partition."""
        totals = self.totals(labels)
        inside = float(self.inside(labels).sum())
        return inside + self.loops - 2 * float((totals[:, 0] * totals[:, 1]).sum())

    def inside(self, labels: Labels) -> Floats:
        """The weight of each node's links to its own community."""
        return _sum_links_inside(*self.arrays[:3], labels)

    def dense(self) -> Floats:
        """C with a zero diagonal: a partition's value is its sum over C, plus `trace`."""
        cost = self.weights @ -self.weights[:, ::-1].T
        cost[np.repeat(np.arange(len(self)), np.diff(self.indptr)), self.indices] += self.data
        np.fill_diagonal(cost, 0)
        return cost

    def apply(self, vectors: Floats) -> Floats:
        """`dense() @ vectors`, in time linear in the edges."""
        penalty = self.weights @ (self.weights[:, ::-1].T @ vectors)
        return self.links @ vectors - penalty + (self.self_penalty * vectors.T).T


def make_objective(network: Network, resolution: float, degree_corrected: bool) -> Objective:
    """The objective whose penalty, summed over all pairs, is `resolution` times the edges' weight.

    With degree correction it is modularity. Without, the talk's lambda is `resolution` times
    the density.
    """
    adjacency, links = network.adjacency, network.links
    total = float(adjacency.data.sum())
    if total == 0:
        shares = np.zeros((len(network), 2))
    elif degree_corrected:
        outgoing = adjacency.sum(axis=1)
        incoming = adjacency.sum(axis=0) if network.directed else outgoing
        shares = np.column_stack([outgoing, incoming]) / total
    else:
        shares = np.full((len(network), 2), 1 / len(network))
    total = total or 1.0
    loops = float(adjacency.trace()) / total
    weights = shares * np.sqrt(resolution / 2)
    return Objective(links.indptr, links.indices, links.data / total, weights, loops)


@kernel
def _sum_weights(weights: Floats, labels: Labels, count: int) -> Floats:
    totals = np.zeros((count, 2))
    for node in range(len(labels)):
        totals[labels[node], 0] += weights[node, 0]
        totals[labels[node], 1] += weights[node, 1]
    return totals


@kernel
def _sum_links_inside(indptr: Integers, indices: Integers, data: Floats, labels: Labels) -> Floats:
    inside = np.empty(len(labels))
    for node in range(len(labels)):
        total = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            total += data[entry] * (labels[indices[entry]] == labels[node])
        inside[node] = total
    return inside
