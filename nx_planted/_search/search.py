"""The multilevel search, and the one refinement that every method ends with."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import count_of, lift, overlay, renumber, singletons
from nx_planted._core.report import Status
from nx_planted._core.run import Run
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.aggregation import contract
from nx_planted._search.cycle import cycle
from nx_planted._search.resizing import resize, softened

# The shares of the communities and of the nodes that a generation's two children start anew.
# Every third generation restarts altogether, which can change the number of communities.
FREED_COMMUNITIES = 0.5, 0.5, 1.0
FREED_NODES = 0.4

# The penalty is raised at most this often in search of k communities.
MAX_RAISES = 8


@dataclass(frozen=True)
class Generations:
    """Refinement runs at `most` so many, until `patience` in a row gain less than `least_gain`.

    With `needs_early_gain`, recombining the starting partitions counts as one of those.
    """

    most: int
    patience: int
    least_gain: float
    needs_early_gain: bool = False


# The graph of a recombination is small, so a generation on it costs little and gains much.
INNER_BUDGET = Generations(most=1, patience=1, least_gain=0.0)


@dataclass(frozen=True)
class Search:
    """Local search for the best partition of a problem.

    Each job has a generator of its own, so the number of cores decides nothing.
    """

    problem: Problem
    run: Run

    @property
    def objective(self) -> Objective:
        """What is maximised."""
        return self.problem.objective

    def fork(self) -> "Search":
        """The same search with an independent generator."""
        return replace(self, run=self.run.fork())

    def scaled(self, factor: float) -> "Search":
        """The same search under `factor` times the penalty."""
        return replace(self, problem=self.problem.scaled(factor))

    def resize(self, labels: Labels) -> Labels:
        """Make a partition feasible. Only under sizes or bars can that fail."""
        return resize(self.problem, labels, self.run)

    def polish(self, labels: Labels) -> Labels:
        """After a `resize`, move nodes and groups of nodes while that gains."""
        return cycle(self.problem, self.resize(labels), self.run)

    def relaxed_cycle(self, labels: Labels) -> Labels:
        """A cycle on sparse rows. It may end lower than it began, and with any number of sets."""
        sizes = self.problem.sizes and replace(self.problem.sizes, least=1)
        problem = softened(Problem(self.objective, self.problem.k, sizes))
        return cycle(replace(problem, k=None), labels, self.run, relax=True)

    def from_scratch(self) -> Labels:
        """A partition found from singletons."""
        return self.polish(self.relaxed_cycle(singletons(len(self.problem))))

    def from_finer(self) -> Labels:
        """Like `from_scratch`, under a penalty that is raised until it gives k communities."""
        labels, factor, k = singletons(len(self.problem)), 1.0, self.problem.k or 1
        for _ in range(MAX_RAISES):
            labels = self.scaled(factor).relaxed_cycle(labels)
            if count_of(labels) >= k or self.run.monitor.timed_out:
                break
            factor *= 1 + k / count_of(labels)
        return self.polish(labels)

    def refine(
        self, partitions: list[Labels], budget: Generations, *, is_inner: bool = False
    ) -> tuple[Labels, Status, int]:
        """A partition as good as the best feasible one of these, why it ended, and its generations.

        The refinement inside a recombination `is_inner`, and recombines without going deeper.
        """
        value_of, recombine = self.objective.value, partial(self.recombine, is_inner=is_inner)
        last = max(map(value_of, partitions)) if budget.needs_early_gain else -math.inf
        best, stale, status, generation = recombine(partitions), 0, Status.ITERATION_LIMIT, 0
        while generation < budget.most:
            value = value_of(best)
            last, stale = value, 0 if value > last + budget.least_gain else stale + 1
            if stale == budget.patience or not self.run.monitor.proceed("refining"):
                status = Status.CONVERGED if stale == budget.patience else Status.TIME_LIMIT
                break
            share = FREED_COMMUNITIES[generation % len(FREED_COMMUNITIES)]
            children = self.run.both(
                partial(self.fork().mutant, best, share=share),
                partial(self.fork().mutant, best, frees_nodes=True),
                self.objective.size,
            )
            best, generation = recombine([best, *children]), generation + 1
        is_rough = not is_inner and self.problem.admits(best)
        return self.polish(best) if is_rough else best, status, generation

    def recombine(self, partitions: list[Labels], *, is_inner: bool = False) -> Labels:
        """Search the small graph of the groups on which the partitions agree."""
        best = self.problem.best(partitions)
        if not self.run.monitor.proceed("refining"):
            return best
        groups, count = overlay(partitions)
        if count == count_of(best):
            return best
        coarse = contract(self.problem, groups, count)
        small, start = Search(coarse, self.run), lift(best, groups, count)
        if not is_inner:
            found = small.refine([start, small.from_scratch()], INNER_BUDGET, is_inner=True)[0]
            return found.take(groups)
        tries = [small.relaxed_cycle(labels) for labels in (start, singletons(count))]
        feasible = [small.polish(x) if coarse.k or coarse.sizes else x for x in tries]
        return coarse.best([start, *feasible]).take(groups)

    def mutant(self, parent: Labels, *, frees_nodes: bool = False, share: float = 0.5) -> Labels:
        """The parent rebuilt after freeing some of its nodes, or a `share` of its communities."""
        if frees_nodes:
            freed = self.run.rng.random(len(parent)) < FREED_NODES
        else:
            freed = (self.run.rng.random(count_of(parent)) < share).take(parent)
        alone = count_of(parent) + singletons(len(parent))
        rebuilt = self.relaxed_cycle(renumber(np.where(freed, alone, parent))[0])
        return (self._recounted(parent) if frees_nodes else self).polish(rebuilt)

    def _recounted(self, parent: Labels) -> "Search":
        """Under a least size no move opens or closes a community, so try a neighbouring number."""
        sizes, k = self.problem.sizes, count_of(parent)
        if self.problem.k or not sizes or sizes.least == 1:
            return self
        k += int(self.run.rng.integers(-1, 2))
        return (
            replace(self, problem=replace(self.problem, k=k))
            if k in sizes.possible_counts
            else self
        )
