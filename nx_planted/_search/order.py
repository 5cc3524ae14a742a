"""The order in which nodes are visited."""

import numpy as np

from nx_planted._core.arrays import Integers
from nx_planted._core.kernels import kernel

# Nodes stay in runs, so that a large graph is read from the cache: one more for every so many
# nodes, up to the longest.
NODES_PER_RUN_STEP, LONGEST_RUN = 4096, 64


def visiting_order(n: int, rng: np.random.Generator) -> Integers:
    """A random order of the nodes."""
    return shuffled(n, draw_seed(rng))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a kernel, to which a `Generator` is slow to pass."""
    return int(rng.bit_generator.random_raw()) >> 16


@kernel
def shuffled(n: int, seed: int) -> Integers:
    """The runs of nodes after a shuffle by Fisher and Yates."""
    length = min(1 + n // NODES_PER_RUN_STEP, LONGEST_RUN)
    count, state = -(-n // length), (seed * 48271 + (seed >> 31)) % (2**31 - 2) + 1
    runs, order, end = np.arange(count, dtype=np.int32), np.empty(n, np.uint32), 0
    for left in range(count, 0, -1):
        state = state * 48271 % (2**31 - 1)  # Lehmer's generator, with Park and Miller's constant
        drawn = state * left >> 31
        for node in range(runs[drawn] * length, min((runs[drawn] + 1) * length, n)):
            order[end] = node
            end += 1
        runs[drawn] = runs[left - 1]
    return order
