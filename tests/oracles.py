"""Slow, plain answers to check the library against. Nothing here imports it."""

from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import scs
from hypothesis import strategies as st
from scipy import sparse

CLASSES = nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph


@st.composite
def tiny_graphs(draw, classes=CLASSES, max_nodes=7):
    """Graphs with at least one edge of positive weight, with loops, ties and isolated nodes."""
    n = draw(st.integers(2, max_nodes))
    G = nx.empty_graph(n, draw(st.sampled_from(classes)))
    node = st.integers(0, n - 1)
    weight = st.one_of(st.just(1), st.integers(1, 4), st.floats(1e-3, 1e3))
    G.add_weighted_edges_from(
        draw(st.lists(st.tuples(node, node, weight), min_size=1, max_size=18))
    )
    return G


def random_graph(rng, n):
    """The same kinds as `tiny_graphs`, from a generator."""
    G = nx.empty_graph(n, CLASSES[rng.integers(4)])
    m = rng.integers(1, 3 * n)
    weights = [np.ones(m), rng.integers(1, 4, m), rng.lognormal(0, 2, m)][rng.integers(3)]
    G.add_weighted_edges_from(
        zip(*rng.integers(n, size=(2, m)).tolist(), weights.tolist(), strict=True)
    )
    return G


def cost_matrix(G, resolution=1, penalty=None, degree_corrected=True, top_nodes=None):
    """The objective's matrix, from its formula. Each sign has a null model of its own."""
    A = nx.to_numpy_array(G, nodelist=sorted(G))
    if not G.is_directed():
        A += np.diag(A.diagonal())
    pairs = np.ones(A.shape)
    if top_nodes is not None:  # Barber's: every edge points away from the top
        is_top = np.isin(sorted(G), list(top_nodes))
        pairs = np.outer(is_top, ~is_top)
        A = (A + A.T if G.is_directed() else A) * pairs
    s = np.abs(A).sum()
    resolution = resolution if penalty is None else penalty * pairs.sum() / s
    null = pairs * s / pairs.sum()
    if degree_corrected:
        null = _configuration(np.maximum(A, 0)) - _configuration(np.maximum(-A, 0))
    C = (A - resolution * null) / s
    return (C + C.T) / 2


def _configuration(A):
    return np.outer(A.sum(axis=1), A.sum(axis=0)) / (A.sum() or 1)


def meets(labels, k=None, min_size=None, max_size=None, fixed=None, together=(), apart=()):
    """For each row of labels, whether it satisfies the constraints."""
    same = labels[:, :, None] == labels[:, None, :]
    sizes, n = same.sum(axis=2), labels.shape[1]
    holds = ((sizes >= (min_size or 1)) & (sizes <= (max_size or n))).all(axis=1)
    holds &= k is None or labels.max(axis=1) == k - 1
    for (u, first), (v, second) in combinations((fixed or {}).items(), 2):
        holds &= same[:, u, v] == (first == second)
    for sets, wanted in (together, True), (apart, False):
        for u, v in (pair for nodes in sets for pair in combinations(nodes, 2)):
            holds &= same[:, u, v] == wanted
    return holds


@cache
def all_partitions(n):
    """One row of labels for each partition of n nodes."""
    rows = [[0]]
    for _ in range(n - 1):
        rows = [[*row, label] for row in rows for label in range(max(row) + 2)]
    return np.array(rows)


def best_value(C, k=None, **constraints):
    """The optimum by enumeration, over the partitions that meet the constraints; -inf if none."""
    labels = all_partitions(len(C))
    labels = labels[meets(labels, k, **constraints)]
    values = np.einsum("pij,ij->p", labels[:, :, None] == labels[:, None, :], C)
    return values.max(initial=-np.inf)


def value_of(C, communities):
    """The objective of sets of the nodes 0, ..., n - 1."""
    return sum(C[np.ix_(list(nodes), list(nodes))].sum() for nodes in communities)


def best_clusters(A, count, size, free=None):
    """The most weight that `count` disjoint sets of `size` nodes hold, by enumeration."""
    free = range(len(A)) if free is None else free
    if count == 0:
        return 0
    return max(
        (
            A[np.ix_(nodes, nodes)].sum() / 2
            + best_clusters(
                A, count - 1, size, [v for v in free if v > nodes[0] and v not in nodes]
            )
            for nodes in combinations(free, size)
        ),
        default=-np.inf,
    )


def _packing(n):
    """SCS's vector for a symmetric matrix, as a map from its upper triangle, and that triangle."""
    rows, columns = np.triu_indices(n)
    return sparse.diags_array(np.where(rows == columns, 1, np.sqrt(2))), rows, columns


def _maximize(gains, blocks, cone):
    matrix = sparse.csc_matrix(sparse.vstack([sparse.csr_array(block) for block, _ in blocks]))
    limits = np.concatenate([np.broadcast_to(limit, block.shape[0]) for block, limit in blocks])
    data = {"A": matrix, "b": limits.astype(float), "c": -gains}
    info = scs.solve(data, cone, eps_abs=1e-7, eps_rel=1e-7, max_iters=500_000, verbose=False)[
        "info"
    ]
    assert info["status"] == "solved"
    return -info["pobj"]


def relaxation_value(C, k=None):
    """The optimum of the talk's program for unknown sizes, by SCS on the whole program."""
    pack, rows, columns = _packing(len(C))
    each, scale = np.eye(len(rows)), np.abs(C).max()
    blocks = [(each[rows == columns], 1), (-each, 0), (-pack, -pack.diagonal() / (k or np.inf))]
    gains = C[rows, columns] * pack.diagonal() ** 2 / scale
    return scale * _maximize(gains, blocks, {"z": len(C), "l": len(rows), "s": [len(C)]})


def known_size_value(A, count, size, nuclear):
    """Half the optimum of a program for known sizes. Y = P - N with both PSD, and N = 0 for sdp."""
    pack, rows, columns = _packing(len(A))
    signs = [[1, -1]] if nuclear else [[1]]
    Y, parts = np.kron(signs, np.eye(len(rows))), len(signs[0])
    copies, traces = pack.diagonal() ** 2, np.tile(rows == columns, parts)[None] * 1.0
    blocks = [((copies @ Y)[None], count * size**2), (traces, count * size), (-Y, 0), (Y, 1)]
    blocks.append((-sparse.block_diag([pack] * parts), 0))
    cone = {"z": 2, "l": 2 * len(rows), "s": [len(A)] * parts}
    return _maximize((A[rows, columns] * copies) @ Y, blocks, cone) / 2


def unordered(communities):
    """A partition in a form that compares regardless of order."""
    return {frozenset(community) for community in communities}
