"""Cutting a partition into a given number of small, well-linked groups."""

import numpy as np

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import components, count_of, lift, renumber, singletons
from nx_planted._core.run import Run
from nx_planted._problem.objective import Objective
from nx_planted._search.aggregation import aggregate, split
from nx_planted._search.order import visiting_order

# The penalty that keeps groups small is divided by this whenever fewer than this share of the
# nodes that may merge do so.
EASING, SLOW_MERGING = 1.5, 0.25

# Merging ends this close to the wanted number. The cap on levels is met only with extreme weights.
NEAR_ENOUGH = 1.05
MAX_LEVELS = 40


def fine_groups(objective: Objective, labels: Labels, count: int, run: Run) -> Labels:
    """About `count` groups of similar weight: pieces of a community, or several small ones."""
    n, penalty = len(objective), 2 * float(objective.weights.sum(axis=0).prod())
    if count >= n:
        return singletons(n)
    if count == 1 or penalty < 1e-200:
        return np.zeros(n, np.int32)
    groups, labels = _pack_light_communities(objective, components(objective.links, labels), count)
    if count_of(groups) < n:
        objective = aggregate(objective, groups, count_of(groups))
    resolution = float(count)  # at which a community has about 1 / count of the weight
    for _ in range(MAX_LEVELS):
        if len(objective) <= NEAR_ENOUGH * count or not run.monitor.proceed("grouping"):
            break
        # Each node that is visited removes at most one group, so the count is not undershot.
        order = visiting_order(len(objective), run.rng)[: len(objective) - count]
        parts, part_count = split(objective.scaled(resolution / penalty), labels, order)
        if len(objective) - part_count < SLOW_MERGING * len(order):
            resolution /= EASING
        objective, labels = aggregate(objective, parts, part_count), lift(labels, parts, part_count)
        groups = parts.take(groups)
    if len(objective) > NEAR_ENOUGH * count:
        return _bins(objective.weights.sum(axis=1), count).take(groups)
    return groups


def _pack_light_communities(
    objective: Objective, labels: Labels, count: int
) -> tuple[Labels, Labels]:
    """Groups that gather the communities lighter than one group, and each group's community.

    All other nodes are alone.
    """
    weights = objective.totals(labels).sum(axis=1)
    is_light = weights < weights.sum() / count
    bins = _bins(weights * is_light, int(count * weights[is_light].sum() / weights.sum()) + 1)
    is_packed, packed = is_light.take(labels), len(labels) + bins.take(labels)
    groups, group_count = renumber(np.where(is_packed, packed, singletons(len(labels))))
    return groups, renumber(lift(np.where(is_packed, packed, labels), groups, group_count))[0]


def _bins(weights: Floats, count: int) -> Labels:
    """Cut a sequence into at most `count` runs of similar weight."""
    middles = (weights.cumsum() - weights / 2) / (weights.sum() or 1)
    return renumber(np.minimum(middles * count, count - 1).astype(np.int32))[0]
