"""Running each method for clusters of known size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import singletons
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._known_size import starts
from nx_planted._known_size.convex import solve_convex
from nx_planted._known_size.counting import by_counting
from nx_planted._known_size.likelihood import solve_likelihood
from nx_planted._known_size.plan import Plan
from nx_planted._known_size.sized_problem import SizedProblem
from nx_planted._known_size.spectral import by_spectrum
from nx_planted._known_size.swaps import swap_search
from nx_planted._problem.bound import Bound
from nx_planted._relax.spectral_sets import Point


class Answer:
    """The best clusters and the least bound that a method has found, in the unit of <A, Y>."""

    def __init__(self, problem: SizedProblem) -> None:
        self.problem, self.bound = problem, problem.degree_bound
        self.labels: Labels = np.zeros(0, np.int32)
        self.value = -np.inf
        self.relaxed: Point | None = None

    def offer(self, labels: Labels) -> float:
        """Keep the clusters if they beat the best so far, and return their value."""
        if (value := self.problem.value(labels)) > self.value:
            self.labels, self.value = labels, value
        return value

    def tighten(self, bound: Bound) -> None:
        """Keep the bound if it beats the least so far."""
        self.bound = self.bound.tighter(bound)

    @property
    def is_proved(self) -> bool:
        """Whether the clusters are proved optimal. Raises if they refute the bound."""
        return self.bound.proves(self.value, self.problem.step)


def solve(
    problem: SizedProblem, plan: Plan, p: float | None, q: float | None, run: Run
) -> tuple[Answer, SolverReport]:
    """The clusters with their bound, and a report of what ran."""
    answer = Answer(problem)
    if problem.size in (1, len(problem)) or not problem.links.nnz:  # all choices are equal
        labels = singletons(len(problem)) // problem.size
        labels[problem.members :] = -1
        answer.tighten(Bound(answer.offer(labels)))
        report = SolverReport("none", Status.CERTIFIED)
    elif plan.method == "counting":
        answer.offer(by_counting(problem, p, q, run.monitor))
        report = SolverReport("counting", Status.CONVERGED, 1)
    elif plan.method == "spectral":
        answer.offer(by_spectrum(problem, q, run))
        report = SolverReport("spectral", Status.CONVERGED, 1)
    elif plan.method in ("sdp", "nuclear"):
        report = _convex(answer, plan, by_spectrum(problem, q, run), run)
    else:
        report = _search(answer, plan, run)
    if plan.method == "mle" and not answer.is_proved and run.monitor.proceed("exact"):
        labels, bound, report = solve_likelihood(problem, answer.labels, run)
        answer.offer(labels)
        answer.tighten(bound)
    return answer, report


def _convex(answer: Answer, plan: Plan, start: Labels, run: Run) -> SolverReport:
    """Answer with the program's own rounding, which the start replaces only if time ran out."""
    rounded, bound, report, answer.relaxed = solve_convex(
        answer.problem, plan.method, start, plan.tol, run, plan.admm_work
    )
    answer.offer(rounded)
    answer.tighten(bound)
    if run.monitor.timed_out:
        answer.offer(start)
    return report


def _search(answer: Answer, plan: Plan, run: Run) -> SolverReport:
    """Start, climb, relax and search with tabus, until a bound proves the answer."""
    problem = answer.problem

    def goes_on() -> bool:
        return not answer.is_proved and not run.monitor.timed_out

    def improve(labels: Labels, tabu_work: float) -> None:
        if plan.swaps and goes_on():
            answer.offer(swap_search(problem, labels, tabu_work, run))

    # Start.
    leaders, tried = _best_starts(answer, plan, run)
    report = SolverReport("search", Status.CONVERGED, tried)

    # Climb to a local optimum from each.
    for labels in leaders:
        improve(labels, 0)

    # Relax, for a bound and one more start.
    if plan.admm_work and goes_on():
        rounded, bound, report, answer.relaxed = solve_convex(
            problem, "sdp", answer.labels, plan.tol, run, plan.admm_work
        )
        answer.offer(rounded)
        improve(rounded, 0)
        answer.tighten(bound)

    # Search with tabus, from the best so far and from the runners-up.
    for labels in [answer.labels, *leaders[1:]]:
        improve(labels, plan.tabu_work)
    return replace(report, status=Status.CERTIFIED) if answer.is_proved else report


def _best_starts(answer: Answer, plan: Plan, run: Run) -> tuple[list[Labels], int]:
    """The best few starts of distinct values, best first, and how many were tried."""
    leaders: dict[float, Labels] = {}
    tried = 0
    for labels in _starts(answer.problem, plan, run):
        tried += 1
        leaders.setdefault(answer.offer(labels), labels)
        if len(leaders) > plan.improved_starts:
            del leaders[min(leaders)]
        if answer.is_proved:
            break
    return [leaders[value] for value in sorted(leaders, reverse=True)], tried


def _starts(problem: SizedProblem, plan: Plan, run: Run) -> Iterator[Labels]:
    if problem.count == 1:
        yield from starts.cores(problem, run.monitor)
    else:
        yield from starts.communities(problem, run)
    if plan.starts_from_spectrum and not run.monitor.timed_out:
        yield by_spectrum(problem, problem.density, run)
