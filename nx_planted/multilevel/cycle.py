"""One round of the refine-and-aggregate loop."""

from collections.abc import Iterator

import numpy as np

from nx_planted.arrays import Labels
from nx_planted.labels import lift, renumber
from nx_planted.multilevel.aggregation import aggregate, split
from nx_planted.multilevel.moves import move_nodes, visiting_order
from nx_planted.multilevel.sparse_rows import SparseRows
from nx_planted.objective import Objective
from nx_planted.runtime.monitor import Monitor


def levels(
    objective: Objective,
    labels: Labels,
    k: int | None,
    rng: np.random.Generator,
    monitor: Monitor,
    *,
    relax: bool = False,
) -> Iterator[tuple[Labels, list[Labels]]]:
    """Move nodes, merge well-linked parts into nodes, and repeat on the coarser graph.

    Yields each level's labels with the maps that lead up to that level. Without `relax` the
    objective never falls. With it each level first solves for sparse rows; `k` must be None.
    """
    maps: list[Labels] = []
    while True:
        order = visiting_order(len(objective), rng)
        if relax:
            rows = SparseRows(objective, labels)
            rows.relax(order, monitor)
            labels = rows.round(order, monitor)
        labels, count = renumber(move_nodes(objective, labels, k, order, monitor))
        yield labels, maps
        if count == len(objective) or monitor.timed_out:
            return
        parts, part_count = split(objective, labels, order)
        if part_count == len(objective) or not monitor.proceed("aggregating"):
            return
        objective, labels = aggregate(objective, parts, part_count), lift(labels, parts, part_count)
        maps = [*maps, parts]


def flatten(labels: Labels, maps: list[Labels]) -> Labels:
    """Carry a coarse level's labels down to the nodes."""
    for parts in reversed(maps):
        labels = labels.take(parts)
    return labels


def cycle(
    objective: Objective,
    labels: Labels,
    k: int | None,
    rng: np.random.Generator,
    monitor: Monitor,
    *,
    relax: bool = False,
) -> Labels:
    """The partition at the last of the `levels`."""
    *_, last = levels(objective, labels, k, rng, monitor, relax=relax)
    return flatten(*last)
