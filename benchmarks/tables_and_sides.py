"""The default call on simulated correlation tables and bipartite graphs, beside its peers."""

import itertools

import bct
import numpy as np
from scipy import sparse
from sklearn.cluster import SpectralCoclustering
from sklearn.metrics import adjusted_rand_score

from benchmarks.common import header, row, sections, timed
from nx_planted import sdp_communities

# The share of a series' variance that is common to all, and how far its loadings spread.
COMMON_FACTORS = {"none": (0, 0), "even": (0.3, 0), "uneven": (0.3, 0.5)}

# The numbers of series and of observations.
SHAPES = (100, 60), (100, 400), (300, 150), (1000, 250)

# The number of groups, the share of the variance that is a group's, and whether both the groups'
# sizes and the loadings are uneven.
GROUPS = [(3, 0.08, False), (3, 0.25, True), (10, 0.1, True), (10, 0.25, False)]

# The groups' sizes, the number of observations, and the share of the variance that is a group's.
SMALL = [
    ([2, 2], 500, 0.45),
    ([3, 3], 500, 0.35),
    ([3, 3, 3], 100, 0.35),
    ([4, 4], 100, 0.35),
    ([4, 3, 2], 100, 0.35),
    ([5, 5, 5, 5], 100, 0.35),
]

# The groups' sizes, and the share of the variance that is noise.
CLEAN = [([2] * 20, 0.04), ([5] * 20, 0.07), ([20] * 20, 0.07), ([40, 20, 10, 5, 5, 3, 2], 0.02)]

# The sizes of the sides, the number of groups, the mean degree and the share of random edges.
BIPARTITE = [
    (30, 40, 3, 8, 0.3),
    (300, 300, 2, 8, 0.4),
    (300, 300, 4, 8, 0.5),
    (300, 600, 5, 20, 0.4),
    (500, 500, 10, 10, 0.3),
    (1000, 1000, 3, 4, 0.25),
    (50, 2000, 4, 8, 0.3),
]


def correlations(n, observations, k, share, is_uneven, common, seed):
    """The sample correlations of series that follow a group and a common factor, and the groups."""
    rng = np.random.default_rng(seed)
    sizes = 1 / np.arange(1, k + 1) if is_uneven else np.ones(k)
    groups = rng.choice(k, n, p=sizes / sizes.sum())
    common_share, spread = common
    own = share**0.5 * (1 + 0.5 * is_uneven * rng.uniform(-1, 1, (n, 1)))
    shared = common_share**0.5 * (1 + spread * rng.uniform(-1, 1, (n, 1)))
    series = own * rng.standard_normal((k, observations))[groups]
    series += shared * rng.standard_normal(observations)
    series += (1 - share - common_share) ** 0.5 * rng.standard_normal((n, observations))
    return np.corrcoef(series), groups


def blocks(sizes, observations, share, common, seed):
    """The sample correlations of groups of the given sizes, and the groups."""
    rng, groups = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    common_share, spread = common
    shared = common_share**0.5 * (1 + spread * rng.uniform(-1, 1, (len(groups), 1)))
    series = share**0.5 * rng.standard_normal((len(sizes), observations))[groups]
    series += shared * rng.standard_normal(observations)
    series += (1 - share - common_share) ** 0.5 * rng.standard_normal(series.shape)
    return np.corrcoef(series), groups


def biadjacency(top, bottom, k, degree, mixing, seed):
    """A connected bipartite block model with Pareto degrees, and the groups of both sides."""
    rng = np.random.default_rng(seed)
    groups, weights = rng.integers(k, size=top + bottom), rng.pareto(1.5, top + bottom) + 1
    weights = np.minimum(weights, 30)
    chances = np.outer(weights[:top], weights[top:])
    chances *= mixing + (1 - mixing) * k * (groups[:top, None] == groups[top:])
    chances *= degree * (top + bottom) / 2 / chances.sum()
    matrix = sparse.csr_array(1.0 * (rng.random(chances.shape) < chances))
    components = sparse.csgraph.connected_components(_adjacency(matrix))[1]
    is_kept = components == np.bincount(components).argmax()
    return matrix[is_kept[:top]][:, is_kept[top:]], groups[is_kept]


def _adjacency(matrix):
    return sparse.bmat([[None, matrix], [matrix.T, None]], format="csr")


def _agreement(groups, communities):
    labels = np.empty(len(groups), int)
    for label, community in enumerate(communities):
        labels[list(community)] = label
    return adjusted_rand_score(groups, labels)


