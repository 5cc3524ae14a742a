"""The records that the public functions return."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple, Self

from scipy import sparse

from nx_planted._core.arrays import Floats
from nx_planted._core.report import SolverReport
from nx_planted._problem.bound import Bound


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A partition, with everything that is known about it.

    Attributes
    ----------
    communities : list of sets
        The partition, largest first.
    labels : dict
        Each node's index in `communities`.
    classes : dict
        For each node the class of `Constraints.fixed` that its community holds, or None.
    objective : float
        The partition's value. For `maximize_modularity` it is the modularity.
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
        The order of the rows of `embedding`.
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
    upper_bound: float
    miss_chance: float
    penalty: float | dict[Hashable, float]
    degree_corrected: bool | dict[Hashable, bool]
    k: int | dict[Hashable, int | None] | None
    resolution: float
    nodes: list
    embedding: Floats | sparse.csr_array
    solver: SolverReport
    _found_no_structure: bool = False

    @property
    def gap(self) -> float:
        """The most by which another partition can be better."""
        return self.upper_bound - self.objective

    @property
    def is_optimal(self) -> bool:
        """Whether the partition is proved to be the best, to 1e-11 of max(1, |objective|)."""
        return Bound(self.upper_bound).proves(self.objective)

    def __repr__(self) -> str:
        shape = f"{len(self.nodes)} nodes in {_communities(len(self.communities))}"
        if self._found_no_structure:
            return f"<Clustering of {shape}: no structure found>"
        bound = "proved optimal" if self.is_optimal else f"upper_bound={self.upper_bound:.4f}"
        return f"<Clustering of {shape}: objective={self.objective:.4f}, {bound}>"


@dataclass(frozen=True, eq=False, repr=False)
class PlantedClusters:
    """Clusters of a known size, with a bound on how good any can be.

    Attributes
    ----------
    clusters : list of sets
        Outliers are in none of them.
    objective : float
        The total weight of the edges inside the clusters, without loops.
    upper_bound : float
        No clusters of this number and size hold more.
    solver : SolverReport
        The method that ran, and why it stopped.
    """

    clusters: list[set]
    objective: float
    upper_bound: float
    solver: SolverReport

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
        shape = f"{len(self.clusters)} of {max(map(len, self.clusters), default=0)} nodes"
        return f"<PlantedClusters, {shape}: objective={self.objective:.6g}, {bound}>"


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
