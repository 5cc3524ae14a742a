"""Bringing a partition to exactly k communities, and to the sizes that they may have."""

import math
from dataclasses import replace

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import renumber, singletons
from nx_planted._core.run import Run
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes
from nx_planted._search.aggregation import contract
from nx_planted._search.cycle import cycle
from nx_planted._search.repair import MOST_STEPS, repair

# Random starts for grouping the communities; their graph is tiny beside the nodes'.
MERGE_STARTS = 3

# The price of breaking a size starts at this share of a node's terms over a community's size, and
# rises by this factor. Slowly enough, the nodes that give way are those that lose least.
FIRST_PRICE, PRICE_GROWTH = 0.25, 5.0

# Up to this many nodes a single one matters, and steps are cheap, so the price rises more gently.
GENTLE_NODES, GENTLE_GROWTH = 2_000, 2.0

# The price becomes prohibitive once so large a rise has not cut the breaches to this share.
FUTILE_RISE, HELPFUL_SHARE = 25, 0.9

# Where moves fail, a repair gets about as much work as they took, in passes over the graph.
REPAIR_PASSES = 50


def resize(problem: Problem, labels: Labels, run: Run) -> Labels:
    """Make a partition feasible. Only under sizes or bars can that fail."""
    labels = _recount(problem, labels, run)
    if problem.admits(labels):
        return labels
    if problem.sizes:
        labels = _fit_sizes(problem, problem.sizes, labels, run)
    else:
        labels = cycle(problem, labels, run)
    limits = problem.limits
    counts = limits.possible_counts
    if problem.admits(labels) or not counts or run.monitor.timed_out:
        return labels
    if problem.k:
        steps = min(REPAIR_PASSES * problem.objective.size, MOST_STEPS)
        return repair(problem, labels, steps, run.rng)
    # Single moves can always even out a number of communities that is possible at all.
    # The nodes of those that are too small are enough for only so many of the least size.
    k = int(np.minimum(limits.of(labels), limits.least).sum()) // limits.least
    k = min(max(k, counts[0]), counts[-1])
    return resize(replace(problem, k=k), labels, run)


def softened(problem: Problem, price: float = FIRST_PRICE) -> Problem:
    """The problem in which sizes can be broken, at a multiple of a price that suits the graph."""
    if not (sizes := problem.sizes):
        return problem
    n = sizes.total
    typical_size = n / problem.k if problem.k else sizes.most
    if sizes.least > 1:
        typical_size = min(typical_size, 4 * sizes.least)
    return replace(problem, sizes=replace(sizes, price=price / n / typical_size))


def _fit_sizes(problem: Problem, sizes: Sizes, labels: Labels, run: Run) -> Labels:
    """Raise the price of breaking the sizes until they hold, or until that stops helping."""
    growth = GENTLE_GROWTH if sizes.total <= GENTLE_NODES else PRICE_GROWTH
    price = helpful_price = FIRST_PRICE * growth
    least_breach = math.inf
    while price <= FUTILE_RISE * helpful_price and not run.monitor.timed_out:
        labels = cycle(softened(problem, price), labels, run)
        if problem.admits(labels):
            return labels
        if (breach := int(sizes.breaches(labels).sum())) < HELPFUL_SHARE * least_breach:
            least_breach, helpful_price = breach, price
        price *= growth
    return cycle(problem, labels, run)


def _recount(problem: Problem, labels: Labels, run: Run) -> Labels:
    """Merge communities or open new ones until there are as many as the problem asks for."""
    k = problem.k
    labels, count = renumber(labels)
    if k is None or count == k:
        return labels
    if count < k:
        return _open(problem.objective, labels, count, k)
    if run.monitor.timed_out:  # no time to group them well
        return labels % k
    coarse = softened(contract(problem, labels, count))
    masses = coarse.sizes.counts if coarse.sizes else coarse.objective.weights.real.sum(axis=1)
    heaviest = np.argsort(-masses, kind="stable")[:k]

    def group() -> Labels:
        groups = run.rng.integers(k, size=count, dtype=np.int32)
        groups[heaviest] = singletons(k)
        return cycle(coarse, groups, run)

    return max((group() for _ in range(MERGE_STARTS)), key=coarse.priced_value).take(labels)


def _open(objective: Objective, labels: Labels, count: int, k: int) -> Labels:
    """Set the most loosely held nodes apart, leaving each community its firmest."""
    others = objective.totals(labels)[labels] - objective.weights
    hold = objective.inside(labels) - (objective.weights * others[:, ::-1]).real.sum(axis=1)
    firmest_first = np.argsort(-hold, kind="stable")
    anchors = np.unique(labels[firmest_first], return_index=True)[1]
    labels = labels.copy()
    labels[np.delete(firmest_first, anchors)[count - k :]] = np.arange(count, k)
    return labels
