"""One round of the refine-and-aggregate loop."""

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import lift, renumber
from nx_planted._core.run import Run
from nx_planted._problem.problem import Problem
from nx_planted._search.aggregation import contract, split
from nx_planted._search.moves import move_nodes, visiting_order
from nx_planted._search.sparse_rows import SparseRows


def cycle(problem: Problem, labels: Labels, run: Run, *, relax: bool = False) -> Labels:
    """Move nodes, merge well-linked parts into nodes, and repeat on the coarser graph.

    Without `relax` the objective never falls. With it each level starts from sparse rows,
    and k must be free.
    """
    maps: list[Labels] = []
    while not run.monitor.timed_out:
        objective = problem.objective
        order = visiting_order(len(objective), run.rng)
        if relax:
            rows = SparseRows(objective, labels)
            rows.relax(order, run.monitor)
            labels = rows.labels()
        labels, count = renumber(move_nodes(problem, labels, order, run.monitor))
        if count == len(objective) or run.monitor.timed_out:
            break
        parts, part_count = split(objective, labels, order)
        if part_count == len(objective) or not run.monitor.proceed("aggregating"):
            break
        problem, labels = contract(problem, parts, part_count), lift(labels, parts, part_count)
        maps.append(parts)
    for parts in reversed(maps):
        labels = labels.take(parts)
    return labels
