import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nx_planted import Status, maximize_modularity, misclassified, planted_cluster_graph
from nx_planted._bounds import certificate, eigenvalues
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._inputs.partitions import read_partition
from nx_planted._problem.bound import Bound
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from tests.oracles import all_partitions, best_value, cost_matrix, random_graph


def objective_of(G, resolution=1, corrected=True):
    return make_objective(read_network(G, "weight", allow_directed=True), resolution, corrected)


def prover(rng):
    return certificate.Prover(certificate.LanczosSteps(1000, 400), Run(rng, Monitor()))


def is_certified(objective, labels, k):
    labels = np.asarray(labels, np.int32)
    bound = prover(np.random.default_rng(0)).certify(Problem(objective, k), labels)
    return bound.covers(k) and bound.proves(objective.value(labels))


@pytest.mark.parametrize(
    ("graphs", "dense_nodes"), [(1100, 150), (60, 0)], ids=["dense", "lanczos"]
)
def test_proofs_and_bounds_are_never_wrong(graphs, dense_nodes, monkeypatch):
    monkeypatch.setattr(certificate, "DENSE_NODES", dense_nodes)
    rng, proofs = np.random.default_rng(0), 0
    for _ in range(graphs):
        n, resolution, corrected = rng.integers(3, 7), rng.choice([0.4, 1, 2]), rng.random() < 0.5
        G, partitions = random_graph(rng, n), all_partitions(n).astype(np.int32)
        objective, C = (
            objective_of(G, resolution, corrected),
            cost_matrix(G, resolution, None, corrected),
        )
        values = np.einsum("pij,ij->p", partitions[:, :, None] == partitions[:, None, :], C)
        for index in [*np.argsort(-values)[:2], rng.integers(len(values))]:
            labels = partitions[index]
            k = int(labels.max()) + 1 if rng.random() < 0.5 else None
            optimum = best_value(C, k)
            if is_certified(objective, labels, k):
                proofs += 1
                assert values[index] > optimum - 1e-10
            bound = prover(rng).bound(Problem(objective, k), labels, Bound(9.0))
            assert bound.value > optimum - 1e-12
    assert proofs > graphs / 2


@pytest.mark.parametrize("clusters", [2, 5])
@pytest.mark.parametrize("is_counted", [False, True])
def test_planted_partition_is_proved_and_no_neighbour_of_it(clusters, is_counted):
    G = planted_cluster_graph(300, clusters, 300 // clusters, 0.6, 0.02, seed=1)
    objective, truth = objective_of(G), read_partition("truth", G.graph["partition"], range(300))
    assert is_certified(objective, truth, clusters if is_counted else None)
    for node in range(0, 300, 60):
        moved = truth.copy()
        moved[node] = (truth[node] + 1) % clusters
        assert not is_certified(objective, moved, clusters if is_counted else None)
    assert not is_certified(objective, np.maximum(truth - 1, 0), None)


def test_given_k_proves_closer_to_the_threshold():
    n = 2000
    q = math.log(n) / n
    p = (math.sqrt(q) + math.sqrt(1.5 * math.log(n) / 1000)) ** 2
    G = planted_cluster_graph(n, 2, 1000, p, q, seed=1)
    result = maximize_modularity(G, 2)
    assert misclassified(G.graph["partition"], result.communities) == 0
    assert result.is_optimal


def test_a_proof_leaves_auto_nothing_to_solve():
    G = nx.ring_of_cliques(4, 6)
    found = maximize_modularity(G)
    for result in found, maximize_modularity(G, initial=found.communities):
        assert result.solver.status is Status.CERTIFIED
        assert result.solver.method in ("search", "none")
    assert maximize_modularity(G, method="admm").solver.iterations > 0


@pytest.mark.parametrize("k", [None, 3])
def test_lanczos_bound_is_valid_and_far_below_the_trivial_one(k):
    G = nx.gnm_random_graph(200, 3000, seed=1)
    relaxed = maximize_modularity(G, k, method="admm").upper_bound
    assert relaxed - 1e-3 <= maximize_modularity(G, k, method="lowrank").upper_bound < 0.35


@given(st.integers(1, 30), st.integers(0, 10**6))
def test_eigenvalue_bounds_enclose_the_truth(n, seed):
    rng = np.random.default_rng(seed)
    axes, values = np.linalg.qr(rng.standard_normal((n, n)))[0], rng.uniform(-1, 1, n)
    matrix, shift = (axes * values) @ axes.T, -values.min()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(eigenvalues, "PANEL", 7)
        ceiling = eigenvalues.cholesky_ceiling(matrix, -1, 1e-3, True, Monitor())
    assert shift <= ceiling <= 2 * (shift + 1) - 1 + 1e-3
    assert eigenvalues.cholesky_ceiling(matrix, shift - 0.01, 1e-3, False, Monitor()) == math.inf
    brackets = list(eigenvalues.lanczos_brackets(matrix.dot, n, 100, 1e-10, Run(rng, Monitor())))
    assert all(low - 1e-9 <= shift <= high for low, high in brackets)
    assert brackets[-1][1] < shift + 0.05


def test_a_large_factorisation_respects_the_time_limit(monkeypatch):
    monkeypatch.setattr(eigenvalues, "ALWAYS_FACTORED", 1)
    assert eigenvalues.cholesky_ceiling(np.eye(2), 0, 1, True, Monitor(0)) == math.inf
