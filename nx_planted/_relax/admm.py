"""The ADMM loop that every dense program runs on.

To maximise <C, Y> over a spectral set and a box, it keeps a copy of Y in each and repeats

    X = spectral(Z - U + C / rho);   Z = box(X + U);   U += X - Z,

with over-relaxation. rho U is the multiplier of the constraint X = Z.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nx_planted._core.arrays import Floats
from nx_planted._core.kernels import kernel
from nx_planted._core.monitor import Monitor
from nx_planted._core.report import SolverReport
from nx_planted._relax.diagonal import DiagonalFeedback
from nx_planted._relax.program import Measures, Program, measure
from nx_planted._relax.spectral_sets import Point
from nx_planted._relax.stopping import CHECK_EVERY, StoppingRule

# A solve takes at most about this many bytes for each pair of nodes: at full rank, in float64.
# At low rank and in float32 it takes 30.
BYTES_PER_PAIR = 80
MAX_NODES = 8_000

# Below this, the margins for rounding error would use up the tolerance.
LEAST_TOL = 1e-9

MAX_ITERATIONS = 20_000
OVER_RELAXATION = 1.7

# rho aims at this ratio of the primal to the dual residual. It is high since the bound pays for the
# dual residual in full, and for the primal one only to second order.
RESIDUAL_RATIO = 12.0

# But only a high rho uses up the value's drift. So rho also rises while the drift beyond this share
# of the tolerance, times this weight, is above the gap.
HARMLESS_DRIFT, DRIFT_WEIGHT = 0.4, 16.0

# A change of rho disturbs the iterates, so an imbalance within this factor is left alone.
RHO_BAND = 2.0

# ADMM converges only if rho settles, so the iterations must grow by this factor between changes.
RHO_SPACING = 1.15

# Beside its projection, an iteration costs this much work for each pair, and this for its calls.
PASS_WORK = 60
CALL_WORK = 4e6


@dataclass
class State:
    """Where a solve stands. The program's spectral set keeps its own warm start."""

    unboxed: Floats  # Z + U, whose projection on the box is Z
    boxed: Floats  # Z
    rho: float
    iteration: int = 0
    clock: float = 0.0  # the sum of rho over the iterations
    feedback: DiagonalFeedback | None = None  # only if the box fixes the diagonal
    next_rho_change: int = 2 * CHECK_EVERY
    rule: StoppingRule = field(default_factory=StoppingRule)

    @classmethod
    def at(cls, program: Program, start: Floats, rho: float) -> "State":
        """The state in which Z + U is `start`. It takes that array over."""
        boxed = np.empty_like(start)
        program.box.project(start, boxed)
        return cls(start, boxed, rho)

    def scale_rho(self, factor: float) -> None:
        """Multiply rho by the factor and divide U by it, so that the multiplier rho U stays."""
        self.rho *= factor
        self.unboxed -= self.boxed
        self.unboxed /= factor
        self.unboxed += self.boxed


@dataclass(frozen=True)
class Solution:
    """The last point in the spectral set, a valid bound on the optimum, and the work spent."""

    point: Point
    bound: float
    report: SolverReport
    work: float


def precision_for(tol: float) -> type[np.floating]:
    """float32, which is twice as fast, if it can reach this relative tolerance."""
    return np.float32 if tol >= 2e-5 else np.float64


def solve(
    program: Program, start: Floats, rho: float, tol: float, monitor: Monitor, **limits: Any
) -> Solution:
    """Solve from Z + U = `start`, which is overwritten, within the `limits` of `resume`."""
    return resume(program, State.at(program, start, rho), tol, monitor, **limits)


def resume(
    program: Program,
    state: State,
    tol: float,
    monitor: Monitor,
    *,
    budget: float = math.inf,
    goal: Callable[[Point], float] = lambda _: -math.inf,
) -> Solution:
    """Advance `state` until the bound is within `tol` of the optimum, or below the `goal`.

    The goal of a point is the bound that would prove its rounding optimal. `budget` limits the
    counted work of this call. A solve that is stopped and resumed takes the same steps as one
    that is not.
    """
    spectral_set, work, last_iteration = program.spectral_set, 0.0, state.iteration + MAX_ITERATIONS
    unprojected = np.empty_like(state.boxed)
    while True:
        state.rule.prepare(program, state.iteration + 1)
        work += step_work(program)
        point = step(program, state, unprojected)

        is_spent = state.iteration == last_iteration or work + spectral_set.work > budget
        must_stop = not monitor.proceed("ADMM") or is_spent
        is_check = state.iteration % CHECK_EVERY == 0
        if is_check or must_stop:
            measures = measure(program, point, unprojected, state.boxed, state.unboxed, state.rho)
            drift = state.rule.drift(measures.value, state.clock)
            bound, status = state.rule.judge(
                program,
                measures,
                state.clock,
                state.iteration,
                tol,
                goal(point),
                must_stop,
                monitor,
            )
            if is_check:
                _adapt_rho(state, measures, drift, tol)
            if status is not None:
                residuals = measures.primal, measures.dual
                report = SolverReport("admm", status, state.iteration, *residuals)
                return Solution(point, bound, report, work)
        del point  # at high rank it takes two dense matrices, which the next step needs


def step_work(program: Program) -> float:
    """The counted work of the next iteration."""
    return program.spectral_set.work + PASS_WORK * program.cost.size + CALL_WORK


def step(program: Program, state: State, unprojected: Floats) -> Point:
    """One iteration. Returns X, and leaves the matrix that it projects in `unprojected`."""
    real = state.boxed.dtype.type
    step_size, relaxation = real(1 / state.rho), real(OVER_RELAXATION)
    _reflect(state.unboxed, state.boxed, program.cost, step_size, relaxation, unprojected)
    if state.feedback:
        state.feedback.damp(unprojected)
    point = program.spectral_set.project(unprojected)
    if state.feedback and point.right is not None:  # SCS gives no eigenvectors
        state.feedback.observe(point.left, point.right, state.boxed, state.unboxed)
    point.add_to(state.unboxed, OVER_RELAXATION)
    program.box.project(state.unboxed, state.boxed)
    state.iteration += 1
    state.clock += state.rho
    return point


def _adapt_rho(state: State, measures: Measures, drift: float, tol: float) -> None:
    """Balance the two residuals, unless the drift of the stopping rule asks for a higher rho."""
    if state.iteration < state.next_rho_change or drift == math.inf:  # as it is for a new cost
        return
    gap = abs(measures.bound - measures.value)
    imbalance = max(
        measures.primal / (RESIDUAL_RATIO * measures.dual + 1e-30),
        DRIFT_WEIGHT * (drift - HARMLESS_DRIFT * tol) / (gap + 1e-30),
    )
    if not 1 / RHO_BAND < imbalance < RHO_BAND:
        state.scale_rho(min(max(math.sqrt(imbalance), 0.5), 2.0))
        state.next_rho_change = int(RHO_SPACING * state.iteration)


@kernel
def _reflect(
    unboxed: Floats,
    boxed: Floats,
    cost: Floats,
    step_size: np.floating,
    relaxation: np.floating,
    unprojected: Floats,
) -> None:
    """Write Z - U + step_size C to `unprojected`, and subtract relaxation Z from `unboxed`.

    Adding relaxation X then completes the update Z + U += relaxation (X - Z).
    """
    for i in range(len(boxed)):
        for j in range(len(boxed)):
            z = boxed[i, j]
            unprojected[i, j] = z + z - unboxed[i, j] + step_size * cost[i, j]
            unboxed[i, j] -= relaxation * z
