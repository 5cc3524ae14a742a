"""The talk's program for clusters of unknown size, set up for ADMM.

    maximise <C, Y>  subject to  Y PSD,  Y_ii = 1,  0 <= Y_ij <= 1.

With k given, Y - J / k is PSD too, and that is the variable.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.labels import count_of, renumber
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._problem.bound import allowance
from nx_planted._problem.problem import Problem
from nx_planted._relax import admm
from nx_planted._relax.boxes import UnitDiagonal
from nx_planted._relax.diagonal import DiagonalFeedback
from nx_planted._relax.restricted_box import RestrictedBox, Restriction
from nx_planted._relax.spectral_sets import Point, PsdCone
from nx_planted._relax.stopping import CHECK_EVERY

# Row and column i of Y are scaled by this power of the 1-norm of C's row i, relative to the mean
# and at least the share below. It is a diagonal preconditioner: hubs and leaves converge alike.
SCALING_POWER = 0.35
LEAST_ROW_SHARE = 0.01

# The first rho, for a cost whose norm equals the variable's trace.
FIRST_RHO = 1.5

# Covers the relative rounding error of a float64 sum of positive terms.
SUM_ERROR = 1e-12

# Several components report the first of these that any of them has.
_WORST_FIRST = Status.TIME_LIMIT, Status.ITERATION_LIMIT, Status.CONVERGED, Status.CERTIFIED


@dataclass(frozen=True)
class Relaxation:
    """Rows whose Gram matrix is Y, a bound on the objective, and how they were reached."""

    embedding: Floats
    bound: float
    report: SolverReport
    work: float = 0.0


@dataclass(frozen=True)
class ScaledProgram:
    """The program as ADMM sees it, and the state from which its solve can go on.

    <C, Y> = `unit` <program.cost, variable> + `constant`, but for `cost_error` from rounding.
    """

    program: admm.Program
    cone: PsdCone
    box: UnitDiagonal
    state: admm.State
    unit: float
    constant: float
    cost_error: float

    def unscale(self, bound: float) -> float:
        """A bound on the program, as one on <C, Y>."""
        return float(self.unit * bound + self.constant + self.cost_error)

    def embed(self, point: Point) -> Floats:
        """The unit rows of the Y that a point of the cone stands for."""
        return lift_rows(point.factor(), self.box.offset)


# A piece's relaxation, with its program unless ADMM did not run.
SolvedPiece = tuple[Relaxation, ScaledProgram | None]


@dataclass(frozen=True)
class _Sums:
    """Sums over each row of C: all of it, its absolute values, and the node's own community."""

    whole: Floats
    absolute: Floats
    inside: Floats

    @classmethod
    def of(cls, cost: Floats, members: Flags) -> "_Sums":
        absolute = np.abs(cost).sum(axis=1)
        to_communities = cost @ members.astype(np.float64)
        return cls(to_communities.sum(axis=1), absolute, to_communities[members])


def relax_by_admm(
    problem: Problem,
    start: Labels,
    tol: float,
    budget: float,
    run: Run,
) -> Relaxation:
    """Solve the program from the partition `start`, within a `budget` of counted work."""
    pieces = problem.pieces()
    solved = relax_pieces(problem, pieces, start, tol, budget, run)
    return join_pieces(problem, pieces, [relaxation for relaxation, _ in solved])


def piece_tolerances(
    problem: Problem, pieces: list[Integers], start: Labels, tol: float
) -> list[float]:
    """The gap that `tol` allows, shared among the pieces by their sizes."""
    allowed_gap = allowance(tol, problem.objective.value(start))
    return [allowed_gap * (len(nodes) / len(problem)) for nodes in pieces]


