"""Between the caller's partitions and arrays of labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import Any, Protocol, TypeAlias

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import renumber
from nx_planted._inputs.nodes import SortedNodes, in_order


class HasCommunities(Protocol):
    """A result such as a `Clustering`."""

    @property
    def communities(self) -> Iterable[Iterable[Hashable]]: ...


Communities: TypeAlias = Iterable[Iterable[Hashable]]
Partition: TypeAlias = Communities | HasCommunities | Mapping[Any, Hashable] | Iterable[Hashable]


def list_communities(
    name: str, partition: Partition, nodes: Sequence[Hashable] | None = None
) -> list[Iterable[Hashable]]:
    """The communities of a partition in any of its forms; those of labels in the labels' order.

    The forms are sets of nodes, an object that has them as `communities`, a mapping from node to
    label, and, if the `nodes` are known, one label for each in the graph's own order. They cannot
    be confused, since a community is always a collection and a label never is.
    """
    given: Any = getattr(partition, "communities", partition)
    if is_collection(type(given)) and getattr(given, "shape", None) != ():
        entries = list(given.values() if isinstance(given, Mapping) else given)
        are_collections = set(map(is_collection, set(map(type, entries))))
        if False not in are_collections and not (entries and isinstance(given, Mapping)):
            return entries
        if True not in are_collections:
            if hasattr(given, "keys"):  # a mapping, or a pandas Series
                return _group(name, given.keys(), entries)
            if nodes is not None and len(entries) == len(nodes) and not isinstance(given, Set):
                own_order = nodes.as_given if isinstance(nodes, SortedNodes) else nodes
                return _group(name, own_order, entries)
    array = "" if nodes is None else f", or a label for each of the {len(nodes):,} nodes of G"
    raise InvalidInputError(
        f"{name} must be an iterable of sets of nodes, a Clustering, a mapping from each node to "
        f"a label such as a number or a string{array}; got {partition!r:.80}"
    )


def is_collection(kind: type) -> bool:
    """Whether values of this type hold nodes, and are no label."""
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def _group(name: str, nodes: Iterable[Hashable], labels: list) -> list[Iterable[Hashable]]:
    members: dict[Hashable, list] = {}
    for node, label in zip(nodes, labels, strict=True):
        if label != label:
            raise InvalidInputError(f"{name} has the label {label!r} for node {node!r}")
        members.setdefault(label, []).append(node)
    return [members[label] for label in in_order(list(members))]


def read_groups(
    name: str, partition: Partition, nodes: Sequence[Hashable] | None = None
) -> dict[Hashable, int]:
    """Map each node to the index of its community, refusing communities that overlap."""
    membership: dict[Hashable, int] = {}
    try:
        for index, community in enumerate(list_communities(name, partition, nodes)):
            for node in community:
                if membership.setdefault(node, index) != index:
                    raise InvalidInputError(f"{name} has node {node!r} in two communities")
    except TypeError:
        raise InvalidInputError(
            f"{name} must hold hashable nodes and labels, got {partition!r:.80}"
        ) from None
    return membership


def read_partition(
    name: str, communities: Partition, nodes: Sequence[Hashable], *, complete: bool = True
) -> Labels:
    """The index of each node's set; -1 for a node in none, unless they must be `complete`."""
    membership = read_groups(name, communities, nodes)
    labels = np.fromiter((membership.pop(node, -1) for node in nodes), np.int32, len(nodes))
    if membership:
        raise InvalidInputError(f"{name} has node {next(iter(membership))!r}, which is not in G")
    if complete and (labels < 0).any():
        missing = nodes[int(labels.argmin())]
        raise InvalidInputError(f"{name} is not a partition of G: it lacks node {missing!r}")
    return labels


def largest_first(labels: Labels) -> Labels:
    """Renumber the communities by falling size, and equal sizes by their first node."""
    labels, count = renumber(labels)
    first = np.full(count, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return np.argsort(np.lexsort((first, -np.bincount(labels)))).astype(np.int32).take(labels)


def as_sets(labels: Labels, nodes: Sequence[Hashable]) -> list[set]:
    """The nodes with label 0, with label 1, and so on; -1 is in no set."""
    order = np.argsort(labels, kind="stable")
    members = map(nodes.__getitem__, order[np.count_nonzero(labels < 0) :].tolist())
    return [set(islice(members, size)) for size in np.bincount(labels + 1)[1:].tolist()]
