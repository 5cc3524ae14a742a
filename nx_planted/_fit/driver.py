"""From a problem to its answer: start, relax, round, refine, tidy and bound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scipy import sparse

from nx_planted._bounds.certificate import Prover
from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of, indicators
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._exact.partitions import solve_exactly
from nx_planted._exact.refusal import screen
from nx_planted._fit.plan import Plan, Relaxer
from nx_planted._fit.record import Record
from nx_planted._fit.relaxations import Relaxed, cut_and_round, relax_and_round, relax_over_groups
from nx_planted._problem.bound import Bound
from nx_planted._problem.packing import pack
from nx_planted._problem.problem import Problem
from nx_planted._relax.partition_program import relax_by_admm
from nx_planted._search.population import evolve
from nx_planted._search.search import Search
from nx_planted._search.sparse_rows import SparseRows


@dataclass
class Solution:
    """A finished search. Its bound and embedding are paid for only if they are asked for."""

    relaxed: Relaxed
    record: Record
    prover: Prover
    run: Run
    plan: Plan

    @property
    def labels(self) -> Labels:
        """The best partition."""
        return self.record.labels

    @cached_property
    def bound(self) -> Bound:
        """The least bound within reach, over the partitions that the caller allowed."""
        record = self.record
        if self.plan.bounds_by_admm and not record.prove():
            self._relax_by_admm()
        relaxed = self.relaxed
        is_solved = relaxed.is_dense and relaxed.report.status is Status.CONVERGED
        # No dual point does better than the relaxation's own optimum.
        if not record.prove() and not (is_solved and relaxed.bound.covers(record.problem.k)):
            record.tighten(self.prover.bound(record.problem, self.labels, record.bound))
            self._relax_over_groups()
        return record.bound

    def _relax_by_admm(self) -> None:
        """Tighten the bound, and take the report and the embedding of a solve that has run."""
        problem, plan = self.record.problem, self.plan
        solved = relax_by_admm(problem, self.labels, plan.tol, plan.admm_work, self.run)
        self.record.tighten(bound := problem.bound(solved.bound))
        if solved.report.iterations:
            self.relaxed = Relaxed([], solved.report, bound, lambda: solved.embedding)

    def _relax_over_groups(self) -> None:
        """Tighten the bound, and take the rows for the embedding unless ADMM has solved for one."""
        if not (budget := self.plan.group_budget) or not self.run.monitor.proceed("bound"):
            return
        grouped = relax_over_groups(self.record, budget, self.prover, self.run)
        self.record.tighten(grouped.bound)
        report, embedding = self.relaxed.report, self.relaxed.embedding
        if not self.relaxed.is_dense:
            embedding = grouped.embedding or embedding
        if grouped.report.status is Status.TIME_LIMIT:
            report = replace(report, status=Status.TIME_LIMIT)
        self.relaxed = replace(self.relaxed, report=report, embedding=embedding)

    def embedding(self) -> Floats | sparse.csr_array:
        """The relaxation's solution. If no stage has kept one, the answer is relaxed."""
        is_settled = self.bound.proves(self.record.value) or self.run.monitor.timed_out
        if self.relaxed.embedding is not None:
            return self.relaxed.embedding()
        if is_settled or self.relaxed.report.method != "lowrank":
            return indicators(self.labels)
        rows = SparseRows(self.record.problem.objective, self.labels)
        rows.relax(self.run)
        return rows.embedding()


@dataclass(frozen=True)
class Estimate:
    """Each node's likeliest class. If it `is_final`, the best start is the answer, unsearched."""

    labels: Labels
    is_final: bool


@dataclass(frozen=True)
class Known:
    """Partitions that are at hand before the search. The answer is at least as good as each.

    The `starts` steer the search. The `rivals` do not, and a finished search with as many
    communities wins a tie within `tol`, so that a call without them repeats it. A restricted
    problem has a feasible one among its `fallbacks`, since its search can fail.
    An `estimate` is made feasible, and is then one of the starts.
    """

    starts: Sequence[Labels] = ()
    rivals: Sequence[Labels] = ()
    fallbacks: Sequence[Labels] = ()
    estimate: Estimate | None = None


