"""The talk's two convex programs for clusters of known size, set up for ADMM.

maximise <A, Y>  subject to  0 <= Y_ij <= 1,  sum(Y) = r K^2,  and
"nuclear":  ||Y||_* <= r K,        or        "sdp":  Y PSD,  trace(Y) = r K.
"""

import math

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.report import SolverReport
from nx_planted._core.run import Run
from nx_planted._known_size.rounding import round_factors, round_matrix
from nx_planted._known_size.sized_problem import SizedProblem
from nx_planted._problem.bound import Bound, allowance
from nx_planted._relax import admm
from nx_planted._relax.boxes import FixedSum
from nx_planted._relax.spectral_sets import NuclearBall, Point, SpectralSet, Spectraplex

# The first rho, for a cost whose norm about its mean equals the variable's trace.
FIRST_RHO = 1.0


def solve_convex(
    problem: SizedProblem,
    method: str,
    start: Labels,
    tol: float,
    run: Run,
    budget: float = math.inf,
) -> tuple[Labels, Bound, SolverReport, Point]:
    """The rounding, a bound and Y, once the bound proves it or is within `tol`, relative."""
    dtype, trace = admm.precision_for(tol / 4), problem.members
    members = np.equal.outer(start, np.arange(problem.count)).astype(dtype)
    spectral_set: SpectralSet = (
        NuclearBall(len(problem), trace)
        if method == "nuclear"
        else Spectraplex(members, trace, run.rng)
    )
    box = FixedSum(trace * problem.size)
    data = problem.links.data
    unit = math.sqrt(max(data @ data - (data.sum() / len(problem)) ** 2, 1)) / trace
    cost = (problem.links / unit).astype(dtype).toarray()

    def labels_of(point: Point) -> Labels:
        if point.right is None:
            return round_matrix(problem, point.left, run.monitor)
        return round_factors(problem, point.left, point.right, run.monitor)

    # The cost was rounded to `dtype`. Its terms are all positive, so a sum is off by this factor.
    rounding = 1 + 2 * float(np.finfo(dtype).eps)

    def goal(point: Point) -> float:
        """The bound that would prove this point's rounding optimal."""
        return (problem.value(labels_of(point)) + problem.step) / unit / rounding

    program = admm.Program(cost, spectral_set, box, trace, problem.value(start) / unit)
    tolerance = allowance(tol, problem.value(start)) / unit
    solution = admm.solve(
        program, members @ members.T, FIRST_RHO, tolerance, run.monitor, budget=budget, goal=goal
    )
    bound = Bound(solution.bound * unit * rounding)
    return labels_of(solution.point), bound, solution.report, solution.point
