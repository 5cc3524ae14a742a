"""One round of the refine-and-aggregate loop."""

import numpy as np

from nx_planted.arrays import Labels
from nx_planted.labels import lift, renumber
from nx_planted.multilevel.aggregation import aggregate, split
from nx_planted.multilevel.moves import move_nodes, visiting_order
from nx_planted.multilevel.sparse_rows import SparseRows
from nx_planted.objective import Objective
from nx_planted.runtime.monitor import Monitor


def cycle(
    objective: Objective,
    labels: Labels,
    k: int | None,
    rng: np.random.Generator,
    monitor: Monitor,
    *,
    relax: bool = False,
) -> Labels:
    """Move nodes, merge well-linked parts into nodes, and repeat on the coarser graph.

    Without `relax` the objective never falls. With it each level starts from sparse rows,
    and `k` must be None.
    """
    maps: list[Labels] = []
    while not monitor.timed_out:
        order = visiting_order(len(objective), rng)
        if relax:
            rows = SparseRows(objective, labels)
            rows.relax(order, monitor)
            labels = rows.labels()
        labels, count = renumber(move_nodes(objective, labels, k, order, monitor))
        if count == len(objective) or monitor.timed_out:
            break
        parts, part_count = split(objective, labels, order)
        if part_count == len(objective) or not monitor.proceed("aggregating"):
            break
        objective, labels = aggregate(objective, parts, part_count), lift(labels, parts, part_count)
        maps.append(parts)
    for parts in reversed(maps):
        labels = labels.take(parts)
    return labels
