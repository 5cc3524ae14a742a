"""The relaxation with Y >= 0 asked only of sums over groups, in memory linear in the graph.

Y - J / k is a multiple of V V^T, with unit rows of free signs. One row is solved for at a time, as
in the mixing method, under the augmented Lagrangian of `group_multipliers`.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from nx_planted._bounds.group_dual import GroupCost, GroupDual
from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import ahead, kernel, prefetch
from nx_planted._core.labels import count_of, lift, singletons, size_ranks
from nx_planted._core.monitor import BATCH_SIZE
from nx_planted._core.run import Run
from nx_planted._problem.problem import Problem
from nx_planted._relax.dense_rows import LINE, on_cache_lines
from nx_planted._relax.group_multipliers import GroupMultipliers
from nx_planted._relax.negative_links import NegativeLinks, Prices, price_links

# Each row overshoots its optimum by this share of the step.
MOMENTUM = 0.9

# The length of the noise on a starting row. Without it the rows would keep the partition's rank.
NOISE = 0.5

# Groups that share one matrix product for their part of the gradient.
BLOCK = 32

# Neighbours between the request for a row and its use. Rows are long, so a few are enough.
ROWS_AHEAD = 4


class GroupRows:
    """The rows V, started from a partition, with the multipliers that make them stationary."""

    def __init__(
        self, cost: GroupCost, labels: Labels, groups: Labels, width: int, run: Run
    ) -> None:
        problem = cost.problem
        objective, n, count = problem.objective, len(problem), count_of(groups)
        self._cost, self._problem, self._monitor = cost, problem, run.monitor
        # A block should hold unrelated groups, since it does not see its own effect on M.
        self._groups = groups = run.rng.permutation(singletons(count)).take(groups)
        self._order = np.argsort(groups, kind="stable").astype(np.uint32)
        self._starts = np.concatenate([[0], np.bincount(groups).cumsum()])
        self._batches = self._cut_batches(width)

        # In this unit a node's terms are about 1, which suits float32.
        penalties = cost.factors @ cost.factors.sum(axis=0)[::-1]
        self._unit = float(objective.row_sizes.sum()) / n or 1.0
        weights = cost.factors / np.sqrt(self._unit)
        self._weights = weights.astype(np.float32)
        self._pulls = (cost.pulls / np.sqrt(self._unit)).astype(np.float32)
        self._links = NegativeLinks(problem, labels, self._unit)

        totals = np.column_stack([np.bincount(groups, column) for column in weights.T])
        volumes = np.bincount(groups, objective.degrees + problem.offset * penalties) / self._unit
        communities = lift(labels, groups, count)
        self._multipliers = GroupMultipliers(totals, volumes, communities, problem.offset)
        self._y = np.zeros(n)
        self.rows = _starting_rows(problem, labels, width, run)
        self._sums = np.stack([self._sum_rows(column) for column in self._weights.T], axis=1)

    def sweep(self) -> float:
        """Solve for every row once, as far as time allows, and return about what that gained."""
        gain, sums, graph = 0.0, self._sums, self._problem.objective.arrays[:2]
        # Attraction is convex, so the rows can follow its tangent for a whole sweep.
        attraction = self._pulls, (self._pulls[:, ::-1].T @ self.rows)
        links = self._links.weights, self._links.prices
        for block, starts in self._batches:
            if not self._monitor.proceed("bound"):
                break
            kept = self._multipliers.kept_shares(sums, block)
            fields = (kept @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
            model = np.ascontiguousarray(kept[:, block]), self._multipliers.damping[block], fields
            state = sums[block], self.rows, self._y
            gain += _update_block(
                *graph, *links, self._weights, *attraction, self._order, starts, *model, *state
            )
        return gain * self._unit

    def update_multipliers(self) -> None:
        """Move the multipliers by the violations that the rows have now."""
        self._multipliers.update(self._sums)
        self._links.update(self.rows)

    def dual(self) -> GroupDual:
        """The dual point of the latest sweep."""
        kept = self._multipliers.kept_shares(self._sums)
        links = self._links.weights * self._unit
        return GroupDual(self._cost, self._y * self._unit, self._groups, kept, links)

    def embedding(self) -> Floats:
        """The unit rows of Y. With k given, a last column carries J / k."""
        offset, rows = self._problem.offset, self.rows
        if not offset:
            return rows
        lifted = np.full((len(rows), rows.shape[1] + 1), offset**0.5, np.float32)
        np.multiply(rows, (1 - offset) ** 0.5, out=lifted[:, :-1])
        return lifted

    def _cut_batches(self, width: int) -> list[tuple[slice, Integers]]:
        """The groups and starts of runs of `_order`, each in one block and brief for Ctrl-C."""
        work = np.cumsum(1 + np.diff(self._problem.objective.indptr).take(self._order))
        pauses = np.searchsorted(work, np.arange(0, work[-1], BATCH_SIZE * LINE // width))
        batches = []
        for begin, end in pairwise(np.unique([*pauses, *self._starts[::BLOCK], len(work)])):
            first, last = self._groups[self._order[[begin, end - 1]]]
            batches.append(
                (slice(first, last + 1), self._starts[first : last + 2].clip(begin, end))
            )
        return batches

    def _sum_rows(self, weights: Floats) -> Floats:
        entries = weights, self._groups, singletons(len(weights) + 1)
        return sparse.csc_array(entries, shape=(len(self._starts) - 1, len(weights))) @ self.rows


def _starting_rows(problem: Problem, labels: Labels, width: int, run: Run) -> Floats:
    """The partition's rows plus noise. Communities beyond the `width` largest share their axes."""
    ranks = size_ranks(labels)
    centres = np.eye(width, dtype=np.float32)
    if problem.k and problem.k <= width:
        centres[:, : problem.k] -= problem.offset
    rows, axes = on_cache_lines(len(labels), width), (ranks % width).take(labels)
    batch = BATCH_SIZE // width
    for start in range(0, len(rows), batch):
        own = rows[start : start + batch]
        own[:] = centres.take(axes[start : start + batch], axis=0)
        if run.monitor.proceed("bound"):
            noise = run.rng.random(own.shape, np.float32) - 0.5
            own += NOISE * (12 / width) ** 0.5 * noise
        own /= np.sqrt(np.vecdot(own, own))[:, None]
    return rows


