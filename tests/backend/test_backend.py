import inspect
from itertools import pairwise

import networkx as nx
import pytest
from networkx.algorithms.community import leiden_communities, leiden_partitions

import nx_planted

HAS_METRIC = "metric" in inspect.signature(leiden_communities).parameters
MODULARITY = {"backend": "planted", "seed": 1} | ({"metric": "modularity"} if HAS_METRIC else {})
needs_metric = pytest.mark.skipif(not HAS_METRIC, reason="NetworkX 3.6 has no metric or theta")


def test_modularity_is_optimised_and_edits_are_seen():
    G = nx.karate_club_graph()
    found = leiden_communities(G, weight=None, **MODULARITY)
    assert nx.community.modularity(G, found, weight=None) == pytest.approx(0.419790, abs=1e-6)
    for weight, is_together in (0, False), (100, True):
        G[0][31]["weight"] = weight
        assert any({0, 31} <= nodes for nodes in leiden_communities(G, **MODULARITY)) == is_together


def test_levels_are_nested_rise_and_end_with_the_answer():
    G = nx.grid_2d_graph(12, 12)
    levels = list(leiden_partitions(G, **MODULARITY))
    assert len(levels) > 2
    assert levels[-1] == leiden_communities(G, **MODULARITY)
    for number, (finer, coarser) in enumerate(pairwise(levels), 1):
        assert finer == leiden_communities(G, max_level=number, **MODULARITY)
        assert all(any(part <= whole for whole in coarser) for part in finer)
        assert nx.community.modularity(G, finer) < nx.community.modularity(G, coarser)
    with pytest.raises(ValueError, match="max_level"):
        leiden_communities(G, max_level=0, **MODULARITY)


@needs_metric
@pytest.mark.parametrize("create_using", [nx.Graph, nx.DiGraph])
def test_default_metric_is_the_constant_potts_model(create_using):
    G = create_using(nx.karate_club_graph().edges)

    def quality(communities):
        return nx.community.constant_potts_model(G, communities, resolution=0.1)

    optimum = nx_planted.sdp_communities(G, penalty=0.1, method="exact")
    found = leiden_communities(G, resolution=0.1, seed=1, backend="planted")
    assert quality(found) == pytest.approx(quality(optimum))
    assert quality(found) >= quality(leiden_communities(G, resolution=0.1, seed=1)) - 1e-9


@needs_metric
@pytest.mark.parametrize("options", [{"theta": 0.5}, {"metric": "surprise"}])
def test_what_would_be_ignored_is_declined(options):
    with pytest.raises(NotImplementedError):
        leiden_communities(nx.path_graph(4), backend="planted", **options)


@pytest.mark.parametrize("function", [leiden_communities, leiden_partitions])
@pytest.mark.parametrize(
    ("edge_weight", "options"),
    [
        (-float("inf"), {}),
        (float("nan"), {}),
        (1, {"weight": lambda u, v, data: 1}),
        *((1, {"resolution": value}) for value in (-1, 1e200, float("inf"), True)),
    ],
)
def test_what_would_be_refused_is_declined(function, edge_weight, options):
    G = nx.path_graph(4)
    G[0][1]["weight"] = edge_weight
    for metric in MODULARITY, {"backend": "planted"}:
        with pytest.raises(NotImplementedError):
            function(G, **metric, **options)


def test_negative_weights_keep_enemies_apart():
    G = nx.complete_graph(8)
    nx.set_edge_attributes(G, {(u, v): 1 if u % 2 == v % 2 else -1 for u, v in G.edges}, "weight")
    assert leiden_communities(G, **MODULARITY) == [{0, 2, 4, 6}, {1, 3, 5, 7}]
