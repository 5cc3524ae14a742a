"""A dendrogram under a given partition."""

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import count_of, lift, singletons
from nx_planted._problem.objective import Objective
from nx_planted._search.aggregation import aggregate, split
from nx_planted._search.order import visiting_order


def nested_parts(objective: Objective, labels: Labels, rng: np.random.Generator) -> list[Labels]:
    """Ever larger connected parts of the communities, of rising value, and then the partition."""
    levels: list[Labels] = []
    groups = singletons(len(labels))
    coarse, homes, final = objective, labels, objective.value(labels)
    while True:
        parts, count = split(coarse, homes, visiting_order(len(coarse), rng))
        groups = parts.take(groups)
        if count in (len(coarse), count_of(labels)) or objective.value(groups) > final:
            return [*levels, labels]
        levels.append(groups)
        coarse, homes = aggregate(coarse, parts, count), lift(homes, parts, count)
