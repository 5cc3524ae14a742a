"""The choice of model on correlation tables and other dense signed ones."""

import numpy as np
import pytest
from scipy import signal, stats
from sklearn.datasets import load_diabetes, load_wine

from nx_planted import (
    fit_planted_partition,
    misclassified,
    node_stability,
    sdp_communities,
    sdp_hierarchy,
)
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import read_network
from nx_planted._models.factors import find_factors
from nx_planted._models.tables import is_table

GROUPS = np.repeat(np.arange(4), [45, 30, 15, 10])


def as_sets(groups):
    return [set(np.flatnonzero(groups == group).tolist()) for group in np.unique(groups)]


def series(groups, own, common, observations, seed=0):
    """Noisy series that follow their group's factor, and a common one with uneven loadings."""
    rng, n = np.random.default_rng(seed), len(groups)
    values = own * rng.standard_normal((groups.max() + 1, observations))[groups]
    values += common * rng.uniform(0.7, 1.3, (n, 1)) * rng.standard_normal(observations)
    return values + rng.standard_normal((n, observations))


def factors_of(table):
    off_diagonal = table - np.diag(table.diagonal())
    return find_factors(off_diagonal, table.diagonal(), Run(np.random.default_rng(0), Monitor()))


@pytest.mark.parametrize("observations", [80, 1000])
@pytest.mark.parametrize("common", [0, 0.5, 1.5])
def test_groups_are_found_beside_any_common_factor(common, observations):
    table = np.corrcoef(series(GROUPS, 0.9, common, observations))
    assert (table.min() > 0) == (common > 1)
    found = sdp_communities(table)
    assert len(found) == 4
    assert misclassified(as_sets(GROUPS), found) <= 3


@pytest.mark.parametrize("observations", [30, 100, 2000])
@pytest.mark.parametrize("common", [0, 0.3, 1.5])
def test_noise_is_one_community(common, observations):
    for seed in range(3):
        assert len(sdp_communities(np.corrcoef(series(GROUPS, 0, common, observations, seed)))) == 1


@pytest.mark.parametrize("sizes", [[5] * 20, [3] * 20, [20] * 8, [40, 20, 10, 5, 5, 3, 2]], ids=str)
@pytest.mark.parametrize(("own", "common"), [(3, 2), (5, 10), (10, 4)])
def test_very_clean_groups_are_all_found(sizes, own, common):
    groups = np.repeat(range(len(sizes)), sizes)
    table = np.corrcoef(series(groups, own, common, 1000))
    assert sdp_communities(table, seed=0) == as_sets(groups)


@pytest.mark.parametrize(
    ("sizes", "observations"),
    [([3, 3], 500), ([3, 3, 3], 100), ([4, 4], 200), ([4, 3, 2], 200), ([2] * 4, 500)],
    ids=str,
)
@pytest.mark.parametrize("common", [0, 1])
def test_groups_in_a_small_table(sizes, observations, common):
    groups = np.repeat(range(len(sizes)), sizes)
    for seed in range(3):
        table = np.corrcoef(series(groups, 1, common, observations, seed))
        assert misclassified(as_sets(groups), sdp_communities(table, seed=0)) == 0


@pytest.mark.parametrize("n", [4, 5, 8, 12])
@pytest.mark.parametrize("common", [0, 1])
def test_a_small_table_of_noise_is_one_community(n, common):
    drawn = (series(np.zeros(n, int), 0, common, 100, seed) for seed in range(20))
    assert sum(len(sdp_communities(np.corrcoef(x), seed=0)) == 1 for x in drawn) >= 19


def test_noise_that_happens_to_be_negative_is_one_community():
    table = np.eye(4)
    table[np.triu_indices(4, 1)] = -0.05, -0.01, -0.03, -0.08, -0.02, -0.04
    assert len(sdp_communities(table + np.triu(table, 1).T, seed=0)) == 1


