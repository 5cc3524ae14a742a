"""The relaxation as Y = V V^T, with rows that are non-negative, sparse and of unit length.

A row with one non-zero is a node in one community. A few more let it belong to several at
once, and so cross barriers that stop single moves (Wang and Kolter, arXiv:2012.02676).
"""

from functools import partial

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.kernels import CACHED_NODES, LOOKAHEAD, ahead, kernel, prefetch
from nx_planted._core.labels import renumber
from nx_planted._core.run import Run
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.moves import Limits, limits_of, tally
from nx_planted._search.order import visiting_order

# Non-zeros in a row. More gained less than another cycle.
WIDTH = 3

# Rows that start from a good partition have settled after so many sweeps.
SWEEPS = 2

_SLOT = np.dtype([("column", np.uint32), ("value", np.float32)])


class SparseRows:
    """The rows of V, started from a partition. Each is sorted by falling value."""

    def __init__(self, objective: Objective, labels: Labels) -> None:
        self._objective, self._rows = objective, first_rows(labels, WIDTH)

    def relax(self, run: Run, sweeps: int = SWEEPS) -> None:
        """Raise the relaxation's value, a row at a time."""
        objective, order = self._objective, visiting_order(len(self._rows), run.rng)
        graph = *objective.arrays, *limits_of(Problem(objective))
        if run.monitor.proceed("sparse rows"):
            job = partial(relax_rows, *graph, order, sweeps, self._rows, run.monitor.must_stop)
            run.watch("sparse rows", job, sweeps * objective.size)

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
def first_rows(labels: Labels, width: int) -> np.ndarray:
    """The rows of a partition."""
    rows = np.zeros((len(labels), width), _SLOT)
    for node in range(len(labels)):
        rows[node, 0]["column"], rows[node, 0]["value"] = labels[node], 1
    return rows


@kernel
def relax_rows(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    counts: Integers,
    limits: Limits | None,
    order: Integers,
    sweeps: int,
    rows: np.ndarray,
    must_stop: Flags,
) -> None:
    """Set each of the `rows` to the largest positive entries of its gradient, normalised."""
    n, width = rows.shape
    totals, loads = np.zeros((2 * n, 2), weights.dtype), np.zeros(2 * len(counts))
    link_sums, touched, gains = np.zeros(2 * n), np.empty(2 * n + 1, np.uint32), np.empty(width)
    for node in range(n):
        _add_row(totals, rows, node, weights[node, 0], weights[node, 1])
        if limits is not None:
            _add_load(loads, rows, node, counts[node])
    place = -1
    for _ in range(sweeps * n):
        if must_stop[0]:
            break
        place = place + 1 if place + 1 < n else 0
        node = order[place]
        if limits is not None:
            _add_load(loads, rows, node, -counts[node])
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
            if limits is not None and loads[column] + counts[node] > limits[1] + 0.5:
                continue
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
            kept, gains[0], rows[node, 0]["column"] = 1, 1.0, n + node  # the node's own
        squares = 1e-300
        for slot in range(kept):
            squares += gains[slot] * gains[slot]
        scale = 1 / np.sqrt(squares)
        for slot in range(width):
            rows[node, slot]["value"] = gains[slot] * scale if slot < kept else 0.0
        _add_row(totals, rows, node, u, v)
        if limits is not None:
            _add_load(loads, rows, node, counts[node])


@kernel
def _add_row(totals: Floats, rows: np.ndarray, node: int, u: float, v: float) -> None:
    for slot in range(rows.shape[1]):
        held = rows[node, slot]
        if held["value"] == 0:
            break
        totals[held["column"], 0] += u * held["value"]
        totals[held["column"], 1] += v * held["value"]


@kernel
def _add_load(loads: Floats, rows: np.ndarray, node: int, count: int) -> None:
    """A node fills each of its columns by the square of its value there."""
    for slot in range(rows.shape[1]):
        loads[rows[node, slot]["column"]] += count * rows[node, slot]["value"] ** 2
