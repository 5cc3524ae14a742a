"""The records that the public functions return."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_planted as planted


def shuffled(G):
    """The same graph, with its nodes out of sorted order."""
    H = G.__class__()
    H.add_nodes_from(np.random.default_rng(0).permutation(list(G)).tolist())
    H.add_edges_from(G.edges(data=True))
    return H


KARATE = shuffled(nx.karate_club_graph())
CLUBS = nx.get_node_attributes(nx.karate_club_graph(), "club")


@pytest.mark.parametrize("options", [{}, {"method": "lowrank", "effort": 0}])
def test_arrays_follow_the_order_of_the_graph(options):
    result = planted.maximize_modularity(KARATE, **options)
    assert result.nodes == list(KARATE) == list(result.labels)
    assert result.membership.tolist() == [result.labels[node] for node in KARATE]
    assert list(planted.node_stability(KARATE, result, replicates=4)) == list(KARATE)
    in_order = planted.maximize_modularity(nx.karate_club_graph(), **options)
    assert np.array_equal(result.embedding, in_order.embedding[result.nodes])
    again = planted.maximize_modularity(KARATE, initial=result.membership)
    assert again.initial_objective == pytest.approx(result.objective)


def test_membership_follows_a_data_frames_index():
    table = pd.DataFrame(np.kron(np.eye(2), np.ones((2, 2))), list("dabc"), list("dabc"))
    assert planted.maximize_modularity(table).membership.tolist() == [0, 0, 1, 1]


def test_membership_fills_a_column():
    result = planted.maximize_modularity(nx.Graph([("d", "a"), ("c", "b"), ("a", "e")]))
    assert pd.DataFrame(index=range(5)).assign(c=result.membership).c.tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("create_using", [nx.Graph, nx.DiGraph])
def test_initial_objective_is_the_modularity_of_initial(create_using):
    G = create_using([*KARATE.edges, (3, 3), (40, 41)])
    clubs = list(nx.utils.groups(CLUBS | {40: "Officer", 41: "Mr. Hi"}).values())
    result = planted.maximize_modularity(G, resolution=0.8, initial=[set(), *clubs])
    assert type(result.initial_objective) is float
    assert result.initial_objective == pytest.approx(
        nx.community.modularity(G, clubs, resolution=0.8)
    )
    assert planted.maximize_modularity(G).initial_objective is None
    assert planted.maximize_modularity(nx.Graph(), initial=[]).initial_objective == 0


def test_initial_objective_under_constraints():
    constraints = planted.Constraints(together=[{0, 1, 2}], apart=[{0, 33}], max_size=20)
    result = planted.maximize_modularity(KARATE, initial=CLUBS, constraints=constraints)
    clubs = nx.utils.groups(CLUBS).values()
    assert result.initial_objective == pytest.approx(nx.community.modularity(KARATE, clubs))
    assert list(result.classes) == list(KARATE)


def test_initial_objective_covers_every_component():
    G = nx.disjoint_union_all([nx.ring_of_cliques(n, 5) for n in (3, 4, 60)])
    first = planted.fit_planted_partition(G)
    again = planted.fit_planted_partition(G, initial=first)
    assert again.initial_objective == pytest.approx(first.objective)


def test_repr_names_the_objective():
    G = nx.ring_of_cliques(4, 5)
    assert "modularity=0.6591, " in repr(planted.maximize_modularity(G))
    assert "=0.4091 at resolution 2, " in repr(planted.maximize_modularity(G, resolution=2))
    assert "at penalty 0.3, " in repr(planted.fit_planted_partition(G, penalty=0.3))
    assert "for each component" in repr(planted.fit_planted_partition(nx.disjoint_union(G, G)))


def test_repr_counts_isolated_nodes_apart():
    G = nx.barbell_graph(5, 0)
    G.add_node(10)
    assert "in 2 communities and 1 isolated node:" in repr(planted.maximize_modularity(G))
    G.add_nodes_from(range(11, 278))
    assert "in 2 communities and 268 isolated nodes:" in repr(planted.maximize_modularity(G))
    assert "in 2 communities:" in repr(planted.maximize_modularity(G, 2))


@pytest.mark.parametrize("method", ["sdp", "nuclear"])
def test_clusters_have_labels_and_the_relaxation(method):
    G = shuffled(planted.planted_cluster_graph(50, 2, 18, 0.9, 0.1, seed=1))
    result = pickle.loads(pickle.dumps(planted.fit_planted_clusters(G, 2, 18, method=method)))
    labels = result.membership
    assert result.nodes == list(G)
    assert np.bincount(labels + 1).tolist() == [14, 18, 18]
    assert all(result.labels[node] == i for i in (0, 1) for node in result.clusters[i])
    truth = np.equal.outer(labels, labels) & (labels >= 0)
    assert np.array_equal(result.relaxed_matrix() > 0.5, truth)
    assert np.array_equal(result.embedding @ result.embedding.T > 0.5, truth)


def test_clusters_without_a_convex_program_have_no_relaxation():
    result = planted.fit_planted_clusters(KARATE, 2, 5, method="spectral")
    assert result.embedding is result.relaxed_matrix() is None
