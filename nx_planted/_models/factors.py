"""The factors of a dense table: its eigenvalues beyond the noise, and each node's loadings.

The noise of a correlation table follows the law of Marchenko and Pastur, and that of independent
entries Wigner's. Both end at mean + deviation * (2 + skewness) of their own eigenvalues, so neither
the kind of table nor the number of observations has to be known. A longer tail moves that edge out.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nx_planted._core.arrays import Floats
from nx_planted._core.run import Run
from nx_planted._models.small_tables import count_by_simulation

# A factor clears the noise's edge by this many units of Tracy and Widom's law.
EDGE_MARGIN = 2.0

# An edge that rests on m eigenvalues is unsure by x + x^3 deviations, with x = this / m.
# That keeps false alarms near 1% on simulated noise of 5 to 1,000 series.
FEW_EIGENVALUES = 11

# Series with memory or changing variance give the noise a longer tail: up to this many times that
# of white noise. Any more is taken for factors.
MOST_TAIL = 2

# The table is kept in float32. Eigenvalues within this share of the largest are equal.
ROUNDING = 1e-5

# No node's noise is taken to be below this share of the mean, or near copies would drown the rest.
LEAST_NOISE = 0.1

# At this skewness the likelihood is all but least squares, and still clear of rounding error.
LEAST_SKEWNESS = 0.02

# Rounds of scaling that give every row the same noise.
SCALING_ROUNDS = 4

# Rounds of fitting a single factor. Beside it, this multiple of the median noise can be mistaken.
FITTING_ROUNDS, UNEVEN_NOISE = 20, 2

# A factor is common if the squared mean of its loadings is this share of their mean square.
# Loadings that are uniform from zero have 3/4, and a group of half the nodes has 1/2.
COMMON_EVENNESS = 0.6

# Standard errors by which the entries must be skewed for a closer look.
SKEW_SCORE = 3


@dataclass(frozen=True)
class Factors:
    """A `table` that is scaled to have even noise, and its eigenpairs, `count` of them beyond it.

    The table's `diagonal` is kept apart. It and the eigenvalues, or `strengths`, are less the
    noise's mean. `own_variance` is what a series has beside its factors, in the table's unit.
    """

    table: Floats
    diagonal: Floats
    strengths: Floats
    vectors: Floats
    count: int
    deviation: float
    skewness: float
    own_variance: float

    @property
    def show_groups(self) -> bool:
        """Whether there is anything but noise and a factor that is common to the nodes."""
        if self.count != 1:
            return self.count > 1
        # Noise turns an eigenvector away from its factor, by an angle that its eigenvalue tells.
        excess = max(self.strengths[0] / self.deviation - self.skewness, 2)
        spike = (excess + np.sqrt(excess**2 - 4)) / 2
        squared_cosine = (1 - spike**-2) / (1 + self.skewness / spike)
        evenness = self.vectors[:, 0].sum() ** 2 / len(self.vectors)
        return bool(evenness < COMMON_EVENNESS * squared_cosine)

    @property
    def has_high_entries(self) -> bool:
        """Whether the entries are skewed upwards beside the first factor, as by small groups."""
        first = self.loadings(1)[:, 0].astype(np.float32)
        entries = (self.table - np.outer(first, first))[np.tri(len(first), k=-1, dtype=np.bool_)]
        entries -= entries.mean()
        cubes = entries * (entries**2 - 3 * entries.var())
        return bool(cubes.sum() > SKEW_SCORE * np.linalg.norm(cubes))

    def loadings(self, count: int) -> Floats:
        """A row for each node, whose products are the table as so many factors give it."""
        return self.vectors[:, :count] * np.sqrt(np.maximum(self.strengths[:count], 0))

    def log_likelihood(self, loadings: Floats) -> float:
        """That of other loadings, for as many Gaussian observations as would give this noise.

        Strong factors add to the noise of the entries, which least squares would take for signal.
        For independent entries the `own_variance` is large, and this becomes least squares.
        """
        unit = self.own_variance
        variances, loadings = 1 + self.diagonal / unit, loadings / np.sqrt(unit)
        noise = np.maximum(variances - np.square(loadings).sum(axis=1), LEAST_NOISE)
        # The model is Diag(noise) + L L^T, which Woodbury's identity inverts.
        weighted = loadings / noise[:, None]
        inner = np.eye(loadings.shape[1]) + loadings.T @ weighted
        image = self.table @ weighted.astype(np.float32) / unit + variances[:, None] * weighted
        trace = (variances / noise).sum() - np.linalg.solve(inner, weighted.T @ image).trace()
        observations = len(noise) * (unit / self.deviation) ** 2
        return -observations / 2 * float(np.log(noise).sum() + np.linalg.slogdet(inner)[1] + trace)


def find_factors(table: Floats, variances: Floats | None, run: Run) -> Factors:
    """The factors of a symmetric table with a zero diagonal.

    If it holds covariances, the `variances` are the diagonal that it had.
    """
    is_covariance = variances is not None
    if variances is None:
        # The loadings cannot give a negative mean, which would hide the groups' own factors.
        table = table - min(float(table.mean()), 0) * (1 - np.eye(len(table)))
        table = _scaled(table, _even_scales(table))
    else:
        table = _scaled(table + np.diag(variances), variances**-0.5)
    values, vectors = _eigenpairs(table, run)
    rank = int(np.count_nonzero(values > values[-1] + ROUNDING * np.abs(values).max()))
    # With few observations the table has a low rank, and its null space is no sample of the noise.
    usable = len(values) if _is_exact(vectors[:, :rank]) else rank + 1
    least = count_by_simulation(table.astype(np.float64), run.rng) if is_covariance else 0
    factors = _beyond_noise(table, values, vectors, usable, least, is_covariance)
    if not factors.count or not run.monitor.proceed("factors"):
        return factors
    if is_covariance and factors.count > 1 and not least:
        # The series that follow a strong factor least have so much noise that it passes for more.
        noise = _noise_beside_one_factor(factors.table)
        if noise.max() > UNEVEN_NOISE * np.median(noise):
            even = _scaled(table, noise**-0.5)
            single = _beyond_noise(even, *_eigenpairs(even, run), usable, least, is_covariance)
            if single.count == 1 and not single.show_groups:
                return single
    # Factors leave some nodes less noise than others, which blurs the edge. So even out the rest.
    loadings = factors.loadings(factors.count)
    explained = np.square(loadings).sum(axis=1)
    if is_covariance:
        scales = np.maximum(1 - explained, max(LEAST_NOISE * np.mean(1 - explained), 1e-3)) ** -0.5
    else:
        scales = _even_scales(table - loadings @ loadings.T)
        np.fill_diagonal(table, explained)
    table = _scaled(table, scales)
    return _beyond_noise(table, *_eigenpairs(table, run), usable, least, is_covariance)


def _eigenpairs(table: Floats, run: Run) -> tuple[Floats, Floats]:
    """Falling eigenvalues, and their vectors."""
    # NumPy's solver lets go of the GIL, so Ctrl-C need not wait for it.
    values, vectors = run.watch("factors", partial(np.linalg.eigh, table), table.size)
    return values[::-1].astype(np.float64), vectors[:, ::-1]


def _scaled(table: Floats, scales: Floats) -> Floats:
    scaled = table * scales * scales[:, None]
    return (scaled / (np.abs(scaled).max() or 1)).astype(np.float32)


def _even_scales(noise: Floats) -> Floats:
    """Scales for the rows and columns that give each about the same norm off the diagonal."""
    squares, weights = np.square(noise), np.ones(len(noise))
    np.fill_diagonal(squares, 0)
    for _ in range(SCALING_ROUNDS):  # Sinkhorn's iteration, in its symmetric form
        sums = squares @ weights
        weights = np.sqrt(weights / (np.maximum(sums, LEAST_NOISE * sums.mean()) + ROUNDING**2))
    return np.sqrt(weights)


def _noise_beside_one_factor(correlations: Floats) -> Floats:
    """Each series' variance beside a factor that is fitted to a table with a zero diagonal."""
    loadings = np.ones(len(correlations), correlations.dtype)
    for _ in range(FITTING_ROUNDS):  # least squares for each loading, damped by half
        others = loadings @ loadings - loadings**2
        loadings = (loadings + correlations @ loadings / (others + ROUNDING)) / 2
    return np.maximum(1 - loadings.astype(np.float64) ** 2, ROUNDING)


