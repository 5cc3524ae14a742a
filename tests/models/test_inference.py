import itertools
import pickle
import threading
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from benchmarks import uncertainty
from benchmarks.synthetic import (
    as_labels,
    belief_propagation,
    densities_at,
    matched,
    overlap,
    planted_array,
)
from nx_planted import (
    InvalidInputError,
    community_test,
    inference,
    membership_probabilities,
    planted_cluster_graph,
    sdp_communities,
)
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._models import bethe, null_graphs
from nx_planted._models.significance import Sample


@pytest.mark.parametrize("dense_share", [0, 16], ids=["scan", "table"])
def test_rewiring_is_uniform_over_the_graphs_with_these_degrees(dense_share, monkeypatch):
    monkeypatch.setattr(null_graphs, "DENSE_SHARE", dense_share)
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    wiring, rng = null_graphs.Wiring.of(read_network(triangles, None)), np.random.default_rng(0)
    seen = Counter()
    for _ in range(1400):
        wiring = null_graphs.rewired(wiring, Run(rng, Monitor()))
        edges = wiring.edges
        seen[frozenset(zip(edges.first.tolist(), edges.second.tolist(), strict=True))] += 1
    assert len(seen) == 70  # 60 hexagons and 10 pairs of triangles
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize("null", ["degrees", "erdos_renyi"])
def test_pvalues_are_uniform_under_the_null(null):
    graphs = (nx.gnm_random_graph(30, 60, seed) for seed in range(100))
    pvalues = Counter(
        community_test(G, null=null, trials=4, seed=i).pvalue for i, G in enumerate(graphs)
    )
    assert sorted(pvalues) == [0.2, 0.4, 0.6, 0.8, 1.0]
    assert stats.chisquare(list(pvalues.values())).pvalue > 0.001


def test_structure_is_found_in_edges_or_in_weights_by_any_number_of_workers():
    G = planted_cluster_graph(80, 2, 40, 0.3, 0.08, seed=1)
    weighted = nx.complete_graph(80)
    nx.set_edge_attributes(weighted, dict.fromkeys(G.edges, 3), "weight")
    assert community_test(G, trials=19).pvalue == community_test(weighted, trials=19).pvalue == 0.05
    null = nx.gnm_random_graph(50, 150, seed=1)
    assert community_test(null, trials=29, n_jobs=2) == community_test(null, trials=29)


def test_nothing_to_test():
    assert community_test(nx.empty_graph(3)) == (0, 1)
    assert community_test(nx.path_graph(2), trials=3).pvalue == 1


def test_result_is_a_pair_that_knows_its_trials():
    result = community_test(nx.ring_of_cliques(5, 5), trials=9)
    statistic, pvalue = result
    assert repr(result) == f"Significance(statistic={statistic}, pvalue={pvalue}, trials=9)"
    assert pickle.loads(pickle.dumps(result)).trials == result.trials == 9


def test_unfinished_test_is_no_verdict(expire_at):
    G, finished = uncertainty.counts(np.random.default_rng(0), 20, 1, 3), set()
    whole = community_test(G, trials=2)
    for checks in range(0, 900, 7):
        expire_at(checks)
        result = community_test(G, trials=2, time_limit=1)
        assert np.isnan(result.pvalue) == (result.trials == 0)
        assert result.statistic == whole.statistic or np.isnan(result).all()
        finished.add(result.trials)
    assert finished == {0, 1, 2}


def test_threads_end_with_an_interrupted_test(monkeypatch):
    statistics, calls = Sample.statistics, itertools.count()

    def interrupted(sample, run):
        if threading.current_thread() is threading.main_thread() and next(calls) == 3:
            raise KeyboardInterrupt
        return statistics(sample, run)

    monkeypatch.setattr(Sample, "statistics", interrupted)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        community_test(nx.ring_of_cliques(5, 5), trials=10**9, n_jobs=3)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    "name",
    [
        "products, complete",
        "products, degree 12",
        "counts, very uneven",
        "counts, sparse",
        "bipartite, 15 and 200",
        "bipartite counts",
        "arcs, uneven degrees",
        "arcs, half returned",
        "arcs, product weights",
    ],
)
def test_level_holds_without_groups(name):
    graphs = (uncertainty.WITHOUT_GROUPS[name](np.random.default_rng(i)) for i in range(20))
    pvalues = [community_test(G, trials=4, seed=i).pvalue for i, G in enumerate(graphs)]
    assert 0.42 < np.mean(pvalues) < 0.82  # uniform ones have the mean 0.6


@pytest.mark.parametrize(
    "name", ["products, complete", "sectors and a market factor", "bipartite", "arcs"]
)
def test_groups_are_seen_beside_uneven_strengths(name):
    G = uncertainty.WITH_GROUPS[name](np.random.default_rng(0))
    assert community_test(G, trials=19).pvalue == 0.05


def test_exact_products_leave_nothing_to_test():
    G = uncertainty.products(np.random.default_rng(0), 60, 2, degree=8, noise=0)
    assert community_test(G, trials=9) == community_test(G, trials=9, weight=None)


