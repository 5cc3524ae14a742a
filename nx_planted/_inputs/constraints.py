"""What a caller knows of the partition beforehand, and the clashes that show without a search."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from nx_planted._core.arguments import check_integer
from nx_planted._core.arrays import Integers, Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import components, count_of
from nx_planted._inputs.matrices import canonical
from nx_planted._inputs.nodes import Positions
from nx_planted._inputs.partitions import is_collection

# Each pair that must stay apart is stored. This many take about a gigabyte.
MAX_PAIRS_APART = 10_000_000


@dataclass(frozen=True)
class Constraints:
    """What every answer must satisfy. Constraints come before connectedness.

    Parameters
    ----------
    min_size, max_size : int, optional
        The fewest and the most nodes in a community.
    fixed : mapping, optional
        The class of some of the nodes. A class is any hashable but None and NaN. Each lies in one
        community, and no two share one.
    together : iterable of sets of nodes
        Each set lies in one community.
    apart : iterable of sets of nodes
        No two nodes of a set share a community.

    Examples
    --------
    >>> import networkx as nx
    >>> from nx_planted import modularity_sdp_communities
    >>> pairs = Constraints(max_size=2, together=[{0, 5}])
    >>> modularity_sdp_communities(nx.cycle_graph(6), constraints=pairs)
    [{0, 5}, {1, 2}, {3, 4}]
    """

    min_size: int | None = None
    max_size: int | None = None
    fixed: Mapping[Any, Hashable] | None = None
    together: Iterable[Iterable[Hashable]] = ()
    apart: Iterable[Iterable[Hashable]] = ()

    def __post_init__(self) -> None:
        # Iterators are read now, so that one object can serve many calls.
        checked: dict[str, object] = {
            "fixed": None if self.fixed is None else _check_classes(self.fixed),
            "together": _check_sets("together", self.together),
            "apart": _check_sets("apart", self.apart),
        }
        for name in "min_size", "max_size":
            if (size := getattr(self, name)) is not None:
                checked[name] = check_integer(name, size, 1)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise clash(f"min_size={self.min_size} is above max_size={self.max_size}")


def _check_classes(fixed: Any) -> dict[Hashable, Hashable]:
    if not hasattr(fixed, "items"):  # a mapping, or a pandas Series
        raise InvalidInputError(f"fixed must map nodes to their classes, got {fixed!r:.80}")
    classes: dict[Hashable, Hashable] = {}
    for node, name in fixed.items():
        if name is None or not isinstance(name, Hashable) or _is_missing(name):
            raise InvalidInputError(
                f"fixed has the class {name!r} for node {node!r}. A class must be hashable; "
                "leave out the nodes whose class is unknown."
            )
        if classes.setdefault(node, name) != name:
            raise clash(f"fixed has node {node!r} in the classes {classes[node]!r} and {name!r}")
    return classes


def _is_missing(name: Any) -> bool:
    """Whether it is NaN, or pandas's NA, whose comparisons are neither true nor false."""
    return not isinstance(is_equal := name == name, bool | np.bool_) or not is_equal


def _check_sets(name: str, sets: Any) -> tuple[tuple[Hashable, ...], ...]:
    listed = list(sets) if is_collection(type(sets)) else [sets]
    if not all(map(is_collection, set(map(type, listed)))):
        raise InvalidInputError(
            f"{name} must be an iterable of sets of nodes, such as [{{1, 2}}]; got {sets!r:.80}"
        )
    return tuple(map(tuple, listed))


def clash(reason: str) -> InvalidInputError:
    """The error for constraints that no partition meets."""
    return InvalidInputError(f"the constraints cannot be met: {reason}")


