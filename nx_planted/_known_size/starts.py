"""Rough clusters from which local search can finish, at a cost near linear in the edges."""

from collections.abc import Iterator

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.labels import singletons
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._known_size.rounding import fill_vacancies
from nx_planted._known_size.sized_problem import SizedProblem, top
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from nx_planted._search.cycle import cycle

# A shrinking set keeps this share of its nodes in each round. At size K it gets a few more rounds.
KEPT_SHARE = 0.8
SETTLING_ROUNDS = 3

# The neighbourhoods of this many hubs are tried. Inside one that belongs to a planted clique,
# the clique is whole and the noise is thinner.
HUBS = 60

# Penalties that make communities near the size K, as shares of the mean degree over K.
PENALTY_SHARES = 0.15, 0.5, 1.5


def cores(problem: SizedProblem, monitor: Monitor) -> Iterator[Labels]:
    """Single clusters, shrunk from the whole graph and from the neighbourhoods of its hubs."""
    links = problem.links
    yield _shrink(problem, np.arange(len(problem)), monitor)
    for hub in np.argsort(-problem.degrees, kind="stable")[:HUBS]:
        if monitor.proceed("shrinking"):
            neighbors = links.indices[links.indptr[hub] : links.indptr[hub + 1]]
            yield _shrink(problem, np.r_[hub, neighbors], monitor)


def _shrink(problem: SizedProblem, nodes: Integers, monitor: Monitor) -> Labels:
    """Keep ever fewer of the nodes with the most links into the set, down to K."""
    rounds_left = SETTLING_ROUNDS
    while rounds_left:
        kept = int(KEPT_SHARE * len(nodes)) if monitor.proceed("shrinking") else 0
        weight_to_set = np.ones(len(nodes)) @ problem.links[nodes]
        # Half an edge makes up for the link that a node of the set cannot have to itself.
        weight_to_set[nodes] += 0.5 * problem.links.data[:1].sum()
        nodes = top(weight_to_set, max(kept, problem.size))
        rounds_left -= kept <= problem.size
    labels = np.full(len(problem), -1, np.int32)
    labels[nodes] = 0
    return labels


def communities(problem: SizedProblem, run: Run) -> Iterator[Labels]:
    """The heaviest communities under a few constant penalties, cut or filled to size."""
    objective = make_objective(problem.network, len(problem) / problem.size, False)
    for share in PENALTY_SHARES:
        labels = cycle(Problem(objective.scaled(share)), singletons(len(problem)), run, relax=True)
        yield _cut_to_size(problem, labels, objective.inside(labels), run.monitor)
        if run.monitor.timed_out:
            return


def _cut_to_size(problem: SizedProblem, labels: Labels, inside: Floats, monitor: Monitor) -> Labels:
    """Cut the communities into chunks of K nodes, keep the r heaviest, and fill up short ones.

    Nodes with the most weight `inside` their community go into its first chunk.
    """
    n, size = len(problem), problem.size
    order = np.lexsort((-inside, labels))
    sizes = np.bincount(labels)
    place = np.arange(n) - (sizes.cumsum() - sizes)[labels[order]]
    chunks = (place % size == 0).cumsum() - 1
    # A community of more than K nodes loses the links between its chunks.
    weight = np.bincount(chunks, inside[order] * np.minimum(size / sizes[labels[order]], 1))
    names = np.full(len(weight), -1, np.int32)
    names[top(weight, problem.count)] = np.arange(problem.count)
    clusters = np.empty(n, np.int32)
    clusters[order] = names[chunks]
    for cluster in np.flatnonzero(np.bincount(clusters + 1)[1:] < size):
        if not monitor.proceed("filling"):
            break
        nodes = order[names[chunks] == cluster]
        weight_to_set = np.where(clusters < 0, np.ones(len(nodes)) @ problem.links[nodes], -1)
        clusters[top(weight_to_set, size - len(nodes))] = cluster
    fill_vacancies(problem, clusters)
    return clusters