def test_rewiring_keeps_each_kind_of_degree_and_the_sides():
    def degrees(wiring):
        edges, turned = wiring.edges, np.array([0, 2, 1, 3])[wiring.arcs]
        return Counter(
            zip(np.r_[edges.first, edges.second], np.r_[wiring.arcs, turned], strict=True)
        )

    G = nx.bipartite.random_graph(8, 30, 0.3, seed=0, directed=True)
    wiring = null_graphs.Wiring.of(read_network(G, None, allow_directed=True))
    run = Run(np.random.default_rng(0), Monitor())
    swapped, uniform = null_graphs.rewired(wiring, run), null_graphs.erdos_renyi(wiring, run)
    assert degrees(swapped) == degrees(wiring)
    assert (swapped.edges.second != wiring.edges.second).any()
    for edges in swapped.edges, uniform.edges:
        assert edges.first.max() < 8 <= edges.second.min()


@pytest.mark.parametrize("k", [1, 3, 7])
def test_count_matches_the_bethe_hessians_negative_eigenvalues(k):
    G = planted_cluster_graph(40 * k, k, 40, 0.4, 0.02, seed=1)
    degrees = np.array([degree for _, degree in G.degree])
    hessian = nx.bethe_hessian_matrix(G, np.sqrt(degrees @ degrees / degrees.sum() - 1)).toarray()
    count = bethe.count_communities(
        read_network(G, None).links, None, Run(np.random.default_rng(0), Monitor())
    )
    assert count == (np.linalg.eigvalsh(hessian) < 0).sum() == k


def test_posteriors_match_belief_propagation_with_the_true_parameters():
    p, q = densities_at(1500, 2, 6, 2.5)
    adjacency, truth = planted_array(1500, 2, p, q, seed=1)
    found = sdp_communities(adjacency, 2, method="lowrank")
    chances = np.array(list(membership_probabilities(adjacency, found).values()))
    expected = belief_propagation(adjacency, truth, p, q)
    assert overlap(as_labels(found, range(1500)), truth) > 0.97 * overlap(
        expected.argmax(axis=1), truth
    )
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.abs(chances.max(axis=1) - expected.max(axis=1)).mean() < 0.02
    assert overlap(chances.argmax(axis=1), truth) > 0.97 * overlap(expected.argmax(axis=1), truth)


@pytest.mark.parametrize("corrected", [None, True])
def test_weights_correct_a_wrong_label_and_columns_keep_their_order(corrected):
    G = nx.complete_graph(20)
    nx.set_edge_attributes(G, {(u, v): 1 + (u % 2 == v % 2) for u, v in G.edges}, "weight")
    given = [{0, *range(1, 20, 2)}, set(range(2, 20, 2))]
    chances = membership_probabilities(G, given, degree_corrected=corrected)
    assert all(chances[node][1 - node % 2] > 0.99 for node in G)


def chances_of(G, communities, **options):
    return np.array(list(membership_probabilities(G, communities, **options).values()))


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("snr", [0, 0.5])
def test_a_partition_of_noise_is_not_believed(snr, corrected):
    confidence = []
    for seed in range(5):
        G = planted_array(1000, 2, *densities_at(1000, 2, 5, snr), seed)[0]
        found = sdp_communities(G, 2, method="lowrank")
        confidence.append(chances_of(G, found, degree_corrected=corrected).max(axis=1).mean())
    assert np.mean(confidence) < 0.54


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.7, 0.3)])
def test_too_many_communities_are_merged(shares):
    G, truth = uncertainty.planted(np.random.default_rng(0), 600, shares, 6, 3)
    chances = chances_of(G, nx.community.louvain_communities(nx.Graph(G), seed=0))
    right = matched(chances.argmax(axis=1), truth).mean()
    assert right > 0.9
    assert chances.max(axis=1).mean() == pytest.approx(right, abs=0.03)
    assert chances.sum(axis=1) == pytest.approx(1)


def test_heavy_nodes_are_no_community():
    G = uncertainty.products(np.random.default_rng(0), 60, 1)
    light, heavy = np.argsort(G.sum(axis=1)).reshape(2, 30).tolist()
    assert chances_of(G, [light, heavy]).max(axis=1).mean() < 0.6


def test_returned_arcs_are_no_second_witness():
    G, halves = nx.planted_partition_graph(2, 50, 0.15, 0.03, seed=0), [range(50), range(50, 100)]
    assert (chances_of(G.to_directed(), halves) == chances_of(G, halves)).all()


def test_probabilities_sum_to_one_whenever_time_runs_out(expire_at):
    G = nx.gnm_random_graph(60, 150, seed=0)
    for checks in *range(40), *range(40, 900, 37):
        expire_at(checks)
        chances = chances_of(G, [range(i, 60, 5) for i in range(5)], time_limit=1)
        assert chances.sum(axis=1) == pytest.approx(1)


def test_without_evidence_the_posterior_is_the_prior():
    assert membership_probabilities(nx.Graph(), []) == {}
    assert membership_probabilities(nx.empty_graph(4), [{0}, {1, 2, 3}])[2].tolist() == [0.25, 0.75]
    assert membership_probabilities(nx.path_graph(3), [range(3)])[0].tolist() == [1]


def test_bad_communities(monkeypatch):
    with pytest.raises(InvalidInputError, match="lacks node 2"):
        membership_probabilities(nx.path_graph(3), [{0, 1}])
    for communities in [set(), {0, 1, 2}], [{0, 1, 2}, set()]:
        with pytest.raises(InvalidInputError, match="empty set"):
            membership_probabilities(nx.path_graph(3), communities)
    monkeypatch.setattr(inference, "MAX_BELIEF_BYTES", 10)
    with pytest.raises(InvalidInputError, match="GB of memory"):
        membership_probabilities(nx.path_graph(3), [{0, 1}, {2}])
