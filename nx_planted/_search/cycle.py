"""One round of the refine-and-aggregate loop."""

from functools import partial

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import close_gaps, renumber
from nx_planted._core.run import Run
from nx_planted._problem.objective import sum_weights
from nx_planted._problem.problem import Problem
from nx_planted._search import sparse_rows
from nx_planted._search.aggregation import grow_parts, merge_rows
from nx_planted._search.moves import Limits, limits_of, move_nodes
from nx_planted._search.order import draw_seed, shuffled
from nx_planted._search.sparse_rows import first_rows, relax_rows

# Sweeps of sparse rows on the graph itself and on each coarser one. More gained less than another
# cycle does.
FIRST_SWEEPS, LATER_SWEEPS = 1, 2


def cycle(problem: Problem, labels: Labels, run: Run, *, relax: bool = False) -> Labels:
    """Move nodes, merge well-linked parts into nodes, and repeat on the coarser graph.

    Without `relax` the objective never falls. With it each level starts from sparse rows,
    and k must be free.
    """
    objective, monitor = problem.objective, run.monitor
    if not monitor.proceed("moving nodes"):
        return renumber(labels)[0]
    width = sparse_rows.WIDTH if relax else 0
    graph, labels = (*objective.arrays, *limits_of(problem)), labels.astype(np.int32)
    k, seed = problem.k or 0, draw_seed(run.rng)
    job = partial(_cycle, *graph, labels, k, width, seed, monitor.must_stop)
    return run.watch("moving nodes", job, objective.size)


@kernel
def _cycle(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    counts: Integers,
    limits: Limits | None,
    labels: Labels,
    k: int,
    width: int,
    seed: int,
    must_stop: Flags,
) -> Labels:
    """All levels in one call: on the many small ones, Python would cost more than the work."""
    places = np.arange(len(labels), dtype=np.int32)  # each node's part on the present level
    while True:
        n, seed = len(labels), seed + 1
        graph, order = (indptr, indices, data, weights), shuffled(n, seed)
        if width:
            sweeps = FIRST_SWEEPS if n == len(places) else LATER_SWEEPS
            rows = first_rows(labels, width)
            relax_rows(*graph, counts, limits, order, sweeps, rows, must_stop)
            for node in range(n):
                labels[node] = rows[node, 0]["column"]
        move_nodes(*graph, counts, limits, order, k, labels, must_stop)
        if close_gaps(labels) == n or must_stop[0]:
            break
        parts, count = grow_parts(*graph, order, labels)
        if count == n or must_stop[0]:
            break
        indptr, indices, data, _ = merge_rows(indptr, indices, data, parts, count)
        weights = sum_weights(weights, parts, count)
        homes, sizes = np.empty(count, np.int32), np.zeros(count, np.int64)
        for node in range(n):
            homes[parts[node]] = labels[node]
            if limits is not None:
                sizes[parts[node]] += counts[node]
        labels, counts = homes, sizes
        for node in range(len(places)):
            places[node] = parts[places[node]]
    for node in range(len(places)):
        places[node] = labels[places[node]]
    return places
