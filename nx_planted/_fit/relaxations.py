"""The ways to solve the relaxation, each with the rounding or the bound that suits it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import sparse

from nx_planted._bounds.certificate import Prover
from nx_planted._bounds.size_price import priced_cost
from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of, singletons
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._fit.plan import Plan, Relaxer
from nx_planted._fit.record import Record
from nx_planted._models.beliefs import propagate
from nx_planted._models.edges import Edges
from nx_planted._problem.bound import Bound
from nx_planted._relax.cuts import CutRelaxation
from nx_planted._relax.dense_rows import solve_dense_rows
from nx_planted._relax.group_program import GroupBudget, row_width, solve_over_groups
from nx_planted._relax.group_rows import GroupRows
from nx_planted._relax.partition_program import Relaxation, lift_rows, relax_by_admm
from nx_planted._relax.rounding import implied_count, k_means
from nx_planted._search.groups import fine_groups
from nx_planted._search.search import Search
from nx_planted._search.sparse_rows import SparseRows

# If polishing moves this share of the nodes, the labels are in doubt.
DOUBTFUL_SHARE = 0.02


@dataclass(frozen=True)
class Relaxed:
    """Partitions from a relaxation, with its bound and a way to make its embedding.

    `is_search` marks the multilevel search, which has no end of its own: refinement continues it.
    """

    partitions: list[Labels]
    report: SolverReport
    bound: Bound = field(default_factory=Bound)
    embedding: Callable[[], Floats | sparse.csr_array] | None = None
    is_search: bool = False
    cuts: CutRelaxation | None = None  # ADMM's solve, kept if cuts are to follow

    @property
    def is_dense(self) -> bool:
        """Whether the whole matrix Y was solved for."""
        return self.report.method in ("admm", "cuts")

    def searched(self, status: Status, generations: int) -> "Relaxed":
        """The same, after a refinement that ended in this way."""
        if not self.is_search:
            return self
        iterations = self.report.iterations + generations
        return replace(self, report=replace(self.report, status=status, iterations=iterations))


def relax_and_round(search: Search, plan: Plan, start: Labels) -> Relaxed:
    """Run the plan's relaxer. Only ADMM needs the partition `start`."""
    if plan.relaxer is Relaxer.ADMM:
        return _by_admm(search, plan, start)
    if plan.relaxer is Relaxer.DENSE_ROWS:
        return _by_dense_rows(search, plan)
    return _by_sparse_rows(search, plan)


def cut_and_round(search: Search, plan: Plan, cuts: CutRelaxation, best: Labels) -> Relaxed:
    """Go on from ADMM's solve with triangle inequalities."""
    cuts.tighten(plan.cuts_work)
    return _rounded(search, plan, cuts.relaxation, best)


def relax_over_groups(record: Record, budget: GroupBudget, prover: Prover, run: Run) -> Relaxed:
    """A bound and an embedding for a finished search, in memory linear in the graph."""
    problem, labels, monitor = record.problem, record.labels, run.monitor
    cost = priced_cost(problem, labels)
    # With two communities Y >= 0 follows from the other constraints.
    groups = fine_groups(cost.penalised(), labels, 1 if problem.k == 2 else budget.groups, run)
    if not monitor.proceed("bound"):
        return Relaxed([], SolverReport("none", Status.TIME_LIMIT))
    solver = GroupRows(cost, labels, groups, row_width(budget, labels), run)
    status = solve_over_groups(solver, budget, prover.share * monitor.remaining, monitor)
    bound = Bound()
    if monitor.proceed("bound"):
        bound = prover.bound_from(solver.dual(), budget.lanczos_steps, record.bound.value)
    embedding = solver.embedding()
    return Relaxed([], SolverReport("lowrank", status), bound, lambda: embedding)


def _by_admm(search: Search, plan: Plan, start: Labels) -> Relaxed:
    problem, run = search.problem, search.run
    if not plan.has_cuts:
        solved = relax_by_admm(problem, start, plan.tol, plan.admm_work, run)
        return _rounded(search, plan, solved, start)
    cuts = CutRelaxation(problem, start, plan.tol, run)
    return replace(_rounded(search, plan, cuts.relaxation, start), cuts=cuts)


def _rounded(search: Search, plan: Plan, solved: Relaxation, start: Labels) -> Relaxed:
    problem, run = search.problem, search.run
    rows, report, partitions = solved.embedding, solved.report, [start]
    if not report.iterations:
        report = SolverReport("search", report.status, 1)
    elif not run.monitor.timed_out:
        counts = [problem.k] if problem.k else sorted({count_of(start), implied_count(rows)})
        finish = search.polish if plan.generations else search.resize
        partitions = [*(finish(k_means(rows, count, run)) for count in counts), start]
    return Relaxed(partitions, report, problem.bound(solved.bound), lambda: rows)


def _by_dense_rows(search: Search, plan: Plan) -> Relaxed:
    problem, run, rival = search.problem, search.run, search.fork()

    def relax() -> Relaxed:
        assert problem.k
        rows, report = solve_dense_rows(problem.objective, problem.k, plan.tol, run)
        labels = search.resize(k_means(rows, problem.k, run))
        if plan.generations:
            labels = _polish_with_beliefs(search, labels, plan.belief_sweeps)
        embedding = partial(lift_rows, rows, problem.offset)
        return Relaxed([labels], report, embedding=embedding)

    if not plan.generations:
        return relax()
    # Rows settle slowly on graphs with long paths, which is where aggregation is at its best.
    relaxed, labels = run.both(relax, rival.from_finer, problem.objective.size)
    return replace(relaxed, partitions=[*relaxed.partitions, labels])


def _polish_with_beliefs(search: Search, rounded: Labels, sweeps: int) -> Labels:
    """Polish the labels; if that changes many, also after weighing them by belief propagation.

    Near the detection threshold greedy moves freeze noise in. Soft labels reach a higher value.
    """
    objective, polished = search.objective, search.polish(rounded)
    if not sweeps or search.run.monitor.timed_out or (polished != rounded).mean() < DOUBTFUL_SHARE:
        return polished
    if objective.is_signed or search.problem.sizes:  # the block model knows of neither
        return polished
    edges, corrected = Edges.of(objective.links), bool(np.ptp(objective.weights.real))
    beliefs = propagate(edges, rounded, count_of(rounded), corrected, search.run, sweeps)
    return search.problem.best([polished, search.polish(beliefs.argmax(axis=1))])


def _by_sparse_rows(search: Search, plan: Plan) -> Relaxed:
    objective, run = search.objective, search.run
    if plan.generations:
        starts = [search.fork().from_finer] + [search.fork().from_scratch] * (not plan.is_quick)
        found = run.each(starts, objective.size)
        return Relaxed(found, SolverReport("lowrank", Status.CONVERGED, 1), is_search=True)
    rows = SparseRows(objective, singletons(len(objective)))
    rows.relax(run, plan.row_sweeps)
    report = SolverReport("lowrank", Status.ITERATION_LIMIT, plan.row_sweeps)
    return Relaxed([search.resize(rows.labels())], report, embedding=rows.embedding)
