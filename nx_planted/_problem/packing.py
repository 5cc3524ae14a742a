"""Some feasible partition, found without a look at the graph, or a proof that there is none.

Only the nodes that are barred from others or that stand for several need a search. The rest fill
whatever room is left.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from nx_planted._core.arrays import Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import singletons
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes

# The backtracking for one number of communities takes at most this many steps, and this many more
# for each node and bar. All numbers together get `TRIES` times that.
LEAST_STEPS, STEPS_PER_ENTRY, TRIES = 2_000_000, 20, 4


@dataclass(frozen=True)
class Packing:
    """Feasible `labels`, or None and the node that was hardest to place.

    If the search `is_complete` and has no labels, no partition is feasible.
    """

    labels: Labels | None
    is_complete: bool = True
    stuck_at: int = 0


def pack(problem: Problem, guide: Labels | None = None) -> Packing:
    """Search for any feasible partition. No node may be above the greatest size.

    The nodes that fill up the communities come in the order of their labels in the `guide`.
    """
    n, bars, sizes = len(problem), problem.objective.bars, problem.limits
    if not problem.k and sizes.least == 1 and guide is None:
        return Packing(singletons(n))
    counts = sizes.possible_counts
    if problem.k:
        counts = range(problem.k, problem.k + (problem.k in counts))

    # In breadth-first order a node meets its bars early. Large nodes go first, as in bin packing.
    order = reverse_cuthill_mckee(bars, symmetric_mode=True)[::-1]
    order = order[((np.diff(bars.indptr) > 0) | (sizes.counts > 1))[order]]
    order = order[np.argsort(-sizes.counts[order], kind="stable")].astype(np.int32)
    allowed = LEAST_STEPS + STEPS_PER_ENTRY * (n + bars.nnz)
    steps_left, is_complete, stuck_at = TRIES * allowed, True, 0
    first = counts[len(counts) // 2 if sizes.least > 1 else 0 :][:1]
    for k in dict.fromkeys(chain(first, counts[:1], counts[::-1])):
        if steps_left <= 0:
            return Packing(None, False, stuck_at)
        labels, loads = np.full(n, -1, np.int32), np.zeros(k, np.int64)
        limits = sizes.counts, sizes.least, sizes.most, allowed
        deepest, steps = _backtrack(bars.indptr, bars.indices, order, *limits, labels, loads)
        if deepest == len(order):
            return Packing(_filled(labels, loads, sizes, labels if guide is None else guide))
        steps_left -= steps + n
        is_complete, stuck_at = is_complete and steps < allowed, int(order[deepest])
    return Packing(None, is_complete, stuck_at)


def _filled(labels: Labels, loads: Integers, sizes: Sizes, guide: Labels) -> Labels:
    """Bring each community up to the least size, and then one after another to the greatest."""
    wanted = np.maximum(loads, sizes.least)
    room, spare = sizes.most - wanted, sizes.total - wanted.sum()
    wanted += np.clip(spare - (room.cumsum() - room), 0, room)
    free = np.flatnonzero(labels < 0)
    labels[free[np.argsort(guide[free], kind="stable")]] = singletons(len(loads)).repeat(
        wanted - loads
    )
    return labels


@kernel
def _backtrack(
    indptr: Integers,
    indices: Integers,
    order: Integers,
    counts: Integers,
    least: int,
    most: int,
    allowed: int,
    labels: Labels,
    loads: Integers,
) -> tuple[int, int]:
    """Place the nodes of `order`. Returns the most that were placed at once, and the steps taken.

    A node tries the first empty community, and then the others in turn from after the last node's.
    """
    k, depth, deepest, used, steps = len(loads), 0, 0, 0, 0
    spare = counts.sum() - k * least  # what all communities together hold above the least size
    tried = np.zeros(len(order) + 1, np.int64)
    while 0 <= depth < len(order) and steps < allowed:
        node, steps = order[depth], steps + 1
        home = labels[node]
        if home >= 0:  # back from a dead end
            spare += min(max(loads[home] - least, 0), counts[node])
            loads[home] -= counts[node]
            used -= loads[home] == 0
            labels[node] = -1
        attempt = tried[depth]
        if attempt > used:
            tried[depth], depth = 0, depth - 1
            continue
        tried[depth] += 1
        home = used if attempt == 0 else (labels[order[depth - 1]] + attempt) % used
        if home == k or loads[home] + counts[node] > most:
            continue
        surplus = min(max(loads[home] + counts[node] - least, 0), counts[node])
        fits = surplus <= spare
        for entry in range(indptr[node], indptr[node + 1]):
            fits &= labels[indices[entry]] != home
        steps += indptr[node + 1] - indptr[node]
        if fits:
            labels[node], spare, used = home, spare - surplus, used + (attempt == 0)
            loads[home] += counts[node]
            depth += 1
            deepest = max(deepest, depth)
    return deepest, steps
