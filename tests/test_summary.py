import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from nx_planted import InvalidInputError, community_summary, fit_planted_clusters

COMMUNITIES = [set(range(12)), set(range(12, 17)), {17}]  # 18 and 19 are outliers


def random_graph(create_using, unit):
    """With loops, and with parallel edges where the class has them."""
    rng, G = np.random.default_rng(0), nx.empty_graph(20, create_using)
    ends = [*rng.integers(20, size=(150, 2)).tolist(), (0, 0), (17, 17)]
    G.add_weighted_edges_from((u, v, unit * rng.uniform(1, 9)) for u, v in ends)
    return G


@pytest.mark.parametrize("create_using", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    ("weight", "unit"), [(None, 1), ("weight", 1), ("weight", 1e300), ("weight", 1e-300)]
)
def test_agrees_with_networkx(create_using, weight, unit):
    G = random_graph(create_using, unit)
    table = community_summary(G, COMMUNITIES, weight=weight)
    for index, nodes in enumerate(COMMUNITIES):
        rest, loopless = set(G) - nodes, G.subgraph(nodes).copy()
        loopless.remove_edges_from(list(nx.selfloop_edges(loopless)))
        expected = {
            "community": index,
            "size": len(nodes),
            "inner_weight": G.subgraph(nodes).size(weight),
            "outer_weight": nx.cut_size(G, nodes, rest, weight),
            "density": nx.density(loopless) * loopless.size(weight) / max(loopless.size(), 1),
            "conductance": nx.conductance(G, nodes, rest, weight),
        }
        row = {name: table[name][index] for name in expected}
        assert row == pytest.approx(expected, rel=1e-11, abs=0)
        assert set(map(type, row.values())) == {int, float}
        by_degree = sorted(nodes, key=lambda node: (-loopless.degree(node, weight), node))
        assert table["leading_nodes"][index] == by_degree[:3]


def test_whole_weights_stay_whole_in_a_data_frame():
    G = nx.karate_club_graph()
    clubs = np.array([club for _, club in G.nodes(data="club")])
    table = community_summary(G, clubs, leaders=1)
    assert set(map(type, table["community"])) == {str}
    frame = pd.DataFrame(table).set_index("community")
    assert frame.inner_weight.to_dict() == {"Mr. Hi": 106, "Officer": 100}
    assert frame.leading_nodes.tolist() == [[0], [33]]


def test_outliers_have_no_row():
    G = nx.lollipop_graph(5, 3)
    result = fit_planted_clusters(G, 1, 5)
    for form in result, result.labels, result.membership:
        table = community_summary(G, form)
        assert (table["size"], table["outer_weight"], table["density"]) == ([5], [1], [1])


def test_conductance_beside_a_far_heavier_community():
    G = nx.path_graph(4)
    G.edges[0, 1]["weight"] = 1e20
    assert community_summary(G, [{0, 1}, {2, 3}])["conductance"] == pytest.approx([1 / 3] * 2)


def test_nothing_to_measure():
    assert not any(community_summary(nx.Graph(), []).values())
    assert math.isnan(*community_summary(nx.path_graph(3), [range(3)])["conductance"])
    table = community_summary(nx.empty_graph(2), [{0, 1}, set()])
    assert (table["size"], table["density"]) == ([2, 0], [0, 0])
    assert table["leading_nodes"] == [[0, 1], []]


def test_bad_arguments():
    with pytest.raises(InvalidInputError, match=r"^leaders"):
        community_summary(nx.path_graph(3), [range(3)], leaders=-1)
    with pytest.raises(InvalidInputError, match="node 3, which is not in G"):
        community_summary(nx.path_graph(3), [range(4)])


def test_negative_weights_subtract_and_do_not_conduct():
    G = nx.Graph()
    G.add_weighted_edges_from([(0, 1, 7), (0, 2, -3), (1, 2, -4), (3, 4, 5), (2, 3, -6), (0, 4, 1)])
    assert community_summary(G, [{0, 1, 2}, {3, 4}]) == {
        "community": [0, 1],
        "size": [3, 2],
        "inner_weight": [0, 5],
        "outer_weight": [-5, -5],
        "density": [0, 5],
        "conductance": pytest.approx([1 / 11] * 2),
        "leading_nodes": [[0, 1, 2], [3, 4]],
    }


def test_density_of_a_correlation_table_is_the_mean_correlation():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 5)), columns=list("edcba")).corr()
    density = community_summary(table, [0, 0, 0, 1, 1])["density"]
    assert density == pytest.approx([(table.iloc[:3, :3].sum().sum() - 3) / 6, table.a.b])
