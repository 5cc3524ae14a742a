import io

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from matplotlib.collections import EllipseCollection, LineCollection
from scipy import sparse
from scipy.spatial.distance import pdist

import nx_planted
from nx_planted import InvalidInputError, plotting


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def circles(ax):
    """The centres and radii of the discs, and then those of the nodes."""
    found = (x for x in ax.collections if isinstance(x, EllipseCollection))
    return [(np.asarray(x.get_offsets()), x.get_widths() / 2) for x in found]


def lines(ax):
    return [x for x in ax.collections if isinstance(x, LineCollection)]


def texts(labels):
    return [label.get_text() for label in labels]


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
    assert not circles(plotting.network(nx.Graph(), [], ax=ax))
    assert len(plotting.hierarchy(nx_planted.sdp_hierarchy(nx.Graph()), ax=ax).texts) == 1


@pytest.mark.parametrize("problem", ["recovery", "subgraph_recovery", "detection"])
def test_each_label_of_the_phase_diagram_is_in_its_region(ax, problem):
    assert plotting.phase_diagram(problem, ax=ax) is ax
    assert len(ax.texts) >= 3
    assert ax.get_title()
    for text in ax.texts:
        assert nx_planted.phase_region(*text.get_position(), problem=problem) == text.get_text()


@pytest.mark.parametrize("draw", [plotting.adjacency_matrix, plotting.network])
@pytest.mark.parametrize("n", [2, 60])
def test_names_of_nodes_and_communities_stay_text(ax, draw, n):
    G = nx.relabel_nodes(nx.path_graph(n), lambda node: rf"$\broken{{{node}$")
    draw(G, [r"$\left$", r"$\right$"] * (n // 2), ax=ax)
    written = [x for x in (*ax.texts, *ax.get_yticklabels()) if "$" in x.get_text()]
    assert len(written) == 2
    assert not any(text.get_parse_math() for text in written)


@pytest.mark.parametrize(
    ("unit", "label", "top"),
    [(7, "weight", 7), (1e300, "weight / 1e+300", 1), (1e-300, "weight / 1e-300", 1)],
)
def test_colour_bar_is_in_the_callers_unit(ax, unit, label, top):
    G = nx.Graph([(0, 1, {"weight": unit})])
    image = plotting.adjacency_matrix(G, [{0, 1}], ax=ax).images[0]
    assert (image.colorbar.ax.get_ylabel(), image.get_clim()) == (label, (0, top))


def test_small_communities_are_not_named_and_the_colour_bar_is_optional(ax):
    plotting.adjacency_matrix(nx.path_graph(100), np.arange(100) // 2, colorbar=False, ax=ax)
    assert ax.get_ylabel() == "nodes, by community"
    assert ax.figure.axes == [ax]


def test_cluster_matrix_of_planted_clusters_has_outliers_last(ax):
    G = nx.lollipop_graph(5, 4)
    plotting.cluster_matrix(nx_planted.fit_planted_clusters(G, 1, 5, method="sdp"), ax=ax)
    assert set(texts(ax.get_yticklabels())[:5]) == set("01234")
    assert ax.images[0].get_array()[:5, :5].min() > 0.5
    with pytest.raises(InvalidInputError, match="method='sdp'"):
        plotting.cluster_matrix(nx_planted.fit_planted_clusters(G, 1, 5, method="counting"))


@pytest.mark.parametrize("draw", [plotting.cluster_matrix, plotting.hierarchy])
def test_sets_are_no_result(draw):
    with pytest.raises(TypeError, match=r"the result of .* got list"):
        draw([{0, 1}])


def test_nodes_lie_apart_in_the_disc_of_their_community(ax):
    G = nx.ring_of_cliques(8, 7)
    labels = np.arange(56) // 7
    assert plotting.network(G, labels, ax=ax) is ax
    (centres, radii), (points, sizes) = circles(ax)
    assert (np.linalg.norm(points - centres[labels], axis=1) + sizes < radii[labels]).all()
    assert pdist(points).min() > 2 * sizes.max()
    assert sum(len(x.get_segments()) for x in lines(ax)) == G.size()
    assert np.linalg.norm(centres - np.roll(centres, 1, 0), axis=1).mean() < pdist(centres).mean()


def test_neighbours_lie_close_inside_a_disc(ax):
    G = nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 12))
    points = circles(plotting.network(G, [set(G)], ax=ax))[1][0]
    first, second = np.transpose(G.edges)
    assert np.linalg.norm(points[first] - points[second], axis=1).mean() < pdist(points).mean() / 3


def test_many_outer_edges_become_bands(ax):
    G = nx_planted.planted_cluster_graph(150, 3, 50, 0.5, 0.2, seed=1)
    bands, inner = lines(plotting.network(G, G.graph["partition"], ax=ax))
    assert len(bands.get_segments()) == 3
    assert len(inner.get_segments()) == sum(G.subgraph(x).size() for x in G.graph["partition"])


def test_a_large_graph_has_a_disc_for_each_community_and_none_overlap(ax):
    labels = np.sqrt(np.arange(400**2)).astype(int)
    path = sparse.eye_array(len(labels), k=1)
    [(centres, radii)] = circles(plotting.network(path + path.T, labels, ax=ax))
    assert len(radii) == 400
    assert (np.diff(radii) > 0).all()
    assert (pdist(centres) > np.add.outer(radii, radii)[np.triu_indices(400, 1)]).all()


@pytest.mark.parametrize(
    ("rest", "name"), [([], "outliers"), ([{x} for x in range(6, 50)], "isolated")]
)
def test_nodes_without_a_community_share_a_disc(ax, rest, name):
    G = nx.barbell_graph(3, 0)
    G.add_nodes_from(range(6, 50))
    plotting.network(G, [range(3), set(), range(3, 6), *rest], show_nodes=False, ax=ax)
    assert texts(ax.texts) == [name, "0", "2"]
    assert len(circles(ax)) == 1


def test_a_graph_without_edges_is_drawn(ax):
    assert texts(plotting.network(nx.empty_graph("ab"), [{"a", "b"}], ax=ax).texts) == ["a", "b"]


def test_hierarchy_shows_each_level_and_rings_the_default(ax):
    scales = (6, 40.0, 0.9), (3, 0.3, 0.6), (1, 0.0, 1.0)
    levels = [nx_planted.Level([{i} for i in range(k)], *figures) for k, *figures in scales]
    assert plotting.hierarchy(nx_planted.Hierarchy(levels, 1), ax=ax) is ax
    curve, components, default = (line.get_xydata().tolist() for line in ax.lines)
    assert (curve, default) == ([[40, 0.9], [0.3, 0.6]], [[0.3, 0.6]])
    assert ax.get_xlim()[0] < components[0][0] < 0.3 < 40 < ax.get_xlim()[1]
    assert texts(ax.texts) == ["6", "3", "1"]
    assert texts(ax.get_xticklabels()) == ["0", "1/4", "1", "4", "16", "64"]


SIGNED = np.array([[1, 0.8, -0.5], [0.8, 1, -0.2], [-0.5, -0.2, 1]])


def test_a_signed_matrix_has_its_own_entries_and_white_at_zero(ax):
    image = plotting.adjacency_matrix(SIGNED, [0, 0, 1], ax=ax).images[0]
    assert np.allclose(image.get_array(), SIGNED[np.ix_([1, 0, 2], [1, 0, 2])])
    assert image.norm(0) == 0.5


@pytest.mark.parametrize(("show_nodes", "dashed"), [(True, 2), (False, 1)])
def test_negative_edges_and_bands_are_dashed(ax, show_nodes, dashed):
    negative = lines(plotting.network(SIGNED, [0, 0, 1], show_nodes=show_nodes, ax=ax))[0]
    assert len(negative.get_segments()) == dashed
    assert negative.get_linestyle()[0][1] is not None
