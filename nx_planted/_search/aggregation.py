"""Coarser graphs: cutting communities into parts, and merging each part into one node."""

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, kernel
from nx_planted._core.labels import lift, renumber, singletons
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.moves import CANCELLED, anticipate, choose, tally, transfer


def split(objective: Objective, labels: Labels, order: Integers) -> tuple[Labels, int]:
    """Leiden's refinement: grow connected parts inside each community, and count them."""
    n = len(objective)
    parts = singletons(n)
    state = parts.view(np.uint32), objective.weights.copy(), np.ones(n, np.bool_)
    _grow_parts(*objective.arrays, order, labels, *state, np.zeros(n), np.empty(n + 1, np.uint32))
    parts, count = renumber(parts)
    if n > CACHED_NODES:  # neighbours on the next level should lie close in memory
        places = np.empty(count, np.int32)
        places[np.argsort(lift(labels, parts, count), kind="stable")] = singletons(count)
        parts = places.take(parts)
    return parts, count


def aggregate(objective: Objective, parts: Labels, count: int) -> Objective:
    """The same objective over the partitions that keep each of the `count` parts whole."""
    capacity = min(len(objective.data), count * count)
    indptr, indices, data = (
        np.zeros(count + 1, np.int32),
        np.empty(capacity + 1, np.int32),
        np.empty(capacity),
    )
    scratch = np.zeros(count), np.zeros(count, np.int32), np.empty_like(parts)
    merged = indptr, indices.view(np.uint32), data
    inside = _merge_rows(*objective.arrays[:3], parts.view(np.uint32), *merged, *scratch)
    end, weights = indptr[-1], objective.totals(parts, count)
    return Objective(indptr, indices[:end], data[:end], weights, objective.loops + inside)


def contract(problem: Problem, parts: Labels, count: int) -> Problem:
    """The same problem over the partitions that keep each of the `count` parts whole."""
    sizes = problem.sizes and problem.sizes.merged(parts, count)
    return Problem(aggregate(problem.objective, parts, count), problem.k, sizes)


@kernel
def _grow_parts(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    order: Integers,
    labels: Labels,
    parts: Labels,
    totals: Floats,
    alone: Flags,
    link_sums: Floats,
    touched: Integers,
) -> None:
    """Join each node that is still alone to the best part of its own community.

    Changes `parts`, their `totals` and `alone`. The last two arguments are scratch space.
    """
    for node in order:
        if not alone[node]:
            continue
        found = 0
        for entry in range(indptr[node], indptr[node + 1]):
            anticipate(indices, entry, parts, link_sums)
            if labels[indices[entry]] == labels[node]:
                found = tally(link_sums, touched, found, parts[indices[entry]], data[entry])
        u, v = weights[node, 0], weights[node, 1]
        best = choose(totals, u, v, link_sums, touched, found, node, 0.0)
        if best != node:
            transfer(totals, u, v, node, best)
            parts[node] = best
            alone[best] = False


@kernel
def _merge_rows(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    parts: Labels,
    merged_indptr: Integers,
    merged_indices: Integers,
    merged_data: Floats,
    link_sums: Floats,
    first: Integers,
    following: Integers,
) -> float:
    """Write the links between parts, and return the weight of those inside parts.

    Fills the three `merged_` arrays. The last three arguments are scratch space.
    """
    for node in range(len(parts) - 1, -1, -1):  # chain each part's nodes, from 1; 0 ends a chain
        following[node] = first[parts[node]]
        first[parts[node]] = node + 1
    inside, end = 0.0, 0
    for part in range(len(first)):
        start, node = end, first[part] - 1
        link_sums[part] = CANCELLED  # not zero, so that the part is not listed as its own neighbour
        while node >= 0:
            for entry in range(indptr[node], indptr[node + 1]):
                end = tally(link_sums, merged_indices, end, parts[indices[entry]], data[entry])
            node = following[node] - 1
        inside += link_sums[part]
        link_sums[part] = 0
        for entry in range(start, end):
            merged_data[entry] = link_sums[merged_indices[entry]]
            link_sums[merged_indices[entry]] = 0
        merged_indptr[part + 1] = end
    return inside
