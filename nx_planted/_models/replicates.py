"""Resampled copies of a graph, each partitioned along one ladder of resolutions.

A replicate gives every node a random weight g of mean 1, and multiplies each A_ij by g_i g_j.
That is a smooth bootstrap of the nodes. Rung r of the ladder is resolution 2^(r / 2).
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.labels import count_of, singletons
from nx_planted._core.run import Run
from nx_planted._inputs.network import Network
from nx_planted._models.agreement import adjusted_rand
from nx_planted._models.model import Model
from nx_planted._problem.null_models import kept_from_zero
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.aggregation import aggregate
from nx_planted._search.cycle import cycle

# The shape of the weights' Gamma law. A smaller one shakes harder.
SHAPE = 2.0

# A replicate that coarsens merges its own communities of every `STRIDE`-th rung into nodes, and
# fits a rung on the graph that was merged at least `HEADROOM` rungs above it.
STRIDE, HEADROOM = 4, 3

# Each replicate is compared with at most this many of those before it.
MOST_COMPARISONS = 5


def resolution_at(rung: float) -> float:
    """The resolution of a rung."""
    return 2 ** (rung / 2)


def rung_range(pieces: Labels) -> tuple[int, int]:
    """The rungs below which nearly all nodes are together, and above which they are alone."""
    top = math.floor(2 * math.log2(max(np.bincount(pieces).max() / 2, 2)))
    return -top - 8, top


def resample(network: Network, model: Model, rng: np.random.Generator) -> Objective:
    """The model's objective on a replicate of the graph."""
    weights, adjacency = rng.gamma(SHAPE, 1 / SHAPE, len(network)), network.adjacency
    data = adjacency.data * weights.take(adjacency.indices)
    data *= weights.repeat(np.diff(adjacency.indptr))
    kept_from_zero(data, adjacency.data)
    resampled = sparse.csr_array((data, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
    objective = model.objective(replace(network, adjacency=resampled))
    # A node that counts g times has g times the share of a constant penalty.
    return objective if model.degree_corrected.all() else objective.scaled(weights**2)


class Replicate:
    """One resampled graph. A rung's partition depends on the `seed`, not on what was asked before.

    Only the rungs up to `highest_merged` are merged into nodes.
    """

    def __init__(self, objective: Objective, seed: int, highest_merged: float, run: Run) -> None:
        self._objective, self._seed, self._run = objective, seed, run
        self._highest_merged = highest_merged
        self._merged: dict[int, tuple[Objective, Labels]] = {}

    def fit(self, rung: int) -> Labels:
        """The communities at this rung."""
        objective, places = self._graph_for(rung)
        return self._fit_on(objective, rung).take(places)

    def _fit_on(self, objective: Objective, rung: int) -> Labels:
        run = replace(self._run, rng=np.random.default_rng([self._seed, rung % 2**16]))
        problem = Problem(objective.scaled(resolution_at(rung)))
        relax = self._highest_merged == -math.inf  # a graph that needs merging cannot afford it
        return cycle(problem, singletons(len(objective)), run, relax=relax)

    def _graph_for(self, rung: int) -> tuple[Objective, Labels]:
        """The graph on which a rung is fitted, and the place of each node in it."""
        above = STRIDE * math.ceil((rung + HEADROOM) / STRIDE)
        if above > self._highest_merged:
            return self._objective, singletons(len(self._objective))
        if above not in self._merged:
            objective, places = self._graph_for(above)
            groups = self._fit_on(objective, above)
            merged = aggregate(objective, groups, count_of(groups))
            self._merged[above] = merged, groups.take(places)
        return self._merged[above]


class Ladder:
    """The replicates' partitions at the rungs that were asked for. Figures are for each piece.

    With `coarsens`, the rungs share most of their work, at some cost in accuracy.
    """

    def __init__(
        self, network: Network, pieces: Labels, degree_corrected: bool, coarsens: bool, run: Run
    ) -> None:
        self._network, self._model = network, Model.of(pieces, 1.0, degree_corrected)
        self.objective, self.pieces, self.run = self._model.objective(network), pieces, run
        self.bottom, self.top = rung_range(pieces)
        self._highest_merged = self.top - 2 * HEADROOM if coarsens else -math.inf
        self._seed = int(run.rng.integers(2**62))
        self._shares = self.objective.link_weights(pieces)
        self._first_pair: dict[int, Replicate] = {}
        self._partitions: dict[int, list[Labels]] = {}
        self._agreements: dict[int, list[Floats]] = {}
        self._modularities: dict[int, list[Floats]] = {}
        self._stabilities: dict[int, Floats] = {}
        self._mean_modularities: dict[int, Floats] = {}
        self._sizes: dict[int, Floats] = {}

    @property
    def rungs(self) -> list[int]:
        """The rungs that have been fitted, rising."""
        return sorted(self._partitions)

    def fit(self, rungs: list[int], replicates: int) -> None:
        """Bring these rungs up to an even number of replicates, for as long as there is time."""
        done = {rung: len(self.partitions(rung)) for rung in rungs}
        indices = range(min(done.values(), default=0), replicates + replicates % 2)
        wanted = [[rung for rung in done if done[rung] <= index] for index in indices]
        if not any(wanted) or not self.run.monitor.proceed("resampling"):
            return
        jobs = [partial(self._fit_replicate, *job) for job in zip(indices, wanted, strict=True)]
        found = self.run.each(jobs, self.objective.size * sum(map(len, wanted)) // 2)
        for own, first, second in zip(wanted[::2], found[::2], found[1::2], strict=True):
            pairs = zip(own, first, second, strict=False)
            additions = [partial(self._add, rung, fits) for rung, *fits in pairs]
            self.run.each(additions, len(self.pieces))

    def partitions(self, rung: int) -> list[Labels]:
        """Each replicate's communities."""
        return self._partitions.get(rung, [])

    def stability(self, rung: int) -> Floats:
        """The mean adjusted Rand index between the replicates."""
        return self._stabilities[rung]

    def modularity(self, rung: int) -> Floats:
        """The mean value of the replicates' communities on the graph itself, at resolution 1."""
        return self._mean_modularities[rung]

    def community_size(self, rung: int) -> Floats:
        """The mean over the nodes of the size of their community, in the first two replicates."""
        return self._sizes[rung]

    def _fit_replicate(self, index: int, rungs: list[int]) -> list[tuple[Labels, Floats]]:
        """The fits that finish in time, each with its modularity, or 0 if that misleads."""
        if self.run.monitor.timed_out:
            return []
        replicate = self._first_pair.get(index) or self._draw(index)
        found: list[tuple[Labels, Floats]] = []
        for rung in rungs:
            labels = replicate.fit(rung)
            if self.run.monitor.timed_out:
                break
            values = np.bincount(self.pieces, self.objective.node_values(labels))
            found.append((labels, values / self._shares * ~self._gathers_enemies(labels)))
        return found

    def _gathers_enemies(self, labels: Labels) -> Flags:
        """Whether the communities hold more of the negative weight than of the positive.

        At a high resolution the null model of negative edges draws the nodes that have many into
        one stable heap, which is no community.
        """
        objective, pieces = self.objective, self.pieces
        if not objective.has_attraction:
            return np.zeros(len(self._shares), np.bool_)
        positive = replace(objective, data=np.maximum(objective.data, 0))
        positive_inside = np.bincount(pieces, positive.inside(labels))
        negative_inside = positive_inside - np.bincount(pieces, objective.inside(labels))
        positive_total = np.bincount(pieces, positive.degrees)
        return negative_inside * positive_total > positive_inside * (self._shares - positive_total)

    def _draw(self, index: int) -> Replicate:
        seed = self._seed + index
        objective = resample(self._network, self._model, np.random.default_rng(seed))
        replicate = Replicate(objective, seed, self._highest_merged, self.run)
        if index < 2:  # these fit every rung; keeping the others too would only cost memory
            self._first_pair[index] = replicate
        return replicate

    def _add(self, rung: int, fits: list[tuple[Labels, Floats]]) -> None:
        known = self._partitions.setdefault(rung, [])
        for labels, modularity in fits:
            self._agreements.setdefault(rung, []).extend(
                adjusted_rand(labels, other, self.pieces) for other in known[-MOST_COMPARISONS:]
            )
            self._modularities.setdefault(rung, []).append(modularity)
            known.append(labels)
        self._stabilities[rung] = np.mean(self._agreements[rung], axis=0)
        self._mean_modularities[rung] = np.maximum(np.mean(self._modularities[rung], axis=0), 0)
        if len(known) == 2:
            sizes = sum(np.bincount(labels).take(labels) for labels in known) / 2
            self._sizes[rung] = np.bincount(self.pieces, sizes) / np.bincount(self.pieces)
