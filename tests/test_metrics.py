from itertools import permutations
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nx_planted as planted
from nx_planted import InvalidInputError, maximize_modularity, metrics, misclassified

labelings = st.dictionaries(st.integers(0, 11), st.integers(0, 3))


@given(labelings, labelings)
def test_matches_the_best_of_all_matchings(truth, found):
    nodes = truth.keys() | found.keys()
    for one, other in (truth, found), (found, truth):  # alone in one, and an outlier in the other
        nodes -= {x for x in one.keys() - other.keys() if [*one.values()].count(one[x]) == 1}
    expected = min(
        sum(node not in found or truth.get(node) != names[found[node]] for node in nodes)
        for names in permutations(range(4))
    )
    assert (
        misclassified(nx.utils.groups(truth).values(), nx.utils.groups(found).values()) == expected
    )


def test_every_form_that_names_its_nodes_is_read():
    truth, found = {"a": 0, "b": 0, "c": 1, "d": 1}, {"a": "x", "b": "y", "c": "x", "d": "y"}
    assert misclassified(truth, found) == 2
    result = maximize_modularity(nx.karate_club_graph())
    assert misclassified(result, result.labels) == misclassified(result.communities, result) == 0


@pytest.mark.parametrize(
    "partition", [["ab", "cd"], "abcd", [0, 0, 1, 1], {0: {"a", "b"}}, {"a": float("nan")}, None]
)
def test_what_could_be_misread_is_refused(partition):
    with pytest.raises(InvalidInputError, match=r"^found"):
        misclassified([{"a", "b"}, {"c", "d"}], partition)


def test_the_matching_is_square_since_scipy_is_quadratic_otherwise(monkeypatch):
    match = Mock(wraps=metrics.min_weight_full_bipartite_matching)
    monkeypatch.setattr(metrics, "min_weight_full_bipartite_matching", match)
    assert misclassified([{node} for node in range(100)], [range(50), range(50, 100)]) == 98
    assert len(set(match.call_args.args[0].shape)) == 1


def test_outliers_agree_in_every_form():
    G = planted.planted_cluster_graph(40, 2, 12, 0.9, 0.05, seed=1)
    blocks, result = nx.get_node_attributes(G, "block"), planted.fit_planted_clusters(G, 2, 12)
    for truth in G.graph["partition"], G.graph["partition"][:2], blocks, list(blocks.values()):
        for found in result, result.clusters, result.labels, result.membership:
            assert misclassified(truth, found) == misclassified(found, truth) == 0
    assert misclassified([0, 0, 0, -1, -1], [-1, 0, 0, 0, -1]) == 2


def test_signs_are_two_communities():
    assert misclassified([{0, 1}, {2, 3}], np.array([-1, -1, 1, 1])) == 0


def test_an_array_follows_the_graph_of_a_result():
    G = nx.Graph([(3, 0), (1, 2)])
    assert misclassified(["a", "a", "b", "b"], maximize_modularity(G)) == 0
    for other in maximize_modularity(G), [0, 0, 1, 1]:
        with pytest.raises(InvalidInputError, match=r"^truth .* each of the 4 nodes"):
            misclassified([0, 0, 1], other)
