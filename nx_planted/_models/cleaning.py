"""The graph on which a model is chosen: without loops, outlying weights or a heavy tail."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of
from nx_planted._core.run import Run
from nx_planted._inputs.network import Network
from nx_planted._inputs.weights import drop_last_bits
from nx_planted._models.agreement import adjusted_rand
from nx_planted._models.model import Model
from nx_planted._problem.null_models import MAX_RESOLUTION, make_objective
from nx_planted._problem.problem import Problem
from nx_planted._search.search import Search

# Weights are outliers if they are few, one for so many nodes, and this many times all the others.
NODES_PER_OUTLIER = 10
OUTLIER_GAP = 8.0

# Single edges pass for communities if the standard deviation of the weights' logarithms is above
# the first number, and a typical node's heaviest edge has the second as its share of the strength.
WIDEST_SPREAD, DOMINANT_SHARE = 0.9, 0.12

# A model is carried over at these multiples of its penalty. A later one must agree so much better.
CARRY_FACTORS = 1, 2**0.5, 2**-0.5, 2, 0.5
CARRY_MARGIN = 0.02

# An adjusted Rand index at which no other candidate is tried.
CLOSE_ENOUGH = 0.95


def cleaned(network: Network) -> Network:
    """The graph on which to choose. One that needs no cleaning is returned as it is."""
    return _tempered(_trimmed(network))


def _tempered(network: Network) -> Network:
    """Raise widely spread weights to a power below 1, which keeps a product of strengths one."""
    spread = float(np.log(network.magnitudes.data).std()) if network.is_weighted else 0.0
    if spread <= WIDEST_SPREAD:
        return network
    links = abs(network.links) if network.is_signed else network.links
    strengths = links.sum(axis=1)
    heaviest_shares = links.max(axis=1).toarray()[strengths > 0] / strengths[strengths > 0]
    if np.median(heaviest_shares) < DOMINANT_SHARE:
        return network
    adjacency = network.adjacency.copy()
    adjacency.data = np.copysign(
        drop_last_bits(network.magnitudes.data ** (WIDEST_SPREAD / spread)), adjacency.data
    )
    return replace(network, adjacency=adjacency)


def _trimmed(network: Network) -> Network:
    """The graph without loops, its outliers lowered to the next weight."""
    adjacency = network.adjacency
    if network.loops.any():
        adjacency = adjacency.copy()
        adjacency.data[adjacency.tocoo().row == adjacency.indices] = 0
        adjacency.eliminate_zeros()
    weights = np.abs(adjacency.data) if network.is_signed else adjacency.data
    few = min(2 * max(len(network) // NODES_PER_OUTLIER, 1), len(weights) // 4)
    if few and weights.max() > OUTLIER_GAP * weights.min():
        heaviest = np.sort(np.partition(weights, -few - 1)[-few - 1 :])
        gaps = np.flatnonzero(heaviest[1:] > OUTLIER_GAP * heaviest[:-1])
        if len(gaps):
            adjacency = adjacency.copy()
            adjacency.data = adjacency.data.clip(-heaviest[gaps[0]], heaviest[gaps[0]])
    return network if adjacency is network.adjacency else replace(network, adjacency=adjacency)


def carry_over(
    model: Model, clean: Network, given: Network, kinds: Sequence[bool], run: Run
) -> Model:
    """The model for the `given` graph that best keeps the communities of the `clean` one's.

    Loops and heavy edges add to the degrees. So the same penalty needs another resolution,
    another of the `kinds` of penalty may serve better, and heavy pairs that would split off may
    have to be kept in by fixing the number of communities.
    """
    pieces, has_structure = model.pieces, model.resolution > 0
    if not has_structure.any():
        return model

    def solved(candidate: Model, network: Network) -> Model:
        search = Search(Problem(candidate.objective(network), candidate.k), run)
        return replace(candidate, fit=search.from_finer())

    target, trimmed = solved(model, clean).fit, _trimmed(given)
    counts = [model.k] if model.k or len(has_structure) > 1 else [None, count_of(target)]
    kinds = sorted(kinds, key=lambda kind: kind not in model.degree_corrected)
    ratios = {
        x: _typical_penalty(trimmed, x, pieces) / _typical_penalty(given, x, pieces) for x in kinds
    }
    best, closest = model, np.full(len(has_structure), -np.inf)
    for k, kind, factor in itertools.product(counts, kinds, CARRY_FACTORS):
        resolution = np.minimum(model.resolution * ratios[kind] * factor, MAX_RESOLUTION)
        candidate = solved(Model.of(pieces, resolution, kind, k), given)
        agreement = adjusted_rand(candidate.fit, target, pieces)
        is_closer = has_structure & (agreement > closest + CARRY_MARGIN)
        best, closest = best.where(is_closer, candidate), np.where(is_closer, agreement, closest)
        if (closest[has_structure] > CLOSE_ENOUGH).all() or run.monitor.timed_out:
            break
    return best


def _typical_penalty(network: Network, degree_corrected: bool, pieces: Labels) -> Floats:
    """The geometric mean of each piece's penalties at resolution 1, in the unit of the weights."""
    shares = np.abs(make_objective(network, 1, degree_corrected, pieces).weights).sum(axis=1)
    logs = np.bincount(pieces, np.log(np.maximum(shares, 1e-100))) / np.bincount(pieces)
    return np.exp(2 * logs) * network.magnitudes.data.sum()
