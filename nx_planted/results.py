"""The records that the public functions return."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Integers
from nx_planted._core.report import SolverReport
from nx_planted._problem.bound import Bound
from nx_planted._relax.spectral_sets import Point


class _Labelled:
    """What follows from a result's `labels`, whose keys are in the order of the graph."""

    labels: dict[Hashable, int]

    @cached_property
    def nodes(self) -> list:
        """The nodes in the order of the graph, which `membership` and `embedding` follow."""
        return list(self.labels)

    @property
    def membership(self) -> Integers:
        """The `labels` as an array in the order of `nodes`, such as a data frame's column takes."""
        return np.fromiter(self.labels.values(), np.int64, len(self.labels))


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(_Labelled):
    """A partition, with everything that is known about it.

    Attributes
    ----------
    communities : list of sets
        The partition, largest first.
    labels : dict
        Each node's index in `communities`.
    membership : array of int
        The same indices, in the order of `nodes`.
    classes : dict
        For each node the class of `Constraints.fixed` that its community holds, or None.
    objective : float
        The partition's value. For `maximize_modularity` it is the modularity.
    initial_objective : float or None
        The value of `initial` under the same objective, if that was given.
    upper_bound : float
        No partition has a higher value: none into `k` sets if the call gave k, else none at all.
    miss_chance : float
        0 if the bound is certain, and 1e-9 if it rests on a random start that can fail so rarely.
    penalty : float or dict
        The objective's lambda, in the unit of the edge weights; 0 if no structure was found.
        Where components got models of their own, it maps each node to its component's value.
    degree_corrected : bool or dict
        Whether each node's share of the penalty follows its degree; a dict if components differ.
    k : int, None or dict
        The number of communities that the search was held to, given or chosen; a dict if it was
        chosen for one component among several.
    resolution : float
        The penalty as `modularity_sdp_communities` takes it, though that function always corrects
        for degrees. Among several components, it is that of the largest one with any structure.
    nodes : list
        The nodes in the order of the graph, which `membership` and `embedding` follow.
    embedding : array
        Unit rows whose Gram matrix is the relaxation's Y. It is a SciPy sparse array if it
        is mostly zeros and would otherwise hold over 20 million numbers.
    solver : SolverReport
        The method that ran, and why it stopped.
    """

    communities: list[set]
    labels: dict[Hashable, int]
    classes: dict[Hashable, Hashable | None]
    objective: float
    initial_objective: float | None
    upper_bound: float
    miss_chance: float
    penalty: float | dict[Hashable, float]
    degree_corrected: bool | dict[Hashable, bool]
    k: int | dict[Hashable, int | None] | None
    resolution: float
    embedding: Floats | sparse.csr_array
    solver: SolverReport
    _found_no_structure: bool = False
    _isolated: int = 0

    @property
    def gap(self) -> float:
        """The most by which another partition can be better."""
        return self.upper_bound - self.objective

    @property
    def is_optimal(self) -> bool:
        """Whether the partition is proved to be the best, to 1e-11 of max(1, |objective|)."""
        return Bound(self.upper_bound).proves(self.objective)

    def __repr__(self) -> str:
        count = len(self.communities) - self._isolated
        shape = f"{_nodes(len(self.labels))} in {_communities(count)}"
        if self._isolated:
            shape += f" and {_nodes(self._isolated, 'isolated ')}"
        if self._found_no_structure:
            return f"<Clustering of {shape}: no structure found>"
        bound = "proved optimal" if self.is_optimal else f"upper_bound={self.upper_bound:z.4f}"
        return f"<Clustering of {shape}: {self._named_objective()}, {bound}>"

    def _named_objective(self) -> str:
        value = f"{self.objective:z.4f}"
        if isinstance(self.penalty, dict):
            return f"planted objective={value} with a penalty for each component"
        if not self.degree_corrected:
            return f"planted objective={value} at penalty {self.penalty:.3g}"
        if math.isclose(self.resolution, 1):
            return f"modularity={value}"
        return f"modularity={value} at resolution {self.resolution:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class PlantedClusters(_Labelled):
    """Clusters of a known size, with a bound on how good any can be.

    Attributes
    ----------
    clusters : list of sets
        Outliers are in none of them. `communities` is another name for them.
    labels : dict
        Each node's index in `clusters`, or -1 for an outlier.
    nodes, membership
        As in a `Clustering`.
    embedding : array or None
        Rows whose Gram matrix is the positive semidefinite part of `relaxed_matrix()`.
    objective : float
        The total weight of the edges inside the clusters, without loops.
    upper_bound : float
        No clusters of this number and size hold more.
    solver : SolverReport
        The method that ran, and why it stopped.
    """

    clusters: list[set]
    labels: dict[Hashable, int]
    objective: float
    upper_bound: float
    solver: SolverReport
    _relaxed: Point | None = None

    @property
    def communities(self) -> list[set]:
        """The `clusters`, under the name that a `Clustering` has for them."""
        return self.clusters

    @cached_property
    def embedding(self) -> Floats | None:
        """Rows whose Gram matrix is Y, less any negative eigenvalues that "nuclear" left in it."""
        return None if self._relaxed is None else self._relaxed.factor()

    def relaxed_matrix(self) -> Floats | None:
        """The convex program's Y in the order of `nodes`, or None if no such program ran.

        "sdp" and "nuclear" run one unless all choices of clusters are equal. They stop once the
        bound proves the clusters, so Y can be some way from the program's optimum.
        """
        if self._relaxed is None:
            return None
        left, right = self._relaxed
        return (left if right is None else left @ right.T).astype(np.float64)

    @property
    def gap(self) -> float:
        """The most by which other clusters can be better."""
        return self.upper_bound - self.objective

    @property
    def is_optimal(self) -> bool:
        """Whether the clusters are proved to be a maximum-likelihood estimate."""
        return self.gap == 0

    def __repr__(self) -> str:
        bound = "proved optimal" if self.is_optimal else f"upper_bound={self.upper_bound:.6g}"
        shape = f"{len(self.clusters)} of {_nodes(max(map(len, self.clusters), default=0))}"
        return f"<PlantedClusters, {shape}: inner weight={self.objective:.6g}, {bound}>"


