"""The result of a fit."""

from collections.abc import Hashable
from dataclasses import dataclass

from scipy import sparse

from nx_planted.arrays import Floats
from nx_planted.bounds.certificate import closes_gap
from nx_planted.solvers.report import SolverReport


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A partition, with everything that is known about it.

    Attributes
    ----------
    communities : list of sets
        The partition, largest first.
    labels : dict
        Each node's index in `communities`.
    objective : float
        The partition's value. For `maximize_modularity` it is the modularity.
    upper_bound : float
        No partition has a higher value: none at all if `k` is None, else none into `k` sets.
    penalty : float
        The objective's lambda, in the unit of the edge weights.
    degree_corrected : bool
        Whether each node's share of the penalty follows its degree.
    k : int or None
        The number of communities that the search was held to, given or chosen. A chosen k is
        followed by a cut along the graph's components, which can leave more.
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
    objective: float
    upper_bound: float
    penalty: float
    degree_corrected: bool
    k: int | None
    nodes: list
    embedding: Floats | sparse.csr_array
    solver: SolverReport

    @property
    def gap(self) -> float:
        """The most by which another partition can be better."""
        return self.upper_bound - self.objective

    @property
    def is_optimal(self) -> bool:
        """Whether the partition is proved to be the best, to 1e-11 of max(1, |objective|)."""
        return closes_gap(self.objective, self.upper_bound)

    def __repr__(self) -> str:
        count = len(self.communities)
        bound = "proved optimal" if self.is_optimal else f"upper_bound={self.upper_bound:.4f}"
        shape = f"{len(self.nodes)} nodes in {count} communit{'y' if count == 1 else 'ies'}"
        return f"<Clustering of {shape}: objective={self.objective:.4f}, {bound}>"
