"""What a caller fixes of the model, and what is left to the graph."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from nx_planted._core.arguments import check_integer, check_number, check_optional_flag
from nx_planted._core.arrays import Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._fit.parts import Part, split_into_parts
from nx_planted._fit.plan import is_large_component
from nx_planted._inputs.network import Network
from nx_planted._models.model import Model
from nx_planted._problem.null_models import MAX_RESOLUTION, resolution_of

Value = TypeVar("Value")

# One value for the graph, or for each node the value of its component.
ByNode: TypeAlias = Value | Mapping[Hashable, Value]


@dataclass(frozen=True)
class Task:
    """A part of the graph with the caller's k for it, and its model unless that is to be chosen."""

    part: Part
    k: int | None
    model: Model | None
    degree_corrected: bool | None = None


# The flag says that the graph must stay in one part, since constraints tie its components.
Request = Callable[[Network, bool], list[Task]]


def modularity_request(k: int | None, resolution: float) -> Request:
    """The request of `maximize_modularity`."""
    resolution = check_number("resolution", resolution, 0, MAX_RESOLUTION)

    def tasks(network: Network, _: bool) -> list[Task]:
        part, count = Part.whole(network), _read_k(k, len(network))
        return [Task(part, count, Model.of(part.pieces, resolution, True, count))]

    return tasks


def planted_request(
    k: ByNode[int | None], penalty: ByNode[float] | None, degree_corrected: ByNode[bool] | None
) -> Request:
    """The request of `fit_planted_partition`."""
    return partial(_planted_tasks, k, penalty, degree_corrected)


def _planted_tasks(
    k: Any, penalty: Any, corrected: Any, network: Network, is_whole: bool
) -> list[Task]:
    has_mapping = any(isinstance(value, Mapping) for value in (k, penalty, corrected))
    if has_mapping and is_whole:
        raise InvalidInputError("with constraints, the model cannot be given by component")
    if not has_mapping and (is_whole or k is not None or penalty is not None or not len(network)):
        return [_task(Part.whole(network), [k], [penalty], [corrected])]
    if k is not None and not isinstance(k, Mapping):
        raise InvalidInputError(
            f"k must be None or a mapping when the model is given by component, got {k!r}"
        )
    labels = network.components
    counts, penalties, kinds = (
        _by_component(name, value, network, labels)
        for name, value in (("k", k), ("penalty", penalty), ("degree_corrected", corrected))
    )
    has_count = np.array([count is not None for count in counts])
    is_apart = has_count | is_large_component(np.bincount(labels, minlength=1))
    if network.is_signed:  # the null model of negative edges would draw components together
        is_apart[labels[network.adjacency.indices[network.adjacency.data < 0]]] = True
    return [
        _task(part, *(values[part.components].tolist() for values in (counts, penalties, kinds)))
        for part in split_into_parts(network, labels, is_apart)
    ]


def _task(part: Part, counts: list, penalties: list, kinds: list) -> Task:
    """Check the values that were given for each piece of a part."""
    k = _read_k(counts[0], len(part.network))
    kinds = [check_optional_flag("degree_corrected", kind) for kind in kinds]
    if all(penalty is None for penalty in penalties):
        if len(set(kinds)) > 1:
            raise InvalidInputError("degree_corrected can differ by component only with a penalty")
        return Task(part, k, None, kinds[0])
    given = np.array([check_number("penalty", penalty) for penalty in penalties])
    resolution = resolution_of(part.network, given, part.pieces)
    return Task(part, k, Model.of(part.pieces, resolution, np.array(kinds, np.bool_), k))


def _by_component(name: str, value: object, network: Network, labels: Labels) -> np.ndarray:
    """Each component's value, in an array of objects."""
    values = np.empty(max(labels.max(initial=0) + 1, 1), object)
    if not isinstance(value, Mapping):
        values.fill(value)
        return values
    found: dict[int, object] = {}
    for node, component in zip(network.nodes, labels.tolist(), strict=True):
        if node not in value:
            raise InvalidInputError(f"{name} lacks node {node!r}")
        first = values[component] = found.setdefault(component, value[node])
        if first is not value[node] and first != value[node]:
            raise InvalidInputError(
                f"{name} must have one value in each component, but node {node!r} has "
                f"{value[node]!r} beside {first!r}"
            )
    return values


def _read_k(k: object, n: int) -> int | None:
    if k is None:
        return None
    count = check_integer("k", k, 1, n or math.inf)
    return count if n else None  # the null graph has one partition, whatever was asked
