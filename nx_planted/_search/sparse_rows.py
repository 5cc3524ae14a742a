"""The relaxation as Y = V V^T, with rows that are non-negative, sparse and of unit length.

A row with one non-zero is a node in one community. A few more let it belong to several at
once, and so cross barriers that stop single moves (Wang and Kolter, arXiv:2012.02676).
"""

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, LOOKAHEAD, ahead, kernel, prefetch
from nx_planted._core.labels import renumber
from nx_planted._core.monitor import Monitor
from nx_planted._problem.objective import Objective
from nx_planted._search.moves import tally

# Non-zeros in a row, and sweeps before rounding. More of either gained less than another cycle.
WIDTH = 3
SWEEPS = 2

_SLOT = np.dtype([("column", np.uint32), ("value", np.float32)])


class SparseRows:
    """The rows of V, started from a partition. Each is sorted by falling value."""

    def __init__(self, objective: Objective, labels: Labels) -> None:
        n = len(objective)
        self._objective = objective
        self._rows = np.zeros((n, WIDTH), _SLOT)
        self._rows["column"][:, 0], self._rows["value"][:, 0] = labels, 1
        self._totals = objective.totals(labels, 2 * n)  # column n + i is node i's own
        self._scratch = np.zeros(2 * n), np.empty(2 * n + 1, np.uint32), np.empty(WIDTH)

    def relax(self, order: Integers, monitor: Monitor, sweeps: int = SWEEPS) -> None:
        """Raise the relaxation's value, a row at a time."""
        objective = self._objective
        for _ in range(sweeps):
            for batch in monitor.batches("sparse rows", order, WIDTH * objective.size):
                _update_rows(*objective.arrays, batch, self._rows, self._totals, *self._scratch)

    def labels(self) -> Labels:
        """The column of each row's largest value."""
        return self._rows["column"][:, 0].astype(np.int32)

    def embedding(self) -> sparse.csr_array:
        """V, without its empty columns."""
        nodes, slots = self._rows["value"].nonzero()
        entries = self._rows[nodes, slots]
        values = entries["value"].astype(np.float64)
        values /= np.sqrt(np.bincount(nodes, values**2))[nodes]
        columns, count = renumber(entries["column"])
        return sparse.csr_array((values, (nodes, columns)), shape=(len(self._rows), count))


@kernel
def _update_rows(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    order: Integers,
    rows: np.ndarray,
    totals: Floats,
    link_sums: Floats,
    touched: Integers,
    gains: Floats,
) -> None:
    """Set each row to the largest positive entries of its gradient, normalised.

    Changes `rows` and their column `totals`. The last three arguments are scratch space.
    """
    width = rows.shape[1]
    for node in order:
        u, v = weights[node, 0], weights[node, 1]
        _add_row(totals, rows, node, -u, -v)
        found = 0
        for entry in range(indptr[node], indptr[node + 1]):
            if len(rows) > CACHED_NODES:
                prefetch(rows, ahead(indices, entry, 2 * LOOKAHEAD))
                for slot in range(width):
                    prefetch(link_sums, rows[ahead(indices, entry, LOOKAHEAD), slot]["column"])
                    prefetch(totals, rows[ahead(indices, entry, LOOKAHEAD), slot]["column"])
            for slot in range(width):
                held = rows[indices[entry], slot]
                if held["value"] == 0:
                    break
                found = tally(
                    link_sums, touched, found, held["column"], data[entry] * held["value"]
                )
        kept, floor = 0, 0.0
        for i in range(found):
            column = touched[i]
            gain = link_sums[column] - (u * totals[column, 1] + v * totals[column, 0]).real
            link_sums[column] = 0
            if gain > floor:  # insert it into the sorted list of the best
                kept += int(kept < width)
                slot = kept - 1
                while slot > 0 and gains[slot - 1] < gain:
                    gains[slot] = gains[slot - 1]
                    rows[node, slot]["column"] = rows[node, slot - 1]["column"]
                    slot -= 1
                gains[slot], rows[node, slot]["column"] = gain, column
                floor = gains[kept - 1] if kept == width else 0.0
        if kept == 0:
            kept, gains[0], rows[node, 0]["column"] = 1, 1.0, len(rows) + node
        squares = 1e-300
        for slot in range(kept):
            squares += gains[slot] * gains[slot]
        scale = 1 / np.sqrt(squares)
        for slot in range(width):
            rows[node, slot]["value"] = gains[slot] * scale if slot < kept else 0.0
        _add_row(totals, rows, node, u, v)


@kernel
def _add_row(totals: Floats, rows: np.ndarray, node: int, u: float, v: float) -> None:
    for slot in range(rows.shape[1]):
        held = rows[node, slot]
        if held["value"] == 0:
            break
        totals[held["column"], 0] += u * held["value"]
        totals[held["column"], 1] += v * held["value"]
