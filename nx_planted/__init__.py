"""Community detection for NetworkX by semidefinite programming."""

# NetworkX imports this file in the middle of its own import, so every export is lazy.
from importlib import import_module

_HOMES = {
    "Clustering": "clustering",
    "InvalidInputError": "inputs.errors",
    "SolverReport": "solvers.report",
    "Status": "solvers.report",
    "fit_planted_partition": "communities",
    "maximize_modularity": "communities",
    "misclassified": "metrics",
    "modularity_sdp_communities": "communities",
    "planted_cluster_graph": "generators",
    "sdp_communities": "communities",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name == "plotting":
        return import_module(f"{__name__}.plotting")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "plotting"]
