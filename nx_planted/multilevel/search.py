"""The multilevel search, and the one refinement that every method ends with."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nx_planted.arrays import Flags, Labels
from nx_planted.labels import count_of, lift, overlay, renumber, singletons
from nx_planted.multilevel.aggregation import aggregate
from nx_planted.multilevel.cycle import cycle
from nx_planted.multilevel.resizing import resize
from nx_planted.objective import Objective
from nx_planted.runtime.monitor import Monitor
from nx_planted.runtime.threads import both

# A graph gets this over the root of its size in generations: small graphs can afford many.
GENERATION_BUDGET = 560
GENERATION_RANGE = 1, 12
NODES_PER_GENERATION = 8  # tiny graphs need few

# The shares of the communities and of the nodes that a generation's two children start anew.
FREED_COMMUNITIES = 0.5
FREED_NODES = 0.4

# The penalty is raised at most this often in search of k communities.
MAX_RAISES = 8


@dataclass(frozen=True)
class Search:
    """Local search for the best partition, into exactly `k` communities if that is given.

    Work is split into two streams with generators of their own, whatever the number of cores.
    """

    objective: Objective
    k: int | None
    rng: np.random.Generator
    monitor: Monitor

    @property
    def generations(self) -> int:
        """How many generations `refine` runs."""
        affordable = GENERATION_BUDGET / math.sqrt(self.objective.size)
        useful = len(self.objective) / NODES_PER_GENERATION
        return int(np.clip(round(min(affordable, useful)), *GENERATION_RANGE))

    def fork(self) -> "Search":
        """The same search with an independent generator."""
        return replace(self, rng=self.rng.spawn(1)[0])

    def best(self, partitions: list[Labels]) -> Labels:
        """The partition of the highest value, the first among equals."""
        return max(partitions, key=self.objective.value)

    def resize(self, labels: Labels) -> Labels:
        """Bring a partition to k communities."""
        return resize(self.objective, labels, self.k, self.rng, self.monitor)

    def polish(self, labels: Labels) -> Labels:
        """After a `resize`, move nodes and groups of nodes while that gains."""
        return cycle(self.objective, self.resize(labels), self.k, self.rng, self.monitor)

    def climb(self, labels: Labels) -> Labels:
        """A cycle on sparse rows, which may leave the partition far behind, and a `polish`."""
        return self.polish(cycle(self.objective, labels, None, self.rng, self.monitor, relax=True))

    def from_scratch(self) -> Labels:
        """A partition found from singletons."""
        return self.climb(singletons(len(self.objective)))

    def from_finer(self) -> Labels:
        """Like `from_scratch`, under a penalty that is raised until it gives k communities."""
        labels, factor = singletons(len(self.objective)), 1.0
        for _ in range(MAX_RAISES):
            finer = self.objective.scaled(factor)
            labels = cycle(finer, labels, None, self.rng, self.monitor, relax=True)
            if not self.k or count_of(labels) >= self.k or self.monitor.timed_out:
                break
            factor *= 1 + self.k / count_of(labels)
        return self.polish(labels)

    def refine(self, partitions: list[Labels]) -> Labels:
        """A partition at least as good as each of these, which have the right count already."""
        best = self.recombine(partitions)
        for _ in range(self.generations):
            if not self.monitor.proceed("refining"):
                break
            communities = (self.rng.random(count_of(best)) < FREED_COMMUNITIES).take(best)
            nodes = self.rng.random(len(best)) < FREED_NODES
            children = both(
                partial(self.fork()._rebuild, best, communities),
                partial(self.fork()._rebuild, best, nodes),
                self.objective.size,
            )
            best = self.recombine([best, *children])
        return best

    def recombine(self, partitions: list[Labels]) -> Labels:
        """Search the small graph of the groups on which the partitions agree."""
        best = self.best(partitions)
        groups, count = overlay(partitions)
        if count == count_of(best) or self.monitor.timed_out:
            return best
        small = replace(self, objective=aggregate(self.objective, groups, count))
        start = lift(best, groups, count)
        found = both(
            partial(small.fork().climb, start), small.fork().from_scratch, small.objective.size
        )
        return small.best([start, *found]).take(groups)

    def _rebuild(self, labels: Labels, freed: Flags) -> Labels:
        alone = count_of(labels) + singletons(len(labels))
        return self.climb(renumber(np.where(freed, alone, labels))[0])
