"""Proving a partition optimal without solving, and the best cheap bound where that fails."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nx_planted._bounds.duals import ZERO, Dual, partition_dual
from nx_planted._bounds.eigenvalues import EPSILON, lanczos_brackets
from nx_planted._bounds.group_dual import GroupDual
from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import count_of
from nx_planted._core.run import Run
from nx_planted._problem.bound import Bound
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem

# The most that the chance of a wrong bound can be in one call, over its random starts.
MISS_CHANCE = 1e-9

# Up to this size S is written out and all its eigenvalues are computed.
DENSE_NODES = 150

# A proof is given up if S's least eigenvalue is nearer to zero than Lanczos can resolve.
LEAST_MARGIN = 3e-4

# Real graphs fail the certificate within their first few links, which spares building it.
SCREENED_ENTRIES = 5_000

# A dual point is dropped once it cannot lower the bound by this share of the gap.
LEAST_IMPROVEMENT = 0.05


@dataclass(frozen=True)
class LanczosSteps:
    """The most steps for a proof of optimality, and for a bound that is no proof."""

    proof: int
    bound: int


class Prover:
    """Makes the bounds of one call that need no solver, and rations their chances to miss."""

    def __init__(self, steps: LanczosSteps, run: Run, miss_chance: float = MISS_CHANCE) -> None:
        self._steps, self._run, self._miss_chance = steps, run, miss_chance
        # These shares add up to 1 however many Lanczos runs there are.
        self._chances = (miss_chance / (j * (j + 1)) for j in itertools.count(1))

    def certify(self, problem: Problem, labels: Labels) -> Bound:
        """A bound that equals the partition's value if that can be proved, or else a loose one."""
        objective = problem.objective
        value, loose = objective.value(labels), Bound(all_gains(objective))
        if loose.proves(value):
            return loose
        for form in _forms(problem, labels):
            if not self._run.monitor.proceed("proof"):
                break
            if not form.k and _has_attracted_node(objective, labels):
                continue
            dual = partition_dual(form, labels)
            if dual.labels is None or dual.y.min() < -ZERO:  # y is the diagonal of S
                continue
            for least_shift, bound in self._brackets(dual, self._steps.proof):
                if bound.proves(value):
                    return bound
                if least_shift > -LEAST_MARGIN:
                    break
        return loose

    def bound(self, problem: Problem, labels: Labels, known: Bound) -> Bound:
        """Lower the `known` bound with the partition's certificate, clipped where it fails."""
        value = problem.objective.value(labels)
        for form in _forms(problem, labels):
            if not self._run.monitor.proceed("bound"):
                break
            worthwhile = known.value - LEAST_IMPROVEMENT * (known.value - value)
            dual = partition_dual(form, labels)
            known = known.tighter(self.bound_from(dual, self._steps.bound, worthwhile))
        return known

    def bound_from(self, dual: Dual | GroupDual, steps: int, worthwhile: float) -> Bound:
        """The bound of a dual point, as far as it is proved until it cannot be `worthwhile`."""
        best = Bound()
        if dual.bound(0) <= worthwhile:
            for least_shift, bound in self._brackets(dual, steps):
                best = best.tighter(bound)
                if dual.bound(least_shift) > worthwhile:
                    break
        return best

    @property
    def share(self) -> float:
        """How much of the call this is, if the graph is fitted in several parts."""
        return self._miss_chance / MISS_CHANCE

    def _brackets(self, dual: Dual | GroupDual, steps: int) -> Iterator[tuple[float, Bound]]:
        """Rising lower limits on the shift that makes S PSD, each with the bound proved so far."""
        n = len(dual.y)
        if n <= DENSE_NODES:
            shift = -float(np.linalg.eigvalsh([dual.apply(axis) for axis in np.eye(n)])[0])
            yield shift, dual.problem.bound(dual.bound(shift + 4 * n * EPSILON))
            return
        for low, high in lanczos_brackets(dual.apply, n, steps, next(self._chances), self._run):
            yield low, dual.problem.bound(dual.bound(high), self._miss_chance)


def all_gains(objective: Objective) -> float:
    """The bound in which every positive cost is gained and no negative one is paid."""
    gains = float(_sum_gains(*objective.arrays).sum())
    # Pairs without a link gain at most their attraction, which the kernel leaves out on the links.
    pulls = objective.weights.imag
    attraction = 2 * float(pulls.sum(axis=0).prod() - pulls.prod(axis=1).sum())
    return objective.trace + gains + attraction + ZERO * (abs(gains) + attraction)


def _forms(problem: Problem, labels: Labels) -> list[Problem]:
    """The problems whose certificates to try. They need a number for each node and community."""
    if len(labels) * count_of(labels) > max(problem.objective.size, 1e6):
        return []
    return (
        [problem, problem.unconstrained()] if 0 < problem.offset < 1 else [problem.unconstrained()]
    )


def _has_attracted_node(objective: Objective, labels: Labels) -> bool:
    """Whether one link outweighs a node's penalty to another community, which rules a proof out."""
    entries = slice(0, SCREENED_ENTRIES)
    others = labels.take(objective.indices[entries])
    nodes = np.searchsorted(objective.indptr, np.arange(len(others)), side="right") - 1
    totals = objective.totals(labels).take(others, axis=0)
    penalty = np.einsum("ij,ij->i", objective.weights.take(nodes, axis=0), totals[:, ::-1]).real
    return bool(((objective.data[entries] > 1.001 * penalty) & (labels[nodes] != others)).any())


@kernel
def _sum_gains(indptr: Integers, indices: Integers, data: Floats, weights: Floats) -> Floats:
    gains = np.empty(len(weights))
    for node in range(len(weights)):
        total = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            u, v = weights[node, 0], weights[node, 1]
            cost = data[entry] - (u * weights[other, 1] + v * weights[other, 0]).real
            total += cost if cost > 0 else 0.0
            total -= u.imag * weights[other, 1].imag + v.imag * weights[other, 0].imag
        gains[node] = total
    return gains
