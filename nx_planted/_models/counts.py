"""The number of communities that a graph supports, and the resolution that gives a number."""

import math

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import count_of, renumber
from nx_planted._core.run import Run
from nx_planted._inputs.matrices import canonical
from nx_planted._inputs.network import Network
from nx_planted._models.bethe import count_communities
from nx_planted._models.edges import Edges
from nx_planted._models.null_graphs import Wiring, rewired
from nx_planted._models.posteriors import MERGING_ODDS, fit_beliefs
from nx_planted._models.replicates import resolution_at, rung_range
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.search import Search

# A community below this share of the mean volume is a scrap.
SCRAP_SHARE = 0.05

# Rungs between the lowest that has enough communities and the one that is taken.
CLIFF_MARGIN = 2

# In search of more communities, this share of the largest are cut in two. A community has died
# out if it ends below this share of the mean size.
CUT_SHARE, DEAD_SHARE = 0.3, 0.2


def substantial_count(volumes: np.ndarray, k: int) -> int:
    """The number of communities that are no scraps, if k equal ones would share the `volumes`."""
    return int(np.count_nonzero(volumes > SCRAP_SHARE * volumes.sum() / k))


def spectral_count(network: Network, run: Run) -> int:
    """The number of communities that the Bethe Hessian shows, whatever the weights."""
    signs, is_top = network.links.sign(), network.is_top
    count = count_communities(signs, is_top, run)
    if network.is_signed:
        # Where positive edges are rare they tell most, and are lost among the negative ones.
        positive = canonical(signs.maximum(0))
        return max(count, count_communities(positive, is_top, run)) if positive.nnz else count
    if is_top is None or count == 1:
        return count
    # Two hubs cannot have the several edges that their degrees ask for. That gives a negative
    # eigenvalue, which a bipartite graph mirrors, and so does every graph with these degrees.
    degrees = np.diff(signs.indptr).astype(np.float64)
    if degrees[is_top].max() * degrees[~is_top].max() <= signs.nnz / 2:
        return count
    edges = rewired(Wiring.of(network), run).edges
    return max(count + 1 - count_communities(edges.matrix(np.ones(len(edges))), is_top, run), 1)


def more_communities(edges: Edges, labels: Labels, corrected: bool, run: Run) -> Labels:
    """Cut the largest communities in two for as long as that raises the marginal likelihood.

    On a small graph the weakest communities hide at the edge of the spectrum's noise. Belief
    propagation finds them, and lets a half that stands for nothing die out.
    """
    best, start, to_beat = labels, labels, -np.inf
    while fit := fit_beliefs(edges, edges.grades, start, corrected, run):
        sizes = np.bincount(fit.beliefs.argmax(axis=1))
        alive = np.flatnonzero(sizes > DEAD_SHARE * edges.n / len(sizes))
        has_grown = len(alive) > count_of(best) and fit.settled
        if fit.log_odds < to_beat or not (has_grown or start is labels):
            break
        if len(alive) >= count_of(best):
            best = renumber(fit.beliefs[:, alive].argmax(axis=1))[0]
        k, to_beat = count_of(best), fit.log_odds + MERGING_ODDS
        largest = np.argsort(-np.bincount(best), kind="stable")[: math.ceil(CUT_SHARE * k)]
        is_moved = np.isin(best, largest) & (run.rng.random(edges.n) < 0.5)
        start = renumber(best + k * is_moved)[0]
    return best


def least_resolution_for(objective: Objective, k: int, run: Run) -> float:
    """About the lowest resolution at which the graph by itself has k substantial communities.

    Below it, the best k sets are fewer real groups and a scrap. Above it, they are ever more even.
    """
    search = Search(Problem(objective), run)
    low, top = rung_range(np.zeros(len(objective), np.int32))

    def is_enough(rung: int) -> bool:
        # At the edge of its range a count comes and goes, so two searches must both find it.
        first, second = (search.scaled(resolution_at(rung)).fork() for _ in range(2))
        found = run.both(first.from_scratch, second.from_scratch, objective.size)
        return all(substantial_count(np.bincount(x, objective.degrees), k) >= k for x in found)

    high = 0
    while not is_enough(high):
        if high >= top or run.monitor.timed_out:
            return 1.0
        low, high = high, high + 2
    while high - low > 1 and not run.monitor.timed_out:
        middle = max((low + high) // 2, high - 4)  # most graphs have it near resolution 1
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    # One rung lower is a cliff, so keep clear of it, as far as resolution 1.
    return resolution_at(max(high, min(high + CLIFF_MARGIN, 0)))