def relax_pieces(
    problem: Problem, pieces: list[Integers], start: Labels, tol: float, budget: float, run: Run
) -> Iterator[SolvedPiece]:
    """Solve one piece after another, each with the budget that is left."""
    for nodes, own_tol in zip(pieces, piece_tolerances(problem, pieces, start, tol), strict=True):
        if len(nodes) == 1:
            yield Relaxation(np.ones((1, 1)), 0.0, SolverReport("none", Status.CERTIFIED)), None
            continue
        restriction = Restriction.of(problem, nodes)
        relaxation, scaled = _relax_cost(
            problem.objective.dense(nodes),
            start[nodes],
            problem.k,
            restriction,
            own_tol,
            budget,
            run,
        )
        budget -= relaxation.work
        yield relaxation, scaled


def join_pieces(problem: Problem, pieces: list[Integers], solved: list[Relaxation]) -> Relaxation:
    """The problem's relaxation, from those of its pieces."""
    return Relaxation(
        _side_by_side([piece.embedding for piece in solved], pieces),
        problem.objective.trace + sum(piece.bound for piece in solved),
        _joint_report([piece.report for piece in solved]),
        sum(piece.work for piece in solved),
    )


def _relax_cost(
    cost: Floats,
    start: Labels,
    k: int | None,
    restriction: Restriction | None,
    tol: float,
    budget: float,
    run: Run,
) -> SolvedPiece:
    """Try the trivial bound, precondition, warm-start and solve. Overwrites `cost`."""
    offset = 1 / k if k else 0.0
    labels, count = renumber(start)
    members = np.equal.outer(labels, np.arange(count))
    sums = _Sums.of(cost, members)

    # No Y does better than to take every positive entry of C, and no negative one.
    all_gains = float(np.maximum(cost, 0).sum())
    trivial_bound = (1 + SUM_ERROR) * all_gains
    if sums.inside.sum() >= (1 - SUM_ERROR) * all_gains:
        return Relaxation(members, trivial_bound, SolverReport("none", Status.CERTIFIED)), None

    box = _scaled_box(sums.absolute, offset, tol)
    cone = PsdCone(members * box.scale[:, None], run.rng)
    if CHECK_EVERY * cone.work > budget or not run.monitor.proceed("ADMM"):
        status = Status.TIME_LIMIT if run.monitor.timed_out else Status.ITERATION_LIMIT
        return Relaxation(members, trivial_bound, SolverReport("none", status)), None

    unit = _precondition(cost, box)
    cost = cost.astype(box.scale.dtype, copy=False)
    unboxed = _warm_start(k, cost, unit, box, labels, sums)
    scaled = _assemble(cost, unit, cone, box, sums, unboxed, FIRST_RHO)
    scaled.state.feedback = DiagonalFeedback(len(cost))
    if restriction:
        restricted = RestrictedBox(box, restriction, scaled.state)
        scaled = replace(scaled, program=replace(scaled.program, box=restricted))
    solution = admm.resume(scaled.program, scaled.state, tol / unit, run.monitor, budget=budget)
    bound = min(scaled.unscale(solution.bound), trivial_bound)
    return Relaxation(scaled.embed(solution.point), bound, solution.report, solution.work), scaled


def program_near(
    cost: Floats,
    labels: Labels,
    offset: float,
    rows: Floats,
    slack: Floats,
    rho: float,
    tol: float,
    rng: np.random.Generator,
) -> ScaledProgram:
    """The program in a state near the Y with these `rows` and this dual `slack`.

    `labels` is any feasible partition, and the precision is enough for `tol`.
    """
    sums = _Sums.of(cost, np.equal.outer(labels, np.arange(count_of(labels))))
    box = _scaled_box(sums.absolute, offset, tol)
    dtype, scales, cost = box.scale.dtype, np.outer(box.scale, box.scale), cost.copy()
    unit = _precondition(cost, box)
    boxed = (rows @ rows.T - offset) * scales
    unboxed = boxed + (cost + slack / (unit * scales)) / rho  # rho U = C + S at the optimum
    cone = PsdCone(rows * box.scale[:, None], rng)
    cone.make_next_exact()
    return _assemble(cost.astype(dtype), unit, cone, box, sums, unboxed.astype(dtype), rho)


