"""The other scales of a graph, nested around the default answer."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import components, count_of, lift, singletons
from nx_planted._fit.call import Fit, PartFit
from nx_planted._fit.plan import plan_generations
from nx_planted._fit.reporting import leading_part, whole_graph_resolution
from nx_planted._inputs.partitions import as_sets
from nx_planted._models.counts import substantial_count
from nx_planted._models.replicates import Ladder, resolution_at
from nx_planted._models.selection import Selection
from nx_planted._models.stability import STABILITY_FLOOR, is_dust, smoothed_stability, walk
from nx_planted._problem.objective import Objective
from nx_planted._problem.problem import Problem
from nx_planted._search.aggregation import aggregate
from nx_planted._search.search import Search
from nx_planted.results import Hierarchy, Level

# Every rung gets at least this many replicates.
REPLICATES = 4

# The numbers of communities in adjacent levels differ by at least these factors: the first for a
# level at a peak of stability, and the second for one that only fills a gap.
PEAK_RATIO, FILLING_RATIO = 1.3, 2.5

# The ladder is climbed until a rung has this share of the highest modularity.
FINEST_SHARE = 0.3

# Negative edges keep a graph split at any resolution, and below this rung it matters no more.
LOWEST_SIGNED_RUNG = -6

# A level may move by these numbers of rungs, the earlier the better.
NEARBY_STEPS = 0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2


@dataclass(frozen=True)
class _Scale:
    """A partition of one part, with the part's own resolution."""

    labels: Labels
    resolution: float
    stability: float


def as_hierarchy(fit: Fit) -> Hierarchy:
    """The parts' scales, lined up at their default answers."""
    ladders = [_scales(fitted) for fitted in fit.parts]
    finer = max(best for _, best in ladders)
    coarser = max(len(scales) - best for scales, best in ladders)
    leader = leading_part(fit)
    # The ladder's resolutions are scaled so that the default level has its Clustering's.
    unit = whole_graph_resolution(leader) / (_default_resolution(leader) or 1)
    levels = []
    for offset in range(-finer, coarser):
        chosen = [scales[min(max(best + offset, 0), len(scales) - 1)] for scales, best in ladders]
        sizes = [len(scale.labels) * (scale.resolution > 0) for scale in chosen]
        stability = np.average([x.stability for x in chosen], weights=sizes) if any(sizes) else 1
        labels = fit.join([scale.labels for scale in chosen])
        resolution = chosen[fit.parts.index(leader)].resolution * unit
        levels.append(Level(as_sets(labels, fit.network.nodes), resolution, float(stability)))
    return Hierarchy(levels, finer)


def _default_resolution(fitted: PartFit) -> float:
    assert fitted.selection
    return float(fitted.selection.chosen_resolution.max(initial=0))


def _scales(fitted: PartFit) -> tuple[list[_Scale], int]:
    """A part's nested scales, from the finest to its components, and the place of its answer."""
    whole, answer = _Scale(fitted.part.pieces, 0.0, 1.0), fitted.solution.labels
    if count_of(answer) == count_of(whole.labels) or not _default_resolution(fitted):
        return [replace(whole, labels=answer)], 0
    assert fitted.selection
    ladder = fitted.selection.ladder
    default = _Scale(answer, _default_resolution(fitted), _stability_of(fitted.selection))
    scales = [default, whole]
    if count_of(whole.labels) == 1:  # small components that share a part offer no other scales
        for rung, is_peak in _stable_rungs(ladder):
            _insert(scales, ladder, rung, PEAK_RATIO if is_peak else FILLING_RATIO)
    return scales, [scale is default for scale in scales].index(True)


def _stability_of(selection: Selection) -> float:
    """The stability at the rungs nearest to the chosen resolutions, over the split pieces."""
    ladder, is_split = selection.ladder, selection.chosen_resolution > 0
    rungs = np.round(2 * np.log2(selection.chosen_resolution[is_split])).astype(int).tolist()
    ladder.fit(sorted(set(rungs)), REPLICATES)
    if not set(rungs) <= set(ladder.rungs):
        return np.nan
    figures = [ladder.stability(r)[i] for r, i in zip(rungs, np.flatnonzero(is_split), strict=True)]
    return max(float(np.average(figures, weights=np.bincount(ladder.pieces)[is_split])), 0.0)


