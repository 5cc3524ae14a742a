"""From whatever the caller holds to nodes and a CSR matrix."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import networkx as nx
import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Flags, Floats, Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import components
from nx_planted._inputs.graphs import read_graph
from nx_planted._inputs.matrices import canonical, symmetric_part
from nx_planted._inputs.nodes import Positions
from nx_planted._inputs.tables import DataFrame, Table, read_table
from nx_planted._inputs.weights import edge_finder

Graph: TypeAlias = nx.Graph | Table


@dataclass(frozen=True)
class Network:
    """A checked graph.

    `nodes` are sorted if they can be, so that the order of insertion decides nothing.
    `adjacency` is canonical CSR without zeros, in multiples of `unit`, the heaviest edge.
    An undirected loop stands twice on its diagonal, as it does in a degree.
    `is_top` marks one side of a graph that the caller has declared bipartite, which is undirected.
    """

    nodes: Sequence[Hashable]
    adjacency: sparse.csr_array
    unit: float
    directed: bool
    is_top: Flags | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the weights differ."""
        return bool(self.adjacency.nnz and np.ptp(self.adjacency.data))

    @cached_property
    def is_signed(self) -> bool:
        """Whether any weight is negative."""
        return bool(self.adjacency.data.min(initial=0) < 0)

    @cached_property
    def magnitudes(self) -> sparse.csr_array:
        """`adjacency` without its signs."""
        return abs(self.adjacency) if self.is_signed else self.adjacency

    @cached_property
    def links(self) -> sparse.csr_array:
        """The symmetric part of `adjacency`, without loops."""
        links = symmetric_part(self.adjacency) if self.directed else self.adjacency
        return canonical(links - sparse.diags_array(self.loops) if self.loops.any() else links)

    @cached_property
    def loops(self) -> Floats:
        """The diagonal of `adjacency`."""
        return self.adjacency.diagonal()

    @cached_property
    def components(self) -> Labels:
        """The weakly connected components. Opposite arcs join their ends even if they cancel."""
        can_cancel = self.directed and self.is_signed
        return components(self.magnitudes + self.magnitudes.T if can_cancel else self.links)


def read_network(
    G: Graph,
    weight: Hashable | None,
    *,
    allow_directed: bool = False,
    allow_signed: bool = False,
    top_nodes: Iterable[Hashable] | None = None,
) -> Network:
    """Check and convert `G`, which is neither changed nor kept."""
    if callable(weight):
        raise TypeError(f"weight must name an edge attribute or be None, got {weight!r}")
    if isinstance(G, nx.Graph):
        nodes, adjacency, unit = read_graph(G, weight, allow_signed)
        directed = G.is_directed()
    elif sparse.issparse(G) or isinstance(G, np.ndarray | DataFrame):
        nodes, adjacency, unit, directed = read_table(G, weight, allow_signed)
    else:
        raise TypeError(
            "G must be a NetworkX graph, a NumPy or SciPy sparse array, or a pandas DataFrame, "
            f"got {type(G).__name__}"
        )
    if directed and not allow_directed:
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    network = Network(nodes, adjacency, unit, directed)
    if not directed and network.loops.any():
        doubled = canonical(adjacency + sparse.diags_array(network.loops))
        network = replace(network, adjacency=doubled)
    return network if top_nodes is None else _with_sides(network, top_nodes)


def _with_sides(network: Network, top_nodes: Iterable[Hashable]) -> Network:
    """The bipartite graph. Arcs count as edges, whichever way they point."""
    nodes, adjacency = network.nodes, network.adjacency
    is_top = np.zeros(len(nodes), np.bool_)
    is_top[Positions(nodes).of("top_nodes", top_nodes)] = True
    is_within = is_top.repeat(np.diff(adjacency.indptr)) == is_top.take(adjacency.indices)
    if is_within.any():
        entry = int(is_within.argmax())
        edge = edge_finder(nodes, nodes, adjacency.indptr, adjacency.indices)(entry)
        ends = "both of its ends" if is_top[adjacency.indices[entry]] else "neither of its ends"
        raise InvalidInputError(f"G is not bipartite: edge {edge!r} has {ends} in top_nodes")
    if network.directed:
        adjacency = canonical(adjacency + adjacency.T)
    return replace(network, adjacency=adjacency, directed=False, is_top=is_top)
