"""Between the caller's partitions and arrays of labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import Any, Protocol, TypeAlias

import numpy as np

from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import renumber
from nx_planted._inputs.nodes import as_given, in_order


class HasCommunities(Protocol):
    """A result such as a `Clustering`."""

    @property
    def communities(self) -> Iterable[Iterable[Hashable]]: ...


Communities: TypeAlias = Iterable[Iterable[Hashable]]
Partition: TypeAlias = Communities | HasCommunities | Mapping[Any, Hashable] | Iterable[Hashable]

# The label of a node that is in no community, as in scikit-learn.
OUTLIER = -1


def list_communities(
    name: str, partition: Partition, nodes: Sequence[Hashable] | None = None
) -> list[Iterable[Hashable]]:
    """The communities of a partition in any of its forms; those of labels in the labels' order."""
    return list(_named_communities(name, partition, nodes).values())


def is_label_array(partition: Any) -> bool:
    """Whether the partition is a list or array of labels, which does not name its nodes."""
    kind = type(partition)
    is_array = issubclass(kind, Sequence) or getattr(partition, "ndim", None) == 1
    if not (is_array and is_collection(kind)) or hasattr(partition, "keys"):
        return False
    return len(partition) > 0 and not is_collection(type(partition[0]))


def _named_communities(
    name: str, partition: Partition, nodes: Sequence[Hashable] | None
) -> dict[Hashable, Iterable[Hashable]]:
    """Each community under its label, or under its index if it was given as a set.

    The forms are sets of nodes, an object that has them as `communities`, a mapping from node to
    label, and, if the `nodes` are known, one label for each in the graph's own order. They cannot
    be confused, since a community is always a collection and a label never is.
    """
    given: Any = getattr(partition, "communities", partition)
    if is_collection(type(given)) and getattr(given, "shape", None) != ():
        entries = list(given.values() if isinstance(given, Mapping) else given)
        are_collections = set(map(is_collection, set(map(type, entries))))
        if False not in are_collections and not (entries and isinstance(given, Mapping)):
            return dict(enumerate(entries))
        if True not in are_collections:
            if hasattr(given, "keys"):  # a mapping, or a pandas Series
                return _group(name, given.keys(), entries)
            if nodes is not None and len(entries) == len(nodes) and not isinstance(given, Set):
                return _group(name, as_given(nodes), entries)
    array = "" if nodes is None else f", or a label for each of the {len(nodes):,} nodes of G"
    raise InvalidInputError(
        f"{name} must be an iterable of sets of nodes, a Clustering, a mapping from each node to "
        f"a label such as a number or a string{array}; got {partition!r:.80}"
    )


def is_collection(kind: type) -> bool:
    """Whether values of this type hold nodes, and are no label."""
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def _group(
    name: str, nodes: Iterable[Hashable], labels: list
) -> dict[Hashable, Iterable[Hashable]]:
    members: dict[Hashable, list] = {}
    for node, label in zip(nodes, labels, strict=True):
        if label != label:
            raise InvalidInputError(f"{name} has the label {label!r} for node {node!r}")
        members.setdefault(label, []).append(node)
    return {
        label.item() if isinstance(label, np.generic) else label: members[label]
        for label in in_order(list(members))
    }


def read_groups(
    name: str, partition: Partition, nodes: Sequence[Hashable] | None, *, complete: bool
) -> tuple[dict[Hashable, int], list[Hashable]]:
    """Map each node to the index of its community, and list the communities' names.

    Unless the partition must be `complete`, nodes with the label -1 are left out. Labels that are
    just -1 and 1 are the usual signs of two communities, and both are kept.
    """
    membership: dict[Hashable, int] = {}
    try:
        communities = _named_communities(name, partition, nodes)
        if not complete and communities.keys() != {OUTLIER, 1}:
            communities.pop(OUTLIER, None)
        for index, community in enumerate(communities.values()):
            for node in community:
                if membership.setdefault(node, index) != index:
                    raise InvalidInputError(f"{name} has node {node!r} in two communities")
    except TypeError:
        raise InvalidInputError(
            f"{name} must hold hashable nodes and labels, got {partition!r:.80}"
        ) from None
    return membership, list(communities)


def read_partition(name: str, communities: Partition, nodes: Sequence[Hashable]) -> Labels:
    """The index of each node's community. Every node must have one."""
    labels = _as_labels(name, read_groups(name, communities, nodes, complete=True)[0], nodes)
    if (labels < 0).any():
        missing = nodes[int(labels.argmin())]
        raise InvalidInputError(f"{name} is not a partition of G: it lacks node {missing!r}")
    return labels


def read_with_outliers(
    name: str, communities: Partition, nodes: Sequence[Hashable]
) -> tuple[Labels, list[Hashable]]:
    """The index of each node's community, or -1 if it has none, and the communities' names."""
    membership, names = read_groups(name, communities, nodes, complete=False)
    return _as_labels(name, membership, nodes), names


def _as_labels(name: str, membership: dict[Hashable, int], nodes: Sequence[Hashable]) -> Labels:
    """Empty `membership` into an array, refusing any other node than the graph's."""
    labels = np.fromiter((membership.pop(node, OUTLIER) for node in nodes), np.int32, len(nodes))
    if membership:
        raise InvalidInputError(f"{name} has node {next(iter(membership))!r}, which is not in G")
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
