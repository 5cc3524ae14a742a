"""Belief propagation in the planted partition model, learning its densities as it goes."""

from collections.abc import Iterator

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.kernels import kernel, prefetch
from nx_planted._core.run import Run
from nx_planted._models.edges import Edges, reverse_entries
from nx_planted._search.order import visiting_order

# Sweeps end when a node's beliefs move by less than this on average.
SETTLED = 2e-4
MAX_SWEEPS = 200

# The share of each first message that is spread over the other communities.
DOUBT = 0.1

# A product of this many messages cannot leave the range of float64.
FOLD = 16

# The CSR row offsets, each entry's reverse entry and grade, and each node's weight w_i.
GradedGraph = tuple[Integers, Integers, Integers, Floats]

# Each grade's density inside over that between, the densities' summed difference, the log prior.
BlockModel = tuple[Floats, float, Floats]

# The `incoming` message of each entry, each node's `beliefs`, and their `totals` weighted by w_i.
State = tuple[Floats, Floats, Floats]


def propagate(
    edges: Edges,
    labels: Labels,
    k: int,
    degree_corrected: bool,
    run: Run,
    sweeps: int = MAX_SWEEPS,
) -> Floats:
    """Each node's beliefs over the `k` communities, starting from `labels` and their sizes."""
    if not len(edges) or k == 1:
        return np.tile(np.bincount(labels, minlength=k) / len(labels), (len(labels), 1))
    state = Propagation(edges, edges.grades, labels, k, degree_corrected, run)
    state.settle(sweeps)
    return state.beliefs


class Propagation:
    """The messages and the parameters of one run of expectation-maximisation.

    A pair is joined at the rate w_i w_j times one density inside communities and another
    between them, for each grade of edge. If time runs out while the messages are set up,
    some rows of `beliefs` stay zero.
    """

    def __init__(
        self, edges: Edges, grades: Integers, labels: Labels, k: int, corrected: bool, run: Run
    ) -> None:
        links = edges.matrix(grades)
        weights = edges.degrees / edges.degrees.mean() if corrected else np.ones(edges.n)
        self._graph = links.indptr, reverse_entries(links), links.data, weights
        self._monitor, self._order = run.monitor, visiting_order(edges.n, run.rng)
        self._is_complete = links.nnz == edges.n * (edges.n - 1)
        self._size = k * (links.nnz + edges.n)
        self.prior = np.bincount(labels, minlength=k) / edges.n
        self.beliefs = np.zeros((edges.n, k))
        self._incoming = np.zeros((links.nnz, k), np.float32)
        start = labels, self.prior, self._incoming, self.beliefs
        for batch in self._monitor.batches("beliefs", np.arange(edges.n), self._size):
            _start(links.indptr, links.indices, batch, *start)
        # Edges and pairs count in both directions, and a pair counts w_i w_j times.
        self._by_grade = np.bincount(links.data).astype(np.float64)
        self._inside = 2.0 * np.bincount(grades, labels[edges.first] == labels[edges.second])
        self._weights, self._pairs = weights, weights.sum() ** 2 - weights @ weights

    def settle(self, sweeps: int, *, learn_sizes: bool = False) -> bool:
        """Sweep until the beliefs settle, at most this many times, and say whether they have."""
        for _ in range(sweeps):
            totals, pairs_inside, sizes = self._moments()
            if self._monitor.timed_out:
                break
            model = self._model(*self._densities(pairs_inside))
            self._inside = np.zeros_like(self._inside)
            state = self._incoming, self.beliefs, totals
            change = sum(
                _sweep(self._graph, batch, model, state, self._inside) for batch in self._batches()
            )
            if self._monitor.timed_out:
                break
            if learn_sizes:
                self.prior = (sizes + 1) / (sizes + 1).sum()
            if change < SETTLED * len(self.beliefs):
                return True
        return False

    def log_likelihood_ratio(self) -> float | None:
        """The Bethe estimate of log P(graph | this model) - log P(graph | one density).

        The labels are summed out, so unlike the fit of one partition it gains nothing from noise.
        It is None if time runs out.
        """
        totals, pairs_inside, _ = self._moments()
        if self._monitor.timed_out:
            return None
        dense, thin = self._densities(pairs_inside)
        model, state = self._model(dense, thin), (self._incoming, self.beliefs, totals)
        bethe = sum(_bethe_sum(self._graph, batch, model, state) for batch in self._batches())
        # The nodes' terms charge each pair inside a community twice, and leave out `thin`.
        twice_charged = (dense - thin).sum() * pairs_inside
        overall = self._by_grade / self._pairs
        baseline = self._by_grade @ np.log(thin / overall) - (thin - overall).sum() * self._pairs
        return None if self._monitor.timed_out else float(bethe + (twice_charged + baseline) / 2)

    def _batches(self) -> Iterator[Integers]:
        return self._monitor.batches("beliefs", self._order, self._size)

    def _moments(self) -> tuple[Floats, float, Floats]:
        """Under the beliefs: each community's weight, the pairs inside, and each one's nodes."""
        totals, sizes, own_pairs = np.zeros_like(self.prior), np.zeros_like(self.prior), 0.0
        nodes = np.arange(len(self.beliefs))
        for batch in self._monitor.batches("beliefs", nodes, self.beliefs.size):
            rows = slice(batch[0], batch[-1] + 1)
            beliefs, weights = self.beliefs[rows], self._weights[rows]
            totals += weights @ beliefs
            sizes += np.ones(len(batch)) @ beliefs
            own_pairs += weights**2 @ np.einsum("ij,ij->i", beliefs, beliefs)
        # Where every pair passes messages, they count the pairs inside, and no mean field is left.
        pairs_inside = self._inside.sum() if self._is_complete else totals @ totals - own_pairs
        return totals, float(pairs_inside), sizes

    def _densities(self, pairs_inside: float) -> tuple[Floats, Floats]:
        """For each grade, the likeliest densities inside and between communities."""
        # One edge's worth of prior, at the overall rate, keeps both densities above zero.
        extra = self._by_grade / self._by_grade.sum()
        extra_pairs = self._pairs / self._by_grade.sum()
        between = np.maximum(self._by_grade - self._inside, 0)
        return (
            (self._inside + extra) / (pairs_inside + extra_pairs),
            (between + extra) / (self._pairs - pairs_inside + extra_pairs),
        )

    def _model(self, dense: Floats, thin: Floats) -> BlockModel:
        return dense / thin, (dense - thin).sum(), np.log(self.prior + 1e-300)


