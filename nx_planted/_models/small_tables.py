"""Counting the factors of a small correlation table, by comparing it with simulated ones.

A few eigenvalues do not show where the noise ends. But tables of the same size without groups are
cheap to draw, and they show how wide a gap in the spectrum can be by chance.
"""

import numpy as np

from nx_planted._core.arrays import Floats

# Above this many series, the eigenvalues show the edge of the noise well enough by themselves.
MOST_SERIES = 25

# So many tables without groups are drawn, and this share of them would be said to have some.
DRAWS, FALSE_ALARMS = 1000, 0.005

# Eigenvalues below this, and spreads of their logarithms, are rounding error.
ROUNDING = 1e-5


def count_by_simulation(correlations: Floats, rng: np.random.Generator) -> int:
    """The number of factors, if a gap in the spectrum shows two or more, and otherwise 0."""
    n = len(correlations)
    if n > MOST_SERIES or np.linalg.eigvalsh(correlations)[0] < ROUNDING:
        return 0
    tables = np.concatenate([correlations[None], _without_groups(correlations, rng)])
    logs = np.log(np.linalg.eigvalsh(_with_even_noise(tables))[:, ::-1].clip(ROUNDING))
    counts = range(2, n // 2 + 1)
    gaps = np.column_stack([_gap(logs, count) for count in counts])
    # Each table is judged by its most unusual gap, so trying many counts adds no false alarms.
    scores = (gaps - gaps[1:].mean(axis=0)) / gaps[1:].std(axis=0)
    is_unusual = scores[0].max() > np.quantile(scores[1:].max(axis=1), 1 - FALSE_ALARMS)
    return counts[int(scores[0].argmax())] if is_unusual else 0


def _gap(logs: Floats, count: int) -> Floats:
    """How far the weakest of so many factors is above the rest, in their deviations, as a log."""
    rest = logs[:, count:]
    lead = logs[:, count - 1] - rest.mean(axis=1)
    return np.log((lead + ROUNDING) / (rest.std(axis=1) + ROUNDING))


def _with_even_noise(tables: Floats) -> Floats:
    """Covariances in units of what the other series leave unexplained of each."""
    scales = np.sqrt(np.linalg.inv(tables).diagonal(axis1=-2, axis2=-1))
    return tables * scales[..., None] * scales[..., None, :]


def _without_groups(correlations: Floats, rng: np.random.Generator) -> Floats:
    """Sample covariances of series that have this table's first factor, and the rest as noise."""
    n = len(correlations)
    even = _with_even_noise(correlations)
    values, vectors = np.linalg.eigh(even)
    loadings = vectors[:, -1] * np.sqrt(max(values[-1] - values[:-1].mean(), 0))
    population = np.outer(loadings, loadings)
    np.fill_diagonal(population, even.diagonal())
    # With T observations, the logarithms of the noise's eigenvalues vary by about n / (T - n).
    observations = n + 1 + n / (np.log(values[:-1]).var() + ROUNDING)
    # Bartlett's decomposition draws from Wishart's law without drawing the observations.
    roots = np.tril(rng.standard_normal((DRAWS, n, n)), -1)
    roots[:, range(n), range(n)] = np.sqrt(rng.chisquare(observations - np.arange(n), (DRAWS, n)))
    roots = np.linalg.cholesky(population) @ roots
    return roots @ roots.transpose(0, 2, 1) / observations