def _scaled_box(row_norms: Floats, offset: float, tol: float) -> UnitDiagonal:
    """The box of the preconditioned variable, in a precision that is enough for `tol`."""
    dtype = admm.precision_for(tol / float(row_norms.sum()))
    row_shares = np.maximum(row_norms / row_norms.mean(), LEAST_ROW_SHARE)
    return UnitDiagonal((row_shares**SCALING_POWER).astype(dtype), offset)


def _assemble(
    cost: Floats,
    unit: float,
    cone: PsdCone,
    box: UnitDiagonal,
    sums: _Sums,
    unboxed: Floats,
    rho: float,
) -> ScaledProgram:
    """The program of a preconditioned cost, in the state where Z + U is `unboxed`."""
    constant = box.offset * float(sums.whole.sum())
    attained = (float(sums.inside.sum()) - constant) / unit
    program = admm.Program(cost, cone, box, box.trace, attained)
    cost_error = 2 * float(np.finfo(cost.dtype).eps) * float(sums.absolute.sum())
    state = admm.State.at(program, unboxed, rho)
    return ScaledProgram(program, cone, box, state, unit, constant, cost_error)


def _precondition(cost: Floats, box: UnitDiagonal) -> float:
    """Turn `cost` into that of the box's scaled variable, and return the unit it is counted in."""
    cost /= box.scale
    cost /= box.scale[:, None]
    unit = np.linalg.norm(cost) / box.trace
    cost /= unit
    return float(unit)


def _warm_start(
    k: int | None, cost: Floats, unit: float, box: UnitDiagonal, labels: Labels, sums: _Sums
) -> Floats:
    """Z + U, for Z the partition and multipliers rho U under which it is nearly stationary."""
    scale, offset = box.scale, box.offset
    together = labels[:, None] == labels

    # The multipliers of Y_ij >= 0 cancel the negative costs between communities. For k = 2
    # that constraint follows from the others, and needs none.
    state = np.minimum(cost, 0) / FIRST_RHO if k != 2 else np.zeros_like(cost)
    state[together] = 0
    state += (together.astype(cost.dtype) - offset) * scale * scale[:, None]

    # The multiplier of Y_ii = 1 is node i's part of the value, by complementary slackness.
    diagonal = (1 - offset) * scale.astype(np.float64) ** 2
    multipliers = (sums.inside - offset * sums.whole) / (diagonal * unit)
    state[np.diag_indices_from(state)] += multipliers / FIRST_RHO
    return state


def _side_by_side(blocks: list[Floats], pieces: list[Integers]) -> Floats:
    """One embedding, in which each piece has columns of its own."""
    ends = np.cumsum([block.shape[1] for block in blocks])
    embedding = np.zeros((sum(map(len, pieces)), ends[-1]))
    for block, nodes, end in zip(blocks, pieces, ends, strict=True):
        embedding[nodes, end - block.shape[1] : end] = block
    return embedding


def _joint_report(reports: list[SolverReport]) -> SolverReport:
    """The worst status and residuals of any piece, and the iterations of all."""
    status = min((report.status for report in reports), key=_WORST_FIRST.index)
    if not (iterations := sum(report.iterations for report in reports)):
        return SolverReport("none", status)
    primal = max(report.primal_residual or 0.0 for report in reports)
    dual = max(report.dual_residual or 0.0 for report in reports)
    return SolverReport("admm", status, iterations, primal, dual)


def lift_rows(rows: Floats, offset: float) -> Floats:
    """The unit rows of Y, from rows in the directions of those of Y - offset J."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    if not lengths.all():  # a solve that was cut short can leave a node without a direction
        return lift_rows(np.hstack([rows, lengths == 0]), offset)
    if not offset:
        return rows / lengths
    return np.hstack([rows * (math.sqrt(1 - offset) / lengths), np.full_like(lengths, offset**0.5)])
