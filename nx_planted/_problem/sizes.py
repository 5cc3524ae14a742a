"""Limits on the sizes of communities."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nx_planted._core.arrays import Integers, Labels

# At this price no gain in the objective pays for breaking a limit, and only a bar costs more.
PROHIBITIVE = 1e120


@dataclass(frozen=True)
class Sizes:
    """A community holds from `least` to `most` of the graph's nodes, `counts[i]` of them in node i.

    A search may break the limits. It then pays `price` times the square of each breach.
    """

    counts: Integers
    least: int
    most: int
    price: float = PROHIBITIVE

    @cached_property
    def total(self) -> int:
        """The number of the graph's nodes."""
        return int(self.counts.sum())

    def of(self, labels: Labels, count: int = 0) -> Integers:
        """The size of each community, in `count` entries if that is given."""
        return np.bincount(labels, self.counts, count).astype(np.int64)

    def allow(self, sizes: Integers) -> bool:
        """Whether all these sizes are within the limits."""
        return bool(self.least <= sizes.min() and sizes.max() <= self.most)

    def breaches(self, labels: Labels) -> Integers:
        """The number of nodes by which each community is too large or too small."""
        sizes = self.of(labels)
        return np.abs(sizes - sizes.clip(self.least, self.most))

    def merged(self, parts: Labels, count: int) -> "Sizes":
        """The same limits, where each of the `count` parts is one node."""
        return replace(self, counts=self.of(parts, count))

    @property
    def possible_counts(self) -> range:
        """The numbers of communities into which the graph's nodes divide."""
        return range(
            -(-self.total // self.most), min(self.total // self.least, len(self.counts)) + 1
        )
