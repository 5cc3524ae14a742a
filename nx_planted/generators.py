"""Random graphs with planted clusters."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations_with_replacement
from typing import Any

import networkx as nx
import numpy as np
from networkx.utils.misc import check_create_using

from nx_planted._core.arguments import (
    Seed,
    check_clusters,
    check_integer,
    check_number,
    make_generator,
)
from nx_planted._core.arrays import Floats, Integers
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.sampling import successes, unrank_pairs
from nx_planted._inputs.partitions import as_sets

Pairs = tuple[Integers, Integers]


class _GraphAttributes(dict):
    """Graph attributes that do not offer the partition to NetworkX's writers.

    They go through `items`, and GraphML and GML have no type for a list of sets. A file still
    holds the truth, in the nodes' attribute ``block``.
    """

    def items(self) -> Any:
        return {name: value for name, value in super().items() if name != "partition"}.items()

    def __reduce__(self) -> tuple:
        return type(self), (dict(self),)  # pickle and deepcopy would go through `items` too


def planted_cluster_graph(
    n: int,
    num_clusters: int,
    cluster_size: int,
    p: float,
    q: float,
    *,
    node_weights: Iterable[float] | None = None,
    seed: Seed = None,
    create_using: nx.Graph | type[nx.Graph] | None = None,
) -> nx.Graph:
    """Draw a graph from the planted cluster model, in time linear in its edges.

    Two nodes are joined with probability `p` if they share a cluster, and otherwise with
    probability `q`. Nodes in no cluster are outliers. Membership is shuffled.

    Parameters
    ----------
    n : int
        The nodes are 0, ..., n - 1.
    num_clusters, cluster_size : int
        One cluster is a planted dense subgraph, and with p = 1 a planted clique. Clusters
        that cover all nodes are a planted partition.
    p, q : float
        The probabilities of an edge.
    node_weights : n numbers, optional
        The probability for nodes i and j is multiplied by w_i w_j, and capped at 1.
    seed : int, random generator or None
        As in NetworkX.
    create_using : graph class or instance, optional
        Undirected. An instance is cleared first.

    Returns
    -------
    Graph
        ``G.graph["partition"]`` holds the clusters, then a singleton for each outlier. The
        node attribute ``block`` is the index of the cluster, or -1 for an outlier. GraphML and
        GML cannot hold sets, so ``G.graph.items()`` and the files leave the partition out.

    Examples
    --------
    >>> G = planted_cluster_graph(10, 2, 4, 0.9, 0.1, seed=1)
    >>> [len(block) for block in G.graph["partition"]]
    [4, 4, 1, 1]
    """
    n = check_integer("n", n, 0)
    num_clusters, cluster_size = check_clusters(n, num_clusters, cluster_size, least=0)
    p, q = check_number("p", p, 0, 1), check_number("q", q, 0, 1)
    weights = _read_node_weights(node_weights, n)
    rng = make_generator(seed)
    G = nx.empty_graph(0, check_create_using(create_using, directed=False))

    clusters = rng.permutation(n)[: num_clusters * cluster_size].reshape(num_clusters, cluster_size)
    block = np.full(n, -1)
    block[clusters] = np.arange(num_clusters)[:, None]
    first, second = _draw(np.arange(n)[None], q, weights, rng)
    apart = (block[first] != block[second]) | (block[first] < 0)
    edges = np.hstack([(first[apart], second[apart]), _draw(clusters, p, weights, rng)])
    # In sorted order, so that a node's neighbours do not begin or end with its cluster.
    first, second = np.divmod(np.sort(edges.min(axis=0) * n + edges.max(axis=0)), max(n, 1))

    G.add_nodes_from((node, {"block": index}) for node, index in enumerate(block.tolist()))
    G.add_edges_from(zip(first.tolist(), second.tolist(), strict=True))
    outliers = [{node} for node in np.flatnonzero(block < 0).tolist()]
    G.graph = _GraphAttributes(partition=as_sets(block, range(n)) + outliers)
    return G


def _read_node_weights(node_weights: Iterable[float] | None, n: int) -> Floats | None:
    if node_weights is None:
        return None
    if isinstance(node_weights, Mapping):
        node_weights = [node_weights[node] for node in range(n) if node in node_weights]
    weights = np.array([check_number("each of node_weights", w, 0, 1e100) for w in node_weights])
    if len(weights) != n:
        raise InvalidInputError(f"node_weights must have n = {n} entries, got {len(weights)}")
    return weights


def _draw(
    groups: Integers, chance: float, weights: Floats | None, rng: np.random.Generator
) -> Pairs:
    """Join pairs within each row of `groups`."""
    if weights is None:
        return _within(groups, chance, rng)
    drawn = [np.zeros((2, 0), np.int64)]
    for nodes in groups:
        for (first, second), ceiling in _candidates(nodes, chance, weights, rng):
            kept = rng.random(len(first)) * ceiling < chance * weights[first] * weights[second]
            drawn.append(np.array([first[kept], second[kept]]))
    first, second = np.hstack(drawn)
    return first, second


def _candidates(
    nodes: Integers, chance: float, weights: Floats, rng: np.random.Generator
) -> Iterator[tuple[Pairs, float]]:
    """Pairs drawn at a ceiling on their chance, from bands of weights within a factor of two."""
    nodes = nodes[weights[nodes] > 0]
    exponents = np.frexp(weights[nodes])[1]
    bands = [
        (nodes[exponents == power], math.ldexp(1, int(power))) for power in np.unique(exponents)
    ]
    for (band, top), (other, other_top) in combinations_with_replacement(bands, 2):
        ceiling = min(chance * top * other_top, 1)
        if band is other:
            yield _within(band[None], ceiling, rng), ceiling
        else:
            rows, columns = np.divmod(successes(len(band) * len(other), ceiling, rng), len(other))
            yield (band[rows], other[columns]), ceiling


def _within(groups: Integers, chance: float, rng: np.random.Generator) -> Pairs:
    pairs = math.comb(groups.shape[1], 2)
    group, rank = np.divmod(successes(len(groups) * pairs, chance, rng), max(pairs, 1))
    first, second = unrank_pairs(rank)
    return groups[group, first], groups[group, second]
