"""The one objective: a cost matrix that is sparse minus low rank."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import count_of
from nx_planted._inputs.matrices import canonical

# A link of this weight bars its ends from sharing a community. It outweighs every penalty.
BARRED = -1e150


def is_bar(weights: Any) -> Any:
    """Whether each weight, which may be a sum of links, holds a bar."""
    return weights <= BARRED / 2


@dataclass(frozen=True)
class Objective:
    """Maximise the sum of C_ij over the ordered pairs in one community.

    C_ij = links_ij - Re(u_i v_j + v_i u_j), where u and v are the columns of `weights`: the
    out- and in-weights, with the penalty folded in. The links are the symmetric CSR matrix
    (`indptr`, `indices`, `data`) without a diagonal, since every partition gains `loops`.

    The weights are real but for signed modularity, whose negative edges have a null model of their
    own. Its weights are the imaginary parts, so that the one formula gives P+ - P-.
    """

    indptr: Integers
    indices: Integers
    data: Floats
    weights: Floats
    loops: float

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def arrays(self) -> tuple[Integers, Integers, Floats, Floats]:
        """The kernels' first four arguments. Unsigned indices spare numba a sign test."""
        return self.indptr.view(np.uint32), self.indices.view(np.uint32), self.data, self.weights

    @cached_property
    def size(self) -> int:
        """The work of one pass over the graph."""
        return len(self) + len(self.data)

    @cached_property
    def is_signed(self) -> bool:
        """Whether any link is negative or barred."""
        return bool(self.data.min(initial=0) < 0)

    @cached_property
    def has_bars(self) -> bool:
        """Whether any two nodes must stay apart."""
        return self.is_signed and bool(is_bar(self.data.min()))

    @property
    def has_attraction(self) -> bool:
        """Whether the null model can draw together two nodes that no link joins."""
        return self.weights.dtype.kind == "c"

    @cached_property
    def links(self) -> sparse.csr_array:
        """The sparse part of C. It is 0 on barred pairs, which no feasible partition counts."""
        return self._matrix(self.data * ~is_bar(self.data) if self.has_bars else self.data)

    @cached_property
    def bars(self) -> sparse.csr_array:
        """The pairs that must stay apart."""
        return is_bar(self._matrix(self.data))

    @cached_property
    def positive_links(self) -> sparse.csr_array:
        """A matrix whose entries are the links that hold a community together."""
        return self.links > 0 if self.is_signed else self.links

    @cached_property
    def degrees(self) -> Floats:
        """The row sums of the links, without their signs."""
        return (abs(self.links) if self.is_signed else self.links) @ np.ones(len(self))

    @cached_property
    def row_sizes(self) -> Floats:
        """Upper bounds on the absolute row sums of C."""
        parts = self.weights.real, self.weights.imag
        return self.degrees + sum(x @ x.sum(axis=0)[::-1] for x in parts[: 1 + self.has_attraction])

    @cached_property
    def self_penalty(self) -> Floats:
        """The diagonal of the low-rank part."""
        return 2 * (self.weights[:, 0] * self.weights[:, 1]).real

    @cached_property
    def trace(self) -> float:
        """The trace of C, which is the value of the partition into singletons."""
        return self.loops - float(self.self_penalty.sum())

    def scaled(self, factor: Floats | float) -> "Objective":
        """The same graph with `factor` times the penalty. An array has a factor for each node."""
        return replace(self, weights=self.weights * np.sqrt(factor)[..., None])

    def totals(self, labels: Labels, count: int = 0) -> Floats:
        """The summed `weights` of each community, in `count` rows if that is given."""
        return sum_weights(self.weights, labels, count or count_of(labels))

    def value(self, labels: Labels) -> float:
        """The objective of a partition."""
        totals = self.totals(labels)
        inside = float(self.inside(labels).sum())
        return inside + self.loops - 2 * float((totals[:, 0] * totals[:, 1]).sum().real)

    def inside(self, labels: Labels) -> Floats:
        """The weight of each node's links to its own community."""
        return _sum_links_inside(*self.arrays[:3], labels)

    def link_weights(self, pieces: Labels) -> Floats:
        """The weight of the links in each piece, or 1 if it has none, for use as a divisor."""
        weights = np.bincount(pieces, self.degrees)
        return np.where(weights > 0, weights, 1)

    def node_values(self, labels: Labels) -> Floats:
        """Each node's share of the partition's value, without the loops."""
        own = self.totals(labels).take(labels, axis=0)
        return self.inside(labels) - 2 * (self.weights[:, 0] * own[:, 1]).real

    def penalty_towards(self, totals: Floats) -> Floats:
        """The low-rank part between each node and each of some groups, given their `totals`."""
        return (self.weights @ totals[..., ::-1].T).real

    def dense(self, nodes: Integers) -> Floats:
        """C among the sorted `nodes` of whole components, with a zero diagonal.

        A partition's value is its sum over these blocks, plus `trace`.
        """
        links, weights = self.links[nodes], self.weights[nodes]
        cost = np.ascontiguousarray((weights @ -weights[:, ::-1].T).real)
        rows = np.arange(len(nodes)).repeat(np.diff(links.indptr))
        cost[rows, np.searchsorted(nodes, links.indices)] += links.data
        np.fill_diagonal(cost, 0)
        return cost

    def apply(self, vectors: Floats) -> Floats:
        """C without its diagonal, times `vectors`, in time linear in the edges."""
        penalty = self.penalty_towards(vectors.T @ self.weights)
        return self.links @ vectors - penalty + (self.self_penalty * vectors.T).T

    def barring(self, pairs: sparse.csr_array) -> "Objective":
        """The same objective over the partitions that keep these symmetric `pairs` apart."""
        links = canonical(self._matrix(self.data) + BARRED * pairs.astype(np.bool_))
        return replace(self, indptr=links.indptr, indices=links.indices, data=links.data)

    def _matrix(self, data: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((data, self.indices, self.indptr), shape=(len(self),) * 2)


@kernel
def sum_weights(weights: Floats, labels: Labels, count: int) -> Floats:
    """The summed `weights` of each of `count` communities."""
    totals = np.zeros((count, 2), weights.dtype)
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