def _stable_rungs(ladder: Ladder) -> list[tuple[int, bool]]:
    """The rungs between one community and dust that are stable at all, and which are peaks.

    The peaks come first, and then the more stable.
    """

    def holds_communities(rung: int) -> bool:
        is_split = any(labels.any() for labels in ladder.partitions(rung))
        is_split &= rung >= LOWEST_SIGNED_RUNG or not ladder.objective.is_signed
        return (is_split or rung >= 0) and not is_dust(ladder, FINEST_SHARE)[
            ladder.rungs.index(rung), 0
        ]

    for step in -1, 1:
        walk(ladder, step, holds_communities)
    rungs = [rung for rung in ladder.rungs if holds_communities(rung)]
    ladder.fit(rungs, REPLICATES)
    if not rungs:
        return []
    smoothed = dict(zip(ladder.rungs, smoothed_stability(ladder)[:, 0], strict=True))
    stable = [rung for rung in rungs if ladder.stability(rung)[0] >= STABILITY_FLOOR]
    is_peak = {
        rung: smoothed[rung] >= max(smoothed.get(rung + step, 1) for step in (-1, 1))
        for rung in stable
    }
    return sorted(is_peak.items(), key=lambda item: (not item[1], -smoothed[item[0]]))


def _insert(scales: list[_Scale], ladder: Ladder, rung: int, ratio: float) -> None:
    """Add a scale near the rung between its neighbours, unless it is too like one of them."""
    place = sum(scale.resolution >= resolution_at(rung) for scale in scales)
    finer = scales[place - 1] if place else _Scale(singletons(len(ladder.pieces)), np.inf, 1.0)
    coarser = scales[place]

    def stands_apart(count: float) -> bool:
        return ratio * _count(coarser.labels) <= count <= _count(finer.labels) / ratio

    typical = float(np.median([_count(labels) for labels in ladder.partitions(rung)]))
    if not stands_apart(typical) or ladder.run.monitor.timed_out:
        return
    search = Search(Problem(_between(ladder.objective, finer.labels, coarser.labels)), ladder.run)
    nearby = [resolution_at(rung + step) for step in NEARBY_STEPS]
    fits = {
        x: search.scaled(x).from_scratch()
        for x in nearby
        if coarser.resolution < x < finer.resolution
    }
    counts = {x: _count(labels.take(finer.labels)) for x, labels in fits.items()}
    # Resampling blurs a narrow scale, which the graph itself still shows as a plateau of the count.
    plateaus = Counter(filter(stands_apart, counts.values()))
    if not plateaus:
        return
    resolution = max(counts, key=lambda x: plateaus[counts[x]])
    search, objective = search.scaled(resolution), search.objective
    generations = plan_generations(len(objective), objective.size)
    merged = search.refine([fits[resolution], search.from_scratch()], generations)[0]
    labels = components(objective.links, merged).take(finer.labels)
    if stands_apart(_count(labels)) and count_of(coarser.labels) < count_of(labels) < len(merged):
        stability = ladder.stability(
            min(ladder.rungs, key=lambda r: abs(resolution_at(r) - resolution))
        )
        scales.insert(place, _Scale(labels, resolution, max(float(stability[0]), 0.0)))


def _count(labels: Labels) -> int:
    return substantial_count(np.bincount(labels).astype(np.float64), count_of(labels))


def _between(objective: Objective, finer: Labels, coarser: Labels) -> Objective:
    """The objective on the communities of `finer`, less the links between those of `coarser`."""
    merged = aggregate(objective, finer, count_of(finer))
    homes, links = lift(coarser, finer, len(merged)), merged.links.tocoo()
    is_inside = homes[links.row] == homes[links.col]
    ends = links.row[is_inside], links.col[is_inside]
    kept = sparse.csr_array((links.data[is_inside], ends), shape=links.shape)
    return replace(merged, indptr=kept.indptr, indices=kept.indices, data=kept.data)
