"""The objective of a graph under each null model, and the two scales of its penalty."""

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._inputs.network import Network
from nx_planted._inputs.weights import drop_last_bits
from nx_planted._problem.objective import Objective

# Far beyond where every node is alone, and far below where squared costs overflow.
MAX_RESOLUTION = 1e100

# A link keeps at least this size, so that it never underflows to none.
LEAST_LINK = 1e-100


def make_objective(
    network: Network,
    resolution: Floats | float,
    degree_corrected: Flags | bool,
    pieces: Labels | None = None,
) -> Objective:
    """The objective whose penalty, summed over all pairs, is `resolution` times the edges' weight.

    With degree correction it is modularity: Barber's on a bipartite graph, and on a signed one that
    of Gomez, Jensen and Arenas. Without, the talk's lambda is `resolution` times the density.
    If the graph is cut into `pieces` that no edge joins, each has the objective that it would have
    alone, times its share of the weight, and the other arguments may differ by piece.
    """
    adjacency, links = network.adjacency, network.links
    pieces = np.zeros(len(network), np.int32) if pieces is None else pieces
    total = float(network.magnitudes.data.sum()) or 1.0
    scales = drop_last_bits(np.asarray(resolution)) / total

    def degree_weights(part: sparse.csr_array) -> Floats:
        outgoing = part.sum(axis=1)
        strengths = outgoing, part.sum(axis=0) if network.directed else outgoing
        penalties = degree_corrected * scales * np.bincount(pieces, outgoing, 1)
        return _weights(network, strengths, pieces, penalties)

    weights: Floats = np.zeros((len(network), 2))
    if np.any(degree_corrected) and network.is_signed:
        weights = degree_weights(adjacency.maximum(0)) + 1j * degree_weights(-adjacency.minimum(0))
        weights = weights if weights.imag.any() else weights.real.copy()
    elif np.any(degree_corrected):
        weights = degree_weights(adjacency)
    if not np.all(degree_corrected):
        penalties = np.logical_not(degree_corrected) * scales * piece_weights(network, pieces)
        weights += _weights(network, (np.ones(len(network)),) * 2, pieces, penalties)
    data = kept_from_zero(links.data / total, links.data)
    return Objective(links.indptr, links.indices, data, weights, float(network.loops.sum()) / total)


def kept_from_zero(values: Floats, signs: Floats) -> Floats:
    """The values, changed in place to be at least `LEAST_LINK` in size, with these signs."""
    if values.min(initial=1) >= LEAST_LINK:
        return values
    np.abs(values, out=values)
    return np.copysign(np.maximum(values, LEAST_LINK, out=values), signs, out=values)


def _weights(
    network: Network, strengths: tuple[Floats, Floats], pieces: Labels, penalties: Floats
) -> Floats:
    """Each node's share of its piece's `strengths`, times the root of half the piece's penalty."""
    if network.is_top is not None:  # every expected edge points from the top side to the other
        strengths = strengths[0] * network.is_top, strengths[1] * ~network.is_top
    roots, columns = np.sqrt(penalties / 2), []
    for strength in strengths:
        sums = np.bincount(pieces, strength, 1)
        columns.append(strength * (roots / np.maximum(sums, LEAST_LINK**2))[pieces])
    return np.column_stack(columns)


def piece_weights(network: Network, pieces: Labels) -> Floats:
    """The sum of each piece's adjacency matrix, without its signs."""
    return np.bincount(pieces, network.magnitudes.sum(axis=1), 1)


def resolution_of(network: Network, penalty: Floats, pieces: Labels) -> Floats:
    """Each piece's penalty, in multiples of its density."""
    density = _densities(network, pieces)
    with np.errstate(over="ignore"):
        resolution = np.divide(penalty / network.unit, density, where=density > 0, out=0 * density)
    if resolution.max() > MAX_RESOLUTION:
        raise InvalidInputError(
            f"penalty must be at most {MAX_RESOLUTION:.0e} times the density, "
            f"got {float(penalty[resolution.argmax()])!r}"
        )
    return resolution


def penalty_of(network: Network, resolution: Floats, pieces: Labels) -> Floats:
    """The inverse of `resolution_of`, in the caller's unit."""
    with np.errstate(over="ignore"):
        return resolution * _densities(network, pieces) * network.unit


def _densities(network: Network, pieces: Labels) -> Floats:
    """Each piece's weight for each pair of nodes that the null model can join."""
    return piece_weights(network, pieces) / np.maximum(null_pairs(network, pieces), 1)


def null_pairs(network: Network, pieces: Labels) -> Floats:
    """The number of ordered pairs in each piece that the null model can join."""
    sizes = np.bincount(pieces, minlength=1).astype(np.float64)
    if network.is_top is None:
        return sizes**2
    tops = np.bincount(pieces, network.is_top, 1)
    return 2 * tops * (sizes - tops)
