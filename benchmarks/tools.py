"""Each tool as a function from an nx.Graph and a seed to sets of nodes, by its fastest route."""

import random
from itertools import chain, islice
from unittest import mock

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans

import nx_planted


def edge_array(G):
    """Each edge once, by the positions of its ends."""
    position = dict(zip(G, range(len(G)), strict=True))
    rows = [row for _, row in G.adjacency()]
    first = np.arange(len(G)).repeat(np.fromiter(map(len, rows), int, len(G)))
    second = np.fromiter(map(position.__getitem__, chain.from_iterable(rows)), int, len(first))
    return first[first <= second], second[first <= second]


def edge_weights(G):
    """The weights in the order of `edge_array`, or None if the graph has none."""
    if not any("weight" in data for _, _, data in islice(G.edges(data=True), 1)):
        return None
    nodes = list(G)
    return [G[nodes[u]][nodes[v]]["weight"] for u, v in zip(*edge_array(G), strict=True)]


def as_igraph(G):
    import igraph

    first, second = edge_array(G)
    return igraph.Graph(len(G), zip(first.tolist(), second.tolist(), strict=True))


def groups(G, labels):
    return list(nx.utils.groups(dict(zip(G, labels, strict=True))).values())


def planted(G, seed, **options):
    return nx_planted.modularity_sdp_communities(G, seed=seed, **options)


def planted_one_nonzero(G, seed):
    """The ablation: rows with one non-zero are plain moves, and no relaxation is left."""
    with mock.patch("nx_planted._search.sparse_rows.WIDTH", 1):
        return nx_planted.modularity_sdp_communities(G, seed=seed, method="lowrank")


def igraph_leiden(G, seed, rounds=None):
    """Until it stops improving, or for ten rounds on more than 100,000 nodes."""
    random.seed(seed)
    rounds = rounds or (-1 if len(G) < 100_000 else 10)
    found = as_igraph(G).community_leiden("modularity", edge_weights(G), n_iterations=rounds)
    return groups(G, found.membership)


def igraph_two_rounds(G, seed):
    return igraph_leiden(G, seed, 2)


def leidenalg(G, seed, rounds=2):
    import leidenalg

    kind = leidenalg.ModularityVertexPartition
    return groups(
        G, leidenalg.find_partition(as_igraph(G), kind, seed=seed, n_iterations=rounds).membership
    )


def sdp_clustering(G, seed):
    import sdp_clustering

    first, second = edge_array(G)
    half = sparse.coo_matrix((np.ones(len(first), np.float32), (first, second)), (len(G), len(G)))
    sdp_clustering.init_random_seed(seed)
    return groups(G, sdp_clustering.leiden_locale((half + half.T).tocsr()).tolist())


def networkit_louvain(G, seed):
    import networkit

    networkit.setSeed(seed, False)
    graph = networkit.Graph(len(G))
    graph.addEdges(edge_array(G))
    return groups(G, networkit.community.PLM(graph, refine=True).run().getPartition().getVector())


def vieclus(G, seed, seconds):
    import vieclus

    adjacency = nx.to_scipy_sparse_array(G)
    arrays = (
        [1] * len(G),
        adjacency.indptr.tolist(),
        [1] * adjacency.nnz,
        adjacency.indices.tolist(),
    )
    return groups(G, vieclus.cluster(*arrays, seed=seed, time_limit=seconds)[1])


def networkx_louvain(G, seed):
    return nx.community.louvain_communities(G, seed=seed)


def networkx_leiden(G, seed):
    return nx.community.leiden_communities(G, metric="modularity", seed=seed)


def infomap(G, seed):
    import infomap

    search = infomap.Infomap(two_level=True, silent=True, seed=seed + 1)
    first, second = (ends.tolist() for ends in edge_array(G))
    search.add_links(list(zip(first, second, edge_weights(G) or [1] * len(first), strict=True)))
    search.run()
    modules = search.get_modules()
    return groups(G, [modules.get(i, -1 - i) for i in range(len(G))])


def graph_tool(G, seed):
    """Its planted partition model, which takes no weights."""
    import graph_tool.all as gt

    gt.seed_rng(seed + 1)
    graph = gt.Graph(len(G), directed=False)
    graph.add_edge_list(np.column_stack(edge_array(G)))
    state = gt.minimize_blockmodel_dl(graph, state=gt.PPBlockState)
    return groups(G, state.get_blocks().a.tolist())


def regularized_spectral(G, k, seed):
    """k-means on the top eigenvectors' unit rows, with the mean degree added to each degree."""
    adjacency = nx.to_scipy_sparse_array(G, dtype=float)
    degrees = adjacency.sum(axis=1)
    scale = sparse.diags_array((degrees + degrees.mean()) ** -0.5)
    start = np.random.default_rng(seed).random(len(G))
    vectors = eigsh(scale @ adjacency @ scale, k, which="LA", v0=start)[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    return groups(G, KMeans(k, n_init=10, random_state=seed).fit_predict(vectors))
