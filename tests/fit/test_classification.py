"""Classifying nodes from the known classes of some."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import nx_planted as planted
from nx_planted import Constraints
from nx_planted._core.monitor import Monitor
from nx_planted._fit import classification
from nx_planted._models.poisson import potentials
from tests.oracles import best_value, cost_matrix, meets, random_graph, value_of


def blocks(sizes, inside, between, seed=0, **options):
    densities = np.where(np.eye(len(sizes)), inside, between)
    G = nx.stochastic_block_model(sizes, densities, seed=seed, **options)
    return G, np.arange(len(sizes)).repeat(sizes)


def classify(G, truth, step, **options):
    """The fit with every `step`th node known, and its accuracy on the others."""
    known = {node: int(truth[node]) for node in range(0, len(truth), step)}
    options = {"k": len(set(known.values())), "effort": 0} | options
    result = planted.fit_planted_partition(G, constraints=Constraints(fixed=known), **options)
    assert result.classes.items() >= known.items()
    others = [node for node in range(len(truth)) if node not in known]
    return result, np.mean([result.classes[node] == truth[node] for node in others])


def test_potentials_solve_the_equation_with_sources_that_balance():
    links = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
    known = np.full(34, -1)
    known[[0, 33]] = 0, 1
    found = potentials(links, np.zeros(34, np.int32), known, Monitor())
    sources = (1 + 2 / 34) * links.sum(axis=1)[:, None] * found - links @ found
    expected = np.zeros((34, 2))
    expected[[0, 33]] = [1, -1], [-1, 1]
    assert sources / sources[0, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("directed", [False, True])
def test_unequal_classes(directed):
    G, truth = blocks([300, 60, 30], [0.05, 0.2, 0.4], 0.01, directed=directed)
    result, accuracy = classify(G, truth, 30)
    assert accuracy > 0.97
    assert result.solver.method == "classes"


def test_a_sparse_planted_graph_near_the_threshold():
    assert classify(*blocks([300] * 4, 0.0185, 0.0027), 100)[1] > 0.75


def test_weights_that_are_noise_do_little_harm():
    G, truth = blocks([100] * 3, 0.12, 0.02)
    weights = np.random.default_rng(0).lognormal(0, 2, len(G.edges))
    nx.set_edge_attributes(G, dict(zip(G.edges, weights, strict=True)), "weight")
    assert classify(G, truth, 20)[1] > 0.95


def test_a_correlation_matrix_with_a_common_factor():
    rng, truth = np.random.default_rng(0), np.arange(90) // 30
    series = 0.5 * rng.normal(size=(3, 100))[truth] + rng.normal(size=(90, 100))
    assert classify(np.corrcoef(series + 0.5 * rng.normal(size=100)), truth, 30)[1] > 0.95


def test_signs_alone_tell_the_classes():
    G, truth = blocks([60] * 3, 0.1, 0.1)
    nx.set_edge_attributes(G, {(u, v): -1 for u, v in G.edges if truth[u] != truth[v]}, "weight")
    assert classify(G, truth, 20)[1] > 0.97


def test_a_bipartite_graph():
    G, truth = blocks([80] * 3, 0.3, 0.03)
    G.remove_edges_from([(u, v) for u, v in G.edges if u % 2 == v % 2])
    assert classify(G, truth, 41, top_nodes=range(0, 240, 2))[1] > 0.97


def test_a_component_takes_its_only_class_and_without_one_the_largest():
    G = nx.disjoint_union_all([nx.path_graph(n) for n in (5, 40, 3, 1)])
    result = planted.fit_planted_partition(G, 2, constraints=Constraints(fixed={0: "a", 5: "b"}))
    assert list(result.classes.values()) == ["a"] * 5 + ["b"] * 44


def test_classes_reach_along_a_long_path():
    ends = Constraints(fixed={0: "a", 2999: "b"})
    first, second = planted.sdp_communities(nx.path_graph(3000), 2, constraints=ends)
    assert len(second) > 1400
    assert max(first) - min(first) == len(first) - 1


def test_a_graph_without_edges():
    fixed = Constraints(fixed={0: "a", 1: "b", 2: "b"})
    found = planted.sdp_communities(sparse.csr_array((5, 5)), 2, constraints=fixed)
    assert sorted(sorted(community & {0, 1, 2}) for community in found) == [[0], [1, 2]]


def test_the_branches_of_a_tree_keep_their_classes():
    G = nx.balanced_tree(3, 4)
    truth = np.array([0] + [nx.shortest_path(G, 0, node)[1] - 1 for node in range(1, len(G))])
    assert classify(G, truth, 12)[1] == 1


def test_a_pair_that_must_stay_apart_moves_one_node():
    G, truth = blocks([100] * 3, 0.08, 0.02)
    fixed = {node: int(truth[node]) for node in range(0, 300, 10)}
    before = planted.fit_planted_partition(G, 3, constraints=Constraints(fixed=fixed), effort=0)
    pair = sorted(before.communities[0] - set(fixed))[:2]
    constraints = Constraints(fixed=fixed, apart=[pair])
    after = planted.fit_planted_partition(G, 3, constraints=constraints, effort=0)
    assert [node for node in G if before.classes[node] != after.classes[node]] in (
        [pair[0]],
        [pair[1]],
    )


def test_with_every_node_known_the_answer_is_proved():
    G = nx.karate_club_graph()
    clubs = dict(G.nodes(data="club"))
    result = planted.fit_planted_partition(G, 2, constraints=Constraints(fixed=clubs))
    assert result.classes == clubs
    assert result.is_optimal


@pytest.mark.parametrize("k", [None, 3])
def test_a_community_without_a_known_node_has_no_class(k):
    fixed = Constraints(fixed={1: "a", 9: "b"})
    result = planted.fit_planted_partition(nx.ring_of_cliques(3, 8), k, constraints=fixed)
    assert list(result.classes.values()) == ["a"] * 8 + ["b"] * 8 + [None] * 8


def test_known_classes_show_structure_that_the_graph_alone_does_not():
    G, truth = blocks([300, 300], 0.013, 0.007)
    assert len(planted.sdp_communities(G)[0]) > 590
    assert classify(G, truth, 3, k=None)[1] > 0.6


def test_too_many_classes_are_left_to_the_search(monkeypatch):
    monkeypatch.setattr(classification, "MOST_BELIEFS", 100)
    result, accuracy = classify(*blocks([30] * 3, 0.5, 0.02), 30)
    assert result.solver.method != "classes"
    assert accuracy == 1


def tiny_case(seed):
    """A graph, k, its sides, and constraints that the classes `node % k` meet."""
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(6, 9)), int(rng.integers(2, 4))
    G, top_nodes = random_graph(rng, n), range(3) if seed % 4 == 0 else None
    if top_nodes:
        G.remove_edges_from([(u, v) for u, v in G.edges() if (u < 3) == (v < 3)])
        G.add_edge(0, n - 1, weight=1.5)
    for _, _, data in G.edges(data=True):
        data["weight"] *= -1.01 if seed % 3 == 0 and rng.random() < 0.4 else 1
    others = {"min_size": 2, "max_size": -(-n // k), "together": [(5 - k, 5)], "apart": [(3, 4)]}
    constraints = {name: value for name, value in others.items() if rng.random() < 0.4}
    fixed = {node: node % k for node in range(k + int(rng.integers(4)))}
    return G, k, top_nodes, constraints | {"fixed": fixed}


@pytest.mark.parametrize("seed", range(60))
def test_the_answer_is_feasible_and_its_figures_are_true(seed, expire_at):
    G, k, top_nodes, constraints = tiny_case(seed)

    def fit(**options):
        options |= {"top_nodes": top_nodes, "degree_corrected": None if seed % 5 else False}
        result = planted.fit_planted_partition(
            G, k, constraints=Constraints(**constraints), **options
        )
        model = {"penalty": result.penalty, "degree_corrected": result.degree_corrected}
        C = cost_matrix(G, top_nodes=top_nodes, **model)
        optimum = best_value(C, k, **constraints)
        assert meets(np.array([[result.labels[x] for x in sorted(G)]]), k, **constraints).all()
        assert result.objective == pytest.approx(value_of(C, result.communities), abs=1e-9)
        assert result.upper_bound >= optimum - 1e-9
        return result, optimum

    fit()
    exact, optimum = fit(method="exact")
    assert exact.objective == pytest.approx(optimum, abs=1e-9)
    assert fit(initial=exact.communities)[0].objective == pytest.approx(optimum, abs=1e-9)
    for checks in 0, 3, 15:
        expire_at(checks)
        fit(time_limit=1e6)
