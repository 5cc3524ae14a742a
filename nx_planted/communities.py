"""The community functions."""

from collections.abc import Hashable, Iterable

from nx_planted._core.arguments import Seed
from nx_planted._fit.call import Fit, fit
from nx_planted._fit.options import Options
from nx_planted._fit.reporting import as_clustering
from nx_planted._fit.requests import ByNode, modularity_request, planted_request
from nx_planted._inputs.constraints import Constraints
from nx_planted._inputs.network import Graph
from nx_planted._inputs.partitions import Partition
from nx_planted.results import Clustering


def sdp_communities(
    G: Graph,
    k: ByNode[int | None] = None,
    *,
    weight: Hashable | None = "weight",
    penalty: ByNode[float] | None = None,
    degree_corrected: ByNode[bool] | None = None,
    constraints: Constraints | None = None,
    top_nodes: Iterable[Hashable] | None = None,
    method: str = "auto",
    refine: bool = True,
    initial: Partition | None = None,
    tol: float = 1e-3,
    effort: float = 1,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> list[set]:
    r"""Find communities by the semidefinite relaxation of the planted partition model.

    With s the sum of the adjacency matrix A, the partition maximises

    .. math:: \frac{1}{s} \sum_{i, j \text{ together}} (A_{ij} - \lambda w_i w_j).

    By default the penalty, the kind of w and the number of communities are chosen from the
    graph, for each connected component on its own. One without evidence of structure is one
    community.

    Parameters
    ----------
    G : NetworkX graph, square array or square pandas DataFrame
        Of any class. Parallel edges add up. A negative weight pushes its ends apart, and s is
        then the sum of the weights' sizes.
    k : int, optional
        The number of communities. By default the graph decides. If it is given, isolated nodes
        go where they cost least, and in a tie to the largest community.
    weight : hashable or None
        The edge attribute with the weight. An edge without it, or None, counts as 1.
    penalty : float, optional
        Lambda, in the unit of the weights: about the density that makes a community. Like
        `k` and `degree_corrected`, it can be a dict by node, as a `Clustering` gives it.
    degree_corrected : bool, optional
        True takes w = degree / mean degree, and False w = 1. None leaves the choice to the
        graph, or means False if `penalty` is given.
    constraints : Constraints, optional
        Sizes, known classes, and nodes to keep together or apart. Every answer meets them.
        If `k` is the number of known classes and no penalty is given, each node gets its likeliest
        class, which need not maximise the objective.
    top_nodes : collection of nodes, optional
        One side of a bipartite graph. The penalty then applies only across the sides.
    method : {"auto", "admm", "cuts", "lowrank", "exact"}
        "auto" rounds ADMM's solution up to 250 nodes, and is low-rank above. Its bound comes from
        ADMM, with a budget of work, up to 1,500 nodes.
        "cuts" adds triangle inequalities to ADMM, for a far tighter bound.
        "exact" finds and proves the optimum of a small graph.
    refine : bool
        False skips the refinement of the rounded solution. Local search still gives ADMM its
        start and helps to choose the model, and the best of these partitions comes back.
    initial : sets of nodes, Clustering, mapping from node to label, or array of labels, optional
        A partition to start from. The answer is never worse. An array is in the order of `G`.
    tol : float
        ADMM stops when its bound is this close to the relaxation's optimum.
    effort : float
        A multiple of the counted work of the search, and of the bound. 0 is one quick pass. Above
        1 a population goes on from the default's answer, and with `math.inf` it does so until
        `time_limit`, which it needs. A finite effort repeats exactly.
    n_jobs : int, optional
        Threads, as in joblib; by default two. They never change the answer.
    time_limit : float, optional
        Seconds after which to return the best answer so far.
    progress : bool, optional
        Whether to show a bar. By default one appears on long work in a terminal or notebook.
    seed : int, random generator or None
        As in NetworkX, except that the default repeats.

    Returns
    -------
    list of sets
        A partition of the nodes, largest first.

    See Also
    --------
    fit_planted_partition : The same partition, with its model and bound.
    sdp_hierarchy : The same partition, among finer and coarser ones.

    References
    ----------
    Y. Chen and J. Xu, "Statistical-computational tradeoffs in planted problems and submatrix
    localization with a growing number of clusters and submatrices", arXiv:1402.1267.

    Examples
    --------
    >>> import networkx as nx
    >>> sdp_communities(nx.barbell_graph(3, 0))
    [{0, 1, 2}, {3, 4, 5}]
    >>> len(sdp_communities(nx.gnp_random_graph(200, 0.05, seed=1)))
    1
    """
    options = Options(
        method,
        refine,
        tol,
        initial,
        time_limit,
        progress,
        seed,
        effort,
        constraints,
        top_nodes,
        n_jobs,
    )
    return fit(G, weight, planted_request(k, penalty, degree_corrected), options, Fit.communities)


def fit_planted_partition(
    G: Graph,
    k: ByNode[int | None] = None,
    *,
    weight: Hashable | None = "weight",
    penalty: ByNode[float] | None = None,
    degree_corrected: ByNode[bool] | None = None,
    constraints: Constraints | None = None,
    top_nodes: Iterable[Hashable] | None = None,
    method: str = "auto",
    refine: bool = True,
    initial: Partition | None = None,
    tol: float = 1e-3,
    effort: float = 1,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> Clustering:
    """The partition of `sdp_communities`, with the model that was chosen and a bound.

    The arguments are those of `sdp_communities`. Returns a `Clustering`.

    Examples
    --------
    >>> import networkx as nx
    >>> result = fit_planted_partition(nx.ring_of_cliques(40, 5))
    >>> len(result.communities), result.is_optimal
    (40, True)
    """
    options = Options(
        method,
        refine,
        tol,
        initial,
        time_limit,
        progress,
        seed,
        effort,
        constraints,
        top_nodes,
        n_jobs,
        reports_bound=True,
    )
    return fit(G, weight, planted_request(k, penalty, degree_corrected), options, as_clustering)


def modularity_sdp_communities(
    G: Graph,
    k: int | None = None,
    *,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    constraints: Constraints | None = None,
    top_nodes: Iterable[Hashable] | None = None,
    method: str = "auto",
    refine: bool = True,
    initial: Partition | None = None,
    tol: float = 1e-3,
    effort: float = 1,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> list[set]:
    """Find communities of high modularity by its semidefinite relaxation.

    The objective is that of `networkx.community.modularity`. With negative weights it is the
    signed modularity of Gomez, Jensen and Arenas (arXiv:0812.3030), and with `top_nodes` Barber's
    bipartite modularity (arXiv:0707.1616).

    Parameters
    ----------
    resolution : float
        Above 1 favours smaller communities, and below 1 larger ones.
    G, k, weight, constraints, top_nodes, method, refine, initial
        As in `sdp_communities`.
    tol, effort, n_jobs, time_limit, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    list of sets
        A partition of the nodes, largest first.

    See Also
    --------
    maximize_modularity : The same partition, with a bound.

    Examples
    --------
    >>> import networkx as nx
    >>> [len(community) for community in modularity_sdp_communities(nx.karate_club_graph())]
    [12, 11, 6, 5]
    """
    options = Options(
        method,
        refine,
        tol,
        initial,
        time_limit,
        progress,
        seed,
        effort,
        constraints,
        top_nodes,
        n_jobs,
    )
    return fit(G, weight, modularity_request(k, resolution), options, Fit.communities)


def maximize_modularity(
    G: Graph,
    k: int | None = None,
    *,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    constraints: Constraints | None = None,
    top_nodes: Iterable[Hashable] | None = None,
    method: str = "auto",
    refine: bool = True,
    initial: Partition | None = None,
    tol: float = 1e-3,
    effort: float = 1,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> Clustering:
    """The partition of `modularity_sdp_communities`, with a bound on the best modularity.

    The arguments are those of `modularity_sdp_communities`. Returns a `Clustering`.

    Examples
    --------
    >>> import networkx as nx
    >>> maximize_modularity(nx.karate_club_graph(), weight=None, method="exact")
    <Clustering of 34 nodes in 4 communities: modularity=0.4198, proved optimal>
    """
    options = Options(
        method,
        refine,
        tol,
        initial,
        time_limit,
        progress,
        seed,
        effort,
        constraints,
        top_nodes,
        n_jobs,
        reports_bound=True,
    )
    return fit(G, weight, modularity_request(k, resolution), options, as_clustering)
