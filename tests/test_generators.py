import copy
import pickle

import networkx as nx
import numpy as np
import pytest

from nx_planted import InvalidInputError, planted_cluster_graph
from nx_planted._core.sampling import unrank_pairs


def test_truth_is_recorded_and_shuffled():
    G = planted_cluster_graph(50, 3, 10, 1, 0, seed=1)
    partition = G.graph["partition"]
    assert list(G) == list(range(50))
    assert [len(block) for block in partition] == [10] * 3 + [1] * 20
    for index, block in enumerate(partition):
        assert {G.nodes[node]["block"] for node in block} == {index if index < 3 else -1}
    assert sorted(map(sorted, nx.connected_components(G))) == sorted(map(sorted, partition))
    assert G.size() == 3 * 45
    assert max(partition[0]) - min(partition[0]) > 15


@pytest.mark.parametrize("weights", [None, [0, 0.1, 0.5, 0.7, 1, 1, 1.9, 4]])
def test_each_pair_has_its_probability(weights):
    trials, rng = 1500, np.random.default_rng(0)
    w = np.ones(8) if weights is None else np.array(weights)
    surplus, variance = np.zeros((2, 8, 8)), np.zeros((2, 8, 8))
    for _ in range(trials):
        G = planted_cluster_graph(8, 2, 3, 0.6, 0.15, node_weights=weights, seed=rng)
        block = np.array([G.nodes[node]["block"] for node in G])
        inside = np.equal.outer(block, block) & (block >= 0)
        chance = np.minimum(np.where(inside, 0.6, 0.15) * np.outer(w, w), 1) * (1 - np.eye(8))
        surplus += np.array([inside, ~inside]) * (nx.to_numpy_array(G) - chance)
        variance += np.array([inside, ~inside]) * chance * (1 - chance)
    assert (np.abs(surplus) <= 4 * np.sqrt(variance) + 1e-9).all()


def test_sparse_graphs_never_visit_all_pairs():
    assert planted_cluster_graph(200_000, 1, 3, 1, 1e-20, seed=1).size() == 3


def test_pairs_are_unranked_exactly_at_large_sizes():
    high = np.array([2, 10**6, 10**9 + 7])
    last = high * (high - 1) // 2 - 1
    assert np.array_equal(unrank_pairs(last), [high - 2, high - 1])
    assert np.array_equal(unrank_pairs(last + 1), [0 * high, high])


def test_create_using_seed_and_weights_by_node():
    G = planted_cluster_graph(9, 3, 3, 0.9, 0.3, seed=2, create_using=nx.MultiGraph)
    assert G.is_multigraph()
    assert list(G.edges()) == list(planted_cluster_graph(9, 3, 3, 0.9, 0.3, seed=2).edges)
    assert list(planted_cluster_graph(3, 0, 1, 1, 1, node_weights={2: 1, 1: 0, 0: 1}).edges) == [
        (0, 2)
    ]
    assert len(planted_cluster_graph(0, 0, 1, 1, 1)) == 0
    with pytest.raises(nx.NetworkXError, match="directed"):
        planted_cluster_graph(9, 3, 3, 0.9, 0.3, create_using=nx.DiGraph)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"p": 1.1}, "^p must"),
        ({"q": np.nan}, "^q must"),
        ({"cluster_size": 6}, "do not fit"),
        ({"node_weights": [1] * 9}, "10 entries"),
        ({"node_weights": [-1] * 10}, "node_weights"),
    ],
)
def test_bad_arguments(change, cause):
    arguments = {"n": 10, "num_clusters": 2, "cluster_size": 3, "p": 0.5, "q": 0.1}
    with pytest.raises(InvalidInputError, match=cause):
        planted_cluster_graph(**arguments | change)


@pytest.mark.parametrize("kind", ["graphml", "gml", "gexf"])
def test_a_generated_graph_can_be_saved_with_its_truth(kind, tmp_path):
    G = planted_cluster_graph(10, 2, 4, 0.9, 0.1, seed=1)
    G.graph["name"] = "planted"
    getattr(nx, f"write_{kind}")(G, tmp_path / "graph")
    saved = nx.relabel_nodes(getattr(nx, f"read_{kind}")(tmp_path / "graph"), int)
    assert dict(saved.nodes(data="block")) == dict(G.nodes(data="block"))
    assert saved.name == "planted"


def test_copies_keep_the_partition():
    G = planted_cluster_graph(10, 2, 4, 0.9, 0.1, seed=1)
    for same in G.copy(), G.to_directed(), copy.deepcopy(G), pickle.loads(pickle.dumps(G)):
        assert same.graph["partition"] == G.graph["partition"]
