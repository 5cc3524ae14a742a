import math
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from nx_planted import Status, maximize_modularity
from nx_planted._core.monitor import Monitor
from nx_planted._relax import admm, diagonal, partition_program
from nx_planted._relax.boxes import UnitDiagonal
from nx_planted._relax.diagonal import DiagonalFeedback
from nx_planted._relax.program import measure
from nx_planted._relax.spectral_sets import PsdCone
from nx_planted._relax.stopping import DRIFT_HORIZON, StoppingRule
from tests.oracles import cost_matrix, relaxation_value


def fresh(n):
    """A program for modularity, and a state at the singletons."""
    cost = cost_matrix(nx.powerlaw_cluster_graph(n, 3, 0.5, seed=1))
    cone = PsdCone(np.ones((n, 1)), np.random.default_rng(0))
    program = admm.Program(n * cost, cone, UnitDiagonal(np.ones(n), 0.0), n, 0.0)
    state = admm.State.at(program, np.eye(n), 0.1)
    state.feedback = DiagonalFeedback(n)
    return program, state


def solved(G, k=None, tol=1e-4, seed=0):
    result = maximize_modularity(G, k, method="admm", tol=tol, refine=False, seed=seed)
    assert result.solver.status is Status.CONVERGED
    return result


@pytest.mark.parametrize("n", [20, 70])
@pytest.mark.parametrize("steps", [7, 10])
def test_a_resumed_solve_goes_on_where_it_was(n, steps, monkeypatch):
    program, straight = fresh(n)
    expected = admm.resume(program, straight, 1e-3, Monitor())
    assert expected.report.iterations > 4 * steps
    assert straight.rho != 0.1

    program, state = fresh(n)
    with monkeypatch.context() as patch:
        patch.setattr(admm, "MAX_ITERATIONS", steps)
        for _ in range(3):
            stopped = admm.resume(program, state, 1e-3, Monitor())
            assert stopped.report.status is Status.ITERATION_LIMIT
    assert admm.resume(program, state, 1e-3, Monitor(0)).report.status is Status.TIME_LIMIT
    resumed = admm.resume(program, state, 1e-3, Monitor())
    assert (resumed.bound, resumed.report) == (expected.bound, expected.report)
    assert np.array_equal(state.unboxed, straight.unboxed)


def test_a_solve_resumes_with_another_cost():
    program, state = fresh(20)
    admm.resume(program, state, 1e-4, Monitor())
    program = replace(program, cost=program.cost - 0.02, attained=-math.inf)
    state.rule = admm.StoppingRule()  # its values belong to the old cost
    solution = admm.resume(program, state, 1e-4, Monitor())
    assert solution.report.status is Status.CONVERGED
    assert solution.bound == pytest.approx(relaxation_value(program.cost, None), abs=2e-4)


def test_measures_follow_their_formulas():
    program, state = fresh(70)
    unprojected = np.empty((70, 70))
    for _ in range(12):
        point = admm.step(program, state, unprojected)
    X, Z, U = point.left @ point.right.T, state.boxed, state.unboxed - state.boxed
    S = state.rho * (X - unprojected)
    W, norm = program.cost + S, np.linalg.norm
    measures = measure(program, point, unprojected, Z, state.unboxed, state.rho)
    assert measures.slack == pytest.approx(S)
    assert measures.value == pytest.approx(np.vdot(W, Z) - np.vdot(S, X))
    assert measures.primal == pytest.approx(norm(X - Z) / norm(Z))
    assert measures.dual == pytest.approx(norm(state.rho * U - W) / norm(W))


def test_feedback_on_the_diagonal_reaches_the_same_optimum_sooner(monkeypatch):
    G = nx.random_geometric_graph(70, 0.3, seed=1)
    optimum, damped = relaxation_value(cost_matrix(G), None), solved(G)
    monkeypatch.setattr(diagonal, "FIRST_GAIN", 0.0)
    plain = solved(G)
    for result in damped, plain:
        assert optimum - 1e-6 <= result.upper_bound <= optimum + 1e-4
    assert damped.solver.iterations < plain.solver.iterations