@kernel
def _start(
    indptr: Integers,
    indices: Integers,
    nodes: Integers,
    labels: Labels,
    prior: Floats,
    incoming: Floats,
    beliefs: Floats,
) -> None:
    """Set the `beliefs` of these nodes, and their `incoming` messages, close to the labels."""
    for node in nodes:
        for r in range(len(prior)):
            beliefs[node, r] = DOUBT * prior[r]
        beliefs[node, labels[node]] += 1 - DOUBT
        for entry in range(indptr[node], indptr[node + 1]):
            for r in range(len(prior)):
                incoming[entry, r] = DOUBT * prior[r]
            label = labels[indices[entry]]
            incoming[entry, label] = DOUBT * prior[label] + (1 - DOUBT)


@kernel
def _sweep(
    graph: GradedGraph,
    order: Integers,
    model: BlockModel,
    state: State,
    inside: Floats,
) -> float:
    """Update `beliefs`, `incoming` and `totals` node by node, add to the edges expected `inside`,
    and return how far the beliefs moved. Pairs without an edge act through the `totals`."""
    (indptr, reverse, grades, weights), (odds, repulsion, log_prior) = graph, model
    incoming, beliefs, totals = state
    k = len(totals)
    fresh, product, message = np.empty(k), np.ones(k), np.empty(k)
    change = 0.0
    for node in order:
        weight, start, end = weights[node], indptr[node], indptr[node + 1]
        for r in range(k):
            fresh[r] = log_prior[r] - repulsion * weight * (totals[r] - weight * beliefs[node, r])
        _absorb(start, end, reverse, grades, odds, incoming, product, fresh)
        for r in range(k):
            step = fresh[r] - beliefs[node, r]
            change += abs(step)
            totals[r] += weight * step
            beliefs[node, r] = fresh[r]
        for entry in range(start, end):
            ratio, total, agreement = odds[grades[entry]], 0.0, 0.0
            for r in range(k):
                message[r] = fresh[r] / (1 + (ratio - 1) * incoming[entry, r])
                total += message[r]
                agreement += message[r] * incoming[entry, r]
            for r in range(k):
                incoming[reverse[entry], r] = message[r] / total
            inside[grades[entry]] += ratio * agreement / (total + (ratio - 1) * agreement)
    return change


@kernel
def _bethe_sum(
    graph: GradedGraph,
    order: Integers,
    model: BlockModel,
    state: State,
) -> float:
    """Sum log Z_i over these nodes, less half of log Z_ij for each of their edges."""
    (indptr, reverse, grades, weights), (odds, repulsion, log_prior) = graph, model
    incoming, beliefs, totals = state
    field, product = np.empty(len(totals)), np.ones(len(totals))
    result = 0.0
    for node in order:
        weight, start, end = weights[node], indptr[node], indptr[node + 1]
        field[:] = log_prior - repulsion * weight * (totals - weight * beliefs[node])
        result += _absorb(start, end, reverse, grades, odds, incoming, product, field)
        for entry in range(start, end):
            agreement = 0.0
            for r in range(len(totals)):
                agreement += incoming[entry, r] * incoming[reverse[entry], r]
            result -= np.log1p((odds[grades[entry]] - 1) * min(agreement, 1.0)) / 2
    return result


@kernel
def _absorb(
    start: int,
    end: int,
    reverse: Integers,
    grades: Integers,
    odds: Floats,
    incoming: Floats,
    product: Floats,
    field: Floats,
) -> float:
    """Turn a node's log `field` into its beliefs, given the messages from `start` to `end`, and
    return the log of their normaliser Z_i. `product` is scratch space, all ones between calls."""
    k = len(field)
    for entry in range(start, end):
        prefetch(incoming, reverse[entry])
        for r in range(k):
            product[r] *= 1 + (odds[grades[entry]] - 1) * incoming[entry, r]
        if (end - 1 - entry) % FOLD == 0:
            for r in range(k):
                field[r] += np.log(product[r])
                product[r] = 1
    top, total = -np.inf, 0.0
    for r in range(k):
        top = max(top, field[r])
    for r in range(k):
        field[r] = np.exp(field[r] - top)
        total += field[r]
    for r in range(k):
        field[r] /= total
    return top + np.log(total)
