"""The entries of a NetworkX graph."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from operator import itemgetter, methodcaller

import networkx as nx
import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Integers
from nx_planted._core.errors import warn
from nx_planted._core.labels import lift, singletons
from nx_planted._inputs.matrices import canonical, check_entries, symmetric_part
from nx_planted._inputs.nodes import SortedNodes
from nx_planted._inputs.weights import as_floats, edge_finder, normalize

_values = methodcaller("values")


def read_graph(
    G: nx.Graph, weight: Hashable | None, allow_signed: bool
) -> tuple[Sequence[Hashable], sparse.csr_array, float]:
    """The nodes, the adjacency matrix, and the unit of its entries."""
    # Every pass over the edges runs inside C iterators: this is most of a call's Python time.
    # They follow the graph's own order, in which its dicts lie in memory.
    nodes, rows = SortedNodes(G), list(map(itemgetter(1), G.adjacency()))
    is_view = bool(set(map(type, rows)) - {dict})
    if is_view:
        rows = [dict(row.items()) for row in rows]  # a view filters again on every pass
    indptr = _offsets(rows)
    places, indices = _positions(nodes, rows, indptr[-1])

    def attributes() -> Iterable[Mapping]:
        found = chain.from_iterable(map(dict.values, rows))
        return chain.from_iterable(map(_values, found)) if G.is_multigraph() else found

    if G.is_multigraph():
        starts = _offsets(list(chain.from_iterable(map(dict.values, rows))))
        indptr, indices = starts[indptr], np.repeat(indices, np.diff(starts))
    check_entries(int(indptr[-1]))
    if weight not in (None, "weight") and len(indices):
        _warn_if_absent(weight, attributes)
    edge_at = edge_finder(nodes.as_given, nodes, indptr, indices)
    if weight is not None and any(attributes()):
        data = as_floats([edge.get(weight, 1) for edge in attributes()], edge_at)
    else:
        data = np.ones(len(indices))
    unit = normalize(data, edge_at, allow_signed)
    adjacency = sparse.csr_array(
        (data, indices, indptr.astype(np.int32)), shape=(len(nodes), len(nodes))
    )
    if (np.diff(places) < 0).any():
        adjacency = adjacency[lift(singletons(len(nodes)), places, len(nodes))]
    if is_view and not G.is_directed():
        adjacency = symmetric_part(adjacency)  # a view of arcs can weigh an edge from both ends
    elif not G.is_directed():
        adjacency = adjacency.T.tocsr()  # the same matrix, its rows sorted in linear time
    return nodes, canonical(adjacency), unit


def _warn_if_absent(weight: Hashable, attributes: Callable[[], Iterable[Mapping]]) -> None:
    if not any(weight in edge for edge in attributes()):
        present = ", ".join(map(repr, dict.fromkeys(chain.from_iterable(attributes()))))
        warn(
            f"no edge has the attribute {weight!r}, so every edge counts as 1; "
            f"the edges have {present or 'no attributes':.200}"
        )


def _offsets(rows: Sequence[Collection]) -> Integers:
    return np.fromiter(chain([0], map(len, rows)), np.int64, len(rows) + 1).cumsum()


def _positions(nodes: SortedNodes, rows: list, count: int) -> tuple[Integers, Integers]:
    """The index in the sorted `nodes` of each node as it was given, and of each neighbour."""
    n, wanted = len(nodes), chain.from_iterable([nodes.as_given, *rows])
    if set(map(type, nodes.as_given)) == {int} and 0 <= nodes[0] <= nodes[-1] < 16 * n:
        names = np.fromiter(wanted, np.int64, n + count)
        is_node = np.zeros(nodes[-1] + 1, np.bool_)
        is_node[names[:n]] = True
        found = (is_node.cumsum(dtype=np.int32) - 1).take(names)
    else:
        position = dict(zip(nodes, range(n), strict=True))
        found = np.fromiter(map(position.__getitem__, wanted), np.int32, n + count)
    return found[:n], found[n:]
