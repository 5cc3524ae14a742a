"""Clusters of known size: the convex programs beside CVXPY, and finding hidden groups."""

import cvxpy
import networkx as nx

import nx_planted
from benchmarks.common import header, load, row, sections, timed

CVXPY_SECONDS = 35


def _with_cvxpy(G, count, size, method):
    adjacency = nx.to_numpy_array(G)
    Y = cvxpy.Variable(adjacency.shape, symmetric=True)
    constraints = [Y >= 0, Y <= 1, cvxpy.sum(Y) == count * size**2]
    if method == "nuclear":
        constraints += [cvxpy.normNuc(Y) <= count * size]
    else:
        constraints += [Y >> 0, cvxpy.trace(Y) == count * size]
    problem = cvxpy.Problem(
        cvxpy.Maximize(cvxpy.sum(cvxpy.multiply(adjacency, Y)) / 2), constraints
    )
    eps = 1e-4 if len(G) > 100 else 1e-7
    problem.solve(cvxpy.SCS, eps_abs=eps, eps_rel=eps, time_limit_secs=CVXPY_SECONDS)
    return problem.value, problem.status == "optimal"


def convex(_):
    """The bound and seconds beside CVXPY with SCS (eps 1e-4 at n = 300, and 1e-7 below)."""
    header("n, r, K, p, q", "method", "bound", "CVXPY's value", "seconds", "CVXPY", "ratio")
    for model in (40, 2, 12, 0.5, 0.3), (300, 4, 50, 0.7, 0.15), (300, 4, 50, 0.4, 0.15):
        G = nx_planted.planted_cluster_graph(*model, seed=1)
        for method in "sdp", "nuclear":
            result, seconds = timed(
                nx_planted.fit_planted_clusters, G, *model[1:3], method=method, repeats=3
            )
            (value, is_solved), taken = timed(_with_cvxpy, G, *model[1:3], method)
            above = "" if is_solved else "> "
            figures = f"{seconds:.3f}", f"{above}{taken:.1f}", f"{above}{taken / seconds:.0f}"
            row(model, method, f"{result.upper_bound:.3f}", f"{value:.3f}", *figures)


def hidden(arguments):
    """The default method: how often the planted truth or the known clique is found exactly."""
    header("graph", "found", "seconds")
    for model, graphs in [
        ((2000, 1, 40, 1, 0.5), 20),
        ((100_000, 1, 100, 0.15, 2e-4), 5),
        ((300, 4, 50, 0.7, 0.15), 20),
    ]:
        found = total = 0
        for seed in range(graphs):
            G = nx_planted.planted_cluster_graph(*model, seed=seed)
            clusters, seconds = timed(nx_planted.planted_clusters, G, *model[1:3])
            found += not nx_planted.misclassified(G.graph["partition"][: model[1]], clusters)
            total += seconds
        row(f"n, r, K, p, q = {model}", f"{found} of {graphs}", f"{total / graphs:.2f}")
    for name, size in ("gen200_p0.9_55", 55), ("brock200_2", 12):
        G = load(arguments.data, name)
        runs = [timed(nx_planted.dense_subgraph, G, size, seed=seed) for seed in range(10)]
        found = sum(nx.density(G.subgraph(nodes)) == 1 for nodes, _ in runs)
        row(
            f"{name}, clique of {size}",
            f"{found} of 10 seeds",
            f"{sum(s for _, s in runs) / 10:.2f}",
        )


if __name__ == "__main__":
    sections(__doc__, [convex, hidden])
