"""Tiny problems for the tests that start below the public functions."""

import numpy as np

from nx_planted._inputs.network import read_network
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from tests.oracles import cost_matrix, random_graph


def poor_problem(rng, n, G=None):
    """A problem of any kind on n nodes, a random feasible partition, and its cost matrix."""
    G, k = G or random_graph(rng, n), [None, None, None, 2, 3, 5][rng.integers(6)]
    resolution, corrected = [0.5, 1, 1, 2][rng.integers(4)], rng.random() < 0.7
    network = read_network(G, "weight", allow_directed=True)
    problem = Problem(make_objective(network, resolution, corrected), k)
    start = rng.permutation(n).astype(np.int32) % (k or 3)
    return problem, start, cost_matrix(G, resolution, degree_corrected=corrected)
