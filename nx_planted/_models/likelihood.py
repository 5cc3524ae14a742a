"""Fitting the planted partition model under one kind of penalty, judged by description length."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.labels import count_of, singletons
from nx_planted._core.run import Run
from nx_planted._inputs.matrices import canonical
from nx_planted._inputs.network import Network
from nx_planted._models.description import Description, SignedDescription
from nx_planted._models.model import LEAST_RESOLUTION, Model
from nx_planted._problem.null_models import make_objective, null_pairs
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.cycle import cycle
from nx_planted._search.search import Search

# Resolutions come down by this factor to the lowest. Those around the best are then tried,
# by each of the finer factors in turn.
COARSE_FACTOR = 4
LOWEST_RESOLUTION = 1 / 4
FINER_FACTORS = 2, 2**0.5

# Fits whose savings differ by less than the first share are the same, and by the second alike.
PLATEAU, SLIGHT_CHANGE = 0.002, 0.03

# A higher resolution keeps a fit if it loses only this share of the savings, to a few stray nodes.
HARMLESS_LOSS = 0.01

# Where a few nats decide, these resolutions are also fitted with more care.
CAREFUL_RESOLUTIONS = 1 / 4, 1 / 3, 1 / 2, 3 / 4, 1, 2


@dataclass(frozen=True)
class Described:
    """A model with a fit, and the nats that the fit saves in each piece."""

    model: Model
    savings: Floats

    def better(self, other: "Described") -> "Described":
        """For each piece the fit that saves more, `other` in a tie. Any split beats no split."""
        own, others = (np.where(x == 0, -np.inf, x) for x in (self.savings, other.savings))
        is_replaced = others >= own - 1e-9 * np.abs(self.savings)
        savings = np.where(is_replaced, other.savings, self.savings)
        return Described(self.model.where(is_replaced, other.model), savings)

    def at(self, resolution: Floats, is_moved: Flags) -> "Described":
        """The same fit, with another resolution in some of its pieces."""
        moved = np.where(is_moved, resolution, self.model.resolution)
        return replace(self, model=replace(self.model, resolution=moved))


class PlantedFit:
    """The fits of one graph without loops, either with degree correction or without."""

    def __init__(
        self,
        network: Network,
        description: Description | SignedDescription,
        degree_corrected: bool,
        run: Run,
    ) -> None:
        self._description, self._pieces = description, description.pieces
        self._network, self._corrected, self._run = network, degree_corrected, run
        self.objective = make_objective(network, 1, degree_corrected, self._pieces)
        self._shares = self.objective.link_weights(self._pieces)

    def descend(self, stops_at_peak: bool) -> Described:
        """The best of a descent through the resolutions, each fitted from the one before."""
        # Communities of a few nodes need about n / 4, and no link outweighs a higher penalty.
        n = int(np.bincount(self._pieces).max())
        heaviest = float(self.objective.data.max() / self._shares.min())
        highest = max(min(n / 2, heaviest * n * n), COARSE_FACTOR)
        resolution = float(COARSE_FACTOR ** math.floor(math.log(highest, COARSE_FACTOR)))
        alone = singletons(len(self._pieces))
        best = last = self._fit(resolution, alone)
        while (resolution := resolution / COARSE_FACTOR) >= LOWEST_RESOLUTION:
            if self._run.monitor.timed_out:
                break
            # At a high resolution the null model of negative edges draws strangers together.
            last = self._fit(resolution, alone if self._network.is_signed else last.model.fit)
            is_past_peak = (best.savings > np.maximum((1 - PLATEAU) * last.savings, 0)).all()
            best = best.better(last)
            if stops_at_peak and is_past_peak:
                break
        return best

    def fit_carefully(self, best: Described) -> Described:
        """Improve on `best` by a few fits from scratch."""
        search = Search(Problem(self.objective), self._run)
        for resolution in CAREFUL_RESOLUTIONS:
            best = best.better(self._describe(resolution, search.scaled(resolution).from_scratch()))
        return best

    def search_around(self, best: Described) -> Described:
        """Improve on `best` by the resolutions near it."""
        for factor in FINER_FACTORS:
            centre = best.model
            # A cycle merges communities far more easily than it splits them.
            for step, start in (factor, singletons(len(centre.fit))), (1 / factor, centre.fit):
                best = best.better(self._fit(centre.resolution * step, start))
        return best

    def settle(self, best: Described) -> Described:
        """Move to the resolution that the fit's own likelihood implies, unless that loses.

        It lies well inside the range that gives the fit, where a search finds the fit again.
        """
        resolution = self._implied_resolution(best.model.fit)
        implied = self._fit(resolution, best.model.fit)
        halfway = np.sqrt(resolution * best.model.resolution)
        if self._corrected:
            # Where it changes little, go half way: it could split the sparsest communities.
            implied = implied.at(
                halfway, np.isclose(implied.savings, best.savings, rtol=SLIGHT_CHANGE)
            )
        # Where it sheds nodes, the best fit may still lie at the edge at which communities merge.
        is_low = (best.savings > np.maximum(implied.savings, 0)) & (halfway > best.model.resolution)
        if is_low.any():
            holds = self._fit(halfway, best.model.fit).savings >= (1 - HARMLESS_LOSS) * best.savings
            best = best.at(halfway, is_low & holds)
        best = best.better(implied)
        if self._network.is_signed or self._network.is_top is not None:
            best = self._held(best, implied)
        if not self._corrected:
            return best
        # Only a degree-corrected penalty can hold a dense spot apart from a sparse rest. The code
        # without correction describes that partition best, so it may be used, for one more bit.
        recoded = self._description.savings(best.model.fit, False) - np.log(2)
        return Described(best.model, np.where(best.savings, np.maximum(best.savings, recoded), 0))

    def _held(self, best: Described, implied: Described) -> Described:
        """The `best` fit with its k held, if it pays and its `implied` penalty alone loses it."""
        is_lost = len(best.savings) == 1 and best.savings[0] > max(implied.savings[0], 0)
        return best.better(self.refit(best.model.fit)) if is_lost else best

    def fit_count(self, k: int) -> Described:
        """Fit k communities."""
        search = Search(Problem(self.objective, k), self._run)
        best = self.refit(search.from_finer())
        if self._network.is_signed:  # where only the signs tell, the null model is mere noise
            best = best.better(self.refit(search.scaled(LOWEST_RESOLUTION).from_finer()))
        return best

    def refit(self, labels: Labels) -> Described:
        """Polish these communities under the penalty that their likelihood implies."""
        k, resolution = count_of(labels), self._implied_resolution(labels)
        search = Search(Problem(self.objective.scaled(resolution[0]), k), self._run)
        return self._describe(resolution, search.polish(labels), k)

    def _fit(self, resolution: Floats | float, start: Labels) -> Described:
        factors = resolution[self._pieces] if isinstance(resolution, np.ndarray) else resolution
        labels = cycle(Problem(self.objective.scaled(factors)), start, self._run)
        return self._describe(resolution, labels)

    def _describe(
        self, resolution: Floats | float, labels: Labels, k: int | None = None
    ) -> Described:
        # On a weighted graph the penalty follows the strengths, which say nothing of the degrees.
        has_two_codes = self._network.is_weighted and not self._network.is_signed
        codes = (False, True) if has_two_codes else (self._corrected,)
        savings = reduce(np.maximum, (self._description.savings(labels, code) for code in codes))
        return Described(Model.of(self._pieces, resolution, self._corrected, k, labels), savings)

    def _implied_resolution(self, labels: Labels) -> Floats:
        """The penalty at which the objective is the likelihood of the fit's two densities."""
        if self._network.is_signed:
            return self._implied_by_signs(labels)
        objective, pieces = self.objective, self._pieces
        n, entries = np.bincount(pieces), np.bincount(pieces, np.diff(objective.indptr))
        inside, expected = _inside_shares(objective, pieces, self._shares, labels)
        with np.errstate(all="ignore"):
            between = np.maximum(1 - inside, 1 / entries)  # at least half an edge
            dense, thin = (1 - between) / expected, between / (1 - expected)
            if self._corrected or self._network.is_weighted:  # Poisson edges
                implied = _logarithmic_mean(dense, thin)
            else:  # Bernoulli edges, which lack a diagonal
                density = entries / null_pairs(self._network, pieces)
                diagonal = 1 / n if self._network.is_top is None else 0
                p = np.minimum(density * (1 - between) / (expected - diagonal), 1 - 1 / entries)
                absent = np.log((1 - thin * density) / (1 - p))
                implied = absent / (absent + np.log(p / (thin * density))) / density
        return np.where(np.isfinite(implied) & (implied > 0) & (dense > 1.001 * thin), implied, 1.0)

    def _implied_by_signs(self, labels: Labels) -> Floats:
        """The penalty that the positive edges imply, less that of the negative ones.

        They cancel if only the signs tell of the communities, and not where the edges lie.
        """
        pieces, net, highest = self._pieces, np.zeros(1), np.ones(1)
        with np.errstate(all="ignore"):
            for share, layer in self._layers:
                inside, expected = _inside_shares(layer, pieces, layer.link_weights(pieces), labels)
                inside = inside.clip(1 / layer.size, 1 - 1 / layer.size)
                implied = _logarithmic_mean(inside / expected, (1 - inside) / (1 - expected))
                net, highest = net + share * implied, np.maximum(highest, implied)
            if self._corrected:
                net = np.clip(net / sum(x for x, _ in self._layers), LOWEST_RESOLUTION, highest)
        return np.where(np.isfinite(net), np.maximum(net, LEAST_RESOLUTION), 1.0)

    @cached_property
    def _layers(self) -> list[tuple[float, Objective]]:
        """For each sign that occurs, its signed share of the weight and its edges' objective."""
        network, layers = self._network, []
        for sign in 1, -1:
            if (adjacency := canonical((sign * network.adjacency).maximum(0))).nnz:
                layer = replace(network, adjacency=adjacency)
                share = sign * float(adjacency.sum() / network.magnitudes.sum())
                layers.append((share, make_objective(layer, 1, self._corrected, self._pieces)))
        return layers


def _inside_shares(
    objective: Objective, pieces: Labels, weights: Floats, labels: Labels
) -> tuple[Floats, Floats]:
    """The share of each piece's `weights` that is inside the communities, and its expectation."""
    inside = np.bincount(pieces, objective.inside(labels)) / weights
    return inside, inside - np.bincount(pieces, objective.node_values(labels)) / weights


def _logarithmic_mean(first: Floats, second: Floats) -> Floats:
    return (first - second) / np.log(first / second)
