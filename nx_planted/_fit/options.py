"""The options that every community function takes."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from nx_planted._core.arguments import Seed, check_choice, check_flag, check_number, check_size
from nx_planted._core.errors import InvalidInputError
from nx_planted._inputs.constraints import Constraints
from nx_planted._inputs.network import Network
from nx_planted._inputs.partitions import Partition
from nx_planted._relax import admm, cuts

METHODS = "auto", "admm", "cuts", "lowrank", "exact"


@dataclass(frozen=True)
class Options:
    """See `sdp_communities`. Those that are not checked here are checked where they are read."""

    method: str = "auto"
    refine: bool = True
    tol: float = 1e-3
    initial: Partition | None = None
    time_limit: float | None = None
    progress: bool | None = None
    seed: Seed = 0
    effort: float = 1
    constraints: Constraints | None = None
    top_nodes: Iterable[Hashable] | None = None
    n_jobs: int | None = None
    reports_bound: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_flag("refine", self.refine)
        object.__setattr__(self, "tol", check_number("tol", self.tol, admm.LEAST_TOL))
        if not (isinstance(self.effort, float | np.floating) and self.effort == math.inf):
            object.__setattr__(self, "effort", check_number("effort", self.effort))
        elif self.time_limit is None:
            raise InvalidInputError("effort can be infinite only with a time_limit")

    def check_size(self, network: Network, k: int | None) -> None:
        """Refuse a graph that is too large for the method."""
        n = len(network)
        if self.method == "admm":
            check_size("admm", n, admm.MAX_NODES, admm.BYTES_PER_PAIR, "lowrank")
        elif self.method in ("cuts", "exact") and n:
            is_whole = k or network.is_signed or self.constraints
            n = n if is_whole else int(np.bincount(network.components).max())
            check_size(self.method, n, cuts.MAX_NODES, cuts.BYTES_PER_PAIR, "auto")
