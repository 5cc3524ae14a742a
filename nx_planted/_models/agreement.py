"""How far two partitions of the same nodes agree."""

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import kernel
from nx_planted._core.labels import count_of, overlay


def adjusted_rand(first: Labels, second: Labels, pieces: Labels) -> Floats:
    """The adjusted Rand index within each piece. It is 0 where either leaves nothing to compare."""
    sums = _count_companions(first, second, overlay([first, second])[0], pieces, count_of(pieces))
    n, in_first, in_second, in_both = sums.astype(np.float64)
    by_chance = in_first * in_second / np.maximum(n * (n - 1), 1)
    return (in_both - by_chance) / np.maximum((in_first + in_second) / 2 - by_chance, 1e-3)


def overlaps(first: Labels, second: Labels) -> Integers:
    """For each node, the number of nodes, itself included, that share both of its communities."""
    groups = overlay([first, second])[0]
    return np.bincount(groups).take(groups)


@kernel
def _count_companions(
    first: Labels, second: Labels, both: Labels, pieces: Labels, count: int
) -> Integers:
    """Each of `count` pieces' nodes, and its ordered pairs together in each of three partitions."""
    sizes, sums = np.zeros((3, len(first)), np.int32), np.zeros((4, count), np.int64)
    for node in range(len(first)):
        sizes[0, first[node]] += 1
        sizes[1, second[node]] += 1
        sizes[2, both[node]] += 1
    for node in range(len(first)):
        sums[0, pieces[node]] += 1
        sums[1, pieces[node]] += sizes[0, first[node]] - 1
        sums[2, pieces[node]] += sizes[1, second[node]] - 1
        sums[3, pieces[node]] += sizes[2, both[node]] - 1
    return sums
