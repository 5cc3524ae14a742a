"""One call of a community function: from the caller's graph to a solution for each part."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from nx_planted._bounds.certificate import MISS_CHANCE, Prover
from nx_planted._core.arguments import check_jobs, make_generator
from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import count_of, lift, renumber
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import DEFAULT_WORKERS, Run
from nx_planted._core.threads import single_threaded_blas
from nx_planted._fit import driver
from nx_planted._fit.classification import classify
from nx_planted._fit.options import Options
from nx_planted._fit.parts import Part
from nx_planted._fit.plan import plan, plan_survey
from nx_planted._fit.requests import Request, Task
from nx_planted._fit.restriction import (
    first_feasible,
    restricted,
    restricted_start,
    suited_to_sizes,
)
from nx_planted._inputs.constraints import Rules, read_constraints
from nx_planted._inputs.network import Graph, Network, read_network
from nx_planted._inputs.partitions import as_sets, largest_first, read_partition
from nx_planted._models.model import Model
from nx_planted._models.selection import Selection
from nx_planted._problem.problem import Problem

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class PartFit:
    """A part of the graph with its model, the evidence if that was chosen, and its solution.

    Under `rules` the solution is that of their groups.
    """

    part: Part
    model: Model
    selection: Selection | None
    solution: driver.Solution
    rules: Rules | None

    def spread(self, rows: Any) -> Any:
        """A row for each of the part's nodes, from one for each of the solution's."""
        return rows[self.rules.groups] if self.rules else rows


@dataclass(frozen=True)
class Fit:
    """A solved graph. The part with the largest component comes first."""

    network: Network
    parts: list[PartFit]
    monitor: Monitor
    initial: Labels | None

    def join(self, partitions: list[Labels]) -> Labels:
        """The partition of the graph, largest first, that has one of these in each part."""
        labels, count = np.empty(len(self.network), np.int32), 0
        for fitted, own in zip(self.parts, partitions, strict=True):
            labels[fitted.part.nodes], count = count + own, count + count_of(own)
        return largest_first(labels)

    @cached_property
    def labels(self) -> Labels:
        """The answer."""
        return self.join([fitted.spread(fitted.solution.labels) for fitted in self.parts])

    def communities(self) -> list[set]:
        """The answer in the caller's nodes."""
        return as_sets(self.labels, self.network.nodes)


def fit(
    G: Graph,
    weight: Hashable | None,
    request: Request,
    options: Options,
    report: Callable[[Fit], Result],
) -> Result:
    """Check the input, solve each part of the graph, and `report` while the clock still runs."""
    rng, workers = make_generator(options.seed), check_jobs(options.n_jobs) or DEFAULT_WORKERS
    with Monitor(options.time_limit, options.progress) as monitor, single_threaded_blas():
        network = read_network(
            G, weight, allow_directed=True, allow_signed=True, top_nodes=options.top_nodes
        )
        rules = read_constraints(options.constraints, network.nodes)
        tasks = request(network, rules is not None)
        initial = _read_initial(options, network, tasks)
        for task in tasks:
            options.check_size(task.part.network, task.k)
        if rules:
            rules.check_count(tasks[0].k)
        # Every part gets the random numbers that it would get as a graph of its own.
        runs = [Run(deepcopy(rng), monitor, workers) for _ in tasks]
        sizes = np.array([max(len(task.part.nodes), 1) for task in tasks])
        time_shares = (sizes / sizes[::-1].cumsum()[::-1]).tolist()
        fit_part = partial(_fit_part, initial, rules, options, MISS_CHANCE / len(tasks))
        return report(Fit(network, list(map(fit_part, tasks, time_shares, runs)), monitor, initial))


def _fit_part(
    initial: Labels | None,
    rules: Rules | None,
    options: Options,
    miss_chance: float,
    task: Task,
    time_share: float,
    run: Run,
) -> PartFit:
    # The solver's generator is its own, so that giving a chosen model back repeats the solve.
    part, choosing, solving = task.part, run.fork(), run.fork()
    model, selection, estimate = _choose(task, rules, options, choosing)
    problem = Problem(model.objective(part.network), task.k)
    starts = [] if initial is None else [renumber(initial[part.nodes])[0]]
    rivals, fallbacks = [model.fit] if selection else [], []
    if rules:
        problem = restricted(problem, rules)
        starts = [restricted_start(labels, problem, rules) for labels in starts]
        rivals = [renumber(lift(labels, rules.groups, len(problem)))[0] for labels in rivals]
        k, feasible = first_feasible(problem, model.k, starts, rules, run.fork())
        model, fallbacks = replace(model, k=k), [feasible]
    steps = plan(problem, model.k, options, time_share)
    prover = Prover(steps.lanczos_steps, solving.fork(), miss_chance)
    known = driver.Known(starts, rivals, fallbacks, estimate)
    solution = driver.solve(problem, model.k, steps, known, prover, solving)
    return PartFit(part, model, selection, solution, rules)


def _choose(
    task: Task, rules: Rules | None, options: Options, run: Run
) -> tuple[Model, Selection | None, driver.Estimate | None]:
    """The caller's model, or one from the known classes, or one from the graph's evidence."""
    if task.model is not None:
        return task.model, None, None
    if rules and task.k == len(rules.classes) and (found := classify(task, rules, options, run)):
        return found[0], None, found[1]
    network, pieces = task.part.network, task.part.pieces
    selection = Selection(network, pieces, task.degree_corrected, plan_survey(network, pieces), run)
    model = selection.choose(task.k)
    # Without a penalty one class would take every node, so known classes overrule "no structure".
    is_blank = not (task.k or model.resolution.any())
    if rules and is_blank and (found := classify(task, rules, options, run)):
        return found[0], None, found[1]
    return suited_to_sizes(model, task.k, rules) if rules else model, selection, None


def _read_initial(options: Options, network: Network, tasks: list[Task]) -> Labels | None:
    if options.initial is None:
        return None
    labels = read_partition("initial", options.initial, network.nodes)
    for task in tasks:
        if task.k not in (None, count := renumber(labels[task.part.nodes])[1]):
            raise InvalidInputError(f"initial has {count} communities, but k is {task.k}")
    return labels
