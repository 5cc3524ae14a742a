"""The best partition under an `Objective`, as pair programs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.labels import count_of, renumber, singletons
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._exact.contraction import Contraction
from nx_planted._exact.formulation import partition_program
from nx_planted._exact.inequalities import as_inequalities
from nx_planted._exact.pair_program import BranchAndCut
from nx_planted._exact.reduction import Reduction
from nx_planted._exact.refusal import is_within_reach
from nx_planted._problem.bound import Bound
from nx_planted._problem.problem import Problem
from nx_planted._relax.cutting_planes import CuttingPlanes

# Covers the rounding error of adding up the pieces.
SUM_MARGIN = 1e-13

# Costs are on a grid if they miss it by at most this share of their sum, which is rounding error.
GRID_ERROR = 2e-15

# The share of a grid's step that is relied on. The rest covers the bounds' tolerances, which
# are above steps of less than `LEAST_STEP` times the costs' sum.
STEP_SHARE, LEAST_STEP = 0.9, 1e-10

# The linear programs start from this many of the relaxation's cuts for each node.
FIRST_CUTS = 10


def solve_exactly(
    problem: Problem,
    incumbent: Labels,
    run: Run,
    cuts: Sequence[CuttingPlanes | None] = (),
    budget: float = math.inf,
) -> tuple[Labels, Bound, SolverReport]:
    """The optimum, or at a limit the best partition so far, with a bound.

    It goes on from the `cuts` of each piece, on which it spends at most `budget` more work.
    Without a time limit, it raises if what they leave is beyond reach.
    """
    objective, pieces = problem.objective, problem.pieces()
    labels, bound = singletons(len(incumbent)), objective.trace + SUM_MARGIN
    reduced, searched = [], []
    # All pieces are reduced before any is searched, since a search can take all the time there is.
    for nodes, solve in zip(pieces, cuts or [None] * len(pieces), strict=True):
        if len(nodes) == 1:
            continue
        cost = objective.dense(nodes)
        step, margin = _grid_step(cost, objective.links.data)
        whole = Contraction.whole(cost, renumber(incumbent[nodes])[0])
        piece = Reduction(whole, problem.k, step, run)
        if not problem.is_restricted:
            piece.shrink(solve, budget)
        elif solve:  # fixing pairs and merging leaves could lose every feasible optimum
            piece.tighten(solve.relaxation.bound)
        budget, bound = budget - piece.work, bound + margin
        reduced.append((nodes, piece))
        if not piece.is_solved and is_within_reach(piece, cost, run.monitor):
            searched.append((nodes, piece))
    rounds = sum(_search(piece, problem, nodes, run) for nodes, piece in reversed(searched))

    status = Status.CONVERGED
    for nodes, piece in reduced:
        labels[nodes], bound = count_of(labels) + piece.labels, bound + piece.bound
        if not piece.is_solved:
            status = Status.TIME_LIMIT if run.monitor.timed_out else Status.ITERATION_LIMIT
    return renumber(labels)[0], problem.bound(bound), SolverReport("exact", status, rounds)


def _grid_step(cost: Floats, links: Floats) -> tuple[float, float]:
    """A step and a margin: two values differ by less than the margin, or by more than the step.

    With equal links of weight u, a value is a multiple of 2 u without a penalty, and modularity is
    one of 2 u^2. Those are only guesses here, which count if every pair's cost bears them out.
    """
    size, link = float(np.abs(cost).sum()), float(np.abs(links[links != 0]).min(initial=1.0))
    for step in 2 * link, 2 * link**2:
        if step <= LEAST_STEP * size or GRID_ERROR * size > SUM_MARGIN:
            break
        multiples = cost / (step / 2)  # a pair counts twice
        if np.abs(multiples - multiples.round()).sum() * step / 2 <= GRID_ERROR * size:
            return STEP_SHARE * step, 2 * GRID_ERROR * size
    return 0.0, 0.0


def _search(reduction: Reduction, problem: Problem, nodes: Integers, run: Run) -> int:
    """Branch and cut on what the reduction has left of the piece. Returns the number of rounds."""
    rest, apart, sizes = reduction.rest, None, problem.sizes
    if problem.is_restricted:  # then nothing has been merged
        apart = problem.objective.bars[nodes][:, nodes].toarray()
        sizes = sizes and replace(sizes, counts=sizes.counts[nodes])
    program = partition_program(rest.cost, rest.labels, problem.k, sizes, apart, run.rng)
    search = BranchAndCut(replace(program, step=reduction.step), rest.labels, run)
    search.run(as_inequalities(rest.cuts.strongest(FIRST_CUTS * len(rest))), rest.apart)
    reduction.offer(search.labels)
    reduction.tighten(search.bound, search.is_solved)
    return search.rounds
