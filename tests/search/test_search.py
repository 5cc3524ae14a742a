import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nx_planted import (
    maximize_modularity,
    misclassified,
    modularity_sdp_communities,
    planted_cluster_graph,
    sdp_communities,
)
from nx_planted._core.labels import components, overlay, renumber
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._fit import plan
from nx_planted._inputs.network import read_network
from nx_planted._inputs.partitions import as_sets
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from nx_planted._relax import rounding
from nx_planted._search import aggregation
from nx_planted._search.cycle import cycle
from nx_planted._search.order import visiting_order
from nx_planted._search.resizing import resize
from tests.oracles import tiny_graphs, unordered

seeds = st.integers(0, 10**6)


def problem(G, seed):
    rng = np.random.default_rng(seed)
    objective = make_objective(read_network(G, "weight", allow_directed=True), 1, True)
    return objective, *renumber(rng.integers(4, size=len(G))), rng


@given(tiny_graphs(max_nodes=12), seeds)
def test_aggregation_keeps_the_modularity(G, seed):
    objective, parts, count, rng = problem(G, seed)
    labels = renumber(rng.integers(3, size=count))[0]
    expected = nx.community.modularity(G, as_sets(labels[parts], range(len(G))))
    assert aggregation.aggregate(objective, parts, count).value(labels) == pytest.approx(expected)


@given(tiny_graphs(max_nodes=12), seeds, st.data())
def test_cycle_keeps_the_count_and_never_loses(G, seed, data):
    objective, labels, _, rng = problem(G, seed)
    k = data.draw(st.none() | st.integers(1, len(G)))
    labels = resize(Problem(objective, k), labels, Run(rng, Monitor()))
    improved = cycle(Problem(objective, k), labels, Run(rng, Monitor()))
    assert objective.value(improved) >= objective.value(labels) - 1e-12
    assert not k or set(labels) == set(improved) == set(range(k))


@given(tiny_graphs(max_nodes=12), seeds)
def test_components_match_networkx(G, seed):
    objective, labels, _, _ = problem(G, seed)
    nodes = range(len(G))
    expected = [
        c for s in as_sets(labels, nodes) for c in nx.connected_components(nx.Graph(G.subgraph(s)))
    ]
    assert unordered(as_sets(components(objective.links, labels), nodes)) == unordered(expected)


@pytest.mark.parametrize("count", [3, 90])
def test_overlay_is_the_common_refinement(count):
    first, second = np.random.default_rng(0).integers(count, size=(2, 100))
    expected = nx.utils.groups(dict(enumerate(zip(first, second, strict=True)))).values()
    assert unordered(as_sets(overlay([first, second])[0], range(100))) == unordered(expected)


@pytest.mark.parametrize("n", [1, 4096, 300_001])
def test_every_node_is_visited_once(n):
    assert np.array_equal(np.sort(visiting_order(n, np.random.default_rng(0))), np.arange(n))


@pytest.mark.parametrize(
    "G",
    [
        nx.powerlaw_cluster_graph(400, 2, 0.5, seed=1),
        nx.gnm_random_graph(300, 900, seed=1, directed=True),
    ],
)
def test_beats_every_run_of_louvain(G):
    louvain = max(
        nx.community.modularity(G, nx.community.louvain_communities(G, seed=s)) for s in range(5)
    )
    assert maximize_modularity(G, method="lowrank").objective > louvain


def test_more_communities_than_modularity_wants():
    found = modularity_sdp_communities(nx.ring_of_cliques(30, 5), 30, method="lowrank")
    assert found == [set(range(start, start + 5)) for start in range(0, 150, 5)]


@pytest.mark.parametrize("k", [None, 8])
def test_shortcuts_for_huge_graphs_keep_the_answer(k, monkeypatch):
    monkeypatch.setattr(plan, "HUGE_SIZE", 0)
    monkeypatch.setattr(aggregation, "CACHED_NODES", 0)
    monkeypatch.setattr(rounding, "SAMPLE", 150)
    G = planted_cluster_graph(320, 8, 40, 0.45, 0.02, seed=1)
    assert misclassified(G.graph["partition"], sdp_communities(G, k, method="lowrank")) == 0