def _louvain(table, kind):
    """bctpy's labels, given a zero diagonal. Without negative entries it needs plain modularity."""
    table = table - np.diag(table.diagonal())
    return bct.community_louvain(table, B=kind if table.min() < 0 else "modularity", seed=0)[0]


def _bipartite_communities(matrix, k=None):
    return sdp_communities(_adjacency(matrix), k, top_nodes=range(matrix.shape[0]))


def tables(_):
    """Correlation tables: the mean ARI and seconds over four kinds of groups."""
    sdp_communities(correlations(50, 100, 2, 0.3, False, (0, 0), 0)[0])  # loads the kernels
    header("series", "observations", "common factor", "ours", "negative_asym", "negative_sym",
           "our s", "bctpy's s")  # fmt: skip
    rows, seeds = [], itertools.count()
    for (n, observations), name in itertools.product(SHAPES, COMMON_FACTORS):
        figures = []
        for groups in GROUPS * (1 if n > 300 else 3):
            table, truth = correlations(n, observations, *groups, COMMON_FACTORS[name], next(seeds))
            ours, seconds = timed(sdp_communities, table)
            asymmetric, their_seconds = timed(_louvain, table, "negative_asym")
            peers = asymmetric, _louvain(table, "negative_sym")
            scores = _agreement(truth, ours), *(adjusted_rand_score(truth, x) for x in peers)
            figures.append([*scores, seconds, their_seconds])
        rows.append(np.mean(figures, axis=0))
        row(n, observations, name, *(f"{x:.2f}" for x in rows[-1]))
    row("mean", "", "", *(f"{x:.2f}" for x in np.mean(rows, axis=0)))


def _recovered(sizes, observations, share, common, count):
    drawn = (blocks(sizes, observations, share, common, seed) for seed in range(count))
    return sum(_agreement(truth, sdp_communities(table)) == 1 for table, truth in drawn)


def small(_):
    """Small correlation tables: how many of 20 get exactly their groups."""
    header("groups", "observations", *(f"common factor: {name}" for name in COMMON_FACTORS))
    for sizes, observations, share in SMALL:
        counts = (_recovered(sizes, observations, share, x, 20) for x in COMMON_FACTORS.values())
        row(" + ".join(map(str, sizes)), observations, *counts)


def clean(_):
    """Very clean correlation tables of 500 observations: how many of 5 get exactly their groups."""
    header("series", "groups", "noise", *(f"common factor: {name}" for name in COMMON_FACTORS))
    for sizes, rest in CLEAN:
        counts = (_recovered(sizes, 500, 1 - rest - x[0], x, 5) for x in COMMON_FACTORS.values())
        row(sum(sizes), len(sizes), rest, *counts)


def noise(_):
    """Correlation tables without groups: how many of 20 are one community."""
    header("series", "observations", *(f"common factor: {name}" for name in COMMON_FACTORS))
    seeds = itertools.count()
    for shape in (*SHAPES, (4, 100), (6, 500), (10, 30), (20, 100)):
        counts = []
        for common in COMMON_FACTORS.values():
            drawn = (correlations(*shape, 1, 0, False, common, next(seeds))[0] for _ in range(20))
            counts.append(sum(len(sdp_communities(table)) == 1 for table in drawn))
        row(*shape, *counts)


def sides(_):
    """Bipartite graphs: the mean ARI of three, and how many of five without groups are whole."""
    header(
        "sides", "k", "degree", "mixing", "ours", "ours, told k", "co-clustering, told k", "whole"
    )
    rows = []
    for top, bottom, k, degree, mixing in BIPARTITE:
        figures = []
        for seed in range(3):
            matrix, truth = biadjacency(top, bottom, k, degree, mixing, seed)
            peer = SpectralCoclustering(k, random_state=0).fit(matrix)
            ours = [_agreement(truth, _bipartite_communities(matrix, x)) for x in (None, k)]
            theirs = adjusted_rand_score(truth, np.r_[peer.row_labels_, peer.column_labels_])
            figures.append([*ours, theirs])
        drawn = (biadjacency(top, bottom, 1, degree, 1, seed)[0] for seed in range(5))
        whole = sum(len(_bipartite_communities(matrix)) == 1 for matrix in drawn)
        rows.append(np.mean(figures, axis=0))
        row(f"{top} + {bottom}", k, degree, mixing, *(f"{x:.2f}" for x in rows[-1]), whole)
    row("mean", "", "", "", *(f"{x:.2f}" for x in np.mean(rows, axis=0)), "")


if __name__ == "__main__":
    sections(__doc__, [tables, small, clean, noise, sides], data=False)
