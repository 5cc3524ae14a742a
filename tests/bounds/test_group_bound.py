import itertools
import math

import networkx as nx
import numpy as np
import pytest
import scs
from scipy import sparse

from nx_planted import (
    InvalidInputError,
    Status,
    fit_planted_partition,
    maximize_modularity,
    modularity_sdp_communities,
    sdp_communities,
)
from nx_planted._bounds import certificate
from nx_planted._bounds.group_dual import GroupCost, GroupDual
from nx_planted._core import monitor
from nx_planted._core.labels import count_of, renumber
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from nx_planted._relax import group_rows
from nx_planted._relax.group_program import GroupBudget, solve_over_groups
from nx_planted._search.groups import fine_groups
from tests.oracles import best_value, cost_matrix, random_graph, relaxation_value

CLUSTERED = nx.powerlaw_cluster_graph(400, 2, 0.8, seed=1)


def problem_of(G, k=None, resolution=1, corrected=True):
    network = read_network(G, "weight", allow_directed=True)
    return Problem(make_objective(network, resolution, corrected), k)


def random_labels(rng, n, count):
    return renumber(rng.integers(count, size=n))[0]


def proved(dual, rng):
    prover = certificate.Prover(certificate.LanczosSteps(0, 0), Run(rng, monitor.Monitor()))
    return prover.bound_from(dual, 100, math.inf).value


def solved(problem, groups, sweeps, rng):
    """The dual point after some sweeps from a random partition."""
    run, labels = Run(rng, monitor.Monitor()), random_labels(rng, len(problem), 3)
    solver = group_rows.GroupRows(GroupCost.of(problem), labels, groups, 16, run)
    if sweeps > 2:
        solve_over_groups(solver, GroupBudget(0, 16, sweeps, 0, 0), math.inf, run.monitor)
    else:
        for _ in range(sweeps):
            solver.sweep()
    return solver.dual()


def program_value(C, penalty, groups, k):
    """By SCS: max <C, Y> with unit diagonal, Y - J / k PSD, and penalty * Y >= 0 over groups."""
    i, j = np.triu_indices(len(C))
    copies, members = np.where(i == j, 1.0, 2.0), np.eye(count_of(groups))[groups].T
    sums = np.array(
        [
            (penalty * (np.outer(a, b) + np.outer(b, a)))[i, j] * copies
            for a, b in itertools.combinations_with_replacement(members, 2)
        ]
    )
    sums /= sums.sum(axis=1, keepdims=True) + 1e-100
    matrix = np.vstack([np.eye(len(i))[i == j], -sums, -np.diag(copies**0.5)])
    limits = np.concatenate([np.ones(len(C)), np.zeros(len(sums)), -(copies**0.5) / (k or np.inf)])
    data = {"A": sparse.csc_matrix(matrix), "b": limits, "c": -C[i, j] * copies}
    cone = {"z": len(C), "l": len(sums), "s": [len(C)]}
    info = scs.solve(data, cone, eps_abs=1e-7, eps_rel=1e-7, verbose=False)["info"]
    assert info["status"] == "solved"
    return -info["pobj"]


@pytest.mark.parametrize(("graphs", "dense_nodes"), [(500, 150), (60, 0)], ids=["dense", "lanczos"])
def test_bound_is_at_least_the_optimum_at_any_stop(graphs, dense_nodes, monkeypatch):
    monkeypatch.setattr(certificate, "DENSE_NODES", dense_nodes)
    rng = np.random.default_rng(0)
    for _ in range(graphs):
        n, resolution = int(rng.integers(3, 8)), rng.choice([0, 0.3, 1, 5])
        G, corrected = random_graph(rng, n), rng.random() < 0.5
        k = int(rng.integers(2, n)) if rng.random() < 0.5 else None
        problem, groups = problem_of(G, k, resolution, corrected), random_labels(rng, n, 4)
        optimum = best_value(cost_matrix(G, resolution, None, corrected), k)
        for sweeps in rng.integers(3), 30:
            assert optimum - 1e-12 <= proved(solved(problem, groups, sweeps, rng), rng) < math.inf
        y, kept = rng.normal(0, 0.1, n), rng.normal(1, 3, (count_of(groups),) * 2)
        y[0], kept[0, -1] = rng.choice([0, np.nan, np.inf, -np.inf], 2)
        links = rng.normal(size=len(problem.objective.data))
        dual = GroupDual(GroupCost.of(problem), y, groups, kept, links)
        assert proved(dual, rng) >= optimum - 1e-12


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("k", [None, 3])
def test_negative_links_get_the_whole_relaxation(seed, k):
    rng, G = np.random.default_rng(seed), nx.complete_graph(14)
    nx.set_edge_attributes(G, {edge: rng.normal() for edge in G.edges}, "weight")
    problem = Problem(make_objective(read_network(G, "weight", allow_signed=True), 0, False), k)
    # On a complete graph only the negative links need Y >= 0 much, so this is a close ceiling.
    optimum = relaxation_value(cost_matrix(G, 0), k)
    bound = proved(solved(problem, np.zeros(14, np.int32), 900, rng), rng)
    assert optimum - 1e-5 <= bound <= optimum + 5e-3


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("k", [None, 3])
def test_bound_is_just_above_scs_on_its_own_program(seed, k):
    rng, corrected = np.random.default_rng(seed), seed % 2 == 0
    G = nx.gnm_random_graph(14, 30, seed=seed, directed=seed % 4 > 1)
    C, groups = cost_matrix(G, 1, None, corrected), random_labels(rng, 14, 8)
    optimum = program_value(C, cost_matrix(G, 0) - C, groups, k)
    bound = proved(solved(problem_of(G, k, 1, corrected), groups, 900, rng), rng)
    assert optimum - 1e-5 <= bound <= optimum + 2e-3


