"""Cutting a graph of several components into parts that are fitted apart."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Integers, Labels
from nx_planted._core.labels import members_of, renumber
from nx_planted._inputs.network import Network
from nx_planted._inputs.weights import drop_last_bits


@dataclass(frozen=True)
class Part:
    """Whole components: their sorted `nodes`, their own graph, and its `share` of the weight.

    `pieces` numbers the components from 0, and `components` gives their numbers in the whole graph.
    """

    nodes: Integers
    network: Network
    share: float
    pieces: Labels
    components: Integers

    @classmethod
    def whole(cls, network: Network) -> "Part":
        """The graph as a single piece, whether it is connected or not."""
        n = len(network)
        return cls(np.arange(n), network, 1.0, np.zeros(n, np.int32), np.zeros(1, np.int32))


def split_into_parts(network: Network, components: Labels, is_apart: Flags) -> list[Part]:
    """A part for each component that `is_apart` and one for all the others, largest first."""
    if len(is_apart) <= 1:
        return [Part.whole(network)]
    groups = renumber(np.where(is_apart, 1 + np.arange(len(is_apart)), 0))[0].take(components)
    total, places = network.magnitudes.data.sum() or 1.0, np.empty(len(network), np.int32)
    parts = []
    for nodes in members_of(groups):
        places[nodes] = np.arange(len(nodes))
        rows = network.adjacency[nodes]
        heaviest = float(np.abs(rows.data).max(initial=0)) or 1.0
        entries = drop_last_bits(rows.data / heaviest), places.take(rows.indices), rows.indptr
        adjacency = sparse.csr_array(entries, shape=(len(nodes), len(nodes)))
        is_top = None if network.is_top is None else network.is_top[nodes]
        unit = network.unit * heaviest
        own = Network(range(len(nodes)), adjacency, unit, network.directed, is_top)
        numbers, pieces = np.unique(components[nodes], return_inverse=True)
        share = float(np.abs(rows.data).sum() / total)
        parts.append(Part(nodes, own, share, pieces.astype(np.int32), numbers))
    return sorted(parts, key=lambda part: -int(np.bincount(part.pieces).max()))
