"""Inequalities that every cluster matrix satisfies, found where a point `x` breaks them."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nx_planted.arrays import Flags, Floats

# A smaller breach is within HiGHS's tolerances.
BREACH = 1e-5

Pair = tuple[int, int]


class Inequality(NamedTuple):
    """The sum of x over the pairs in `plus`, less that over `minus`, is at most `limit`."""

    plus: tuple[Pair, ...]
    minus: tuple[Pair, ...]
    limit: int


def _star(center: int, leaves: list[int]) -> Inequality:
    leaves = sorted(leaves)
    return Inequality(tuple((center, leaf) for leaf in leaves), tuple(combinations(leaves, 2)), 1)


def triangles(x: Floats, anchors: Flags, rng: np.random.Generator) -> Iterator[Inequality]:
    """x_ci + x_cj - x_ij <= 1: for each pair (i, j), the worst with (c, i) among the `anchors`."""
    worst, centers = np.full(x.shape, BREACH), np.full(x.shape, -1)
    for center in rng.permutation(len(x)):  # in random order, to spread the ties
        near = np.flatnonzero(anchors[center] & (x[center] > BREACH))
        breach = x[center, near, None] + x[center] - x[near] - 1
        rows, far = np.nonzero(breach > worst[near])
        worst[near[rows], far], centers[near[rows], far] = breach[rows, far], center
    first, second = np.nonzero(centers >= 0)
    for i, j, center in zip(
        first.tolist(), second.tolist(), centers[first, second].tolist(), strict=True
    ):
        yield _star(center, [i, j])


def stars(x: Floats, rng: np.random.Generator, tries: int = 3) -> Iterator[Inequality]:
    """A node is with more than one of several leaves only as far as they are with each other."""
    for center in range(len(x)):
        candidates = np.flatnonzero((x[center] > BREACH) & (x[center] < 1 - BREACH))
        among = x[np.ix_(candidates, candidates)]
        for first in rng.permutation(len(candidates))[:tries]:
            gains, leaves, total = x[center, candidates], [], 0.0
            leaf = first
            while gains[leaf] > BREACH:
                leaves.append(int(candidates[leaf]))
                total += gains[leaf]
                gains = gains - among[leaf]
                leaf = (gains + BREACH * rng.random(len(gains))).argmax()
            if total > 1 + 1000 * BREACH:
                yield _star(center, leaves)


def pigeonholes(
    x: Floats, k: int, rng: np.random.Generator, tries: int = 8
) -> Iterator[Inequality]:
    """Among k + 1 nodes in k communities, two are together."""
    for first in np.arange(len(x)).repeat(tries).tolist():
        noise = rng.random(len(x)) / 4
        chosen, together, total = [first], x[first].copy(), 0.0
        while len(chosen) <= k and total < 1:
            together[chosen] = np.inf
            chosen.append(int((together + noise).argmin()))
            total += together[chosen[-1]]
            together += x[chosen[-1]]
        if total < 1 - 1000 * BREACH:
            yield Inequality((), tuple(combinations(sorted(chosen), 2)), -1)
