"""From the caller's constraints to a problem, and to a first partition that meets them."""

from dataclasses import replace

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import count_of, lift
from nx_planted._core.run import Run
from nx_planted._inputs.constraints import Rules, clash
from nx_planted._models.model import Model
from nx_planted._problem.packing import pack
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes
from nx_planted._search.aggregation import contract
from nx_planted._search.repair import MOST_STEPS, repair
from nx_planted._search.search import Search

# Where backtracking gives up, so many searches on the graph itself may find a feasible partition.
GUIDED_TRIES = 2

# A chosen model stands if the communities of its fit miss their sizes by less than this factor.
SIZE_SLACK = 1.2


def suited_to_sizes(chosen: Model, given_k: int | None, rules: Rules) -> Model:
    """The chosen model, without what it says of communities that the sizes rule out."""
    sizes = np.bincount(chosen.fit)
    if np.median(sizes[chosen.fit]) * SIZE_SLACK < rules.least:
        # The penalty that parts small communities would press their unions to the least size.
        return replace(chosen, k=given_k, resolution=np.minimum(chosen.resolution, 1))
    return replace(chosen, k=given_k) if sizes.max() > SIZE_SLACK * rules.most else chosen


def restricted(problem: Problem, rules: Rules) -> Problem:
    """The problem on the rules' groups, over the partitions that keep to the rules."""
    n, count = len(problem), count_of(rules.groups)
    if rules.least > 1 or rules.most < n:
        problem = replace(problem, sizes=Sizes(np.ones(n, np.int64), rules.least, rules.most))
    if count < n:
        problem = contract(problem, rules.groups, count)
    if rules.apart.nnz:
        problem = replace(problem, objective=problem.objective.barring(rules.apart))
    return problem


def restricted_start(labels: Labels, problem: Problem, rules: Rules) -> Labels:
    """The caller's `initial` as a partition of the groups."""
    start = lift(labels, rules.groups, len(problem))
    if not (np.array_equal(start[rules.groups], labels) and problem.admits(start)):
        raise InvalidInputError(f"initial does not meet the constraints {rules.names(None)}")
    return start


def first_feasible(
    problem: Problem, chosen_k: int | None, known: list[Labels], rules: Rules, run: Run
) -> tuple[int | None, Labels]:
    """The k to search with, which is the chosen one if the rules allow that, and a partition.

    The `known` partitions are feasible. Raises if there is none and none is found.
    """
    if chosen_k != problem.k and (labels := pack(replace(problem, k=chosen_k)).labels) is not None:
        return chosen_k, labels
    if known:
        return problem.k, known[0]
    packing, names = pack(problem), rules.names(problem.k)
    if packing.labels is not None:
        return problem.k, packing.labels
    node = rules.node_of(packing.stuck_at)
    if packing.is_complete:
        raise clash(f"{names} leave no place for node {node!r}")
    for _ in range(GUIDED_TRIES):
        labels = repair(problem, Search(problem, run).from_finer(), MOST_STEPS, run.rng)
        if problem.admits(labels):
            return problem.k, labels
    raise InvalidInputError(
        f"the search found no partition that meets {names}, though there may be one. Node {node!r} "
        "was the hardest to place. Loosen the constraints, or give an initial that meets them."
    )
