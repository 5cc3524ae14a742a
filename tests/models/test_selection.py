import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from benchmarks.synthetic import as_labels, densities_at, overlap, planted_array, uneven_array
from nx_planted import fit_planted_partition, misclassified, planted_cluster_graph, sdp_communities
from tests.oracles import unordered


def runs(n, size):
    return [set(range(start, start + size)) for start in range(0, n, size)]


@pytest.mark.parametrize(
    ("G", "size"),
    [
        (nx.barbell_graph(3, 0), 3),
        (nx.caveman_graph(5, 4), 4),
        (nx.connected_caveman_graph(6, 5), 5),
        (nx.ring_of_cliques(40, 5), 5),
        (nx.ring_of_cliques(8, 6).to_directed(), 6),
        (nx.complete_graph(12), 12),
        (nx.star_graph(29), 30),
    ],
)
def test_evident_answers(G, size):
    assert sdp_communities(G) == runs(len(G), size)


def test_many_small_planted_clusters():
    G = planted_cluster_graph(1000, 50, 20, 0.6, 0.01, seed=1)
    assert misclassified(G.graph["partition"], sdp_communities(G, method="lowrank")) == 0


def test_weights_alone_can_carry_the_clusters():
    G, rng = nx.complete_graph(45), np.random.default_rng(0)
    nx.set_edge_attributes(
        G, {(u, v): rng.random() + (u // 15 == v // 15) / 2 for u, v in G.edges}, "weight"
    )
    assert sdp_communities(G) == runs(45, 15)


def test_heavy_nodes_are_not_a_community():
    G, rng = nx.complete_graph(40), np.random.default_rng(0)
    mass = rng.lognormal(size=40)
    nx.set_edge_attributes(
        G, {(u, v): mass[u] * mass[v] * rng.lognormal(0, 0.3) for u, v in G.edges}, "weight"
    )
    assert len(sdp_communities(G)) == 1


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_have_only_their_components(seed):
    rng = np.random.default_rng(seed)
    degrees = np.minimum(2 * (1 + rng.pareto(1.5, 200)), 50).round()
    G = (
        nx.expected_degree_graph(degrees, seed)
        if seed % 2
        else nx.gnm_random_graph(200, 50 * seed + 150, seed)
    )
    if seed % 3 == 0:
        nx.set_edge_attributes(G, {edge: rng.lognormal(0, 2) for edge in G.edges}, "weight")
    result = fit_planted_partition(G)
    assert unordered(result.communities) == unordered(nx.connected_components(G))
    assert result.penalty == 0


@pytest.mark.parametrize("k", [2, 4])
def test_sparse_partition_is_counted_by_the_spectrum(k):
    adjacency, truth = planted_array(2000, k, *densities_at(2000, k, 5, 2.2), seed=1)
    result = fit_planted_partition(adjacency)
    G = nx.from_scipy_sparse_array(adjacency)
    assert len(result.communities) == k + nx.number_connected_components(G) - 1
    assert overlap(as_labels(result.communities, G), truth) > 0.6
    louvain = nx.community.louvain_communities(G, seed=0)
    model = {"penalty": result.penalty, "degree_corrected": result.degree_corrected}
    rival = fit_planted_partition(G, initial=louvain, time_limit=0, **model)
    assert set(result.k.values()) == {k, None}
    # No k was given, so the bound covers every count.
    assert result.upper_bound >= rival.objective


@pytest.mark.parametrize(
    "G", [nx.karate_club_graph(), nx.les_miserables_graph(), nx.grid_2d_graph(9, 9)]
)
@pytest.mark.parametrize("k", [None, 3])
def test_giving_the_model_back_repeats_the_answer(G, k):
    chosen = fit_planted_partition(G, k)
    again = fit_planted_partition(
        G, chosen.k, penalty=chosen.penalty, degree_corrected=chosen.degree_corrected
    )
    assert (again.communities, again.objective) == (chosen.communities, chosen.objective)


def test_every_large_component_is_counted():
    halves = [planted_array(1500, 2, *densities_at(1500, 2, 10, 2.2), seed)[0] for seed in (1, 2)]
    found = sdp_communities(sparse.block_diag(halves))
    assert sum(len(nodes) > 500 for nodes in found) == 4


@pytest.mark.parametrize("corrected", [False, True])
def test_degree_correction_follows_the_degrees_unless_it_is_given(corrected):
    weights = np.random.default_rng(0).lognormal(-0.3, 0.8, 200) if corrected else None
    G = planted_cluster_graph(200, 2, 100, 0.2, 0.02, node_weights=weights, seed=1)
    assert fit_planted_partition(G).degree_corrected is corrected
    assert (
        fit_planted_partition(G, degree_corrected=not corrected).degree_corrected is not corrected
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("weight", ["weight", None])
def test_karate_splits_in_two(seed, weight):
    assert len(sdp_communities(nx.karate_club_graph(), weight=weight, seed=seed)) == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_chosen_penalty_is_not_at_the_edge_where_communities_merge(seed):
    adjacency, truth = uneven_array(1000, 10, 1, 10, 4, seed=17)
    assert misclassified(truth, sdp_communities(adjacency, seed=seed)) < 50
