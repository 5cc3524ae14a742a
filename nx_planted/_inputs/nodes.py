"""An order of the nodes that depends neither on their insertion nor on the hash seed."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import eq
from typing import Any

import numpy as np

from nx_planted._core.arrays import Integers
from nx_planted._core.errors import InvalidInputError


class SortedNodes(list):
    """A graph's nodes, sorted if they can be. `as_given` keeps the graph's own order."""

    def __init__(self, nodes: Iterable[Hashable]) -> None:
        self.as_given = list(nodes)
        super().__init__(in_order(self.as_given))


class Positions:
    """Finds the nodes that an argument names."""

    def __init__(self, nodes: Sequence[Hashable]) -> None:
        self._position = dict(zip(nodes, range(len(nodes)), strict=True))

    def of(self, name: str, nodes: Iterable[Hashable]) -> Integers:
        """The index of each of these nodes, which the argument `name` holds."""
        try:
            if not isinstance(nodes, str | bytes):
                return np.fromiter(map(self._position.__getitem__, nodes), np.int32)
        except KeyError as error:
            raise InvalidInputError(
                f"{name} has node {error.args[0]!r}, which is not in G"
            ) from None
        except TypeError:
            pass
        raise InvalidInputError(f"{name} must be a collection of nodes, got {nodes!r:.80}")


def as_given(nodes: Sequence[Hashable]) -> Sequence[Hashable]:
    """A network's nodes in the order of the caller's graph."""
    return nodes.as_given if isinstance(nodes, SortedNodes) else nodes


def as_mapping(values: Iterable, nodes: Sequence[Hashable]) -> dict[Hashable, Any]:
    """A value for each of the `nodes`, as a dict in the order `as_given`."""
    mapping = dict.fromkeys(as_given(nodes))
    mapping.update(zip(nodes, values, strict=True))
    return mapping


def given_places(nodes: Sequence[Hashable]) -> list[int] | slice:
    """The index that puts an array with a row for each of the `nodes` in the order `as_given`."""
    if as_given(nodes) == nodes:
        return slice(None)
    place = dict(zip(nodes, range(len(nodes)), strict=True))
    return list(map(place.__getitem__, as_given(nodes)))


def in_order(values: list) -> list:
    """The values sorted, or as they are if some two cannot be compared."""
    with suppress(TypeError):
        return sorted(values, key=_key if _has_set_or_nan(values) else None)
    return values


def _has_set_or_nan(values: list) -> bool:
    """Whether `_key` is needed, which makes a sort many times slower. Looks inside tuples."""
    kinds = set(map(type, values))
    if kinds <= {int, str}:
        return False
    if any(issubclass(kind, frozenset) for kind in kinds) or not all(map(eq, values, values)):
        return True
    if not any(issubclass(kind, tuple) for kind in kinds):
        return False
    return _has_set_or_nan([*chain.from_iterable(v for v in values if isinstance(v, tuple))])


def _key(value: Any) -> tuple:
    """A total order where `<` is only partial: on sets, where it means a subset, and on NaN."""
    if isinstance(value, frozenset):
        return 2, sorted(map(_key, value))
    if isinstance(value, tuple):
        return 1, list(map(_key, value))
    return (0, value) if value == value else (3,)