@dataclass(frozen=True)
class Rules:
    """Constraints on a graph's `nodes`, each of which is in one of the `groups` that stay whole.

    `apart` is a symmetric matrix over the groups, and `classes` has the class of each fixed group.
    A community has from `least` to `most` nodes.
    """

    given: Constraints
    nodes: Sequence[Hashable]
    groups: Labels
    apart: sparse.csr_array
    classes: dict[int, Hashable]
    least: int
    most: int

    def names(self, k: int | None) -> str:
        """What is in force, as the caller wrote it."""
        numbers = {"k": k, "min_size": self.given.min_size, "max_size": self.given.max_size}
        names = [name for name in ("fixed", "together", "apart") if getattr(self.given, name)]
        *others, last = names + [f"{name}={value}" for name, value in numbers.items() if value]
        return f"{', '.join(others)} and {last}" if others else last

    def node_of(self, group: int) -> Hashable:
        """The group's first node."""
        return self.nodes[int((self.groups == group).argmax())]

    def check_count(self, k: int | None) -> None:
        """Raise if counting alone rules out the partitions into k sets, or all of them."""
        n, count = len(self.nodes), count_of(self.groups)
        if not (k or -(-n // self.most)) * self.least <= n <= (k or n) * self.most:
            sets = f"k={k} communities" if k else "communities"
            sizes = f"{self.least} to {self.given.max_size}"
            if self.least == 1 or not self.given.max_size:
                sizes = f"at most {self.most}" if self.least == 1 else f"at least {self.least}"
            raise clash(f"{n:,} nodes do not divide into {sets} of {sizes}")
        if k and k > count:
            raise clash(f"k is {k}, but together and fixed leave only {count:,} groups of nodes")
        most, limit = k or n // self.least, f"k is {k}"
        if not k:
            limit = f"min_size={self.least} leaves room for {most:,} communities"
        if len(self.classes) > most:
            raise clash(f"fixed has {len(self.classes):,} classes, but {limit}")
        for nodes in map(dict.fromkeys, self.given.apart):
            if len(nodes) > most:
                raise clash(f"apart has a set of {len(nodes):,}, {list(nodes)!r:.80}, but {limit}")


def read_constraints(constraints: Constraints | None, nodes: Sequence[Hashable]) -> Rules | None:
    """The rules for these nodes, or None if the constraints rule nothing out."""
    if constraints is None:
        return None
    if not isinstance(constraints, Constraints):
        raise TypeError(f"constraints must be a Constraints or None, got {constraints!r:.80}")
    n, positions = len(nodes), Positions(nodes)
    members: dict[Hashable, list] = {}
    for node, name in (constraints.fixed or {}).items():
        members.setdefault(name, []).append(node)
    classes = [positions.of("fixed", own) for own in members.values()]
    together = [positions.of("together", own) for own in constraints.together]
    apart = [positions.of("apart", own) for own in constraints.apart]
    least, most = constraints.min_size or 1, min(constraints.max_size or n, n)

    groups = _joined(n, classes + together)
    anchors = np.array([own[0] for own in classes], np.int32)
    _check_unjoined(anchors, groups, nodes, "are fixed in different classes")
    for own in apart:
        _check_unjoined(np.unique(own), groups, nodes, "must stay apart")
    pairs = _pairs_within([groups[own] for own in (anchors, *apart)], count_of(groups))
    named = dict(zip(groups[anchors].tolist(), members, strict=True))
    if not n or not (named or pairs.nnz or count_of(groups) < n or least > 1 or most < n):
        return None
    rules = Rules(constraints, nodes, groups, pairs, named, least, most)
    if (sizes := np.bincount(groups)).max() > most:
        raise clash(
            f"together and fixed put {sizes.max():,} nodes in the community of "
            f"{rules.node_of(int(sizes.argmax()))!r}, but max_size is {most}"
        )
    return rules


def _incidence(sets: list[Integers], n: int) -> sparse.csr_array:
    """The 0/1 matrix with a row for each set."""
    starts = np.cumsum([0, *map(len, sets)])
    entries = np.ones(starts[-1], np.bool_), np.concatenate([np.zeros(0, np.int32), *sets]), starts
    return sparse.csr_array(entries, shape=(len(sets), n))


def _joined(n: int, sets: list[Integers]) -> Labels:
    """The finest partition that keeps each set whole."""
    members = _incidence(sets, n)
    links = sparse.block_array([[None, members.T], [members, None]], format="csr")
    return components(links)[:n]


def _check_unjoined(own: Integers, groups: Labels, nodes: Sequence[Hashable], reason: str) -> None:
    first_in: dict[int, int] = {}
    for node, group in zip(own.tolist(), groups[own].tolist(), strict=True):
        if (first := first_in.setdefault(group, node)) != node:
            raise clash(
                f"nodes {nodes[first]!r} and {nodes[node]!r} {reason}, "
                "but together or fixed joins them"
            )


def _pairs_within(sets: list[Integers], n: int) -> sparse.csr_array:
    if (count := sum(len(own) * (len(own) - 1) // 2 for own in sets)) > MAX_PAIRS_APART:
        raise InvalidInputError(
            f"apart and fixed may keep at most {MAX_PAIRS_APART:,} pairs apart, got {count:,}"
        )
    members = _incidence(sets, n)
    return canonical((members.T @ members) > sparse.eye_array(n, dtype=np.bool_))
