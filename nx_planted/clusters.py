"""Finding clusters whose number and size are known."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from nx_planted._core.arguments import (
    Seed,
    check_choice,
    check_clusters,
    check_integer,
    check_number,
    make_generator,
)
from nx_planted._core.monitor import Monitor
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._core.threads import single_threaded_blas
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.nodes import as_mapping, given_places
from nx_planted._inputs.partitions import as_sets, largest_first
from nx_planted._inputs.units import in_unit
from nx_planted._known_size import methods
from nx_planted._known_size.plan import METHODS, plan
from nx_planted._known_size.sized_problem import SizedProblem
from nx_planted._relax.admm import LEAST_TOL
from nx_planted._relax.spectral_sets import Point
from nx_planted.results import PlantedClusters


def planted_clusters(
    G: Graph,
    num_clusters: int,
    cluster_size: int,
    *,
    method: str = "auto",
    weight: Hashable | None = "weight",
    p: float | None = None,
    q: float | None = None,
    tol: float = 1e-4,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> list[set]:
    """Find `num_clusters` disjoint sets of `cluster_size` nodes with the most weight inside.

    That is the maximum-likelihood estimate of the planted cluster model with p > q.

    Parameters
    ----------
    G : undirected NetworkX graph or symmetric SciPy sparse array
    num_clusters, cluster_size : int
        The talk's r and K.
    method : {"auto", "sdp", "nuclear", "mle", "counting", "spectral"}
        "auto" combines local search with whichever of the others fit the size. "nuclear" is
        the talk's convex program and "sdp" its tighter form. "mle" is exact, for small graphs.
        "counting" uses degrees and common neighbours, and "spectral" the top eigenvectors.
    p, q : float, optional
        The mean weight of a pair inside a cluster and elsewhere. Counting uses both and the
        spectral method `q`; they estimate what is not given.
    tol : float
        The convex programs stop when their bound proves the answer, or is this close to their
        optimum, relative to it.
    weight, time_limit, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    list of sets
        The clusters. Outliers are in none of them.

    See Also
    --------
    fit_planted_clusters : The same clusters, with a bound.

    Examples
    --------
    >>> from nx_planted import misclassified, planted_cluster_graph
    >>> G = planted_cluster_graph(100, 3, 20, 0.8, 0.1, seed=1)
    >>> misclassified(G.graph["partition"], planted_clusters(G, 3, 20))
    0
    """
    return fit_planted_clusters(
        G,
        num_clusters,
        cluster_size,
        method=method,
        weight=weight,
        p=p,
        q=q,
        tol=tol,
        time_limit=time_limit,
        progress=progress,
        seed=seed,
    ).clusters


def dense_subgraph(
    G: Graph,
    size: int,
    *,
    method: str = "auto",
    weight: Hashable | None = "weight",
    p: float | None = None,
    q: float | None = None,
    tol: float = 1e-4,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> set:
    """Find `size` nodes with the most weight among them, such as a planted clique.

    This is `planted_clusters` with one cluster, and takes its options.
    ``fit_planted_clusters(G, 1, size)`` gives the same set with a bound.

    Examples
    --------
    >>> import networkx as nx
    >>> dense_subgraph(nx.lollipop_graph(5, 10), 5)
    {0, 1, 2, 3, 4}
    """
    clusters = planted_clusters(
        G,
        1,
        check_integer("size", size, 1),
        method=method,
        weight=weight,
        p=p,
        q=q,
        tol=tol,
        time_limit=time_limit,
        progress=progress,
        seed=seed,
    )
    return set().union(*clusters)


def fit_planted_clusters(
    G: Graph,
    num_clusters: int,
    cluster_size: int,
    *,
    method: str = "auto",
    weight: Hashable | None = "weight",
    p: float | None = None,
    q: float | None = None,
    tol: float = 1e-4,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> PlantedClusters:
    """The clusters of `planted_clusters`, with a bound on the weight that any can hold.

    The arguments are those of `planted_clusters`. Returns a `PlantedClusters`.

    Examples
    --------
    >>> import networkx as nx
    >>> fit_planted_clusters(nx.ring_of_cliques(3, 4), 2, 4)
    <PlantedClusters, 2 of 4 nodes: inner weight=12, proved optimal>
    """
    method = check_choice("method", method, METHODS)
    tol, rng = check_number("tol", tol, LEAST_TOL), make_generator(seed)
    with Monitor(time_limit, progress) as monitor, single_threaded_blas():
        network = read_network(G, weight)
        if not len(network):
            return PlantedClusters([], {}, 0.0, 0.0, SolverReport("none", Status.CERTIFIED))
        problem = SizedProblem(network, *check_clusters(len(network), num_clusters, cluster_size))
        p = None if p is None else check_number("p", p) / problem.unit
        q = None if q is None else check_number("q", q) / problem.unit
        instructions = plan(len(problem), problem.count, problem.size, method, tol)
        answer, report = methods.solve(problem, instructions, p, q, Run(rng, monitor))
        labels, value = answer.labels, answer.value
        gap = 0.0 if answer.is_proved else answer.bound.gap(value)
        labels[labels >= 0] = largest_first(labels[labels >= 0])
        status = Status.TIME_LIMIT if monitor.timed_out else report.status
        return PlantedClusters(
            clusters=as_sets(labels, network.nodes),
            labels=as_mapping(labels.tolist(), network.nodes),
            objective=in_unit(value / 2, problem.unit),
            upper_bound=in_unit((value + gap) / 2, problem.unit),
            solver=replace(report, status=status, seconds=monitor.seconds),
            _relaxed=_in_given_order(answer.relaxed, network.nodes),
        )


def _in_given_order(relaxed: Point | None, nodes: Sequence[Hashable]) -> Point | None:
    if relaxed is None:
        return None
    (left, right), places = relaxed, given_places(nodes)
    return Point(left[places][:, places]) if right is None else Point(left[places], right[places])
