"""The modularity relaxation handed whole to SCS, directly and through CVXPY."""

import networkx as nx
import numpy as np
import scs
from scipy import sparse

EPS = 1e-4


def modularity_matrix(G):
    """B = A - d d^T / 2m, and the degrees."""
    adjacency = nx.to_numpy_array(G, weight=None)
    degrees = adjacency.sum(axis=1)
    return adjacency - np.outer(degrees, degrees) / degrees.sum(), degrees


def solve_directly(G, form, degree_power, *, seconds):
    """SCS's optimum on the modularity scale, and whether it finished within `seconds`.

    The variable is D^p Y D^p for p = `degree_power`; `form` is "primal" or "dual".
    """
    cost, degrees = modularity_matrix(G)
    n = len(cost)
    scale = (degrees / degrees.mean()) ** degree_power
    rows, columns = np.triu_indices(n)
    on_diagonal = rows == columns
    packed = (cost / np.outer(scale, scale))[rows, columns] * np.where(on_diagonal, 1, np.sqrt(2))
    diagonal = np.where(on_diagonal, scale[rows] ** 2, 0)
    identity = sparse.eye_array(len(rows), format="csc")
    pairs = len(rows) - n
    if form == "primal":  # the entries above the diagonal are the variables
        matrix = -sparse.vstack([sparse.eye_array(pairs), identity[:, ~on_diagonal]])
        data = {"b": np.r_[np.zeros(pairs), diagonal], "c": -packed[~on_diagonal]}
        sign, constant = -1, packed @ diagonal
    else:  # min <diagonal, W> with W - C positive semidefinite and W <= 0 off the diagonal
        matrix = sparse.vstack([identity[~on_diagonal], -identity])
        data = {"b": np.r_[np.zeros(pairs), -packed], "c": diagonal}
        sign, constant = 1, 0
    data["A"] = sparse.csc_matrix(matrix)
    settings = {"eps_abs": EPS, "eps_rel": EPS, "time_limit_secs": seconds, "verbose": False}
    info = scs.SCS(data, {"l": pairs, "s": [n]}, **settings).solve()["info"]
    return (sign * info["pobj"] + constant) / degrees.sum(), info["status"] == "solved"


def solve_with_cvxpy(G, *, seconds):
    """The same, as a user would write it."""
    import cvxpy

    cost, degrees = modularity_matrix(G)
    Y = cvxpy.Variable(cost.shape, PSD=True)
    gain = cvxpy.Maximize(cvxpy.sum(cvxpy.multiply(cost, Y)))
    problem = cvxpy.Problem(gain, [cvxpy.diag(Y) == 1, Y >= 0])
    problem.solve(cvxpy.SCS, eps_abs=EPS, eps_rel=EPS, time_limit_secs=seconds)
    return problem.value / degrees.sum(), problem.status == "optimal"
