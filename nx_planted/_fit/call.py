"""One call of a community function: from the caller's graph to a solution for each part."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from nx_planted._bounds.certificate import MISS_CHANCE, Prover
from nx_planted._core.arguments import make_generator
from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import count_of, renumber
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._core.threads import single_threaded_blas
from nx_planted._fit import driver
from nx_planted._fit.options import Options
from nx_planted._fit.parts import Part
from nx_planted._fit.plan import plan, plan_survey
from nx_planted._fit.requests import Request, Task
from nx_planted._inputs.network import Graph, Network, read_network
from nx_planted._inputs.partitions import as_sets, largest_first, read_partition
from nx_planted._models.model import Model
from nx_planted._models.selection import Selection
from nx_planted._problem.problem import Problem

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class PartFit:
    """A part of the graph with its model, the evidence if that was chosen, and its solution."""

    part: Part
    model: Model
    selection: Selection | None
    solution: driver.Solution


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
        return self.join([fitted.solution.labels for fitted in self.parts])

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
    rng = make_generator(options.seed)
    with Monitor(options.time_limit, options.progress) as monitor, single_threaded_blas():
        network = read_network(G, weight, allow_directed=True)
        tasks = request(network)
        initial = _read_initial(options, network, tasks)
        for task in tasks:
            options.check_size(task.part.network, task.k)
        # Every part gets the random numbers that it would get as a graph of its own.
        parts = [
            _fit_part(task, initial, options, MISS_CHANCE / len(tasks), Run(deepcopy(rng), monitor))
            for task in tasks
        ]
        return report(Fit(network, parts, monitor, initial))


def _fit_part(
    task: Task, initial: Labels | None, options: Options, miss_chance: float, run: Run
) -> PartFit:
    part, model, selection = task.part, task.model, None
    # The solver's generator is its own, so that giving a chosen model back repeats the solve.
    choosing, solving = run.fork(), run.fork()
    if model is None:
        survey = plan_survey(part.network, part.pieces)
        selection = Selection(part.network, part.pieces, task.degree_corrected, survey, choosing)
        model = selection.choose(task.k)
    objective = model.objective(part.network)
    steps = plan(len(objective), objective.size, model.k, options)
    solution = driver.solve(
        Problem(objective, task.k),
        model.k,
        steps,
        [] if initial is None else [renumber(initial[part.nodes])[0]],
        [model.fit] if selection else [],
        Prover(steps.lanczos_steps, solving.fork(), miss_chance),
        solving,
    )
    return PartFit(part, model, selection, solution)


def _read_initial(options: Options, network: Network, tasks: list[Task]) -> Labels | None:
    if options.initial is None:
        return None
    labels = read_partition("initial", options.initial, network.nodes)
    for task in tasks:
        if task.k not in (None, count := renumber(labels[task.part.nodes])[1]):
            raise InvalidInputError(f"initial has {count} communities, but k is {task.k}")
    return labels
