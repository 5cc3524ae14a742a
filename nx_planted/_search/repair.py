"""Mending a nearly feasible partition by a random walk that ignores the objective.

Moves that must gain cannot free a node whose every community is barred, nor fill communities
exactly with groups that stay together. That takes exchanges, and steps that gain nothing.
"""

import numpy as np

from nx_planted._core.arrays import Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._problem.problem import Problem

# A misplaced node takes the best of so many random steps. Fewer would disturb more nodes.
PROPOSALS = 3

# The chance of a step that adds one breach. It lets the walk out of dead ends.
NOISE = 0.1

# A walk cannot be interrupted, and so many steps take well under a second.
MOST_STEPS = 50_000_000


def repair(problem: Problem, labels: Labels, steps: int, rng: np.random.Generator) -> Labels:
    """A feasible partition with the same number of sets, or `labels` if the steps run out."""
    bars, sizes, mended = problem.objective.bars, problem.limits, labels.astype(np.int32)
    rules = bars.indptr, bars.indices, sizes.counts, sizes.least, sizes.most
    return mended if _walk(rules, mended, sizes.of(labels), steps, rng) else labels


@kernel
def _walk(
    rules: tuple, labels: Labels, loads: Integers, steps: int, rng: np.random.Generator
) -> bool:
    """Metropolis's rule, focused on the nodes that break something. Says whether none is left."""
    indptr, least_size, n = rules[0], rules[3], len(labels)
    while True:
        is_feasible = True
        for node in range(n):
            home = labels[node]
            if not _breaches(rules, labels, loads, node, home, home):
                continue
            if steps <= 0:
                return False
            is_feasible, least, best = False, n, (node, home, home)
            for _ in range(PROPOSALS):
                other = int(rng.random() * n)
                away = labels[other]
                # A step is the other node and the targets of both. An exchange must beat one move.
                target = home if loads[home] < least_size else away
                for step in (other, target, target), (other, away, home):
                    change = _step(rules, labels, loads, node, step)
                    if home != away and loads[home] and loads[away] and change < least:
                        least, best = change, step
                    _step(rules, labels, loads, node, (other, home, away))
                    steps -= 4 * (1 + indptr[node + 1] - indptr[node])
            if rng.random() < NOISE ** max(least, 0):
                _step(rules, labels, loads, node, best)
        if is_feasible:
            return True
        steps -= n + indptr[n]


@kernel
def _step(rules: tuple, labels: Labels, loads: Integers, node: int, step: tuple) -> int:
    """Move the node and another to their targets, and return the change in the breaches."""
    counts, change = rules[2], 0
    for mover, target in (node, step[1]), (step[0], step[2]):
        source = labels[mover]
        change -= _breaches(rules, labels, loads, mover, source, target)
        labels[mover] = target
        loads[source] -= counts[mover]
        loads[target] += counts[mover]
        change += _breaches(rules, labels, loads, mover, source, target)
    return change


@kernel
def _breaches(
    rules: tuple, labels: Labels, loads: Integers, node: int, first: int, second: int
) -> int:
    """The bars that the node breaks, and the nodes by which two communities miss their sizes."""
    indptr, indices, _, least, most = rules
    count = 0
    for load in loads[first], loads[second]:
        count += max(load - most, least - load, 0)
    for entry in range(indptr[node], indptr[node + 1]):
        count += labels[indices[entry]] == labels[node]
    return count
