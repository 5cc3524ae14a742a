"""The relaxation with triangle inequalities."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nx_planted import Status, maximize_modularity
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._fit import plan
from nx_planted._relax import admm
from nx_planted._relax.cut_pool import CutPool
from nx_planted._relax.cuts import CutRelaxation
from nx_planted._relax.stars import violated_stars
from nx_planted._relax.triangles import violated_triangles
from tests.oracles import _maximize, _packing, all_partitions, best_value, cost_matrix, random_graph
from tests.relax.tiny import poor_problem


def triangle_value(C, k=None):
    """The optimum of the talk's program with every triangle inequality, by SCS."""
    n, (pack, rows, columns) = len(C), _packing(len(C))
    each, place = sparse.eye_array(len(rows), format="csr"), np.zeros((n, n), int)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    c, i, j = np.array(
        [(c, i, j) for i, j in combinations(range(n), 2) for c in range(n) if c not in (i, j)]
    ).T
    blocks = [
        (each[place.diagonal()], 1),
        (-each, 0),
        (each[place[c, i]] + each[place[c, j]] - each[place[i, j]], 1),
        (-pack, -pack.diagonal() / (k or np.inf)),
    ]
    scale = np.abs(C).max()
    gains = C[rows, columns] * pack.diagonal() ** 2 / scale
    return scale * _maximize(gains, blocks, {"z": n, "l": len(rows) + len(c), "s": [n]})


@pytest.mark.parametrize("steps", [1, 2, 15, admm.MAX_ITERATIONS])
def test_bound_holds_from_poor_partitions_at_any_stop(steps, monkeypatch):
    monkeypatch.setattr(admm, "MAX_ITERATIONS", steps)
    rng, with_cuts = np.random.default_rng(steps), 0
    for _ in range(150):
        problem, start, C = poor_problem(rng, 7)
        cuts = CutRelaxation(problem, start, 1e-3, Run(rng, Monitor()))
        cuts.tighten(np.inf)
        assert cuts.relaxation.bound >= best_value(C, problem.k) - 1e-13
        with_cuts += any(solve and solve.dual_point() for solve in cuts.solves)
    assert with_cuts > 100


@pytest.mark.parametrize("steps", [1, 30, 200])
def test_every_partition_loses_what_the_dual_point_says(steps):
    rng, labels, active = np.random.default_rng(steps), all_partitions(7), 0
    for _ in range(60):
        problem, start, C = poor_problem(rng, 7)
        solve = CutRelaxation(problem, start, 1e-3, Run(rng, Monitor())).solves[0]
        if not solve or len(problem.pieces()) > 1:
            continue
        solve.add_stars()
        solve.tighten(1e-4, np.inf, steps)
        dual = solve.dual_point()
        feasible = labels[labels.max(axis=1) == problem.k - 1] if problem.k else labels
        Y, r = feasible[:, :, None] == feasible[:, None, :], dual.reduced_costs
        losses = (dual.slack * (Y - problem.offset) + (np.maximum(r, 0) - r * Y) / 2).sum((1, 2))
        assert ((C * Y).sum((1, 2)) - C.trace() <= dual.bound - losses + 1e-12).all()
        assert np.linalg.eigvalsh(dual.slack)[0] >= -1e-15
        active += dual.cuts.multipliers.any()
    assert active > 10


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
def test_bound_is_just_above_the_programs_optimum(tol):
    rng, tightened = np.random.default_rng(0), 0
    for seed in range(24):
        G = random_graph(rng, 10) if seed % 2 else nx.gnm_random_graph(14, 30, seed=seed)
        k = [None, 3, 4][seed % 3]
        optimum = triangle_value(cost_matrix(G), k)
        result = maximize_modularity(G, k, method="cuts", tol=tol)
        assert optimum - 1e-6 <= result.upper_bound <= optimum + tol + 1e-6
        tightened += maximize_modularity(G, k, method="admm").upper_bound > optimum + 0.005
    assert tightened > 10


@pytest.mark.parametrize("work", [0, 1e8, plan.CUTS_WORK])
@pytest.mark.parametrize("k", [None, 3])
def test_never_worse_than_admm_whatever_the_budget(work, k, monkeypatch):
    monkeypatch.setattr(plan, "CUTS_WORK", work)
    G = nx.disjoint_union(nx.les_miserables_graph(), nx.karate_club_graph())
    plain, cut = (maximize_modularity(G, k, method=method) for method in ("admm", "cuts"))
    assert plain.objective - 1e-12 <= cut.objective <= cut.upper_bound <= plain.upper_bound + 1e-15
    assert cut.solver.method == "cuts"
    assert cut.solver.status is (Status.CONVERGED if work > 1e8 else Status.ITERATION_LIMIT)


@pytest.mark.parametrize("G", [nx.karate_club_graph(), nx.cycle_graph(120)], ids=["hubs", "long"])
def test_closes_the_gap_with_an_embedding_that_keeps_the_triangles(G):
    result = maximize_modularity(G, weight=None, method="cuts")
    assert result.solver.status is Status.CONVERGED
    assert result.upper_bound - result.objective < 1e-3
    Y = result.embedding @ result.embedding.T
    assert Y.diagonal() == pytest.approx(1)
    assert (Y[:, :, None] + Y[:, None, :] - Y).max() < 1.05


@pytest.mark.parametrize("calls", [1, 2, 12, 40])
def test_time_that_runs_out_among_the_cuts_leaves_a_bound(calls, monkeypatch):
    proceed, stages = Monitor.proceed, []

    def run_out(monitor, stage):
        stages.append(stage)
        if stages.count("cuts") == calls:
            monitor.cancel()
        return proceed(monitor, stage)

    G = nx.les_miserables_graph()
    plain = maximize_modularity(G, weight=None, method="admm")
    monkeypatch.setattr(Monitor, "proceed", run_out)
    result = maximize_modularity(G, weight=None, method="cuts")
    assert result.solver.status is Status.TIME_LIMIT
    assert 0.560008 <= result.upper_bound <= plain.upper_bound


def random_symmetric(rng, n):
    y = np.triu(rng.random((n, n)) ** 2, 1)
    return y + y.T + np.eye(n)


def test_finds_the_worst_triangle_of_each_pair():
    run = Run(np.random.default_rng(0), Monitor())
    y = random_symmetric(run.rng, 30)
    triangles, violations = violated_triangles(y, y > 0.5, 1e-3, run)
    worst = np.triu((y[:, :, None] + y[:, None, :] - y - 1).max(axis=0), 1)
    c, i, j = triangles.T
    assert len(triangles) == np.count_nonzero(worst > 1e-3) > 0
    assert violations == pytest.approx(worst[i, j], abs=1e-6)
    assert violations == pytest.approx(y[c, i] + y[c, j] - y[i, j] - 1, abs=1e-6)


def test_stars_are_violated_by_the_point_and_by_no_partition():
    run, labels = Run(np.random.default_rng(0), Monitor()), all_partitions(7)
    y = random_symmetric(run.rng, 7) / 10 + 0.9 * np.eye(7)
    y[0, 1:] = y[1:, 0] = 0.5
    stars = violated_stars(y, 5, 0.01, run)
    assert (stars[:, 3] >= 0).any()
    for star in stars:
        row = CutPool(star[None], np.ones(1)).prices(7) / 2
        assert (row * y).sum() > 1.01
        assert (row * (labels[:, :, None] == labels[:, None, :])).sum((1, 2)).max() == 1
