"""The entry point `networkx.backends`: Leiden's two functions on the low-rank solver."""

from collections.abc import Callable, Hashable, Iterator
from inspect import signature
from itertools import islice
from typing import Any, TypeVar

import networkx as nx
from networkx.algorithms.community import leiden

from nx_planted._core.arguments import Seed, check_number
from nx_planted._core.errors import InvalidInputError
from nx_planted._fit.call import Fit, fit
from nx_planted._fit.options import Options
from nx_planted._fit.reporting import as_dendrogram
from nx_planted._fit.requests import Request, modularity_request, planted_request
from nx_planted._inputs.network import read_network

Result = TypeVar("Result")

METRICS = "modularity", "cpm"

# NetworkX 3.6 has no `metric`, means modularity, and takes these arguments by position too.
DEFAULT_METRIC = (
    "cpm" if "metric" in signature(leiden.leiden_communities).parameters else "modularity"
)
POSITIONAL = "G", "weight", "resolution"

# NetworkX's default for the randomness of its refinement. Ours has no such setting.
DEFAULT_THETA = 0.01


def convert_from_nx(G: nx.Graph, *args: Any, **kwargs: Any) -> nx.Graph:
    """The graph itself: a snapshot would go stale when a weight is edited."""
    return G


def convert_to_nx(result: Result, *, name: str | None = None) -> Result:
    """Results are NetworkX's own types already."""
    return result


def can_run(name: str, args: tuple, kwargs: dict[str, Any]) -> bool | str:
    """Decline, with the reason, what would be ignored or refused, so that NetworkX can go on."""
    given = dict(zip(POSITIONAL, args, strict=False)) | kwargs
    if (metric := given.get("metric", DEFAULT_METRIC)) not in METRICS:
        return f"metric must be one of {METRICS}"
    if given.get("theta", DEFAULT_THETA) != DEFAULT_THETA:
        return "theta is not supported"
    # NetworkX's own Leiden takes NaN weights, a callable `weight`, and a negative or
    # infinite resolution. Our own checks decide, so that there is no second list to keep.
    try:
        request = _request(metric, given.get("resolution", 1))
        weight = given.get("weight", "weight")
        request(read_network(given["G"], weight, allow_directed=True, allow_signed=True), False)
    except (InvalidInputError, TypeError) as error:
        return str(error)
    return True


# NetworkX fills in its own defaults for the arguments that it has.


def leiden_communities(
    G: nx.Graph,
    weight: Hashable | None,
    resolution: float,
    max_level: int | None,
    seed: Seed,
    metric: str = "modularity",
    theta: float = DEFAULT_THETA,
) -> list[set]:
    """The last of `leiden_partitions`, or of its first `max_level`."""
    if max_level is None:
        return _fit(G, weight, resolution, seed, metric, Fit.communities)
    if max_level <= 0:
        raise InvalidInputError("max_level argument must be a positive integer or None")
    return list(islice(leiden_partitions(G, weight, resolution, seed, metric), max_level))[-1]


def leiden_partitions(
    G: nx.Graph,
    weight: Hashable | None,
    resolution: float,
    seed: Seed,
    metric: str = "modularity",
    theta: float = DEFAULT_THETA,
) -> Iterator[list[set]]:
    """Nested partitions of rising value, which end with the solver's answer."""
    return _fit(G, weight, resolution, seed, metric, as_dendrogram)


def _fit(
    G: nx.Graph,
    weight: Hashable | None,
    resolution: float,
    seed: Seed,
    metric: str,
    report: Callable[[Fit], Result],
) -> Result:
    # NetworkX has just cached G on itself, and on the next call would warn that it may be stale.
    (getattr(G, "__networkx_cache__", None) or {}).get("backends", {}).pop("planted", None)
    options = Options(method="lowrank", seed=seed)
    return fit(G, weight, _request(metric, resolution), options, report)


def _request(metric: str, resolution: float) -> Request:
    if metric == "cpm":
        return planted_request(None, check_number("resolution", resolution), False)
    return modularity_request(None, resolution)
