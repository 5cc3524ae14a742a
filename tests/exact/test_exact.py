import networkx as nx
import numpy as np
import pytest

from nx_planted import Status, maximize_modularity
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._exact import highs, pair_program
from nx_planted._exact.partitions import solve_exactly
from nx_planted._inputs.network import read_network
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from tests.oracles import best_value, cost_matrix, random_graph


@pytest.mark.parametrize("patience", [0, 4], ids=["integer rounds", "linear rounds"])
def test_reaches_the_optimum_from_a_bad_incumbent(patience, monkeypatch):
    monkeypatch.setattr(pair_program, "PATIENCE", patience)
    rng = np.random.default_rng(patience)
    for _ in range(60):
        G, k = random_graph(rng, 8), [None, None, 2, 3, 6][rng.integers(5)]
        objective = make_objective(read_network(G, "weight", allow_directed=True), 1, True)
        incumbent = rng.permutation(8).astype(np.int32) % (k or 3)
        labels, bound, report = solve_exactly(Problem(objective, k), incumbent, Run(rng, Monitor()))
        optimum = best_value(cost_matrix(G), k)
        assert objective.value(labels) == pytest.approx(optimum, abs=1e-10)
        assert optimum - 1e-15 <= bound.value <= optimum + 1e-10
        assert report.status is Status.CONVERGED
        assert k in (None, labels.max() + 1)


def test_published_optima():
    for G, optimum in (nx.karate_club_graph(), 0.419790), (nx.les_miserables_graph(), 0.560008):
        result = maximize_modularity(G, weight=None, method="exact")
        assert result.is_optimal
        assert result.objective == pytest.approx(optimum, abs=1e-6)


def test_the_limit_is_on_components():
    G = nx.disjoint_union_all([nx.path_graph(5)] * 90)
    assert maximize_modularity(G, resolution=100, method="exact").is_optimal


@pytest.mark.parametrize("resolution", [1, 14])
def test_many_small_components_leave_the_proof_whole(resolution):
    G = nx.disjoint_union_all(
        [nx.karate_club_graph(), *[nx.path_graph(2)] * 40, *[nx.path_graph(7)] * 20]
    )
    assert maximize_modularity(G, resolution=resolution, method="exact").is_optimal


def test_merging_a_stray_leaf_never_loses_the_incumbent():
    G = nx.ring_of_cliques(3, 5)
    G.add_edge(2, 15)
    initial = [range(5), range(5, 10), range(10, 15), {15}]
    result = maximize_modularity(G, method="exact", initial=initial, time_limit=0)
    assert result.objective >= nx.community.modularity(G, initial) - 1e-12


def test_time_limit_leaves_a_valid_bound():
    G = nx.gnm_random_graph(90, 600, seed=1)
    result = maximize_modularity(G, method="exact", time_limit=2)
    assert (result.solver.status, result.is_optimal) == (Status.TIME_LIMIT, False)
    assert result.upper_bound >= maximize_modularity(G).objective


def test_nodes_without_links_are_parted_whatever_the_incumbent():
    objective = make_objective(read_network(nx.Graph([(0, 0), (1, 1), (2, 3)]), None), 1, True)
    together = np.zeros(4, np.int32)
    labels = solve_exactly(Problem(objective), together, Run(np.random.default_rng(0), Monitor()))[
        0
    ]
    assert labels[0] != labels[1]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (highs.Result(highs.Outcome.INFEASIBLE), "infeasible"),
        (highs.Result(highs.Outcome.FAILED), "failed"),
        (highs.Result(highs.Outcome.OPTIMAL, bound=-1e9), "lies below"),
    ],
)
def test_a_verdict_that_the_incumbent_refutes_is_no_proof(result, cause, monkeypatch):
    monkeypatch.setattr(highs.Model, "solve", lambda _: result)
    with pytest.raises(RuntimeError, match=cause):
        maximize_modularity(nx.karate_club_graph(), method="exact")
