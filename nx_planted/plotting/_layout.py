"""Places for communities, as discs that do not overlap, and for their nodes inside them.

A point is a complex number, and the unit of length is the radius of one node's share of a disc.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nx_planted._core.arrays import Floats, Integers, Labels

Points = NDArray[np.complexfloating[Any, Any]]

# The largest discs are placed by their links, at a cost that is cubic in their number.
MAX_LINKED_DISCS = 150

# A disc tries this many places around each earlier one.
DIRECTIONS = 18

# The middle draws a disc this much, and all its neighbours together 1: the picture stays round.
CENTRE_ATTRACTION = 0.6

# Nodes move towards their neighbours this many times. A neighbour in another disc counts this
# little, since it is far away and would otherwise drown the community's own shape.
ROUNDS = 60
OUTER_ATTRACTION = 0.03

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def place_discs(radii: Floats, ties: sparse.csr_array) -> Points:
    """Centres for discs, near those to which they have strong `ties`. None may be negative."""
    order = np.argsort(-radii, kind="stable")
    large, small = order[:MAX_LINKED_DISCS], order[MAX_LINKED_DISCS:]
    centres = np.zeros(len(radii), complex)
    centres[large] = _pack(radii[large], ties[large][:, large].toarray())
    centres[small] = _rings(radii[small], float((abs(centres) + radii)[large].max(initial=0)))
    return centres


def _pack(radii: Floats, ties: Floats) -> Points:
    """Put each disc against an earlier one, at the free place that is nearest to its neighbours."""
    centres = np.zeros(len(radii), complex)
    directions = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    for disc in range(1, len(radii)):
        placed, least_distances = centres[:disc], radii[:disc] + radii[disc]
        places = (placed[:, None] + least_distances[:, None] * directions).ravel()
        distances = abs(places[:, None] - placed)
        is_free = (distances >= least_distances * (1 - 1e-9)).all(axis=1)
        shares = ties[disc, :disc] / (ties[disc, :disc].sum() or 1)
        middle = np.average(placed, weights=radii[:disc] ** 2)
        costs = distances[is_free] @ shares + CENTRE_ATTRACTION * abs(places[is_free] - middle)
        centres[disc] = places[is_free][costs.argmin()]
    return centres - np.average(centres, weights=radii**2) if len(radii) else centres


def _rings(radii: Floats, inner_radius: float) -> Points:
    """Centres for discs of falling radius, in rings around a circle."""
    centres, first = np.zeros(len(radii), complex), 0
    while first < len(radii):
        ring_radius = inner_radius + radii[first]
        angles = 2 * np.arcsin(radii[first:] / ring_radius)
        count = int(np.searchsorted(angles.cumsum(), 2 * np.pi))
        angles = angles[:count] * (2 * np.pi / angles[:count].sum())
        centres[first : first + count] = ring_radius * np.exp(1j * (angles.cumsum() - angles / 2))
        inner_radius, first = ring_radius + radii[first], first + count
    return centres


def place_nodes(links: sparse.csr_array, discs: Labels, centres: Points) -> Points:
    """Spread each disc's nodes evenly over it, near their neighbours. No link may be negative.

    The places are fixed, like a sunflower's seeds. Each round moves every node towards its
    neighbours, and then deals the places out again so that the nodes keep their arrangement.
    """
    sizes = np.bincount(discs)
    ranks = _ranks(np.arange(len(discs)), discs)
    seeds = np.sqrt(ranks + 0.5) * np.exp(1j * GOLDEN_ANGLE * ranks) * (sizes[discs] > 1)
    places = points = centres[discs] + seeds

    attraction = links.tocoo(copy=True)
    attraction.data[discs[attraction.row] != discs[attraction.col]] *= OUTER_ATTRACTION
    degrees = np.bincount(attraction.row, attraction.data, len(discs))
    attraction.data /= np.maximum(degrees[attraction.row], np.finfo(float).tiny)
    for remaining in reversed(range(ROUNDS)):
        wanted, points = points, np.empty_like(places)
        for _ in range(1 + remaining // 2):  # long moves first, which undo folds
            wanted = (wanted + attraction @ wanted) / 2
        turn = np.exp(1j * GOLDEN_ANGLE * remaining)  # so that no direction is special
        points[_reading_order(wanted * turn, discs)] = places[_reading_order(places * turn, discs)]
    return points


def _reading_order(points: Points, discs: Labels) -> Integers:
    """The points by disc, in each disc by columns of equal count, and in each column upwards."""
    per_column = np.ceil(np.sqrt(np.bincount(discs)))[discs]
    return np.lexsort((points.imag, _ranks(points.real, discs) // per_column, discs))


def _ranks(values: Floats | Integers, discs: Labels) -> Integers:
    """Each value's rank among those of its own disc."""
    sizes = np.bincount(discs)
    return np.argsort(np.lexsort((values, discs))) - (sizes.cumsum() - sizes)[discs]