def test_feedback_that_is_too_strong_weakens_itself(monkeypatch):
    G = nx.random_geometric_graph(70, 0.3, seed=1)
    expected = solved(G)
    monkeypatch.setattr(diagonal, "FIRST_GAIN", 4 * diagonal.FIRST_GAIN)
    result = solved(G)
    assert result.upper_bound == pytest.approx(expected.upper_bound, abs=1e-4)
    assert result.solver.iterations < 5 * expected.solver.iterations


def test_failed_proofs_lead_to_the_eigenvectors_that_tracking_missed(monkeypatch):
    parts = [nx.gnm_random_graph(60, 150, seed=seed) for seed in range(3)]
    G = nx.disjoint_union_all([*parts, nx.empty_graph(10)])  # the block does not reach these ten
    looked = [solved(G, 4, 1e-3, seed) for seed in range(3)]
    monkeypatch.setattr(PsdCone, "look_for_misses", lambda _: None)
    blind = [solved(G, 4, 1e-3, seed) for seed in range(3)]
    assert looked[0].upper_bound == pytest.approx(blind[0].upper_bound, abs=1e-3)
    assert sum(r.solver.iterations for r in looked) < sum(r.solver.iterations for r in blind)


def test_a_small_oscillation_does_not_set_the_drift():
    values = {clock: 1000 / clock + 0.005 * (-1) ** (clock // 10) for clock in range(10, 1020, 10)}
    for now in 1000, 1010:
        rule = StoppingRule([(clock, value) for clock, value in values.items() if clock < now])
        assert rule.drift(values[now], now) == pytest.approx(DRIFT_HORIZON * 1000 / now, rel=0.35)


def test_a_start_with_every_gain_is_certified():
    G = nx.disjoint_union_all([nx.complete_graph(4)] * 3 + [nx.empty_graph(1)])
    result = maximize_modularity(G, method="admm")
    assert result.solver.status is Status.CERTIFIED
    assert result.solver.method != "admm"
    assert result.is_optimal


def test_the_report_covers_every_component(monkeypatch):
    reports, solve = [], admm.resume

    def recorded(*args, **options):
        reports.append((solution := solve(*args, **options)).report)
        return solution

    monkeypatch.setattr(admm, "resume", recorded)
    clique = nx.complete_graph(40)  # the largest component, which needs no iteration
    nx.set_edge_attributes(clique, 0.01, "weight")
    G = nx.disjoint_union_all([clique, nx.karate_club_graph(), nx.karate_club_graph()])
    report = maximize_modularity(G, method="admm").solver
    assert len(reports) == 2
    assert (report.method, report.status) == ("admm", Status.CONVERGED)
    assert report.iterations == sum(piece.iterations for piece in reports)
    assert report.primal_residual == max(piece.primal_residual for piece in reports)


def test_tol_is_relative_above_one(monkeypatch):
    tolerances, relax = [], partition_program._relax_cost
    monkeypatch.setattr(
        partition_program, "_relax_cost", lambda *args: tolerances.append(args[4]) or relax(*args)
    )
    result = maximize_modularity(nx.karate_club_graph(), 2, resolution=50, method="admm", tol=1e-3)
    assert tolerances == [pytest.approx(1e-3 * abs(result.objective), rel=0.05)]


@pytest.mark.parametrize("tol", [1e-2, 1e-8])
def test_memory_at_high_rank_is_as_stated(tol, monkeypatch):
    monkeypatch.setattr(admm, "MAX_ITERATIONS", 12)
    monkeypatch.setattr("nx_planted._relax.rounding.MAX_COLUMNS", 100)
    monkeypatch.setattr("nx_planted._bounds.eigenvalues.PANEL", 32)
    n = 400
    G = nx.gnm_random_graph(n, 5 * n, seed=1)
    options = {"method": "admm", "resolution": 50, "tol": tol, "refine": False}
    maximize_modularity(G, **options)  # compiling is not to be counted
    tracemalloc.start()
    result = maximize_modularity(G, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.embedding.shape[1] > n / 2
    assert peak < admm.BYTES_PER_PAIR * n**2
