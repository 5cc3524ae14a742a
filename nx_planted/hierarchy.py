"""The other scales of a graph, and how firmly each node belongs, both by resampling."""

from collections.abc import Hashable, Iterable

from nx_planted._core.arguments import Seed, check_integer, check_jobs, make_generator
from nx_planted._core.labels import overlay
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import DEFAULT_WORKERS, Run
from nx_planted._core.threads import single_threaded_blas
from nx_planted._fit.call import fit
from nx_planted._fit.levels import as_hierarchy
from nx_planted._fit.options import Options
from nx_planted._fit.plan import plan_survey
from nx_planted._fit.requests import planted_request
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.nodes import as_mapping
from nx_planted._inputs.partitions import Partition, read_partition
from nx_planted._models.belonging import belonging
from nx_planted._models.selection import Selection
from nx_planted.results import Hierarchy


def sdp_hierarchy(
    G: Graph,
    *,
    weight: Hashable | None = "weight",
    degree_corrected: bool | None = None,
    top_nodes: Iterable[Hashable] | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> Hierarchy:
    """Find the communities of `sdp_communities`, and the finer and coarser ones around them.

    A level is a resolution at which resampled copies of the graph agree. The coarsest level is
    the connected components, and a graph without structure has no other.

    Parameters
    ----------
    G, weight, degree_corrected, top_nodes, method, n_jobs, progress, seed
        As in `sdp_communities`.
    time_limit : float, optional
        Seconds after which to return the levels found so far.

    Returns
    -------
    Hierarchy
        Its `levels` are nested, finest first, and `levels[best]` is the default answer.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.ring_of_cliques(12, 6)
    >>> hierarchy = sdp_hierarchy(G)
    >>> len(hierarchy.levels[hierarchy.best].communities), len(hierarchy.levels[-1].communities)
    (12, 1)
    """
    options = Options(
        method=method,
        time_limit=time_limit,
        progress=progress,
        seed=seed,
        n_jobs=n_jobs,
        top_nodes=top_nodes,
    )
    return fit(G, weight, planted_request(None, None, degree_corrected), options, as_hierarchy)


def node_stability(
    G: Graph,
    communities: Partition,
    *,
    weight: Hashable | None = "weight",
    top_nodes: Iterable[Hashable] | None = None,
    replicates: int = 40,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> dict[Hashable, float]:
    """How often resampling the graph leaves each node with its community.

    Each replicate weighs the nodes at random, and is partitioned anew at the resolution that
    best matches `communities`. This assumes no model, so it suits neighbour graphs and others
    that are rich in triangles, where `membership_probabilities` is too sure.

    Parameters
    ----------
    G : NetworkX graph, square array or square pandas DataFrame
        It may be signed. In a correlation table it is the series that are resampled, so the
        shares do not cover the error of a short sample of observations.
    communities : sets of nodes, Clustering, mapping from node to label, or array of labels
        A partition of `G`, from any method. Each component is judged on its own.
    replicates : int
        The number of resampled graphs, rounded up to an even one.
    time_limit : float, optional
        Seconds after which to use the replicates that have finished. With none, the result is NaN.
    weight, top_nodes, n_jobs, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    dict
        For each node a share from 0 to 1.

    Examples
    --------
    >>> import networkx as nx
    >>> stability = node_stability(nx.barbell_graph(8, 1), [range(9), range(9, 17)])
    >>> stability[0], min(stability, key=stability.get)
    (1.0, 8)
    """
    replicates, rng = check_integer("replicates", replicates, 4), make_generator(seed)
    workers = check_jobs(n_jobs) or DEFAULT_WORKERS
    with Monitor(time_limit, progress) as monitor, single_threaded_blas():
        network = read_network(
            G, weight, allow_directed=True, allow_signed=True, top_nodes=top_nodes
        )
        labels = read_partition("communities", communities, network.nodes)
        if not len(network):
            return {}
        pieces = network.components
        survey = plan_survey(network, pieces)
        selection = Selection(network, pieces, None, survey, Run(rng, monitor, workers).fork())
        shares = belonging(selection.ladder, overlay([labels, pieces])[0], replicates)
    return as_mapping(shares.tolist(), network.nodes)