def solve(
    problem: Problem, k: int | None, plan: Plan, known: Known, prover: Prover, run: Run
) -> Solution:
    """Search among the partitions into `k` sets, which is the problem's own k or a chosen one."""
    searched, starts = Record(replace(problem, k=k), prover), known.starts
    relaxed = _estimate_or_optimise(searched, plan, known, run)
    for rival in known.rivals:
        is_alike = count_of(rival) == count_of(searched.labels) and not run.monitor.timed_out
        searched.offer([rival], margin=plan.tol if is_alike else 0)
    if run.monitor.timed_out and problem.sizes:  # there may have been no time to meet them
        packings = (pack(searched.problem, x) for x in (*relaxed.partitions, *known.rivals))
        searched.offer(x.labels for x in packings if x.labels is not None)
    searched.tidy()
    if k == problem.k:
        return Solution(relaxed, searched, prover, run, plan)
    # What is claimed must hold for every partition that the caller allowed.
    record = Record(problem, prover)
    record.offer([searched.labels, *map(problem.tidy, starts)])
    record.tighten(searched.bound)
    return Solution(relaxed, record, prover, run, plan)


def _estimate_or_optimise(record: Record, plan: Plan, known: Known, run: Run) -> Relaxed:
    """Search from the feasible starts, unless a final estimate is among them."""
    problem, estimate = record.problem, known.estimate
    starts = [*filter(problem.admits, known.starts)]
    if estimate and problem.admits(labels := Search(problem, run).resize(estimate.labels)):
        starts.append(labels)
        if estimate.is_final:
            record.offer(starts)
            return Relaxed([], SolverReport("classes", Status.CONVERGED))
    record.offer(known.fallbacks)
    return _optimise(record, plan, starts, run)


def _optimise(record: Record, plan: Plan, starts: list[Labels], run: Run) -> Relaxed:
    """Run the stages, each adding to the `record`, and return the relaxation with the report."""
    problem, search = record.problem, Search(record.problem, run)

    # Start.
    if (evident := problem.evident_optimum()) is not None:
        record.offer([evident])
        record.tighten(problem.bound(record.value))
        return Relaxed([], SolverReport("none", Status.CERTIFIED))
    record.offer(starts)
    if plan.stops_at_proof and record.prove():
        return Relaxed([], SolverReport("none", Status.CERTIFIED))
    if plan.relaxer is Relaxer.ADMM:
        record.offer([search.from_finer()])
        if plan.stops_at_proof and record.prove():
            return Relaxed([], SolverReport("search", Status.CERTIFIED, 1))
    if plan.is_exact:
        screen(problem, record.labels, run)

    # Relax, round and refine; then the same with cuts, which so can only improve on ADMM.
    relaxed = _refine(record, search, plan, starts, relax_and_round(search, plan, record.labels))
    cuts = relaxed.cuts
    if cuts and not (plan.stops_at_proof and record.prove()):
        relaxed = cut_and_round(search, plan, cuts, record.labels)
        relaxed = _refine(record, search, plan, starts, relaxed)
    if not plan.is_exact:
        return _evolve(record, search, plan, relaxed)
    if record.prove():
        return replace(relaxed, report=replace(relaxed.report, status=Status.CERTIFIED))
    assert cuts
    labels, bound, report = solve_exactly(problem, record.labels, run, cuts.solves, plan.cuts_work)
    record.offer([labels])
    record.tighten(bound)
    return replace(relaxed, report=report)


def _refine(
    record: Record, search: Search, plan: Plan, starts: list[Labels], relaxed: Relaxed
) -> Relaxed:
    """Record a relaxation's partitions and bound, and refine the partitions."""
    record.offer(relaxed.partitions)
    record.tighten(relaxed.bound)
    if not plan.generations or search.run.monitor.timed_out:
        return relaxed
    if plan.is_quick and relaxed.is_search and not starts:
        return relaxed.searched(Status.ITERATION_LIMIT, 0)
    # Among many communities a proof costs more than the refinement that it could save.
    if count_of(record.labels) <= plan.cheap_proof_communities and record.prove():
        return relaxed.searched(Status.CERTIFIED, 0)
    parents = [*starts, *filter(record.problem.admits, relaxed.partitions)] or [record.labels]
    labels, status, count = search.refine(parents, plan.generations)
    record.offer([labels])
    return relaxed.searched(status, count)


def _evolve(record: Record, search: Search, plan: Plan, relaxed: Relaxed) -> Relaxed:
    """Spend the effort beyond the default's. It goes on from that answer, so it never loses."""
    monitor = search.run.monitor
    if not plan.rounds or monitor.timed_out or record.prove():
        return relaxed
    time_to_leave = (1 - plan.search_time) * monitor.remaining if plan.rounds == math.inf else -1

    def goes_on(rounds: int) -> bool:
        return rounds < plan.rounds and monitor.remaining > time_to_leave

    labels, rounds = evolve(search, record.labels, goes_on)
    record.offer([labels])
    return relaxed.searched(
        Status.ITERATION_LIMIT if rounds >= plan.rounds else Status.TIME_LIMIT, rounds
    )
