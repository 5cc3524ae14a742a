"""The relaxation for a given small k, in memory linear in the edges.

Y - J / k is V V^T with short rows of equal length and free signs, and one row is solved for
at a time (the mixing method of Wang, Chang and Kolter, arXiv:1706.00476).
"""

import numpy as np

from nx_planted._core.arrays import Floats, Integers
from nx_planted._core.kernels import LOOKAHEAD, ahead, kernel, prefetch
from nx_planted._core.report import SolverReport, Status
from nx_planted._core.run import Run
from nx_planted._problem.objective import Objective

# A row fills whole cache lines, each of this many float32.
LINE = 16

# Each row overshoots its optimum by this share of the step, which cuts the sweeps severalfold.
MOMENTUM = 0.7

# Sweeps end when one gains less than this share of `tol`.
LAST_GAIN = 0.02
MAX_SWEEPS = 300


def solve_dense_rows(
    objective: Objective, k: int, tol: float, run: Run
) -> tuple[Floats, SolverReport]:
    """Unit rows V that maximise <C, V V^T>."""
    n, width = len(objective), LINE * -(-(k + 6) // LINE)
    rows = on_cache_lines(n, width)
    run.rng.standard_normal(dtype=np.float32, out=rows)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    order = np.arange(n, dtype=np.uint32)
    totals = objective.weights.T @ rows
    arrays = *objective.arrays[:2], objective.links.data, objective.weights  # without the bars
    for sweep in range(1, MAX_SWEEPS + 1):
        batches = run.monitor.batches("dense rows", order, objective.size * width // LINE)
        gain = sum(_update_rows(*arrays, batch, MOMENTUM, rows, totals) for batch in batches)
        if run.monitor.timed_out or gain < LAST_GAIN * tol:
            status = Status.TIME_LIMIT if run.monitor.timed_out else Status.CONVERGED
            return rows, SolverReport("lowrank", status, sweep)
    return rows, SolverReport("lowrank", Status.ITERATION_LIMIT, MAX_SWEEPS)


def on_cache_lines(n: int, width: int) -> Floats:
    """An empty array whose rows each start a cache line."""
    memory = np.empty(n * width + LINE, np.float32)
    start = -memory.ctypes.data % (4 * LINE) // 4
    return memory[start : start + n * width].reshape(n, width)


@kernel
def _update_rows(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    weights: Floats,
    order: Integers,
    momentum: float,
    rows: Floats,
    totals: Floats,
) -> float:
    """Rotate each row to its gradient and, by `momentum`, beyond; return the gain in <C, V V^T>.

    Changes `rows`, and `totals`, which are the rows summed with each column of `weights`.
    """
    width = rows.shape[1]
    link_sums, gradient = np.empty(width, np.float32), np.empty(width)
    gain = 0.0
    for node in order:
        for axis in range(width):
            link_sums[axis] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            prefetch(rows, ahead(indices, entry, 2 * LOOKAHEAD))
            link, other = np.float32(data[entry]), indices[entry]
            for axis in range(width):
                link_sums[axis] += link * rows[other, axis]
        u, v = weights[node, 0], weights[node, 1]
        squares, alignment = 0.0, 0.0
        for axis in range(width):
            penalty = u * totals[1, axis] + v * totals[0, axis] - 2 * u * v * rows[node, axis]
            gradient[axis] = link_sums[axis] - penalty.real
            squares += gradient[axis] * gradient[axis]
            alignment += gradient[axis] * rows[node, axis]
        if squares < 1e-200:
            continue
        length = np.sqrt(squares)
        # The new row is (1 + momentum) gradient / length - momentum row, scaled to length 1.
        forth, back = (1 + momentum) / length, momentum
        scale = 1 / np.sqrt((1 + momentum) ** 2 + back * back - 2 * forth * back * alignment)
        for axis in range(width):
            change = (forth * gradient[axis] - back * rows[node, axis]) * scale - rows[node, axis]
            rows[node, axis] += change
            totals[0, axis] += u * change
            totals[1, axis] += v * change
        gain += 2 * ((forth * squares - back * alignment) * scale - alignment)
    return gain
