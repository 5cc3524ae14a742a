"""Choosing the model of a dense table, such as one of correlations.

Its entries are not independent edges: series that agree by chance do so all together, which
description length and resampling would both take for a community. So the spectrum says whether
there are groups, the bifactor model finds them, and the penalty is the one that best keeps them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import entr

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of
from nx_planted._core.run import Run
from nx_planted._inputs.matrices import canonical
from nx_planted._inputs.network import Network
from nx_planted._models.bifactor import Bifactor, find_groups
from nx_planted._models.factors import ROUNDING, Factors, find_factors
from nx_planted._models.model import LEAST_RESOLUTION, Model
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.cycle import cycle
from nx_planted._search.search import Search

# A signed graph is a table if it has this share of all pairs. With variances on its diagonal the
# second share is enough: those are covariances of which the small ones were dropped.
DENSE_SHARE, THRESHOLDED_SHARE = 0.5, 0.1

# Below this many nodes the spectrum says little. If the weights take few values, as votes do, they
# are no correlations, and description length can judge them as independent edges.
FEW_NODES = 50

# Positive covariances have a common factor if all but the first share of them reach the second
# share of what their rows' means predict. Kernels of distances fall far lower, and are graphs.
LOW_QUANTILE, LEAST_RATIO = 0.05, 0.25

# A narrow kernel decays below this. Noise that came so near to zero would mostly cross it.
LEAST_ENTRY = 1e-3

# Noise also keeps a series from its nearest, by this share of the mean of 1 - correlation.
LEAST_NEAREST = 0.1

# In a tight group it does not, but there all are about equally far. The series within the first
# share of that mean are close, and their distances vary by less than the second share.
CLOSE, MOST_SPREAD = 0.2, 0.3

# The labels cost this share of their entropy. Description length would charge all of it, and
# merge the groups that can be told apart only in part.
LABEL_COST = 0.7

# Groups that the spectrum does not show must pay more than fits to noise do, loadings included.
UNSUPPORTED_LABEL_COST = 1.5

# Planted groups explain more than this share of what the factors add to the likelihood. Where
# the factors come from a few wild observations or a long memory, groups explain about a quarter.
EXPLAINED_SHARE = 0.5

# With fewer factors, much of them can be the opposition between groups, which the model leaves out.
LEAST_DOUBTFUL_FACTORS = 3

# The number of groups changes by this share, until so many numbers in a row have gained nothing.
COUNT_STEP, PATIENCE = 0.2, 2

# Penalties are tried at these places from the level between the groups to that inside them. The
# middle is the likelihood's. Lower ones serve where some nodes follow their group only weakly.
PENALTY_PLACES = 0.5, 0.25, 0.1

# A penalty keeps the groups if it loses no more than so many nats a node.
NEGLIGIBLE_LOSS = 0.01


def is_table(network: Network) -> bool:
    """Whether the graph is a dense signed one, or covariances with a common factor."""
    n = len(network)
    if network.is_top is not None or n < 4:
        return False
    share = network.links.nnz / (n * (n - 1))
    is_small_vote = n < FEW_NODES and len(np.unique(network.links.data)) <= n
    if network.is_signed and share >= DENSE_SHARE and not is_small_vote:
        return True
    if share < (THRESHOLDED_SHARE if network.is_signed else 1):
        return False
    if (variances := _variances(network)) is None:
        return False
    return network.is_signed or _has_common_factor(network.links.toarray(), variances)


def _has_common_factor(table: Floats, variances: Floats) -> bool:
    """Whether positive covariances look like noisy series, rather than a kernel of distances."""
    n, table = len(table), table / np.sqrt(np.outer(variances, variances))
    sums = table.sum(axis=1)
    low_share = np.mean(table < np.outer(sums, LEAST_RATIO * sums / sums.sum())) - 1 / n
    nearest, typical = 1 - np.median(table.max(axis=1)), 1 - sums.mean() / (n - 1)
    np.fill_diagonal(table, 1)
    if low_share >= LOW_QUANTILE:  # a weak common factor, or a narrow kernel
        return bool(table.min() > LEAST_ENTRY) and _has_tight_groups(table)
    if nearest > LEAST_NEAREST * typical:
        return True
    # Uneven loadings on the common factor spread a group out, so look without that factor too.
    return _has_tight_groups(table) or _has_tight_groups(_given_their_mean(table))


def _given_their_mean(correlations: Floats) -> Floats:
    """The partial correlations of the series, given the mean of them all."""
    sums = correlations.sum(axis=1)
    rest = correlations - np.outer(sums, sums / sums.sum())
    deviations = np.sqrt(np.maximum(rest.diagonal(), ROUNDING))
    return rest / np.outer(deviations, deviations)


def _has_tight_groups(correlations: Floats) -> bool:
    """Whether most series have close ones that are equally far, as noise makes them.

    In a cloud of points the close ones are at all distances, and as many lie just beyond them.
    """
    distances = 1 - correlations
    reach = CLOSE * distances.mean()
    np.fill_diagonal(distances, np.inf)
    distances = distances[distances.min(axis=1) < reach]
    is_close = distances < reach
    is_apart = (distances < 2 * reach).sum(axis=1) < 2 * is_close.sum(axis=1)
    close = np.where(is_close, distances, np.nan)
    is_even = np.nanstd(close, axis=1) <= MOST_SPREAD * np.nanmean(close, axis=1) + ROUNDING
    return bool(2 * np.count_nonzero(is_apart & is_even) > len(correlations))


def _variances(network: Network) -> Floats | None:
    """The diagonal, if no entry is larger than a covariance could be."""
    variances, links = network.loops / 2, network.links
    if network.directed or variances.min() <= 0:
        return None
    limits = variances.take(links.indices) * variances.repeat(np.diff(links.indptr))
    return variances if (links.data**2 <= 1.001 * limits).all() else None


class TableFit:
    """The evidence on one table, which may be fitted with any of the `kinds` of penalty."""

    def __init__(self, network: Network, kinds: Sequence[bool], run: Run) -> None:
        self._network, self._kinds, self._run = network, kinds, run
        self._whole = np.zeros(len(network), np.int32)

    def choose(self, k: int | None) -> Model:
        """The model, for `k` communities if that is given."""
        if not self._run.monitor.proceed("factors"):
            return Model.of(self._whole, 1.0, self._kinds[0], k)
        if k:
            return self._keeping(find_groups(self._factors, k, self._run), k)
        if self._groups is None:
            return Model.of(self._whole, 0.0, self._kinds[-1])
        return self._keeping(self._groups, count_of(self._groups.labels))

    @property
    def is_doubtful(self) -> bool:
        """Whether the groups that were found explain too little of what the factors do."""
        factors = self._factors
        if self._groups is None or factors.count < LEAST_DOUBTFUL_FACTORS:
            return False
        common, free = self._groups.loadings[:, -1:], factors.loadings(factors.count)
        least, most = factors.log_likelihood(common), factors.log_likelihood(free)
        return self._groups.log_likelihood - least < EXPLAINED_SHARE * (most - least)

    @cached_property
    def without_common_factor(self) -> Network:
        """The table as it is resampled: with a mean of zero between the groups, and no diagonal."""
        table = self._network.links.toarray()
        labels = self._groups.labels if self._groups else np.arange(len(table))
        is_between = labels != labels[:, None]
        means = np.maximum((table * is_between).sum(axis=1) / is_between.sum(axis=1), 0)
        expected = np.outer(means, means)
        overlap, norm = (np.sum(x * expected, where=is_between) for x in (table, expected))
        table -= max(overlap, 0) / (norm or 1) * expected
        np.fill_diagonal(table, 0)
        return replace(self._network, adjacency=canonical(sparse.csr_array(table)), directed=False)

    def residual_resolution(self, labels: Labels) -> float:
        """The constant penalty that suits these groups, on the table `without_common_factor`."""
        objective = make_objective(self.without_common_factor, 1, False)
        return _resolution_between(objective, labels, 0.5)

    @cached_property
    def _factors(self) -> Factors:
        return find_factors(self._network.links.toarray(), _variances(self._network), self._run)

    @cached_property
    def _groups(self) -> Bifactor | None:
        """The groups that explain most for their number, if the table has any."""
        factors, n = self._factors, len(self._whole)
        if factors.show_groups:
            # A common factor is one more than the groups, and weak groups may have none.
            return self._best_groups(max(factors.count, 2))
        # Many small groups can pass for the noise's own edge. Skewed series give high entries too.
        groups = self._best_groups(math.isqrt(n)) if factors.has_high_entries else None
        if groups is None:
            return None
        without = factors.log_likelihood(groups.loadings[:, -1:])
        return groups if _merit(groups, UNSUPPORTED_LABEL_COST) > without else None

    def _best_groups(self, start: int) -> Bifactor | None:
        """The best fit of a search down and up from so many groups."""
        best = find_groups(self._factors, start, self._run)
        for step in -1, 1:
            k, misses = start, 0
            while misses < PATIENCE and self._run.monitor.proceed("factors"):
                k += step * max(int(COUNT_STEP * k), 1) if k != start else step
                if not 1 < k < len(self._whole):
                    break
                fit = find_groups(self._factors, k, self._run)
                best, misses = (fit, 0) if _merit(fit) > _merit(best) else (best, misses + 1)
        return best if best.labels.any() else None

    def _keeping(self, groups: Bifactor, k: int) -> Model:
        """The model whose k communities explain most, or the first that keeps the `groups`."""
        best, most = Model.of(self._whole, 1.0, self._kinds[0], k, groups.labels), -np.inf
        for kind, resolution, objective in self._penalties(groups.labels):
            if not self._run.monitor.proceed("penalties"):
                break
            search = Search(Problem(objective.scaled(resolution), k), self._run)
            labels = search.polish(groups.labels)
            if (merit := _merit(Bifactor.fit(self._factors, labels))) <= most:
                continue
            # With k held, no move merges two groups and sheds a scrap, as the optimum might.
            freed = cycle(search.problem.unconstrained(), labels, self._run)
            if (better := search.problem.best([labels, search.polish(freed)])) is not labels:
                labels, merit = better, _merit(Bifactor.fit(self._factors, better))
            if merit > most:
                best, most = Model.of(self._whole, resolution, kind, k, labels), merit
            if most >= _merit(groups) - NEGLIGIBLE_LOSS * len(labels):
                break
        return best

    def _penalties(self, labels: Labels) -> Iterator[tuple[bool, float, Objective]]:
        """Kinds of penalty and resolutions that may keep these groups, each with its objective."""
        objectives = {kind: make_objective(self._network, 1, kind) for kind in self._kinds}
        for place in PENALTY_PLACES:
            for kind, objective in objectives.items():
                yield kind, _resolution_between(objective, labels, place), objective
        if True in objectives:
            yield True, 1.0, objectives[True]


def _merit(fit: Bifactor, label_cost: float = LABEL_COST) -> float:
    """The log-likelihood, less what the choice of so many labels gains from noise."""
    n = len(fit.labels)
    return fit.log_likelihood - label_cost * n * float(entr(np.bincount(fit.labels) / n).sum())


def _resolution_between(objective: Objective, labels: Labels, place: float) -> float:
    """The resolution at this place between the two that cancel the links between and inside."""

    def sums_inside(labels: Labels) -> Floats:
        links = objective.inside(labels).sum()
        return np.array([links, links + objective.trace - objective.value(labels)])

    inside = sums_inside(labels)
    between = sums_inside(np.zeros_like(labels)) - inside
    if min(inside[1], between[1]) <= 0:  # the null model of negative entries outweighs the other
        return 1.0
    level = place * inside[0] / inside[1] + (1 - place) * between[0] / between[1]
    return max(float(level), LEAST_RESOLUTION)
