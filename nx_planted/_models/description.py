"""Description length: how many nats a partition saves in writing down the graph.

A code states the partition, the degrees if the model corrects for them, the edges with one
density inside communities and one between, and the grades of the weights. Each piece of the
graph is coded on its own, so every length here is an array with an entry for each piece.
In a bipartite graph only the pairs across the sides can have an edge. A signed graph is two
graphs on the same nodes, the negative one being sparser inside the communities than between.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, xlogy

from nx_planted._core.arrays import Flags, Floats, Integers, Labels
from nx_planted._core.labels import count_of, lift
from nx_planted._models.edges import Edges


@dataclass(frozen=True)
class _Partition:
    """A partition's communities, with their sizes and pieces, and which edges lie inside them."""

    labels: Labels
    sizes: Integers
    pieces: Labels
    is_inside: Flags
    edges_inside: Floats
    own_edges: Floats

    def by_piece(self, values: np.ndarray | None) -> np.ndarray:
        """Add up a value of each community; None counts them."""
        return np.bincount(self.pieces, values)


class Description:
    """The codes of one graph. No edge, and no community asked about, may span two `pieces`."""

    def __init__(self, edges: Edges, pieces: Labels, is_top: Flags | None = None) -> None:
        self._edges, self.pieces, self._count = edges, pieces, count_of(pieces)
        self._is_top, self._edge_pieces = is_top, pieces[edges.first]
        self._n = np.bincount(pieces).astype(np.float64)
        self._m = self._by_piece(None).astype(np.float64)
        self._pairs = self._count_pairs(pieces)
        # A stub can meet any other, or in a bipartite graph any of those of the other side.
        self._stubs_met = 2 * self._m if is_top is None else self._m
        ends = edges.degrees[edges.first] * edges.degrees[edges.second]
        self._expected_copies = ends / self._stubs_met[self._edge_pieces]
        self._multigraph_length = self._degree_length() + self._wiring_length()
        # The two codes without communities.
        self._plain_null = _log_choose(self._pairs, self._m)
        self._corrected_null = self._multigraph_length - self._simple_savings(self._expected_copies)

    def savings(self, labels: Labels, degree_corrected: bool) -> Floats:
        """The nats saved against the shorter code without communities: a log Bayes factor."""
        split = self._split(labels)
        edge_length = self._corrected_length if degree_corrected else self._plain_length
        length = self._partition_length(split) + edge_length(split) - self._weight_savings(split)
        saved = np.minimum(self._plain_null, self._corrected_null) - length
        return np.where(split.by_piece(None) > 1, saved, 0.0)

    def layer_savings(self, labels: Labels, sign: int) -> Floats:
        """What known communities save on these edges, if those are all that have this sign."""
        split = self._split(labels)
        counts, densities = self._densities(split)
        is_as_signed = sign * (densities[:, 1] - densities[:, 0]) > 0
        # Poisson's likelihood alone: a pair with one sign lacks the other, which would count twice.
        gain = is_as_signed * xlogy(counts, densities).sum(axis=1) - np.log1p(self._m) / 2
        return gain + self._weight_savings(split)

    def label_length(self, labels: Labels) -> Floats:
        """The nats that state the partition, which are 0 for a piece that it does not split."""
        return self._partition_length(self._split(labels))

    def _split(self, labels: Labels) -> _Partition:
        is_inside = labels.take(self._edges.first) == labels.take(self._edges.second)
        pieces = lift(self.pieces, labels, count_of(labels))
        own_edges = np.bincount(labels.take(self._edges.first), is_inside, len(pieces))
        sizes, edges_inside = np.bincount(labels), np.bincount(pieces, own_edges)
        return _Partition(labels, sizes, pieces, is_inside, edges_inside, own_edges)

    def _count_pairs(self, labels: Labels) -> Floats:
        """The pairs in each set of nodes that can have an edge."""
        sizes = np.bincount(labels)
        if self._is_top is None:
            return sizes * (sizes - 1.0) / 2
        tops = np.bincount(labels, self._is_top)
        return tops * (sizes - tops)

    def _by_piece(self, values: np.ndarray | None) -> np.ndarray:
        """Add up a value of each edge; None counts them."""
        return np.bincount(self._edge_pieces, values, self._count)

    def _partition_length(self, split: _Partition) -> Floats:
        """The number of communities, then their sizes, then their members."""
        k = split.by_piece(None)
        count = np.log(np.maximum(k * (k - 1), 1))
        sizes = _log_choose(self._n - 1, k - 1)
        members = gammaln(self._n + 1) - split.by_piece(gammaln(split.sizes + 1))
        # The order of the communities is no information. Lone nodes are left out of that
        # saving, or shedding a graph's fringe would pass for structure.
        order = gammaln(split.by_piece(split.sizes > 1) + 1)
        return count + sizes + members - order

    def _plain_length(self, split: _Partition) -> Floats:
        """Which pairs have an edge, given how many do inside communities and between them.

        The count inside is stated in all, or for each community if that is shorter.
        """
        m, m_in, own_pairs = self._m, split.edges_inside, self._count_pairs(split.labels)
        pairs_in = split.by_piece(own_pairs)
        expected = m * pairs_in / np.maximum(self._pairs, 1)
        count = np.log1p(np.floor(np.minimum(m, pairs_in) - expected).clip(0))
        together = count + _log_choose(pairs_in, m_in)
        apart = split.by_piece(np.log1p(own_pairs) + _log_choose(own_pairs, split.own_edges))
        inside = np.minimum(together, apart + np.log(2))
        between = _log_choose(self._pairs - pairs_in, m - m_in)
        return np.where(m_in > expected, inside + between, self._plain_null)  # only if assortative

    def _corrected_length(self, split: _Partition) -> Floats:
        """The degrees and the edges, less what the two densities add to their likelihood."""
        counts, densities = self._densities(split)
        copies = self._expected_copies * densities.take(2 * self._edge_pieces + split.is_inside)
        gain = xlogy(counts, densities).sum(axis=1) + self._simple_savings(copies)
        wiring = np.where(densities[:, 1] > 1, self._multigraph_length - gain, self._corrected_null)
        return np.log1p(self._m) / 2 + wiring  # a fitted density costs half the log of its sample

    def _densities(self, split: _Partition) -> tuple[Floats, Floats]:
        """The edges between communities and inside, and their ratios to what the degrees give."""
        m, m_in, degrees = self._m, split.edges_inside, self._edges.degrees
        volumes = np.bincount(split.labels, degrees)
        if self._is_top is None:
            stub_pairs = volumes**2 / 2
        else:
            top_volumes = np.bincount(split.labels, degrees * self._is_top)
            stub_pairs = top_volumes * (volumes - top_volumes)
        expected = split.by_piece(stub_pairs) / np.maximum(self._stubs_met, 1)
        counts = np.column_stack([m - m_in, m_in])
        return counts, counts / np.maximum(np.column_stack([m - expected, expected]), 1e-12)

    def _simple_savings(self, expected_copies: Floats) -> Floats:
        """To second order, the nats saved by knowing that no edge is repeated."""
        return self._by_piece(np.minimum(expected_copies, 1)) / 2

    @cached_property
    def _gradings(self) -> list[Integers]:
        edges = self._edges
        return [edges.grades, edges.relative().grades] if edges.grades.any() else []

    def _weight_savings(self, split: _Partition) -> Floats | float:
        """The nats saved by coding the weights inside and between apart, less a bit to say so.

        Heavy edges between heavy nodes are no community, so it is the lesser of the savings on
        the weights themselves and on the weights relative to their ends.
        """
        if not self._gradings:
            return 0.0
        saved = [self._grade_savings(grades, split.is_inside) for grades in self._gradings]
        return np.maximum(np.min(saved, axis=0), 0) - np.log(2)

    def _grade_savings(self, grades: Integers, is_inside: Flags) -> Floats:
        shape = self._count, 2, int(grades.max()) + 1
        cells = (2 * self._edge_pieces.astype(np.int64) + is_inside) * shape[2] + grades
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return _sequence_length(counts.sum(axis=1)) - _sequence_length(counts).sum(axis=1)

    def _wiring_length(self) -> Floats:
        """The edges given the degrees: the pairings of stubs, over those that give this graph."""
        pairings = gammaln(self._stubs_met + 1)
        if self._is_top is None:
            pairings = pairings - gammaln(self._m + 1) - self._m * np.log(2)
        return pairings - np.bincount(self.pieces, gammaln(self._edges.degrees + 1))

    def _degree_length(self) -> Floats:
        """The degrees of all nodes, or of each side."""
        if self._is_top is None:
            return self._side_degree_length(slice(None))
        # Paid twice, the count's leading term alone would let communities of hubs win.
        next_term = -np.log(4 * 3**0.5 * np.maximum(self._m, 1))
        return sum(map(self._side_degree_length, (self._is_top, ~self._is_top)), 2 * next_term)

    def _side_degree_length(self, nodes: Flags | slice) -> Floats:
        """The degrees' histogram, which is a partition of their sum, and their order."""
        span, pieces = int(self._edges.degrees.max()) + 1, self.pieces[nodes]
        cells, counts = np.unique(
            pieces * np.int64(span) + self._edges.degrees[nodes], return_counts=True
        )
        order = gammaln(np.bincount(pieces, None, self._count) + 1)
        order -= np.bincount(cells // span, gammaln(counts + 1), self._count)
        return order + np.pi * np.sqrt(2 * self._stubs_met / 3)  # Hardy and Ramanujan's count


class SignedDescription:
    """The code of a signed graph, in which the edges of each sign have their own degrees."""

    def __init__(self, edges: Edges, pieces: Labels, is_top: Flags | None) -> None:
        self.pieces, layers = pieces, {sign: edges.with_sign(sign) for sign in (1, -1)}
        self._layers = {s: Description(x, pieces, is_top) for s, x in layers.items() if len(x)}

    def savings(self, labels: Labels, degree_corrected: bool) -> Floats:
        """As for a `Description`. Either kind of penalty is judged by the one code."""
        length = next(iter(self._layers.values())).label_length(labels)
        saved = sum(layer.layer_savings(labels, sign) for sign, layer in self._layers.items())
        saved = saved - length
        if 1 in self._layers:  # the positive edges alone have finer codes, for one more bit
            alone = (self._layers[1].savings(labels, kind) - np.log(2) for kind in (False, True))
            saved = np.max([saved, *alone], axis=0)
        return np.where(length > 0, saved, 0.0)


def _log_choose(total: Floats, chosen: Floats) -> Floats:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def _sequence_length(counts: Integers) -> Floats:
    """For each row of counts, the nats of a sequence with those counts, the counts included."""
    kinds = counts.shape[-1]
    return gammaln(counts.sum(axis=-1) + kinds) - gammaln(kinds) - gammaln(counts + 1).sum(axis=-1)
