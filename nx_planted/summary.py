"""A table that describes each community of a partition."""

import math
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nx_planted._core.arguments import check_integer
from nx_planted._core.arrays import Floats, Labels
from nx_planted._inputs.network import Graph, Network, read_network
from nx_planted._inputs.partitions import Partition, read_with_outliers
from nx_planted._inputs.units import in_unit


def community_summary(
    G: Graph, communities: Partition, *, weight: Hashable | None = "weight", leaders: int = 3
) -> dict[str, list]:
    """Describe each community, in columns that ``pandas.DataFrame`` takes as they are.

    Parameters
    ----------
    G, weight
        As in `sdp_communities`.
    communities : sets of nodes, Clustering, mapping from node to label, or array of labels
        From any method. A node that is left out, or labelled -1, is in no row.
    leaders : int
        The most leading nodes to list for a community.

    Returns
    -------
    dict of lists
        Each list has an entry for each community, in their order or that of the sorted labels.

        community
            Its label, or its index if sets were given.
        size
            The number of its nodes.
        inner_weight
            The weight of its own edges, loops included: ``G.subgraph(nodes).size(weight)``.
        outer_weight
            The weight of the edges that leave or enter it, as in `networkx.cut_size`.
        density
            The mean weight of a pair of its nodes, which is ordered if `G` is directed. Loops
            do not count, and a single node has 0.
        conductance
            As in `networkx.conductance`: the outer weight over the lesser of its own volume and
            the rest's, which count outgoing arcs if `G` is directed. NaN if that is 0.
        leading_nodes
            A list of the nodes with the most weight to its other nodes, the heaviest first.

        Negative weights subtract from the sums. Conductance is that of the positive edges alone.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.karate_club_graph()
    >>> table = community_summary(G, nx.get_node_attributes(G, "club"), weight=None)
    >>> table["community"], table["inner_weight"], table["outer_weight"]
    (['Mr. Hi', 'Officer'], [35.0, 32.0], [11.0, 11.0])
    >>> table["leading_nodes"]
    [[0, 1, 2], [33, 32, 23]]
    """
    leaders = check_integer("leaders", leaders, 0)
    network = read_network(G, weight, allow_directed=True, allow_signed=True)
    labels, names = read_with_outliers("communities", communities, network.nodes)
    count = len(names)
    groups = np.where(labels < 0, count, labels)  # the outliers are one more group, without a row
    sizes = np.bincount(groups, minlength=count + 1)
    pairs = np.maximum(sizes * (sizes - 1.0) / (1 if network.directed else 2), 1)
    plus, minus = (
        _sum_edges((sign * network.adjacency).maximum(0), groups, count + 1, network.directed)
        for sign in (1, -1)
    )

    def net(positive: Floats, negative: Floats) -> list[float]:
        """Each sign is rounded on its own, so that weights which cancel leave exactly 0."""
        both = zip(positive[:count].tolist(), negative[:count].tolist(), strict=True)
        return [in_unit(in_unit(x, network.unit) - in_unit(y, network.unit)) for x, y in both]

    return {
        "community": names,
        "size": sizes[:count].tolist(),
        "inner_weight": net(plus.links + plus.loops, minus.links + minus.loops),
        "outer_weight": net(plus.cut, minus.cut),
        "density": net(plus.links / pairs, minus.links / pairs),
        "conductance": list(map(in_unit, _conductance(plus)[:count].tolist())),
        "leading_nodes": _leading_nodes(network, groups, count, leaders),
    }


class _Sums(NamedTuple):
    """Each group's weight of inner edges, of loops and of cut edges, and its sum of out-degrees."""

    links: Floats
    loops: Floats
    cut: Floats
    volume: Floats


def _sum_edges(adjacency: sparse.csr_array, groups: Labels, count: int, directed: bool) -> _Sums:
    entries = adjacency.tocoo()
    source, target = groups[entries.row], groups[entries.col]
    is_loop, is_cut = entries.row == entries.col, source != target
    # An undirected edge stands twice in the matrix, and so does an undirected loop.
    weights = entries.data if directed else entries.data / 2
    cut = weights * is_cut
    return _Sums(
        links=np.bincount(source, weights * ~(is_loop | is_cut), count),
        loops=np.bincount(source, weights * is_loop, count),
        cut=np.bincount(source, cut, count) + np.bincount(target, cut, count),
        volume=np.bincount(source, entries.data, count),
    )


def _conductance(sums: _Sums) -> Floats:
    # The rest is added up, since the total less a dominant group would be mostly rounding error.
    before = np.r_[0, sums.volume[:-1].cumsum()]
    after = np.r_[sums.volume[:0:-1].cumsum()[::-1], 0]
    lesser = np.minimum(sums.volume, before + after)
    return np.divide(sums.cut, lesser, out=np.full(len(lesser), math.nan), where=lesser > 0)


def _leading_nodes(network: Network, groups: Labels, count: int, leaders: int) -> list[list]:
    links = network.links.tocoo()
    is_inner = groups[links.row] == groups[links.col]
    strengths = np.bincount(links.row, links.data * is_inner, len(network))
    # In single precision, sums that differ only by rounding tie, and the first node wins.
    order = np.lexsort((-strengths.astype(np.float32), groups))
    starts = np.searchsorted(groups[order], np.arange(count + 1)).tolist()
    return [
        [network.nodes[i] for i in order[start:end][:leaders].tolist()]
        for start, end in pairwise(starts)
    ]
