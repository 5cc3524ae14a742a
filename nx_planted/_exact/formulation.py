"""What a partition must satisfy, as the rows of a pair program."""

from functools import partial

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.labels import count_of, indicators
from nx_planted._exact.inequalities import pigeonholes
from nx_planted._exact.pair_program import PairProgram, cluster_matrix, linked, pair_columns, stack
from nx_planted._problem.sizes import Sizes

Rows = list[tuple[sparse.sparray, int]]


def partition_program(
    cost: Floats,
    incumbent: Labels,
    k: int | None,
    sizes: Sizes | None,
    apart: Flags | None,
    rng: np.random.Generator,
) -> PairProgram:
    """The program for k communities of these sizes that keep the pairs `apart`."""
    n = len(cost)
    apart = np.zeros((n, n), np.bool_) if apart is None else apart
    variables = sparse.eye_array(n * (n + 1) // 2 + (n if k else 0), format="csr")
    rows: Rows = [(variables[np.unique(pair_columns(n)[apart])], 0)]
    rows += _count_rows(variables, n, k) if k else []
    rows += _size_rows(variables, sizes) if sizes else []
    most = k or (sizes.possible_counts[-1] if sizes and sizes.least > 1 else None)
    # If a community can always be cut, it is connected by gains, so only those need be transitive.
    anchors = np.ones((n, n), np.bool_) if most else cost > 0

    def decode(x: Floats) -> Labels:
        labels = linked(x, anchors)
        is_feasible = k in (None, count_of(labels)) and not apart[cluster_matrix(labels)].any()
        return labels if is_feasible and (not sizes or sizes.allow(sizes.of(labels))) else incumbent

    more = partial(pigeonholes, k=most, rng=rng) if most else lambda _: ()
    return PairProgram(cost, *stack(rows), anchors, decode, more_inequalities=more)


def _count_rows(variables: sparse.csr_array, n: int, k: int) -> Rows:
    """Exactly k communities: a further variable says that a node is the first of its own."""
    is_first = variables[-n:]
    later, earlier = np.tril_indices(n, -1)
    with_earlier = variables[pair_columns(n)[later, earlier]]
    first_count = sparse.csr_array(np.ones((1, n))) @ is_first
    return [
        (is_first[later] + with_earlier, 1),
        (-is_first - indicators(later).T @ with_earlier, -1),
        (first_count, k),
        (-first_count, -k),
    ]


def _size_rows(variables: sparse.csr_array, sizes: Sizes) -> Rows:
    """A row of the cluster matrix adds up to the size of its node's community."""
    n = len(sizes.counts)
    sums = sparse.kron(sparse.eye_array(n), sizes.counts[None]) @ variables[pair_columns(n).ravel()]
    return [(sums, sizes.most), (-sums, -sizes.least)]
