"""The canonical form of a sparse matrix, and its symmetry."""

import numpy as np
from scipy import sparse

from nx_planted._core.errors import InvalidInputError

# The kernels index with 32 bits, and symmetrising a directed graph doubles its entries.
MAX_ENTRIES = 2**30 - 1


def canonical(matrix: sparse.sparray) -> sparse.csr_array:
    """CSR with sorted rows and 32-bit indices, without zeros or repeated entries."""
    matrix = sparse.csr_array(matrix)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    check_entries(max(matrix.nnz, matrix.shape[0]))
    matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    matrix.indices = matrix.indices.astype(np.int32, copy=False)
    return matrix


def check_entries(count: int) -> None:
    """Refuse more nodes or entries than the kernels can index."""
    if count > MAX_ENTRIES:
        raise InvalidInputError(f"G may have at most {MAX_ENTRIES:,} nodes and matrix entries")


def symmetric_part(matrix: sparse.csr_array) -> sparse.csr_array:
    """The mean of the matrix and its transpose."""
    return (matrix + matrix.T) / 2


def is_symmetric(matrix: sparse.csr_array) -> bool:
    """Whether A v = A' v for a random v, which costs a fraction of a transposition."""
    # If A is symmetric, both products add the same terms in the same order and agree exactly.
    probe = np.random.default_rng(0).uniform(1, 2, matrix.shape[0])
    column_counts = np.bincount(matrix.indices, minlength=len(probe))
    return np.array_equal(np.diff(matrix.indptr), column_counts) and np.array_equal(
        matrix @ probe, matrix.T @ probe
    )


def is_nearly_symmetric(matrix: sparse.csr_array, error: float) -> bool:
    """Whether A_ij and A_ji differ by at most `error` of their scale.

    That is their sizes' sum, or the mean size in row i if it is larger: where terms cancelled, as
    in a correlation near 0, the error is that of the terms and not of the result.
    """
    sizes, mirror = abs(matrix), matrix.T.tocsr()
    excess = (abs(matrix - mirror) - error * (sizes + abs(mirror)) > 0).multiply(matrix - mirror)
    means = sizes.sum(axis=1) / np.maximum(np.diff(matrix.indptr), 1)
    return bool((np.abs(excess.data) <= error * means.repeat(np.diff(excess.indptr))).all())
