"""Moving single nodes while the objective rises."""

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, LOOKAHEAD, ahead, kernel, prefetch
from nx_planted._core.monitor import Monitor
from nx_planted._problem.problem import Problem

# A move must gain this share of the node's own terms, so that rounding error breaks no tie.
TOLERANCE = 1e-11

# Borders creep for many sweeps on graphs with little structure; coarser levels do that better.
MAX_SWEEPS = 30

# A node tries at most this many of the communities that it has no link to.
REFUGES = 64
_NO_REFUGES = np.zeros(0, np.uint32)

# A sum of links is zero only for a community that has not been met. One that cancels is this.
CANCELLED = 1e-300

# A `Sizes` as the kernels take it: its counts, least, most and price.
Limits = tuple[Integers, int, int, float]


def visiting_order(n: int, rng: np.random.Generator) -> Integers:
    """A random order of the nodes. Large graphs are shuffled in runs, which stay in the cache."""
    run = min(1 + n // 4096, 64)
    starts = rng.permutation(np.arange(0, n, run, dtype=np.uint32))
    if run == 1:
        return starts
    order = (starts[:, None] + np.arange(run, dtype=np.uint32)).ravel()
    return order[order < n]


def move_nodes(problem: Problem, labels: Labels, order: Integers, monitor: Monitor) -> Labels:
    """Move nodes to their best community. With k given, none is opened and none is emptied."""
    objective, k, n = problem.objective, problem.k or 0, len(problem)
    labels = labels.copy()
    count = k or 2 * n  # community n + i is where node i goes to be alone
    totals, limits = objective.totals(labels, count), limits_of(problem)
    sizes = problem.sizes.of(labels, count) if problem.sizes else np.bincount(labels, None, count)
    active = np.ones(n, np.bool_)
    scratch = np.zeros(count), np.empty(count + 1, np.uint32)
    state = labels.view(np.uint32), totals, sizes, active
    for _ in range(MAX_SWEEPS):
        batches = monitor.batches("moving nodes", order, objective.size)
        choices = k, *_refuges(problem, totals, sizes), limits
        if not sum(_sweep(*objective.arrays, x, *choices, *state, *scratch) for x in batches):
            break
    return labels


def limits_of(problem: Problem) -> Limits | None:
    """The problem's sizes for a kernel. With None, numba compiles that kernel without them."""
    sizes = problem.sizes
    return (sizes.counts, sizes.least, sizes.most, sizes.price) if sizes else None


def _refuges(problem: Problem, totals: Floats, sizes: Integers) -> tuple[Integers, bool]:
    """The communities worth trying without a link, best first, and whether they offer any gain."""
    limits, attracts = problem.sizes, problem.objective.has_attraction
    if not (problem.k or attracts or (limits and limits.least > 1)):
        return _NO_REFUGES, False
    used = sizes.nonzero()[0].astype(np.uint32)
    is_short = limits is not None and bool(sizes[used].min() < limits.least)
    masses: np.ndarray = sizes[used]
    if not (limits and (problem.k or is_short)):
        masses = (-totals[used].imag if attracts else totals[used]).sum(axis=1)
    return used[np.argsort(masses, kind="stable")], attracts or is_short


@kernel
def _sweep(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    order: Integers,
    k: int,
    refuges: Integers,
    refuges_attract: bool,
    limits: Limits | None,
    labels: Labels,
    totals: Floats,
    sizes: Integers,
    active: Flags,
    link_sums: Floats,
    touched: Integers,
) -> int:
    """Visit each active node once, and count the moves. `k` is 0 if it is free.

    Changes `labels`, `totals`, `sizes` and `active`. `link_sums` is zero before and after.
    """
    moves, first_refuge = 0, 0
    for node in order:
        own, count = labels[node], 1 if limits is None else limits[0][node]
        if not active[node] or (k > 0 and sizes[own] == count):
            continue
        active[node] = False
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
                active[indices[entry]] |= (labels[indices[entry]] != best) | (data[entry] < 0)
    return moves


@kernel
def _size_cost(limits: Limits, k: int, size: int, added: int) -> float:
    """What it costs to add so many nodes to a community of this size. It can be negative."""
    return limits[3] * (_breach(limits, k, size + added) ** 2 - _breach(limits, k, size) ** 2)


@kernel
def _breach(limits: Limits, k: int, size: int) -> int:
    """The distance from a size that is allowed. With k free, that includes 0."""
    lack = limits[1] - size
    return max(size - limits[2], lack if k > 0 else min(lack, size), 0)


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
