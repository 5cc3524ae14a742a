"""The Bethe Hessian H(t) = (t^2 - 1) I - t A + D, which sees communities in very sparse graphs.

With G = (t^2 - 1) I + D, H has one negative eigenvalue for each eigenvalue above 1 of
K = t G^(-1/2) A G^(-1/2). At t^2 = the branching ratio, noise fills [-1, 1].
That holds with signs in A too, and with two sides if t^2 is the geometric mean of their ratios.
"""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator

from nx_planted._core.arrays import Flags, Floats
from nx_planted._core.run import Run

# Rounds of a Chebyshev filter of this degree, which damps [-1, 1] against all beyond it.
FILTER_DEGREE = 10
COUNTING_ROUNDS = 5

# The edge of the noise wavers by about n^(-1/3), so counting takes t higher by this much of that.
EDGE_MARGIN = 0.5

# The block of vectors doubles until the count fills less than this share of it.
FIRST_BLOCK, LAST_BLOCK, FULL_SHARE = 8, 64, 0.7
MOST_COUNTED = FULL_SHARE * LAST_BLOCK

# Nodes with this many times their share of the eigenvectors' mass form a spot, not a community.
SPOT_LEVERAGE = 15


def top_eigenvalues(
    links: sparse.csr_array, is_top: Flags | None, block: int, rounds: int, run: Run
) -> Floats:
    """Estimates from below of K's largest eigenvalues, falling."""
    return _top_eigenpairs(links, is_top, block, rounds, run, 0.0)[0]


def _top_eigenpairs(
    links: sparse.csr_array, is_top: Flags | None, block: int, rounds: int, run: Run, margin: float
) -> tuple[Floats, Floats]:
    """The same with their vectors, and with t raised by `margin`. The entries are 1 or -1."""
    n, degrees = links.shape[0], np.diff(links.indptr).astype(np.float64)
    sides = np.ones((1, n)) if is_top is None else np.array([is_top, ~is_top], np.float64)
    ratios = (sides @ degrees**2) / (sides @ degrees) - 1
    t = math.sqrt(max(ratios.prod() ** (1 / len(sides)), 1.1)) * (1 + margin)
    # Dense graphs are less noisy, and the filter should damp no more than noise.
    is_signed = bool(links.data.min() < 0)
    trivial = 0 if is_signed else len(sides) * (ratios + 1).prod() ** (2 / len(sides))
    noise = math.sqrt(np.clip((links.nnz - trivial) / links.nnz, 0.01, 1))
    scale = np.sqrt(t / (t * t - 1 + degrees) / noise)
    data = links.data * scale.take(links.indices) * scale.repeat(np.diff(links.indptr))
    kernel = sparse.csr_array((data, links.indices, links.indptr), shape=links.shape)
    if is_signed:
        kernel = _without(kernel, sides * degrees * scale)
    # An eigenvalue reaches t, which must not swamp the others within one round.
    degree = int(np.clip(25 / math.acosh(t / noise), 2, FILTER_DEGREE))
    # An even degree keeps vectors on one side, so that each pair +x, -x takes only one of them.
    rows, degree = (slice(None), degree) if is_top is None else (is_top, degree - degree % 2)
    basis = np.zeros((n, min(block, int(sides.sum(axis=1).min()))))
    basis[rows] = run.rng.standard_normal(basis[rows].shape)
    for _ in range(rounds):
        previous, basis = basis, kernel @ basis
        for _ in range(degree - 1):
            if not run.monitor.proceed("spectrum"):
                break
            image = kernel @ basis
            image *= 2
            image -= previous
            previous, basis = basis, image
        basis, filtered = np.zeros(basis.shape), basis[rows]
        basis[rows] = linalg.qr(filtered, mode="economic", check_finite=False)[0]
        if run.monitor.timed_out:
            break
    image = kernel @ basis
    if is_top is None:
        values, rotation = np.linalg.eigh(basis.T @ image)
        return noise * values[::-1], basis @ rotation[:, ::-1]
    others, values, rotation = np.linalg.svd(image, full_matrices=False)
    return noise * values, (basis @ rotation.T + others) / math.sqrt(2)


def _without(kernel: sparse.csr_array, directions: Floats) -> LinearOperator:
    """The matrix on the vectors that are orthogonal to these orthogonal rows."""
    units = directions / np.linalg.norm(directions, axis=1)[:, None]

    def projected(vectors: Floats) -> Floats:
        return vectors - units.T @ (units @ vectors)

    def apply(vectors: Floats) -> Floats:
        return projected(kernel @ projected(vectors))

    return LinearOperator(kernel.shape, apply, matmat=apply, dtype=np.float64)


def count_communities(links: sparse.csr_array, is_top: Flags | None, run: Run) -> int:
    """The number of clearly negative eigenvalues of a graph's Bethe Hessian.

    One whose vector lives on a few nodes marks a small dense spot, and is not counted. With signs,
    the graph as a whole need not have one, so that direction is left out and always counted.
    """
    n, is_signed = links.shape[0], bool(links.data.min() < 0)
    margin, block = EDGE_MARGIN * n ** (-1 / 3), FIRST_BLOCK
    while True:
        values, vectors = _top_eigenpairs(links, is_top, block, COUNTING_ROUNDS, run, margin)
        count = int(np.count_nonzero(values > 1))
        if count < FULL_SHARE * block or block >= LAST_BLOCK or run.monitor.timed_out:
            break
        block *= 2
    # If the vectors span the communities' indicators, this is 1 over a node's community's size.
    leverage = np.square(vectors[:, :count]).sum(axis=1)
    peers = n if is_top is None else 2 * np.where(is_top, is_top.sum(), n - is_top.sum())
    spots = leverage[leverage > SPOT_LEVERAGE * (count + is_signed) / peers].sum()
    return max(count + is_signed - round(float(spots)), 1)
