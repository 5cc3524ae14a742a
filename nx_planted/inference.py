"""Whether a graph has communities, and how sure each node's membership is."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

import joblib
import numpy as np

from nx_planted._core.arguments import (
    Seed,
    check_choice,
    check_integer,
    check_jobs,
    check_optional_flag,
    make_generator,
)
from nx_planted._core.arrays import Floats
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import renumber
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._core.threads import single_threaded_blas
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.nodes import as_mapping
from nx_planted._inputs.partitions import Partition, list_communities, read_partition
from nx_planted._models.edges import Edges
from nx_planted._models.null_graphs import erdos_renyi, rewired
from nx_planted._models.posteriors import posteriors
from nx_planted._models.significance import Sample, pvalue
from nx_planted._models.trials import run_trials
from nx_planted.results import Significance

NULL_MODELS = {"degrees": rewired, "erdos_renyi": erdos_renyi}

MAX_BELIEF_BYTES = 3e9


def community_test(
    G: Graph,
    *,
    weight: Hashable | None = "weight",
    null: str = "degrees",
    top_nodes: Iterable[Hashable] | None = None,
    trials: int = 199,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> Significance:
    """Test whether a graph has more community structure than random graphs like it.

    The statistic is the second eigenvalue of the adjacency matrix under the Bethe Hessian's
    scaling, where noise ends near 1. It is ranked among those of random graphs. Weights add
    eigenvalues of what is left of them once the nodes' own strengths are taken out, and the
    p-value covers all together. Loops do not count.

    Parameters
    ----------
    G : NetworkX graph or SciPy sparse array, directed or not
    null : {"degrees", "erdos_renyi"}
        A uniform simple graph with the same degrees, or with only the same number of edges,
        where uneven degrees alone can cause rejection. In a directed graph the degrees are each
        node's numbers of outgoing, incoming and reciprocated arcs. A bipartite graph keeps its
        sides under both.
    top_nodes : collection of nodes, optional
        One side of a bipartite graph, whose arcs then count as edges. By default the sides are
        found from the edges.
    trials : int
        The number of random graphs. The least p-value is 1 / (trials + 1).
    n_jobs : int, optional
        Threads, as in joblib. They do not change the result.
    time_limit : float, optional
        Seconds after which to use the trials that have finished.
    weight, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    Significance
        The `statistic` of the edges, the `pvalue`, and the number of `trials` that finished.
        If none did, there is no verdict and the p-value is NaN.

    Notes
    -----
    Without weights the p-value is exact under the null model at any size, except that without
    `top_nodes` the sides of a bipartite graph with several components are a guess: the smaller ones
    go together.

    Undirected weights that show no uneven strengths are shuffled over the edges, which is exact
    for independent weights of one law but for that preliminary check. Otherwise the p-value is
    approximate: weights are fitted as w_u w_v times noise, or as Poisson counts of w_u w_v, and
    the residuals get random signs and are refitted. Weights that depend on the strengths in quite
    another way can then cause rejection. So can any dependence among the edges that resembles
    communities: the triangles of a neighbour graph, or the shared noise of sample correlations.

    Examples
    --------
    >>> import networkx as nx
    >>> community_test(nx.ring_of_cliques(6, 5)).pvalue
    0.005
    """
    draw = NULL_MODELS[check_choice("null", null, list(NULL_MODELS))]
    workers = check_jobs(n_jobs) or joblib.effective_n_jobs(None)  # which follows its config
    trials, rng = check_integer("trials", trials, 1), make_generator(seed)
    with Monitor(time_limit, progress) as monitor, single_threaded_blas():
        network = read_network(G, weight, allow_directed=True, top_nodes=top_nodes)
        run = Run(rng, monitor)
        if not network.links.nnz:
            return Significance(0.0, 1.0, 0)
        sample = Sample.of(network, run) if monitor.proceed("spectrum") else None
        if sample is None or (observed := sample.statistics(run)) is None:
            return Significance(math.nan, math.nan, 0)
        # Every trial starts from one graph that is itself a run away from G. That makes G and
        # the trials exchangeable however short the runs are (Besag and Clifford).
        hub = replace(sample, wiring=draw(sample.wiring, run))
        drawn = run_trials(lambda run: hub.redrawn(draw, run).statistics(run), trials, workers, run)
    chance = pvalue(observed, np.array(drawn)) if drawn else math.nan
    return Significance(float(observed[0]), chance, len(drawn))


def membership_probabilities(
    G: Graph,
    communities: Partition,
    *,
    weight: Hashable | None = "weight",
    degree_corrected: bool | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: Seed = 0,
) -> dict[Hashable, Floats]:
    """Each node's posterior probability of belonging to each community.

    Belief propagation starts from `communities` and fits the planted partition model as it
    goes. A node's most probable community may differ from the one it was given, and communities
    that the graph cannot tell apart are merged into one of their columns. The beliefs count as
    far as the fitted model is likelier than one without communities. Without such evidence, or
    without the time to find it, every node gets the communities' shares of the nodes, or equal
    chances if those differ by at most a factor of two.

    The model takes edges to be independent. On neighbour graphs, and others that are rich in
    triangles, it is far too sure: use `node_stability` there.

    Parameters
    ----------
    G : NetworkX graph or SciPy sparse array, directed or not
        The arcs between two nodes count as one edge, with the sum of their weights.
    communities : sets of nodes, Clustering, mapping from node to label, or array of labels
        A partition of `G`, from any method.
    degree_corrected : bool, optional
        By default, whichever model describes the graph in fewer bits.
    weight, time_limit, progress, seed
        As in `sdp_communities`.

    Returns
    -------
    dict
        For each node an array that sums to 1, in the order of `communities`.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.barbell_graph(5, 1)
    >>> chances = membership_probabilities(G, [range(6), range(6, 11)])
    >>> chances[0].round(1), chances[5].round(1)
    (array([1., 0.]), array([0.5, 0.5]))
    """
    corrected = check_optional_flag("degree_corrected", degree_corrected)
    rng = make_generator(seed)
    with Monitor(time_limit, progress) as monitor, single_threaded_blas():
        network = read_network(G, weight, allow_directed=True)
        communities = list_communities("communities", communities, network.nodes)
        labels = read_partition("communities", communities, network.nodes)
        if not len(network):
            return {}
        edges, k = Edges.of(network.links), len(communities)
        if renumber(labels)[1] < k:
            raise InvalidInputError("communities has an empty set")
        if (needed := k * (8 * len(edges) + 12 * edges.n)) > MAX_BELIEF_BYTES:
            raise InvalidInputError(
                f"beliefs over {k:,} communities would need {needed / 1e9:,.1f} GB of memory; "
                f"the limit is {MAX_BELIEF_BYTES / 1e9:.0f} GB. Use fewer communities."
            )
        beliefs = posteriors(edges, labels, corrected, Run(rng, monitor))
    return as_mapping(beliefs, network.nodes)
