"""The graph as the statistical models see it: simple, undirected, with ranked weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Integers

# Weights count by their quantile, so that neither their unit nor their tails matter.
MAX_GRADES = 8
EDGES_PER_GRADE = 8


@dataclass(frozen=True)
class Edges:
    """Each edge once, from its lower end `first` to its higher end `second`."""

    n: int
    first: Integers
    second: Integers
    weights: Floats

    @classmethod
    def of(cls, links: sparse.csr_array) -> "Edges":
        """The edges of a symmetric matrix."""
        n = links.shape[0]
        rows = np.arange(n, dtype=np.int32).repeat(np.diff(links.indptr))
        upper = rows < links.indices
        return cls(n, rows[upper], links.indices[upper], links.data[upper])

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def degrees(self) -> Integers:
        """The number of edges at each node."""
        return np.bincount(self.first, minlength=self.n) + np.bincount(
            self.second, minlength=self.n
        )

    @cached_property
    def ranks(self) -> Floats:
        """Each weight's quantile, equal weights sharing their middle one."""
        if not len(self) or self.weights.min() == self.weights.max():
            return np.full(len(self), 0.5)
        _, inverse, counts = np.unique(self.weights, return_inverse=True, return_counts=True)
        return ((counts.cumsum() - counts / 2) / len(self))[inverse]

    @cached_property
    def grades(self) -> Integers:
        """The `ranks` in a few classes, numbered from the lightest without gaps."""
        count = np.clip(len(self) // EDGES_PER_GRADE, 2, MAX_GRADES)
        grades = (self.ranks * count).astype(np.int32)
        return (np.bincount(grades) > 0).cumsum(dtype=np.int32)[grades] - 1

    def with_sign(self, sign: int) -> "Edges":
        """The edges of one sign, each with the size of its weight."""
        kept = sign * self.weights > 0
        return Edges(self.n, self.first[kept], self.second[kept], sign * self.weights[kept])

    def relative(self) -> "Edges":
        """The same edges, each weighed against the mean weights at its two ends."""
        means = np.bincount(np.r_[self.first, self.second], np.tile(self.weights, 2), self.n)
        logs = np.log(np.maximum(means / np.maximum(self.degrees, 1), 1e-300))
        excess = np.log(self.weights) - logs[self.first] - logs[self.second]
        return replace(self, weights=np.exp(excess.round(9) / 4))  # rounded so that ties stay ties

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """The symmetric matrix with one of the `values` for each edge."""
        ends = np.r_[self.second, self.first], np.r_[self.first, self.second]
        return sparse.csr_array((np.tile(values, 2), ends), shape=(self.n, self.n))


def reverse_entries(links: sparse.csr_array) -> Integers:
    """For each entry (i, j) of a symmetric matrix with sorted rows, the place of (j, i)."""
    places = np.arange(links.nnz, dtype=np.int32)
    return sparse.csr_array((places, links.indices, links.indptr), shape=links.shape).tocsc().data