@dataclass(frozen=True, eq=False, repr=False)
class Level:
    """One scale of a `Hierarchy`.

    Attributes
    ----------
    communities : list of sets
        The partition, largest first.
    resolution : float
        Its scale, as `modularity_sdp_communities` takes it. The components have 0.
    stability : float
        The mean adjusted Rand index between resampled copies of the graph at that scale.
    """

    communities: list[set]
    resolution: float
    stability: float

    def __repr__(self) -> str:
        figures = f"resolution={self.resolution:.3g}, stability={self.stability:.2f}"
        return f"<Level of {_communities(len(self.communities))}: {figures}>"


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested partitions of one graph.

    Attributes
    ----------
    levels : list of Level
        Finest first. Each community lies within one of the next level.
    best : int
        The index of the level that `sdp_communities` returns.
    """

    levels: list[Level]
    best: int

    def __repr__(self) -> str:
        counts = ", ".join(str(len(level.communities)) for level in self.levels)
        return f"<Hierarchy of {counts} communities: best={self.best}>"


def _nodes(count: int, kind: str = "") -> str:
    return f"{count} {kind}node{'s' * (count != 1)}"


def _communities(count: int) -> str:
    return f"{count} communit{'y' if count == 1 else 'ies'}"


class _Verdict(NamedTuple):
    statistic: float
    pvalue: float


class Significance(_Verdict):
    """A test's outcome. It unpacks and compares as the pair `statistic, pvalue`.

    Attributes
    ----------
    statistic : float
        NaN if time ran out before it was known.
    pvalue : float
        At least the chance of an outcome as extreme under the null model. NaN is no verdict.
    trials : int or None
        The number of random trials that finished; None for a test that draws none.
    """

    trials: int | None = None

    def __new__(cls, statistic: float, pvalue: float, trials: int | None = None) -> Self:
        result = super().__new__(cls, statistic, pvalue)
        result.trials = trials
        return result

    def __repr__(self) -> str:
        trials = "" if self.trials is None else f", trials={self.trials}"
        return f"Significance(statistic={self.statistic!r}, pvalue={self.pvalue!r}{trials})"
