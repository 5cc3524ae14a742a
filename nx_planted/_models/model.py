"""What is fitted to a graph, with a choice of its own for each piece."""

from dataclasses import dataclass, replace

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.labels import count_of, renumber
from nx_planted._inputs.network import Network
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.objective import Objective

# A chosen resolution is at least this, since 0 says that there is no structure.
LEAST_RESOLUTION = 1e-6


@dataclass(frozen=True)
class Model:
    """The arguments of `make_objective`, and the number of communities if it is fixed.

    `fit` is the rough partition by which a chosen model was judged, and otherwise the pieces.
    Resolution 0 says that a piece has no structure.
    """

    pieces: Labels
    resolution: Floats
    degree_corrected: Flags
    k: int | None
    fit: Labels

    @classmethod
    def of(
        cls,
        pieces: Labels,
        resolution: Floats | float,
        degree_corrected: Flags | bool,
        k: int | None = None,
        fit: Labels | None = None,
    ) -> "Model":
        """A model from values that may be the same for all pieces."""
        count = max(count_of(pieces), 1)
        resolutions = np.full(count, resolution, np.float64)
        return cls(
            pieces, resolutions, np.full(count, degree_corrected), k, pieces if fit is None else fit
        )

    def objective(self, network: Network) -> Objective:
        """What the model maximises on this graph."""
        return make_objective(network, self.resolution, self.degree_corrected, self.pieces)

    def where(self, is_replaced: Flags, other: "Model") -> "Model":
        """This model, with some of its pieces taken from the `other`."""
        if is_replaced.all() or not is_replaced.any():
            return other if is_replaced.any() else self
        return replace(
            self,
            resolution=np.where(is_replaced, other.resolution, self.resolution),
            degree_corrected=np.where(is_replaced, other.degree_corrected, self.degree_corrected),
            fit=renumber(np.where(is_replaced[self.pieces], 2 * other.fit, 2 * self.fit + 1))[0],
        )
