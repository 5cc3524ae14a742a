"""Operations on arrays of labels."""

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Integers, Labels
from nx_planted._core.kernels import kernel


def singletons(n: int) -> Labels:
    """Every node on its own."""
    return np.arange(n, dtype=np.int32)


def count_of(labels: Labels) -> int:
    """The number of communities, given labels without gaps."""
    return int(labels.max(initial=-1)) + 1


def renumber(labels: Labels) -> tuple[Labels, int]:
    """Close the gaps between the labels, and count them."""
    closed = labels.astype(np.int32)
    return closed, close_gaps(closed)


@kernel
def close_gaps(labels: Labels) -> int:
    """`renumber`, in place."""
    highest = -1
    for label in labels:
        highest = max(highest, label)
    names, count = np.zeros(highest + 1, np.int32), 0
    for label in labels:
        names[np.uint32(label)] = 1
    for label in range(len(names)):
        names[label], count = count, count + names[label]
    for node in range(len(labels)):
        labels[node] = names[np.uint32(labels[node])]
    return count


def lift(labels: Labels, parts: Labels, count: int) -> Labels:
    """For each of the `count` parts, the label of one of its nodes."""
    lifted = np.empty(count, np.int32)
    lifted[parts] = labels
    return lifted


def size_ranks(labels: Labels) -> Integers:
    """Each community's place by falling size; of equal ones, the lower label comes first."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))


def members_of(labels: Labels) -> list[Integers]:
    """The sorted nodes of each community, given labels without gaps."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def overlay(partitions: list[Labels]) -> tuple[Labels, int]:
    """The groups of nodes that every one of the partitions keeps together, and their number."""
    groups, count = renumber(partitions[0])
    for labels in partitions[1:]:
        count = _subdivide(groups, count, labels.astype(np.int32, copy=False))
    return groups, count


@kernel
def _subdivide(groups: Labels, count: int, labels: Labels) -> int:
    """Cut each of the `groups` along the `labels`, in place, and count the new ones."""
    first, following = chain_members(groups, count)
    highest = 0
    for label in labels:
        highest = max(highest, label)
    names, count = np.zeros(highest + 1, np.int32), 0  # each label's latest new group, from 1
    for head in first:
        node, before = head - 1, count
        while node >= 0:
            if names[labels[node]] <= before:
                count += 1
                names[labels[node]] = count
            groups[node], node = names[labels[node]] - 1, following[node] - 1
    return count


@kernel
def chain_members(labels: Labels, count: int) -> tuple[Integers, Integers]:
    """Each community's first node and each node's next one, counted from 1. 0 is the end."""
    first, following = np.zeros(count, np.int32), np.empty(len(labels), np.int32)
    for node in range(len(labels) - 1, -1, -1):
        following[node] = first[np.uint32(labels[node])]
        first[np.uint32(labels[node])] = node + 1
    return first, following


def components(links: sparse.csr_array, within: Labels | None = None) -> Labels:
    """The connected components of a symmetric matrix, or those of each community `within` it.

    Cutting communities into their components never lowers an objective.
    """
    roots = singletons(links.shape[0])
    _join(links.indptr, links.indices, np.zeros_like(roots) if within is None else within, roots)
    return renumber(roots)[0]


@kernel
def _join(indptr: Integers, indices: Integers, labels: Labels, roots: Labels) -> None:
    """Union-find: point each node at the first node that it reaches inside its community."""
    for node in range(len(roots)):
        root = node
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if other < node and labels[other] == labels[node]:
                while roots[other] != other:
                    roots[other] = roots[roots[other]]
                    other = roots[other]
                if other < root:
                    root, other = other, root
                roots[other] = root
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]


def indicators(labels: Labels) -> sparse.csr_array:
    """The 0/1 matrix with a row for each node and a column for each community."""
    n = len(labels)
    entries = np.ones(n), labels, singletons(n + 1)
    return sparse.csr_array(entries, shape=(n, count_of(labels)))
