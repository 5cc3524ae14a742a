"""Coarser graphs: cutting communities into parts, and merging each part into one node."""

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, kernel
from nx_planted._core.labels import chain_members, close_gaps
from nx_planted._problem.objective import Objective, sum_weights
from nx_planted._problem.problem import Problem
from nx_planted._search.moves import (
    CANCELLED,
    anticipate,
    choose,
    tally,
    transfer,
)


def split(objective: Objective, labels: Labels, order: Integers) -> tuple[Labels, int]:
    """Leiden's refinement: grow connected parts inside each community, and count them."""
    return grow_parts(*objective.arrays, order, labels)


def aggregate(objective: Objective, parts: Labels, count: int) -> Objective:
    """The same objective over the partitions that keep each of the `count` parts whole."""
    indptr, indices, data, inside = merge_rows(*objective.arrays[:3], parts, count)
    links = indptr.view(np.int32), indices.view(np.int32), data
    return Objective(*links, objective.totals(parts, count), objective.loops + inside)


def contract(problem: Problem, parts: Labels, count: int) -> Problem:
    """The same problem over the partitions that keep each of the `count` parts whole."""
    sizes = problem.sizes and problem.sizes.merged(parts, count)
    return Problem(aggregate(problem.objective, parts, count), problem.k, sizes)


@kernel
def grow_parts(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    order: Integers,
    labels: Labels,
) -> tuple[Labels, int]:
    """Join each node that is still alone to the best part of its own community."""
    n = len(labels)
    parts = np.arange(n, dtype=np.int32)
    totals, has_company = sum_weights(weights, parts, n), np.zeros(n, np.bool_)
    link_sums, touched, part_of = np.zeros(n), np.empty(n + 1, np.uint32), parts.view(np.uint32)
    for node in order:
        if has_company[node]:
            continue
        found = 0
        for entry in range(indptr[node], indptr[node + 1]):
            anticipate(indices, entry, part_of, link_sums)
            if labels[indices[entry]] == labels[node]:
                found = tally(link_sums, touched, found, part_of[indices[entry]], data[entry])
        u, v = weights[node, 0], weights[node, 1]
        best = choose(totals, u, v, link_sums, touched, found, node, 0.0)
        if best != node:
            transfer(totals, u, v, node, best)
            parts[node], has_company[best] = best, True
    count = close_gaps(parts)
    if n > CACHED_NODES:
        _gather(parts, count, labels)
    return parts, count


@kernel
def _gather(parts: Labels, count: int, labels: Labels) -> None:
    """Renumber the parts by community, so that neighbours on the next level lie close in memory."""
    homes = np.empty(count, np.int32)
    for node in range(len(parts)):
        homes[parts[node]] = labels[node]
    (first, following), place = chain_members(homes, len(labels)), 0
    for head in first:
        part = head - 1
        while part >= 0:
            homes[part], part, place = place, following[part] - 1, place + 1
    for node in range(len(parts)):
        parts[node] = homes[parts[node]]


@kernel
def merge_rows(
    indptr: Integers, indices: Integers, data: Floats, parts: Labels, count: int
) -> tuple[Integers, Integers, Floats, float]:
    """The links between the `count` parts, and the weight of those inside parts."""
    capacity, part_of = min(len(data), count * count), parts.view(np.uint32)
    starts, others = np.empty(count + 1, np.uint32), np.empty(capacity + 1, np.uint32)
    sums, link_sums = np.empty(capacity), np.zeros(count)
    first, following = chain_members(parts, count)
    inside, end = 0.0, 0
    for part in range(count):
        starts[part], node = end, first[part] - 1
        link_sums[part] = CANCELLED  # not zero, so that the part is not listed as its own neighbour
        while node >= 0:
            for entry in range(indptr[node], indptr[node + 1]):
                end = tally(link_sums, others, end, part_of[indices[entry]], data[entry])
            node = following[node] - 1
        inside += link_sums[part]
        link_sums[part] = 0
        for entry in range(starts[part], end):
            sums[entry] = link_sums[others[entry]]
            link_sums[others[entry]] = 0
    starts[count] = end
    return starts, others[:end], sums[:end], inside
