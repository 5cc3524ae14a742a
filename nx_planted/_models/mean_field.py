"""Mean-field inference of the classes in a degree-corrected block model, some of them known."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.monitor import Monitor

# Sweeps end when a node's beliefs move by less than this on average. They cover `WORK` entries of
# the graph for all classes together, within the range.
SETTLED = 1e-3
WORK = 1e9
LEAST_SWEEPS, MOST_SWEEPS = 6, 25

# All nodes move at once, so they go only this share of the way: a whole step can oscillate.
DAMPING = 0.5

# The affinity of two classes leans towards the planted model's, by this many edges' worth.
PRIOR_EDGES = 20

# Weights are cut into so many grades by their quantiles. More would leave each too few links.
GRADES = 4


def settle(links: sparse.csr_array, known: Labels, beliefs: Floats, monitor: Monitor) -> Floats:
    """Improve each node's `beliefs` over the classes in place. `known` is -1 where none is given.

    Each sign and grade of weight has a block model of its own, which learns how much it tells.
    """
    nodes, count = np.flatnonzero(known >= 0), beliefs.shape[1]
    certain = np.eye(count, dtype=np.float32)[known[nodes]]
    log_prior = np.log(certain.sum(axis=0))
    layers = [] if monitor.timed_out else [_Layer(pattern) for pattern in _patterns(links)]
    affordable = int(WORK / (beliefs.size + links.nnz * count))
    beliefs[nodes] = certain
    for _ in range(min(max(affordable, LEAST_SWEEPS), MOST_SWEEPS)):
        if not layers or not monitor.proceed("classes"):
            break
        field = sum((layer.log_likelihoods(beliefs) for layer in layers), log_prior)
        field -= field.max(axis=1, keepdims=True)
        fresh = np.exp(field, out=field)
        fresh /= fresh.sum(axis=1, keepdims=True)
        fresh[nodes] = certain
        step = np.subtract(fresh, beliefs, out=fresh)
        beliefs += DAMPING * step
        if np.abs(step).sum() < SETTLED * len(known):
            break
    return beliefs


def _patterns(links: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """The 0/1 matrix of the links of each sign and grade of weight."""
    cuts = np.quantile(links.data, np.arange(1, GRADES) / GRADES) if links.nnz else []
    grades = np.searchsorted(np.sort(np.append(cuts, 0)), links.data)
    for grade in np.unique(grades):
        pattern = links.astype(np.float32)
        pattern.data[:] = grades == grade
        pattern.eliminate_zeros()
        yield pattern


class _Layer:
    """Unweighted links. Between i in class r and j in s, d_i d_j W_rs / sum(d) are expected."""

    def __init__(self, links: sparse.csr_array) -> None:
        self._links, self._degrees = links, links.sum(axis=1)

    def log_likelihoods(self, beliefs: Floats) -> Floats:
        """For each node and class that of the node's links, up to a term for each node."""
        affinities = self._affinities(beliefs.argmax(axis=1), beliefs.shape[1])
        shares = self._degrees @ beliefs / self._degrees.sum()
        result = self._links @ (beliefs @ np.log(affinities))
        result -= np.outer(self._degrees, affinities @ shares)
        return result

    def _affinities(self, labels: Labels, count: int) -> Floats:
        """W, fitted to the likeliest classes. Fitted to doubtful beliefs it would fade to 1."""
        links = self._links
        pairs = (count * labels).repeat(np.diff(links.indptr)) + labels.take(links.indices)
        observed = np.bincount(pairs, minlength=count**2).reshape(count, count)
        volumes = observed.sum(axis=1)
        expected, is_inside = np.outer(volumes, volumes / volumes.sum()), np.eye(count, dtype=bool)
        dense, thin = (
            (observed[block].sum() + 1) / (expected[block].sum() + 1)
            for block in (is_inside, ~is_inside)
        )
        prior = PRIOR_EDGES * np.where(is_inside, dense, thin)
        return ((observed + prior) / (expected + PRIOR_EDGES)).astype(np.float32)