def _is_exact(vectors: Floats) -> bool:
    """Whether a table with this range has a low rank because it is blocks without any noise."""
    n, rank = vectors.shape
    return 2 * rank <= n and len(np.unique(vectors.round(3) + 0.0, axis=0)) <= 2 * rank


def _beyond_noise(
    table: Floats, values: Floats, vectors: Floats, usable: int, least: int, is_covariance: bool
) -> Factors:
    """The most factors whose weakest stands out from all eigenvalues below it, or the `least`.

    Counting from the top would stop early, since factors that are not yet counted widen the noise.
    """
    floor = ROUNDING * np.abs(values).max() + ROUNDING**2
    # One eigenvalue is no sample of the noise, so in four series only simulation shows two factors.
    most = min(usable // 2, len(values) - 3) if is_covariance else usable // 2
    for count in range(max(most, least), least - 1, -1):
        noise = values[count : max(len(values) - 1, count + 1)]  # the last may be a negative mean
        mean, deviation = float(noise.mean()), max(float(noise.std()), floor)
        skewness, edge = _shape((noise - mean) / deviation)
        wavering = (1 + skewness) ** (4 / 3) * len(noise) ** (-2 / 3)
        doubt = FEW_EIGENVALUES / min(usable - count, len(noise))
        margin = EDGE_MARGIN * wavering + doubt + doubt**3
        if count == least or values[count - 1] > mean + deviation * (edge + margin):
            break
    variance = mean if is_covariance else deviation / max(skewness, LEAST_SKEWNESS)
    diagonal = table.diagonal()
    off_diagonal, variance = table - np.diag(diagonal), max(variance, floor)
    return Factors(
        off_diagonal, diagonal - mean, values - mean, vectors, count, deviation, skewness, variance
    )


def _shape(noise: Floats) -> tuple[float, float]:
    """The skewness and the upper edge of falling eigenvalues with mean 0 and variance 1."""
    squares = noise**2
    # The lower edge, skewness - 2, still tells of a skew that has been cut off above.
    skewness = max(float(np.mean(squares * noise)), 2 + float(noise[-1]), 0)
    # The edge is the least value of 1/g + R(g), where R has the free cumulants as coefficients.
    # Past the fourth they are taken to grow by the last ratio. White noise has the skewness there.
    ratio = (float(np.mean(squares**2)) - 2) / (skewness or 1)
    ratio = min(max(ratio, skewness), MOST_TAIL * skewness)
    g = np.linspace(0.01, 0.99, 99) / max(ratio, 1)
    return skewness, float(np.min(1 / g + g + skewness * g**2 / (1 - ratio * g)))