def test_a_small_graph_gets_the_whole_relaxation():
    G = nx.Graph(nx.karate_club_graph().edges)
    bounds = [maximize_modularity(G, method="lowrank", seed=s).upper_bound for s in range(5)]
    optimum = relaxation_value(cost_matrix(G))
    assert min(bounds) >= optimum - 1e-6
    assert np.median(bounds) < optimum + 5e-3


def test_batches_may_end_inside_a_group(monkeypatch):
    whole = maximize_modularity(CLUSTERED, 2, method="lowrank").upper_bound
    monkeypatch.setattr(group_rows, "BATCH_SIZE", 1000)
    cut = maximize_modularity(CLUSTERED, 2, method="lowrank").upper_bound
    assert cut == pytest.approx(whole, abs=1e-3)


@pytest.mark.parametrize(
    "G", [CLUSTERED, nx.star_graph(400), nx.gnm_random_graph(900, 300, seed=1)]
)
@pytest.mark.parametrize("communities", [1, 300])
def test_groups_are_never_too_many(G, communities):
    run = Run(np.random.default_rng(0), monitor.Monitor())
    labels = random_labels(run.rng, len(G), communities)
    groups = fine_groups(problem_of(G).objective, labels, 40, run)
    assert 10 <= count_of(groups) <= 42
    assert np.bincount(groups).all()


@pytest.mark.parametrize("k", [None, 5])
def test_effort_tightens_the_bound_and_repeats(k):
    results = [maximize_modularity(CLUSTERED, k, method="lowrank", effort=x) for x in (0, 1, 8, 8)]
    assert results[0].gap > results[1].gap > results[2].gap == results[3].gap


@pytest.mark.parametrize("k", [None, 5])
def test_embedding_is_worth_about_the_bound(k):
    cost, excesses = cost_matrix(CLUSTERED), []
    for seed in range(5):
        result = maximize_modularity(CLUSTERED, k, method="lowrank", seed=seed)
        rows = result.embedding
        assert np.vecdot(rows, rows) == pytest.approx(1, abs=1e-5)
        excesses.append(result.upper_bound - np.vdot(cost, rows @ rows.T))
    assert np.abs(excesses).mean() < 0.02


@pytest.mark.parametrize("effort", [0, 0.05, 2])
def test_sets_agree_at_any_effort_and_do_not_pay(effort, monkeypatch):
    result = maximize_modularity(CLUSTERED, effort=effort)
    monkeypatch.delattr(group_rows.GroupRows, "sweep")
    assert modularity_sdp_communities(CLUSTERED, effort=effort) == result.communities


@pytest.mark.parametrize("ticks", [0, 300, 1000, 5000])
def test_infinite_effort_leaves_time_for_the_eigenvalue(ticks, monkeypatch):
    default = maximize_modularity(CLUSTERED, method="lowrank")
    monkeypatch.setattr(monitor, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(monitor, "_loading", (0.0, math.inf))
    result = maximize_modularity(CLUSTERED, method="lowrank", effort=math.inf, time_limit=ticks)
    assert result.solver.status is Status.TIME_LIMIT
    assert default.objective <= result.upper_bound < (default.upper_bound if ticks > 1000 else 1)


@pytest.mark.parametrize("resolution", [0, 1e-60, 1e60])
def test_extreme_penalties_and_weights(resolution):
    G = CLUSTERED.copy()
    G.add_weighted_edges_from([(0, 400, 1e-80), (1, 2, 1e9)])
    result = maximize_modularity(G, 3, resolution=resolution, method="lowrank")
    assert math.isfinite(result.gap)
    assert np.isfinite(result.embedding).all()


@pytest.mark.parametrize("effort", [-1, math.nan, math.inf, "2", None, True])
@pytest.mark.parametrize("function", [sdp_communities, fit_planted_partition])
def test_bad_effort_is_refused(function, effort):
    with pytest.raises(InvalidInputError, match=r"^effort"):
        function(CLUSTERED, effort=effort)
