"""Testing for a planted dense subgraph."""

import math
from collections.abc import Hashable

import numpy as np
from scipy import special, stats

from nx_planted._core.arguments import Seed, check_choice, check_integer, check_number, check_size
from nx_planted._core.errors import InvalidInputError
from nx_planted._exact.pair_program import BYTES_PER_PAIR
from nx_planted._inputs.network import Graph, read_network
from nx_planted._known_size.plan import MAX_MLE_NODES
from nx_planted.clusters import fit_planted_clusters
from nx_planted.results import Significance

# The method of `planted_clusters` that finds the set for each test.
FINDERS = {"recovery": "auto", "scan": "mle"}

# Above its mean, a count of edges has no mass worth adding beyond this many terms.
TAIL_TERMS = 500_000


def dense_subgraph_test(
    G: Graph,
    size: int,
    *,
    method: str = "recovery",
    q: float | None = None,
    weight: Hashable | None = "weight",
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> Significance:
    """Test whether `size` nodes are denser than an Erdos-Renyi graph allows.

    Only the presence of an edge counts, not its weight. Uneven degrees alone cause rejection.

    Parameters
    ----------
    G : undirected NetworkX graph or symmetric SciPy sparse array
    size : int
        The size of the subgraph.
    method : {"recovery", "scan", "linear"}
        "scan" counts the edges of the densest set, found exactly, on small graphs. "recovery"
        counts those of the set that `dense_subgraph` finds. For both, the p-value is a union
        bound over all sets. "linear" counts all edges, and its p-value is exact.
    q : float, optional
        The chance of an edge under the null model. The linear test needs it; without it the
        others condition on the number of edges.
    weight, time_limit, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    Significance
        `statistic`, the count of edges, and `pvalue`.

    Examples
    --------
    >>> from nx_planted import planted_cluster_graph
    >>> G = planted_cluster_graph(200, 1, 20, 1.0, 0.5, seed=1)
    >>> statistic, pvalue = dense_subgraph_test(G, 20)
    >>> statistic, pvalue < 1e-20
    (190.0, True)
    """
    method = check_choice("method", method, [*FINDERS, "linear"])
    q = None if q is None else check_number("q", q, 0, 1)
    links = read_network(G, weight).links.sign()
    n, edges = links.shape[0], links.nnz // 2
    size, pairs = check_integer("size", size, 1, n), math.comb(n, 2)
    if method == "linear":
        if q is None:
            raise InvalidInputError("the linear test needs q: one estimated from G gives no power")
        return Significance(float(edges), float(stats.binom.sf(edges - 1, pairs, q)))

    if method == "scan":  # or the refusal would name the methods of `planted_clusters`
        check_size(method, n, MAX_MLE_NODES, BYTES_PER_PAIR, "recovery")
    found = fit_planted_clusters(
        links, 1, size, method=FINDERS[method], time_limit=time_limit, progress=progress, seed=seed
    ).objective
    # The tail is summed in logarithms: it can underflow long before the count of sets overflows.
    inside = math.comb(size, 2)
    counts = np.arange(found, min(inside, found + TAIL_TERMS) + 1)
    law = stats.hypergeom(pairs, edges, inside) if q is None else stats.binom(inside, q)
    log_sets = math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)
    if found <= inside * (edges / max(pairs, 1) if q is None else q):
        return Significance(found, 1.0)
    return Significance(found, math.exp(min(log_sets + special.logsumexp(law.logpmf(counts)), 0)))
