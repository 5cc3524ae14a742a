"""A fit as the caller sees it, with its model, bound and embedding."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats
from nx_planted._core.labels import lift, overlay, singletons
from nx_planted._core.report import SolverReport, Status
from nx_planted._fit.call import Fit, PartFit
from nx_planted._inputs.nodes import as_given, as_mapping, given_places
from nx_planted._inputs.partitions import as_sets, largest_first
from nx_planted._problem.null_models import MAX_RESOLUTION, penalty_of, piece_weights
from nx_planted._search.dendrogram import nested_parts
from nx_planted.results import Clustering

# A sparse embedding is handed out as an ordinary array up to this many numbers.
DENSE_EMBEDDING = 20_000_000


def as_clustering(fit: Fit) -> Clustering:
    """The answer with its bound. A graph's value is its parts', weighed by their shares."""
    value = gap = miss_chance = 0.0
    for fitted in fit.parts:
        attained, bound = fitted.solution.record.value, fitted.solution.bound
        value += fitted.part.share * attained
        gap += fitted.part.share * bound.gap(attained)
        miss_chance += bound.miss_chance
    models = [fitted.model for fitted in fit.parts]
    penalties = [penalty_of(x.part.network, x.model.resolution, x.part.pieces) for x in fit.parts]
    # The kind of penalty means nothing where the penalty is zero.
    kinds = {bool(x) for model in models for x in model.degree_corrected[model.resolution > 0]}
    is_one_piece = len(models) == len(models[0].resolution) == 1
    return Clustering(
        communities=fit.communities(),
        labels=as_mapping(fit.labels.tolist(), fit.network.nodes),
        classes=_classes(fit),
        objective=value,
        initial_objective=_initial_objective(fit),
        upper_bound=value + gap,
        miss_chance=miss_chance,
        penalty=_by_node(fit, penalties) if kinds and not is_one_piece else float(penalties[0][0]),
        degree_corrected=(
            _by_node(fit, [model.degree_corrected for model in models])
            if len(kinds) > 1
            else next(iter(kinds), bool(models[0].degree_corrected[0]))
        ),
        k=(
            _by_node(fit, [np.full(len(model.resolution), model.k) for model in models])
            if any(model.k for model in models) and not is_one_piece
            else models[0].k
        ),
        resolution=whole_graph_resolution(leading_part(fit)),
        embedding=_embedding(fit),
        solver=_report(fit),
        _found_no_structure=not (kinds or fit.monitor.timed_out)
        and all(x.selection for x in fit.parts),
        _isolated=_count_isolated(fit),
    )


def as_dendrogram(fit: Fit) -> Iterator[list[set]]:
    """Nested partitions of rising value that end with the answer, for a graph fitted whole."""
    solution = fit.parts[0].solution
    levels = nested_parts(solution.record.problem.objective, solution.labels, solution.run.rng)
    return (as_sets(largest_first(labels), fit.network.nodes) for labels in levels)


def leading_part(fit: Fit) -> PartFit:
    """The part with the largest component among those with any structure."""
    return next((x for x in fit.parts if x.model.resolution.any()), fit.parts[0])


def whole_graph_resolution(fitted: PartFit) -> float:
    """The resolution that puts the penalty of the part's largest split piece on the whole graph."""
    part, resolutions = fitted.part, fitted.model.resolution
    piece = (np.bincount(part.pieces, minlength=1) * (resolutions > 0)).argmax()
    weights = piece_weights(part.network, part.pieces)
    share = float(part.share * weights[piece] / weights.sum()) if weights[piece] else 1.0
    return min(float(resolutions[piece]) / max(share, 1e-200), MAX_RESOLUTION)


def _initial_objective(fit: Fit) -> float | None:
    """The value of `initial`, in which each piece with a model of its own is judged alone."""
    if fit.initial is None:
        return None
    value = 0.0
    for fitted in fit.parts:
        labels = overlay([fit.initial[fitted.part.nodes], fitted.part.pieces])[0]
        objective = fitted.solution.record.problem.objective
        if fitted.rules:
            labels = lift(labels, fitted.rules.groups, len(objective))
        value += fitted.part.share * objective.value(labels)
    return value


def _count_isolated(fit: Fit) -> int:
    """The number of communities that are a single node without neighbours."""
    is_alone = np.bincount(fit.labels)[fit.labels] == 1
    return int((is_alone & (np.diff(fit.network.links.indptr) == 0)).sum())


def _classes(fit: Fit) -> dict[Hashable, Hashable | None]:
    """For each node the class of `fixed` in its community. Under rules there is only one part."""
    rules, labels = fit.parts[0].rules, fit.parts[0].solution.labels
    if not rules:
        return dict.fromkeys(as_given(fit.network.nodes))
    held = {int(labels[group]): name for group, name in rules.classes.items()}
    return as_mapping(map(held.get, labels[rules.groups].tolist()), fit.network.nodes)


def _by_node(fit: Fit, values: list[np.ndarray]) -> dict[Any, Any]:
    """For each node the value of its piece, from an array for each part."""
    spread = np.empty(len(fit.network), object)
    for fitted, own in zip(fit.parts, values, strict=True):
        spread[fitted.part.nodes] = own.astype(object)[fitted.part.pieces]
    return as_mapping(spread.tolist(), fit.network.nodes)


def _embedding(fit: Fit) -> Floats | sparse.csr_array:
    blocks = [fitted.spread(fitted.solution.embedding()) for fitted in fit.parts]
    rows = blocks[0]
    if len(blocks) > 1:  # each part gets columns of its own
        ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
        shifted = [_shifted(block, end, ends[-1]) for block, end in zip(blocks, ends, strict=True)]
        places = np.argsort(np.concatenate([fitted.part.nodes for fitted in fit.parts]))
        rows = sparse.vstack(shifted, format="csr")[places]
    rows = rows[given_places(fit.network.nodes)]
    if isinstance(rows, sparse.csr_array) and np.prod(rows.shape) <= DENSE_EMBEDDING:
        return rows.toarray()
    return rows


def _shifted(block: Floats | sparse.csr_array, end: int, width: int) -> sparse.csr_array:
    """The rows in a matrix of this `width`, with their last column just before `end`."""
    n, own = block.shape
    if isinstance(block, np.ndarray):  # SciPy's own conversion takes several times the memory
        entries = block.ravel(), np.tile(singletons(own), n), own * np.arange(n + 1)
    else:
        entries = block.data, block.indices, block.indptr
    return sparse.csr_array((entries[0], entries[1] + (end - own), entries[2]), shape=(n, width))


def _report(fit: Fit) -> SolverReport:
    """The report of the first part that a solver had to work on."""
    reports = [fitted.solution.relaxed.report for fitted in fit.parts]
    report = next((x for x in reports if x.status is not Status.CERTIFIED), reports[0])
    status = Status.TIME_LIMIT if fit.monitor.timed_out else report.status
    return replace(report, status=status, seconds=fit.monitor.seconds)