@pytest.mark.parametrize("n", [12, 40])
def test_a_strong_factor_with_very_uneven_loadings_is_one_community(n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values = np.outer(rng.uniform(0.4, 8, n), rng.standard_normal(200))
        table = np.corrcoef(values + rng.standard_normal((n, 200)))
        assert len(sdp_communities(table, seed=0)) == 1


@pytest.mark.parametrize(
    ("load", "together", "apart"),
    [(load_wine, {5, 6, 11}, 9), (load_diabetes, {4, 5}, 2)],
    ids=["phenols and colour", "cholesterol and body mass"],
)
def test_the_columns_of_a_real_data_set(load, together, apart):
    found = sdp_communities(np.corrcoef(load().data.T), seed=0)
    assert any(together <= community and apart not in community for community in found)


def test_noise_with_a_long_memory_is_one_community():
    values = signal.lfilter([1], [1, -0.9], series(np.zeros(150, int), 0, 0, 200))
    assert factors_of(np.corrcoef(values)).show_groups  # so it is resampling that says no
    assert len(sdp_communities(np.corrcoef(values))) == 1


@pytest.mark.parametrize(
    "form",
    [
        lambda x: np.corrcoef(x).astype(np.float32),
        lambda x: np.corrcoef(x).round(2),
        lambda x: np.corrcoef(x) - np.eye(len(x)),
        lambda x: np.corrcoef(x) * (np.abs(np.corrcoef(x)) > 0.08),
        lambda x: np.cov(x * np.linspace(1, 3, len(x))[:, None]),
    ],
    ids=["float32", "rounded", "zero diagonal", "thresholded", "covariances"],
)
def test_other_forms_of_the_table(form):
    assert sdp_communities(form(series(GROUPS, 0.8, 0, 300))) == as_sets(GROUPS)


@pytest.mark.parametrize(("inside", "between"), [(1, -1), (0.6, 0.2), (0.6, -0.01)])
@pytest.mark.parametrize("k", [2, 3, 12])
def test_blocks_without_noise(k, inside, between):
    groups = np.arange(3 * k) % k
    table = np.where(groups == groups[:, None], inside, between) + (1 - inside) * np.eye(3 * k)
    assert misclassified(as_sets(groups), sdp_communities(table)) == 0


def test_one_factor_with_opposite_signs_is_two_groups():
    rng, groups = np.random.default_rng(0), np.arange(40) % 2
    values = np.outer(2 * groups - 1, rng.standard_normal(100)) + rng.standard_normal((40, 100))
    assert sdp_communities(np.corrcoef(values)) == as_sets(groups)


def test_small_groups_at_the_edge_of_the_noise():
    groups = np.arange(100) // 5
    table = np.corrcoef(series(groups, 0.7, 0, 100))
    assert not factors_of(table).show_groups
    assert misclassified(as_sets(groups), sdp_communities(table)) <= 20


def test_a_given_k_is_kept():
    table = np.corrcoef(series(GROUPS, 0.8, 0.5, 300))
    assert sdp_communities(table, 4) == as_sets(GROUPS)
    assert len(sdp_communities(table, 7)) == 7


@pytest.mark.parametrize("own", [0, 0.5])
@pytest.mark.parametrize("common", [0, 1.5])
def test_giving_the_model_back_repeats_the_answer(own, common):
    table = np.corrcoef(series(GROUPS, own, common, 200))
    chosen = fit_planted_partition(table, effort=0)
    assert ("no structure found" in repr(chosen)) == (not own)
    model = {"penalty": chosen.penalty, "degree_corrected": chosen.degree_corrected}
    assert sdp_communities(table, chosen.k, **model, effort=0) == chosen.communities


@pytest.mark.parametrize("common", [0, 1.5])
def test_hierarchy_shows_sectors_and_their_industries(common):
    industries = np.arange(90) // 10
    table = np.corrcoef(
        series(industries, 1, common, 400) + series(industries // 3, 0.8, 0, 400, 1)
    )
    levels = [level.communities for level in sdp_hierarchy(table).levels]
    assert levels[-3:] == [as_sets(industries), as_sets(industries // 3), [set(range(90))]]
    assert min(node_stability(table, industries, replicates=4).values()) > 0.7


def test_likelihood_differs_as_that_of_gaussian_series():
    values = stats.zscore(series(GROUPS, 0.8, 0.5, 400), axis=1)
    factors = factors_of(np.corrcoef(values))
    table = factors.table + np.diag(factors.diagonal + factors.own_variance)
    values = values.T * np.sqrt(table.diagonal())

    def gaussian(count):
        covariance = factors.loadings(count) @ factors.loadings(count).T
        np.fill_diagonal(covariance, table.diagonal())
        return stats.multivariate_normal(cov=covariance).logpdf(values).sum()

    fewer, more = (factors.log_likelihood(factors.loadings(count)) for count in (2, 4))
    assert more - fewer == pytest.approx(gaussian(4) - gaussian(2), rel=0.1)


@pytest.mark.parametrize("width", [0.1, 10])
@pytest.mark.parametrize("gap", [0, 3])
def test_a_kernel_of_distances_stays_a_graph(width, gap):
    points = np.random.default_rng(0).random((60, 2))
    points[:30, 0] += gap
    kernel = np.exp(-np.square(points - points[:, None]).sum(axis=2) / width)
    assert not is_table(read_network(kernel, "weight"))


def test_a_table_without_time_still_gets_a_partition():
    found = sdp_communities(np.corrcoef(series(GROUPS, 0.8, 0.5, 100)), time_limit=1e-9)
    assert sorted(node for community in found for node in community) == list(range(100))
