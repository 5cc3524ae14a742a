"""The choice of model on sparse signed graphs and on bipartite ones."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nx_planted import (
    community_test,
    fit_planted_partition,
    membership_probabilities,
    misclassified,
    node_stability,
    sdp_communities,
    sdp_hierarchy,
)
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._models.null_graphs import Wiring, erdos_renyi, rewired


def factions(n, k, degree, flipped, *, directed=False, seed=0):
    """A random graph whose edges are positive inside the classes modulo k, but for some."""
    G, rng = nx.gnm_random_graph(n, n * degree // 2, seed, directed), np.random.default_rng(seed)
    for u, v, edge in G.edges(data=True):
        edge["weight"] = 1 if (u % k == v % k) != (rng.random() < flipped) else -1
    return G


def bipartite(top, bottom, k, degree, mixing, *, ratings=False, seed=0):
    """A block model on the classes modulo k, with uneven degrees. Ratings have it in the signs."""
    rng, nodes = np.random.default_rng(seed), np.arange(top + bottom)
    weights = np.minimum(rng.pareto(1.5, len(nodes)) + 1, 20)
    is_inside = nodes[:top, None] % k == nodes[top:] % k
    chances = np.outer(weights[:top], weights[top:])
    chances *= 1 if ratings else mixing + (1 - mixing) * k * is_inside
    matrix = 1.0 * (rng.random(chances.shape) < chances * degree * len(nodes) / 2 / chances.sum())
    if ratings:
        is_liked = is_inside ^ (rng.random(matrix.shape) < mixing / 2)
        matrix *= np.where(is_liked, 1, -1) * rng.integers(1, 3, matrix.shape)
    G = nx.bipartite.from_biadjacency_matrix(sparse.csr_array(matrix))
    G = G.subgraph(max(nx.connected_components(G), key=len)).copy()
    return G, [node for node in G if node < top]


def classes(G, k):
    return [{node for node in G if node % k == rest} for rest in range(k)]


@pytest.mark.parametrize(
    ("k", "degree", "directed"), [(2, 10, False), (3, 16, True), (8, 40, False)]
)
@pytest.mark.parametrize("is_told", [False, True])
def test_factions_are_found(k, degree, directed, is_told):
    G = factions(240, k, degree, 0.04, directed=directed)
    found = sdp_communities(G, k if is_told else None)
    assert len(found) == k
    assert misclassified(classes(G, k), found) <= 10


@pytest.mark.parametrize("negative_share", [0.1, 0.5, 0.8])
def test_random_signs_are_one_community(negative_share):
    result = fit_planted_partition(factions(200, 1, 12, negative_share), effort=0)
    assert (len(result.communities), result.k, result.penalty) == (1, 1, 0)
    assert "no structure found" in repr(result)


@pytest.mark.parametrize(("n", "k", "degree"), [(100, 3, 70), (200, 6, 190)])
def test_dense_factions_with_many_wrong_signs(n, k, degree):
    G = factions(n, k, degree, 0.3)
    assert misclassified(classes(G, k), sdp_communities(G)) <= 4


def test_a_few_tribes_that_mostly_know_each_other():
    G = factions(16, 3, 11, 0)
    assert misclassified(classes(G, 3), sdp_communities(G)) == 0


def test_enemies_alone_form_camps_or_stay_apart():
    G = factions(120, 2, 24, 0)
    G.remove_edges_from([(u, v) for u, v, weight in G.edges(data="weight") if weight > 0])
    assert misclassified(classes(G, 2), sdp_communities(G)) == 0
    assert len(sdp_communities(factions(120, 1, 10, 1))) == 120


def test_one_negative_edge_changes_little():
    G = nx.ring_of_cliques(5, 4)
    before = sdp_communities(G)
    G.add_edge(2, 10, weight=-1)
    assert sdp_communities(G) == before


def test_outlying_signed_weights_hide_no_factions():
    G = factions(120, 2, 12, 0)
    G.add_weighted_edges_from([(0, 1, -50), (2, 4, 50), (3, 3, -5)])
    assert misclassified(classes(G, 2), sdp_communities(G)) == 0


def test_signed_components_get_models_that_can_be_given_back():
    G = nx.disjoint_union_all([factions(60, 2, 12, 0), factions(60, 1, 12, 0.5), nx.path_graph(3)])
    chosen = fit_planted_partition(G, effort=0)
    assert [len(community) for community in chosen.communities] == [60, 30, 30, 3]
    model = {"penalty": chosen.penalty, "degree_corrected": chosen.degree_corrected}
    assert sdp_communities(G, chosen.k, **model, effort=0) == chosen.communities


def test_signed_hierarchy_and_stability():
    G = factions(90, 3, 24, 0.02)
    hierarchy = sdp_hierarchy(G)
    assert misclassified(classes(G, 3), hierarchy.levels[hierarchy.best].communities) == 0
    assert hierarchy.levels[-1].communities == [set(G)]
    assert np.mean(list(node_stability(G, classes(G, 3), replicates=8).values())) > 0.9


def test_signs_have_no_meaning_for_the_test_and_the_posteriors():
    G = nx.Graph([(0, 1, {"weight": 1}), (1, 2, {"weight": -1})])
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        community_test(G)
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        membership_probabilities(G, [{0, 1}, {2}])


@pytest.mark.parametrize(
    ("top", "bottom", "k", "degree", "ratings"),
    [(150, 150, 3, 10, False), (24, 600, 4, 10, False), (150, 150, 3, 24, True)],
)
@pytest.mark.parametrize("is_told", [False, True])
def test_bipartite_blocks_are_found(top, bottom, k, degree, ratings, is_told):
    G, top_nodes = bipartite(top, bottom, k, degree, 0.15, ratings=ratings)
    found = sdp_communities(G, k if is_told else None, top_nodes=top_nodes)
    assert len(found) == k
    assert misclassified(classes(G, k), found) <= 0.08 * len(G)


@pytest.mark.parametrize(
    ("top", "bottom", "degree", "ratings"),
    [(18, 14, 5, False), (150, 150, 6, False), (10, 500, 5, False), (150, 150, 60, False),
     (100, 100, 16, True)],
)  # fmt: skip
def test_random_bipartite_graphs_are_one_community(top, bottom, degree, ratings):
    for seed in range(2):
        G, top_nodes = bipartite(top, bottom, 1, degree, 1, ratings=ratings, seed=seed)
        assert sdp_communities(G, top_nodes=top_nodes) == [set(G)]


def test_southern_women_are_two_circles():
    G = nx.davis_southern_women_graph()
    first, second = sdp_communities(G, top_nodes=G.graph["top"])
    assert first >= set(G.graph["top"][:7])
    assert second >= set(G.graph["top"][9:])


def test_hierarchy_stability_and_test_take_the_sides():
    G, top_nodes = bipartite(60, 90, 3, 12, 0.1)
    hierarchy = sdp_hierarchy(G, top_nodes=top_nodes)
    assert hierarchy.levels[hierarchy.best].communities == sdp_communities(G, top_nodes=top_nodes)
    shares = node_stability(G, classes(G, 3), top_nodes=top_nodes, replicates=8)
    assert np.mean(list(shares.values())) > 0.85
    assert community_test(G, top_nodes=top_nodes, trials=19).pvalue == 0.05


def test_random_graphs_keep_the_given_sides():
    # A guess would put both centres on one side, and the isolated node with the leaves.
    G = nx.disjoint_union_all([nx.star_graph(3), nx.star_graph(3), nx.empty_graph(1)])
    network = read_network(G, None, top_nodes=[0, 5, 6, 7, 8])
    run = Run(np.random.default_rng(0), Monitor())
    for draw in [erdos_renyi, rewired] * 5:
        edges = draw(Wiring.of(network), run).edges
        assert (network.is_top[edges.first] != network.is_top[edges.second]).all()


def test_a_side_of_one_node_has_no_communities():
    assert community_test(nx.star_graph(5), top_nodes=[0], trials=9).pvalue == 1
    assert len(sdp_communities(nx.star_graph(30), top_nodes=[0])) == 1


def test_distrusted_traders_are_not_heaped_together(data):
    G = nx.read_weighted_edgelist(data / "bitcoin-otc.edges.gz", nodetype=int)
    labels = {node: i for i, community in enumerate(sdp_communities(G)) for node in community}
    is_inside = np.array([labels[u] == labels[v] for u, v in G.edges])
    is_positive = np.array([weight > 0 for *_, weight in G.edges(data="weight")])
    assert is_inside[is_positive].mean() > 0.6
    assert is_inside[~is_positive].mean() < 0.3