@kernel
def _update_block(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    prices: Prices | None,
    weights: Floats,
    pulls: Floats,
    pull_sums: Floats,
    order: Integers,
    starts: Integers,
    kept: Floats,
    damping: Floats,
    fields: Floats,
    sums: Floats,
    rows: Floats,
    y: Floats,
) -> float:
    """Solve for the rows of each group of a block in turn, and return the gain.

    `kept` is M within the block, and `fields` is the block's part of M @ sums. Changes the last
    four arrays, and the `data` of the links that have `prices`.
    """
    count, sides, width = sums.shape
    step, gain = np.empty(width, np.float32), 0.0
    for group in range(count):
        moved = np.zeros((sides, width), np.float32)
        own_share = kept[group, group]
        for node in order[starts[group] : starts[group + 1]]:
            # The gradient, without the node's own term.
            own_term = 0.0
            if prices is not None:
                own_term = price_links(indptr, indices, prices, rows, node, data)
            _sum_neighbours(indptr, indices, data, rows, node, step)
            if prices is not None:
                for axis in range(width):
                    step[axis] += own_term * rows[node, axis]
            for side in range(len(pull_sums)):
                for axis in range(width):
                    step[axis] += pulls[node, side] * pull_sums[side, axis]
            for side in range(sides):
                near, far = weights[node, side], weights[node, sides - 1 - side]
                curvature = own_share * far + damping[group, side] * near
                own_term += curvature * near
                for axis in range(width):
                    step[axis] -= far * fields[group, side, axis] + curvature * (
                        moved[side, axis] - near * rows[node, axis]
                    )
            length, alignment = _rotate(rows, node, MOMENTUM, step)
            y[node] = length - own_term
            gain += length - alignment
            for side in range(sides):
                near = weights[node, side]
                for axis in range(width):
                    moved[side, axis] += near * step[axis]
        _pass_on(moved, group, kept, fields, sums)
    return gain


@kernel
def _sum_neighbours(
    indptr: Integers, indices: Integers, data: Floats, rows: Floats, node: int, total: Floats
) -> None:
    """Set `total` to the node's row of links @ rows."""
    for axis in range(len(total)):
        total[axis] = 0
    for entry in range(indptr[node], indptr[node + 1]):
        prefetch(rows, ahead(indices, entry, ROWS_AHEAD))
        link, other = data[entry], indices[entry]
        for axis in range(len(total)):
            total[axis] += link * rows[other, axis]


@kernel
def _rotate(rows: Floats, node: int, momentum: float, gradient: Floats) -> tuple[float, float]:
    """Turn a row to its gradient and, by `momentum`, beyond. `gradient` becomes the row's change.

    Returns the gradient's length, and its product with the old row.
    """
    squares, alignment = np.float32(0), np.float32(0)
    for axis in range(len(gradient)):
        squares += gradient[axis] * gradient[axis]
        alignment += gradient[axis] * rows[node, axis]
    length, forth, back = np.sqrt(np.float64(squares)), 0.0, 0.0
    if squares > 1e-30:
        cosine = alignment / length
        scale = 1 / np.sqrt(1 + 2 * momentum * (1 + momentum) * (1 - cosine))
        forth, back = (1 + momentum) * scale / length, 1 + momentum * scale
    for axis in range(len(gradient)):
        gradient[axis] = np.float32(forth) * gradient[axis] - np.float32(back) * rows[node, axis]
        rows[node, axis] += gradient[axis]
    return float(length), float(alignment)


@kernel
def _pass_on(moved: Floats, group: int, kept: Floats, fields: Floats, sums: Floats) -> None:
    """Add a group's move to its `sums`, and to the `fields` of the groups after it."""
    for side in range(len(moved)):
        for axis in range(moved.shape[1]):
            sums[group, side, axis] += moved[side, axis]
        for later in range(group + 1, len(kept)):
            share = kept[later, group]
            for axis in range(moved.shape[1]):
                fields[later, side, axis] += share * moved[side, axis]
