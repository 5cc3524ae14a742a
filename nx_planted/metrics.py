"""Comparing a partition with the truth."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from nx_planted._core.errors import InvalidInputError
from nx_planted._inputs.partitions import Partition, is_label_array, read_groups


def misclassified(truth: Partition, found: Partition) -> int:
    """Count the nodes that are wrong under the best one-to-one matching of communities.

    A node that a partition leaves out, or labels -1, is an outlier. It is right if the other
    partition has it as an outlier too, or alone in its community.

    Parameters
    ----------
    truth, found : sets of nodes, Clustering, mapping from node to label, or array of labels
        They may differ in their number of communities. An array follows the `nodes` of the other
        argument if that is a `Clustering` or `PlantedClusters`. Otherwise its entry i is the
        label of node i; for other nodes, pass ``dict(zip(G, labels))``.

    Examples
    --------
    >>> misclassified([{0, 1, 2}, {3, 4}], [{2, 3, 4}, {0, 1}])
    1
    >>> misclassified([0, 0, 0, -1, -1], [{0, 1, 2}, {3}])
    0
    """
    truth_nodes, found_nodes = _nodes_of_array(truth, found), _nodes_of_array(found, truth)
    actual = read_groups("truth", truth, truth_nodes, complete=False)[0]
    assigned = read_groups("found", found, found_nodes, complete=False)[0]
    _check_covers("truth", truth_nodes, assigned)
    _check_covers("found", found_nodes, actual)
    wrong = _false_outliers(actual, assigned) + _false_outliers(assigned, actual)
    shared = [(group, assigned[node]) for node, group in actual.items() if node in assigned]
    if not shared:
        return wrong
    overlaps = sparse.csr_array((np.ones(len(shared)), tuple(np.transpose(shared))))
    return wrong + len(shared) - _heaviest_matching(overlaps)


def _nodes_of_array(partition: Any, other: Any) -> Sequence[Hashable] | None:
    """The nodes that an array of labels stands for, or None if the partition is no such array."""
    if not is_label_array(partition):
        return None
    return getattr(other, "nodes", range(len(other if is_label_array(other) else partition)))


def _check_covers(name: str, nodes: Sequence[Hashable] | None, other: dict[Hashable, int]) -> None:
    """Refuse an array of labels that stands for other nodes than the `other` partition has."""
    if nodes is not None and (strangers := other.keys() - set(nodes)):
        raise InvalidInputError(
            f"{name} is an array of labels for the nodes 0 to {len(nodes) - 1}, but the other "
            f"partition has node {strangers.pop()!r}. Pass dict(zip(G, {name})) to name its nodes."
        )


def _false_outliers(groups: dict[Hashable, int], other: dict[Hashable, int]) -> int:
    """The number of nodes that `other` leaves out, though they have company in `groups`."""
    sizes = Counter(groups.values())
    return sum(sizes[group] > 1 for node, group in groups.items() if node not in other)


def _heaviest_matching(weights: sparse.csr_array) -> int:
    """The weight of the heaviest matching of rows with columns, which need not be complete."""
    # SciPy finds complete matchings, and takes quadratic time unless the matrix is square. So each
    # row and column gets a spare partner, and two spares can pair up where their owners can.
    # Every entry is 1 more than its weight, so that those of weight 0 are stored.
    (height, width), pattern = weights.shape, weights.sign()
    blocks = [[weights + pattern, sparse.eye_array(height)], [sparse.eye_array(width), pattern.T]]
    square = sparse.block_array(blocks, format="csr")
    rows, columns = min_weight_full_bipartite_matching(square, maximize=True)
    return int(square[rows, columns].sum()) - len(rows)
