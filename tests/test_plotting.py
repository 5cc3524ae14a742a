import io

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import nx_planted
from nx_planted import plotting


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def test_adjacency_is_ordered_by_community_with_outliers_last(ax):
    G = nx.Graph([(0, 2), (1, 3), (3, 4)])
    assert plotting.adjacency_matrix(G, [{1, 3}, {0, 2}], ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == ["3", "1", "0", "2", "4"]
    assert np.array_equal(ax.images[0].get_array(), nx.to_numpy_array(G, [3, 1, 0, 2, 4]))


def test_large_graphs_are_binned_to_their_densities(ax):
    G = nx_planted.planted_cluster_graph(3000, 2, 1500, 0.01, 0, seed=1)
    cells = plotting.adjacency_matrix(G, G.graph["partition"]).images[0].get_array()
    assert cells.shape == (300, 300)
    assert cells[:150, :150].mean() == pytest.approx(0.01, rel=0.05)
    assert not cells[:150, 150:].any()


def test_names_stay_text(ax):
    G = nx.DiGraph([(r"$\broken{$", "$x^2$")])
    plotting.adjacency_matrix(G, [set(G)], ax=ax)
    assert not any(label.get_parse_math() for label in ax.get_xticklabels() + ax.get_yticklabels())


def test_cluster_matrix_shows_the_gram_matrix(ax):
    result = nx_planted.maximize_modularity(nx.karate_club_graph())
    assert plotting.cluster_matrix(result, ax=ax) is ax
    order = [int(label.get_text()) for label in ax.get_yticklabels()]
    assert set(order[:12]) == result.communities[0]
    assert np.allclose(
        ax.images[0].get_array(), result.embedding[order] @ result.embedding[order].T
    )


def test_null_graph_draws_nothing(ax):
    assert not plotting.adjacency_matrix(nx.Graph(), [], ax=ax).images
    assert not plotting.cluster_matrix(nx_planted.maximize_modularity(nx.Graph()), ax=ax).images


@pytest.mark.parametrize("problem", ["recovery", "subgraph_recovery", "detection"])
def test_each_label_of_the_phase_diagram_is_in_its_region(ax, problem):
    assert plotting.phase_diagram(problem, ax=ax) is ax
    assert len(ax.texts) >= 3
    for text in ax.texts:
        assert nx_planted.phase_region(*text.get_position(), problem=problem) == text.get_text()
