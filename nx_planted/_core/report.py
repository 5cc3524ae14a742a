"""What a solver says about its run."""

from dataclasses import dataclass
from enum import Enum


class Status(Enum):
    """Why the solver stopped. Whether the partition is optimal is a separate fact."""

    CONVERGED = "converged"
    """The method's own stopping rule was met."""
    CERTIFIED = "certified"
    """A bound proved the answer optimal, which left nothing to solve."""
    ITERATION_LIMIT = "iteration_limit"
    """The counted budget of work ran out."""
    TIME_LIMIT = "time_limit"
    """`time_limit` ran out."""


@dataclass(frozen=True)
class SolverReport:
    """The method that ran, why it stopped, and how far it got.

    `method` is "search" if local search alone ran, and "none" if the answer needed no search.
    It is "classes" if the answer is each node's likeliest class, which no search has changed.
    `iterations` counts ADMM's steps, sweeps of dense rows, calls of HiGHS, or rounds of search.
    The residuals are ADMM's, relative to the size of its iterates; other methods have None.
    """

    method: str
    status: Status
    iterations: int = 0
    primal_residual: float | None = None
    dual_residual: float | None = None
    seconds: float = 0.0
