"""Moving single nodes while the objective rises."""

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, LOOKAHEAD, ahead, kernel, prefetch, sort_by
from nx_planted._problem.objective import sum_weights
from nx_planted._problem.problem import Problem

# A move must gain this share of the node's own terms, so that rounding error breaks no tie.
TOLERANCE = 1e-11

# Borders creep for many sweeps on graphs with little structure; coarser levels do that better.
MAX_SWEEPS = 30

# A node tries at most this many of the communities that it has no link to.
REFUGES = 64

# A sum of links is zero only for a community that has not been met. One that cancels is this.
CANCELLED = 1e-300

# A `Sizes` as the kernels take it: its least, most and price.
Limits = tuple[int, int, float]
_NO_COUNTS = np.zeros(0, np.int64)


def limits_of(problem: Problem) -> tuple[Integers, Limits | None]:
    """The nodes' counts and the limits on their sums. For None, numba compiles a kernel without."""
    sizes = problem.sizes
    if sizes is None:
        return _NO_COUNTS, None
    return sizes.counts, (sizes.least, sizes.most, sizes.price)


@kernel
def move_nodes(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    counts: Integers,
    limits: Limits | None,
    order: Integers,
    k: int,
    labels: Labels,
    must_stop: Flags,
) -> None:
    """Move nodes to their best community, in `labels`. Unless k is 0, none is opened or emptied."""
    n = len(labels)
    count = k if k else 2 * n  # community n + i is where node i goes to be alone
    totals, sizes = sum_weights(weights, labels, count), np.zeros(count, np.int64)
    for node in range(n):
        sizes[labels[node]] += 1 if limits is None else counts[node]
    graph, scratch = (
        (indptr, indices, data, weights),
        (np.zeros(count), np.empty(count + 1, np.uint32)),
    )
    state = labels.view(np.uint32), totals, sizes, np.zeros(n, np.bool_)
    for _ in range(MAX_SWEEPS):
        refuges, attract = _refuges(limits, k, totals, sizes)
        if not _sweep(
            *graph, counts, limits, order, k, refuges, attract, *state, *scratch, must_stop
        ):
            break


@kernel
def _refuges(
    limits: Limits | None, k: int, totals: Floats, sizes: Integers
) -> tuple[Integers, bool]:
    """The communities worth trying without a link, best first, and whether they offer any gain."""
    is_short, is_signed = False, False
    for community in range(len(sizes)):
        is_signed |= (totals[community, 0] + totals[community, 1]).imag > 0
        if limits is not None:
            is_short |= 0 < sizes[community] < limits[0]
    refuges, found = np.empty(len(sizes) if k or is_short or is_signed else 0, np.uint32), 0
    masses = np.empty(len(refuges))
    for community in range(len(refuges)):
        total = totals[community, 0] + totals[community, 1]
        masses[found] = -total.imag if is_signed else total.real
        if limits is not None and (k or is_short):
            masses[found] = sizes[community]
        refuges[found] = community
        found += sizes[community] > 0
    sort_by(refuges[:found], masses)
    return refuges[:found], is_short or is_signed


@kernel
def _sweep(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    counts: Integers,
    limits: Limits | None,
    order: Integers,
    k: int,
    refuges: Integers,
    refuges_attract: bool,
    labels: Labels,
    totals: Floats,
    sizes: Integers,
    settled: Flags,
    link_sums: Floats,
    touched: Integers,
    must_stop: Flags,
) -> int:
    """Visit each node once unless it is `settled`, and count the moves. `k` is 0 if it is free.

    Changes `labels`, `totals`, `sizes` and `settled`. `link_sums` is zero before and after.
    """
    moves, first_refuge = 0, 0
    for node in order:
        if settled[node]:
            continue
        own, count = labels[node], 1 if limits is None else counts[node]
        if must_stop[0] or (k > 0 and sizes[own] == count):
            continue
        settled[node] = True
        found = 0
        for entry in range(indptr[node], indptr[node + 1]):
            anticipate(indices, entry, labels, link_sums)
            found = tally(link_sums, touched, found, labels[indices[entry]], data[entry])
        u, v = weights[node, 0], weights[node, 1]
        penalty = (u * (totals[own, 1] - v) + v * (totals[own, 0] - u)).real
        if limits is not None:
            penalty += _size_cost(limits, k, sizes[own] - count, count)
        staying = link_sums[own] - penalty
        staying += TOLERANCE * (abs(link_sums[own]) + abs(penalty) + 2 * abs((u * v).real))
        linked = found
        if staying < 0 or refuges_attract:  # only then can a community without a link do better
            for i in range(min(len(refuges), REFUGES)):
                refuge = refuges[(first_refuge + i) % len(refuges)]
                found = tally(link_sums, touched, found, refuge, 0.0)
            if k == 0:
                found = tally(link_sums, touched, found, len(labels) + node, 0.0)
        if limits is not None:
            for i in range(found):
                link_sums[touched[i]] -= _size_cost(limits, k, sizes[touched[i]], count)
        link_sums[own] = -np.inf  # `choose` would count the node's penalty to itself
        best = choose(totals, u, v, link_sums, touched, found, own, staying)
        link_sums[own] = 0
        if best != own:
            transfer(totals, u, v, own, best)
            sizes[own] -= count
            sizes[best] += count
            labels[node] = best
            moves += 1
            first_refuge += found > linked and not refuges_attract  # the lightest fill up
            for entry in range(indptr[node], indptr[node + 1]):
                settled[indices[entry]] &= (labels[indices[entry]] == best) & (data[entry] > 0)
    return moves


@kernel
def _size_cost(limits: Limits, k: int, size: int, added: int) -> float:
    """What it costs to add so many nodes to a community of this size. It can be negative."""
    return limits[2] * (_breach(limits, k, size + added) ** 2 - _breach(limits, k, size) ** 2)


@kernel
def _breach(limits: Limits, k: int, size: int) -> int:
    """The distance from a size that is allowed. With k free, that includes 0."""
    lack = limits[0] - size
    return max(size - limits[1], lack if k > 0 else min(lack, size), 0)


@kernel
def anticipate(indices: Integers, entry: int, labels: Labels, link_sums: Floats) -> None:
    """Prefetch the labels of the coming neighbours, and the `link_sums` of the nearer ones."""
    if len(labels) > CACHED_NODES:
        prefetch(labels, ahead(indices, entry, 2 * LOOKAHEAD))
        prefetch(link_sums, labels[ahead(indices, entry, LOOKAHEAD)])


@kernel
def tally(link_sums: Floats, touched: Integers, found: int, community: int, weight: float) -> int:
    """Add a link to `link_sums`, list a new community in `touched`, and count that list."""
    touched[np.uint32(found)] = community
    before = link_sums[community]
    link_sums[community] = CANCELLED if before == -weight else before + weight
    return found + int(before == 0)


@kernel
def choose(
    totals: Floats,
    u: float,
    v: float,
    link_sums: Floats,
    touched: Integers,
    found: int,
    best: int,
    best_gain: float,
) -> int:
    """The `touched` community that most beats `best_gain`, or else `best`. Clears `link_sums`."""
    for i in range(found):
        community = touched[i]
        gain = link_sums[community] - (u * totals[community, 1] + v * totals[community, 0]).real
        link_sums[community] = 0
        if gain > best_gain:
            best, best_gain = community, gain
    return best


@kernel
def transfer(totals: Floats, u: float, v: float, source: int, target: int) -> None:
    """Shift a node's weights between two communities."""
    totals[source, 0] -= u
    totals[source, 1] -= v
    totals[target, 0] += u
    totals[target, 1] += v
