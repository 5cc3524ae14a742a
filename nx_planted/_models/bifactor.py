"""Groups in a table, under the bifactor model: C_ij = b_i b_j, plus a_i a_j inside a group.

The loadings b on the common factor and a on a group's own factor are not negative. They are fitted
by least squares to the entries off the diagonal.
"""

from dataclasses import dataclass

import numpy as np

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import indicators, renumber
from nx_planted._core.run import Run
from nx_planted._models.factors import Factors
from nx_planted._relax.rounding import k_means

# Steps of alternating least squares from even loadings, and the most rounds of moving nodes.
FITTING_STEPS, MOVING_ROUNDS = 3, 10

# Few steps keep the loadings from fitting noise. But where the factors have this many times the
# noise's variance, the error that they leave would pay for a spurious group.
CLEAN_RATIO, CLEAN_FITTING_STEPS = 10, 8

# No loading on the common factor is above this multiple of that at the quantile. Otherwise the
# factor could stand in for one group's own, and leave that group free to be cut up at will.
COMMON_RANGE, COMMON_QUANTILE = 4, 0.15

TINY = 1e-30


@dataclass(frozen=True)
class Bifactor:
    """A partition with its loadings: a column for each group, and a last for the common factor."""

    labels: Labels
    loadings: Floats
    log_likelihood: float

    @classmethod
    def fit(cls, factors: Factors, labels: Labels) -> "Bifactor":
        """Fit the loadings for these groups."""
        is_inside = labels == labels[:, None]
        inside = factors.table * is_inside
        is_clean = factors.diagonal.mean() > CLEAN_RATIO * factors.own_variance
        steps = CLEAN_FITTING_STEPS if is_clean else FITTING_STEPS
        common = _common_loadings(factors.table - inside, labels, steps)
        own = np.ones_like(common)
        for _ in range(steps):
            sums = inside @ own - common * _sums_of_others(common * own, labels)
            own = _rescaled(
                np.maximum(sums, 0) / (_sums_of_others(own**2, labels) + TINY), own, labels
            )
        loadings = np.column_stack([indicators(labels).toarray() * own[:, None], common])
        return cls(labels, loadings, factors.log_likelihood(loadings))

    def moved(self, table: Floats) -> Labels:
        """For each node the group whose factor explains most of its row."""
        own, common = self.loadings[:, :-1], self.loadings[:, -1:]
        sums = table @ own.astype(table.dtype) - common * (common.T @ own - common * own)
        squares = np.square(own).sum(axis=0) - own**2
        return renumber((sums / np.sqrt(np.maximum(squares, 0) + TINY)).argmax(axis=1))[0]


def find_groups(factors: Factors, k: int, run: Run) -> Bifactor:
    """A fit with up to k groups, started from the loadings on the table's leading factors."""
    loadings = factors.loadings(max(factors.count, k))
    # The first factor may be the common one, which hides the groups, or a group like the others.
    directions = [
        x / (np.linalg.norm(x, axis=1)[:, None] + TINY) for x in (loadings, loadings[:, 1:])
    ]
    fits = [Bifactor.fit(factors, renumber(k_means(x, k, run))[0]) for x in directions]
    best = max(fits, key=lambda fit: fit.log_likelihood)
    for _ in range(MOVING_ROUNDS):
        labels = best.moved(factors.table)
        if np.array_equal(labels, best.labels) or not run.monitor.proceed("factors"):
            break
        moved = Bifactor.fit(factors, labels)
        if moved.log_likelihood <= best.log_likelihood:
            break
        best = moved
    return best


def _common_loadings(between: Floats, labels: Labels, steps: int) -> Floats:
    """The loadings b, from the entries between groups alone."""
    common = np.ones(len(labels), between.dtype)
    for _ in range(steps):
        squares = np.bincount(labels, common**2)
        fitted = np.maximum(between @ common, 0) / ((squares.sum() - squares)[labels] + TINY)
        common = _rescaled(fitted, common, np.zeros_like(labels))
        common = np.minimum(common, COMMON_RANGE * np.quantile(common, COMMON_QUANTILE))
    return common


def _rescaled(fitted: Floats, before: Floats, labels: Labels) -> Floats:
    """Loadings that were fitted against the ones `before`, whose error of scale they invert."""
    ratios = np.bincount(labels, before**2) / (np.bincount(labels, fitted**2) + TINY)
    return (fitted * ratios[labels] ** 0.25).astype(before.dtype)


def _sums_of_others(values: Floats, labels: Labels) -> Floats:
    return np.maximum(np.bincount(labels, values)[labels] - values, 0)
