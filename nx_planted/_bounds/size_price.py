"""A Lagrange multiplier for the greatest size, in a form that suits a graph of any size.

The squared sizes of a feasible partition add up to at most some Q. So for any price p >= 0, a
further penalty of p on every pair of nodes, with p Q given back, lowers no partition's value.
"""

from dataclasses import replace

import numpy as np

from nx_planted._bounds.group_dual import GroupCost
from nx_planted._core.arrays import Labels
from nx_planted._core.labels import indicators
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes

# p Q is this share of what the merges that the limit forbids would gain. Half or twice as much
# gives nearly the same bound.
PRICE_SHARE = 0.35


def priced_cost(problem: Problem, labels: Labels) -> GroupCost:
    """The problem's cost, with the price that a good feasible partition suggests."""
    cost, sizes = GroupCost.of(problem), problem.sizes
    if sizes is None:
        return cost
    largest, squares = _extreme_sizes(sizes, problem.k)
    price = PRICE_SHARE * _forbidden_gains(problem, labels, sizes, largest) / squares
    if not price:
        return cost
    # A middle column pairs with itself, so it goes between the out- and the in-weights.
    outgoing, incoming = problem.objective.weights.real.T
    factors = np.column_stack([outgoing, np.sqrt(price) * sizes.counts, incoming])
    return replace(cost, factors=factors, constant=cost.constant + price * squares)


def _extreme_sizes(sizes: Sizes, k: int | None) -> tuple[int, int]:
    """The largest size that can occur, and Q. Both come from filling the communities in turn."""
    n, least = sizes.total, sizes.least if k else 0
    if sizes.most == least:
        return least, n * least
    count = k or n
    full, rest = divmod(n - count * least, sizes.most - least)
    # If all are full, the last two terms cancel.
    squares = full * sizes.most**2 + (least + rest) ** 2 + (count - full - 1) * least**2
    return sizes.most if full else least + rest, squares


def _forbidden_gains(problem: Problem, labels: Labels, sizes: Sizes, largest: int) -> float:
    objective, members, own = problem.objective, indicators(labels), sizes.of(labels)
    between, totals = (members.T @ objective.links @ members).tocoo(), objective.totals(labels)
    first, second = between.coords
    gains = between.data - (totals[first] * totals[second, ::-1]).real.sum(axis=1)
    return float(
        gains[(gains > 0) & (first != second) & (own[first] + own[second] > largest)].sum()
    )
