"""The default call on kinds of graph that the planted model does not describe."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from benchmarks.synthetic import uneven_array
from nx_planted import misclassified, planted_cluster_graph, sdp_communities
from nx_planted._fit import plan
from nx_planted._inputs.network import read_network
from nx_planted._models.agreement import adjusted_rand
from nx_planted._models.neighbors import Wedges, loose_overlap

seeds = pytest.mark.parametrize("seed", range(3))


def find(G, k=None):
    return sdp_communities(G, k, method="lowrank")


def wrong(labels, G, k=None):
    return misclassified(dict(enumerate(labels)), find(G, k))


def without_diagonal(matrix):
    return sparse.csr_array(matrix - np.diag(matrix.diagonal()))


@seeds
@pytest.mark.parametrize("dimensions", [2, 5, 20])
def test_one_cloud_of_points_is_one_community(dimensions, seed):
    points = np.random.default_rng(seed).normal(size=(400, dimensions))
    assert len(find(kneighbors_graph(points, 15))) == 1


@seeds
def test_clouds_that_touch_or_do_not(seed):
    centres = 4.5 * np.eye(8)[:4]
    centres[3] *= 10
    points, labels = make_blobs([200, 150, 100, 100], centers=centres, random_state=seed)
    assert wrong(labels, kneighbors_graph(points, 12)) <= 5


def test_shapes_are_not_cut_into_arcs():
    points, labels = make_moons(600, noise=0.08, random_state=0)
    assert wrong(labels, kneighbors_graph(points, 15)) <= 6


def test_replicates_that_coarsen_find_the_same_clouds(monkeypatch):
    monkeypatch.setattr(plan, "COARSENED_SIZE", 0)
    points, labels = make_blobs(1500, centers=4.5 * np.eye(5), random_state=0)
    assert wrong(labels, kneighbors_graph(points, 10)) <= 20


def test_cliques_joined_by_bridges_are_no_cloud():
    """Its clustering is that of points in the plane, but its loose edges close no triangle."""
    rng, G = np.random.default_rng(0), nx.Graph()
    for group, size in enumerate(rng.integers(3, 12, 300)):
        members = 20 * (group % 60) + rng.choice(20, size, replace=False)
        G.add_edges_from(itertools.combinations(members.tolist(), 2))
    G.add_edges_from(rng.choice(list(G), (900, 2)).tolist())
    assert misclassified({node: node // 20 for node in G}, find(G)) < 0.1 * len(G)


@seeds
def test_flows_between_nodes_of_uneven_size(seed):
    bloc, size = np.arange(90) // 30, np.random.default_rng(seed).lognormal(0, 1.5, 90)
    assert (
        wrong(bloc, without_diagonal(np.outer(size, size) * (1 + 5 * (bloc[:, None] == bloc)))) < 3
    )
    assert len(find(without_diagonal(np.outer(size, size)))) == 1


@seeds
def test_counts_without_groups(seed):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 0.6, 100)
    counts = np.triu(rng.poisson(4 * np.outer(size, size)), 1)
    assert len(find(sparse.csr_array(counts + counts.T))) == 1


@seeds
@pytest.mark.parametrize("k", [None, 4])
def test_sectors_under_a_common_factor(k, seed):
    rng, sector = np.random.default_rng(seed), np.repeat(range(4), [35, 25, 20, 10])
    returns = 0.5 * rng.normal(size=(400, 4))[:, sector] + rng.normal(size=(400, 90))
    returns += rng.normal(size=(400, 1)) * rng.uniform(0.4, 1.2, 90)
    assert wrong(sector, without_diagonal(np.corrcoef(returns.T).clip(0)), k) <= 9


@seeds
def test_loops_and_outlying_weights_decide_nothing(seed):
    G, rng = nx.random_partition_graph([60, 25, 15], 0.6, 0.02, seed), np.random.default_rng(seed)
    looped, heavy = G.copy(), G.copy()
    looped.add_weighted_edges_from((node, node, rng.lognormal(5, 2)) for node in G)
    heavy.add_weighted_edges_from([(0, 1, 1e6), (60, 61, 1e3)])
    assert find(looped) == find(heavy) == G.graph["partition"]


def test_heavy_pairs_are_no_communities():
    def errors(seed):
        G, rng = nx.planted_partition_graph(4, 50, 0.3, 0.02, seed), np.random.default_rng(seed)
        nx.set_edge_attributes(G, {edge: rng.lognormal(0, 1.7) for edge in G.edges}, "weight")
        return misclassified(G.graph["partition"], find(G))

    # About one such graph in forty has two of its groups merged.
    assert sum(errors(seed) <= 30 for seed in range(12)) >= 11


@pytest.mark.parametrize(("size", "most"), [(12, 12), (20, 20), (60, 70)])
def test_a_clique_leaves_the_noise_around_it_whole(size, most):
    G = nx.gnm_random_graph(1500, 7500, seed=1)
    G.add_edges_from(itertools.combinations(range(size), 2))
    largest, *others = find(G)
    assert len(largest) >= 1500 - 2 * most
    assert size < 60 or set(range(size)) <= others[0]


def test_a_tree_with_clear_branches():
    G = nx.star_graph(6)
    G.add_edges_from((hub, 100 * hub + leaf) for hub in range(1, 7) for leaf in range(12))
    assert len(find(G)) in (6, 7)


def test_directed_groups():
    G = nx.planted_partition_graph(4, 50, 0.2, 0.02, seed=1, directed=True)
    assert misclassified(G.graph["partition"], find(G)) <= 2


@pytest.mark.parametrize(
    "model", [(2000, 4, 500, 0.017, 0.003), (1000, 10, 100, 0.08, 0.013)], ids=["four", "ten"]
)
def test_the_default_keeps_up_with_the_true_k(model):
    G = planted_cluster_graph(*model, seed=0)
    free, told = (misclassified(G.graph["partition"], find(G, k)) for k in (None, model[1]))
    assert free <= told + 0.02 * len(G)


def test_a_fit_that_sheds_scraps_gives_way_to_the_spectrum():
    array, labels = uneven_array(5000, 5, 2, 30, 2, seed=20)
    assert wrong(labels.tolist(), array) <= wrong(labels.tolist(), array, 5) + 50


def test_a_given_k_buys_no_scrap():
    """Two of the three groups are so close that modularity would merge them and shed a leaf."""
    points, labels = make_blobs(450, centers=[[0, 0], [4.2, 0], [0, 30]], random_state=0)
    G = nx.from_scipy_sparse_array(kneighbors_graph(points, 40))
    G.add_edges_from([(450, 451), (451, 452), (450, 452), (450, 0)])
    assert min(map(len, find(G, 3))) > 100
    assert wrong([*labels, *[labels[0]] * 3], G, 3) < 20


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=8, max_size=40))
def test_adjusted_rand_matches_scikit_learn(rows):
    pieces, first, second = np.array(rows, np.int32).T
    pieces = np.unique(pieces % 2, return_inverse=True)[1].astype(np.int32)
    first, second = (2 * labels + pieces for labels in (first, second))
    for piece, found in enumerate(adjusted_rand(first, second, pieces)):
        inside = first[pieces == piece], second[pieces == piece]
        is_trivial = {len(set(x)) for x in inside} in ({1}, {len(inside[0])})
        assert found == pytest.approx(0 if is_trivial else adjusted_rand_score(*inside))


def test_samples_match_the_exact_overlap_and_clustering():
    G, rng = nx.random_geometric_graph(400, 0.12, seed=1), np.random.default_rng(0)
    links, pieces = read_network(G, None).links, np.zeros(400, np.int32)
    overlaps = [
        len(nx.common_neighbors(G, u, v)) / max(G.degree[u] - 1, G.degree[v] - 1)
        for u, v in G.edges
    ]
    assert loose_overlap(links, pieces, rng)[0] == pytest.approx(
        np.quantile(overlaps, 0.25), abs=0.03
    )
    closed = np.average([*nx.clustering(G).values()], weights=[d for _, d in G.degree])
    assert Wedges.draw(links, pieces, rng).is_closed.mean() == pytest.approx(closed, abs=0.02)
