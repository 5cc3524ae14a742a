"""A dense program, and what a pair of ADMM's iterates says about its optimum."""

import math
from dataclasses import dataclass

import numpy as np

from nx_planted._bounds.eigenvalues import cholesky_ceiling
from nx_planted._core.arrays import Floats
from nx_planted._core.kernels import kernel
from nx_planted._core.monitor import Monitor
from nx_planted._relax.boxes import Box
from nx_planted._relax.spectral_sets import Point, SpectralSet

# Far above the error of the float64 sums in a bound.
ROUNDING_MARGIN = 1e-11


@dataclass(frozen=True)
class Program:
    """Maximise <cost, Y> over the Y in both sets, whose nuclear norm is at most `trace`.

    Some such Y is known to reach the value `attained`.
    """

    cost: Floats
    spectral_set: SpectralSet
    box: Box
    trace: float
    attained: float


@dataclass(frozen=True)
class Measures:
    """A dual slack S, and the estimates and relative residuals that go with it.

    For any S, <C, Y> = <C + S, Y> - <S, Y>, and each set bounds one of the two terms. The box's
    `box_part` is exact. The spectral set's is only as good as the projection was, so that `bound`
    is an estimate until `prove_bound` confirms it.
    """

    slack: Floats
    box_part: float
    bound: float
    value: float  # the Lagrangian, whose distance from the optimum is quadratic in the residuals
    primal: float
    dual: float


def measure(
    program: Program, point: Point, unprojected: Floats, boxed: Floats, unboxed: Floats, rho: float
) -> Measures:
    """Measure X = `point` and Z = `boxed`, each the projection of the matrix that follows it.

    The slack rho (X - unprojected) is written over `unprojected`.
    """
    x = np.zeros_like(boxed)
    point.add_to(x, 1.0)
    spectral_part, box_value, primal, dual = _compare(
        program.cost, x, boxed, unboxed, x.dtype.type(rho), unprojected
    )
    box_part = program.box.support(program.cost, unprojected)
    bound, value = box_part + spectral_part, box_value + spectral_part
    return Measures(unprojected, box_part, bound, value, primal, dual)


def prove_bound(
    program: Program, measures: Measures, margin: float, insist: bool, monitor: Monitor
) -> float:
    """A bound that is valid whatever the slack: its estimate plus `margin`, if that can be proved.

    Otherwise it is infinite, unless we `insist` on finding a margin that is enough.
    """
    return bound_at(program, measures, prove_shift(program, measures, margin, insist, monitor))


def prove_shift(
    program: Program, measures: Measures, margin: float, insist: bool, monitor: Monitor
) -> float:
    """The t behind `prove_bound`, for which S + t I is PSD."""
    estimate, margin = (measures.bound - measures.box_part) / program.trace, margin / program.trace
    shift = cholesky_ceiling(measures.slack, estimate, margin, insist, monitor)
    if program.spectral_set.has_negative_eigenvalues:
        shift = max(shift, cholesky_ceiling(-measures.slack, estimate, margin, insist, monitor))
    return shift


def bound_at(program: Program, measures: Measures, shift: float) -> float:
    """If S + t I is PSD, then -<S, Y> <= t trace(Y) for every PSD Y."""
    bound = measures.box_part + program.trace * shift
    return bound + ROUNDING_MARGIN * abs(bound)


@kernel
def _compare(
    cost: Floats, x: Floats, boxed: Floats, unboxed: Floats, rho: np.floating, unprojected: Floats
) -> tuple[float, float, float, float]:
    """Write S over `unprojected`. Return -<S, X>, <C + S, Z> and the two relative residuals.

    Those are of X = Z and of rho U = C + S.
    """
    spectral_part = box_value = primal = primal_scale = dual = dual_scale = 0.0
    for i in range(len(x)):
        # A row is summed in the matrices' own precision, which is several times faster.
        sx = wz = primal_row = zz = dual_row = ww = x.dtype.type(0)
        for j in range(len(x)):
            z, slack = boxed[i, j], rho * (x[i, j] - unprojected[i, j])
            multiplier = cost[i, j] + slack
            primal_error, dual_error = x[i, j] - z, rho * (unboxed[i, j] - z) - multiplier
            sx += slack * x[i, j]
            wz += multiplier * z
            primal_row += primal_error * primal_error
            zz += z * z
            dual_row += dual_error * dual_error
            ww += multiplier * multiplier
            unprojected[i, j] = slack
        spectral_part -= np.float64(sx)
        box_value += np.float64(wz)
        primal += np.float64(primal_row)
        primal_scale += np.float64(zz)
        dual += np.float64(dual_row)
        dual_scale += np.float64(ww)
    primal, dual = primal / (primal_scale + 1e-30), dual / (dual_scale + 1e-30)
    return spectral_part, box_value, math.sqrt(primal), math.sqrt(dual)
