"""Signs, sides and constraints against enumeration, for every method."""

import networkx as nx
import numpy as np
import pytest

import nx_planted as planted
from nx_planted import Constraints, InvalidInputError
from tests.oracles import best_value, cost_matrix, meets, random_graph, value_of

METHODS = "auto", "admm", "cuts", "lowrank", "exact"


def random_constraints(rng, n):
    def some(most):
        return rng.choice(n, rng.integers(2, min(most, n) + 1), replace=False).tolist()

    least = int(rng.integers(1, 4))
    kinds = {
        "min_size": least,
        "max_size": least + int(rng.integers(0, 4)),
        "fixed": {node: "abc"[rng.integers(3)] for node in some(4)},
        "together": [some(3) for _ in range(rng.integers(1, 3))],
        "apart": [some(3) for _ in range(rng.integers(1, 4))],
    }
    return {name: value for name, value in kinds.items() if rng.random() < 0.4}


def random_case(seed):
    """A graph, the call, its cost matrix, k and the constraints."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 9))
    G, top_nodes = random_graph(rng, n), None
    if rng.random() < 0.3:
        top_nodes = range(int(rng.integers(1, n)))
        G.remove_edges_from([e for e in G.edges if (e[0] in top_nodes) == (e[1] in top_nodes)])
        G.add_edge(0, n - 1, weight=1.5)
    if rng.random() < 0.5:
        for _, _, data in G.edges(data=True):
            data["weight"] *= -1.01 if rng.random() < 0.4 else 1
    if rng.random() < 0.5:
        call, model = planted.maximize_modularity, {"resolution": rng.choice([0.5, 1, 2])}
    else:
        call = planted.fit_planted_partition
        model = {"penalty": rng.choice([0, 0.3, 1]), "degree_corrected": rng.random() < 0.3}
    model["top_nodes"] = top_nodes
    k = int(rng.integers(1, min(n, 4) + 1)) if rng.random() < 0.4 else None
    constraints = random_constraints(rng, n) if rng.random() < 0.75 else {}

    def fit(**options):
        return call(G, k, constraints=Constraints(**constraints), seed=seed, **model, **options)

    return G, fit, cost_matrix(G, **model), k, constraints


def check(result, G, C, k, constraints):
    assert nx.community.is_partition(G, result.communities)
    labels = np.array([[result.labels[node] for node in sorted(G)]])
    assert meets(labels, k, **constraints).all()
    assert result.objective == pytest.approx(value_of(C, result.communities), 1e-11, 1e-11)
    assert result.upper_bound >= best_value(C, k, **constraints) - 1e-12
    assert result.classes.items() >= constraints.get("fixed", {}).items()
    assert result.embedding.shape[0] == len(G)


@pytest.mark.parametrize("seed", range(400))
def test_every_method_is_feasible_and_brackets_the_optimum(seed):
    G, fit, C, k, constraints = random_case(seed)
    optimum = best_value(C, k, **constraints)
    for method in METHODS:
        if optimum == -np.inf:
            with pytest.raises(InvalidInputError, match="cannot be met"):
                fit(method=method)
            continue
        result = fit(method=method, refine=seed % 5 > 0)
        check(result, G, C, k, constraints)
        if method == "exact":
            assert result.objective == pytest.approx(optimum, 1e-10, 1e-10)
            assert result.is_optimal


@pytest.mark.parametrize("seed", range(400, 500))
def test_constraints_hold_wherever_time_runs_out(seed, expire_at):
    G, fit, C, k, constraints = random_case(seed)
    for checks in (0, 3, 10, 40) if best_value(C, k, **constraints) > -np.inf else ():
        expire_at(checks)
        check(fit(method=METHODS[seed % 5], time_limit=1e6), G, C, k, constraints)
