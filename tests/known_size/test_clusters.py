import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from nx_planted import (
    InvalidInputError,
    Status,
    dense_subgraph,
    fit_planted_clusters,
    misclassified,
    planted_cluster_graph,
    planted_clusters,
)
from nx_planted._core import monitor
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._known_size import likelihood, methods, rounding, spectral
from nx_planted._known_size.likelihood import solve_likelihood
from nx_planted._known_size.plan import METHODS
from nx_planted._known_size.sized_problem import SizedProblem
from nx_planted._problem.bound import Bound
from tests.oracles import best_clusters, known_size_value, tiny_graphs, value_of


def links_of(G):
    A = nx.to_numpy_array(G, nodelist=sorted(G))
    return A - np.diag(A.diagonal())


@settings(max_examples=250)
@given(tiny_graphs((nx.Graph, nx.MultiGraph), 8), st.sampled_from(METHODS), st.data())
def test_bound_and_objective_enclose_the_optimum(G, method, data):
    size = data.draw(st.integers(1, len(G)))
    count, A = data.draw(st.integers(1, len(G) // size)), links_of(G)
    result, optimum = (
        fit_planted_clusters(G, count, size, method=method),
        best_clusters(A, count, size),
    )
    assert [len(cluster) for cluster in result.clusters] == [size] * count
    assert len(set().union(*result.clusters)) == count * size
    assert result.objective == pytest.approx(value_of(A, result.clusters) / 2)
    assert result.upper_bound >= optimum * (1 - 1e-10)
    assert result.is_optimal or method != "mle"
    assert not result.is_optimal or result.objective == pytest.approx(optimum)


@pytest.mark.parametrize(("count", "size"), [(1, 4), (2, 3), (3, 3), (2, 5), (4, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_exact_search_from_a_bad_incumbent_matches_enumeration(count, size, seed):
    G = nx.gnp_random_graph(10, 0.4, seed)
    problem = SizedProblem(read_network(G, None), count, size)
    incumbent = np.r_[np.arange(count).repeat(size), [-1] * (10 - count * size)].astype(np.int32)
    labels, bound, _ = solve_likelihood(
        problem, incumbent, Run(np.random.default_rng(0), Monitor())
    )
    assert problem.value(labels) == 2 * best_clusters(links_of(G), count, size) <= bound.value


@pytest.mark.parametrize("method", ["sdp", "nuclear"])
@pytest.mark.parametrize(("count", "size"), [(1, 7), (2, 5), (3, 6)])
def test_convex_programs_match_scs_on_the_whole_program(method, count, size):
    G, rng = nx.gnp_random_graph(18, 0.4, seed=1), np.random.default_rng(0)
    # Uneven weights keep a proof from stopping the solver short of the relaxation's optimum.
    nx.set_edge_attributes(G, {edge: rng.uniform(0.9, 1) for edge in G.edges}, "weight")
    expected = known_size_value(links_of(G), count, size, method == "nuclear")
    problem = SizedProblem(read_network(G, "weight"), count, size)
    start = spectral.by_spectrum(problem, None, run := Run(rng, Monitor()))
    bound = methods.solve_convex(problem, method, start, 1e-4, run)[1].value * problem.unit / 2
    assert expected * (1 - 1e-6) <= bound <= expected * (1 + 1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "size"), [(1, 25), (3, 20)])
@pytest.mark.parametrize("known", [{}, {"p": 0.95, "q": 0.03}])
def test_every_method_recovers_clear_clusters(method, count, size, known):
    G = planted_cluster_graph(75, count, size, 0.95, 0.03, seed=1)
    result = fit_planted_clusters(G, count, size, method=method, **known)
    assert misclassified(G.graph["partition"][:count], result.clusters) == 0
    assert result.is_optimal or method in ("counting", "spectral")
    assert f"{count} of {size} nodes" in repr(result)


def test_planted_clique_below_the_spectral_barrier():
    G = planted_cluster_graph(500, 1, 21, 1, 0.5, seed=1)
    assert dense_subgraph(G, 21) == G.graph["partition"][0]


@pytest.mark.parametrize("count", [1, 3])
def test_small_groups_in_a_large_sparse_graph(count):
    G = planted_cluster_graph(1500, count, 15, 0.9, 0.004, seed=1)
    assert misclassified(G.graph["partition"][:count], planted_clusters(G, count, 15)) == 0


@pytest.mark.parametrize("method", METHODS)
def test_no_time_still_gives_clusters_and_a_valid_bound(method):
    G = nx.gnp_random_graph(12, 0.4, seed=1)
    result = fit_planted_clusters(G, 2, 4, method=method, time_limit=0)
    assert result.solver.status is Status.TIME_LIMIT
    assert [len(cluster) for cluster in result.clusters] == [4, 4]
    assert result.upper_bound >= best_clusters(links_of(G), 2, 4)


@pytest.mark.parametrize("method", METHODS[1:])
def test_too_large_is_refused(method):
    with pytest.raises(InvalidInputError, match=r"GB of memory.*Use method='auto'"):
        planted_clusters(sparse.eye_array(100_000), 1000, 50, method=method)


def test_a_heavy_loop_changes_nothing():
    G = nx.gnp_random_graph(40, 0.3, seed=1)
    expected = fit_planted_clusters(G, 1, 8)
    G.add_edge(0, 0, weight=1e14)
    result = fit_planted_clusters(G, 1, 8)
    assert (result.objective, result.is_optimal) == (expected.objective, expected.is_optimal)


def test_null_graph_has_no_clusters():
    assert planted_clusters(nx.Graph(), 2, 3) == []
    assert dense_subgraph(nx.Graph(), 3) == set()


def test_sizes_must_fit():
    with pytest.raises(InvalidInputError, match="do not fit"):
        planted_clusters(nx.path_graph(5), 2, 3)
    with pytest.raises(InvalidInputError, match=r"^size"):
        dense_subgraph(nx.path_graph(5), 0)


def uneven_graph():
    """Neither the degrees nor the convex programs prove its best two clusters of four."""
    G, rng = nx.gnp_random_graph(11, 0.5, seed=2), np.random.default_rng(0)
    nx.set_edge_attributes(G, {edge: rng.uniform(0.5, 1) for edge in G.edges}, "weight")
    return G


@pytest.mark.parametrize("method", METHODS)
def test_a_bound_from_degrees_that_is_too_low_raises(method, monkeypatch):
    monkeypatch.setattr(SizedProblem, "degree_bound", Bound(1.0))
    with pytest.raises(RuntimeError, match="lies below"):
        fit_planted_clusters(uneven_graph(), 2, 4, method=method)


@pytest.mark.parametrize("method", ["auto", "sdp", "nuclear", "mle"])
def test_a_convex_bound_that_is_too_low_raises(method, monkeypatch):
    solve_convex = methods.solve_convex

    def lowered(*arguments):
        labels, bound, *rest = solve_convex(*arguments)
        return labels, Bound(bound.value / 10), *rest

    monkeypatch.setattr(methods, "solve_convex", lowered)
    with pytest.raises(RuntimeError, match="lies below"):
        fit_planted_clusters(uneven_graph(), 2, 4, method=method)


def test_an_exact_bound_that_is_too_low_raises(monkeypatch):
    monkeypatch.setattr(likelihood.BranchAndCut, "bound", 1.0)
    with pytest.raises(RuntimeError, match="lies below"):
        fit_planted_clusters(uneven_graph(), 2, 4, method="mle")


@pytest.mark.parametrize("method", METHODS)
def test_the_report_names_what_ran(method):
    for G in nx.Graph(), nx.empty_graph(9):
        assert fit_planted_clusters(G, 2, 4, method=method).solver.method == "none"
    report = fit_planted_clusters(nx.ring_of_cliques(3, 4), 2, 4, method=method).solver
    ran = {"auto": "search", "mle": "search", "sdp": "admm", "nuclear": "admm"}.get(method, method)
    assert report.method == ran
    assert report.iterations > 0


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_time_may_run_out_at_any_check(method, count, monkeypatch):
    # Even this small graph takes the paths of a large one.
    monkeypatch.setattr(spectral, "DENSE_NODES", 0)
    monkeypatch.setattr(rounding, "ASSURED_WORK", 0)
    G = uneven_graph()
    A, optimum = links_of(G), best_clusters(links_of(G), count, 4)
    for checks in itertools.count():
        clock = itertools.chain([0.0] * (checks + 1), itertools.repeat(1e6))
        monkeypatch.setattr(monitor, "perf_counter", clock.__next__)
        result = fit_planted_clusters(G, count, 4, method=method, tol=0.01, time_limit=1e3)
        assert [len(cluster) for cluster in result.clusters] == [4] * count
        assert result.objective == pytest.approx(value_of(A, result.clusters) / 2)
        assert result.upper_bound >= optimum * (1 - 1e-10)
        if result.solver.status is not Status.TIME_LIMIT:
            break


def test_rounding_looks_at_the_clock(monkeypatch):
    monkeypatch.setattr(rounding, "ASSURED_WORK", 0)
    problem, reads = SizedProblem(read_network(nx.path_graph(100), None), 40, 2), []

    def affinity(nodes):
        reads.append(nodes)
        return problem.degrees

    labels = rounding.round_greedily(problem, affinity, problem.degrees, 1, Monitor(0))
    assert len(reads) == 2
    assert np.bincount(labels + 1).tolist() == [20, *[2] * 40]


@pytest.mark.parametrize("restart_work", [spectral.RESTART_WORK, 1e4], ids=["at once", "batches"])
@pytest.mark.parametrize("make", [nx.caveman_graph, nx.ring_of_cliques])
def test_spectral_method_finds_every_copy_of_an_eigenvalue(make, restart_work, monkeypatch):
    monkeypatch.setattr(spectral, "RESTART_WORK", restart_work)
    G = nx.disjoint_union(make(30, 8), nx.random_regular_graph(3, 400, seed=1))
    found = planted_clusters(G, 30, 8, method="spectral")
    assert found == [set(range(first, first + 8)) for first in range(0, 240, 8)]


@pytest.mark.parametrize("make", [nx.star_graph, nx.complete_graph, nx.cycle_graph])
@pytest.mark.parametrize("count", [1, 5, 60])
def test_spectral_method_repeats_on_degenerate_spectra(make, count):
    first, second = (planted_clusters(make(120), count, 2, method="spectral") for _ in range(2))
    assert first == second


@pytest.mark.parametrize("seed", [1, 2])
def test_eigenvalues_that_crowd_the_threshold_do_not_stall_the_proof(seed):
    G = planted_cluster_graph(200, 4, 40, 0.7, 0.15, seed=seed)
    result = fit_planted_clusters(G, 4, 40, method="sdp")
    planted = sum(G.subgraph(nodes).size() for nodes in G.graph["partition"][:4])
    assert result.upper_bound >= result.objective >= planted
    assert result.solver.iterations < 500
