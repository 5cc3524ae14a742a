"""The entries of a square table: a SciPy sparse array, a NumPy array or a pandas DataFrame."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from nx_planted._core.errors import InvalidInputError
from nx_planted._inputs.matrices import (
    canonical,
    check_entries,
    is_nearly_symmetric,
    is_symmetric,
    symmetric_part,
)
from nx_planted._inputs.nodes import SortedNodes
from nx_planted._inputs.weights import as_floats, edge_finder, is_number, normalize

# A table was meant to be symmetric if A_ij and A_ji differ, relative to their sum, by no more
# than a few roundings in its own dtype. In float64, long computations leave more than that.
ROUNDINGS = 8
LEAST_ROUNDING_ERROR = 1e-12

# An error names at most this many labels.
SHOWN_LABELS = 5


@runtime_checkable
class DataFrame(Protocol):
    """What is read of a pandas DataFrame, so that pandas need not be imported."""

    @property
    def index(self) -> Any: ...
    @property
    def columns(self) -> Any: ...
    @property
    def dtypes(self) -> Any: ...
    def items(self) -> Any: ...
    def to_numpy(self) -> Any: ...


Table = sparse.sparray | sparse.spmatrix | np.ndarray | DataFrame


def read_table(
    table: Any, weight: Hashable | None, allow_signed: bool
) -> tuple[Sequence[Hashable], sparse.csr_array, float, bool]:
    """The nodes, the adjacency matrix, the unit of its entries, and whether it is directed."""
    if isinstance(table, DataFrame):
        nodes, array = _read_frame(table)
        dtypes = list(table.dtypes)
    else:
        _check_square(table.shape)
        nodes, array, dtypes = range(table.shape[0]), table, [table.dtype]
    entries = _entries(array, nodes)
    if weight is None:
        entries.data[entries.data != 0] = 1
    unit = normalize(
        entries.data, edge_finder(nodes, nodes, entries.indptr, entries.indices), allow_signed
    )
    adjacency = canonical(entries)
    if is_symmetric(adjacency):
        return nodes, adjacency, unit, False
    if is_nearly_symmetric(adjacency, max(map(_rounding_error, set(dtypes)))):
        return nodes, canonical(symmetric_part(adjacency)), unit, False
    return nodes, adjacency, unit, True


def _check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InvalidInputError(
            f"G must be a square array, got shape {shape}. If its rows and columns are two kinds "
            "of node, make the graph with "
            "nx.bipartite.from_biadjacency_matrix(scipy.sparse.csr_array(G)), and give top_nodes."
        )


def _read_frame(frame: Any) -> tuple[Sequence[Hashable], np.ndarray]:
    """The sorted labels, and the values with both axes in that order."""
    for name, column in frame.items():
        if column.dtype.kind not in "biuf" and not any(map(is_number, column)):
            raise TypeError(
                f"G's column {name!r} holds no numbers. If it names the nodes, make it the index."
            )
    rows, columns = frame.index.tolist(), frame.columns.tolist()
    for axis, labels in ("index", rows), ("columns", columns):
        if repeated := [label for label, count in Counter(labels).items() if count > 1]:
            raise InvalidInputError(f"G repeats {_listed(repeated)} in its {axis}")
    row_of, column_of = ({label: i for i, label in enumerate(axis)} for axis in (rows, columns))
    only_rows = [label for label in rows if label not in column_of]
    only_columns = [label for label in columns if label not in row_of]
    if only_rows and only_columns and len(rows) != len(columns):
        _check_square(frame.shape)
    if only_rows or only_columns:
        raise InvalidInputError(
            f"G must have the same labels on both axes, but only its index has "
            f"{_listed(only_rows)}, and only its columns have {_listed(only_columns)}"
        )
    nodes = SortedNodes(rows)
    places = ([place[node] for node in nodes] for place in (row_of, column_of))
    return nodes, frame.to_numpy()[np.ix_(*places)]


def _listed(labels: list) -> str:
    rest = f" and {len(labels) - SHOWN_LABELS:,} more" * (len(labels) > SHOWN_LABELS)
    return ", ".join(map(repr, labels[:SHOWN_LABELS])) + rest or "none"


def _entries(array: Any, nodes: Sequence[Hashable]) -> sparse.csr_array:
    """A copy in float64, with no repeated entries."""
    if array.dtype.kind == "O":
        values = as_floats(
            array.ravel().tolist(), lambda at: (nodes[at // len(nodes)], nodes[at % len(nodes)])
        )
        array = values.reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"G must hold real numbers, got dtype {array.dtype}")
    if not sparse.issparse(array):
        check_entries(int(np.count_nonzero(array)))
        return sparse.csr_array(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    # Converted before repeated entries are added, where narrow integers would overflow.
    entries = array.copy() if array.format == "csr" else array.tocoo(copy=True)
    entries.data = entries.data.astype(np.float64, copy=False)
    entries = sparse.csr_array(entries)
    entries.sum_duplicates()  # as in SciPy, repeated entries are one entry with their sum
    return entries


def _rounding_error(dtype: Any) -> float:
    if dtype.kind != "f":
        return 0.0
    return max(ROUNDINGS * float(np.finfo(dtype.type).eps), LEAST_ROUNDING_ERROR)
