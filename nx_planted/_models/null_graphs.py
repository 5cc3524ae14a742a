"""Random graphs without communities, to compare a graph with."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Integers
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import components
from nx_planted._core.run import Run
from nx_planted._core.sampling import unrank_pairs
from nx_planted._inputs.network import Network
from nx_planted._models.edges import Edges, reverse_entries

# Attempted swaps for each edge: enough to lose the communities, and the test is valid for any.
SWAPS_PER_EDGE = 10
SWAPS_PER_BATCH = 500_000

# With an edge in one of this many pairs, a table of all pairs beats scanning the neighbours.
DENSE_SHARE = 16

# The arcs of an edge, as bits, seen from one of its ends. An undirected edge has both.
OUT, IN, MUTUAL = 1, 2, 3


@dataclass(frozen=True)
class Wiring:
    """The joined pairs, the `arcs` of each from its first end, and the nodes' `sides`.

    The sides are all False unless the graph is bipartite.
    """

    edges: Edges
    arcs: Integers
    sides: Flags

    @classmethod
    def of(cls, network: Network) -> "Wiring":
        """The wiring of a graph that has an edge."""
        edges = Edges.of(network.links)
        arcs = np.full(len(edges), MUTUAL)
        if network.directed:
            has_arc = network.adjacency.astype(np.bool_)
            arcs = (
                OUT * has_arc[edges.first, edges.second] + IN * has_arc[edges.second, edges.first]
            )
        return cls(edges, arcs, _sides(network.links) if network.is_top is None else network.is_top)


Draw = Callable[[Wiring, Run], Wiring]


def erdos_renyi(wiring: Wiring, run: Run) -> Wiring:
    """A uniform graph with as many edges, all of them across the sides if there are two."""
    edges = wiring.edges
    left, right = np.flatnonzero(wiring.sides), np.flatnonzero(~wiring.sides)
    if len(left):
        ranks = run.rng.choice(len(left) * len(right), len(edges), replace=False)
        first, second = np.sort([left[ranks // len(right)], right[ranks % len(right)]], axis=0)
    else:
        ranks = run.rng.choice(math.comb(edges.n, 2), len(edges), replace=False)
        first, second = unrank_pairs(ranks)
    return replace(wiring, edges=replace(edges, first=first, second=second))


def rewired(wiring: Wiring, run: Run) -> Wiring:
    """A run of a symmetric chain on the simple graphs with the same sides, in which each node
    keeps its numbers of outgoing, incoming and mutual edges."""
    if not run.monitor.proceed("rewiring"):
        return wiring
    edges, arcs = wiring.edges, wiring.arcs
    links = edges.matrix(arcs)
    reverse, rows = reverse_entries(links), np.arange(edges.n).repeat(np.diff(links.indptr))
    # Each entry is a stub of its row's node, and stubs swap partners only within their kind.
    is_turned = (rows > links.indices) & (links.data != MUTUAL)
    links.data[is_turned] = MUTUAL - links.data[is_turned]
    kinds = (2 * links.data + wiring.sides[rows]).astype(np.uint8)
    stubs, counts = np.argsort(kinds, kind="stable").astype(np.int32), np.bincount(kinds)
    is_dense = edges.n**2 <= DENSE_SHARE * links.nnz
    table = links.astype(np.bool_).toarray() if is_dense else np.zeros((0, 0), np.bool_)
    for end, count in zip(counts.cumsum(), counts, strict=True):
        for left in range(SWAPS_PER_EDGE * count // 2, 0, -SWAPS_PER_BATCH):
            if not run.monitor.proceed("rewiring"):
                return wiring
            shape = min(left, SWAPS_PER_BATCH), 2
            picks = run.rng.integers(end - count, end, shape, dtype=np.int32)
            picks = picks if count == links.nnz else stubs.take(picks)
            _swap_ends(links.indptr, links.indices, reverse, table, picks)
    swapped = Edges.of(links)
    return replace(wiring, edges=swapped, arcs=swapped.weights.astype(arcs.dtype))


def _sides(links: sparse.csr_array) -> Flags:
    """The smaller side of each component if the graph is bipartite, else no node."""
    n = links.shape[0]
    # In the double cover, a node meets its own copy exactly if it lies on an odd closed walk.
    indptr = np.r_[links.indptr, links.indptr[1:] + links.nnz]
    indices = np.r_[links.indices + n, links.indices]
    cover = components(
        sparse.csr_array((np.ones(len(indices), np.bool_), indices, indptr), shape=(2 * n, 2 * n))
    )
    own, opposite = cover[:n], cover[n:]
    if (own == opposite).any():
        return np.zeros(n, np.bool_)
    sizes = np.bincount(own, minlength=cover.max() + 1)
    return (sizes[own] < sizes[opposite]) | ((sizes[own] == sizes[opposite]) & (own < opposite))


@kernel
def _swap_ends(
    indptr: Integers, indices: Integers, reverse: Integers, table: Flags, picks: Integers
) -> None:
    """Turn a-b and c-d into a-d and c-b, in `indices`, `reverse` and `table`.

    A swap that is not simple is skipped, yet counts.
    """
    for pick in range(len(picks)):
        ab, cd = picks[pick, 0], picks[pick, 1]
        ba, dc = reverse[ab], reverse[cd]
        a, b, c, d = indices[ba], indices[ab], indices[dc], indices[cd]
        if (
            a == d
            or c == b
            or _are_joined(indptr, indices, table, a, d)
            or _are_joined(indptr, indices, table, c, b)
        ):
            continue
        indices[ab], indices[dc], indices[cd], indices[ba] = d, a, b, c
        reverse[ab], reverse[dc], reverse[cd], reverse[ba] = dc, ab, ba, cd
        if len(table):
            table[a, b] = table[b, a] = table[c, d] = table[d, c] = False
            table[a, d] = table[d, a] = table[c, b] = table[b, c] = True


@kernel
def _are_joined(indptr: Integers, indices: Integers, table: Flags, node: int, other: int) -> bool:
    if len(table):
        return bool(table[node, other])
    if indptr[node + 1] - indptr[node] > indptr[other + 1] - indptr[other]:
        node, other = other, node
    found = False
    for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
        found |= indices[entry] == other
    return found
