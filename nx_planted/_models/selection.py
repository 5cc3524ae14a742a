"""Choosing the penalty, the degree correction and the number of communities from the graph.

Each kind of evidence is used where it holds. If the planted model explains a graph, its
description length and its spectrum decide. Where it does not, they would count every patch of
nearby nodes as a community, and the scale is the one that survives resampling.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np
from scipy.special import entr

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.labels import count_of, singletons
from nx_planted._core.run import Run
from nx_planted._inputs.network import Network
from nx_planted._models.bethe import MOST_COUNTED
from nx_planted._models.cleaning import carry_over, cleaned
from nx_planted._models.counts import (
    least_resolution_for,
    more_communities,
    spectral_count,
    substantial_count,
)
from nx_planted._models.description import Description, SignedDescription
from nx_planted._models.edges import Edges
from nx_planted._models.likelihood import PLATEAU, Described, PlantedFit
from nx_planted._models.misfit import has_excess_triangles, has_uneven_links
from nx_planted._models.model import Model
from nx_planted._models.neighbors import Wedges, loose_overlap
from nx_planted._models.replicates import Ladder, resolution_at
from nx_planted._models.stability import (
    BEYOND_DOUBT,
    STABILITY_FLOOR,
    Hurdle,
    least_despite_randomness,
    most_stable_rungs,
)
from nx_planted._models.tables import TableFit, is_table

# A fit is fair if it saves so many nats a node beyond half the entropy of a node's label, and it is
# clear if it saves so many beyond all of that entropy.
FAIR_SAVINGS, CLEAR_SAVINGS = 0.35, 2.0

# A fair fit with more large communities than this beyond the spectrum's count has found real ones.
MOST_SCRAPS = 4

# Doubtful groups in a table count if its replicates agree so well at this rung. Noise with factors
# stayed below 0.5 there, and real tables were above 0.7.
TABLE_RUNG, TABLE_STABILITY = -2, 0.6


@dataclass(frozen=True)
class Survey:
    """How much work the choice of a model gets.

    A contending scale gets up to so many `replicates`, which share work if the ladder `coarsens`.
    Careful fits are for small pieces, and a huge graph gets the fewest fits. Belief propagation
    checks the spectrum's count up to `most_judged_communities`. A piece with fewer than
    `least_telling_nodes` needs more evidence if it is one of several.
    """

    replicates: int
    coarsens: bool
    is_careful: bool
    is_huge: bool
    most_judged_communities: float
    least_telling_nodes: int


class Selection:
    """The evidence on one graph, each of whose `pieces` gets a model of its own."""

    def __init__(
        self,
        network: Network,
        pieces: Labels,
        degree_corrected: bool | None,
        survey: Survey,
        run: Run,
    ) -> None:
        self._given, self._pieces = network, pieces
        self._kinds = (True, False) if degree_corrected is None else (degree_corrected,)
        self._survey, self._run, self._ladder_run = survey, run.fork(), run.fork()
        self._chosen = Model.of(pieces, 0.0, self._kinds[0])
        is_one_table = count_of(pieces) == 1 and is_table(network)
        self._table = TableFit(network, self._kinds, self._run) if is_one_table else None
        self._network = network if self._table else cleaned(network)

    @cached_property
    def chosen_resolution(self) -> Floats:
        """The resolution of each piece that `choose` has found, on the scale of the `ladder`."""
        if self._table and self._chosen.resolution.any():
            return np.array([self._table.residual_resolution(self._chosen.fit)])
        return self._chosen.resolution

    @cached_property
    def ladder(self) -> Ladder:
        """The replicates of the cleaned graph."""
        network, kind = self._network, self._kinds[0]
        if self._table:  # a common factor would squeeze all scales between two rungs
            network, kind = self._table.without_common_factor, False
        return Ladder(network, self._pieces, kind, self._survey.coarsens, self._ladder_run)

    def choose(self, k: int | None) -> Model:
        """The model, for `k` communities if that is given."""
        if not self._network.links.nnz or k in (1, len(self._network)):
            return Model.of(self._pieces, 1.0 if k else 0.0, self._kinds[-1], k)
        if self._table:
            model = self._choose_for_table(self._table, k)
        else:
            model = self._choose_for_count(k) if k else self._choose_freely()
        self._chosen = model
        if self._given.is_signed and not model.resolution.any():
            return self._without_structure(model)
        if self._network is self._given:
            return model
        return carry_over(model, self._network, self._given, self._kinds, self._run)

    def _without_structure(self, nothing: Model) -> Model:
        """One community, which in a signed graph only k can give; or none, if all nodes repel."""
        # A few correlations can all be negative by chance.
        has_variances = self._table is not None and self._given.loops.min() > 0
        if has_variances or self._given.links.data.max(initial=0) > 0:
            return replace(nothing, k=1)
        return replace(nothing, fit=singletons(len(self._given)))

    def _choose_for_table(self, table: TableFit, k: int | None) -> Model:
        if not k and self._run.monitor.proceed("factors") and table.is_doubtful:
            self.ladder.fit([TABLE_RUNG], 4)
            if self.ladder.rungs and self.ladder.stability(TABLE_RUNG)[0] < TABLE_STABILITY:
                return Model.of(self._pieces, 0.0, self._kinds[-1])
        return table.choose(k)

    def _choose_for_count(self, k: int) -> Model:
        planted = _best(self._each_kind(lambda fit: fit.fit_count(k))).model
        if not (self._has_excess_triangles(planted) | self._has_uneven_links(planted)).any():
            return planted
        resolution = least_resolution_for(self._fits[0].objective, k, self._run)
        return Model.of(self._pieces, resolution, self._kinds[0], k, planted.fit)

    def _choose_freely(self) -> Model:
        nothing = Model.of(self._pieces, 0.0, self._kinds[-1])
        rough = self._each_kind(lambda fit: fit.descend(self._survey.is_huge))
        model, is_planted = nothing, ~self._has_excess_triangles(_best(rough).model)
        if is_planted.any():
            planted = self._fit_planted(rough)
            planted = nothing.where(planted.resolution > 0, planted)
            is_planted &= ~self._has_excess_triangles(planted)
            model = nothing.where(is_planted, planted)
        model = self._prefer_stable(model, is_planted)
        if self._run.monitor.timed_out:  # evidence that was cut short is no evidence of nothing
            return model.where(model.resolution == 0, _best(rough).model)
        return model

    def _fit_planted(self, rough: Sequence[Described]) -> Model:
        """The planted model that description length or the spectrum supports, or resolution 0."""

        def finish(fit: PlantedFit) -> Described:
            best = rough[self._fits.index(fit)]
            if self._survey.is_careful and (best.savings <= 0).any():
                best = fit.fit_carefully(best)
            return fit.settle(fit.search_around(best))

        if self._survey.is_huge:
            leader = max(range(len(rough)), key=lambda index: rough[index].savings.sum())
            best = self._fits[leader].settle(rough[leader])
        else:
            best = _best(self._each_kind(finish))
        is_found = best.savings > self._is_one_of_many * np.log(len(best.savings))
        model = replace(best.model, resolution=np.where(is_found, best.model.resolution, 0))
        if len(is_found) > 1 or self._run.monitor.timed_out:
            return model
        return self._count_by_spectrum(model, best.savings[0] / len(model.fit))

    def _count_by_spectrum(self, model: Model, savings: float) -> Model:
        """Fit the spectrum's count, unless the model's fit, which saves so much a node, is better.

        The spectrum sees sparse communities long before description length, and a noisy fit both
        merges communities and sheds scraps.
        """
        sizes = np.bincount(model.fit)
        entropy = entr(sizes / sizes.sum()).sum()
        if savings > CLEAR_SAVINGS + entropy:
            return model
        if savings > FAIR_SAVINGS and self._has_uneven_links(model)[0]:
            return model  # the spectrum would count patches
        count = spectral_count(self._network, self._run)
        is_beyond_reach = count >= MOST_COUNTED and model.resolution.any()
        is_fair = savings > FAIR_SAVINGS + entropy / 2
        if self._network.is_signed or self._network.is_top is not None:
            # Here the spectrum often sees less, so it merges nothing that has paid its way.
            is_fair |= savings > 0 and substantial_count(sizes, count) > count
        sees_too_few = substantial_count(sizes, count) > count + MOST_SCRAPS
        if count == 1 or is_beyond_reach or (is_fair and sees_too_few):
            return model
        counted = self._fit_at_least(count)
        is_no_better = is_fair and counted.savings[0] < (1 + PLATEAU) * savings * len(model.fit)
        return model if is_no_better or self._run.monitor.timed_out else counted.model

    def _fit_at_least(self, count: int) -> Described:
        counted = _best(self._each_kind(lambda fit: fit.fit_count(count)))
        if count > self._survey.most_judged_communities or self._network.is_signed:
            return counted
        # A community has about the same volume on both sides, so with degree correction belief
        # propagation need not know of them.
        corrected = counted.model.degree_corrected[0] or self._network.is_top is not None
        labels = more_communities(self._edges, counted.model.fit, corrected, self._run)
        return _best(self._each_kind(lambda fit: fit.refit(labels)))

    def _prefer_stable(self, model: Model, is_planted: Flags) -> Model:
        """Replace the model of each piece in which a scale is stable enough to overrule it."""
        hurdle = self._hurdle(model, is_planted)
        if np.isinf(hurdle.lowest).all():
            return model
        rungs, is_stable = most_stable_rungs(self.ladder, hurdle, self._survey.replicates)
        for rung in np.unique(rungs[is_stable]).tolist():
            fit = self.ladder.partitions(rung)[0]
            stable = Model.of(self._pieces, resolution_at(rung), self._kinds[0], fit=fit)
            model = model.where(is_stable & (rungs == rung), stable)
        return model

    def _hurdle(self, model: Model, is_planted: Flags) -> Hurdle:
        """The stability that shows groups, given what the planted model has found."""
        is_found = model.resolution > 0
        limits = np.tile([[STABILITY_FLOOR], [BEYOND_DOUBT]], len(is_found))
        # Where it found groups, only their scale can be in question.
        if is_found.any():
            limits[:, is_found] = np.inf
            limits[:, is_found & self._has_uneven_links(model)] = STABILITY_FLOOR
        looks_random = is_planted & ~is_found
        limits[:, looks_random] = least_despite_randomness(np.bincount(self._pieces))[looks_random]
        # Two replicates, or the best of many tiny pieces, would reach that by chance.
        limits[:, looks_random & (self._is_one_of_many | self._survey.coarsens)] = np.inf
        return Hurdle(loose_overlap(self._network.links, self._pieces, self._run.rng), *limits)

    def _each_kind(self, job: Callable[[PlantedFit], Described]) -> Sequence[Described]:
        first, *others = (partial(job, fit) for fit in self._fits)
        return self._run.both(first, others[0], self._network.links.nnz) if others else [first()]

    def _has_excess_triangles(self, model: Model) -> Flags:
        return has_excess_triangles(self._edges, self._pieces, model.fit, self._wedges)

    def _has_uneven_links(self, model: Model) -> Flags:
        return has_uneven_links(self._edges, self._pieces, model.fit)

    @cached_property
    def _is_one_of_many(self) -> Flags:
        """The tiny pieces that have company. Some of them would show groups by chance."""
        sizes = np.bincount(self._pieces)
        return (sizes < self._survey.least_telling_nodes) & (len(sizes) > 1)

    @cached_property
    def _edges(self) -> Edges:
        return Edges.of(self._network.links)

    @cached_property
    def _wedges(self) -> Wedges:
        return Wedges.draw(self._network.links, self._pieces, self._run.rng)

    @cached_property
    def _fits(self) -> list[PlantedFit]:
        # A constant penalty would take the strong nodes of a weighted graph for a community.
        network = self._network
        kinds = self._kinds[:1] if network.is_weighted or network.is_signed else self._kinds
        code = SignedDescription if network.is_signed else Description
        description = code(self._edges, self._pieces, network.is_top)
        return [PlantedFit(network, description, kind, self._run.fork()) for kind in kinds]


def _best(fits: Sequence[Described]) -> Described:
    return reduce(Described.better, fits)
